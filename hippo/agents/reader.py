"""What the readers share. No vendor promises a format, so every field may be missing or of another type."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from hippo.agents.lines import Record
from hippo.agents.turn import MAX_TURN_CHARS, Turn
from hippo.times import parse_time

MAX_OPEN_CALLS = 500
_READ_CHARS = 2 * MAX_TURN_CHARS  # a huge text is cut before any step copies it, with room for wrappers that go
_COMMANDS = """init ingest recall context search sessions show forget export remember doctor dream revert eval case
    served hooks hook mcp"""
# `hippo` where a shell would run it: after a separator, assignments or a launcher, and perhaps with a path.
_OWN_SHELL = re.compile(
    r"""(?:^|[;&|(`\n]|\b(?:cmd|command)["']?\s{0,4}[:=]\s{0,4}["'`]|\s-l?c\s{1,4}["']?)\s{0,20}"""
    r"""(?:(?:\w{1,60}=\S{0,300}|env|time|exec|nice|nohup|command|sudo|xargs|do|then|else|if|[!{]"""
    r"""|timeout\s\S{1,9}|uvx|(?:uv|uv\stool|pipx|poetry)\srun|--(?:from|project|directory)\s\S{1,200}|--?[a-z-]{1,20}"""
    r"""|\S{0,200}python[\d.]{0,5}\s-m)\s{1,4}){0,8}(?:["'][^"'\n]{0,200}/|\S{0,200}/)?hippo["']?\s{1,4}"""
    rf"(?:{'|'.join(_COMMANDS.split())})\b"
)
_OWN_TOOL = re.compile(
    r"(?:^|_)hippo(?:__|[./]|[\w-]{0,30}(?:_|[./])(?:context|search|recall|show|remember)$)", re.IGNORECASE
)
_SECRET_KEY = re.compile(r"passw|passphrase|pwd|secret|token|(?:api|access|private).?key|authorization", re.IGNORECASE)
_SHELLS = ("Bash", "PowerShell", "shell", "shell_command", "exec_command", "local_shell", "exec", "container.exec")


@dataclass(slots=True)
class Title:
    text: str
    rank: int
    session: str = ""
    leaf: bytes = b""  # the identity of one of its turns, where the record names no session


@dataclass(slots=True)
class SessionMark:
    """From an export: what a session's turns do not show."""

    session: str
    agent: str
    next_ordinal: int
    forgotten: bool


@dataclass(slots=True)
class Forgotten:
    identities: list[bytes]


Item = Turn | Title | SessionMark | Forgotten


class Reader:
    """Reads one file. All that it carries from line to line is in `state`, which is saved with the offset."""

    name = ""

    def __init__(self, filename: str, modified: int, state: dict[str, Any], skipped: Counter[str]) -> None:
        self.filename = filename
        self.state = state
        self.skipped = skipped
        self._modified = modified

    @staticmethod
    def recognises(record: Record) -> bool:
        raise NotImplementedError

    def read(self, record: Record) -> Iterator[Item]:
        raise NotImplementedError

    def unknown(self, what: str, kind: object) -> None:
        label = f"unknown {what} {kind if isinstance(kind, str) and re.fullmatch(r'[A-Za-z_.:-]{1,40}', kind) else '?'}"
        self.skipped[label if label in self.skipped or len(self.skipped) < 50 else f"unknown {what} ?"] += 1

    def carry(self, key: str, value: object) -> str:
        """A field's value, or the last one seen."""
        if isinstance(value, str) and value:
            self.state[key] = value[:4096]
        return str(self.state.get(key, ""))

    def time(self, stamp: object) -> int:
        """A record's time, else the last one seen, else the file's."""
        self.state["time"] = time = parse_time(stamp) or self.state.get("time") or self._modified
        return int(time)

    def open_call(self, turn: Turn) -> Turn:
        tool = turn.tool or ""
        turn.own = turn.own or _is_own_tool(tool) or (tool in _SHELLS and runs_hippo(turn.text))
        calls = self.state.setdefault("calls", {})
        calls[turn.call_id or ""] = [turn.tool, turn.own, turn.own and "forget" in turn.text]
        if len(calls) > MAX_OPEN_CALLS:
            del calls[next(iter(calls))]
        return _discreet(turn, calls[turn.call_id or ""][2])

    def close_call(self, turn: Turn) -> Turn:
        """Give a result its call's tool. Calls stay open, as one call can have several results."""
        turn.tool, turn.own, forgets = self.state.get("calls", {}).get(turn.call_id or "", (None, False, False))
        return _discreet(turn, forgets)


def _discreet(turn: Turn, forgets: bool) -> Turn:
    # `hippo forget` and its output hold the very words that the user wants gone.
    if forgets and (turn.role == "tool_result" or re.search(r"hippo[\"']?\s+forget\b", turn.text)):
        turn.text = "[hippo forget: not kept]"
    return turn


@lru_cache(maxsize=1024)
def _is_own_tool(tool: str) -> bool:
    return bool(_OWN_TOOL.search(tool))


def runs_hippo(command: str) -> bool:
    """In a shell, or from the JavaScript that Codex calls its tools with."""
    return "hippo" in command and ("tools.mcp__hippo__" in command or bool(_OWN_SHELL.search(command[:20_000])))


def digest(*parts: object) -> bytes:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).digest()[:16]


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def label(value: object) -> str:
    """A name or id, which may have been written as a number. It must be fit to print and to type."""
    if value is None:
        return ""
    text = str(value)[:200] if type(value) in (str, int) else ""
    return text if text.isprintable() else "".join(each if each.isprintable() else "?" for each in text)


def flag(value: object) -> bool:
    """A truth value, which may have been written as a number or a word."""
    return value in (True, "true", "True")


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def blocks(content: object) -> list[dict[str, Any]]:
    """Content as a list of blocks, whether it was a string, one block or many."""
    items = content if isinstance(content, list) else [content]
    return [{"type": "text", "text": item} if isinstance(item, str) else mapping(item) for item in items]


def text_of(content: object) -> str:
    if isinstance(content, str | int | float):
        return str(content)[:_READ_CHARS]
    return "\n".join(text[:_READ_CHARS] for block in blocks(content) if (text := string(block.get("text"))))


@lru_cache(maxsize=1024)
def _names_secret(key: str) -> bool:
    return bool(_SECRET_KEY.search(key))


def values_of(value: object) -> str:
    """A tool call's text: its input's values, one a line. An argument list reads as a command line."""
    lines, stack = [], [value]
    while stack:
        item = stack.pop()
        if isinstance(item, dict):
            if item.get("type") != "base64":
                # Redaction knows a password only by its name, so such a value keeps it.
                stack += [
                    f'{key}: "{value}"' if _names_secret(key) and value and isinstance(value, str) else value
                    for key, value in reversed(item.items())
                ]
        elif isinstance(item, list):
            stack.extend([" ".join(item)] if all(isinstance(word, str) for word in item) else reversed(item))
        elif isinstance(item, bool):
            lines.append(str(item).lower())
        elif item is not None and item != "":
            lines.append(str(item)[:_READ_CHARS])
    return "\n".join(lines)
