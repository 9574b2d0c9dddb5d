"""Which turns each claim has yet to be checked against."""

from dataclasses import dataclass, field

from hippo.agents.turn import Turn
from hippo.dream.state import Start, State
from hippo.history import History
from hippo.notes.claims import Claim


@dataclass
class Window:
    start: Start
    through: int  # the last turn that can be searched
    behind: dict[str, Start] = field(default_factory=dict)  # by the key of a carried claim, or of a whole part
    earliest: int = 0  # a time that the user has narrowed the run to

    def start_of(self, claim: Claim) -> Start:
        return self.narrowed(self.awaited(claim))

    def awaited(self, claim: Claim) -> Start:
        return self.behind.get(claim.key) or self.behind.get(claim.part) or self.start

    def narrowed(self, start: Start) -> Start:
        return start._replace(since=max(start.since, self.earliest))

    def holds(self, turn: Turn) -> bool:
        starts = map(self.narrowed, {self.start, *self.behind.values()})
        return any(turn.id > start.after_id and turn.time >= start.since for start in starts)


def window_after(state: State, history: History, last_success: int | None, earliest: int) -> Window:
    """A first run takes all of the history, unless `last_success` stands for a run that is not on record."""
    through = history.last_searchable_id
    if state.last_success is not None and state.archive == history.mark(state.through):
        return Window(Start(state.through), max(through, state.through), state.behind, earliest)
    # In another archive the turns' ids mean something else, so only times are of use.
    opening = state.last_success or last_success or 0
    carried = [start.since for start in state.behind.values() if not start.after_id]
    return Window(Start(0, min([opening, *carried])), through, earliest=earliest)
