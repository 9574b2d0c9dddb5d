"""Claude Code transcripts."""

from collections.abc import Iterator
from typing import Any

from hippo.store.turn import Turn
from hippo.transcripts.lines import Record
from hippo.transcripts.reader import Item, Reader, Title, blocks, digest, label, mapping, string, text_of, values_of
from hippo.transcripts.wrappers import cut, inside, unwrap

_TITLES = {"summary": ("summary", 1), "ai-title": ("aiTitle", 2), "custom-title": ("customTitle", 3)}
_BOOKKEEPING = frozenset(
    """system file-history-snapshot queue-operation last-prompt mode permission-mode agent-name pr-link worktree-state
    progress api-request api-request-shape api-request-blob""".split()  # noqa: SIM905
)
_SILENT_BLOCKS = ("thinking", "redacted_thinking", "image", "document", "tool_reference", None)
_INJECTED = (
    *("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "task-notification"),
    *("local-command-stdout", "local-command-stderr", "local-command-caveat", "user-prompt-submit-hook"),
)
_COMMAND = ("command-name", "command-message", "command-args")
_UUID_LENGTH = 32


class ClaudeCode(Reader):
    name = "claude-code"

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = string(record.get("type"))
        if kind in ("user", "assistant"):
            return "message" in record
        return kind in _TITLES or (kind in _BOOKKEEPING or kind == "attachment") and "payload" not in record

    def read(self, record: Record) -> Iterator[Item]:
        # The top-level type decides: request logs have a `message` too, which repeats earlier turns.
        kind = string(record.get("type"))
        if kind in _BOOKKEEPING:
            return
        if kind in ("user", "assistant"):
            message = record.get("message")
            content = message.get("content") if isinstance(message, dict) else message
            if not isinstance(content, str | list | dict):
                self.skipped["message without content"] += 1
            elif _is_conversation(record):
                yield from self._turns(record, kind, content)
        elif kind == "attachment":
            queued = mapping(record.get("attachment"))
            typed = queued.get("commandMode", "prompt") in ("prompt", None) and _is_conversation(queued)
            if queued.get("type") == "queued_command" and typed and _is_conversation(record):
                yield from self._turns(record, "user", queued.get("prompt"))
        elif kind in _TITLES:
            key, rank = _TITLES[kind]
            if leaf := label(record.get("leafUuid")):
                yield Title(string(record.get(key)), rank, leaf=digest(leaf, 0))
            else:
                yield Title(string(record.get(key)), rank, self._session_id(record))
        else:
            self.unknown("record", record.get("type"))

    def _session_id(self, record: Record) -> str:
        return self.carry("session", label(record.get("sessionId"))) or self.filename.partition(".")[0]

    def _turns(self, record: Record, role: str, content: object) -> Iterator[Turn]:
        source = mapping(record.get("forkedFrom"))
        own_session = self._session_id(record)
        session = label(source.get("sessionId")) or own_session
        if record.get("isSidechain") is True:
            named = self.filename.partition(".")[0].removeprefix("agent-") if self.filename.startswith("agent-") else ""
            session = f"{session}-agent-{label(record.get('agentId')) or named or 'inline'}"
        time = self.time(record.get("timestamp"))
        cwd, branch = self.carry("cwd", record.get("cwd")), self.carry("branch", record.get("gitBranch"))
        uuids = [uuid for uuid in (label(source.get("messageUuid")), label(record.get("uuid"))) if uuid]
        for at, block in enumerate(blocks(content)):
            turn = self._turn(Turn(session, self.name, role, "", time, b"", cwd, branch), block)
            if turn is None:
                continue
            # A short id is not unique across files, so the text must agree as well.
            names = [digest(uuid, at) if len(uuid) >= _UUID_LENGTH else digest(uuid, at, turn.text) for uuid in uuids]
            turn.identity, *aliases = names or [self._unnamed(turn, record)]
            turn.aliases = tuple(aliases)
            yield turn

    def _unnamed(self, turn: Turn, record: Record) -> bytes:
        """An identity for a record with no uuid. A fork's copy keeps the time, and a repeat is counted."""
        stamp = str(record.get("timestamp") or turn.session)[:80]
        if self.state.get("stamp") != stamp:
            self.state.update(stamp=stamp, repeats={})
        name = digest(stamp, turn.role, turn.cwd, turn.text).hex()
        self.state["repeats"][name] = count = self.state["repeats"].get(name, 0) + 1
        return digest(name, count)

    def _turn(self, turn: Turn, block: dict[str, Any]) -> Turn | None:
        kind = block.get("type")
        if kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
            turn.role, turn.text = "tool_call", values_of(block.get("input"))
            turn.tool, turn.call_id = label(block.get("name")), label(block.get("id"))
            return self.open_call(turn)
        if kind in ("tool_result", "mcp_tool_result"):
            turn.role, turn.text = "tool_result", text_of(block.get("content"))
            if "<" in turn.text:
                turn.text = cut(turn.text, "system-reminder")
                if turn.text.startswith(("<persisted-output>", "<tool_use_error>")):
                    turn.text = unwrap(turn.text)
            turn.call_id, turn.is_error = label(block.get("tool_use_id")), block.get("is_error") is True
            return self.close_call(turn)
        if kind == "text":
            turn.text = string(block.get("text"))
            if turn.role == "user":
                self._keep_typed(turn)
            return turn if turn.text.strip() else None
        if kind not in _SILENT_BLOCKS:
            self.unknown("block", kind)
        return None

    def _keep_typed(self, turn: Turn) -> None:
        text = cut(turn.text, *_INJECTED) if "<" in turn.text else turn.text
        opening = text.lstrip()[:40]
        if opening.startswith("[Request interrupted by user"):
            text = text.partition("]")[2].strip()
        elif opening.startswith(tuple(f"<{tag}>" for tag in _COMMAND)):
            words = f"{inside(text, 'command-args')}\n{cut(text, *_COMMAND)}".strip()
            text = f"{inside(text, 'command-name')} {words}".strip() if words else ""
        elif opening.startswith("<bash-input>"):
            turn.role, turn.tool, turn.text = "tool_call", "Bash", inside(text, "bash-input")
            text = self.open_call(turn).text
        elif opening.startswith(("<bash-stdout>", "<bash-stderr>")):
            turn.role, turn.text = (
                "tool_result",
                f"{inside(text, 'bash-stdout')}\n{inside(text, 'bash-stderr')}".strip(),
            )
            text = self.close_call(turn).text
        turn.text = unwrap(text)


def _is_conversation(record: Record) -> bool:
    if record.get("isMeta") or record.get("isCompactSummary") or record.get("isApiErrorMessage"):
        return False
    if mapping(record.get("origin")).get("kind") == "task-notification":
        return False
    return bool(mapping(record.get("message")).get("model") != "<synthetic>")
