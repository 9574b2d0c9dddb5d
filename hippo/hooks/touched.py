"""The files that an agent is likely to be at work on when a session starts: those changed in the working tree."""

import os
from pathlib import Path

from hippo.hooks.payload import MAX_PATHS
from hippo.projects import nearest

_GIT_SECONDS = 1.5


def changed_files(folder: Path) -> list[str]:
    """What `git status` lists under a folder, as absolute paths. Nothing if git is missing or slow."""
    import subprocess

    if not (top := nearest(str(folder), ".git")):
        return []
    # No lock, as the user may be committing, and no monitor, as a repository's settings can name any program for it.
    git = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false"]
    status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules", "."]
    try:
        listed = subprocess.run(
            git + status, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    names = [entry[3:] for entry in listed.decode(errors="replace").split("\0") if entry]
    return [os.path.join(top, name) for name in names if ".hippo" not in name.split("/")][:MAX_PATHS]
