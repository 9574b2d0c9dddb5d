"""Personal notes through a sync folder. Each version carries a clock, so a late copy never undoes a newer edit."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Annotated

import msgspec

from hippo.errors import HippoError
from hippo.files import read_text, write_atomic
from hippo.history.export import export_line
from hippo.history.sync_folder import NOTES, File, SyncFolder
from hippo.home import Home
from hippo.redact.redactor import Redactor
from hippo.state import read_state, write_state
from hippo.text.digests import digest

Clock = dict[str, int]  # by machine, the time of its last edit that this version follows from


@dataclass
class Version:
    digest: str = ""  # of the text where it was written; empty once the note is deleted
    clock: Clock = field(default_factory=dict)
    local: str = ""  # of the text here, which differs if a secret was redacted on the way


@dataclass
class _Versions:
    notes: dict[str, Version] = field(default_factory=dict)  # by a digest of the name, which is made of its words


class _Sent(msgspec.Struct):
    key: str
    name: str
    text: str
    digest: str
    clock: dict[str, Annotated[int, msgspec.Meta(ge=0, le=1 << 60)]]


class _Line(msgspec.Struct):
    hippo: _Sent


class NoteExchange:
    def __init__(self, home: Home, folder: SyncFolder, now: int) -> None:
        self.received = 0
        self._home, self._folder, self._now = home, folder, now
        self._state = home.path / "synced-notes.json"
        # A folder of notes that has gone missing is no wish to delete them on every machine.
        saved = read_state(self._state, _Versions) if home.personal_notes.is_dir() else None
        self._versions = (saved or _Versions()).notes
        self._notes: dict[str, tuple[str, str]] = {}  # by key: name and text
        self._unreadable: set[str] = set()

    def exchange(self) -> None:
        self._note_edits()
        for file in self._folder.whole_files(NOTES):
            for sent in self._read(file):
                try:
                    self._merge(sent)
                except OSError as error:
                    self._home.warn(f"{error.filename}: {error.strerror}; that note was not synced")
        self._note_edits()  # the copies that conflicts have made
        if self._versions:
            write_state(self._state, _Versions(self._versions))
            self._folder.write(self._folder.own(NOTES), self._lines())

    def _lines(self) -> Iterator[str]:
        redact = Redactor(self._home.config.redact).redact
        for key in sorted(self._versions.keys() - self._unreadable):
            version, (name, text) = self._versions[key], self._notes.get(key, ("", ""))
            clock = dict(sorted(version.clock.items()))
            yield export_line("note", key=key, name=name, text=redact(text), digest=version.digest, clock=clock)

    def _note_edits(self) -> None:
        self._notes.clear()
        for path in sorted(self._home.personal_notes.rglob("*")):
            name = path.relative_to(self._home.personal_notes).as_posix()
            if _is_note_name(name) and not path.is_dir() and _key(name) not in self._unreadable:
                try:
                    self._notes[_key(name)] = name, read_text(path)
                except HippoError as error:
                    self._unreadable.add(_key(name))
                    self._home.warn(f"{error} (it was not synced)")
        machine = self._folder.machine
        for key in {*self._notes, *self._versions} - self._unreadable:
            local = digest(self._notes[key][1]) if key in self._notes else ""
            version = self._versions.get(key, Version())
            if version.local != local:
                tick = max(self._now, version.clock.get(machine, 0) + 1)
                self._versions[key] = Version(local, {**version.clock, machine: tick}, local)

    def _read(self, file: File) -> list[_Sent]:
        try:
            notes = [msgspec.json.decode(line, type=_Line).hippo for line in file.path.read_bytes().splitlines()[1:]]
        except (OSError, msgspec.MsgspecError) as error:
            self._home.warn(f"{file.path}: {error}; its notes were not read")
            return []
        return [note for note in notes if not note.digest or (_is_note_name(note.name) and _key(note.name) == note.key)]

    def _merge(self, theirs: _Sent) -> None:
        """Of two edits that knew nothing of each other, one becomes a copy. An edit outlasts a deletion."""
        if theirs.key in self._unreadable:
            return
        ours = self._versions.setdefault(theirs.key, Version())
        name, text = self._notes.get(theirs.key, (theirs.name, ""))
        clock = {who: max(ours.clock.get(who, 0), theirs.clock.get(who, 0)) for who in ours.clock | theirs.clock}
        ours_is_later = clock == ours.clock != theirs.clock
        theirs_is_later = clock == theirs.clock != ours.clock
        if theirs.digest != ours.digest and not ours_is_later:
            they_win = theirs_is_later or theirs.digest > ours.digest  # every machine chooses alike
            if not theirs_is_later and ours.digest and theirs.digest and theirs.text != text:
                version, lost = (ours.digest, text) if they_win else (theirs.digest, theirs.text)
                self._keep_aside(PurePosixPath(name), version, lost)
            if they_win:
                self._take(theirs, name, ours)
        ours.clock = clock

    def _keep_aside(self, name: PurePosixPath, version: str, text: str) -> None:
        copy = self._write(str(name.with_stem(f"{name.stem} (conflict {digest(version)[:6]})")), text)
        self._home.warn(f"a personal note was changed on two machines; the other version is in {copy}")

    def _take(self, theirs: _Sent, name: str, ours: Version) -> None:
        if theirs.digest:
            self._write(name, theirs.text)
            self._notes[theirs.key] = name, theirs.text
        elif self._notes.pop(theirs.key, None):
            (self._home.personal_notes / name).unlink()
        ours.digest, ours.local = theirs.digest, digest(theirs.text) if theirs.digest else ""
        self.received += 1

    def _write(self, name: str, text: str) -> Path:
        path = self._home.personal_notes / name
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomic(path, text.encode())
        return path


def _is_note_name(name: str) -> bool:
    """A Markdown file below the folder of notes, and not hidden."""
    return (
        name.lower().endswith((".md", ".markdown", ".mdx")) and name.isprintable() and not re.search(r"(^|/)[./]", name)
    )


def _key(name: str) -> str:
    return digest(unicodedata.normalize("NFC", name))
