"""The lines of code that said what a claim says, and were changed after the claim was written."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from hippo.checkout.past import Hunk
from hippo.checkout.source import is_test, line_around
from hippo.dream.evidence.code_index import CodeIndex
from hippo.dream.evidence.snippets import CodeCandidate, hunk_at
from hippo.notes.claims import Claim
from hippo.stale.find import Names
from hippo.text.words import keywords

MAX_HUNKS = 30_000  # the latest
LINES = 5  # removed lines that are matched together
LOST, KEPT, IN_SUBJECT = 1.0, 0.7, 0.4  # a word that the hunk took away, one that it left, and one of the commit's
FLOOR = 0.5
USUAL_TERMS = 15


class RemovedLines(NamedTuple):
    """Some lines that a hunk removed, and that no file has today."""

    hunk: Hunk
    at: int  # the first, among the removed lines
    size: int  # in terms


class Drift:
    def __init__(self, names: Names, index: CodeIndex) -> None:
        self._past = names.past
        self._notes = {note.path: note.text for note in names.notes}
        self._index = index
        self._dates = cache(names.past.dates_of_lines)

    def candidates(self, claim: Claim) -> Iterator[CodeCandidate]:
        """The hunk that matches the claim best, and the code that stands in its place today."""
        line = "".join(line_around(self._notes[claim.note], claim.start, claim.start))
        written = self._dates(claim.note).get(line.strip(), "")
        weights, total = self._index.weighed(dict.fromkeys(keywords(claim.text), 1.0))
        (listed, holders), scores = self._removed_lines, defaultdict[int, float](float)
        for term, weight in weights.items():
            for number, strength in holders.get(term, {}).items():
                lost = listed[number]
                if lost.hunk.commit.day >= written:
                    scores[number] += weight * strength / (0.75 + 0.25 * lost.size / USUAL_TERMS) / total
        for number, share in Counter(scores).most_common(1):
            if share >= FLOOR:
                hunk, at, _ = listed[number]
                yield hunk_at(hunk, at, self._index.redact), min(share, 1.0)
                yield from ((stretch, min(share, 1.0)) for stretch in self._index.holding(hunk.path, hunk.added[at:]))

    @cached_property
    def hunks(self) -> list[Hunk]:
        """Those that removed lines from files which are still there. A file that is gone is known by its names."""
        code = self._index.checkout.code
        hunks = (hunk for hunk in self._past.hunks() if hunk.path in code and not is_test(hunk.path) and hunk.removed)
        return list(islice(hunks, MAX_HUNKS))

    @cached_property
    def _removed_lines(self) -> tuple[list[RemovedLines], dict[str, dict[int, float]]]:
        """With the places in that list of each term, and what it counts for there."""
        today = {"".join(line.split()) for text in self._index.checkout.code.values() for line in text.split("\n")}
        listed, holders = list[RemovedLines](), defaultdict[str, dict[int, float]](dict)
        for hunk in self.hunks:
            removed, added = hunk.removed, keywords(" ".join(hunk.added))
            subject = dict.fromkeys(keywords(hunk.commit.subject), IN_SUBJECT)
            for at in range(0, len(removed), LINES):
                lines = (line[:300] for line in removed[at : at + LINES] if "".join(line.split()) not in today)
                if terms := {term: KEPT if term in added else LOST for term in keywords(" ".join(lines))}:
                    for term, strength in (subject | terms).items():
                        holders[term][len(listed)] = strength
                    listed.append(RemovedLines(hunk, at, len(terms)))
        return listed, holders
