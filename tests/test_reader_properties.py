"""Seeded properties of the readers. They ingest in this process, as they do so hundreds of times."""

import copy
import json
import random

import pytest
from archives import snapshot
from histories import Claude, Codex, jsonl, put
from test_cursor import database
from test_opencode import START, Store, data_folder

from hippo.agents.transcripts import open_transcript

WORDS = [
    "yes",
    "kiln",
    "naïve",
    "窯の温度",
    "😀",
    "\ud83d",
    "\u2028",
    '{"type":',
    "<div>",
    "\\",
    "\n",
    "hippo recall x",
]
ODD = [None, True, 0, -1, 1.5, 10**30, "", "x", "\udc80", [], [[]], ["x", 1], {}, {"type": []}, {"text": {"a": 1}}]


def conversation(hippo, rng, agent):
    def words():
        return " ".join(rng.choices(WORDS, k=rng.choice([1, 1, 4, 200])))

    log = agent(hippo)
    for step in range(25):
        match rng.randrange(6):
            case 0 | 1:
                log.user(words())
            case 2:
                log.assistant(words())
            case 3:
                log.tool("Bash", {"command": words()}, words())
            case 4 if agent is Codex:
                log.task(f"task-{step}")
            case 4:
                log.append({"type": "ai-title", "aiTitle": words(), "sessionId": "s1"})
            case _ if agent is Codex:
                log.line("event_msg", type="item_completed", item={"type": "Plan", "text": words()})
            case _:
                log.append({"type": "attachment", "attachment": {"type": "queued_command", "prompt": words()}})
    return log


def texts(records):
    return [record["hippo"]["text"] for record in records if record["type"] == "hippo-turn"]


@pytest.mark.parametrize("agent", [Claude, Codex])
@pytest.mark.parametrize("seed", range(6))
def test_pieces_give_the_same_archive_as_the_whole(hippo, monkeypatch, agent, seed):
    rng = random.Random(seed)
    log = conversation(hippo, rng, agent)
    lines = log.path.read_bytes().replace(b"\\u00ef", "ï".encode()).splitlines(keepends=True)
    for at in rng.sample(range(5, len(lines) - 1), 3):  # torn, or glued to the next
        lines[at] = lines[at][: rng.choice([-1, rng.randrange(len(lines[at]))])]
    data = b"".join(lines)
    edges = [at + rng.choice([0, 1]) for at, byte in enumerate(data) if byte == 10]
    for end in sorted([*rng.sample(range(len(data)), 5), *rng.sample(edges, 4), len(data)]):
        log.path.write_bytes(data[:end])
        pieces = snapshot()
    monkeypatch.setenv("HIPPO_HOME", str(hippo.scratch / "whole"))
    assert pieces == snapshot() == snapshot(full=True)
    assert len(texts(pieces)) > 10


