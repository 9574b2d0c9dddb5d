"""Writing a report: as Markdown and as a page for people, and as JUnit XML and TREC files for other tools."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import get_args
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from hippo.eval.report.outline import Appendix, Bullets, CaseList, FloorList, ReportPart, SummaryLines, Verdict, outline
from hippo.eval.report.results import Report, Table
from hippo.system.errors import HippoError
from hippo.system.files import replacing
from hippo.text.markdown import fenced
from hippo.text.words import one_line, printable, well_formed

_TEMPLATES = Path(__file__).with_name("templates")
_MARKUP = re.compile(r"[|<`*]|\\(?=[^\w\s]|$)|\](?=\()")
_NOT_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def as_markdown(report: Report) -> str:
    facts = [f"{name}: {value}" for name, value in report.about.facts.items()]
    blocks = [f"# hippo eval: {_escaped(report.about.name)}", _escaped(" · ".join(facts), 2000)]
    for chapter in outline(report):
        drawn = [block for part in chapter.parts for block in _markdown_blocks(part)]
        if drawn and not chapter.is_for_page:
            blocks += [f"## {chapter.title}", *(_folded("Show", drawn) if chapter.is_detail else drawn)]
    return "\n\n".join(blocks)


def _markdown_blocks(part: ReportPart) -> Iterator[str]:
    """A part as Markdown. Headline figures and curves are for the page alone."""
    match part:
        case Verdict([first, *rest], advice):
            yield " ".join([f"**{_escaped(first)}**", *map(_escaped, rest)])
            for number, each in enumerate(advice, 1):
                yield f"{number}. {_escaped(each.text, 1000)}\n\n       {' '.join(printable(each.action).splitlines())}"
        case Bullets(lines):
            yield _list(lines)
        case SummaryLines(suites):
            yield fenced("\n".join(one_line(suite.line, 2000) for suite in suites))
            yield from (_escaped(remark, 2000) for suite in suites for remark in suite.remarks)
            yield from (f"**Unfinished:** {_escaped(suite.unfinished)}" for suite in suites if suite.unfinished)
        case FloorList(checks):
            yield _list(f"{'met' if check.met else 'MISSED'}: {check}" for check in checks)
        case (Table() as table) | CaseList(table=Table() as table):
            yield from _table(table)
        case Appendix(title, text):
            yield f"### {title}"
            yield fenced(text)


def _table(table: Table) -> Iterator[str]:
    shown, rest, words = table.split()
    if table.title:
        yield f"### {_escaped(table.title)}"
    if shown:
        yield _grid(table.head, shown)
    if rest and table.folded:
        yield from _folded(words, [_grid(table.head, rest)])
    elif rest:
        yield f"And {words}, which --html and --json list."
    if table.remark:
        yield _escaped(table.remark)


def _grid(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *([_escaped(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {_escaped(item)}" for item in items)


def _folded(words: str, blocks: Iterable[str]) -> list[str]:
    return [f"<details><summary>{words}</summary>", *blocks, "</details>"]


def _escaped(value: object, limit: int = 400) -> str:
    """A value on one line, escaped so that users' words open no table cell, tag or link."""
    if isinstance(value, list):
        value = " · ".join(f"“{item}”" for item in value)
    return _MARKUP.sub(lambda found: "\\" + found[0], one_line(str(value), limit))


def write_page(report: Report, path: Path) -> None:
    """Write the HTML page. It quotes prompts, so only its owner may read it, whatever the file's mode was before."""
    import jinja2
    from markupsafe import Markup

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["instance"] = isinstance
    templates.globals |= {kind.__name__: kind for kind in (*get_args(ReportPart), list)}
    style = (_TEMPLATES / "page.css").read_text("utf-8")
    script = (_TEMPLATES / "page.js").read_text("utf-8")
    page = templates.get_template("page.html").render(
        report=report,
        chapters=outline(report),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_policy_hash(style)}; script-src {_policy_hash(script)}",
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(f"{printable(well_formed(page)).strip()}\n".encode())


def _policy_hash(source: str) -> str:
    """What lets exactly this style or script run under a Content-Security-Policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def write_junit(report: Report, path: Path) -> None:
    """Write JUnit XML, with a test for each case and each floor."""
    top = Element("testsuites", name="hippo eval")
    for suite in report.unpooled:
        parent = SubElement(top, "testsuite", name=suite.name)
        properties = SubElement(parent, "properties")
        for name, value in (vars(report.about) | report.about.hashes).items():
            if name != "hashes" and value != "":
                SubElement(properties, "property", name=name, value=str(value))
        if suite.status != "ran":
            _add_test(parent, suite.name, "error" if suite.status == "failed" else "skipped", suite.text)
            continue
        if suite.unfinished:
            _add_test(parent, suite.name, "error", suite.unfinished)
        if not suite.graded:
            _add_test(parent, suite.line, "", "", suite.output)
            continue
        for number, case in enumerate(suite.cases, 1):
            message = "; ".join([case.result, *map(str, case.misses)])
            question = " ".join(case.question.split())[:200]
            verdict = "error" if case.error else "" if case.passed else "failure"
            _add_test(parent, f"{number}. {question}", verdict, case.error or message, case.output)
    if report.not_run:
        parent = SubElement(top, "testsuite", name="not run")
        for absent in report.not_run:
            _add_test(parent, absent.case, "skipped", absent.reason)
    if report.floors or report.problems:
        parent = SubElement(top, "testsuite", name="floors")
        for check in report.floors:
            _add_test(parent, f"{check.metric} >= {check.floor:g}", "" if check.met else "failure", str(check))
        for problem in report.problems:
            _add_test(parent, "the cases are sound", "failure", problem)
    if report.regressions is not None:
        parent = SubElement(top, "testsuite", name="baseline")
        reasons = "; ".join(report.regressions)
        _add_test(parent, "no worse than the baseline", "failure" if reasons else "", reasons)
    for element in (top, *top):
        element.attrib.update({name: str(len(list(element.iter(tag)))) for name, tag in _COUNTED.items()})
    indent(top)
    _write(path, '<?xml version="1.0" encoding="utf-8"?>\n' + _NOT_XML.sub("?", tostring(top, "unicode")) + "\n")


def _add_test(parent: Element, name: str, verdict: str, message: str, output: str = "") -> None:
    test = SubElement(parent, "testcase", classname=f"hippo.{parent.get('name')}", name=name)
    if verdict:
        SubElement(test, verdict, message=message).text = output
    elif output and not message:
        SubElement(test, "system-out").text = output


def write_trec(report: Report, folder: Path) -> None:
    """Write qrels.txt and run.txt. Scores only restate the ranks, as trec_eval would break ties its own way."""
    qrels = []
    run = []
    for suite in (suite for suite in report.unpooled if suite.graded):
        for number, case in enumerate(suite.cases, 1):
            topic = f"{suite.name}-{number}"
            qrels += [f"{topic} 0 {_trec_name(item)} 1\n" for item in case.expected]
            for rank, item in enumerate(case.hits, 1):
                run.append(f"{topic} Q0 {_trec_name(item)} {rank} {len(case.hits) + 1 - rank} hippo\n")
    _write(folder / "qrels.txt", "".join(qrels))
    _write(folder / "run.txt", "".join(run))


def _trec_name(name: str) -> str:
    return quote(name, safe="/:", errors="replace")


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:  # a full disk names no file by itself
        raise HippoError(f"{path}: {error.strerror}") from None
