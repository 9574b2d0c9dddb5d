"""The user's consent to paths that leave a workspace. It is kept in the home, for one workspace and one target."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from hippo.errors import HippoError
from hippo.files import locked
from hippo.projects import is_worktree_of, main_checkout
from hippo.settings import Warn, Workspace
from hippo.state import read_state, write_state

_FILE = "trust.json"


@dataclass
class _Consents:
    workspaces: dict[str, list[str]] = field(default_factory=dict)  # each root's targets, with links resolved


def with_consent(home: Path, workspace: Workspace, warn: Warn) -> Workspace:
    """The workspace, able to reach what the user trusts it with. A worktree shares the trust of its main checkout."""
    try:
        consents = _load(home)
    except HippoError as error:
        warn(f"{error} (until then, no path leaves a workspace)")
        consents = {}
    workspace = workspace._replace(consents=consents)
    root = os.path.realpath(workspace.root)
    if consents and is_worktree_of(root, main := main_checkout(root)):
        return workspace.trusting(consents.get(main, ()))
    return workspace


def give_consent(home: Path, workspace: Workspace, targets: Iterable[str]) -> None:
    root = os.path.realpath(workspace.root)
    with locked(home / "trust.lock"):
        consents = _load(home)
        consents[root] = sorted({*consents.get(root, ()), *targets})
        write_state(home / _FILE, _Consents(consents))


def withdraw_consent(home: Path, workspace: Workspace) -> None:
    with locked(home / "trust.lock"):
        write_state(home / _FILE, _Consents({**_load(home), os.path.realpath(workspace.root): []}))


def _load(home: Path) -> dict[str, list[str]]:
    saved = read_state(home / _FILE, _Consents)
    return saved.workspaces if saved else {}
