"""Choosing the sections that a run checks, and gathering the turns and the code for each."""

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
from hippo.dream.turn_excerpts import beside_code, in_context
from hippo.dream.turn_search import TurnMatch, TurnSearch
from hippo.notes.claims import Claim, claims_of
from hippo.notes.note_files import NoteFile
from hippo.review.evidence import Excerpt, ProjectTurns
from hippo.settings.config import Config, Workspace
from hippo.settings.home import Home
from hippo.stale.find import Names
from hippo.system.errors import Progress, no_progress

# Shares of `dream_max_tokens`. The remainder pays for instructions, replies, reviews and requests for more code.
SHOWN_SHARE = 0.49  # for the sections with their code
MOST_SHOWN = 0.63  # the same, where long notes would otherwise get less than LEAST_CODE
TURNS_SHARE = 0.03  # for turns, where there is code as well
FILLED_SHARE = 0.35  # in a short history, sections, code and turns may together use this; reviews need the rest
# Tokens of code for each token of the sections.
LEAST_CODE = 1.1
USUAL_CODE = 2.5
MOST_CODE = 12  # for any single section
LABEL_TOKENS = 40  # added to each section's size
SMALL_RUN = 12_000  # tokens of code that may be shown however short the sections are
DOUBTED = 1.3  # multiplies the value of snippets for a section that uses a name which is gone from the code
MANY_TURNS = 2000  # in a checkout with more new turns than this, only the person's own are searched
NEWS = 4  # a section is checked again if any of its NEWS best snippets was not a candidate last time


@dataclass
class SectionEvidence:
    """A section with the turns and the code that bear on it. Outside git there is one for each claim."""

    section: DreamSection
    claims: list[Claim]
    excerpts: list[Excerpt] = field(default_factory=list)  # the most useful first
    code: list[Snippet] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # names in the section that are no longer in the code
    asked: list[str] = field(default_factory=list)  # the claims for which the proposer asked for more code
    occasion: str = "new turns"
    last_check: LastCheck | None = None

    @property
    def why(self) -> str:
        return f"names {', '.join(self.doubts[:3])}" if self.doubts else self.occasion


class Gatherer:
    """Holds a run's notes, sections and claims, and searches the turns and the checkout for them."""

    def __init__(
        self,
        home: Home,
        workspace: Workspace,
        notes: list[NoteFile],
        turns: ProjectTurns,
        window: TurnWindow,
        checked: CheckedSections,
    ) -> None:
        self.notes = {note.path: note for note in notes}
        self.turns = turns
        self.window = window
        self.checked = checked
        self.redact: Callable[[str], str] = home.redactor().redact
        self.sections: dict[DreamSection, list[Claim]] = {}
        for note in notes:
            self.sections |= _claims_by_section(note, sections_of(note, home.config.dream_prompt_tokens))
        self.claims = [claim for claims in self.sections.values() for claim in claims]
        self.put_off: list[DreamSection] = []  # sections left for a later run, as `dream_max_tokens` has no room
        self._home = home
        self._workspace = workspace

    @cached_property
    def turn_search(self) -> TurnSearch:
        return TurnSearch(self._home, self.turns, self.claims)

    @cached_property
    def code(self) -> CodeSearch | None:
        """The search of the checkout. None outside git, and in a repository of nothing but prose."""
        checkout = open_checkout(self._workspace)
        if checkout is None or not checkout.code:
            return None
        return CodeSearch(Names(checkout, self.notes.values(), all_removals=True), CodeIndex(checkout, self.redact))

    def count_turns(self, start: WindowStart) -> int:
        return self.turns.history.select(self.turns.filters(*start)).count()

    def gather(self, notes: Iterable[str], progress: Progress = no_progress) -> list[SectionEvidence]:
        """The evidence for those sections of some notes that need a check."""
        wanted = set(notes)
        sections = [section for section, claims in self.sections.items() if claims and section.note in wanted]
        progress("Reading the checkout", 0, 0)
        return self._by_section(sections, self.code, progress) if self.code else self._by_claim(sections, progress)

    def _by_claim(self, sections: list[DreamSection], progress: Progress) -> list[SectionEvidence]:
        """Gather turns alone. Claims that have waited longest come first, then those with the strongest evidence."""
        found = self._matches(sections, progress)
        strongest = defaultdict[str, float](float)
        for claim, matches in found.items():
            strongest[claim.note] = max(strongest[claim.note], round(matches[0].score, 1))
        gathered = [
            SectionEvidence(section, [claim], in_context(found[claim], self.turns))
            for section in sections
            for claim in self.sections[section]
            if claim in found
        ]
        return sorted(
            gathered, key=lambda evidence: (self.window.start_of(evidence.claims[0]), -strongest[evidence.section.note])
        )

    def _by_section(self, sections: list[DreamSection], code: CodeSearch, progress: Progress) -> list[SectionEvidence]:
        """Gather code and turns, in the notes' own order, as the code for one section often bears on the next."""
        doubts = {section: code.doubts(section) for section in sections}
        urgent = sorted(sections, key=lambda section: (section.key in self.checked.parts, -len(doubts[section])))
        candidates = self._changed(urgent, code, progress)
        found = self._matches([section for section in sections if section not in self.put_off], progress)
        said = beside_code(
            found, self.turns, self._room_for_turns(candidates), only_speech=self._is_long(self.window.start)
        )
        gathered = []
        for section in sections:
            excerpts = [excerpt for claim in self.sections[section] for excerpt in said.get(claim, ())]
            evidence = SectionEvidence(section, self.sections[section], excerpts, doubts=doubts[section])
            if section in candidates:
                evidence.occasion = "its code changed" if section.key in self.checked.parts else "new or edited"
            if excerpts or section in candidates:
                gathered.append(evidence)
        candidates |= {
            evidence.section: code.candidates(evidence.section, evidence.claims)
            for evidence in gathered
            if evidence.section not in candidates
        }
        _share_out(gathered, candidates, self._home.config)
        for evidence in gathered:
            shown = (snippet for snippet in evidence.code if snippet.kind == FILE)
            evidence.last_check = LastCheck(
                code.names.checkout.digest, _keys(shown), _keys(candidates[evidence.section].worth)
            )
        return gathered

    def _is_long(self, start: WindowStart) -> bool:
        return self.count_turns(start) > MANY_TURNS

    def _room_for_turns(self, sections: Iterable[DreamSection]) -> float:
        """The token budget for turns: a small share, plus what the code leaves unused if the history is short."""
        config = self._home.config
        room = max(config.dream_max_tokens * TURNS_SHARE, config.dream_prompt_tokens / 4)
        if self._is_long(self.window.start):
            return room
        return max(room, config.dream_max_tokens * FILLED_SHARE - (1 + USUAL_CODE) * _size(sections))

    def _changed(
        self, sections: list[DreamSection], code: CodeSearch, progress: Progress
    ) -> dict[DreamSection, CodeCandidates]:
        """The sections whose text or code has changed since they were checked, as many as the cap on tokens holds."""
        room = self._home.config.dream_max_tokens * MOST_SHOWN
        digest = code.names.checkout.digest
        changed = {}
        for done, section in enumerate(sections):
            last_check = self.checked.parts.get(section.key)
            if last_check and last_check.checkout == digest:
                continue
            if room <= 0:
                self.put_off.append(section)
                continue
            progress("Searching the code", done, len(sections))
            candidates = code.candidates(section, self.sections[section])
            if candidates.worth and (last_check is None or _differs(last_check, candidates, code.index)):
                changed[section] = candidates
                room -= (1 + LEAST_CODE) * _size([section])
            else:
                self.checked.parts[section.key] = replace(last_check or LastCheck(""), checkout=digest)
        return changed

    def _matches(self, sections: list[DreamSection], progress: Progress) -> dict[Claim, list[TurnMatch]]:
        """The claims that some turn in their window may bear on."""
        by_start: dict[WindowStart, list[Claim]] = defaultdict(list)
        for section in sections:
            for claim in self.sections[section]:
                by_start[self.window.start_of(claim)].append(claim)
        found = {}
        for start, claims in sorted(by_start.items()):
            if not self.count_turns(start):
                continue
            filters = self.turns.filters(*start)
            if self.code and self._is_long(start):
                filters = filters._replace(role="user")
            for done, matches in enumerate(self.turn_search.find(claims, filters)):
                progress("Searching the turns", done, len(claims))
                if matches:
                    found[claims[done]] = matches
        return found


