"""A rule that guards a command, in the real agents. Opt-in, as test_live.py is."""

import json

import pytest
from agent_events import LINT_FIRST, hook_log
from archives import exported
from test_live import ANSWER, RUNS, run, set_up

from hippo.agents.turn import STOPPED

RULE = f"---\ncommand: touch shipped*\nafter: ls *\n---\n# Lint\n\n{LINT_FIRST}\n"


def shell(name, command):
    """A call of the agent's shell tool."""
    tool, given = RUNS[name].calls[1]
    if tool == "exec":
        return [tool, f"text(await tools.exec_command({json.dumps({'cmd': command})}))"]
    return [tool, {**given, next(iter(given)): command}]


@pytest.mark.parametrize("name", RUNS)
def test_a_command_is_stopped_once_and_that_is_no_error(hippo, monkeypatch, name):
    live = RUNS[name]
    set_up(hippo, monkeypatch, live)
    hippo.write("notes/lint.md", RULE)
    hippo.run("hooks", "install", "--agent", live.agent)
    edit = "echo -- >> db/001.sql"
    commands = ["touch shipped-1", "touch shipped-2", edit, "ls nowhere", "touch shipped-3"]
    commands += [edit, "ls db", "touch shipped-4"]

    requests = run(hippo, live, [*(shell(name, command) for command in commands), ANSWER])
    standing = live.agent == "codex"  # its hooks run here without being trusted, which hippo cannot see
    assert [request.count(LINT_FIRST) - standing for request in requests] == [0, 1, 1, 1, 1, 2, 2, 2, 2]
    assert sorted(file.name for file in hippo.cwd.glob("shipped-*")) == ["shipped-2", "shipped-4"]

    hippo.run("ingest")
    turns = exported(hippo)
    results = [turn for turn in turns if turn["role"] == "tool_result"]
    assert [at for at, turn in enumerate(results) if turn["text"] == STOPPED] == [0, 4]
    assert [at for at, turn in enumerate(results) if turn["is_error"]] == [3]
    assert [turn["role"] for turn in turns].count("user") == 1 and hook_log(hippo) == ""
