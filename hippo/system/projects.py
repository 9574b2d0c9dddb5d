"""Which project a folder belongs to, and how git's worktrees relate to their repository."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

WORKSPACE_FILE = os.path.join(".hippo", "hippo.toml")
ALSO_IN = "also:"


def nearest(folder: str, name: str) -> str | None:
    """The folder itself or its closest ancestor that holds `name`."""
    while not os.path.exists(os.path.join(folder, name)):
        folder, last = os.path.split(folder)
        if not last:
            return None
    return folder


def linked_git_folder(checkout: str) -> str:
    """The folder that a worktree's or a submodule's `.git` file names. Empty where `.git` is no such file."""
    return _named_in(os.path.join(checkout, ".git"))


def _named_in(file: str) -> str:
    """The path on the first line of one of git's files, or "" if it cannot be read. Running git costs too much."""
    with suppress(OSError, ValueError):
        if os.path.isfile(file):
            with open(file, encoding="utf-8") as opened:
                named = opened.readline().removeprefix("gitdir:").strip()
            return "" if "\0" in named else os.path.join(os.path.dirname(file), named)
    return ""


def main_checkout(checkout: str) -> str:
    """The repository that a worktree was made from. Any other folder is returned as it is."""
    private = linked_git_folder(checkout)
    if not (common := private and _named_in(os.path.join(private, "commondir"))):
        return checkout
    common = os.path.realpath(common)
    return os.path.dirname(common) if os.path.basename(common) in (".git", ".bare") else common


def worktrees_of(git_folder: str) -> Iterator[str]:
    """The worktrees that a repository lists, which may include some that were deleted lately."""
    import glob

    for entry in glob.glob(os.path.join(glob.escape(git_folder), "worktrees", "*", "gitdir")):
        if (marker := _named_in(entry)) and (real := os.path.realpath(marker)).endswith("/.git"):
            yield os.path.dirname(real)


def top_of_checkout(path: str, worked_in: Iterable[str] = ()) -> str:
    """The top of the checkout or worktree that holds a path, or "" if none does.

    A deleted worktree leaves no trace, so the outermost of the `worked_in` folders that is gone is taken for one.
    """
    if gone := [folder for folder in worked_in if folder and is_within(path, folder) and not os.path.isdir(folder)]:
        return min(gone, key=len)
    return (os.path.isabs(path) and "\0" not in path and nearest(path, ".git")) or ""


def is_worktree_of(checkout: str, main: str) -> bool:
    """Whether the main checkout lists it. Any folder can claim to be a worktree; only the repository can confirm it."""
    return checkout in worktrees_of(os.path.join(main, ".git"))


def project_of(folder: str) -> str:
    """The root of the folder's repository, else of its workspace, else the folder itself."""
    if not os.path.isabs(folder) or "\0" in folder:
        return folder  # from another kind of system
    folder = os.path.realpath(folder)
    if checkout := nearest(folder, ".git"):
        return main_checkout(checkout)
    return nearest(folder, WORKSPACE_FILE) or folder


def is_within(path: str, folder: str) -> bool:
    """Whether a path is the folder or lies below it, by their text alone."""
    return bool(path) and f"{path}/".startswith(folder.rstrip("/") + "/")


def remote_name(url: str) -> str:
    """`host/path`, the same however the remote is reached, and without credentials. Empty for a local path."""
    if url.startswith(("/", ".", "~", "file:")) or not re.match(r"[^/]{2,}:", url):
        return ""
    scheme, _, rest = url.partition("://")
    address = re.split(r"[?#\s]", (rest or scheme).rpartition("@")[2])[0].lower()
    address = re.sub(r"^([^/:]*):\d*/", r"\1/", address) if rest else address.replace(":", "/", 1)
    name = re.sub(r"/+", "/", address).strip("/").removesuffix(".git")
    return name if "/" in name else ""


def also_in(folders: Iterable[str]) -> str:
    """Encode a session's other open folders as words for a turn's `repository`, so that `exclude` can check them."""
    return " ".join(ALSO_IN + folder.encode(errors="replace").hex() for folder in sorted(folders))
