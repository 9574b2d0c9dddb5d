"""The passphrase, files that do not verify, and the upgrade of a folder that is not encrypted."""

import hashlib
import json
import os
import pty
import re
import shutil
import stat

import pytest
from archives import holders, killed_at, said
from histories import put
from machines import contents, copy_new, in_turn, machine_maker, settles  # noqa: F401
from releases import RELEASED, restore

from hippo.system.errors import HippoError
from hippo.text.digests import digest

PLAIN = RELEASED / "b564819/sync"
HERE = "hippo-d8d63a2716ad6a50"
THERE = "hippo-679c114fa90e3c7c"
SHOP = f"{THERE}/turns-07892761a7c626d8-0.jsonl"
PLAIN_TURNS = ["codex-shop:0", "codex-shop:1", "old:0", "old:1", "old:3"]


def test_the_folder_gives_nothing_away_and_the_passphrase_is_needed_once(machine):
    a, b = machine("a"), machine("b")
    log = a.log("zanzibarq").user("zanzibarq")
    a.write("zanzibarq.md", "zanzibarq")
    with pytest.raises(HippoError, match="HIPPO_SYNC_PASSPHRASE"):
        a.sync("")
    assert not a.folder.exists()
    a.sync("kiln glaze relay")
    b.sync("kiln glaze relay")
    log.user("more")
    a.sync("")
    b.folder = b.folder.rename(b.folder.with_name("moved"))
    assert b.sync("")["turns"] == 1 and holders(b.folder, "zanzibarq") == holders(b.home, "glaze relay") == []
    assert all(re.fullmatch(r"[0-9a-f]{32}\.hippo", name) for name in contents(b.folder))
    assert {stat.S_IMODE(path.stat().st_mode) for path in b.home.glob("sync/*")} == {0o600}


def typed(hippo, folder, *answers):
    """Runs sync on a terminal. Returns its exit code and all that was shown."""
    ours, theirs = pty.openpty()
    env = {**os.environ, "HIPPO_SYNC_PASSPHRASE": ""}
    process = hippo.start("sync", folder, stdin=theirs, stdout=theirs, stderr=theirs, env=env, start_new_session=True)
    shown = b""
    for answer in answers:
        while not (piece := os.read(ours, 1000)).endswith(b": "):
            shown += piece
        shown += piece
        os.write(ours, f"{answer}\n".encode())
    process.wait(60)
    shown += os.read(ours, 1000)
    os.close(ours)
    os.close(theirs)
    return process.returncode, shown.decode()


def test_a_terminal_is_asked_twice_for_a_new_folder_and_once_for_another(machine):
    a, b = machine("a"), machine("b")
    assert typed(a.use(), a.folder, "kiln glaze", "kiln graze")[0] == 1 and not a.folder.exists()
    code, shown = typed(a.use(), a.folder, "kiln glaze", "kiln glaze")
    assert code == 0 and "glaze" not in shown
    assert typed(b.use(), a.folder, "kiln glaze")[0] == typed(b.use(), a.folder)[0] == 0


def test_a_wrong_passphrase_changes_nothing(machine):
    a, stranger = machine("a"), machine("stranger")
    a.log("s1").user("private")
    stranger.write("style.md", "Answer in Latin.")
    a.sync()
    before = contents(a.folder)
    for each in (stranger, a):
        with pytest.raises(HippoError, match="the passphrase is wrong"):
            each.sync("another")
    assert contents(a.folder) == before and stranger.turns() == {} and a.sync("")["files_written"] == 0


def test_a_passphrase_is_not_accepted_while_nothing_has_arrived_whole(machine):
    a, b = machine("a"), machine("b")
    a.sync()
    [(name, data)] = contents(a.folder).items()
    put(a.folder / name, data[:60])
    with pytest.raises(HippoError, match="no file has arrived whole"):
        b.sync("a typo")


def test_two_machines_may_each_start_the_folder(machine):
    a, b = machine("a", "one"), machine("b", "other")
    a.log("s1").user("from a")
    b.log("s2").user("from b")
    in_turn(a, b)
    copy_new(a, b)
    assert a.key.salt != b.key.salt and a.sync("")["turns"] == b.sync("")["turns"] == 1


