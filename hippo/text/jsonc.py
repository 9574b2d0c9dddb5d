"""JSON with comments and trailing commas, edited in place so that the comments stay."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = rf'{_STRING}|[^\s,:\[\]{{}}"]+|\S'
_NESTING = {"[": 1, "{": 1, "]": -1, "}": -1}


class _Member(NamedTuple):
    key: str | int  # its name in an object, or its place in a list
    start: int
    value: int  # where its value starts
    end: int


def as_json(text: str) -> str:
    """The text as plain JSON. Comments and trailing commas become spaces, so every position stays the same."""
    return _blanked(_without_comments(text), r",(?=\s*[\]}])")


def _without_comments(text: str) -> str:
    return _blanked(text, r"//[^\n]*|/\*[\s\S]*?\*/")


def _blanked(text: str, pattern: str) -> str:
    return re.sub(f"({_STRING})|{pattern}", lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def edited(text: str, values: Any) -> str:
    """The text with only those members changed that differ from `values`."""
    if not as_json(text).strip():
        text += "\n{}\n"
    plain = as_json(text)
    return _edited(text, len(plain) - len(plain.lstrip()), json.loads(plain), values)


def _edited(text: str, start: int, old: Any, new: Any) -> str:
    """The text with the object or list at `start` changed from `old` to `new`. Edits go backwards, so offsets hold."""
    if isinstance(old, dict):
        added = [f"{json.dumps(key)}: {_dumped(value)}" for key, value in new.items() if key not in old]
    else:
        added = [_dumped(value) for value in new if value not in old]
    members = list(_members(as_json(text), start))
    for member in reversed(members):
        was = old[member.key]
        if (member.key if isinstance(old, dict) else was) not in new:
            text = _removed(text, member)
        elif isinstance(old, dict) and (value := new[member.key]) != was:
            if isinstance(was, dict | list) and type(was) is type(value) and _same_order(was, value):
                text = _edited(text, member.value, was, value)
            else:
                text = text[: member.value] + json.dumps(value, ensure_ascii=False) + text[member.end :]
    for written in added:
        text = _appended(text, start, written)
    return text


def _same_order(old: Any, new: Any) -> bool:
    """Whether removing members and appending others makes the new list of the old."""
    if isinstance(old, dict):
        return True
    return bool([each for each in old if each in new] + [each for each in new if each not in old] == new)


def _dumped(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _members(plain: str, start: int) -> Iterator[_Member]:
    """The members of the object or list that opens at `start`."""
    depth, count, tokens = 0, 0, list[re.Match[str]]()
    for token in re.compile(_TOKEN).finditer(plain, start + 1):
        if depth or token[0] not in (",", "]", "}"):
            tokens.append(token)
            depth += _NESTING.get(token[0], 0)
            continue
        if tokens and plain[start] == "{":
            yield _Member(json.loads(tokens[0][0]), tokens[0].start(), tokens[2].start(), tokens[-1].end())
        elif tokens:
            yield _Member(count, tokens[0].start(), tokens[0].start(), tokens[-1].end())
        if token[0] != ",":
            return
        count, tokens = count + 1, []


def _removed(text: str, member: _Member) -> str:
    """The text without a member and the comma after it, or else the one before it."""
    bare = _without_comments(text)
    before, after = text[: member.start], text[member.end :]
    if comma := re.match(r"\s*,", bare[member.end :]):
        after = after[: comma.end() - 1] + after[comma.end() :]
    elif (earlier := bare[: member.start].rstrip()).endswith(","):
        before = before[: len(earlier) - 1] + before[len(earlier) :]
    if after.startswith("\n"):
        before = re.sub(r"\n[ \t]*\Z", "", before)
    return before + after


def _appended(text: str, start: int, written: str) -> str:
    bare, members = _without_comments(text), list(_members(as_json(text), start))
    last = members[-1].end if members else start + 1
    gap = bare[last : len(bare) - len(bare[last:].lstrip(", \t\r\n"))]  # up to the closing bracket
    line = text[text.rfind("\n", 0, start) + 1 : start]
    margin = "\n" + line[: len(line) - len(line.lstrip())]
    comments = text[last : last + len(gap)].rstrip()
    ending = text[last + len(comments) : last + len(gap)]
    written = f"\n{written}".replace("\n", f"{margin}  ")
    if "," in gap:
        written += ","
    elif members:
        comments = f",{comments}"
    return text[:last] + comments + written + (ending if "\n" in ending else margin) + text[last + len(gap) :]
