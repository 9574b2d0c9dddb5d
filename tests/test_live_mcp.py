"""hippo's MCP tools, and Claude Code's own memory, in the real agents."""

import json
from pathlib import Path

from agent_events import make_workspace
from checkouts import commit
from histories import Claude, put
from live import LiveClaude
from test_live import ANSWER, EARLIER, RUNS, run, set_up


def test_reading_needs_no_permission_and_remember_follows_into_a_worktree(hippo):
    hippo.cwd = hippo.scratch / ("é😀_" * 30) / ("x" * 90)  # Claude Code cuts so long a name, and adds a hash
    hippo.cwd.mkdir(parents=True)
    make_workspace(hippo).configure(token_encoding="", encoder="")
    commit(hippo, {})
    Claude(hippo, "here").user("the spare relay is in the blue drawer")
    Claude(hippo, "far", cwd="/srv/far").user("the spare relay is in the red drawer")
    claude = LiveClaude(hippo).install()
    started = next(event for event in claude.run(["Hello."]).events if "memory_paths" in event)
    put(Path(started["memory_paths"]["auto"]) / "wax.md", "The foot ring gets the green wax resist.\n")
    assert "green wax" in hippo.run("context", "--task", "wax resist on the foot ring").stdout
    asked = []

    def permit(request):
        asked.append(request["tool_name"])
        return {"behavior": "allow", "updatedInput": request["input"]}

    steps = [
        ["mcp__hippo__recall", {"query": "spare relay", "all_projects": True}],
        ["mcp__hippo__context", {"task": "wax resist on the foot ring"}],
        ["EnterWorktree", {"name": "glazes"}],
        ["mcp__hippo__remember", {"text": "Glazes are given in grams.", "title": "Units"}],
        "Done.",
    ]
    # With `--mcp-config`, it waits for the server before its first request.
    flags = ["--mcp-config", hippo.claude / ".claude.json", "--allowedTools", "EnterWorktree"]
    talk = claude.run(steps, *flags, permit=permit, env={"ENABLE_TOOL_SEARCH": "true"})
    assert asked == ["mcp__hippo__remember"]
    loaded = [tool["name"] for tool in json.loads(talk.requests[0])["tools"] if not tool.get("defer_loading")]
    assert [name for name in loaded if "hippo" in name] == ["mcp__hippo__recall"]
    last = talk.requests[-1]
    assert "when the user refers to earlier work" in last and "blue drawer" in last
    assert "red drawer" not in last and "green wax" not in last
    assert list(hippo.cwd.rglob("units.md")) == [hippo.cwd / ".claude/worktrees/glazes/notes/units.md"]


def test_gemini_cli_recalls_without_being_told_to_allow_everything(hippo, monkeypatch):
    name = "gemini-cli"
    live = RUNS[name]._replace(arguments=[word for word in RUNS[name].arguments if word != "--yolo"])
    set_up(hippo, monkeypatch, live)
    Claude(hippo).assistant(EARLIER)
    hippo.run("hooks", "install", "--agent", name)
    assert EARLIER in run(hippo, live, [live.calls[-1], ["mcp_hippo_remember", {"text": "Wax it."}], ANSWER])[-1]
    assert not (hippo.cwd / "notes/wax-it.md").exists()
