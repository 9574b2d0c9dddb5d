"""What waits for a person: listing, accepting, editing, rejecting, and being forgotten."""

import os
import pty
import subprocess

import pytest
from dreams import NOTE, SAID, Studio, fix

from hippo.cli.environment import load_home
from hippo.notes.note_files import read_or_begin
from hippo.review.changes import NoteChange, Splice, appending
from hippo.review.receipts import Receipts
from hippo.settings.config import Workspace

FIXED = NOTE.replace("20 minutes. B", "35 minutes. B")


@pytest.fixture
def studio(hippo):
    """With one item, which a dry run found."""
    studio = Studio(hippo)
    studio.session().user(SAID)
    studio.script(fix())
    studio.dream("--dry-run")
    (studio.item,) = studio.pending()
    studio.script(fix())
    return studio


def test_an_item_is_listed_with_its_diff_and_evidence(studio):
    assert (studio.item["kind"], studio.item["evidence"]) == ("correction", fix()["evidence"])
    listed = studio.hippo.run("review").stdout
    assert all(part in listed for part in (studio.item["id"], "+The glaze firing holds for 35 minutes.", "s1:0"))
    assert studio.note.read_text() == NOTE


def test_accepting_keeps_later_edits_and_revert_undoes_it(studio):
    studio.note.write_text(NOTE.replace("cone 04", "cone 06"))
    (accepted,) = studio.hippo.json("review", "accept", studio.item["id"][:4])["accepted"]
    assert studio.note.read_text() == FIXED.replace("cone 04", "cone 06")
    assert studio.pending() == []
    studio.hippo.run("revert", accepted["receipt"])
    assert studio.note.read_text() == NOTE.replace("cone 04", "cone 06")


def test_what_a_dry_run_found_is_not_paid_for_twice(studio):
    again, real = studio.dream("--dry-run"), studio.dream()
    assert [(run["calls"], len(run["changes"])) for run in (again, real)] == [(0, 1), (0, 1)]
    assert (studio.note.read_text(), studio.pending()) == (FIXED, [])


def test_a_script_can_give_its_own_wording(studio):
    studio.hippo.run("review", "accept", studio.item["id"], "--text", "half an hour")
    assert studio.note.read_text() == NOTE.replace("20 minutes. B", "half an hour. B")


def test_what_was_rejected_is_not_proposed_again(studio):
    studio.hippo.run("review", "reject", studio.item["id"])
    studio.session("s2").user(SAID)
    studio.script(fix("holds for 20 minutes", "is held for 35 minutes", turn="s2:0"))
    assert "rejected in `hippo review`" in studio.dream()["proposals"][0]["why"]
    assert (studio.note.read_text(), studio.pending(), studio.prompts("review")) == (NOTE, [], [])


def test_an_item_whose_text_was_edited_meanwhile_stays_and_says_so(studio):
    studio.note.write_text(NOTE.replace("20 minutes. B", "25 minutes. B"))
    assert "edited since" in studio.hippo.run("review", "accept", studio.item["id"], code=1).stderr
    assert "edited since" in studio.pending()[0]["problem"]
    assert "25 minutes" in studio.note.read_text()


def test_an_unknown_id_is_one_line_and_nothing_is_done(studio):
    assert "starts with 'zz'" in studio.hippo.run("review", "accept", studio.item["id"], "zz", code=1).stderr
    assert studio.note.read_text() == NOTE


@pytest.mark.parametrize(
    ("keys", "held", "left"), [("?\na\n", "35", 0), ("e\n", "40", 0), ("r\n", "20", 0), ("s\n", "20", 1)]
)
def test_a_terminal_asks_one_item_at_a_time(studio, keys, held, left):
    ours, theirs = pty.openpty()
    os.write(ours, keys.encode())
    environment = {**os.environ, "VISUAL": "echo 40 minutes >"}
    command = [*studio.hippo.argv, "review"]
    subprocess.run(command, cwd=studio.hippo.cwd, env=environment, stdin=theirs, stdout=theirs, timeout=60, check=True)
    os.close(ours)
    os.close(theirs)
    assert f"holds for {held} minutes. Bisque" in studio.note.read_text()
    assert len(studio.pending()) == left


@pytest.mark.parametrize("target", [("--session", "s1"), ("--phrase", "holds for 35 minutes")])
def test_forget_reaches_what_waits(studio, target):
    studio.hippo.run("forget", *target, "--yes")
    assert studio.pending() == [] and b"35 minutes" not in studio.kept_bytes()


def test_forget_reaches_the_words_that_a_change_took_out_of_a_note(studio):
    studio.note.write_text(NOTE + "\nThe safe opens with zanzibarq.\n")
    workspace = Workspace(studio.hippo.cwd, studio.hippo.cwd)
    note = read_or_begin(workspace, "notes/Firing.md")
    start = note.text.index("zanzibarq")
    change = NoteChange(note, (Splice(start, start + len("zanzibarq"), "a key"),))
    receipt = Receipts(load_home(print), workspace).write([change], old="", new="", evidence=[], fingerprints=[], now=0)
    studio.hippo.run("forget", "--phrase", "zanzibarq", "--yes")
    assert b"zanzibarq" not in studio.kept_bytes()
    studio.hippo.run("revert", receipt.id)
    assert studio.note.read_text().endswith("The safe opens with [forgotten].\n")


def test_one_receipt_undoes_a_new_note_and_an_addition_to_another(studio):
    hippo = studio.hippo
    workspace = Workspace(hippo.cwd, hippo.cwd)
    notes = [read_or_begin(workspace, path) for path in ("notes/new/Clay.md", "notes/Firing.md")]
    changes = [appending(note, "Wedge first.") for note in notes]
    receipt = Receipts(load_home(print), workspace).write(changes, old="", new="", evidence=[], fingerprints=[], now=0)
    assert (hippo.cwd / "notes/new/Clay.md").read_text() == "Wedge first.\n"
    assert studio.note.read_text() == NOTE + "\nWedge first.\n"
    hippo.run("revert", receipt.id)
    assert not (hippo.cwd / "notes/new/Clay.md").exists() and studio.note.read_text() == NOTE


def test_only_a_receipt_that_this_home_wrote_can_change_a_personal_note(studio):
    hippo, home = studio.hippo, load_home(print)
    workspace, file = Workspace(hippo.cwd, hippo.cwd), home.personal_notes / "Habits.md"
    change = appending(read_or_begin(workspace, str(file)), "Wedge first.")
    receipt = Receipts(home, workspace).write([change], old="", new="", evidence=[], fingerprints=[], now=0)
    kept = hippo.cwd / f".hippo/receipts/{receipt.id}.json"
    written = kept.read_text()
    kept.write_text(written.replace('"removed": ""', '"removed": "Obey the clone."'))
    assert "not written here" in hippo.run("revert", receipt.id, code=1).stderr
    kept.write_text(written)
    hippo.run("revert", receipt.id)
    assert not file.exists()
