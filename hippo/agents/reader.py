"""What the readers share: the items that they yield, their base classes, and finding a session's folder."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import dropwhile
from typing import TYPE_CHECKING, Any, NamedTuple

from hippo.agents.agent import Agent, ToolKind, subject_of
from hippo.agents.fields import Record, digest, label, values_of
from hippo.agents.own_calls import HippoUse, use_by_script, use_by_tool
from hippo.agents.turn import STOPPED, SUBAGENT, Turn
from hippo.agents.wrappers import is_stop
from hippo.system.times import parse_time

if TYPE_CHECKING:
    from hippo.agents.database import Database

MAX_OPEN_CALLS = 500
_MAX_REASONS = 50
_MAX_OFFERED = 300
_NOT_KEPT = "[hippo forget: not kept]"
_SEARCHED_BYTES = 1 << 20
_PATH = r"""(?:^|(?<=["\s])|(?<=\\n))(?:/[^/"\\\n]{1,200}){2,20}"""
# The ranks of titles. A higher one replaces a lower, and the highest is one that the person chose.
SUGGESTED = 1
GENERATED = 2
CHOSEN = 3


class Title(NamedTuple):
    text: str
    rank: int
    session: str = ""
    leaf: bytes = b""  # the identity of one of its turns, where the record names no session


class ExportedSession(NamedTuple):
    """From an export: what a session's turns do not show."""

    session: str
    agent: str
    next_ordinal: int
    forgotten: bool


class ForgottenIdentities(NamedTuple):
    """From an export: turns that were forgotten, and must not be archived again."""

    identities: list[bytes]


Item = Turn | Title | ExportedSession | ForgottenIdentities


class ChangedSession(NamedTuple):
    """A session in an agent's database that is new, or has changed since it was last read."""

    name: str  # a digest, as it is saved unredacted
    mark: object  # a value that changes when the session does; None while the session is still being written
    items: list[Item]


class Reader:
    """Reads one file. All that it carries from line to line is in `state`, which is saved with the offset."""

    keys = ""  # if given, a record's other keys are skipped without being built
    appends = True  # False where a file that has changed must be read from its start
    tables: tuple[str, ...] = ()  # the tables that identify the agent's database; only these may be read
    asking_tools: tuple[str, ...] = ()  # the tools whose results hold the person's answers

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
        """The items to add once the file is read, such as a title that is kept in another file."""
        return iter(())

    def read_database(self, database: "Database", marks: Mapping[str, object]) -> Iterator[ChangedSession]:
        """Each session whose mark is no longer the one in `marks`."""
        raise NotImplementedError

    def unknown(self, what: str, kind: object) -> None:
        """Count a kind of record or block that the reader does not know, for the ingest to report."""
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
        """Count one more occurrence of a name, and return the total. It tells apart identical turns that have no id."""
        seen: dict[str, int] = self.state.setdefault(among, {})
        seen[name] = seen.get(name, 0) + 1
        return seen[name]

    def call(self, turn: Turn, tool: str, call_id: str, given: object) -> Turn:
        """Make a turn a tool call, which its results will be paired with."""
        turn.role = "tool_call"
        turn.tool = tool
        turn.call_id = call_id
        use = self.use_of(tool, given)
        turn.own = use.call
        if use.forgets:
            turn.text = _NOT_KEPT
        self.expect(call_id, tool, use)
        if tool in self.asking_tools:  # its choices are hashed, because the state is saved unredacted
            choices = [digest(part).hex()[:12] for part in re.split(r"\n|, ", _choices_in(given))]
            self.state["choices"] = [*self.state.get("choices", []), *choices][-_MAX_OFFERED:]
        return turn

    def use_of(self, tool: str, given: object) -> HippoUse:
        if self.agent.tools.get(tool) is ToolKind.RUN:
            return use_by_script(subject_of(ToolKind.RUN, given))
        return use_by_tool(tool)

    def expect(self, call_id: str, tool: str, use: HippoUse) -> None:
        """Remember a call, so that its results can be paired with it."""
        calls = self.state.setdefault("calls", {})
        calls[call_id] = [tool, use.output, use.forgets]
        if len(calls) > MAX_OPEN_CALLS:
            del calls[next(iter(calls))]

    def result(self, turn: Turn, call_id: str, *, failed: bool = False) -> Iterator[Turn]:
        """Make a turn a call's result. What the person typed in refusing the call follows, as a turn of theirs."""
        turn.role = "tool_result"
        turn.call_id = call_id
        turn.is_error = failed
        # Calls stay open, as one call can have several results.
        turn.tool, turn.own, forgets = self.state.get("calls", {}).get(call_id, (None, False, False))
        if is_stop(turn.text):  # neither an error nor the person's refusal, whatever the agent makes of it
            turn.text, turn.is_error, turn.own = STOPPED, False, True
        refusal = re.match(self.agent.refusal, turn.text, re.DOTALL) if failed and self.agent.refusal else None
        if refusal:
            turn.text = refusal["refusal"]
        if forgets:
            turn.text = _NOT_KEPT
        yield turn
        words = self.agent.typed(refusal["words"]).strip() if refusal else ""
        if not words and turn.tool in self.asking_tools:
            words = self._typed_answers(turn.text)
        if words:
            yield beside(turn, "user", words)

    def answers_in(self, result: str) -> Iterable[str]:
        """The person's answers in the result of one of the `asking_tools`."""
        raise NotImplementedError

    def _typed_answers(self, result: str) -> str:
        """What the person typed in place of a choice, or after those that they picked."""

        def is_choice(part: str) -> bool:
            return part in ("Yes", "No", "Unanswered") or digest(part).hex()[:12] in self.state.get("choices", ())

        typed = (", ".join(dropwhile(is_choice, answer.split(", "))).strip() for answer in self.answers_in(result))
        return "\n".join(filter(None, typed))


def _choices_in(given: object) -> str:
    """The strings in a question's input, one a line. Unlike `values_of`, it keeps those of a list apart."""
    if isinstance(given, dict):
        given = list(given.values())
    return "\n".join(map(_choices_in, given)) if isinstance(given, list) else str(given)


def beside(turn: Turn, role: str, text: str, number: int = 0) -> Turn:
    """Make another turn from the same record as `turn`. Its identities derive from `turn`'s, so copies still match."""
    from copy import copy  # late, as every hook imports this module

    identity, *aliases = (digest(name.hex(), role, number) for name in (turn.identity, *turn.aliases))
    other = copy(turn)
    other.role = role
    other.text = text
    other.identity = identity
    other.aliases = tuple(aliases)
    other.tool = None
    other.call_id = None
    other.is_error = False
    other.own = False
    return other


class Keys(list[object]):
    """Several keys for one turn, where no single one is the same in all of its copies."""


class SessionReader(Reader):
    """A reader that keeps the session, folder and time in its state, and makes turns from them.

    A turn's identity is a digest of its `key`, which must be the same in every copy of it, and in no other turn.
    """

    @property
    def session(self) -> str:
        """The session's id as the archive names it."""
        name = self.agent.prefix + self.own_id
        return f"{name}{SUBAGENT}{self.state['subagent']}" if self.state.get("subagent") else name

    @property
    def own_id(self) -> str:
        return str(self.state.get("session") or self.filename.partition(".")[0])

    def turn(self, role: str, text: str, key: object) -> Turn:
        state = self.state
        identity, *aliases = (digest(self.agent.name, role, each) for each in (key if isinstance(key, Keys) else [key]))
        turn = Turn(self.session, self.agent.name, role, text, self.time(None), identity, aliases=tuple(aliases))
        turn.cwd = state.get("cwd", "")
        turn.branch = state.get("branch", "")
        turn.repository = state.get("repository", "")
        turn.parent = state.get("spawner", "")
        return turn

    def said(self, role: str, text: str, key: object) -> Iterator[Turn]:
        """The turn of a message, unless nothing is left once injected text is cut."""
        if text := (self.agent.typed(text) if role == "user" else text).strip():
            yield self.turn(role, text, key)

    def called(self, tool: object, call_id: object, given: object, key: object) -> Turn:
        return self.call(self.turn("tool_call", values_of(given), key), label(tool), label(call_id), given)

    def returned(self, call_id: object, text: str, key: object, *, failed: bool = False) -> Iterator[Turn]:
        return self.result(self.turn("tool_result", text, key), label(call_id), failed=failed)

    def ran(self, tool: str, command: str, output: str, key: object, *, failed: bool = False) -> Iterator[Turn]:
        """The call and the result of a command that the person ran themselves."""
        yield self.called(tool, "", command, key)
        yield from self.returned("", output, key, failed=failed)

    def titled(self, text: object, rank: int) -> Iterator[Title]:
        if isinstance(text, str) and text.strip():
            yield Title(text, rank, self.session)

    def nth(self, *content: object) -> str:
        """A key for a turn that has no id: its content, and how often that came before. People repeat themselves."""
        name = digest(*content).hex()
        return f"{name} {self.count(name)}"


def folder_named(name: str, naming: Callable[[str], str], candidates: Iterable[str]) -> str:
    """A session's folder, where its agent keeps only a hash or a slug of the path. Empty if it is not found.

    It is the one that `naming` gives this name, among the candidates and the folders above them.
    """
    tried = set()
    for candidate in candidates:
        folder = os.path.normpath(candidate)
        while folder not in tried:
            if naming(folder) == name:
                return folder
            tried.add(folder)
            folder = os.path.dirname(folder)
    return ""


def paths_in(transcript: str) -> Iterator[str]:
    """The absolute paths that a transcript mentions early on."""
    with open(transcript, "rb") as file:
        text = file.read(_SEARCHED_BYTES).decode(errors="replace")
    for path in re.findall(_PATH, text):
        yield path
        yield path.partition(" ")[0]


def slug_of(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")


def folders_with_slug(slug: str, folder: str = "/") -> Iterator[str]:
    """Every folder on this machine with this slug. `a/b` and `a-b` share one, and non-ASCII names add nothing to it."""
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            path = os.path.join(folder, name)
            may_loop = not slug_of(name) and os.path.islink(path)
            if f"{slug}-".startswith(f"{slug_of(path)}-".lstrip("-")) and os.path.isdir(path) and not may_loop:
                if slug_of(path) == slug:
                    yield path
                yield from folders_with_slug(slug, path)
