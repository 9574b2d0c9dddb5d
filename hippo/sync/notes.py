"""Syncing personal notes. A note is replaced only by a version that descends from exactly the text that is here."""

import os
import stat
import unicodedata
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hippo.history.sync_records import SyncRecord
from hippo.notes.kept_versions import as_text, blank_versions, keep_version, versions_folder
from hippo.notes.listing import is_note, note_files
from hippo.redact.bans import Ban, BanFinder
from hippo.settings.home import Home
from hippo.sync.access import state_folder
from hippo.sync.folder import NOTES, SyncFile, SyncFolder
from hippo.sync.upgrade import plain_digests
from hippo.sync.versions import NoteVersion, content_digest, latest, new_version, note_of, plain_id, reconcile
from hippo.system.errors import HippoError
from hippo.system.files import read_bytes, replacing
from hippo.system.state import Damaged, read_state, write_state
from hippo.text.digests import digest
from hippo.text.words import counted

_MANY = 3  # this many missing notes, if also the majority, suggest a lost or partly restored folder


@dataclass
class _Base:
    """The version of a note that this machine had at the last sync."""

    id: str
    ancestors: list[str]
    content: str  # a digest; empty for a deletion
    linked: bool  # it lay in a linked subfolder


@dataclass
class _State:
    bases: dict[str, _Base] = field(default_factory=dict)  # by note
    kept: list[str] = field(default_factory=list)  # versions backed up once, and not again if the user deletes them
    bans: list[str] = field(default_factory=list)  # the ids of the bans already applied to those backups


