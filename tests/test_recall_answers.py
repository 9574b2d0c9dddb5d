"""What recall shows of a hit, and what it says when nothing answers."""

import json
import random
import re
import sqlite3
from contextlib import closing

import pytest
from histories import ROOT, Claude

from hippo.agents.turn import Turn
from hippo.history.recall.excerpts import excerpts
from hippo.history.recall.hit import Hit

WEAK = "Nothing in the history seems to answer"
FILLER = " ".join(f"Step {at} renames one more module and fixes its imports." for at in range(30))


def lines(hippo, *args):
    return hippo.run("recall", *args).stdout.splitlines()


@pytest.mark.parametrize("query", [["wrong temperature readings when cold"], ["--words", "sensor", "freezing"]])
def test_a_hit_shows_whole_sentences_under_their_prompt_and_title(hippo, query):
    answer = "The greenhouse sensor reports nonsense below freezing. Its probe is only rated for indoor use."
    log = Claude(hippo).user("Tidy the garden code.").assistant("Done.").user("Anything left to do?")
    log.run("make test", "ok").assistant(f"{FILLER} {answer} {FILLER}").user("Thanks.")
    log.append({"type": "custom-title", "customTitle": "Spring cleaning", "sessionId": "s1"})
    hippo.run("ingest")
    *_, heading, prompt, shown = lines(hippo, *query, "--limit", 1)
    assert heading.startswith("s1:5 ") and heading.endswith('assistant  "Spring cleaning"')
    assert prompt == "    > Anything left to do?"
    assert answer in shown and len(shown) < 460
    assert shown.startswith(("    …Step ", "    …The greenhouse")) and shown.endswith(". …")


def test_an_exchange_is_one_hit_in_the_text_and_several_in_json(hippo):
    log = Claude(hippo).user("Look at the kiln's relay.").run("cat log", "relay: stuck").assistant("The relay sticks.")
    log.user("And the doorbell?").assistant("Its relay hums.")
    hippo.run("ingest", "--no-vectors")
    shown = lines(hippo, "relay")
    assert len([line for line in shown if line.startswith("s1:")]) == 2
    assert "The relay sticks." in "\n".join(shown) and len(hippo.hits("relay")) == 4


def test_a_prompt_that_matches_comes_with_its_last_reply(hippo):
    log = Claude(hippo).user("Which port does the kiln listen on?").assistant("Let me look.").run("cat env", "P=8443")
    log.assistant("8443.").user("Thanks.").assistant("Any time.")
    hippo.run("ingest", "--no-vectors")
    assert lines(hippo, "--words", "kiln port")[1:] == [
        "    Which port does the kiln listen on?",
        "    :4 assistant: 8443.",
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "answer",
    [
        "\n- zinc\n- tin\n- cobalt",
        "\n\n| Name | Share |\n|---|---|\n| tin | 2. More. |\n| cobalt | 1 |",
        "\n```\ncobalt\n```",
    ],
)
def test_an_excerpt_goes_on_to_what_a_colon_introduces(hippo, answer, newline):
    text = f"{FILLER}\n\nThe glaze takes these oxides:{answer}\n\n{FILLER}".replace("\n", newline)
    Claude(hippo).user("Carry on.").assistant(text)
    hippo.run("ingest", "--no-vectors")
    shown = lines(hippo, "--words", "oxides in glaze")[2]
    assert " ".join(f"these oxides:{answer}".split()).removesuffix(" ```") in shown


def test_any_excerpt_has_the_match_keeps_its_order_and_never_stops_at_a_colon():
    for seed in range(300):
        chance = random.Random(seed)
        numbers = iter(range(10**6))

        def words(most, chance=chance, numbers=numbers):
            return " ".join(f"w{next(numbers)}" for _ in range(chance.randint(1, most)))

        shapes = ["{}. ", "{}.\n\n", "{}:\n- {}\n- {}\n", "{}:\n\n| {} |\n|---|\n| {} |\n", "## {}\n{}\n", "{}。"]
        text = "".join(
            chance.choice(shapes).format(words(12), words(8), words(8)) for _ in range(chance.randint(1, 60))
        )
        found = chance.choice(list(re.finditer(r"w\d+", text)))
        hit = Hit(Turn("s", "pi", "assistant", text, 0, b""), text[found.start() :][:400], 0.5, (found[0],))
        width = chance.choice([160, 300, 600])
        (line,) = excerpts([hit], found[0], width, quick=chance.random() < 0.5).values()
        shown = [int(number) for number in re.findall(r"w(\d+)", line)]
        assert int(found[0][1:]) in shown and shown == sorted(set(shown)), seed
        assert ": …" not in line and "\n" not in line and len(line) < width + 300, seed


def test_saying_that_it_will_look_gives_way_to_what_it_found(hippo):
    log = Claude(hippo).user("It is broken again.").assistant("Good catch. Let me check why the kiln stays cold.")
    log.run("cat log", "open").assistant("A relay had stuck open.")
    hippo.run("ingest", "--no-vectors")
    heading, _, shown = lines(hippo, "--words", "cold kiln")
    assert heading.startswith("s1:4 ") and shown == "    A relay had stuck open."
    assert hippo.hits("cold kiln", "--words")[0]["ordinal"] == 1
    heading, _, quoted, reply = lines(hippo, "why the kiln stays cold")
    assert heading.startswith("s1:1 ") and "stays cold" in quoted and "stuck open" in reply


