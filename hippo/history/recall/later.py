"""The turns after a search's first hit that take up its subject again, since one of them may have reversed it.

They are chosen among that search's own candidates, so its filters hold for them, and nothing more is encoded.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from pathlib import Path
from typing import TYPE_CHECKING

from hippo.history.filters import Filters
from hippo.history.recall.hit import Hit
from hippo.history.store.indexes import OFFSET_BITS, passage, start_of, turn_of
from hippo.history.store.queries import Selection
from hippo.text.blend import load_weights, weigh
from hippo.text.words import STOP_WORDS, stems

if TYPE_CHECKING:
    from hippo.agents.turn import Turn
    from hippo.history.recall.query import WeighedQuery
    from hippo.history.recall.search import TurnRanker
    from hippo.history.recall.stored_vectors import StoredVectors
    from hippo.history.recall.word_signals import Signals
    from hippo.history.store.archive import Archive
    from hippo.history.store.word_search import Scored

WEIGHTS_FILE = Path(__file__).with_name("later.json")  # written by tests/bench/later.py
WEIGHTS = load_weights(WEIGHTS_FILE)  # a passage is shown if its sum is above 0
MOST = 3
_CANDIDATES = 30  # passages whose text is read
_MEANING = 10  # in choosing those, what a cosine with the query is worth beside the score for words
_IN_SIGHT = 3  # the reader sees this many hits anyway, so they give way to any turn that is nearly as good
_NEARLY = 1.0
_LEAST_SHARED = 2  # words with the first hit: whatever a turn changes, with fewer it is about something else
_ENOUGH_CHANGES = 3
# "Now let me" and its like announce the next step, and tell of no change.
_CHANGE = re.compile(
    r"\b(?:no longer|instead|any ?more|now(?!,? (?:let|i)\b)|previously|used to|rid of|moved|restored|drop(?:ped)?"
    r"|(?:renam|replac|remov|revert|revers|switch|chang|delet|migrat|deprecat|supersed|abandon)\w*)\b|→|->"
)


def find_later(
    hits: list[Hit],
    ranking: Scored,
    search: TurnRanker,
    query: WeighedQuery,
    archive: Archive,
    meaning: StoredVectors | None,
) -> list[Hit]:
    """Up to three turns, each from another exchange, the oldest first."""
    turns, signals = later_signals(hits[0], ranking, search, archive, meaning)
    in_sight = {hit.turn.id for hit in hits[:_IN_SIGHT]}
    sums = {key: weigh(found, WEIGHTS[blend_for(found)]) for key, found in signals.items()}
    shown = sorted((key for key in sums if sums[key] > 0), key=lambda k: _NEARLY * (turn_of(k) in in_sight) - sums[k])
    scores = dict(ranking)
    chosen: dict[tuple[int, ...], Hit] = {}
    for key in shown:
        turn = turns[turn_of(key)]
        hit = Hit(turn, passage(turn, key), scores[key], tuple(query.weights))
        if len(chosen) < MOST and all(hit.text != other.text for other in (hits[0], *chosen.values())):
            chosen.setdefault(tuple(search.places[turn.id].exchange), hit)
    return sorted(chosen.values(), key=lambda hit: (hit.turn.time, hit.turn.session, hit.turn.position))


def blend_for(signals: dict[str, float]) -> str:
    return "by meaning" if "like the first" in signals else "by words"


def later_signals(
    first: Hit, ranking: Scored, search: TurnRanker, archive: Archive, meaning: StoredVectors | None
) -> tuple[dict[int, Turn], Signals]:
    """The likeliest passages after the first hit's exchange, in its project: their turns by id, and their signals."""
    from hippo.history.recall.search import WEIGHTS as RANKING  # it imports this module

    if not ranking:
        return {}, {}
    places = search.places
    own = places[first.turn.id].exchange if first.turn.id in places else []
    after = {turn for turn, at in places.items() if at.spoken and at.time > first.turn.time and at.exchange != own}
    first_key = next((key for key, _ in ranking if turn_of(key) == first.turn.id), ranking[0][0])
    keys = [key for key, _ in ranking if turn_of(key) in after]
    by_words = {key: weigh(search.signals[key], RANKING["by words"]) for key in (first_key, *keys)}
    likely = {key: by_words[key] + _MEANING * search.signals[key].get("sentence", 0) for key in keys}
    keys = sorted(keys, key=lambda key: -likely[key])[:_CANDIDATES]
    turns = _in_project(archive.turns(map(turn_of, keys)), first.turn.project, archive)
    times = sorted(places[turn_of(key)].time for key, _ in ranking[:_CANDIDATES])
    subject = _words(first.text)
    signals: Signals = {}
    for key in (key for key in keys if turn_of(key) in turns):
        turn = turns[turn_of(key)]
        text = passage(turn, key)
        words = _words(text)
        if len(words & subject) >= _LEAST_SHARED:
            signals[key] = search.signals[key] | {
                "base": 1,
                "words against the first": by_words[key] - by_words[first_key],
                "words of the first": len(words & subject) / math.sqrt(len(words) * len(subject)),
                "changes": min(len({word[:4] for word in _CHANGE.findall(text.lower())}), _ENOUGH_CHANGES),
                "recent": bisect_left(times, turn.time) / len(times),
                "opening": not start_of(key),
            }
    if meaning and signals and turn_of(first_key) == first.turn.id:
        _add_likeness(signals, first_key, meaning)
    return turns, signals


def _in_project(turns: dict[int, Turn], project: str, archive: Archive) -> dict[int, Turn]:
    """Those of one project, with its clones and earlier paths. What another project decided reverses nothing."""
    elsewhere = [turn.id for turn in turns.values() if turn.project != project]
    related = set(Selection(archive, Filters(project)).among(elsewhere)) if elsewhere else set()
    return {turn.id: turn for turn in turns.values() if turn.project == project or turn.id in related}


def _words(text: str) -> set[str]:
    return set(stems(text)) - STOP_WORDS


def _add_likeness(signals: Signals, first: int, meaning: StoredVectors) -> None:
    """Add each passage's cosine with the first hit, where both have vectors."""
    import numpy as np

    turns = [*map(turn_of, signals), turn_of(first)]
    rows = np.flatnonzero(np.isin(meaning.keys >> OFFSET_BITS, turns, kind="table"))
    vectors = dict(zip(meaning.keys[rows].tolist(), meaning.vectors(rows), strict=True))
    if first in vectors:
        for key in signals.keys() & vectors.keys():
            signals[key]["like the first"] = float(vectors[key] @ vectors[first])
