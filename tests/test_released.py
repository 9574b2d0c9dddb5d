"""What release f00d349 wrote and offered keeps working. Nothing in tests/released/ is ever edited to suit a change."""

import json
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing

import interface
import pytest
from agent_events import RELAY_PROMPT, Session, added_text
from dreams import NOTE, Studio
from histories import ROOT

RELEASED = ROOT / "tests/released/f00d349"
INTERFACE = json.loads((RELEASED / "interface.json").read_text())


@pytest.fixture
def studio(hippo):
    """The release's files, in this test's folders, with a scripted model."""
    studio = Studio(hippo)
    for source in filter(lambda path: path.is_file(), RELEASED.rglob("*")):
        target = hippo.scratch / source.relative_to(RELEASED)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(source.read_text().replace("@ROOT@", str(hippo.scratch)).replace("@PYTHON@", sys.executable))
    with closing(sqlite3.connect(hippo.home / "archive.sqlite")) as db:
        db.executescript((hippo.scratch / "archive.sql").read_text())
    return studio


def test_its_flags_are_still_taken(hippo):
    lost = {command: set(flags) - set(interface.flags(hippo, command)) for command, flags in INTERFACE["flags"].items()}
    assert {command: flags for command, flags in lost.items() if flags} == {}


def test_its_mcp_tools_take_the_same_arguments(hippo):
    tools = interface.mcp_arguments(hippo)
    for name, released in INTERFACE["mcp"].items():
        assert set(released["takes"]) <= set(tools[name]["takes"])
        assert set(tools[name]["requires"]) <= set(released["requires"])


def test_its_json_keys_are_still_printed(hippo, studio):
    for call, keys in INTERFACE["json"].items():
        assert set(keys) - interface.keys(hippo.json(*shlex.split(call))) == set(), call


def test_its_settings_are_read_without_a_warning(hippo, studio):
    (hippo.home / "config.toml").write_text((RELEASED / "config-from-init.toml").read_text())
    result = hippo.run("context", "--words", "--task", RELAY_PROMPT)
    assert "red lever" in result.stdout
    assert "config.toml" not in result.stderr and "hippo.toml" not in result.stderr


def test_its_receipt_reverts(hippo, studio):
    (receipt,) = hippo.json("revert")["receipts"]
    assert "holds for 35 minutes" in studio.note.read_text()
    hippo.run("revert", receipt["id"])
    assert studio.note.read_text() == NOTE


def test_a_proposal_that_its_dream_left_waiting_is_reviewed(hippo, studio):
    assert len(studio.dream()["changes"]) == 1
    assert "keeps 2,500 entries" in studio.note.read_text()


def test_its_session_record_is_shown_and_nothing_in_it_is_served_again(hippo, studio):
    events = hippo.json("served", "s1")["events"]
    assert [event["served"][-1] for event in events[1:]] == ["notes/relay.md", "notes/migrations.md"]
    assert Session(hippo, session="s1").read("db/001.sql") == ""
    assert Session(hippo, session="s1").prompt(RELAY_PROMPT) == ""
    assert "migration" in Session(hippo, session="another").read("db/001.sql")


def test_forget_reaches_what_it_stored(hippo, studio):
    hippo.run("forget", "--phrase", "the kiln stays cold after", "--yes")
    hippo.run("forget", "--phrase", "keeps 2,500 entries", "--yes")
    assert b"stays cold after" not in studio.kept_bytes() and b"2,500 entries" not in studio.kept_bytes()


def test_its_recording_replays(hippo, studio):
    dreaming = hippo.json("eval", "../kiln", "--replay", "../recording.json")["dreaming"]
    assert (dreaming["corrected"], dreaming["damaged"]) == (1, 0)


@pytest.mark.parametrize("source, baseline", [(["../kiln"], "set"), (["--file", "cases.yaml"], "cases")])
def test_its_reports_serve_as_baselines(hippo, studio, source, baseline):
    assert hippo.json("eval", *source, "--baseline", f"../{baseline}-baseline.json")["baseline"]


@pytest.mark.parametrize("agent, file", [("claude-code", "claude/settings.json"), ("codex", "codex/hooks.json")])
def test_its_hook_entries_run_and_are_known_as_hippos(hippo, studio, agent, file):
    def commands():
        events = json.loads((hippo.scratch / file).read_text()).get("hooks", {})
        return [hook["command"] for group in events.get("SessionStart", []) for hook in group["hooks"]]

    (command,) = commands()
    payload = Session(hippo, agent, "new").payload("SessionStart", source="startup")
    answer = subprocess.run(command, shell=True, input=payload, capture_output=True, text=True, check=True)
    assert "fires pottery kilns" in added_text(answer.stdout, "SessionStart")
    hippo.run("hooks", "install", "--agent", agent)
    assert len(commands()) == 1
    hippo.run("hooks", "uninstall", "--agent", agent)
    assert commands() == []
