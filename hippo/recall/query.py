"""A query's words, weighed by how rare they are in the archive."""

from dataclasses import dataclass

from hippo.store.word_search import WordSearch
from hippo.words import keywords, stems, tokens

MAX_TERMS = 24
_QUOTES = ('""', "''", "``", "“”", "‘’", "«»", "„“", "「」")


@dataclass
class Query:
    text: str  # as the encoder should read it: without quote marks, and with misspellings mended
    weights: dict[str, float]  # by term, adding up to 1
    rarity: dict[str, float]


def unquote(text: str) -> str:
    text = text.strip()
    while len(text) > 2 and text[0] + text[-1] in _QUOTES:
        text = text[1:-1].strip()
    return text


def read_query(text: str, words: WordSearch) -> Query:
    terms = keywords(text) or dict(zip(stems(text), tokens(text), strict=True))  # nothing but stop words
    rarity = {}
    for term, word in list(terms.items())[:500]:
        if not words.frequency(term) and (near := _near_term(term, word, words)):
            term = near
        rarity[term] = words.rarity(term)
    # Words that no turn holds stay in: they are part of what a hit fails to cover.
    kept = sorted(rarity, key=lambda term: (not words.frequency(term), -rarity[term], term))[:MAX_TERMS]
    total = sum(rarity[term] for term in kept) or 1
    return Query(text, {term: rarity[term] / total for term in kept}, rarity)


def _near_term(term: str, word: str, words: WordSearch) -> str | None:
    """The indexed term that an unknown word is most likely a misspelling of."""
    if len(word) < 4 or not word.isalpha():
        return None
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    known = dict(words.vocabulary(word[0]) + (words.vocabulary(word[1]) if word[1] != word[0] else []))
    slips = 1 if len(word) < 8 else 2
    found = []
    # A slip in a word's ending defeats the stemmer, so the word is also tried with its end cut off.
    for form, allowed in {word[:-3]: 0, word[:-2]: 0, word: slips, term: slips if len(term) > 6 else 1}.items():
        if len(form) >= (4 if allowed else 6):
            near = process.extract(form, known.keys(), scorer=OSA.distance, score_cutoff=allowed, limit=20)
            found += [(distance if allowed else 1.5, -known[other], other) for other, distance, _ in near]
    return min(found)[2] if found else None
