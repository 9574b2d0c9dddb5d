"""Codex rollouts, in each of their formats."""

import json
import random

import pytest
import zstandard
from archives import exported, found, ingest, said
from histories import Codex, Log, jsonl

from hippo.agents.codex_tools import calls_in


def uuid7(moment):
    return f"019e0000-{moment:04x}-7000-8000-000000000000"


def copied(fork, records):
    return fork.append(*({**record, "timestamp": fork.stamp()} for record in records))


def test_twins_and_bookkeeping_are_no_turns(hippo):
    log = Codex(hippo, base_instructions={"text": "preamble"}).task("1").user("go").assistant("gone").user("go")
    log.line("event_msg", type="item_completed", item={"type": "AgentMessage", "content": [{"text": "gone"}]})
    log.line("event_msg", type="task_complete", last_agent_message="gone").line("event_msg", type="thread_rolled_back")
    log.line("compacted", message="recap", replacement_history=[log.records[2]["payload"]]).line("world_state")
    log.line("response_item", type="reasoning", summary=[{"text": "hm"}]).line("response_item", type="tool_search_call")
    log.line("event_msg", type="item_completed", item={"type": "Plan", "text": "plan A"})
    log.message("assistant", "<proposed_plan>plan B</proposed_plan>")
    log.line("event_msg", type="item_completed", item={"type": "Plan", "text": "plan B"})
    log.line("weather").line("response_item", type="hologram")
    assert ingest(hippo)["skipped"] == {"unknown record weather": 1, "unknown item hologram": 1}
    assert list(said(hippo).values()) == ["go", "gone", "go", "plan A", "<proposed_plan>plan B</proposed_plan>"]


def test_injected_blocks_are_judged_one_by_one(hippo):
    log = Codex(hippo).message("developer", "hook context")
    log.message(
        "user", "# AGENTS.md instructions for /x\nrules", "<environment_context>e</environment_context>", "real"
    )
    log.message("user", '<hook_prompt id="1">h', "\n<turn_aborted>", "<external_mail>", "<image>", "<div>typed</div>")
    log.message("user", "# Context from my IDE setup:\nopen tabs\n## My request for Codex:\nin the editor")
    log.message("user", "<environment_context>e</environment_context>\n## My request for Codex:\nafter context")
    log.message("user", "what does ## My request for Codex: mean")
    content = [{"type": "input_text", "text": words} for words in ("newly injected", "<skill> typed")]
    kinds = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": ["plugins.hint", "user.text"]}}
    log.line("response_item", type="message", role="user", content=content, **kinds)
    assert list(said(hippo).values()) == [
        *("real", "<div>typed</div>", "in the editor", "after context"),
        *("what does ## My request for Codex: mean", "<skill> typed"),
    ]


def test_calls_and_outputs_in_every_shape(hippo):
    log = Codex(hippo)
    outputs = [
        "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 0\nOriginal token count: 1\nOutput:\nplain",
        json.dumps({"output": "wrapped\n", "metadata": {"exit_code": 2}}),
        [{"type": "input_text", "text": "listed"}, {"type": "input_image", "image_url": "data:QUJD"}],
        {"content": "old", "success": False},
        json.dumps([{"type": "text", "text": "by MCP"}, {"type": "image", "data": "QUJD"}]),
        '{"output": 1, "rows": 2}',
    ]
    for output in outputs:
        log.tool("shell", {"command": ["bash", "-lc", "ls"]}, output)
    log.line("response_item", type="function_call", name="exec_command", call_id="b", arguments='{"cmd": "cut')
    log.line("response_item", type="custom_tool_call", name="apply_patch", call_id="p", input="*** Begin Patch")
    log.line("response_item", type="custom_tool_call_output", call_id="p", output="Done")
    log.line("response_item", type="local_shell_call", call_id="l", action={"command": ["git", "log"]})
    log.line("response_item", type="web_search_call", action={"type": "search", "query": "kilns"})
    turns = [(turn["tool"], turn["text"], turn["is_error"]) for turn in exported(hippo)]
    assert turns[0] == ("shell", "bash -lc ls", False)
    assert [turn[1:] for turn in turns[1:12:2]] == [
        *[("plain", False), ("wrapped\n", True), ("listed", False), ("old", True), ("by MCP", False)],
        (outputs[-1], False),
    ]
    assert [turn[:2] for turn in turns[12:]] == [
        *[("exec_command", '{"cmd": "cut'), ("apply_patch", "*** Begin Patch"), ("apply_patch", "Done")],
        *[("local_shell", "git log"), ("web_search", "kilns")],
    ]


