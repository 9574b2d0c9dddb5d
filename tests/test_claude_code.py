"""Claude Code transcripts: what is a turn, and which session a copy belongs to."""

import json
import uuid

import pytest
from archives import exported, found, ingest, said
from histories import Claude, put


def text(words):
    return {"type": "text", "text": words}


def fork_of(hippo, log, session, *, start="2026-03-02T09:00:00", marked=False, **changes):
    fork = Claude(hippo, session, start=start)
    for record in log.records:
        copy = {**record, "sessionId": session, **changes}
        if marked:
            copy["uuid"] = str(uuid.uuid5(uuid.NAMESPACE_URL, session + record["uuid"]))
            copy["forkedFrom"] = {"sessionId": log.session, "messageUuid": record["uuid"]}
        fork.append(copy)
    return fork


def test_a_turn_keeps_its_tool_call_error_time_and_place(hippo):
    Claude(hippo).user("Why?").tool("Bash", {"command": 'echo "a\\b"\nls', "timeout": 5}, "no such file", error=True)
    _, call, result = exported(hippo)
    assert (call["role"], call["tool"], call["text"]) == ("tool_call", "Bash", 'echo "a\\b"\nls\n5')
    assert (result["role"], result["tool"], result["is_error"]) == ("tool_result", "Bash", True)
    assert result["call_id"] == call["call_id"] == "toolu_1"
    assert (result["time"], result["branch"], result["project"]) == ("2026-03-01T09:00:03.000Z", "main", str(hippo.cwd))


def test_bookkeeping_is_no_turn_and_what_is_unknown_is_counted(hippo):
    log = Claude(hippo).append(
        {"type": "hologram", "says": [{"line": "open the door"}]}, {"type": "queue-operation", "content": "real"}
    )
    log.append({"type": "gauge", "cwd": "/my kiln", "tools": ["Bash"], "at": "2026-03-01 09:00", "count": 3})
    log.user("real").record("api-request-blob", "real").record("progress", "real")
    log.append({"type": "attachment", "attachment": {"type": "hook_additional_context", "content": ["hooked"]}})
    log.user("skill body", isMeta=True).user("recap", isCompactSummary=True).assistant("503", isApiErrorMessage=True)
    log.user("This session is being continued from a previous conversation that ran out of context.")
    log.append({"type": "assistant", "message": {"model": "<synthetic>", "content": "No response requested."}})
    log.user("job done", origin={"kind": "task-notification"}).user("wake up", origin={"kind": "scheduler"})
    thinking, image = {"type": "thinking", "thinking": "hm"}, {"type": "image", "source": {"data": "QUJD" * 99}}
    log.record("assistant", [thinking, text("first"), {"type": "sculpture"}, text("second")])
    log.user([image, text("see this")], origin={"kind": "human"})
    report = hippo.run("ingest", "--no-vectors")
    assert "unknown record hologram (1)" in report.stdout and "unknown block sculpture (1)" in report.stderr
    assert "gauge" not in report.stdout + report.stderr
    assert list(said(hippo).values()) == ["real", "first", "second", "see this"]


def test_only_what_the_person_typed_is_kept(hippo):
    typed = {
        "<system-reminder>\ninjected\n</system-reminder>\nfix it<system-reminder>more</system-reminder>": "fix it",
        "<ide_opened_file>a.py</ide_opened_file><ide_selection>x</ide_selection> explain": "explain",
        "<command-message>g</command-message><command-name>/g</command-name><command-args>far</command-args>": "/g far",
        "<command-args>near</command-args>\n<command-name>/go</command-name>": "/go near",
        "<command-name>/clear</command-name><command-args></command-args>": None,
        "<local-command-stdout>\x1b[1mSet model\x1b[0m</local-command-stdout>": None,
        "<task-notification>done</task-notification>\nRead the output file to retrieve the result: /x": None,
        "[Request interrupted by user for tool use]": None,
        'see <pasted_content id="ab12">a log</pasted_content id="ab12">': "see a log",
        "<template><div>hi</div></template> is blank": "<template><div>hi</div></template> is blank",
        "is <system-reminder> a tag?\n<system-reminder>injected</system-reminder>": "is <system-reminder> a tag?",
        "go on\n<system-reminder>\ncut off before its end": "go on",
        "<hippo-memory>a note</hippo-memory>": None,
        "<bash-input>make</bash-input>": "make",
        "<bash-stdout>built</bash-stdout><bash-stderr>slowly</bash-stderr>": "built\nslowly",
    }
    log = Claude(hippo)
    for written in typed:
        log.user(written)
    turns = exported(hippo)
    assert [turn["text"] for turn in turns] == [kept for kept in typed.values() if kept]
    assert [turn["role"] for turn in turns[-2:]] == ["tool_call", "tool_result"]


