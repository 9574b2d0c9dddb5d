"""Turns and forgetting between machines, through a folder that is copied late, in part and in any order."""

import json
import os
import random
import shutil

import pytest
from archives import holders, killed_at
from histories import put
from machines import contents, copy_new, in_turn, machine_maker, settles  # noqa: F401
from test_projects import clone, repository

from hippo.sync.encryption import NotWhole
from hippo.sync.folder import open_file


def titled(log, title):
    return log.append({"type": "ai-title", "sessionId": log.session, "aiTitle": title})


def titles(each):
    return {session["session"]: session["title"] for session in each.exported("session")}


def test_turns_arrive_at_their_addresses_and_only_what_is_new_is_written(machine):
    a, b = machine("a"), machine("b")
    log = titled(a.log("long"), "The title")
    for number in range(250):
        log.user(f"turn {number}")
    a.log("short").user("password = hunter2hunter2")
    assert "wrote 1 file." in a.use().run("sync", a.folder).stdout
    assert b.sync()["turns"] == 251 and a.turns() == b.turns() and titles(b)["long"] == "The title"
    assert a.sync()["machines"] == 1
    in_turn(b)

    def stamps():
        return {path: path.stat().st_mtime_ns for top in (a.folder, a.home / "sync") for path in top.iterdir()}

    before = stamps()
    in_turn(a, b)
    assert stamps() == before and len(contents(a.folder)) == 2
    log.user("one more")
    assert (a.sync()["files_written"], b.sync()["turns"]) == (1, 1)
    assert b.use().hits("one more", "--words")[0]["ordinal"] == 250
    assert "password" in a.decrypted() and "hunter2" not in a.decrypted()


@pytest.mark.parametrize("target", [{"phrase": "zanzibarq"}, {"session": "secret"}])
def test_what_one_machine_forgets_is_gone_from_all_and_from_the_folder(hippo, machine, target):
    a, b = machine("a"), machine("b")
    titled(a.log("secret").user("about zanzibarq"), "Zanzibarq")
    a.log("kept").user("harmless")
    hippo.write(".hippo/hippo.toml", "")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "secret", "cwd": str(hippo.cwd)}
    in_turn(a, b)
    old = contents(a.folder)
    b.forget(**target)
    a.use().run("hook", "--deadline=0", input=json.dumps({**event, "prompt": "about zanzibarq"}))
    assert holders(hippo.cwd, "zanzibarq")
    for name, data in old.items():
        put(a.folder / name.replace(".hippo", " (conflicted copy).hippo"), data)
    b.sync()
    assert "zanzibarq" not in b.decrypted()  # though the machine that sent it has not synced since
    assert a.sync()["forgotten"] == 1
    for name, data in old.items():  # a late copy of the files as they were
        put(a.folder / name, data)
    assert settles(b, a) and a.turns() == b.turns() == {"kept:0": "harmless"}
    assert [holders(folder, "zanzibarq") for folder in (a.home, b.home, hippo.cwd)] == [[]] * 3
    assert "zanzibarq" not in a.decrypted() and a.decrypted().count("harmless") == 1


def test_a_ban_travels_and_so_does_its_end(machine):
    a, b = machine("a"), machine("b")
    a.log("s1").user("about zanzibarq")
    log = b.log("s2").user("draft the zanzibarq letter")
    b.sync()
    a.forget(phrase="zanzibarq")
    in_turn(a, b)
    assert a.turns() == b.turns() == {"s2:0": "draft the [redacted:forgotten] letter"}
    assert "zanzibarq" not in a.decrypted()
    a.forget(phrase="zanzibarq", lift=True)
    in_turn(a, b)
    log.user("zanzibarq is public")
    assert settles(b, a) and a.turns()["s2:1"] == "zanzibarq is public"


def test_a_forgotten_branch_name_goes_from_all_and_does_not_return(machine):
    a, b = machine("a"), machine("b")
    log = a.log("kept", gitBranch="zanzibarq-merger").user("harmless")
    in_turn(a, b)
    b.forget(phrase="zanzibarq")
    in_turn(b, a)
    log.user("still harmless")
    in_turn(a, b)
    assert a.turns() == b.turns() == {"kept:0": "harmless", "kept:1": "still harmless"}
    assert holders(a.home, "zanzibarq") == holders(b.home, "zanzibarq") == [] and "zanzibarq" not in a.decrypted()


