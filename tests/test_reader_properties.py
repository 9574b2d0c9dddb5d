"""Seeded properties of the readers. They ingest in this process, as they do so hundreds of times."""

import copy
import random

import pytest
from archives import snapshot
from histories import Claude, Codex, jsonl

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


@pytest.mark.parametrize("agent", [Claude, Codex])
def test_a_record_glued_to_a_stump_of_any_length_is_read(hippo, agent):
    log = agent(hippo).user("first").tool("Bash", {"a": {"type": "x", "b": ["\\"]}}, "é")
    stump, count = jsonl(log.records[-2:-1])[:-2], 0
    for count in range(1, len(stump) + 1):
        with log.path.open("ab") as file:
            file.write(stump[:count])
        log.user(f"glued {count}")
    assert texts(snapshot())[3:] == [f"glued {number}" for number in range(1, count + 1)]
