"""Claude Code at work on a task: with the user's model, login and deny rules, and none of their other settings."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from hippo.agents.agent import Agent
from hippo.agents.fields import Record, blocks, mapping, read_json, string, text_of
from hippo.eval.work.agent_command import hook_text
from hippo.eval.work.installed import InstalledAgent, events_in, project_folders
from hippo.eval.work.processes import Ended, run_program
from hippo.eval.work.runner import CAPPED, FAILED, FINISHED, TIMED_OUT, Attempt, Caps, Outcome
from hippo.eval.work.stand_in import asking_to_run
from hippo.hooks.install import SERVER, AgentFiles, agent_files
from hippo.hooks.settings_files import read_settings
from hippo.llm.output import read_output
from hippo.system.files import append_private, write_atomic
from hippo.text.words import one_line

# Without ToolSearch no tool is deferred, and hippo's would cost more than they do in daily use.
_TOOLS = "Bash,Read,Edit,Write,Glob,Grep,NotebookEdit,Agent,ToolSearch"
_HIPPOS_TOOLS = f"mcp__{SERVER}"
_MODEL_SETTINGS = ("model", "modelOverrides", "effortLevel", "alwaysThinkingEnabled")
_LOGIN_SETTINGS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "forceLoginMethod")
_ACCOUNT = ("oauthAccount", "primaryApiKey")  # in .claude.json
_USERS_INSTRUCTIONS = ("CLAUDE.md", "rules")
_PROVIDER = r"ANTHROPIC_(\w*MODEL|\w*BASE_URL)|CLAUDE_CODE_USE_\w+"
_FIXED_VARIABLES = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",  # loads a project's instructions without its settings
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # so that the first result is the last
    "DISABLE_AUTOUPDATER": "1",
    **dict.fromkeys(("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"), "0"),  # either would switch the hooks off
}
_CAPS = {"error_max_turns": "the cap on turns was reached", "error_max_budget_usd": "the cap on spend was reached"}
# While a command runs, the sandbox puts a device in place of each of these that is missing, and `git add` fails.
_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".gitconfig", ".gitmodules", ".ripgreprc"),
    *(".mcp.json", ".idea", ".vscode", ".claude"),
)


class ClaudeCode(InstalledAgent):
    name = "claude-code"
    program_name = "claude"
    folder_variable = "CLAUDE_CONFIG_DIR"
    needs = "On Linux it needs user namespaces, bubblewrap and socat (apt install bubblewrap socat)"
    uncapped = "Claude Code's cap on turns leaves out those of subagents."

    def __init__(self, program: str, environment: Mapping[str, str], *, sandboxed: bool) -> None:
        settings = read_settings(agent_files(self.name, environment).hooks).values
        # Its `env` may hold a key, so it is handed on in the environment and not in a file.
        added = {name: str(value) for name, value in mapping(settings.get("env")).items()}
        super().__init__(program, {**environment, **added}, sandboxed=sandboxed)
        self.settings = settings

    def model(self) -> str:
        chosen = {name: value for name, value in self.environment.items() if re.fullmatch(_PROVIDER, name)}
        chosen |= {key: self.settings[key] for key in _MODEL_SETTINGS if key in self.settings}
        # An address may hold a password.
        return " ".join(re.sub(r"//[^/]*@", "//", f"{name}={chosen[name]}") for name in sorted(chosen))

    def command_line(self, with_hippo: bool, caps: Caps) -> list[str]:
        return [
            *(self.program, "-p", "--output-format", "stream-json", "--verbose", "--include-hook-events"),
            *("--setting-sources", "user", "--strict-mcp-config", "--disable-slash-commands", "--tools", _TOOLS),
            *("--permission-mode", "acceptEdits", "--permission-prompts", "none", "--no-session-persistence"),
            *("--max-turns", str(caps.turns), "--max-budget-usd", f"{caps.dollars:g}"),
        ]

    def work(self, attempt: Attempt, files: AgentFiles, variables: dict[str, str]) -> Outcome:
        account = read_json(self.users.servers)
        write_atomic(files.servers, json.dumps({key: account[key] for key in _ACCOUNT if key in account}).encode())
        for name in _USERS_INSTRUCTIONS:
            if (self.users.folder / name).exists():
                (files.folder / name).symlink_to(self.users.folder / name)
        # The login stays where it is: in the keychain, or in the user's folder.
        login = {"CLAUDE_SECURESTORAGE_CONFIG_DIR": self.environment.get(self.folder_variable, "")}
        variables = {**login, **variables}
        kept = {key: self.settings[key] for key in (*_MODEL_SETTINGS, *_LOGIN_SETTINGS) if key in self.settings}
        return _outcome(self._start(attempt, files, variables, {**kept, **self._limits(attempt, files)}))

    def try_command(self, attempt: Attempt, files: AgentFiles, variables: dict[str, str]) -> str:
        plain = {name: value for name, value in variables.items() if not re.match("ANTHROPIC_|CLAUDE_CODE_", name)}
        plain |= {"ANTHROPIC_API_KEY": "none", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        plain |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "0"}
        settings = {
            "permissions": {"allow": ["Bash"]},
            "sandbox": _sandbox(attempt, files, self.unreadable(attempt), []),
        }
        with asking_to_run(attempt.task) as address:
            once = attempt._replace(task="Try the sandbox.", caps=attempt.caps._replace(turns=1))
            ended = self._start(once, files, {**plain, "ANTHROPIC_BASE_URL": address}, settings)
        results = [text_of(block.get("content")) for block in _blocks(events_in(ended.printed), "tool_result")]
        return " ".join(results) or _outcome(ended).reason

    def _start(self, attempt: Attempt, files: AgentFiles, variables: dict[str, str], settings: Record) -> Ended:
        write_atomic(files.hooks, json.dumps(settings).encode())
        self.install_hippo(attempt, files)
        argv = self.command_line(attempt.with_hippo, attempt.caps)
        argv += ["--add-dir", *dict.fromkeys(map(str, (attempt.clone, attempt.folder)))]
        if fallback := _fallback_instructions(attempt, files.agent):
            argv += ["--append-system-prompt-file", str(fallback)]
        if attempt.with_hippo:
            argv += ["--mcp-config", str(files.servers)]
        variables = {**variables, **_FIXED_VARIABLES, "CLAUDE_CODE_TMPDIR": variables["TMPDIR"]}
        if "@" in attempt.task:  # or it would attach any file of the machine that follows
            variables["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
        typed = f"Task: {attempt.task}" if attempt.task.lstrip().startswith(("/", "!")) else attempt.task
        _ignore_placeholders(attempt.clone)
        return run_program(
            argv,
            attempt.folder,
            variables,
            typed=typed,
            seconds=attempt.caps.seconds,
            stopping=self.stopping,
            watch=_refusal,
        )

    def _limits(self, attempt: Attempt, files: AgentFiles) -> Record:
        """The settings that say what the agent may do."""
        sources = [(self.settings, self.users.folder)] + [
            (read_settings(folder / ".claude" / name).values, in_clone)
            for folder, in_clone in project_folders(attempt)
            for name in ("settings.json", "settings.local.json")
        ]
        denied = [
            moved
            for settings, anchor in sources
            for kind in ("deny", "ask")  # nobody is there to ask
            for rule in _strings(mapping(settings.get("permissions")).get(kind))
            for moved in _moved(rule, anchor, attempt)
        ]
        limits: Record = {"permissions": {"allow": ["Bash", _HIPPOS_TOOLS], "deny": denied}}
        if self.sandboxed:
            limits["sandbox"] = _sandbox(attempt, files, self.unreadable(attempt), sources)
        return limits


def _refusal(printed: str) -> tuple[str, str] | None:
    """Left alone, it tries a refused key for three minutes. It gets one more try, in which it may renew a login."""
    if sum(event.get("error_status") == 401 for event in events_in(printed)) > 1:
        return FAILED, "the key or login was refused (HTTP 401): sign in to Claude Code again, or correct its key"
    return None


def _fallback_instructions(attempt: Attempt, agent: Agent) -> Path | None:
    """The AGENTS.md of a project that has no CLAUDE.md, which Claude Code loads only with the project's settings."""
    folders = (attempt.folder, attempt.clone)
    if any((folder / name).exists() for folder in folders for name in agent.instructions):
        return None
    found = ((folder / name).resolve() for folder in folders for name in agent.fallback_instructions)
    return next((path for path in found if path.is_file() and attempt.clone.resolve() in path.parents), None)


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _moved(rule: str, anchor: Path, attempt: Attempt) -> list[str]:
    """A rule as the run's settings must word it. `/path` starts at the rule's own folder, and `//path` at the root."""
    found = re.fullmatch(r"(Read|Edit|Write)\((~?/.*)\)", rule)
    if not found:
        return [rule]
    tool, path = found.groups()
    place = Path(path[1:] if path.startswith("//") else path if path.startswith("~") else f"{anchor}{path}")
    return [f"{tool}(/{each})" for each in _also_in_clone(place, attempt)]


