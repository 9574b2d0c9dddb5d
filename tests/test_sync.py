"""Machines that share nothing but a folder, which is copied late, in part and in any order."""

import json
import random
import shutil
from types import SimpleNamespace

import pytest
from archives import holders, killed_at, snapshot
from histories import Claude
from test_projects import clone, repository

from hippo.cli import forget, sync


class Machine:
    """Runs commands in this process, as the seeded test needs hundreds."""

    def __init__(self, hippo, monkeypatch, capsys, name, folder="shared"):
        self.home, self.claude = hippo.scratch / name / "home", hippo.scratch / name / "claude"
        self.folder, self.notes = hippo.scratch / folder, self.home / "notes"
        self._hippo, self._monkeypatch, self._capsys = hippo, monkeypatch, capsys
        self.home.mkdir(parents=True)
        self.configure()

    def configure(self, **settings):
        lines = [f"{key} = {json.dumps(value)}" for key, value in {"encoder": "", **settings}.items()]
        (self.home / "config.toml").write_text("\n".join(lines))

    def use(self):
        self._monkeypatch.setenv("HIPPO_HOME", str(self.home))
        self._monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(self.claude))
        return self._hippo

    def log(self, session, **options):
        return Claude(SimpleNamespace(claude=self.claude, cwd=self._hippo.cwd), session, **options)

    def sync(self):
        self.use()
        self._capsys.readouterr()
        sync.command(self.folder, as_json=True)
        return json.loads(self._capsys.readouterr().out)

    def forget(self, **target):
        self.use()
        forget.command(**target, yes=True)

    def turns(self):
        self.use()
        turns = [record["hippo"] for record in snapshot() if record["type"] == "hippo-turn"]
        return {f"{turn['session']}:{turn['ordinal']}": turn["text"] for turn in turns}

    def write(self, name, text):
        (self.notes / name).parent.mkdir(parents=True, exist_ok=True)
        (self.notes / name).write_text(text)

    def texts(self):
        return {str(path.relative_to(self.notes)): path.read_text() for path in self.notes.rglob("*.md")}

    @property
    def own(self):
        return self.folder / (self.home / "machine").read_text().strip()


@pytest.fixture
def machine(hippo, monkeypatch, capsys):
    monkeypatch.chdir(hippo.cwd)
    return lambda *args: Machine(hippo, monkeypatch, capsys, *args)


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_turns_arrive_at_their_addresses_and_only_what_changed_is_written(machine):
    a, b = machine("a"), machine("b")
    log = a.log("long").append({"type": "ai-title", "sessionId": "long", "aiTitle": "The title"})
    for number in range(250):
        log.user(f"turn {number}")
    a.log("short").user("password = hunter2hunter2")
    assert "wrote 4 files" in a.use().run("sync", a.folder).stdout
    before = stamps(a.folder)
    assert b.sync()["turns"] == 251 and a.turns() == b.turns()
    assert b.use().json("show", "long")["title"] == "The title"
    assert [a.sync()["files_written"], b.sync()["files_written"]] == [0, 0] and stamps(a.own) == before
    log.user("one more")
    assert (a.sync()["files_written"], b.sync()["turns"]) == (1, 1)
    assert b.use().hits("one more", "--words")[0]["ordinal"] == 250
    assert holders(a.folder, "hunter2") == []


@pytest.mark.parametrize("target", [{"phrase": "zanzibarq"}, {"session": "secret"}])
def test_what_one_machine_forgets_is_gone_from_all_and_from_the_folder(hippo, machine, target):
    a, b = machine("a"), machine("b")
    a.log("secret").user("about zanzibarq").append({"type": "ai-title", "sessionId": "secret", "aiTitle": "Zanzibarq"})
    a.log("kept").user("harmless")
    hippo.write(".hippo/hippo.toml", "")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "secret", "cwd": str(hippo.cwd)}
    a.sync(), b.sync()
    old = shutil.copytree(a.own, hippo.scratch / "old")
    b.forget(**target)
    a.use().run("hook", "--deadline=0", input=json.dumps({**event, "prompt": "about zanzibarq"}))
    assert holders(hippo.cwd, "zanzibarq")
    for path in old.iterdir():
        shutil.copy(path, a.own / f"{path.stem} (conflicted copy).jsonl")
    b.sync()
    assert a.sync()["forgotten"] == 1
    shutil.copytree(old, a.own, dirs_exist_ok=True)  # a late copy of the files as they were
    b.sync(), a.sync()
    assert a.turns() == b.turns() == {"kept:0": "harmless"}
    assert [holders(folder, "zanzibarq") for folder in (a.home, b.home, a.folder, hippo.cwd)] == [[]] * 4


