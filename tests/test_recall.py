import json
import os
import pty
import random
import subprocess

import pytest
from histories import Claude, Codex

CHATTER = [
    "Run the linter and tell me what it says.",
    "The linter is clean, and the tests pass.",
    "Move the date helpers into their own module.",
    "Moved them, and updated the imports.",
    "Can you bump the version?",
    "The version is now 2.4.0.",
]
QUOTES = [
    'error: "cache.size" must be > 0 (got -1)',
    "src/kiln/relay_board.py:212",
    "--force-with-lease",
    "title:relay AND NOT (cold OR wet*) ^2 ~3 [a TO b]",
    "std::vector<Glaze>::push_back",
    "it's C:\\kiln\\logs, isn't it?",
    "=>>",
]


def chatter(hippo, session="chat"):
    log = Claude(hippo, session)
    for at, text in enumerate(CHATTER):
        (log.assistant if at % 2 else log.user)(text)
    return log


def addresses(hits):
    return [f"{hit['session']}:{hit['ordinal']}" for hit in hits]


def loads_encoder(hippo, *args):
    return "onnxruntime" in hippo.run("recall", *args, env={"PYTHONPROFILEIMPORTTIME": 1}).stderr


@pytest.mark.parametrize("quote", QUOTES)
def test_a_quote_finds_its_turn_first_whatever_it_holds(hippo, quote):
    log = Claude(hippo).assistant(f"Earlier it printed {quote} and then stopped, which took a long while to notice.")
    words = "".join(character if character.isalnum() else " " for character in quote).split()
    log.user(" ".join(words) or "nothing").user(" ".join(reversed(words * 3)) or "nothing")
    for query in (quote, f'"{quote}"', f"“{quote}”"):
        hits = hippo.hits(query)
        assert addresses(hits)[0] == "s1:0"
        assert quote in hits[0]["text"]


def test_a_hit_has_the_documented_keys(hippo):
    Codex(hippo).user("Check the relay.").tool("exec_command", {"cmd": "kiln status"}, "relay stuck open")
    hit = hippo.hits("relay stuck open")[0]
    assert hit.pop("score") > 1
    assert hit == {
        "session": "codex-t1",
        "ordinal": 2,
        "agent": "codex",
        "role": "tool_result",
        "tool": "exec_command",
        "time": "2026-03-01T09:00:05.000Z",
        "project": str(hippo.cwd),
        "text": "relay stuck open",
    }


def test_a_paraphrase_with_no_shared_word_is_found(hippo):
    chatter(hippo)
    Claude(hippo).assistant("The storage volume ran out of space during the nightly snapshot.")
    hippo.run("ingest")
    assert addresses(hippo.hits("backup failed because disk was full"))[0] == "s1:0"
    assert hippo.hits("backup failed because disk was full", "--words") == []


def test_turns_written_since_the_last_ingest_are_found_by_meaning_too(hippo):
    log = chatter(hippo)
    hippo.run("ingest")
    log.assistant("Customers were charged twice whenever the payment webhook was retried.")
    assert addresses(hippo.hits("duplicate billing"))[0] == "chat:6"


def test_no_model_is_loaded_for_words_or_for_a_quote(hippo):
    chatter(hippo)
    hippo.run("ingest")
    assert not loads_encoder(hippo, "linter is clean")
    assert not loads_encoder(hippo, "--words", "which release number")
    assert loads_encoder(hippo, "which release number")


@pytest.mark.parametrize("flags", [[], ["--words"]])
def test_misspelt_and_inflected_words_are_found(hippo, flags):
    chatter(hippo)
    Claude(hippo).user("The thermocouple drifted after we calibrated it.")
    for query in ("thermocuople", "htermocouple drift", "calibrating drifts"):
        assert addresses(hippo.hits(query, *flags))[0] == "s1:0"


