"""What a report answers: its verdict, its advice, its table of docs, and whether a run is worse than its baseline."""

import json
import os
import re
import subprocess
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from histories import ROOT, Claude

from hippo.eval.report.advice import advise
from hippo.eval.report.baseline import compare, read_baseline, regressions
from hippo.eval.report.results import About, CaseResult, NotRun, Report, SuiteResult

COLD, DRIFT = "the kiln stays cold, relay sticks", "drifting thermocouple overfires porcelain"
RELAY = "# Kiln\n\n## Relay\n\nThe kiln stays cold when its relay sticks. Tap the relay housing.\n"
PROBE = "\n## Thermocouple\n\nA drifting thermocouple overfires porcelain. Replace the thermocouple yearly.\n"
CLAY = "Wedge reclaimed stoneware twice, and leave it under plastic for a week before anyone throws with it.\n"
HERE = ("eval", "--here")


def commit(hippo, date):
    variables = os.environ | {"GIT_AUTHOR_DATE": f"{date}T00:00:00Z", "GIT_COMMITTER_DATE": f"{date}T00:00:00Z"}
    for command in ("init", "add -A", "-c user.name=a -c user.email=a@example.org commit -m work"):
        subprocess.run(["git", *command.split()], cwd=hippo.cwd, env=variables, check=True, capture_output=True)


@pytest.fixture
def studio(hippo):
    """Two conversations of March 2026."""
    hippo.configure(encoder="", token_encoding="")
    hippo.write(".hippo/hippo.toml", 'notes_dir = "docs"\n')
    hippo.write("docs/kiln.md", RELAY)
    hippo.write("docs/glaze.md", "# Glaze\n\nMix it with `tools/mix_glaze.py`.\n")
    hippo.write("docs/clay.md", f"# Clay\n\n{CLAY}")
    hippo.write("docs/old clay.md", f"# Reclaim\n\n{CLAY}")
    script = hippo.write("tools/mix_glaze.py", "print('mixed')\n")
    manual = hippo.write("manuals/wheel.md", "# Wheel\n\nOil the bearing.\n")
    for session, prompt in (("first", COLD), ("second", DRIFT)):
        log = Claude(hippo, session).user(prompt).tool("Read", {"file_path": str(script)}, "...")
        log.run(f"cat docs/glaze.md {manual}", "...")
    hippo.run("ingest")


def docs_of(report):
    return {doc["path"]: doc for doc in report["docs"]}


def test_the_report_opens_with_a_verdict_and_advice_and_has_one_table(hippo, studio):
    hippo.write("tools/other.py", "print('other')\n")
    commit(hippo, "2026-01-01")
    (hippo.cwd / "tools/mix_glaze.py").unlink()
    commit(hippo, "2026-01-02")
    text = hippo.run(*HERE).stdout
    _, hashes, heading, verdict, first, action, *_ = text.split("\n\n")
    assert "notes hash" in hashes and heading == "## Verdict" and "is not known yet" in verdict
    assert "docs/glaze.md:3" in first and action.strip() == "hippo stale"
    assert re.findall(r"(?m)^\| (?!-).*", text) == [
        "| Doc | Served | Opened | Stale | Duplicated | Never used |",
        "| docs/glaze.md | 0 | 2 (0 offered) | 1 line |  |  |",
        "| manuals/wheel.md | not a note | 2 | ? |  |  |",
        "| docs/kiln.md | 1 |  |  |  |  |",
        "| docs/clay.md | 0 |  |  | 100% in docs/old clay.md | never used |",
        "| docs/old clay.md | 0 |  |  | 100% in docs/clay.md | never used |",
    ]


def test_advice_that_is_followed_works_and_gives_way_to_the_next(hippo, studio):
    def advice():
        report = hippo.json(*HERE)
        return {each["kind"]: each["action"] for each in report["advice"]}, report

    actions, report = advice()
    assert list(actions) == ["no_cases", "not_a_note", "not_offered"]
    assert docs_of(report)["docs/kiln.md"]["stale_lines"] is None  # there is no git to tell
    hippo.write(".hippo/hippo.toml", actions["not_a_note"])
    hippo.write("docs/glaze.md", f"---\n{actions['not_offered']}\n---\n# Glaze\n\nSieve it twice.\n")
    hippo.write("eval/selection.yaml", f"cases: [{{task: {DRIFT}, expect: ['kiln#Relay']}}]")
    actions, report = advice()
    assert docs_of(report)["manuals/wheel.md"]["is_note"] and docs_of(report)["docs/glaze.md"]["offered"] == 2
    assert report["verdict"].startswith("hippo passes 0 of 1 context case.")
    assert list(actions) == ["missed", "not_offered", "duplicate"]
    assert actions["duplicate"].endswith("docs/clay.md 'docs/old clay.md'")