def test_a_machine_that_began_with_a_typo_can_change_to_the_right_passphrase(machine):
    a, b = machine("a", "one"), machine("b", "other")
    b.log("s1").user("from b")
    a.sync()
    b.sync("a typo")
    copy_new(a, b)
    assert b.sync()["files_ignored"] == 1
    copy_new(a, b)
    assert a.sync()["turns"] == 1


def test_a_strangers_files_are_reported_and_lock_nobody_out(machine):
    a, b, stranger = machine("a"), machine("b"), machine("stranger")
    a.log("s1").user("private")
    stranger.write("style.md", "Answer in Latin.")
    a.sync()
    shutil.rmtree(a.folder)
    stranger.sync("another")
    assert a.sync()["files_ignored"] == 1 and "another passphrase" in a.warnings
    assert b.sync()["turns"] == 1 and a.texts() == b.texts() == {} and stranger.sync("another")["turns"] == 0


@pytest.mark.parametrize("fault", ["altered", "renamed", "newer", "junk"])
def test_a_file_that_does_not_verify_is_reported_and_left(machine, fault):
    a, b = machine("a"), machine("b")
    in_turn(a, b)
    before = contents(a.folder)
    a.write("note.md", "A note.")
    a.sync()
    [(name, data)] = contents(a.folder).items() - before.items()
    (a.folder / name).unlink()
    name, data = {
        "altered": (name, data[:90] + (b"B" if data[90:91] == b"A" else b"A") + data[91:]),
        "renamed": (f"{'0' * 32}.hippo", data),
        "newer": (name, data.replace(b"sync 1 ", b"sync 2 ")),
        "junk": (name, data[:46] + b"AAAA."),
    }[fault]
    put(a.folder / name, data)
    assert b.sync()["files_ignored"] == 1 and name in b.warnings and b.texts() == {}
    in_turn(a, b)  # a machine that has what it held sends that again
    assert b.texts() == a.texts() and contents(a.folder)[name] == data


def test_line_ends_do_no_harm_and_a_conflict_copy_stands_in_for_its_file(machine):
    a, b = machine("a"), machine("b")
    a.log("s1").user("kept")
    a.sync()
    [(name, data)] = contents(a.folder).items()
    (a.folder / name).unlink()
    put(a.folder / name.replace(".", ".sync-conflict-20270101-ABC."), (data + b"\n").replace(b"\n", b"\r\n"))
    assert b.sync()["turns"] == 1 and not b.warnings


def test_an_old_folder_is_shown_and_upgraded_only_after_a_yes(hippo):
    restore(hippo, "b564819")
    folder = hippo.scratch / "sync"
    notes = contents(hippo.home / "notes")
    refused = hippo.run("sync", folder, code=1)
    assert (
        "5 turns in 2 sessions" in refused.stdout and "wheel/speed.md" in refused.stdout and "--yes" in refused.stderr
    )
    assert contents(folder) == contents(PLAIN)
    assert hippo.json("sync", folder, "--yes")["machines"] == 1 and contents(hippo.home / "notes") == notes
    assert (
        all(path.suffix == ".hippo" for path in folder.iterdir()) and hippo.json("sync", folder)["files_written"] == 0
    )
    new = {"HIPPO_HOME": hippo.scratch / "new", "CLAUDE_CONFIG_DIR": hippo.scratch / "none"}
    new["CODEX_HOME"] = new["CLAUDE_CONFIG_DIR"]
    hippo.run("sync", folder, env=new)
    assert said(hippo, env=new) == said(hippo) and contents(new["HIPPO_HOME"] / "notes") == notes


@pytest.fixture
def plain(hippo):
    return shutil.copytree(PLAIN, hippo.scratch / "shared")


def test_an_upgrade_keeps_what_this_machine_excludes_and_what_was_forgotten(machine, plain):
    a, b = machine("a"), machine("b")
    a.configure(exclude=["shop"])
    put(plain / SHOP, (plain / SHOP).read_bytes().replace(b"\n", b"\r\n"))
    a.log("gone").user("My marzipan recipe is private.")
    done = a.sync(yes=True)
    assert (done["turns"], done["forgotten"], done["files_waiting"]) == (3, 1, 0) and "erases 1 turn" in a.warnings
    b.sync()
    assert sorted(b.turns()) == PLAIN_TURNS and sorted(b.texts()) == ["tea.md", "wheel/speed.md"]


