"""What hippo must know about an agent. The defaults are the hook dialect that Claude Code began and others took up."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hippo.agents.fields import Record
from hippo.agents.tools import Kind

if TYPE_CHECKING:
    from hippo.agents.reader import Reader

SESSION_START, PROMPT_SUBMIT, AFTER_TOOL = "SessionStart", "UserPromptSubmit", "PostToolUse"
TOOL_EVENTS = ("PreToolUse", AFTER_TOOL)
END_EVENTS = ("Stop", "SessionEnd")


class Agent:
    name: str
    title: str
    reader: "type[Reader]"
    tools: Mapping[str, Kind] = {
        "Bash": Kind.RUN,
        "Read": Kind.READ,
        **dict.fromkeys(("Edit", "Write", "MultiEdit", "NotebookEdit"), Kind.EDIT),
    }
    own_rules: tuple[str, ...] = ()  # folders of a project whose rules it loads by itself

    # Past about 10,000 characters, agents put a hook's text in a file and show the model only its start.
    max_size = 9_500
    max_tokens: int | None = None

    # Settings files, as `table.locate` takes them.
    hooks_file: str
    servers_file: str
    servers_key = "mcpServers"
    server_defaults: Mapping[str, Any] = {}
    # The events to install, each with its time limit in seconds. Codex allows 3 at most at a session's end.
    events: Mapping[str, int] = {SESSION_START: 10, PROMPT_SUBMIT: 10, AFTER_TOOL: 10, "Stop": 10, "SessionEnd": 3}
    watched_tools: str  # a pattern for the tools whose calls the hook is told of
    last_step = ""  # what the user must still do, once the hooks are installed

    def typed(self, text: str) -> str:
        """What the person typed, out of a message that is sent in their name. For ingest and the prompt hook alike."""
        raise NotImplementedError

    def resume(self, session: str) -> list[str]:
        """The command that reopens a session, given by the agent's own id."""
        raise NotImplementedError

    def sent(self, payload: Record) -> bool:
        """Whether a hook's input shows that it comes from this agent."""
        return False

    def size(self, text: str) -> int:
        """A text's length as the agent counts it against `max_size`."""
        return len(text.encode("utf-16-le")) // 2

    def reply(self, event: str, text: str) -> Record:
        """What a hook prints to add text to the conversation."""
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}

    def hook_entry(self, event: str, command: str) -> Record:
        handlers = [{"type": "command", "command": command, "timeout": self.events[event]}]
        if event == AFTER_TOOL:
            return {"matcher": self.watched_tools, "hooks": handlers}
        return {"hooks": handlers}

    def switched_off(self, settings: Record) -> str:
        """The setting that stops all hooks, if one of the agent's settings files has it."""
        return "disableAllHooks" if settings.get("disableAllHooks") else ""
