"""The work suite: whether an agent does its tasks better with hippo than without, and at what cost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from hippo.eval.cases.answer_key import AnswerKey
from hippo.eval.report.results import CaseResult, SuiteResult, Table, ratio, total
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.suite import EvalRun, Suite
from hippo.eval.work.cases import WorkCase, read_work_case
from hippo.eval.work.figures import COST_METRICS, COSTS, PASSES, interval, shares_of, verdict
from hippo.eval.work.options import Plan, WorkOptions
from hippo.eval.work.runner import CAPPED
from hippo.eval.work.stage import Stage
from hippo.eval.work.trials import ARMS, NOT_RUN, Pair, Trial, Trials, pairs_of
from hippo.history.copying import temporary_folder
from hippo.system.errors import HippoError
from hippo.text.words import counted


class WorkSuite(Suite):
    name = "work"
    cases: list[WorkCase]

    def __init__(self, key: AnswerKey) -> None:
        self._key = key
        self.cases = key.read("work", read_work_case)
        self._kinds = list(dict.fromkeys(case.kind for case in self.cases))
        self.metrics = (*PASSES, *COST_METRICS, *(f"{kind}.{name}" for kind in self._kinds for name in PASSES))

    def counted_in(self, kind: str, case: WorkCase) -> Sequence[str]:
        return (*PASSES, *COST_METRICS, *(f"{case.kind}.{name}" for name in PASSES)) if kind == self.name else ()

    def measure(self, result: SuiteResult, sandbox: Sandbox, run: EvalRun) -> None:
        options = run.work
        if options is None:
            result.skip("needs --with-agent")
            return
        with temporary_folder() as private, temporary_folder() as runs:
            stage = Stage(self._key, sandbox, self.cases, private)
            pairs: list[list[Pair]] = []  # by case
            obstacles: dict[int, str] = {}
            seen = Counter[tuple[str, str]]()
            for at, case in enumerate(run.each("Preparing the tasks", self.cases)):
                seen[case.task, case.check] += 1
                try:
                    pairs.append(pairs_of(stage.scene(case), options, seen[case.task, case.check]))
                except HippoError as error:
                    pairs.append([])
                    obstacles[at] = str(error)
            every = [pair for each in pairs for pair in each]
            run.progress("", 0, 0)
            options.approve(self._plan(options, every, obstacles))
            trials = Trials(options, stage, runs)
            trials.carry_out(every)
        result.cases = [_case_result(case, pairs[at], obstacles.get(at, "")) for at, case in enumerate(self.cases)]
        for case, outcome in zip(self.cases, result.cases, strict=True):
            if not outcome.shares:
                case.fields.leave_out(outcome.error)
        self._add_figures(result)
        _add_spending(result, [trial for pair in every for trial in pair], trials, options)

    def _plan(self, options: WorkOptions, pairs: list[Pair], obstacles: dict[int, str]) -> Plan:
        runner = options.runner
        trials = [trial for pair in pairs for trial in pair]
        caps = {"total_dollars": options.total_dollars, "check_seconds": options.check_seconds}
        cases = [
            {
                "name": it.name,
                "task": it.task,
                "check": it.check,
                "judge": it.judge,
                "cannot_run": obstacles.get(at, ""),
            }
            for at, it in enumerate(self.cases)
        ]
        return Plan(
            agent=options.agent,
            commands={arm: runner.command_line(arm == "with", options.caps) for arm in ARMS},
            cases=cases,
            runs=sum(not trial.work for trial in trials),
            kept=sum(bool(trial.work) for trial in trials),
            judge_calls=sum(bool(trial.scene.case.judge) and not trial.grade for trial in trials),
            judge_command=list(options.home.config.model_command),
            caps={name: getattr(options.caps, name) for name in runner.capped_in} | caps,
            remarks=[runner.uncapped] if runner.uncapped else [],
            refusal=runner.why_not_confined() if options.sandboxed else "",
        )

    def _add_figures(self, result: SuiteResult) -> None:
        shares = result.shares

        def passes(prefix: str) -> list[str]:
            """Both arms' passes, their difference and its interval, for all cases or for one kind."""
            differences = [case[f"{prefix}difference"][0] for case in shares if f"{prefix}difference" in case]
            counts = ["{:.3g}/{:g}".format(*total(shares, f"{prefix}{arm}")) for arm in ARMS]
            if not differences:
                return [*counts, "-", "-"]
            mean = sum(differences) / len(differences)
            return [*counts, f"{mean:+.2f}", "{:+.2f} to {:+.2f}".format(*interval(differences))]

        overall = passes("")
        differences = [case["difference"][0] for case in shares if case]
        result.text = "with hippo {}, without {}, difference {} (95% interval {})".format(*overall)
        result.verdict = verdict(differences)
        captions = ("pass with hippo", "pass without", "difference", "95% interval")
        result.figures = dict(zip(captions, overall, strict=True))
        result.extra |= {"interval": interval(differences), "verdict": verdict(differences)}
        if len(self._kinds) > 1:
            rows = [[kind, *passes(f"{kind}.")] for kind in self._kinds]
            result.tables.append(Table(["Kind", "With hippo", "Without", "Difference", "95% interval"], rows))
        result.tables.append(Table(["A run's mean", "With hippo", "Without", "Change"], list(_cost_rows(result))))


