"""Accounting for every case that was read: each has its whole result, or is listed with the reason why not."""

from collections.abc import Iterator, Sequence

from hippo.eval.cases.answer_key import AnswerKey
from hippo.eval.report.results import NotRun, Report, SuiteResult
from hippo.eval.suites.suite import Suite
from hippo.text.words import counted

# What a suite says when it waits for an option that spends money. Nothing is wrong with its cases.
_NOT_ASKED_FOR = ("needs --with-model", "needs --with-agent")


def find_not_run(key: AnswerKey, suites: Sequence[Suite], results: Sequence[SuiteResult]) -> Iterator[NotRun]:
    """The cases that some figure lacks. It starts from the file's cases, so no suite can lose one unseen."""
    errors = {suite.name: _errors(suite, result) for suite, result in zip(suites, results, strict=True)}
    figures = {result.name: result.metrics for result in results}
    for kind, fields in key.cases:
        case = key.parsed.get(fields)
        place = fields.where.removeprefix(f"{key.top.where}: ")
        takers = [(result, suite.counted_in(kind, case)) for suite, result in zip(suites, results, strict=True)]
        takers = [(result, metrics) for result, metrics in takers if metrics]
        if not takers:
            yield NotRun(kind.partition(".")[0], place, "no suite takes it", [])
        lacking: list[NotRun] = []
        for result, metrics in takers:
            reason = fields.left_out or errors[result.name].get(id(case), "its suite passed over it")
            if not reason and result.status != "ran":
                reason = result.text
                metrics = [name for name in metrics if figures[result.name][name] is None]  # some need no model
            if reason:
                names = [f"{result.name}.{name}" for name in metrics]
                lacking.append(NotRun(result.name, place, reason, names, not reason.startswith(_NOT_ASKED_FOR)))
        if lacking:
            lacking[0].metrics = [name for each in lacking for name in each.metrics]
            yield lacking[0]


def _errors(suite: Suite, result: SuiteResult) -> dict[int, str]:
    """By the id of each case that a suite holds, what broke off its run. A suite that sets any has a result a case."""
    if any(each.error for each in result.cases):
        return {id(case): each.error for case, each in zip(suite.cases, result.cases, strict=True)}
    return dict.fromkeys(map(id, suite.cases), "")


def strict_problems(report: Report, *, has_key: bool) -> list[str]:
    """Why `--strict` fails a run: a line for each suite with cases that could not run, or that no case ran at all."""
    by_suite: dict[str, list[NotRun]] = {}
    for case in report.not_run:
        if case.asked_for:
            by_suite.setdefault(case.suite, []).append(case)
    problems = [
        f"--strict: {counted(len(cases), f'{suite} case')} did not run ({cases[0].case}: {cases[0].reason})"
        for suite, cases in by_suite.items()
    ]
    if has_key and not problems and not any(suite.cases for suite in report.suites if suite.graded):
        why = report.not_run[0].reason if report.not_run else "the file holds none"
        return [f"--strict: no case ran ({why})"]
    return problems
