"""Long turns are searched in passages. A passage's key is its turn's id and the offset where it starts."""

from collections.abc import Iterator

from hippo.agents.turn import Turn

SPOKEN_CHARS = 420
TOOL_CHARS = 1400
OFFSET_BITS = 22
_SENTENCE_BREAKS = ("\n\n", "\n", ". ", "。", "; ", " ")
_LINE_BREAKS = ("\n", " ", ",")


def key_of(turn_id: int, start: int) -> int:
    return turn_id << OFFSET_BITS | start


def turn_of(key: int) -> int:
    return key >> OFFSET_BITS


def start_of(key: int) -> int:
    return key & (1 << OFFSET_BITS) - 1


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


def passage(turn: Turn, key: int) -> str:
    start = start_of(key)
    return turn.text[start : end_of(turn.text, start, prose=turn.spoken)]
