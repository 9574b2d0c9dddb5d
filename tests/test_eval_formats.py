"""A set's `set.toml` and a project's cases file each take every form of case that the other does."""

import json
import shutil
import tomllib

import projects
import pytest
import tomli_w
import yaml
from eval_sets import KEY, kiln_set
from histories import FIXTURES

STALE = {"note": "notes/Firing.md", "stale": "holds for 20 minutes", "fixed": ["35 minutes"]}
CITED = {"session": "s-01", "ordinal": 4, "quote": "holds for 35 minutes"}
WINDOW = {"last_success": "2026-03-01T00:00:00Z", "now": "2026-03-08T00:00:00Z"}
KILN = """# Kiln

## Relay

The kiln stays cold when its relay sticks.

## Thermocouple

A drifting thermocouple overfires porcelain.
"""


@pytest.fixture
def kiln(hippo):
    root = kiln_set(hippo)
    (root / "notes/Kiln relay.md").write_text(KILN)
    return root


def in_set(hippo, root, top, code=0):
    (root / "set.toml").write_text(tomli_w.dumps(top))
    return hippo.run("eval", root, "--words", "--json", code=code)


def as_project(hippo, root):
    """The set's notes and transcripts, as a project with its own history."""
    hippo.configure(encoder="", token_encoding="")
    hippo.write(".hippo/hippo.toml", "")
    shutil.copytree(root / "notes", hippo.cwd / "notes")
    for path in (root / "transcripts").rglob("*.jsonl"):
        lines = [json.loads(line) for line in path.read_text().splitlines()]
        copy = hippo.claude / "projects/p" / path.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text("".join(json.dumps(line | {"cwd": str(hippo.cwd)}) + "\n" for line in lines))
    hippo.run("ingest")


def in_project(hippo, top, code=0):
    hippo.write("eval/selection.yaml", yaml.safe_dump(top))
    return hippo.run("eval", "--here", "--prompts", "0", "--json", code=code)


@pytest.fixture(params=["set", "project"])
def evaluate(request, hippo, kiln):
    """Runs the same cases from either kind of file."""
    if request.param == "set":
        return lambda top, code=0: in_set(hippo, kiln, top, code)
    as_project(hippo, kiln)
    return lambda top, code=0: in_project(hippo, top, code)


def report_of(result):
    assert "unknown key" not in result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(("table", "expect"), [("context", "expected"), ("cases", "expect"), ("cases", "expected")])
def test_context_cases_name_sections_ids_acceptable_notes_and_turns(evaluate, table, expect):
    cold = "the kiln stays cold, relay sticks"
    cases = [
        {"task": cold, expect: ["notes/Kiln relay.md#Relay"], "name": "by section"},
        {"task": cold, expect: ["Kiln relay#thermocouple"]},
        {"task": cold, expect: [], "acceptable": ["notes/Kiln relay.md"]},
        {"task": cold, expect: []},
        {"turn": "s-01:0", expect: [], "acceptable": ["Kiln relay"]},
    ]
    context = report_of(evaluate({table: cases}))["context"]
    assert [case["passed"] for case in context["cases"]] == [True, False, True, False, True]
    assert context["cases"][1]["misses"][0]["reason"] == "another section was served"
    assert [context["cases"][at]["question"] for at in (0, 4)] == [f"by section: {cold}", "Why is the kiln cold?"]
    assert (context["totals"]["found"], context["totals"]["quiet"]) == ([1, 2], [0, 1])


def test_a_set_asks_about_files_too(hippo, kiln):
    (kiln / "notes/Wiring.md").write_text("---\nscope: src/**\n---\nLabel every wire.\n")
    cases = [{"paths": [path], "expect": ["Wiring"]} for path in ("src/a.py", "docs/a.md")]
    report = report_of(in_set(hippo, kiln, {"context": cases}))
    assert [case["passed"] for case in report["context"]["cases"]] == [True, False] and "session" not in report


@pytest.mark.parametrize("table", ["recall", "cases"])
def test_a_recall_answer_is_words_or_turns(evaluate, table):
    answers = [
        {"answer": ["stuck  OPEN"]},
        {"answer": ["s-01:1"]},
        {"answer": [{"session": "s-01", "ordinal": 1, "quote": "stuck open"}]},
        {"expected": ["s-01:1"]},
        {"expect": [{"session": "s-01", "ordinal": 1}]},
        {"answer": ["localhost:8080"]},  # words, though they look like an address
    ]
    cases = [{"query": "relay stuck", **answer} for answer in answers] + [{"query": "zeppelin", "answer": []}]
    recall = report_of(evaluate({table: cases}))["recall"]
    assert [case["rank"] for case in recall["cases"]] == [1, 1, 1, 1, 1, None, None]
    assert recall["totals"]["weak"] == [1, 1]


