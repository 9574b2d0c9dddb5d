"""Finding tool calls and their results. Calls to hippo itself are never among them."""

import json
from collections.abc import Iterable, Iterator

from hippo.agents.turn import Turn
from hippo.history.store.archive import IN_LIST, IN_SESSION, Archive

_CALLS = f"{IN_SESSION} AND t.role = 'tool_call' AND NOT t.own"


def calls_from(archive: Archive, session: str, ordinal: int) -> Iterator[Turn]:
    return archive.select(f"{_CALLS} AND t.ordinal >= ? ORDER BY t.ordinal", session, ordinal)


def calls_before(archive: Archive, turn: Turn) -> Iterator[Turn]:
    """The nearest first."""
    return archive.select(f"{_CALLS} AND t.ordinal < ? ORDER BY t.ordinal DESC", turn.session, turn.ordinal)


def call_of(archive: Archive, result: Turn) -> Turn | None:
    where = f"{_CALLS} AND t.ordinal < ? AND t.call_id IS ? ORDER BY t.ordinal DESC LIMIT 1"
    return next(archive.select(where, result.session, result.ordinal, result.call_id), None)


def result_of(archive: Archive, call: Turn) -> Turn | None:
    where = f"{IN_SESSION} AND t.ordinal > ? AND t.role = 'tool_result' AND t.call_id IS ? ORDER BY t.ordinal LIMIT 1"
    return next(archive.select(where, call.session, call.ordinal, call.call_id), None)


def latest_first(archive: Archive, ids: Iterable[int]) -> list[tuple[int, str | None, bool]]:
    """Each turn's id and tool, and whether it is marked as an error. No text is read."""
    sql = f"SELECT id, tool, is_error FROM turns WHERE id {IN_LIST} ORDER BY time DESC, id DESC"
    return archive.db.execute(sql, (json.dumps(list(ids)),)).fetchall()


def said_in(archive: Archive, session: str, role: str) -> list[Turn]:
    return list(archive.select(f"{IN_SESSION} AND t.spoken AND t.role = ? ORDER BY t.ordinal", session, role))
