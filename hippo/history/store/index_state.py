"""An index's record of what it holds. A checksum makes any wrong value in it as plain as a missing file."""

import json
import zlib
from pathlib import Path
from typing import Any

from hippo.files import write_atomic


def write_sealed(path: Path, state: dict[str, Any]) -> None:
    write_atomic(path, json.dumps({**state, "seal": _seal(state)}).encode())


def read_sealed(path: Path) -> dict[str, Any]:
    """The record, without its checksum. Raises ValueError if it is damaged."""
    try:
        state = dict(json.loads(path.read_bytes()).items())
    except (AttributeError, RecursionError):
        raise ValueError(path) from None
    if state.pop("seal", None) != _seal(state):
        raise ValueError(path)
    return state


def _seal(state: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(state, sort_keys=True).encode())
