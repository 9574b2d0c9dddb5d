"""The evidence on each name in a note: where the code declares and uses it, or how it went."""

import re
from collections.abc import Container, Iterator
from functools import cache
from math import sqrt

from hippo.checkout.past import Removal, chief, successor
from hippo.checkout.source import declares, is_manifest, is_test, line_around
from hippo.checkout.tracked import Use
from hippo.dream.evidence.code_index import CodeIndex
from hippo.dream.evidence.snippets import FACT, FEW, CodeCandidate, Snippet, hunk_about, listing
from hippo.notes.claims import Claim
from hippo.stale.find import Names, Staleness
from hippo.stale.mentions import FLAG, PATH, PROSE, SPAN, TASK, WORD, Mention, is_shaped

# How much each kind of evidence is worth to the claim that it bears on.
GONE, HUNK, DEFINITION, LISTING, BODY, CALLER = 3.0, 1.2, 1.0, 0.7, 0.4, 0.4
BODY_STRETCHES = 20
WEIGHED = 60  # uses of a name
_LINE_NUMBER = re.compile(r"\w\.[a-z]+:\d+`|\blines? ~?\d")
_DATA = (".json", ".yml", ".yaml", ".html", ".example")  # their keys look like definitions


class ByName:
    def __init__(self, names: Names, index: CodeIndex) -> None:
        self._names = names
        self._index = index
        self._checkout = names.checkout
        self._uses_of = cache(lambda name: names.checkout.uses([name]).get(name, []))
        self._stale = {(stale.note, stale.mention.name, stale.mention.claim): stale.finding for stale in names.stale}

    def candidates(
        self, claim: Claim, mention: Mention, files: set[str], fit: dict[Snippet, float]
    ) -> Iterator[CodeCandidate]:
        """`files` are those that the section names, and `fit` says how well stretches match the claim's words."""
        name = mention.name
        yield from self._loss(claim.note, mention)
        if not (mention.past or self._finding(claim.note, mention)) and (removal := self._waning(mention)):
            yield from self._waned(name, removal)
        if mention.kind == PATH:
            yield from self._path(mention)
        if mention.kind == TASK:
            uses = [use for use in self._names.live_uses(name) if use.path in self._names.runners(mention.owner)]
            yield from self._index.at(_definitions_first(uses)[:2], DEFINITION)
        elif mention.kind == FLAG:
            yield from self._index.at(self.ranked(self._names.spelt_uses(mention), fit, files)[:2], LISTING)
        elif is_shaped(name) or f"{name}(" in mention.phrase or (name[0].isupper() and mention.setting != PROSE):
            uses = self.ranked(self._names.live_uses(name), fit, files)
            # A name that is declared all over, such as `className`, points to no place.
            sureness = min(1.0, sqrt(FEW / max(self._declarations(uses), 1)))
            for snippet, worth in self._identifier(mention, uses):
                yield snippet, worth * sureness
            if _LINE_NUMBER.search(claim.text):
                yield from self._line_numbers(name, [use for use in uses if not is_test(use.path)][:FEW])

    def is_doubted(self, note: str, mention: Mention) -> bool:
        return not mention.past and bool(self._finding(note, mention) or self._waning(mention))

    def is_gone(self, note: str, name: str) -> bool:
        """From the whole checkout: a file may be gone from one folder alone."""
        return any(key[:2] == (note, name) for key in self._stale) and not self._checkout.ending_in(name)

    def why_gone(self, note: str, old: str, new: str) -> list[Snippet]:
        """What shows that the code lacks the names that a change takes out of a note."""
        text = next(each.text for each in self._names.notes if each.path == note)
        lost = [
            mention
            for mention in self._names.mentions[note]
            if mention.name in old and mention.name not in new
            if text[slice(*mention.claim)] in old or self.is_gone(note, mention.name)
        ]
        return list(dict.fromkeys(snippet for mention in lost for snippet, _ in self._loss(note, mention)))

    def _finding(self, note: str, mention: Mention) -> Staleness | None:
        return self._stale.get((note, mention.name, mention.claim))

    def _fact(self, name: str, words: str) -> Snippet:
        return Snippet(FACT, "", self._index.redact(f"{name}: {words}"))

    def _loss(self, note: str, mention: Mention) -> Iterator[CodeCandidate]:
        """A name that the code never had may be an example or another project's, which is for the model to judge."""
        name, finding = mention.name, self._finding(note, mention)
        if finding:
            yield from self._gone(name, finding)
        if mention.kind != WORD or mention.past or self._names.has(mention):
            return
        stands_alone = mention.phrase.rstrip("()") == name if mention.setting == SPAN else is_shaped(name)
        if alike := [other for other in self._index.alike(name) if other != name]:
            yield self._fact(name, f"not in the code, which has {', '.join(alike)}"), GONE
            yield from self._definition_of(alike[0])
        elif not finding and stands_alone and (mention.listed or not mention.example):
            yield self._fact(name, "not in the code"), LISTING

    def _gone(self, name: str, finding: Staleness) -> Iterator[CodeCandidate]:
        yield self._fact(name, finding.why), GONE
        if finding.removal:
            yield from self._history(name, finding.removal, finding.new_name)

    def _waning(self, mention: Mention) -> Removal | None:
        """The commit that took most uses of a name, where some remain: an old reader, say, or a migration."""
        removals = self._names.removals.get(mention.name, [])
        if not (removals and is_shaped(mention.name)):
            return None
        removal = max(removals, key=lambda removal: removal.lost)
        left = len(self._names.live_uses(mention.name))
        if removal.lost < max(left, 2):
            return None
        return removal if left else chief(removals)

    def _waned(self, name: str, removal: Removal) -> Iterator[CodeCandidate]:
        new, left = successor(name, removal), [use for use in self._names.live_uses(name) if not is_test(use.path)]
        words = f"most of its uses went in {removal.commit}" + (f", for {new}" if new else "")
        if len({use.path for use in left}) == 1:
            words += f"; tests aside, only {left[0].path} has it today, {len(left)} times"
        yield self._fact(name, words), DEFINITION
        yield from self._history(name, removal, new)

    def _history(self, name: str, removal: Removal, new_name: str) -> Iterator[CodeCandidate]:
        if self._checkout.may_quote(removal.hunks[0].path):
            yield hunk_about(name, removal.hunks[0], self._index.redact), HUNK
        if new_name:
            yield from self._definition_of(new_name)

    def _definition_of(self, name: str) -> Iterator[CodeCandidate]:
        for use in _definitions_first(self._uses_of(name))[:1]:
            yield from self._whole(use, DEFINITION)

    def _whole(self, use: Use, worth: float) -> Iterator[CodeCandidate]:
        """A definition's first stretch, and for less each of its next ones."""
        worth = worth / 2 if is_test(use.path) else worth
        for place, stretch in enumerate(self._index.starting_at(use)[:BODY_STRETCHES]):
            yield stretch, worth * BODY / sqrt(place) if place else worth

    def ranked(self, uses: list[Use], fit: dict[Snippet, float], files: Container[str] = ()) -> list[Use]:
        """Definitions first, and of those a type's or a function's before a field's; then by their fit to a claim."""

        def share(use: Use) -> tuple[bool, float]:
            before, _ = line_around(self._checkout.code[use.path], use.start, use.start)
            return declares(before), sum(fit.get(stretch, 0.0) for stretch, _ in self._index.at([use], 0))

        return _definitions_first(sorted(_definitions_first(uses, files)[:WEIGHED], key=share, reverse=True), files)

    def _declarations(self, uses: list[Use]) -> int:
        """Fields count only where no type or function has the name."""
        places = [use for use in uses if use.definition and not is_test(use.path)]
        befores = (line_around(self._checkout.code[use.path], use.start, use.start)[0] for use in places)
        return sum(map(declares, befores)) or len(places)

    def _identifier(self, mention: Mention, uses: list[Use]) -> Iterator[CodeCandidate]:
        product = [use for use in uses if not is_test(use.path)]
        definitions = [use for use in product if use.definition][:2] if mention.kind == WORD else []
        for rank, use in enumerate(definitions, 1):
            yield from self._whole(use, DEFINITION / rank)
        callers = [use for use in product if use not in definitions]
        # A setting is declared in an example of settings, and gets its default where the code reads it.
        readers = [use for use in callers if _reads_a_setting(self._checkout.code[use.path], use)]
        yield from self._index.at(readers[:2], GONE / 2)
        yield from self._index.at(callers[:2] if product else uses[:1], CALLER if definitions else LISTING)
        if definitions and len(product) == 1:
            words = f"{product[0].path} declares it, but only tests use it, or nothing does"
            yield self._fact(mention.name, words), LISTING

    def _line_numbers(self, name: str, uses: list[Use]) -> Iterator[CodeCandidate]:
        for use in uses:
            verb = "declared" if use.definition else "used"
            yield self._fact(name, f"it is {verb} at {use.path}:{self._index.line_of(use)}"), GONE

    def _path(self, mention: Mention) -> Iterator[CodeCandidate]:
        checkout, path = self._checkout, mention.path
        known = checkout.ending_in(path)
        for place in known[:2]:
            if place in checkout.children:
                yield listing(checkout, place), LISTING / len(known)
            elif place in checkout.code and is_manifest(place):
                yield from ((each, BODY / len(known)) for each in self._index.stretches(place)[:BODY_STRETCHES])
        if known:
            return
        yield from self._made_at_run_time(mention.name.rstrip("/"))
        # The nearest folder that is there shows the names close to it.
        while path and not known:
            path = path.rpartition("/")[0]
            known = [folder for folder in checkout.ending_in(path) if folder in checkout.children]
        if len(known) == 1 or mention.name.endswith("/") or mention.name.startswith("."):
            yield listing(checkout, known[0] if known else ""), LISTING

    def _made_at_run_time(self, path: str) -> Iterator[CodeCandidate]:
        """Where the code spells the path out, and where it uses a constant that holds it."""
        uses = _definitions_first(self._names.uses(path))
        yield from self._index.at([use for use in uses if use.path == uses[0].path][:3], DEFINITION)
        for use in uses[:FEW]:
            before, _ = line_around(self._checkout.code[use.path], use.start, use.start)
            for constant in filter(self._index.constants.__contains__, re.findall(r"(\w+) *= *.$", before)):
                users = [other for other in _definitions_first(self._uses_of(constant)) if not other.definition]
                for user in users[:2]:
                    yield from self._whole(user, LISTING)


def _reads_a_setting(text: str, use: Use) -> bool:
    return re.search(r"(?i)env(?:iron)?\w*(?:\.get)?\W{1,2}$", text[max(use.start - 20, 0) : use.start]) is not None


def _definitions_first(uses: list[Use], files: Container[str] = ()) -> list[Use]:
    def rank(use: Use) -> tuple[bool, ...]:
        return use.comment, is_test(use.path), not use.definition, use.path not in files, use.path.endswith(_DATA)

    return sorted(uses, key=rank)