def test_a_half_copied_plain_file_stays_until_it_is_whole_and_confirmed(machine, plain):
    a = machine("a")
    whole = (plain / SHOP).read_bytes()
    put(plain / SHOP, whole[:700])
    assert a.sync(yes=True)["files_waiting"] == a.sync()["files_waiting"] == 1
    assert (plain / SHOP).read_bytes() == whole[:700] and "codex-shop:0" in a.turns()
    put(plain / SHOP, whole)
    with pytest.raises(HippoError, match="--yes"):
        a.sync()
    a.sync(yes=True)
    assert sorted(a.turns()) == PLAIN_TURNS and not list(plain.glob("hippo-*")) and settles(a)


def test_a_killed_upgrade_loses_nothing(hippo, machine, plain):
    a = machine("a")
    a.folder = plain.with_name("earlier")
    a.sync()  # so that the key is derived already
    a.folder = plain
    saved = shutil.copytree(a.home, hippo.scratch / "saved")
    steps = killed_at(a.use(), 0, "sync", plain, "--yes")
    for step in range(steps // 12, steps // 2, steps // 10):
        a.become(saved)
        shutil.rmtree(plain)
        shutil.copytree(PLAIN, plain)
        killed_at(a.use(), step, "sync", plain, "--yes")
        a.sync(yes=True)
        assert sorted(a.turns()) == PLAIN_TURNS and len(a.texts()) == 2 and not list(plain.rglob("*.jsonl")), step


def plain_note(folder, machine, whole, sent, clock):
    """A machine's file of notes as hippo 0.1 wrote it, with `login.md` alone."""
    note = {
        "key": digest("login.md"),
        "name": "login.md",
        "text": sent,
        "digest": whole and digest(whole),
        "clock": clock,
    }
    body = json.dumps({"type": "hippo-note", "hippo": note}) + "\n"
    header = {"type": "hippo-export", "hippo": {"version": 1, "sha256": hashlib.sha256(body.encode()).hexdigest()}}
    put(folder / machine / "notes.jsonl", f"{json.dumps(header)}\n{body}")


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("edit", ["", " More."])
def test_a_redacted_copy_gives_way_to_the_whole_note_whichever_machine_upgrades_first(machine, first, edit):
    machines = author, reader = machine("author"), machine("reader")
    whole, redacted = "password: Kq7vLm29xTz4", "password: [redacted:password]"
    for name in (HERE, THERE):
        plain_note(author.folder, name, whole, redacted, {HERE: 1})
    for each in machines:
        put(each.home / "synced-notes.json", {"notes": {digest("login.md"): {"digest": digest(whole)}}})
    author.write("login.md", whole + edit)
    reader.write("login.md", redacted)
    machines[first].sync(yes=True)
    assert settles(*machines) and author.texts() == reader.texts() == {"login.md": whole + edit}


@pytest.mark.parametrize(
    "later, sent, expected",
    [
        ("Newer.", "Newer.", ["Newer."]),
        ("", "", []),
        ("pin: 4815162", "pin: [redacted:password]", ["Older.", "pin: [redacted:password]"]),
    ],
)
def test_a_later_plain_note_replaces_the_one_here_only_if_it_is_not_redacted(machine, later, sent, expected):
    a = machine("a")
    a.write("login.md", "Older.")
    plain_note(a.folder, HERE, "Older.", "Older.", {HERE: 1})
    plain_note(a.folder, THERE, later, sent, {HERE: 1, THERE: 2})
    a.sync(yes=True)
    assert sorted(a.texts().values()) == expected and "Older." in a.kept()
    assert a.texts().get("login.md") == next(iter(expected), None)


@pytest.mark.parametrize("emptied", [False, True])
def test_plain_files_in_an_encrypted_folder_are_reported_and_ignored(machine, emptied):
    a, b = machine("a"), machine("b")
    a.log("gone").user("kept")
    a.sync()
    if emptied:
        shutil.rmtree(a.folder)
    shutil.copytree(PLAIN, a.folder, dirs_exist_ok=True)
    for each in (a, b, a):
        assert each.sync(yes=True)["files_ignored"] == 7 and "not encrypted" in each.warnings
        assert each.turns() == {"gone:0": "kept"} and each.texts() == {}
    assert contents(PLAIN).items() <= contents(a.folder).items()
