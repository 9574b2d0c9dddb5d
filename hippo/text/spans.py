"""Cutting a long text into passages, at its natural breaks."""

from collections.abc import Iterator

SPOKEN_CHARS = 420
TOOL_CHARS = 1400
_SENTENCE_BREAKS = ("\n\n", "\n", ". ", "。", "; ", " ")
_LINE_BREAKS = ("\n", " ", ",")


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