def test_a_machine_clears_a_file_whose_other_turns_it_excludes_and_loses_none(machine):
    retired, b, c = machine("retired"), machine("b"), machine("c")
    retired.log("open", cwd="/srv/open").user("about zanzibarq")
    titled(retired.log("bank", cwd="/srv/bank").user("the ledger").user("the zanzibarq ledger"), "Books")
    b.configure(exclude=["bank"])
    in_turn(retired, b)
    b.forget(phrase="zanzibarq")
    b.sync()
    assert "zanzibarq" not in b.decrypted() and holders(b.home, "ledger") == holders(b.home, "books") == []
    c.sync()
    assert c.turns() == {"bank:0": "the ledger", "bank:1": "the [redacted:forgotten] ledger"}


def test_exclude_holds_in_both_directions(hippo, machine):
    a, b = machine("a"), machine("b")
    repository(hippo.cwd)
    a.log("cloned", cwd=clone(hippo, "at-another-path")).user("of the excluded repository")
    titled(a.log("late", cwd="/srv/bank").user("excluded later"), "Excluded later")
    a.log("open", cwd="/srv/open").user("for all")
    a.sync()
    a.configure(exclude=["bank"])
    b.configure(exclude=[str(hippo.cwd)])
    in_turn(a, b)
    assert list(b.turns()) == ["open:0"] and "excluded later" not in a.decrypted()
    b.configure()
    assert b.sync()["turns"] == 1
    assert [each["session"] for each in b.use().json("sessions", "--here")["sessions"]] == ["cloned"]


def test_an_excluded_projects_earlier_path_and_adopted_folders_are_not_published(hippo, machine):
    a = machine("a")
    repository(hippo.cwd)
    earlier = clone(hippo, "earlier")
    a.log("moved", cwd=earlier).user("confidential")
    a.log("adopted", cwd="/gone/a").user("confidential")
    a.log("open", cwd="/srv/open").user("for all")
    a.sync()
    shutil.rmtree(earlier)
    a.use().run("projects", "adopt", "--yes", "/gone/a")
    a.configure(exclude=[str(hippo.cwd)])
    a.sync()
    assert "confidential" not in a.decrypted() and "for all" in a.decrypted()


def test_a_new_exclude_leaves_other_machines_turns_and_a_copied_home_does_not_fight_it(machine):
    retired, b, copy, c = machine("retired"), machine("b"), machine("copy"), machine("c")
    retired.log("theirs", cwd="/srv/bank").user("only copy")
    b.log("ours", cwd="/srv/bank").user("held twice")
    in_turn(retired, b)
    copy.become(b.home)
    b.configure(exclude=["bank"])
    b.sync()
    assert "only copy" in b.decrypted() and "held twice" not in b.decrypted()
    assert settles(copy, b) and c.sync()["turns"] == 2


def test_a_new_pattern_reaches_the_folder_but_no_other_machines_stored_text(machine):
    a, b, c = machine("a"), machine("b"), machine("c")
    titled(a.log("s1").user("ticket ACME-77"), "On ACME-77")
    in_turn(a, b)
    a.configure(redact=[r"ACME-\d+"])
    in_turn(a, c)
    assert c.turns() == {"s1:0": "ticket [redacted:custom]"} and holders(c.home, "ACME") == []
    assert settles(a, b, c) and b.turns() == {"s1:0": "ticket ACME-77"} and titles(b) == {"s1": "On ACME-77"}


def test_the_title_of_a_session_that_is_partly_excluded_is_not_taken(machine):
    a, b = machine("a"), machine("b")
    b.configure(exclude=["bank"])
    log = a.log("s1", cwd="/srv/bank").user("the ledger")
    in_turn(a, b)
    log.cwd = "/srv/open"
    titled(log.user("for all"), "The ledger")
    in_turn(a, b)
    assert b.turns() == {"s1:1": "for all"} and holders(b.home, "ledger") == []


