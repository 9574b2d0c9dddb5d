"""A report as one HTML page that needs nothing else. It is built as a tree, so users' text can only be text."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from hippo.eval.baseline import remarks_on, tables_of
from hippo.eval.plot import plot
from hippo.eval.results import Curve, Outcome, Report, Result, Table
from hippo.files import replacing
from hippo.text.words import one_line, printable, well_formed

_MAX_TEXT = 12_000  # characters of one prompt or block


def write_page(report: Report, path: Path) -> None:
    """Private to its owner, even where it replaces a file that was not: it quotes prompts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(f"<!DOCTYPE html>\n{tostring(_page(report), 'unicode', method='html')}\n".encode())


def _tag(name: str, /, *content: Element | str, **attributes: str) -> Element:
    """`name` may carry a class, as in `p.remark`. Text goes before any element."""
    name, _, classes = name.partition(".")
    element = Element(name, {key.replace("_", "-"): value for key, value in attributes.items()})
    if classes:
        element.set("class", classes)
    element.text = "".join(printable(well_formed(part)) for part in content if isinstance(part, str))
    element.extend(part for part in content if not isinstance(part, str))
    return element


def _page(report: Report) -> Element:
    style, script = (Path(__file__).with_suffix(suffix).read_text("utf-8") for suffix in (".css", ".js"))
    policy = f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}"
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", http_equiv="Content-Security-Policy", content=policy),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", f"hippo eval: {one_line(report.about.name)}"),
        _tag("style", style),
    )
    facts = (_tag("div", _tag("dt", name), _tag("dd", value)) for name, value in report.about.facts.items())
    names = [*(suite.name for suite in report.suites), "cases"]
    links = _tag("nav", _tag("b", "hippo eval"), *(_tag("a", name.capitalize(), href=f"#{name}") for name in names))
    header = _tag("header", links, _tag("h1", report.about.name), _tag("dl", *facts))
    main = _tag("main", header, *_verdicts(report), *map(_suite, report.suites), _cases(report.surfaces))
    return _tag("html", head, _tag("body", main, _tag("script", script)), lang="en")


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _verdicts(report: Report) -> Iterator[Element]:
    yield from (_tag("p.verdict bad", failure) for failure in report.failures)
    yield from (_tag("p.verdict good", str(check)) for check in report.floors if check.met)
    if report.baseline:
        remarks = (_tag("p.remark", remark) for remark in remarks_on(report.baseline))
        yield _tag("section", _tag("h2", "Against the baseline"), *map(_table, tables_of(report.baseline)), *remarks)


def _suite(suite: Result) -> Element:
    section = _tag("section", _tag("h2", suite.name.capitalize()), id=suite.name)
    if suite.figures:
        cards = (_tag("div", _tag("b", value), _tag("span", caption)) for caption, value in suite.figures.items())
        section.append(_tag("div.figures", *cards))
    section.extend(_tag("p.remark", remark) for remark in (suite.line, *suite.remarks))
    if suite.curve:
        section.append(_figure(suite.curve))
    section.extend(map(_table, suite.tables))
    if suite.appendix:
        section.append(_tag("details", _tag("summary", "The run's own report"), _tag("pre", suite.appendix)))
    return section


def _figure(curve: Curve) -> Element:
    title = "How often the hook speaks" if curve.x_name == "floor" else "What the floor trades"
    words = (
        "The floor is the score that the best match needs before anything is served. A higher one serves less, "
        "and is wrong less often. The marked point is today's; the others are worked out from the same scores. "
        "Point at the line for its figures."
    )
    return _tag("figure", plot(curve), _tag("figcaption", _tag("h3", title), _tag("p", words)))


def _table(table: Table) -> Element:
    def grid(rows: Sequence[Sequence[object]]) -> Element:
        head = _tag("tr", *(_tag("th", name) for name in table.head))
        return _tag("table", _tag("thead", head), _tag("tbody", *(_tag("tr", *map(_cell, row)) for row in rows)))

    shown, rest, words = table.split()
    block = _tag("div.table")
    if table.title:
        block.append(_tag("h3", table.title))
    if shown:
        block.append(grid(shown))
    if rest:
        block.append(_tag("details", _tag("summary", words), grid(rest)))
    if table.remark:
        block.append(_tag("p.remark", table.remark))
    return block


def _cell(value: object) -> Element:
    if isinstance(value, list):
        return _tag("td", *(_tag("q", str(item)) for item in value))
    return _tag("td", str(value))


def _cases(suites: Sequence[Result]) -> Element:
    cases = [_case(suite, case) for suite in suites for case in suite.cases]

    def choice(name: str, everything: str) -> Element:
        values = dict.fromkeys(case.attrib[f"data-{name}"] for case in cases)
        options = (_tag("option", value) for value in values)
        return _tag("select", _tag("option", everything, value=""), *options, id=name, aria_label=name)

    words = _tag("input", type="search", id="words", placeholder="Filter by any words", aria_label="words")
    bar = _tag("div.filter", words, choice("suite", "every suite"), choice("state", "any result"), _tag("output"))
    return _tag("section", _tag("h2", "Cases"), bar, *cases, id="cases")


def _state(suite: Result, case: Outcome) -> str:
    if suite.graded:
        return "passed" if case.passed else "failed"
    return "served" if case.hits else "silent"


def _case(suite: Result, case: Outcome) -> Element:
    state = _state(suite, case)
    line = _tag(
        "summary",
        _tag(f"span.state {state}", state),
        _tag("span.question", one_line(case.question, 200)),
        _tag("span.result", one_line(case.result.removeprefix(state), 160)),
    )
    texts = {
        **({} if any(title.startswith("Prompt") for title in case.details) else {"Question": case.question}),
        **case.details,
        "Result": case.result,
        "Expected": "\n".join(case.expected),
        "Not found, and why": "\n".join(map(str, case.misses)),
    }
    element = _tag("details.case", line, data_suite=suite.name, data_state=state)
    for title in sorted(texts, key=lambda title: title == "Served"):  # the longest goes last
        if text := texts[title].strip():
            element.extend([_tag("h4", title), _tag("pre", text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}…")])
    return element
