"""Backups that are put back, indexes with wrong values, and disks that are full."""

import json
import os
import random
import resource
import shutil

import pytest
from archives import found, ingest, limited, said
from dreams import SAID, Studio
from histories import Claude

from hippo.cli.environment import load_home
from hippo.history import open_history
from hippo.system.errors import HippoError

WRONG = [None, True, -1, 0, 1, 3, 1.5, 10**30, "", "x", [], [1], {}, {"a": []}]


def restoring(hippo):
    """Takes a backup now, and returns what puts it back."""
    backup = shutil.copy(hippo.home / "archive.sqlite", hippo.scratch / "backup")
    return lambda: shutil.copy(backup, hippo.home / "archive.sqlite")


def test_indexes_of_the_newer_archive_are_not_trusted_when_its_ids_are_used_again(hippo):
    Claude(hippo).user("Start with the build scripts.")
    hippo.run("ingest")
    restore = restoring(hippo)
    lost = Claude(hippo, "lost").user("The invoice was paid by bank transfer.")
    hippo.run("ingest")
    newer = shutil.copytree(hippo.home / "words", hippo.scratch / "newer-words")
    lost.path.unlink()
    restore()
    Claude(hippo, "later").user("Our terrier keeps howling.").user("Lock the table.")
    assert hippo.json("ingest")["vectors"] == 3
    assert hippo.hits("noisy dog")[0]["session"] == "later"
    shutil.rmtree(hippo.home / "words")
    shutil.copytree(newer, hippo.home / "words")
    assert found(hippo, "terrier") == ["later:0"]


def test_turns_that_a_backup_brings_back_are_searchable_in_both_ways(hippo):
    log = Claude(hippo).user("Our terrier keeps howling.").user("Lock the table.")
    hippo.run("ingest")
    log.path.unlink()
    restore = restoring(hippo)
    hippo.run("forget", "--phrase", "terrier", "--yes")
    restore()
    (hippo.home / "forgotten.jsonl").unlink()  # or it would be forgotten again
    hippo.run("forget", "--phrase", "table", "--yes")
    assert hippo.json("ingest")["vectors"] == 1
    assert found(hippo, "terrier") == ["s1:0"]


def test_a_dream_looks_at_turns_whose_ids_it_has_seen_in_the_newer_archive(hippo):
    studio = Studio(hippo)
    studio.session().user("hello")
    ingest(hippo)
    restore = restoring(hippo)
    lost = studio.session("lost").user("one").user("two")
    studio.dream()
    lost.path.unlink()
    restore()
    studio.session("later", days_ago=0).user(SAID).user("thanks").user("bye")
    studio.script()
    studio.dream()
    assert any(SAID in prompt for prompt in studio.prompts())


@pytest.mark.parametrize("left", [b"", b"S"])
def test_an_emptied_archive_is_damaged_but_one_that_was_moved_aside_is_not(hippo, left):
    Claude(hippo).user("hello")
    ingest(hippo)
    archive = hippo.home / "archive.sqlite"
    archive.write_bytes(left)
    for command in (["recall", "hello", "--words"], ["ingest"], ["export"]):
        assert f"{archive} is damaged" in hippo.run(*command, code=1).stderr
    assert archive.read_bytes() == left
    archive.rename(hippo.scratch / "aside")
    assert found(hippo, "hello") == ["s1:0"]


@pytest.mark.parametrize("name", ["words/hippo.json", "words/meta.json", "vectors/state.json", "archive.checked"])
def test_a_wrong_value_in_what_is_derived_changes_no_result(hippo, name):
    log = Claude(hippo).user("Our terrier keeps howling.").user("Lock the table.")
    home, draw, path = load_home(lambda warning: None), random.Random(name), hippo.home / name

    def results():
        with open_history(home) as history:
            history.encode()
            return [history.recall(query).summary() for query in ("noisy dog", "the table")]

    def spoilt(value):
        if not isinstance(value, dict | list) or not value or draw.random() < 0.1:
            return draw.choice(WRONG)
        key = draw.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = spoilt(value[key])
        return value

    expected = results()
    log.path.unlink()
    for _ in range(30):
        path.write_text(json.dumps(spoilt(json.loads(path.read_text()))))
        assert results() == expected, path.read_text()


def test_an_index_whose_bytes_rot_unseen_is_rebuilt_when_a_search_trips_on_it(hippo):
    Claude(hippo).user("the relay was stuck")
    ingest(hippo)
    (path,) = (hippo.home / "words").glob("*.term")
    status = path.stat()
    path.write_bytes(b"x" * status.st_size)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert found(hippo, "relay") == ["s1:0"]


def test_an_index_is_kept_through_a_fault_that_is_not_its_own(hippo, monkeypatch):
    Claude(hippo).user("the relay was stuck")
    warnings = []
    with open_history(load_home(warnings.append)) as history:
        assert history.recall("relay", words=True).hits
    monkeypatch.setattr("hippo.history.store.word_search.open_index", lambda *_: int("a bug"))
    with pytest.raises(HippoError, match="a bug"), open_history(load_home(warnings.append)) as history:
        history.recall("stuck relay", words=True)
    assert warnings == []


@pytest.mark.parametrize("rebuilding", [False, True])
def test_a_full_disk_names_a_file_in_one_line_and_loses_nothing(hippo, rebuilding):
    hippo.configure(encoder="")
    draw, log = random.Random(1), Claude(hippo)
    for _ in range(150):
        log.user(" ".join(f"{draw.getrandbits(128):x}" for _ in range(20)) + " relay")
    ingest(hippo)
    segments = set((hippo.home / "words").glob("*.term"))
    commands = [("recall", "relay", "--words"), ("ingest", "--full"), ("sync", hippo.scratch / "shared")]
    for size, command in ((size, command) for size in (0, 40_000) for command in commands):
        if rebuilding:
            shutil.rmtree(hippo.home / "words", ignore_errors=True)
        result = hippo.run(*command, code=None, **limited(resource.RLIMIT_FSIZE, size))
        errors = [line for line in result.stderr.splitlines() if not line.startswith("hippo: warning:")]
        assert len(errors) == result.returncode and all(str(hippo.scratch) in line for line in errors), result.stderr
        assert rebuilding or segments <= set((hippo.home / "words").glob("*.term"))
    assert len(said(hippo)) == len(found(hippo, "relay", "--limit", 200)) == 150
