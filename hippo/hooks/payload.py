"""What an agent tells a hook on stdin. Any field may be missing, or of another type."""

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from hippo.agents.agent import AFTER_FAILURE, AFTER_TOOL, BEFORE_COMPACTION, SESSION_START, Agent, Ending
from hippo.agents.failures import hides_failure
from hippo.agents.fields import Record, blocks, mapping, parse_json, string
from hippo.agents.shell import started_in
from hippo.agents.table import AGENTS, agent_named
from hippo.agents.tools import Action, action_of_call
from hippo.agents.wrappers import is_stop
from hippo.system.errors import HippoError
from hippo.system.files import decode_unicode

MAX_PATHS = 50
# Where agents name a command's own folder, besides the `workdir` that `action_of_call` reads.
_FOLDER_KEYS = ("dir_path", "directory", "working_directory", "workingDirectory", "cwd")


class Payload(NamedTuple):
    event: str
    agent: Agent
    session: str  # as the archive names it
    subagent: str
    folder: Path
    source: str
    prompt: str  # only what the person typed
    action: Action  # what the event's tool call did, including any calls nested in it
    roots: tuple[str, ...] = ()  # the folders that the agent was opened on
    unseen: frozenset[str] = (
        frozenset()
    )  # files whose text did not reach the model: a script got it, or the call failed
    idle_seconds: float | None = None  # since the last reply, in a conversation that is taken up again
    room: int = sys.maxsize  # how much of the agent's limit is left for this answer
    is_visit: bool = False  # the workspace is not one that the agent was opened on, so it has loaded nothing of it
    can_stop: bool = True  # the event does not rule out that a guard stops a command, and so need not be served sooner
    is_asked: Callable[[], bool] = lambda: True  # nor do the agent's settings, which are slow to read
    failed: bool = False  # the shell command in `action.command` has ended, and failed
    succeeded: bool = False  # neither holds before it runs, while it runs on, or where the agent does not tell
    output: str = ""  # what that command printed, unredacted
    transcript: str = ""  # the path of the conversation's transcript, which may lag behind, or not exist
    last_reply: str = ""  # at the end of a turn, the agent's last message, unredacted

    @property
    def empties(self) -> bool:
        """Whether the conversation loses all that it was given."""
        return self.event == BEFORE_COMPACTION or (self.event == SESSION_START and self.source in ("compact", "clear"))

    @property
    def seems_failed(self) -> bool:
        """Whether the command failed, or its output says so where a pipe hides its exit code."""
        return self.failed or hides_failure(self.action.command, self.output)

    @property
    def files(self) -> list[str]:
        return self.action.files[:MAX_PATHS]


def read_payload(data: bytes, name: str = "", variables: Mapping[str, str] | None = None) -> Payload:
    """Parse a hook's input. With no `name`, the agent that sent it is told from its fields."""
    fields = parse_json(decode_unicode(data))
    if not isinstance(fields, dict):
        raise HippoError("a hook's input was not a JSON object")
    agent = _sender(fields, name)
    fields = agent.translate(fields)

    def text(key: str) -> str:
        return string(fields.get(key)).replace("\0", "")

    def action_of(call: Record) -> Action:
        kind = agent.tools.get(string(call.get("tool_name")))
        given = call.get("tool_input")
        action = action_of_call(kind, given, _own_folder(given, folder))
        if call.get("cwd_has_moved") and (start := started_in(action.command, folder)) != folder:
            # The agent may have moved back since, and then `folder` was the start after all.
            return moved if (moved := action_of_call(kind, given, start)).files else action
        return action

    session = text("session_id")[:200]
    folder = os.path.abspath(text("cwd"))
    listed = fields.get("workspace_roots")
    roots = listed if isinstance(listed, list) else [(variables or {}).get(agent.root_variable)]
    action = action_of(fields)
    nested = [action_of(call) for call in blocks(fields.get("nested_calls") or [])]
    seen = [] if text("hook_event_name") == AFTER_FAILURE else action.files
    idle = fields.get("seconds_since_last_response")
    has_run = action.command and text("hook_event_name") in (AFTER_TOOL, AFTER_FAILURE)
    ending = agent.ending(fields) if has_run else Ending()
    return Payload(
        event="" if is_stop(ending.output) else text("hook_event_name"),  # a stopped command did nothing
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
        roots=tuple(root for root in map(string, roots) if root and "\0" not in root),
        unseen=frozenset(file for each in (action, *nested) for file in each.files).difference(seen),
        idle_seconds=idle if isinstance(idle, int | float) else None,
        can_stop=bool(session) and fields.get("can_stop") is not False,  # a stop is recorded by session
        failed=ending.failed is True,
        succeeded=ending.failed is False,
        output=ending.output,
        transcript=text("transcript_path"),
        last_reply=text("last_assistant_message") or text("prompt_response"),  # the second is Gemini CLI's
    )


def _own_folder(given: object, folder: str) -> str:
    """The folder that a command was told to run in, else the conversation's."""
    named = (string(mapping(given).get(key)).replace("\0", "") for key in _FOLDER_KEYS)
    places = (os.path.join(folder, os.path.expanduser(name)) for name in named if name)
    return next(filter(os.path.isdir, places), folder)


def _sender(fields: Record, name: str) -> Agent:
    """Who really sent the event. Cursor and Copilot run the hooks that were installed for Claude Code, too."""
    named = agent_named(name or AGENTS[0])
    if named.sent(fields):
        return named
    others = (agent for agent in map(agent_named, AGENTS) if not name or agent.runs_hooks_of == name)
    return next((agent for agent in others if agent.sent(fields)), named)
