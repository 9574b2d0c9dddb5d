"""Whose a path is. A checkout may be a stranger's, so neither its settings nor its links may lead hippo out of it."""

import os
from collections.abc import Iterable
from pathlib import Path

from hippo.errors import HippoError

MARKDOWN = (".md", ".mdc")


class Outside(HippoError):
    """A path that is not followed. `target` is where it leads, if the user's consent could open it."""

    def __init__(self, path: Path, target: str = "") -> None:
        self.target = target
        if target:
            super().__init__(f"{path} leads out of the workspace, to {target}; if you set that up, run `hippo trust`")
        else:
            super().__init__(f"{path} leads through a link in .hippo, which is never followed; remove the link")


def resolve(path: Path, roots: Iterable[Path], trusted: Iterable[str]) -> Path:
    """Where a path really leads, provided that is in one of a workspace's roots, or a target that the user trusts.

    Trust in a folder covers its subfolders and its Markdown, so a link added later reaches no other file in it.
    """
    real = Path(os.path.realpath(path))
    if any(real.is_relative_to(os.path.realpath(root)) for root in roots):
        return real
    if any(Path(os.path.normpath(path)).is_relative_to(root / ".hippo") for root in roots):
        raise Outside(path)
    is_note = real.suffix.lower() in MARKDOWN or not os.path.isfile(real)
    if any(str(real) == target or (is_note and real.is_relative_to(target)) for target in trusted):
        return real
    raise Outside(path, str(real))


def private_path(root: Path, *names: str) -> Path:
    """A place for hippo's own files. These get written and deleted, so no link under `.hippo/` is followed at all."""
    path = root / ".hippo"
    if os.path.islink(path):
        resolve(path, [root], [])
    for name in names:
        if name in ("", ".", "..") or "/" in name or "\0" in name:
            raise HippoError(f"{path}: {name!r} is no name for a file here")
        path /= name
        if os.path.islink(path):
            raise Outside(path)
    return path
