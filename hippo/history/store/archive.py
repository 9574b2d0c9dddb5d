"""Opening and reading the archive, which is often the only copy of a conversation."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hippo.agents.table import spellings
from hippo.agents.turn import Turn, parent_of
from hippo.errors import HippoError
from hippo.history.filters import Filters
from hippo.history.store import migrations
from hippo.history.store.passages import OFFSET_BITS
from hippo.history.store.places import Places
from hippo.history.store.repositories import Repositories

_TURNS = """SELECT s.name, s.agent, t.role, x.body, t.time, t.identity, p.cwd, p.branch, t.tool, t.call_id,
    t.is_error, t.own, p.project, t.ordinal, t.id, t.position, s.parent, p.repository
    FROM turns t CROSS JOIN texts x ON x.turn = t.id CROSS JOIN sessions s ON s.id = t.session
    CROSS JOIN places p ON p.id = t.place"""
REPOSITORIES = "repositories.json"
CHECKED = "archive.checked"  # says that the archive was sound, and how it looked then
_TITLE_CHARS = 200
IN_LIST = "IN (SELECT value FROM json_each(?))"
IN_SESSION = "t.session = (SELECT id FROM sessions WHERE name = ?)"
_STARTS_WITH = "EXISTS (SELECT 1 FROM json_each(?1) WHERE substr(name, 1, length(value)) = value)"


class Session(NamedTuple):
    id: str
    agent: str
    title: str
    project: str
    cwd: str
    branch: str
    started: int
    ended: int
    turns: int


class Archive:
    def __init__(self, db: sqlite3.Connection, path: Path, exclude: tuple[str, ...]) -> None:
        self.db = db
        self.path = path
        self.places = Places(db, Repositories(path.with_name(REPOSITORIES)), exclude)

    def value(self, sql: str, *values: object) -> Any:
        row = self.db.execute(sql, values).fetchone()
        return row[0] if row else None

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.db.execute(sql, values)]

    @contextmanager
    def explained(self) -> Iterator[None]:
        """For work that may fail while the archive stays in use: it is rolled back, and its error becomes one line."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise _explain(error, self.path) from error
        finally:
            self.db.rollback()

    def damage(self) -> str | None:
        """What SQLite finds wrong with the file. It reads all of it."""
        verdict = self.value("PRAGMA quick_check(1)")
        return None if verdict == "ok" else " ".join(verdict.split())

    @property
    def turn_count(self) -> int:
        return int(self.value("SELECT count(*) FROM turns"))

    @property
    def id(self) -> str:
        return str(self.value("SELECT id FROM archive"))

    def mark(self, turn_id: int) -> str:
        """The same for as long as the ids up to this one mean the same turns. Empty for an id not yet used."""
        sql = "SELECT mark FROM batches WHERE last_turn >= ? ORDER BY last_turn"
        return str(self.value(sql, min(turn_id, 1 << 62)) or "") if turn_id >= 0 else ""

    def turns_have_gone(self) -> None:
        """Tell the indexes. The step is random, so that a restored backup does not reach the same count again."""
        self.db.execute("UPDATE archive SET corrected = 0, forgettings = forgettings + 1 + (random() & 0xFFFFFF)")

    @property
    def forgettings(self) -> int:
        return int(self.value("SELECT forgettings FROM archive"))

    @property
    def last_id(self) -> int:
        """The id of the latest turn ever archived."""
        return int(self.value("SELECT seq FROM sqlite_sequence WHERE name = 'turns'") or 0)

    def select(self, where: str, *values: object) -> Iterator[Turn]:
        """Turns by a condition on `t` (turns), `s` (sessions) and `p` (places)."""
        for row in self.db.execute(f"{_TURNS} WHERE {where}", values):
            yield Turn(*row[:3], self._text(row[3]), *row[4:10], bool(row[10]), bool(row[11]), *row[12:])  # type: ignore[call-arg]

    def turns(self, ids: Iterable[int]) -> dict[int, Turn]:
        return {turn.id: turn for turn in self.select(f"t.id {IN_LIST}", json.dumps(list(ids)))}

    def after(self, turn_id: int) -> Iterator[Turn]:
        return self.select("t.id > ? ORDER BY t.id", turn_id)

    def turns_at(self, session: str, ordinals: list[int]) -> list[Turn]:
        """In the order of the conversation."""
        where = f"{IN_SESSION} AND t.ordinal {IN_LIST} ORDER BY +t.position, t.ordinal"
        return list(self.select(where, session, json.dumps(ordinals)))

    def ordinals(self, session: str) -> list[int]:
        """In the order of the conversation."""
        return self.column(f"SELECT ordinal FROM turns t WHERE {IN_SESSION} ORDER BY position, ordinal", session)

    def last_ordinals(self) -> dict[str, int]:
        sql = "SELECT s.name, max(t.ordinal) FROM turns t JOIN sessions s ON s.id = t.session GROUP BY s.id"
        return dict(self.db.execute(sql))

    def folders(self) -> set[str]:
        return set(self.column("SELECT cwd FROM places UNION SELECT project FROM places"))

    def turn(self, session: str, ordinal: int) -> Turn | None:
        return next(self.select(f"{IN_SESSION} AND t.ordinal = ?", session, min(ordinal, 1 << 62)), None)

    def newest_first(self, keys: list[int]) -> list[int]:
        """Passage keys in the order that breaks ties: newer turn, then address, then place in the turn."""
        sql = f"""SELECT k.value FROM json_each(?) k CROSS JOIN turns t ON t.id = k.value >> {OFFSET_BITS}
            CROSS JOIN sessions s ON s.id = t.session ORDER BY t.time DESC, s.name, t.ordinal, k.value"""
        return self.column(sql, json.dumps(keys))

    def places_of(self, project: str, with_excluded: bool) -> list[int]:
        return [place.id for place in self.places.of(project) if with_excluded or not self.places.stays_private(place)]

    def sessions_of(self, filters: Filters) -> list[int]:
        sql = f"SELECT id FROM sessions WHERE {_STARTS_WITH} AND agent = coalesce(?2, agent)"
        if filters.role == "user":  # a subagent's prompts are its parent's words, not the person's
            sql += " AND parent = ''"
        return self.column(sql, json.dumps(spellings(filters.session or "")), filters.agent)

    def condition(self, filters: Filters) -> tuple[str, list[object]]:
        """Filters as SQL on `t`, with its values."""
        clauses: list[tuple[str, object]] = [
            ("t.role = ?", filters.role),
            ("t.time >= ?", filters.since),
            ("t.time < ?", filters.until),
            ("t.id > ?", filters.after_id),
        ]
        if filters.project is not None:
            clauses.append((f"t.place {IN_LIST}", json.dumps(self.places_of(filters.project, filters.with_excluded))))
        if filters.narrows_sessions:
            clauses.append((f"t.session {IN_LIST}", json.dumps(self.sessions_of(filters))))
        used = [(sql, value) for sql, value in clauses if value is not None]
        return " AND ".join(sql for sql, _ in used) or "1", [value for _, value in used]

    def sessions(
        self, filters: Filters, limit: int = -1, *, subagents: bool = True, among: Iterable[str] | None = None
    ) -> list[Session]:
        """Sessions that hold a matching turn, the latest first. Without `subagents`, their parents stand for them."""
        where, values = self.condition(filters)
        if among is not None:
            where, values = f"{where} AND s.name {IN_LIST}", [*values, json.dumps(list(among))]
        sql = f"""SELECT s.name, t.session FROM turns t JOIN sessions s ON s.id = t.session WHERE {where}
            GROUP BY t.session ORDER BY max(t.time) DESC, s.name"""
        rows = dict(self.db.execute(sql, values).fetchall())
        parents = self.parents()
        listed = [row for name, row in rows.items() if subagents or parents.get(name) not in rows]
        return [self._session(row) for row in (listed if limit < 0 else listed[:limit])]

    def sessions_on(self, branch: str) -> list[str]:
        turns = "SELECT session FROM turns WHERE place IN (SELECT id FROM places WHERE branch = ?)"
        return self.column(f"SELECT name FROM sessions WHERE id IN ({turns})", branch)

    def with_subagents(self, sessions: Iterable[str]) -> set[str]:
        parents = self.db.execute("SELECT name, parent FROM sessions").fetchall()
        family = set(sessions)
        while more := {name for name, parent in parents if parent in family or parent_of(name) in family} - family:
            family |= more
        return family

    def parents(self) -> dict[str, str]:
        """By subagent or review, the session that started it."""
        return dict(self.db.execute("SELECT name, parent FROM sessions WHERE parent != ''"))

    def sessions_named(self, prefix: str) -> list[tuple[int, str]]:
        """The rows and ids of the sessions that start so and hold a turn. An exact match comes first."""
        sql = f"""SELECT id, name FROM sessions s WHERE {_STARTS_WITH}
            AND EXISTS (SELECT 1 FROM turns WHERE session = s.id) ORDER BY name != ?2, name"""
        rows = self.db.execute(sql, (json.dumps(spellings(prefix)), prefix)).fetchall()
        return rows if rows or prefix == prefix.lower() else self.sessions_named(prefix.lower())

    def find_session(self, prefix: str) -> Session:
        """The one session that an id or its start names. A subagent does not make its parent ambiguous."""
        rows = self.sessions_named(prefix) if prefix else []
        if not rows:
            raise HippoError(f"no session starts with {prefix!r}; `hippo sessions` lists them")
        row, name = rows[0]
        if name != prefix and not all(parent_of(other) == name for _, other in rows[1:]):
            names = ", ".join(other for _, other in rows[:3])
            raise HippoError(f"{len(rows)} sessions start with {prefix!r} ({names}); give more of the id")
        return self._session(row)

    def title(self, session: str) -> str:
        """A session's own, or else the start of its first prompt."""
        row, title = self.db.execute("SELECT id, title FROM sessions WHERE name = ?", (session,)).fetchone()
        return str(title or self._opening(row).text[:_TITLE_CHARS])

    def _opening(self, row: int) -> Turn:
        first = "(SELECT id FROM turns WHERE session = ? ORDER BY role != 'user', own, position LIMIT 1)"
        return next(self.select(f"t.id = {first}", row))

    def _session(self, row: int) -> Session:
        name, agent, title = self.db.execute("SELECT name, agent, title FROM sessions WHERE id = ?", (row,)).fetchone()
        span = self.db.execute("SELECT min(time), max(time), count(*) FROM turns WHERE session = ?", (row,)).fetchone()
        first = self._opening(row)
        return Session(name, agent, title or first.text[:_TITLE_CHARS], first.project, first.cwd, first.branch, *span)

    @cached_property
    def _decompressor(self) -> Any:
        import zstandard

        return zstandard.ZstdDecompressor()

    def _text(self, body: str | bytes) -> str:
        if isinstance(body, str):
            return body
        try:
            return str(self._decompressor.decompress(body).decode())
        except Exception as error:
            raise sqlite3.DatabaseError("a turn's text does not decompress") from error