def _also_in_clone(path: Path, attempt: Attempt) -> list[str]:
    path = path.expanduser()
    if attempt.checkout and attempt.checkout in path.parents:
        return [str(path), str(attempt.clone / path.relative_to(attempt.checkout))]
    return [str(path)]


def _sandbox(attempt: Attempt, files: AgentFiles, unreadable: list[str], sources: list[tuple[Record, Path]]) -> Record:
    def denied(key: str) -> list[str]:
        return [
            place
            for settings, anchor in sources
            for path in _strings(mapping(mapping(settings.get("sandbox")).get("filesystem")).get(key))
            for place in _also_in_clone(Path(path) if path.startswith("~/") else anchor / path, attempt)
        ]

    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "network": {"allowedDomains": [], "strictAllowlist": True},
        "filesystem": {
            "denyRead": [*unreadable, str(files.servers), *denied("denyRead")],
            "allowRead": [str(attempt.clone), str(attempt.home), str(files.folder / "shell-snapshots")],
            "denyWrite": denied("denyWrite"),
        },
    }


def _ignore_placeholders(clone: Path) -> None:
    if (clone / ".git/info").is_dir():
        append_private(clone / ".git/info/exclude", "\n".join(("", *_PLACEHOLDERS, "")))


def _blocks(events: list[Record], kind: str) -> list[Record]:
    contents = (blocks(mapping(event.get("message")).get("content")) for event in events)
    return [block for content in contents for block in content if block.get("type") == kind]


