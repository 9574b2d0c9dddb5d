"""pi: one JSONL file a session, with abandoned branches kept. It is connected by an extension."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from hippo.agents.agent import Agent, ToolKind
from hippo.agents.fields import Record, blocks, digest, flag, label, mapping, string, text_of
from hippo.agents.reader import CHOSEN, Item, SessionReader
from hippo.agents.turn import Turn

_SILENT_ROLES = ("custom", "hookMessage", "system", "branchSummary", "compactionSummary")
_SESSION_NAME = r"/\d{4}-\d\d-\d\dT[\d-]+Z_([^/]+)(?=/)"


class PiReader(SessionReader):
    asking_tools = ("question", "questionnaire")

    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") == "session":
            return "id" in record
        return record.get("type") == "message" and "role" in mapping(record.get("message"))

    def read(self, record: Record) -> Iterator[Item]:
        kind = record.get("type")
        if kind == "session":
            source = PurePath(string(record.get("parentSession") or record.get("branchedFrom")))
            self.state.update(session=label(record.get("id")), parent=label(source.stem.rpartition("_")[2]))
            # Extensions keep a subagent's file below a folder that is named as its parent's file is.
            if parents := [name for name in re.findall(_SESSION_NAME, self.path) if name != self.own_id]:
                self.state["spawner"] = self.agent.prefix + label(parents[-1])
            self.carry("cwd", record.get("cwd"))
            self.time(record.get("timestamp"))
        elif kind == "session_info":
            yield from self.titled(record.get("name"), CHOSEN)
        elif kind == "message":
            message = mapping(record.get("message"))
            time = self.time(record.get("timestamp") or message.get("timestamp"))
            if self.state.get("moment") != time:
                self.state.update(moment=time, repeats={})
            for number, turn in enumerate(self._turns(message)):
                self._name(turn, label(record.get("id")), number)
                yield turn

    def answers_in(self, result: str) -> Iterable[str]:
        return re.findall(r"(?s)\AUser wrote: (.*)", result) or re.findall(r": user wrote: (.*)", result)

    def _name(self, turn: Turn, entry: str, number: int) -> None:
        """Set a turn's identities. A fork keeps an entry's id and time; an old file gains ids once it is opened."""
        content = self.nth(turn.role, turn.text)
        # Each old file gains ids of its own, so a fork's turn also goes by the name that it would have in the parent.
        names = [
            digest("pi", origin, turn.time, content) for origin in (self.state.get("parent"), self.own_id) if origin
        ]
        if entry:
            names.append(digest("pi", entry, turn.time, number, turn.text))
        turn.identity = names[0]
        turn.aliases = tuple(names[1:])

    def _turns(self, message: Record) -> Iterator[Turn]:
        role = message.get("role")
        content = message.get("content") or []
        if role == "user":
            yield from self.said(role, text_of(content), "")
        elif role == "assistant":
            for block in blocks(content):
                if block.get("type") == "toolCall":
                    yield self.called(block.get("name"), block.get("id"), block.get("arguments"), "")
                elif block.get("type") == "text":
                    yield from self.said(role, text_of(block.get("text")), "")
        elif role == "toolResult":
            failed = flag(message.get("isError"))
            yield from self.returned(message.get("toolCallId"), text_of(content), "", failed=failed)
        elif role == "bashExecution":
            command = string(message.get("command"))
            output = text_of(message.get("output"))
            failed = bool(message.get("exitCode", 0) != 0 or message.get("cancelled"))
            yield from self.ran("bash", command, output, "", failed=failed)
        elif role not in _SILENT_ROLES:
            self.unknown("message", role)


class Pi(Agent):
    title = "pi"
    reader = PiReader
    resume = "pi --session {}"
    own_rules = (".agents/skills/", ".pi/skills/")
    tools = {"bash": ToolKind.RUN, "read": ToolKind.READ, "edit": ToolKind.EDIT, "write": ToolKind.EDIT}
    injected = ("skill name", "file name")
    no_outcome = r"(?:Command|Operation) aborted|(?s:.*)\nCommand aborted\Z|Skipped due to queued user message"
    plugin = "pi.ts"
    hooks_file = "extensions/hippo.ts"
    servers_file = "mcp.json"
    server_defaults = {"exposure": "direct"}  # or the tools could be reached only from scripts


AGENT = Pi
