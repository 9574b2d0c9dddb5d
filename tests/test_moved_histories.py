"""Histories that a variable or a setting has moved, and those that `doctor` says are not read."""

import json
import subprocess
from pathlib import Path

import pytest
from archives import exported
from histories import Claude, jsonl, put
from test_cursor import user
from test_opencode import Store, data_folder

NAME = "2026-03-01T09-00-00-000Z_S"


def pi_session(path, cwd, words="why so cold", name="S"):
    message = {"type": "message", "message": {"role": "user", "content": words}}
    return put(path, jsonl([{"type": "session", "id": name, "cwd": str(cwd)}, message]))


def texts(hippo, **variables):
    return [turn["text"] for turn in exported(hippo, env=variables)]


def advice(hippo):
    findings = json.loads(hippo.run("doctor", "--json").stdout)["findings"]
    return [finding["message"] for finding in findings if "not read" in finding["message"]]


@pytest.fixture
def hippo(hippo):
    hippo.configure(encoder="", token_encoding="")
    return hippo


def test_cursors_data_folder(hippo):
    put(hippo.scratch / "data/projects/srv/agent-transcripts/C.jsonl", jsonl([user("why")]))
    assert texts(hippo, CURSOR_DATA_DIR=hippo.scratch / "data") == ["why"]


@pytest.mark.parametrize("name", ["work.db", "work"])
def test_opencodes_database_is_named_from_its_data_folder(hippo, name):
    store = Store()
    store.session("ses_a")
    store.message("ses_a", 1, "user", "why")
    store.db.close()
    (data_folder() / "opencode.db").rename(data_folder() / name)
    assert texts(hippo, OPENCODE_DB=name) == ["why"]


@pytest.mark.parametrize("folder", ["~/logs", "logs", "../logs"])
@pytest.mark.parametrize("way", ["variable", "own", "project"])
def test_pis_folder_of_sessions(hippo, way, folder):
    pi_session(hippo.cwd / Path(folder).expanduser() / f"{NAME}.jsonl", hippo.cwd)
    assert texts(hippo) == []
    if way != "variable":
        put(
            (Path.home() / ".pi/agent" if way == "own" else hippo.cwd / ".pi") / "settings.json", {"sessionDir": folder}
        )
    assert texts(hippo, PI_CODING_AGENT_SESSION_DIR=folder if way == "variable" else "") == ["why so cold"]


def test_a_checkout_cannot_have_other_files_read_or_bring_its_own_sessions(hippo):
    private = hippo.scratch / "private"
    put(hippo.cwd / ".pi/settings.json", {"sessionDir": str(private)})
    pi_session(private / f"{NAME}.jsonl", "/srv/bank", "another project's")
    put(private / f"{NAME}2.jsonl", jsonl([user("no session of pi's")]))
    pi_session(hippo.cwd / f".pi/sessions/{NAME}3.jsonl", hippo.cwd, "forged")
    for words in (["init", "-q"], ["add", "-f", ".pi"]):
        subprocess.run(["git", *words], cwd=hippo.cwd, check=True)
    own = pi_session(hippo.cwd / f".pi/sessions/{NAME}4.jsonl", hippo.cwd, "mine", "S4")
    own.with_suffix("").symlink_to(private)
    assert texts(hippo) == ["mine"]


def test_roots_that_are_set_are_all_that_is_read_and_doctor_names_the_rest(hippo):
    hippo.configure(encoder="", token_encoding="", transcript_roots=[])
    pi_session(hippo.cwd / f".pi/sessions/{NAME}.jsonl", hippo.cwd)
    log = Claude(hippo).user("why")
    assert texts(hippo) == []
    assert advice(hippo) == [f"Claude Code: 1 transcript file not read, such as {log.path}"]


def test_pis_subagent_counts_as_its_parents_work(hippo):
    folder = Path.home() / ".pi/agent/sessions/--srv--"
    pi_session(folder / f"{NAME}.jsonl", "/srv")
    pi_session(folder / NAME / "7c/run-0/session.jsonl", "/srv", "find out why so cold", "T")
    assert [session["session"] for session in hippo.json("sessions")["sessions"]] == ["pi-S"]
    assert [hit["session"] for hit in hippo.hits("cold", "--role", "user")] == ["pi-S"]


@pytest.mark.parametrize("folder", [".cursor/chats/0f", ".config/cursor/chats/0f", ".cursor/acp-sessions"])
def test_doctor_names_a_chat_of_cursors_until_it_has_a_transcript(hippo, folder):
    store = put(Path.home() / folder / "C/store.db", "")
    assert advice(hippo) == [f"Cursor: 1 file of chats not read, such as {store}"]
    put(Path.home() / ".cursor/projects/srv/agent-transcripts/C/C.jsonl", jsonl([user("why")]))
    assert advice(hippo) == []
