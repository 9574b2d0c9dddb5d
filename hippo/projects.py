"""Which project a folder belongs to."""

import glob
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


def main_checkout(checkout: str) -> str:
    """The repository that a worktree was made from. Git's files are read directly: running git costs too much."""
    try:
        with open(os.path.join(checkout, ".git"), encoding="utf-8") as file:
            private = os.path.join(checkout, file.readline().removeprefix("gitdir:").strip())
        with open(os.path.join(private, "commondir"), encoding="utf-8") as file:
            common = os.path.realpath(os.path.join(private, file.readline().strip()))
    except (OSError, ValueError):
        return checkout
    return os.path.dirname(common) if os.path.basename(common) in (".git", ".bare") else common


def worktrees_of(git_folder: str) -> Iterator[str]:
    """Those that a repository lists, which it goes on doing for a while after one is deleted."""
    for entry in glob.glob(os.path.join(glob.escape(git_folder), "worktrees", "*", "gitdir")):
        with suppress(OSError, ValueError), open(entry, encoding="utf-8") as file:
            marker = os.path.realpath(os.path.join(os.path.dirname(entry), file.readline().strip()))
            if marker.endswith("/.git"):
                yield os.path.dirname(marker)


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
    """Words for a turn's `repository` that name the other folders that its session had open, for `exclude` to judge."""
    return " ".join(ALSO_IN + folder.encode(errors="replace").hex() for folder in sorted(folders))