@pytest.mark.parametrize("agent", [Claude, Codex])
def test_a_bounded_ingest_gets_there_in_the_end(hippo, monkeypatch, agent):
    size = conversation(hippo, random.Random(7), agent).path.stat().st_size
    steps = [snapshot(max_bytes=size // 4) for _ in range(5)]
    monkeypatch.setenv("HIPPO_HOME", str(hippo.scratch / "whole"))
    assert steps[0] != steps[-1] == snapshot()


def mutated(value, rng):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return copy.deepcopy(rng.choice(ODD))
    value = copy.copy(value)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del value[key]
    else:
        value[key] = mutated(value[key], rng)
    return value


@pytest.mark.parametrize("kind", ["claude-code", "codex", "export"])
def test_any_field_of_any_type_costs_at_most_its_own_record(hippo, monkeypatch, kind):
    rng = random.Random(kind)
    agent = Codex if kind == "codex" else Claude
    records = conversation(hippo, rng, agent).records
    if kind == "export":
        records = snapshot()
        monkeypatch.setenv("HIPPO_HOME", str(hippo.scratch / "second"))
    for number in range(150):
        log = agent(hippo, f"f{number}")
        marker = log.user(f"survivor {number}").records[-2 if agent is Codex else -1]
        if kind == "export":
            fields = {"session": "kept", "text": f"survivor {number}", "identities": [f"{number:032x}"]}
            marker = {**records[1], "hippo": {**records[1]["hippo"], **fields}}
        damaged = [mutated(record, rng) for record in records[kind == "export" :]]
        log.path.write_bytes(jsonl([*damaged, marker]))
    assert {f"survivor {number}" for number in range(150)} <= set(texts(snapshot()))


CALL = {"id": "c", "name": "bash", "toolCallId": "c", "status": "completed"}
CALL |= dict.fromkeys(("args", "arguments", "input"), {"command": "ls"})
PARTS = [{"type": "text", "text": "a"}, {"type": "toolCall", **CALL}, {"type": "tool_use", **CALL}]
ANSWER = [{"functionResponse": {"id": "c", "response": {"output": "a"}}}]
# For each agent: a first record, some others, and one that says "survivor".
OTHERS = {
    "gemini-cli": (
        {"sessionId": "S", "projectHash": "0", "kind": "main", "messages": [{"type": "user", "content": "a"}]},
        {"id": "1", "type": "gemini", "content": PARTS, "toolCalls": [{**CALL, "result": ANSWER}]},
        {"id": "2", "type": "user", "content": ANSWER, "displayContent": PARTS},
        {"$set": {"summary": "a"}},
        {"id": "9", "type": "user", "content": "survivor"},
    ),
    "copilot": (
        {"type": "session.start", "data": {"sessionId": "S", "context": {"cwd": "/a", "repository": "a/b"}}},
        {"type": "assistant.message", "id": "1", "agentId": "A", "data": {"content": "a", "toolRequests": [CALL]}},
        {"type": "tool.execution_complete", "data": {**CALL, "result": {"content": "a"}, "error": {"message": "b"}}},
        {"chatMessages": [{"role": "tool", "content": "a", "tool_calls": [{"id": "c", "function": CALL}]}]},
        {"type": "user.message", "id": "9", "data": {"content": "survivor"}},
    ),
    "pi": (
        {"type": "session", "id": "S", "cwd": "/a", "parentSession": "/a_b.jsonl"},
        {"type": "message", "id": "1", "timestamp": "2026-03-01", "message": {"role": "assistant", "content": PARTS}},
        {"type": "message", "message": {"role": "toolResult", "content": PARTS, **CALL}},
        {"type": "message", "message": {"role": "bashExecution", "command": "ls", "output": "a", "exitCode": 1}},
        {"type": "message", "message": {"role": "user", "content": "survivor"}},
    ),
    "cursor": (
        {"role": "user", "message": {"content": "<timestamp>Nov 2, 2026</timestamp>a"}},
        {"role": "assistant", "message": {"content": PARTS}},
        {"role": "user", "message": {"content": "survivor"}},
    ),
}


def read(path):
    with open_transcript(str(path)) as transcript:
        items = [item for items in transcript for item in items]
        json.dumps(transcript.bookmark())
    for item in items:
        fields = item._asdict() if isinstance(item, tuple) else vars(item)
        assert all(isinstance(fields.get(key, ""), str) for key in ("text", "session", "cwd", "branch"))
        "".join(value for value in fields.values() if isinstance(value, str)).encode()
    return [item.text for item in items]


@pytest.mark.parametrize("agent", OTHERS)
def test_so_it_is_in_the_other_agents_files(scratch, agent):
    rng, (*records, last) = random.Random(agent), OTHERS[agent]
    for _ in range(400):
        path = put(scratch / "chats" / "s.jsonl", jsonl([records[0], *(mutated(each, rng) for each in records), last]))
        assert "survivor" in read(path)


def test_and_in_their_databases(scratch):
    rng, store = random.Random(5), Store()
    part = {"type": "tool", "tool": "bash", "callID": "c", "state": {**CALL, "error": {"message": "a"}, "metadata": {}}}
    message = {"role": "assistant", "time": {"created": START, "completed": START}, "content": [part, *PARTS]}
    call = {**CALL, "params": "{}", "result": {"output": "a"}}
    bubble = {"type": 2, "text": "a", "createdAt": START, "workspaceProjectDir": "/a", "toolFormerData": call}
    chat = {"name": "a", "conversation": [bubble], "fullConversationHeadersOnly": [{"bubbleId": "b"}], "status": "done"}
    rows = {"composerData:last": {"conversation": [{"type": 1, "text": "survivor"}]}}
    for number in range(400):
        store.session(f"s{number}", rng.choice([None, 7, b"\xff", "a"]))
        store.row("message", number, f"s{number}", rng.choice([None, "x", 1]), 1, json.dumps(mutated(message, rng)))
        rows |= {f"composerData:{number}": mutated(chat, rng), f"bubbleId:{number}:b": mutated(bubble, rng)}
    store.message("s0", 9, "user", "survivor")
    database(scratch / "state.vscdb", cursorDiskKV=rows)
    assert "survivor" in read(data_folder() / "opencode.db") and "survivor" in read(scratch / "state.vscdb")


@pytest.mark.parametrize("agent", [Claude, Codex])
def test_a_record_glued_to_a_stump_of_any_length_is_read(hippo, agent):
    log = agent(hippo).user("first").tool("Bash", {"a": {"type": "x", "b": ["\\"]}}, "é")
    stump, count = jsonl(log.records[-2:-1])[:-2], 0
    for count in range(1, len(stump) + 1):
        with log.path.open("ab") as file:
            file.write(stump[:count])
        log.user(f"glued {count}")
    assert texts(snapshot())[3:] == [f"glued {number}" for number in range(1, count + 1)]