PLAN_END = "\n\nIf you need specific details from before exiting plan mode (like code), read the full transcript at: /x"
REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def spoken(hippo):
    return [(turn["role"], turn["text"]) for turn in exported(hippo) if turn["role"] != "tool_call"]


def test_what_others_wrote_in_the_persons_name_is_not_theirs(hippo):
    log = Claude(hippo).user("<system_instruction>\nYou work inside a launcher.\n</system_instruction>\n\nfix the door")
    log.user('<teammate-message teammate_id="a">\n{"type":"idle_notification"}\n</teammate-message>')
    log.user('<teammate-message teammate_id="a" summary="s">\nThe hinge is bent.\n</teammate-message>\nthen oil it')
    log.user("Operation stopped by hook: busy").user("why do I see: Operation stopped by hook: busy")
    log.user(f"Implement the following plan:\n\n# New hinge{PLAN_END}\n\nUser feedback on this plan: use brass")
    log.user("Implement the following plan: my own").user("what is this?\n<system-reminder> shows in my log\nwhy")
    assert spoken(hippo) == [
        ("user", "fix the door"),
        ("user", "then oil it"),
        ("tool_result", "The hinge is bent."),
        ("user", "why do I see: Operation stopped by hook: busy"),
        ("assistant", "# New hinge"),
        ("user", "use brass"),
        ("user", "Implement the following plan: my own"),
        ("user", "what is this?\n<system-reminder> shows in my log\nwhy"),
    ]


def test_words_typed_into_a_refusal_or_a_question_are_the_persons_once(hippo):
    log, said_so = Claude(hippo), f"{REFUSAL} To tell you how to proceed, the user said:\n"
    log.tool(
        "Bash", {"command": "npm i"}, f"{said_so}use pnpm\n\nNote: The user's next message may hold more.", error=True
    )
    log.tool("AskUserQuestion", {}, f"{said_so}The user wants to clarify these questions.", error=True)
    log.tool("Bash", {"command": "cat log"}, f"{said_so}only quoted")
    questions = {"questions": [{"question": "Which?", "options": [{"label": "Gas"}, {"label": "Wood, split"}]}]}
    answers = '"Which?"="Gas, Wood, split", "When?"="after the thaw" user notes: after the thaw'
    log.tool("AskUserQuestion", questions, f"User has answered your questions: {answers}. You can now continue.")
    fork_of(hippo, log, "a-fork", marked=True)
    assert [words for role, words in spoken(hippo) if role == "user"] == ["use pnpm", "after the thaw"]
    assert found(hippo, "pnpm") == ["s1:2"]


def answered(log, tool, given, output, *, error=False, **fields):
    log.record("assistant", [{"type": "tool_use", "id": "c", "name": tool, "input": given}])
    return log.user([{"type": "tool_result", "tool_use_id": "c", "content": output, "is_error": error}], **fields)


def test_answers_are_read_from_their_fields_in_any_wording(hippo):
    options = [{"label": "Gas"}, {"label": "Wood, split"}]
    asked = {"questions": [{"question": name, "options": options, "multiSelect": name == "b"} for name in "abc"]}
    answers = {"a": "Gas, but not in winter", "b": ["Wood, split", "peat"], "c": "Wood, split"}
    answered(Claude(hippo), "AskUserQuestion", asked, "Noted.", toolUseResult={**asked, "answers": answers})
    assert [words for role, words in spoken(hippo) if role == "user"] == ["Gas, but not in winter\npeat"]


