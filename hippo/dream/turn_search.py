"""Finding, for each claim, the turns that speak of the same thing, by meaning and by words.

Calling `hippo recall`'s search for each claim finds as much but is several times slower, as it encodes about thirty
passages for every query. This search takes claims in batches, and encodes each sentence once.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from hippo.agents.turn import Turn
from hippo.history import Filters, History, start_of, turn_of
from hippo.models.encoder import Encoder, Floats
from hippo.notes.claims import Claim
from hippo.review.evidence import Excerpt, ProjectTurns, in_time
from hippo.settings.home import Home
from hippo.text.names import identifiers
from hippo.text.phrases import loosely
from hippo.text.spans import end_of, sentences, spans
from hippo.text.values import numbers
from hippo.text.words import keywords, spell_out

CANDIDATES = 12  # passages for each claim, by words and again by vectors
WEIGHED = 8  # candidates kept from each ranking; only their best sentences are encoded
SPLIT = 3  # this many of the nearest passages are also matched sentence by sentence
KEPT = 4
FLOOR = 0.4
WORDS_FLOOR = 0.24
TOPIC_SHARE = 0.5  # the weight of a word from the title or heading, where a word of the claim has 1
SENTENCE_CHARS = 300
MAX_TERMS = 40
_SPEAKERS = ("user", "assistant")
_CHANGE = re.compile(
    r"\b(now|no longer|any ?more|instead|renamed?|moved?|changed?|switch\w*|replac\w+|remov\w+|deprecat\w+|dropp\w+"
    r"|rais\w+|lower\w+|bump\w*|cut|increas\w+|reduc\w+|revert\w*|back to|used to|from \S+ to)\b|->|→",
    re.IGNORECASE,
)
# An agent saying what it is about to look at.
_NARRATION = re.compile(
    r"(?i)\W*(?:(?:ok(?:ay)?|good|great|perfect|now|first|next|then)\W+)*(?:let me|let's|i'll|i will|i need to"
    r"|i'm going to) (?:(?:now|also|first|just|quickly|start by) )*(?:read|look|check|see|search|find|explor|examin"
    r"|verify|run|review|understand|inspect|investigat|open|try)"
)


@dataclass(frozen=True)
class _Statement:
    """A sentence or line of a turn."""

    start: int
    end: int
    text: str
    terms: frozenset[str]


@dataclass
class TurnMatch:
    """A sentence or passage of a turn that may bear on a claim."""

    excerpt: Excerpt
    words: float  # the share of the claim's words that it contains, weighted by rarity
    meaning: float = 0.0
    score: float = 0.0
    strong: bool = False  # well above the floor, so worth more of the turns around it


class TurnSearch:
    """Searches the turns for many claims at once. Tool output that only repeats a `known` claim is ignored."""

    def __init__(self, home: Home, turns: ProjectTurns, known: Iterable[Claim]) -> None:
        self._home = home
        self._turns = turns
        self._index = turns.history.words
        self._rarity = cache(self._index.rarity)
        self._known = {_bare(claim.text) for claim in known}
        self._passage = lru_cache(50_000)(self._read_passage)
        self._turn = lru_cache(2000)(self._read_turn)

    def find(self, claims: Sequence[Claim], filters: Filters) -> Iterator[list[TurnMatch]]:
        """Yield each claim's plausible evidence, best first: none where nothing comes close."""
        encoder = self._home.models.encoder
        meaning = _Vectors(self._turns.history, encoder, filters) if encoder else None
        # Tool calls and results are most of a history, so user and assistant turns also get searches of their own.
        limits = {filters.role: CANDIDATES} | ({} if filters.role else dict.fromkeys(_SPEAKERS, CANDIDATES // 2))
        searches = [(self._index.restriction(filters._replace(role=role)), limit) for role, limit in limits.items()]
        for at in range(0, len(claims), 128):
            some = claims[at : at + 128]
            queries = [f"{claim.topic}: {claim.text}" for claim in some]
            nearest = meaning.nearest(queries, CANDIDATES) if meaning else [{} for _ in some]
            found = []
            for claim, cosines in zip(some, nearest, strict=True):
                weights = self._weights(claim)
                keys = set(cosines)
                for restriction, limit in searches:
                    keys |= self._by_words(self._index.best(weights, restriction, limit * 4) if weights else [], limit)
                matches = [match for key in keys if (match := self._match(key, weights, cosines.get(key, 0.0)))]
                found.append(_shortlist(matches) + self._buried(cosines))
            if meaning:
                pairs = [(query, match) for query, matches in zip(queries, found, strict=True) for match in matches]
                cosines_of = meaning.cosines([(query, _readable(match.excerpt)) for query, match in pairs])
                for (_, match), cosine in zip(pairs, cosines_of, strict=True):
                    match.meaning = max(match.meaning, cosine)
            for claim, matches in zip(some, found, strict=True):
                yield _plausible(claim, matches, by_meaning=meaning is not None)

    def _buried(self, cosines: dict[int, float]) -> list[TurnMatch]:
        """A match for each opening sentence of the nearest passages, since a passage's vector can hide one remark."""
        return [
            TurnMatch(Excerpt(turn, each.start, each.end), 0.0)
            for key in list(cosines)[:SPLIT]
            if cosines[key] >= 0.15 and (turn := self._turn(turn_of(key))) and len(turn.text) > SENTENCE_CHARS
            for each in self._passage(key)[:8]
        ]

    def _weights(self, claim: Claim) -> dict[str, float]:
        """The weight of each of a claim's words, by its rarity in the history."""
        shares = dict.fromkeys(keywords(claim.topic), TOPIC_SHARE) | dict.fromkeys(keywords(claim.text), 1.0)
        # A word that no turn has must not outweigh those that could be found.
        ceiling = 0.75 * self._rarity("\0")
        weights = {term: share * min(self._rarity(term), ceiling) for term, share in shares.items()}
        return dict(sorted(weights.items(), key=lambda item: (-item[1], item[0]))[:MAX_TERMS])

    def _by_words(self, hits: list[tuple[int, float]], limit: int) -> set[int]:
        """The best hits that differ from each other: a file that was read ten times must not fill the list."""
        scores = dict(hits)
        distinct: dict[tuple[str, ...], int] = {}
        for key in sorted(self._turns.history.newest_first(list(scores)), key=lambda key: -scores[key]):
            if statements := self._passage(key):
                distinct.setdefault(tuple(each.text for each in statements), key)
            if len(distinct) == limit:
                break
        return set(distinct.values())

    def _read_turn(self, turn_id: int) -> Turn | None:
        turn = self._turns.history.turns([turn_id]).get(turn_id)
        return None if turn is None or turn.own or self._turns.is_fetched(turn) else turn

    def _read_passage(self, key: int) -> list[_Statement]:
        if (turn := self._turn(turn_of(key))) is None:
            return []
        first = start_of(key)
        statements = []
        for line in re.compile(r".+").finditer(turn.text, first, end_of(turn.text, first, prose=turn.spoken)):
            for start, end in sentences(turn.text, *line.span()):
                if self._is_evidence(turn, turn.text[start:end]):
                    for head, tail in spans(turn.text[start:end], prose=True, size=SENTENCE_CHARS):
                        text = turn.text[start + head : start + tail]
                        statements.append(_Statement(start + head, start + tail, text, frozenset(keywords(text))))
        return statements

    def _is_evidence(self, turn: Turn, sentence: str) -> bool:
        if turn.role == "assistant":
            return not _NARRATION.match(sentence)
        return turn.spoken or _bare(sentence) not in self._known  # an agent reading a note only repeats it

    def _match(self, key: int, weights: dict[str, float], cosine: float) -> TurnMatch | None:
        """A passage's best sentence. A word in the sentence before or after counts half."""
        statements = self._passage(key)
        if not statements or (turn := self._turn(turn_of(key))) is None:
            return None
        shared = [each.terms.intersection(weights) for each in statements]
        best = 0.0
        place = 0
        for at, terms in enumerate(shared):
            if not all(map(str.isdigit, terms)):  # a figure alone is a coincidence
                beside = terms.union(*shared[max(at - 1, 0) : at + 2])
                weight = sum(
                    weight * (1 if term in terms else 0.5) for term, weight in weights.items() if term in beside
                )
                if weight > best:
                    best = weight
                    place = at
        span = (statements[place].start, statements[place].end) if best else (statements[0].start, statements[-1].end)
        return TurnMatch(Excerpt(turn, *span), best / (sum(weights.values()) or 1), cosine)


def _bare(text: str) -> str:
    """A line as it is compared: without the line number or bullet before it."""
    return loosely(text).lstrip("0123456789→:.)|+-> ")


def _readable(excerpt: Excerpt) -> str:
    return excerpt.text if excerpt.turn.spoken else spell_out(excerpt.text)


def _ranked(matches: Iterable[TurnMatch]) -> list[TurnMatch]:
    newest = sorted(matches, key=lambda match: (in_time(match.excerpt.turn), match.excerpt.start), reverse=True)
    return sorted(newest, key=lambda match: -round(match.score, 3))


def _shortlist(matches: list[TurnMatch]) -> list[TurnMatch]:
    """The best matches by words alone and by words plus vectors. Tool output has no vectors, so both are needed."""
    chosen: dict[str, TurnMatch] = {}
    for share in (0, 1):
        for match in matches:
            match.score = match.words + share * match.meaning + _change_bonus(match)
        for match in _ranked(match for match in matches if match.words >= 0.15 or match.meaning >= 0.3)[:WEIGHED]:
            chosen.setdefault(match.excerpt.text, match)
    return list(chosen.values())


def tells_of_change(text: str) -> bool:
    return _CHANGE.search(text) is not None


def _change_bonus(match: TurnMatch) -> float:
    return 0.05 if tells_of_change(match.excerpt.text) else 0.0


def _plausible(claim: Claim, matches: list[TurnMatch], *, by_meaning: bool) -> list[TurnMatch]:
    """Score the matches, and return the best few that reach the minimum score, plus the most recent that does."""
    figures = numbers(claim.text).keys()
    code = identifiers(claim.text)
    for match in matches:
        text = match.excerpt.text
        # Values are what goes stale, so another value of the same kind makes a match worth more.
        differs = (figures and numbers(text).keys() - figures) or (code and identifiers(text) - code)
        closeness = 0.65 * match.meaning + 0.55 * match.words if by_meaning else match.words
        paraphrase = 0.85 * match.meaning
        match.score = max(closeness + (0.05 if differs else 0.0), paraphrase) + _change_bonus(match)
    floor = FLOOR if by_meaning else WORDS_FLOOR
    distinct: dict[str, TurnMatch] = {}
    for match in _ranked(matches):
        if match.score >= floor:
            match.strong = match.score >= floor + 0.1
            distinct.setdefault(match.excerpt.text, match)
    passing = list(distinct.values())
    # The last word on a subject may reverse all the others.
    latest = sorted(passing, key=lambda match: in_time(match.excerpt.turn))[-1:]
    return passing[:KEPT] + [match for match in latest if match not in passing[:KEPT]]


class _Vectors:
    """The stored vectors of the turns that are searched, and fresh ones for single sentences."""

    def __init__(self, history: History, encoder: Encoder, filters: Filters) -> None:
        self._encoder = encoder
        self._encoded: dict[str, Floats] = {}
        self._stored = history.vectors
        self._filters = filters

    def nearest(self, queries: Sequence[str], limit: int) -> list[dict[int, float]]:
        """For each query, the cosines of its closest passages, by key."""
        encoded = self._encoder.encode_all(queries, 96, query=True)
        if self._stored is None:
            return [{} for _ in queries]
        vectors = np.array([each.sentence for each in encoded])
        return list(map(dict, self._stored.nearest_to_each(vectors, self._filters, limit)))

    def cosines(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        if not pairs:
            return []
        left, right = (self._vectors(texts) for texts in zip(*pairs, strict=True))
        return [float(cosine) for cosine in np.einsum("ij,ij->i", left, right)]

    def _vectors(self, texts: Sequence[str]) -> Floats:
        missing = [text for text in dict.fromkeys(texts) if text not in self._encoded]
        for text, encoded in zip(missing, self._encoder.encode_all(missing, 96), strict=True):
            self._encoded[text] = encoded.sentence
        return np.array([self._encoded[text] for text in texts], np.float32)
