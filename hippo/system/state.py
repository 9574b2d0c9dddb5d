"""Reading and writing hippo's own JSON files, each of which is a dataclass. Every type is checked on reading."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

from hippo.system.errors import HippoError
from hippo.system.files import read_bytes, write_atomic
from hippo.system.light import is_light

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
    data = read_bytes(path, MAX_STATE_BYTES)
    with suppress(TypeError, ValueError, RecursionError):
        fields = _exact(dict)(json.loads(data, parse_int=_number)) if is_light(shape) else {}
        if _exact(int)(fields.pop("version", None)) == version:
            return cast(T, _exact(cast(type, shape))(fields))
    import msgspec

    try:
        # msgspec's own parser refuses the lone surrogates that stand for a path's bytes where it is not UTF-8.
        fields = msgspec.convert(json.loads(data, parse_int=_number), dict)
        if msgspec.convert(fields.get("version", version), int) > version:
            raise HippoError(f"{path} is from a newer hippo and was left untouched; upgrade hippo")
        return msgspec.convert(fields, shape) if faults is None else _sound_part(fields, shape, faults)
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise Damaged(path, str(error)) from None


def write_state(path: Path, value: Any, version: int = 1) -> None:
    """Write a dataclass, whole or not at all, for its owner alone."""
    from dataclasses import asdict

    write_atomic(path, json.dumps({"version": version, **asdict(value)}, indent=1).encode() + b"\n")


@cache
def _exact(kind: Any) -> Callable[[Any], Any]:
    """A function that builds a value from JSON of exactly that type, and raises TypeError for anything else.

    It spares a hook the import of msgspec, which still judges every file that is not just as hippo would write it.
    """
    outer = get_origin(kind) or kind
    inner = [_exact(each) for each in get_args(kind)]
    hints = kind.__annotations__ if is_light(outer) else {}
    fields = {name: _exact(hint) for name, hint in hints.items()}

    def build(value: Any) -> Any:
        if type(value) is outer:
            if not (inner and value):
                return value
            if outer is list:
                return [*map(inner[0], value)]
            return {inner[0](key): inner[1](item) for key, item in value.items()}
        if fields and type(value) is dict and value.keys() <= fields.keys():
            return kind(**{name: it if type(it) is hints[name] else fields[name](it) for name, it in value.items()})
        raise TypeError

    return build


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
