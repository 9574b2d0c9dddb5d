"""The files that an agent is likely to be at work on when a session starts: those changed in the working tree."""

import os
from pathlib import Path

from hippo.hooks.payload import MAX_PATHS
from hippo.projects import nearest

_GIT_SECONDS = 1.5


def changed_files(folder: Path) -> list[str]:
    """What `git status` lists under a folder, as absolute paths. Nothing if git is missing or slow."""
    from hippo.git import run_git

    if not (top := nearest(str(folder), ".git")):
        return []
    status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules", "."]
    listed = run_git(folder, *status, seconds=_GIT_SECONDS) or b""
    names = [entry[3:] for entry in listed.decode(errors="replace").split("\0") if entry]
    return [os.path.join(top, name) for name in names if ".hippo" not in name.split("/")][:MAX_PATHS]
