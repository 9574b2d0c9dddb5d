"""What the releases wrote and offered keeps working. Nothing in tests/released/ is ever edited to suit a change."""

import json
import re
import shlex
import subprocess

import interface
import pytest
import test_copilot
import test_gemini_cli
import test_opencode
import test_pi
from agent_events import RELAY_PROMPT, Session
from archives import exported
from dreams import NOTE, fix
from histories import Claude
from lessons import LINT, Pupil, lesson
from releases import RELEASED, restore

FIRST, SECOND = RELEASES = ("f00d349", "b564819")
INTERFACES = {release: json.loads((RELEASED / release / "interface.json").read_text()) for release in RELEASES}
# Each agent's file of hooks, and its file of MCP servers.
ENTRIES = {
    "claude-code": ("claude/settings.json", "claude/.claude.json"),
    "codex": ("codex/hooks.json", "codex/config.toml"),
    "gemini-cli": ("user/.gemini/settings.json", "user/.gemini/settings.json"),
    "opencode": ("user/.config/opencode/plugins/hippo.js", "user/.config/opencode/opencode.json"),
    "cursor": ("user/.cursor/hooks.json", "user/.cursor/mcp.json"),
    "copilot": ("user/.copilot/hooks/hippo.json", "user/.copilot/mcp-config.json"),
    "pi": ("user/.pi/agent/extensions/hippo.ts", "user/.pi/agent/mcp.json"),
}


def studio_of(hippo, release):
    """The release's files, in this test's folders, with a scripted model."""
    studio = Pupil(hippo)
    studio.script()
    restore(hippo, release)
    return studio


@pytest.fixture
def first(hippo):
    return studio_of(hippo, FIRST)


@pytest.fixture
def second(hippo):
    return studio_of(hippo, SECOND)


def turns_in(export):
    """All that an export says of each turn, by its address. A turn may gain identities."""
    turns = [line["hippo"] for line in map(json.loads, export.splitlines()) if line["type"] == "hippo-turn"]
    return {f"{turn['session']}:{turn['ordinal']}": {**turn, "identities": turn["identities"][0]} for turn in turns}


def assert_has_the_released_turns(hippo):
    released = turns_in((hippo.scratch / "export.jsonl").read_text())
    found = turns_in(hippo.run("export").stdout)
    assert len(released) == 35 and found.keys() == released.keys()
    for address, turn in released.items():  # a checkout that is still there comes to be known by more
        assert set(turn.pop("repository").split()) <= set(found[address]["repository"].split())
    assert {address: {key: found[address][key] for key in turn} for address, turn in released.items()} == released


def note(hippo, name):
    return (hippo.cwd / "notes" / name).read_text()


def test_their_flags_are_still_taken(hippo):
    released = [pair for offered in INTERFACES.values() for pair in offered["flags"].items()]
    taken = {command: interface.flags(hippo, command) for command in dict(released)}
    assert [(command, flag) for command, flags in released for flag in flags if flag not in taken[command]] == []


def test_their_mcp_tools_take_the_same_arguments(hippo):
    tools = interface.mcp_arguments(hippo)
    for name, released in (tool for offered in INTERFACES.values() for tool in offered["mcp"].items()):
        assert set(released["takes"]) <= set(tools[name]["takes"])
        assert set(tools[name]["requires"]) <= set(released["requires"])


@pytest.mark.parametrize("release", RELEASES)
def test_their_json_keys_are_still_printed(hippo, release):
    studio_of(hippo, release)
    for call, keys in INTERFACES[release]["json"].items():
        printed = hippo.json(*shlex.split(call), env={"HIPPO_SYNC_PASSPHRASE": "wedge the clay before throwing"})
        assert set(keys) - interface.keys(printed) == set(), call


@pytest.mark.parametrize("release", RELEASES)
def test_a_session_record_is_shown_and_nothing_in_it_is_served_again(hippo, release):
    studio_of(hippo, release)
    events = hippo.json("served", "s1")["events"]
    assert [event["served"][-1] for event in events[1:3]] == ["notes/relay.md", "notes/migrations.md"]
    assert Session(hippo, session="s1").read("db/001.sql") == ""
    assert Session(hippo, session="s1").prompt(RELAY_PROMPT) == ""
    assert "migration" in Session(hippo, session="another").read("db/001.sql")


