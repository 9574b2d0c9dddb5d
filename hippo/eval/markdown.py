"""A report as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from hippo.eval.baseline import remarks_on, tables_of
from hippo.eval.results import Report, Result, Table
from hippo.text.markdown import fenced
from hippo.text.words import one_line

_MARKUP = re.compile(r"[|<`*]|\\(?=[^\w\s]|$)|\](?=\()")


def render(report: Report) -> str:
    return "\n\n".join(_blocks(report))


def _text(value: object, limit: int = 400) -> str:
    """Users' words stay words: they open no cell, tag or link."""
    if isinstance(value, list):
        value = " · ".join(f"“{item}”" for item in value)
    return _MARKUP.sub(lambda found: "\\" + found[0], one_line(str(value), limit))


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _list(items: Iterable[object]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _blocks(report: Report) -> Iterator[str]:
    yield f"# hippo eval: {_text(report.about.name)}"
    yield _list(f"{name}: {value}" for name, value in report.about.facts.items())
    if report.baseline:
        yield "## Against the baseline"
        for table in tables_of(report.baseline):
            yield from _titled(table)
        yield _list(remarks_on(report.baseline))
    yield "## Summary"
    yield fenced("\n".join(one_line(suite.line, 2000) for suite in report.suites))
    yield from (_text(remark, 2000) for suite in report.suites for remark in suite.remarks)
    yield from (f"**Unfinished:** {_text(suite.unfinished)}" for suite in report.suites if suite.unfinished)
    if report.floors:
        yield "## Floors"
        yield _list(f"{'met' if check.met else 'MISSED'}: {check}" for check in report.floors)
    for suite in report.suites:
        if suite.cases or suite.appendix:
            yield f"## {suite.name.capitalize()}"
            yield from _folded("Every figure and case", _suite(suite)) if report.baseline else _suite(suite)


def _folded(words: str, blocks: Iterable[str]) -> Iterator[str]:
    yield f"<details><summary>{words}</summary>"
    yield from blocks
    yield "</details>"


def _titled(table: Table) -> Iterator[str]:
    shown, rest, words = table.split()
    if table.title:
        yield f"### {_text(table.title)}"
    if shown:
        yield _table(table.head, shown)
    if rest and table.folded:
        yield from _folded(words, [_table(table.head, rest)])
    elif rest:
        yield f"And {words}, which --html and --json list."
    if table.remark:
        yield _text(table.remark)


def _suite(suite: Result) -> Iterator[str]:
    for table in suite.tables:
        yield from _titled(table)
    if suite.cases and suite.graded and not suite.pooled:
        kinds = ["kind"] if "kind" in suite.cases[0].extra else []
        rows = (
            [number, case.question, *(case.extra[key] for key in kinds), case.result, "; ".join(map(str, case.misses))]
            for number, case in enumerate(suite.cases, 1)
        )
        yield _table(["#", "Question", *map(str.capitalize, kinds), "Result", "Missed, and why"], rows)
    if suite.appendix:
        yield "### The run's own report"
        yield fenced(suite.appendix.strip())
