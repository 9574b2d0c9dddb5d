"""What one dream leaves for the next: where the window stands, what is carried, and whether it failed."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hippo.agents.turn import Turn
from hippo.dream.sections import sections_of
from hippo.errors import HippoError
from hippo.history import History
from hippo.home import Home
from hippo.notes.claims import Claim
from hippo.review.changes import NoteChange
from hippo.review.records import DREAM_STATE, VERSION, save_record
from hippo.settings import Workspace
from hippo.state import read_state


class WindowStart(NamedTuple):
    """Where a window opens: after a turn in the order of archiving, and for a first run also at a time."""

    after_id: int = 0
    since: int = 0


@dataclass
class DreamState:
    archive: str = ""  # the history's mark of that turn, without which its id means nothing
    through: int = 0  # the last turn that a successful run has seen
    last_success: int | None = None
    failure: str = ""
    behind: dict[str, WindowStart] = field(
        default_factory=dict
    )  # carried claims and parts, with the windows they await
    waiting: list[dict[str, Any]] = field(default_factory=list)  # checked proposals that await their review


def load_state(workspace: Workspace) -> DreamState:
    return read_state(workspace.private(*DREAM_STATE), DreamState, VERSION) or DreamState()


def save_state(workspace: Workspace, state: DreamState) -> None:
    save_record(workspace, *DREAM_STATE, record=state)


@dataclass
class TurnWindow:
    start: WindowStart
    through: int  # the last turn that can be searched
    behind: dict[str, WindowStart] = field(default_factory=dict)  # by the key of a carried claim, or of a whole part
    earliest: int = 0  # a time that the user has narrowed the run to

    def start_of(self, claim: Claim) -> WindowStart:
        return self.narrowed(self.awaited(claim))

    def awaited(self, claim: Claim) -> WindowStart:
        return self.behind.get(claim.key) or self.behind.get(claim.part) or self.start

    def narrowed(self, start: WindowStart) -> WindowStart:
        return start._replace(since=max(start.since, self.earliest))

    def holds(self, turn: Turn) -> bool:
        starts = map(self.narrowed, {self.start, *self.behind.values()})
        return any(turn.id > start.after_id and turn.time >= start.since for start in starts)


def window_after(state: DreamState, history: History, last_success: int | None, earliest: int) -> TurnWindow:
    """A first run takes all of the history, unless `last_success` stands for a run that is not on record."""
    through = history.last_searchable_id
    if state.last_success is not None and state.archive == history.mark(state.through):
        return TurnWindow(WindowStart(state.through), max(through, state.through), state.behind, earliest)
    # In another archive the turns' ids mean something else, so only times are of use.
    opening = state.last_success or last_success or 0
    carried = [start.since for start in state.behind.values() if not start.after_id]
    return TurnWindow(WindowStart(0, min([opening, *carried])), through, earliest=earliest)


_FILE = "seen.json"


@dataclass
class LastCheck:
    checkout: str  # a hash of all the code; the rest are snippets' keys, with spaces between
    shown: str = ""  # stretches of files, whose going or changing calls for another look
    offered: str = ""  # all that was weighed, so that something new can be told


@dataclass
class CheckedSections:
    parts: dict[str, LastCheck] = field(default_factory=dict)  # by the part's key

    def carry_over(self, changes: Iterable[NoteChange], prompt_tokens: int) -> None:
        """A change that came from hippo is no reason to look at its part again."""
        for change in changes:
            before, after = (sections_of(note, prompt_tokens) for note in (change.before, change.after))
            looks = {part.headings: self.parts.get(part.key) for part in before}
            unseen = {part.headings for part in before if part.key not in self.parts}
            for part in after:
                if part.headings not in unseen and (look := looks.get(part.headings)):
                    self.parts.setdefault(part.key, look)


def load_checked(workspace: Workspace) -> CheckedSections:
    return read_state(workspace.private("dream", _FILE), CheckedSections, VERSION) or CheckedSections()


def save_checked(workspace: Workspace, seen: CheckedSections) -> None:
    if seen.parts:
        save_record(workspace, "dream", _FILE, seen)


def keep_checked(home: Home, workspace: Workspace, changes: list[NoteChange]) -> None:
    """Record that changes which were accepted from the review queue need no new check."""
    with suppress(HippoError):  # the changes are made, and at worst their sections are checked once more
        seen = load_checked(workspace)
        seen.carry_over(changes, home.config.dream_prompt_tokens)
        save_checked(workspace, seen)
