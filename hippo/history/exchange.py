"""Turns through a sync folder. A machine publishes those that it read itself, and all that it knows to be forgotten.

Files keep their names and are emptied, never deleted, since some ways of copying a folder carry no deletions.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from hippo.agents.reader import Forgotten, SessionMark, Title
from hippo.agents.table import READERS_VERSION
from hippo.agents.transcripts import open_transcript
from hippo.files import fingerprint, locked
from hippo.history.export import forgotten_lines, session_line, turn_lines
from hippo.history.ingest.intake import Intake
from hippo.history.store.archive import IN_LIST, Archive
from hippo.history.store.archiver import NO_TITLE, mark_verified
from hippo.history.store.word_index import indexing
from hippo.history.sync_folder import FORGOTTEN, TURNS, SyncFolder
from hippo.home import Home
from hippo.progress import Progress
from hippo.redact.markers import Markers
from hippo.text.digests import digest

TURNS_A_FILE = 200  # so that a long session that goes on rewrites only its end


def read_markers(folder: SyncFolder) -> Markers:
    markers = Markers()
    for file in folder.whole_files(FORGOTTEN):
        with open_transcript(str(file.path)) as transcript:
            for item in (item for items in transcript for item in items):
                if isinstance(item, Forgotten):
                    markers.identities.update(item.identities)
                elif isinstance(item, SessionMark) and item.forgotten:
                    markers.closed[item.session] = item.agent
                elif isinstance(item, Title) and item.rank == NO_TITLE:
                    markers.untitled.add(item.session)
    return markers


class Exchange:
    def __init__(self, home: Home, archive: Archive, progress: Progress) -> None:
        self._home, self._archive, self._progress = home, archive, progress
        rows = archive.db.execute("SELECT path, stamp, contents FROM synced")
        self._synced: dict[bytes, tuple[str, str]] = {path: (stamp, contents) for path, stamp, contents in rows}

    def run(self, folder: SyncFolder) -> int:
        self._folder = folder
        with locked(self._home.ingest_lock):
            with self._archive.as_stored():
                received = self.receive()
            self.publish()
        return received

    def receive(self) -> int:
        """Returns how many turns are new. Its own files are read too, as a restored archive may lack what they hold."""
        files = [file for file in self._folder.files(TURNS) if self._recorded(file.path)[0] != self._stamp(file.path)]
        if not files:
            return 0
        with indexing(self._home.words, self._archive, self._progress) as indexer:
            intake = Intake(self._home, self._archive, indexer.add_and_commit)
            for done, file in enumerate(files):
                self._progress("Receiving", done, len(files))
                stamp = self._stamp(file.path)  # taken first, so that a file that changes meanwhile is read again
                if self._folder.is_whole(file):
                    sender = None if file.machine == self._folder.machine else file.machine
                    intake.receive(
                        map(json.loads, file.path.read_bytes().splitlines()), sender, corrects=not file.is_stray
                    )
                    self._record(file.path, stamp, "")
            intake.finish()
        return intake.added

    def publish(self) -> None:
        """What is forgotten goes first, so that a kill never leaves it known only here."""
        folder, archive = self._folder, self._archive
        sql = "SELECT id FROM sessions WHERE forgotten OR title_rank = ? ORDER BY name"
        sessions = [session_line(archive, row, marker=True) for row in archive.column(sql, NO_TITLE)]
        folder.write(folder.own(FORGOTTEN), [*forgotten_lines(archive), *sessions])
        places = str([place.id for place in archive.places.all() if not archive.places.stays_private(place)])
        parts = dict(self._parts(places))
        for file in folder.files(TURNS):
            if file.machine == folder.machine and not file.is_stray:
                parts.setdefault(file.path, (0, 0, "nothing"))
        archive.db.execute("PRAGMA synchronous = NORMAL")  # a lost record costs only a second look at the file
        for done, (path, (session, first, contents)) in enumerate(parts.items()):
            self._progress("Sending", done, len(parts))
            if self._recorded(path) != (self._stamp(path), contents):
                where = f"t.session = ? AND t.ordinal BETWEEN ? AND ? AND t.machine IS NULL AND t.place {IN_LIST}"
                lines = list(turn_lines(archive, where, session, first, first + TURNS_A_FILE - 1, places))
                folder.write(path, [*lines, *self._title(session, first, places)] if lines else [])
                self._record(path, self._stamp(path), contents)
        folder.remove_own_strays()
        mark_verified(archive)

    def _parts(self, places: str) -> Iterator[tuple[Path, tuple[int, int, str]]]:
        """Each file to publish: its session, its first ordinal, and a digest that changes with its contents."""
        sql = f"""SELECT s.name, s.id, t.ordinal / {TURNS_A_FILE} AS part, count(*), max(t.id), total(t.position),
            max(length(p.repository)), s.title, s.title_rank, s.parent, s.next_ordinal / {TURNS_A_FILE}
            FROM turns t JOIN sessions s ON s.id = t.session JOIN places p ON p.id = t.place
            WHERE t.machine IS NULL AND t.place {IN_LIST} GROUP BY s.id, part"""
        forgettings = self._archive.forgettings
        for name, session, part, *more in self._archive.db.execute(sql, (places,)).fetchall():
            path = self._folder.own(f"{TURNS}-{_digest(name)}-{part}")
            yield path, (session, part * TURNS_A_FILE, _digest([*more, forgettings]))

    def _title(self, session: int, first: int, places: str) -> list[str]:
        """It goes with the session's last file, unless it may retell turns that are excluded."""
        sql = f"""SELECT 1 FROM turns WHERE session = ?
            AND (place NOT {IN_LIST} OR (machine IS NULL AND ordinal >= ?))"""
        if self._archive.value(sql, session, places, first + TURNS_A_FILE):
            return []
        return [session_line(self._archive, session)]

    def _stamp(self, path: Path) -> str:
        """A file is read again if it has changed, or if more of it might be taken in now."""
        return _digest([fingerprint(path), self._home.config.exclude, READERS_VERSION])

    def _recorded(self, path: Path) -> tuple[str, str]:
        return self._synced.get(os.fsencode(path), ("", ""))

    def _record(self, path: Path, stamp: str, contents: str) -> None:
        self._synced[os.fsencode(path)] = stamp, contents
        self._archive.db.execute("INSERT OR REPLACE INTO synced VALUES (?, ?, ?)", (os.fsencode(path), stamp, contents))


def _digest(value: object) -> str:
    return digest(ascii(value))[:16]
