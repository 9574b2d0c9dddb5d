"""One sync, from start to end. Every step can be run twice, so a kill loses nothing."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hippo.files import locked
from hippo.history.forgetting import Plan, plan_forgetting
from hippo.history.store.archive import Archive
from hippo.history.sync.folder import SyncFolder
from hippo.history.sync.notes import NoteExchange
from hippo.history.sync.turns import Exchange, read_markers
from hippo.home import Home
from hippo.progress import Progress


class Synced(NamedTuple):
    machines: int  # besides this one
    turns: int  # received
    forgotten: int
    notes: int  # received or deleted
    files_written: int
    files_waiting: int  # not whole yet


def sync(
    home: Home, archive: Archive, path: Path, forget: Callable[[Plan], Plan], now: int, progress: Progress
) -> Synced:
    with locked(home.path / "sync.lock"):
        folder = SyncFolder(home, path)
        markers = read_markers(folder)
        plan = plan_forgetting(archive, markers)
        if not plan.is_empty:
            progress("Forgetting", 0, 0)
            plan = forget(plan)
        notes = NoteExchange(home, folder, now)
        with locked(home.ingest_lock):
            exchange = Exchange(home, archive, folder, progress)
            received = exchange.receive(markers)
            exchange.publish()
        notes.exchange()
        others = {file.machine for file in folder.files()} - {folder.machine}
        return Synced(len(others), received, len(plan.turns), notes.received, folder.written, len(folder.waiting))
