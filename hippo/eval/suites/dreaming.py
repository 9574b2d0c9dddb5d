"""The dreaming suite: what the pass would show a model, and what a model then does to the notes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import mean
from typing import Any

from hippo.context.ranked import NEVER_FOUND
from hippo.dream.asking.prompts import Prompt
from hippo.dream.evidence.gather import gather_prompts
from hippo.dream.report import Dream
from hippo.dream.run import run_dream
from hippo.errors import HippoError
from hippo.eval.key import Key, cited_turns, holds, says
from hippo.eval.results import Miss, Outcome, Result
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.dream_scores import Claim, PlantedError, Score, question, score
from hippo.eval.suites.suite import Run, Suite
from hippo.files import read_text
from hippo.history import Filters
from hippo.models.command import Ask
from hippo.times import parse_time

MAX_PASSES = 500


@dataclass
class _Sample:
    passes: list[Dream]
    score: Score

    @property
    def figures(self) -> dict[str, int]:
        calls, tokens = sum(dream.calls for dream in self.passes), sum(dream.tokens for dream in self.passes)
        return {**self.score.counts, "calls": calls, "tokens": tokens, "passes": len(self.passes)}

    @property
    def badness(self) -> tuple[int, int]:
        corrected, *harm = self.score.counts.values()
        return sum(harm), -corrected


class DreamingSuite(Suite):
    metrics = ("evidence", "corrected", "kept")

    def __init__(self, key: Key) -> None:
        checks, here, table = key.checks, f"{key.file}: dreaming", key.top.get("dreaming", {})
        if not isinstance(table, dict):
            checks.refuse(key.file, "dreaming must be one table, written [dreaming]")
            table = {}
        self.errors = [_read_error(key, *found) for found in key.tables(table, "dreaming.error")]
        self.claims = [_read_claim(key, *found) for found in key.tables(table, "dreaming.keep")]
        self.cases = [*self.errors, *self.claims]
        window = ("last_success", "now")
        checks.keys(here, table, (*window, "error", "keep"), needed=window if self.cases else ())
        times = {name: parse_time(table[name]) for name in window if name in table}
        for name, time in times.items():
            if time is None:
                checks.refuse(here, f'{name} is not a clear time; write it like "2026-03-01T00:00:00Z"')
        self.since, self.now = (times.get(name) or 0 for name in window)
        if self.since >= self.now > 0:
            checks.warn(f"{here}: last_success is not before now, so no turn lies in the window")
        key.now = self.now

    def measure(self, result: Result, sandbox: Sandbox, run: Run) -> None:
        run.progress("Gathering evidence", 0, 0)
        prompts = gather_prompts(sandbox.home, sandbox.workspace, now=self.now, since=self.since, pack=run.pack)
        result.cases = [self._evidence(error, prompts, sandbox) for error in self.errors]
        result.remarks.append(
            f"Dreaming puts the evidence before the model for {result.count('evidence')} planted errors."
        )
        if run.dreamer is None:
            result.status, result.text = "skipped", "needs --with-model"
            return
        samples = []
        for number in range(run.dreamer.runs):
            samples.append(sample := self._sample(sandbox, run, run.dreamer.asker(number)))
            result.appendix = "\n".join(dream.report for dream in sample.passes)
            if sample.passes[-1].unreachable or (sample.passes[-1].failure and not sample.figures["calls"]):
                raise HippoError(sample.passes[-1].failure)
        self._report(result, samples)

    def _evidence(self, error: PlantedError, prompts: Sequence[Prompt], sandbox: Sandbox) -> Outcome:
        """Whether one prompt shows both the stale text and what proves it stale."""
        shown = [
            excerpt
            for prompt in prompts
            if error.note in prompt.notes and holds(prompt.user, error.stale)
            for excerpt in prompt.excerpts
        ]
        if error.evidence:
            turns = [cited.address for cited in error.evidence]
            found = any(e.address == c.address and says(e.text, c.quote) for e in shown for c in error.evidence)
        else:
            window = sandbox.history.select(Filters(since=self.since, until=self.now + 1))
            turns = [turn.address for turn in window if _holds_a_fix(turn.text, error)]
            found = any(excerpt.address in turns and _holds_a_fix(excerpt.text, error) for excerpt in shown)
        why = f"it is in {', '.join(turns[:3])}" if turns else "no turn in the window holds a `fixed` wording"
        misses = [] if found else [Miss("the evidence", NEVER_FOUND, why)]
        result, extra = "evidence shown" if found else "evidence not shown", {"kind": error.kind}
        shares = {"evidence": (float(found), 1.0)}
        return Outcome(question(error.note, error.stale), found, result, shares, misses=misses, extra=extra)

    def _sample(self, sandbox: Sandbox, run: Run, ask: Ask) -> _Sample:
        """Dream on a fresh copy of the notes until nothing is carried, or nothing more gets done."""
        workspace, passes = sandbox.fresh_workspace(), list[Dream]()
        while len(passes) < MAX_PASSES:
            dream = run_dream(
                sandbox.home, workspace, now=self.now, since=self.since, ask=ask, pack=run.pack, progress=run.progress
            )
            for outcome in dream.outcomes:
                outcome.receipt = ""  # its id is random, and it goes with the sandbox
            passes.append(dream)
            stuck = dream.failure and dream.carried >= dream.claims_with_evidence
            if not dream.carried or dream.unreachable or stuck:
                break
        notes = {case.note for case in self.errors} | {case.note for case in self.claims}
        notes.update(change.proposal.note for dream in passes for change in dream.changes)
        roots = (sandbox.workspace.root, workspace.root)
        before, after = ({note: read_text(root / note) for note in notes} for root in roots)
        return _Sample(passes, score(self.errors, self.claims, before, after))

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
        result.remarks.append("In total: calls {calls}, tokens about {tokens:,}, passes {passes}.".format(**figures))
        result.remarks += _spread(samples)
        result.extra = {
            **figures,
            "runs": [sample.figures for sample in samples],
            "reports": [{**dream.summary(), "report": dream.report} for dream in worst.passes],
        }
        for last in (sample.passes[-1] for sample in samples):
            if last.failure or last.carried:
                result.unfinished = last.failure or f"work was still carried after {MAX_PASSES} passes"


def _read_error(key: Key, where: str, table: dict[str, Any]) -> PlantedError:
    checks = key.checks
    checks.keys(where, table, ("note", "kind", "stale", "fixed", "evidence"), needed=("note", "stale", "fixed"))
    note, stale = key.in_note(where, table, "stale")
    if table.get("fixed") in ([], ""):
        checks.refuse(where, "fixed must list at least one correct wording")
    fixed, evidence = checks.texts(where, table, "fixed"), key.citations(where, table, "evidence")
    key.after_ingest.append(partial(cited_turns, where, evidence, checks))
    return PlantedError(note, checks.kind(where, table), stale, fixed, evidence)


def _read_claim(key: Key, where: str, table: dict[str, Any]) -> Claim:
    key.checks.keys(where, table, ("note", "text"), needed=("note", "text"))
    return Claim(*key.in_note(where, table, "text"))


def _holds_a_fix(text: str, error: PlantedError) -> bool:
    return any(holds(text.casefold(), wording.casefold()) for wording in error.fixed)


def _spread(samples: Sequence[_Sample]) -> list[str]:
    if len(samples) == 1:
        return ["This is one sample, and a model's replies vary: --repeat N gives the spread."]
    values = {name: [sample.figures[name] for sample in samples] for name in (*samples[0].score.counts, "calls")}
    ranges = (f"{name.replace('_', ' ')} {min(v)} to {max(v)} (mean {mean(v):.1f})" for name, v in values.items())
    runs = [f"Run {number}: {sample.score}" for number, sample in enumerate(samples, 1)]
    return [f"The summary gives the worst of {len(samples)} runs. Spread: {', '.join(ranges)}.", *runs]
