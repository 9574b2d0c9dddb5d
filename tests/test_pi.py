"""pi's sessions: files that gain ids when they are opened, and forks that copy entries."""

from pathlib import Path

from archives import conversation, ingest, said
from histories import Log, jsonl


def session(name, **header):
    log = Log(Path.home() / ".pi/agent/sessions/--srv-kiln--" / f"2026_{name}.jsonl")
    return log.append({"type": "session", "id": name, "cwd": "/srv/kiln", **header})


def entry(second, role, content=(), **fields):
    message = {"role": role, "content": content, **fields}
    return {"type": "message", "timestamp": f"2026-03-01T09:00:{second:02}Z", "message": message}


def test_what_is_a_turn(hippo):
    call = {"type": "toolCall", "id": "c1", "name": "read", "arguments": {"path": "a.py"}}
    session("S").append(
        entry(
            1,
            "user",
            '<skill name="x" location="/s">\nsteps\n</skill>\n\n<file name="a">\nbody\n</file>\nwhy <file>a</file>?',
        ),
        entry(2, "assistant", [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Looking."}, call]),
        entry(3, "toolResult", "no file", toolCallId="c1", isError=True),
        entry(4, "bashExecution", command="ls", output="b.py", exitCode=0),
        *(entry(5, "assistant"), entry(6, "custom", "injected"), {"type": "compaction", "summary": "a recap"}),
        {"type": "session_info", "name": "Cold kiln"},
    )
    assert ingest(hippo)["skipped"] == {}
    assert conversation(hippo) == [
        *("user: why <file>a</file>?", "assistant: Looking.", "tool_call: a.py", "failed: no file"),
        *("tool_call: ls", "tool_result: b.py"),
    ]
    (found,) = hippo.json("sessions")["sessions"]
    assert (found["title"], found["resume"]) == ("Cold kiln", "cd /srv/kiln && pi --session S")


def test_a_file_that_gains_ids_and_its_fork_add_only_what_is_new(hippo):
    log = session("S").append(entry(1, "user", "yes"), entry(2, "user", "yes"))
    ingest(hippo)
    named = [{**record, "id": f"0000000{number}"} for number, record in enumerate(log.records[1:])]
    log.path.write_bytes(jsonl([{**log.records[0], "version": 3}, *named]))
    session("A", version=3, parentSession=str(log.path)).append(*named, {**entry(3, "user", "yes"), "id": "00000000"})
    assert said(hippo) == {"pi-S:0": "yes", "pi-S:1": "yes", "pi-A:0": "yes"}


def test_old_forks_that_each_gain_ids_of_their_own_add_nothing(hippo):
    logs = [session("S").append(entry(1, "user", "the code is quince"))]
    for second, name in enumerate("BA", 2):
        logs.append(session(name, branchedFrom=str(logs[-1].path)))
        logs[-1].append(*logs[-2].records[1:], entry(second, "user", "yes"))
    hippo.run("forget", "--phrase", "quince", "--yes")
    assert said(hippo) == {"pi-B:0": "yes", "pi-A:0": "yes"}
    for log in reversed(logs):
        header, *entries = log.records
        named = [{**record, "id": f"{header['id']}{number}"} for number, record in enumerate(entries)]
        log.path.write_bytes(jsonl([{**header, "version": 3}, *named]))
        assert ingest(hippo)["turns"] == 0
