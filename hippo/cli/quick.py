"""Reading a command line by the command's own signature, without typer, for the commands that run all day."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

from hippo.cli.options import Argument, Option


def read_arguments(command: Callable[..., None], words: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """Parse a command line into keyword arguments, and the leftovers that need typer: help, mistakes, odd forms."""
    declared = {name: get_args(hint) for name, hint in command.__annotations__.items() if name != "return"}
    positional = next((name for name, (_, option) in declared.items() if isinstance(option, Argument)), "")
    flags = {
        flag: name
        for name, (_, option) in declared.items()
        if name != positional
        for flag in option.flags or ["--" + name.replace("_", "-")]
    }
    values: dict[str, Any] = {}
    unread = []
    rest = iter(words)
    for word in rest:
        flag, equals, attached = word.partition("=")
        name = flags.get(flag) if word.startswith("-") else positional
        if not name or (equals and name != positional and declared[name][0] is bool):
            unread.append(word)
            continue
        kind, option = declared[name]
        if kind is bool:
            values[name] = True
            continue
        text: str | None = word
        if name != positional:
            text = attached if equals else next(rest, None)
        value = None if text is None else _converted(text, kind, option)
        if isinstance(value, list):
            values.setdefault(name, []).extend(value)
        elif value is None or (name == positional and name in values):
            unread.append(word if text is None or text in word else f"{word} {text}")
        else:
            values[name] = value
    required = list(declared)[: len(declared) - len(command.__defaults__ or ())]
    return values, unread + [f"no {name}" for name in required if name not in values]


def _converted(text: str, kind: Any, option: Option) -> object:
    """The text as a value of that type, or None if it is not plainly one."""
    if kind in (str, str | None):
        return text
    if kind in (list[str], list[str] | None):
        return [text]
    if kind == list[Path] | None:
        return [Path(text)]
    if not text.isascii() or len(text) > 9:
        return None
    if kind in (int, int | None) and text.isdigit():
        return int(text) if int(text) >= option.settings.get("min", 0) else None
    return float(text) if kind is float and text.replace(".", "", 1).isdigit() else None