def test_a_title_waits_for_turns_that_come_late(machine):
    a, b = machine("a"), machine("b")
    log = a.log("s1").user("first")
    a.sync()
    late = contents(a.folder)
    titled(log.user("second"), "Both")
    a.sync()
    for name, data in late.items():
        put(a.folder / name, data[:-9])
    assert b.sync()["files_waiting"] == 1 and "had not arrived whole" in b.warnings
    for name, data in late.items():
        put(a.folder / name, data)
    b.sync()
    assert b.turns() == a.turns() and titles(b) == {"s1": "Both"}


def test_a_session_that_went_on_on_two_machines_is_in_the_folder_once(machine):
    a, b = machine("a"), machine("b")
    log = titled(a.log("s1").user("begun"), "Title")
    in_turn(a, b)
    log.user("went on here")
    b.log("s1", name="resumed.jsonl", start="2026-03-02T09:00:00").user("went on there")
    assert settles(a, b) and a.turns() != b.turns() and sorted(a.turns().values()) == sorted(b.turns().values())
    assert a.decrypted().count("went on") == 2


def test_machines_that_fill_a_new_folder_at_once_leave_one_copy(machine):
    retired, a, b, c = machine("retired"), machine("a"), machine("b"), machine("c", "new-a")
    retired.log("s1").user("of a retired machine")
    in_turn(retired, a, b)
    a.folder = a.folder.with_name("new-a")
    b.folder = b.folder.with_name("new-b")
    in_turn(a, b)
    copy_new(a, b)
    in_turn(a, b)
    shared = contents(a.folder).keys() & contents(b.folder).keys()
    assert all(contents(a.folder)[name] == contents(b.folder)[name] for name in shared)  # git would see no conflict
    assert a.decrypted().count("of a retired machine") == 1 and c.sync()["turns"] == 1


def test_a_restored_archive_takes_back_its_own_turns_and_what_it_forgot(hippo, machine):
    a, b = machine("a"), machine("b")
    log = a.log("s1").user("zero").user("dropped")
    a.sync()
    backup = shutil.copy(a.home / "archive.sqlite", hippo.scratch / "backup")
    log.user("two")
    a.forget(phrase="dropped")
    a.sync()
    log.path.unlink()
    shutil.copy(backup, a.home / "archive.sqlite")
    in_turn(a, b)
    assert a.turns() == b.turns() == {"s1:0": "zero", "s1:2": "two"}


def test_ones_own_half_copied_file_is_waited_for(machine):
    a = machine("a")
    log = a.log("s1").user("the only copy")
    a.sync()
    log.path.unlink()
    for path in a.home.glob("archive.*"):
        path.unlink()
    [(name, data)] = contents(a.folder).items()
    put(a.folder / name, data[:-20])
    assert a.sync()["files_waiting"] == 1 and contents(a.folder)[name] == data[:-20]
    put(a.folder / name, data)
    assert a.sync()["turns"] == 1


