"""OpenCode's database, read while it is being written, and the files that came before it."""

import json
import sqlite3
from pathlib import Path

import pytest
from archives import conversation, found, ingest, said
from histories import put

from hippo.agents.database import open_database

START = 1_772_355_600_000
TIMES = "time_created, time_updated"
SCHEMA = f"""PRAGMA journal_mode = WAL;
    CREATE TABLE credential (value); INSERT INTO credential VALUES ('login-token');
    CREATE TABLE session (id PRIMARY KEY, directory, title, parent_id, {TIMES});
    CREATE TABLE message (id PRIMARY KEY, session_id, {TIMES}, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, session_id, data);
    CREATE TABLE session_message (id PRIMARY KEY, session_id, type, seq, {TIMES}, data);"""


def data_folder():
    return Path.home() / ".local/share/opencode"


class Store:
    """Held open, so that what is written stays in the write-ahead log."""

    def __init__(self):
        data_folder().mkdir(parents=True, exist_ok=True)
        self.db = sqlite3.connect(data_folder() / "opencode.db", isolation_level=None)
        self.db.executescript(SCHEMA)

    def row(self, table, *values):
        written = [json.dumps(value) if isinstance(value, dict) else value for value in values]
        self.db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", written)

    def session(self, name, title="New session - 2026", parent=None, table="session", second=0):
        self.row(table, name, "/srv/kiln", title, parent, START + second * 1000, START)

    def message(self, session, second, role, *parts, done=True, **fields):
        name, time = f"{session}-{second}", START + second * 1000
        times = {"created": time, "completed": time if done else None}
        self.row("message", name, session, time, time + done, {"role": role, "time": times, **fields})
        for number, part in enumerate(parts):
            self.row("part", f"{name}-{number}", name, session, text(part) if isinstance(part, str) else part)


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def tool(**state):
    return {"type": "tool", "tool": "bash", "callID": "c1", "state": {"input": {"command": "kiln"}, **state}}


def test_a_reply_is_stored_once_it_has_ended(hippo):
    store = Store()
    store.session("ses_a")
    store.message("ses_a", 1, "user", '"why so cold"', text("a file", synthetic=True), summary={"diffs": ["x"]})
    store.message("ses_a", 2, "assistant", "Check", tool(status="running"), done=False)
    assert conversation(hippo) == ["user: why so cold"]
    ended = tool(status="completed", output="relay open", metadata={"exit": 1})
    store.message("ses_a", 2, "assistant", "Checking.", ended, {"type": "reasoning", "text": "hm"})
    store.message("ses_a", 3, "assistant", "a recap", summary=True)
    refused = "The user rejected permission to use this specific tool call with the following feedback: not now"
    store.message("ses_a", 4, "assistant", tool(status="error", error=refused))
    store.session("ses_a", "Cold kiln")
    assert conversation(hippo) == [
        *("user: why so cold", "assistant: Checking.", "tool_call: kiln", "failed: relay open", "tool_call: kiln"),
        *("failed: The user rejected permission to use this specific tool call", "user: not now"),
    ]
    assert ingest(hippo)["files_read"] == 0
    (session,) = hippo.json("sessions")["sessions"]
    assert (session["title"], session["resume"]) == ("Cold kiln", "cd /srv/kiln && opencode --session ses_a")


def test_old_files_an_upgrade_and_a_fork_hold_each_turn_once(hippo):
    storage = data_folder() / "storage"
    put(storage / "session/global/ses_a.json", {"id": "ses_a", "directory": "/srv/kiln"})
    put(storage / "message/ses_a/m1.json", {"id": "m1", "role": "user", "time": {"created": START + 1000}})
    put(storage / "part/m1/p1.json", text("yes"))
    assert said(hippo) == {"opencode-ses_a:0": "yes"}
    store = Store()
    store.session("ses_a")
    store.message("ses_a", 1, "user", "yes")
    store.message("ses_a", 2, "assistant", tool(status="completed", output="warm"))
    store.session("ses_child", parent="ses_a")
    store.message("ses_child", 3, "user", "look")
    store.db.execute("CREATE TABLE session_v2 AS SELECT * FROM session WHERE id = 'ses_a'")
    store.session("ses_0fork", "Kiln (fork #1)", table="session_v2", second=9)
    state = {"status": "completed", "input": {"command": "kiln"}, "content": [text("warm")]}
    call = {"content": [{"type": "tool", "id": "c1", "name": "shell", "state": state}]}
    for session, last in (("ses_a", "yes"), ("ses_0fork", 'no<file name="a">body</file>')):
        for second, kind, data in (
            (1, "user", text("yes")),
            (2, "assistant", call),
            (5, "idle", {}),
            (6, "user", text(last)),
        ):
            store.row(
                "session_message", f"{session}{second}", session, kind, second, START + second * 1000, START, data
            )
    assert said(hippo) == {
        **{f"opencode-ses_a:{number}": words for number, words in enumerate(["yes", "kiln", "warm", "yes"])},
        "opencode-ses_0fork:0": "no",
        "opencode-ses_child:0": "look",
    }
    assert len(hippo.json("sessions")["sessions"]) == 2