def test_a_quote_is_found_wherever_it_lies_in_a_long_turn(hippo):
    draw = random.Random(3)
    text = " ".join(f"w{draw.randrange(3000)}" for _ in range(60_000))
    Claude(hippo).tool("Bash", {"command": "cat log"}, text)
    starts = [text.index(" ", at) + 1 for at in (1380, 2700, 4100, 200_000)]
    quotes = [text[at : text.index(" ", at + size)] for at, size in zip(starts, (40, 300, 4000, 60), strict=True)]
    for quote in [*quotes, text[-50:]]:
        (hit,) = hippo.hits(quote)
        assert quote in hit["text"]
        assert hit["score"] > 1


def test_the_end_of_a_long_reply_is_found_by_meaning(hippo):
    chatter(hippo)
    filler = " ".join(f"Step {at} renames one more module and fixes its imports." for at in range(60))
    Claude(hippo).assistant(f"{filler}\n\nLastly, the greenhouse sensor reports nonsense below freezing.")
    hippo.run("ingest")
    assert "greenhouse" in hippo.hits("wrong temperature readings when cold")[0]["text"]


def test_the_nearest_turn_is_not_buried_by_sessions_that_share_the_querys_words(hippo):
    for part in ("icon", "login screen", "settings page", "keyboard", "font", "dark theme", "tab bar", "splash image"):
        log = Claude(hippo, part.replace(" ", "-")).user("Tidy the phone code before the release.")
        for step in ("redrawn", "measured", "renamed", "translated", "tested"):
            log.assistant(
                f"The phone app release has its {part} {step}. I moved its colours, sorted the imports, and split "
                "the helper that built its layout in two. The linter has no complaint, and the snapshots are updated."
            )
    log = Claude(hippo, "aside").user("Why is the kiln cold?").assistant("The relay was stuck open.")
    log.user("Postpone the mobile launch.").assistant("The thermocouple reads 900 degrees again.")
    hippo.run("ingest")
    hits = hippo.hits("delaying the phone app release", "--limit", 40)  # of 52 turns
    assert ("aside", 2) in [(hit["session"], hit["ordinal"]) for hit in hits]


def test_a_date_in_the_query_prefers_that_time(hippo):
    for session, start in (("a", "2026-03-10T09:00:00"), ("b", "2026-06-10T09:00:00")):
        Claude(hippo, session, start=start).user("We replaced the relay in the kiln.")
    assert addresses(hippo.hits("which relay was replaced", "--words")) == ["b:0", "a:0"]
    assert addresses(hippo.hits("which relay was replaced in March", "--words")) == ["a:0", "b:0"]


def test_ties_go_to_the_newer_turn_however_many_there_are(hippo):
    for session, start in (("new", "2026-05-01T09:00:00"), ("old", "2026-01-01T09:00:00")):
        log = Claude(hippo, session, start=start)
        for _ in range(300):
            log.user("the same words")
    assert addresses(hippo.hits("same words", "--limit", 3)) == ["new:299", "new:298", "new:297"]


def test_ranking_does_not_depend_on_the_order_of_ingests(hippo):
    paths = [chatter(hippo, name).user(f"Why was the {name} release late?").path for name in ("one", "two", "three")]
    for path in reversed(paths):
        hippo.run("ingest", path)
    piecemeal = hippo.hits("reason for the delayed version")
    hippo.run("ingest", env={"HIPPO_HOME": hippo.scratch / "other"})
    assert hippo.hits("reason for the delayed version", env={"HIPPO_HOME": hippo.scratch / "other"}) == piecemeal
    assert len(piecemeal) == 20


def test_a_terminal_gets_the_match_highlighted(hippo):
    Claude(hippo).user("Before the firing, the relay was stuck open for an hour.")
    assert hippo.run("recall", "stuck open").stdout.splitlines() == [
        "s1:0  project  2026-03-01 09:00  user",
        "    Before the firing, the relay was stuck open for an hour.",
    ]
    leader, follower = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run([*hippo.argv, "recall", "stuck open"], stdout=follower, env=environment, check=True)
    assert b"\x1b[1;33mstuck open\x1b[0m" in os.read(leader, 9999)


def test_no_hits_is_no_failure(hippo):
    assert json.loads(hippo.run("recall", "anything", "--json").stdout) == {"hits": [], "later": [], "weak": True}
    chatter(hippo)
    assert hippo.hits(" ") == hippo.hits("zzzqqq", "--words") == []
