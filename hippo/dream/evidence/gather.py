"""Gathering: each claim with its evidence, packed into as few prompts as fit. No model is called."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hippo.agents.turn import Turn
from hippo.dream.asking.pack import Pack, load_pack
from hippo.dream.asking.prompts import Prompt, Prompter
from hippo.dream.claims import Claim, claims_of
from hippo.dream.editing.note_files import NoteFile, notes_to_check
from hippo.dream.evidence.turn_search import Finder, Match
from hippo.dream.evidence.turns import Excerpt, Turns, widened
from hippo.dream.state import Start, State, load_state
from hippo.history import open_history
from hippo.home import Home
from hippo.progress import Progress, no_progress
from hippo.settings import Workspace
from hippo.text.redact import Redactor
from hippo.times import DAY

FIRST_WINDOW_DAYS = 30
Found = list[tuple[Claim, list[Match]]]  # one note's claims that have evidence
Case = tuple[Claim, list[Excerpt]]


@dataclass
class Window:
    start: Start
    through: int  # the last turn that can be searched
    behind: dict[str, Start] = field(default_factory=dict)

    def start_of(self, claim: Claim) -> Start:
        return self.behind.get(claim.key, self.start)

    def holds(self, turn: Turn) -> bool:
        return any(
            turn.id > start.after_id and turn.time >= start.since for start in {self.start, *self.behind.values()}
        )


class Gatherer:
    def __init__(self, home: Home, workspace: Workspace, turns: Turns, window: Window, pack: Pack) -> None:
        self.turns = turns
        self.window = window
        self.redact = Redactor(home.config.redact).redact
        self.prompter = Prompter(pack, turns, self.redact, home.config.dream_prompt_tokens)
        self.notes: dict[str, NoteFile] = {note.path: note for note in notes_to_check(home, workspace)}
        self.claims = [
            claim
            for note in self.notes.values()
            for claim in claims_of(note.path, note.title, note.text, note.body_start)
        ]
        self._home = home

    @cached_property
    def finder(self) -> Finder:
        return Finder(self._home, self.turns, self.claims)

    def count_turns(self, start: Start) -> int:
        return self.turns.history.select(self.turns.filters(*start)).count()

    def evidence(self, progress: Progress = no_progress) -> list[Found]:
        """Claims that have waited longest come first, so that a cap starves none; then the strongest evidence."""
        by_start: dict[Start, list[Claim]] = defaultdict(list)
        for claim in self.claims:
            by_start[self.window.start_of(claim)].append(claim)
        notes: list[Found] = []
        for start, claims in sorted(by_start.items()):
            if not self.count_turns(start):
                continue
            by_note: dict[str, Found] = defaultdict(list)
            found = zip(claims, self.finder.find(claims, self.turns.filters(*start)), strict=True)
            for done, (claim, matches) in enumerate(found):
                progress("Gathering evidence", done, len(claims))
                if matches:
                    by_note[claim.note].append((claim, matches))
            notes += sorted(by_note.values(), key=lambda note: -round(max(found[0].score for _, found in note), 1))
        return notes

    def prompts(self, notes: list[Found]) -> Iterator[Prompt]:
        """A note's claims stay in one prompt where they can, as one change may touch several of them."""
        batch: list[Case] = []
        for note in notes:
            shown = [self._in_context(claim, matches) for claim, matches in note]
            for unit in [shown] if self._fits(shown) else [[case] for case in shown]:
                if batch and not self._fits(batch + unit):
                    yield self.prompter.proposing(self.notes, *_spread(batch))
                    batch = []
                batch += unit
        if batch:
            yield self.prompter.proposing(self.notes, *_spread(batch))

    def _in_context(self, claim: Claim, matches: list[Match]) -> Case:
        """The evidence with the turns around it. In a small prompt, those give way first, then weaker evidence."""
        shown = [widened(match.excerpt) for match in matches]
        # The decision often comes some turns after the best match, and says only "it" or "those".
        shown += self.turns.around(matches[0].excerpt, 2 if matches[0].strong else 1)
        shown += [other for match in matches[1:] if match.strong for other in self.turns.around(match.excerpt)]
        while len(shown) > 1 and not self._fits([(claim, shown)]):
            shown.pop()
        return claim, shown

    def _fits(self, cases: list[Case]) -> bool:
        return self.prompter.size_of(self.notes, *_spread(cases)) <= self.prompter.limit


def _spread(cases: list[Case]) -> tuple[list[Claim], list[Excerpt]]:
    return [claim for claim, _ in cases], [excerpt for _, shown in cases for excerpt in shown]


def ingest(home: Home, progress: Progress = no_progress) -> None:
    with open_history(home, fresh=False) as history:
        history.ingest(progress=progress)
        history.encode(progress=progress)


@contextmanager
def open_gatherer(
    home: Home, workspace: Workspace, state: State, pack: Pack, now: int, since: int | None
) -> Iterator[Gatherer]:
    """`since` stands for the last successful run where none is recorded, and ends the window at `now`."""
    with open_history(home, fresh=False) as history:
        through = history.last_searchable_id
        if state.last_success is not None and state.archive == history.id and state.through <= history.last_id:
            window = Window(Start(state.through), max(through, state.through), state.behind)
        else:  # a first run, or another archive, whose turn ids mean something else
            known = (state.last_success, since, state.first_since, now - FIRST_WINDOW_DAYS * DAY)
            opening = next(time for time in known if time is not None)
            carried = [start.since for start in state.behind.values() if start.since]
            window = Window(Start(0, min([opening, *carried])), through)
        turns = Turns(history, home.project or workspace.project, None if since is None else now + 1)
        yield Gatherer(home, workspace, turns, window, pack)


def gather_prompts(
    home: Home, workspace: Workspace, *, now: int, since: int | None = None, pack: Path | None = None
) -> list[Prompt]:
    """What a dream would put before the proposer now, with no cap on calls."""
    ingest(home)
    with open_gatherer(home, workspace, load_state(workspace), load_pack(workspace, pack), now, since) as gatherer:
        return list(gatherer.prompts(gatherer.evidence()))
