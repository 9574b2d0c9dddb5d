"""GitHub Copilot CLI: a log of events a session, with its subagents inline. Before 0.0.342, one JSON document."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hippo.agents.agent import (
    AFTER_FAILURE,
    AFTER_TOOL,
    BEFORE_COMPACTION,
    BEFORE_TOOL,
    PROMPT_SUBMIT,
    SESSION_END,
    SESSION_START,
    STOP,
    SUBAGENT_START,
    Agent,
    Ending,
    ToolKind,
)
from hippo.agents.fields import (
    UUID_LENGTH,
    Record,
    blocks,
    digest,
    flag,
    label,
    mapping,
    mended,
    parse_json,
    string,
    text_of,
)
from hippo.agents.reader import CHOSEN, GENERATED, Item, SessionReader
from hippo.agents.turn import Turn
from hippo.system.errors import HippoError
from hippo.system.files import read_text
from hippo.system.projects import remote_name

_FAMILIES = "session system hook permission subagent assistant tool user skill abort model command external_tool"
_HOOK_TEXT = r'(?s)\n*Tool "[^"\n]*" \w+\. Additional guidance from postToolUse\w* hooks:.*'
_EXIT = r"\s*<(?:shellId: \S+ completed|(?:command with id: \S+ )?exited) with exit code (-?\d+)>\s*\Z"
# Copilot's hook input does not name its event, so the first of these fields that is present decides it.
_EVENT_FIELDS = {
    "toolResult": AFTER_TOOL,
    "error": AFTER_FAILURE,
    "toolName": BEFORE_TOOL,
    "trigger": BEFORE_COMPACTION,
    "transformedPrompt": "",
    "prompt": PROMPT_SUBMIT,
    "stopReason": STOP,
    "reason": SESSION_END,
    "agentName": SUBAGENT_START,
    "source": SESSION_START,
    "transcriptPath": STOP,
}


class CopilotReader(SessionReader):
    asking_tools = ("ask_user",)

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = string(record.get("type"))
        return "chatMessages" in record or ("data" in record and kind.startswith(("session.", "user.", "assistant.")))

    def read(self, record: Record) -> Iterator[Item]:
        if "chatMessages" in record:
            yield from self._document(record)
            return
        kind = string(record.get("type"))
        data = mapping(record.get("data"))
        self.time(record.get("timestamp"))
        self.state["subagent"] = label(record.get("agentId"))
        if kind == "session.start":
            self.carry("session", label(data.get("sessionId")))
        elif "session" not in self.state and self.filename == "events.jsonl":
            self.state["session"] = label(Path(self.path).parent.name)
        if kind in ("session.start", "session.resume"):
            # Detect a conversion from the old JSON document. Other sessions have `context`, in versions that rewind.
            self.state["converted"] = kind == "session.start" and ("context" not in data or self._has_document())
        if kind in ("session.start", "session.resume", "session.context_changed"):
            self._place(mapping(data.get("context")) or data)
        elif kind.partition(".")[0] not in _FAMILIES.split():
            self.unknown("record", record.get("type"))
        else:
            event = label(record.get("id")) or f"{record.get('timestamp')} {data}"
            for turn in self._event(kind, data, event if len(event) >= UUID_LENGTH else (self.session, event)):
                yield self._as_in_document(turn) if self.state.get("converted") else turn

    def answers_in(self, result: str) -> Iterable[str]:
        return re.findall(r"(?s)\AUser responded:\s*(.*)", result)

    def _has_document(self) -> bool:
        """Whether this session is also on disk in the oldest form."""
        folders = (folder / "history-session-state" for folder in Path(self.path).parents[1:3])
        return any(self.own_id in file.name for folder in folders for file in folder.glob("*.json"))

    def _as_in_document(self, turn: Turn) -> Turn:
        """Add the identity that a turn has in a document. Converting one to events gives its turns new ids and times.

        Other events get none, since a prompt that is rewound and typed again would be taken for a copy.
        """
        if turn.aliases:  # words beside a result, which have the identity already
            return turn
        name = turn.call_id or self.nth(turn.role, turn.text)
        turn.aliases = (digest(self.agent.name, turn.role, (self.session, name)),)
        return turn

    def _place(self, context: Record) -> None:
        self.carry("cwd", context.get("cwd") or self.state.get("cwd") or self._workspace().get("cwd"))
        self.carry("branch", context.get("branch"))
        if repository := string(context.get("repository")):
            host = string(context.get("repositoryHost")) or "github.com"
            self.carry("repository", remote_name(f"https://{host}/{repository}"))

    def _event(self, kind: str, data: Record, key: object) -> Iterator[Turn]:
        call_id = label(data.get("toolCallId"))
        if kind == "user.message":
            source = string(data.get("source"))
            # Whoever writes to a subagent is its user.
            others = source.startswith("skill-") or (source.startswith("agent-") and not self.state["subagent"])
            if not (others or source == "system" or flag(data.get("isAutopilotContinuation"))):
                yield from self.said("user", text_of(data.get("content")), key)
        elif kind == "assistant.message":
            yield from self.said("assistant", text_of(data.get("content")), key)
            for number, call in enumerate(blocks(data.get("toolRequests") or [])):
                given = _given(call.get("arguments"))
                yield self.called(call.get("name"), call.get("toolCallId"), given, (key, number))
        elif kind == "session.task_complete":
            yield from self.said("assistant", text_of(data.get("summary")), key)
        elif kind in ("tool.user_requested", "tool.execution_start") and call_id not in self.state.get("calls", ()):
            yield self.called(data.get("toolName"), call_id, _given(data.get("arguments")), key)
        elif kind == "tool.execution_complete":
            result = data.get("result")
            error = data.get("error")
            text = text_of(mapping(result).get("content", result) or mapping(error).get("message", error))
            yield from self._result(call_id, text, key, failed=data.get("success") is False)

    def _result(self, call_id: object, text: str, key: object, *, failed: bool) -> Iterator[Turn]:
        text = re.sub(_HOOK_TEXT, "", text)
        ended = re.search(_EXIT, text[-200:])
        failed = failed or bool(ended and ended[1] != "0")
        if ended and not failed:
            text = text.removesuffix(ended[0])
        return self.returned(call_id, text, key, failed=failed)

    def _document(self, record: Record) -> Iterator[Item]:
        self.carry("session", label(record.get("sessionId")))
        self.carry("cwd", record.get("cwd"))
        self.time(record.get("startTime"))
        for message in blocks(record["chatMessages"]):
            role = message.get("role")
            text = text_of(message.get("content"))
            if role in ("user", "assistant"):
                for turn in self.said(role, text, (self.session, self.nth(role, text))):
                    yield turn if turn.text == text else self._as_in_document(turn)  # events hold only what was typed
            elif role == "tool":
                call_id = message.get("tool_call_id")
                refused = text.startswith("The user rejected")
                yield from self._result(call_id, text, (self.session, call_id), failed=refused)
            for call in blocks(message.get("tool_calls") or []):
                function = mapping(call.get("function"))
                key = (self.session, call.get("id"))
                yield self.called(function.get("name"), call.get("id"), _given(function.get("arguments")), key)

    def ended(self) -> Iterator[Item]:
        self.state["subagent"] = ""
        workspace = self._workspace()
        name = string(workspace.get("name") or workspace.get("summary"))
        if not name.startswith("<"):  # it can be the start of the first prompt, and so of a launcher's block
            yield from self.titled(name, CHOSEN if flag(workspace.get("user_named")) else GENERATED)

    def _workspace(self) -> Record:
        import yaml

        with suppress(HippoError, yaml.YAMLError, RecursionError):
            loaded = yaml.load(read_text(Path(self.path).with_name("workspace.yaml")), yaml.BaseLoader)
            return {key: mended(value) for key, value in mapping(loaded).items() if isinstance(value, str)}
        return {}


def _given(arguments: object) -> object:
    """A call's input, which may have been left as a string of JSON."""
    parsed = parse_json(arguments) if isinstance(arguments, str) else None
    return parsed if isinstance(parsed, dict) else arguments


