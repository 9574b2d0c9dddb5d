"""Personal notes between machines: no version is ever destroyed."""

import os
import shutil

import pytest
from archives import holders
from machines import contents, copy_new, in_turn, machine_maker, settles  # noqa: F401

from hippo.sync import notes
from hippo.sync.folder import NOTES, SyncFolder
from hippo.sync.versions import NoteVersion, new_version, note_of


@pytest.fixture
def pair(machine):
    """Two machines that share four notes."""
    a, b = machine("a"), machine("b")
    for name in ("glaze", "kiln", "rota", "work/deploy"):
        a.write(f"{name}.md", f"On {name}.")
    in_turn(a, b)
    return a, b


def folder_of(each):
    return SyncFolder(each.folder, each.key, "another", each.home.with_name("cache"))


def test_whatever_is_served_travels_byte_for_byte(machine):
    a, b = machine("a"), machine("b")
    served = {"login.md": b"password: Kq7vLm29xTz4\r\n", "a/style.mdc": b"\xff\xfex\0", "EMPTY.MD": b""}
    for name, data in {**served, "script.sh": b"x", ".hidden/note.md": b"x"}.items():
        a.write(name, data)
    a.sync()
    assert b.sync()["notes"] == 3 and contents(b.notes) == served


def test_an_edit_and_a_deletion_arrive_and_what_they_replace_is_kept(pair):
    a, b = pair
    a.write("glaze.md", "Edited.")
    (a.notes / "work/deploy.md").unlink()
    a.sync()
    shutil.rmtree(b.home / "note-versions")
    said = b.use().run("sync", b.folder).stderr
    assert b.texts() == a.texts() and {"On glaze.", "On work/deploy."} <= b.kept()
    assert str(b.home / "note-versions") in said and holders(b.home / "sync", "deploy") == []


def test_an_edit_back_to_an_earlier_text_and_a_note_that_is_put_back_arrive(pair):
    a, b = pair
    for text in ("Edited.", "On glaze.", None, "On glaze."):
        a.write("glaze.md", text) if text else (a.notes / "glaze.md").unlink()
        in_turn(a, b)
        assert a.texts().get("glaze.md") == b.texts().get("glaze.md") == text


def test_two_edits_are_both_kept_once_and_an_edit_outlasts_a_deletion(pair):
    a, b = pair
    b.folder = shutil.copytree(a.folder, a.folder.with_name("copy"))
    a.write("glaze.md", "Edited on a.")
    b.write("glaze.md", "Edited on b.")
    (a.notes / "kiln.md").unlink()
    b.write("kiln.md", "Still needed.")
    for _ in range(3):  # each settles the conflict before it learns that the other has
        in_turn(a, b)
        copy_new(a, b)
    assert a.texts() == b.texts() and len(a.texts()) == 5
    assert {"Edited on a.", "Edited on b.", "Still needed."} <= set(a.texts().values())
    next(a.notes.glob("glaze (conflict *).md")).unlink()
    b.folder = a.folder
    assert settles(a, b) and len(b.texts()) == 4


def test_a_copied_home_keeps_both_edits(pair):
    a, b = pair
    b.become(a.home)
    a.write("glaze.md", "On the desktop.")
    b.write("glaze.md", "On the laptop.")
    assert settles(a, b) and a.texts() == b.texts() and {"On the desktop.", "On the laptop."} <= set(a.texts().values())


@pytest.mark.parametrize("state", ["restored", "lost", "damaged"])
def test_a_restored_home_catches_up_and_undoes_nothing(hippo, pair, state):
    a, b = pair
    backup = shutil.copytree(a.home, hippo.scratch / "backup")
    a.write("glaze.md", "Edited.")
    a.write("new.md", "New.")
    (a.notes / "kiln.md").unlink()
    in_turn(a, b)
    expected = a.texts()
    a.become(backup)
    if state == "lost":
        shutil.rmtree(a.home / "sync")
    elif state == "damaged":
        for path in (a.home / "sync/notes.json", *a.home.glob("sync/*.cache")):
            path.write_text("{")
    assert settles(a, b) and a.texts() == b.texts() == expected


@pytest.mark.parametrize("left", [None, {}, {"new.md": "New."}, {"kiln.md": "On kiln."}])
def test_a_lost_folder_of_notes_is_filled_again(pair, left):
    a, b = pair
    expected = a.texts() | (left or {})
    shutil.rmtree(b.notes)
    if left is not None:
        b.notes.mkdir()
    for name, text in (left or {}).items():
        b.write(name, text)
    b.sync()
    assert "--notes-deleted" in b.warnings and settles(a, b) and a.texts() == b.texts() == expected


def test_all_notes_can_be_deleted_on_purpose_and_so_can_the_only_one(pair):
    a, b = pair
    shutil.rmtree(b.notes)
    b.write("only.md", "Only.")
    b.sync(notes_deleted=True)
    a.sync()
    assert a.texts() == {"only.md": "Only."}
    (a.notes / "only.md").unlink()
    assert settles(a, b) and a.texts() == b.texts() == {}


def test_a_new_sync_folder_carries_on_where_the_lost_one_ended(pair):
    a, b = pair
    a.write("glaze.md", "Edited.")
    (a.notes / "kiln.md").unlink()
    a.sync()
    expected = a.texts()
    shutil.rmtree(a.folder)
    assert settles(b, a) and a.texts() == b.texts() == expected