@pytest.mark.parametrize("release, agent", [(FIRST, "claude-code"), (FIRST, "codex"), *((SECOND, a) for a in ENTRIES)])
def test_hook_entries_run_and_are_known_as_hippos(hippo, release, agent):
    files = [hippo.scratch / name for name in ENTRIES[agent]]

    def commands():
        text = files[0].read_text() if files[0].exists() else ""
        return {json.loads(quoted) for quoted in re.findall(r'"(?:[^"\\\n]|\\.)*hook --agent(?:[^"\\\n]|\\.)*"', text)}

    studio_of(hippo, release)
    (command,) = commands()
    assert f"{agent}: its hooks are of an old, unsafe form" in hippo.run("doctor").stdout
    start = Session(hippo, agent, "new").payload("SessionStart", source="startup")
    answer = subprocess.run(command, shell=True, input=start, capture_output=True, text=True, check=True)
    assert "fires pottery kilns" in answer.stdout
    hippo.run("hooks", "install", "--agent", agent)
    assert commands() and command not in commands() and "bin/hippo" not in files[1].read_text()
    assert f"{agent}: installed" in hippo.run("doctor").stdout
    hippo.run("hooks", "uninstall", "--agent", agent)
    assert [file for file in files if file.exists() and re.search(r'hook --agent|"mcp"\s*]', file.read_text())] == []


def test_the_first_releases_settings_are_read_without_a_warning(hippo, first):
    (hippo.home / "config.toml").write_text((hippo.scratch / "config-from-init.toml").read_text())
    result = hippo.run("context", "--words", "--task", RELAY_PROMPT)
    assert "red lever" in result.stdout
    assert "config.toml" not in result.stderr and "hippo.toml" not in result.stderr


def test_the_first_releases_receipt_reverts(hippo, first):
    (receipt,) = hippo.json("revert")["receipts"]
    assert "holds for 35 minutes" in first.note.read_text()
    hippo.run("revert", receipt["id"])
    assert first.note.read_text() == NOTE


def test_a_proposal_that_the_first_release_left_waiting_is_reviewed(hippo, first):
    assert len(first.dream()["changes"]) == 1
    assert "keeps 2,500 entries" in first.note.read_text()


def test_forget_reaches_what_the_first_release_stored(hippo, first):
    hippo.run("forget", "--phrase", "the kiln stays cold after", "--yes")
    hippo.run("forget", "--phrase", "keeps 2,500 entries", "--yes")
    assert b"stays cold after" not in first.kept_bytes() and b"2,500 entries" not in first.kept_bytes()


def test_the_first_releases_recording_opens_and_says_that_the_prompts_have_changed(hippo, first):
    dreaming = hippo.json("eval", "../kiln", "--replay", "../recording.json", code=1)["dreaming"]
    assert "the prompts have changed" in dreaming["summary"]


@pytest.mark.parametrize("source, baseline", [(["../kiln"], "set"), (["--file", "cases.yaml"], "cases")])
def test_the_first_releases_reports_serve_as_baselines(hippo, first, source, baseline):
    assert hippo.json("eval", *source, "--baseline", f"../{baseline}-baseline.json")["baseline"]


def test_every_turn_is_at_its_address_and_reading_all_again_brings_back_nothing_forgotten(hippo, second):
    assert_has_the_released_turns(hippo)
    assert hippo.json("ingest", "--full")["turns"] == 0
    assert_has_the_released_turns(hippo)
    hit = hippo.hits("the pyrometer agrees")[0]
    assert (hit["session"], hit["ordinal"]) == ("s0", 9)
    assert hippo.json("show", "s0")["title"] == "Cold kiln"


def test_an_export_takes_the_place_of_a_lost_archive(hippo, second):
    (hippo.home / "archive.sqlite").unlink()
    hippo.run("ingest", "../export.jsonl")
    assert hippo.json("ingest")["turns"] == 0
    assert_has_the_released_turns(hippo)


def test_a_project_keeps_its_adopted_folder_and_stays_apart_from_another(hippo, second):
    def sessions(*options):
        return {session["session"] for session in hippo.json("sessions", "--subagents", *options)["sessions"]}

    assert {"old", "s0", "s0-agent-a1", "codex-t1"} <= sessions("--here") == sessions() - {"codex-shop"} != sessions()