def test_a_forgotten_branch_name_goes_from_all_and_does_not_return(machine):
    a, b = machine("a"), machine("b")
    log = a.log("kept", gitBranch="zanzibarq-merger").user("harmless")
    a.sync(), b.sync()
    b.forget(phrase="zanzibarq")
    b.sync(), a.sync()
    log.user("still harmless")
    a.sync(), b.sync()
    assert a.turns() == b.turns() == {"kept:0": "harmless", "kept:1": "still harmless"}
    assert [holders(folder, "zanzibarq") for folder in (a.home, b.home, a.folder)] == [[]] * 3


def test_exclude_holds_in_both_directions(hippo, machine):
    a, b = machine("a"), machine("b")
    repository(hippo.cwd)
    a.log("cloned", cwd=clone(hippo, "at-another-path")).user("of the excluded repository")
    a.log("late", cwd="/srv/bank").user("excluded later")
    a.log("open", cwd="/srv/open").user("for all")
    a.sync()
    a.configure(exclude=["bank"])
    b.configure(exclude=[str(hippo.cwd)])
    a.sync(), b.sync()
    assert list(b.turns()) == ["open:0"] and holders(a.folder, "excluded later") == []
    b.configure()
    assert b.sync()["turns"] == 1
    assert [each["session"] for each in b.use().json("sessions", "--here")["sessions"]] == ["cloned"]


def test_an_excluded_projects_earlier_path_and_adopted_folders_are_not_published(hippo, machine):
    a = machine("a")
    repository(hippo.cwd)
    earlier = clone(hippo, "earlier")
    a.log("moved", cwd=earlier).user("confidential")
    a.log("adopted", cwd="/gone/a").user("confidential")
    a.log("open", cwd=clone(hippo, "still-there")).user("for all")
    a.sync()
    shutil.rmtree(earlier)
    a.use().run("projects", "adopt", "--yes", "/gone/a")
    a.configure(exclude=[str(hippo.cwd)])
    a.sync()
    assert holders(a.folder, "confidential") == [] and holders(a.folder, "for all")


def test_a_restored_archive_takes_back_its_own_turns_and_what_it_forgot(hippo, machine):
    a = machine("a")
    log = a.log("s1").user("zero").user("dropped")
    a.sync()
    backup = shutil.copy(a.home / "archive.sqlite", hippo.scratch / "backup")
    log.user("two")
    a.forget(phrase="dropped")
    a.sync()
    log.path.unlink()
    shutil.copy(backup, a.home / "archive.sqlite")
    a.sync()
    b = machine("b")
    b.sync()
    assert a.turns() == b.turns() == {"s1:0": "zero", "s1:2": "two"}


def test_a_turn_that_is_corrected_where_it_was_read_is_corrected_everywhere(machine):
    a, b = machine("a"), machine("b")
    a.log("s1").user("ticket ACME-77")
    a.sync(), b.sync()
    a.configure(redact=[r"ACME-\d+"])
    a.use().run("ingest", "--full")
    a.sync(), b.sync()
    assert b.turns() == {"s1:0": "ticket [redacted:custom]"}


def test_a_killed_sync_is_finished_by_the_next(hippo, machine):
    a, b = machine("a"), machine("b")
    a.log("of-a").user("kept").user("dropped")
    b.log("of-b").user("from b")
    a.sync(), b.sync()
    a.forget(phrase="dropped")
    a.log("new").user("newer")
    a.write("note.md", "A note.")
    a.sync()
    saved = {each: shutil.copytree(each, hippo.scratch / "saved" / each.name) for each in (b.home, b.folder)}
    steps = killed_at(b.use(), 0, "sync", b.folder)
    for step in range(steps - 1, 10, -steps // 9):
        for folder, copy in saved.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder)
        killed_at(b.use(), step, "sync", b.folder)
        b.sync()
        assert b.turns() == {"of-a:0": "kept", "new:0": "newer", "of-b:0": "from b"}, step
        assert b.texts() == a.texts() and holders(b.home, "dropped") == [], step


