"""Cutting a long text into passages or sentences, at its natural breaks."""

import re
from collections.abc import Iterator

from hippo.system.light import late_pattern

SPOKEN_CHARS = 420
TOOL_CHARS = 1400
_SENTENCE_BREAKS = ("\n\n", "\n", ". ", "。", "; ", " ")
_LINE_BREAKS = ("\n", " ", ",")
_SENTENCE_END = late_pattern(r"""(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bapprox)[.!?]["')\]*_]*(?=\s)|[。！？]""")
_LABEL = late_pattern(r"\n(?=[*_]*[A-Z][\w -]{0,40}[*_]*:[*_]*\s)")  # lines of `Name: value` need no full stop


def end_of(text: str, start: int, *, prose: bool, size: int = 0) -> int:
    """Where the passage that begins at `start` ends: at the strongest break in its second half."""
    size = size or (SPOKEN_CHARS if prose else TOOL_CHARS)
    if len(text) - start <= size + size // 4:
        return len(text)
    for mark in _SENTENCE_BREAKS if prose else _LINE_BREAKS:
        at = text.rfind(mark, start + size // 2, start + size)
        if at >= 0:
            return at + len(mark)
    return start + size


def spans(text: str, *, prose: bool, size: int = 0) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        end = end_of(text, start, prose=prose, size=size)
        yield start, end
        start = end


def sentences(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The sentences of a stretch of prose, without the space around them."""
    cuts = {found.end() for pattern in (_SENTENCE_END, _LABEL) for found in pattern.finditer(text, start, end)}
    for cut in sorted({*cuts, end}):
        part = text[start:cut]
        if cut < end and not any(map(str.isalpha, part)):  # the number of a list item
            continue
        if part.strip():
            yield cut - len(part.lstrip()), start + len(part.rstrip())
        start = cut


def sentences_by_line(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Like `sentences`, but a line's end also ends a sentence, as in prompts and tool output."""
    for line in re.compile(r".+").finditer(text, start, end):
        yield from sentences(text, *line.span())
