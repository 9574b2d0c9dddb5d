"""The user's consent to paths that leave a workspace. It is kept in the home, for one workspace and one target."""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from hippo.boundary import MARKDOWN
from hippo.errors import HippoError
from hippo.files import locked
from hippo.known_workspaces import roots_from_before_consent
from hippo.notes.places import survey
from hippo.projects import is_worktree_of, main_checkout
from hippo.settings import Warn, Workspace, ignore_warning, load_workspace
from hippo.state import read_state, write_state

_FILE = "trust.json"
_RELEASED_CACHE_LAYOUT = 3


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
    """hippo 0.1 asked for no consent. The first look at its home fixes what each workspace keeps, once and for all."""
    saved = read_state(home / _FILE, _Consents)
    consents = saved.workspaces if saved else {}
    served = {} if saved else _served_by_release(home)
    known = set(served)
    with suppress(HippoError):  # `hippo forget` and the hooks' log report a damaged list
        known.update(roots_from_before_consent(home))
    if unsettled := known - consents.keys():
        consents |= {root: _reached(root, served.get(root)) for root in unsettled}
        with suppress(OSError):
            write_state(home / _FILE, _Consents(consents))
    return consents


def _served_by_release(home: Path) -> dict[str, list[str]]:
    """The notes that each workspace had, if the note cache is still the one that hippo 0.1 left."""
    served: dict[str, list[str]] = {}
    address = f"{(home / 'notes.cache').absolute().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as db:
        if db.execute("PRAGMA user_version").fetchone()[0] == _RELEASED_CACHE_LAYOUT:
            for root, path in db.execute("SELECT root, path FROM notes"):
                served.setdefault(root, []).append(f"{root}/{path}")
    return served


def _reached(root: str, served: list[str] | None) -> list[str]:
    """The folders and Markdown files that a workspace leads to: where the cache can tell, only those it was served."""
    places = {os.path.realpath(place) for file in served or () for place in (Path(file), *Path(file).parents)}
    targets: list[str] = []
    with suppress(HippoError, OSError, ValueError):
        workspace = load_workspace(Path(root), ignore_warning)
        while more := [
            target
            for target in survey(workspace.trusting(targets), ignore_warning).outside
            if (os.path.isdir(target) or target.lower().endswith(MARKDOWN)) and (served is None or target in places)
        ]:
            targets += more
    return targets
