"""Copilot CLI's events: inline subagents, rewinds, and a title kept beside them."""

import json
from pathlib import Path

import pytest
from archives import conversation, exported, ingest, said
from histories import Log, jsonl, put


class Events(Log):
    def __init__(self, name="S/events.jsonl"):
        super().__init__(Path.home() / ".copilot" / "session-state" / name)
        self.event("session.start", sessionId="S", context={"cwd": "/srv/kiln", "branch": "main"})

    def event(self, kind, agent=None, **data):
        stamp = self.stamp()
        return self.append({"type": kind, "id": stamp, "timestamp": stamp, "agentId": agent, "data": data})


def test_what_is_a_turn(hippo):
    log = (
        Events()
        .event("system.message", content="You are")
        .event("user.message", content="why?", transformedContent="x")
    )
    log.event("user.message", content="go on", isAutopilotContinuation=True)
    log.event("user.message", content="steps", source="skill-kiln").event(
        "user.message", content='<skill-context name="a">'
    )
    call = {"toolCallId": "c1", "arguments": json.dumps({"command": "kiln"})}
    log.event("assistant.message", content="Checking.", toolRequests=[{**call, "name": "bash"}])
    log.event("tool.execution_start", toolName="bash", **call)
    output = 'cold\n<shellId: 0 completed with exit code 2>\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\nx'  # noqa: E501
    log.event("tool.execution_complete", toolCallId="c1", success=True, result={"content": output})
    log.event("tool.user_requested", toolCallId="c2", toolName="local_shell", arguments={"command": "ls"})
    log.event("tool.execution_complete", toolCallId="c2", success=False, error={"message": "no"})
    log.event("session.compaction_complete", summaryContent="a recap").event("session.task_complete", summary="Done.")
    assert ingest(hippo)["skipped"] == {}
    assert conversation(hippo) == [
        *("user: why?", "assistant: Checking.", "tool_call: kiln"),
        *("failed: cold\n<shellId: 0 completed with exit code 2>", "tool_call: ls", "failed: no", "assistant: Done."),
    ]
    log.event("user.message", "A", content="look", source="agent-S").event("assistant.message", "A", content="Seen.")
    ingest(hippo)
    put(log.path.with_name("workspace.yaml"), "name: 'Kiln: cold'\nuser_named: true\n")
    (session,) = hippo.json("sessions")["sessions"]
    assert (session["title"], session["resume"]) == ("Kiln: cold", "cd /srv/kiln && copilot --resume=S")
    assert said(hippo)["S-agent-A:1"] == "Seen."


def test_a_file_that_is_rewound_and_grows_again_loses_nothing(hippo):
    log = Events("S.jsonl").event("system.message", content="long " * 2000).event("user.message", content="undone")
    ingest(hippo)
    log.path.write_bytes(jsonl(log.records[:-1]))
    log.event("user.message", content="second try").event("session.resume", context={"cwd": "/srv/shed"})
    log.event("user.message", content="moved")
    places = [(turn["text"], turn["cwd"]) for turn in exported(hippo)]
    assert places == [("undone", "/srv/kiln"), ("second try", "/srv/kiln"), ("moved", "/srv/shed")]


def test_the_oldest_form(hippo):
    call = {"id": "c1", "function": {"name": "view", "arguments": '{"path": "/a"}'}}
    messages = [
        {"role": "user", "content": "why?\n\n<reminder>\nbe brief\n</reminder>"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "empty"},
    ]
    put(Path.home() / ".copilot/history-session-state/session_S.json", {"sessionId": "S", "chatMessages": messages})
    assert conversation(hippo) == ["user: why?", "tool_call: /a", "tool_result: empty"]


@pytest.mark.parametrize("document_stays", [True, False])
def test_a_document_that_is_converted_to_events_adds_nothing(hippo, document_stays):
    call = {"id": "c1", "function": {"name": "view", "arguments": '{"path": "/a"}'}}
    messages = [
        {"role": "user", "content": "the code is quince\n\n<reminder>\nbe brief\n</reminder>"},
        {"role": "assistant", "content": "Noted.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "empty"},
        {"role": "user", "content": "yes"},
    ]
    document = Path.home() / ".copilot/history-session-state/session_S_1.json"
    put(document, {"sessionId": "S", "chatMessages": messages})
    hippo.run("forget", "--phrase", "quince", "--yes")
    before = conversation(hippo)
    log = Events("S.jsonl")
    if not document_stays:
        document.unlink()
        log.path.unlink()
        log.event("session.start", sessionId="S")
    log.event("user.message", content="the code is quince")
    request = {"toolCallId": "c1", "name": "view", "arguments": {"path": "/a"}}
    log.event("assistant.message", content="Noted.", toolRequests=[request])
    log.event("tool.execution_complete", toolCallId="c1", result={"content": "empty"})
    log.event("user.message", content="yes").event("user.message", content="yes")
    assert conversation(hippo) == [*before, "user: yes"]


def test_a_prompt_that_is_rewound_and_typed_again_is_kept_twice(hippo):
    log = Events().event("user.message", content="yes")
    ingest(hippo)
    log.path.write_bytes(jsonl(log.records[:-1]))
    log.event("user.message", content="yes").event("assistant.message", content="Done.")
    assert conversation(hippo) == ["user: yes", "user: yes", "assistant: Done."]
