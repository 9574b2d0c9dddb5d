"""The pass as a whole, with a scripted model: the window, the caps, review, writing and failure."""

import json
import time
from pathlib import Path

import pytest
from dreams import CONFIRM, NOTE, PATH, SAID, Studio, fix

from hippo.review.records import failure_notice
from hippo.settings.config import Workspace

FIXED = NOTE.replace("The glaze firing holds for 20", "The glaze firing holds for 35")


@pytest.fixture
def studio(hippo):
    studio = Studio(hippo)
    studio.session().user(SAID).assistant("Noted.")
    studio.script(fix())
    return studio


def notice(hippo):
    return failure_notice(Workspace(hippo.cwd, hippo.cwd))


def test_a_stale_claim_is_corrected_and_reported(studio):
    dream = studio.dream()
    assert studio.note.read_text() == FIXED
    assert (dream["calls"], dream["carried"], dream["window"]["turns"]) == (2, 0, 2)
    report = Path(dream["report"]).read_text()
    for part in ("Window: 2 new turns", "s1:0", "Verdict: confirm", dream["changes"][0]["receipt"], "calls 2"):
        assert part in report


def test_each_role_sees_its_own_question(studio):
    studio.dream()
    (proposer,), (reviewer,) = studio.prompts(), studio.prompts("review")
    for prompt in (proposer, reviewer):
        assert all(part in prompt for part in (NOTE, PATH, "s1:0", SAID, "Noted."))
        assert str(studio.hippo.scratch) not in prompt
    assert "proposals" in proposer and "proposals" not in reviewer
    assert "MY-REASON" not in reviewer


def test_the_window_goes_by_what_was_archived(studio):
    studio.script()
    studio.session("ancient", days_ago=40).user("The glaze firing holds for 50 minutes.")
    studio.dream()
    assert "ancient:0" in studio.prompts()[0]  # a first run takes all of the history
    assert studio.dream()["calls"] == 0
    studio.session("late", days_ago=60).user("The glaze firing holds for 55 minutes.")
    studio.dream()
    assert "late:0" in studio.prompts()[1] and "s1:0" not in studio.prompts()[1]


def test_turns_that_a_restored_archive_stores_under_used_ids_are_searched(studio):
    archive = studio.hippo.home / "archive.sqlite"
    studio.script()
    studio.hippo.run("ingest")
    backup = archive.read_bytes()
    studio.session("lost").user("Small talk.").user("More of it.")
    studio.dream()
    next(studio.hippo.scratch.rglob("lost.jsonl")).unlink()
    archive.write_bytes(backup)
    studio.session("since").user("The glaze firing holds for 55 minutes.").user("Thanks.")
    studio.dream()
    assert "since:0" in studio.prompts()[1]


def test_a_note_that_is_asked_for_is_checked_against_old_turns_again(studio):
    studio.script()
    studio.dream()
    studio.script(fix())
    assert len(studio.dream("--note", PATH)["changes"]) == 1


def test_the_reviewer_sees_a_reversal_from_outside_the_window(studio):
    studio.script()
    studio.dream()
    studio.session("late", days_ago=9).user("The glaze firing holds for 55 minutes.")
    studio.script(fix(new="55 minutes", turn="late:0", quote="55 minutes"))
    studio.dream()
    assert SAID in studio.prompts("review")[0]


def test_a_dry_run_shows_the_diff_and_moves_nothing(studio):
    assert "+The glaze firing holds for 35 minutes." in studio.hippo.run("dream", "--dry-run").stdout
    assert studio.note.read_text() == NOTE
    assert studio.hippo.json("revert") == {"receipts": []}
    assert len(studio.dream()["changes"]) == 1


@pytest.mark.parametrize(
    "reply",
    [
        {"verdict": "reject"},
        {"verdict": "confirm?"},
        {"verdict": True},
        "I confirm.",
        '{"verdict":"reject"} {"verdict":"confirm"}',
    ],
)
def test_anything_but_a_clear_confirm_is_a_reject(studio, reply):
    studio.script(fix(), review=[reply])
    is_malformed = reply == "I confirm."  # which fails the run, so that the change is tried again
    assert studio.dream(code=int(is_malformed))["proposals"][0]["status"] == "rejected"
    assert studio.note.read_text() == NOTE


def test_the_reviewer_may_be_another_command(studio):
    studio.configure(reviewer_command_override=["echo", '{"verdict": "reject", "notes": "second opinion"}'])
    assert studio.dream()["proposals"][0]["why"] == "second opinion"