@contextmanager
def open_archive(path: Path, exclude: tuple[str, ...] = ()) -> Iterator[Archive]:
    """Open the archive, creating or migrating it as needed. SQLite's errors inside the block become one line."""
    # Never opened here if it exists: closing any descriptor drops the locks that SQLite holds in this process.
    if not path.exists():
        path.with_name(CHECKED).unlink(missing_ok=True)  # of an archive that was moved aside
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o600))
    db = None
    try:
        db = sqlite3.connect(path, timeout=60, isolation_level=None)
        try:
            _prepare(db, path)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE):
                raise
            # A full disk has no room for SQLite's shared index. Without sharing, recall and export still work.
            db.close()
            db = sqlite3.connect(path, timeout=60, isolation_level=None)
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            _prepare(db, path)
        yield Archive(db, path, exclude)
    except sqlite3.DatabaseError as error:
        raise _explain(error, path) from error
    finally:
        if db:
            db.close()


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    was_in_use = path.with_name(CHECKED).exists()
    version, owner, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if version > len(migrations.STEPS):
        raise HippoError(f"{path} is from a newer hippo (schema {version}) and was left untouched; upgrade hippo")
    if tables and (owner != migrations.APPLICATION_ID or version < 1):
        raise sqlite3.DatabaseError("it is not a hippo archive")
    if was_in_use and not tables:
        raise sqlite3.DatabaseError("it has been emptied")
    db.execute("PRAGMA synchronous = FULL")
    if version == 0:
        _use_write_ahead_log(db)
    migrations.migrate(db)


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    """Lets recall read during an ingest. This pragma ignores the busy timeout, so it is tried again by hand."""
    for attempts_left in reversed(range(200)):
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or not attempts_left:
                raise
            time.sleep(0.05)


def _explain(error: sqlite3.DatabaseError, path: Path) -> HippoError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return HippoError(f"{path}: {error}; nothing was lost: free some disk space and run it again")
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return HippoError(f"{path} is locked by another process; try again when that has finished")
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return HippoError(f"{path}: {error}; check its permissions and its folder's")
    return HippoError(
        f"{path} is damaged ({error}) and was left untouched; restore a backup, or move it aside and ingest again"
    )