def test_a_killed_sync_is_finished_by_the_next(hippo, machine):
    a, b = machine("a"), machine("b")
    a.log("of-a").user("kept").user("dropped")
    b.log("of-b").user("from b")
    for name in ("edited", "deleted", "both"):
        a.write(f"{name}.md", name)
    in_turn(a, b)
    a.log("new").user("newer")
    a.write("edited.md", "edited again")
    a.write("both.md", "on a")
    (a.notes / "deleted.md").unlink()
    a.sync()
    b.write("both.md", "on b")
    b.forget(phrase="dropped")
    saved = {each: shutil.copytree(each, hippo.scratch / "saved" / each.name) for each in (b.home, b.folder)}
    steps = killed_at(b.use(), 0, "sync", b.folder)
    for step in [*range(steps - 3, steps - 45, -7), *range(steps - 45, 10, -steps // 4)]:
        for folder, copy in saved.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder)
        killed_at(b.use(), step, "sync", b.folder)
        b.sync()
        assert b.turns() == {"of-a:0": "kept", "new:0": "newer", "of-b:0": "from b"}, step
        notes = sorted(text for name, text in b.texts().items() if name.endswith(".md"))
        assert notes == ["edited again", "on a", "on b"] and "deleted" in b.kept(), step
        assert holders(b.home, "dropped") == [] and "dropped" not in b.decrypted() and "kept" in b.decrypted(), step


def carry(draw, source, target, *, faithfully=False):
    """Copies one machine's folder towards another, as a poor connection would. It carries no deletions."""
    for name, data in sorted(contents(source.folder).items()):
        copy = target.folder / name
        fate = "whole" if faithfully else draw.choice(["whole", "whole", "whole", "late", "half", "conflict"])
        if not data.endswith(b".") or (copy.exists() and copy.read_bytes() == data) or fate == "late":
            continue
        if fate == "conflict":
            put(copy.with_stem(f"{name[:32]}.sync-conflict-1"), data)
        else:
            put(copy, data if fate == "whole" else data[: int(draw.random() * len(data))])


@pytest.mark.parametrize("seed", range(3))
def test_three_machines_end_alike_and_every_version_of_a_note_can_be_had(machine, monkeypatch, seed):
    monkeypatch.setattr(os, "urandom", random.Random(f"names {seed}").randbytes)
    draw = random.Random(seed)
    machines = [machine(name, f"folder-{name}") for name in "abc"]
    logs = {each: [each.log(f"m{at}s{n}") for n in range(3)] for at, each in enumerate(machines)}
    spoken, forgotten, versions = set(), set(), set()
    in_turn(*machines)
    backups = {each: shutil.copytree(each.home, each.home.with_name("backup")) for each in machines}

    def hand_over(one, other):
        """What a home has passed on outlasts it."""
        one.sync()
        versions.update(one.texts().values())
        carry(draw, one, other, faithfully=True)
        other.sync()

    events = {"say": 7, "sync": 6, "carry": 6, "phrase": 1.5, "session": 0.4, "write": 5, "delete": 1, "back up": 1}
    events |= {"restore": 0.6, "copy home": 0.6, "lose notes": 0.6, "lose folder": 0.6, "lose state": 0.4}
    for step in range(130):
        one, other, third = draw.sample(machines, 3)
        match draw.choices(list(events), list(events.values()))[0]:
            case "say":
                spoken.add(text := f"word{step}x")
                draw.choice(logs[one]).user(text)
            case "sync":
                versions.update(one.texts().values())
                one.sync()
            case "carry":
                carry(draw, one, other)
            case "phrase" if known := sorted(spoken.intersection(one.turns().values())):
                one.forget(phrase=(text := draw.choice(known)))
                forgotten.add(text)
            case "session" if known := sorted(one.turns()):
                one.forget(session=(session := draw.choice(known).partition(":")[0]))
                forgotten.add(session)
            case "write":
                one.write(f"{draw.randrange(3)}.md", draw.choice([f"edit {step}", f"edit {step}", "as before"]))
            case "delete" if known := sorted(one.texts()):
                (one.notes / draw.choice(known)).unlink()
            case "back up":
                shutil.rmtree(backups[one])
                shutil.copytree(one.home, backups[one])
            case "restore":
                hand_over(one, other)
                one.become(backups[one])
            case "copy home":
                hand_over(one, other)
                one.become(third.home)
            case "lose notes":
                shutil.rmtree(one.notes, ignore_errors=True)
            case "lose folder":
                shutil.rmtree(one.folder)
                one.sync()
            case "lose state":
                (one.home / "sync/notes.json").unlink(missing_ok=True)
    for one in machines * 4:
        one.sync()
        for other in set(machines) - {one}:
            carry(draw, one, other, faithfully=True)
    for log in (log for each in logs.values() for log in each if log.session in forgotten):
        forgotten.update(record["message"]["content"] for record in log.records)
    a, b, c = machines
    assert [each.sync()["files_written"] for each in machines] == [0, 0, 0]
    assert [set(each.turns().values()) for each in machines] == [spoken - forgotten] * 3
    assert a.texts() == b.texts() == c.texts() != {}
    assert versions <= a.kept() | b.kept() | c.kept() and len(versions) > 5 and spoken & forgotten
    for each in machines:
        for path in each.folder.iterdir():
            try:
                open_file(path, each.key)
            except NotWhole:  # its original was lost with a folder
                path.unlink()
        left = each.decrypted()
        assert [text for text in spoken & forgotten if text in left or holders(each.home, text)] == []
        assert all(left.count(text) == 1 for text in spoken - forgotten)
