"""What in the checkout bears on a part of a note, and which of that to show in the tokens that there are."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from math import sqrt

from hippo.dream.checkout.past import Removal, chief, successor
from hippo.dream.checkout.source import is_manifest, is_test, line_around
from hippo.dream.checkout.tracked import Use
from hippo.dream.claims import Claim
from hippo.dream.evidence.code_index import CodeIndex
from hippo.dream.evidence.snippets import FACT, FILE, Snippet, hunk_about, listing
from hippo.dream.parts import Part
from hippo.dream.stale.find import Finding, Names
from hippo.dream.stale.mentions import PATH, SPAN, TASK, WORD, Mention, is_shaped
from hippo.text.words import keywords

# How much each kind of evidence is worth to the claim that it bears on. A perfect match by words is worth 1.
GONE, HUNK, DEFINITION, LISTING, BODY, CALLER = 3.0, 1.2, 1.0, 0.7, 0.4, 0.4
BODY_STRETCHES = 20
WORDS_FLOOR = 0.15
MATCHES = 5  # by words, for each claim
TOPIC_SHARE = 0.4  # a word of the heading, against a word of the claim
IN_TEST, IN_NAMED_FILE, IN_SUBJECT, TELLS_OF_CHANGE = 0.5, 1.3, 1.4, 1.3  # factors
REPEAT = 0.45  # what a claim's next piece of evidence is worth, against the one before
_CHANGE = re.compile(r"(?i)\b(?:deprecated|no longer|replaced|renamed|formerly)\b")
_LINE_NUMBER = re.compile(r"\w\.[a-z]+:\d+`|\blines? ~?\d")
_CONSTANT = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b")
_DATA = (".json", ".yml", ".yaml", ".html")  # their keys look like definitions
Offer = tuple[Snippet, float]


@dataclass
class Offers:
    """All that could be shown beside one part, each with its worth to each claim."""

    worth: dict[Snippet, dict[Claim, float]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, claim: Claim, snippet: Snippet, worth: float) -> None:
        known = self.worth[snippet].get(claim, 0.0)
        self.worth[snippet][claim] = max(known, worth) + min(known, worth) / 2

    def ranked(self, tokens: float) -> list[Offer]:
        """As many as fit, each with its worth for its size, given that those before it serve some claims already."""
        need: dict[Claim, float] = defaultdict(lambda: 1.0)
        left, chosen = {snippet: snippet.tokens for snippet in self.worth}, []

        def gain(snippet: Snippet) -> float:
            served = sorted((worth * need[claim] for claim, worth in self.worth[snippet].items()), reverse=True)
            return (served[0] + sum(served[1:]) / 2) / sqrt(left[snippet] + 100)

        while left := {snippet: cost for snippet, cost in left.items() if cost <= tokens}:
            snippet = max(left, key=gain)
            chosen.append((snippet, gain(snippet)))
            tokens -= left.pop(snippet)
            for claim, worth in self.worth[snippet].items():
                if snippet.kind != FACT:  # a fact is a reason to want the code that goes with it
                    need[claim] *= REPEAT ** min(worth, 1.0)
        return chosen


class CodeSearch:
    def __init__(self, names: Names, index: CodeIndex) -> None:
        self.names = names
        self.index = index
        self._checkout = names.checkout
        self._uses_of = cache(lambda name: names.checkout.uses([name]).get(name, []))
        self._stale = {(stale.note, stale.mention.name, stale.mention.claim): stale for stale in names.stale}

    def doubts(self, part: Part) -> list[str]:
        """The part's names that the code has lost, or has mostly stopped using."""
        current = (mention for mention in self._mentions(part) if not mention.past)
        return sorted({each.name for each in current if self._finding(part.note, each) or self._waning(each)})

    def offers(self, part: Part, claims: list[Claim]) -> Offers:
        offers, mentions = Offers(), self._mentions(part)
        files = {file for each in mentions if each.kind == PATH for file in self._checkout.ending_in(each.name)[:3]}
        topic = dict.fromkeys(keywords(" ".join(part.headings[-2:])), TOPIC_SHARE)
        by_claim = defaultdict(list)
        for mention in mentions:
            by_claim[mention.claim[0]].append(mention)
        searched = {claim: topic | dict.fromkeys(keywords(claim.text), 1.0) for claim in claims}
        matches = {claim: self.index.matches(weights, MATCHES * 6) for claim, weights in searched.items()}
        affinity = _affinity(matches.values())
        named = {
            claim: [offer for mention in by_claim[claim.start] for offer in self._named(claim, mention, files)]
            for claim in claims
        }
        # The steps of a function are often told in claims that do not repeat its name.
        subjects = {snippet for found in named.values() for snippet, _ in found}
        for claim in claims:
            weighed = [
                (stretch, min(share, 1.0) * _weight(stretch, files) * affinity[stretch.path])
                for stretch, share in matches[claim]
            ]
            weighed = [(stretch, worth * IN_SUBJECT if stretch in subjects else worth) for stretch, worth in weighed]
            best = [pair for pair in sorted(weighed, key=lambda pair: -pair[1])[:MATCHES] if pair[1] >= WORDS_FLOOR]
            for snippet, worth in (*named[claim], *self._by_title(claim), *best):
                offers.add(claim, snippet, worth)
        return offers

    def is_gone(self, note: str, name: str) -> bool:
        """From the whole checkout: a file may be gone from one folder alone."""
        return any(key[:2] == (note, name) for key in self._stale) and not self._checkout.ending_in(name)

    def why_gone(self, note: str, old: str, new: str) -> list[Snippet]:
        """What shows that the code has lost the names that a change takes out of a note."""
        lost = {
            name: stale.finding
            for (path, name, _), stale in self._stale.items()
            if path == note and name in old and name not in new
            if stale.text in " ".join(old.split()) or not self._checkout.ending_in(name)
        }
        offers = [offer for name in lost for offer in (*self._gone(name, lost[name]), *self._alike(name))]
        return list(dict.fromkeys(snippet for snippet, _ in offers))

    def _finding(self, note: str, mention: Mention) -> Finding | None:
        stale = self._stale.get((note, mention.name, mention.claim))
        return stale.finding if stale else None

    def _mentions(self, part: Part) -> list[Mention]:
        return [mention for mention in self.names.mentions[part.note] if part.holds(mention.start)]

    def _named(self, claim: Claim, mention: Mention, files: set[str]) -> Iterator[Offer]:
        name = mention.name
        if finding := self._finding(claim.note, mention):
            yield from self._gone(name, finding)
        elif not mention.past and (removal := self._waning(mention)):
            new = successor(name, removal)
            words = f"{name}: most of its uses went in {removal.commit}" + (f", for {new}" if new else "")
            yield Snippet(FACT, "", self.index.redact(words)), DEFINITION
            yield from self._history(name, removal, new)
        if not (mention.past or self.names.live_uses(name)) and mention.kind == WORD:
            yield from self._absent(mention, is_known=finding is not None)
        if mention.kind == PATH:
            yield from self._path(mention)
        if mention.kind == TASK:
            runners = self.names.runners(mention.owner)
            yield from self._at([use for use in self.names.live_uses(name) if use.path in runners][:2], DEFINITION)
        elif is_shaped(name) or f"{name}(" in mention.phrase or (name.istitle() and mention.setting == SPAN):
            yield from self._identifier(mention, files, has_line_numbers=bool(_LINE_NUMBER.search(claim.text)))

    def _absent(self, mention: Mention, *, is_known: bool) -> Iterator[Offer]:
        """A name that the code lacks may be an example or another project's, which is for the model to judge."""
        name = mention.name
        if alike := list(self._alike(name)):
            yield from alike
        elif not is_known and not mention.example and (mention.phrase.rstrip("()") == name or mention.setting != SPAN):
            yield Snippet(FACT, "", self.index.redact(f"{name}: not in the code")), LISTING

    def _alike(self, name: str) -> Iterator[Offer]:
        if alike := [other for other in self.index.alike(name) if other != name]:
            yield Snippet(FACT, "", f"{name}: not in the code, which has {', '.join(alike)}"), GONE
            yield from self._definition_of(alike[0])

    def _gone(self, name: str, finding: Finding) -> Iterator[Offer]:
        yield Snippet(FACT, "", self.index.redact(f"{name}: {finding.why}")), GONE
        if finding.removal:
            yield from self._history(name, finding.removal, finding.new_name)

    def _history(self, name: str, removal: Removal, new_name: str) -> Iterator[Offer]:
        hunk = removal.hunks[0]
        if self._checkout.may_quote(hunk.path):
            yield hunk_about(name, hunk, self.index.redact("\n".join(line[1:] for line in hunk.lines))), HUNK
        if new_name:
            yield from self._definition_of(new_name)

    def _definition_of(self, name: str) -> Iterator[Offer]:
        for use in _definitions_first(self._uses_of(name))[:1]:
            yield from self._whole(use, DEFINITION)

    def _whole(self, use: Use, worth: float) -> Iterator[Offer]:
        """A definition's first stretch, and for less each of its next ones."""
        for place, stretch in enumerate(self.index.starting_at(use)[:BODY_STRETCHES]):
            yield stretch, worth * _weight(stretch, set()) * (BODY / sqrt(place) if place else 1.0)

    def _waning(self, mention: Mention) -> Removal | None:
        """The commit that took most uses of a name, where some remain: an old reader, say, or a migration."""
        removals = self.names.removals.get(mention.name, [])
        if not (removals and is_shaped(mention.name)):
            return None
        removal = max(removals, key=lambda removal: removal.lost)
        left = len(self.names.live_uses(mention.name))
        if removal.lost < max(left, 2):
            return None
        return removal if left else chief(removals)

    def _identifier(self, mention: Mention, files: set[str], *, has_line_numbers: bool) -> Iterator[Offer]:
        uses = _definitions_first(self.names.live_uses(mention.name), files)
        definitions = [use for use in uses if use.definition and not is_test(use.path)][:2] or uses[:1]
        for rank, use in enumerate(definitions, 1):
            yield from self._whole(use, DEFINITION / rank)
        callers = [use for use in uses if use not in definitions and not is_test(use.path)]
        yield from self._at(callers[:2], CALLER)
        for constant in self._constants_beside([*definitions, *callers[:2]], mention.name):
            yield from self._at([use for use in self._uses_of(constant) if use.definition][:1], LISTING)
        if definitions and definitions[0].definition and not callers and not is_test(definitions[0].path):
            yield Snippet(FACT, "", f"{mention.name}: it is declared, but only tests use it, or nothing does"), BODY
        if definitions and has_line_numbers:
            where = f"{definitions[0].path}:{self.index.line_of(definitions[0])}"
            yield Snippet(FACT, "", f"{mention.name}: it is declared at {where}"), GONE

    def _constants_beside(self, uses: list[Use], name: str) -> list[str]:
        """A setting's default is often a constant that stands on the line which reads it."""
        lines = ("".join(line_around(self._checkout.code[use.path], use.start, use.start)) for use in uses)
        return [found for found in dict.fromkeys(_CONSTANT.findall(" ".join(lines))) if found != name][:2]

    def _by_title(self, claim: Claim) -> Iterator[Offer]:
        """The opening of a top-level file that the claim names as a word, such as LICENSE or Dockerfile."""
        words = keywords(claim.text).keys()
        for path in sorted(self._checkout.children[""]):
            if is_manifest(path) and path in self._checkout.code and "." not in path and words & keywords(path).keys():
                yield from ((stretch, DEFINITION) for stretch in self.index.stretches(path)[:1])

    def _path(self, mention: Mention) -> Iterator[Offer]:
        path = mention.path
        known = self._checkout.ending_in(path)
        for place in known[:2]:
            if place in self._checkout.children:
                yield listing(self._checkout, place), LISTING / len(known)
            elif place in self._checkout.code:
                first = self.index.stretches(place)[:3]
                yield from ((stretch, BODY / 2 / len(known)) for stretch in first if is_manifest(place))
        if not known:  # the program may make it when it runs
            uses = _definitions_first(self.names.uses(mention.name.rstrip("/")))
            yield from self._at([use for use in uses if use.path == uses[0].path][:3], DEFINITION)
            # The nearest folder that is there shows the names close to it.
            while path and not known:
                path = path.rpartition("/")[0]
                known = [folder for folder in self._checkout.ending_in(path) if folder in self._checkout.children]
            if len(known) == 1 or mention.name.endswith("/") or mention.name.startswith("."):
                yield listing(self._checkout, known[0] if known else ""), LISTING

    def _at(self, uses: list[Use], worth: float) -> Iterator[Offer]:
        return ((stretch, worth) for use in uses for stretch in self.index.starting_at(use)[:1])


def _definitions_first(uses: list[Use], files: Container[str] = ()) -> list[Use]:
    return sorted(
        uses,
        key=lambda use: (
            use.comment,
            is_test(use.path),
            not use.definition,
            use.path not in files,
            use.path.endswith(_DATA),
        ),
    )


def _affinity(matches: Iterable[list[Offer]]) -> dict[str, float]:
    """From 0.6 to 1.2 for each file: a file that matches many of a part's claims is likely to be its subject."""
    totals: dict[str, float] = defaultdict(float)
    for found in matches:
        for path, share in {stretch.path: share for stretch, share in reversed(found)}.items():
            totals[path] += share
    most = max(totals.values(), default=1.0)
    return {path: 0.6 + 0.6 * total / most for path, total in totals.items()}


def _weight(stretch: Snippet, named_files: set[str]) -> float:
    weight = IN_NAMED_FILE if stretch.path in named_files or is_manifest(stretch.path) else 1.0
    if is_test(stretch.path) and stretch.path not in named_files:
        weight *= IN_TEST
    if stretch.kind == FILE and _CHANGE.search(stretch.text):
        weight *= TELLS_OF_CHANGE
    return weight