def _claims_by_section(note: NoteFile, sections: list[DreamSection]) -> dict[DreamSection, list[Claim]]:
    grouped: dict[DreamSection, list[Claim]] = {section: [] for section in sections}
    for claim in claims_of(note.path, note.title, note.text, note.body_start):
        section = sections[bisect_right(sections, claim.start, key=lambda section: section.start) - 1]
        grouped[section].append(replace(claim, section=section.key))
    return grouped


def _share_out(gathered: list[SectionEvidence], candidates: dict[DreamSection, CodeCandidates], config: Config) -> None:
    """Divide the run's token budget for code among the sections, taking the most valuable snippets first.

    Neighbouring sections mostly share a prompt, so a snippet that both want is counted once.
    """
    size = _size(evidence.section for evidence in gathered)
    tokens = min(config.dream_max_tokens * SHOWN_SHARE - size, size * USUAL_CODE)
    tokens = max(tokens, size * LEAST_CODE, SMALL_RUN)
    bids = []
    paid = set()
    before = 0
    for evidence in gathered:
        # Estimate which prompt the section will land in.
        prompt = before * (size + tokens) // (size * config.dream_prompt_tokens / 2)
        before += _size([evidence.section])
        for snippet, gain in candidates[evidence.section].ranked(
            max(MOST_CODE * _size([evidence.section]), SMALL_RUN / 10)
        ):
            bids.append((gain * DOUBTED if evidence.doubts else gain, prompt, snippet, evidence))
    for _, prompt, snippet, evidence in sorted(bids, key=lambda bid: -bid[0]):
        cost = 0 if (prompt, snippet) in paid else snippet.tokens
        if cost <= tokens:
            evidence.code.append(snippet)
            paid.add((prompt, snippet))
            tokens -= cost


def _size(sections: Iterable[DreamSection]) -> int:
    return sum(section.tokens + LABEL_TOKENS for section in sections)


def _differs(last_check: LastCheck, candidates: CodeCandidates, index: CodeIndex) -> bool:
    """Whether code that was shown at the last check has changed, or one of the best candidates is new."""
    best = sorted(candidates.worth, key=lambda snippet: -max(candidates.worth[snippet].values()))[:NEWS]
    return not (
        index.keys.issuperset(last_check.shown.split()) and all(snippet.key in last_check.offered for snippet in best)
    )


def _keys(snippets: Iterable[Snippet]) -> str:
    return " ".join(snippet.key for snippet in snippets)
