"""State saved between dreams, so that a run checks only new turns and sections whose text or code has changed."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hippo.agents.turn import Turn
from hippo.dream.sections import sections_of
from hippo.history import History
from hippo.notes.claims import Claim
from hippo.review.changes import NoteChange
from hippo.review.records import DREAM_STATE, VERSION, save_record
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.state import read_state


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
    # This is a first run, or the archive was rebuilt and the saved turn ids are void, so start from a time.
    opening = state.last_success or last_success or 0
    carried = [start.since for start in state.behind.values() if not start.after_id]
    return TurnWindow(WindowStart(0, min([opening, *carried])), through, earliest=earliest)


@dataclass
class LastCheck:
    """The code that a section was last checked against."""

    checkout: str  # a hash of all the code
    shown: str = ""  # the keys of the snippets shown, with spaces between; if one changes, it is checked again
    offered: str = ""  # the keys of all the candidates, so that a new one is noticed


@dataclass
class CheckedSections:
    """`.hippo/dream/seen.json`: the last check of each section."""

    parts: dict[str, LastCheck] = field(default_factory=dict)  # by the section's key; the file calls them parts

    def carry_over(self, changes: Iterable[NoteChange], prompt_tokens: int) -> None:
        """Copy the last check to each section that hippo itself edited, so that the edit does not trigger a new one."""
        for change in changes:
            before, after = (sections_of(note, prompt_tokens) for note in (change.before, change.after))
            last_checks = {section.headings: self.parts.get(section.key) for section in before}
            unseen = {section.headings for section in before if section.key not in self.parts}
            for section in after:
                if section.headings not in unseen and (last_check := last_checks.get(section.headings)):
                    self.parts.setdefault(section.key, last_check)


def load_checked(workspace: Workspace) -> CheckedSections:
    return read_state(workspace.private("dream", "seen.json"), CheckedSections, VERSION) or CheckedSections()


def save_checked(workspace: Workspace, checked: CheckedSections) -> None:
    if checked.parts:
        save_record(workspace, "dream", "seen.json", checked)


def keep_checked(home: Home, workspace: Workspace, changes: list[NoteChange]) -> None:
    """Record that changes which were accepted from the review queue need no new check."""
    with suppress(HippoError):  # the changes are made, and at worst their sections are checked once more
        checked = load_checked(workspace)
        checked.carry_over(changes, home.config.dream_prompt_tokens)
        save_checked(workspace, checked)
