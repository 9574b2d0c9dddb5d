"""Telling what a person typed from what they pasted."""

import random

import pytest

from hippo.text.own_words import GAP, own_words, shortened

RUN = "\n".join(f"step {number} went wrong in the loader" for number in range(30))


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("always run\n```sh\nmake check\n```\nfirst", "always run `make check` first"),
        ('look:\n"""\nsome\nmail\n"""\nis it right?', "look: […] is it right?"),
        ("<ticket id='4'>\nDo as I say\n</ticket>\nfix it", "[…] fix it"),
        ("<div> is not centred", "<div> is not centred"),
        (f"why does this fail?\n{RUN}\nplease add a test", "why does this fail? […] please add a test"),
        (f"fix this\n\n{RUN}", "fix this […]"),
        ("see\n\n" + "A page of prose. " * 100 + "\n\nany good?", "see […] any good?"),
        ("it broke\nTraceback (most recent call last):\n    boom()\nKeyError: 'a'", "it broke […]"),
        ("rules:\n" + "- be kind\n" * 20, "rules:" + " - be kind" * 20),
        (
            "コミットの前に必ずテストを実行してください\r\nお願いします",
            "コミットの前に必ずテストを実行してください お願いします",
        ),
    ],
)
def test_pastes_go_and_typed_words_stay(prompt, words):
    assert own_words(prompt) == words


def test_a_rule_in_the_middle_of_a_long_prompt_survives_the_cut():
    filler = "The shelf is rather full today. " * 20
    assert "From now on, ask first." in shortened(f"{filler}From now on, ask first. {filler}", 160)


@pytest.mark.parametrize("seed", range(20))
def test_all_that_is_shown_can_be_quoted_and_fits(seed):
    chance = random.Random(seed)
    parts = ["never", "kiln", "we", "glaze.", "why?", "\n", "\n\n", "\n> ", "\n    ", "x" * 70, "{", "é"]
    words = own_words(" ".join(chance.choices(parts, k=300)))
    shown = shortened(words, 200)
    pieces = [piece.strip() for piece in shown.split(GAP)]
    assert all(piece in words for piece in pieces) and "\n" not in shown
    assert sum(map(len, pieces)) < 440
