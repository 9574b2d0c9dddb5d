"""One sync, from start to end. Every step can be run twice, so a kill loses nothing."""

from pathlib import Path
from typing import NamedTuple

from hippo.files import locked
from hippo.forget.stores import adopt_markers
from hippo.history import History
from hippo.history.exchange import read_markers
from hippo.history.sync_folder import SyncFolder
from hippo.home import Home
from hippo.progress import Progress
from hippo.sync.notes import NoteExchange


class Synced(NamedTuple):
    machines: int  # besides this one
    turns: int  # received
    forgotten: int
    notes: int  # received or deleted
    files_written: int
    files_waiting: int  # not whole yet


def has_synced(home: Home) -> bool:
    return home.machine_name.exists()


def sync(history: History, path: Path, here: Path, now: int, progress: Progress) -> Synced:
    home = history.home
    with locked(home.path / "sync.lock"):
        folder = SyncFolder(home, path)
        forgotten = adopt_markers(history, read_markers(folder), here)
        notes = NoteExchange(home, folder, now)
        received = history.exchange(progress).run(folder)
        notes.exchange()
        others = {file.machine for file in folder.files()} - {folder.machine}
        return Synced(len(others), received, forgotten, notes.received, folder.written, len(folder.waiting))