class Copilot(Agent):
    title = "Copilot CLI"
    reader = CopilotReader
    resume = "copilot --resume={}"
    tools = {
        **Agent.tools,
        "view": ToolKind.READ,
        "create": ToolKind.EDIT,
        "edit": ToolKind.EDIT,
        "apply_patch": ToolKind.PATCH,
    }
    tools |= {"bash": ToolKind.RUN, "powershell": ToolKind.RUN, "local_shell": ToolKind.RUN, "read_bash": ToolKind.POLL}
    injected = ("skill-context", "current_datetime", "reminder", "system_notification")
    refusal = r"(?P<refusal>The user rejected .{0,200}?)\s*User feedback:(?P<words>.*)"
    no_outcome = (
        r"The user rejected|Permission denied and|(?s:.*)<command .{0,80}(?:still running|background|timed out|stopped)"
    )
    instructions = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")
    own_rules = (".github/instructions/", ".github/skills/", ".agents/skills/", ".claude/skills/")
    hooks_file = "hooks/hippo.json"
    servers_file = "mcp-config.json"
    hooks_frame = {"version": 1, "hooks": {}}
    server_defaults = {"type": "local", "tools": ["*"]}
    events = {**Agent.events, AFTER_FAILURE: 10, BEFORE_COMPACTION: 10}
    event_names = {
        SESSION_START: "sessionStart",
        SUBAGENT_START: "subagentStart",
        PROMPT_SUBMIT: "userPromptSubmitted",
        BEFORE_TOOL: "preToolUse",
        AFTER_TOOL: "postToolUse",
        AFTER_FAILURE: "postToolUseFailure",
        BEFORE_COMPACTION: "preCompact",
        STOP: "agentStop",
        SESSION_END: "sessionEnd",
    }
    shell_tools = "bash"
    runs_hooks_of = "claude-code"

    def typed(self, text: str) -> str:
        return "" if text.lstrip().startswith("<skill-context") else super().typed(text)

    def sent(self, payload: Record) -> bool:
        """Whether Copilot sent an event. When it runs Claude Code's hooks, only `timestamp` and the log's name tell."""
        own_transcript = string(payload.get("transcript_path") or "events.jsonl").endswith("events.jsonl")
        return "sessionId" in payload or ("timestamp" in payload and own_transcript)

    def translate(self, payload: Record) -> Record:
        own = {
            "hook_event_name": next((event for field, event in _EVENT_FIELDS.items() if field in payload), ""),
            "session_id": payload.get("sessionId"),
            "transcript_path": payload.get("transcriptPath"),
            "agent_id": payload.get("agentId"),
            "tool_name": payload.get("toolName"),
            "tool_input": _given(payload.get("toolArgs")),
        }
        fields = super().translate(own | payload)
        # A subagent's events give its own id as the session's.
        fields["session_id"] = payload.get("parentAgentId") or payload.get("parent_agent_id") or fields["session_id"]
        return fields

    def ending(self, payload: Record) -> Ending:
        result = mapping(payload.get("toolResult") or payload.get("tool_result"))
        output = string(result.get("textResultForLlm") or result.get("text_result_for_llm"))
        if ended := re.search(_EXIT, output[-200:]):
            return Ending(output.removesuffix(ended[0]), ended[1] != "0")
        if payload.get("hook_event_name") == AFTER_FAILURE:
            return super().ending(payload)
        return Ending(output, None if re.match(self.no_outcome, output) else False)

    def reply(self, event: str, text: str) -> Record:
        return {"additionalContext": text}

    def stop(self, reason: str) -> Record:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def hook_entry(self, event: str, command: str) -> Record:
        entry = {"type": "command", "bash": command, "timeoutSec": self.events[event]}
        return {**entry, "matcher": self.shell_tools} if event == BEFORE_TOOL else entry


AGENT = Copilot
