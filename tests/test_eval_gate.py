"""No case drops out of a run unseen, and none that did not run lets a gate pass."""

import itertools
import json
from xml.etree import ElementTree

import pytest
from checkouts import commit, git
from eval_sets import KEY, kiln_set
from histories import Claude

SEARCH = {"task": "kiln stays cold relay", "expect": ["docs/kiln.md"]}
QUIET = {"task": "renew the parking permit", "expect": []}
PROMPT = {"turn": "first:0", "expect": ["docs/kiln.md#Relay"]}
LOST_PROMPT = {"turn": "gone:3", "expect": ["docs/kiln.md#Relay"]}
QUESTION = {"query": "why is the kiln cold", "answer": ["first:1"]}
STALE = {"note": "docs/kiln.md", "stale": "relay sticks", "fixed": []}
KEEP = {"note": "docs/kiln.md", "keep": "stays cold"}
LOOKALIKE = {"lookalike": "Never fire", "words": ["never"]}
WORK = {"task": "warm the kiln", "check": "true"}
GOOD = "  - task: kiln stays cold relay\n    expect: [docs/kiln.md]\n"


@pytest.fixture
def gate(hippo):
    hippo.configure(encoder="", token_encoding="")
    hippo.write("docs/kiln.md", "# Kiln\n\n## Relay\n\nThe kiln stays cold when its relay sticks.\n")
    hippo.write(".hippo/hippo.toml", 'notes_dir = ["docs"]\n')

    def run(cases, *options, code=0):
        hippo.write("eval/selection.yaml", cases if isinstance(cases, str) else json.dumps({"cases": cases}))
        return hippo.run("eval", "--file", "eval/selection.yaml", "--words", *options, code=code)

    return run


@pytest.fixture
def archived(hippo, gate):
    Claude(hippo, "first").user("Why does the kiln stay cold?").assistant("Its relay was stuck.")
    hippo.run("ingest")


def missed(result):
    return [check["metric"] for check in json.loads(result.stdout)["floors"] if not check["met"]]


def test_the_line_for_ci_fails_on_a_case_that_needs_the_archive_and_every_output_lists_it(hippo, gate):
    line = ("--strict", "--junit", "eval.xml", "--html", "eval.html", "--min", "hit@5=0.8")
    gate([SEARCH, QUIET], *line)
    result = gate([SEARCH, PROMPT], *line, code=1)
    reason = "it only points at an archived prompt; add --here, or replace it with"
    assert all(reason in text for text in (result.stderr, result.stdout, (hippo.cwd / "eval.html").read_text()))
    junit = ElementTree.parse(hippo.cwd / "eval.xml")
    assert reason in junit.find(".//testcase[@name='case 2']/skipped").get("message")
    assert junit.getroot().get("failures") == "1"
    gate([SEARCH, PROMPT | {"task": "Why does the kiln stay cold?"}], *line)


def test_served_counts_what_is_served_and_not_what_a_search_lists(hippo, gate):
    hippo.write("docs/bread.md", "# Bread\n\n## Sourdough\n\nBake sourdough bread for the party, and slice it cold.\n")
    weak = SEARCH | {"task": "bake sourdough bread for the party and slice it cold"}
    assert "docs/kiln.md" not in hippo.run("context", "--task", weak["task"]).stdout
    floors = ("--json", "--min", "hit@5=1", "served=0.9")
    gate([SEARCH], *floors)
    assert missed(gate([weak], *floors, code=1)) == ["served"]
    assert missed(gate([SEARCH], "--budget", 1, *floors, code=1)) == ["served"]


def test_a_baseline_of_a_few_cases_says_so_and_fails_on_any_loss(hippo, gate):
    cases = [SEARCH, QUIET, SEARCH | {"expect": ["docs/kiln.md#Relay"]}]
    line = ("--baseline", hippo.write("old.json", gate(cases, "--json").stdout), "--fail-if-worse")
    assert "too few cases to tell a loss from noise in context.found" in gate(cases, *line).stdout
    assert "context.found fell from 1.000 to 0.000" in gate(cases, *line, "--budget", 1, code=1).stderr


@pytest.mark.parametrize("option", [("--strict",), ("--min", "context.found=0"), ("--baseline", "old.json")])
def test_a_gate_in_a_workspace_does_not_fall_back_on_the_shipped_set(hippo, gate, option):
    hippo.write("eval/selection.yml", f"cases:\n{GOOD}")
    result = hippo.run("eval", "--words", *option, code=1)
    assert "there is no" in result.stderr and "selection.yaml" in result.stderr and not result.stdout


def test_without_here_each_case_has_a_result_or_a_reason(gate):
    report = json.loads(gate([SEARCH, QUIET, PROMPT, QUESTION, STALE, KEEP, LOOKALIKE], "--json").stdout)
    assert len(report["search"]["cases"]) == len(report["context"]["cases"]) == 1
    suites = {"case 3": "context", "case 4": "recall", "case 5": "dreaming", "case 6": "dreaming", "case 7": "lessons"}
    assert {case["case"]: case["suite"] for case in report["not_run"]} == suites
    assert all("--here" in case["reason"] for case in report["not_run"])
    gate([SEARCH, QUESTION], "--strict", code=1)


