"""A plain question gets the page whose title is its subject, however few words the two share."""

import itertools

import pytest
from agent_events import Session

PAGES = {
    "release": "# Release process\n\nBump `VERSION`, run `make dist`, and push a signed tag. CI uploads the wheels.",
    "testing": "# Testing\n\n`make check` needs Docker.\n\n## Fixtures\n\nThey are rebuilt from `seed.sql` each time.",
    "schema": "# Database migrations\n\nAlembic numbers them. Never edit one that has reached main.",
    "DEPLOYING": "# From main to the cluster\n\nArgo syncs staging each hour. Production waits for a click.",
    "0007": "# ADR 0007: Caching strategy\n\nRedis holds rendered pages for five minutes.",
    "nightly": "# Backups and restores\n\n`pg_dump` runs at 02:00, into the cold bucket.",
    "newcomers": "# Contributing to Kiln\n\nFork, sign the CLA, and keep each patch small.",
    "interface": "# User interface\n\nButtons are blue, and dialogs close on Escape.",
    "zones": "# Time zones\n\nStore UTC, and convert at the edge.",
    "load": "# Load reports\n\nk6 writes them to `out/`.",
    "tour": "# How It Works\n\nA scheduler hands each job to a runner.",
    "why-klx": "# The case for Kiln\n\nOther tools lose your schedule. KLX keeps it.",
    "crash": "# Crash reports\n\nSentry keeps them for a month.",
}
ASKED_FOR = {
    "how do I cut a release": "release",
    "Hi! How are releases published?": "release",
    "what do I need to do to put out a new release?": "release",
    "cut a release": "release",
    "How It Works": "tour",
    "why KLX?": "why-klx",
    "how do I run the tests?": "testing",
    "how do I write a migration": "schema",
    "how do we deploy to production": "DEPLOYING",
    "how does caching work here?": "0007",
    "how do we back up?": "nightly",
    "how can I contribute": "newcomers",
}
NOT_ASKED_FOR = [
    "how do I release a lock",
    "how do I kill a process",
    "how do I delete a user",
    "what time is it",
    "how do I print a report",
    "the release party is on friday",
]


@pytest.fixture(params=["small", "large"])
def library(hippo, request):
    hippo.write(".hippo/hippo.toml", "")
    for name, text in PAGES.items():
        hippo.write(f"notes/{name}.md", f"{text}\n")
    parts = ["gauge", "relay", "door", "fan", "shelf", "vent", "timer", "alarm", "probe", "fuse"]
    faults = ["noise", "drift", "wear", "heat", "rust", "lag"]
    for part, fault in itertools.product(parts, faults) if request.param == "large" else ():
        text = f"We cut the {part}'s {fault} in this release. The next release will cut it again, say the tests."
        hippo.write(f"notes/log/{part}-{fault}.md", f"# Less {part} {fault}\n\n{text}\n")
    return hippo


def test_context_serves_the_page(library):
    for question, page in ASKED_FOR.items():
        assert library.json("context", "--task", question)["notes"][0]["id"] == page, question


def test_the_hook_serves_the_page(library):
    library.run("context", "--task", "encode the notes")
    for number, (question, page) in enumerate(ASKED_FOR.items()):
        assert f"(notes/{page}.md)" in Session(library, session=f"s{number}").prompt(question), question


def test_words_alone_find_it_and_a_chance_word_of_a_title_does_not(library):
    for question in ["how do I cut a release", *NOT_ASKED_FOR]:
        explained = library.run("context", "--words", "--explain", "--task", question)
        assert ("its title is" in explained.stdout + explained.stderr) == (question in ASKED_FOR), question
