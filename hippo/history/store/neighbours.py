"""Where turns stand in their conversations, for a ranker."""

import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from hippo.history.store.archive import IN_LIST, Archive

AROUND = 6  # spoken turns on each side
_REACH = 30  # positions: further off, a turn is no neighbour
_LONGEST_QUESTION = 5000


class Place(NamedTuple):
    session: int
    time: int
    length: int
    spoken: bool
    before: list[int]  # ids of the spoken turns around it, the nearest first
    after: list[int]


def places(archive: Archive, turn_ids: Iterable[int]) -> dict[int, Place]:
    sql = f"SELECT id, session, position, time, length, spoken FROM turns WHERE id {IN_LIST}"
    rows = archive.db.execute(sql, (json.dumps(list(turn_ids)),)).fetchall()
    spans: list[list[float]] = []
    for session, position in sorted(row[1:3] for row in rows):
        if spans and spans[-1][0] == session and spans[-1][2] >= position - _REACH:
            spans[-1][2] = position + _REACH
        else:
            spans.append([session, position - _REACH, position + _REACH])
    positions, ids = defaultdict[float, list[float]](list), defaultdict[float, list[int]](list)
    sql = "SELECT position, id FROM turns WHERE spoken AND session = ? AND position BETWEEN ? AND ? ORDER BY position"
    for span in spans:
        for position, turn_id in archive.db.execute(sql, span):
            positions[span[0]].append(position)
            ids[span[0]].append(turn_id)
    found = {}
    for turn_id, session, position, time, length, spoken in rows:
        said = positions[session]
        before = ids[session][bisect_left(said, position - _REACH) : bisect_left(said, position)]
        after = ids[session][bisect_right(said, position) : bisect_right(said, position + _REACH)]
        found[turn_id] = Place(session, time, length, bool(spoken), before[::-1][:AROUND], after[:AROUND])
    return found


def short_texts(archive: Archive, turn_ids: Iterable[int]) -> dict[int, str]:
    """The texts of those that are spoken, and short enough for a question mark in them to mean a question."""
    where = f"t.id {IN_LIST} AND t.spoken AND t.length <= {_LONGEST_QUESTION}"
    return {turn.id: turn.text for turn in archive.select(where, json.dumps(list(turn_ids)))}


def session_sizes(archive: Archive) -> dict[int, int]:
    """In turns, by the session of a `Place`."""
    return dict(archive.db.execute("SELECT id, next_ordinal FROM sessions WHERE next_ordinal"))


def turn_lengths(archive: Archive, turn_ids: list[int]) -> dict[int, int]:
    return dict(archive.db.execute(f"SELECT id, length FROM turns WHERE id {IN_LIST}", (json.dumps(turn_ids),)))
