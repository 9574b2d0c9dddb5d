"""The files that `dream`, `learn` and `review` keep under `.hippo/`: their lock, and saving one.

Hooks import this for the notice that a dream failed, so it must stay quick to import.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hippo.settings.config import Workspace
from hippo.system.errors import HippoError
from hippo.system.files import locked
from hippo.system.state import read_state, write_state

VERSION = 2  # of the JSON files
DREAM_STATE = ("dream", "state.json")  # its folder and name


def lock_file(workspace: Workspace) -> Path:
    """The lock that is held by whoever writes notes, receipts, reports, the review queue or a run's state."""
    return workspace.private_lock("dream", "lock")


@contextmanager
def sole_writer(workspace: Workspace) -> Iterator[None]:
    """Hold the workspace's lock. Raises HippoError at once if another command has it."""
    with locked(lock_file(workspace), wait=False) as held:
        if not held:
            raise HippoError("hippo dream, learn, review or revert is already running here; try again when it ends")
        yield


def save_record(workspace: Workspace, folder: str, name: str, record: object) -> None:
    """Write a dataclass as a JSON file in a folder of `.hippo/`."""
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
