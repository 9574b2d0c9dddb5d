"""State saved between dreams, so that a run checks only new turns and sections whose text or code has changed."""

from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from hippo.agents.turn import Turn
from hippo.dream.looks import Look
from hippo.dream.sections import sections_of
from hippo.history import History
from hippo.notes.claims import Claim
from hippo.review.changes import NoteChange
from hippo.review.records import DREAM_STATE, VERSION, save_record
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.state import read_state
from hippo.text.digests import digest


class WindowStart(NamedTuple):
    """Where the turns that are still to be searched begin: after a turn's id, and for a first run also at a time."""

    after_id: int = 0
    since: int = 0


@dataclass
class DreamState:
    """`.hippo/dream/state.json`: how far the last run got in the history, what it left, and whether it failed."""

    archive: str = ""  # `History.batch_of(through)`, to detect a rebuilt archive, in which turn ids differ
    through: int = 0  # the last turn that a successful run has seen
    last_success: int | None = None
    failure: str = ""
    behind: dict[str, WindowStart] = field(default_factory=dict)  # where unchecked claims resume, by claim or section
    waiting: list[dict[str, Any]] = field(default_factory=list)  # checked proposals that await their review
    findings: list[str] = field(default_factory=list)  # the model's, kept for the run that finishes what is left


def load_state(workspace: Workspace) -> DreamState:
    return read_state(workspace.private(*DREAM_STATE), DreamState, VERSION) or DreamState()


def save_state(workspace: Workspace, state: DreamState) -> None:
    save_record(workspace, *DREAM_STATE, record=state)


@dataclass
class TurnWindow:
    """The turns that each claim has yet to be checked against."""

    start: WindowStart
    through: int  # the last turn that can be searched
    behind: dict[str, WindowStart] = field(default_factory=dict)  # as in `DreamState`
    earliest: int = 0  # no turn before this time is searched; set by the user for this run

    def start_of(self, claim: Claim) -> WindowStart:
        """Where this run searches from for a claim."""
        return self.narrowed(self.awaited(claim))

    def awaited(self, claim: Claim) -> WindowStart:
        """Where a claim's unsearched turns begin, ignoring `earliest`."""
        return self.behind.get(claim.key) or self.behind.get(claim.section) or self.start

    def reopen(self, claims: Iterable[Claim]) -> None:
        """Have some claims checked against all turns, as if they never had been."""
        self.behind = self.behind | {claim.key: WindowStart() for claim in claims}

    def narrowed(self, start: WindowStart) -> WindowStart:
        return start._replace(since=max(start.since, self.earliest))

    def holds(self, turn: Turn) -> bool:
        starts = map(self.narrowed, {self.start, *self.behind.values()})
        return any(turn.id > start.after_id and turn.time >= start.since for start in starts)


def window_after(state: DreamState, history: History, last_success: int | None, earliest: int) -> TurnWindow:
    """The window of a run that follows `state`. A first run takes all turns, or those since `last_success`."""
    through = history.last_searchable_id
    if state.last_success is not None and state.archive == history.batch_of(state.through):
        return TurnWindow(WindowStart(state.through), max(through, state.through), state.behind, earliest)
    # After a restore or a rebuild the saved ids are void, and a turn's time does not tell whether it was searched.
    return TurnWindow(WindowStart(0, last_success or 0), through, earliest=earliest)


@dataclass
class LastCheck:
    """What a section was last checked against. It is checked again when any of that changes."""

    looks: str = ""  # the keys in `CheckedSections.looks`, with spaces between
    lines: dict[str, str] = field(default_factory=dict)  # by file, the digests of the lines that were shown unasked
    gone: str = ""  # the digests of its names that the code had lost
    unsettled: bool = False  # a proposal for it was refused, or a look went unanswered
    tries: int = 0  # the checks that it has had since anything changed


@dataclass
class PastLook:
    look: Look
    answer: str  # `Answer.key`; empty if the run ended before the model saw the answer


@dataclass
class CheckedSections:
    """`.hippo/dream/seen.json`: the last check of each section, by its key, and the looks that those made."""

    sections: dict[str, LastCheck] = field(default_factory=dict)
    looks: dict[str, PastLook] = field(default_factory=dict)

    def looks_of(self, section: str) -> dict[Look, str]:
        """The looks of a section's last check, with the keys of their answers."""
        keys = self.sections.get(section, LastCheck()).looks.split()
        return {past.look: past.answer for key in keys if (past := self.looks.get(key))}

    def keep_looks(self, looks: dict[Look, str]) -> str:
        """Keep some looks with the keys of their answers, and return a value for `LastCheck.looks`."""
        kept = {digest(str(look), answer)[:8]: PastLook(look, answer) for look, answer in looks.items()}
        self.looks |= kept
        return " ".join(kept)

    def keep_only(self, sections: Container[str]) -> None:
        """Drop the checks of all other sections, and the looks that only those made."""
        self.sections = {key: check for key, check in self.sections.items() if key in sections}
        used = {key for check in self.sections.values() for key in check.looks.split()}
        self.looks = {key: past for key, past in self.looks.items() if key in used}

    def carry_over(self, changes: Iterable[NoteChange], prompt_tokens: int) -> None:
        """Copy the last check to each section that hippo itself edited, so that the edit does not trigger a new one."""
        for change in changes:
            before, after = (sections_of(note, prompt_tokens) for note in (change.before, change.after))
            if len(before) == len(after):  # a heading may have been corrected
                after = [replace(new, headings=old.headings) for old, new in zip(before, after, strict=True)]
            last_checks = {section.headings: self.sections.get(section.key) for section in before}
            unseen = {section.headings for section in before if section.key not in self.sections}
            for section in after:
                if section.headings not in unseen and (last_check := last_checks.get(section.headings)):
                    self.sections.setdefault(section.key, last_check)


def load_checked(workspace: Workspace) -> CheckedSections:
    return read_state(workspace.private("dream", "seen.json"), CheckedSections, VERSION) or CheckedSections()


def save_checked(workspace: Workspace, checked: CheckedSections) -> None:
    if checked.sections or workspace.private("dream", "seen.json").exists():
        save_record(workspace, "dream", "seen.json", checked)


def forget_looks(workspace: Workspace, is_forgotten: Callable[[object], bool]) -> None:
    """Drop the checks whose looks or files' names quote what is forgotten, as a model may search for a turn's words."""
    checked = load_checked(workspace)
    dropped = {key for key, past in checked.looks.items() if is_forgotten([past.look.target, past.look.within])}
    checked.keep_only(
        {
            key
            for key, check in checked.sections.items()
            if dropped.isdisjoint(check.looks.split()) and not is_forgotten(list(check.lines))
        }
    )
    save_checked(workspace, checked)


def keep_checked(home: Home, workspace: Workspace, changes: list[NoteChange]) -> None:
    """Record that changes which were accepted from the review queue need no new check."""
    with suppress(HippoError):  # the changes are made, and at worst their sections are checked once more
        checked = load_checked(workspace)
        checked.carry_over(changes, home.config.dream_prompt_tokens)
        save_checked(workspace, checked)
