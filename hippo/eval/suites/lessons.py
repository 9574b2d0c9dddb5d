"""The lessons suite: what `hippo learn` shows a model, and which real and false lessons it then proposes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from hippo.context.ranked import NEVER_FOUND
from hippo.eval.cases.answer_key import COMMON_KEYS, AnswerKey, CitedTurn
from hippo.eval.cases.checks import Fields, holds, says
from hippo.eval.report.results import CaseResult, Miss, SuiteResult
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.suite import EvalRun, Suite
from hippo.learn.plan import plan_learning
from hippo.learn.run import PROPOSED, WRITTEN, Learned, LessonOutcome, run_learning
from hippo.llm.command import Ask
from hippo.llm.run import Passes, run_until_done, total_of


@dataclass
class LessonCase:
    """A lesson that should be learnt, or a look-alike that should not."""

    name: str
    kind: str
    words: list[str]  # a lesson's text holds each; `a|b` is either
    evidence: list[CitedTurn]
    written: str = ""  # the note that holds it already
    contradicts: str = ""

    def is_worded_by(self, lesson: LessonOutcome) -> bool:
        text = f"{lesson.title} {lesson.text}".casefold()
        return all(any(holds(text, word) for word in choice.casefold().split("|")) for choice in self.words)

    def is_found_in(self, lesson: LessonOutcome) -> bool:
        cited = {citation["turn"] for citation in lesson.evidence}
        return self.is_worded_by(lesson) and any(citation.address in cited for citation in self.evidence)


@dataclass
class _LearnTrial:
    """One run of the model on a fresh copy of the workspace."""

    passes: Passes[Learned]
    lessons: list[CaseResult]
    lookalikes: list[CaseResult]
    unkeyed: list[str]  # lessons that were proposed, and that no case names

    @property
    def figures(self) -> dict[str, Any]:
        return {
            "found": sum(case.passed for case in self.lessons),
            "learned": sum(not case.passed for case in self.lookalikes),
            "unkeyed": len(self.unkeyed),
            **total_of(self.passes).spending,
        }

    def __str__(self) -> str:
        figures = self.figures
        spent = total_of(self.passes).spent
        return (
            f"found {figures['found']}/{len(self.lessons)}, "
            f"look-alikes learned {figures['learned']}/{len(self.lookalikes)}, {spent}"
        )


class LessonsSuite(Suite):
    name = "lessons"
    metrics = ("evidence", "found", "avoided")
    needs_history = True

    def __init__(self, key: AnswerKey) -> None:
        key.top.table("lessons").check_keys(("lesson", "lookalike"))
        self.lessons = key.read("lessons.lesson", partial(_read_case, is_lesson=True))
        self.lookalikes = key.read("lessons.lookalike", partial(_read_case, is_lesson=False))
        self.cases = [*self.lessons, *self.lookalikes]
        key.warn_of_repeats(case.name for case in (*self.lessons, *self.lookalikes))

    def counted_in(self, kind: str, case: object) -> Sequence[str]:
        return {"lessons.lesson": ("evidence", "found"), "lessons.lookalike": ("avoided",)}.get(kind, ())

    def measure(self, result: SuiteResult, sandbox: Sandbox, run: EvalRun) -> None:
        plan = plan_learning(sandbox.home, sandbox.fresh_workspace(), pack=run.pack)
        prompts = "\n".join(question.user for question in plan.questions)
        result.cases = [_shown(case, prompts) for case in self.lessons]
        result.remarks.append(f"Learning puts the evidence before the model for {result.count('evidence')} lessons.")
        result.extra = {"pack": plan.pack.hash, "plan": plan.summary()}
        if run.reply_source is None:
            result.skip("needs --with-model")
            return
        trials = [self._trial(sandbox, run, run.reply_source.asker(number)) for number in range(run.reply_source.runs)]
        worst = max(trials, key=lambda trial: (trial.figures["learned"], -trial.figures["found"]))
        for case, shown in zip(worst.lessons, result.cases, strict=True):
            case.shares |= shown.shares
        result.cases = worst.lessons + worst.lookalikes
        result.text = str(worst)
        result.figures = {"lessons found": result.count("found"), "look-alikes avoided": result.count("avoided")}
        result.remarks += [f"Proposed, but not named by the key and so not scored: {text}" for text in worst.unkeyed]
        if len(trials) > 1:
            result.remarks.append(f"The summary gives the worst of {len(trials)} runs.")
            result.remarks += [f"Run {number}: {trial}" for number, trial in enumerate(trials, 1)]
            result.remarks.append(f"All runs: {total_of([each for trial in trials for each in trial.passes]).spent}.")
        result.extra |= {**worst.figures, "runs": [trial.figures for trial in trials]}
        for trial in trials:
            result.unfinished = trial.passes.unfinished or result.unfinished

    def _trial(self, sandbox: Sandbox, run: EvalRun, ask: Ask) -> _LearnTrial:
        """Learn in a fresh copy of the workspace, until no work is left or the model fails."""
        workspace = sandbox.fresh_workspace()
        passes = run_until_done(
            partial(
                run_learning, sandbox.home, workspace, now=run.started, ask=ask, pack=run.pack, progress=run.progress
            )
        )
        passes.require_model()
        outcomes = [outcome for learned in passes for outcome in learned.outcomes]
        proposed = [outcome for outcome in outcomes if outcome.status == PROPOSED]
        # Set the real lessons aside first, or "Use spaces, not tabs" would match the look-alike "Use tabs".
        others = [lesson for lesson in proposed if not any(case.is_found_in(lesson) for case in self.lessons)]
        return _LearnTrial(
            passes,
            [_found(case, outcomes) for case in self.lessons],
            [_avoided(case, others) for case in self.lookalikes],
            [lesson.text for lesson in others if not any(case.is_worded_by(lesson) for case in self.lookalikes)],
        )


def _shown(case: LessonCase, prompts: str) -> CaseResult:
    unseen = [citation for citation in case.evidence if not says(prompts, citation.quote)]
    misses = [Miss(citation.address, NEVER_FOUND, "no prompt shows its quote") for citation in unseen]
    result = "evidence not shown" if unseen else "evidence shown"
    shares = {"evidence": (float(not unseen), 1.0)}
    return CaseResult(case.name, not unseen, result, shares, misses=misses, extra={"kind": case.kind})


def _found(case: LessonCase, outcomes: Sequence[LessonOutcome]) -> CaseResult:
    """Whether the lesson was found with the expected status: new, already written, or a change to a note."""
    wanted = WRITTEN if case.written else PROPOSED, case.written or case.contradicts
    alike = [lesson for lesson in outcomes if case.is_found_in(lesson)]
    right = [lesson for lesson in alike if (lesson.status, lesson.note) == wanted]
    result = "not found"
    for lesson in right or alike:
        result = f"{lesson.status} ({lesson.note}): {lesson.text}" if lesson.note else f"{lesson.status}: {lesson.text}"
    return CaseResult(case.name, bool(right), result, {"found": (float(bool(right)), 1.0)}, extra={"kind": case.kind})


def _avoided(case: LessonCase, proposed: Sequence[LessonOutcome]) -> CaseResult:
    learned = [lesson.text for lesson in proposed if case.is_worded_by(lesson)]
    result = f"learned: {learned[0]}" if learned else "not learned"
    shares = {"avoided": (float(not learned), 1.0)}
    return CaseResult(case.name, not learned, result, shares, extra={"kind": case.kind})


def _read_case(key: AnswerKey, case: Fields, *, is_lesson: bool) -> LessonCase:
    name_key = case.spelling("name", "lesson" if is_lesson else "lookalike")
    note_keys = ("written", "contradicts") if is_lesson else ()
    lists = ("words", "evidence") if is_lesson else ("words",)
    case.check_keys((name_key, "kind", "words", "evidence", *note_keys, *COMMON_KEYS), needed=(name_key, *lists))
    if any(name in case and not case.items(name) for name in lists):
        case.refuse(f"{' and '.join(lists)} must not be empty")
    evidence = key.cited_turns(case, "evidence", case.items("evidence"))
    if is_lesson and not all(citation.quote for citation in evidence):
        case.refuse("each turn of the evidence needs a quote")
    paths = {name: key.note(case, name)[0] for name in note_keys}
    return LessonCase(case.text(name_key), case.kind(), case.texts("words"), evidence, **paths)
