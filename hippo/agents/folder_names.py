"""Finding a session's folder where its agent keeps only a hash or a slug of the path."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

_SEARCHED_BYTES = 1 << 20
_PATH = r"""(?:^|(?<=["\s])|(?<=\\n))(?:/[^/"\\\n]{1,200}){2,20}"""


def folder_named(name: str, naming: Callable[[str], str], candidates: Iterable[str]) -> str:
    """The folder that an agent would give this name, among the candidates and the folders above them."""
    tried = set()
    for candidate in candidates:
        folder = os.path.normpath(candidate)
        while folder not in tried:
            if naming(folder) == name:
                return folder
            tried.add(folder)
            folder = os.path.dirname(folder)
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


def folders_with_slug(slug: str, folder: str = "/") -> Iterator[str]:
    """All on this machine: `a/b` and `a-b` have one slug, and a name in another script adds nothing to it."""
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            path = os.path.join(folder, name)
            may_loop = not slug_of(name) and os.path.islink(path)
            if f"{slug}-".startswith(f"{slug_of(path)}-".lstrip("-")) and os.path.isdir(path) and not may_loop:
                if slug_of(path) == slug:
                    yield path
                yield from folders_with_slug(slug, path)
