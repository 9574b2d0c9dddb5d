"""Gemini CLI: a session is one JSON document, or since 0.39 a log that repeats a message whenever it changes.

The log's `$` records edit the history that the model sees. Those edits are not applied, as they can drop real prompts.
"""

import os
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hippo.agents.agent import (
    AFTER_TOOL,
    BEFORE_COMPACTION,
    BEFORE_TOOL,
    PROMPT_SUBMIT,
    SESSION_END,
    SESSION_START,
    STOP,
    Agent,
    Ending,
    ToolKind,
)
from hippo.agents.fields import Record, as_record, blocks, digest, label, mapping, read_json, string, text_of, values_of
from hippo.agents.reader import GENERATED, Item, SessionReader, folder_named, paths_in
from hippo.agents.turn import UNKNOWN_PARENT
from hippo.agents.wrappers import cut_closed, unwrap

_MACHINE_OPENINGS = (
    "<session_context>",
    "<state_snapshot>",
    "I ran the following shell command:",
    "System: Please continue",
    "System: Potential loop",
    "Background execution update:",
    "### [System Note: Conversation History Truncated]",
)
_REFERENCED_FILES = r"(?s)--- Content from referenced files ---.*?(?:--- End of content ---(?!.*--- End of content)|\Z)"
_OWN_COMMAND = r"(?s)I ran the following shell command:\s*```\w*\n(.*?)\n```\s*This produced .*?```\n(.*?)\n?```"
_SHELL_HEAD = r"(?s)\A(?:Command: .*?\nDirectory: [^\n]*\n)?Output: "
_SHELL_TAIL = r"(?m)^(?:(?:Error|Signal|Background PIDs|Exit Code): (?:\(none\)|0)|Process Group PGID: .*)$\n?"
_SHELL_FAILED = r"(?m)^(?:Exit Code: -?[1-9]\d*|Signal: (?:SIG[A-Z\d]+|[1-9]\d*))$"
_PLAN_FEEDBACK = r"(?s)\APlan rejected\. User feedback: (.*?)(?:\n\nThe plan is stored at: [^\n]*\n?[^\n]*)?\Z"
# What the person types while the agent works. The output of a background command comes in the same way.
_STEERING = r"(?s)User (?:steering update|hints):\n<user_input>\n(.*?)\n</user_input>\s*Internal instruction:[^\n]*"
_RECENT_RESULTS = 100
_AFTER_SUMMARY = "Got it. Thanks for the additional context!"  # Gemini CLI puts this in the model's mouth
_SUMMARY_TAG = "<state_snapshot>"