def test_a_malformed_reply_is_asked_for_once_more(studio):
    studio.script(propose=["Well..."])
    assert "malformed" in studio.dream(code=1)["failure"]
    assert len(studio.prompts()) == 2
    studio.script(propose=["Well...", {"proposals": [fix()]}], review=["Hm.", CONFIRM])
    assert studio.dream()["calls"] == 4
    assert studio.note.read_text() == FIXED


def test_a_failed_run_reports_and_keeps_its_window(studio):
    studio.configure(model_command=["sh", "-c", "echo Please log in; exit 1"])
    result = studio.hippo.run("dream", "--json", code=1)
    assert "Please log in" in result.stderr and result.stderr.count("\n") == 1
    assert "Please log in" in Path(json.loads(result.stdout)["report"]).read_text()
    assert "Please log in" in notice(studio.hippo)
    studio.configure()
    assert len(studio.dream()["changes"]) == 1
    assert notice(studio.hippo) == ""


@pytest.mark.parametrize("cap", [{"dream_max_calls": 1}, {"dream_max_tokens": 10}])
def test_what_a_cap_leaves_is_carried(studio, cap):
    studio.configure(dream_prompt_tokens=100, **cap)
    studio.hippo.write("notes/Wheel.md", "The wheel spins at 240 rpm.\n")
    studio.session("s2").user("The wheel spins at 300 rpm now.")
    studio.script(fix(), fix("240", "300", "s2:0", "300 rpm", "notes/Wheel.md"))
    runs = [studio.dream()]
    while runs[-1]["carried"] and len(runs) < 10:
        runs.append(studio.dream())
    assert [run["calls"] for run in runs] == [1] * len(runs) and not runs[-1]["carried"]
    assert studio.note.read_text() == FIXED
    assert "300 rpm" in (studio.hippo.cwd / "notes/Wheel.md").read_text()


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n", 5).rstrip().encode("utf-16"),
        lambda text: (text + "Café\n").encode("cp1252"),
    ],
)
def test_every_other_byte_stays(studio, encode):
    studio.note.write_bytes(encode(NOTE))
    studio.note.chmod(0o640)
    (change,) = studio.dream()["changes"]
    assert studio.note.read_bytes() == encode(FIXED)
    assert studio.note.stat().st_mode & 0o777 == 0o640
    studio.hippo.run("revert", change["receipt"])
    assert studio.note.read_bytes() == encode(NOTE)


def test_a_note_that_changed_meanwhile_is_left_for_the_next_run(studio):
    studio.script(fix(), before={"review": f"open({str(studio.note)!r}, 'a').write('Mine.')"})
    assert "someone else" in studio.dream()["proposals"][0]["why"]
    assert studio.note.read_text() == NOTE + "Mine."
    studio.script(fix())
    studio.dream()
    assert studio.note.read_text() == FIXED + "Mine."


def test_the_agents_own_files_are_notes_but_a_link_out_is_not(studio):
    hippo = studio.hippo
    agents = hippo.write("AGENTS.md", NOTE)
    (hippo.cwd / "CLAUDE.md").symlink_to("AGENTS.md")
    outside = hippo.write("src/README.md", NOTE)
    (hippo.cwd / "notes/Link.md").symlink_to(outside)
    studio.script(fix(note="AGENTS.md"), fix(note="notes/Link.md"), fix(note="notes/../src/README.md"))
    assert [proposal["status"] for proposal in studio.dream()["proposals"]] == ["applied", "refused", "refused"]
    assert (agents.read_text(), outside.read_text()) == (FIXED, NOTE)


def test_one_dream_runs_at_a_time(studio):
    studio.script(fix(), before={"propose": "while not (folder / 'go').exists(): time.sleep(0.02)"})
    first = studio.hippo.start("dream")
    try:
        while not studio.prompts() and first.poll() is None:
            time.sleep(0.02)
        assert "already running" in studio.hippo.run("dream", code=1).stderr
    finally:
        (studio.folder / "go").touch()
        first.communicate()
    assert studio.note.read_text() == FIXED


def test_a_pack_file_overrides_the_core_one(studio):
    studio.hippo.write(".hippo/packs/core/propose.md", "Mind the kiln.")
    studio.dream()
    assert studio.prompts()[0].startswith("Mind the kiln.")
    assert studio.prompts("review")[0].startswith("You review")


def test_a_damaged_state_is_named_and_kept(studio):
    state = studio.hippo.write(".hippo/dream/state.json", "{")
    assert "state.json is damaged" in studio.hippo.run("dream", code=1).stderr
    assert state.read_text() == "{"
