"""Choosing the sections that a run checks, and gathering the turns and the lost names for each."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from hippo.checkout.tracked import open_checkout
from hippo.dream.code import Code, is_source, line_digest
from hippo.dream.leads import Lead, Leads
from hippo.dream.looks import Look, Looker
from hippo.dream.sections import DreamSection, sections_of
from hippo.dream.state import CheckedSections, TurnWindow, WindowStart
from hippo.dream.turn_excerpts import beside_code, in_context, telling
from hippo.dream.turn_search import TurnMatch, TurnSearch
from hippo.notes.claims import Claim, claims_of
from hippo.notes.note_files import NoteFile
from hippo.review.evidence import Excerpt, ProjectTurns
from hippo.review.queue import ReviewQueue
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.stale.find import StaleName
from hippo.stale.mentions import mentions_of
from hippo.stale.survey import StaleSurvey, examine
from hippo.system.errors import Progress, no_progress

TURNS_SHARE = 0.125  # of `dream_prompt_tokens`, for a whole run's turns where there is code as well
FILLED_SHARE = 0.25  # of `dream_max_tokens`: in a short history, turns get what the sections leave of it
CHECK_COST = 3.7  # the tokens that checking a section against the code takes, for each of its own
MANY_TURNS = 2000  # in a checkout with more new turns than this, only the person's own are searched
MAX_TRIES = 3  # a section that so many checks in a row have left unsettled waits until something changes
NEW_TURNS = "new turns"
UNSETTLED = "not settled last time"


@dataclass
class SectionEvidence:
    """A section with the turns and the code that bear on it. Outside git there is one for each claim."""

    section: DreamSection
    claims: list[Claim]
    excerpts: list[Excerpt] = field(default_factory=list)  # the most useful first
    telling: list[Excerpt] = field(default_factory=list)  # the fewer turns that a model which looks is shown
    gone: list[StaleName] = field(default_factory=list)  # its names that the code had and lost
    hints: list[StaleName] = field(default_factory=list)  # its names that are only suspect
    looks: list[Look] = field(default_factory=list)  # earlier looks whose answers the model has yet to see
    occasion: str = NEW_TURNS
    tries: int = 0  # as in `LastCheck`

    @property
    def why(self) -> str:
        names = sorted({stale.name for stale in self.gone})
        return f"names {', '.join(names[:3])}" if names else self.occasion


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
        self.given_up: set[str] = set()  # the notes with a section that MAX_TRIES checks have left unsettled
        self._home = home
        self._workspace = workspace

    @cached_property
    def turn_search(self) -> TurnSearch:
        return TurnSearch(self._home, self.turns, self.claims)

    @cached_property
    def code(self) -> Code | None:
        """The checkout's code. None outside git, and in a repository of nothing but prose."""
        checkout = open_checkout(self._workspace)
        if checkout is None or not any(path not in self.notes and is_source(path) for path in checkout.files):
            return None
        return Code(checkout, self.redact)

    @cached_property
    def looker(self) -> Looker:
        assert self.code
        return Looker(self.code, self.notes)

    @cached_property
    def survey(self) -> StaleSurvey:
        return examine(self.code.checkout, list(self.notes.values())) if self.code else StaleSurvey()

    @cached_property
    def names(self) -> dict[DreamSection, list[str]]:
        """The names of code in each section, and those that took the place of its lost ones."""
        mentions = {path: mentions_of(note) for path, note in self.notes.items()}
        names = {}
        for section in self.sections:
            wanted = [each.name for each in mentions[section.note] if section.holds(each.start) and not each.past]
            wanted += [stale.new_name for stale in self._within(section, self.survey.claims) if stale.new_name]
            names[section] = list(dict.fromkeys(wanted))
        return names

    @cached_property
    def _leads(self) -> Leads:
        assert self.code
        gone = {stale.name for stale in (*self.survey.claims, *self.survey.hints)}
        return Leads(self.code, {name for names in self.names.values() for name in names}, gone)

    def leads(self, section: DreamSection) -> list[Lead]:
        return self._leads.of(self.names[section], self.sections[section])

    def count_turns(self, start: WindowStart) -> int:
        return self.turns.history.select(self.turns.filters(*start)).count()

    def gather(self, notes: Iterable[str], progress: Progress = no_progress, *, always: bool) -> list[SectionEvidence]:
        """The evidence for those sections of some notes that need a check, or with `always` for all of them."""
        wanted = set(notes)
        sections = [section for section, claims in self.sections.items() if claims and section.note in wanted]
        if always:
            self.window.reopen(claim for section in sections for claim in self.sections[section])
        progress("Reading the checkout", 0, 0)
        if self.code:
            return self._by_section(sections, self.code, progress, always)
        return self._by_claim(sections, progress)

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

    def _by_section(
        self, sections: list[DreamSection], code: Code, progress: Progress, always: bool
    ) -> list[SectionEvidence]:
        """Gather turns and lost names, for the sections that have new turns or are due for another reason."""
        answers = self.looker.answers(look for section in sections for look in self.checked.looks_of(section.key))
        gathered = []
        for section in sections:
            evidence = SectionEvidence(section, self.sections[section])
            evidence.gone = self._within(section, self.survey.claims)
            evidence.hints = self._within(section, self.survey.hints)
            evidence.looks = [
                look for look, seen in self.checked.looks_of(section.key).items() if seen != answers[look].key
            ]
            evidence.occasion = self._occasion(evidence, code) or ("asked for" if always else NEW_TURNS)
            gathered.append(evidence)
        room = self._room_for_turns(each.section for each in gathered if each.occasion != NEW_TURNS)
        found = self._matches(sections, progress)
        is_long = self._is_long(self.window.start)
        said = beside_code(found, self.turns, room, only_speech=is_long)
        told = beside_code(telling(found), self.turns, room, only_speech=is_long)
        for evidence in gathered:
            evidence.excerpts = [excerpt for claim in evidence.claims for excerpt in said.get(claim, ())]
            evidence.telling = [excerpt for claim in evidence.claims for excerpt in told.get(claim, ())]
        return [evidence for evidence in gathered if evidence.excerpts or evidence.occasion != NEW_TURNS]

    def _occasion(self, evidence: SectionEvidence, code: Code) -> str:
        """Why a section is due for a check, turns aside; nothing if it is not."""
        last = self.checked.sections.get(evidence.section.key)
        if last is None:
            return "new or edited"
        evidence.tries = last.tries
        is_open = last.unsettled or any(not self._awaits_review(stale) for stale in evidence.gone)
        if is_open and last.tries < MAX_TRIES:
            return UNSETTLED
        if is_open:
            self.given_up.add(evidence.section.note)
        lines_stand = all(code.line_digests(path).issuperset(seen.split()) for path, seen in last.lines.items())
        names_stand = all(line_digest(stale.name) in last.gone for stale in evidence.gone)
        return "" if lines_stand and names_stand and not evidence.looks else "its code changed"

    def _awaits_review(self, stale: StaleName) -> bool:
        return any(stale.note in details and stale.name in details for details in self._pending)

    @cached_property
    def _pending(self) -> list[str]:
        return [str(item.details) for item in ReviewQueue(self._home, self._workspace).pending()]

    def _within(self, section: DreamSection, names: list[StaleName]) -> list[StaleName]:
        if not (own := [stale for stale in names if stale.note == section.note]):
            return []
        first = self.notes[section.note].text.count("\n", 0, section.start) + 1
        return [stale for stale in own if first <= stale.line <= first + section.text.rstrip().count("\n")]

    def _is_long(self, start: WindowStart) -> bool:
        return self.count_turns(start) > MANY_TURNS

    def _room_for_turns(self, sections: Iterable[DreamSection]) -> float:
        """The token budget for turns: a small share, plus what the code leaves unused if the history is short."""
        config = self._home.config
        room = config.dream_prompt_tokens * TURNS_SHARE
        if self._is_long(self.window.start):
            return room
        taken = CHECK_COST * sum(section.tokens for section in sections)
        return max(room, config.dream_max_tokens * FILLED_SHARE - taken)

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
