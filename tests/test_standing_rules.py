"""A standing rule that missed a conversation's start comes with its next event, whatever kept it back."""

import os
import subprocess

import pytest
from agent_events import Session, added_text, hook_log, make_workspace

from hippo.models.tokens import estimate
from hippo.system.files import locked

STANDING = "fifty characters"
OPENING = "fires pottery kilns"
NEXT_EVENTS = {
    "a prompt": lambda session: session.prompt("what a lovely day it is"),
    "a chore": lambda session: session.prompt("commit and push"),
    "assent": lambda session: session.prompt("ok"),
    "a file": lambda session: session.read("README.md"),
    "a file elsewhere": lambda session: session.read("../README.md"),
    "a command": lambda session: session.tool("Bash", {"command": "make"}),
    "a failure": lambda session: session.tool("Bash", {"command": "make"}, "PostToolUseFailure"),
}
command = NEXT_EVENTS["a command"]


@pytest.fixture
def hippo(hippo):
    make_workspace(hippo).configure(encoder="", token_encoding="")
    return hippo


def rule(text):
    return f"---\nscope: '**'\n---\n{text}\n"


def drain(session, first):
    texts = [first]
    while text := command(session):
        texts.append(text)
        assert len(texts) < 30
    return texts


@pytest.mark.parametrize("event", NEXT_EVENTS)
def test_a_rule_written_later_comes_once_with_any_event(hippo, event):
    session = Session(hippo)
    assert STANDING in session.start()
    hippo.write("notes/shelf/later.md", rule("Wear a mask in the glaze room."))
    text = NEXT_EVENTS[event](session)
    assert "Wear a mask" in text and STANDING not in text and OPENING not in text
    assert NEXT_EVENTS[event](session) == hook_log(hippo) == ""


@pytest.mark.parametrize("change", ["in place", "personal", "settings", "empty folder"])
def test_every_way_to_make_a_rule_is_noticed_by_a_quiet_event(hippo, change):
    hippo.write("more/mask.md", rule("Wear a mask."))
    (hippo.cwd / "notes/empty").mkdir()
    session = Session(hippo)
    assert session.start() and command(session) == command(session) == ""
    if change == "settings":
        hippo.write(".hippo/hippo.toml", 'notes_dir = ["notes", "more"]')
    else:
        places = {"in place": "notes/invoices.md", "empty folder": "notes/empty/a.md"}
        hippo.write(places.get(change, hippo.home / "notes/mask.md"), rule("Wear a mask."))
    assert "Wear a mask" in command(session)


def test_a_settled_conversations_commands_leave_the_notes_alone(hippo):
    session = Session(hippo)
    session.start()
    hippo.run("served")  # by now the notes are older than a tick of the files' clock
    command(session)
    for file in hippo.home.glob("notes.cache*"):
        file.unlink()
    assert command(session) == session.prompt("yes") == ""
    assert not (hippo.home / "notes.cache").exists()


@pytest.mark.parametrize(("budget", "filler"), [(400, "Keep the shelves clean. "), (900_000, "窯の温度を見る。" * 3)])
def test_rules_beyond_the_budget_or_the_size_follow_whole(hippo, budget, filler):
    hippo.write(".hippo/hippo.toml", f"budget_tokens = {budget}")
    for number in range(14):
        hippo.write(f"notes/r{number}.md", rule(f"# Rule {number}\n\nIn short.\n\n{filler * 12}\n\nEnd of {number}."))
    session = Session(hippo, "claude-code" if budget == 400 else "codex")
    texts = drain(session, session.start())
    assert len(texts) > 1 and "will follow" in texts[0]
    assert all(estimate(text) < budget + 30 and len(text.encode()) <= 9500 for text in texts)
    assert ["".join(texts).count(f"End of {number}.") for number in range(14)] == [1] * 14