def test_stale_facts_cite_evidence_in_either_layout(evaluate):
    errors = [
        STALE | {"evidence": [CITED]},
        STALE | {"note": "Firing", "evidence": [{"file": "src/kiln.py", "quote": "HOLD = 35"}]},
        STALE | {"fixed": []},
    ]
    keep = {"note": "notes/Glaze.md", "keep": "cooling too fast"}
    for top in (
        {"dreaming": WINDOW | {"error": errors, "keep": [keep]}},
        {"dreaming": WINDOW, "cases": [*errors, {"note": keep["note"], "text": keep["keep"]}]},
    ):
        dreaming = report_of(evaluate(top))["dreaming"]
        assert [case["result"] for case in dreaming["cases"]] == ["evidence shown", "evidence not shown", "shown"]


def test_a_project_measures_lessons_as_a_set_does(hippo):
    root = FIXTURES / "lessons"
    tables = tomllib.loads((root / "set.toml").read_text())["lessons"]
    as_project(hippo, root)
    shutil.copy(root / "CLAUDE.md", hippo.cwd)
    listed = [{"lookalike": case.pop("name"), **case} for case in map(dict, tables["lookalike"])]
    for top in ({"lessons": tables}, {"cases": [*tables["lesson"], *listed]}):
        assert report_of(in_project(hippo, top))["lessons"]["totals"]["evidence"] == [9, 9]
    assert hippo.json("eval", "--words")["lessons"]["summary"] == "lessons: skipped: needs --here"


def test_a_whole_cases_file_runs_as_a_sets_key(hippo):
    root = shutil.copytree(projects.SET, hippo.scratch / "tidelog")
    cases = yaml.safe_load((root / "eval/selection.yaml").read_text())["cases"]
    top = tomllib.loads((root / "set.toml").read_text())
    report = report_of(in_set(hippo, root, top | {"cases": cases}))
    assert len(report["context"]["cases"]) == sum("expect" in case for case in cases) > 0
    assert len(report["recall"]["cases"]) == sum("query" in case for case in cases) > 0


def test_a_whole_set_key_runs_as_a_cases_file(hippo, kiln):
    top = tomllib.loads(KEY)
    as_set = report_of(in_set(hippo, kiln, top))
    as_project(hippo, kiln)
    del top["entry_note"]
    report = report_of(in_project(hippo, top))
    assert report["recall"]["totals"] == as_set["recall"]["totals"]
    assert report["dreaming"]["totals"] == as_set["dreaming"]["totals"]
    assert len(report["context"]["cases"]) == 4


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ({"task": "a", "expect": ["Kiln relay#Relya"]}, "did you mean 'Relay'"),
        ({"task": "a", "expect": [], "expected": ["Glaze"]}, "are one key"),
        ({"task": "a", "Task": "b", "expect": []}, "a key is repeated"),
        ({"task": "a", "expect": [], "acceptible": ["Glaze"]}, "did you mean 'acceptable'"),
        ({"query": "a", "answer": [CITED | {"ordinal": 0}]}, "is not in its turn s-01:0"),
        ({"query": "a", "expected": ["some words"]}, "must list turns"),
        ({"query": "a", "expected": []}, "must give a turn"),
        ({"lesson": "a", "words": ["a"], "evidence": ["s-01:0"]}, "needs a quote"),
    ],
)
def test_both_refuse_a_wrong_case(evaluate, case, reason):
    assert reason in evaluate({"cases": [case]}, code=1).stderr


def test_a_missing_turn_is_a_fault_in_a_set_but_a_project_leaves_its_case_out(hippo, kiln):
    top = {"cases": [{"query": "relay", "answer": ["s-01:99"]}, {"query": "relay stuck", "answer": ["s-01:1"]}]}
    assert "s-01:99 is missing" in in_set(hippo, kiln, top, code=1).stderr
    as_project(hippo, kiln)
    result = in_project(hippo, top)
    assert "left out 1 case of 2" in result.stderr and len(report_of(result)["recall"]["cases"]) == 1
