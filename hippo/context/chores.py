"""What people ask of an agent in any project, such as "commit and push". It says nothing about which note is wanted."""

from collections import Counter
from functools import cache
from pathlib import Path

from hippo.text.words import keywords


@cache
def chores() -> list[str]:
    return Path(__file__).with_name("chores.txt").read_text(encoding="utf-8").splitlines()


@cache
def chore_terms() -> Counter[str]:
    """How many of the chores hold each term."""
    return Counter(term for chore in chores() for term in keywords(chore))
