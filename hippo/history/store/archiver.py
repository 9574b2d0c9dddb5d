"""Adding to the archive: each turn once, at an address that never changes. The caller holds the ingest lock."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import chain

from hippo.agents.turn import Turn, parent_of
from hippo.history.store.archive import IN_SESSION, Archive
from hippo.history.store.opening import CHECKED
from hippo.system.files import fingerprint, write_atomic

COMPRESS_FROM = 1000
_TURN_COLUMNS = """id, session, ordinal, position, identity, role, time, place, tool, call_id, length,
    is_error, own, spoken"""
_ROWS_A_STATEMENT = 50
_MAX_REMEMBERED = 600_000
FORGOTTEN = 0  # stands for the id of a turn that was forgotten
NO_TITLE = 99  # outranks every title, so one that was forgotten is not read in again


def title_identity(title: str) -> bytes:
    """The hash that keeps a forgotten title out, even when a fork copies it to another session."""
    return _identity(f"title {title}")


def branch_identity(branch: str) -> bytes:
    """The hash that keeps a forgotten branch name out, which rereading its remaining turns would restore."""
    return _identity(f"branch {branch}")


def _identity(text: str) -> bytes:
    import hashlib  # loads OpenSSL, which a search can do without

    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()


class _Session:
    def __init__(self, row: int, next_ordinal: int, parent: str) -> None:
        self.row = row
        self.next_ordinal = next_ordinal
        self.parent = parent


class Archiver:
    """Writes turns in batches: `begin`, then `find` and `add` for each turn, then `commit`."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._db = archive.db
        self._sessions: dict[str, _Session] = {}
        self._grown: dict[str, _Session] = {}
        self._places: dict[tuple[str, str, str, str], int] = {}
        self._forgotten = {row[0] for row in self._db.execute("SELECT name FROM sessions WHERE forgotten")}
        self._last_id = archive.last_id
        self._committed_id = self._last_id
        self._replaced: dict[int, int] = {}
        self._waiting: list[Turn] = []
        # A cache of identities: those not yet written, or all of them if the archive began empty (`_knows_all`).
        self._added: dict[bytes, int | None] = {}
        self._knows_all = not (self._last_id or archive.value("SELECT 1 FROM aliases"))
        self._db.execute("PRAGMA cache_size = -48000")
        # A power cut can only undo whole batches, which are then read again. `mark_verified` syncs them all at the end.
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute("PRAGMA wal_autocheckpoint = 4000")

    def begin(self) -> None:
        if not self._db.in_transaction:
            self._db.execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self.write()
        grown = [(session.next_ordinal, session.row) for session in self._grown.values()]
        self._db.executemany("UPDATE sessions SET next_ordinal = ? WHERE id = ?", grown)
        self._grown.clear()
        if self._last_id > self._committed_id:
            self._db.execute("INSERT INTO batches VALUES (?, ?)", (self._last_id, os.urandom(8).hex()))
            self._committed_id = self._last_id
        if self._replaced:
            moved = [(new_id, old_id) for old_id, new_id in self._replaced.items()]
            self._db.executemany("UPDATE aliases SET turn = ? WHERE turn = ?", moved)
            self._db.execute("UPDATE archive SET corrected = 1")
            self._replaced.clear()
        self._db.commit()

    def find(self, turn: Turn) -> int | None:
        """The id of the turn that this is a copy of, or `FORGOTTEN`, or None if it is new.

        A copy's other identities are recorded as aliases.
        """
        identities = (turn.identity, *turn.aliases)
        sql = "SELECT id FROM turns WHERE identity = ?1 UNION ALL SELECT turn FROM aliases WHERE identity = ?1"
        for identity in identities:
            known = [self._added[identity]] if identity in self._added else None
            if known or (not self._knows_all and (known := self._db.execute(sql, (identity,)).fetchone())):
                self.add_aliases([other for other in identities if other != identity], known[0])
                return known[0] or FORGOTTEN
        if not self._forgotten:
            return None
        if not self._forgotten.isdisjoint((turn.session, turn.parent, parent_of(turn.session), turn.maybe_from)):
            self.add_aliases(identities, None)  # or a later fork would bring it in under its own name
            if turn.parent and turn.session not in self._forgotten:  # its subagents name it, not its parent
                self.restore_session(turn.session, turn.agent, 0, forgotten=True)
            return FORGOTTEN
        return None

    def is_forgotten_session(self, session: str) -> bool:
        return session in self._forgotten

    def is_forgotten_branch(self, branch: str) -> bool:
        return bool(self._archive.value("SELECT 1 FROM aliases WHERE identity = ?", branch_identity(branch)))

    def original_of(self, turn: Turn) -> Turn | None:
        """The turn with this role and text in the session that it may have been copied from."""
        self.write()
        where = f"{IN_SESSION} AND t.role = ? AND t.length = ?"
        others = self._archive.select(where, turn.maybe_from, turn.role, len(turn.text))
        return next((other for other in others if other.text == turn.text), None)

    def add(self, turn: Turn) -> None:
        """Store a new turn, and fill in its id and ordinal. An exported turn keeps its ordinal where that is free."""
        session = self._session(turn.session, turn.agent)
        if turn.ordinal < 0 or (turn.ordinal < session.next_ordinal and self._is_taken(session, turn.ordinal)):
            turn.ordinal = turn.position = session.next_ordinal
        session.next_ordinal = max(session.next_ordinal, turn.ordinal + 1)
        self._grown[turn.session] = session
        if not session.parent:
            self.note_parent(turn)
        self._last_id += 1
        turn.id = self._added[turn.identity] = self._last_id
        self._waiting.append(turn)
        if turn.aliases:
            self.add_aliases(turn.aliases, turn.id)

    def replace(self, turn: Turn) -> None:
        """Store a corrected turn at its address. Its new id makes the indexes take it up."""
        old_id = turn.id
        self._db.execute("PRAGMA secure_delete = ON")
        self._db.execute("DELETE FROM texts WHERE turn = ?", (old_id,))
        self._db.execute("DELETE FROM turns WHERE id = ?", (old_id,))
        self.add(turn)
        self._replaced[old_id] = turn.id

    def move_before(self, turns: list[Turn], following: Turn) -> None:
        """Put turns that were found late in their place in the conversation."""
        self.write()
        sql = f"SELECT max(position) FROM turns t WHERE {IN_SESSION} AND position < ?"
        before = self._archive.value(sql, following.session, following.position)
        step = (1 if before is None else following.position - before) / (len(turns) + 1)
        rows = [(following.position - step * back, turn.id) for back, turn in enumerate(reversed(turns), 1)]
        self._db.executemany("UPDATE turns SET position = ? WHERE id = ?", rows)

    def note_parent(self, turn: Turn) -> None:
        parent = turn.parent or parent_of(turn.session)
        session = self._sessions.get(turn.session) or self._find_session(turn.session)
        if session and parent not in (session.parent, turn.session):
            session.parent = parent
            self._db.execute("UPDATE sessions SET parent = ? WHERE id = ?", (parent, session.row))

    def add_aliases(self, identities: Iterable[bytes], turn_id: int | None) -> None:
        """Record other identities of a stored turn, or with no `turn_id`, identities that are forgotten."""
        for identity in identities:
            if self._db.execute("INSERT OR IGNORE INTO aliases VALUES (?, ?)", (identity, turn_id)).rowcount:
                self._added.setdefault(identity, turn_id)

    def write(self) -> None:
        """Insert the turns that were added since the last call."""
        waiting = self._waiting
        self._waiting = []
        self._insert("turns", _TURN_COLUMNS, [self._turn_row(turn) for turn in waiting])
        self._insert("texts", "turn, body", [(turn.id, self._body(turn.text)) for turn in waiting])
        if not self._knows_all or len(self._added) > _MAX_REMEMBERED:
            self._knows_all = False
            self._added.clear()

    def set_title(self, title: str | None, rank: int, session: str, leaf: bytes) -> bool:
        """Set the title of a session, given by its id or a turn's identity, unless outranked. Returns whether set."""
        if leaf:
            self.write()
        if title and self._archive.value("SELECT 1 FROM aliases WHERE identity = ?", title_identity(title)):
            title = None
            rank = NO_TITLE
        sql = """UPDATE sessions SET title = ?1, title_rank = ?2 WHERE title_rank <= ?2
            AND (name = ?3 OR id = (SELECT session FROM turns WHERE identity = ?4))"""
        return bool(self._db.execute(sql, (title, rank, session, leaf)).rowcount)

    def restore_session(self, name: str, agent: str, next_ordinal: int, *, forgotten: bool) -> None:
        """Restore from an export a session's next ordinal and whether it was forgotten, which its turns do not show."""
        session = self._grown[name] = self._session(name, agent)
        session.next_ordinal = max(session.next_ordinal, next_ordinal)
        if forgotten:
            self._forgotten.add(name)
            self._db.execute("UPDATE sessions SET forgotten = 1 WHERE id = ?", (session.row,))

    def _turn_row(self, turn: Turn) -> tuple[object, ...]:
        """The values of `_TURN_COLUMNS`. Truth values are given as numbers, which sqlite3 binds sooner."""
        address = (turn.id, self._sessions[turn.session].row, turn.ordinal, turn.position, turn.identity)
        about = (turn.role, turn.time, self._place(turn), turn.tool, turn.call_id, len(turn.text))
        return (*address, *about, int(turn.is_error), int(turn.own), int(turn.spoken))

    def _body(self, text: str) -> str | bytes:
        return text if len(text) < COMPRESS_FROM else self._compress(text.encode())

    def _insert(self, table: str, columns: str, rows: list[tuple[object, ...]]) -> None:
        """Insert rows, many to a statement, which takes half the time of a statement for each."""
        for at in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[at : at + _ROWS_A_STATEMENT]
            slots = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            # OR FAIL spares SQLite a journal for each statement. An error rolls back the whole batch anyway.
            self._db.execute(f"INSERT OR FAIL INTO {table} ({columns}) VALUES {slots}", list(chain(*some)))

    def _is_taken(self, session: _Session, ordinal: int) -> bool:
        self.write()
        return bool(self._archive.value("SELECT 1 FROM turns WHERE session = ? AND ordinal = ?", session.row, ordinal))

    def _find_session(self, name: str) -> _Session | None:
        row = self._db.execute("SELECT id, next_ordinal, parent FROM sessions WHERE name = ?", (name,)).fetchone()
        return self._sessions.setdefault(name, _Session(*row)) if row else None

    def _session(self, name: str, agent: str) -> _Session:
        if session := self._sessions.get(name) or self._find_session(name):
            return session
        self._db.execute("INSERT INTO sessions (name, agent) VALUES (?, ?)", (name, agent))
        return self._session(name, agent)

    def _place(self, turn: Turn) -> int:
        place = (turn.cwd, turn.branch, turn.project, turn.repository)
        if place not in self._places:
            self._places[place] = self._archive.places.add(*place)
        return self._places[place]

    @cached_property
    def _compress(self) -> Callable[[bytes], bytes]:
        import zstandard

        return zstandard.ZstdCompressor(level=1, write_checksum=True).compress


def verify(archive: Archive) -> None:
    """Refuse to write into a damaged archive. The whole file is checked only if it is not as hippo left it."""
    with suppress(OSError, ValueError, RecursionError):
        if json.loads(archive.path.with_name(CHECKED).read_bytes()) == fingerprint(archive.path):
            return
    if damage := archive.damage():
        raise sqlite3.DatabaseError(damage)
    mark_verified(archive)


def mark_verified(archive: Archive) -> None:
    """Checkpoint the write-ahead log and save the file's size and time, so that `verify` can skip its full check."""
    archive.db.execute("PRAGMA wal_checkpoint(PASSIVE)")
    with suppress(OSError):
        write_atomic(archive.path.with_name(CHECKED), json.dumps(fingerprint(archive.path)).encode())
