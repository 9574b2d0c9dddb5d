"""Long turns are searched in passages. A passage's key is its turn's id and the offset where it starts."""

from hippo.agents.turn import Turn
from hippo.text.spans import SPOKEN_CHARS, end_of

OFFSET_BITS = 22


def key_of(turn_id: int, start: int) -> int:
    return turn_id << OFFSET_BITS | start


def turn_of(key: int) -> int:
    return key >> OFFSET_BITS


def start_of(key: int) -> int:
    return key & (1 << OFFSET_BITS) - 1


def passage(turn: Turn, key: int) -> str:
    start = start_of(key)
    if start >= len(turn.text):  # redaction has shortened the text since it was indexed
        start = max(0, len(turn.text) - SPOKEN_CHARS)
    return turn.text[start : end_of(turn.text, start, prose=turn.spoken)]
