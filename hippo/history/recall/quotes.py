"""Finding the turns that hold a query word for word."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.history.filters import Filters
from hippo.history.store.archive import Archive
from hippo.history.store.indexes import key_of, start_of, turn_of
from hippo.history.store.queries import Selection
from hippo.history.store.word_index import OVERLAP
from hippo.history.store.word_search import Restriction, WordSearch
from hippo.text.phrases import AS_TYPED, Phrase
from hippo.text.spans import end_of
from hippo.text.words import fold, tokens

_PAGES = (100, 2000)  # passages to check: more only while too few hold the query as typed
_SCAN_CHARS = 30_000_000


class Quote(NamedTuple):
    turn: Turn
    key: int
    closeness: int  # as `Phrase.closeness` gives it
    text: str  # the passage, widened if the quote runs over its edge
    score: float


def find_quotes(
    text: str, archive: Archive, words: WordSearch, filters: Filters, restriction: Restriction, limit: int
) -> list[Quote]:
    """The closest match in each turn that has one."""
    phrase = Phrase(text)
    if not phrase.words:
        return list(_scan(phrase, archive, filters, limit))
    found: dict[int, Quote] = {}
    checked: set[int] = set()
    for terms in _probes(text, words):
        for page in _PAGES:
            hits = words.holding(terms, restriction, max(page, limit * 3))
            fresh = [hit for hit in hits if hit[0] not in checked]
            for at in range(0, len(fresh), 50):
                turns = archive.turns(turn_of(key) for key, _ in fresh[at : at + 50])
                for key, score in fresh[at : at + 50]:
                    checked.add(key)
                    quote = _check(phrase, turns[turn_of(key)], key, score) if turn_of(key) in turns else None
                    if quote and (quote.turn.id not in found or quote.closeness > found[quote.turn.id].closeness):
                        found[quote.turn.id] = quote
            if len(hits) < page or sum(quote.closeness == AS_TYPED for quote in found.values()) >= limit:
                break
        if found and (len(text) <= OVERLAP or len(found) >= limit):
            break
    return list(found.values())


def _probes(text: str, words: WordSearch) -> Iterator[list[str]]:
    """Index searches that should find the quote's passage, from the strictest to the loosest."""
    terms = tokens(text)
    if len(terms) <= 200:
        yield [" ".join(terms)]
    inner = terms[1:-1][:200]
    if len(text) > OVERLAP and len(inner) > 4:
        # A long quote may run across passages, but a few words in a row never do.
        counts = [words.count(term) for term in inner]
        at = min(range(len(inner) - 3), key=lambda at: math.prod(counts[at : at + 4]))
        yield [" ".join(inner[at : at + 4])]
    elif len(inner) > 1 or (inner and words.count(inner[0]) < 100):
        yield [" ".join(inner)]
    if len(terms) <= 2 and len(parts := tokens(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", fold(text)))) > len(terms):
        yield parts  # the middle of a longer camelCase name


def _check(phrase: Phrase, turn: Turn, key: int, score: float) -> Quote | None:
    """The quote, if the turn's own text holds the phrase at or near a passage."""
    start = start_of(key)
    end, reach = end_of(turn.text, start, prose=turn.spoken), len(phrase.text) * 2 + OVERLAP
    widest = turn.text[max(0, start - reach) if len(phrase.text) > OVERLAP else start : end + reach]
    if not (closeness := phrase.closeness(widest)):
        return None
    choices = (turn.text[start:end], turn.text[start : end + reach])
    text = next((choice for choice in choices if phrase.closeness(choice) == closeness), widest)
    return Quote(turn, key, closeness, text, score)


def _scan(phrase: Phrase, archive: Archive, filters: Filters, limit: int) -> Iterator[Quote]:
    """Quotes found by reading the latest turns. It is for bare punctuation or an emoji, which the index lacks."""
    left = _SCAN_CHARS
    for turn_id, length in Selection(archive, filters).newest_lengths():
        if (left := left - length - 200) < 0 or not limit:
            return
        turn = archive.turns([turn_id])[turn_id]
        if (at := turn.text.find(phrase.text)) >= 0:
            limit -= 1
            start = max(0, at - 200)
            yield Quote(turn, key_of(turn.id, start), AS_TYPED, turn.text[start : at + len(phrase.text) + 200], 0)