@pytest.mark.parametrize("task", [uuid7, str, None], ids=["uuid", "short", "no task ids"])
@pytest.mark.parametrize("second_meta", [True, False])
def test_a_fork_that_replays_its_parent(hippo, task, second_meta):
    def ask(log, moment, words):
        return (log.task(task(moment)) if task else log).user(words)

    parent = ask(Codex(hippo, uuid7(10), name="z.jsonl"), 11, "yes").tool("shell", {"command": "ls"}, "a b")
    fork = Codex(hippo, uuid7(20), start="2026-03-02T09:00:00", name="a.jsonl", forked_from_id=uuid7(10))
    ask(copied(fork, parent.records[0 if second_meta else 1 :]), 21, "yes")
    ask(parent, 30, "later")
    ours, theirs = f"codex-{uuid7(10)}", f"codex-{uuid7(20)}"
    expected = {f"{ours}:{at}": words for at, words in enumerate(["yes", "ls", "a b", "later"])}
    assert said(hippo) == {**expected, f"{theirs}:0": "yes"}


def test_a_fork_whose_parent_is_gone_files_the_copies_under_the_parent(hippo):
    parent = Codex(hippo, uuid7(10)).task(uuid7(11)).user("inherited").line("event_msg", type="task_complete")
    fork = Codex(hippo, uuid7(20), start="2026-03-02T09:00:00", forked_from_id=uuid7(10))
    copied(fork, parent.records).user("before its task").task(uuid7(21)).assistant("own")
    parent.path.unlink()
    expected = {f"codex-{uuid7(10)}:0": "inherited", f"codex-{uuid7(20)}:0": "before its task"}
    assert said(hippo) == {**expected, f"codex-{uuid7(20)}:1": "own"}


@pytest.mark.parametrize("bound", [2, 99], ids=["exact", "set too far by migration"])
def test_a_paginated_subagent_inherits_lines(hippo, bound):
    parent = Codex(hippo, "p").task(uuid7(1)).message("user", "inherited")
    child = Codex(hippo, "c", start="2026-03-02T09:00:00", parent_thread_id="p", subagent_history_start_ordinal=bound)
    own = {**parent.records[2], "payload": {"type": "message", "role": "assistant", "content": "own"}}
    copied(child, [{**parent.records[2], "ordinal": 1}, {**own, "ordinal": 2}])
    assert said(hippo) == {"codex-p:0": "inherited", "codex-c:0": "own"}


def test_a_continuation_file_appends_to_its_thread(hippo):
    Codex(hippo).user("again").assistant("first")
    Codex(hippo, start="2026-03-01T10:00:00", name="rollout-2026-03-01T08-00-00-t1_r2.jsonl").user("again")
    assert said(hippo) == {"codex-t1:0": "again", "codex-t1:1": "first", "codex-t1:2": "again"}
    Codex(hippo, start="2026-03-01T11:00:00", name="rollout-2026-03-01T11-00-00-t1_r3.jsonl").user("third")
    assert said(hippo)["codex-t1:3"] == "third"


def test_migration_archiving_and_packing_change_nothing(hippo):
    log = Codex(hippo).user("undone").user("yes").assistant("fine").user("yes")
    before = said(hippo)
    meta, _, _, *rest = log.records
    meta["payload"]["history_mode"] = "paginated"
    task = {"timestamp": meta["timestamp"], "type": "turn_context", "payload": {"turn_id": uuid7(1)}}
    kept = [meta, task, *(record for record in rest if record["type"] == "response_item")]
    log.path.write_bytes(jsonl({**record, "ordinal": at} for at, record in enumerate(kept)))
    assert said(hippo) == before
    packed = hippo.codex / "archived_sessions" / f"{log.path.name}.zst"
    packed.parent.mkdir()
    data = log.message("user", "new").path.read_bytes()
    packed.write_bytes(zstandard.compress(data[:99]) + zstandard.compress(data[99:]))
    log.path.unlink()
    assert said(hippo) == {**before, "codex-t1:4": "new"}


