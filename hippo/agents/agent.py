"""The base class that describes an agent. Its defaults follow Claude Code's hook format, which others have adopted."""

import shlex
from collections.abc import Mapping
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

from hippo.agents.fields import Record, mapping, string
from hippo.agents.wrappers import HIPPO_TAG, cut

if TYPE_CHECKING:
    from hippo.agents.reader import Reader

SESSION_START = "SessionStart"
PROMPT_SUBMIT = "UserPromptSubmit"
BEFORE_TOOL = "PreToolUse"
AFTER_TOOL = "PostToolUse"
AFTER_FAILURE = "PostToolUseFailure"
BEFORE_COMPACTION = "PreCompact"
SUBAGENT_START = "SubagentStart"
STOP = "Stop"
SESSION_END = "SessionEnd"
EVENTS = (SESSION_START, SUBAGENT_START, PROMPT_SUBMIT, BEFORE_TOOL, AFTER_TOOL, STOP, SESSION_END)
TOOL_EVENTS = (BEFORE_TOOL, AFTER_TOOL, AFTER_FAILURE)
END_EVENTS = (STOP, SESSION_END)
# Programs that launch agents wrap their own instructions in these tags, whichever agent they launch.
_INJECTED = ("system_instruction", "system-instruction", "system-reminder", "system_reminder", HIPPO_TAG)
_COMMAND_KEYS = ("command", "cmd", "input", "patch", "patchText")
_PATH_KEYS = (
    *("file_path", "notebook_path", "path", "filePath"),
    *("absolute_path", "target_file", "targetFile", "relativeWorkspacePath"),
)


class ToolKind(Enum):
    RUN = auto()  # a shell command
    POLL = auto()  # fetches more output of a command that is still running
    READ = auto()
    EDIT = auto()
    PATCH = auto()  # edits the files that a patch names


class Ending(NamedTuple):
    """How a shell command ended."""

    output: str = ""
    failed: bool | None = None  # None if it is still running, or neither failed nor succeeded


def subject_of(kind: ToolKind | None, given: object) -> str:
    """The command, path or patch in a call's input."""
    fields = given if isinstance(given, dict) else {"command": given}
    if isinstance(argv := fields.get("command"), list):
        return shlex.join(map(str, argv))
    keys = _PATH_KEYS if kind in (ToolKind.READ, ToolKind.EDIT) else _COMMAND_KEYS
    return next(filter(None, (string(fields.get(key)) for key in keys)), "")


