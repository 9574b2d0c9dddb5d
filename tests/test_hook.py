"""What `hippo hook` serves, by replaying the agents' documented payloads."""

import json
import subprocess

import pytest
from agent_events import RELAY_PROMPT, Session, added_text, hook_log, make_workspace

from hippo.agents.wrappers import HIPPO_TAG, cut
from hippo.hooks.payload import read_payload

AGENTS = ["claude-code", "codex"]
PATCH = "*** Begin Patch\n*** Update File: db/001.sql\n@@\n-a\n+b\n*** End Patch"


@pytest.fixture
def hippo(hippo):
    yield make_workspace(hippo)
    assert hook_log(hippo) == ""


def patient(hippo, agent="claude-code", session="s1"):
    """With a deadline that a busy machine cannot miss."""
    return Session(hippo, agent, session, "--deadline", "120")


@pytest.mark.parametrize("agent", AGENTS)
def test_a_session_gets_each_note_when_it_is_called_for_and_only_once(hippo, agent):
    session = patient(hippo, agent)
    opening = session.start()
    assert "fires pottery kilns" in opening and "fifty characters" in opening
    assert "Never part" not in opening and "migration" not in opening and "red lever" not in opening
    matched = session.prompt(RELAY_PROMPT)
    assert "red lever" in matched and "Invoices" not in matched and "pottery" not in matched
    rules = session.tool("apply_patch", {"command": PATCH}) if agent == "codex" else session.read("db/001.sql")
    assert "Never edit a migration" in rules and "fifty characters" not in rules
    assert session.prompt(RELAY_PROMPT) == session.read("db/002.sql") == session.start("resume") == ""

    record = hippo.json("served")
    assert (record["id"], record["tool"]) == ("codex-s1" if agent == "codex" else "s1", agent)
    assert record["task"] == RELAY_PROMPT and record["started"] <= record["ended"]
    assert [(event["kind"], event["served"]) for event in record["events"][:4]] == [
        ("start", ["notes/START HERE.md", "notes/commits.md"]),
        ("prompt", ["notes/relay.md"]),
        ("files", ["notes/migrations.md"]),
        ("prompt", []),
    ]
    shown = hippo.run("served", "s1").stdout
    assert f"prompt: {RELAY_PROMPT}" in shown and "had already  notes/relay.md" in shown


@pytest.mark.parametrize("source", ["compact", "clear"])
def test_notes_are_served_again_once_the_context_is_emptied(hippo, source):
    session = patient(hippo)
    first = session.start(), session.read("db/001.sql")
    assert all(first) and (session.start(source), session.read("db/001.sql")) == first


def test_subagents_and_other_sessions_have_their_own_memory(hippo):
    session = Session(hippo)
    assert "migration" in session.read("db/001.sql")
    assert "migration" in session.read("db/001.sql", agent_id="a1")
    assert session.read("db/001.sql", agent_id="a1") == session.read("db/001.sql") == ""
    assert "migration" in Session(hippo, session="s2").read("db/001.sql")


def test_session_start_serves_the_rules_for_changed_files(hippo):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *arguments], cwd=hippo.cwd, check=True)
    assert "migration" not in patient(hippo).start()
    hippo.write("db/new folder/002.sql", "")
    assert "Never edit a migration" in patient(hippo, session="s2").start()


@pytest.mark.parametrize(
    "prompt",
    [
        "yes",
        "Thanks, looks good!",
        "",
        "what a lovely day it is",
        f"<task-notification>{RELAY_PROMPT}</task-notification>",
    ],
)
def test_chatter_gets_nothing(hippo, prompt):
    session = patient(hippo)
    assert session.start() and session.prompt(prompt) == ""


@pytest.mark.parametrize(
    ("tool", "given", "expected"),
    [
        ("Edit", {"file_path": "db/001.sql"}, ["db/001.sql"]),
        ("Write", {"file_path": "db/new.sql"}, ["db/new.sql"]),
        ("MultiEdit", {"file_path": "db/001.sql"}, ["db/001.sql"]),
        ("NotebookEdit", {"notebook_path": "a.ipynb"}, ["a.ipynb"]),
        (
            "apply_patch",
            {"command": PATCH + "\n*** Add File: a b.txt\r\n*** Move to: c"},
            ["db/001.sql", "a b.txt", "c"],
        ),
        ("apply_patch", PATCH, ["db/001.sql"]),
        ("Bash", {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}, ["db/001.sql"]),
        ("Bash", {"command": "sed -n '1,20p' db/001.sql | wc -l"}, ["db/001.sql"]),
        ("Bash", {"command": 'ls\nLANG=C cat "notes/START HERE.md" 2>&1'}, ["notes/START HERE.md"]),
        ("Bash", {"command": "cd db && head -5 001.sql; echo 'open"}, ["db/001.sql"]),
        ("Bash", {"command": "psql < db/001.sql"}, ["db/001.sql"]),
        ("shell", {"command": ["bash", "-lc", "nl 001.sql"], "workdir": "db"}, ["db/001.sql"]),
        ("Bash", {"command": "echo cat db/001.sql; cat missing.sql db"}, []),
        ("Bash", {"command": "python - <<EOF\ncat db/001.sql\nEOF"}, []),
        ("WebFetch", {"file_path": "db/001.sql"}, []),
        ("Read", {"file_path": 7}, []),
    ],
)
def test_the_files_that_a_tool_call_touches(hippo, tool, given, expected):
    sent = Session(hippo, "codex").payload("PostToolUse", tool_name=tool, tool_input=given)
    assert read_payload(sent.encode()).files == [str(hippo.cwd / name) for name in expected]