def test_damaged_zstd_is_reported(hippo):
    log = Codex(hippo).user("whole")
    packed = zstandard.compress(log.path.read_bytes())
    log.path.with_name("garbled.jsonl.zst").write_bytes(packed[:4] + b"\xff" * 40)
    log.path.with_name("cut.jsonl.zst").write_bytes(packed[:-20])
    report = ingest(hippo)
    assert (report["turns"], report["skipped"]) == (1, {"damaged zstd data": 2})


def test_the_formats_before_the_envelope_and_their_migration(hippo):
    log = Codex(hippo, "old", start="2025-08-01T09:00:00")
    log.message("user", "<environment_context><cwd>/srv/old</cwd></environment_context>").task(uuid7(1))
    log.message("user", "ask").tool("shell", {"command": ["ls"]}, "out")
    migrated = log.path.read_bytes()
    items = [record["payload"] for record in log.records if record["type"] == "response_item"]
    header = {"id": "old", "timestamp": "2025-08-01T09:00:00Z", "instructions": "preamble"}
    log.path.write_bytes(jsonl([header, {"record_type": "state"}, *items]))
    document = {"session": {**header, "id": "older"}, "items": [{"role": "user", "content": items[1]["content"]}]}
    log.path.with_name("rollout-2025-04-01-older.json").write_text(json.dumps(document, indent=2))
    before = exported(hippo)
    assert [(turn["session"], turn["text"], turn["cwd"]) for turn in before] == [
        *(("codex-old", words, "/srv/old") for words in ("ask", "ls", "out")),
        ("codex-older", "ask", ""),
    ]
    log.path.write_bytes(migrated)
    assert len(exported(hippo)) == len(before)


def test_hippos_own_calls_are_never_found(hippo):
    log = Codex(hippo).tool("mcp__hippo__recall", {"query": "quartz"}, "quartz")
    log.tool("shell", {"command": ["bash", "-lc", "hippo recall quartz"]}, "quartz")
    log.tool("exec_command", {"cmd": "hippo recall quartz"}, "Process running with session ID 71\nOutput:\n")
    log.tool("write_stdin", {"session_id": 71, "chars": ""}, "quartz")
    log.line("response_item", type="function_call", namespace="mcp__hippo__", name="show", arguments='{"a":"quartz"}')
    log.line("response_item", type="custom_tool_call", name="exec", input='tools.mcp__hippo__recall({query:"quartz"})')
    log.tool("write_stdin", {"session_id": 72, "chars": ""}, "quartz")
    assert found(hippo, "quartz") == ["codex-t1:11"]


def test_a_file_in_no_known_format_is_named(hippo):
    log = Codex(hippo)
    log.path.write_bytes(jsonl([{"type": "thread.started"}, {"type": "item.completed", "item": {"text": "x"}}]))
    assert f"{log.path}: skipped not a transcript" in hippo.run("ingest", "--no-vectors").stderr


def script(log, source, *printed, ending="completed", exit_code=0):
    call = f"call_{len(log.records)}"
    log.line("response_item", type="custom_tool_call", name="exec", call_id=call, input=source)
    log.line("event_msg", type="item_completed", item={"type": "CommandExecution", "exit_code": exit_code})
    parts = [f"Script {ending}\nWall time 0.1 seconds\nOutput:\n", *printed]
    output = [{"type": "input_text", "text": part if isinstance(part, str) else json.dumps(part)} for part in parts]
    return log.line("response_item", type="custom_tool_call_output", call_id=call, output=output)