def _served(events: list[Record]) -> Iterator[str]:
    asked = {call.get("id") for call in _blocks(events, "tool_use") if string(call.get("name")).startswith("mcp__")}
    for event in events:
        if event.get("subtype") == "hook_response":
            yield hook_text(string(event.get("stdout")))
        for result in _blocks([event], "tool_result"):
            if result.get("tool_use_id") in asked and not result.get("is_error"):
                yield text_of(result.get("content"))


def _outcome(ended: Ended) -> Outcome:
    events = events_in(ended.printed)
    result = next((event for event in reversed(events) if event.get("type") == "result"), {})
    output = read_output(json.dumps(result))
    own = [event for event in events if event.get("type") == "assistant" and not event.get("parent_tool_use_id")]
    status, reason = ended.status, ended.reason
    if cap := _CAPS.get(string(result.get("subtype"))):
        status, reason = CAPPED, cap
    elif output.is_error and status != TIMED_OUT:
        said = " ".join(_strings(result.get("errors"))) or output.text
        status, reason = FAILED, f"Claude Code reported an error: {one_line(said, 300)}"
    elif status == FINISHED and not result:
        status, reason = FAILED, "Claude Code ended without a result"
    shell_calls = [call for call in _blocks(events, "tool_use") if call.get("name") == "Bash"]
    return Outcome(
        status,
        reason,
        commands=[string(mapping(call.get("input")).get("command")) for call in shell_calls],
        reply=text_of(_blocks(own, "text")[-1:]),
        tokens=output.tokens or None,
        dollars=output.dollars or None,
        turns=len({string(mapping(event.get("message")).get("id")) for event in own}),
        seconds=ended.seconds,
        served="\n\n".join(filter(None, _served(events))),
    )
