"""What the word index and the vectors share: the keys of passages, and a state file with a checksum.

Long turns are searched in passages. A passage's key is its turn's id and the offset where it starts.
"""

import json
import zlib
from pathlib import Path
from typing import Any

from hippo.agents.turn import Turn
from hippo.system.files import write_atomic
from hippo.text.spans import SPOKEN_CHARS, end_of

OFFSET_BITS = 22


def key_of(turn_id: int, start: int) -> int:
    return turn_id << OFFSET_BITS | start


def turn_of(key: int) -> int:
    return key >> OFFSET_BITS


def start_of(key: int) -> int:
    return key & (1 << OFFSET_BITS) - 1


def passage(turn: Turn, key: int) -> str:
    """The text of the passage of a turn that has this key."""
    start = start_of(key)
    if start >= len(turn.text):  # redaction has shortened the text since it was indexed
        start = max(0, len(turn.text) - SPOKEN_CHARS)
    return turn.text[start : end_of(turn.text, start, prose=turn.spoken)]


def write_sealed(path: Path, state: dict[str, Any]) -> None:
    """Write an index's state with a checksum, so that `read_sealed` detects any damage."""
    write_atomic(path, json.dumps({**state, "seal": _seal(state)}).encode())


def read_sealed(path: Path) -> dict[str, Any]:
    """The state that `write_sealed` wrote. Raises ValueError if it is damaged."""
    try:
        state = dict(json.loads(path.read_bytes()).items())
    except (AttributeError, RecursionError):
        raise ValueError(path) from None
    if state.pop("seal", None) != _seal(state):
        raise ValueError(path)
    return state


def _seal(state: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(state, sort_keys=True).encode())
