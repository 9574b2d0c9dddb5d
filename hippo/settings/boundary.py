"""Keeping paths inside a workspace. A checkout may be a stranger's, so its settings and links may not lead out."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hippo.system.errors import HippoError
from hippo.text.formats import is_page

_LINKED = "leads through a link in .hippo, which is never followed; remove the link"


class Outside(HippoError):
    """Raised for a path that hippo refuses to follow. `target` is where it leads, if `hippo trust` could allow it."""

    def __init__(self, message: str, target: str = "") -> None:
        super().__init__(message)
        self.target = target


def resolve(path: Path, roots: Iterable[Path], trusted: Iterable[str]) -> Path:
    """Where a path really leads, provided that is in one of a workspace's roots, or a target that the user trusts.

    Trust in a folder covers its subfolders and its pages, so a link added later reaches no other file in it.
    """
    real = _real(path)
    if any(real.is_relative_to(os.path.realpath(root)) for root in roots):
        return real
    if any(Path(os.path.normpath(path)).is_relative_to(root / ".hippo") for root in roots):
        raise Outside(f"{path} {_LINKED}")
    is_note = is_page(real.name) or not os.path.isfile(real)
    if any(str(real) == target or (is_note and real.is_relative_to(target)) for target in trusted):
        return real
    raise Outside(f"{path} leads out of the workspace, to {real}; if you set that up, run `hippo trust`", str(real))


def private_path(root: Path, *names: str) -> Path:
    """The path of one of hippo's own files under `.hippo/`. These get written and deleted, so no link is followed."""
    path = root / ".hippo"
    if os.path.islink(path):
        resolve(path, [root], [])
    for name in names:
        if name in ("", ".", "..") or "/" in name or "\0" in name:
            raise HippoError(f"{path}: {name!r} is no name for a file here")
        path /= name
        if os.path.islink(path):
            raise Outside(f"{path} {_LINKED}")
    return path


def _real(path: Path) -> Path:
    """A path with all its links followed. It need not exist.

    Unless it is strict, `realpath` stops silently at a loop or a very long name, and leaves the later links in place.
    """
    try:
        real = os.path.realpath(path)
        for checked in (path, real):
            with suppress(FileNotFoundError, NotADirectoryError):
                os.path.realpath(checked, strict=True)
    except (OSError, ValueError) as error:
        raise Outside(f"{path}: {error.strerror if isinstance(error, OSError) else error}") from None
    if os.path.realpath(real) != real:
        raise Outside(f"{path}: its links go round in a circle")
    return Path(real)
