"""What a reader could not make of a transcript is read later, and no address changes."""

import resource
import shutil
import sqlite3
from contextlib import closing

import pytest
from archives import found, holders, ingest, limited, said
from histories import Claude, Codex, jsonl


@pytest.fixture(autouse=True)
def no_encoder(hippo):
    hippo.configure(encoder="")


def as_an_older_reader_left_it(hippo, log, records, *paths):
    """Archives `records` in place of the log's own, as a reader that missed or misread some would have."""
    log.path.write_bytes(jsonl(records))
    ingest(hippo, *paths)
    log.path.write_bytes(jsonl(log.records))
    status = log.path.stat()
    with closing(sqlite3.connect(hippo.home / "archive.sqlite")) as db, db:
        db.execute("UPDATE sources SET readers = 0")
        sql = "UPDATE sources SET size = ?, mtime = ? WHERE path = ?"
        db.execute(sql, (status.st_size, status.st_mtime_ns, bytes(log.path)))


def saying(record, text):
    return {**record, "message": {"role": record["type"], "content": text}}


def shown(hippo, *args, **options):
    return [(turn["ordinal"], turn["text"]) for turn in hippo.json("show", *args, **options)["turns"]]


def test_missed_turns_get_new_addresses_and_are_read_in_their_place(hippo):
    log = Claude(hippo).user("zero").user("one").assistant("two").assistant("three").user("four").assistant("five")
    as_an_older_reader_left_it(hippo, log, [log.records[1], log.records[4]])
    assert ingest(hippo)["turns"] == 4
    log.user("six")
    in_order = [(2, "zero"), (0, "one"), (3, "two"), (4, "three"), (1, "four"), (5, "five"), (6, "six")]
    assert shown(hippo, "s1") == in_order
    assert shown(hippo, "s1:4", "--around", 1) == in_order[2:5]
    assert ingest(hippo)["files_read"] == 0
    hippo.run("export", "backup.jsonl")
    second = {"HIPPO_HOME": hippo.scratch / "second", "CLAUDE_CONFIG_DIR": "/nowhere"}
    ingest(hippo, "backup.jsonl", env=second)
    assert shown(hippo, "s1", env=second) == in_order


def test_text_and_roles_are_corrected_at_their_address(hippo):
    log = (
        Claude(hippo)
        .user("the whole question")
        .assistant("a reply")
        .user("<system_instruction>notice</system_instruction>")
    )
    first, second, third = log.records
    misread = [
        saying(first, "wrapperword the whole"),
        saying({**second, "type": "user"}, "a reply"),
        saying(third, "notice"),
    ]
    as_an_older_reader_left_it(hippo, log, misread)
    assert found(hippo, "whole question") == ["s1:0"]  # a search is enough to set it off
    assert found(hippo, "wrapperword") == found(hippo, "notice") == found(hippo, "a reply", "--role", "user") == []
    assert found(hippo, "a reply", "--role", "assistant") == ["s1:1"]
    assert ingest(hippo)["turns"] == 0
    assert said(hippo) == {"s1:0": "the whole question", "s1:1": "a reply", "s1:2": "notice"}
    assert holders(hippo.home, "wrapperword") == []


def test_a_file_that_was_ingested_once_by_name_is_read_again_too(hippo):
    log = Claude(hippo).user("zero").user("one")
    log.path = log.path.rename(hippo.cwd / "elsewhere.jsonl")
    as_an_older_reader_left_it(hippo, log, log.records[1:], log.path)
    assert said(hippo) == {"s1:0": "one", "s1:1": "zero"}


def test_reading_again_brings_back_nothing_that_was_kept_out(hippo):
    (hippo.scratch / "bank" / ".git" / "worktrees" / "w").mkdir(parents=True)
    (hippo.scratch / "bank" / ".git" / "worktrees" / "w" / "commondir").write_text("../..")
    (worktree := hippo.scratch / "worktree").mkdir()
    (worktree / ".git").write_text(f"gitdir: {hippo.scratch}/bank/.git/worktrees/w")
    hippo.configure(encoder="", exclude=["bank"], redact=[r"ACME-\d+"])
    Claude(hippo, "excluded", cwd=worktree).user("of the bank")
    log = Claude(hippo).user("ticket ACME-77").user("forgotten")
    hippo.run("forget", "--phrase", "forgotten", "--yes")
    as_an_older_reader_left_it(hippo, log, log.records)
    shutil.rmtree(worktree)
    hippo.configure(encoder="", exclude=["bank"])
    assert said(hippo) == {"s1:0": "ticket [redacted:custom]"}


def test_an_archived_subagent_learns_its_parent(hippo):
    Codex(hippo, "main").user("the task")
    log = Codex(hippo, "helper", source={"subagent": {"thread_spawn": {"parent_thread_id": "main"}}}).user("a part")
    plain = {**log.records[0], "payload": {**log.records[0]["payload"], "source": "cli"}}
    as_an_older_reader_left_it(hippo, log, [plain, *log.records[1:]])
    assert [each["session"] for each in hippo.json("sessions")["sessions"]] == ["codex-main"]
    assert found(hippo, "a part", "--role", "user") == []


def test_a_line_that_did_not_fit_in_memory_is_read_once_it_does(hippo):
    Claude(hippo).user("before").user("big " + "word \U0001f600 " * 1_200_000).user("after")
    for megabytes in (150, 200, 250, 120):
        for path in hippo.home.glob("archive*"):
            path.unlink()
        starved = hippo.run("ingest", "--no-vectors", code=None, **limited(resource.RLIMIT_AS, megabytes << 20))
        if "free memory" in starved.stderr:
            break
    else:
        pytest.skip("no limit here leaves room for hippo but not for the line")
    ingest(hippo)
    assert [(ordinal, text[:6]) for ordinal, text in shown(hippo, "s1")] == [(0, "before"), (2, "big wo"), (1, "after")]
