"""What in the checkout bears on a section of a note: found by its words, by its names, and in what has changed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from hippo.checkout.past import Hunk
from hippo.checkout.source import is_manifest, is_test
from hippo.dream.evidence.by_name import DEFINITION, ByName
from hippo.dream.evidence.code_index import CodeIndex
from hippo.dream.evidence.drift import Drift
from hippo.dream.evidence.snippets import CodeCandidate, CodeCandidates, Snippet
from hippo.dream.sections import DreamSection
from hippo.notes.claims import Claim
from hippo.stale.find import Names
from hippo.stale.mentions import PATH, Mention, is_shaped
from hippo.text.words import keywords, spell_out

WORDS_FLOOR = 0.15
MATCHES, WEIGHED = 5, 30  # by words, for each claim: those offered, and those that they are chosen from
FIGURE = 3.0  # what a constant is worth to a claim that gives a figure
TOPIC_SHARE = 0.4  # a word of the heading, against a word of the claim
IN_TEST, IN_NAMED_FILE, IN_MANIFEST, IN_SUBJECT, TELLS_OF_CHANGE = 0.5, 1.7, 1.3, 1.4, 1.3  # factors
_CHANGE = re.compile(r"(?i)\b(?:deprecated|no longer|replaced|renamed|formerly)\b")


class CodeSearch:
    def __init__(self, names: Names, index: CodeIndex) -> None:
        self.names = names
        self.index = index
        self.by_name = ByName(names, index)
        self._checkout = names.checkout
        self._drift = Drift(names, index)

    def doubts(self, section: DreamSection) -> list[str]:
        """The section's names that the code has lost, or has mostly stopped using."""
        return sorted({each.name for each in self._mentions(section) if self.by_name.is_doubted(section.note, each)})

    def candidates(self, section: DreamSection, claims: list[Claim]) -> CodeCandidates:
        candidates, mentions = CodeCandidates(), self._mentions(section)
        files = {file for each in mentions if each.kind == PATH for file in self._checkout.ending_in(each.name)[:3]}
        topic = dict.fromkeys(keywords(" ".join(section.headings[-2:])), TOPIC_SHARE)
        matches, named, near = {}, {}, {}
        for claim in claims:
            own = [mention for mention in mentions if mention.claim[0] == claim.start]
            matches[claim] = self.index.matches(topic | dict.fromkeys(keywords(claim.text), 1.0))
            named[claim] = [
                candidate for each in own for candidate in self.by_name.candidates(claim, each, files, matches[claim])
            ]
            near[claim] = files | self._in_folders(own)
        affinity = _affinity(matches.values())
        # The steps of a function are often told in claims that do not repeat its name.
        subjects = {snippet for found in named.values() for snippet, _ in found}
        for claim in claims:
            weighed = [
                (stretch, share * _weight(stretch, near[claim], subjects) * affinity.get(stretch.path, 0.6))
                for place, (stretch, share) in enumerate(matches[claim].items())
                if place < WEIGHED or stretch.path in near[claim]
            ]
            best = [pair for pair in sorted(weighed, key=lambda pair: -pair[1])[:MATCHES] if pair[1] >= WORDS_FLOOR]
            found = [*named[claim], *self._by_title(claim), *best, *self._drift.candidates(claim)]
            for snippet, worth in (*found, *self._constants_in(found, claim)):
                candidates.add(claim, snippet, worth)
        return candidates

    def hunks_of(self, path: str) -> Iterator[Hunk]:
        """All of a file's hunks that a prompt may show."""
        removals = (removal for listed in self.names.removals.values() for removal in listed)
        hunks = (*(hunk for removal in removals for hunk in removal.hunks), *self._drift.hunks)
        if self._checkout.may_quote(path):
            yield from (hunk for hunk in hunks if hunk.path == path)

    def _mentions(self, section: DreamSection) -> list[Mention]:
        return [mention for mention in self.names.mentions[section.note] if section.holds(mention.start)]

    def _in_folders(self, mentions: list[Mention]) -> set[str]:
        children = self._checkout.children
        places = (place for each in mentions if each.kind == PATH for place in self._checkout.ending_in(each.path)[:2])
        return {f"{place}/{name}" for place in places for name in children.get(place, ()) if not is_test(name)}

    def _constants_in(self, found: list[CodeCandidate], claim: Claim) -> Iterator[CodeCandidate]:
        """A claim gives a value where code gives a constant's name, so those that share its words are looked up."""
        words, worths = keywords(claim.text).keys(), dict[str, float]()
        factor = FIGURE if re.search(r"\b\d", claim.text) else 1.0
        for snippet, worth in found:
            for name in filter(self.index.constants.__contains__, re.findall(r"\w+", snippet.text)):
                own = keywords(spell_out(name)).keys()
                if is_shaped(name) and own and len(own & words) * 3 >= len(own):
                    worths[name] = max(worths.get(name, 0), factor * min(worth, 1.0) * len(own & words) / len(own))
        for name in sorted(worths, key=lambda name: -worths[name])[:2]:
            yield from self.index.at(self.index.constants[name][:1], worths[name])

    def _by_title(self, claim: Claim) -> Iterator[CodeCandidate]:
        """The opening of a top-level file that the claim names as a word, such as LICENSE or Dockerfile."""
        words = keywords(f"{claim.block.heading} {claim.text}").keys()
        for path in sorted(self._checkout.children[""]):
            if is_manifest(path) and path in self._checkout.code and "." not in path and words & keywords(path).keys():
                yield from ((stretch, DEFINITION) for stretch in self.index.stretches(path)[:1])


def _affinity(matches: Iterable[dict[Snippet, float]]) -> dict[str, float]:
    """From 0.6 to 1.2 for each file: a file that matches many of a section's claims is likely to be its subject."""
    totals: dict[str, float] = defaultdict(float)
    for found in matches:
        for path, share in {stretch.path: share for stretch, share in reversed([*found.items()][:WEIGHED])}.items():
            totals[path] += share
    most = max(totals.values(), default=1.0)
    return {path: 0.6 + 0.6 * total / most for path, total in totals.items()}


def _weight(stretch: Snippet, named_files: set[str], subjects: set[Snippet]) -> float:
    weight = IN_NAMED_FILE if stretch.path in named_files else 1.0
    if is_manifest(stretch.path):
        weight *= IN_MANIFEST
    if is_test(stretch.path) and stretch.path not in named_files:
        weight *= IN_TEST
    if stretch in subjects:
        weight *= IN_SUBJECT
    if _CHANGE.search(stretch.text):
        weight *= TELLS_OF_CHANGE
    return weight
