"""Finding the turns that hold a query word for word."""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.history.store.archive import Archive, Filters
from hippo.history.store.passages import end_of, key_of, start_of, turn_of
from hippo.history.store.word_index import OVERLAP
from hippo.history.store.word_search import Restriction, WordSearch
from hippo.text.words import fold, is_unspaced, tokens

AS_TYPED, ANY_CASE, SAME_WORDS, INSIDE_WORDS = 4, 3, 2, 1
_PAGES = (100, 2000)  # passages to check: more only while too few hold the query as typed
_SCAN_CHARS = 30_000_000


class Quote(NamedTuple):
    turn: Turn
    key: int
    closeness: int
    text: str  # the passage, widened if the quote runs over its edge
    score: float


class Phrase:
    def __init__(self, text: str) -> None:
        self.text = text
        self.words = tokens(text)
        self._loose = _loosen(text)
        self._in_a_row = f" {' '.join(self.words)} "

    def closeness(self, text: str) -> int:
        """How exactly a text holds this phrase; 0 if it does not."""
        if _holds(text, self.text):
            return AS_TYPED
        loose = _loosen(text)
        if _holds(loose, self._loose):
            return ANY_CASE
        if self.words and self._in_a_row in f" {' '.join(tokens(text))} ":
            return SAME_WORDS
        # Copied by hand, a quote can start or end in the middle of a word.
        return INSIDE_WORDS if len(self.words) > 2 and self._loose in loose else 0


def _loosen(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(dict(zip(map(ord, "‘’“”"), "''\"\"", strict=True)))
    return " ".join(text.lower().split())


def _holds(text: str, phrase: str) -> bool:
    """Whether the phrase is there with no word cut at either end. A camelCase hump is a word's edge."""
    at = text.find(phrase)
    while at >= 0:
        end = at + len(phrase)
        if not (_joined(text[at - 1 : at], phrase[0]) or _joined(phrase[-1], text[end : end + 1])):
            return True
        at = text.find(phrase, at + 1)
    return False


def _joined(left: str, right: str) -> bool:
    if not (left.isalnum() and right.isalnum()) or is_unspaced(left) or is_unspaced(right):
        return False
    return not (right.isupper() and not left.isupper())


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
    """Terms that a passage with the quote must hold, from the most telling to the loosest."""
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
    start = start_of(key)
    end, reach = end_of(turn.text, start, prose=turn.spoken), len(phrase.text) * 2 + OVERLAP
    widest = turn.text[max(0, start - reach) if len(phrase.text) > OVERLAP else start : end + reach]
    if not (closeness := phrase.closeness(widest)):
        return None
    choices = (turn.text[start:end], turn.text[start : end + reach])
    text = next((choice for choice in choices if phrase.closeness(choice) == closeness), widest)
    return Quote(turn, key, closeness, text, score)


def _scan(phrase: Phrase, archive: Archive, filters: Filters, limit: int) -> Iterator[Quote]:
    """The index knows only words, so bare punctuation or an emoji is looked for in the latest turns themselves."""
    where, values = archive.condition(filters)
    sql = f"SELECT id, length FROM turns t WHERE NOT own AND {where} ORDER BY time DESC, id DESC"
    left = _SCAN_CHARS
    for turn_id, length in archive.db.execute(sql, values):
        if (left := left - length - 200) < 0 or not limit:
            return
        turn = archive.turns([turn_id])[turn_id]
        if (at := turn.text.find(phrase.text)) >= 0:
            limit -= 1
            start = max(0, at - 200)
            yield Quote(turn, key_of(turn.id, start), AS_TYPED, turn.text[start : at + len(phrase.text) + 200], 0)
