"""Planning a dream: what it will show the proposing model. This calls no model and writes nothing in the workspace."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hippo.context.relative_paths import relative_path
from hippo.dream.gather import Gatherer, SectionEvidence
from hippo.dream.prompts import Prompter, PromptPacker
from hippo.dream.rounds import Rounds
from hippo.dream.state import DreamState, WindowStart, load_checked, load_state, window_after
from hippo.history import open_history
from hippo.llm.prompts import Pack, load_pack
from hippo.llm.run import calls_within_caps
from hippo.notes.note_files import notes_to_check
from hippo.review.evidence import ProjectTurns, ingest
from hippo.settings.config import Config, Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError, Progress, no_progress, suggest

REVIEWS_SHARE = 0.25  # what reviews are likely to add to the tokens of a run
LIKELY_CALLS = 4  # for a batch in a checkout: two or three prompts, and its share of the reviews
ROUNDS_IN_CAP = 3  # in a checkout, a prompt takes at most a third of `dream_max_tokens`, so that looks can be answered
LEAST_LIMIT = 6000


@dataclass(frozen=True)
class DreamScope:
    """Which notes and turns a run covers."""

    now: int
    since: int = 0  # earlier turns are passed over
    notes: frozenset[str] = frozenset()  # empty for all of them
    last_success: int | None = None  # for eval: the time of a supposed earlier run; the turns then end at `now`

    def covers(self, note: str) -> bool:
        return not self.notes or note in self.notes


@dataclass
class DreamPlan:
    """The sections that need a check, in batches. Those never checked come first, then those with lost names."""

    config: Config
    scope: DreamScope
    gatherer: Gatherer
    prompter: Prompter
    notes: list[str]
    gathered: list[SectionEvidence]
    batches: list[list[SectionEvidence]]

    def rounds(self) -> list[Rounds]:
        return [Rounds(self.gatherer, self.prompter, batch) for batch in self.batches]

    def affordable(self) -> list[Rounds]:
        """The batches that one run is likely to finish within its caps."""
        batches = self.rounds()
        if not self.prompter.by_section:
            return batches[: calls_within_caps([rounds.prompt().tokens for rounds in batches], self.config)]
        costs = [int(rounds.likely_tokens * (1 + REVIEWS_SHARE)) for rounds in batches]
        return batches[: min(calls_within_caps(costs, self.config), self.config.dream_max_calls // LIKELY_CALLS or 1)]

    def left_after(self, answered: list[SectionEvidence]) -> tuple[dict[str, WindowStart], int]:
        """What is left once `answered` is done: the next run's `DreamState.behind`, and a count of unchecked claims."""
        gatherer = self.gatherer
        done = set(map(id, answered))
        left = [claim for evidence in self.gathered if id(evidence) not in done for claim in evidence.claims]
        behind: dict[str, WindowStart] = {}
        for claim in (*left, *(claim for claim in gatherer.claims if not self.scope.covers(claim.note))):
            # Whole sections where possible: a key for each claim would slow every hook that reads the state.
            key = claim.section if self.prompter.by_section or not self.scope.covers(claim.note) else claim.key
            start = gatherer.window.start_of(claim) if self.scope.covers(claim.note) else gatherer.window.awaited(claim)
            behind[key] = min(start, behind.get(key, start))
        return behind, len(left)

    def summary(self) -> dict[str, Any]:
        """What `--plan` prints. `calls` and `tokens` are for first prompts, and `likely` adds looks and reviews."""
        batches = self.affordable()
        tokens = sum(rounds.prompt().tokens for rounds in batches)
        in_checkout = self.prompter.by_section
        proposing = max(sum(rounds.likely_tokens for rounds in batches), tokens) if in_checkout else tokens
        likely = {
            "calls": min(len(batches) * (LIKELY_CALLS if in_checkout else 2), self.config.dream_max_calls),
            "tokens": max(min(int(proposing * (1 + REVIEWS_SHARE)), self.config.dream_max_tokens), tokens),
        }
        gathered = sorted((each for rounds in batches for each in rounds.batch), key=lambda each: -len(each.gone))
        sections = [
            {
                "note": section.note,
                "line": self.gatherer.notes[section.note].text.count("\n", 0, section.start) + 1,
                "heading": section.headings[-1] if section.headings else "",
                "why": why,
            }
            for section, why in {evidence.section: evidence.why for evidence in gathered}.items()
        ]
        carried = self.left_after(gathered)[1]
        return {"calls": len(batches), "tokens": tokens, "likely": likely, "carried": carried, "sections": sections}


def notes_named(home: Home, workspace: Workspace, names: list[str], folder: Path) -> frozenset[str]:
    """The notes at or below the paths in `names`, which the user typed while in `folder`."""
    known = {note.path: (workspace.root / note.path).resolve() for note in notes_to_check(home, workspace)}
    wanted = []
    for name in names:
        place = Path(workspace.root, relative_path(name, workspace, folder)).resolve()
        inside = [path for path, file in known.items() if file.is_relative_to(place)]
        if not inside:
            raise HippoError(f"--note {name} is no note that dream covers{suggest(name, known)}; see notes_dir")
        wanted += inside
    return frozenset(wanted)


@contextmanager
def open_plan(
    home: Home, workspace: Workspace, scope: DreamScope, state: DreamState, pack: Pack, progress: Progress
) -> Iterator[DreamPlan]:
    """Gather the evidence and divide it into batches. The history stays open within the block."""
    with open_history(home, fresh=False) as history:
        turns = ProjectTurns(
            history, home.project or workspace.project, None if scope.last_success is None else scope.now + 1
        )
        window = window_after(state, history, scope.last_success, scope.since)
        gatherer = Gatherer(home, workspace, notes_to_check(home, workspace), turns, window, load_checked(workspace))
        notes = list(filter(scope.covers, gatherer.notes))
        gathered = gatherer.gather(notes, progress, always=bool(scope.notes))
        limit = home.config.dream_prompt_tokens
        if gatherer.code:
            limit = min(limit, max(home.config.dream_max_tokens // ROUNDS_IN_CAP, LEAST_LIMIT))
        prompter = Prompter(pack, turns, gatherer.redact, limit, by_section=gatherer.code is not None)
        batches = list(PromptPacker(prompter, gatherer.notes).batches(gathered))
        if gatherer.code:
            batches.sort(key=lambda batch: (min(each.tries for each in batch), -sum(len(each.gone) for each in batch)))
        yield DreamPlan(home.config, scope, gatherer, prompter, notes, gathered, batches)


@contextmanager
def plan_dream(
    home: Home, workspace: Workspace, scope: DreamScope, pack: Path | None = None, progress: Progress = no_progress
) -> Iterator[DreamPlan]:
    """The plan of a run that would start now, once new sessions are archived."""
    ingest(home, progress, encode=True)
    with open_plan(home, workspace, scope, load_state(workspace), load_pack(workspace, pack), progress) as plan:
        yield plan
