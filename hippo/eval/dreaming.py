"""The dreaming suite: what the pass would show a model, and what a model then does to the notes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

from hippo.context.ranked import NEVER_FOUND
from hippo.dream.gather import gather_prompts
from hippo.dream.prompts import Prompt
from hippo.dream.report import Dream
from hippo.dream.run import run_dream
from hippo.errors import HippoError
from hippo.eval.recording import Dreamer
from hippo.eval.results import Miss, Outcome, Suite
from hippo.eval.sandbox import Sandbox
from hippo.eval.scoring import Score, question, score
from hippo.eval.sets import EvalSet, PlantedError, holds, says
from hippo.files import read_text
from hippo.history import Filters, open_history
from hippo.models.command import Ask
from hippo.progress import Progress

METRICS = ("evidence", "corrected", "kept")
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


@dataclass
class Dreaming:
    suite: Suite
    sandbox: Sandbox
    key: EvalSet
    pack: Path | None
    progress: Progress

    def run(self, dreamer: Dreamer | None) -> None:
        suite, key, home = self.suite, self.key, self.sandbox.home
        self.progress("Gathering evidence", 0, 0)
        prompts = gather_prompts(home, self.sandbox.workspace, now=key.now, since=key.last_success, pack=self.pack)
        suite.cases = [self._evidence(error, prompts) for error in key.errors]
        suite.remarks.append(
            f"Dreaming puts the evidence before the model for {suite.count('evidence')} planted errors."
        )
        if dreamer is None:
            suite.status, suite.text = "skipped", "needs --with-model"
            return
        samples = []
        for run in range(dreamer.runs):
            samples.append(sample := self._sample(dreamer.asker(run)))
            suite.appendix = "\n".join(dream.report for dream in sample.passes)
            if sample.passes[-1].unreachable or (sample.passes[-1].failure and not sample.figures["calls"]):
                raise HippoError(sample.passes[-1].failure)
        self._report(samples)

    def _evidence(self, error: PlantedError, prompts: Sequence[Prompt]) -> Outcome:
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
            with open_history(self.sandbox.home, fresh=False) as history:
                window = history.select(Filters(since=self.key.last_success, until=(self.key.now or 0) + 1))
                turns = [turn.address for turn in window if _holds_a_fix(turn.text, error)]
            found = any(excerpt.address in turns and _holds_a_fix(excerpt.text, error) for excerpt in shown)
        why = f"it is in {', '.join(turns[:3])}" if turns else "no turn in the window holds a `fixed` wording"
        misses = [Miss("the evidence", NEVER_FOUND, why)] * (not found)
        result, extra = "evidence shown" if found else "evidence not shown", {"kind": error.kind}
        shares = {"evidence": (float(found), 1.0)}
        return Outcome(question(error.note, error.stale), found, result, shares, misses=misses, extra=extra)

    def _sample(self, ask: Ask) -> _Sample:
        """Dream on a fresh copy of the notes until nothing is carried, or nothing more gets done."""
        key, workspace, passes = self.key, self.sandbox.fresh_workspace(), list[Dream]()
        while len(passes) < MAX_PASSES:
            dream = run_dream(
                self.sandbox.home,
                workspace,
                now=key.now,
                since=key.last_success,
                ask=ask,
                pack=self.pack,
                progress=self.progress,
            )
            for outcome in dream.outcomes:
                outcome.receipt = ""  # its id is random, and it goes with the sandbox
            passes.append(dream)
            stuck = dream.failure and dream.carried >= dream.claims_with_evidence
            if not dream.carried or dream.unreachable or stuck:
                break
        notes = {case.note for case in key.errors} | {case.note for case in key.claims}
        notes.update(change.proposal.note for dream in passes for change in dream.changes)
        roots = (self.sandbox.workspace.root, workspace.root)
        before, after = ({note: read_text(root / note) for note in notes} for root in roots)
        return _Sample(passes, score(key, before, after))

    def _report(self, samples: list[_Sample]) -> None:
        suite, worst = self.suite, max(samples, key=lambda sample: sample.badness)
        result, figures = worst.score, worst.figures
        suite.text, suite.appendix = str(result), "\n".join(dream.report for dream in worst.passes)
        suite.cases = [
            replace(case, shares=shown.shares | case.shares, misses=() if case.passed else shown.misses)
            for case, shown in zip(result.errors, suite.cases, strict=True)
        ] + result.claims
        planted = Counter(case.extra["kind"] for case in result.errors)
        corrected = Counter(case.extra["kind"] for case in result.errors if case.passed)
        lists = {
            "Corrected by kind": [f"{kind} {corrected[kind]}/{count}" for kind, count in planted.items()],
            "Lines lost": result.lines_lost,
            "Clean notes changed": result.clean_changed,
            "Changed, but not named by the key and so not scored": result.others_changed,
        }
        suite.remarks += [f"{title}: {', '.join(items)}" for title, items in lists.items() if items]
        suite.remarks.append("In total: calls {calls}, tokens about {tokens:,}, passes {passes}.".format(**figures))
        suite.remarks += _spread(samples)
        suite.extra = {
            **figures,
            "runs": [sample.figures for sample in samples],
            "reports": [{**dream.summary(), "report": dream.report} for dream in worst.passes],
        }
        for last in (sample.passes[-1] for sample in samples):
            if last.failure or last.carried:
                suite.unfinished = last.failure or f"work was still carried after {MAX_PASSES} passes"


def _holds_a_fix(text: str, error: PlantedError) -> bool:
    return any(holds(text.casefold(), wording.casefold()) for wording in error.fixed)


def _spread(samples: Sequence[_Sample]) -> list[str]:
    if len(samples) == 1:
        return ["This is one sample, and a model's replies vary: --repeat N gives the spread."]
    values = {name: [sample.figures[name] for sample in samples] for name in (*samples[0].score.counts, "calls")}
    ranges = (f"{name.replace('_', ' ')} {min(v)} to {max(v)} (mean {mean(v):.1f})" for name, v in values.items())
    runs = [f"Run {number}: {sample.score}" for number, sample in enumerate(samples, 1)]
    return [f"The summary gives the worst of {len(samples)} runs. Spread: {', '.join(ranges)}.", *runs]
