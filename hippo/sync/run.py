"""One sync, from start to end. Every step can be run twice, so a kill loses nothing."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hippo.history import History
from hippo.settings.home import Home
from hippo.sync.access import Access, Passphrase, access_file, find_key, load_access, save_access
from hippo.sync.folder import MARKERS, SyncFolder, encrypted_files
from hippo.sync.notes import NoteExchange
from hippo.sync.turns import exchange_turns
from hippo.sync.upgrade import Upgrade, plain_files
from hippo.system.errors import HippoError, Progress
from hippo.system.files import locked, write_atomic
from hippo.text.words import counted


class SyncOptions(NamedTuple):
    path: Path
    here: Path  # the current folder
    passphrase: Passphrase
    confirm_upgrade: Callable[[str], None]  # is given what a plain folder holds, and raises HippoError for a no
    notes_deleted: bool


class Synced(NamedTuple):
    machines: int  # besides this one
    turns: int  # received
    forgotten: int
    notes: int  # received or deleted
    notes_replaced: int  # those of them that took the place of another version
    files_written: int
    files_waiting: int  # not whole yet
    files_ignored: int  # not encrypted, or not verified


def has_synced(home: Home) -> bool:
    return home.machine_name.exists()


def sync(history: History, request: SyncOptions, progress: Progress) -> Synced:
    """Exchange turns and personal notes with a folder."""
    home = history.home
    path = request.path
    if os.path.lexists(path) and not path.is_dir():
        raise HippoError(f"{path} is not a folder; name the one that is kept in sync")
    with locked(home.path / "sync.lock"):
        access = _gain_access(home, request)
        history.ingest(progress=progress)
        folder = _open_folder(history, request, access)
        turns, forgotten = exchange_turns(history, folder, request.here, progress)
        notes = NoteExchange(home, folder, history.markers().bans)
        notes.run(all_deleted=request.notes_deleted)
        if folder.machine not in folder.authors():  # so that the others count it, and a passphrase can be checked
            folder.write(MARKERS, [])
        save_access(home, path, access)
        folder.save_cache()
        plain = [path / name for name in plain_files(path) if name not in access.upgrading]
        _report(home, folder, plain)
        return Synced(
            machines=len(folder.authors() - {folder.machine}),
            turns=turns,
            forgotten=forgotten,
            notes=notes.received,
            notes_replaced=notes.replaced,
            files_written=folder.written,
            files_waiting=len(folder.waiting),
            files_ignored=len(folder.refused) + len(plain),
        )


def _gain_access(home: Home, request: SyncOptions) -> Access:
    """The folder's key, and the plain files to upgrade. No new upgrade starts in a folder that was ever encrypted."""
    kept = load_access(home, request.path)
    key = find_key(home, request.path, kept.key if kept else None, request.passphrase)
    if kept:
        return Access(key, kept.upgrading)
    return Access(key, {} if encrypted_files(request.path) else dict.fromkeys(plain_files(request.path), ""))


def _open_folder(history: History, request: SyncOptions, access: Access) -> SyncFolder:
    """Keep the key, and carry out an upgrade if one is due."""
    home = history.home
    path = request.path
    upgrade = Upgrade(path, access.upgrading)
    if upgrade.new:
        request.confirm_upgrade(upgrade.preview(history))
    path.mkdir(mode=0o700, exist_ok=True)
    save_access(home, path, access)
    folder = SyncFolder(path, access.key, _machine(home), access_file(home, path).with_suffix(".cache"))
    access.upgrading = upgrade.encrypt(folder)
    save_access(home, path, access)
    access.upgrading = upgrade.remove_plain_files()
    folder.waiting.update(path / name for name in access.upgrading)
    return folder


def _machine(home: Home) -> str:
    """This machine's random name, created on first use. It marks the files that it wrote, not note versions."""
    if not has_synced(home):
        write_atomic(home.machine_name, f"hippo-{os.urandom(8).hex()}\n".encode())
    return home.machine_name.read_text(errors="replace").strip() or "unnamed"


def _report(home: Home, folder: SyncFolder, plain: list[Path]) -> None:
    if folder.waiting:
        home.warn(f"{_some(sorted(folder.waiting))} had not arrived whole; the next sync tries again")
    for reason in sorted(set(folder.refused.values())):
        paths = sorted(path for path, why in folder.refused.items() if why == reason)
        home.warn(f"ignored {_some(paths)}: {reason}")
    if plain:
        home.warn(
            f"ignored {_some(plain)}: it is not encrypted; "
            "upgrade hippo on the machine that wrote it, sync there, and then delete its subfolder"
        )


def _some(paths: list[Path]) -> str:
    return f"{paths[0]} and {counted(len(paths) - 1, 'other file')}" if paths[1:] else str(paths[0])