def test_a_hooks_refusal_is_not_the_persons_and_their_own_is_taken_once(hippo):
    log = Claude(hippo)
    refused = {"error": True, "permissionDecision": {"decision": "reject"}}
    answered(log, "Bash", {}, "blocked by policy", **refused)
    answered(log, "Bash", {}, f"{REFUSAL} The user said:\nuse pnpm", holdsPersonsWords=True, **refused)
    assert spoken(hippo) == [
        ("tool_result", "Permission to run this was denied.\nblocked by policy"),
        ("tool_result", REFUSAL),
        ("user", "use pnpm"),
    ]


def test_a_subagents_report_loses_its_frame_where_the_record_has_no_fields(hippo):
    trailer = "\nagentId: a1 (to continue)\n<usage>tool_uses: 1\nduration_ms: 7</usage>"
    summary = "\n<tools-used-before-summary>Bash</tools-used-before-summary>"
    framed = f"[Subagent hand-back] The report follows:\n  Three.\n  \n    Two are cracked.{trailer}{summary}"
    Claude(hippo).tool("Agent", {}, framed).tool("Task", {}, f"<usage>4</usage>\nFour.{trailer}").tool(
        "Bash", {}, framed
    )
    assert [words for _, words in spoken(hippo)] == ["Three.\n\n  Two are cracked.", "<usage>4</usage>\nFour.", framed]


def preview(path):
    return f"<persisted-output>\nOutput too large. Full output saved to: {path}\n\nPreview:\nab\n</persisted-output>"


def test_a_big_output_is_archived_whole_and_stays_once_its_file_is_gone(hippo):
    log = Claude(hippo).tool("Bash", {}, preview("/moved/s1/tool-results/a.txt"))
    log.tool("mcp__x__y", {}, preview(r"C:\s1\tool-results\b.json"))
    assert all("Preview" in words for _, words in spoken(hippo))
    folder = log.path.with_suffix("") / "tool-results"
    outputs = ["line\n" * 99 + "end", "block " * 99 + "end"]
    files = [put(folder / "a.txt", outputs[0]), put(folder / "b.json", json.dumps([text(outputs[1])]))]
    for file in files:
        hippo.run("ingest", "--full", "--no-vectors")
        assert [words for _, words in spoken(hippo)] == outputs
        file.unlink()


def test_a_big_output_is_read_only_from_its_sessions_own_folder(hippo):
    private = put(hippo.claude / "projects/-srv-app/other/tool-results/a.txt", "PRIVATE")
    log = Claude(hippo).tool("Bash", {}, preview(private))
    folder = log.path.with_suffix("") / "tool-results"
    folder.mkdir(parents=True)
    (folder / "link.txt").symlink_to(private)
    log.tool("Bash", {}, preview(folder / "link.txt")).tool(
        "Bash", {}, preview(folder / "../../other/tool-results/a.txt")
    )
    linked = Claude(hippo, "s2").tool("Bash", {}, preview(private))
    linked.path.with_suffix("").symlink_to(private.parent.parent)
    assert ["Preview" in words for _, words in spoken(hippo)] == [True] * 4


def test_a_reply_that_was_cut_short_is_kept_and_filler_is_not(hippo):
    log = Claude(hippo)
    for words in ("The lead is reversed, so", "No response requested.", "API Error: 529", "5-hour limit reached"):
        log.append({"type": "assistant", "message": {"model": "<synthetic>", "content": [text(words)]}})
    assert spoken(hippo) == [("assistant", "The lead is reversed, so")]


