"""hippo's own JSON files, read with every type checked.

msgspec could check them, but each hook reads such a file, and importing it would add a tenth to a hook's time.
"""

import json
from dataclasses import asdict, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

from hippo.errors import HippoError
from hippo.files import read_bytes, write_atomic

T = TypeVar("T")
MAX_STATE_BYTES = 256 << 20
_LARGEST = 1 << 63  # what SQLite can hold
_NAMES = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}


class Damaged(HippoError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged ({cause}); restore it, or move it aside")


def read_state(path: Path, shape: type[T], version: int = 1, *, faults: list[str] | None = None) -> T | None:
    """The file as a dataclass, or None if there is none. Unknown keys are left out, and absent ones take defaults.

    Given a list of `faults`, a field of the wrong type is noted there and left out too.
    """
    if not path.exists():
        return None
    try:
        data = json.loads(read_bytes(path, MAX_STATE_BYTES))
        if isinstance(data, dict) and _checked(data.get("version", version), int, "version") > version:
            raise HippoError(f"{path} is from a newer hippo and was left untouched; upgrade hippo")
        return cast(T, _checked(data, shape, "it", faults))
    except (ValueError, RecursionError) as error:
        raise Damaged(path, str(error)) from None


def write_state(path: Path, value: Any, version: int = 1) -> None:
    """Write a dataclass, whole or not at all, for its owner alone."""
    write_atomic(path, json.dumps({"version": version, **asdict(value)}, indent=1).encode() + b"\n")


def _checked(value: Any, shape: Any, name: str, faults: list[str] | None = None) -> Any:
    """Raises ValueError, naming the field."""
    if shape is Any or (type(value) is shape and (shape is not int or abs(value) < _LARGEST)):
        return value
    if shape is float and type(value) is int and abs(value) < _LARGEST:
        return float(value)
    origin, parts = get_origin(shape), get_args(shape)
    if origin is UnionType:  # only `X | None`
        return None if value is None else _checked(value, parts[0], name, faults)
    if origin in (list, tuple):  # only `tuple[X, ...]`
        return origin(_checked(item, parts[0], f"an item of {name}", faults) for item in _checked(value, list, name))
    if origin is dict:
        return {
            key: _checked(item, parts[1], f"a value of {name}", faults)
            for key, item in _checked(value, dict, name).items()
        }
    if shape in _NAMES:
        raise ValueError(f"{name} should be {_NAMES[shape]}")
    return _record(value, shape, name, faults)


def _record(value: Any, shape: type, name: str, faults: list[str] | None) -> Any:
    fields = _fields(shape)
    if not is_dataclass(shape):  # a named tuple is saved as a list
        value = dict(zip(fields, _checked(value, list, name), strict=False))
    given = {}
    for key in sorted(fields.keys() & _checked(value, dict, name)):
        try:
            given[key] = _checked(value[key], fields[key], key, faults)
        except ValueError as error:
            if faults is None:
                raise
            faults.append(str(error))
    try:
        return shape(**given)
    except TypeError:
        raise ValueError(f"{name} lacks {', '.join(key for key in fields if key not in given)}") from None


@cache
def _fields(shape: type) -> dict[str, Any]:
    return get_type_hints(shape)