class Agent:
    """One agent's tools, settings files and hook format. Each agent's module subclasses it; `table.py` names it."""

    title: str
    reader: "type[Reader]"
    resume: str  # the command that reopens a session, with `{}` for the agent's own id of it
    tools: Mapping[str, ToolKind] = {
        "Bash": ToolKind.RUN,
        "Read": ToolKind.READ,
        **dict.fromkeys(("Edit", "Write", "MultiEdit", "NotebookEdit"), ToolKind.EDIT),
    }
    injected: tuple[str, ...] = ()  # the tags around what it adds to the person's messages
    machine_openings: tuple[str, ...] = ()  # the first words of user messages that the agent itself wrote
    refusal = ""  # a pattern for a call that the person refused, in two groups: the `refusal` and their `words`
    no_outcome = "(?!)"  # a pattern for the result of a call that did not run to its end
    instructions: tuple[str, ...] = ("AGENTS.md",)  # the files of a project that it loads by itself
    fallback_instructions: tuple[str, ...] = ()  # those that it loads where it finds none of `instructions`
    imports = False  # whether `@path` in those, or in a prompt, pulls a file in
    own_rules: tuple[str, ...] = ()  # folders of a project whose rules or skills it loads by itself

    # Past about 10,000 bytes or characters, agents put a hook's text in a file and show the model only its start.
    max_size = 9_500
    max_tokens: int | None = None

    # Settings files, as `table.locate` takes them.
    hooks_file: str
    servers_file: str
    other_servers_file = ""  # used instead of `servers_file` if it exists
    trust_file = ""  # the `servers_file`, if that also tells which hooks it `skips`
    plugin = ""  # where it has no command hooks: the file in `plugins/` that is installed as `hooks_file`
    allows_comments = False  # whether its JSON settings may hold comments
    hooks_frame: Mapping[str, Any] = {}  # what a file of hooks must hold besides them
    servers_key = "mcpServers"
    variables_key = "env"
    server_defaults: Mapping[str, Any] = {}
    allow_list: tuple[str, ...] = ()  # the keys in `hooks_file` that lead to the tools it runs without asking
    deny_list: tuple[str, ...] = ()  # likewise, the tools that it never runs
    allow_entry = ""  # how those lists name a tool of hippo's, with `{}` for the tool
    # The events to install, each with its time limit in seconds. Codex allows 3 at most at a session's end.
    events: Mapping[str, int] = dict.fromkeys(EVENTS, 10) | {SESSION_END: 3}
    event_names: Mapping[str, str] = {}  # the agent's own name for each event that it names differently
    runs_hooks_of = ""  # another agent whose installed hooks it runs too
    root_variable = ""  # tells a hook the folder that it was opened on, where `cwd` may leave that
    unheard_starts: tuple[str, ...] = ()  # the sources of a session's start whose answer it throws away
    watched_tools: str  # a pattern for the tools whose calls the hook is told of
    shell_tools = "Bash"  # a pattern for those that it is also asked about beforehand
    is_known_to_stop = True  # if not, a rule that guards a command is served as a standing one too
    last_step = ""  # what the user must still do, once the hooks are installed

    def __init__(self, name: str, prefix: str = "") -> None:
        self.name = name
        self.prefix = prefix  # hippo puts this before the agent's own id of a session

    def typed(self, text: str) -> str:
        """A user message without the text that the agent or a launcher added. Used by ingest and the prompt hook."""
        if "<" in text:
            text = cut(text, *_INJECTED, *self.injected)
        return "" if text.lstrip().startswith(self.machine_openings) else text

    def sent(self, payload: Record) -> bool:
        """Whether a hook's input shows that it comes from this agent."""
        return False

    def translate(self, payload: Record) -> Record:
        """A hook's input, converted to Claude Code's field and event names."""
        sent = payload.get("hook_event_name")
        event = next((event for event, name in self.event_names.items() if name == sent), sent)
        return {**payload, "hook_event_name": event}

    def ending(self, payload: Record) -> Ending:
        """How a shell command ended, by the translated input of the hook that follows it."""
        if payload.get("hook_event_name") == AFTER_FAILURE:
            return Ending(string(payload.get("error")), failed=True)
        response = mapping(payload.get("tool_response"))
        output = "\n".join(filter(None, (string(response.get(key)) for key in ("stdout", "stderr"))))
        # Claude Code takes exit code 1 of `test`, `grep` or `diff` for no failure, and interprets it.
        if any(map(response.get, ("backgroundTaskId", "interrupted", "returnCodeInterpretation"))):
            return Ending(output)
        return Ending(output, response.get("exit_code", 0) != 0)

    def size(self, text: str) -> int:
        """A text's length against `max_size`. In bytes, which is safe however the agent counts."""
        return len(text.encode())

    def reply(self, event: str, text: str) -> Record:
        """What a hook prints to add text to the conversation."""
        return {"hookSpecificOutput": {"hookEventName": self.event_names.get(event, event), "additionalContext": text}}

    def stop(self, reason: str) -> Record:
        """What a hook prints to keep a command from running. Nothing here can approve one."""
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": BEFORE_TOOL, **decision}}

    def skips(self, event: str, settings: Record) -> bool:
        """Whether the settings in its `servers_file` show that it passes over an installed hook."""
        return False

    def hook_entry(self, event: str, command: str) -> Record:
        """What its settings hold under an event, to run a command as a hook."""
        handlers = [{"type": "command", "command": command, "timeout": self.events[event]}]
        if event in TOOL_EVENTS:
            return {"matcher": self.shell_tools if event == BEFORE_TOOL else self.watched_tools, "hooks": handlers}
        return {"hooks": handlers}

    def servers_table(self, settings: Record) -> tuple[str, ...]:
        """The keys that lead to its MCP servers."""
        return (self.servers_key,)

    def server_command(self, argv: list[str]) -> Record:
        """The keys that start an MCP server in its settings."""
        return {"command": argv[0], "args": argv[1:]}

    def switched_off(self, settings: Record) -> str:
        """The setting that stops all hooks, if one of the agent's settings files has it."""
        return "disableAllHooks" if settings.get("disableAllHooks") else ""
