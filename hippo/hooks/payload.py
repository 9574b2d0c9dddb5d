"""What an agent tells a hook on stdin. Any field may be missing, or of another type."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hippo.errors import HippoError
from hippo.text.words import well_formed

SESSION_START, PROMPT_SUBMIT = "SessionStart", "UserPromptSubmit"
TOOL_EVENTS = ("PreToolUse", "PostToolUse")
END_EVENTS = ("Stop", "SessionEnd")


@dataclass(frozen=True)
class Payload:
    event: str
    agent: str
    session: str  # as the archive names it
    subagent: str
    folder: Path
    source: str
    prompt: str
    tool: str
    tool_input: object


def read_payload(data: bytes, agent: str = "") -> Payload:
    """With no `agent`, it is told from the payload."""
    try:
        fields = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise HippoError("a hook's input was not a JSON object")
    agent = agent or _agent_of(fields)
    session = text_at(fields, "session_id")[:200]
    return Payload(
        event=text_at(fields, "hook_event_name"),
        agent=agent,
        session=f"codex-{session}" if session and agent == "codex" else session,
        subagent=text_at(fields, "agent_id")[:200],
        folder=Path(os.path.abspath(text_at(fields, "cwd"))),
        source=text_at(fields, "source"),
        prompt=text_at(fields, "prompt"),
        tool=text_at(fields, "tool_name"),
        tool_input=fields.get("tool_input"),
    )


def text_at(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    return well_formed(value).replace("\0", "") if isinstance(value, str) else ""


def _agent_of(fields: dict[str, Any]) -> str:
    transcript, model = text_at(fields, "transcript_path"), text_at(fields, "model")
    if os.path.basename(transcript).startswith("rollout-"):
        return "codex"
    if os.path.basename(os.path.dirname(os.path.dirname(transcript))) == "projects":
        return "claude-code"
    only_codex = "turn_id" in fields or fields.get("transcript_path", "") is None or (model and "claude" not in model)
    return "codex" if only_codex or fields.get("tool_name") == "apply_patch" else "claude-code"
