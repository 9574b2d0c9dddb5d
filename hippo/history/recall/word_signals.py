"""What words, and a turn's shape and date, say about each candidate passage."""

import math
import re
from collections import defaultdict
from functools import cache

from hippo.history.recall.dates import named_date
from hippo.history.recall.query import Query
from hippo.history.store.archive import Archive
from hippo.history.store.neighbours import Place, session_sizes, short_texts
from hippo.history.store.passages import start_of, turn_of
from hippo.history.store.word_search import WordSearch
from hippo.search.bm25 import BM25, rarity
from hippo.text.spans import end_of

Signals = dict[int, dict[str, float]]  # by passage key, by name
_ENOUGH_CHARS = 400
_REMARK_CHARS = 140  # anything shorter is likely to be a nod or an announcement
_VERDICT = r"(?i)\b(no|not|don.?t|won.?t|never|skip|stay|keep|leave|go with|going with|decided|agreed)\b"


def word_signals(
    query: Query, bm25: dict[int, float], places: dict[int, Place], archive: Archive, words: WordSearch
) -> Signals:
    """Words count by the share of the query that they cover, so that one stray rare word cannot beat meaning."""
    terms = list(query.weights)
    held = words.terms_in(terms, {*places, *(turn for place in places.values() for turn in place.before[:2])})
    held_by_turn: dict[int, int] = defaultdict(int)
    for key, mask in held.items():
        held_by_turn[turn_of(key)] |= mask
    texts = short_texts(archive, {*places, *(turn for place in places.values() for turn in place.before[:1])})
    sessions = _session_scores(query, {place.session for place in places.values()}, archive, words)
    date, decision = named_date(query.text), query.seeks_decision
    most = sum(query.rarity.values()) or 1

    @cache
    def share(mask: int) -> float:
        return sum(query.weights[term] for at, term in enumerate(terms) if mask >> at & 1)

    signals = {}
    for key, score in bm25.items():
        place, own = places[turn_of(key)], held.get(key, 0)
        start, text = start_of(key), texts.get(turn_of(key), "")
        length = max(0, place.length - start)
        previous, earlier = [*place.before, 0, 0][:2]
        asked = "?" in texts.get(previous, "")
        signals[key] = {
            "bm25": min(score / most, 2),
            "coverage": share(own),
            "full coverage": share(own) ** 4,
            "words before": share((held_by_turn[previous] | held_by_turn[earlier]) & ~own),
            "answers": share(held_by_turn[previous] & ~own) if asked else 0,
            "session words": sessions[place.session],
            "length": math.log(20 + min(length, _ENOUGH_CHARS)) / 5,
            "brevity": math.log((20 + _REMARK_CHARS) / (20 + min(length, _REMARK_CHARS))),
            "verdict": decision and bool(re.search(_VERDICT, text[start : end_of(text, start, prose=True)])),
            "asks": text.rstrip().endswith("?"),
            "date": date.closeness(place.time) if date else 0,
            "tool": not place.spoken,
        }
    return signals


def _session_scores(query: Query, wanted: set[int], archive: Archive, words: WordSearch) -> dict[int, float]:
    """BM25 with whole sessions as the documents."""
    sizes = session_sizes(archive)
    index = BM25(sizes, words.by_session)
    scores = index.scores(query.weights)
    unknown = len(query.rarity) - len(query.weights)  # the words that no turn holds
    total = sum(map(index.rarity, query.weights)) + unknown * rarity(0, len(sizes))
    return {session: scores.get(session, 0) / (total or 1) for session in wanted}