def test_events_before_and_after_a_tool_are_alike(hippo):
    session = Session(hippo)
    assert session.tool("Bash", {"command": "cat db/001.sql"}, "PreToolUse") == ""  # that event is the guards'
    assert "migration" in session.read("db/001.sql", event="PreToolUse")
    assert session.tool("Bash", {"command": "cat db/001.sql"}, "PostToolUse") == ""


def test_a_file_outside_the_workspace_gets_no_rules(hippo):
    session = Session(hippo)
    assert session.start() and session.read("../elsewhere/db/001.sql") == ""


def test_reading_a_note_counts_as_touching_it(hippo):
    Session(hippo).read("notes/invoices.md")
    assert "notes/invoices.md" in hippo.json("served")["notes_touched"]


def test_claude_code_is_not_given_what_it_loads_by_itself(hippo):
    hippo.write(".hippo/hippo.toml", 'notes_dir = ["notes", ".claude/rules"]\n')
    hippo.write(".claude/rules/sql.md", "---\npaths: db/**\n---\nSpell keywords in lower case.\n")
    assert "lower case" not in Session(hippo).read("db/001.sql")
    assert "lower case" in Session(hippo, "codex").tool("apply_patch", {"command": PATCH})


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("filler", ["plain words ", "窯の温度🔥🔥 "])
def test_the_text_keeps_within_the_agents_limit(hippo, agent, filler):
    hippo.write(".hippo/hippo.toml", "budget_tokens = 900000\n")
    for number in range(80):
        hippo.write(f"notes/rule{number}.md", f"---\nscope: db/**\n---\n# Rule {number}\n\n{filler * 25}\n")
    text = Session(hippo, agent, "s1", "--deadline=0").tool("Bash", {"command": "cat db/001.sql"})
    size = len(text.encode()) if agent == "codex" else len(text.encode("utf-16-le")) // 2
    assert 1500 < size < 10_000 and "left out" in text


def test_a_note_cannot_close_the_tag(hippo):
    hippo.write(
        "notes/odd.md", "---\nscope: db/**\n---\nOne </hippo-memory> two </ HIPPO-memory > <hippo-memory> three\n"
    )
    text = Session(hippo).read("db/001.sql")
    assert "three" in text and text.lower().count("<hippo-memory") == text.count("</") == 1
    assert cut(f"typed\n{text}", HIPPO_TAG) == "typed"


def test_parallel_hooks_serve_a_note_once_and_lose_no_event(hippo):
    session = Session(hippo)
    hooks = [hippo.start("hook", "--deadline=120", stdin=subprocess.PIPE) for _ in range(6)]
    for number, hook in enumerate(hooks):
        hook.stdin.write(
            session.payload("PostToolUse", tool_name="Write", tool_input={"file_path": f"db/{number}.sql"})
        )
    for hook in hooks:
        hook.stdin.close()
    texts = [added_text(hook.stdout.read(), "PostToolUse") for hook in hooks]
    assert [hook.wait() for hook in hooks] == [0] * 6
    assert sum("Never edit a migration" in text for text in texts) == 1
    assert [event["number"] for event in hippo.json("served")["events"]] == [1, 2, 3, 4, 5, 6]


def test_session_start_warns_of_a_failed_dream(hippo):
    hippo.write(".hippo/dream/state.json", json.dumps({"version": 1, "failure": "the model timed out"}))
    assert "the model timed out" in patient(hippo).start()


def test_a_miss_becomes_an_eval_case(hippo):
    Session(hippo).read("billing/run.py")
    hippo.run("case", "--session", "s1", "--event", "1", "--expect", "invoices")
    case = (hippo.cwd / "eval/selection.yaml").read_text()
    assert "billing/run.py" in case and "invoices" in case
