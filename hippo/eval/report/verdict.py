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
    sentences = [
        f"It is {word} than the baseline in {first_few(names, 3)}."
        for word in ("worse", "better", "maybe worse")
        if (names := [name for name, change in changes.items() if change["verdict"] == word])
    ]
    yield from sentences or ["It is neither better nor worse than the baseline, beyond noise."]
    if too_few := [name for name, change in changes.items() if change["too_few"]]:
        yield f"There are too few cases to tell a loss from noise in {first_few(too_few, 3)}."


def _own_verdicts(report: Report) -> Iterator[str]:
    yield from (suite.verdict for suite in report.suites if suite.status == "ran" and suite.verdict)


def _cases(report: Report) -> Iterator[str]:
    suites = [suite for suite in report.unpooled if suite.graded and report.ran(suite.name) and not suite.verdict]
    counts = [
        f"{sum(case.passed for case in suite.cases):,} of {counted(len(suite.cases), f'{suite.name} case')}"
        for suite in suites
    ]
    if counts:
        labels = f" ({report.about.labels})" if report.about.labels else ""
        yield f"hippo passes {', '.join(counts)}{labels}."


def _not_run(report: Report) -> Iterator[str]:
    cases = {absent.case for absent in report.not_run}
    asked_for = {absent.case for absent in report.not_run if absent.asked_for}
    if asked_for:
        yield f"{counted(len(asked_for), 'case')} could not run."
    if waiting := cases - asked_for:
        yield f"It takes a model or an agent to run {counted(len(waiting), 'case')}."


def _replay(report: Report) -> Iterator[str]:
    if not (replay := report.ran("replay")):
        return
    if not (report.ran("context") or report.ran("work")):
        yield "Whether hippo helps here is not known yet, as no case has judged what it serves."
    fired = replay.extra["fired"]
    prompts = counted(len(replay.cases), "prompt")
    tokens = (replay.extra["tokens"] + replay.extra["tokens_at_starts_and_files"]) / replay.extra["conversations"]
    pointed = sum(bool(case.extra["pointed"]) and not case.hits for case in replay.cases)
    more = f", and pointers alone to {pointed:,} more" if pointed else ""
    yield f"hippo would add notes to {fired:,} of {prompts}{more}. In all it adds {tokens:,.0f} tokens a conversation."
    offered, opened = total(replay.shares, "offered")
    if opened:
        yield f"It would have offered {offered:g} of the {counted(int(opened), 'note')} that your agent opened."
    servings = [served for case in replay.cases for served in case.servings]
    if later := sum(bool(served.written_later) for served in servings):
        sections = counted(len(servings), "served section")
        yield f"Git dates {later:,} of {sections} after the prompt, which may flatter hippo."