class GeminiReader(SessionReader):
    asking_tools = ("ask_user", "exit_plan_mode")
    _searched_size = 0  # of the log, when `_copies` were looked for
    _copies: Container[str] = ()

    @staticmethod
    def recognises(record: Record) -> bool:
        if "type" in record:
            return record["type"] in ("user", "gemini") and {"id", "content"} <= record.keys()
        return "sessionId" in record and bool(record.keys() & {"projectHash", "messages", "kind"})

    def read(self, record: Record) -> Iterator[Item]:
        if "type" in record:
            if not self._is_copy(record):
                yield from self._message(record)
        elif "sessionId" in record:
            self._begin(record)
            for message in blocks(record.get("messages") or []):
                yield from self._message(message)
            yield from self.titled(record.get("summary"), GENERATED)
        elif "$set" in record:
            yield from self.titled(mapping(record["$set"]).get("summary"), GENERATED)
        elif not any(key.startswith("$") for key in record):
            self.unknown("record", None)

    def answers_in(self, result: str) -> Iterable[str]:
        return re.findall(_PLAN_FEEDBACK, result) or map(string, mapping(as_record(result).get("answers")).values())

    def _is_copy(self, message: Record) -> bool:
        if (size := os.path.getsize(self.path)) != self._searched_size:  # the log may grow while it is read
            self._searched_size = size
            self._copies = _copies_in(self.path)
        return label(message.get("id")) in self._copies

    def _begin(self, header: Record) -> None:
        self.state.update(session=label(header["sessionId"]), subagent="", cwd=self._folder(header))
        if header.get("kind") == "subagent":
            parent = Path(self.path).parent.name
            self.state.update(session=UNKNOWN_PARENT if parent == "chats" else label(parent), subagent=self.own_id)
        self.time(header.get("startTime"))

    def _folder(self, header: Record) -> str:
        """The session's working folder: named in a file near the chats, or else found by its hash."""
        named: Record = {}
        if project := next((folder.parent for folder in Path(self.path).parents if folder.name == "chats"), None):
            with suppress(OSError):
                if root := (project / ".project_root").read_text("utf-8-sig", "replace").strip():
                    return root
            named = mapping(read_json(project.parent.parent / "projects.json").get("projects"))
            if root := next((path for path, name in named.items() if name == project.name), ""):
                return root
        wanted = string(header.get("projectHash")) or (project.name if project else "")
        return folder_named(wanted, _hashed, chain(named, self.known_folders(), paths_in(self.path)))

    def _message(self, message: Record) -> Iterator[Item]:
        kind = message.get("type")
        parts = blocks(message.get("content"))
        self.time(message.get("timestamp"))
        text = _text_in(message)
        key = (self.session, label(message.get("id")) or (message.get("timestamp"), text))  # ids repeat across sessions
        if kind == "user":
            if command := re.match(_OWN_COMMAND, text):
                yield from self.ran("run_shell_command", command[1], command[2], key)
            if sent := text_of(message.get("displayContent") or "") or text:
                yield self.turn("user", self.agent.typed(sent).strip(), key)  # if empty, it corrects an archived one
            yield from self._results(parts)
        elif kind == "gemini":
            yield from self.said("assistant", text, key)
            calls = message.get("toolCalls") or [part["functionCall"] for part in parts if "functionCall" in part]
            for number, call in enumerate(blocks(calls)):
                call_id = label(call.get("id")) or label(f"{message.get('id')} {number}")
                yield self.called(call.get("name"), call_id, call.get("args"), (self.session, call_id))
                failed = call.get("status") in ("error", "cancelled")
                yield from self._results(blocks(call.get("result")), call_id, failed)
        elif kind not in ("info", "warning", "error"):
            self.unknown("record", kind)

    def _results(self, parts: list[Record], call_id: str = "", failed: bool = False) -> Iterator[Item]:
        """The turns of tool results, each once, though the log has it both in its call and in the next message."""
        for part in parts:
            answer = mapping(part.get("functionResponse"))
            name = call_id or label(answer.get("id"))
            answered = self.state.get("answered", [])
            if answer and name and name not in answered:
                self.state["answered"] = [*answered, name][-_RECENT_RESULTS:]
                response = mapping(answer.get("response"))
                text = unwrap(cut_closed(values_of(response), "hook_context"), "untrusted_context")
                # The start of a long output is replaced, so its head does not always tell a shell's result.
                if re.match(_SHELL_HEAD, text) or answer.get("name") == "run_shell_command":
                    text = re.sub(_SHELL_TAIL, "", re.sub(_SHELL_HEAD, "", text)).strip()
                    failed = failed or bool(re.search(_SHELL_FAILED, text[-500:]))
                yield from self.returned(name, text, (self.session, name), failed=failed or bool(response.get("error")))


def _hashed(path: str) -> str:
    import hashlib

    return hashlib.sha256(path.encode(errors="replace")).hexdigest()


class _Message(NamedTuple):
    id: str
    is_reply: bool
    words: bytes  # a digest of its type and text, which a copy shares


def _text_in(message: Record) -> str:
    """A message's text, without the model's reasoning."""
    return "".join(text_of(part.get("text")) for part in blocks(message.get("content")) if not part.get("thought"))


def _copies_in(path: str) -> set[str]:
    """The ids of the messages that a log holds a second time, and of the summaries and canned replies before them.

    Gemini CLI writes copies, under new ids and times, whenever it replaces the history, as in compressing a chat. A
    copy of a prompt looks like the person saying the same again. Only the lines around it tell, so all are read.
    """
    from hippo.agents.lines import Lines  # a hook reads no transcript

    with open(path, "rb") as file:
        if not any(b"removeIds" in line or _AFTER_SUMMARY.encode() in line for line in file):
            return set()
        lines = Lines(file, 0, Counter(), "")
        lines.keys = "id type content $patch"
        return _CopySearch().copies_among(record for records in lines for record in records)


