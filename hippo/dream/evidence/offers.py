"""All that could be shown beside one part of a note, and which of it to show in the tokens that there are."""

from collections import defaultdict
from math import sqrt

from hippo.dream.evidence.snippets import FACT, Snippet
from hippo.notes.claims import Claim

REPEAT = 0.5  # what a claim's next piece of evidence is worth, against the one before
SURE = 2.0  # what is worth this much is wanted whatever else is shown
Offer = tuple[Snippet, float]  # a perfect match by words is worth 1


class Offers:
    def __init__(self) -> None:
        self.worth: dict[Snippet, dict[Claim, float]] = defaultdict(dict)

    def add(self, claim: Claim, snippet: Snippet, worth: float) -> None:
        known = self.worth[snippet].get(claim, 0.0)
        self.worth[snippet][claim] = max(known, worth) + min(known, worth) / 2

    def ranked(self, tokens: float) -> list[Offer]:
        """As many as fit, each with its worth for its size, given that those before it serve some claims already."""
        need: dict[Claim, float] = defaultdict(lambda: 1.0)
        left, chosen = {snippet: snippet.tokens for snippet in self.worth}, []

        def gain(snippet: Snippet) -> float:
            served = [worth if worth >= SURE else worth * need[claim] for claim, worth in self.worth[snippet].items()]
            total = sum(worth / place for place, worth in enumerate(sorted(served, reverse=True), 1))
            return total / sqrt(left[snippet] + 100)

        while left := {snippet: cost for snippet, cost in left.items() if cost <= tokens}:
            snippet = max(left, key=gain)
            chosen.append((snippet, gain(snippet)))
            tokens -= left.pop(snippet)
            for claim, worth in self.worth[snippet].items():
                if snippet.kind != FACT:  # a fact is a reason to want the code that goes with it
                    need[claim] *= REPEAT ** min(worth, 1.0)
        return chosen
