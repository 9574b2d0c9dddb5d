"""What a run will put before the proposer. No model is called, and nothing is written in the workspace."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hippo.context.relative_paths import relative_path
from hippo.dream.gather import Gatherer, SectionEvidence
from hippo.dream.prompts import DreamPrompt, Prompter, PromptPacker
from hippo.dream.state import DreamState, WindowStart, load_checked, load_state, window_after
from hippo.errors import HippoError, suggest
from hippo.history import open_history
from hippo.home import Home
from hippo.llm.prompts import Pack, load_pack
from hippo.llm.run import calls_within_caps
from hippo.notes.note_files import notes_to_check
from hippo.progress import Progress, no_progress
from hippo.review.evidence import ProjectTurns, ingest
from hippo.settings import Config, Workspace


@dataclass(frozen=True)
class DreamScope:
    now: int
    since: int = 0  # earlier turns are passed over
    notes: frozenset[str] = frozenset()  # with none, all
    last_success: int | None = None  # for a set: it stands for a run that is not on record, and the turns end at `now`

    def covers(self, note: str) -> bool:
        return not self.notes or note in self.notes


@dataclass
class DreamPlan:
    config: Config
    scope: DreamScope
    gatherer: Gatherer
    prompter: Prompter
    notes: list[str]
    cases: list[SectionEvidence]
    prompts: list[DreamPrompt]

    def left_after(self, answered: list[SectionEvidence]) -> tuple[dict[str, WindowStart], int]:
        """The windows that claims and parts still await, by their keys, and how many claims the run has put off."""
        gatherer, done = self.gatherer, set(map(id, answered))
        left = [claim for case in self.cases if id(case) not in done for claim in case.claims]
        left += [claim for part in gatherer.put_off for claim in gatherer.parts[part]]
        behind: dict[str, WindowStart] = {}
        for claim in (*left, *(claim for claim in gatherer.claims if not self.scope.covers(claim.note))):
            # A key for each claim of many notes would slow every hook that reads the state.
            key = claim.part if self.prompter.by_part or not self.scope.covers(claim.note) else claim.key
            start = gatherer.window.start_of(claim) if self.scope.covers(claim.note) else gatherer.window.awaited(claim)
            behind[key] = min(start, behind.get(key, start))
        return behind, len(left)

    def summary(self) -> dict[str, Any]:
        """The calls that the caps allow, without their reviews, whose number depends on the model."""
        prompts = self.prompts[: calls_within_caps([prompt.tokens for prompt in self.prompts], self.config)]
        tokens = sum(prompt.tokens for prompt in prompts)
        cases = sorted((case for prompt in prompts for case in prompt.cases), key=lambda case: -len(case.doubts))
        sections = [
            {
                "note": part.note,
                "line": self.gatherer.notes[part.note].text.count("\n", 0, part.start) + 1,
                "heading": part.headings[-1] if part.headings else "",
                "why": why,
            }
            for part, why in {case.part: case.why for case in cases}.items()
        ]
        return {"sections": sections, "calls": len(prompts), "tokens": tokens, "carried": self.left_after(cases)[1]}


def notes_named(home: Home, workspace: Workspace, names: list[str], folder: Path) -> frozenset[str]:
    """The notes at or below some paths, which were typed in a folder."""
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
    with open_history(home, fresh=False) as history:
        turns = ProjectTurns(
            history, home.project or workspace.project, None if scope.last_success is None else scope.now + 1
        )
        window = window_after(state, history, scope.last_success, scope.since)
        gatherer = Gatherer(home, workspace, notes_to_check(home, workspace), turns, window, load_checked(workspace))
        notes = list(filter(scope.covers, gatherer.notes))
        cases = gatherer.cases(notes, progress)
        limit, by_part = home.config.dream_prompt_tokens, gatherer.code is not None
        prompter = Prompter(pack, turns, gatherer.redact, limit, by_part=by_part)
        prompts = sorted(PromptPacker(prompter, gatherer.notes).prompts(cases), key=lambda prompt: -prompt.doubts)
        yield DreamPlan(home.config, scope, gatherer, prompter, notes, cases, prompts)


def plan_dream(
    home: Home, workspace: Workspace, scope: DreamScope, pack: Path | None = None, progress: Progress = no_progress
) -> DreamPlan:
    """The plan of a run that would start now. Its history is closed, so it can only be read."""
    ingest(home, progress, encode=True)
    with open_plan(home, workspace, scope, load_state(workspace), load_pack(workspace, pack), progress) as plan:
        return plan
