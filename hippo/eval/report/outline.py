"""What a report says to a reader, and in which order. Markdown and the page both draw this one outline.

To add something to both, add a part here. A new kind of part needs a branch in `formats.py` and in `page.html`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hippo.eval.report.baseline import leading_changes
from hippo.eval.report.results import Advice, CaseResult, Curve, Doc, FloorCheck, NotRun, Report, SuiteResult, Table
from hippo.text.words import counted, first_few, one_line

_LISTED = 10  # rows of a long table that are shown at first
_MAX_TEXT = 12_000  # characters of one prompt or served block


class Verdict(NamedTuple):
    sentences: list[str]
    advice: list[Advice]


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
    case: CaseResult


class CaseList(NamedTuple):
    """A suite's cases: as rows that open on the page, and as a table for Markdown if they can pass or fail."""

    suite: str
    rows: list[CaseRow]
    table: Table | None


class Appendix(NamedTuple):
    title: str
    text: str


ReportPart = Verdict | Bullets | SummaryLines | FloorList | Headlines | Curve | Table | CaseList | Appendix


class Chapter(NamedTuple):
    title: str
    parts: list[ReportPart]
    is_detail: bool = False  # collapsed in Markdown, so that the comparison with a baseline stands out
    is_for_page: bool = False  # left out of Markdown


def outline(report: Report) -> list[Chapter]:
    """The chapters that follow a report's title and facts."""
    chapters = [Chapter("Verdict", [Verdict(report.verdict, report.advice)])]
    if report.baseline:
        chapters.append(Chapter("Against the baseline", list(_comparison(report.baseline))))
    chapters.append(Chapter("Summary", [SummaryLines(report.suites)]))
    if report.floors:
        chapters.append(Chapter("Floors", [FloorList(report.floors)]))
    if report.not_run:
        rows = _not_run_rows(report.not_run)
        chapters.append(Chapter("Not run", [Table(["Case", "Suite", "Why"], rows, most=10, folded="The others")]))
    is_detail = bool(report.baseline)
    if report.docs:
        chapters.append(Chapter("Docs", [_docs_table(report.docs)], is_detail))
    if settings := _settings_table(report):
        chapters.append(Chapter("With each setting", [settings], is_for_page=True))
    for suite in report.suites:
        is_repeat = suite.pooled and any(suite.cases == other.cases for other in report.unpooled)
        if (suite.cases or suite.appendix) and not is_repeat:
            parts = _suite(suite, only_failed=report.about.kind == "here" and not suite.verdict)
            chapters.append(Chapter(suite.name.capitalize(), list(parts), is_detail))
    return chapters


def _not_run_rows(cases: list[NotRun]) -> list[list[str]]:
    """A row for each case that could not run, and then one for all that wait for the same option."""
    waiting = defaultdict(list)
    for case in cases:
        if not case.asked_for:
            waiting[case.suite, case.reason].append(case.case)
    rows = [[case.case, case.suite, case.reason] for case in cases if case.asked_for]
    return rows + [[first_few(names, 3), suite, reason] for (suite, reason), names in waiting.items()]


def _docs_table(docs: list[Doc]) -> Table:
    def row(doc: Doc) -> list[str]:
        later = f" ({doc.written_later} written later)" if doc.written_later else ""
        offered = f" ({doc.offered} offered)" if doc.is_note else ""
        stale = counted(len(doc.stale_lines), "line") if doc.stale_lines else ""
        return [
            doc.path,
            f"{doc.served}{later}" if doc.is_note else "not a note",
            f"{doc.opened}{offered}" if doc.opened else "",
            "?" if doc.stale_lines is None else stale,
            f"{doc.duplicate.share:.0%} in {doc.duplicate.of}" if doc.duplicate else "",
            "never used" if doc.never_used else "",
        ]

    remark = (
        f"Of {counted(len(docs), 'doc')}: {sum(bool(doc.stale_lines) for doc in docs)} stale, "
        f"{sum(bool(doc.duplicate) for doc in docs)} duplicated, {sum(doc.never_used for doc in docs)} never used. "
        "Opened counts the conversations in which the agent read it."
    )
    if any(doc.stale_lines is None for doc in docs):
        remark += " A ? was not checked."
    head = ["Doc", "Served", "Opened", "Stale", "Duplicated", "Never used"]
    return Table(head, [row(doc) for doc in docs], remark, most=_LISTED)


