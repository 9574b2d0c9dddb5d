"""Cursor: a transcript a chat, with no ids, times or tool results, and the editor's database, which has them.

A chat can be in both, and a transcript can be rewritten, so a turn is known by its chat, its text and its repeats.
"""

import os
import re
import zlib
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
    subject_of,
)
from hippo.agents.cursor_workspaces import Workspaces, workspaces_near
from hippo.agents.fields import Record, as_record, blocks, digest, label, mapping, string, text_of, values_of
from hippo.agents.reader import (
    GENERATED,
    ChangedSession,
    Item,
    SessionReader,
    beside,
    folder_named,
    folders_with_slug,
    paths_in,
    slug_of,
)
from hippo.agents.turn import UNKNOWN_PARENT, Turn
from hippo.agents.wrappers import cut
from hippo.system.projects import also_in
from hippo.system.times import parse_time

if TYPE_CHECKING:
    from hippo.agents.database import Database

_CONTEXT = ("timestamp", "user_info", "attached_files", "git_status", "rules", "system_notification")
_TIMESTAMP = r"<timestamp>(?:\w+day, )?([^<(]{8,40})(?:\(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\))?\s*</timestamp>"
_PLAIN_BLOCK = r"(?m)^\[(Thinking|Tool call|Tool result)\] ?(.*)((?:\n  .*)*)"
_QUERY_KEYS = ("pattern", "query", "glob_pattern", "globPattern", "url", "search_term", "searchTerm")
_PERSON = 1  # the `type` of a user's message; Cursor calls messages "bubbles"
_STOPPED = ("cancelled", "canceled", "aborted", "rejected")
_ENDED = ("completed", "error", *_STOPPED)
_NO_OUTCOME = "The call did not run to its end."


