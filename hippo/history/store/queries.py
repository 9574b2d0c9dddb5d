"""Queries for turns: those that match some filters, and the tool calls, results and prompts of a session.

Calls to hippo itself are left out.
"""

import json
from collections.abc import Iterable, Iterator

from hippo.agents.turn import Turn
from hippo.history.filters import Filters
from hippo.history.store.archive import IN_LIST, IN_SESSION, Archive

_CALLS = f"{IN_SESSION} AND t.role = 'tool_call' AND NOT t.own"


class Selection:
    """The turns that match some filters, ready to be asked about many times."""

    def __init__(self, archive: Archive, filters: Filters) -> None:
        self._archive = archive
        self._condition, self._values = archive.condition(filters)
        self._where = f"NOT t.own AND {self._condition}"

    def __iter__(self) -> Iterator[Turn]:
        """All of them, in the order of archiving."""
        return self._archive.select(f"{self._where} ORDER BY t.id", *self._values)

    def count(self) -> int:
        return int(self._archive.value(f"SELECT count(*) FROM turns t WHERE {self._where}", *self._values))

    def between(self, session: str, first: float, last: float, *, spoken: bool = False, role: str = "") -> list[Turn]:
        """Those of a session with positions from `first` to `last`, both included: all, the spoken, or one role's."""
        where = f"""{IN_SESSION} AND t.position BETWEEN ? AND ? AND t.spoken >= ? AND ? IN ('', t.role)
            AND {self._where} ORDER BY t.position"""
        return list(self._archive.select(where, session, first, last, spoken, role, *self._values))

    def among(self, ids: Iterable[int]) -> list[int]:
        """Those of some turn ids that are selected."""
        sql = f"SELECT id FROM turns t WHERE id {IN_LIST} AND {self._where}"
        return self._archive.column(sql, json.dumps(list(ids)), *self._values)

    def spoken_ids(self) -> list[int]:
        return self._archive.column(f"SELECT id FROM turns t WHERE spoken AND {self._condition}", *self._values)

    def newest_lengths(self) -> Iterator[tuple[int, int]]:
        """Each turn's id and length, the newest first."""
        sql = f"SELECT id, length FROM turns t WHERE {self._where} ORDER BY time DESC, id DESC"
        return self._archive.db.execute(sql, self._values)


def results_of(archive: Archive, tools: list[str], filters: Filters) -> Iterator[Turn]:
    """The results of some tools, in the order of time."""
    condition, values = archive.condition(filters._replace(role="tool_result"))
    where = f"NOT t.own AND t.tool {IN_LIST} AND {condition} ORDER BY t.time, t.id"
    return archive.select(where, json.dumps(tools), *values)


def calls_after(archive: Archive, session: str, position: float) -> Iterator[Turn]:
    return archive.select(f"{_CALLS} AND t.position > ? ORDER BY t.position", session, position)


def calls_before(archive: Archive, turn: Turn) -> Iterator[Turn]:
    """The session's tool calls before a turn, the nearest first."""
    return archive.select(f"{_CALLS} AND t.position < ? ORDER BY t.position DESC", turn.session, turn.position)


def call_of(archive: Archive, result: Turn) -> Turn | None:
    where = f"{_CALLS} AND t.position < ? AND t.call_id IS ? ORDER BY t.position DESC LIMIT 1"
    return next(archive.select(where, result.session, result.position, result.call_id), None)


def result_of(archive: Archive, call: Turn) -> Turn | None:
    where = f"{IN_SESSION} AND t.position > ? AND t.role = 'tool_result' AND t.call_id IS ? ORDER BY t.position LIMIT 1"
    return next(archive.select(where, call.session, call.position, call.call_id), None)


def latest_first(archive: Archive, ids: Iterable[int]) -> list[tuple[int, str | None, bool]]:
    """Each turn's id and tool, and whether it is marked as an error. No text is read."""
    sql = f"SELECT id, tool, is_error FROM turns WHERE id {IN_LIST} ORDER BY time DESC, id DESC"
    return archive.db.execute(sql, (json.dumps(list(ids)),)).fetchall()


def said_in(archive: Archive, session: str, role: str) -> list[Turn]:
    """What one role said in a session, in order."""
    return list(archive.select(f"{IN_SESSION} AND t.spoken AND t.role = ? ORDER BY t.position", session, role))


def turn_after(archive: Archive, turn: Turn) -> Turn | None:
    where = f"{IN_SESSION} AND t.position > ? ORDER BY t.position LIMIT 1"
    return next(archive.select(where, turn.session, turn.position), None)
