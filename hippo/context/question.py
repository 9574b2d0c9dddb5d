"""Reducing a prompt to what it asks: the typed lines, less most pasted text and routine requests ("chores")."""

import math
import re
import unicodedata
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hippo.system.light import late_pattern
from hippo.text.own_words import typed_and_pasted
from hippo.text.words import keywords

_READ_CHARS = 1000  # about what the encoder reads
_PASTE_CHARS = 200
_REPLY_CHARS = 300
_SCANNED_CHARS = 100_000  # at each end of a prompt
_PASTE_SHARE = 0.5  # the weight of a word that was pasted or that the agent said, where a typed one has 1
_CHORE_SHARE = 0.04  # the assumed share of prompts that hold a word found in one chore
_RARE_SHARE = 0.004  # the assumed share of prompts that hold a word found in no chore
ASKS = re.compile(r"\b(?:how (?!are you)|why|where (?!were|you))", re.IGNORECASE)
_TITLE = re.compile(r"#{1,2} \w")
_CLAUSE_END = re.compile(r"(?<=[.?!,])\s+|(?<=[。？！、])")
# Its host and owner are in every link of a project's docs, and say nothing of what is asked.
_URL = re.compile(r"\bhttps?://[!#-;=?-_a-~]*")
# Japanese writes particles and endings in hiragana. A word of one kanji keeps the next sign, as terms are pairs.
_LOAN_WORD = late_pattern("[ァ-ヺー]{3,}")
_GRAMMAR = late_pattern("((?<![一-鿿])[一-鿿][ぁ-ゖ])|[ぁ-ゖ]+")


class TaskText(NamedTuple):
    """A task or a prompt, cut down to what notes are matched against."""

    text: str  # short enough to encode
    terms: dict[str, float]  # its keywords, each with 1 if it was typed and less if it was pasted

    @property
    def typed(self) -> set[str]:
        return {term for term, share in self.terms.items() if share == 1}

    @property
    def subject(self) -> list[str]:
        """The terms that are in no chore."""
        return [term for term in self.terms if term not in chore_terms()]

    @property
    def is_chore(self) -> bool:
        """Whether it has only the words of chores, and does not ask how, why or where. No note helps with that."""
        return not (self.subject or ASKS.search(self.text))

    def with_reply(self, reply: str) -> "TaskText":
        """The task, followed by the end of the agent's reply that it answers, whose words count for less."""
        end = _content(reply).rstrip()[-_REPLY_CHARS:]
        return self._replace(text=f"{self.text}\n{end}", terms=_terms(end, _PASTE_SHARE) | self.terms)


def read_question(prompt: str) -> TaskText:
    """What a prompt asks. Typed lines come first, and only the ends of a paste are kept."""
    if len(prompt) > 2 * _SCANNED_CHARS:
        prompt = f"{prompt[:_SCANNED_CHARS]}\n{prompt[-_SCANNED_CHARS:]}"
    typed, pasted = typed_and_pasted(_content(prompt).strip())
    # A plan says what it is about at its start, and ends with how to test it.
    is_plan = any(map(_TITLE.match, prompt.lstrip().split("\n", 4)[:4]))
    typed = _without_chores(typed)
    text = "\n".join(typed)[:_READ_CHARS] if is_plan else _ends(typed, _READ_CHARS)
    if not keywords(text):
        text = _ends([*typed, *pasted], _READ_CHARS)
        return TaskText(text, _terms(text, 1))
    paste = _ends(pasted, min(_PASTE_CHARS, _READ_CHARS - len(text)))
    terms = _terms(paste, _PASTE_SHARE) | _terms(text, 1)
    return TaskText(f"{text}\n{paste}".strip(), terms)


def _terms(text: str, share: float) -> dict[str, float]:
    """A text's terms with their weight.

    In an unspaced script each pair of signs is a term. One that straddles two words is left out, and those of a word in
    katakana share its weight.
    """
    if text.isascii():
        return dict.fromkeys(keywords(text), share)
    plain = unicodedata.normalize("NFKC", text)
    terms = {term: share for term, word in keywords(text).items() if " " not in term or word in plain}
    for word in _LOAN_WORD.findall(text):
        terms |= dict.fromkeys(keywords(word), share / (len(word) - 1))
    return terms


def _content(text: str) -> str:
    """A text without what looks like rare words and is none: links, and grammar that no list of stop words can hold."""
    text = _URL.sub("", text)
    if text.isascii():
        return text
    words = _GRAMMAR.sub(r"\1 ", _LOAN_WORD.sub(r" \g<0> ", text))
    return words if any(map(str.isalpha, words)) else text


def _without_chores(lines: list[str]) -> list[str]:
    """The lines' clauses, less routine ones such as "can you take a look?". If all are routine, the lines."""
    clauses = [clause for line in lines for clause in _CLAUSE_END.split(line)]
    return [clause for clause in clauses if keywords(clause[:_READ_CHARS]).keys() - chore_terms().keys()] or lines


def _ends(lines: list[str], limit: int) -> str:
    """The lines joined and cut to `limit`, keeping the start, the end and a question, where a request usually is."""
    text = "\n".join(lines)
    third = limit // 3
    if len(text) <= limit or not third:
        return text[: max(limit, 0)]
    head, tail = text[: 2 * third], text[-third:]
    questions = (line for line in lines if line.rstrip().endswith(("?", "？")))
    if asked := next((line[-third:] for line in questions if line[-third:] not in head + tail), ""):
        head = f"{head[:third]}\n{asked}"
    return f"{head}\n{tail}"


@cache
def chores() -> list[str]:
    """What people ask of an agent in any project, such as "commit and push"."""
    return Path(__file__).with_name("chores.txt").read_text(encoding="utf-8").splitlines()


@cache
def chore_terms() -> Counter[str]:
    """How many of the chores hold each term."""
    return Counter(term for chore in chores() for term in keywords(_content(chore)))


def novelty(term: str) -> float:
    """1 for a term that is in no chore, and less the more chores hold it."""
    share = _CHORE_SHARE * math.sqrt(chore_terms()[term]) + _RARE_SHARE
    return max(0, math.log(share) / math.log(_RARE_SHARE))
