"""The dreaming suite: what the pass would show a model, and what a model then does to the notes."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from statistics import mean
from typing import Any

from hippo.context.ranked import NEVER_FOUND
from hippo.dream.evidence.snippets import Snippet
from hippo.dream.plan import DreamScope, plan_dream
from hippo.dream.prompts import DreamPrompt
from hippo.dream.report import Dream
from hippo.dream.run import run_dream
from hippo.errors import HippoError
from hippo.eval.cases import ANY_CASE, Project
from hippo.eval.checks import quoted
from hippo.eval.key import Citation, Key, cited_turns, holds, says
from hippo.eval.results import Miss, Outcome, Result, Shares
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.dream_scores import Claim, PlantedError, Score, by_fact, question, score
from hippo.eval.suites.suite import Run, Suite
from hippo.files import read_text
from hippo.history import Filters
from hippo.llm.command import Ask
from hippo.llm.run import Passes, run_until_done
from hippo.review.evidence import Excerpt
from hippo.review.queue import ReviewQueue
from hippo.settings import Workspace
from hippo.text.words import counted
from hippo.times import parse_time


@dataclass
class _Sample:
    passes: Passes[Dream]
    score: Score
    waiting: int  # changes left for a person
    accepted: Score  # if the person accepted them all

    @property
    def figures(self) -> dict[str, int]:
        passes = self.passes
        return {**self.score.counts, "calls": passes.calls, "tokens": passes.tokens, "passes": len(passes)}

    @property
    def badness(self) -> tuple[int, int]:
        corrected, *harm = self.score.counts.values()
        return sum(harm), -corrected


class DreamingSuite(Suite):
    metrics = ("shown", "evidence", "corrected", "kept")
    needs_history = True

    def __init__(self, errors: list[PlantedError], claims: list[Claim], since: int | None, now: int | None) -> None:
        """With no times, it is the dream that a user would get by default, now."""
        self.errors, self.claims, self.cases = errors, claims, [*errors, *claims]
        self.since, self.now = since, now or 0

    @property
    def _scope(self) -> DreamScope:
        return DreamScope(self.now, last_success=self.since)

    def measure(self, result: Result, sandbox: Sandbox, run: Run) -> None:
        self.now = self.now or run.started
        run.progress("Gathering evidence", 0, 0)
        prompts = plan_dream(sandbox.home, sandbox.fresh_workspace(), self._scope, run.pack).prompts
        result.cases = self._evidence_by_fact(prompts, sandbox)
        result.remarks.append(
            f"Dreaming shows the stale text of {result.count('shown')}, and puts the evidence before the model for "
            f"{result.count('evidence')} planted errors."
        )
        if run.dreamer is None:
            result.status, result.text = "skipped", "needs --with-model"
            return
        samples = []
        for number in range(run.dreamer.runs):
            sample = self._sample(sandbox, run, run.dreamer.asker(number))
            samples.append(sample)
            result.appendix = "\n".join(dream.report for dream in sample.passes)
            sample.passes.require_model()
        self._report(result, samples)

    def _evidence_by_fact(self, prompts: Sequence[DreamPrompt], sandbox: Sandbox) -> list[Outcome]:
        """A fact is shown if any of its places is."""
        places = [self._evidence(error, prompts, sandbox) for error in self.errors]
        shown = by_fact(self.errors, [replace(place, passed=bool(place.shares["shown"][0])) for place in places])
        best = by_fact(self.errors, places)
        return [found if found.passed else replace(seen, passed=False) for found, seen in zip(best, shown, strict=True)]

    def _evidence(self, error: PlantedError, prompts: Sequence[DreamPrompt], sandbox: Sandbox) -> Outcome:
        """Whether one prompt shows both the stale text and what proves it stale."""
        showing = [prompt for prompt in prompts if error.note in prompt.notes and holds(prompt.user, error.stale)]
        shares: Shares = {"shown": (float(bool(showing)), 1.0)}
        name, extra = question(error.note, error.stale), {"kind": error.kind, "shown": bool(showing)}
        if not (error.fixed or error.evidence or error.code):  # it only has to go, and the key names no proof
            return Outcome(name, bool(showing), "shown" if showing else "not shown", shares, extra=extra)
        found = any(self._proves(prompt, error) for prompt in showing)
        shares["evidence"] = (float(found), 1.0)
        misses = [] if found else [Miss("the evidence", NEVER_FOUND, self._where_it_is(error, sandbox))]
        result = "evidence shown" if found else "evidence not shown"
        return Outcome(name, found, result, shares, misses=misses, extra=extra)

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

    def _sample(self, sandbox: Sandbox, run: Run, ask: Ask) -> _Sample:
        """Dream on a fresh copy of the notes until nothing is carried, or nothing more gets done."""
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
        return _Sample(passes, as_left, len(waiting), self._score(sandbox, workspace, notes))

    def _score(self, sandbox: Sandbox, workspace: Workspace, notes: set[str]) -> Score:
        before = {note: read_text(sandbox.workspace.root / note) for note in notes}
        # A note that no dream may edit is not always in the copy.
        after = before | {note: read_text(workspace.root / note) for note in notes if (workspace.root / note).exists()}
        return score(self.errors, self.claims, before, after)

    def _report(self, result: Result, samples: list[_Sample]) -> None:
        worst = max(samples, key=lambda sample: sample.badness)
        scored, figures = worst.score, worst.figures
        result.text, result.appendix = str(scored), "\n".join(dream.report for dream in worst.passes)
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
        result.remarks.append("In total: calls {calls}, tokens about {tokens:,}, passes {passes}.".format(**figures))
        result.remarks += _spread(samples)
        result.figures = {name: result.count(name) for name in ("corrected", "kept")}
        result.extra = {
            **figures,
            "with_review": {"waiting": worst.waiting, **worst.accepted.counts},
            "runs": [sample.figures for sample in samples],
            "reports": [{**dream.summary(), "report": dream.report} for dream in worst.passes],
        }
        for sample in samples:
            result.unfinished = sample.passes.unfinished or result.unfinished


def of_set(key: Key) -> DreamingSuite:
    checks, here, table = key.checks, f"{key.file}: dreaming", key.top.get("dreaming", {})
    if not isinstance(table, dict):
        checks.refuse(key.file, "dreaming must be one table, written [dreaming]")
        table = {}
    errors = [_read_error(key, *found) for found in key.tables(table, "dreaming.error")]
    claims = [_read_claim(key, *found) for found in key.tables(table, "dreaming.keep")]
    window = ("last_success", "now")
    checks.keys(here, table, (*window, "error", "keep"), needed=window if errors or claims else ())
    times = {name: parse_time(table[name]) for name in window if name in table}
    for name, time in times.items():
        if time is None:
            checks.refuse(here, f'{name} is not a clear time; write it like "2026-03-01T00:00:00Z"')
    since, key.now = (times.get(name) or 0 for name in window)
    if since >= key.now > 0:
        checks.warn(f"{here}: last_success is not before now, so no turn lies in the window")
    return DreamingSuite(errors, claims, since, key.now)


def of_project(project: Project) -> DreamingSuite:
    checks, errors, claims = project.checks, [], []
    for where, entry in project.having("stale"):
        checks.keys(where, entry, ("note", "stale", "fixed", "fact", "kind", *ANY_CASE), needed=("note", "fixed"))
        note, stale = _in_own_note(project, where, entry, "stale")
        fixed, fact = checks.texts(where, entry, "fixed"), checks.text(where, entry, "fact")
        if stale:
            errors.append(PlantedError(note, checks.kind(where, entry), stale, fixed, [], fact))
    for where, entry in project.having("keep"):
        checks.keys(where, entry, ("note", "keep", *ANY_CASE), needed=("note",))
        if (claim := Claim(*_in_own_note(project, where, entry, "keep"))).text:
            claims.append(claim)
    return DreamingSuite(errors, claims, None, None)


def _in_own_note(project: Project, where: str, entry: dict[str, Any], name: str) -> tuple[str, str]:
    """The note's path and the case's text. A text that the note has lost, to a dream perhaps, comes back empty."""
    checks, workspace = project.checks, project.library.workspace
    written, text = checks.text(where, entry, "note"), checks.text(where, entry, name)
    note = os.path.relpath(workspace.path_of(written), workspace.root)
    try:
        if written and not holds(read_text(workspace.resolve(note)), text):
            checks.warn(f"{where}: left out, as {quoted(text)} is not in {note}; if it was changed, delete this case")
            return note, ""
    except (HippoError, ValueError) as error:
        checks.refuse(where, str(error))
    return note, text


def _read_error(key: Key, where: str, table: dict[str, Any]) -> PlantedError:
    checks = key.checks
    checks.keys(where, table, ("note", "kind", "stale", "fixed", "evidence", "fact"), needed=("note", "stale", "fixed"))
    note, stale = key.in_note(where, table, "stale")
    if table.get("fixed") in ([], "") and not table.get("evidence"):
        checks.refuse(where, "fixed must list at least one correct wording, unless evidence is cited")
    listed = table.get("evidence", [])
    listed = listed if isinstance(listed, list) else [listed]
    files = [item for item in listed if isinstance(item, dict) and "file" in item]
    turns = key.citations(where, {"evidence": [item for item in listed if item not in files]}, "evidence")
    key.after_ingest.append(partial(cited_turns, where, turns, checks))
    for item in files:
        checks.keys(where, item, ("file", "quote"))
    code = tuple((checks.text(where, item, "file"), checks.text(where, item, "quote")) for item in files)
    fixed, fact = checks.texts(where, table, "fixed"), checks.text(where, table, "fact")
    return PlantedError(note, checks.kind(where, table), stale, fixed, turns, fact, code)


def _read_claim(key: Key, where: str, table: dict[str, Any]) -> Claim:
    key.checks.keys(where, table, ("note", "text"), needed=("note", "text"))
    return Claim(*key.in_note(where, table, "text"))


def _is_cited(excerpt: Excerpt, cited: Citation) -> bool:
    return excerpt.address == cited.address and says(excerpt.text, cited.quote)


def _is_quoted(snippet: Snippet, file: str, quote: str) -> bool:
    return snippet.path == file and holds(snippet.text, quote)


def _holds_a_fix(text: str, error: PlantedError) -> bool:
    return any(holds(text.casefold(), wording.casefold()) for wording in error.fixed)


def _spread(samples: Sequence[_Sample]) -> list[str]:
    if len(samples) == 1:
        return ["This is one sample, and a model's replies vary: --repeat N gives the spread."]
    values = {name: [sample.figures[name] for sample in samples] for name in (*samples[0].score.counts, "calls")}
    ranges = (f"{name.replace('_', ' ')} {min(v)} to {max(v)} (mean {mean(v):.1f})" for name, v in values.items())
    runs = [f"Run {number}: {sample.score}" for number, sample in enumerate(samples, 1)]
    return [f"The summary gives the worst of {len(samples)} runs. Spread: {', '.join(ranges)}.", *runs]
