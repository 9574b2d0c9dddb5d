"""The turns after a search's first hit that take up its subject again, since one of them may have reversed it.

They are chosen among that search's own candidates, so its filters hold for them, and nothing more is encoded.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from pathlib import Path
from typing import TYPE_CHECKING

from hippo.history.filters import Filters
from hippo.history.recall.excerpts import only_announces
from hippo.history.recall.hit import Hit
from hippo.history.store.indexes import passage, start_of, turn_of
from hippo.history.store.queries import Selection
from hippo.system.times import SECOND
from hippo.text.blend import load_weights, weigh
from hippo.text.words import STOP_WORDS, stems, word_overlap

if TYPE_CHECKING:
    from hippo.agents.turn import Turn
    from hippo.history.recall.search import TurnRanker
    from hippo.history.recall.stored_vectors import StoredVectors
    from hippo.history.recall.word_signals import Signals
    from hippo.history.store.archive import Archive
    from hippo.history.store.word_search import Scored

WEIGHTS_FILE = Path(__file__).with_name("later.json")  # written by tests/bench/later.py
WEIGHTS = load_weights(WEIGHTS_FILE)  # there is a `later` only if some passage's sum is above 0
MOST = 3
READ = 20  # passages whose text is weighed, after the signals that need none have chosen them
_FIELD = 30  # a turn is as recent as the share of this many best passages that came before it
_MOMENT = 600 * SECOND  # time since the first hit counts on a logarithmic scale, in these
_IN_SIGHT = 3  # the reader sees this many hits anyway, so they give way to any turn that is nearly as good
_NEARLY = 1.0
_ALONGSIDE = -0.5  # the sum that is enough, once another passage has passed 0
# The line is drawn for a crowd of candidates, where some match by chance. With fewer it is lower, by judgement.
_CROWD = 50
_LENIENCE = 1.2
_LEAST_SHARED = 2  # words with the first hit: whatever a turn changes, with fewer it is about something else
_SAME_WORDS = 0.85  # two later turns that share so many tell the same
_ENOUGH_CHANGES = 3
_CHANGE_STEMS = frozenset(
    """abandon anymor chang delet deprec drop instead migrat move previous remov renam replac restor revers revert rid
    supersed switch""".split()  # noqa: SIM905
)
_CHANGE_PHRASES = (" no longer ", " now ", " used to ", "→", " -> ")


def find_later(
    hits: list[Hit], ranking: Scored, search: TurnRanker, archive: Archive, meaning: StoredVectors | None
) -> list[Hit]:
    """Up to three turns, each from another exchange, the oldest first."""
    turns, signals = later_signals(hits[0], ranking, search, archive, meaning)
    lenience = _LENIENCE * max(0, 1 - len(ranking) / _CROWD)
    sums = {key: weigh(found, WEIGHTS[blend_for(found)]) + lenience for key, found in signals.items()}
    if max(sums.values(), default=0) <= 0:
        return []
    in_sight = {hit.turn.id for hit in hits[:_IN_SIGHT]}
    scores = dict(ranking)
    chosen: dict[tuple[int, ...], Hit] = {}
    for key in sorted(sums, key=lambda key: _NEARLY * (turn_of(key) in in_sight) - sums[key]):
        turn = turns[turn_of(key)]
        hit = Hit(turn, passage(turn, key), scores[key], hits[0].terms)
        if sums[key] <= _ALONGSIDE or len(chosen) == MOST or only_announces(turn):
            continue
        if all(word_overlap(_words(hit.text), _words(other.text)) < _SAME_WORDS for other in chosen.values()):
            chosen.setdefault(tuple(search.places[turn.id].exchange), hit)
    return sorted(chosen.values(), key=lambda hit: (hit.turn.time, hit.turn.session, hit.turn.position))


def blend_for(signals: dict[str, float]) -> str:
    return "by meaning" if "like the first" in signals else "by words"


def later_signals(
    first: Hit, ranking: Scored, search: TurnRanker, archive: Archive, meaning: StoredVectors | None
) -> tuple[dict[int, Turn], Signals]:
    """The likeliest passages after the first hit's exchange, in its project: their turns by id, and their signals."""
    signals = _candidates(first.turn, ranking, search, meaning)
    likeliest = sorted(signals, key=lambda key: -weigh(signals[key], WEIGHTS[blend_for(signals[key])]))[:READ]
    turns = _in_project(archive.turns(map(turn_of, likeliest)), first.turn.project, archive)
    subject = _words(first.text)
    read = {}
    for key in (key for key in likeliest if turn_of(key) in turns):
        text = passage(turns[turn_of(key)], key)
        words = _words(text)
        # A repeat of the first hit, as a prompt that was sent again, tells nothing new.
        if len(words & subject) >= _LEAST_SHARED and text != first.text:
            changes = len(words & _CHANGE_STEMS) + sum(phrase in text for phrase in _CHANGE_PHRASES)
            read[key] = signals[key] | {
                "words of the first": len(words & subject) / math.sqrt(len(words) * len(subject)),
                "changes": min(changes, _ENOUGH_CHANGES),
            }
    return turns, read


def _candidates(first: Turn, ranking: Scored, search: TurnRanker, meaning: StoredVectors | None) -> Signals:
    """The spoken passages after the first hit's exchange, with the signals that need no text."""
    places = search.places
    own = places[first.id].exchange if first.id in places else []
    after = {turn for turn, at in places.items() if at.spoken and at.time > first.time and at.exchange != own}
    keys = [key for key, _ in ranking if turn_of(key) in after]
    if not keys:
        return {}
    times = sorted(places[turn_of(key)].time for key, _ in ranking[:_FIELD])
    signals: Signals = {
        key: {
            "base": 1,
            "words": search.word_score(key),
            "recent": bisect_left(times, places[turn_of(key)].time) / len(times),
            "time since": math.log1p((places[turn_of(key)].time - first.time) / _MOMENT),
            "opening": not start_of(key),
        }
        for key in keys
    }
    if meaning:  # then no turn holds the query word for word, so the first hit is the ranking's
        first_key = next(key for key, _ in ranking if turn_of(key) == first.id)
        of_first = search.word_score(first_key)
        for key, cosine in _cosines(first_key, keys, meaning).items():
            signals[key] |= {"like the first": cosine, "words against the first": signals[key]["words"] - of_first}
    return signals


def _in_project(turns: dict[int, Turn], project: str, archive: Archive) -> dict[int, Turn]:
    """Those of one project, with its clones and earlier paths. What another project decided reverses nothing."""
    elsewhere = [turn.id for turn in turns.values() if turn.project != project]
    related = set(Selection(archive, Filters(project)).among(elsewhere)) if elsewhere else set()
    return {turn.id: turn for turn in turns.values() if turn.project == project or turn.id in related}


def _words(text: str) -> set[str]:
    return set(stems(text)) - STOP_WORDS


def _cosines(first: int, keys: list[int], meaning: StoredVectors) -> dict[int, float]:
    """Each passage's cosine with the first hit, where both have vectors."""
    rows = meaning.rows_of(map(turn_of, [first, *keys]))
    stored = meaning.keys[rows].tolist()
    if first not in stored:
        return {}
    vectors = meaning.vectors(rows)
    cosines = dict(zip(stored, (vectors @ vectors[stored.index(first)]).tolist(), strict=True))
    return {key: cosines[key] for key in keys if key in cosines}