class NoteExchange:
    def __init__(self, home: Home, folder: SyncFolder, bans: set[Ban]) -> None:
        self.received = 0  # notes that were written or deleted
        self.replaced = 0  # those of them that took the place of another version
        self._home = home
        self._root = home.personal_notes
        self._folder = folder
        self._bans = BanFinder(bans)
        self._state_path = state_folder(home) / "notes.json"
        self._state = self._load_state() or _State()
        self._versions: dict[str, dict[str, NoteVersion]] = defaultdict(dict)  # by note, then by id
        self._here: dict[str, NoteVersion] = {}  # by note: the local version, or its deletion
        self._untouchable: set[str] = set()  # notes whose local state is unknown, such as unreadable ones

    def run(self, *, all_deleted: bool) -> None:
        """Send and receive notes. With `all_deleted`, missing ones were deleted, even if their folder looks lost."""
        for version in map(NoteVersion.of, self._folder.records(NOTES)):
            if version.data is None or _stays_inside(version.name):
                self._add(version)
        files = self._read_notes()
        self._find_deletions(files, all_deleted)
        self._find_edits(files)
        self._save_state()
        self._reconcile()
        self._keep_new_versions()
        newest = [version for versions in self._versions.values() for version in latest(versions.values())]
        there = self._folder.keys(NOTES)
        self._folder.add(NOTES, [version.record() for version in newest if version.id not in there])
        # Deletions go first: where case is ignored, a renamed note takes the place of its old name.
        for version in sorted(newest, key=lambda it: (it.data is not None, it.name)):
            self._take(version)
        self._save_state()
        self._clear_folder({version.id for version in newest})

    # Finding local changes

    def _read_notes(self) -> dict[str, bytes]:
        """Each note's content, by name."""
        files = {}
        for path in map(Path, note_files(self._root, lambda link: True)):
            name = path.relative_to(self._root).as_posix()
            try:
                files[name] = read_bytes(path)
            except HippoError as error:
                self._untouchable.add(note_of(name))
                self._home.warn(f"{error} (it was not synced)")
        return files

    def _find_deletions(self, files: dict[str, bytes], all_deleted: bool) -> None:
        """Sort missing notes into deleted (passed on), lost by accident (restored) and unreachable (left alone)."""
        bases = self._state.bases
        live = {note for note, base in bases.items() if base.content}
        unlisted = live - {note_of(name) for name in files} - self._untouchable
        names = {note: it.name for note in unlisted for it in self._versions[note].values() if it.name}
        missing = {note for note, name in names.items() if _is_absent(self._root / name, self._root)}
        unreachable = names.keys() - missing
        contents = {content_digest(data) for data in files.values()}
        vanished = {note for note in unlisted - unreachable if bases[note].content not in contents}  # not just moved
        if all_deleted:
            lost = set()
        elif not self._root.is_dir() or _looks_lost(len(vanished), len(live), has_others=bool(files)):
            lost = vanished
        else:  # a link that was removed, or that leads to a disk that is not mounted, deletes nothing
            linked = {note for note in vanished & missing if bases[note].linked}
            lost = {note for note in linked if not _entries((self._root / names[note]).parent)}
        for note in lost:
            del bases[note]
        for note in missing - lost:
            self._lies_here(new_version(note, "", None, [bases[note].id, *bases[note].ancestors]))
        self._untouchable |= unlisted - missing - lost
        if put_back := lost & missing:
            self._home.warn(
                f"{self._root} has lost {counted(len(put_back), 'note')}, which sync puts back; "
                "if you meant that, delete the same again and sync with --notes-deleted"
            )
        if unreachable:
            first = self._root / min(names[note] for note in unreachable)
            self._home.warn(f"{counted(len(unreachable), 'note')} out of reach, such as {first}: left as they were")

    def _find_edits(self, files: dict[str, bytes]) -> None:
        bases = self._state.bases
        for name, data in files.items():
            note = note_of(name)
            base = bases.get(note)
            if base and base.content == content_digest(data):
                self._lies_here(NoteVersion(base.id, note, frozenset(base.ancestors), name, data))
                continue
            # After a kill, or with no record of the last sync, the contents show which version this is.
            known = self._versions[note].values()
            same = [it for it in known if it.data == data and (not base or base.id in it.ancestors)]
            if same:
                self._lies_here(max(same, key=lambda it: (len(it.ancestors), it.id)))
            else:
                ancestors = {base.id, *base.ancestors} if base else self._plain_ancestors(name, data)
                self._lies_here(new_version(note, name, data, ancestors))
        for note, base in bases.items():
            if not base.content and note not in self._here:
                self._lies_here(NoteVersion(base.id, note, frozenset(base.ancestors)))

    def _plain_ancestors(self, name: str, data: bytes) -> set[str]:
        """The copies in an upgraded folder that are of this very text, or of the one that it was edited from."""
        earlier = plain_digests(self._home).get(digest(unicodedata.normalize("NFC", name)), "")
        ids = {plain_id(name, each) for each in (digest(as_text(data)), earlier) if each}
        return ids.union(*(it.ancestors for it in self._versions[note_of(name)].values() if it.id in ids))

    def _lies_here(self, version: NoteVersion) -> None:
        self._add(version)
        self._here[version.note] = version
        folder = Path(version.name).parent
        linked = (self._root / folder).resolve() != self._root.resolve() / folder
        base = _Base(version.id, sorted(version.ancestors), content_digest(version.data), linked)
        self._state.bases[version.note] = base

    def _add(self, version: NoteVersion) -> None:
        self._versions[version.note].setdefault(version.id, version)

    # Merging and applying versions

    def _reconcile(self) -> None:
        """Leave each note one latest version. A conflict copy is a note too, so it may need the same."""
        for note, here in list(self._here.items()):
            rivals = latest(self._versions[note].values())
            if here.data is not None and any(
                it.is_plain and it.redactions and here.id in it.ancestors for it in rivals
            ):
                self._lies_here(new_version(note, here.name, here.data, here.lineage))  # or a redacted copy would win
        pending = sorted(self._versions)
        while pending:
            rivals = latest(self._versions[pending.pop()].values())
            if len(rivals) > 1:
                merged, copies = reconcile(rivals)
                self._add(merged)
                for copy in copies:
                    self._add(copy)
                    pending.append(copy.note)
                    self._home.warn(
                        f"{self._root / merged.name} has two versions; the other is {self._root / copy.name}"
                    )

    def _keep_new_versions(self) -> None:
        state = self._state
        bans = sorted(ban.id for ban in self._bans.bans)
        if state.bans != bans:
            blank_versions(self._home, self._bans.bans)
            state.bans = bans
        kept = set(state.kept)
        for versions in self._versions.values():
            for version in versions.values():
                if version.data is not None and version.id not in kept:
                    try:
                        keep_version(self._home, version.name, version.data, self._bans)
                        kept.add(version.id)
                    except OSError as error:
                        self._home.warn(f"{error.filename}: {error.strerror}; that version of a note was not kept")
        state.kept = sorted(kept)

    def _take(self, version: NoteVersion) -> None:
        """Write or delete a local note to match a version, unless the file has changed since it was read."""
        here = self._here.get(version.note)
        old = here.data if here else None
        if version.note in self._untouchable or (here and here.id == version.id):
            return
        if version.name and not _is_served(version.name):
            return
        if old != version.data:
            path = self._root / (version.name or (here.name if here else ""))
            try:
                if here and old is not None:
                    keep_version(self._home, here.name, old, self._bans)
                if not _swap(path, old, version.data):
                    self._report_obstacle(path, old, version.data)
                    return
            except (OSError, HippoError) as error:
                self._home.warn(f"{path} was not synced: {getattr(error, 'strerror', error)}")
                return
            if version.data is None:
                _remove_empty_folders(path.parent, self._root)
            self.received += 1
            self.replaced += old is not None
        self._lies_here(version)

    def _report_obstacle(self, path: Path, old: bytes | None, new: bytes | None) -> None:
        if old is not None:
            self._home.warn(f"{path} changed while sync ran and was left as it is; sync again")
        elif not _holds(path, new):
            self._home.warn(
                f"{path} was not written, as another file is in its place, perhaps under another case; "
                f"rename one, or see {versions_folder(self._home)}"
            )

    def _clear_folder(self, newest: set[str]) -> None:
        """Remove the earlier versions that hold a banned phrase. Each machine has kept them with the phrase blanked."""

        def is_banned(version: NoteVersion) -> bool:
            return version.data is not None and self._bans.finds(f"{version.name}\n{as_text(version.data)}")

        def cleared(file: SyncFile, records: list[SyncRecord]) -> list[SyncRecord]:
            return [record for record in records if record.key not in banned]

        earlier = [it for versions in self._versions.values() for it in versions.values() if it.id not in newest]
        banned = {version.id for version in earlier if self._bans.bans and is_banned(version)}
        self._folder.prune(NOTES, lambda file: not banned.isdisjoint(file.keys), cleared)

    def _load_state(self) -> _State | None:
        """The state of the last sync, or None. Without it nothing is deleted, and notes that differ are both kept."""
        with suppress(Damaged):
            return read_state(self._state_path, _State)
        return None

    def _save_state(self) -> None:
        if self._state != (self._load_state() or _State()):
            write_state(self._state_path, self._state)


