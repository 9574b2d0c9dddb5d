"""What the readers share: the items that they yield, and pairing tool calls with their results."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from hippo.agents.agent import Agent
from hippo.agents.fields import Record, label
from hippo.agents.tools import Kind
from hippo.agents.turn import Turn
from hippo.times import parse_time

MAX_OPEN_CALLS = 500
_MAX_REASONS = 50
_COMMANDS = """init ingest recall context search sessions show forget export remember doctor dream revert eval case
    served hooks hook mcp"""
# `hippo` where a shell would run it: after a separator, assignments or a launcher, and perhaps with a path.
_OWN_SHELL = (
    r"""(?:^|[;&|(`\n]|\b(?:cmd|command)["']?\s{0,4}[:=]\s{0,4}["'`]|\s-l?c\s{1,4}["']?)\s{0,20}"""
    r"""(?:(?:\w{1,60}=\S{0,300}|env|time|exec|nice|nohup|command|sudo|xargs|do|then|else|if|[!{]"""
    r"""|timeout\s\S{1,9}|uvx|(?:uv|uv\stool|pipx|poetry)\srun|--(?:from|project|directory)\s\S{1,200}|--?[a-z-]{1,20}"""
    r"""|\S{0,200}python[\d.]{0,5}\s-m)\s{1,4}){0,8}(?:["'][^"'\n]{0,200}/|\S{0,200}/)?hippo["']?\s{1,4}"""
    rf"(?:{'|'.join(_COMMANDS.split())})\b"
)
_OWN_TOOL = r"(?i)(?:^|_)hippo(?:__|[./]|[\w-]{0,30}(?:_|[./])(?:context|search|recall|show|remember)$)"


class Title(NamedTuple):
    text: str
    rank: int
    session: str = ""
    leaf: bytes = b""  # the identity of one of its turns, where the record names no session


class SessionMark(NamedTuple):
    """From an export: what a session's turns do not show."""

    session: str
    agent: str
    next_ordinal: int
    forgotten: bool


class Forgotten(NamedTuple):
    identities: list[bytes]


Item = Turn | Title | SessionMark | Forgotten


class Reader:
    """Reads one file. All that it carries from line to line is in `state`, which is saved with the offset."""

    def __init__(self, agent: Agent, path: str, modified: int, state: dict[str, Any], skipped: Counter[str]) -> None:
        self.agent = agent
        self.filename = label(os.path.basename(path))
        self.state = state
        self.skipped = skipped
        self._modified = modified

    @staticmethod
    def recognises(record: Record) -> bool:
        raise NotImplementedError

    def read(self, record: Record) -> Iterator[Item]:
        raise NotImplementedError

    def unknown(self, what: str, kind: object) -> None:
        reason = f"unknown {what} {kind}"
        is_name = isinstance(kind, str) and re.fullmatch(r"[A-Za-z_.:-]{1,40}", kind)
        if not is_name or (reason not in self.skipped and len(self.skipped) >= _MAX_REASONS):
            reason = f"unknown {what} ?"
        self.skipped[reason] += 1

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
        turn.own = turn.own or _is_own_tool(tool) or (self.agent.tools.get(tool) is Kind.RUN and runs_hippo(turn.text))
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
    return bool(re.search(_OWN_TOOL, tool))


def runs_hippo(command: str) -> bool:
    """In a shell, or from the JavaScript that Codex calls its tools with."""
    return "hippo" in command and ("tools.mcp__hippo__" in command or bool(re.search(_OWN_SHELL, command[:20_000])))
