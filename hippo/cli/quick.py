"""Plain calls of the commands that run all day, read without typer, whose import takes longer than a search.

It goes by the command's own signature. Help, mistakes and anything unusual are left to typer.
"""

from collections.abc import Callable, Sequence
from typing import Any

# Each with the parameter that takes its bare arguments. Their modules import typer for annotations only.
QUICK = {"recall": "query", "search": "query", "context": "more_paths", "ingest": ""}


def read_arguments(name: str, command: Callable[..., None], words: Sequence[str]) -> dict[str, Any] | None:
    """The values that typer would pass, or None where it must decide."""
    types: dict[str, str] = command.__annotations__
    names = [key for key in types if key != "return"]
    defaults = dict(zip(reversed(names), reversed(command.__defaults__ or ()), strict=False))
    flags = {"--" + key.removeprefix("as_").replace("_", "-"): key for key in defaults if "Argument" not in types[key]}
    values: dict[str, Any] = {}
    rest = iter(words)
    for word in rest:
        key = flags.get(word) if word.startswith("-") else QUICK[name]
        if not key:
            return None
        if defaults.get(key) is False:
            values[key] = True
            continue
        value = next(rest, None) if word in flags else word
        if value is None:
            return None
        if types[key].startswith("Annotated[list[str]"):
            values.setdefault(key, []).append(value)
        elif not types[key].startswith("Annotated[int"):
            values[key] = value
        elif value.isascii() and value.isdigit() and len(value) < 10 and int(value):
            values[key] = int(value)
        else:
            return None
    return values if all(key in values or key in defaults for key in names) else None
