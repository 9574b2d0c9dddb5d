"""What `dream`, `learn` and `review` keep under `.hippo/`: the lock on those files, their version, and the one fact
in them that an agent is told, namely that the last dream failed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hippo.errors import HippoError
from hippo.files import locked
from hippo.settings import Workspace
from hippo.state import read_state, write_state

VERSION = 2  # of the state, receipts and review items
DREAM_STATE = ("dream", "state.json")  # its folder and name


def lock_file(workspace: Workspace) -> Path:
    """Held by whoever writes notes, receipts, reports, the review queue or the state."""
    return workspace.private_lock("dream", "lock")


@contextmanager
def sole_writer(workspace: Workspace) -> Iterator[None]:
    with locked(lock_file(workspace), wait=False) as held:
        if not held:
            raise HippoError("a dream, review or revert is already running in this workspace; try again when it ends")
        yield


def save_record(workspace: Workspace, folder: str, name: str, record: object) -> None:
    """Write a dataclass as one of dreaming's files under `.hippo/`."""
    workspace.private_folder(folder)
    write_state(workspace.private(folder, name), record, VERSION)


@dataclass
class _LastDream:
    """The part of a dream's state that the notice needs."""

    failure: str = ""


def failure_notice(workspace: Workspace) -> str:
    """One line if the last run failed, else nothing."""
    try:
        failure = (read_state(workspace.private(*DREAM_STATE), _LastDream, VERSION) or _LastDream()).failure
    except (HippoError, OSError) as error:
        failure = str(error)
    return f"The last `hippo dream` failed, so notes may be stale: {failure}" if failure else ""
