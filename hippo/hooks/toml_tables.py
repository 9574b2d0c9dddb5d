"""Changing one table of a TOML file, `[section.name]`, so that the rest and its comments stay as they were."""

import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

Settings = dict[str, Any]


def edited(text: str, values: Settings, section: str, name: str) -> str | None:
    """The result of the first kind of edit that parses to `values`, or None."""
    wanted = values.get(section, {}).get(name)
    # To tomlkit the comments above a table belong to the one before, so its own adding and deleting come last.
    for edit in (_appended, _updated) if wanted else (_cut_out, _deleted):
        with suppress(TOMLKitError, ValueError):
            changed = edit(text, section, name, wanted)
            if {section: {}, **tomllib.loads(changed)} == {section: {}, **values}:
                return changed
    return None


def _appended(text: str, section: str, name: str, wanted: Settings) -> str:
    if text:
        text = text.removesuffix("\n") + "\n\n"
    return text + _updated(f"[{section}.{name}]\n", section, name, wanted)


def _updated(text: str, section: str, name: str, wanted: Settings) -> str:
    document: Any = tomlkit.parse(text)
    if name not in document[section]:
        document[section][name] = tomlkit.inline_table()
    table = document[section][name]
    for key in [key for key in table if key not in wanted]:
        del table[key]
    for key, value in wanted.items():
        if not isinstance(value, dict):
            table[key] = value
            continue
        if key not in table:
            table[key] = tomlkit.inline_table()
        for old in table[key].keys() - value.keys():
            del table[key][old]
        table[key].update(value)
    return tomlkit.dumps(document)


def _cut_out(text: str, section: str, name: str, wanted: None) -> str:
    """Without the table's headers and values. Comments stay, as they may be about the table that follows."""
    kept: list[str] = []
    inside, lines = False, text.split("\n")
    for at, line in enumerate(lines):
        if line.lstrip().startswith("["):
            with suppress(ValueError):  # a line inside a long string or list is no header
                tomllib.loads("\n".join(lines[:at]))
                inside = name in tomllib.loads(line).get(section, {})
                if inside and kept[-1:] == [""]:
                    kept.pop()
        if not inside or line.strip()[:1] in ("", "#"):
            kept.append(line)
    return "\n".join(kept)


def _deleted(text: str, section: str, name: str, wanted: None) -> str:
    document: Any = tomlkit.parse(text)
    del document[section][name]
    return tomlkit.dumps(document)
