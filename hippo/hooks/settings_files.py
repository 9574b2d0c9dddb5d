"""Editing another program's settings file, such that all but hippo's entries stay as they were."""

import difflib
import json
import os
import re
import stat
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from hippo.system.errors import HippoError
from hippo.system.files import decode, write_atomic
from hippo.text import jsonc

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
    after: str | None  # None to remove the file

    def diff(self) -> list[str]:
        """The changed lines alone. Those around them are the user's and may hold keys."""
        lines = difflib.unified_diff(self.before.splitlines(), (self.after or "").splitlines(), n=0, lineterm="")
        return [line for line in list(lines)[2:] if not line.startswith("@@")]

    def apply(self) -> Path | None:
        """Write or remove the file. Returns its backup, if it was there before."""
        path = self.file.path
        data = self.file.data
        backup = None if data is None else _back_up(path, data)
        if self.after is None:
            path.unlink()
            return backup
        old, mark, encoding = decode(data or b"")
        text = self.after.replace("\n", "\r\n") if "\r\n" in old else self.after
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomic(path, mark + text.encode(encoding, "backslashreplace"))
        return backup


def read_settings(path: Path, *, comments: bool = False) -> SettingsFile:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ValueError("it is not a regular file")
        data = path.read_bytes()
        text = decode(data).text.replace("\r\n", "\n")
        if path.suffix == ".toml":
            values = tomllib.loads(text)
        else:
            plain = jsonc.as_json(text) if comments else text
            values = json.loads(plain.strip() or "{}", object_pairs_hook=_without_repeats)
        if not isinstance(values, dict):
            raise ValueError("it is not a JSON object")
    except FileNotFoundError:
        return SettingsFile(path, None, "", {})
    except (ValueError, RecursionError) as error:
        raise _refusal(path, f"it does not parse: {error}") from None
    return SettingsFile(path, data, text, values)


def json_change(file: SettingsFile, values: Settings) -> Change:
    """The change that gives a JSON file these values, and keeps its comments and indentation."""
    if jsonc.as_json(file.text) != file.text:
        text = jsonc.edited(file.text, values)
        if json.loads(jsonc.as_json(text)) != values:
            raise file.refuse("it is laid out in a way that hippo cannot edit safely")
        return Change(file, file.text, text)
    indent = found[1] if (found := re.search(r'\n([ \t]+)"', file.text)) else "  "
    escaped = file.text.isascii() and "\\u" in file.text
    ending = "\n" if not file.text.strip() or file.text.endswith("\n") else ""

    def dump(settings: Settings) -> str:
        try:
            return json.dumps(settings, indent=indent, ensure_ascii=escaped, allow_nan=False) + ending
        except ValueError:
            raise file.refuse("it holds a number that JSON cannot write") from None

    return Change(file, dump(file.values) if file.values else "", dump(values))


def toml_change(file: SettingsFile, values: Settings, section: str, name: str) -> Change:

    if (text := _edited_toml(file.text, values, section, name)) is None:
        raise file.refuse(f"its {section} is laid out in a way that hippo cannot edit safely")
    return Change(file, file.text, text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Settings:
    values = dict(pairs)
    if len(values) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {max(values, key=keys.count)!r} is there twice, and one would be lost")
    return values


def _back_up(path: Path, data: bytes) -> Path:
    """Save a copy beside the file, and return its path. No earlier backup is overwritten."""
    first = f"{path}.hippo-backup"
    names = (Path(first if number == 1 else f"{first}-{number}") for number in count(1))
    backup = next(name for name in names if not os.path.lexists(name) or (name.is_file() and name.read_bytes() == data))
    write_atomic(backup, data)
    return backup


def _refusal(path: Path, cause: object) -> HippoError:
    return HippoError(f"{path}: {cause}; nothing was changed: correct it and run this again")


def _edited_toml(text: str, values: Settings, section: str, name: str) -> str | None:
    """The text with only `[section.name]` changed, so that it parses to `values`. None if no edit achieves that."""
    from tomlkit.exceptions import TOMLKitError

    wanted = values.get(section, {}).get(name)
    # Plain text edits are tried first, because tomlkit attaches the comments above a table to the previous table.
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
    import tomlkit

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
    """The text without the table's headers and values. Comments stay, as they may be about the table that follows."""
    kept: list[str] = []
    inside = False
    lines = text.split("\n")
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
    import tomlkit

    document: Any = tomlkit.parse(text)
    del document[section][name]
    return tomlkit.dumps(document)