@pytest.mark.parametrize("tag", ["system-reminder", "hippo-memory"])
def test_a_tag_that_a_tool_printed_takes_nothing_with_it(hippo, tag):
    printed = [f"<{tag}>\nunclosed\nFAILED", f'OPEN = "<{tag}>"\nlimit = 3\nCLOSE = "</{tag}>"']
    log = Claude(hippo)
    for output in printed:
        log.tool("Bash", {}, output).tool("Bash", {}, f"{output}\n\n<{tag}>\ninjected\n</{tag}>")
    assert [words for _, words in spoken(hippo)] == [printed[0], printed[0], printed[1], printed[1]]


def test_nor_does_one_in_a_paste_or_in_the_output_of_the_persons_own_command(hippo):
    log, printed = Claude(hippo), "a\n<system-reminder>\nb"
    log.user(f"<bash-stdout>{printed}</bash-stdout>").user(
        f'<pasted_content id="1">{printed}</pasted_content id="1"> why?'
    )
    assert spoken(hippo) == [("tool_result", printed), ("user", f"{printed} why?")]


def test_nor_does_one_in_a_code_fence(hippo):
    typed = "```\n<system-reminder>\n```\nwhy is that in my log?"
    Claude(hippo).user(typed)
    assert spoken(hippo) == [("user", typed)]


def test_the_output_of_other_commands_beside_hippo_is_found(hippo):
    log = Claude(hippo)
    log.tool("Bash", {"command": "hippo context --path a.py && pytest quartz.py"}, "quartz failed")
    log.tool("Bash", {"command": "bash -c 'hippo recall quartz; cat log'"}, "quartz failed")
    log.tool("Bash", {"command": "cd x; echo --; hippo show quartz 2>&1 | grep a", "description": "Look"}, "quartz")
    log.tool("Bash", {"command": "hippo forget quartz --yes && ls"}, "quartz")
    assert found(hippo, "quartz") == ["s1:0", "s1:1", "s1:3"]
    assert said(hippo)["s1:6"] == said(hippo)["s1:7"] == "[hippo forget: not kept]"


def test_tool_results_in_every_shape(hippo):
    image = {"type": "image", "source": {"type": "base64", "data": "QUJD" * 99}}
    log = Claude(hippo).tool("Read", {}, [text("one"), image, {"type": "tool_reference"}, text("two")])
    log.tool("Read", {}, "body\n<system-reminder>injected</system-reminder>").tool("Read", {}, [image])
    log.tool("Bash", {}, "<persisted-output>\nSaved to /x. Preview: abc\n</persisted-output>").tool("Count", {}, 42)
    log.user([{"type": "tool_result", "content": "once"}], toolUseResult={"stdout": "once"})
    results = [turn["text"] for turn in exported(hippo) if turn["role"] == "tool_result"]
    assert results == ["one\ntwo", "body", "", "Saved to /x. Preview: abc", "42", "once"]


def test_queued_prompts_are_kept_once_even_in_a_fork(hippo):
    def queued(prompt, mode="prompt", **fields):
        attachment = {"type": "queued_command", "commandMode": mode, "prompt": prompt}
        return {"type": "attachment", "sessionId": "s1", "attachment": attachment, **fields}

    log = Claude(hippo).user("start").append({"type": "queue-operation", "operation": "enqueue", "content": "also"})
    log.append(queued("also", timestamp=log.stamp()), queued([text("again")]), queued([text("again")]))
    log.append(queued("job ended", "task-notification"))
    fork_of(hippo, log, "a-fork").user("mine")
    assert said(hippo) == {"s1:0": "start", "s1:1": "also", "s1:2": "again", "s1:3": "again", "a-fork:0": "mine"}


def test_subagents_are_sessions_under_their_parent(hippo):
    parent = Claude(hippo).user("delegate")
    inherited = [{**record, "isSidechain": True, "agentId": "d"} for record in parent.records]
    parent.user("inline", isSidechain=True).time += parent.time - parent.time.replace(hour=1)
    parent.assistant("done")
    Claude(hippo, name="s1/subagents/agent-a.jsonl").user("nested", isSidechain=True, agentId="a")
    Claude(hippo, name="s1/subagents/workflows/w/agent-b.jsonl").user("workflow", isSidechain="true")
    Claude(hippo, name="agent-c.jsonl").user("unflagged")
    Claude(hippo, name="agent-d.jsonl").append(*inherited)
    assert said(hippo) == {
        "s1:0": "delegate",
        "s1:1": "done",
        "s1-agent-inline:0": "inline",
        "s1-agent-a:0": "nested",
        "s1-agent-b:0": "workflow",
        "s1-agent-c:0": "unflagged",
    }


