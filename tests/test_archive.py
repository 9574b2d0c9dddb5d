"""The archive outlives its sources, kills, full disks and its own indexes."""

import random
import resource
import shutil
import sqlite3
from contextlib import closing

import pytest
from archives import found, ingest, killed_at, limited, said, snapshot
from histories import ROOT, Claude, Codex

from hippo.history.store import migrations
from hippo.system.files import locked

RELEASED = ROOT / "tests" / "released"


def busy_history(hippo, turns, words=30):
    rng = random.Random(1)
    for log in (Claude(hippo, "a"), Claude(hippo, "b"), Codex(hippo).task("1")):
        for number in range(turns):
            log.user(f"marker{number} " + " ".join(f"{rng.getrandbits(32):x}" for _ in range(words)))


def reference(hippo, monkeypatch):
    """What an undisturbed ingest gives."""
    with monkeypatch.context() as patch:
        patch.setenv("HIPPO_HOME", str(hippo.scratch / "reference"))
        return snapshot()


def test_turns_and_addresses_survive_whatever_happens_to_the_file(hippo):
    log = Claude(hippo).user("zero").user("one").user("two")
    before = said(hippo)
    log.path.write_bytes(b"")
    log.append(log.records[2]).user("three")
    assert said(hippo) == {**before, "s1:3": "three"}
    log.path.write_bytes(b"")  # now longer than before, with another head
    log.user("four " * 200).append(*log.records[:3])
    log.path = log.path.rename(log.path.with_name("moved.jsonl"))
    after = said(hippo)
    assert after == {**before, "s1:3": "three", "s1:4": "four " * 200}
    log.path.unlink()
    ingest(hippo, "--full")
    assert said(hippo) == after and found(hippo, "two") == ["s1:2"]


def test_an_ingest_with_nothing_new_writes_nothing_and_loads_little(hippo):
    Claude(hippo).user("hello")
    assert ingest(hippo)["turns"] == 1
    before = {path: path.stat().st_mtime_ns for path in hippo.home.rglob("*") if path.is_file()}
    again = hippo.run("ingest", "--no-vectors", env={"PYTHONPROFILEIMPORTTIME": 1})
    assert "Read 0 of 1 file" in again.stdout
    assert before == {path: path.stat().st_mtime_ns for path in hippo.home.rglob("*") if path.is_file()}
    imported = {line.split("|")[-1].strip() for line in again.stderr.splitlines()}
    assert "sqlite3" in imported and not imported & {"numpy", "tantivy", "msgspec", "zstandard", "onnxruntime"}


