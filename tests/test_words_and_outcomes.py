"""In every agent, the person's words are theirs and no one else's, and a stopped command is no success."""

import json
import sqlite3

import pytest
import test_copilot as copilot
import test_cursor as cursor
import test_gemini_cli as gemini
import test_opencode as opencode
import test_pi as pi
from archives import exported, ingest
from histories import Log, jsonl, put

ERROR = "KilnError: thermocouple reading is out of range"
CHOICES = {"questions": [{"question": "Which?", "options": [{"label": "Shino"}, {"label": "Oribe"}]}]}
ORDERS = "<EXTREMELY_IMPORTANT>\nLoad a skill.\n</EXTREMELY_IMPORTANT>"


def in_gemini(*calls):
    log = Log(gemini.chats() / "session-1.jsonl").append({"sessionId": "S", "projectHash": "0"})
    for number, (tool, given, output) in enumerate(calls):
        answer = {"functionResponse": {"name": tool, "response": {"output": output}}}
        call = {"id": f"c{number}", "name": tool, "args": given, "result": [answer]}
        log.append(gemini.message(f"m{number}", "gemini", "", toolCalls=[call]))
    return log


def in_opencode(*calls):
    store = opencode.Store()
    store.session("ses_a")
    for number, (tool, given, state) in enumerate(calls):
        part = opencode.tool(status="completed", input=given, **state)
        store.message("ses_a", number, "assistant", {**part, "tool": tool, "callID": f"c{number}"})
    return store


def in_cursor(*calls):
    bubbles = {}
    for number, (tool, given, fields) in enumerate(calls):
        call = {"name": tool, "toolCallId": f"c{number}", "params": json.dumps(given), **fields}
        bubbles[f"b{number}"] = {"type": 2, "toolFormerData": call}
    cursor.editor(bubbles)


def in_copilot(*calls):
    log = copilot.Events()
    for number, (tool, given, output) in enumerate(calls):
        log.event("tool.execution_start", toolCallId=f"c{number}", toolName=tool, arguments=given)
        log.event("tool.execution_complete", toolCallId=f"c{number}", success=True, result={"content": output})


def in_pi(*calls):
    log = pi.session("S")
    for number, (tool, given, output) in enumerate(calls):
        call = {"type": "toolCall", "id": f"c{number}", "name": tool, "arguments": given}
        log.append(pi.entry(number, "assistant", [call]), pi.entry(number, "toolResult", output, toolCallId=call["id"]))


def typed(hippo):
    return [turn["text"] for turn in exported(hippo) if turn["role"] == "user"]


@pytest.fixture
def hippo(hippo):
    hippo.configure(encoder="", token_encoding="")
    return hippo


FAILURES = {
    in_gemini: ("run_shell_command", f"Output: {ERROR}\nExit Code: 1"),
    in_opencode: ("bash", {"output": ERROR, "metadata": {"exit": 1}}),
    in_cursor: ("run_terminal_command_v2", {"result": {"output": ERROR, "exitCode": 1}}),
    in_copilot: ("bash", f"{ERROR}\n<exited with exit code 1>"),
}


@pytest.mark.parametrize(
    ("write", "result", "succeeded"),
    [
        (in_gemini, "Output: fine", True),
        (in_gemini, "Command was automatically cancelled because it exceeded the timeout of 5.0 minutes", False),
        (in_gemini, "Output: half\nSignal: 9\nProcess Group PGID: 7", False),
        (in_gemini, "Output too large.\nOutput: half\nExit Code: 2", False),
        (in_opencode, {"output": "fine", "metadata": {"exit": 0}}, True),
        (in_opencode, {"output": "half", "metadata": {"exit": None}}, False),
        (in_opencode, {"output": "half", "metadata": {"timeout": True}}, False),
        (in_opencode, {"output": "Command moved to the background (shell ID: 1)."}, False),
        (in_cursor, {"result": {"output": "fine", "rejected": False, "notInterrupted": True}}, True),
        (in_cursor, {"result": {"rejected": True}}, False),
        (in_cursor, {"result": {"output": "half"}, "status": "cancelled"}, False),
        (in_cursor, {"result": {"output": "half", "notInterrupted": False}}, False),
        (in_copilot, "fine\n<exited with exit code 0>", True),
        (in_copilot, "<command started in background with shellId: 1>", False),
    ],
)
def test_only_a_command_that_ended_well_got_past_an_error(hippo, write, result, succeeded):
    tool, failure = FAILURES[write]
    write((tool, {"command": "make"}, failure), (tool, {"command": "make"}, result))
    assert [fix["succeeded"] for fix in hippo.json("fix", ERROR)["fixes"]] == [succeeded]


