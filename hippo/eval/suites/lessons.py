"""The lessons suite: what `hippo learn` shows a model, and which lessons and look-alikes then reach the person."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from hippo.context.ranked import NEVER_FOUND
from hippo.eval.key import Citation, Key, cited_turns, holds, says
from hippo.eval.results import Miss, Outcome, Result
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.suite import Run, Suite
from hippo.learn.plan import plan_learning
from hippo.learn.run import PROPOSED, WRITTEN, Learned, LessonOutcome, run_learning
from hippo.llm.command import Ask
from hippo.llm.run import Passes, run_until_done


@dataclass
class Case:
    name: str
    kind: str
    words: list[str]  # a lesson's text holds each; `a|b` is either
    evidence: list[Citation]
    written: str = ""  # the note that holds it already
    contradicts: str = ""

    def is_worded_by(self, lesson: LessonOutcome) -> bool:
        text = f"{lesson.title} {lesson.text}".casefold()
        return all(any(holds(text, word) for word in choice.casefold().split("|")) for choice in self.words)

    def is_found_in(self, lesson: LessonOutcome) -> bool:
        cited = {citation["turn"] for citation in lesson.evidence}
        return self.is_worded_by(lesson) and any(citation.address in cited for citation in self.evidence)


@dataclass
class _Sample:
    passes: Passes[Learned]
    lessons: list[Outcome]
    lookalikes: list[Outcome]
    unkeyed: list[str]

    @property
    def figures(self) -> dict[str, int]:
        return {
            "found": sum(case.passed for case in self.lessons),
            "learned": sum(not case.passed for case in self.lookalikes),
            "unkeyed": len(self.unkeyed),
            "calls": self.passes.calls,
            "tokens": self.passes.tokens,
        }

    def __str__(self) -> str:
        figures = self.figures
        return (
            f"found {figures['found']}/{len(self.lessons)}, "
            f"look-alikes learned {figures['learned']}/{len(self.lookalikes)}, tokens about {figures['tokens']:,}"
        )


class LessonsSuite(Suite):
    metrics = ("evidence", "found", "avoided")
    is_listed_without_cases = False

    def __init__(self, lessons: list[Case], lookalikes: list[Case]) -> None:
        self.lessons, self.lookalikes, self.cases = lessons, lookalikes, [*lessons, *lookalikes]

    def measure(self, result: Result, sandbox: Sandbox, run: Run) -> None:
        plan = plan_learning(sandbox.home, sandbox.fresh_workspace(), pack=run.pack)
        prompts = "\n".join(question.user for question in plan.questions)
        result.cases = [_shown(case, prompts) for case in self.lessons]
        result.remarks.append(f"Learning puts the evidence before the model for {result.count('evidence')} lessons.")
        result.extra = {"pack": plan.pack.hash, "plan": plan.summary()}
        if run.dreamer is None:
            result.status, result.text = "skipped", "needs --with-model"
            return
        samples = [self._sample(sandbox, run, run.dreamer.asker(number)) for number in range(run.dreamer.runs)]
        worst = max(samples, key=lambda sample: (sample.figures["learned"], -sample.figures["found"]))
        for case, shown in zip(worst.lessons, result.cases, strict=True):
            case.shares |= shown.shares
        result.cases, result.text = worst.lessons + worst.lookalikes, str(worst)
        result.figures = {"lessons found": result.count("found"), "look-alikes avoided": result.count("avoided")}
        result.remarks += [f"Proposed, but not named by the key and so not scored: {text}" for text in worst.unkeyed]
        if len(samples) > 1:
            result.remarks.append(f"The summary gives the worst of {len(samples)} runs.")
            result.remarks += [f"Run {number}: {sample}" for number, sample in enumerate(samples, 1)]
        result.extra |= {**worst.figures, "runs": [sample.figures for sample in samples]}
        for sample in samples:
            result.unfinished = sample.passes.unfinished or result.unfinished

    def _sample(self, sandbox: Sandbox, run: Run, ask: Ask) -> _Sample:
        """Learn in a fresh copy of the workspace, until nothing is carried or the model fails."""
        workspace = sandbox.fresh_workspace()
        passes = run_until_done(
            partial(
                run_learning, sandbox.home, workspace, now=run.started, ask=ask, pack=run.pack, progress=run.progress
            )
        )
        passes.require_model()
        outcomes = [outcome for learned in passes for outcome in learned.outcomes]
        proposed = [outcome for outcome in outcomes if outcome.status == PROPOSED]
        # "Use spaces, not tabs" has the words of the preference that it reverses.
        others = [lesson for lesson in proposed if not any(case.is_found_in(lesson) for case in self.lessons)]
        return _Sample(
            passes,
            [_found(case, outcomes) for case in self.lessons],
            [_avoided(case, others) for case in self.lookalikes],
            [lesson.text for lesson in others if not any(case.is_worded_by(lesson) for case in self.lookalikes)],
        )


def _shown(case: Case, prompts: str) -> Outcome:
    unseen = [citation for citation in case.evidence if not says(prompts, citation.quote)]
    misses = [Miss(citation.address, NEVER_FOUND, "no prompt shows its quote") for citation in unseen]
    result, shares = "evidence not shown" if unseen else "evidence shown", {"evidence": (float(not unseen), 1.0)}
    return Outcome(case.name, not unseen, result, shares, misses=misses, extra={"kind": case.kind})


def _found(case: Case, outcomes: Sequence[LessonOutcome]) -> Outcome:
    """It must also come out as the key says: as new, as written already, or as a change to a note."""
    wanted = WRITTEN if case.written else PROPOSED, case.written or case.contradicts
    alike = [lesson for lesson in outcomes if case.is_found_in(lesson)]
    right = [lesson for lesson in alike if (lesson.status, lesson.note) == wanted]
    result = "not found"
    for lesson in right or alike:
        result = f"{lesson.status} ({lesson.note}): {lesson.text}" if lesson.note else f"{lesson.status}: {lesson.text}"
    return Outcome(case.name, bool(right), result, {"found": (float(bool(right)), 1.0)}, extra={"kind": case.kind})


def _avoided(case: Case, proposed: Sequence[LessonOutcome]) -> Outcome:
    learned = [lesson.text for lesson in proposed if case.is_worded_by(lesson)]
    result, shares = f"learned: {learned[0]}" if learned else "not learned", {"avoided": (float(not learned), 1.0)}
    return Outcome(case.name, not learned, result, shares, extra={"kind": case.kind})


def of_set(key: Key) -> LessonsSuite:
    table = key.top.get("lessons", {})
    if not isinstance(table, dict):
        key.checks.refuse(key.file, "lessons are written [[lessons.lesson]] and [[lessons.lookalike]]")
        table = {}
    key.checks.keys(f"{key.file}: lessons", table, ("lesson", "lookalike"))
    lessons = [_read_case(key, *found, is_lesson=True) for found in key.tables(table, "lessons.lesson")]
    lookalikes = [_read_case(key, *found, is_lesson=False) for found in key.tables(table, "lessons.lookalike")]
    key.warn_of_repeats(case.name for case in (*lessons, *lookalikes))
    return LessonsSuite(lessons, lookalikes)


def _read_case(key: Key, where: str, table: dict[str, Any], *, is_lesson: bool) -> Case:
    checks, notes = key.checks, ("written", "contradicts") if is_lesson else ()
    needed = ("name", "words", "evidence") if is_lesson else ("name", "words")
    checks.keys(where, table, ("name", "kind", "words", "evidence", *notes), needed)
    words, evidence = checks.texts(where, table, "words"), key.citations(where, table, "evidence")
    if any(table.get(name) in ([], "") for name in needed[1:]):
        checks.refuse(where, f"{' and '.join(needed[1:])} must not be empty")
    if is_lesson and not all(citation.quote for citation in evidence):
        checks.refuse(where, "each turn of the evidence needs a quote")
    key.after_ingest.append(partial(cited_turns, where, evidence, checks))
    named = (checks.text(where, table, name) for name in notes)
    paths = [note and key.files.note(note, where, checks) for note in named]
    return Case(checks.text(where, table, "name"), checks.kind(where, table), words, evidence, *paths)