def test_a_kill_at_any_point_loses_and_doubles_nothing(hippo, monkeypatch):
    busy_history(hippo, 6)
    expected = reference(hippo, monkeypatch)
    steps = killed_at(hippo, 0, "ingest", "--no-vectors")
    for step in sorted({*range(3, steps, steps // 12), steps - 6, steps - 3}):
        shutil.rmtree(hippo.home)
        killed_at(hippo, step, "ingest", "--no-vectors")
        assert snapshot() == expected, step
        assert found(hippo, "marker5") == ["a:5", "b:5", "codex-t1:5"], step


def test_a_full_disk_is_one_line_and_the_next_ingest_completes(hippo, monkeypatch):
    busy_history(hippo, 100, words=200)
    expected = reference(hippo, monkeypatch)
    for size in (0, 40_000, 300_000):
        failed = hippo.run("ingest", "--no-vectors", code=1, **limited(resource.RLIMIT_FSIZE, size))
        assert len(failed.stderr.splitlines()) == 1 and "space" in failed.stderr
    assert snapshot() == expected
    assert len(found(hippo, "marker99", **limited(resource.RLIMIT_FSIZE, 0))) == 3


def test_ingests_and_recalls_at_once(hippo, monkeypatch):
    busy_history(hippo, 300)
    runs = [hippo.start(*args) for args in [("ingest", "--no-vectors"), ("recall", "marker1", "--words")] * 2]
    assert [(run.communicate()[1], run.returncode)[1] for run in runs] == [0] * 4
    assert snapshot() == reference(hippo, monkeypatch)
    assert len(found(hippo, "marker299")) == 3


def test_recall_answers_while_an_ingest_is_writing(hippo):
    log = Claude(hippo).user("already archived")
    ingest(hippo)
    log.user("still unread")
    with (
        locked(hippo.home / "ingest.lock"),
        closing(sqlite3.connect(hippo.home / "archive.sqlite")) as db,
    ):
        db.execute("DELETE FROM texts")  # an open write, never committed
        assert found(hippo, "already archived", timeout=50) == ["s1:0"]
    assert found(hippo, "still unread") == ["s1:1"]


DAMAGE = {
    "missing": shutil.rmtree,
    "emptied": lambda folder: [path.write_bytes(b"") for path in folder.iterdir()],
    "garbled": lambda folder: [path.write_bytes(b"x" * path.stat().st_size) for path in folder.glob("*.[tib][edi]*")],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_derived_indexes_are_rebuilt_from_the_archive(hippo, damage):
    log = Claude(hippo).user("the relay was stuck open")
    assert hippo.json("ingest")["vectors"] == 1
    log.path.unlink()
    for name in ("words", "vectors"):
        DAMAGE[damage](hippo.home / name)
    assert found(hippo, "stuck open") == ["s1:0"]
    assert hippo.json("ingest")["vectors"] == 1


@pytest.mark.parametrize("fault", ["header", "page", "cut", "newer", "foreign"])
def test_a_damaged_or_newer_archive_is_reported_and_left_untouched(hippo, fault):
    busy_history(hippo, 20)
    snapshot()
    path = hippo.home / "archive.sqlite"
    data = path.read_bytes()
    match fault:
        case "header":
            path.write_bytes(b"rubbish!" + data[8:])
        case "page":
            page_size = int.from_bytes(data[16:18])
            path.write_bytes(data[:-page_size] + b"\xff" * page_size)
        case "cut":
            path.write_bytes(data[: len(data) // 2])
        case _:
            with closing(sqlite3.connect(path)) as db:
                db.execute("PRAGMA user_version = 99" if fault == "newer" else "PRAGMA application_id = 1")
    data = path.read_bytes()
    Claude(hippo, "new").user("more")
    for command in (["ingest", "--full"], ["forget", "--session", "a", "--yes"]):
        message = hippo.run(*command, code=1).stderr
        assert str(path) in message and ("newer hippo" if fault == "newer" else "damaged") in message
    assert path.read_bytes() == data


def released_archive(hippo):
    hippo.home.mkdir()
    db = sqlite3.connect(hippo.home / "archive.sqlite", isolation_level=None)
    db.executescript((RELEASED / "archive-1.sql").read_text())
    return closing(db)


def schema(db):
    return sorted(" ".join(sql.split()) for (sql,) in db.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL"))


@pytest.mark.parametrize("source", ["archive", "export"])
def test_released_formats_still_open_and_their_identities_still_match(hippo, source):
    if source == "archive":
        with released_archive(hippo) as db, closing(sqlite3.connect(":memory:", isolation_level=None)) as blank:
            migrations.migrate(db)
            migrations.migrate(blank)
            assert schema(db) == schema(blank)
    else:
        ingest(hippo, RELEASED / "export-1.jsonl")
    log = Claude(hippo, cwd="/srv/kiln").user("Why is the kiln cold?").user("a forgotten remark")
    log.tool("Bash", {"command": "kiln status"}, "relay open\n" * 50).user("new")
    Codex(hippo, cwd="/srv/kiln").task("1").user("Replace the relay")
    assert said(hippo) == {
        "s1:0": "Why is the kiln cold?",
        "s1:2": "kiln status",
        "s1:3": "relay open\n" * 50,
        "s1:4": "new",
        "codex-t1:0": "Replace the relay",
    }


def test_a_migration_commits_with_its_version_or_not_at_all(hippo):
    def works(db):
        db.execute("ALTER TABLE turns ADD COLUMN extra")

    def fails(db):
        db.execute("DROP TABLE texts")
        raise KeyboardInterrupt

    with released_archive(hippo) as db:
        with pytest.raises(KeyboardInterrupt):
            migrations.migrate(db, [*migrations.STEPS, works, fails])
        assert migrations.version(db) == len(migrations.STEPS) + 1
        assert db.execute("SELECT count(*) FROM turns JOIN texts ON turn = id WHERE extra IS NULL").fetchone() == (4,)
        migrations.migrate(db, [*migrations.STEPS, works])  # it would fail if it ran twice


@pytest.mark.parametrize("damage", ["state = '{'", "state = '[1]'", "skipped = 'x'", "skipped = '{\"a\": []}'"])
def test_a_damaged_bookmark_has_its_file_read_again(hippo, damage):
    hippo.configure(encoder="", token_encoding="")
    growing = Claude(hippo).user("one")
    Claude(hippo, "idle").user("regrettable")
    ingest(hippo)
    with closing(sqlite3.connect(hippo.home / "archive.sqlite")) as db, db:
        db.execute(f"UPDATE sources SET {damage}")
    growing.user("two")
    assert "every line was understood" in hippo.run("doctor", code=None).stdout
    hippo.run("forget", "--phrase", "regrettable", "--yes")
    assert said(hippo) == {"s1:0": "one", "s1:1": "two"}
