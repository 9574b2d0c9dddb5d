"""Reading and writing hippo's own JSON files, each of which is a dataclass. Every type is checked on reading."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from hippo.system.errors import HippoError
from hippo.system.files import read_bytes, write_atomic

T = TypeVar("T")
MAX_STATE_BYTES = 256 << 20


class Damaged(HippoError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged ({cause}); restore it, or move it aside")


def read_state(path: Path, shape: type[T], version: int = 1, *, faults: list[str] | None = None) -> T | None:
    """The file as a dataclass, or None if there is none. Unknown keys are left out, and absent ones take defaults.

    Given a list of `faults`, a field that holds a wrong type is noted there and takes its default too.
    """
    if not path.exists():
        return None
    import msgspec

    try:
        # msgspec's own parser refuses the lone surrogates that stand for a path's bytes where it is not UTF-8.
        fields = msgspec.convert(json.loads(read_bytes(path, MAX_STATE_BYTES), parse_int=_number), dict)
        if msgspec.convert(fields.get("version", version), int) > version:
            raise HippoError(f"{path} is from a newer hippo and was left untouched; upgrade hippo")
        return msgspec.convert(fields, shape) if faults is None else _sound_part(fields, shape, faults)
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise Damaged(path, str(error)) from None


def write_state(path: Path, value: Any, version: int = 1) -> None:
    """Write a dataclass, whole or not at all, for its owner alone."""
    write_atomic(path, json.dumps({"version": version, **asdict(value)}, indent=1).encode() + b"\n")


def _number(digits: str) -> float:
    """A whole number that is too large for SQLite becomes a float, which no `int` field accepts."""
    return int(digits) if abs(float(digits)) < 1 << 63 else float(digits)


def _sound_part(fields: dict[str, Any], shape: type[T], faults: list[str]) -> T:
    """The dataclass without the fields that hold a wrong type, each of which is noted in `faults`."""
    import msgspec

    sound = {}
    for name, kind in get_type_hints(shape).items():
        try:
            if name in fields:
                sound[name] = msgspec.convert(fields[name], kind)
        except msgspec.ValidationError as error:
            faults.append(f"the key {name!r} is damaged ({error})")
    return msgspec.convert(sound, shape)
