"""What a prompt asks: the lines that the person wrote, set apart from what they pasted."""

import re
from typing import NamedTuple

from hippo.context.chores import chore_terms
from hippo.text.own_words import is_question, typed_and_pasted
from hippo.text.words import keywords

_READ_CHARS = 1000  # about what the encoder reads
_PASTE_CHARS = 200
_SCANNED_CHARS = 100_000  # at each end of a prompt
_PASTE_SHARE = 0.5  # of a pasted word, beside a typed one
_TITLE = re.compile(r"#{1,2} \w")
_CLAUSE_END = re.compile(r"(?<=[.?!,])\s+")


class Question(NamedTuple):
    text: str  # short enough to encode
    terms: dict[str, float]  # its keywords, each with 1 if it was typed and less if it was pasted

    @property
    def typed(self) -> set[str]:
        return {term for term, share in self.terms.items() if share == 1}


def read_question(prompt: str) -> Question:
    if len(prompt) > 2 * _SCANNED_CHARS:
        prompt = f"{prompt[:_SCANNED_CHARS]}\n{prompt[-_SCANNED_CHARS:]}"
    typed, pasted = typed_and_pasted(prompt.strip())
    # A plan says what it is about at its start, and ends with how to test it.
    is_plan = any(map(_TITLE.match, prompt.lstrip().split("\n", 4)[:4]))
    typed = _without_chores(typed)
    text = "\n".join(typed)[:_READ_CHARS] if is_plan else _ends(typed, _READ_CHARS)
    if not keywords(text):
        text = _ends([*typed, *pasted], _READ_CHARS)
        return Question(text, dict.fromkeys(keywords(text), 1.0))
    paste = _ends(pasted, min(_PASTE_CHARS, _READ_CHARS - len(text)))
    terms = dict.fromkeys(keywords(paste), _PASTE_SHARE) | dict.fromkeys(keywords(text), 1.0)
    return Question(f"{text}\n{paste}".strip(), terms)


def _without_chores(lines: list[str]) -> list[str]:
    """Less such clauses as "can you take a look?", unless they are all there is."""
    clauses = [clause for line in lines for clause in _CLAUSE_END.split(line)]
    return [clause for clause in clauses if keywords(clause[:_READ_CHARS]).keys() - chore_terms().keys()] or lines


def _ends(lines: list[str], limit: int) -> str:
    """Around a paste the request comes first or last, unless it is a question in the middle."""
    text, third = "\n".join(lines), limit // 3
    if len(text) <= limit or not third:
        return text[: max(limit, 0)]
    head, tail = text[: 2 * third], text[-third:]
    if asked := next((line[-third:] for line in lines if is_question(line) and line[-third:] not in head + tail), ""):
        head = f"{head[:third]}\n{asked}"
    return f"{head}\n{tail}"
