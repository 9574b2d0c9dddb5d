"""Undoing a change: after later edits, after a kill, and after its evidence was forgotten."""

import re
import subprocess
import sys

import pytest
from dreams import NOTE, SAID, Studio, fix

from hippo.notes.note_files import NoteFile
from hippo.review.changes import NoteChange, Splice, changed_spans, locate

# The real command, killed just before or just after the nth file that it replaces in the workspace.
KILLED = """
import os, signal, sys
from hippo.cli.main import main
left, replace = int(sys.argv.pop(1)), os.replace
def step():
    global left
    left -= 1
    if left < 0:
        os.kill(os.getpid(), signal.SIGKILL)
def counted(source, target):
    inside = str(target).startswith(os.getcwd())
    inside and step()
    replace(source, target)
    inside and step()
os.replace = counted
main()
"""


@pytest.fixture
def studio(hippo):
    return Studio(hippo)


def test_a_reverted_change_is_not_made_again(studio):
    receipt = studio.corrected()
    assert receipt in studio.hippo.run("revert").stdout
    studio.hippo.run("revert", receipt[:5])
    assert studio.note.read_text() == NOTE
    assert "already reverted" in studio.hippo.run("revert", receipt, code=1).stderr
    studio.session("s2").user(SAID)
    studio.script(fix(turn="s2:0"), fix("holds for 20 minutes", "is held for 35 minutes", turn="s2:0"))
    assert ["reverted" in proposal["why"] for proposal in studio.dream()["proposals"]] == [True, True]
    assert studio.note.read_text() == NOTE


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("# Firing", "# Firing\n\nCooling takes 35 minutes."),
        lambda text: text.replace("cone 04", "cone 06"),
        lambda text: text.replace("The glaze", "Each glaze").replace("\n", "\r\n"),
    ],
)
def test_later_edits_stay(studio, edit):
    receipt = studio.corrected()
    studio.note.write_bytes(edit(studio.note.read_text()).encode())
    studio.hippo.run("revert", receipt)
    assert studio.note.read_bytes() == edit(NOTE).encode()


def test_a_change_to_a_repeated_passage_is_found_again_after_later_edits():
    passage = "Load the shelves evenly. " * 5 + "Call {}. " + "Let it cool before you open it. " * 4
    text = "".join(f"## {title}\n\n{passage.format('fire')}\n\n" for title in ("Bisque", "Glaze", "Lustre"))
    note = NoteFile("a.md", text.encode(), text, b"", "utf-8")
    change = NoteChange(note, tuple(Splice(*found.span(), "ignite") for found in re.finditer("fire", text)))
    edited = change.after.spliced(0, 0, "# Firing\n\n")
    found = [locate(span, edited) for span in changed_spans(change)]
    assert found == [match.start() for match in re.finditer("ignite", edited.text)]


def test_an_edit_to_the_same_words_is_not_overwritten(studio):
    receipt = studio.corrected()
    edited = studio.note.read_text().replace("35", "350")
    studio.note.write_text(edited)
    assert "edited since" in studio.hippo.run("revert", receipt, code=1).stderr
    assert studio.note.read_text() == edited


def test_an_unknown_receipt_is_one_line(studio):
    assert "no receipt starts with 'zz'" in studio.hippo.run("revert", "zz", code=1).stderr


@pytest.mark.parametrize("step", range(12))
def test_a_kill_leaves_the_note_whole_and_revertible(studio, step):
    studio.session().user(SAID)
    studio.script(fix())
    fixed = NOTE.replace("20 minutes. B", "35 minutes. B")
    killed = subprocess.run([sys.executable, "-c", KILLED, str(step), "dream"], cwd=studio.hippo.cwd)
    assert killed.returncode == -9
    assert studio.note.read_text() in (NOTE, fixed)
    if studio.note.read_text() == NOTE:
        studio.dream()
    assert studio.note.read_text() == fixed
    (receipt,) = studio.hippo.json("revert")["receipts"]
    studio.hippo.run("revert", receipt["id"])
    assert studio.note.read_text() == NOTE
    assert [path.name for path in studio.note.parent.iterdir()] == ["Firing.md"]


@pytest.mark.parametrize(("addresses", "phrase"), [({"s1:0"}, None), (set(), "FOR 35  minutes")])
def test_forgotten_turns_leave_every_workspace_and_revert_still_works(studio, addresses, phrase):
    from hippo.cli.environment import load_home
    from hippo.forget.workspaces import scrub_dreams
    from hippo.redact.forgotten import Forgotten
    from hippo.settings.config import Workspace

    receipt = studio.corrected()
    assert b"for 35 minutes" in studio.kept_bytes()
    gone = Forgotten(phrase or "", addresses=frozenset(addresses))
    scrub_dreams(load_home(print), Workspace(studio.hippo.cwd, studio.hippo.cwd), gone)
    assert b"35 minutes" not in studio.kept_bytes() and b"MY-REASON" not in studio.kept_bytes()
    studio.hippo.run("revert", receipt)
    assert studio.note.read_text() == NOTE
