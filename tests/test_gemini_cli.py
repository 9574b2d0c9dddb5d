"""Gemini CLI's chats: messages that stand several times, and folders that no record names."""

import hashlib
import json
from pathlib import Path

import pytest
from archives import conversation, exported, ingest
from histories import Claude, Log, put

NOTE = "<hook_context>&lt;hippo-memory&gt;a note&lt;/hippo-memory&gt;</hook_context>"


def chats(project="kiln"):
    return Path.home() / ".gemini" / "tmp" / project / "chats"


def message(name, kind, content, **fields):
    return {"id": name, "timestamp": "2026-03-01T09:00:00Z", "type": kind, "content": content, **fields}


def answer(name, **response):
    return {"functionResponse": {"id": name, "response": response}}


def test_a_message_that_is_restated_across_two_reads_is_stored_once(hippo):
    put(chats().parent / ".project_root", str(hippo.cwd))
    log = Log(chats() / "session-1.jsonl").append({"sessionId": "S", "projectHash": "0", "kind": "main"})
    attached = ["\n--- Content from referenced files ---", "a file", "\n--- End of content ---", NOTE]
    log.append(message("c", "user", [{"text": "<session_context>\nToday"}]))
    log.append(message("u1", "user", [{"text": text} for text in (f"{NOTE}\n\nwhy @a", *attached)]))
    call = {"id": "c1", "name": "run_shell_command", "args": {"command": "kiln"}, "status": "scheduled"}
    log.append(message("g1", "gemini", "Checking."), message("g1", "gemini", "Checking.", toolCalls=[call]))
    ingest(hippo)
    output = "<untrusted_context>\nOutput: cold\nExit Code: 2\nProcess Group PGID: 9\n</untrusted_context>"
    result = [answer("c1", output=f"{output}\n\n{NOTE}")]
    log.append(message("g1", "gemini", "Checking.", toolCalls=[{**call, "status": "success", "result": result}]))
    log.append(message("u2", "user", result), message("i", "info", "Request cancelled."))
    log.append({"$set": {"messages": [message("new", "user", "a recap")], "summary": "Cold kiln"}})
    log.append(
        {"$rewindTo": "u1"}, {"$patch": {"removeIds": ["u1"]}}, message("u3", "user", "System: Please continue.")
    )
    own = "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\na\n```"
    log.append(
        message("u4", "user", own), message("g2", "gemini", [{"text": "hm", "thought": True}, {"text": "Done."}])
    )
    assert ingest(hippo)["skipped"] == {}
    assert conversation(hippo) == [
        *("user: why @a", "assistant: Checking.", "tool_call: kiln", "failed: cold\nExit Code: 2"),
        *("tool_call: ls", "tool_result: a", "assistant: Done."),
    ]
    (session,) = hippo.json("sessions")["sessions"]
    assert (session["agent"], session["title"]) == ("gemini-cli", "Cold kiln")
    assert session["resume"] == f"cd {hippo.cwd} && gemini --resume S"


def test_an_old_document_its_resumed_copy_and_a_subagent(hippo):
    put(chats().parents[2] / "projects.json", {"projects": {"/srv/kiln": "kiln"}})
    header, first = {"sessionId": "S", "projectHash": "0"}, message("u1", "user", "yes")
    put(chats() / "session-1.json", json.dumps({**header, "messages": [first]}, indent=2))
    put(chats().parent / "logs.json", [{"message": "no session"}])
    Log(chats() / "session-1.jsonl").append(header, first, message("u2", "user", "yes"))
    Log(chats() / "S" / "T.jsonl").append({"sessionId": "T", "kind": "subagent"}, message("u1", "user", "look"))
    turns = {(turn["session"], turn["ordinal"], turn["text"], turn["cwd"]) for turn in exported(hippo)}
    assert turns == {
        ("gemini-S", 0, "yes", "/srv/kiln"),
        ("gemini-S", 1, "yes", "/srv/kiln"),
        ("gemini-S-agent-T", 0, "look", "/srv/kiln"),
    }