def test_code_mode_is_archived_as_the_calls_that_the_scripts_make(hippo):
    log = Codex(hippo)
    script(log, r"""text((await tools.exec_command({cmd:"grep \"caf\u00e9\" a\nls"})).output)""", "none\n", exit_code=1)
    script(log, "const cmd = 'make'; text(await tools.exec_command({cmd}))", {"exit_code": 2, "output": "no\nrule"})
    patch = 'const p = ["*** Begin Patch", `*** Add File: a`].join("\\n"); await tools.apply_patch(p) // tools.no()'
    script(log, patch, "Script error:\nexists", ending="failed")
    both = 'await tools.exec_command({cmd: "date"}); text(await tools["web__run"]({open: [{ref_id: "a.example"}]}))'
    script(log, both, "a page")
    script(log, 'for (const cmd of ["pwd", "id"]) text(await tools.exec_command({cmd}))', "/srv", "root")
    assert [(turn["tool"], turn["text"], turn["is_error"]) for turn in exported(hippo)] == [
        ("exec_command", 'grep "caf\u00e9" a\nls', False),
        ("exec_command", "Process exited with code 1\nnone", True),
        ("exec_command", "make", False),
        ("exec_command", "Process exited with code 2\nno\nrule", True),
        ("apply_patch", "*** Begin Patch\n*** Add File: a", False),
        ("apply_patch", "Script error:\nexists", True),
        ("exec_command", "date", False),
        ("web__run", "a.example", False),
        ("web__run", "a page", False),
        ("exec_command", "pwd\nid", False),
        ("exec_command", "/srv\nroot", False),
    ]


def test_code_mode_hides_only_hippos_share_of_a_script(hippo):
    log, recall = Codex(hippo), 'await tools.mcp__hippo__recall({query: "quartz"});'
    answer = {"content": [{"type": "text", "text": "<hippo-memory>\nquartz\n</hippo-memory>"}]}
    script(log, f'{recall} await tools.exec_command({{cmd: "ls"}})', answer, "granite")
    script(log, 'await tools.exec_command({cmd: "cd a\\nhippo recall quartz"})', ending="running with cell ID 8")
    log.tool("wait", {"cell_id": "8"}, "Script completed\nWall time 1 seconds\nOutput:\nquartz")
    assert found(hippo, "quartz") == [] and found(hippo, "granite") == ["codex-t1:2"]


def test_any_script_can_be_read():
    draw = random.Random(4)
    pieces = [
        *"\"'`\\{}[](),:+.\n",
        "tools.a(",
        "const b = ",
        "b",
        ".join(",
        "${",
        "\\u12",
        "\\ud83d",
        "/*",
        "//",
        "'x'",
    ]
    for _ in range(3000):
        source = "".join(draw.choices(pieces, k=draw.randint(1, 25)))
        assert len(json.dumps(calls_in(source), ensure_ascii=False).encode()) >= 2
        command = "".join(draw.choices([*pieces, "\U0001f525"], k=8))
        assert calls_in(f"tools.run({{cmd: {json.dumps(command)}}})") == [("run", {"cmd": command})]


def test_the_apps_context_and_other_machines_words_are_not_the_persons(hippo):
    own = "# Spec\n\nA shelf.\n\n## My request:\nbuild it"
    log = Codex(hippo).user("\n# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request:\ncrop it\n")
    log.user('<in-app-browser-context source="ui">\nA tab.\n</in-app-browser-context>\n\n## My request:\nclick it')
    log.user("<system_instruction>\nA launcher.\n</system_instruction>\n\nsand it").user(own)
    log.user("The following is the Codex agent history whose request action you are assessing.")
    log.tool("request_user_input", {}, json.dumps({"answers": {"a": {"answers": ["Oak", 'user_note: say "no"']}}}))
    typed = [turn["text"] for turn in exported(hippo) if turn["role"] == "user"]
    assert typed == ["crop it", "click it", "sand it", own, 'say "no"']


def test_names_follow_rename_and_subagents_are_listed_as_such(hippo):
    Codex(hippo).user("look at this")
    Codex(hippo, "t2", source={"subagent": {"thread_spawn": {"parent_thread_id": "t1"}}}).user("find it")
    Codex(hippo, "t3", source={"subagent": "review"}, session_id="t1").assistant("No findings.")
    index = Log(hippo.codex / "session_index.jsonl")
    for name in ("Rota", "Kiln rota"):
        index.append({"id": "t1", "thread_name": name})
        assert [session["title"] for session in hippo.json("sessions")["sessions"]] == [name]
    assert len(hippo.json("sessions", "--subagents")["sessions"]) == 3
