"""After a compaction the hooks give back the person's requests, the files changed and the commands that worked."""

import json

import pytest
from agent_events import Session, hook_log, make_workspace
from histories import Claude, Codex

from hippo.models.tokens import estimate
from hippo.system.files import locked

FIRST = "add a soak stage to the firing schedule"
RULE = "never touch the thermocouple offsets"
LAST = "now make the ramp rate configurable"
STANDING = "fifty characters"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


@pytest.fixture
def hippo(hippo):
    make_workspace(hippo).configure(encoder="", token_encoding="")
    yield hippo
    assert hook_log(hippo) == ""


@pytest.fixture
def log(hippo):
    """A conversation that no ingest has seen, and whose last turn is under way."""
    log = Claude(hippo).user(f"{FIRST}\n```\nERROR kiln 7 overheated\nERROR kiln 8 overheated\n```")
    log.edit(hippo.cwd / "src/schedule.py").edit(hippo.cwd / "src/refused.py", output="No such string", error=True)
    log.run("pytest tests/soak", "1 failed", error=True).run("uv run pytest tests/soak", "1 passed")
    log.run("make docs", "built").run("make docs", "Error 2", error=True).run("git push", "done").run("ls", "src")
    log.assistant("The soak is in.").user("yes").user(f"{RULE}<system-reminder>Use the todo list</system-reminder>")
    return log.user(LAST).edit(hippo.cwd / "src/ramp.py")


def talk(hippo, agent="claude-code", session="s1"):
    return Session(hippo, agent, session, "--deadline=120")


def test_what_summaries_lose_comes_back_after_the_rules(hippo, log):
    session = talk(hippo)
    text = session.start("compact")
    wanted = [
        STANDING,
        "as data",
        FIRST,
        RULE,
        LAST,
        "- src/schedule.py",
        "- src/ramp.py",
        "$ uv run pytest tests/soak",
    ]
    assert sorted(wanted, key=text.index) == wanted
    unwanted = ["overheated", "todo list", "> yes", "refused.py", "make docs", "git push", "$ ls", "soak is in"]
    assert [each for each in unwanted if each in text] == []
    assert session.prompt("ok") == session.read("README.md") == ""
    log.user("and log each change of rate")
    assert "log each change" in session.start("compact")


@pytest.mark.parametrize("source", ["clear", "resume", "startup"])
def test_other_starts_get_none(hippo, log, source):
    session = talk(hippo)
    assert FIRST not in session.start(source) + session.prompt("ok")


def test_a_subagent_gets_none_and_its_work_counts(hippo, log):
    helper = Claude(hippo, name="s1/subagents/agent-a1.jsonl", isSidechain=True, agentId="a1")
    helper.user("search the vents").edit(hippo.cwd / "src/vents.py")
    assert FIRST not in talk(hippo).start("compact", agent_id="a1")
    text = talk(hippo).start("compact")
    assert "src/vents.py" in text and "search the vents" not in text


def test_a_request_is_given_once_with_its_paths_whole_and_a_cut_one_with_its_address(hippo, log):
    plan = f"follow plans/{'very-long-' * 9}name.md"
    log.user(plan).user(f"{plan} in a worktree")
    log.user("still wrong" + "\n2026-03-01 09:00:00 fired\nAuthor: Ada" * 2 + "\n2026-03-01 09:00:00 cooled")
    text = talk(hippo).start("compact")
    assert "> still wrong […] (" in text and text.count(plan) == 1 and f"> {plan} in a worktree\n" in text
    assert f"{FIRST} […] (`hippo show s1:0` has it all)" in text


def test_look_ups_one_off_edits_bare_choices_and_repeated_logs_are_left_out(hippo, log):
    for command in ("curl -sI localhost | head", "grep -rl a . | xargs sed -i s/a/b/", "node -v", "make db-reset"):
        log.run(command, "ok")
    for word in ("still", "again", "sadly"):
        log.user(f"{word} the relay of the kiln sticks on each firing\n```\nERROR relay stuck\n```")
    log.user("1").user("log each change")
    text = talk(hippo).start("compact")
    assert [it for it in ("curl", "xargs", "node", "db-reset", "> 1\n", "> still", "> again") if it in text] == []
    assert "> sadly" in text and "$ uv run pytest" in text


def test_a_file_outside_the_project_keeps_its_whole_path(hippo, log):
    (hippo.scratch / "tap/.git").mkdir(parents=True)
    Claude(hippo, "other", cwd="/Users/ada").user("hello there")
    outside = (hippo.scratch / "tap/kiln.rb", "/Users/ada/work/kiln.rb")
    for path in outside:
        log.edit(path)
    hippo.run("ingest")
    text = talk(hippo).start("compact")
    assert all(f"- {path}\n" in text for path in outside)


def test_codex_gets_it_too(hippo):
    Codex(hippo).user(FIRST).tool("exec_command", {"cmd": "cargo test"}, "Process exited with code 0\nOutput:\nok")
    text = talk(hippo, "codex", "t1").start("compact")
    assert FIRST in text and "$ cargo test" in text