def test_only_a_page_that_was_consulted_and_says_something_new_is_advised_as_a_note(hippo, studio):
    hippo.write("site/clay.md", f"# Clay\n\n{CLAY}")
    pages = {"blank/index": "---\ntitle: Studio\n---\n", "site/about": "We throw pots.\n", "edited/news": "We moved.\n"}
    paths = [hippo.write(f"{name}.md", text) for name, text in pages.items()]
    for session in ("third", "fourth", "fifth"):
        log = Claude(hippo, session).user("update the site").run(f"cat {' '.join(map(str, paths))}", "...")
        log.tool("Edit", {"file_path": str(paths[-1])}, "...")
    hippo.run("ingest")
    actions = {each["kind"]: each["action"] for each in hippo.json(*HERE)["advice"]}
    assert actions["not_a_note"] == 'notes_dir = ["docs", "manuals"]'


def test_the_doc_that_fails_cases_leads_the_advice(hippo, studio):
    hippo.write("eval/selection.yaml", json.dumps([{"task": task, "expect": []} for task in (COLD, f"{COLD} again")]))
    assert hippo.json(*HERE)["advice"][0]["text"].startswith("docs/kiln.md is noise in 2 failed cases")


def test_a_section_is_written_later_only_where_git_shows_it(hippo, studio):
    def later():
        report = hippo.json(*HERE)
        marks = [mark for case in report["replay"]["cases"] for mark in case["written_later"].values()]
        assert docs_of(report)[path]["written_later"] == marks.count(True)
        assert ("Git dates 1 of 2 served sections" in report["verdict"]) == (True in marks)
        return marks

    path = "docs/kiln.md"
    assert later() == [None]
    commit(hippo, "2026-04-01")
    assert later() == [None]  # it may be far older than the repository
    (hippo.cwd / ".git").rename(hippo.scratch / "unused")
    commit(hippo, "2026-01-01")
    hippo.write(path, "---\ntags: [a]\n---\n" + RELAY.replace("Tap", "Knock on") + PROBE)
    assert later() == [False, None]
    commit(hippo, "2026-04-01")
    path = "docs/furnace.md"
    (hippo.cwd / "docs/kiln.md").rename(hippo.cwd / path)
    commit(hippo, "2026-05-01")
    assert later() == [False, True]


def test_unwanted_judges_only_what_it_names(hippo, studio):
    cases = [
        {"task": COLD, "unwanted": ["kiln#Relay"]},
        {"task": COLD, "unwanted": ["glaze"]},
        {"task": COLD, "expect": ["glaze"], "unwanted": []},
    ]
    hippo.write("eval/selection.yaml", json.dumps(cases))
    context = hippo.json(*HERE)["context"]
    assert [case["passed"] for case in context["cases"]] == [False, True, False]
    assert context["totals"] == {
        "found": [0, 1],
        "precision": [0, 1],
        "quiet": [0, 0],
        "avoided": [1, 2],
        "arrived": [0, 1],
        "silent": [0, 0],
    }
    hippo.write("eval/selection.yaml", "cases: [{task: a, expect: [], unwanted: []}]")
    assert "names nothing" in hippo.run(*HERE, code=1).stderr


def test_fail_if_worse_gates_a_build(hippo, studio):
    cases = [{"name": str(number), "task": COLD, "expect": ["kiln#Relay"]} for number in range(8)]
    hippo.write("eval/selection.yaml", json.dumps(cases))
    old = hippo.write("old.json", hippo.run("eval", "--words", "--json").stdout)
    gate = ("eval", "--words", "--baseline", old, "--fail-if-worse")
    assert "neither better nor worse" in hippo.run(*gate).stdout
    hippo.write(".hippo/hippo.toml", 'notes_dir = "docs"\nprompt_hook = "silent"\n')
    assert "It is worse than the baseline in context.found" in hippo.run(*gate[:-1]).stdout
    assert "context.found is worse" in hippo.run(*gate, "--junit", "out.xml", code=1).stderr
    assert ElementTree.parse(hippo.cwd / "out.xml").find("testsuite[@name='baseline']").get("failures") == "1"
    hippo.write("eval/selection.yaml", "cases: [{task: hello, expect: []}]")
    assert "shares no context case" in hippo.run(*gate, code=1).stderr
    assert "add --baseline" in hippo.run("eval", "--fail-if-worse", code=1).stderr


