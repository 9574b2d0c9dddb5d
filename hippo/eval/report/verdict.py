"""The sentences that open a report. Each says only what was measured, and the weightiest evidence comes first."""

from collections.abc import Iterator

from hippo.eval.report.baseline import leading_changes
from hippo.eval.report.results import Report, total
from hippo.text.words import counted, first_few


def verdict(report: Report) -> list[str]:
    parts = (_failures, _against_baseline, _own_verdicts, _cases, _not_run, _replay)
    return [sentence for part in parts for sentence in part(report)] or ["Nothing was measured."]


def _failures(report: Report) -> Iterator[str]:
    if failures := report.failures:
        more = f" (and {len(failures) - 1} more)" if failures[1:] else ""
        yield f"This run fails: {failures[0].rstrip('.')}{more}."


def _against_baseline(report: Report) -> Iterator[str]:
    if not report.baseline or report.regressions:  # those are told as failures
        return
    changes = leading_changes(report.baseline)
    if not any(change["judged"] for change in changes.values()):
        yield "No figure that can be better or worse is shared with the baseline."
        return
    by_verdict = {word: [name for name in changes if changes[name]["verdict"] == word] for word in ("worse", "better")}
    for word, names in by_verdict.items():
        if names:
            yield f"It is {word} than the baseline in {first_few(names, 3)}."
    if not any(by_verdict.values()):
        yield "It is neither better nor worse than the baseline, beyond noise."


def _own_verdicts(report: Report) -> Iterator[str]:
    yield from (suite.verdict for suite in report.suites if suite.status == "ran" and suite.verdict)


def _cases(report: Report) -> Iterator[str]:
    suites = [suite for suite in report.unpooled if suite.graded and suite.cases and not suite.verdict]
    counts = [
        f"{sum(case.passed for case in suite.cases):,} of {counted(len(suite.cases), f'{suite.name} case')}"
        for suite in suites
    ]
    if counts:
        labels = f" ({report.about.labels})" if report.about.labels else ""
        yield f"hippo passes {', '.join(counts)}{labels}."


def _not_run(report: Report) -> Iterator[str]:
    if cases := {absent.case for absent in report.not_run}:
        yield f"{counted(len(cases), 'case')} did not run."


def _replay(report: Report) -> Iterator[str]:
    if not (replay := report.ran("replay")):
        return
    if not any(suite.graded and suite.cases for suite in report.suites):
        yield "Whether hippo helps here is not known yet, as no case says which notes are right."
    prompts = counted(len(replay.cases), "prompt")
    cost = f", at {replay.extra['tokens_per_conversation']:,.0f} tokens a conversation" if replay.extra["fired"] else ""
    yield f"hippo would add notes to {replay.extra['fired']:,} of {prompts}{cost}."
    offered, opened = total(replay.shares, "offered")
    if opened:
        yield f"It would have offered {offered:g} of the {counted(int(opened), 'note')} that your agent opened."
    servings = [served for case in replay.cases for served in case.servings]
    if later := sum(bool(served.written_later) for served in servings):
        sections = counted(len(servings), "served section")
        yield f"Git dates {later:,} of {sections} after the prompt, which may flatter hippo."