def test_a_finding_beside_an_intention_keeps_its_place(hippo):
    log = Claude(hippo).user("It is broken.").assistant("The kiln is cold as its relay stuck. Let me replace it.")
    log.assistant("Done.")
    hippo.run("ingest", "--no-vectors")
    assert lines(hippo, "--words", "cold kiln")[0].startswith("s1:1 ")


def test_a_match_in_a_tools_output_comes_with_the_lines_after_it(hippo):
    Claude(hippo).user("Build it.").run(
        "make", "compiling\n" * 80 + "no such flange\n  in kiln.c\n  line 7\n" + "done\n" * 200
    )
    hippo.run("ingest", "--no-vectors")
    shown = lines(hippo, "no such flange")[2]
    assert "no such flange in kiln.c line 7" in shown and len(shown) < 320


def test_a_match_in_one_endless_line_is_shown(hippo):
    Claude(hippo).user("Show the dump.").run("cat dump", "a1," * 900 + "relay=stuck," + "b2," * 900)
    shown = lines(hippo, "relay=stuck")[2]
    assert "relay=stuck" in shown and len(shown) < 300


def test_near_copies_fold_in_the_text_but_not_in_json(hippo):
    said = "The relay on the kiln's board {} replaced on day {}, after it stuck open during the long glaze firing."
    for day in range(5):
        Claude(hippo, f"copy{day}", start=f"2026-03-0{day + 1}T09:00:00").user(said.format("was", day))
    Claude(hippo, "opposite", start="2026-02-01T09:00:00").user(said.format("was not", 9))
    text = hippo.run("recall", "--words", "kiln relay replaced", "--limit", 3).stdout
    assert "Later on this subject" in text  # one of the copies reverses the first hit, and stands there too
    assert (text.count("was replaced"), text.count("was not replaced")) == (2, 1)
    assert "(4 more like it: copy3:0, copy2:0, copy1:0, …)" in text
    assert len(hippo.hits("kiln relay replaced", "--words")) == 6


def test_a_question_with_no_answer_is_called_weak_and_gets_the_nearest(hippo):
    hippo.run("ingest", ROOT / "fixtures/eval/transcripts")
    for flags in ([], ["--words"]):
        found = hippo.json("recall", "why did we move the tests to a mainframe in Lisbon", *flags)
        assert found["weak"] is True and found["hits"]
    first, second, *_ = lines(hippo, "why did we move the tests to a mainframe in Lisbon")
    assert first.startswith(WEAK) and "project" not in first and ":" in second
    assert hippo.json("recall", "did we lower the image quality to save disk")["weak"] is False
    assert WEAK not in hippo.run("recall", "did we lower the image quality to save disk").stdout


def test_an_answer_that_has_no_vector_yet_is_not_called_weak(hippo):
    Claude(hippo, "old", start="2026-01-01T09:00:00").assistant("The kiln stayed cold because its relay stuck open.")
    log = Claude(hippo)
    for _ in range(110):  # more than a search encodes for itself
        log.user("Go on.")
    hippo.run("ingest", "--no-vectors")
    found = hippo.json("recall", "why did the relay leave the kiln cold when it stuck open")
    assert (found["hits"][0]["session"], found["weak"]) == ("old", False)


def test_a_quote_is_never_weak(hippo):
    Claude(hippo).run("make", "zorblat: no such flange")
    assert json.loads(hippo.run("recall", "no such flange", "--json").stdout)["weak"] is False


def test_what_i_asked_for_is_my_prompt_and_not_the_reply_that_echoes_it(hippo):
    log = Claude(hippo).user("please make the export button green")
    log.assistant("You asked for the export button to be green, so I will look for its colour in the stylesheet.")
    hippo.run("ingest")
    assert hippo.hits("what colour did I want for the export button")[0]["role"] == "user"


def test_an_archive_of_the_first_release_answers_alike_without_its_transcripts(hippo):
    hippo.home.mkdir()
    with closing(sqlite3.connect(hippo.home / "archive.sqlite")) as db:
        db.executescript((ROOT / "tests/released/f00d349/archive.sql").read_text())
    hippo.run("ingest")
    _, prompt, shown = lines(hippo, "which relay was jammed open", "--limit", 1)
    assert (prompt, shown) == ("    > Why is the kiln cold?", "    The relay was stuck open.")
    assert hippo.json("recall", "who won the football world cup")["weak"] is True


def test_a_small_limit_is_filled_though_the_best_turns_share_an_exchange(hippo):
    log = Claude(hippo).user("Mend the kiln relay.")
    for part in ("coil", "spring", "contact", "socket", "wire"):
        log.assistant(f"The kiln relay has a new {part}.").run("true", "ok")
    log.user("And the doorbell?").assistant("It hums a good deal on most days of the week, and has an old relay.")
    shown = lines(hippo, "--words", "relay of the kiln", "--limit", "2")
    assert len([line for line in shown if line.startswith("s1:")]) == 2
