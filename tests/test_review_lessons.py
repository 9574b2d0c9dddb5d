"""Deciding on a lesson: where it goes, when it is then served, and that a no stays a no."""

import json
import os
import pty
import subprocess

import pytest
from archives import holders
from histories import put
from lessons import AGAIN, FIRST, LINT, Pupil, lesson


@pytest.fixture
def pupil(hippo):
    return Pupil(hippo)


def accept(pupil, *args):
    (accepted,) = pupil.hippo.json("review", "accept", *args)["accepted"]
    return pupil.hippo.cwd / accepted["note"], accepted["receipt"]


def opening(hippo, folder=None):
    event = {"hook_event_name": "SessionStart", "session_id": "new", "cwd": str(folder or hippo.cwd)}
    return hippo.run("hook", input=json.dumps(event), cwd=folder).stdout


def test_an_accepted_lesson_opens_each_conversation_and_revert_takes_it_back(pupil):
    note, receipt = accept(pupil, pupil.proposed())
    text = note.read_text()
    assert note.parent.name == "notes" and "s1:0" in text and "s2:0" in text
    assert FIRST[1] not in text and AGAIN[1] not in text
    assert LINT in opening(pupil.hippo)
    pupil.hippo.run("revert", receipt)
    assert not note.exists()


def test_forget_takes_the_name_of_a_reverted_note_out_of_its_receipt(pupil):
    _, receipt = accept(pupil, pupil.proposed(title="Linter first"))
    pupil.hippo.run("revert", receipt)
    pupil.hippo.run("forget", "--phrase", "linter", "--yes")
    assert holders(pupil.hippo.cwd, "linter") == []
    assert receipt in pupil.hippo.run("revert").stdout


def test_a_lesson_about_certain_files_is_served_with_them(pupil):
    accept(pupil, pupil.proposed(scope="db/**"))
    assert LINT not in opening(pupil.hippo)
    assert LINT in pupil.hippo.run("context", "--path", "db/001.sql").stdout


def test_the_person_may_change_the_wording_and_the_scope(pupil):
    note, _ = accept(pupil, pupil.proposed(), "--text", "Format Go files.", "--scope", "*.go")
    assert '["*.go"]' in note.read_text() and "Format Go files." in note.read_text()
    assert "lint" not in note.read_text().lower()


def test_a_personal_lesson_is_served_elsewhere_and_stays_out_of_the_repository(pupil):
    hippo = pupil.hippo
    note, receipt = accept(pupil, pupil.proposed(), "--to", "personal")
    assert note.parent == hippo.home / "notes" and list((hippo.cwd / "notes").iterdir()) == [pupil.note]
    other = hippo.scratch / "other"
    other.mkdir()
    hippo.run("init", cwd=other)
    assert LINT in opening(hippo, other)
    hippo.run("revert", receipt)
    assert not note.exists()


def test_a_personal_lesson_can_be_reverted_after_a_forget_has_changed_its_receipt(pupil):
    hippo = pupil.hippo
    old = "Never lint the tangerine build."
    note = put(hippo.home / "notes/lint.md", f"# Linting\n\n{old}\n")
    note, receipt = accept(pupil, pupil.proposed(note=str(note), contradicts=True, old=old))
    assert old not in note.read_text()
    hippo.run("forget", "--phrase", "tangerine", "--yes")
    assert hippo.run("revert", receipt).stderr == ""
    assert note.read_text() == "# Linting\n\n[forgotten]\n"


@pytest.mark.parametrize(("name", "before"), [("AGENTS.md", None), ("CLAUDE.md", b"# Rules\r\n\r\nBe brief.\r\n")])
def test_a_lesson_may_join_an_agents_instructions(pupil, name, before):
    if before:
        pupil.hippo.write(name, before)
    note, receipt = accept(pupil, pupil.proposed(scope=["db/**"]), "--to", name)
    assert note.name == name and f"- For `db/**`: {LINT} <!-- hippo show: s1:0 s2:0 -->" in note.read_text()
    pupil.hippo.run("revert", receipt)
    assert (note.read_bytes() if note.exists() else None) == before


def test_an_unknown_place_or_a_link_out_is_refused_and_the_lesson_stays(pupil):
    hippo, item = pupil.hippo, pupil.proposed()
    (hippo.scratch / "outside.md").write_text("Mine.\n")
    (hippo.cwd / "AGENTS.md").symlink_to(hippo.scratch / "outside.md")
    assert "one of note, AGENTS.md" in hippo.run("review", "accept", item, "--to", "../x.md", code=1).stderr
    assert "leads out" in hippo.run("review", "accept", item, "--to", "AGENTS.md", code=1).stderr
    assert len(pupil.pending()) == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"note": "notes/Git.md", "contradicts": True, "old": "Skip the linter"},
        {"note": "notes/Git.md", "contradicts": True},
        {"contradicts": "notes/Git.md"},
    ],
)
def test_a_lesson_that_contradicts_a_note_is_a_change_to_it(pupil, fields):
    before = "# Git\n\nSign your tags. Skip the linter, as it is slow. Rebase often.\n"
    note = pupil.hippo.write("notes/Git.md", before)
    item = pupil.proposed(**fields)
    assert "-Sign your tags. Skip the linter" in pupil.pending()[0]["diff"]
    _, receipt = accept(pupil, item)
    assert note.read_text() == f"# Git\n\nSign your tags. {LINT} <!-- hippo show: s1:0 s2:0 --> Rebase often.\n"
    pupil.hippo.run("revert", receipt)
    assert note.read_text() == before


@pytest.mark.parametrize("decision", ["reject", "revert", "none"])
@pytest.mark.parametrize("words", [{}, {"title": "Linting", "text": "Before every commit, always run the linter."}])
def test_a_lesson_is_not_proposed_twice_even_in_other_words_with_new_evidence(pupil, decision, words):
    item = pupil.proposed()
    if decision == "reject":
        pupil.hippo.run("review", "reject", item)
    elif decision == "revert":
        pupil.hippo.run("revert", accept(pupil, item)[1])
    pupil.session("s3").user("lint it first, please")
    pupil.replies(lesson(("s3:0", "lint it first"), stated=True, **words))
    assert [outcome["status"] for outcome in pupil.learn()["lessons"]] == ["known"]
    assert "(settled) Lint first" in pupil.prompts()[0]
    assert len(pupil.pending()) == (decision == "none")


@pytest.mark.parametrize(
    ("keys", "path", "holds"),
    [
        ("a\n\n", "notes/lint-first.md", '"**"'),
        ("a\nr\ndb/**\n", "notes/lint-first.md", "db/**"),
        ("a\nc\n", "CLAUDE.md", LINT),
    ],
)
def test_a_terminal_asks_where_it_goes(pupil, keys, path, holds):
    pupil.proposed()
    ours, theirs = pty.openpty()
    os.write(ours, keys.encode())
    command = [*pupil.hippo.argv, "review"]
    subprocess.run(command, cwd=pupil.hippo.cwd, stdin=theirs, stdout=theirs, timeout=60, check=True)
    os.close(ours)
    os.close(theirs)
    assert holds in (pupil.hippo.cwd / path).read_text()


def test_a_rejected_lesson_is_known_by_its_quotes_even_if_all_is_read_again(pupil):
    pupil.hippo.run("review", "reject", pupil.proposed())
    (pupil.hippo.cwd / ".hippo/learn/state.json").unlink()
    pupil.replies(lesson(title="Style", text="Static checks come first."))
    assert [outcome["status"] for outcome in pupil.learn()["lessons"]] == ["known"]
