"""A report as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hippo.eval.results import Report, Result, figure
from hippo.text.words import one_line

_MARKUP = re.compile(r"[|<`*]|\\(?=[^\w\s]|$)|\](?=\()")


def render(report: Report) -> str:
    return "\n\n".join(_blocks(report))


def _text(value: object, limit: int = 400) -> str:
    """Users' words stay words: they open no cell, tag or link."""
    return _MARKUP.sub(lambda found: "\\" + found[0], one_line(str(value), limit))


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _list(items: Iterable[object]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.strip()}\n{fence}"


def _blocks(report: Report) -> Iterator[str]:
    about = report.about
    yield f"# hippo eval: {_text(about.name)}"
    facts = {
        f"{about.kind} hash": about.hash,
        "hippo version": about.hippo,
        "core pack hash": about.pack,
        "model": about.model,
        "encoder": about.encoder,
        "token counter": about.token_counter,
        "budget": f"{about.budget} tokens",
        "started": about.started,
    }
    yield _list(f"{name}: {value}" for name, value in facts.items())
    yield "## Summary"
    yield _fenced("\n".join(one_line(suite.line, 2000) for suite in report.suites))
    yield from (_text(remark, 2000) for suite in report.suites for remark in suite.remarks)
    yield from (f"**Unfinished:** {_text(suite.unfinished)}" for suite in report.suites if suite.unfinished)
    if report.floors:
        yield "## Floors"
        yield _list(f"{'met' if check.met else 'MISSED'}: {check}" for check in report.floors)
    if report.baseline:
        yield from _baseline(report.baseline)
    for suite in report.suites:
        if suite.cases or suite.appendix:
            yield f"## {suite.name.capitalize()}"
            yield from _suite(suite)


def _suite(suite: Result) -> Iterator[str]:
    for table in suite.tables:
        yield _table(table.head, table.rows)
        if table.remark:
            yield _text(table.remark)
    if suite.cases and suite.name != "all":
        labels = ["kind"] if "kind" in suite.cases[0].extra else []
        lines = (
            [
                number,
                case.question,
                *(case.extra[label] for label in labels),
                case.result,
                "; ".join(map(str, case.misses)),
            ]
            for number, case in enumerate(suite.cases, 1)
        )
        yield _table(["#", "Question", *map(str.capitalize, labels), "Result", "Missed, and why"], lines)
    if suite.appendix:
        yield "### The run's own report"
        yield _fenced(suite.appendix)


def _baseline(baseline: dict[str, Any]) -> Iterator[str]:
    yield "## Against the baseline"
    yield f"The baseline started at {_text(baseline['started'])}. Only cases that both runs hold are compared."
    suites = baseline["suites"]
    remarks = baseline["differences"] + [
        f"{name}: {suite['paired']} cases paired, {suite['added']} added, {suite['removed']} removed"
        for name, suite in suites.items()
        if name != "all" and (suite["added"] or suite["removed"])
    ]
    if remarks:
        yield _list(remarks)
    changes = [(f"{name}.{metric}", change) for name in suites for metric, change in suites[name]["metrics"].items()]
    if moved := [_change(name, change) for name, change in changes if change["change"]]:
        yield _table(["Metric", "Then", "Now", "Change", "95% interval", "Verdict"], moved)
    yield f"No change in {len(changes) - len(moved)} of {len(changes)} metrics."
    cases = [(name, case) for name, suite in suites.items() if name != "all" for case in suite["cases"]]
    rows = [
        [name, case["question"], case["old"], case["new"], _flip(case)]
        for name, case in sorted(cases, key=lambda pair: not pair[1]["flipped"])
    ]
    yield _table(["Suite", "Question", "Then", "Now", "Flipped"], rows) if rows else "No case flipped."


def _flip(case: dict[str, Any]) -> str:
    if not case["flipped"]:
        return ""
    return "now passes" if case["passed"] else "now fails"


def _change(name: str, change: dict[str, Any]) -> list[str]:
    verdict = "within noise" if change["within_noise"] else "better" if change["change"] > 0 else "worse"
    interval = "{:+.3f} to {:+.3f}".format(*change["interval"])
    return [name, figure(change["old"]), figure(change["new"]), f"{change['change']:+.3f}", interval, verdict]
