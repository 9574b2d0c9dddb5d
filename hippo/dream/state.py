"""What one dream leaves for the next: where the window stands, what is carried, and whether it failed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hippo.errors import HippoError
from hippo.files import locked
from hippo.settings import Workspace
from hippo.state import read_state, write_state

VERSION = 2  # of the state, receipts and review items


class Start(NamedTuple):
    """Where a window opens: after a turn in the order of archiving, and for a first run also at a time."""

    after_id: int = 0
    since: int = 0


@dataclass
class State:
    archive: str = ""  # the history's mark of that turn, without which its id means nothing
    through: int = 0  # the last turn that a successful run has seen
    last_success: int | None = None
    failure: str = ""
    behind: dict[str, Start] = field(default_factory=dict)  # carried claims and parts, with the windows they await
    waiting: list[dict[str, Any]] = field(default_factory=list)  # checked proposals that await their review


def lock_file(workspace: Workspace) -> Path:
    """Held by whoever writes notes, receipts, reports, the review queue or the state."""
    return workspace.private_lock("dream", "lock")


@contextmanager
def sole_writer(workspace: Workspace) -> Iterator[None]:
    with locked(lock_file(workspace), wait=False) as held:
        if not held:
            raise HippoError("a dream, review or revert is already running in this workspace; try again when it ends")
        yield


def save(workspace: Workspace, folder: str, name: str, record: object) -> None:
    """Write a dataclass as one of dreaming's files under `.hippo/`."""
    workspace.private_folder(folder)
    write_state(workspace.private(folder, name), record, VERSION)


def load_state(workspace: Workspace) -> State:
    return read_state(workspace.private("dream", "state.json"), State, VERSION) or State()


def save_state(workspace: Workspace, state: State) -> None:
    save(workspace, "dream", "state.json", state)


def failure_notice(workspace: Workspace) -> str:
    """One line if the last run failed, else nothing."""
    try:
        failure = load_state(workspace).failure
    except (HippoError, OSError) as error:
        failure = str(error)
    return f"The last `hippo dream` failed, so notes may be stale: {failure}" if failure else ""