def report_of(figures):
    """A report from each figure's value in each case."""
    suites = {}
    for name, values in figures.items():
        suite, _, metric = name.partition(".")
        cases = [CaseResult(str(number), True, "", {}) for number in range(len(values))]
        result = suites.setdefault(suite, SuiteResult(suite, [], cases))
        result.metric_names.append(metric)
        for case, value in zip(result.cases, values, strict=True):
            case.shares[metric] = (value, 1)
    return Report(About("set", *[""] * 7, 0, ""), list(suites.values()))


@pytest.mark.parametrize(("found", "is_advised"), [(1, True), (0.9, False)])
def test_a_quieter_hook_is_advised_only_if_it_loses_nothing(found, is_advised):
    report = report_of({"context.found": [1]})
    settings = {"normal": {"found": 1, "avoided": 0}, "quiet": {"found": found, "avoided": 0.5}}
    report.suites[0].extra["settings"] = settings
    advice = advise(report, SimpleNamespace(prompt_hook="normal", notes_dir=[]))
    assert (advice[0].action == 'prompt_hook = "quiet"') == is_advised


def reasons(tmp_path, then, now, not_run=()):
    (tmp_path / "old.json").write_text(json.dumps(report_of(then).summary()))
    old = read_baseline(tmp_path / "old.json", "set")
    report = report_of(now)
    report.not_run = list(not_run)
    return regressions(report, old, compare(report, old))


@pytest.mark.parametrize(
    ("name", "worse"),
    [("work.with", "down"), ("work.tokens_with", "up"), ("work.without", ""), ("replay.tokens", "")],
)
def test_worse_depends_on_the_figure(tmp_path, name, worse):
    low, high = ({name: [value] * 10, "context.found": [1] * 10} for value in (0, 1))
    assert bool(reasons(tmp_path, high, low)) == (worse == "down")
    assert bool(reasons(tmp_path, low, high)) == (worse == "up")


def test_a_loss_must_be_clearer_among_many_figures_that_moved(tmp_path):
    then, now = {"context.found": [1] * 100}, {"context.found": [0] * 5 + [1] * 95}
    assert reasons(tmp_path, then, now)
    others = [f"lessons.figure{number}" for number in range(8)]
    steady = dict.fromkeys(others, [0, 1] * 10)
    assert reasons(tmp_path, then | steady, now | steady)
    assert not reasons(tmp_path, then | steady, now | dict.fromkeys(others, [1, 0] * 10))


def test_a_few_cases_that_agree_and_a_slight_cost_are_not_worse(tmp_path):
    assert not reasons(tmp_path, {"work.tokens_with": [900] * 20}, {"work.tokens_with": [910] * 20})
    assert not reasons(tmp_path, {"work.tokens_with": [900, 500, 700]}, {"work.tokens_with": [1900, 910, 1720]})


def test_a_comparison_that_cannot_tell_does_not_pass(tmp_path):
    found = {"context.found": [1] * 5}
    assert "no work case" in reasons(tmp_path, found | {"work.with": [1]}, found)[0]
    assert "no figure" in reasons(tmp_path, {"replay.fired": [1, 0]}, {"replay.fired": [1, 0]})[0]
    assert not reasons(tmp_path, found, {"context.found": [1] * 3})
    assert "2 context cases" in reasons(tmp_path, found, {"context.found": [1] * 3}, [NotRun("context", "", "", [])])[0]


def test_the_transcript_in_the_docs_is_the_one_that_their_key_cites(hippo):
    page = (ROOT / "docs/eval-sets.md").read_text()
    key = re.search(r"(?s)\[\[recall]].*?(?=\[\[lessons)", page)[0]
    hippo.write("set/set.toml", key)
    hippo.write("set/transcripts/s-09.jsonl", re.search(r"(?s)```jsonl\n(.*?)```", page)[1])
    hippo.write("set/notes/Slide scanner.md", "# Slide scanner\n\nIt scans at 2400 dpi.\n\nThe tray holds 50 slides.\n")
    result = hippo.run("eval", "set", "--words", "--json")
    assert result.stderr == "" and json.loads(result.stdout)["recall"]["metrics"]["hit@1"] == 1
