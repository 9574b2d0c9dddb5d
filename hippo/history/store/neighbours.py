"""Where turns stand in their conversations, for a ranker."""

import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.history.store.archive import IN_LIST, IN_SESSION, Archive

AROUND = 2  # spoken turns on each side
_REACH = 30  # positions: further off, a turn is no neighbour
_LONGEST_QUESTION = 5000


class Place(NamedTuple):
    session: int
    position: float
    time: int
    length: int
    role: str
    spoken: bool
    delegated: bool  # in a subagent's session, where the prompts are not a person's
    before: list[int]  # ids of the spoken turns around it, the nearest first
    after: list[int]
    follows_prompt: bool
    has_last_word: bool  # a prompt is next, or nothing


def places(archive: Archive, turn_ids: Iterable[int]) -> dict[int, Place]:
    sql = f"""SELECT t.id, session, position, time, length, role, spoken, s.parent != ''
        FROM turns t CROSS JOIN sessions s ON s.id = t.session WHERE t.id {IN_LIST}"""
    rows = archive.db.execute(sql, (json.dumps(list(turn_ids)),)).fetchall()
    positions, ids = defaultdict[float, list[float]](list), defaultdict[float, list[int]](list)
    prompts = set()
    sql = """SELECT position, id, role = 'user' FROM turns WHERE spoken AND session = ? AND position BETWEEN ? AND ?
        ORDER BY position"""
    for stretch in _stretches(row[1:3] for row in rows):
        for position, turn_id, is_prompt in archive.db.execute(sql, stretch):
            positions[stretch[0]].append(position)
            ids[stretch[0]].append(turn_id)
            if is_prompt:
                prompts.add(turn_id)
    found = {}
    for turn_id, *facts in rows:
        session, position = facts[:2]
        said = positions[session]
        before = ids[session][bisect_left(said, position - _REACH) : bisect_left(said, position)][::-1][:AROUND]
        after = ids[session][bisect_right(said, position) : bisect_right(said, position + _REACH)][:AROUND]
        found[turn_id] = Place._make(
            [*facts, before, after, bool(before) and before[0] in prompts, not after or after[0] in prompts]
        )
    return found


def _stretches(spots: Iterable[tuple[int, float]]) -> list[list[float]]:
    """The session, first position and last position of what is within reach of some turns, with no overlaps."""
    stretches: list[list[float]] = []
    for session, position in sorted(spots):
        if stretches and stretches[-1][0] == session and stretches[-1][2] >= position - _REACH:
            stretches[-1][2] = position + _REACH
        else:
            stretches.append([session, position - _REACH, position + _REACH])
    return stretches


def short_texts(archive: Archive, turn_ids: Iterable[int]) -> dict[int, str]:
    """The texts of those that are spoken, and short enough for a question mark in them to mean a question."""
    where = f"t.id {IN_LIST} AND t.spoken AND t.length <= {_LONGEST_QUESTION}"
    return {turn.id: turn.text for turn in archive.select(where, json.dumps(list(turn_ids)))}


def prompt_of(archive: Archive, turn: Turn) -> str:
    """The latest prompt before a turn, or nothing."""
    latest = f"""(SELECT id FROM turns t WHERE spoken AND role = 'user' AND {IN_SESSION} AND position < ?
        ORDER BY position DESC LIMIT 1)"""
    return next((prompt.text for prompt in archive.select(f"t.id = {latest}", turn.session, turn.position)), "")


def session_sizes(archive: Archive) -> dict[int, int]:
    """In turns, by the session of a `Place`."""
    return dict(archive.db.execute("SELECT id, next_ordinal FROM sessions WHERE next_ordinal"))


def turn_lengths(archive: Archive, turn_ids: list[int]) -> dict[int, int]:
    return dict(archive.db.execute(f"SELECT id, length FROM turns WHERE id {IN_LIST}", (json.dumps(turn_ids),)))