def _settings_table(report: Report) -> Table | None:
    """What each value of `prompt_hook` would do, to the replayed prompts and to the cases."""
    head = ["prompt_hook"]
    rows: dict[str, list[str]] = {}
    if replay := report.ran("replay"):
        head += ["Prompts that get notes", "Tokens a prompt"]
        prompts = len(replay.cases)
        for name, it in replay.extra["settings"].items():
            shown = f"{name} (now)" if it["is_current"] else name
            rows[name] = [shown, f"{it['fired']} ({it['fired'] / prompts:.0%})", f"{it['tokens'] / prompts:,.0f}"]
    if (context := report.ran("context")) and "settings" in context.extra:
        head += [f"Cases: {metric}" for metric in context.metric_names]
        for name, metrics in context.extra["settings"].items():
            rows.setdefault(name, [name]).extend("-" if it is None else f"{it:.2f}" for it in metrics.values())
    return Table(head, list(rows.values())) if rows else None


def _suite(suite: SuiteResult, *, only_failed: bool) -> Iterator[ReportPart]:
    if suite.figures:
        yield Headlines(suite.figures)
    if suite.curve:
        yield suite.curve
    yield from suite.tables
    if suite.cases and not suite.pooled:
        rows = [_case_row(case, graded=suite.graded) for case in suite.cases]
        yield CaseList(suite.name, rows, _case_table(suite.cases, only_failed) if suite.graded else None)
    if suite.appendix:
        yield Appendix("The run's own report", suite.appendix.strip())


def _case_table(cases: Sequence[CaseResult], only_failed: bool) -> Table:
    kinds = ["kind"] if "kind" in cases[0].extra else []
    rows = [
        [number, case.question, *(case.extra[key] for key in kinds), case.result, "; ".join(map(str, case.misses))]
        for number, case in enumerate(cases, 1)
        if not (only_failed and case.passed)
    ]
    head = ["#", "Question", *map(str.capitalize, kinds), "Result", "Missed, and why"]
    if not any(case.misses for case in cases):
        head, rows = head[:-1], [row[:-1] for row in rows]
    return Table(head, rows, title="Cases that fail", most=_LISTED) if only_failed and rows else Table(head, rows)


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
    return CaseRow(state, one_line(case.question, 200), one_line(case.result.removeprefix(state), 160), shown, case)


def _comparison(baseline: dict[str, Any]) -> Iterator[ReportPart]:
    """The figures that matter, the cases that flipped, the other figures, and what makes the two runs less alike."""
    suites = baseline["suites"]
    leading = leading_changes(baseline)
    moved = [_change_row(name, change) for name, change in leading.items() if change["change"]]
    moved.sort(key=lambda row: row[-1] != "worse")
    same = [name for name, change in leading.items() if not change["change"]]
    columns = ["Metric", "Then", "Now", "Change", "95% interval", "Verdict"]
    yield Table(columns, moved, remark=f"No change in {', '.join(same)}." if same else "")

    unpooled = {name: suite for name, suite in suites.items() if name != "all"}
    cases = [(name, case) for name, suite in unpooled.items() for case in suite["cases"]]
    cases.sort(key=lambda pair: not pair[1]["flipped"])
    rows = [[name, case["question"], case["old"], case["new"], _flip(case)] for name, case in cases]
    flipped = sum(case["flipped"] for _, case in cases)
    head = ["Suite", "Question", "Then", "Now", "Flipped"]
    yield Table(head, rows, remark="" if flipped else "No case flipped.", most=min(flipped, _LISTED) or 3)

    changes = {f"{name}.{metric}": change for name in suites for metric, change in suites[name]["metrics"].items()}
    others = [_change_row(name, change) for name, change in changes.items() if change["change"] and name not in leading]
    yield Table(columns, others, folded=f"{counted(len(others), 'other metric')} moved.", most=0)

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
    digits = ",.0f" if max(change["old"], change["new"]) >= 100 else ".3f"
    interval = " to ".join(f"{end:+{digits}}" for end in change["interval"])
    figures = [f"{change['old']:{digits}}", f"{change['new']:{digits}}", f"{change['change']:+{digits}}"]
    return [name, *figures, interval, change["verdict"]]
