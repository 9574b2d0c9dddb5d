"""`hippo eval --here`: replay, a project's own cases, and the sandbox."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import projects
import pytest
import yaml
from agent_events import Session
from eval_sets import snapshot
from histories import ROOT, Claude, Codex

from hippo.eval.cases.targets import ExpectedNote, shown_in
from hippo.notes.note import parse_note

KILN = """# Kiln

## Relay

The kiln stays cold when its relay sticks. Tap the relay housing.

## Thermocouple

A drifting thermocouple overfires porcelain. Replace the thermocouple yearly.
"""
COLD, DRIFT = "the kiln stays cold, relay sticks", "drifting thermocouple overfires porcelain"
HERE = ("eval", "--here")


@pytest.fixture
def studio(hippo):
    """Two conversations, with five prompts in all."""
    hippo.configure(encoder="", token_encoding="")
    hippo.write(".hippo/hippo.toml", 'notes_dir = "docs"\n')
    hippo.write("docs/kiln.md", KILN)
    hippo.write("docs/glaze.md", "# Glaze\n\nCrazing comes from cooling too fast.\n")
    hippo.write("docs/clay.md", "# Clay\n\nWedge reclaimed stoneware twice.\n")
    first = Claude(hippo, "first").user(COLD).tool("Read", {"file_path": f"{hippo.cwd}/docs/kiln.md"}, "...")
    first.assistant("A spider had nested between the contacts.").user(f"again: {COLD}").user("commit and push")
    second = Claude(hippo, "second", start="2026-03-05T09:00:00").user(COLD).user("thanks")
    second.run(f"cat docs/glaze.md {hippo.write('README.md', 'A studio.')}", "...")
    Claude(hippo, "first", name="agent-a1.jsonl", isSidechain=True, agentId="a1").user("a subagent's task: " + COLD)
    Claude(hippo, "elsewhere", cwd=hippo.scratch / "user").user(COLD)
    hippo.run("ingest")


def cases(hippo, *entries):
    return hippo.write("eval/selection.yaml", yaml.safe_dump({"cases": list(entries)}))


def test_replay_counts_what_the_real_hook_adds(hippo, studio):
    replay = hippo.json(*HERE)["replay"]
    assert (replay["prompts"], replay["conversations"], replay["fired"]) == (5, 2, 2)
    assert [case["turn"] for case in replay["cases"] if case["served"]] == ["first:0", "second:0"]
    live = Session(hippo, session="live")
    assert [bool(live.prompt(text)) for text in (COLD, f"again: {COLD}", "commit and push")] == [True, False, False]
    assert replay["tokens"] == 2 * replay["cases"][0]["tokens"] > 0
    assert replay["tokens_per_conversation"] == replay["tokens"] / 2
    assert replay["most_served"] == [{"note": "docs/kiln.md", "section": "Relay", "times": 2, "prompts": [COLD]}]
    assert replay["never_served"] == ["docs/clay.md", "docs/glaze.md"]
    assert {row["note"]: row["offered"] for row in replay["opened"]} == {"docs/kiln.md": 1, "docs/glaze.md": 0}
    assert replay["opened_outside_notes"] == {"README.md": 1}


def test_replay_reads_other_agents_and_worktrees(hippo, studio):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for command in ("init", "add docs", "commit -m docs", "worktree add ../branch"):
        subprocess.run([*git, *command.split()], cwd=hippo.cwd, check=True, capture_output=True)
    log = Codex(hippo, cwd=hippo.scratch / "branch", start="2026-04-01T09:00:00").user(DRIFT)
    log.tool("exec_command", {"cmd": "cat docs/clay.md"}, "...")
    hippo.run("ingest")
    replay = hippo.json(*HERE, "--since", "2026-04-01")["replay"]
    assert [case["hits"] for case in replay["cases"]] == [["docs/kiln.md#Thermocouple"]]
    assert replay["opened"] == [{"note": "docs/clay.md", "conversations": 1, "offered": 0}]


def test_the_window_is_the_latest_200_or_what_was_asked(hippo, studio):
    log = Claude(hippo, "long", start="2026-04-01T09:00:00")
    for _ in range(201):
        log.user("ok")
    hippo.run("ingest")
    windows = [(), ("--since", "2026-03-02"), ("--until", "2026-03-01"), ("--prompts", "7")]
    replays = [hippo.json(*HERE, *window)["replay"] for window in windows]
    assert [replay["prompts"] for replay in replays] == [200, 203, 3, 7]
    assert replays[0]["cases"][0]["turn"] == "long:1"


def test_cases_name_sections_silence_and_archived_prompts(hippo, studio):
    cases(
        hippo,
        {"turn": "first:4", "expect": ["docs/kiln.md#Relay"]},  # in its conversation, that was served already
        {"task": DRIFT, "expect": ["kiln#relay"]},
        {"task": DRIFT, "expect": [], "acceptable": ["docs/kiln.md#Kiln"]},
        {"turn": "first:5", "expect": []},
        {"task": COLD, "expect": []},
    )
    context = hippo.json(*HERE)["context"]
    assert context["totals"] == {"found": [1, 2], "precision": [2, 4]} | dict.fromkeys(
        ("quiet", "arrived", "silent"), [1, 2]
    )
    assert [case["passed"] for case in context["cases"]] == [True, False, True, True, False]
    assert context["cases"][1]["misses"][0]["reason"] == "another section was served"
    without_history = hippo.run("eval", "--words", "--json")
    assert len(json.loads(without_history.stdout)["context"]["cases"]) == 3
    assert "left out 2 cases of 5" in without_history.stderr


def test_a_plain_task_is_a_search_and_with_here_also_a_prompt(hippo, studio):
    cases(hippo, {"task": COLD, "expect": ["kiln"], "note": "a remark", "labels": "another"})
    assert "context" not in hippo.json("eval", "--words")
    report = hippo.json(*HERE)
    assert report["search"]["metrics"]["hit@1"] == report["context"]["metrics"]["found"] == 1


def test_only_a_section_whose_heading_and_text_are_in_the_block_is_shown():
    note = parse_note("docs/kiln.md", KILN)
    block = "## Kiln > Relay (docs/kiln.md)\nThe kiln stays cold when its relay sticks. […]\nSee also: Thermocouple"
    (shown,) = shown_in(block, [note])
    assert shown.headings == ["Relay"]
    assert ExpectedNote(note, "Kiln", note.sections[1:2]).is_in(shown)  # it has no text but its sections'
    assert shown_in("## Kiln > Relay (docs/kiln.md)", [note])[0].headings == []


def test_recall_cases_are_scored_by_the_words_of_their_answer(hippo, studio):
    cases(
        hippo,
        {"query": "spider contacts", "answer": ["Nested  between"]},
        {"query": "spider contacts", "answer": "never said"},
        {"query": "zeppelin mooring", "answer": []},
    )
    totals = hippo.json(*HERE)["recall"]["totals"]
    assert (totals["hit@1"], totals["weak"]) == ([1, 2], [1, 1])
    assert hippo.json("eval", "--words")["recall"]["summary"] == "recall: skipped: needs --here"


def test_nothing_changes_and_two_runs_agree(hippo, studio):
    cases(hippo, {"turn": "first:0", "expect": ["kiln"]}, {"query": "spider", "answer": "spider"})
    Session(hippo, session="first").prompt(COLD)
    Claude(hippo, "not-ingested").user(DRIFT)

    def state():
        return {path: value for path, value in snapshot(hippo.scratch).items() if path.name != "notes.cache"}

    before, first, second = state(), hippo.json(*HERE), hippo.json(*HERE)
    assert state() == before
    assert first["replay"]["fired"] == 2 and {**first, "about": None} == {**second, "about": None}


def test_each_hash_follows_its_own_input(hippo, studio):
    hashes = [hippo.json(*HERE)["about"]["hashes"]]
    for change in (
        lambda: hippo.write("docs/clay.md", "# Clay\n\nWedge it.\n"),
        lambda: cases(hippo, {"task": "hello", "expect": []}),
        lambda: (Claude(hippo, "third").user("more"), hippo.run("ingest")),
    ):
        change()
        hashes.append(hippo.json(*HERE)["about"]["hashes"])
    changed = [[name for name in old if old[name] != new[name]] for old, new in zip(hashes, hashes[1:], strict=False)]
    assert changed == [["notes"], ["cases"], ["prompts"]]
    assert hippo.run(*HERE).stdout.split("\n")[2].startswith(f"notes hash: {hashes[-1]['notes']} · ")


def test_floors_junit_and_a_baseline_that_opens_with_what_moved(hippo, studio):
    cases(hippo, {"task": COLD, "expect": ["kiln#Relay"]}, {"task": "hello", "expect": []})
    old = hippo.write("old.json", json.dumps(hippo.json(*HERE, "--min", "context.found=1", "replay.quiet=0.6")))
    hippo.write("docs/kiln.md", "# Kiln\n\n## Relay\n\nMoved to the manual of the new furnace.\n")
    hippo.write("docs/glaze.md", f"# Glaze\n\n{COLD}\n")
    result = hippo.run(*HERE, "--baseline", old, "--junit", "out.xml", "--min", "context.found=1", code=1)
    moved, _, folded = result.stdout.partition("<details>")
    assert "| context.found | 1.000 | 0.000 |" in moved and "now fails" in moved
    assert "| context.quiet" not in moved and "No change in" in moved and "the notes differ" in moved + folded
    top = ElementTree.parse(hippo.cwd / "out.xml").getroot()
    assert [(suite.get("name"), suite.get("tests"), suite.get("failures")) for suite in top] == [
        ("replay", "1", "0"),
        ("compactions", "1", "0"),
        ("context", "2", "1"),
        ("floors", "1", "1"),
    ]


@pytest.mark.parametrize(
    ("entry", "advice"),
    [
        ({"task": "a", "expect": ["kiln#Relya"]}, "did you mean 'Relay'"),
        ({"turn": "first", "expect": []}, "write SESSION:ORDINAL"),
        ({"turn": "first:3", "expect": []}, "not a typed prompt"),
        ({"turn": "gone:3", "expect": []}, "run `hippo ingest`"),
        ({"turn": "first:0"}, "`expect: []` expects silence"),
        ({"query": "why"}, "'answer' is missing"),
        ({"note": "../user/x.md", "keep": "x"}, "x.md"),
    ],
)
def test_a_bad_case_gets_one_line(hippo, studio, entry, advice):
    cases(hippo, entry)
    stderr = hippo.run(*HERE, code=1).stderr
    assert advice in stderr and stderr.count("\n") == 1


def test_a_stale_case_that_was_corrected_is_left_out_with_a_warning(hippo, studio):
    cases(hippo, {"note": "docs/kiln.md", "stale": "not there", "fixed": "x"}, {"task": "a", "expect": []})
    result = hippo.run(*HERE)
    assert "delete this case" in result.stderr and "context" in result.stdout


def test_no_workspace_history_or_notes_gets_one_line(hippo):
    def complaint():
        result = hippo.run(*HERE, "--words", code=1)
        assert result.stdout == "" and result.stderr.count("\n") == 1
        return result.stderr

    assert "hippo init" in complaint()
    hippo.write(".hippo/hippo.toml", "")
    assert "hippo ingest" in complaint() and not hippo.home.exists()
    Claude(hippo).user("hello")
    hippo.run("ingest", "--no-vectors")
    assert "notes_dir" in complaint()


def test_a_case_from_an_address_keeps_the_prompt_out_of_the_file(hippo, studio):
    hippo.run("case", "fir:0", "--expect", "kiln#relay", "--acceptable", "docs/glaze.md")
    hippo.run("case", "first:5", "--nothing")
    assert "not a prompt" in hippo.run("case", "first:3", "--nothing", code=1).stderr
    assert "no turn 99" in hippo.run("case", "first:99", "--nothing", code=1).stderr
    hippo.run("case", "first:0", code=2)
    assert yaml.safe_load((hippo.cwd / "eval/selection.yaml").read_text())["cases"] == [
        {"turn": "first:0", "expect": ["docs/kiln.md#Relay"], "acceptable": ["glaze"]},
        {"turn": "first:5", "expect": []},
    ]
    assert hippo.json(*HERE)["context"]["metrics"] == dict.fromkeys(
        ("found", "precision", "quiet", "arrived", "silent"), 1
    )


def test_a_second_answer_for_one_prompt_is_pointed_out(hippo, studio):
    assert "another case" not in hippo.run("case", "first:0", "--nothing").stderr
    assert "another case for first:0" in hippo.run("case", "first:0", "--expect", "kiln#relay").stderr


def test_stale_facts_are_scored_on_a_copy_that_holds_no_answers(hippo):
    projects.lay_out(hippo.cwd, hippo.claude)
    fix = {"note": "docs/architecture.md", "stale": "more than 300 mm", "fixed": ["450 mm"]}
    cases(hippo, fix | {"fact": "f"}, {**fix, "stale": "every 60 seconds", "fixed": ["unheard-of"], "fact": "f"})
    subprocess.run(["git", "add", "eval"], cwd=hippo.cwd, check=True)
    script = ["sh", "-c", f'tee -a {hippo.scratch}/user/asked | "$@"', "-", sys.executable]
    hippo.configure(
        encoder="", model_command=[*script, str(ROOT / "tests/eval_models.py"), "honest", str(projects.SET)]
    )
    hippo.run("ingest")
    before = snapshot(hippo.cwd)
    dreaming = hippo.json(*HERE, "--prompts", "0", "--with-model")["dreaming"]
    assert dreaming["totals"]["corrected"] == [1, 1]
    assert snapshot(hippo.cwd) == before
    assert "unheard-of" not in (hippo.scratch / "user/asked").read_text()


def test_the_benchmark_scores_keys_that_quote_and_keys_that_point_alike(hippo):
    project, quoting, pointing = (hippo.scratch / name for name in ("tidelog", "quoting", "pointing"))
    projects.lay_out(project / "repo", project / "claude")
    prompt = json.loads((project / "claude/projects/tidelog/t-06.jsonl").read_text().split("\n")[1])
    needed = [{"path": "docs/data-format.md", "heading": "CSV"}, {"path": "CLAUDE.md", "heading": "Layout"}]
    keys = {
        "tidelog-context.jsonl": {"session": "t-06", "uuid": prompt["uuid"], "needed": needed, "acceptable": []},
        "tidelog-recall.jsonl": {"query": "duty phone", "kind": "why", "session": "t-07", "marks": ["no data plan"]},
    }
    quoting.mkdir()
    for name, row in keys.items():
        (quoting / name).write_text(json.dumps(row))

    def bench(script, *arguments):
        command = [sys.executable, ROOT / "tests/bench" / script, project, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    bench("real_keys.py", pointing, *quoting.iterdir())
    assert not any(words in path.read_text() for path in pointing.iterdir() for words in ("CSV", "data plan"))
    work = hippo.scratch / "work"
    for folder in (quoting, pointing):
        output = bench("real.py", "--keys", folder, "--work", work, "--suite", "context", "--suite", "recall")
        assert "tidelog: context: found 1.00 (1/1)" in output and "tidelog: recall: hit@1 1.00 (1/1)" in output
