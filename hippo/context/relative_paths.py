"""A file's path from the top of the checkout, however it was typed, and in whichever worktree it lies."""

import os
import re
import unicodedata
from pathlib import Path

from hippo.settings.config import Workspace
from hippo.system.projects import main_checkout, project_of, top_of_checkout
from hippo.text.words import well_formed


def relative_path(path: str, workspace: Workspace, folder: Path) -> str:
    """A path from the top of the checkout, as scopes are written, or an absolute one if it lies outside.

    A relative path starts at `folder`, unless its first part exists only at the top of the checkout.
    """
    path = os.path.expanduser(well_formed(path).replace("\\", "/").replace("\0", ""))
    first = path.partition("/")[0]
    from_root = (
        first not in (".", "..") and not os.path.lexists(folder / first) and os.path.lexists(workspace.checkout / first)
    )
    whole = os.path.normpath((workspace.checkout if from_root else folder) / path)
    for candidate in (whole, os.path.realpath(whole)):
        for root in (workspace.checkout, workspace.root):
            if candidate.startswith(f"{root}/"):
                return unicodedata.normalize("NFC", _as_in_its_worktree(os.path.relpath(candidate, root), root))
    return whole


def _as_in_its_worktree(path: str, root: Path) -> str:
    """A path from the top of the worktree that holds it, as the same rules apply in each worktree of a checkout."""
    checkout = top_of_checkout(str(root / path))
    if checkout.startswith(f"{root}/") and main_checkout(checkout) == project_of(str(root)):
        return os.path.relpath(root / path, checkout)
    return re.sub(r"^\.claude/worktrees/[^/]+/", "", path)
