"""What a report says to a reader, and in which order. Markdown and the page both draw this one outline.

To add something to both, add a part here. A new kind of part needs a branch in `formats.py` and in `page.html`.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hippo.eval.report.results import CaseResult, Curve, FloorCheck, Report, SuiteResult, Table, figure
from hippo.text.words import one_line

_NEITHER_GOOD_NOR_BAD = ("replay.fired", "replay.quiet", "replay.tokens")
_MAX_TEXT = 12_000  # characters of one prompt or served block


class Bullets(NamedTuple):
    lines: list[str]


class SummaryLines(NamedTuple):
    """Each suite's line of figures, with its remarks."""

    suites: list[SuiteResult]


class FloorList(NamedTuple):
    checks: list[FloorCheck]


class Headlines(NamedTuple):
    """A suite's main figures, by their captions."""

    figures: dict[str, str]


class CaseRow(NamedTuple):
    state: str  # passed or failed; where there is no key, served or silent
    question: str
    result: str
    texts: dict[str, str]  # by title: what opening the case shows


class CaseList(NamedTuple):
    """A suite's cases: as rows that open on the page, and as a table for Markdown if they can pass or fail."""

    suite: str
    rows: list[CaseRow]
    table: Table | None


class Appendix(NamedTuple):
    title: str
    text: str


ReportPart = Bullets | SummaryLines | FloorList | Headlines | Curve | Table | CaseList | Appendix


class Chapter(NamedTuple):
    title: str
    parts: list[ReportPart]
    is_detail: bool = False  # collapsed in Markdown, so that the comparison with a baseline stands out


def outline(report: Report) -> list[Chapter]:
    """The chapters that follow a report's title and facts."""
    chapters = []
    if report.baseline:
        chapters.append(Chapter("Against the baseline", list(_comparison(report.baseline))))
    chapters.append(Chapter("Summary", [SummaryLines(report.suites)]))
    if report.floors:
        chapters.append(Chapter("Floors", [FloorList(report.floors)]))
    if report.not_run:
        rows = [[case.case, case.suite, case.reason] for case in report.not_run]
        chapters.append(Chapter("Not run", [Table(["Case", "Suite", "Why"], rows, most=10, folded="The others")]))
    for suite in report.suites:
        if suite.cases or suite.appendix:
            chapters.append(Chapter(suite.name.capitalize(), list(_suite(suite)), is_detail=bool(report.baseline)))
    return chapters


def _suite(suite: SuiteResult) -> Iterator[ReportPart]:
    if suite.figures:
        yield Headlines(suite.figures)
    if suite.curve:
        yield suite.curve
    yield from suite.tables
    if suite.cases and not suite.pooled:
        rows = [_case_row(case, graded=suite.graded) for case in suite.cases]
        yield CaseList(suite.name, rows, _case_table(suite.cases) if suite.graded else None)
    if suite.appendix:
        yield Appendix("The run's own report", suite.appendix.strip())


def _case_table(cases: Sequence[CaseResult]) -> Table:
    kinds = ["kind"] if "kind" in cases[0].extra else []
    rows = [
        [number, case.question, *(case.extra[key] for key in kinds), case.result, "; ".join(map(str, case.misses))]
        for number, case in enumerate(cases, 1)
    ]
    return Table(["#", "Question", *map(str.capitalize, kinds), "Result", "Missed, and why"], rows)


def _case_row(case: CaseResult, *, graded: bool) -> CaseRow:
    state = "served" if case.hits else "silent"
    if graded:
        state = "passed" if case.passed else "failed"
    if case.error:
        state = "error"
    texts = {
        **({} if any(title.startswith("Prompt") for title in case.details) else {"Question": case.question}),
        **case.details,
        "Result": case.result,
        "Expected": "\n".join(case.expected),
        "Not found, and why": "\n".join(map(str, case.misses)),
    }
    shown = {}
    for title in sorted(texts, key=lambda title: title == "Served"):  # the longest goes last
        if text := texts[title].strip():
            shown[title] = text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}…"
    return CaseRow(state, one_line(case.question, 200), one_line(case.result.removeprefix(state), 160), shown)


def _comparison(baseline: dict[str, Any]) -> Iterator[ReportPart]:
    """The metrics and cases that moved, the metrics that did not, and what makes the two runs less alike."""
    suites = baseline["suites"]
    changes = {f"{name}.{metric}": change for name in suites for metric, change in suites[name]["metrics"].items()}
    moved = [_change_row(name, change) for name, change in changes.items() if change["change"]]
    head = ["Metric", "Then", "Now", "Change", "95% interval", "Verdict"]
    yield Table(head, moved, remark="" if moved else "No metric moved.")

    unpooled = {name: suite for name, suite in suites.items() if name != "all"}
    cases = [(name, case) for name, suite in unpooled.items() for case in suite["cases"]]
    cases.sort(key=lambda pair: not pair[1]["flipped"])
    rows = [[name, case["question"], case["old"], case["new"], _flip(case)] for name, case in cases]
    flipped = sum(case["flipped"] for _, case in cases)
    head = ["Suite", "Question", "Then", "Now", "Flipped"]
    yield Table(head, rows, remark="" if flipped else "No case flipped.", most=flipped + 10)

    same = [[name, figure(change["new"])] for name, change in changes.items() if not change["change"]]
    yield Table(["Metric", "Then and now"], same, folded=f"No change in {len(same)} of {len(changes)} metrics.", most=0)

    unpaired = [
        f"{name}: {suite['paired']} cases paired, {suite['added']} added, {suite['removed']} removed"
        for name, suite in unpooled.items()
        if suite["added"] or suite["removed"]
    ]
    started = f"The baseline started at {baseline['started']}. Only cases that both runs hold are compared."
    yield Bullets([started, *baseline["differences"], *unpaired])


def _flip(case: dict[str, Any]) -> str:
    if not case["flipped"]:
        return ""
    return "now passes" if case["passed"] else "now fails"


def _change_row(name: str, change: dict[str, Any]) -> list[str]:
    up, down = ("more", "less") if name in _NEITHER_GOOD_NOR_BAD else ("better", "worse")
    verdict = up if change["change"] > 0 else down
    interval = "{:+.3f} to {:+.3f}".format(*change["interval"])
    figures = [figure(change["old"]), figure(change["new"]), f"{change['change']:+.3f}"]
    return [name, *figures, interval, "within noise" if change["within_noise"] else verdict]
