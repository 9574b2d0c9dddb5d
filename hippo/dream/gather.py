"""Gathering: what a run should look at, each with its evidence, the likeliest to be stale first."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from hippo.checkout.tracked import open_checkout
from hippo.dream.evidence.code_index import CodeIndex
from hippo.dream.evidence.code_search import CodeSearch
from hippo.dream.evidence.snippets import FILE, CodeCandidates, Snippet
from hippo.dream.sections import DreamSection, sections_of
from hippo.dream.state import CheckedSections, LastCheck, TurnWindow, WindowStart
from hippo.dream.turn_excerpts import deciding, in_context
from hippo.dream.turn_search import TurnMatch, TurnSearch
from hippo.home import Home
from hippo.notes.claims import Claim, claims_of
from hippo.notes.note_files import NoteFile
from hippo.progress import Progress, no_progress
from hippo.review.evidence import Excerpt, ProjectTurns
from hippo.settings import Config, Workspace
from hippo.stale.find import Names

# Shares of `dream_max_tokens`. What they leave is for instructions, replies, reviews and a second look.
SHOWN_SHARE, MOST_SHOWN = 0.49, 0.63  # the parts with their code; and where long notes need that for the least code
TURNS_SHARE = 0.03  # turns, where there is code as well
FILLED_SHARE = 0.35  # a short history's turns may fill the prompts up to here; more would crowd out the reviews
LEAST_CODE, USUAL_CODE, MOST_CODE = 1.1, 2.5, 12  # tokens of code for each token of the parts; the most is for one
SHORT_PART = 40  # tokens added to each part's size, for its label
SMALL_RUN = 12_000  # tokens of code that may be shown however short the parts
DOUBTED = 1.3  # what evidence is worth beside a part that names something gone
MANY_TURNS = 2000  # beyond this, only what people said is searched beside the code: little else would be shown
NEWS = 4  # so many of a part's best snippets are compared with those weighed last time


@dataclass
class SectionEvidence:
    """A part with the code that bears on it. Outside git it is one claim, and its part is not shown as such."""

    part: DreamSection
    claims: list[Claim]
    excerpts: list[Excerpt] = field(default_factory=list)  # the least needed last
    code: list[Snippet] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # names that the code has lost
    asked: list[str] = field(default_factory=list)  # in a second look, the claims that the proposer asked about
    occasion: str = "new turns"
    look: LastCheck | None = None

    @property
    def why(self) -> str:
        return f"names {', '.join(self.doubts[:3])}" if self.doubts else self.occasion


class Gatherer:
    def __init__(
        self,
        home: Home,
        workspace: Workspace,
        notes: list[NoteFile],
        turns: ProjectTurns,
        window: TurnWindow,
        seen: CheckedSections,
    ) -> None:
        self.notes = {note.path: note for note in notes}
        self.turns = turns
        self.window = window
        self.seen = seen
        self.redact: Callable[[str], str] = home.redactor().redact
        self.parts: dict[DreamSection, list[Claim]] = {}
        for note in notes:
            self.parts |= _claims_by_part(note, sections_of(note, home.config.dream_prompt_tokens))
        self.claims = [claim for claims in self.parts.values() for claim in claims]
        self.put_off: list[DreamSection] = []  # more than this run's cap could hold
        self._home = home
        self._workspace = workspace

    @cached_property
    def finder(self) -> TurnSearch:
        return TurnSearch(self._home, self.turns, self.claims)

    @cached_property
    def code(self) -> CodeSearch | None:
        """None outside git, and in a repository of nothing but prose."""
        checkout = open_checkout(self._workspace)
        if checkout is None or not checkout.code:
            return None
        return CodeSearch(Names(checkout, self.notes.values(), all_removals=True), CodeIndex(checkout, self.redact))

    def count_turns(self, start: WindowStart) -> int:
        return self.turns.history.select(self.turns.filters(*start)).count()

    def cases(self, notes: Iterable[str], progress: Progress = no_progress) -> list[SectionEvidence]:
        wanted = set(notes)
        parts = [part for part, claims in self.parts.items() if claims and part.note in wanted]
        progress("Reading the checkout", 0, 0)
        return self._by_part(parts, self.code, progress) if self.code else self._by_claim(parts, progress)

    def _by_claim(self, parts: list[DreamSection], progress: Progress) -> list[SectionEvidence]:
        """Claims that have waited longest come first, so that a cap starves none; then the strongest evidence."""
        found, strongest = self._matches(parts, progress), defaultdict[str, float](float)
        for claim, matches in found.items():
            strongest[claim.note] = max(strongest[claim.note], round(matches[0].score, 1))
        cases = [
            SectionEvidence(part, [claim], in_context(found[claim], self.turns))
            for part in parts
            for claim in self.parts[part]
            if claim in found
        ]
        return sorted(cases, key=lambda case: (self.window.start_of(case.claims[0]), -strongest[case.part.note]))

    def _by_part(self, parts: list[DreamSection], code: CodeSearch, progress: Progress) -> list[SectionEvidence]:
        """In the notes' own order, as the code for one section often bears on the next."""
        doubts = {part: code.doubts(part) for part in parts}
        urgent = sorted(parts, key=lambda part: (part.key in self.seen.parts, -len(doubts[part])))
        offers = self._changed(urgent, code, progress)
        found = self._matches([part for part in parts if part not in self.put_off], progress)
        said = deciding(found, self.turns, self._room_for_turns(offers), only_speech=self._is_long(self.window.start))
        cases = []
        for part in parts:
            excerpts = [excerpt for claim in self.parts[part] for excerpt in said.get(claim, ())]
            case = SectionEvidence(part, self.parts[part], excerpts, doubts=doubts[part])
            if part in offers:
                case.occasion = "its code changed" if part.key in self.seen.parts else "new or edited"
            if excerpts or part in offers:
                cases.append(case)
        offers |= {case.part: code.offers(case.part, case.claims) for case in cases if case.part not in offers}
        _share_out(cases, offers, self._home.config)
        for case in cases:
            shown = (snippet for snippet in case.code if snippet.kind == FILE)
            case.look = LastCheck(code.names.checkout.digest, _keys(shown), _keys(offers[case.part].worth))
        return cases

    def _is_long(self, start: WindowStart) -> bool:
        return self.count_turns(start) > MANY_TURNS

    def _room_for_turns(self, parts: Iterable[DreamSection]) -> float:
        """A small share, and in a short history also what the code does not need."""
        config = self._home.config
        room = max(config.dream_max_tokens * TURNS_SHARE, config.dream_prompt_tokens / 4)
        if self._is_long(self.window.start):
            return room
        return max(room, config.dream_max_tokens * FILLED_SHARE - (1 + USUAL_CODE) * _size(parts))

    def _changed(
        self, parts: list[DreamSection], code: CodeSearch, progress: Progress
    ) -> dict[DreamSection, CodeCandidates]:
        """The parts whose text or code has changed since they were checked, as many as the cap on tokens holds."""
        room, digest = self._home.config.dream_max_tokens * MOST_SHOWN, code.names.checkout.digest
        changed = {}
        for done, part in enumerate(parts):
            look = self.seen.parts.get(part.key)
            if look and look.checkout == digest:
                continue
            if room <= 0:
                self.put_off.append(part)
                continue
            progress("Searching the code", done, len(parts))
            offers = code.offers(part, self.parts[part])
            if offers.worth and (look is None or _differs(look, offers, code.index)):
                changed[part] = offers
                room -= (1 + LEAST_CODE) * _size([part])
            else:
                self.seen.parts[part.key] = replace(look or LastCheck(""), checkout=digest)
        return changed

    def _matches(self, parts: list[DreamSection], progress: Progress) -> dict[Claim, list[TurnMatch]]:
        """The claims that some turn in their window may bear on."""
        by_start: dict[WindowStart, list[Claim]] = defaultdict(list)
        for part in parts:
            for claim in self.parts[part]:
                by_start[self.window.start_of(claim)].append(claim)
        found = {}
        for start, claims in sorted(by_start.items()):
            if not self.count_turns(start):
                continue
            filters = self.turns.filters(*start)
            if self.code and self._is_long(start):
                filters = filters._replace(role="user")
            for done, matches in enumerate(self.finder.find(claims, filters)):
                progress("Searching the turns", done, len(claims))
                if matches:
                    found[claims[done]] = matches
        return found


