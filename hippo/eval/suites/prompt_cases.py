"""A project's cases for the hooks: the sections that a prompt or a file should get, or silence."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hippo.agents.table import AGENTS
from hippo.agents.tools import Action
from hippo.context.eagerness import FLOORS
from hippo.context.ranked import NEVER_FOUND, SERVED
from hippo.eval.cases import Case, Project
from hippo.eval.curves import trade_off
from hippo.eval.hook_session import HookSession, Served
from hippo.eval.results import Curve, Miss, Outcome, Result, Shares, Table, ratio
from hippo.eval.sandbox import Sandbox
from hippo.eval.shown import Shown, Target
from hippo.eval.suites.context import why_missed
from hippo.eval.suites.suite import Run, Suite
from hippo.text.words import one_line

_PROMPT_CHARS = 120
_CAPTIONS = {
    "found": "found: cases that got a section they need",
    "precision": "precision: served notes that were wanted",
    "quiet": "quiet: cases that want nothing, and got it",
}


class _Asked(NamedTuple):
    case: Case
    events: list[Served]

    @property
    def notes(self) -> list[Shown]:
        return [shown for event in self.events for shown in event.notes]


class PromptSuite(Suite):
    metrics = ("found", "precision", "quiet")
    cases: list[Case]

    def __init__(self, project: Project) -> None:
        # A task that expects whole notes is scored as a search. Only with `--here` is it put to the hook too.
        self.cases = [case for case in project.cases if not case.plain or (case.task and project.prompts)]
        self._library = project.library

    def measure(self, result: Result, sandbox: Sandbox, run: Run) -> None:
        asked = [self._ask(case, sandbox, run.started) for case in run.each("Prompt cases", self.cases)]
        result.cases = [_outcome(each) for each in asked]
        result.text = ", ".join(f"{name} {result.count(name)}" for name in self.metrics)
        result.figures = {caption: result.count(name) for name, caption in _CAPTIONS.items()}
        result.curve = _curve(asked)
        _add_settings(result, asked)

    def _ask(self, case: Case, sandbox: Sandbox, now: int) -> _Asked:
        """In a fresh session. It takes the name of the case's conversation, so the hook learns nothing from that."""
        library, turn = self._library, case.turn
        if case.repo:
            library = replace(library, workspace=library.workspace._replace(repo=case.repo))
        hook = HookSession(sandbox.home, library, turn.session if turn else "case", turn.agent if turn else AGENTS[0])
        events = []
        if case.paths:
            files = tuple(os.path.join(library.workspace.checkout, path) for path in case.paths)
            events.append(hook.call(Action(edited=files), now))
        if case.prompt:
            events.append(hook.prompt(case.prompt, turn.time if turn else now))
        return _Asked(case, events or [hook.start(now)])


def _shows(notes: Sequence[Shown], targets: Sequence[Target]) -> bool:
    return any(target.is_in(shown) for target in targets for shown in notes)


def _shares(case: Case, notes: Sequence[Shown]) -> Shares:
    wanted = [*case.expected, *case.acceptable]
    shares: Shares = {"precision": (sum(_shows([shown], wanted) for shown in notes), len(notes))}
    if case.expected:
        shares["found"] = (int(_shows(notes, case.expected)), 1)
    if not wanted:
        shares["quiet"] = (int(not notes), 1)
    return shares


def _outcome(asked: _Asked) -> Outcome:
    case, notes = asked.case, asked.notes
    unexpected = [str(shown) for shown in notes if not _shows([shown], [*case.expected, *case.acceptable])]
    if case.expected:
        passed = _shows(notes, case.expected)
        result = "found" if passed else "not found"
    elif unexpected:
        passed, result = False, "not quiet"
    else:
        passed, result = True, "acceptable" if notes else "quiet"
    if unexpected:
        result += f"; unexpected: {'; '.join(unexpected)}"
    misses = [] if passed else [_why_missed(target, asked) for target in case.expected]
    asks = one_line(case.prompt, _PROMPT_CHARS) or ", ".join(case.paths or ["no files"])
    extra = {
        "name": case.name,
        "turn": case.turn.address if case.turn else None,
        "tokens": sum(event.tokens for event in asked.events),
        "served": [item for event in asked.events for item in event.summary()],
    }
    details = {
        f"Prompt ({case.turn.address})" if case.turn else "Prompt": case.prompt,
        "Acceptable": "\n".join(map(str, case.acceptable)),
        "Why": "\n".join(line for event in asked.events for line in event.explanation()),
        "Served": "\n".join(event.answer.text for event in asked.events),
    }
    question = f"{case.name}: {asks}" if case.name else asks
    expected, hits = list(map(str, case.expected)), list(map(str, notes))
    return Outcome(question, passed, result, _shares(case, notes), expected, hits, misses, extra, details)


def _why_missed(target: Target, asked: _Asked) -> Miss:
    if other := next((shown for shown in asked.notes if shown.note is target.note), None):
        return Miss(str(target), "another section was served", ", ".join(other.headings))
    ranking = [ranked for ranked in asked.events[-1].answer.ranking if ranked.fate != SERVED]
    if not asked.events[-1].answer.ranking:
        return Miss(str(target), NEVER_FOUND, "the hook weighed no note")
    own = [ranked for ranked in ranking if ranked.note is target.note and ranked.section in target.sections]
    return why_missed(str(target), target.note.path, own or ranking)


def _shares_at(asked: list[_Asked], floor: float) -> list[Shares]:
    return [_shares(case, [shown for event in events for shown in event.notes_at(floor)]) for case, events in asked]


def _add_settings(result: Result, asked: list[_Asked]) -> None:
    """The figures with each `prompt_hook`."""
    shares = {name: _shares_at(asked, floor) for name, floor in FLOORS.items()}
    settings = {name: {metric: ratio(each, metric) for metric in PromptSuite.metrics} for name, each in shares.items()}
    result.extra["settings"] = settings
    rows = [[name, *("-" if it is None else f"{it:.2f}" for it in row.values())] for name, row in settings.items()]
    result.tables.append(Table(["prompt_hook", *PromptSuite.metrics], rows, title="With each setting"))


def _curve(asked: list[_Asked]) -> Curve | None:
    scores = [event.best.score for each in asked for event in each.events if event.best]
    return trade_off(partial(_shares_at, asked), scores, asked[0].events[-1].answer.floor)
