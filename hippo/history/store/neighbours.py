"""Where turns stand in their conversations, for a ranker."""

import json
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.history.store.archive import IN_LIST, IN_SESSION, Archive

AROUND = 2  # spoken turns on each side
_REACH = 30  # positions: further off, a turn is no neighbour
_LONGEST_QUESTION = 5000


class Surroundings(NamedTuple):
    """A turn's place in its conversation, and the turns around it."""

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
    exchange: list[int]  # ids of the prompt that it follows, and of the last spoken turn before the next prompt
    session_size: int  # in spoken turns


class _Talk(NamedTuple):
    """A session's spoken turns, in order."""

    positions: list[float]
    ids: list[int]
    prompts: list[int]  # indexes into those


class TurnOrder:
    """Finds the surroundings of turns. Each session's order is read once."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._talks: dict[int, _Talk] = {}

    def of(self, turn_ids: Iterable[int]) -> dict[int, Surroundings]:
        sql = f"""SELECT t.id, session, position, time, length, role, spoken, s.parent != ''
            FROM turns t CROSS JOIN sessions s ON s.id = t.session WHERE t.id {IN_LIST}"""
        rows = self._archive.db.execute(sql, (json.dumps(list(turn_ids)),)).fetchall()
        return {row[0]: Surroundings._make(row[1:] + _surroundings(self._talk(row[1]), row[2])) for row in rows}

    def _talk(self, session: int) -> _Talk:
        if session not in self._talks:
            sql = "SELECT position, id, role = 'user' FROM turns WHERE spoken AND session = ? ORDER BY position"
            rows = self._archive.db.execute(sql, (session,)).fetchall()
            prompts = [at for at, row in enumerate(rows) if row[2]]
            self._talks[session] = _Talk([row[0] for row in rows], [row[1] for row in rows], prompts)
        return self._talks[session]


def _surroundings(talk: _Talk, position: float) -> tuple[object, ...]:
    """The fields of a `Surroundings` from `before` on."""
    said, ids, prompts = talk
    first = bisect_left(said, position)
    end = bisect_right(said, position)
    before = ids[max(first - AROUND, bisect_left(said, position - _REACH)) : first][::-1]
    after = ids[end : min(end + AROUND, bisect_right(said, position + _REACH))]
    asked = bisect_left(prompts, end)  # how many prompts there have been
    start = prompts[asked - 1] if asked else 0
    stop = prompts[asked] if asked < len(prompts) else len(ids)
    exchange = [ids[start], ids[stop - 1]] if start < stop else []
    follows_prompt = bool(before and asked) and start == first - 1
    return before, after, follows_prompt, exchange, len(ids)


def short_texts(archive: Archive, turn_ids: Iterable[int]) -> dict[int, str]:
    """The texts of those that are spoken, and short enough for a question mark in them to mean a question."""
    where = f"t.id {IN_LIST} AND t.spoken AND t.length <= {_LONGEST_QUESTION}"
    return {turn.id: turn.text for turn in archive.select(where, json.dumps(list(turn_ids)))}


class Exchange(NamedTuple):
    """A prompt and all that follows it until the next, by the ids of turns. 0 stands for one that it lacks."""

    session: str
    prompt: int
    reply: int  # the last thing that the agent said in it


def exchange_of(archive: Archive, turn: Turn) -> Exchange:
    said = f"FROM turns t WHERE spoken AND {IN_SESSION}"
    latest = "ORDER BY position DESC LIMIT 1"
    sql = f"SELECT id, position {said} AND role = 'user' AND position <= ? {latest}"
    prompt, start = archive.db.execute(sql, (turn.session, turn.position)).fetchone() or (0, -math.inf)
    sql = f"SELECT position {said} AND role = 'user' AND position > ? ORDER BY position LIMIT 1"
    (end,) = archive.db.execute(sql, (turn.session, turn.position)).fetchone() or (math.inf,)
    sql = f"SELECT id {said} AND role = 'assistant' AND position > ? AND position < ? {latest}"
    (reply,) = archive.db.execute(sql, (turn.session, start, end)).fetchone() or (0,)
    return Exchange(turn.session, prompt, reply)


def session_sizes(archive: Archive) -> dict[int, int]:
    """How many turns each session has, by its row id."""
    return dict(archive.db.execute("SELECT id, next_ordinal FROM sessions WHERE next_ordinal"))


def turn_lengths(archive: Archive, turn_ids: list[int]) -> dict[int, int]:
    return dict(archive.db.execute(f"SELECT id, length FROM turns WHERE id {IN_LIST}", (json.dumps(turn_ids),)))
