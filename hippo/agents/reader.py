"""What the readers share: the items that they yield, and pairing tool calls with their results."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple

from hippo.agents.agent import Agent
from hippo.agents.fields import Record, digest, label
from hippo.agents.own_calls import Use, use_by_script, use_by_tool
from hippo.agents.tools import Kind, subject_of
from hippo.agents.turn import Turn
from hippo.times import parse_time

if TYPE_CHECKING:
    from hippo.agents.database import Database

MAX_OPEN_CALLS = 500
_MAX_REASONS = 50
_NOT_KEPT = "[hippo forget: not kept]"
SUGGESTED, GENERATED, CHOSEN = 1, 2, 3  # the ranks of titles: the last is the person's own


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


class Changed(NamedTuple):
    """A session of a database."""

    name: str  # a digest, as it is saved unredacted
    mark: object  # None while the session is still being written
    items: list[Item]


class Reader:
    """Reads one file. All that it carries from line to line is in `state`, which is saved with the offset."""

    keys = ""  # if given, a record's other keys are skipped without being built
    appends = True  # False where a file that has changed must be read from its start
    tables: tuple[str, ...] = ()  # of the agent's database: those that it is known by, and that may be read

    def __init__(self, agent: Agent, path: str, modified: int, state: dict[str, Any], skipped: Counter[str]) -> None:
        self.agent = agent
        self.path = path
        self.known_folders: Callable[[], Iterable[str]] = tuple  # candidates, where a session's folder is not recorded
        self.filename = label(os.path.basename(path))
        self.state = state
        self.skipped = skipped
        self._modified = modified

    @staticmethod
    def recognises(record: Record) -> bool:
        raise NotImplementedError

    def read(self, record: Record) -> Iterator[Item]:
        raise NotImplementedError

    def ended(self) -> Iterator[Item]:
        """What is kept outside the file's records."""
        return iter(())

    def read_database(self, database: "Database", marks: Mapping[str, object]) -> Iterator[Changed]:
        """Each session whose mark is no longer the one in `marks`."""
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

    def count(self, name: str, among: str = "repeats") -> int:
        """How often a name has come, this time included. It tells apart turns that have no id and are alike."""
        seen: dict[str, int] = self.state.setdefault(among, {})
        seen[name] = seen.get(name, 0) + 1
        return seen[name]

    def call(self, turn: Turn, tool: str, call_id: str, given: object) -> Turn:
        """Make a turn a tool call, which its results will be paired with."""
        turn.role, turn.tool, turn.call_id = "tool_call", tool, call_id
        use = self.use_of(tool, given)
        turn.own = use.call
        if use.forgets:
            turn.text = _NOT_KEPT
        self.expect(call_id, tool, use)
        return turn

    def use_of(self, tool: str, given: object) -> Use:
        if self.agent.tools.get(tool) is Kind.RUN:
            return use_by_script(subject_of(Kind.RUN, given))
        return use_by_tool(tool)

    def expect(self, call_id: str, tool: str, use: Use) -> None:
        calls = self.state.setdefault("calls", {})
        calls[call_id] = [tool, use.output, use.forgets]
        if len(calls) > MAX_OPEN_CALLS:
            del calls[next(iter(calls))]

    def result(self, turn: Turn, call_id: str, *, failed: bool = False) -> Iterator[Turn]:
        """Make a turn a call's result. What the person typed in refusing the call follows, as a turn of theirs."""
        turn.role, turn.call_id, turn.is_error = "tool_result", call_id, failed
        # Calls stay open, as one call can have several results.
        turn.tool, turn.own, forgets = self.state.get("calls", {}).get(call_id, (None, False, False))
        refusal = re.match(self.agent.refusal, turn.text, re.DOTALL) if failed and self.agent.refusal else None
        if refusal:
            turn.text = refusal["refusal"]
        if forgets:
            turn.text = _NOT_KEPT
        yield turn
        if refusal and (words := self.agent.typed(refusal["words"]).strip()):
            yield beside(turn, "user", words)


def beside(turn: Turn, role: str, text: str, number: int = 0) -> Turn:
    """A second turn out of one record. Its identities derive from those of `turn`, so a fork's copy gets the same."""
    identity, *aliases = (digest(name.hex(), role, number) for name in (turn.identity, *turn.aliases))
    other = copy(turn)
    other.role, other.text, other.identity, other.aliases = role, text, identity, tuple(aliases)
    other.tool, other.call_id, other.is_error, other.own = None, None, False, False
    return other
