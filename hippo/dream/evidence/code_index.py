"""The checkout's code, redacted, cut into stretches, and searchable by words."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property

from hippo.checkout.source import is_test
from hippo.checkout.tracked import Checkout, Use
from hippo.dream.evidence.snippets import OUTLINE, CodeCandidate, Snippet, stretches
from hippo.text.bm25 import BM25, rarity
from hippo.text.words import keywords, spell_out, stems

COMMON = 0.08  # a word that more than this share of many stretches hold tells nothing, and is slow to score
MANY = 500
MATCHED = 500  # stretches, for each search
TELLING = 2.2  # a match is worth its whole share only with the weight of so many words that occur once
_NAME = re.compile(r"\b[A-Za-z][A-Za-z0-9]{0,40}(?:(?:[_-]|(?<=[a-z])(?=[A-Z]))[A-Za-z0-9]{1,20}){1,5}\b")
_LICENCE = re.compile(r"(?:^|/)(?:LICEN[CS]E|COPYING)[^/]*$")
_CONSTANT = re.compile(r"""(?m)^[ \t]?(?:\w+ ){0,4}(\w{4,60})(?::? +[\w.&]+)? *= *["'\d]""")


class CodeIndex:
    def __init__(self, checkout: Checkout, redact: Callable[[str], str]) -> None:
        self.checkout = checkout
        self.redact = redact
        self.text = cache(self._redacted)
        self.stretches = cache(self._stretches)

    def _redacted(self, path: str) -> str | None:
        """Whole files are redacted, as a part may begin in the middle of a secret."""
        text = self.checkout.code.get(path) or self.checkout.text(path)
        return text and self.redact(text)

    def _stretches(self, path: str) -> list[Snippet]:
        listed = list(stretches(path, self.text(path) or ""))
        return listed[:1] if _LICENCE.search(path) else listed  # its terms would match any prose

    def line_of(self, use: Use) -> int:
        return self.checkout.code[use.path].count("\n", 0, use.start) + 1

    def starting_at(self, use: Use) -> list[Snippet]:
        """The stretch that holds a use, and those after it in the same definition."""
        listed, line = self.stretches(use.path), self.line_of(use)
        at = bisect_right(listed, line, key=lambda stretch: stretch.line) - 1
        if at < 0 or listed[at].last < line:
            return []
        if listed[at].about:  # a member or a local, which ends within its stretch
            return [listed[at]]
        end = next((later for later in range(at + 1, len(listed)) if listed[later].about in ("", OUTLINE)), len(listed))
        outline = [listed[at - 1]] if at and listed[at - 1].about == OUTLINE else []
        return [*outline, *listed[at:end]]

    def at(self, uses: list[Use], worth: float) -> Iterator[CodeCandidate]:
        return ((stretch, worth) for use in uses for stretch in self.starting_at(use)[:1])

    def alike(self, name: str) -> list[str]:
        """Names in the code that are made of much the same words."""
        wanted = set(stems(spell_out(name)))
        shared = Counter(other for word in wanted for other in self._names_by_word.get(word, ()))
        likeness = {other: count / len(wanted | set(words)) for (other, words), count in shared.items() if count > 1}
        return [
            other for other in sorted(likeness, key=lambda other: (-likeness[other], other)) if likeness[other] >= 0.6
        ][:3]

    @cached_property
    def _names_by_word(self) -> dict[str, list[tuple[str, tuple[str, ...]]]]:
        texts = (self.text(path) or "" for path in self.checkout.code if not is_test(path))
        index = defaultdict(list)
        for name in {name for text in texts for name in _NAME.findall(text)}:
            words = tuple(set(stems(spell_out(name))))
            for word in words:
                index[word].append((name, words))
        return index

    @cached_property
    def all(self) -> list[Snippet]:
        return [stretch for path in self.checkout.code for stretch in self.stretches(path)]

    @cached_property
    def keys(self) -> set[str]:
        return {stretch.key for stretch in self.all}

    def holding(self, path: str, lines: list[str]) -> list[Snippet]:
        """The stretch of a file that holds the longest of the first few lines, if one still does."""
        for line in sorted((" ".join(line.split()) for line in lines[:5]), key=len, reverse=True):
            found = [stretch for stretch in self.stretches(path) if line in stretch.text and stretch.about != OUTLINE]
            if len(found) == 1:
                return found
        return []

    @cached_property
    def constants(self) -> dict[str, list[Use]]:
        """The names that are given a number or a string outside tests."""
        found = defaultdict(list)
        for path, text in self.checkout.code.items():
            for constant in () if is_test(path) else _CONSTANT.finditer(text):
                found[constant[1]].append(Use(path, constant.start(1), comment=False, definition=True))
        return dict(found)

    def weighed(self, shares: dict[str, float]) -> tuple[dict[str, float], float]:
        """The terms that tell something, by their rarity in the code, and the weight of a perfect match."""
        bm25, common = self._bm25, max(MANY, len(self.all)) * COMMON
        weights = {
            term: share * bm25.rarity(term) for term, share in shares.items() if len(bm25.holders(term)) <= common
        }
        # A word that the code lacks should not hide the stretch that holds all the others.
        total = sum(weight if bm25.holders(term) else weight / 4 for term, weight in weights.items())
        return weights, max(total, TELLING * rarity(1, len(self.all)) if len(self.all) > MANY else 0)

    def matches(self, shares: dict[str, float]) -> dict[Snippet, float]:
        """The stretches that hold any of some terms, the best first, each with the share of them that it holds."""
        weights, total = self.weighed(shares)
        scores = self._bm25.weighted_scores(weights)
        return {self.all[holder]: min(score / total, 1.0) for holder, score in Counter(scores).most_common(MATCHED)}

    @cached_property
    def _bm25(self) -> BM25[int]:
        holders: dict[str, dict[int, int]] = defaultdict(dict)
        lengths = {}
        for number, stretch in enumerate(self.all):
            terms = keywords(f"{stretch.path.rpartition('/')[2]} {stretch.about} {stretch.text}")
            lengths[number] = len(terms) + 60  # or the shortest stretches would win every search
            for term in terms:
                holders[term][number] = 1
        return BM25(lengths, lambda term: holders.get(term, {}))
