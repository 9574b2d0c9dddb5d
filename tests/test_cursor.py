"""Cursor's transcripts, which have no ids, and the editor's database, which may hold the same chat."""

import json
import re
import sqlite3
from pathlib import Path

import pytest
from archives import conversation, exported, holders, ingest
from histories import jsonl, put

STAMP = "<timestamp>Monday, Nov 2, 2026, 10:00 AM (UTC+1)</timestamp>\n"


def transcripts(folder):
    return Path.home() / ".cursor/projects" / re.sub(r"\W|_", "-", str(folder)[1:]) / "agent-transcripts"


def user(words, before=""):
    return {
        "role": "user",
        "message": {"content": [{"type": "text", "text": f"{before}<user_query>\n{words}\n</user_query>"}]},
    }


def assistant(words, *calls):
    return {"role": "assistant", "message": {"content": [{"type": "text", "text": words}, *calls]}}


def database(path, **values):
    path.parent.mkdir(parents=True, exist_ok=True)
    with sqlite3.connect(path) as db:
        db.execute("CREATE TABLE IF NOT EXISTS ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
        db.execute("CREATE TABLE IF NOT EXISTS cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
        for table, rows in values.items():
            written = [(key, None if value is None else json.dumps(value).encode()) for key, value in rows.items()]
            db.executemany(f"INSERT INTO {table} VALUES (?, ?)", written)
    db.close()


def editor(bubbles, **chat):
    order = [{"bubbleId": name} for name in bubbles]
    rows = {f"bubbleId:C:{name}": bubble for name, bubble in bubbles.items()}
    rows |= {"composerData:C": {"fullConversationHeadersOnly": order, **chat}, "composerData:empty": None}
    path = Path.home() / ".config/Cursor/User/globalStorage/state.vscdb"
    database(path, cursorDiskKV=rows, ItemTable={"cursorAuth/accessToken": "login-token"})
    return path


def test_a_transcript_that_is_rewritten(hippo):
    folder = hippo.cwd / "my_kiln.app"
    folder.mkdir()
    records = [user("yes", STAMP), assistant("[REDACTED]"), assistant("Lit.\n\n[REDACTED]"), {"type": "turn_ended"}]
    path = put(transcripts(folder) / "C/C.jsonl", jsonl(records))
    put(path.parent / "subagents/D.jsonl", jsonl([user("look")]))
    assert ingest(hippo)["skipped"] == {}
    notices = [
        user("done", "<system_notification>x</system_notification>"),
        user("Briefly inform the user about the task result."),
    ]
    put(path, jsonl([records[0], *notices, user("yes")]))
    turns = exported(hippo)
    assert [turn["text"] for turn in turns if turn["session"] == "C"] == ["yes", "Lit.", "yes"]
    assert {(turn["session"], turn["cwd"]) for turn in turns} == {("C", str(folder)), ("C-agent-D", str(folder))}
    shown = hippo.json("show", "C")
    assert shown["started"] == "2026-11-02T09:00:00.000Z" and shown["resume"].endswith("cursor-agent --resume C")


def test_the_oldest_transcripts_in_a_folder_that_is_gone(hippo):
    reply = "[Thinking] hm\nLooking.\n[Tool call] Read\n  path: /srv/old-kiln/a.py\n\n[Tool result] Read\n\nIt is cold."
    put(transcripts("/srv/old-kiln") / "C.txt", f"user:\n<user_query>\nwhy?\n</user_query>\n\nassistant:\n{reply}\n")
    assert conversation(hippo) == [
        "user: why?",
        "assistant: Looking.",
        "tool_call: /srv/old-kiln/a.py",
        "assistant: It is cold.",
    ]
    assert exported(hippo)[0]["cwd"] == "/srv/old-kiln"


def test_a_chat_in_both_stores_is_stored_once_with_its_results(hippo):
    shell = {"type": "tool_use", "name": "Shell", "input": {"command": "kiln", "description": "Ask"}}
    put(transcripts(hippo.cwd) / "C.jsonl", jsonl([user("why?"), assistant("Checking.", shell), assistant("Open.")]))
    ingest(hippo)
    call = {
        "name": "run_terminal_command_v2",
        "toolCallId": "c1",
        "params": '{"command": "kiln"}',
        "status": "completed",
    }
    bubbles = {"z": {"type": 1, "text": "why?"}, "y": {"type": 2, "text": "Checking."}}
    bubbles |= {"x": {"type": 2, "toolFormerData": {**call, "result": '{"output": "relay", "exitCode": 1}'}}}
    editor({**bubbles, "w": {"type": 2, "text": "Open."}}, name="Cold kiln")
    ingest(hippo)
    shown = hippo.json("show", "C")
    assert [turn["text"].split("\n")[0] for turn in shown["turns"]] == ["why?", "Checking.", "kiln", "relay", "Open."]
    assert shown["title"] == "Cold kiln" and shown["turns"][3]["is_error"]


def test_a_bubble_that_changes_in_place_and_an_older_workspace(hippo):
    asked = {"a": {"type": 1, "text": "why?"}}
    path = editor({**asked, "b": {"type": 2, "text": "The re"}})
    workspace = path.parents[1] / "workspaceStorage" / "1"
    put(workspace / "workspace.json", {"folder": "file:///srv/old%20kiln"})
    database(workspace / "state.vscdb", ItemTable={"composer.composerData": {"allComposers": [{"composerId": "C"}]}})
    ingest(hippo)
    editor({**asked, "b": {"type": 2, "text": "The relay."}, "c": {"type": 2, "text": "Now I"}}, status="generating")
    assert conversation(hippo) == ["user: why?", "assistant: The relay."]
    assert exported(hippo)[0]["cwd"] == "/srv/old kiln"


def listed(path, workspace):
    header = {"composerId": "C", "workspaceIdentifier": workspace}
    database(path, ItemTable={"composer.composerHeaders": {"allComposers": [header]}})


@pytest.mark.parametrize("workspace", [{"id": "1"}, {"uri": {"path": "/srv/kiln"}}, {"uri": "file:///srv/kiln"}])
def test_a_folder_that_only_the_newer_list_of_chats_names(hippo, workspace):
    path = editor({"a": {"type": 1, "text": "why?"}})
    put(path.parents[1] / "workspaceStorage/1/workspace.json", {"folder": "file:///srv/kiln"})
    listed(path, workspace)
    assert exported(hippo)[0]["cwd"] == "/srv/kiln" and holders(hippo.home, "login-token") == []


@pytest.mark.parametrize(("pattern", "is_readable", "kept"), [("bank", True, 0), ("law", True, 2), ("law", False, 0)])
def test_a_chat_with_several_roots_is_out_if_any_may_be(hippo, pattern, is_readable, kept):
    hippo.configure(encoder="", exclude=[pattern])
    file = hippo.scratch / "both.code-workspace"
    if is_readable:
        file.write_text('{"folders": [{"path": "project"}, // ours\n {"path": "./jobs/bank"},]}')
    path = editor({"a": {"type": 1, "text": "why?"}})
    put(path.parents[1] / "workspaceStorage/1/workspace.json", {"workspace": file.as_uri()})
    listed(path, {"id": "1"})
    put(transcripts(hippo.cwd) / "C.jsonl", jsonl([user("why?"), assistant("Worn.")]))
    assert [turn["cwd"] for turn in exported(hippo)] == [str(hippo.cwd)] * kept


@pytest.mark.parametrize("name", ["a/b", "a-b/\u94f6\u884c"])
def test_a_slug_that_an_excluded_folder_shares_is_kept_out(hippo, name):
    for folder in ("a-b", name):
        (hippo.cwd / folder).mkdir(parents=True)
    hippo.configure(encoder="", exclude=[str(hippo.cwd / name)])
    put(transcripts(hippo.cwd / "a-b") / "C.jsonl", jsonl([user("why?")]))
    assert ingest(hippo)["excluded"] == 1