def _looks_lost(vanished: int, known: int, *, has_others: bool) -> bool:
    """Whether so many notes have gone at once that it was more likely an accident than a wish."""
    if vanished == known:
        return vanished > 1 or has_others
    return vanished >= _MANY and vanished > known / 2


def _stays_inside(name: str) -> bool:
    return "\0" not in name and all(part and not part.startswith(".") for part in name.split("/"))


def _is_served(name: str) -> bool:
    *folders, file = name.split("/")
    return is_note(file) and "node_modules" not in folders


def _entries(folder: Path) -> list[str] | None:
    with suppress(OSError):
        return os.listdir(folder)
    return None


def _is_absent(path: Path, root: Path) -> bool:
    """Whether a path certainly does not exist, case included. False behind a dangling link or unreadable folder."""
    entries = _entries(path.parent)
    if entries is not None and path.name not in entries:
        return True
    return path != root and _is_absent(path.parent, root)


def _holds(path: Path, data: bytes | None) -> bool:
    if not os.path.lexists(path):
        return data is None
    return data is not None and path.is_file() and read_bytes(path) == data


def _swap(path: Path, old: bytes | None, new: bytes | None) -> bool:
    """Write or delete a file, if it still holds `old`. None stands for no file. Returns whether it did."""
    if not _holds(path, old):
        return False
    if new is None:
        path.unlink()
        return True
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(InterruptedError), replacing(path) as file:
        if old is not None:
            os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
        file.write(new)
        file.flush()
        os.fsync(file.fileno())  # the slow step, so the last look comes after it
        if not _holds(path, old):
            raise InterruptedError
        return True
    return False


def _remove_empty_folders(folder: Path, root: Path) -> None:
    """Remove the empty folders above a note. If case is ignored, they would keep their old spelling after a rename."""
    with suppress(OSError):
        while folder != root:
            folder.rmdir()
            folder = folder.parent
