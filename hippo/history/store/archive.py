"""Reading the archive, which is often the only copy of a conversation."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hippo.agents.table import spellings
from hippo.agents.turn import Turn, parent_of
from hippo.history.filters import Filters
from hippo.history.projects.places import Places
from hippo.history.projects.repositories import Repositories
from hippo.history.store.indexes import OFFSET_BITS
from hippo.history.store.screen import Screen
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.files import fingerprint

if TYPE_CHECKING:
    from hippo.history.exclude import ArchiveExclusion

_TURNS = """SELECT t.id, s.name, t.ordinal, t.position, t.identity, s.agent, s.parent, t.role, x.body, t.time,
    t.tool, t.call_id, t.is_error, t.own, p.cwd, p.branch, p.project, p.repository
    FROM turns t CROSS JOIN texts x ON x.turn = t.id CROSS JOIN sessions s ON s.id = t.session
    CROSS JOIN places p ON p.id = t.place"""
_TITLE_CHARS = 200
CALL_CHARS = 2000  # how much of a tool call the redactor gets as context for its result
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
    """Reads the archive. After `guard`, no query sees what `exclude` covers, and text is redacted by today's rules."""

    def __init__(self, db: sqlite3.Connection, path: Path, exclude: tuple[str, ...]) -> None:
        self.db = db
        self.path = path
        self.places = Places(db, Repositories(path))
        self._exclude = exclude
        self.hidden_places: list[int] = []
        self.only_project: str | None = None  # if set, the guard hides every other project too
        self._has_views = False
        self._guarded_for: Home | None = None
        self._screen: Screen | None = None

    @cached_property
    def exclusion(self) -> "ArchiveExclusion":
        """What `exclude` covers. It is loaded late, since most people exclude nothing."""
        from hippo.history.exclude import ArchiveExclusion

        return ArchiveExclusion(self._exclude, self.db, self.places)

    def guard(self, home: Home) -> None:
        """From now on, hide the turns that `exclude` covers, and redact text as it is read."""
        self._guarded_for = home
        self._screen = Screen(self.db, home)
        self.hidden_places = self.exclusion.hidden_places() if self._exclude else []
        if not self.hidden_places and self.only_project is None:
            return
        # The view names the places that it shows, so that one which an ingest adds meanwhile is not among them.
        every = set(self.column("SELECT id FROM places"))
        allowed = every if self.only_project is None else set(self.places_of(self.only_project))
        allowed = allowed.difference(self.hidden_places)
        self.hidden_places = sorted(every - allowed)
        self._has_views = True
        # A temporary view takes the place of the table of its name, in every query.
        hidden = f"({','.join(map(str, self.hidden_places))})"
        shown = f"({','.join(map(str, allowed))})"
        touched = self.column(f"SELECT DISTINCT session FROM turns WHERE place IN {hidden}")
        retold = f"id IN ({','.join(map(str, touched))})"  # a title may retell the hidden turns
        self.db.execute(f"CREATE TEMP VIEW turns AS SELECT * FROM main.turns WHERE +place IN {shown}")
        self.db.execute(f"""CREATE TEMP VIEW sessions AS
            SELECT id, name, agent, next_ordinal, forgotten, parent, iif({retold}, NULL, title) AS title,
                iif({retold}, 0, title_rank) AS title_rank
            FROM main.sessions s WHERE NOT {retold} OR EXISTS (SELECT 1 FROM temp.turns WHERE session = s.id)""")

    @contextmanager
    def as_stored(self) -> Iterator[None]:
        """Lift the guard for a block: for work that writes, indexes or erases turns, and shows none."""
        home = self._guarded_for
        self._guarded_for = None
        self._screen = None
        if self._has_views:
            self._has_views = False
            self.db.execute("DROP VIEW temp.sessions")
            self.db.execute("DROP VIEW temp.turns")
            self.hidden_places = []
        try:
            yield
        finally:
            if home:
                self.db.rollback()
                self.guard(home)

    def count_hidden(self, turn_ids: Sequence[int] | None) -> int:
        """How many of these turns, or of all, the guard hides."""
        if not self.hidden_places:
            return 0
        hidden = self.column(f"SELECT id FROM main.turns WHERE place {IN_LIST}", json.dumps(self.hidden_places))
        return len(hidden if turn_ids is None else set(hidden).intersection(turn_ids))

    def label(self, text: str) -> str:
        """A title or a branch's name, as it may be shown."""
        return self._screen.label(text) if self._screen else text

    def value(self, sql: str, *values: object) -> Any:
        row = self.db.execute(sql, values).fetchone()
        return row[0] if row else None

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.db.execute(sql, values)]

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn SQLite's errors in a block into one line, and roll back, so that the archive can stay in use."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise explain(error, self.path) from error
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

    def batch_of(self, turn_id: int) -> str:
        """The random name of the batch that stored a turn id, or "" for an id not yet used.

        A restored backup uses ids again, but in batches of other names.
        """
        sql = "SELECT mark FROM batches WHERE last_turn >= ? ORDER BY last_turn"
        return str(self.value(sql, min(turn_id, 1 << 62)) or "") if turn_id >= 0 else ""

    def follows(self, markers: Path) -> bool:
        """Whether all that the home's `forgotten.jsonl` names has gone from this archive."""
        return bool(self.value("SELECT markers FROM archive") == json.dumps(fingerprint(markers)))

    def turns_have_gone(self) -> None:
        """Mark the indexes out of date. `forgettings` grows randomly, so that a restored backup cannot repeat it."""
        self.db.execute("UPDATE archive SET corrected = 0, forgettings = forgettings + 1 + (random() & 0xFFFFFF)")

    @property
    def forgettings(self) -> int:
        """A number that changes whenever turns are removed. Each index records the one that it was built at."""
        return int(self.value("SELECT forgettings FROM archive"))

    @property
    def last_id(self) -> int:
        """The id of the latest turn ever archived."""
        return int(self.value("SELECT seq FROM sqlite_sequence WHERE name = 'turns'") or 0)

    def select(self, where: str, *values: object) -> Iterator[Turn]:
        """Turns by a condition on `t` (turns), `s` (sessions) and `p` (places)."""
        screen = self._screen
        for row in self.db.execute(f"{_TURNS} WHERE {where}", values):
            turn = self._turn_from(row)
            if screen:
                turn.branch = screen.label(turn.branch)
                if screen.covers(turn.id):
                    turn.text = screen.redactor.secrets.redact(turn.text, self.call_text(turn))
            yield turn

    def encoded_texts(self, through: int) -> Iterator[tuple[int, bytes]]:
        """The id and stored text, as UTF-8, of each turn up to an id: for a quick search of them all."""
        for turn_id, body in self.db.execute("SELECT turn, body FROM texts WHERE turn <= ?", (through,)):
            yield turn_id, body.encode() if isinstance(body, str) else self._decompress(body)

    def call_text(self, result: Turn) -> str:
        """The start of the call that a turn is the result of, or "". Redaction judges a result with its call."""
        if result.role != "tool_result":
            return ""
        sql = f"""SELECT body FROM turns t CROSS JOIN texts x ON x.turn = t.id WHERE {IN_SESSION}
            AND t.role = 'tool_call' AND t.call_id IS ? AND t.position < ? ORDER BY t.position DESC LIMIT 1"""
        position = result.position if result.position >= 0 else math.inf
        return self._text(self.value(sql, result.session, result.call_id, position) or "")[:CALL_CHARS]

    def turns(self, ids: Iterable[int]) -> dict[int, Turn]:
        return {turn.id: turn for turn in self.select(f"t.id {IN_LIST}", json.dumps(list(ids)))}

    def after(self, turn_id: int) -> Iterator[Turn]:
        return self.select("t.id > ? ORDER BY t.id", turn_id)

    def turns_at(self, session: str, ordinals: list[int]) -> list[Turn]:
        """A session's turns with these ordinals, in the order of the conversation."""
        where = f"{IN_SESSION} AND t.ordinal {IN_LIST} ORDER BY +t.position, t.ordinal"
        return list(self.select(where, session, json.dumps(ordinals)))

    def ordinals(self, session: str) -> list[int]:
        """A session's ordinals, in the order of the conversation."""
        return self.column(f"SELECT ordinal FROM turns t WHERE {IN_SESSION} ORDER BY position, ordinal", session)

    def last_ordinals(self) -> dict[str, int]:
        sql = "SELECT s.name, max(t.ordinal) FROM turns t JOIN sessions s ON s.id = t.session GROUP BY s.id"
        return dict(self.db.execute(sql))

    def session_starts(self) -> dict[str, int]:
        sql = "SELECT s.name, min(t.time) FROM turns t JOIN sessions s ON s.id = t.session GROUP BY s.id"
        return dict(self.db.execute(sql))

    def folders(self) -> set[str]:
        return set(self.column("SELECT cwd FROM places UNION SELECT project FROM places"))

    def folders_of(self, session: str) -> list[str]:
        """The working folders of a session's turns."""
        return self.column(
            f"SELECT cwd FROM places WHERE id IN (SELECT place FROM turns t WHERE {IN_SESSION})", session
        )

    def turn(self, session: str, ordinal: int) -> Turn | None:
        return next(self.select(f"{IN_SESSION} AND t.ordinal = ?", session, min(ordinal, 1 << 62)), None)

    def newest_first(self, keys: list[int]) -> list[int]:
        """Passage keys in the order that breaks ties: newer turn, then address, then place in the turn."""
        sql = f"""SELECT k.value FROM json_each(?) k CROSS JOIN turns t ON t.id = k.value >> {OFFSET_BITS}
            CROSS JOIN sessions s ON s.id = t.session ORDER BY t.time DESC, s.name, t.ordinal, k.value"""
        return self.column(sql, json.dumps(keys))

    def places_of(self, project: str) -> list[int]:
        return [place.id for place in self.places.of(project)]

    def sessions_of(self, filters: Filters) -> list[int]:
        """The row ids of the sessions that the filters allow."""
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
            clauses.append((f"t.place {IN_LIST}", json.dumps(self.places_of(filters.project))))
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
            where = f"{where} AND s.name {IN_LIST}"
            values = [*values, json.dumps(list(among))]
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
        """Maps each subagent or review session to the session that started it."""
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
        """A session's title, or else the start of its first prompt."""
        row, title = self.db.execute("SELECT id, title FROM sessions WHERE name = ?", (session,)).fetchone()
        return str(self.label(title or "") or self._opening(row).text[:_TITLE_CHARS])

    def _turn_from(self, row: tuple[Any, ...]) -> Turn:
        """The turn in a row of `_TURNS`."""
        turn_id, session, ordinal, position, identity, agent, parent, role, body, time = row[:10]
        tool, call_id, is_error, own, cwd, branch, project, repository = row[10:]
        return Turn(
            id=turn_id,
            session=session,
            ordinal=ordinal,
            position=position,
            identity=identity,
            agent=agent,
            parent=parent,
            role=role,
            text=self._text(body),
            time=time,
            tool=tool,
            call_id=call_id,
            is_error=bool(is_error),
            own=bool(own),
            cwd=cwd,
            branch=branch,
            project=project,
            repository=repository,
        )

    def _opening(self, row: int) -> Turn:
        first = "(SELECT id FROM turns WHERE session = ? ORDER BY role != 'user', own, position LIMIT 1)"
        return next(self.select(f"t.id = {first}", row))

    def _session(self, row: int) -> Session:
        name, agent, title = self.db.execute("SELECT name, agent, title FROM sessions WHERE id = ?", (row,)).fetchone()
        span = self.db.execute("SELECT min(time), max(time), count(*) FROM turns WHERE session = ?", (row,)).fetchone()
        first = self._opening(row)
        title = self.label(title or "") or first.text[:_TITLE_CHARS]
        return Session(name, agent, title, first.project, first.cwd, first.branch, *span)

    @cached_property
    def _decompressor(self) -> Any:
        import zstandard

        return zstandard.ZstdDecompressor()

    def _text(self, body: str | bytes) -> str:
        return body if isinstance(body, str) else self._decompress(body).decode(errors="replace")

    def _decompress(self, body: bytes) -> bytes:
        try:
            return bytes(self._decompressor.decompress(body))
        except Exception as error:
            raise sqlite3.DatabaseError("a turn's text does not decompress") from error


def explain(error: sqlite3.DatabaseError, path: Path) -> HippoError:
    """SQLite's error as one line that says what to do."""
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
