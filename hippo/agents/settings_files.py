"""Editing another program's settings file, such that all but hippo's entries stay as they were."""

import difflib
import json
import os
import re
import stat
import tomllib
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from hippo.errors import HippoError
from hippo.files import decode, write_atomic

Settings = dict[str, Any]


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    data: bytes | None  # None if there is no such file
    text: str  # with `\n` line ends
    values: Settings

    def refuse(self, cause: object) -> HippoError:
        return _refusal(self.path, cause)


@dataclass(frozen=True)
class Change:
    file: SettingsFile
    before: str  # laid out like `after`, so that a diff shows only what changes
    after: str

    def diff(self) -> list[str]:
        """Without the lines around a change, which are the user's and may hold keys."""
        lines = difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), n=0, lineterm="")
        return [line for line in list(lines)[2:] if not line.startswith("@@")]

    def apply(self) -> Path | None:
        """Returns the backup, where there was a file to keep."""
        path, data = self.file.path, self.file.data
        old, mark, encoding = decode(data or b"")
        text = self.after.replace("\n", "\r\n") if "\r\n" in old else self.after
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        backup = None if data is None else _back_up(path, data)
        write_atomic(path, mark + text.encode(encoding, "backslashreplace"))
        return backup


def read_settings(path: Path) -> SettingsFile:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ValueError("it is not a regular file")
        data = path.read_bytes()
        text = decode(data)[0].replace("\r\n", "\n")
        if path.suffix == ".toml":
            values = tomllib.loads(text)
        else:
            values = json.loads(text.strip() or "{}", object_pairs_hook=_without_repeats)
        if not isinstance(values, dict):
            raise ValueError("it is not a JSON object")
    except FileNotFoundError:
        return SettingsFile(path, None, "", {})
    except (ValueError, RecursionError) as error:
        raise _refusal(path, f"it does not parse: {error}") from None
    return SettingsFile(path, data, text, values)


def json_change(file: SettingsFile, values: Settings) -> Change:
    indent = re.search(r'\n([ \t]+)"', file.text)
    escaped = file.text.isascii() and "\\u" in file.text
    ending = "\n" * (not file.text.strip() or file.text.endswith("\n"))

    def dump(settings: Settings) -> str:
        try:
            return (
                json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=escaped, allow_nan=False) + ending
            )
        except ValueError:
            raise file.refuse("it holds a number that JSON cannot write") from None

    return Change(file, dump(file.values) if file.values else "", dump(values))


def toml_change(file: SettingsFile, values: Settings, section: str, name: str) -> Change:
    """A change to the one table `[section.name]`. Comments stay, and the result is checked against `values`."""
    from tomlkit.exceptions import TOMLKitError

    wanted = values.get(section, {}).get(name)
    try:
        attempts = (
            [_with_table(file.text, section, name, wanted)] if wanted else _without_table(file.text, section, name)
        )
        for text in attempts:
            if {section: {}, **tomllib.loads(text)} == {section: {}, **values}:
                return Change(file, file.text, text)
    except (TOMLKitError, ValueError):
        pass
    raise file.refuse(f"its {section} is laid out in a way that hippo cannot edit safely")


def _with_table(text: str, section: str, name: str, wanted: Settings) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    if section not in document:
        document[section] = tomlkit.table(is_super_table=True)
    parent: Any = document[section]
    if name not in parent:
        parent[name] = {}
    table = parent[name]
    for key in [key for key in table if key not in wanted]:
        del table[key]
    for key, value in wanted.items():
        if table.get(key) != value:
            if isinstance(value, dict):
                value, pairs = tomlkit.inline_table(), value
                value.update(pairs)
                table.pop(key, None)
            table[key] = value
    return tomlkit.dumps(document)


def _without_table(text: str, section: str, name: str) -> list[str]:
    """Two ways to drop a table. The first keeps the comments above the next, which tomlkit counts as this one's."""
    import tomlkit
    from tomlkit.items import Table

    def empty(table: Any) -> None:
        for key in list(table):
            if isinstance(table[key], Table):
                empty(table[key])
            else:
                del table[key]

    emptied: Any = tomlkit.parse(text)
    empty(emptied[section][name])
    header = rf"(?m)^\n?[ \t]*\[{section}\.{name}(\.\w+)?\][ \t]*\n"
    dropped: Any = tomlkit.parse(text)
    del dropped[section][name]
    return [re.sub(header, "", tomlkit.dumps(emptied)), tomlkit.dumps(dropped)]


def _without_repeats(pairs: list[tuple[str, Any]]) -> Settings:
    values = dict(pairs)
    if len(values) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {max(values, key=keys.count)!r} is there twice, and one would be lost")
    return values


def _back_up(path: Path, data: bytes) -> Path:
    """No earlier backup is overwritten."""
    names = (path.with_name(f"{path.name}.hippo-backup{f'-{n}' * (n > 1)}") for n in count(1))
    backup = next(name for name in names if not os.path.lexists(name) or (name.is_file() and name.read_bytes() == data))
    write_atomic(backup, data)
    return backup


def _refusal(path: Path, cause: object) -> HippoError:
    return HippoError(f"{path}: {cause}; nothing was changed: correct it and run this again")