def test_what_opencode_prunes_or_undoes_stays(hippo):
    store = Store()
    store.session("ses_a")
    store.message("ses_a", 1, "assistant", tool(status="completed", output="a long reading of the relay"))
    store.message("ses_a", 2, "user", "undone")
    before = conversation(hippo)
    store.db.execute("DELETE FROM message")
    store.message("ses_a", 1, "assistant", tool(status="completed", output="[cleared]"))
    store.message("ses_a", 3, "user", "again")
    assert conversation(hippo) == [*before, "user: again"]


def test_hippos_own_calls_are_never_found(hippo):
    store = Store()
    store.session("ses_a")
    calls = {"hippo_recall": {"query": "quartz"}, "execute": {"code": 'return tools.hippo.recall({query: "quartz"})'}}
    for second, (name, given) in enumerate(calls.items()):
        call = {**tool(status="completed", input=given, output="quartz"), "tool": name}
        store.message("ses_a", second, "assistant", call, "It is quartz." if second else "")
    assert found(hippo, "quartz") == ["opencode-ses_a:4"]


def test_no_query_can_write_or_reach_a_token():
    store = Store()
    for sql in ("SELECT value FROM credential", "DELETE FROM session"):
        with pytest.raises(OSError), open_database(str(data_folder() / "opencode.db")) as database:
            database.allow(["session"])
            database.rows(sql)
    store.db.close()


def test_a_damaged_database_is_named_and_stops_nothing(hippo):
    path = put(data_folder() / "opencode.db", b"SQLite format 3\0" + b"\xff" * 5000)
    assert f"{path}: file is not a database; it was not read" in hippo.run("ingest", "--no-vectors").stderr


def talk(store, session):
    store.message(session, 1, "user", "the code is quince", "and the key is under the mat")
    store.message(session, 2, "assistant", "Noted.", tool(status="completed", output="warm"))
    store.message(session, 3, "user", "yes")


def moved(store):
    store.db.execute("UPDATE session SET directory = '/srv/shed'")


def edited(store):
    store.db.execute("UPDATE part SET data = replace(data, 'code is', 'code was')")
    store.db.execute("UPDATE message SET time_updated = time_updated + 9")


def forked_elsewhere(store):
    store.row("session", "ses_b", "/srv/shed", "Kiln (fork #1)", None, START + 9000, START)
    talk(store, "ses_b")


def moved_and_forked(store):
    moved(store)
    forked_elsewhere(store)


def upgraded_and_moved(store):
    store.db.execute("CREATE TABLE session_v2 AS SELECT * FROM session")
    store.db.execute("UPDATE session_v2 SET directory = '/srv/shed'")
    joined = {"text": "the code is quince\nand the key is under the mat"}
    for second, kind, data in ((1, "user", joined), (2, "assistant", {"content": [text("Noted.")]}), (3, "idle", {})):
        store.row("session_message", f"ses_a-{second}", "ses_a", kind, second, START + second * 1000, START, data)


@pytest.mark.parametrize("change", [moved, edited, forked_elsewhere, moved_and_forked, upgraded_and_moved])
def test_a_rewritten_session_adds_nothing_and_a_real_repeat_stays(hippo, change):
    store = Store()
    store.session("ses_a")
    talk(store, "ses_a")
    hippo.run("forget", "--phrase", "quince", "--yes")
    before = said(hippo)
    change(store)
    store.message("ses_a", 10, "user", "yes")
    assert said(hippo) == {**before, "opencode-ses_a:6": "yes"}


def test_sessions_that_start_alike_at_one_moment_in_two_folders_are_both_kept(hippo):
    store = Store()
    for name in ("ses_a", "ses_b"):
        store.row("session", name, f"/srv/{name}", "", None, START, START)
        store.message(name, 1, "user", "run the tests")
    assert len(said(hippo)) == 2