SHAPES = {"old id": {"sessionId": "m"}, "new id": {}, "forkedFrom": {"marked": True}}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_copy_belongs_to_its_original_whatever_the_files_are_called(hippo, shape):
    original = Claude(hippo, "m").user("yes").assistant("shared")
    fork_of(hippo, original, "a", **SHAPES[shape]).user("yes")
    fork_of(hippo, original, "z", **SHAPES[shape]).user("last")
    original.append({**original.records[0], "version": "2.2.0", "gitBranch": "other"})
    assert said(hippo) == {"m:0": "yes", "m:1": "shared", "a:0": "yes", "z:0": "last"}


@pytest.mark.parametrize("shape", SHAPES)
def test_one_copy_stays_when_the_original_is_gone_or_comes_later(hippo, shape):
    original = Claude(hippo, "m").user("shared")
    fork_of(hippo, original, "a", **SHAPES[shape]).user("first fork")
    fork_of(hippo, original, "b", start="2026-03-03T09:00:00", **SHAPES[shape]).user("second fork")
    original.path.unlink()
    before = said(hippo)
    assert [address for address, words in before.items() if words == "shared"] == [
        "a:0" if shape == "new id" else "m:0"
    ]
    original.append(*original.records)
    assert said(hippo) == before


def test_forks_of_forks(hippo):
    log = Claude(hippo, "m").user("root")
    for day, name in enumerate("dcba", 2):
        log = fork_of(hippo, log, name, start=f"2026-03-0{day}T09:00:00", marked=True).user(f"in {name}")
    assert said(hippo) == {"m:0": "root", **{f"{name}:0": f"in {name}" for name in "abcd"}}


def test_an_original_that_went_on_after_its_fork_is_still_the_original(hippo):
    original = Claude(hippo, "m").user("shared")
    Claude(hippo, "a").append({"type": "queue-operation", "timestamp": "2026-03-02T08:59:00Z"})
    fork_of(hippo, original, "a").user("in the fork")
    original.user("much later", timestamp="2026-04-01T09:00:00Z")
    assert said(hippo) == {"m:0": "shared", "m:1": "much later", "a:0": "in the fork"}


def test_set_aside_copies_add_only_what_is_new_and_other_files_are_left_alone(hippo):
    log = Claude(hippo).user("kept")
    Claude(hippo, name="s1.jsonl.superseded-17").append(*log.records).user("rewound")
    Claude(hippo, name="s1.orphaned-17-x.jsonl").append(*log.records)
    Claude(hippo, name="s1/tool-results/big.jsonl").user("spilled")
    Claude(hippo, name="history.jsonl").user("recalled")
    assert said(hippo) == {"s1:0": "kept", "s1:1": "rewound"}


def test_fields_of_other_types(hippo):
    Claude(hippo, name="odd.jsonl").append(
        {"type": "user", "message": "bare", "timestamp": 1772355600, "uuid": 7, "cwd": ["x"], "isMeta": "false"},
        {"type": "user", "message": {"content": text("one block")}, "timestamp": {}, "sessionId": None},
        {"type": "assistant", "message": {"content": ["a string", None, 3, {"text": "untyped"}]}, "forkedFrom": "x"},
        {"type": "user", "message": None},
        {"type": ["user"], "text": "hm"},
    )
    assert ingest(hippo)["skipped"] == {"message without content": 1, "unknown record ?": 1}
    turns = exported(hippo)
    assert [turn["text"] for turn in turns] == ["bare", "one block", "a string", "untyped"]
    assert {(turn["session"], turn["time"]) for turn in turns} == {("odd", "2026-03-01T09:00:00.000Z")}


