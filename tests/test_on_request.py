"""`on_request` keeps a page for those who ask, and eval suggests it for a page that costs much and helps nothing."""

import json

import pytest
from agent_events import RELAY_PROMPT, Session, hook_log, make_workspace
from histories import Claude, put

HERE = ("eval", "--here")


@pytest.fixture
def hippo(hippo):
    make_workspace(hippo).configure(encoder="", token_encoding="")
    return hippo


def keep(hippo, value, more=""):
    hippo.write(".hippo/hippo.toml", f"on_request = {json.dumps(value)}\n{more}")


@pytest.mark.parametrize(
    "value",
    ["notes/relay.md", ["./notes/"], ["rel*.md"], ["notes\\relay.md"], ["/notes/relay.md"], ["{root}/notes"], ["."]],
)
def test_the_page_is_for_those_who_ask(hippo, value):
    assert "red lever" in Session(hippo, session="before").prompt(RELAY_PROMPT)
    keep(hippo, value if isinstance(value, str) else [value[0].format(root=hippo.cwd)])
    assert "relay" not in Session(hippo).prompt(RELAY_PROMPT)
    for asking in (("context", "--task", RELAY_PROMPT), ("search", RELAY_PROMPT)):
        result = hippo.run(*asking)
        assert "red lever" in result.stdout and "on_request" not in result.stderr


def test_no_event_gives_any_kind_of_note_that_it_names(hippo):
    hippo.write("notes/schema.md", "# Schema\n\n`db/001.sql` makes the kiln table, and `db/001.sql` is generated.\n")
    hippo.write("notes/lint.md", "---\ncommand: git commit*\n---\nRun the linter first.\n")

    def events(name):
        session = Session(hippo, session=name)
        commit = session.payload("PreToolUse", tool_name="Bash", tool_input={"command": "git commit -m x"})
        edit = {"file_path": str(hippo.cwd / "db/001.sql")}
        texts = [session.start(), session.prompt(RELAY_PROMPT), session.tool("Edit", edit)]
        return [*texts, session.send("SubagentStart", agent_id="a1"), hippo.run("hook", input=commit).stdout]

    assert all(events("before"))
    keep(hippo, ["notes"])
    assert not any(events("after")) and hook_log(hippo) == ""


def test_a_knowledge_base_keeps_its_own_pages(hippo):
    put(hippo.cwd / "base/.hippo/hippo.toml", 'on_request = "notes/tone.md"')
    put(hippo.cwd / "base/notes/tone.md", "---\nscope: '**'\n---\nWrite warmly.\n")
    hippo.write(".hippo/hippo.toml", 'knowledge_base = "base"')
    assert "warmly" in hippo.run("context").stdout and "warmly" not in Session(hippo).start()


@pytest.mark.parametrize(("value", "code"), [(True, 1), ([3], 1), (["relay.md"], 0), ([""], 0), (["*.rst"], 0)])
def test_a_bad_value_gets_one_line(hippo, value, code):
    keep(hippo, value)
    (line,) = [line for line in hippo.run("context", code=code).stderr.splitlines() if "on_request" in line]
    assert "hippo.toml" in line
    assert code or "red lever" in Session(hippo).prompt(RELAY_PROMPT)


@pytest.fixture
def logs(hippo):
    logs = [Claude(hippo, f"s{number}").user(RELAY_PROMPT) for number in range(5)]
    hippo.run("ingest")
    return logs


def advice(hippo):
    return {each["kind"]: each["action"] for each in hippo.json(*HERE)["advice"]}


def test_eval_gives_the_line_to_paste_and_the_replay_follows_it(hippo, logs):
    keep(hippo, ["notes/invoices.md"])
    line = advice(hippo)["on_request"]
    assert line == 'on_request = ["notes/invoices.md", "notes/relay.md"]'
    hippo.write(".hippo/hippo.toml", line)
    assert hippo.json(*HERE)["replay"]["fired"] == 0 and "on_request" not in advice(hippo)


@pytest.mark.parametrize("case", [{"expect": ["relay"]}, {"expect": ["invoices"], "acceptable": ["relay"]}, None])
def test_a_page_that_is_needed_or_opened_is_not_suggested(hippo, logs, case):
    if case:
        hippo.write("eval/selection.yaml", json.dumps([{"task": "which lever is red", **case}]))
    else:
        for log in logs[:2]:
            assert "on_request" in advice(hippo)
            log.tool("Read", {"file_path": f"{hippo.cwd}/notes/relay.md"}, "...")
            hippo.run("ingest")
    assert "on_request" not in advice(hippo)


def test_the_biggest_of_a_few_pages_is_not_suggested_for_its_size(hippo, logs):
    for number in range(3):
        Claude(hippo, f"other{number}").user("how are invoices numbered for each customer")
    hippo.run("ingest")
    page = hippo.cwd / "notes/relay.md"
    page.write_text(f"{page.read_text()}\n## Wiring\n\n{'Brown goes left, and blue goes right. ' * 60}\n")
    report = hippo.json(*HERE)
    first, second = report["replay"]["tokens_by_page"]
    assert (first["id"], first["times"]) == ("relay", 5) and first["tokens"] > second["tokens"]
    assert "on_request" not in [each["kind"] for each in report["advice"]]