class CursorReader(SessionReader):
    appends = False
    tables = ("cursorDiskKV", "composerHeaders")

    @staticmethod
    def recognises(record: Record) -> bool:
        if "plain_text" in record:
            return bool(re.match(r"\s*(?:user|assistant):", string(record["plain_text"])))
        is_message = record.get("role") in ("user", "assistant") and "message" in record
        return is_message or record.get("type") == "turn_ended"

    def read(self, record: Record) -> Iterator[Item]:
        if "session" not in self.state:
            self._begin_transcript(Path(self.path))
        if "plain_text" in record:
            _, *parts = re.split(r"(?m)^(user|assistant):[ \t\r]*$", string(record["plain_text"]))
            for role, text in zip(parts[::2], parts[1::2], strict=True):
                yield from self._message(role, list(_plain_blocks(text)) if role == "assistant" else blocks(text))
        elif record.get("role") in ("user", "assistant"):
            message = record.get("message")
            yield from self._message(record["role"], blocks(mapping(message).get("content", message)))
        elif record.get("type") not in ("turn_ended", "error"):
            self.unknown("record", record.get("type"))

    def _begin(self, chat: str, parent: str, folders: list[str]) -> None:
        """Reset the state for a new chat. Its first named folder becomes `cwd`; "" stands for unknown folders."""
        folder = next(filter(None, folders), "")
        self.state.update(chat=chat, session=parent or chat, subagent=chat if parent else "", cwd=folder)
        self.state.update(repository=also_in({*folders} - {folder}), repeats={}, calls={})

    def _begin_transcript(self, path: Path) -> None:
        project = next((each.parent for each in path.parents if each.name == "agent-transcripts"), None)
        parent = path.parent.parent.name if path.parent.name == "subagents" else ""
        folders = []
        if project and (slug := slug_of(project.name)):
            existing = list(folders_with_slug(slug))
            candidates = chain(paths_in(self.path), existing, self.known_folders())
            own = existing[0] if len(existing) == 1 else folder_named(slug, slug_of, candidates)
            folders = [own, *existing] if own else []
            # A slug names one folder at most, and the editor knows whether the chat had more.
            for workspaces in workspaces_near(project):
                if workspaces.has_several_roots or not folders:
                    folders += workspaces.folders_of(parent or path.stem)
        self._begin(label(path.stem), label(parent), folders)

    def _message(self, role: str, content: list[Record]) -> Iterator[Turn]:
        if role == "user":
            self.time(_tagged_time(text_of(content)))
            yield from self._said(role, text_of(content))
            return
        for block in content:
            if block.get("type") == "tool_use":
                yield self._called(label(block.get("name")), "", block.get("input"))
            elif block.get("type", "text") == "text":
                yield from self._said(role, text_of(block.get("text")))

    def _said(self, role: str, text: str) -> Iterator[Turn]:
        # Cursor writes `[REDACTED]` in place of the model's hidden reasoning.
        text = self.agent.typed(text) if role == "user" else re.sub(r"(?:\[REDACTED\]\s*)+\Z", "", text)
        if text.strip():
            yield self.turn(role, text.strip(), self.nth(self.state["chat"], role, *text.split()))

    def _called(self, tool: str, call_id: object, given: object) -> Turn:
        """The turn of a call, known by its command, file or query: transcript and database agree only on those."""
        fields = mapping(given)
        kind = self.agent.tools.get(tool)
        if tool == "CallMcpTool":
            tool = f"mcp_{label(fields.get('server'))}_{label(fields.get('toolName'))}"
        if kind in (ToolKind.READ, ToolKind.EDIT):
            subject = os.path.basename(subject_of(kind, given))
        else:
            subject = subject_of(kind, given) or values_of([fields.get(key) for key in _QUERY_KEYS])
        return self.called(tool, call_id, given, self.nth(self.state["chat"], kind, subject or values_of(given)))

    def read_database(self, database: "Database", marks: Mapping[str, object]) -> Iterator[ChangedSession]:
        if "cursorDiskKV" not in database.tables:
            return
        changed = []
        for key, value in _range(database, "composerData", "key, CAST(value AS BLOB)"):
            name = digest(key).hex()[:16]
            mark = zlib.crc32(value or b"")
            if value and marks.get(name) != mark:
                changed.append((key, name, mark))
        workspaces = Workspaces(Path(self.path).parent.parent, Path(self.path))
        for key, name, mark in changed:
            chat_id = key.partition(":")[2]
            for (value,) in list(database.rows("SELECT value FROM cursorDiskKV WHERE key = ?", key)):
                chat = {**workspaces.headers.get(chat_id, {}), **as_record(value)}
                items = list(self._chat(chat_id, chat, _bubbles(database, chat_id, chat), workspaces))
                yield ChangedSession(name, None if self.state["unfinished"] else mark, items)

    def _chat(self, chat_id: str, chat: Record, bubbles: list[Record], workspaces: Workspaces) -> Iterator[Item]:
        parent = label(mapping(chat.get("subagentInfo")).get("parentComposerId"))
        folders = workspaces.folders_of(chat_id, chat) or workspaces.folders_of(parent)
        folders += filter(None, (string(bubble.get("workspaceProjectDir")) for bubble in bubbles))
        self._begin(label(chat_id), parent or (UNKNOWN_PARENT if chat.get("isSubagent") else ""), folders)
        # Bubbles change in place while a reply streams, and may be written after the list that names them.
        streaming = chat.get("status") == "generating" or bool(chat.get("generatingBubbleIds"))
        self.state.update(time=parse_time(chat.get("createdAt")), unfinished=streaming or not all(bubbles))
        for bubble in bubbles:
            self.time(bubble.get("createdAt") or bubble.get("timestamp"))
            text = text_of(bubble.get("text") or bubble.get("rawText"))
            if bubble.get("type") == _PERSON:
                turns = list(self._said("user", "" if bubble.get("isSimulatedMsg") else text))
                for turn in turns:
                    turn.editable = True
            elif streaming and bubble is bubbles[-1]:
                break
            else:
                turns = [*self._said("assistant", text), *self._tool(mapping(bubble.get("toolFormerData")))]
            for turn in turns:
                if bubble.get("bubbleId"):  # the id outlasts an edit of its text
                    turn.aliases = (turn.identity,)
                    turn.identity = digest(chat_id, bubble["bubbleId"], turn.role)
                yield turn
        yield from self.titled(chat.get("name"), GENERATED)

    def _tool(self, call: Record) -> Iterator[Turn]:
        if not call.get("name"):
            return
        given = as_record(call.get("rawArgs")) or as_record(call.get("params")) or call.get("params")
        inputs = mapping(given)
        if self.agent.tools.get(label(call["name"])) is ToolKind.RUN and inputs.get("command"):
            # Beside a command, Cursor keeps its parse tree and its sandbox's policy.
            given = {key: inputs.get(key) for key in ("command", "cwd", "working_directory", "workingDirectory")}
        turn = self._called(label(call["name"]), call.get("toolCallId"), given)
        yield turn
        if call.get("status", "completed") not in _ENDED:
            self.state["unfinished"] = True
            return
        result = call.get("result") or call.get("error")
        fields = mapping(result) or as_record(result)
        text = text_of(fields.get("output") or fields.get("contents")) or values_of(fields or result)
        failed = call.get("status") == "error" or bool(fields.get("exitCode") or fields.get("exitCodeV2"))
        if _was_stopped(call, fields) or inputs.get("is_background") is True or inputs.get("isBackground") is True:
            text = f"{_NO_OUTCOME}\n{text}".strip()
        if text or failed:
            yield from self.returned(turn.call_id, text, turn.identity.hex(), failed=failed)
        answers = blocks(fields.get("answers") or []) if call["name"] in ("ask_question", "AskQuestion") else []
        if words := "\n".join(string(answer.get("freeformText")) for answer in answers).strip():
            yield beside(turn, "user", words)


def _was_stopped(call: Record, result: Record) -> bool:
    """Whether a call was refused, interrupted, cut short by a time limit or left running."""
    verdicts = (call.get("status"), call.get("userDecision"), mapping(call.get("additionalData")).get("status"))
    return (
        any(verdict in _STOPPED for verdict in verdicts)
        or any(result.get(key) for key in ("rejected", "poppedOutIntoBackground", "isRunningInBackground"))
        or result.get("notInterrupted") is False
        or bool(re.search("ABORTED|TIMEOUT", string(result.get("endedReason"))))
    )