class _CopySearch:
    def __init__(self) -> None:
        self._copies: set[str] = set()
        self._messages: dict[str, _Message] = {}
        self._since_reply: list[_Message] = []  # those after the last reply that came from the model
        self._spoken: list[_Message] = []  # those with text
        self._next_copies: list[int] = []  # after a summary, the places in `_spoken` that the next message may copy
        self._after_summary = False

    def copies_among(self, records: Iterable[Record]) -> set[str]:
        for record in records:
            name = label(record.get("id"))
            if "$patch" in record:
                self._patched(mapping(record["$patch"]).get("removeIds"))
            elif record.get("type") in ("user", "gemini") and name and name not in self._messages:
                self._add(name, record)
        return self._copies

    def _add(self, name: str, record: Record) -> None:
        text = cut_closed(_text_in(record), "hook_context").strip()
        message = _Message(name, record["type"] == "gemini", digest(record["type"], text))
        # A reply from the model is logged as a string, and one that Gemini CLI writes itself as a list of parts.
        from_model = message.is_reply and not isinstance(record.get("content"), list)
        is_canned = message.is_reply and text == _AFTER_SUMMARY and (self._after_summary or not from_model)
        if is_canned and self._since_reply and self._spoken[-1:] == self._since_reply[-1:]:
            self._copies |= {self._spoken.pop().id, name}
            self._next_copies = list(range(len(self._spoken)))
        elif text:
            self._follow(message)
        self._after_summary = _SUMMARY_TAG in text
        self._messages[name] = message
        if from_model:
            self._since_reply.clear()
        else:
            self._since_reply.append(message)

    def _follow(self, message: _Message) -> None:
        """Follow the messages after a summary: they are copies while they repeat an unbroken run of earlier ones."""
        spoken = self._spoken
        self._next_copies = [
            at + 1 for at in self._next_copies if at < len(spoken) and spoken[at].words == message.words
        ]
        if self._next_copies:
            self._copies.add(message.id)
        else:
            spoken.append(message)

    def _patched(self, removed_ids: object) -> None:
        """Handle a `$patch` that removes messages: those just logged with the same text as a removed one are copies."""
        removed = set(map(label, removed_ids)) if isinstance(removed_ids, list) else set()
        gone = {self._messages[name].words for name in removed & self._messages.keys()}
        copies = [message for message in self._since_reply if message.id not in removed and message.words in gone]
        # With no reply among them, old messages were only dropped, and the person has said one of them again.
        if any(message.is_reply for message in copies):
            self._copies.update(message.id for message in copies)
        if removed:
            self._next_copies = []
            self._since_reply.clear()


class GeminiCli(Agent):
    title = "Gemini CLI"
    reader = GeminiReader
    resume = "gemini --resume {}"
    tools = {
        "run_shell_command": ToolKind.RUN,
        "read_file": ToolKind.READ,
        "write_file": ToolKind.EDIT,
        "replace": ToolKind.EDIT,
    }
    injected = ("hook_context", "system_note")
    machine_openings = _MACHINE_OPENINGS
    no_outcome = (
        r"(?s:.*\n)?(?:\[Operation Cancelled\]|Command was (?:automatically cancelled|cancelled by user))"
        r"|Command (?:was cancelled|moved to background|is running in background)"
        r"|Plan rejected\.|User (?:cancelled|dismissed)|Tool execution (?:for .{0,80})?(?:denied|blocked)"
    )
    instructions = ("GEMINI.md",)
    own_rules = (".agents/skills/", ".gemini/skills/")
    imports = True
    hooks_file = servers_file = "settings.json"
    allows_comments = True
    allow_list = ("tools", "allowed")
    deny_list = ("tools", "exclude")
    allow_entry = "mcp_hippo_{}"
    events = dict.fromkeys(
        (SESSION_START, PROMPT_SUBMIT, BEFORE_TOOL, AFTER_TOOL, BEFORE_COMPACTION, STOP, SESSION_END), 10
    )
    event_names = {
        PROMPT_SUBMIT: "BeforeAgent",
        BEFORE_TOOL: "BeforeTool",
        AFTER_TOOL: "AfterTool",
        BEFORE_COMPACTION: "PreCompress",
        STOP: "AfterAgent",
    }
    unheard_starts = ("clear",)
    watched_tools = "|".join(tools)
    shell_tools = "run_shell_command"

    def typed(self, text: str) -> str:
        text = re.sub(_STEERING, lambda hint: hint[1].partition("[Background command ")[0], text)
        return super().typed(re.sub(_REFERENCED_FILES, "", text))

    def sent(self, payload: Record) -> bool:
        own_event = payload.get("hook_event_name") in self.event_names.values()
        return own_event or "/chats/" in string(payload.get("transcript_path"))

    def ending(self, payload: Record) -> Ending:
        response = mapping(payload.get("tool_response"))
        output = unwrap(text_of(response.get("llmContent")), "untrusted_context")
        failed = bool(response.get("error") or re.search(_SHELL_FAILED, output))
        output = re.sub(_SHELL_TAIL, "", re.sub(_SHELL_HEAD, "", output))
        return Ending(output, None if re.match(self.no_outcome, output) else failed)

    def stop(self, reason: str) -> Record:
        return {"decision": "deny", "reason": reason}

    def hook_entry(self, event: str, command: str) -> Record:
        entry = super().hook_entry(event, command)
        entry["hooks"][0]["timeout"] *= 1000  # it counts in milliseconds
        entry["hooks"][0]["name"] = "hippo"  # or it shows the whole command while the hook runs
        # With the trigger "auto", the event comes before every request, whether or not anything is then compressed.
        return {"matcher": "manual", **entry} if event == BEFORE_COMPACTION else entry

    def switched_off(self, settings: Record) -> str:
        return "hooksConfig.enabled" if mapping(settings.get("hooksConfig")).get("enabled") is False else ""


AGENT = GeminiCli
