"""Finding tool calls and their results. Calls to hippo itself are never among them."""

import json
from collections.abc import Iterable, Iterator

from hippo.agents.turn import Turn
from hippo.history.store.archive import IN_LIST, IN_SESSION, Archive

_CALLS = f"{IN_SESSION} AND t.role = 'tool_call' AND NOT t.own"


def calls_after(archive: Archive, session: str, position: float) -> Iterator[Turn]:
    return archive.select(f"{_CALLS} AND t.position > ? ORDER BY t.position", session, position)


def calls_before(archive: Archive, turn: Turn) -> Iterator[Turn]:
    """The nearest first."""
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
    return list(archive.select(f"{IN_SESSION} AND t.spoken AND t.role = ? ORDER BY t.position", session, role))


def turn_after(archive: Archive, turn: Turn) -> Turn | None:
    where = f"{IN_SESSION} AND t.position > ? ORDER BY t.position LIMIT 1"
    return next(archive.select(where, turn.session, turn.position), None)