def test_personal_notes_come_along_and_no_edit_is_lost(machine):
    a, b = machine("a"), machine("b")
    a.write("style/commits.md", "Short subjects.")
    a.write("zanzibarq.md", "To be deleted.")
    a.sync(), b.sync()
    assert b.texts() == a.texts()
    (b.notes / "zanzibarq.md").unlink()
    a.write("style/commits.md", "Edited on a.")
    b.write("style/commits.md", "Edited on b.")
    for each in (a, b, a, b):
        each.sync()
    assert b.texts() == a.texts() and sorted(a.texts().values()) == ["Edited on a.", "Edited on b."]
    assert holders(a.folder, "zanzibarq") == []
    shutil.rmtree(b.notes)  # as by accident
    b.sync(), a.sync()
    assert b.texts() == a.texts() != {}


def test_the_folder_cannot_make_hippo_write_elsewhere(hippo, machine):
    from hippo.cli.environment import load_home
    from hippo.history.export import export_line
    from hippo.history.sync_folder import SyncFolder
    from hippo.sync.notes import _key

    a, b = machine("a"), machine("b")
    a.use()
    folder, names = SyncFolder(load_home(print), a.folder), ["../up.md", f"{hippo.cwd}/absolute.md", "script.sh"]
    notes = [export_line("note", key=_key(name), name=name, text="x", digest="1", clock={"a": 1}) for name in names]
    folder.write(folder.own("notes"), notes)
    b.sync()
    mine = hippo.write("mine.txt", "mine")
    (b.own / "forgotten.jsonl").unlink()
    (b.own / "forgotten.jsonl").symlink_to(mine)
    assert b.sync()["notes"] == 0 and mine.read_text() == "mine" and list(hippo.scratch.rglob("*.md")) == []


def carry(draw, source, target, *, faithfully=False):
    """Copies one machine's files towards another, as a poor connection would."""
    for path in source.own.iterdir():
        data, copy = path.read_bytes(), target.folder / source.own.name / path.name
        copy.parent.mkdir(exist_ok=True)
        fate = "whole" if faithfully else draw.choice(["whole", "whole", "late", "half", "conflict"])
        if fate == "conflict":
            copy.with_stem(f"{copy.stem}.sync-conflict-1").write_bytes(data)
        elif fate != "late":
            copy.write_bytes(data if fate == "whole" else data[: draw.randrange(len(data))])


@pytest.mark.parametrize("seed", range(3))
def test_three_machines_end_with_the_same_turns_and_notes(machine, seed):
    draw = random.Random(seed)
    machines = [machine(name, f"folder-{name}") for name in "abc"]
    logs = {each: [each.log(f"m{at}s{n}") for n in range(3)] for at, each in enumerate(machines)}
    spoken, forgotten = set(), set()
    for each in machines:
        each.sync()
    for step in range(90):
        one, other = draw.sample(machines, 2)
        match draw.choices(["say", "sync", "carry", "phrase", "session", "note"], [7, 6, 6, 1.5, 0.4, 2])[0]:
            case "say":
                spoken.add(text := f"word{step}x")
                draw.choice(logs[one]).user(text)
            case "sync":
                one.sync()
            case "carry":
                carry(draw, one, other)
            case "phrase" if known := sorted(one.turns().values()):
                one.forget(phrase=(text := draw.choice(known)))
                forgotten.add(text)
            case "session" if known := sorted(one.turns()):
                one.forget(session=(session := draw.choice(known).partition(":")[0]))
                forgotten.add(session)
            case "note":
                one.write(f"{draw.randrange(2)}.md", f"edit {step}")
    for _ in range(3):
        for one in machines:
            one.sync()
            for other in set(machines) - {one}:
                carry(draw, one, other, faithfully=True)
    for log in (log for each in logs.values() for log in each if log.session in forgotten):
        forgotten.update(record["message"]["content"] for record in log.records)
    a, b, c = machines
    assert a.turns() == b.turns() == c.turns() and set(a.turns().values()) == spoken - forgotten
    assert a.texts() == b.texts() == c.texts() != {}
    assert spoken & forgotten
    for text in spoken & forgotten:
        assert [holders(folder, text) for each in machines for folder in (each.home, each.own)] == [[]] * 6
