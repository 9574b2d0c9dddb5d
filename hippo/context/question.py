"""What a prompt asks: the lines that the person wrote, set apart from what they pasted."""

import re
from collections import Counter
from typing import NamedTuple

from hippo.context.chores import chore_terms
from hippo.text.words import keywords

_READ_CHARS = 1000  # about what the encoder reads
_PASTE_CHARS = 200
_SCANNED_CHARS = 100_000  # at each end of a prompt
_PASTE_SHARE = 0.5  # of a pasted word, beside a typed one
_PLAIN_SHARE = 0.6  # of a line's words, for it to be a sentence
_REPEATS = 3  # lines that open alike are a log
_FENCE = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
_TITLE = re.compile(r"#{1,2} \w")
_CLAUSE_END = re.compile(r"(?<=[.?!,])\s+")
_PLAIN_WORD = re.compile(r"""["'(]?[^\W\d_]+(?:['’-][^\W\d_]+)*["').,:;?!]*""")
_LOG_LINE = re.compile(r"\W{0,2}(?:\d+[-:/]\d|(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b)|\s+(?:at|File) ")


class Question(NamedTuple):
    text: str  # short enough to encode
    terms: dict[str, float]  # its keywords, each with 1 if it was typed and less if it was pasted

    @property
    def typed(self) -> set[str]:
        return {term for term, share in self.terms.items() if share == 1}


def read_question(prompt: str) -> Question:
    if len(prompt) > 2 * _SCANNED_CHARS:
        prompt = f"{prompt[:_SCANNED_CHARS]}\n{prompt[-_SCANNED_CHARS:]}"
    typed, pasted = _divide(prompt.strip())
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


def _divide(prompt: str) -> tuple[list[str], list[str]]:
    """The lines that read as sentences, and the others, each once."""
    fenced = [line for block in _FENCE.findall(prompt) for line in block.split("\n")[1:-1]]
    lines = [line for line in _FENCE.sub("", prompt).split("\n") if line.strip()]
    if len(lines) == 1 and not fenced:
        return lines, []
    openings = Counter(map(_opening, lines))
    typed: dict[str, None] = {}
    pasted = dict.fromkeys(fenced)
    for line in lines:
        is_typed = openings[_opening(line)] < _REPEATS and _is_sentence(line)
        (typed if is_typed else pasted)[line.strip()] = None
    return list(typed), list(pasted)


def _without_chores(lines: list[str]) -> list[str]:
    """Less such clauses as "can you take a look?", unless they are all there is."""
    clauses = [clause for line in lines for clause in _CLAUSE_END.split(line)]
    return [clause for clause in clauses if keywords(clause[:_READ_CHARS]).keys() - chore_terms().keys()] or lines


def _opening(line: str) -> str:
    return re.sub(r"\d+", "0", " ".join(line[:80].split()[:3]))


def _is_sentence(line: str) -> bool:
    words = line[:_READ_CHARS].split()
    if _LOG_LINE.match(line):
        return False
    plain = sum(_PLAIN_WORD.fullmatch(word) is not None for word in words)
    return _asks(line) or plain >= _PLAIN_SHARE * len(words)


def _asks(line: str) -> bool:
    return line.rstrip().endswith(("?", "？"))


def _ends(lines: list[str], limit: int) -> str:
    """Around a paste the request comes first or last, unless it is a question in the middle."""
    text, third = "\n".join(lines), limit // 3
    if len(text) <= limit or not third:
        return text[: max(limit, 0)]
    head, tail = text[: 2 * third], text[-third:]
    if asked := next((line[-third:] for line in lines if _asks(line) and line[-third:] not in head + tail), ""):
        head = f"{head[:third]}\n{asked}"
    return f"{head}\n{tail}"
