"""The files that an agent is likely to be at work on when a session starts: those changed in the working tree."""

import os
from pathlib import Path

from hippo.hooks.payload import MAX_PATHS
from hippo.projects import nearest

_GIT_SECONDS = 1.5


def changed_files(folder: Path) -> list[str]:
    """What `git status` lists under a folder, as absolute paths. Nothing if git is missing or slow."""
    from hippo.git import git_text

    if not (top := nearest(str(folder), ".git")):
        return []
    status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules", "."]
    names = [entry[3:] for entry in git_text(folder, *status, seconds=_GIT_SECONDS).split("\0") if entry]
    return [os.path.join(top, name) for name in names if ".hippo" not in name.split("/")][:MAX_PATHS]