@pytest.mark.parametrize(
    ("absent", "floors"),
    [
        (LOST_PROMPT, ["context.found"]),
        (LOST_PROMPT | {"expect": []}, ["context.quiet"]),
        ({"query": "glaze", "kind": "why", "answer": ["first:9"]}, ["recall.mrr"]),
        (QUESTION | {"answer": ["first:9"]}, ["recall.mrr", "recall.unlabelled.mrr"]),
        (STALE | {"stale": "not there"}, ["dreaming.shown"]),
        (KEEP | {"keep": "not there"}, []),
    ],
)
def test_a_case_that_cannot_run_fails_strict_and_only_the_floors_that_it_counts_in(gate, archived, absent, floors):
    names = ("mrr", "context.found", "context.quiet", "recall.mrr", "recall.unlabelled.mrr", "dreaming.shown")
    options = ("--here", "--json", "--strict", "--min", *(f"{name}=0" for name in names))
    result = gate([SEARCH, QUIET, PROMPT, QUESTION, STALE, absent], *options, code=1)
    assert missed(result) == floors
    assert [case["case"] for case in json.loads(result.stdout)["not_run"] if case["asked_for"]] == ["case 6"]
    assert "--strict: 1 " in result.stderr


def test_a_floor_on_a_suite_that_lost_all_its_cases_is_missed_in_a_report(gate):
    assert missed(gate([SEARCH, PROMPT], "--json", "--min", "context.found=0", "mrr=1", code=1)) == ["context.found"]


def test_cases_that_only_wait_for_a_model_are_listed_and_pass_strict(hippo):
    options = ("eval", kiln_set(hippo), "--words", "--strict", "--min", "dreaming.evidence=1")
    assert [case["reason"] for case in hippo.json(*options)["not_run"]] == ["needs --with-model"] * 3
    assert missed(hippo.run(*options, "dreaming.kept=0", "--json", code=1)) == ["dreaming.kept"]


def test_a_work_case_that_cannot_run_fails_the_floors_of_its_kind(hippo, gate):
    hippo.configure(encoder="", token_encoding="", agent_command=["true"])
    git(hippo.cwd, "init", "-q")
    commit(hippo, {})
    cases = [SEARCH, WORK | {"kind": "note"}, WORK | {"kind": "rule", "commit": "no-such-commit"}]
    report = json.loads(gate(cases, "--strict", "--json").stdout)
    assert [case["reason"] for case in report["not_run"]] == ["needs --with-agent"] * 2
    floors = ("work.with=0", "work.note.with=0", "work.rule.with=0", "mrr=0")
    result = gate(cases, "--with-agent", "--yes", "--json", "--min", *floors, code=1)
    assert [case["case"] for case in json.loads(result.stdout)["not_run"]] == ["case 3"]
    assert missed(result) == ["work.with", "work.rule.with"]


@pytest.mark.parametrize("cases", [[], [KEEP], [WORK]])
def test_strict_fails_where_no_case_ran(gate, archived, cases):
    assert "no case ran" in gate(cases, "--here", "--strict", code=1).stderr


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"cases:\n{GOOD}cases:\n{GOOD}", "is repeated"),
        (f"cases:\n{GOOD}Cases:\n{GOOD}", "is repeated"),
        (f"cases:\n{GOOD}csaes:\n{GOOD}", "did you mean"),
        (f"cases:\n{GOOD}---\ncases:\n{GOOD}", "another document"),
        (f"cases:\n{GOOD}later:\n{GOOD}", "would not run"),
        (f"cases:\n{GOOD}    more:\n      - {{query: why, answer: []}}\n", "would not run"),
        (f"cases:\n{GOOD}task: glaze\nexpect: []\n", "a second case"),
        (f"cases:\n{GOOD}<<: {{cases: [{{task: glaze, expect: []}}]}}\n", "merge"),
        (f"cases:\n{GOOD}    <<: {{paths: [a.py]}}\n", "merge"),
        (f"cases:\n{GOOD}  -\n", "it has no keys"),
        ("cases: []\n", "holds no cases"),
        ('[[context]]\ntask = "glaze"\nexpected = []\n', "not valid YAML"),
    ],
)
def test_a_file_that_would_lose_a_case_is_refused(gate, text, reason):
    result = gate(text, code=1)
    assert reason in result.stderr and not result.stdout


def test_two_cases_of_any_kinds_with_no_dash_between_them_are_refused(gate):
    kinds = (SEARCH, PROMPT, QUESTION, STALE, KEEP, LOOKALIKE, WORK)
    joined = [one | other for one, other in itertools.combinations(kinds, 2) if one.keys().isdisjoint(other)]
    stderr = gate(joined, code=1).stderr
    assert stderr.count("a second case") == len(joined) > 10


@pytest.mark.parametrize("table", ["[[questions]]", "[[dreaming.questions]]"])
def test_a_set_with_a_case_under_an_unknown_heading_is_refused(hippo, table):
    kiln = kiln_set(hippo)
    (kiln / "set.toml").write_text(f'{KEY}\n{table}\nquery = "why"\nanswer = []\n')
    assert "would not run" in hippo.run("eval", kiln, "--words", code=1).stderr