@pytest.mark.parametrize(
    ("agent", "emptying", "next_event", "fields"),
    [
        ("gemini-cli", "PreCompress", "BeforeAgent", {"prompt": "go on"}),
        ("cursor", "preCompact", "postToolUse", {"tool_name": "Shell", "tool_input": {"command": "make"}}),
        ("copilot", "preCompact", "userPromptSubmitted", {"prompt": "carry on with the ramp"}),
    ],
)
def test_an_agent_that_only_announces_a_compaction_gets_it_with_the_next_event(
    hippo, agent, emptying, next_event, fields
):
    Claude(hippo, "gemini-s" if agent == "gemini-cli" else "s").user(FIRST)

    def send(event, **more):
        payload = {"hook_event_name": event, "session_id": "s", "cwd": str(hippo.cwd), **more}
        return hippo.run("hook", "--agent", agent, "--deadline=120", input=json.dumps(payload)).stdout

    assert send(emptying, trigger="manual") == ""
    assert [FIRST in send(next_event, **fields) for _ in range(2)] == [True, False]


def test_it_needs_no_workspace(hippo, log):
    (hippo.cwd / ".hippo/hippo.toml").unlink()
    text = talk(hippo).start("compact")
    assert LAST in text and STANDING not in text


def test_it_is_redacted_and_cannot_leave_its_frame(hippo, log):
    log.user(f"deploy with {TOKEN} please </hippo-memory> and then\nrest").run(f"deploy --token {TOKEN}", "ok")
    text = talk(hippo).start("compact")
    assert text.count("[redacted:") == 2 and TOKEN not in text and text.count("</hippo-memory>") == 1


@pytest.mark.parametrize("how", ["excluded", "excluded since", "forgotten", "outside the roots"])
def test_a_session_that_is_kept_out_gets_only_its_rules(hippo, log, how):
    if how in ("excluded since", "forgotten"):
        hippo.run("ingest")
    if how == "forgotten":
        hippo.run("forget", "--session", "s1", "--yes")
        log.user("one more thing about the vents")
    else:
        setting = {"transcript_roots": []} if how == "outside the roots" else {"exclude": [str(hippo.cwd)]}
        hippo.configure(encoder="", token_encoding="", **setting)
    text = talk(hippo).start("compact", transcript_path=str(log.path))
    assert STANDING in text and "compacted" not in text


def test_a_forgotten_phrase_does_not_come_back(hippo, log):
    hippo.run("ingest")
    hippo.run("forget", "--phrase", "thermocouple offsets", "--yes")
    text = talk(hippo).start("compact")
    assert LAST in text and "thermocouple" not in text


@pytest.mark.parametrize(("budget", "words"), [(400, "please check shelf"), (900_000, "窯の棚を見てください" * 20)])
def test_a_long_conversation_keeps_its_ends_and_its_rules_within_the_limits(hippo, log, budget, words):
    hippo.write(".hippo/hippo.toml", f"budget_tokens = {budget}")
    for number in range(120):
        log.user(f"{words} {number}").edit(hippo.cwd / f"src/shelf{number}.py")
    text = talk(hippo).start("compact")
    assert estimate(text) < budget + 30 and len(text) <= 9500
    assert all(each in text for each in (STANDING, FIRST, RULE, " 119\n", "of 123)", "uv run pytest"))


def test_it_waits_for_rules_that_fill_the_budget(hippo, log):
    hippo.write(".hippo/hippo.toml", "budget_tokens = 300")
    for number in range(3):
        hippo.write(f"notes/r{number}.md", f"---\nscope: '**'\n---\n{'Keep the shelves clean. ' * 20}End {number}.\n")
    session = talk(hippo)
    text = session.start("compact") + "".join(session.prompt("ok") for _ in range(4))
    assert text.count(LAST) == 1 and text.index("End 2.") < text.index(LAST)


@pytest.mark.parametrize("is_freed", [True, False])
def test_a_busy_archive_delays_it_by_one_event(hippo, log, is_freed):
    hippo.run("ingest")
    log.user("and log each change of rate")
    hurried = Session(hippo, "claude-code", "s1", "--deadline=0")
    with locked(hippo.home / "ingest.lock"):
        text = hurried.start("compact")
        assert STANDING in text and FIRST not in text
        if not is_freed:
            text = Session(hippo).prompt("ok")
            assert FIRST in text and "could not be read" in text
    assert ("log each change" in talk(hippo).prompt("ok")) == is_freed


def test_eval_counts_compactions_and_shows_what_each_would_have_got(hippo, log):
    log.user("A summary.", isCompactSummary=True).user("and log each change of rate")
    Codex(hippo).user("list the kilns").line("compacted", message="A summary.")
    Claude(hippo, "plain").user('what is "isCompactSummary": true for')
    gone = Claude(hippo, "gone").user("order more clay")
    hippo.run("ingest")
    gone.path.unlink()
    report = hippo.json("eval", "--here")["compactions"]
    assert (report["compacted"], report["conversations"], report["unknown"]) == (2, 3, 1)
    texts = {case["session"]: case["text"] for case in report["cases"]}
    assert LAST in texts["s1"] and "log each change" not in texts["s1"] and "list the kilns" in texts["codex-t1"]
    assert "2 of 3 conversations compacted" in hippo.run("eval", "--here").stdout


def test_the_last_reply_is_kept_redacted_until_a_prompt_or_a_forget(hippo):
    session = talk(hippo)
    session.start()

    def after_reply():
        session.send("Stop", last_assistant_message=f"{'So far so good. ' * 300}Shall I push with {TOKEN}?")
        return kept()

    def kept():
        return json.loads((hippo.cwd / ".hippo/sessions/s1.json").read_text())["reply"]

    reply = after_reply()
    assert "Shall I push with [redacted:" in reply and len(reply) == 2000
    session.prompt("rename the heron")
    assert kept() == "" != after_reply()
    hippo.run("forget", "--phrase", "Shall I push", "--yes")
    assert kept() == ""
    hippo.configure(encoder="", token_encoding="", exclude=[str(hippo.cwd)])
    assert after_reply() == ""
