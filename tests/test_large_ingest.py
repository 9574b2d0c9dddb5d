"""A large ingest has a second process index its turns. Whatever becomes of either, the result is the same."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest
from archives import found, holders, ingest, said, snapshot
from histories import Claude

from hippo.history.ingest.run import HELPER_FROM_BYTES
from hippo.history.store.opening import open_archive
from hippo.history.store.word_index import indexed_through
from hippo.history.store.word_search import WordSearch
from hippo.system.files import locked

TURNS = 400
needs_proc = pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="needs Linux's /proc")


@pytest.fixture(autouse=True)
def large_history(hippo):
    log = Claude(hippo)
    for number in range(TURNS):
        log.user(f"marker{number} stuckRelay", toolUseResult="x" * (HELPER_FROM_BYTES // TURNS))


def assert_each_turn_is_indexed_once(hippo):
    """Looks at the index itself, since a recall would mend it first."""
    with open_archive(hippo.home / "archive.sqlite") as archive:
        assert indexed_through(hippo.home / "words", archive) == archive.last_id == TURNS
        assert WordSearch(hippo.home / "words", archive).count("relay") == TURNS
    assert found(hippo, f"marker{TURNS - 1}") == [f"s1:{TURNS - 1}"]


def stopped_helper(run):
    """The id of an ingest's helper, which is held still so that the ingest cannot end."""
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
    while run.poll() is None:
        for child in children.read_text().split():
            if b"index_helper" in Path(f"/proc/{child}/cmdline").read_bytes():
                os.kill(int(child), signal.SIGSTOP)
                return int(child)
        time.sleep(0.001)
    pytest.fail("the ingest started no helper")


def test_the_helper_indexes_every_turn(hippo, monkeypatch):
    monkeypatch.setattr(
        "hippo.history.store.word_index.camel_parts", lambda text: pytest.fail("indexed by the ingest itself")
    )
    snapshot()
    assert_each_turn_is_indexed_once(hippo)


def test_a_helper_that_cannot_start_is_done_without(hippo, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(hippo.scratch / "missing"))
        snapshot()
    assert_each_turn_is_indexed_once(hippo)


@needs_proc
def test_a_killed_helper_is_done_without(hippo):
    run = hippo.start("ingest", "--no-vectors")
    os.kill(stopped_helper(run), signal.SIGKILL)
    assert run.communicate()[1] == "" and run.returncode == 0
    assert_each_turn_is_indexed_once(hippo)


@needs_proc
def test_the_helper_of_a_killed_ingest_holds_the_lock_until_it_has_gone(hippo):
    run = hippo.start("ingest", "--no-vectors")
    helper = stopped_helper(run)
    run.kill()
    run.communicate()
    with locked(hippo.home / "ingest.lock", wait=False) as free:
        os.kill(helper, signal.SIGCONT)
        assert not free
    ingest(hippo, timeout=60)
    assert_each_turn_is_indexed_once(hippo)


@needs_proc
def test_an_interrupted_ingest_leaves_no_helper(hippo):
    run = hippo.start("ingest", "--no-vectors")
    helper = stopped_helper(run)
    time.sleep(0.2)  # for the ingest to get past starting it
    run.send_signal(signal.SIGINT)
    assert run.communicate(timeout=60)[1] == "" and run.returncode == 130
    assert not Path(f"/proc/{helper}").exists()
    ingest(hippo)
    assert_each_turn_is_indexed_once(hippo)


def test_a_secret_that_is_learnt_late_leaves_the_batches_before_it(hippo):
    secret = "q7Vk2mXw9RbT4nLc8ZpJ3hYd"
    log = Claude(hippo, "s2").user(f"the build is {secret} now")
    for _ in range(3):  # more than a batch
        log.tool("Read", {}, "filler " * 250_000)
    log.user(f"DB_PASSWORD={secret}").user(f"so the build was {secret} again")
    ingest(hippo)
    assert said(hippo)["s2:0"] == "the build is [redacted:secret] now"
    assert holders(hippo.home, secret) == []