def _range(database: "Database", prefix: str, columns: str) -> Iterator[Any]:
    """The rows whose keys start with `prefix:`. A range uses the index, as `LIKE` would not; `;` sorts after `:`."""
    return database.rows(f"SELECT {columns} FROM cursorDiskKV WHERE key > ? AND key < ?", f"{prefix}:", f"{prefix};")


def _bubbles(database: "Database", chat_id: str, chat: Record) -> list[Record]:
    if not (order := chat.get("fullConversationHeadersOnly")):
        return blocks(chat.get("conversation") or [])
    stored = {key.rpartition(":")[2]: value for key, value in _range(database, f"bubbleId:{chat_id}", "key, value")}
    names = [label(header.get("bubbleId")) for header in blocks(order)]
    return [{"bubbleId": name, **as_record(stored[name])} if stored.get(name) else {} for name in names]


def _tagged_time(text: str) -> int | None:
    tag = re.search(_TIMESTAMP, text)
    if not tag or not (local := parse_time(tag[1].strip())):
        return None
    offset = (int(tag[3] or 0) * 60 + int(tag[4] or 0)) * 60_000
    return local + offset if tag[2] == "-" else local - offset


def _plain_blocks(text: str) -> Iterator[Record]:
    """A reply in the oldest form, where a call is a marked line with its input indented below."""
    at = 0
    for marked in re.finditer(_PLAIN_BLOCK, text):
        yield {"text": text[at : marked.start()]}
        if marked[1] == "Tool call":
            given = dict(line.strip().partition(": ")[::2] for line in marked[3].split("\n") if line)
            yield {"type": "tool_use", "name": marked[2].strip(), "input": given}
        at = marked.end()
    yield {"text": text[at:]}


class Cursor(Agent):
    title = "Cursor"
    reader = CursorReader
    resume = "cursor-agent --resume {}"
    tools = {**Agent.tools, **dict.fromkeys(("Shell", "run_terminal_cmd", "run_terminal_command_v2"), ToolKind.RUN)}
    tools |= dict.fromkeys(("ReadFile", "read_file", "read_file_v2"), ToolKind.READ)
    tools |= dict.fromkeys(("StrReplace", "edit_file", "edit_file_v2", "search_replace", "write"), ToolKind.EDIT)
    tools |= dict.fromkeys(("ApplyPatch", "apply_patch"), ToolKind.PATCH)
    no_outcome = re.escape(_NO_OUTCOME)
    machine_openings = ("Briefly inform the user about the task result", "Perform any necessary follow-up actions")
    own_rules = (".cursor/rules/", ".cursor/skills/", ".agents/skills/", ".claude/skills/", ".codex/skills/")
    hooks_file = "hooks.json"
    servers_file = "mcp.json"
    hooks_frame = {"version": 1, "hooks": {}}
    event_names = {
        SESSION_START: "sessionStart",
        PROMPT_SUBMIT: "beforeSubmitPrompt",
        BEFORE_TOOL: "preToolUse",
        AFTER_TOOL: "postToolUse",
        BEFORE_COMPACTION: "preCompact",
        STOP: "stop",
        SESSION_END: "sessionEnd",
    }
    events = dict.fromkeys(event_names, 10)
    shell_tools = "Shell"
    is_known_to_stop = False
    runs_hooks_of = "claude-code"

    def typed(self, text: str) -> str:
        context, tag, query = text.partition("<user_query>")
        if tag and "<system_notification>" in context:
            return ""
        text = (query.rpartition("</user_query>")[0] or query) if tag else cut(text, *_CONTEXT)
        return super().typed(text).strip()

    def sent(self, payload: Record) -> bool:
        return "cursor_version" in payload or "workspace_roots" in payload

    def translate(self, payload: Record) -> Record:
        roots = payload.get("workspace_roots")
        folder = payload.get("cwd") or (roots[0] if isinstance(roots, list) and roots else "")
        session = payload.get("conversation_id") or payload.get("session_id")
        return super().translate({**payload, "cwd": folder, "session_id": session})

    def ending(self, payload: Record) -> Ending:
        result = as_record(payload.get("tool_output"))
        output = "\n".join(filter(None, (string(result.get(key)) for key in ("output", "stdout", "stderr"))))
        return Ending(output, bool(result.get("exitCode"))) if result else super().ending(payload)

    def reply(self, event: str, text: str) -> Record:
        if event == PROMPT_SUBMIT:
            return {"continue": True, "additional_context": text}
        return {"additional_context": text}

    def stop(self, reason: str) -> Record:
        return {"permission": "deny", "user_message": reason, "agent_message": reason}

    def hook_entry(self, event: str, command: str) -> Record:
        entry = {"command": command, "timeout": self.events[event]}
        return {**entry, "matcher": self.shell_tools} if event == BEFORE_TOOL else entry


AGENT = Cursor
