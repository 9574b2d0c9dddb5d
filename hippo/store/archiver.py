"""Adding to the archive: each turn once, at an address that never changes. The caller holds the ingest lock."""

import json
import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hippo.files import fingerprint, write_atomic
from hippo.store.archive import Archive
from hippo.store.turn import Turn, parent_of

COMPRESS_FROM = 400
NO_TITLE = 99  # outranks every title, so one that was forgotten is not read in again


@dataclass(slots=True)
class _Session:
    row: int
    next_ordinal: int


class Archiver:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._db = archive.db
        self._sessions: dict[str, _Session] = {}
        self._grown: dict[str, _Session] = {}
        self._places: dict[tuple[str, str, str], int] = {}
        self._forgotten = {row[0] for row in self._db.execute("SELECT name FROM sessions WHERE forgotten")}
        self._db.execute("PRAGMA cache_size = -48000")

    def begin(self) -> None:
        if not self._db.in_transaction:
            self._db.execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        grown = [(session.next_ordinal, session.row) for session in self._grown.values()]
        self._db.executemany("UPDATE sessions SET next_ordinal = ? WHERE id = ?", grown)
        self._grown.clear()
        self._db.commit()

    def is_new(self, turn: Turn) -> bool:
        """False for a copy of a turn that is stored or forgotten. The copy's other identities are learnt."""
        identities = (turn.identity, *turn.aliases)
        sql = "SELECT id FROM turns WHERE identity = ?1 UNION ALL SELECT turn FROM aliases WHERE identity = ?1"
        for identity in identities:
            if known := self._db.execute(sql, (identity,)).fetchone():
                self.add_aliases([other for other in identities if other != identity], known[0])
                return False
        if self._forgotten and not self._forgotten.isdisjoint((turn.session, parent_of(turn.session), turn.maybe_from)):
            self.add_aliases(identities, None)  # or a later fork would bring it in under its own name
            return False
        return True

    def original_of(self, turn: Turn) -> Turn | None:
        """The turn with this role and text in the session that it may have been copied from."""
        where = "t.session = (SELECT id FROM sessions WHERE name = ?) AND t.role = ? AND t.length = ?"
        others = self._archive.select(where, turn.maybe_from, turn.role, len(turn.text))
        return next((other for other in others if other.text == turn.text), None)

    def add(self, turn: Turn) -> None:
        """Store a new turn, and fill in its id and ordinal. An exported turn keeps its ordinal where that is free."""
        session = self._session(turn.session, turn.agent)
        if turn.ordinal < 0 or (turn.ordinal < session.next_ordinal and self._is_taken(session, turn.ordinal)):
            turn.ordinal = session.next_ordinal
        session.next_ordinal = max(session.next_ordinal, turn.ordinal + 1)
        self._grown[turn.session] = session
        row = (session.row, turn.ordinal, turn.identity, turn.role, turn.time, self._place(turn), turn.tool)
        rest = (turn.call_id, int(turn.is_error), int(turn.own), int(turn.spoken), len(turn.text))
        turn.id = self._db.execute("INSERT INTO turns VALUES (NULL,?,?,?,?,?,?,?,?,?,?,?,?)", row + rest).lastrowid or 0
        body = turn.text if len(turn.text) < COMPRESS_FROM else self._compressor.compress(turn.text.encode())
        self._db.execute("INSERT INTO texts VALUES (?, ?)", (turn.id, body))
        self.add_aliases(turn.aliases, turn.id)

    def add_aliases(self, identities: Any, turn_id: int | None) -> None:
        for identity in identities:
            self._db.execute("INSERT OR IGNORE INTO aliases VALUES (?, ?)", (identity, turn_id))

    def set_title(self, title: str | None, rank: int, session: str, leaf: bytes) -> bool:
        """Name a session, given by its id or by one of its turns. The last title of the highest rank stands."""
        sql = """UPDATE sessions SET title = ?1, title_rank = ?2 WHERE title_rank <= ?2
            AND (name = ?3 OR id = (SELECT session FROM turns WHERE identity = ?4))"""
        return bool(self._db.execute(sql, (title, rank, session, leaf)).rowcount)

    def restore_session(self, name: str, agent: str, next_ordinal: int, *, forgotten: bool) -> None:
        """Carry over from an export what its turns do not show: ordinals used up, and a standing `forget`."""
        session = self._grown[name] = self._session(name, agent)
        session.next_ordinal = max(session.next_ordinal, next_ordinal)
        if forgotten:
            self._forgotten.add(name)
            self._db.execute("UPDATE sessions SET forgotten = 1 WHERE id = ?", (session.row,))

    def _is_taken(self, session: _Session, ordinal: int) -> bool:
        return bool(self._archive.value("SELECT 1 FROM turns WHERE session = ? AND ordinal = ?", session.row, ordinal))

    def _find_session(self, name: str) -> _Session | None:
        row = self._db.execute("SELECT id, next_ordinal FROM sessions WHERE name = ?", (name,)).fetchone()
        return self._sessions.setdefault(name, _Session(*row)) if row else None

    def _session(self, name: str, agent: str) -> _Session:
        if session := self._sessions.get(name) or self._find_session(name):
            return session
        self._db.execute("INSERT INTO sessions (name, agent) VALUES (?, ?)", (name, agent))
        return self._session(name, agent)

    def _place(self, turn: Turn) -> int:
        place = (turn.cwd, turn.branch, turn.project)
        if place not in self._places:
            self._db.execute("INSERT OR IGNORE INTO places VALUES (NULL, ?, ?, ?)", place)
            sql = "SELECT id FROM places WHERE cwd = ? AND branch = ? AND project = ?"
            self._places[place] = self._archive.value(sql, *place)
        return self._places[place]

    @cached_property
    def _compressor(self) -> Any:
        import zstandard

        return zstandard.ZstdCompressor(level=1, write_checksum=True)


def verify(archive: Archive) -> None:
    """Refuse to write into a damaged archive. The whole file is checked only if it is not as hippo left it."""
    with suppress(OSError, ValueError):
        if json.loads(archive.path.with_suffix(".checked").read_bytes()) == fingerprint(archive.path):
            return
    if (verdict := archive.value("PRAGMA quick_check(1)")) != "ok":
        raise sqlite3.DatabaseError(" ".join(verdict.split()))
    mark_verified(archive)


def mark_verified(archive: Archive) -> None:
    archive.db.execute("PRAGMA wal_checkpoint(PASSIVE)")
    with suppress(OSError):
        write_atomic(archive.path.with_suffix(".checked"), json.dumps(fingerprint(archive.path)).encode())
