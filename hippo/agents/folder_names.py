"""Finding a session's folder where its agent keeps only a hash or a slug of the path."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

_SEARCHED_BYTES = 1 << 20
_PATH = r"""(?:^|(?<=["\s])|(?<=\\n))(?:/[^/"\\\n]{1,200}){2,20}"""


def folder_named(name: str, naming: Callable[[str], str], candidates: Iterable[str]) -> str:
    """The folder that an agent would give this name, among the candidates and the folders above them."""
    tried = set()
    for candidate in candidates:
        for folder in map(str, (PurePosixPath(candidate), *PurePosixPath(candidate).parents)):
            if folder in tried:
                break
            tried.add(folder)
            if naming(folder) == name:
                return folder
    return ""


def paths_in(transcript: str) -> Iterator[str]:
    """The absolute paths that a transcript mentions early on."""
    with open(transcript, "rb") as file:
        text = file.read(_SEARCHED_BYTES).decode(errors="replace")
    for path in re.findall(_PATH, text):
        yield path
        yield path.partition(" ")[0]


def slug_of(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")


def folders_on_the_way(slug: str, folder: str = "/") -> Iterator[str]:
    """The folders on this machine whose slug starts this one."""
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            path = os.path.join(folder, name)
            if slug_of(name) and f"{slug}-".startswith(f"{slug_of(path)}-") and os.path.isdir(path):
                yield path
                yield from folders_on_the_way(slug, path)
