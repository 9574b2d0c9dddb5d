"""What an agent tells a hook on stdin. Any field may be missing, or of another type."""

import os
from pathlib import Path
from typing import NamedTuple

from hippo.agents.agent import Agent
from hippo.agents.fields import Record, blocks, parse_json, string
from hippo.agents.table import AGENTS, agent_named
from hippo.agents.tools import Action, action_of_call
from hippo.system.errors import HippoError
from hippo.system.files import decode_unicode

MAX_PATHS = 50


class Payload(NamedTuple):
    event: str
    agent: Agent
    session: str  # as the archive names it
    subagent: str
    folder: Path
    source: str
    prompt: str  # only what the person typed
    action: Action  # what the event's tool call did, including any calls nested in it
    roots: tuple[str, ...] = ()  # the root folders of an editor's workspace
    unseen: frozenset[str] = frozenset()  # files whose text went to a script, and not to the model

    @property
    def files(self) -> list[str]:
        return self.action.files[:MAX_PATHS]


def read_payload(data: bytes, name: str = "") -> Payload:
    """Parse a hook's input. With no `name`, the agent that sent it is told from its fields."""
    fields = parse_json(decode_unicode(data))
    if not isinstance(fields, dict):
        raise HippoError("a hook's input was not a JSON object")
    agent = _sender(fields, name)
    fields = agent.translate(fields)

    def text(key: str) -> str:
        return string(fields.get(key)).replace("\0", "")

    def action_of(call: Record) -> Action:
        return action_of_call(agent.tools.get(string(call.get("tool_name"))), call.get("tool_input"), folder)

    session = text("session_id")[:200]
    folder = os.path.abspath(text("cwd"))
    roots = fields.get("workspace_roots")
    action = action_of(fields)
    nested = [action_of(call) for call in blocks(fields.get("nested_calls") or [])]
    return Payload(
        event=text("hook_event_name"),
        agent=agent,
        session=agent.prefix + session if session else "",
        subagent=text("agent_id")[:200],
        folder=Path(folder),
        source=text("source"),
        prompt=agent.typed(text("prompt")).strip(),
        action=action._replace(
            read=tuple(file for each in (action, *nested) for file in each.read),
            edited=tuple(file for each in (action, *nested) for file in each.edited),
        ),
        roots=tuple(root for root in roots if isinstance(root, str)) if isinstance(roots, list) else (),
        unseen=frozenset(file for each in nested for file in each.files).difference(action.files),
    )


def _sender(fields: Record, name: str) -> Agent:
    """Who really sent the event. Cursor and Copilot run the hooks that were installed for Claude Code, too."""
    named = agent_named(name or AGENTS[0])
    if named.sent(fields):
        return named
    others = (agent for agent in map(agent_named, AGENTS) if not name or agent.runs_hooks_of == name)
    return next((agent for agent in others if agent.sent(fields)), named)
