"""A report in the forms that other tools read: JUnit XML, and TREC's qrels and run."""

import re
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from hippo.errors import HippoError
from hippo.eval.results import Report

_NOT_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def write_junit(report: Report, path: Path) -> None:
    """A test for each case and each floor."""
    top = Element("testsuites", name="hippo eval")
    for suite in report.surfaces:
        parent = SubElement(top, "testsuite", name=suite.name)
        properties = SubElement(parent, "properties")
        for name, value in (vars(report.about) | report.about.hashes).items():
            if name != "hashes" and value != "":
                SubElement(properties, "property", name=name, value=str(value))
        if suite.status != "ran":
            _test(parent, suite.name, "error" if suite.status == "failed" else "skipped", suite.text)
            continue
        if suite.unfinished:
            _test(parent, suite.name, "error", suite.unfinished)
        if not suite.graded:
            _test(parent, suite.line, "", "")
            continue
        for number, case in enumerate(suite.cases, 1):
            message = "; ".join([case.result, *map(str, case.misses)])
            question = " ".join(case.question.split())[:200]
            _test(parent, f"{number}. {question}", "" if case.passed else "failure", message)
    if report.floors or report.problems:
        parent = SubElement(top, "testsuite", name="floors")
        for check in report.floors:
            _test(parent, f"{check.metric} >= {check.floor:g}", "" if check.met else "failure", str(check))
        for problem in report.problems:
            _test(parent, "the cases are sound", "failure", problem)
    for element in (top, *top):
        element.attrib.update({name: str(len(list(element.iter(tag)))) for name, tag in _COUNTED.items()})
    indent(top)
    _write(path, '<?xml version="1.0" encoding="utf-8"?>\n' + _NOT_XML.sub("?", tostring(top, "unicode")) + "\n")


def _test(parent: Element, name: str, verdict: str, message: str) -> None:
    test = SubElement(parent, "testcase", classname=f"hippo.{parent.get('name')}", name=name)
    if verdict:
        SubElement(test, verdict, message=message)


def write_trec(report: Report, folder: Path) -> None:
    """Scores only restate the ranks, since trec_eval sorts by score and would break ties its own way."""
    qrels, run = [], []
    for suite in (suite for suite in report.surfaces if suite.graded):
        for number, case in enumerate(suite.cases, 1):
            topic = f"{suite.name}-{number}"
            qrels += [f"{topic} 0 {_field(item)} 1\n" for item in case.expected]
            for rank, item in enumerate(case.hits, 1):
                run.append(f"{topic} Q0 {_field(item)} {rank} {len(case.hits) + 1 - rank} hippo\n")
    _write(folder / "qrels.txt", "".join(qrels))
    _write(folder / "run.txt", "".join(run))


def _field(name: str) -> str:
    return quote(name, safe="/:", errors="replace")


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:  # a full disk names no file by itself
        raise HippoError(f"{path}: {error.strerror}") from None