def test_cursors_command_is_kept_without_its_parse_tree(hippo):
    in_cursor(("run_terminal_command_v2", {"command": "make", "cwd": "/srv", "parsingResult": {"type": "word"}}, {}))
    assert [turn["text"] for turn in exported(hippo)] == ["make\n/srv"]


@pytest.mark.parametrize(
    ("write", "tool", "result"),
    [
        (in_gemini, "exit_plan_mode", "Plan rejected. User feedback: no, ash\n\nThe plan is stored at: a\nRevise it."),
        (in_gemini, "ask_user", json.dumps({"answers": {"0": "Shino", "1": "Oribe, no, ash"}})),
        (in_opencode, "question", {"output": 'Answered: "A?"="Shino", "B?"="no, ash". You can now continue'}),
        (in_cursor, "ask_question", {"result": {"answers": [{"selectedOptionIds": ["a"], "freeformText": "no, ash"}]}}),
        (in_copilot, "ask_user", "User responded: no, ash"),
        (in_pi, "question", "User wrote: no, ash"),
    ],
)
def test_a_typed_answer_is_the_persons_but_not_from_another_tool(hippo, write, tool, result):
    write((tool, CHOICES, result), ("fetch", {}, result))
    assert typed(hippo) == ["no, ash"]


def test_geminis_steering_is_the_persons_but_not_a_background_commands_output(hippo):
    log = in_gemini()
    for hint in ("use ash", "[Background command completed. Output saved to a] cold"):
        sent = f"User steering update:\n<user_input>\n{hint}\n</user_input>\nInternal instruction: Re-evaluate."
        log.append(gemini.message(hint, "user", sent))
    assert typed(hippo) == ["use ash"]


def test_a_plugins_words_are_not_the_persons(hippo):
    store = in_opencode()
    own = "<my-button>\nFire\n</my-button>"
    sent = [ORDERS, "<kiln-context>\nCone 6\n</kiln-context>", "go on\n<!-- OMO_INTERNAL_INITIATOR -->", "<p>\nx\n</p>"]
    for second, words in enumerate([*sent, own]):
        store.message("ses_a", second, "user", words)
    ingest(hippo)
    store.message("ses_a", 9, "assistant", "A button.")
    pi.session("S").append(pi.entry(1, "user", f"{ORDERS}\n\nwhy?"))
    assert typed(hippo) == [sent[-1], own, "why?"]


def reread(hippo):
    """Make the archive look as if an older reader had filled it."""
    with sqlite3.connect(hippo.home / "archive.sqlite") as db:
        db.execute("UPDATE sources SET readers = 1")
    db.close()


def test_each_wording_of_an_edited_prompt_is_kept_once(hippo):
    wordings = ["drop the whole table now", "drop the table", "no, keep the whole table for now"]
    for stamp, words in enumerate([*wordings, wordings[0], wordings[1]]):
        cursor.editor({"a": {"type": 1, "text": words}}, lastUpdatedAt=stamp)
        ingest(hippo)
    reread(hippo)
    assert typed(hippo) == wordings


@pytest.mark.parametrize("transcript_first", [True, False])
def test_an_edit_that_both_of_cursors_stores_hold_is_kept_once(hippo, transcript_first):
    steps = [
        lambda words: put(cursor.transcripts(hippo.cwd) / "C.jsonl", jsonl([cursor.user(words)])),
        lambda words: cursor.editor({"a": {"type": 1, "text": words}}, name=words),
    ]
    for words in ("use shino", "use ash"):
        for step in steps if transcript_first else reversed(steps):
            step(words)
            ingest(hippo)
    assert typed(hippo) == ["use shino", "use ash"]


def test_a_prompt_that_is_edited_in_opencode(hippo):
    store = in_opencode()
    for done, words in enumerate(("use the shino", "use ash")):
        store.message("ses_a", 1, "user", words, done=done)
        ingest(hippo)
    assert typed(hippo) == ["use the shino", "use ash"]