@pytest.mark.parametrize("budget", [300, 900_000])
def test_a_rule_that_no_block_can_hold_is_cut_and_says_where_it_is(hippo, budget):
    hippo.write(".hippo/hippo.toml", f"budget_tokens = {budget}")
    hippo.write("notes/big.md", rule("# Big\n\n" + "Never fire a wet pot. " * 900))
    session = Session(hippo)
    text = "".join(drain(session, session.start()))
    assert text.count("The rest of this rule is in notes/big.md") == text.count(STANDING) == 1 and "wet pot" in text


def test_a_budget_that_holds_nothing_is_not_tried_for_ever(hippo):
    hippo.write(".hippo/hippo.toml", "budget_tokens = 2")
    session = Session(hippo)
    assert session.start() == command(session) == hook_log(hippo) == ""
    assert list(hippo.home.glob("settled/*"))


def test_rules_are_parsed_first_when_there_is_no_time(hippo):
    for number in range(400):
        hippo.write(f"notes/pages/{number}.md", f"# Page {number}\n")
    hippo.write("notes/long.md", rule("Never touch the orders.\n\n" + "They have no copy.\n" * 60))
    with locked(hippo.home / "notes.lock"):  # so that nothing fills the cache
        text = Session(hippo, "claude-code", "s1", "--deadline=0").start()
    assert "Never touch the orders" in text and STANDING in text and OPENING in text


def test_a_rule_that_a_glance_misses_comes_once_the_cache_has_it(hippo):
    for number in range(400):
        hippo.write(f"notes/pages/{number}.md", f"# Page {number}\n")
    hippo.write("notes/odd.md", f"---\ndescription: {'long ' * 2000}\nscope: '**'\n---\nNever touch the orders.\n")
    session = Session(hippo, "claude-code", "s1", "--deadline=0")
    with locked(hippo.home / "notes.lock"):
        assert "the orders" not in session.start()
    hippo.run("context")
    assert "Never touch the orders" in command(session)


def test_a_start_that_never_ran_or_failed_is_made_up_for(hippo):
    assert STANDING in command(Session(hippo, session="never"))
    hippo.write(".hippo/hippo.toml", 'knowledge_base = "missing"')
    session = Session(hippo)
    assert session.start() == "" and "knowledge_base" in hook_log(hippo)
    hippo.write(".hippo/hippo.toml", "")
    text = command(session)
    assert STANDING in text and OPENING in text


def test_an_answer_that_the_agent_no_longer_waits_for_is_not_counted(hippo):
    session = Session(hippo)
    reading, writing = os.pipe()
    os.close(reading)
    with hippo.start("hook", stdin=subprocess.PIPE, stdout=writing) as hook:
        hook.communicate(session.payload("SessionStart", source="startup"))
    os.close(writing)
    text = session.prompt("ok")
    assert STANDING in text and OPENING in text


def test_a_held_lock_does_not_silence_the_start(hippo):
    hippo.write(".hippo/sessions/.lock", "")
    with locked(hippo.cwd / ".hippo/sessions/.lock"):
        assert STANDING in Session(hippo, "claude-code", "s1", "--deadline=0").start()
    assert "held by another process" in hook_log(hippo)


def test_with_no_record_to_keep_rules_are_not_repeated_on_every_command(hippo):
    hippo.write(".hippo/sessions", "a file in the folder's way")
    assert command(Session(hippo)) == command(Session(hippo, session="")) == ""


def test_parallel_hooks_bring_a_missed_rule_once(hippo):
    sent = Session(hippo).payload("PostToolUse", tool_name="Bash", tool_input={"command": "make"})
    hooks = [hippo.start("hook", "--deadline=120", stdin=subprocess.PIPE) for _ in range(6)]
    for hook in hooks:
        hook.stdin.write(sent)
        hook.stdin.close()
    texts = [added_text(hook.stdout.read(), "PostToolUse") for hook in hooks]
    assert [hook.wait() for hook in hooks] == [0] * 6 and "".join(texts).count(STANDING) == 1


def test_each_subagent_is_owed_the_rules_too(hippo):
    session = Session(hippo)
    session.start()
    texts = [session.tool("Bash", {"command": "make"}, agent_id="a1") for _ in range(2)]
    assert [text.count(STANDING) for text in texts] == [1, 0]