def _cost_rows(result: SuiteResult) -> Iterator[list[str]]:
    for cost in COSTS:
        ours, theirs = (ratio(result.shares, f"{cost}_{arm}") for arm in ARMS)
        if ours is None or theirs is None:
            yield [cost, "not reported", "not reported", "-"]
        else:
            change = f"{ours / theirs - 1:+.0%}" if theirs else "-"
            yield [cost, *(f"{mean:,.0f}" if mean >= 100 else f"{mean:.3g}" for mean in (ours, theirs)), change]


def _add_spending(result: SuiteResult, every: list[Trial], trials: Trials, options: WorkOptions) -> None:
    """Say what was paid for, and what kept any run from counting."""
    kept = sum(trial.was_kept for trial in every)
    paid = sum(bool(trial.work) for trial in every) - kept
    judged = trials.judge.spent
    remark = f"The agent ran {counted(paid, 'time')}"
    remark += f", for ${trials.agent_dollars:,.2f}" if trials.agent_dollars else ""
    remark += f", and {counted(kept, 'run')} came from an earlier eval" if kept else ""
    result.remarks.append(f"{remark}. The judge: {judged.spent}." if judged.calls else f"{remark}.")
    result.extra |= {
        "runs": dict(Counter(trial.status for trial in every)),
        "spent": {"runs": paid, "kept": kept, "dollars": round(trials.dollars, 6), "judge": judged.spending},
    }
    reasons = []
    if left := sum(not (trial.grade or trial.reason) for trial in every):
        cap = f"${options.total_dollars:g} (--max-total-cost)"
        reasons.append(f"it stopped at the cap of {cap} with {counted(left, 'run')} left; {options.how_to_resume}")
    if faults := [trial for trial in every if trial.reason and not trial.grade]:
        counts = ", ".join(f"{count} {status}" for status, count in Counter(it.status for it in faults).items())
        reasons.append(f"of {counted(len(every), 'run')}, {counts}, so their pairs are left out ({faults[0].reason})")
    if blocked := [case.error for case in result.cases if not case.extra["runs"]]:
        reasons.append(f"{counted(len(blocked), 'case')} cannot be run ({blocked[0]})")
    result.unfinished = "; ".join(reasons)


def _case_result(case: WorkCase, pairs: Sequence[Pair], obstacle: str) -> CaseResult:
    shares = shares_of(pairs, case.kind)
    trials = [trial for pair in pairs for trial in pair]
    faults = [f"{it.arm} hippo, {it.status}: {it.reason}".rstrip(": ") for it in trials if not it.grade]
    outcomes = [f"{arm}: {', '.join(_outcome(it) for it in trials if it.arm == arm)}" for arm in ARMS]
    details = {"Prompt": case.task, "Check": case.check, "Judge": case.judge}
    for trial in trials:
        details |= _details(trial, f", run {trial.number}" if len(pairs) > 1 else "")
    return CaseResult(
        question=case.title,
        passed=bool(shares) and shares["with"][0] == 1,
        result=f"{NOT_RUN}: {obstacle}" if obstacle else "; ".join(outcomes),
        shares=shares,
        error=obstacle or "; ".join(faults),
        extra={"name": case.name, "kind": case.kind, "turn": case.address or None, "runs": list(map(_summary, trials))},
        details=details,
        output="\n\n".join(f"{it.arm.capitalize()} hippo: {it.grade.why.strip()}" for it in trials if it.grade),
    )


def _outcome(trial: Trial) -> str:
    if trial.grade is None:
        return trial.status
    return ("pass" if trial.grade.passed else "miss") + (" (capped)" if trial.status == CAPPED else "")


def _summary(trial: Trial) -> dict[str, Any]:
    """A run for the JSON. That is often committed as a baseline, so it holds neither the diff nor the check."""
    state = {"status": trial.status, "reason": trial.reason, "passed": trial.grade and trial.grade.passed}
    costs = {cost: getattr(trial.work, cost, None) for cost in COSTS}
    return {"arm": trial.arm, "number": trial.number, **state, **costs, "kept": trial.was_kept}


def _details(trial: Trial, which: str) -> dict[str, str]:
    if (work := trial.work) is None:
        return {}
    texts = {
        _outcome(trial): "\n".join([trial.reason, trial.grade.why if trial.grade else ""]),
        "what hippo served": (work.served or "Nothing.") if trial.arm == "with" else "",
        "diff": work.diff or "No file changed.",
        "commands": "\n".join(work.commands),
        "last reply": work.reply,
    }
    return {f"{trial.arm.capitalize()} hippo{which}: {title}": text for title, text in texts.items()}