@pytest.mark.parametrize("name", ["work", "glaze.md"])
def test_a_link_is_followed_and_stays_a_link_and_a_dangling_one_deletes_nothing(hippo, pair, name):
    a, b = pair
    target = (a.notes / name).rename(hippo.scratch / name)
    (a.notes / name).symlink_to(target)
    note = name if target.is_file() else "work/deploy.md"
    b.write(note, "Edited.")
    in_turn(a, b, a)
    assert (a.notes / name).is_symlink() and (a.notes / note).read_text() == "Edited."
    away = target.rename(hippo.scratch / "away")
    b.write(note, "Edited again.")
    in_turn(a, b, a)
    assert b.texts()[note] == "Edited again." and not target.exists() and note in a.warnings
    away.rename(target)
    assert settles(a, b) and (a.notes / note).read_text() == "Edited again." and len(b.texts()) == 4


def test_a_link_that_is_removed_deletes_nothing(hippo, pair):
    a, b = pair
    (a.notes / "work").symlink_to((a.notes / "work").rename(hippo.scratch / "work"))
    a.sync()
    (a.notes / "work").unlink()
    assert settles(a, b) and len(b.texts()) == 4


def test_a_note_that_cannot_be_read_is_neither_deleted_nor_replaced(pair):
    a, b = pair
    (a.notes / "glaze.md").unlink()
    os.mkfifo(a.notes / "glaze.md")
    b.write("glaze.md", "Edited.")
    in_turn(a, b, a)
    assert "glaze.md" in a.warnings and (a.notes / "glaze.md").is_fifo() and b.texts()["glaze.md"] == "Edited."


def test_renames_of_case_or_unicode_form_arrive(machine):
    a, b = machine("a"), machine("b")
    renames = {"Deploy.md": "deploy.md", "caf\xe9.md": "cafe\u0301.md", "Work/x.md": "work/x.md"}
    for name in renames:
        a.write(name, f"On {name}")
    in_turn(a, b)
    for old, new in renames.items():
        os.renames(a.notes / old, a.notes / new)
    assert settles(a, b) and b.texts() == a.texts() and sorted(os.listdir(b.notes)) == sorted(os.listdir(a.notes))


def test_two_names_that_differ_only_in_case_lose_nothing_where_case_is_ignored(machine, monkeypatch):
    linux, mac = machine("linux"), machine("mac")
    linux.write("Deploy.md", "Upper.")
    linux.write("deploy.md", "Lower.")
    linux.sync()
    lstat = os.lstat

    def blind(path, **options):
        return lstat(mac.notes / "Deploy.md" if path == mac.notes / "deploy.md" else path, **options)

    monkeypatch.setattr(os, "lstat", blind)
    in_turn(mac, linux, mac, linux)
    assert mac.texts() == {"Deploy.md": "Upper."} and "Lower." in mac.kept() and "another case" in mac.warnings
    assert len(linux.texts()) == 2


@pytest.mark.parametrize("theirs", ["Theirs.", None])
def test_a_note_that_is_edited_while_sync_runs_stays(pair, monkeypatch, theirs):
    a, b = pair
    a.write("glaze.md", theirs) if theirs else (a.notes / "glaze.md").unlink()
    a.sync()
    keep = notes.keep_version
    with monkeypatch.context() as patch:
        patch.setattr(notes, "keep_version", lambda *args: (b.write("glaze.md", "Just typed."), keep(*args)))
        b.sync()
    assert "changed while sync ran" in b.warnings
    assert settles(b, a) and a.texts() == b.texts() and {"Just typed.", theirs or "On kiln."} <= set(a.texts().values())


def test_a_ban_clears_earlier_versions_and_leaves_current_notes(pair):
    a, b = pair
    a.write("glaze.md", "Celadon, for zanzibarq.")
    a.write("zanzibarq/plan.md", "A plan.")
    a.write("kiln.md", "Still zanzibarq.")
    in_turn(a, b)
    a.write("glaze.md", "Celadon.")
    shutil.rmtree(a.notes / "zanzibarq")
    a.forget(phrase="zanzibarq")
    assert settles(a, b) and "Celadon, for [redacted:forgotten]." in b.kept()
    for each in pair:
        assert holders(each.home, "zanzibarq") == ["notes/kiln.md"] and not list(each.home.rglob("*zanzibarq*"))
    versions = map(NoteVersion.of, folder_of(a).records(NOTES))
    assert [it.name for it in versions if b"zanzibarq" in it.name.encode() + (it.data or b"")] == ["kiln.md"]


def test_the_folder_cannot_make_hippo_write_elsewhere(hippo, machine):
    a = machine("a")
    a.sync()
    names = ["../up.md", f"{hippo.cwd}/absolute.md", "a/../../up.md", ".git/hook.md", "nul\0.md", "", "script.sh"]
    folder_of(a).add(NOTES, [new_version(note_of(name), name, b"x", ()).record() for name in names])
    mine = hippo.write("mine.txt", "mine")
    (a.folder / f"{'0' * 32}.hippo").symlink_to(mine)
    assert a.sync()["notes"] == 0 and mine.read_text() == "mine" and list(hippo.scratch.rglob("*.md")) == []
