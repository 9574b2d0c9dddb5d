"""Floors under the figures in docs/benchmarks.md. They leave room for another processor's rounding."""

import json
import re
import shutil
import tomllib

import pytest
from histories import FIXTURES


def floors(**figures):
    return ["--min", *(f"{name}={floor}" for name, floor in figures.items())]


def test_the_shipped_set(hippo):
    figures = {"context.found": 0.94, "context.precision": 0.85, "context.quiet": 1, "dreaming.evidence": 1}
    figures |= {f"recall.{kind}.hit@1": 1 for kind in ("verbatim", "tool", "codex")}
    figures |= {"recall.paraphrase.hit@1": 0.5, "recall.paraphrase.hit@5": 0.75}
    report = hippo.run("eval", FIXTURES / "eval", *floors(**figures)).stdout
    assert re.search(r"^context: found \d+/19, precision \d+/\d+, complete \d+/16, quiet 4/4$", report, re.MULTILINE)


def test_the_harder_set(hippo):
    figures = {"context.found": 0.78, "context.precision": 0.72, "context.quiet": 0.84, "dreaming.evidence": 0.9}
    figures |= {f"recall.{kind}.hit@1": 1 for kind in ("verbatim", "tool", "codex")}
    figures |= {"recall.paraphrase.hit@1": 0.4, "recall.paraphrase.hit@5": 0.78}
    assert len(hippo.json("eval", FIXTURES / "harder", *floors(**figures))["recall"]["cases"]) == 100


@pytest.mark.parametrize(
    ("name", "found", "precision", "quiet"),
    [("payroll", 0.65, 0.7, 0.9), ("emberwake", 0.64, 0.86, 0.9), ("tether", 0.61, 0.83, 0.85)],
)
def test_short_notes_that_the_fit_has_not_seen(hippo, name, found, precision, quiet):
    figures = {"context.found": found, "context.precision": precision, "context.quiet": quiet}
    assert len(hippo.json("eval", FIXTURES / name, *floors(**figures))["context"]["cases"]) >= 80


@pytest.mark.parametrize(
    ("name", "found", "precision", "quiet"),
    [("payroll", 0.61, 0.7, 0.9), ("emberwake", 0.67, 0.92, 0.95), ("tether", 0.63, 0.81, 0.85)],
)
def test_the_prompt_hook_on_notes_that_the_fit_has_not_seen(hippo, name, found, precision, quiet):
    """A set's tasks go through `hippo context`. As a project's cases, they go through the hook and its own weights."""
    shutil.copytree(FIXTURES / name / "notes", hippo.cwd / "notes")
    key = tomllib.loads((FIXTURES / name / "set.toml").read_text())
    hippo.write(".hippo/hippo.toml", f'notes_dir = ["notes"]\nentry_note = "{key["entry_note"]}"\n')
    # Without `acceptable`, a case that expects whole notes would be scored as a search.
    cases = [case | {"acceptable": case["expected"]} for case in key["context"]]
    hippo.write("eval/selection.yaml", json.dumps(cases))
    figures = {"context.found": found, "context.precision": precision, "context.quiet": quiet}
    totals = hippo.json("eval", "--encoding", "estimate", "--strict", *floors(**figures))["context"]["totals"]
    assert totals["found"][1] >= 50 and totals["quiet"][1] >= 20


def test_rules_by_file(hippo):
    report = hippo.json("eval", cwd=FIXTURES / "selection")
    assert report["session"]["metrics"]["mrr"] >= 0.93
    assert report["session"]["metrics"]["served"] == 1
    assert report["search"]["metrics"]["mrr"] >= 0.96


def test_rules_by_file_as_the_file_hook_ranks_them(hippo):
    metrics = hippo.json("eval", "--words", cwd=FIXTURES / "selection")["session"]["metrics"]
    assert metrics["mrr"] >= 0.81
    assert metrics["served"] == 1
