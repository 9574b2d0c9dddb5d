"""A cases file on disk: reading its YAML, and adding a case to it.

ruamel.yaml parses the file and writes the new case, which is then inserted where the parser says that the list ends.
Dumping the whole document again would change its indentation, line ends and wrapping, and drop some comments.
"""

import io
import json
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from hippo.eval.cases.answer_key import CASE_KINDS, TOP_KEYS
from hippo.eval.cases.checks import Checks, Fields, quoted
from hippo.system.errors import HippoError, ignore_warning
from hippo.system.files import decode, fingerprint, read_text, write_atomic

Entry = dict[str, Any]  # one case, as the file has it
_NULLS = ("null", "Null", "NULL", "~")
_MAX_VALUES = 1_000_000  # a few aliases can stand for billions
# Text that needs no quotes in any version of YAML.
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[A-Za-z_][\w./-]*( [\w./-]+)*", re.ASCII)
# White space that ruamel.yaml would trip over: tabs that do not indent, and no-break spaces from a web page.
_ODD_SPACE = re.compile(r"(?m)(?<=\S)[ \t]+|^[ \t]+(?=\r?$)|(?<=[:-])\xa0")
_COMMENTS_AT_END = re.compile(r"(?m)(?:^(?:#.*|\r?)\n)*\Z")


def read_cases_file(file: Path) -> dict[str, Any]:
    """The file's keys, as lists, mappings and strings. A key whose value is null is left out."""
    budget = iter(range(_MAX_VALUES))
    try:
        top: dict[str, Any] = _without_nulls(_parse(read_text(file), file), budget)
    except (RecursionError, OverflowError):
        raise HippoError(f"{file}: it is too large once its YAML aliases are expanded") from None
    return top


def append_case(file: Path, entry: Entry) -> bool:
    """Add a case, and keep every other byte of the file. False if it holds that very case already."""
    seen = fingerprint(file)
    old = _entries(read_text(file), file) if seen else []
    if entry in old:
        return False
    text, mark, encoding = decode(file.read_bytes() if seen else b"")
    try:
        text = _inserted(text, entry, ascii_only=not encoding.startswith("utf"))
        is_right = _entries(text, file) == [*old, entry]
    except (HippoError, YAMLError):
        is_right = False
    if not is_right:
        raise HippoError(f"{file}: its layout leaves no safe place for a case; add this by hand: {json.dumps(entry)}")
    if fingerprint(file) != seen:
        raise HippoError(f"{file} changed meanwhile and was left as it is; run the command again")
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(file, mark + text.encode(encoding), 0o666)
    return True


def cases_for_turn(file: Path, address: object) -> int:
    """How many of the file's cases say what one prompt should be served."""
    entries = [old for old in _entries(read_text(file), file) if isinstance(old, dict)]
    return sum(old.get("turn") == address and not old.keys() & CASE_KINDS["work"] for old in entries)


def as_yaml(entry: Entry, *, ascii_only: bool = False) -> str:
    """A case as one item of a YAML list, with a line for each key."""

    def styled(value: str | list[str]) -> object:
        if isinstance(value, str):
            return value if _PLAIN.fullmatch(value) else DoubleQuotedScalarString(value)
        items = CommentedSeq(map(styled, value))
        items.fa.set_flow_style()
        return items

    yaml = YAML()
    yaml.width = 1 << 30
    yaml.allow_unicode = not ascii_only
    written = io.StringIO()
    yaml.dump([{key: styled(value) for key, value in entry.items()}], written)
    return _escaped(written.getvalue().removesuffix("\n"))


def _escaped(quoted_texts: str) -> str:
    """With each no-break space as an escape, as `_with_plain_spaces` would take some for a slip."""
    return quoted_texts.replace("\xa0", "\\u00a0")


def _with_plain_spaces(text: str) -> str:
    """The text for the parser. It is as long as the original, so the parser's positions hold for both."""
    return _ODD_SPACE.sub(lambda found: " " * len(found[0]), text)


@lru_cache(maxsize=1)  # `hippo label` adds case after case, each time to the text that it has just checked
def _parse(text: str, file: Path) -> dict[str, Any]:
    """The file's keys. Every scalar is a string, so that `no` and `010` stay as typed. A bare list is its `cases`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            top = YAML(typ="base").load(_with_plain_spaces(text)) or {}
    except MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        if isinstance(error, DuplicateKeyError):  # its own message quotes both values, which may be long or secret
            key = quoted(str(error.problem).split('"')[1])
            raise HippoError(f"{file}: the key {key} is repeated{line}; each case must start with a dash") from None
        raise HippoError(f"{file}: not valid YAML: {error.problem or error.context}{line}") from None
    except (YAMLError, AssertionError, OverflowError, TypeError, ValueError) as error:  # an odd version, key or escape
        raise HippoError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise HippoError(f"{file}: not valid YAML: it is nested too deeply") from None
    if isinstance(top, dict):
        return {str(key): value for key, value in top.items() if value != "" and value not in _NULLS}
    if isinstance(top, list):
        return {"cases": top}
    if top in _NULLS:
        return {}
    raise HippoError(f"{file}: it must hold `cases:` and a list under that")


def _without_nulls(value: Any, budget: Iterator[int]) -> Any:
    if next(budget, None) is None:
        raise OverflowError
    if isinstance(value, dict):
        return {str(key): _without_nulls(item, budget) for key, item in value.items() if item not in _NULLS}
    return [_without_nulls(item, budget) for item in value] if isinstance(value, list) else value


def _entries(text: str, file: Path) -> list[Any]:
    """The list `cases`, as it was written."""
    top = Fields(str(file), _parse(text, file), Checks(ignore_warning))
    top.check_keys(TOP_KEYS)
    if top.is_refused:
        raise HippoError(top.checks.reasons[0])
    return top.items("cases")


def _inserted(text: str, entry: Entry, *, ascii_only: bool) -> str:
    """The text with the case after its last one, in the list's own style, indentation and line ends."""
    newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"

    def between(before: str, after: str, indent: int, heading: str = "") -> str:
        lines = [heading, *(" " * indent + line for line in as_yaml(entry, ascii_only=ascii_only).split("\n"))]
        gap = "" if before[-1:] in "\r\n" else newline
        return before + gap + "".join(line + newline for line in lines if line) + after

    top = YAML(typ="base").compose(_with_plain_spaces(text))
    node = top
    if isinstance(top, MappingNode):
        node = next((value for key, value in top.value if str(key.value).lower() == "cases"), None)
    if node is None or (node is top and isinstance(node, ScalarNode)):
        return between(text, "", 2, "cases:")
    start = node.start_mark.index
    end = node.end_mark.index
    if isinstance(node, SequenceNode) and not node.flow_style:
        if end < len(text) and (comments := _COMMENTS_AT_END.search(text[: end - node.end_mark.column])):
            end = comments.start()  # they belong to the key that follows
        return between(text[:end], text[end:], node.start_mark.column)
    if isinstance(node, SequenceNode) and (node.value or top.flow_style):
        at = node.value[-1].end_mark.index if node.value else start + 1
        item = _escaped(json.dumps(entry, ensure_ascii=ascii_only))
        return text[:at] + (", " if node.value else "") + item + text[at:]
    # There is no case yet. An empty value such as `[]` is replaced, and a comment beside it stays.
    rest_of_line = (text[end:].splitlines(keepends=True) or [""])[0]
    return between(text[:start].rstrip(" ") + rest_of_line, text[end + len(rest_of_line) :], 2)
