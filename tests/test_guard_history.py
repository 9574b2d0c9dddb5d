"""Writing a rule that guards a command, and what `learn`, `review`, `eval` and `fix` make of guards."""

import os
from datetime import datetime

import pytest
from agent_events import LINT_GUARD, Session, make_workspace
from histories import Claude
from lessons import LINT, Pupil, lesson

GUARD = {"command": "git commit*", "after": ["make lint*"]}
FLAGS = ("--command", "git commit*", "--after", "make lint*")


def work(log, root):
    """Five commits that run, of which three follow an edit with no lint that passed. A guard would stop two."""
    file = root / "db/001.sql"
    log.edit(file).run("git commit -m one", "done").run("git commit -m two", "done")
    log.edit(file).run("make lint", "ok").edit("/elsewhere/plan.md").run("git commit -m three", "done")
    log.edit(file).run("make lint && git commit -m four", "done").run("echo 'git commit'", "git commit")
    return log.edit(file).run("make lint", "Exit code 2", error=True).run("git add . && git commit -m five", "done")


def test_remember_writes_a_guard_even_beside_a_note_that_says_the_same(hippo):
    make_workspace(hippo).configure(token_encoding="", encoder="")
    hippo.run("remember", LINT)
    assert Session(hippo).asks("git commit") == ""
    assert hippo.json("remember", LINT, *FLAGS, "--unless", "git commit -m 'wip, *")["created"]
    assert Session(hippo).asks("git commit -m 'wip, for now'") == "" and LINT in Session(hippo).asks("git commit")
    assert not hippo.json("remember", LINT, *FLAGS)["created"]
    assert "`git push*` allows any" in hippo.run("remember", "Ask first.", "--command", "git push").stdout
    assert "give the command" in hippo.run("remember", "Test first.", "--after", "make test", code=1).stderr


def test_review_shows_how_often_a_lessons_guard_would_have_fired(hippo):
    pupil = Pupil(hippo)
    work(pupil.session("s3"), hippo.cwd)
    item = pupil.proposed(**GUARD)
    (guard,) = (pending["guard"] for pending in pupil.pending())
    assert (guard["commands"], guard["fired"], guard["conversations"]) == (5, 2, 1)
    assert [example["command"] for example in guard["examples"]] == ["git commit -m five", "git commit -m one"]
    assert "git commit -m five" in hippo.run("show", guard["examples"][0]["turn"]).stdout
    assert "would have stopped 2 of 5 such commands" in hippo.run("review").stdout
    assert "--no-guard" in hippo.run("review", "accept", item, "--to", "AGENTS.md", code=1).stderr
    hippo.run("review", "accept", item)
    assert LINT not in Session(hippo).start() and LINT in Session(hippo).asks("git commit")


def test_a_lesson_is_accepted_without_its_guard(hippo):
    hippo.run("review", "accept", Pupil(hippo).proposed(**GUARD), "--no-guard")
    assert LINT in Session(hippo).start() and Session(hippo).asks("git commit") == ""


@pytest.mark.parametrize("guard", [{"command": "*"}, {"after": "make lint"}, {"command": {"git": 1}}])
def test_an_unsound_guard_is_dropped_and_its_lesson_kept(hippo, guard):
    pupil = Pupil(hippo)
    pupil.proposed(**guard)
    assert [item["guard"] for item in pupil.pending()] == [None]


def test_a_rule_that_is_written_yet_repeated_is_proposed_as_a_guard_once(hippo):
    pupil = Pupil(hippo)
    instructions = hippo.write("CLAUDE.md", f"{LINT}\n")
    hippo.run("review", "accept", pupil.proposed(note="CLAUDE.md", **GUARD))
    assert instructions.read_text() == f"{LINT}\n" and LINT in Session(hippo).asks("git commit")
    pupil.session("s4").user("once more, the linter")
    pupil.replies(lesson(note="CLAUDE.md", **GUARD))
    assert [found["status"] for found in pupil.learn()["lessons"]] == ["written"]


def stopped_commit(hippo, log):
    reason = Session(hippo).asks("git commit")
    return log.run("git commit -m six", f"PreToolUse:Bash hook error: {reason}", error=True)


def test_eval_counts_the_breaches_before_and_after_a_guard_was_written(hippo):
    make_workspace(hippo).configure(token_encoding="", encoder="")
    written = datetime(2026, 4, 1).timestamp()
    os.utime(hippo.write("notes/lint.md", LINT_GUARD), (written, written))
    work(Claude(hippo).user("fix the relay"), hippo.cwd)
    later = Claude(hippo, "s2", start="2026-05-01T09:00:00").user("and the fuse").edit(hippo.cwd / "db/001.sql")
    stopped_commit(hippo, later).run("make lint", "ok").run("git commit -m six", "done")
    hippo.run("ingest")
    (case,) = hippo.json("eval", "--here", "--encoding", "estimate")["guards"]["cases"]
    assert (case["before"], case["after"]) == ({"commands": 5, "broken": 3}, {"commands": 1, "broken": 0})
    assert case["stopped"] == 1
    assert (
        "notes/lint.md: broken by 3 of 5 commands before"
        in hippo.run("eval", "--here", "--encoding", "estimate").stdout
    )


def test_a_stop_is_no_error_and_is_not_recalled(hippo):
    make_workspace(hippo).configure(token_encoding="", encoder="")
    hippo.write("notes/lint.md", LINT_GUARD)
    stopped_commit(hippo, Claude(hippo).user("ship it")).run("make lint", "ok").run("git commit -m six", "done")
    assert hippo.json("fix", "PreToolUse:Bash hook error")["fixes"] == []
    assert hippo.json("fix", "hippo stopped it for a rule")["fixes"] == []
    assert hippo.hits("stopped linter rule", "--words") == []
    assert "fail" not in hippo.run("show", "s1", "--digest").stdout.lower()


def test_eval_serves_a_guard_at_the_start_no_more_than_the_hook_does(hippo):
    def cost():
        report = hippo.run("eval", "--here", "--encoding", "estimate").stdout
        (line,) = (line for line in report.splitlines() if "Session starts" in line)
        return line

    make_workspace(hippo).configure(token_encoding="", encoder="")
    work(Claude(hippo).user("fix the relay"), hippo.cwd)
    hippo.run("ingest")
    without = cost()
    hippo.write("notes/lint.md", LINT_GUARD)
    assert cost() == without