def test_a_forgotten_session_is_still_not_recorded(hippo, second):
    Session(hippo, session="gone").prompt(RELAY_PROMPT)
    assert hippo.json("served", "gone")["task"] == ""


def test_personal_notes_and_a_trusted_folder_are_served(hippo, second):
    result = hippo.run("context")
    assert "Wedge the clay" in result.stdout and "British English" in result.stdout and result.stderr == ""
    assert "at five" in hippo.run("context", "--task", "when do I take my tea").stdout


def test_each_waiting_item_can_be_accepted(hippo, second):
    items = {item["kind"]: item["id"] for item in second.pending()}
    assert sorted(items) == ["correction", "lesson", "removal", "rename", "rewrite"]
    hippo.run("review", "accept", *items.values())
    assert "takes 15 kg" in note(hippo, "shelves.md") and LINT in note(hippo, "lint-first.md")
    assert "open_vents" not in note(hippo, "vents.md") and "rests for 12 hours" in note(hippo, "cooling.md")
    assert "latch_door" in note(hippo, "door.md") and "latch_door" in (hippo.cwd / "AGENTS.md").read_text()
    assert second.pending() == []


def test_each_receipt_reverts(hippo, second):
    receipts = hippo.json("revert")["receipts"]
    assert len(receipts) == 3
    for receipt in receipts:
        hippo.run("revert", receipt["id"])
    assert "20 minutes" in note(hippo, "Firing.md") and "start_firing" in note(hippo, "starting.md")
    assert "start_firing" in (hippo.cwd / "AGENTS.md").read_text()
    assert {path.name for path in (hippo.home / "notes").rglob("*.md")} == {"tea.md", "speed.md"}


def test_a_dream_makes_what_was_left_waiting_and_not_what_was_rejected(hippo, second):
    second.session("s6").user("Cones are ordered every 6 weeks now.")
    second.script(fix("4 weeks", "6 weeks", "s6:0", "every 6 weeks", "notes/cones.md"))
    assert "rejected in `hippo review`" in json.dumps(second.dream())
    assert "3 days" in note(hippo, "slip.md") and "15 kg" in note(hippo, "shelves.md")
    assert "4 weeks" in note(hippo, "cones.md")


def test_learning_goes_on_from_its_thin_and_its_rejected_lessons(hippo, second):
    second.session("s6").user("put a label on that test tile").user("do not force-push to main")
    tiles = lesson(("s6:0", "put a label on that test tile"), title="Label tiles", text="Label each test tile.")
    pushing = lesson(
        ("s6:1", "do not force-push"), title="No force-push", text="Never force-push to main.", stated=True
    )
    second.replies(tiles, pushing)
    statuses = {outcome["title"]: outcome["status"] for outcome in second.learn()["lessons"]}
    assert statuses == {"Label tiles": "proposed", "No force-push": "known"}


def test_forget_reaches_all_that_the_second_release_stored(hippo, second):
    phrases = ("stays cold after", "takes 15 kg", "rests for 3 days", "holds for 35 minutes", "label each test tile")
    for phrase in phrases:
        assert phrase.encode() in second.kept_bytes()
        hippo.run("forget", "--phrase", phrase, "--yes")
        assert phrase.encode() not in second.kept_bytes()


def test_other_agents_turns_keep_the_identities_that_the_second_release_gave_them(hippo):
    """Archived and forgotten turns are known by these. A reader may add identities, but must drop none."""
    store = test_opencode.Store()
    store.session("ses_a")
    test_opencode.talk(store, "ses_a")
    test_gemini_cli.Chat().exchange("yes", "Done.")
    test_copilot.Events().event("user.message", content="yes")
    for name, fields in (("old", {}), ("new", {"id": "0a0a0a01"})):
        test_pi.session(name, parentSession=f"2026_{name}er.jsonl").append(test_pi.entry(1, "user", "yes") | fields)
    Claude(hippo, cwd="/srv/kiln", uuid=None).user("yes")
    identities = {identity[:8] for turn in exported(hippo) for identity in turn["identities"]}
    released = """1bec9d19 22b15c8a 35224c96 4da22f70 6c528280 783d8a0c 95534571 b15fa521 b2709c00
        c322f742 ce4028f5 ee584f3f ef07587f"""
    assert set(released.split()) <= identities