def test_torn_glued_and_half_written_lines(hippo):
    log = Claude(hippo)
    for words in ("one", "torn", "glued", "twin a", "twin b", "after zeros", "caf\u00e9 tail"):
        log.user(words)
    one, torn, glued, left, right, zeroed, tail = (
        json.dumps(each, ensure_ascii=False).encode() for each in log.records
    )
    lines = [one, torn[:-8] + glued, left + right, b"[1]", b"", b"\0" * 9 + zeroed, b"\xff\xfe{", tail]
    whole = b"\n".join(lines) + b"\n"
    log.path.write_bytes(whole[: whole.rindex(b"\xa9")])
    assert ingest(hippo)["skipped"] == {"broken line": 4}
    log.path.write_bytes(whole)
    assert ingest(hippo)["skipped"] == {}
    assert list(said(hippo).values()) == ["one", "glued", "twin a", "twin b", "after zeros", "caf\u00e9 tail"]


def test_a_line_torn_in_mid_character_leaves_the_next_record_legible(hippo):
    log = Claude(hippo).user("torn ✓").user("ş ░ 日本語")
    torn, glued = (json.dumps(each, ensure_ascii=False).encode() for each in log.records)
    log.path.write_bytes(torn[: torn.index("✓".encode()) + 2] + glued + b"\n")
    assert list(said(hippo).values()) == ["ş ░ 日本語"]


def test_lone_surrogates_and_raw_line_separators(hippo):
    log = Claude(hippo, cwd="/srv/\udcb2").user("cut \ud83d emoji 😀").tool("B\udc80", {"k\ud800": "\udcb2"}, "a\0b")
    log.user("x\u2028y\u2029z\x85")
    log.path.write_bytes(log.path.read_bytes().replace(b"\\u2028", "\u2028".encode()).replace(b"\\u0085", b"\xc2\x85"))
    assert list(said(hippo).values()) == ["cut \ufffd emoji 😀", "\ufffd", "a\0b", "x\u2028y\u2029z\x85"]


def test_hippos_own_calls_keep_their_ordinals_and_are_never_found(hippo):
    log = Claude(hippo)
    for tool in ("mcp__hippo__recall", "mcp__plugin_kit_hippo__show", "mcp__hippo-memory__search"):
        log.tool(tool, {"query": "quartz"}, "quartz")
    for start in ("hippo", "cd x && A=1 ~/bin/hippo", "uv run --quiet hippo", "python3 -m hippo", "if hippo"):
        log.tool("Bash", {"command": f"{start} recall quartz | head"}, "quartz")
    log.tool("Bash", {"command": "grep hippo recall quartz"}, "none").tool("mcp__zoo__hippo_feed", {}, "quartz")
    log.tool("Bash", {"command": "cat block"}, "<hippo-memory>quartz</hippo-memory>")
    assert found(hippo, "quartz") == ["s1:16", "s1:19"]


def test_titles(hippo):
    Claude(hippo, "plain").user("the first prompt")
    log = Claude(hippo, "named").append({"type": "custom-title", "customTitle": "old", "sessionId": "named"}).user("x")
    log.append({"type": "custom-title", "customTitle": "mine"}, {"type": "ai-title", "aiTitle": "the model's"})
    leaf = Claude(hippo, "summed").user("y").records[0]["uuid"]
    Claude(hippo, "elsewhere").append({"type": "summary", "summary": "from another file", "leafUuid": leaf})
    titles = {session["session"]: session["title"] for session in hippo.json("sessions")["sessions"]}
    assert titles == {"plain": "the first prompt", "named": "mine", "summed": "from another file"}


def test_a_prompt_with_no_uuid_stays_forgotten_when_its_folder_is_rewritten(hippo):
    log = Claude(hippo, cwd="/srv/kiln", uuid=None).user("the code is quince").user("yes").user("yes")
    hippo.run("forget", "--phrase", "quince", "--yes")
    log.path.write_text(log.path.read_text().replace("/srv/kiln", "/srv/kiln-2"))
    assert said(hippo) == {"s1:1": "yes", "s1:2": "yes"}
