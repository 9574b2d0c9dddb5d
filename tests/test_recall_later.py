"""What recall says of a first hit that may no longer hold: the later turns on its subject, and its files since."""

import pytest
from histories import Claude, Codex

QUERY = "which broker does the job queue use"
OLD = "The job queue will use Redis as its broker, since Redis is already deployed for the cache."
NEW = "We dropped Redis: the job queue now runs on Postgres instead, as jobs were lost on every restart."
CHORES = (
    "The invoice template has a wider margin, and the logo is centred.",
    "I renamed the date helper, and removed its unused argument.",
    "The login form now shows an error under each field.",
    "Thumbnails are made at upload, in three sizes.",
)
MODES = pytest.mark.parametrize("mode", [[], ["--words"]], ids=["by meaning", "by words"])


def decide(hippo, **where):
    Claude(hippo, "old", **where).user("Set up background work.").assistant(OLD)
    for day, chore in enumerate(CHORES, 2):
        Claude(hippo, f"chore{day}", start=f"2026-03-0{day}T09:00:00", **where).user("Next task.").assistant(chore)


def reverse(hippo, session="new", start="2026-04-01T09:00:00", **where):
    Claude(hippo, session, start=start, **where).user("Things go missing. Mend it.").assistant(NEW)


def addresses(hits):
    return [f"{hit['session']}:{hit['ordinal']}" for hit in hits]


@MODES
def test_a_reversal_is_shown_under_the_first_hit(hippo, mode):
    decide(hippo)
    reverse(hippo)
    found = hippo.json("recall", QUERY, *mode)
    assert (addresses(found["hits"])[0], addresses(found["later"])) == ("old:1", ["new:1"])
    assert found["later"][0]["text"] == NEW
    text = hippo.run("recall", QUERY, "--limit", 1, *mode).stdout
    assert text.index(OLD) < text.index("Later on this subject") < text.index("We dropped Redis")


@MODES
def test_nothing_is_said_of_other_subjects_or_of_earlier_turns(hippo, mode):
    decide(hippo)
    reverse(hippo, start="2026-01-01T09:00:00")
    found = hippo.json("recall", QUERY, *mode)
    assert (addresses(found["hits"])[0], found["later"]) == ("old:1", [])
    assert "Later on" not in hippo.run("recall", QUERY, *mode).stdout


def test_a_quoted_first_hit_has_its_later_whatever_the_limit(hippo):
    decide(hippo)
    reverse(hippo)
    assert addresses(hippo.json("recall", "job queue will use Redis", "--limit", 1)["later"]) == ["new:1"]


def test_there_are_three_at_most_in_the_order_of_time(hippo):
    decide(hippo)
    stores = ["Postgres tables, polled", "Amazon SQS, hosted", "Kafka topics, partitioned", "NATS streams, light"]
    for day, store in enumerate(stores, 1):
        said = f"The job queue no longer uses Redis: we switched to {store}."
        log = Claude(hippo, f"day{day}", start=f"2026-04-0{day}T09:00:00").user("Mend it.")
        log.assistant(said).assistant(f"All tests pass, and the readme explains why. {said}")
    later = hippo.json("recall", "job queue will use Redis")["later"]
    assert len({hit["session"] for hit in later}) == len(later) == 3
    assert [hit["time"] for hit in later] == sorted(hit["time"] for hit in later)


@pytest.mark.parametrize("narrowed", [["--until", "2026-03-20"], ["--session", "old"]])
def test_filters_hold_for_later_turns(hippo, narrowed):
    decide(hippo)
    reverse(hippo)
    found = hippo.json("recall", QUERY, *narrowed)
    assert (addresses(found["hits"])[0], found["later"]) == ("old:1", [])


def test_another_project_reverses_nothing(hippo):
    decide(hippo)
    reverse(hippo, cwd="/srv/other")
    found = hippo.json("recall", QUERY)
    assert (addresses(found["hits"])[:2], found["later"]) == (["old:1", "new:1"], [])


def test_an_excluded_folder_gives_no_later_turn(hippo):
    (hippo.cwd / ".git").mkdir(exist_ok=True)
    (private := hippo.cwd / "private").mkdir()
    decide(hippo)
    reverse(hippo, cwd=private)
    assert addresses(hippo.json("recall", QUERY)["later"]) == ["new:1"]
    hippo.configure(exclude=[str(private)])
    assert hippo.json("recall", QUERY)["later"] == []


def files_since(hippo):
    first = hippo.json("recall", "--words", QUERY)["hits"][0]
    return first.get("changed", []), first.get("deleted", [])


def test_files_that_the_exchange_edited_are_compared_with_the_checkout(hippo):
    here = hippo.cwd
    log = Claude(hippo).user("Start.").edit(here / "earlier.py").user("Set up background work.")
    log.edit(here / "kept.py", new="draft = 1").edit(here / "kept.py", new="broker = redis")
    log.edit(here / "worker.py", new="broker = redis").edit(here / "gone.py")
    log.tool("Write", {"file_path": str(here / "whole.py"), "content": "import redis\nrun(redis)\n"}, "Created.")
    log.edit(here / "refused.py", output="No such file.", error=True).edit(here.parent / "outside.py")
    log.assistant(OLD).user("Go on.").edit(here / "next.py")
    (here / "kept.py").write_bytes(b"import os\r\n\tbroker  = redis\r\n")
    (here / "whole.py").write_text("import redis\nrun(redis)\n")
    (here / "worker.py").write_text("broker = redis\n")
    (here / "gone.py").write_text("new\n")
    assert files_since(hippo) == ([], [])
    assert "edited here" not in hippo.run("recall", "--words", QUERY).stdout
    (here / "whole.py").write_text("import pg\nrun(redis)\n")
    (here / "worker.py").write_text("broker = postgres\n")
    (here / "gone.py").unlink()
    assert files_since(hippo) == (["whole.py", "worker.py"], ["gone.py"])
    assert "changed since: whole.py, worker.py; deleted since: gone.py" in hippo.run("recall", "--words", QUERY).stdout


def test_a_file_that_the_exchange_itself_deleted_is_not_reported(hippo):
    patch = "*** Begin Patch\n*** Delete File: cron.py\n*** Add File: worker.py\n+broker = redis\n*** End Patch"
    Codex(hippo).user("Set up background work.").tool("apply_patch", {"input": patch}, "Done.").assistant(OLD)
    assert files_since(hippo) == ([], ["worker.py"])


def test_nothing_is_claimed_of_a_checkout_that_is_gone(hippo):
    Claude(hippo, cwd="/srv/gone").user("Set up background work.").edit("/srv/gone/worker.py").assistant(OLD)
    assert files_since(hippo) == ([], [])


@MODES
def test_a_turn_that_only_announces_work_is_not_among_them(hippo, mode):
    decide(hippo)
    reverse(hippo)
    log = Claude(hippo, "plan", start="2026-03-20T09:00:00").user("Go on.")
    log.assistant("Let me now replace Redis as the job queue's broker instead.")
    assert addresses(hippo.json("recall", QUERY, *mode)["later"]) == ["new:1"]