def test_a_hashed_folder_is_found_among_those_that_are_known_mentioned_or_excluded(hippo):
    hippo.configure(exclude=["/srv/secret"])
    Claude(hippo, cwd="/srv/known/src", start="2026-04-01T09:00:00").user("later, in another agent")
    for folder, words in {"/srv/known": "a", "/srv/told of": 'see "/srv/told of/x.py"', "/srv/secret": "b"}.items():
        hashed = hashlib.sha256(folder.encode()).hexdigest()
        document = {"sessionId": hashed, "projectHash": hashed, "messages": [message("u1", "user", words)]}
        put(chats(hashed) / "session-1.jsonl", json.dumps(document, indent=2))
    assert {turn["cwd"] for turn in exported(hippo) if turn["agent"] == "gemini-cli"} == {"/srv/known", "/srv/told of"}


class Chat(Log):
    """Writes as Gemini CLI 0.72 does, and keeps the history that the model would see."""

    def __init__(self):
        super().__init__(chats() / "session-1.jsonl")
        self.history = []
        self.append({"sessionId": "S", "projectHash": "0", "kind": "main"})

    def write(self, kind, content, **fields):
        self.history.append(message(f"m{len(self.records)}", kind, content, timestamp=self.stamp(), **fields))
        return self.append(self.history[-1], {"$set": {"lastUpdated": self.stamp()}})

    def exchange(self, prompt, reply):
        return self.write("user", [{"text": prompt}, {"text": NOTE}]).write("gemini", reply)

    def restate(self, keep, summary, between=lambda: None):
        old, self.history = self.history, []
        if summary:
            self.write("user", [{"text": summary}])
            self.write("gemini", [{"text": "Got it. Thanks for the additional context!"}])
        for kept in old[-keep:]:
            self.write(
                kept["type"], [{"text": kept["content"]}] if isinstance(kept["content"], str) else kept["content"]
            )
            between()
        return self.append({"$patch": {"removeIds": [each["id"] for each in old]}})


@pytest.mark.parametrize("summary", ["<state_snapshot>Kilns.</state_snapshot>", "So far: the code is quince.", ""])
def test_a_restated_history_adds_nothing_and_a_real_repeat_stays(hippo, summary):
    chat = Chat().exchange("yes", "Done.").exchange("the code is quince", "Noted.").exchange("yes", "Done.")
    hippo.run("forget", "--phrase", "quince", "--yes")
    chat.restate(4, summary).exchange("yes", "Done.").restate(6, summary).write("user", [{"text": "yes"}])
    again = ["user: yes", "assistant: Done."]
    assert conversation(hippo) == [*again, "assistant: Noted.", *again, *again, "user: yes"]
    assert ingest(hippo, "--full")["turns"] == 0


def test_a_compression_that_is_read_while_it_is_written_adds_nothing(hippo):
    chat = Chat().exchange("yes", "Done.").exchange("no", "Undone.")
    before = conversation(hippo)
    chat.restate(2, "<state_snapshot>Kilns.</state_snapshot>", lambda: ingest(hippo))
    assert conversation(hippo) == before


def test_a_model_may_itself_say_the_words_of_the_canned_reply(hippo):
    chat = Chat().exchange("see the log", "Got it. Thanks for the additional context!").exchange("go on", "Done.")
    chat.restate(4, "<state_snapshot>Kilns.</state_snapshot>")
    assert [turn["role"] for turn in exported(hippo)] == ["user", "assistant"] * 2


def test_a_repeat_stays_when_only_its_first_saying_is_dropped_from_the_history(hippo):
    chat = Chat().exchange("yes", "Got it. Thanks for the additional context!").exchange("no", "Done.")
    chat.exchange("no", "Done.").write("user", [{"text": "yes"}])
    chat.append({"$patch": {"removeIds": [each["id"] for each in chat.history[:4]]}})
    assert len(conversation(hippo)) == 7
