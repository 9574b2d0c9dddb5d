"""The bounded ingest that follows each turn. What it leaves undone, the next one takes up."""

import time
from contextlib import suppress
from pathlib import Path

from hippo.context.prepare import prepare_notes
from hippo.context.session_records import drop_old_records
from hippo.files import locked
from hippo.history import open_history
from hippo.home import Home
from hippo.notes.library import open_library
from hippo.settings import find_workspace

MAX_BYTES = 64 << 20
SECONDS = 30


def keep_up(home: Home, folder: Path, now: int) -> None:
    """Returns at once if another is running."""
    deadline = time.monotonic() + SECONDS
    home.create()
    with locked(home.path / "upkeep.lock", wait=False) as held:
        if not held:
            return
        with open_history(home, fresh=False) as history:
            history.ingest(wait=False, max_bytes=MAX_BYTES)
            try:
                _prepare_workspace(home, folder, now, deadline)
            finally:  # one workspace's broken settings do not hold the history up
                history.encode(wait=False, deadline=deadline)


def _prepare_workspace(home: Home, folder: Path, now: int, deadline: float) -> None:
    if workspace := find_workspace(folder, home.warn):
        with suppress(OSError):
            drop_old_records(workspace, now)
        with open_library(home, workspace) as library:
            prepare_notes(library, deadline=deadline)
