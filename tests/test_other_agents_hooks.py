"""Connecting Gemini CLI, OpenCode, Cursor, Copilot CLI and pi, and answering each in its own dialect."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from agent_events import RELAY_PROMPT, hook_log, make_workspace
from histories import put

from hippo.text import jsonc

# Each agent's file of hooks, and its file of servers with their key.
FILES = {
    "gemini-cli": (".gemini/settings.json", ".gemini/settings.json", "mcpServers"),
    "opencode": (".config/opencode/plugins/hippo.js", ".config/opencode/opencode.json", "mcp"),
    "cursor": (".cursor/hooks.json", ".cursor/mcp.json", "mcpServers"),
    "copilot": (".copilot/hooks/hippo.json", ".copilot/mcp-config.json", "mcpServers"),
    "pi": (".pi/agent/extensions/hippo.ts", ".pi/agent/mcp.json", "mcpServers"),
}


def hooks(hippo, verb, agent, **options):
    return hippo.run("hooks", verb, "--agent", agent, **options)


def findings(hippo):
    return [finding["message"] for finding in hippo.json("doctor")["findings"] if finding["check"] == "hooks"]


def send(hippo, agent, **payload):
    printed = hippo.run("hook", "--agent", agent, input=json.dumps(payload), cwd=hippo.scratch).stdout
    assert hook_log(hippo) == ""
    return json.loads(printed or "{}")


@pytest.fixture(autouse=True)
def by_words(hippo):
    hippo.configure(encoder="", token_encoding="")


@pytest.mark.parametrize("agent", FILES)
def test_installing_twice_and_uninstalling_leave_the_users_own(hippo, agent):
    hooks_file, servers_file, key = FILES[agent]
    servers = put(Path.home() / servers_file, json.dumps({key: {"docs": {"command": "docs"}}, "theme": "é"}, indent=4))
    before = servers.read_bytes()
    assert findings(hippo) == [f"{agent}: not installed"]
    hooks(hippo, "install", agent)
    assert f"hook --agent {agent}" in (Path.home() / hooks_file).read_text()
    assert [*json.loads(servers.read_text())[key]] == ["docs", "hippo"]
    assert "already installed" in hooks(hippo, "install", agent).stdout and findings(hippo) == [f"{agent}: installed"]
    hooks(hippo, "uninstall", agent)
    left = Path.home() / hooks_file
    assert servers.read_bytes() == before and not ("hippo" in left.name and left.exists())
    assert findings(hippo) == [f"{agent}: not installed"]


def test_doctor_tells_of_entries_from_before_subagents_were_served(hippo):
    hooks(hippo, "install", "claude-code")
    settings = json.loads((hippo.claude / "settings.json").read_text())
    del settings["hooks"]["SubagentStart"]
    put(hippo.claude / "settings.json", settings)
    assert findings(hippo) == ["claude-code: installed without SubagentStart"]


def test_comments_stay_and_a_plugin_of_the_users_is_never_replaced(hippo):
    text = '{\n  // mine\n  "mcp": {\n    "servers": {\n      "a": {"url": "http://a"}, /* kept */\n    },\n  },\n}\n'
    config = put(Path.home() / ".config/opencode/opencode.jsonc", text)
    theirs = put(config.parent / "plugins/hippo.js", "export default {}")
    assert "not the plugin that hippo writes" in hooks(hippo, "install", "opencode", code=1).stderr
    hooks(hippo, "uninstall", "opencode")
    assert config.read_text() == text and theirs.read_text() == "export default {}"
    theirs.unlink()
    hooks(hippo, "install", "opencode")
    assert json.loads(jsonc.as_json(config.read_text()))["mcp"]["servers"]["hippo"]["command"][-1] == "mcp"
    hooks(hippo, "uninstall", "opencode")
    assert config.read_text() == text


def test_any_edit_of_json_with_comments_gives_the_values_and_keeps_the_outer_comments():
    draw = random.Random(7)

    def value(depth):
        if depth > 2 or draw.random() < 0.3:
            return draw.choice([1, None, "a // b", '"},]', "/*"])
        items = {key: value(depth + 1) for key in draw.sample("abcd", draw.randint(0, 3))}
        return items if draw.random() < 0.6 else list(items.values())

    def gap():
        return draw.choice(["", " ", "\n  ", ' // "c, }\n', "/* ] */"])

    def written(item):
        if not isinstance(item, dict | list):
            return json.dumps(item)
        members = (
            [f'"{key}"{gap()}:{written(item[key])}' for key in item] if isinstance(item, dict) else map(written, item)
        )
        body = ",".join(gap() + member + gap() for member in members) + (draw.choice(["", ","]) if item else "") + gap()
        return f"{{{body}}}" if isinstance(item, dict) else f"[{body}]"

    for _ in range(2000):
        old, new = ({key: value(0) for key in draw.sample("abc", draw.randint(0, 3))} for _ in "12")
        edited = jsonc.edited(f"// top\n{{/* inner */{written(old)[1:]}// end", new)
        assert json.loads(jsonc.as_json(edited)) == new
        assert edited.startswith("// top\n{/* inner */") and edited.endswith("// end")


def test_gemini_cli(hippo):
    common = {"session_id": "S", "cwd": str(make_workspace(hippo).cwd)}
    pasted = f"<hook_context>invoices are numbered per customer</hook_context>\n\n{RELAY_PROMPT}"
    output = send(hippo, "gemini-cli", **common, hook_event_name="BeforeAgent", prompt=pasted)["hookSpecificOutput"]
    assert output["hookEventName"] == "BeforeAgent" and "red lever" in output["additionalContext"]
    assert hippo.json("served")["task"] == RELAY_PROMPT
    read = {"hook_event_name": "AfterTool", "tool_name": "read_file", "tool_input": {"file_path": "db/001.sql"}}
    assert "has shipped" in send(hippo, "gemini-cli", **common, **read)["hookSpecificOutput"]["additionalContext"]
    hooks(hippo, "install", "gemini-cli")
    (group,) = json.loads((Path.home() / FILES["gemini-cli"][0]).read_text())["hooks"]["BeforeAgent"]
    assert group["hooks"][0]["timeout"] == 10_000


def test_cursor_gets_each_note_once_though_it_runs_claude_codes_hooks_too(hippo):
    common = {"conversation_id": "S", "workspace_roots": [str(make_workspace(hippo).cwd)], "cursor_version": "3"}
    prompt = {**common, "hook_event_name": "beforeSubmitPrompt", "prompt": RELAY_PROMPT}
    output = send(hippo, "claude-code", **prompt)
    assert output["continue"] is True and "red lever" in output["additional_context"]
    assert send(hippo, "cursor", **prompt) == {}
    edit = {"hook_event_name": "postToolUse", "tool_name": "StrReplace", "tool_input": {"file_path": "db/001.sql"}}
    assert "has shipped" in send(hippo, "cursor", **common, **edit)["additional_context"]
    assert hippo.json("served")["tool"] == "cursor"


def test_copilot_gets_each_note_once_though_it_runs_claude_codes_hooks_too(hippo):
    common = {"cwd": str(make_workspace(hippo).cwd), "timestamp": 1}
    as_claude = {**common, "session_id": "S", "hook_event_name": "UserPromptSubmit", "prompt": RELAY_PROMPT}
    assert "red lever" in send(hippo, "claude-code", **as_claude)["additionalContext"]
    assert send(hippo, "copilot", **common, sessionId="S", prompt=RELAY_PROMPT) == {}
    assert (
        "pottery"
        in send(hippo, "copilot", **common, sessionId="S", source="new", initialPrompt="x")["additionalContext"]
    )
    view = {"toolName": "view", "toolArgs": json.dumps({"path": "db/001.sql"})}
    assert "has shipped" in send(hippo, "copilot", **common, sessionId="S", **view)["additionalContext"]
    subagent = {"sessionId": "A", "agentId": "A", "parentAgentId": "S"}
    assert "has shipped" in send(hippo, "copilot", **common, **subagent, **view)["additionalContext"]
    assert hippo.json("served")["id"] == "S"


AS_PI = """const on = {}, ctx = { cwd: process.cwd(), sessionManager: { getSessionId: () => "S" } }
    plugin({ on: (event, handler) => (on[event] = handler) })"""
AS_OPENCODE = """const on = await plugin.server({ directory: process.cwd() }), told = []
    const hook = (event, handler) => (on[event] = handler)
    const session = { hook, synthetic: async ({ text }) => told.push(text) }
    await plugin.setup({ location: { directory: process.cwd() }, session, tool: { hook } })"""


def drive(hippo, agent, script):
    """What a script returns that calls the handlers of the installed plugin, which it finds in `on`."""
    if not shutil.which("node"):
        pytest.skip("needs Node.js")
    plugin = (Path.home() / FILES[agent][0]).read_text().replace("export default", "const plugin =")
    host = AS_PI if agent == "pi" else AS_OPENCODE
    driver = f"{plugin}\n{host}\nconsole.log(JSON.stringify(await (async () => {{ {script} }})()))"
    ran = subprocess.run(["node", "--input-type=module"], input=driver, cwd=hippo.cwd, capture_output=True, text=True)
    assert ran.stderr == ""
    return json.loads(ran.stdout)


def test_pis_extension_serves_again_after_a_compaction(hippo):
    hooks(make_workspace(hippo), "install", "pi")
    script = f"""
        const prompt = async () => (await on.before_agent_start({{ prompt: "{RELAY_PROMPT}" }}, ctx))?.message.content
        return [await prompt(), await prompt(), on.session_compact({{}}, ctx), await prompt()]"""
    first, second, _, third = drive(hippo, "pi", script)
    assert "pottery" in first and "red lever" in first and second is None and third == first


def test_in_pi_the_notes_for_a_scripts_calls_go_with_the_scripts_own_result(hippo):
    hooks(make_workspace(hippo), "install", "pi")
    read = 'on.tool_result({ toolName: "read", input: { path: "db/001.sql" }, parentToolCallId: "c1/1" }, ctx)'
    assert drive(hippo, "pi", f"return [await {read}]") == [None]
    assert hippo.json("served", "--list")["sessions"] == []
    script = f"""const result = {{ toolName: "codemode", content: ["done"], structuredContent: 7 }}
        await {read}
        const inner = await on.tool_result({{ ...result, parentToolCallId: "c1" }}, ctx)
        return [inner, await on.tool_result(result, ctx), await on.tool_result(result, ctx)]"""
    inner, outer, later = drive(hippo, "pi", script)
    assert inner is later is None and outer["structuredContent"] == 7
    assert outer["content"][0] == "done" and "has shipped" in outer["content"][1]["text"]


def test_in_opencode_no_result_that_may_go_to_a_script_is_changed(hippo):
    hooks(make_workspace(hippo), "install", "opencode")
    script = """const input = { path: "db/001.sql" }, call = { sessionID: "S", tool: "read", input, args: input }
        const first = { content: [] }, second = { ...call, result: { content: "text" } }
        await on["tool.execute.after"](call, first)
        await on["execute.after"](second)
        return [first, second.result, told]"""
    first, second, (told,) = drive(hippo, "opencode", script)
    assert (first, second) == ({"content": []}, {"content": "text"}) and "has shipped" in told


def test_a_plugin_passes_on_nothing_from_a_hippo_that_fails(hippo):
    hooks(hippo, "install", "pi")
    plugin = Path.home() / FILES["pi"][0]
    failing = "sh -c 'cat answer; echo broken >&2; exit 2'"
    hippo.write("answer", json.dumps({"hookSpecificOutput": {"additionalContext": "half"}}))
    plugin.write_text(re.sub("(?m)^const HOOK = .*", f"const HOOK = {json.dumps(failing)}", plugin.read_text()))
    assert drive(hippo, "pi", 'return [await on.before_agent_start({ prompt: "why" }, ctx)]') == [None]


def test_a_note_that_only_a_script_read_is_still_served(hippo):
    common = {"session_id": "S", "cwd": str(make_workspace(hippo).cwd)}
    calls = [{"tool_name": "read", "tool_input": {"path": "notes/relay.md"}}]
    send(hippo, "pi", **common, hook_event_name="PostToolUse", tool_name="codemode", nested_calls=calls)
    assert "red lever" in str(send(hippo, "pi", **common, hook_event_name="UserPromptSubmit", prompt=RELAY_PROMPT))


@pytest.mark.parametrize("excluded", [False, True])
def test_a_prompt_is_not_recorded_if_any_root_of_the_editors_workspace_is_excluded(hippo, excluded):
    make_workspace(hippo).configure(exclude=["/srv/bank"] * excluded, encoder="")
    roots = [str(hippo.cwd), "/srv/bank"]
    event = {"hook_event_name": "beforeSubmitPrompt", "conversation_id": "S", "workspace_roots": roots}
    send(hippo, "cursor", **event, prompt=RELAY_PROMPT)
    assert hippo.json("served")["task"] == ("" if excluded else RELAY_PROMPT)