def _claims_by_part(note: NoteFile, parts: list[DreamSection]) -> dict[DreamSection, list[Claim]]:
    grouped: dict[DreamSection, list[Claim]] = {part: [] for part in parts}
    for claim in claims_of(note.path, note.title, note.text, note.body_start):
        part = parts[bisect_right(parts, claim.start, key=lambda part: part.start) - 1]
        grouped[part].append(replace(claim, part=part.key))
    return grouped


def _share_out(cases: list[SectionEvidence], offers: dict[DreamSection, CodeCandidates], config: Config) -> None:
    """The tokens go wherever they are worth most. Neighbours mostly share a prompt, and so pay once for a snippet."""
    size = _size(case.part for case in cases)
    tokens = min(config.dream_max_tokens * SHOWN_SHARE - size, size * USUAL_CODE)
    tokens, bids, paid, before = max(tokens, size * LEAST_CODE, SMALL_RUN), [], set(), 0
    for case in cases:
        prompt = before * (size + tokens) // (size * config.dream_prompt_tokens / 2)
        before += _size([case.part])
        for snippet, gain in offers[case.part].ranked(max(MOST_CODE * _size([case.part]), SMALL_RUN / 10)):
            bids.append((gain * DOUBTED if case.doubts else gain, prompt, snippet, case))
    for _, prompt, snippet, case in sorted(bids, key=lambda bid: -bid[0]):
        cost = 0 if (prompt, snippet) in paid else snippet.tokens
        if cost <= tokens:
            case.code.append(snippet)
            paid.add((prompt, snippet))
            tokens -= cost


def _size(parts: Iterable[DreamSection]) -> int:
    return sum(part.tokens + SHORT_PART for part in parts)


def _differs(look: LastCheck, offers: CodeCandidates, index: CodeIndex) -> bool:
    best = sorted(offers.worth, key=lambda snippet: -max(offers.worth[snippet].values()))[:NEWS]
    return not (index.keys.issuperset(look.shown.split()) and all(snippet.key in look.offered for snippet in best))


def _keys(snippets: Iterable[Snippet]) -> str:
    return " ".join(snippet.key for snippet in snippets)
