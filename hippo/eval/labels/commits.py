"""Where a checkout stood at some moment."""

from pathlib import Path

from hippo.agents.turn import Turn
from hippo.checkout.git import git_text


def commit_at(root: Path, turn: Turn) -> str:
    """The last commit of this branch from before a turn, or nothing if there is none."""
    return git_text(root, "rev-list", "-1", "--first-parent", f"--before=@{turn.time // 1000} +0000", "HEAD").strip()
