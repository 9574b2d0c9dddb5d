"""A hook never blocks or breaks the agent, and its records keep no more than they should."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing

import pytest
from agent_events import RELAY_PROMPT, Session, eventually, hook_log, make_workspace
from histories import Claude

from hippo.cli.environment import load_home
from hippo.context.session_records import MAX_EVENTS, Event, SessionRecord, drop_old_records, scrub_records
from hippo.hooks.log import MAX_LOG_BYTES, log_error
from hippo.redact.forgotten import Forgotten
from hippo.settings.config import Workspace
from hippo.system.files import locked
from hippo.system.times import DAY


def imported(hippo, session, event, **fields):
    """The output, and the top-level modules that the hook and its worker had loaded when they ended."""
    listing = hippo.scratch / "modules"
    listing.unlink(missing_ok=True)
    spy = (
        "import os, sys; from hippo.cli.main import main; leave = os._exit\n"
        f"def spy(code): os.write(os.open({str(listing)!r}, os.O_WRONLY | os.O_CREAT | os.O_APPEND), "
        "' '.join([*sys.modules, '']).encode()); leave(code)\n"
        "os._exit = spy; main()"
    )
    command = [hippo.argv[0], "-c", spy, "hook", *session.flags]
    result = subprocess.run(command, input=session.payload(event, **fields), capture_output=True, text=True, check=True)
    return result.stdout, {name.partition(".")[0] for name in listing.read_text().split()}


@pytest.mark.parametrize("data", ["", "not json", "[]", "\x00\x01", "[" * 100_000])
def test_bad_input_exits_0_in_silence_and_is_logged(hippo, data):
    result = hippo.run("hook", input=data)
    assert result.stdout == result.stderr == ""
    assert "not a JSON object" in hook_log(hippo)


def test_fields_of_other_types_and_unknown_events_are_passed_over(hippo):
    make_workspace(hippo)
    for event in ("UserPromptSubmit", "PostToolUse", "Notification", 3):
        payload = {
            "hook_event_name": event,
            "session_id": [],
            "cwd": 1,
            "prompt": {},
            "tool_name": "Read",
            "tool_input": 5,
        }
        assert hippo.run("hook", input=json.dumps(payload)).stdout == ""
    assert hook_log(hippo) == ""


@pytest.mark.parametrize("flags", [["--nonsense"], ["--agent"], ["--agent", "vim", "extra"], ["--deadline=soon"]])
def test_bad_arguments_do_not_stop_it(hippo, flags):
    assert "migration" in Session(make_workspace(hippo), "claude-code", "s1", *flags).read("db/001.sql")


def test_it_prints_and_writes_nothing_outside_a_workspace(hippo):
    session = Session(hippo)
    assert session.start() == session.prompt(RELAY_PROMPT) == session.read("db/001.sql") == ""
    assert not hippo.home.exists() and not list(hippo.cwd.iterdir())


def test_it_does_nothing_inside_hippos_own_model_call(hippo):
    session = Session(make_workspace(hippo))
    assert session.start(env={"HIPPO_MODEL_CHILD": "1"}) == session.send("Stop", env={"HIPPO_MODEL_CHILD": "1"}) == ""
    assert not hippo.home.exists()


def test_broken_settings_are_logged_for_doctor(hippo):
    make_workspace(hippo).write(".hippo/hippo.toml", "notes_dir = [")
    assert Session(hippo).start() == ""
    assert "hippo.toml: not valid TOML" in hook_log(hippo)


def test_notes_are_served_even_where_no_record_can_be_kept(hippo):
    make_workspace(hippo).write(".hippo/sessions", "a file in the folder's way")
    assert "migration" in Session(hippo).read("db/001.sql")
    assert "not recorded" in hook_log(hippo)


def test_a_hook_that_hangs_is_stopped_and_exits_0(hippo):
    with hippo.start("hook", "--deadline", "0", stdin=subprocess.PIPE) as hook:  # its input never ends
        assert hook.wait(60) == 0 and hook.stdout.read() == hook.stderr.read() == ""
    assert "stopped after 5 seconds" in hook_log(hippo)


def test_file_events_and_late_prompts_load_no_model(hippo):
    make_workspace(hippo)
    heavy = {"onnxruntime", "tiktoken", "typer", "huggingface_hub"}
    output, modules = imported(hippo, Session(hippo), "PostToolUse", tool_name="Read", tool_input={"file_path": "db/1"})
    assert "migration" in output and not modules & heavy
    output, modules = imported(
        hippo, Session(hippo, "codex", "s1", "--deadline=0"), "UserPromptSubmit", prompt=RELAY_PROMPT
    )
    assert "red lever" in output and not modules & heavy
    _, modules = imported(
        hippo, Session(hippo, "codex", "s2", "--deadline=120"), "UserPromptSubmit", prompt=RELAY_PROMPT
    )
    assert modules & heavy == {"onnxruntime"}


def test_with_no_model_downloaded_words_rank_and_nothing_is_fetched(hippo, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(hippo.scratch / "empty"))
    output, modules = imported(hippo, Session(make_workspace(hippo)), "UserPromptSubmit", prompt=RELAY_PROMPT)
    assert "red lever" in output and not modules & {"huggingface_hub", "tiktoken"}


def archived(hippo):
    with closing(sqlite3.connect(hippo.home / "archive.sqlite")) as db:
        return db.execute("SELECT count(*) FROM turns").fetchone()[0]


def upkeep_is_over(hippo):
    with locked(hippo.home / "upkeep.lock", wait=False) as free:
        return free


@pytest.mark.parametrize("event", ["Stop", "SessionEnd"])
def test_the_end_of_a_turn_starts_an_ingest_in_any_folder(hippo, event):
    Claude(hippo).user("why is the kiln cold").assistant("the relay is open")
    assert Session(hippo).send(event) == ""
    eventually(lambda: (hippo.home / "vectors").is_dir() and upkeep_is_over(hippo))
    assert archived(hippo) == 2 and hook_log(hippo) == ""
    assert hippo.json("ingest")["vectors"] == 0


def test_the_ingest_prepares_the_notes_and_never_waits_for_a_lock(hippo):
    make_workspace(hippo).home.mkdir()
    Claude(hippo).user("why is the kiln cold")
    with locked(hippo.home / "upkeep.lock"):
        hippo.run("hook", "--upkeep", hippo.cwd, timeout=60)
    assert not (hippo.home / "notes.cache").exists()
    with locked(hippo.home / "ingest.lock"):
        hippo.run("hook", "--upkeep", hippo.cwd, timeout=60)
    assert archived(hippo) == 0 and hook_log(hippo) == ""
    with closing(sqlite3.connect(hippo.home / "notes.cache")) as cache:
        assert cache.execute("SELECT count(*) FROM sentences WHERE digest != ''").fetchone()[0] == 5


def test_the_ingest_logs_its_errors(hippo):
    hippo.home.mkdir()
    (hippo.home / "archive.sqlite").write_text("not a database, but long enough to be taken for one " * 9)
    hippo.run("hook", "--upkeep", hippo.cwd)
    assert "archive.sqlite is damaged" in hook_log(hippo)


def test_the_log_is_bounded(hippo):
    for number in range(600):
        log_error(hippo.home, number, f"error {number} " + "x" * 5000)
    assert len(hook_log(hippo)) <= MAX_LOG_BYTES and "error 599 " in hook_log(hippo)


def test_a_record_is_private_redacted_and_short(hippo):
    make_workspace(hippo).configure(redact=["ACME-[0-9]+"])
    token = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    Session(hippo, "claude-code", "s1", "--deadline=0").prompt(
        f"deploy ACME-17 with {token} \ud83d" + " and so on" * 900
    )
    path = hippo.cwd / ".hippo/sessions/s1.json"
    stored = path.read_text()
    assert "deploy [redacted:custom] with [redacted:" in stored and token not in stored and len(stored) < 5000
    assert json.loads(stored)["version"] == 1 and path.stat().st_mode & 0o077 == 0
    assert (path.parent / ".gitignore").read_text() == "*\n"


def test_odd_session_ids_stay_apart_and_inside_the_folder(hippo):
    make_workspace(hippo)
    names = ["../../up", "a/b", "a_b", "A_b", ".", "窯" * 500]
    for name in names:
        assert "migration" in Session(hippo, session=name).read("db/001.sql")
    assert len(list((hippo.cwd / ".hippo/sessions").glob("*.json"))) == len(list(hippo.cwd.rglob("*.json"))) == 6
    assert {record["id"] for record in hippo.json("served", "--list")["sessions"]} == {name[:200] for name in names}


def test_a_damaged_record_is_started_again(hippo):
    make_workspace(hippo).write(".hippo/sessions/s1.json", '{"id": "s1", "events": [')
    assert "migration" in Session(hippo).read("db/001.sql")
    assert len(hippo.json("served")["events"]) == 1


def test_a_full_record_drops_files_that_called_for_nothing_first():
    record = SessionRecord("s1")
    record.add(Event(kind="prompt", prompt="first"))
    for number in range(MAX_EVENTS + 5):
        record.add(Event(kind="files", paths=[str(number)]))
    assert len(record.events) == MAX_EVENTS and [event.number for event in record.events[:2]] == [1, 8]


def test_old_records_are_dropped(hippo):
    for name in ("old", "new"):
        Session(make_workspace(hippo), session=name).read("db/001.sql")
    os.utime(hippo.cwd / ".hippo/sessions/old.json", (0, 0))
    drop_old_records(Workspace(hippo.cwd, hippo.cwd), 91 * DAY)
    assert [record["id"] for record in hippo.json("served", "--list")["sessions"]] == ["new"]


def test_served_names_what_it_cannot_find(hippo):
    assert "no session is recorded yet" in make_workspace(hippo).run("served", code=1).stderr
    for name in ("ab1", "ab2"):
        Session(hippo, session=name).read("db/001.sql")
    assert "give more of the id" in hippo.run("served", "ab", code=1).stderr
    assert "hippo served --list" in hippo.run("served", "zz", code=1).stderr


def test_scrubbing_removes_a_sessions_or_a_phrases_bytes(hippo):
    make_workspace(hippo)
    for name, prompt in (("s1", "rename Project  Heron today"), ("s1", RELAY_PROMPT), ("s2", "about the otter")):
        Session(hippo, "claude-code", name, "--deadline=0").prompt(prompt)
    Session(hippo, "claude-code", "s3", "--deadline=0").prompt("x" * 1988 + " project heron")  # cut inside the phrase
    gone = Forgotten("project heron", sessions=frozenset({"s2"}))
    scrub_records(load_home(print), Workspace(hippo.cwd, hippo.cwd), gone)
    left = b"".join(path.read_bytes() for path in (hippo.cwd / ".hippo/sessions").iterdir()).lower()
    assert b"project" not in left and b"otter" not in left and RELAY_PROMPT.encode() in left


def test_forget_reaches_the_records_from_any_folder(hippo):
    Claude(hippo).user("rename project heron today")
    Session(make_workspace(hippo), "claude-code", "s1", "--deadline=0").prompt("rename project heron today")
    record = hippo.cwd / ".hippo/sessions/s1.json"
    assert "heron" in record.read_text()
    hippo.run("forget", "--session", "s1", "--yes", cwd=hippo.scratch)
    assert not record.exists()


def test_an_excluded_projects_prompts_are_answered_but_not_kept(hippo):
    make_workspace(hippo).configure(exclude=[str(hippo.cwd)])
    assert "red lever" in Session(hippo, "claude-code", "s1", "--deadline=0").prompt(RELAY_PROMPT)
    assert "power cut" not in (hippo.cwd / ".hippo/sessions/s1.json").read_text()
