"""Encrypting a folder that hippo 0.1 wrote: a subfolder for each machine, of plain files that open with a checksum."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from hippo.history import History
from hippo.history.sync_records import SyncRecord, read_export_line
from hippo.redact.markers import Markers
from hippo.settings.home import Home
from hippo.sync.folder import MARKERS, NOTES, TURNS, SyncFolder
from hippo.sync.turns import markers_record
from hippo.sync.versions import NoteVersion, note_of, plain_id
from hippo.system.errors import HippoError
from hippo.system.files import is_plain_file
from hippo.system.state import read_state
from hippo.text.words import counted, one_line

_MACHINE = re.compile(r"hippo-[0-9a-f]{16}")
_MACHINE_CHARS = 22  # the length of a machine's name; a conflict copy of its subfolder has a suffix
_FILE = re.compile(r"(forgotten|notes|turns-).*\.jsonl.*|\..*\.hippo-tmp")


class _Note(msgspec.Struct):
    key: str
    name: str
    text: str  # redacted
    digest: str  # of the whole text; empty for a deletion
    clock: dict[str, int]  # by machine, its last edit that this version follows from

    def follows(self, other: "_Note") -> bool:
        is_later = all(self.clock.get(machine, 0) >= tick for machine, tick in other.clock.items())
        return self.key == other.key and self.clock != other.clock and is_later


class _PlainFile(NamedTuple):
    digest: str
    is_whole: bool
    lines: list[bytes]


@dataclass
class _Synced:
    digest: str = ""


@dataclass
class _SyncedNotes:
    notes: dict[str, _Synced] = field(default_factory=dict)


def plain_digests(home: Home) -> dict[str, str]:
    """Maps the digest of each note's name to the digest of its text at this machine's last unencrypted sync."""
    with suppress(HippoError):
        if state := read_state(home.path / "synced-notes.json", _SyncedNotes):
            return {key: note.digest for key, note in state.notes.items()}
    return {}


def plain_files(path: Path) -> list[str]:
    """The unencrypted files in a sync folder, by their names from its top."""
    machines = [each for each in path.glob("hippo-*") if _MACHINE.match(each.name) and not each.is_symlink()]
    files = [file for machine in machines for file in machine.glob("*")]
    return sorted(str(file.relative_to(path)) for file in files if _FILE.fullmatch(file.name) and is_plain_file(file))


class Upgrade:
    """Some plain files, read once, so that what is encrypted is what the user was shown."""

    def __init__(self, path: Path, encrypted: dict[str, str]) -> None:
        """`encrypted` names the files, each with a digest of the content that is safe already, if any is."""
        self._path = path
        self._files = {name: _read(path / name) for name in plain_files(path) if name in encrypted}
        self.new = [name for name, file in self._files.items() if file.digest != encrypted[name]]
        self._markers = Markers()
        self._turns: dict[str, list[SyncRecord]] = {}  # with titles, by machine
        self._sessions: Counter[str] = Counter()
        self._notes: list[_Note] = []
        for name in self.new:
            for line in self._files[name].lines:
                with suppress(ValueError, LookupError, TypeError, AttributeError, msgspec.MsgspecError):
                    self._take(line.decode(), name[:_MACHINE_CHARS])

    def preview(self, history: History) -> str:
        names = sorted({version.name for version in self._versions() if version.name})
        erased = len(history.plan_forgetting(self._markers).turns)
        lines = [
            f"{self._path} is not encrypted, so whoever could write to it may have added to what it holds:",
            f"  {counted(self._sessions.total(), 'turn')} in {counted(len(self._sessions), 'session')},"
            f" from {counted(len({name.partition('/')[0] for name in self.new}), 'machine')}",
            f"  what was forgotten, which erases {counted(erased, 'turn')} on this machine",
            f"  {counted(len(names), 'personal note')}",
            *(f"    {one_line(name, 1000)}" for name in names),
        ]
        return "\n".join(lines)

    def encrypt(self, folder: SyncFolder) -> dict[str, str]:
        """Put all of it into encrypted files, whatever this machine excludes. Returns each plain file's digest."""
        if self._markers != Markers():
            folder.write(MARKERS, [markers_record(self._markers)])
        for machine, records in self._turns.items():
            folder.add(TURNS, records, machine)
        folder.add(NOTES, [version.record() for version in self._versions()])
        return {name: file.digest for name, file in self._files.items()}

    def remove_plain_files(self) -> dict[str, str]:
        """Remove those that are whole and have not changed since they were read. Returns the others' digests."""
        left = {}
        for name, file in self._files.items():
            path = self._path / name
            if (file.is_whole or path.name.startswith(".")) and _read(path).digest == file.digest:
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()
            else:
                left[name] = file.digest
        return left

    def _take(self, line: str, machine: str) -> None:
        record = json.loads(line)
        if record["type"] == "hippo-note":
            self._notes.append(msgspec.convert(record["hippo"], _Note))
        elif taken := read_export_line(line, self._markers):
            self._turns.setdefault(machine, []).append(taken)
            if record["type"] == "hippo-turn":
                self._sessions[record["hippo"]["session"]] += 1

    def _versions(self) -> list[NoteVersion]:
        """The notes as versions. Of the machines' copies of one text, the least redacted, then latest, is used."""
        copies = sorted(self._notes, key=lambda note: (-note.text.count("[redacted"), sum(note.clock.values())))
        notes = {(note.key, note.digest): note for note in copies}.values()
        versions = []
        for note in notes:
            earlier = [other for other in notes if other.digest and note.follows(other)]
            ancestors = frozenset(plain_id(other.name, other.digest) for other in earlier)
            if note.digest:
                data = note.text.encode(errors="replace")
                versions.append(
                    NoteVersion(plain_id(note.name, note.digest), note_of(note.name), ancestors, note.name, data)
                )
            elif earlier:  # a deletion has no name of its own
                versions.append(NoteVersion(plain_id(earlier[0].name, ""), note_of(earlier[0].name), ancestors))
        return versions


def _read(path: Path) -> _PlainFile:
    data = path.read_bytes().replace(b"\r\n", b"\n")  # git may have changed the line ends
    header, _, body = data.partition(b"\n")
    is_whole = False
    with suppress(ValueError, LookupError, TypeError):
        fields = json.loads(header)["hippo"]
        is_whole = fields["version"] == 1 and fields["sha256"] == sha256(body).hexdigest()
    return _PlainFile(sha256(data).hexdigest(), is_whole, body.splitlines())
