"""What one dream leaves for the next: where the window stands, what is carried, and whether it failed."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hippo.errors import HippoError
from hippo.files import write_atomic
from hippo.settings import Workspace

VERSION = 1


class Start(NamedTuple):
    """Where a window opens: after a turn in the order of archiving, and for a first run also at a time."""

    after_id: int = 0
    since: int = 0


@dataclass
class State:
    archive: str = ""  # the archive whose turn ids these are
    through: int = 0  # the last turn that a successful run has seen
    last_success: int | None = None
    first_since: int | None = None  # where the first window opened, so that failing does not move it
    failure: str = ""
    behind: dict[str, Start] = field(default_factory=dict)  # carried claims, each with the window it still awaits
    waiting: list[dict[str, Any]] = field(default_factory=list)  # checked proposals that await their review


def lock_file(workspace: Workspace) -> Path:
    """Held by whoever writes notes, receipts, reports or the state."""
    return workspace.private_folder("dream") / "lock"


def read_record(path: Path) -> dict[str, Any]:
    """A versioned JSON file of hippo's own, without its version."""
    try:
        record = json.loads(path.read_bytes())
        if record.pop("version") > VERSION:
            raise HippoError(f"{path} is from a newer hippo and was left untouched; upgrade hippo")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise damaged(path) from None
    return dict(record)


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_atomic(path, json.dumps({"version": VERSION, **record}, indent=1).encode() + b"\n")


def damaged(path: Path) -> HippoError:
    return HippoError(f"{path} is damaged; restore it, or move it aside")


def load_state(workspace: Workspace) -> State:
    path = workspace.state / "dream" / "state.json"
    if not path.exists():
        return State()
    try:
        state = State(**read_record(path))
        state.behind = {claim: Start(*start) for claim, start in state.behind.items()}
    except (TypeError, AttributeError):
        raise damaged(path) from None
    return state


def save_state(workspace: Workspace, state: State) -> None:
    write_record(workspace.private_folder("dream") / "state.json", asdict(state))


def failure_notice(workspace: Workspace) -> str:
    """One line if the last run failed, else nothing."""
    try:
        failure = load_state(workspace).failure
    except (HippoError, OSError) as error:
        failure = str(error)
    return f"The last `hippo dream` failed, so notes may be stale: {failure}" if failure else ""
