"""The dreaming suite: what `hippo dream` would show a model, and what a model then does to the notes."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from statistics import mean
from typing import Any

from hippo.context.ranked import NEVER_FOUND
from hippo.dream.code import ShownFile
from hippo.dream.plan import DreamScope, plan_dream
from hippo.dream.prompts import DreamPrompt
from hippo.dream.report import Dream
from hippo.dream.run import run_dream
from hippo.eval.cases.answer_key import AnswerKey, CitedTurn
from hippo.eval.cases.checks import holds, says
from hippo.eval.report.results import CaseResult, Miss, Shares, SuiteResult
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.dream_scores import (
    DreamScore,
    PlantedError,
    by_fact,
    question,
    read_planted_error,
    read_true_claim,
    score,
)
from hippo.eval.suites.suite import EvalRun, Suite
from hippo.history import Filters
from hippo.llm.command import Ask
from hippo.llm.run import Passes, run_until_done, total_of
from hippo.review.evidence import Excerpt
from hippo.review.queue import ReviewQueue
from hippo.settings.config import Workspace
from hippo.system.errors import HippoError
from hippo.system.files import read_text
from hippo.text.words import counted


@dataclass
class _DreamTrial:
    """One run of the model on a fresh copy of the notes."""

    passes: Passes[Dream]
    score: DreamScore
    waiting: int  # changes left for a person
    accepted: DreamScore  # if the person accepted them all

    @property
    def figures(self) -> dict[str, Any]:
        passes = self.passes
        return {**self.score.counts, **total_of(passes).spending, "passes": len(passes)}

    @property
    def badness(self) -> tuple[int, int]:
        corrected, *harm = self.score.counts.values()
        return sum(harm), -corrected


class DreamingSuite(Suite):
    name = "dreaming"
    metrics = ("shown", "evidence", "corrected", "kept")
    is_listed_without_cases = True
    needs_history = True

    def __init__(self, key: AnswerKey) -> None:
        self.errors = key.read("dreaming.error", read_planted_error)
        self.claims = key.read("dreaming.keep", read_true_claim)
        self.cases = [*self.errors, *self.claims]
        # A set must give both times, to be repeatable. A project defaults to what `hippo dream` would do now.
        settings = key.top.table("dreaming")
        window = ("last_success", "now")
        settings.check_keys((*window, "error", "keep"), needed=window if key.is_set and self.cases else ())
        self.since = settings.time("last_success")
        self.now = settings.time("now") or 0
        if self.since and self.since >= self.now > 0:
            settings.warn("last_success is not before now, so no turn lies in the window")

    def counted_in(self, kind: str, case: object) -> Sequence[str]:
        return {"dreaming.error": ("shown", "evidence", "corrected"), "dreaming.keep": ("kept",)}.get(kind, ())

    @property
    def _scope(self) -> DreamScope:
        return DreamScope(self.now, last_success=self.since)

    def measure(self, result: SuiteResult, sandbox: Sandbox, run: EvalRun) -> None:
        self.now = self.now or run.started
        run.progress("Gathering evidence", 0, 0)
        with plan_dream(sandbox.home, sandbox.fresh_workspace(), self._scope, run.pack) as plan:
            words = sum(len(note.text.split()) for note in plan.gatherer.notes.values())
            prompts = [prompt for rounds in plan.rounds() for prompt in rounds.unasked()]
        result.cases = self._evidence_by_fact(prompts, sandbox)
        result.remarks.append(
            f"Dreaming shows the stale text of {result.count('shown')}, and puts the evidence before the model for "
            f"{result.count('evidence')} planted errors."
        )
        if run.reply_source is None:
            result.skip("needs --with-model")
            return
        trials = []
        for number in range(run.reply_source.runs):
            trial = self._trial(sandbox, run, run.reply_source.asker(number))
            trials.append(trial)
            result.appendix = "\n".join(dream.report for dream in trial.passes)
            trial.passes.require_model()
        self._report(result, trials)
        result.extra["words"] = words

    def _evidence_by_fact(self, prompts: Sequence[DreamPrompt], sandbox: Sandbox) -> list[CaseResult]:
        """For each fact, whether the prompts show it and its evidence, at any of the places where it is stale."""
        places = [self._evidence(error, prompts, sandbox) for error in self.errors]
        shown = by_fact(self.errors, [replace(place, passed=bool(place.shares["shown"][0])) for place in places])
        best = by_fact(self.errors, places)
        return [found if found.passed else replace(seen, passed=False) for found, seen in zip(best, shown, strict=True)]

    def _evidence(self, error: PlantedError, prompts: Sequence[DreamPrompt], sandbox: Sandbox) -> CaseResult:
        """Whether one prompt shows both the stale text and what proves it stale."""
        showing = [prompt for prompt in prompts if error.note in prompt.notes and holds(prompt.user, error.stale)]
        shares: Shares = {"shown": (float(bool(showing)), 1.0)}
        name = question(error.note, error.stale)
        extra = {"kind": error.kind, "shown": bool(showing)}
        if not (error.fixed or error.evidence or error.code):  # the text only has to be deleted, with no proof
            return CaseResult(name, bool(showing), "shown" if showing else "not shown", shares, extra=extra)
        found = any(self._proves(prompt, error) for prompt in showing)
        shares["evidence"] = (float(found), 1.0)
        misses = [] if found else [Miss("the evidence", NEVER_FOUND, self._where_it_is(error, sandbox))]
        result = "evidence shown" if found else "evidence not shown"
        return CaseResult(name, found, result, shares, misses=misses, extra=extra)

    def _proves(self, prompt: DreamPrompt, error: PlantedError) -> bool:
        if error.evidence or error.code:
            turns = (each for each in prompt.excerpts for cited in error.evidence if _is_cited(each, cited))
            code = (each for each in prompt.code for file, quote in error.code if _is_quoted(each, file, quote))
            return any(chain(turns, code))
        texts = [excerpt.text for excerpt in prompt.excerpts if excerpt.turn.time >= (self.since or 0)]
        return any(_holds_a_fix(text, error) for text in texts + [f"{each.path} {each.text}" for each in prompt.code])

    def _where_it_is(self, error: PlantedError, sandbox: Sandbox) -> str:
        places = [*(cited.address for cited in error.evidence), *(file for file, _ in error.code)]
        if not places and self.since:  # a set's window is short enough to read whole
            window = sandbox.history.select(Filters(since=self.since, until=self.now + 1))
            places = [turn.address for turn in window if _holds_a_fix(turn.text, error)]
            if not places:
                return "no turn in the window holds a `fixed` wording, and no code that is shown does"
        return f"it is in {', '.join(places[:3])}" if places else "no prompt shows it beside a `fixed` wording"

    def _trial(self, sandbox: Sandbox, run: EvalRun, ask: Ask) -> _DreamTrial:
        """Dream on a fresh copy of the notes, pass after pass, until no work is left or none gets done."""
        workspace = sandbox.fresh_workspace()
        passes = run_until_done(
            partial(run_dream, sandbox.home, workspace, self._scope, ask=ask, pack=run.pack, progress=run.progress)
        )
        for outcome in (outcome for dream in passes for outcome in dream.outcomes):
            outcome.receipt = outcome.item = ""  # their ids are random, and they go with the sandbox
        notes = {case.note for case in self.errors} | {case.note for case in self.claims}
        notes.update(note for dream in passes for outcome in dream.outcomes for note in outcome.notes)
        as_left = self._score(sandbox, workspace, notes)
        queue = ReviewQueue(sandbox.home, workspace)
        waiting = queue.pending()
        for item in waiting:
            with suppress(HippoError):
                queue.accept(item, self.now)
        return _DreamTrial(passes, as_left, len(waiting), self._score(sandbox, workspace, notes))

    def _score(self, sandbox: Sandbox, workspace: Workspace, notes: set[str]) -> DreamScore:
        before = {note: read_text(sandbox.workspace.root / note) for note in notes}
        # A note that no dream may edit is not always in the copy.
        after = before | {note: read_text(workspace.root / note) for note in notes if (workspace.root / note).exists()}
        return score(self.errors, self.claims, before, after)

    def _report(self, result: SuiteResult, trials: list[_DreamTrial]) -> None:
        worst = max(trials, key=lambda trial: trial.badness)
        scored = worst.score
        figures = worst.figures
        result.text = str(scored)
        result.appendix = "\n".join(dream.report for dream in worst.passes)
        result.cases = [
            replace(case, shares=shown.shares | case.shares, misses=() if case.passed else shown.misses)
            for case, shown in zip(scored.errors, result.cases, strict=True)
        ] + scored.claims
        planted = Counter(case.extra["kind"] for case in scored.errors)
        corrected = Counter(case.extra["kind"] for case in scored.errors if case.passed)
        lists = {
            "Corrected by kind": [f"{kind} {corrected[kind]}/{count}" for kind, count in planted.items()],
            "Lines lost": scored.lines_lost,
            "Clean notes changed": scored.clean_changed,
            "Changed, but not named by the key and so not scored": scored.others_changed,
        }
        result.remarks += [f"{title}: {', '.join(items)}" for title, items in lists.items() if items]
        if worst.waiting:
            left = counted(worst.waiting, "change")
            result.remarks.append(f"With the {left} left for `hippo review` accepted: {worst.accepted}.")
        result.remarks.append(f"In total: {total_of(worst.passes).spent}, passes {len(worst.passes)}.")
        result.remarks += _spread(trials)
        result.figures = {name: result.count(name) for name in ("corrected", "kept")}
        result.extra = {
            **figures,
            "characters": sum(dream.characters for dream in worst.passes),
            "with_review": {"waiting": worst.waiting, **worst.accepted.counts},
            "runs": [trial.figures for trial in trials],
            "reports": [{**dream.summary(), "report": dream.report} for dream in worst.passes],
        }
        for trial in trials:
            result.unfinished = trial.passes.unfinished or result.unfinished


def _is_cited(excerpt: Excerpt, cited: CitedTurn) -> bool:
    return excerpt.address == cited.address and says(excerpt.text, cited.quote)


def _is_quoted(shown: ShownFile, file: str, quote: str) -> bool:
    return shown.path == file and holds(shown.text, quote)


def _holds_a_fix(text: str, error: PlantedError) -> bool:
    return any(holds(text.casefold(), wording.casefold()) for wording in error.fixed)


def _spread(trials: Sequence[_DreamTrial]) -> list[str]:
    if len(trials) == 1:
        return ["This is one sample, and a model's replies vary: --repeat N gives the spread."]
    values = {name: [trial.figures[name] for trial in trials] for name in (*trials[0].score.counts, "calls")}
    ranges = (f"{name.replace('_', ' ')} {min(v)} to {max(v)} (mean {mean(v):.1f})" for name, v in values.items())
    runs = [f"Run {number}: {trial.score}" for number, trial in enumerate(trials, 1)]
    runs.append(f"All runs: {total_of([dream for trial in trials for dream in trial.passes]).spent}.")
    return [f"The summary gives the worst of {len(trials)} runs. Spread: {', '.join(ranges)}.", *runs]
