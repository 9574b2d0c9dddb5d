"""Codex at work on a task: with the user's model, login and forbidding rules, and none of their other settings."""

import json
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

import tomli_w

from hippo import WORK_HOME
from hippo.agents.agent import ToolKind, subject_of
from hippo.agents.codex_tools import calls_in
from hippo.agents.fields import Record, as_record, mapping, string, text_of
from hippo.agents.wrappers import HIPPO_TAG
from hippo.eval.work.installed import InstalledAgent, events_in, project_folders
from hippo.eval.work.processes import Ended, run_program
from hippo.eval.work.runner import CAPPED, FAILED, FINISHED, Attempt, Caps, Outcome
from hippo.hooks.install import SERVER, AgentFiles
from hippo.hooks.settings_files import read_settings
from hippo.llm.output import codex_tokens, read_output
from hippo.system.files import read_text, write_atomic
from hippo.text.words import one_line

_MODEL_SETTINGS = ("model", "model_provider", "model_reasoning_effort", "service_tier")
_SHELL_POLICY = "shell_environment_policy"
_KEPT_SETTINGS = rf"model(_\w+)?|service_tier|\w+_base_url|forced_\w+|analytics|project_doc_\w+|{_SHELL_POLICY}"
_LINKED = ("auth.json", ".env", "AGENTS.md", "AGENTS.override.md")  # Codex renews a login through the link
_OFF = (
    *("memories", "apps", "plugins", "browser_use", "computer_use", "image_generation", "tool_suggest"),
    *("skill_mcp_dependency_install", "unbounded_connection_retries", "daemon_auto_start", "shell_snapshot"),
)
_PROFILE = "work"
# Codex runs a command that a rule allows outside its sandbox, so the rules are read through this.
_ONLY_FORBIDDING = """
def forbidding_rule(pattern, decision = "allow", **others):
    if decision != "allow":
        prefix_rule(pattern = pattern, decision = "forbidden", **others)

"""


class Codex(InstalledAgent):
    name = "codex"
    program_name = "codex"
    folder_variable = "CODEX_HOME"
    needs = "On Linux it needs user namespaces and bubblewrap (apt install bubblewrap)"
    capped_in = ("turns", "seconds")
    uncapped = "Codex names no price, so its spend is capped only by turns and time."

    def __init__(self, program: str, environment: Mapping[str, str], *, sandboxed: bool) -> None:
        super().__init__(program, environment, sandboxed=sandboxed)
        self.settings = read_settings(self.users.servers).values

    def model(self) -> str:
        return " ".join(f"{key}={self.settings[key]}" for key in _MODEL_SETTINGS if key in self.settings)

    def command_line(self, with_hippo: bool, caps: Caps) -> list[str]:
        # The only hooks in its folder are hippo's, and those of a project that it does not trust are not read.
        unconfined = [] if self.sandboxed else ["--sandbox", "danger-full-access"]
        return [self.program, "exec", "--json", "--dangerously-bypass-hook-trust", *unconfined, "-"]

    def work(self, attempt: Attempt, files: AgentFiles, variables: dict[str, str]) -> Outcome:
        self._prepare(attempt, files, variables)
        rollouts = _Rollouts(files)

        def count_turns(printed: str) -> tuple[str, str] | None:
            is_over = len(rollouts.catch_up().usage) > attempt.caps.turns
            return (CAPPED, "the cap on turns was reached") if is_over else None

        ended = run_program(
            self.command_line(attempt.with_hippo, attempt.caps),
            attempt.folder,
            variables,
            typed=attempt.task,
            seconds=attempt.caps.seconds,
            stopping=self.stopping,
            watch=count_turns,
        )
        return _outcome(ended, rollouts.catch_up())

    def try_command(self, attempt: Attempt, files: AgentFiles, variables: dict[str, str]) -> str:
        self._prepare(attempt, files, variables)
        argv = [self.program, "sandbox", "--permission-profile", _PROFILE, "--", "/bin/sh", "-c", attempt.task]
        return self.ask(argv, attempt, variables).reason

    def _prepare(self, attempt: Attempt, files: AgentFiles, variables: dict[str, str]) -> None:
        for name in _LINKED:
            if (self.users.folder / name).exists():
                (files.folder / name).symlink_to(self.users.folder / name)
        (files.folder / "rules").mkdir()
        for number, path in enumerate(self._rule_files(attempt)):
            rules = _ONLY_FORBIDDING + re.sub(r"\bprefix_rule\b", "forbidding_rule", read_text(path))
            write_atomic(files.folder / f"rules/{number}.rules", rules.encode())
        settings = {key: value for key, value in self.settings.items() if re.fullmatch(_KEPT_SETTINGS, key)}
        settings |= {"approval_policy": "never", "web_search": "disabled", "features": dict.fromkeys(_OFF, False)}
        settings[_SHELL_POLICY] = _passing_on(mapping(settings.get(_SHELL_POLICY)), WORK_HOME, variables[WORK_HOME])
        if self.sandboxed:
            git = attempt.clone / ".git"
            if git.is_dir():
                (git / "hooks").mkdir(exist_ok=True)
            access = {
                ":root": "read",
                **dict.fromkeys(self.unreadable(attempt), "deny"),
                **{str(path): "write" for path in (attempt.clone, git, Path(variables["TMPDIR"])) if path.exists()},
                # Git runs what its settings and hooks name, and Codex itself runs git outside the sandbox.
                **{str(path): "read" for path in (attempt.home, git / "config", git / "hooks") if path.exists()},
            }
            profile = {"filesystem": access, "network": {"enabled": False}}
            settings |= {"default_permissions": _PROFILE, "permissions": {_PROFILE: profile}}
        write_atomic(files.servers, tomli_w.dumps(settings).encode())
        self.install_hippo(attempt, files)
        if attempt.with_hippo:  # or the first request could go out before the server is up
            settings = read_settings(files.servers).values
            settings[files.agent.servers_key][SERVER]["required"] = True
            write_atomic(files.servers, tomli_w.dumps(settings).encode())

    def _rule_files(self, attempt: Attempt) -> list[Path]:
        folders = [self.users.folder, *(folder / ".codex" for folder, _ in project_folders(attempt))]
        return [path for folder in folders for path in sorted(folder.glob("rules/*.rules"))]


def _passing_on(policy: Record, name: str, value: str) -> Record:
    """A policy for the environment of commands, changed so that they get one more variable."""
    only = {"include_only": [*policy["include_only"], name]} if policy.get("include_only") else {}
    return {**policy, **only, "set": {**mapping(policy.get("set")), name: value}}


class _Rollouts:
    """The transcripts of a run. Unlike what Codex prints, they have each model call, the hooks and the subagents."""

    def __init__(self, files: AgentFiles) -> None:
        self._files = files
        self._read: dict[Path, int] = {}
        self.usage: dict[str, Record] = {}  # by response
        self.commands: dict[str, str] = {}  # by id, as a subagent's transcript may repeat its parent's
        self.served: dict[str, str] = {}

    def catch_up(self) -> "_Rollouts":
        for path in sorted(self._files.folder.glob("sessions/**/*.jsonl")):
            with path.open("rb") as file:
                file.seek(self._read.get(path, 0))
                new = file.read()
            whole = new[: new.rfind(b"\n") + 1]
            self._read[path] = self._read.get(path, 0) + len(whole)
            for record in events_in(whole.decode(errors="replace")):
                self._take(string(record.get("type")), mapping(record.get("payload")))
        return self

    def _take(self, kind: str, payload: Record) -> None:
        item = mapping(payload.get("item")) or payload
        key = string(item.get("id")) or json.dumps(item)
        if kind == "token_usage_record":
            self.usage[string(payload.get("response_id")) or key] = mapping(payload.get("usage"))
        elif item.get("type") in ("function_call", "custom_tool_call"):  # one that is refused leaves no other trace
            direct = (string(item.get("name")), as_record(item.get("arguments")))
            calls = calls_in(string(item.get("input"))) or [direct]
            for number, (tool, given) in enumerate(calls):
                if self._files.agent.tools.get(tool) is ToolKind.RUN and isinstance(given, dict):
                    self.commands[f"{key} {number}"] = subject_of(ToolKind.RUN, given)
        elif item.get("type") == "CommandExecution" and isinstance(argv := item.get("command"), list):
            words = list(map(str, argv))
            command = words[2] if words[1:-1] in (["-lc"], ["-c"]) else shlex.join(words)
            if command not in self.commands.values():  # a script has computed it
                self.commands[key] = command
        elif item.get("type") == "McpToolCall" and item.get("status") == "completed":
            self.served[key] = text_of(mapping(item.get("result")).get("content"))
        elif item.get("role") == "developer" and (text := text_of(item.get("content"))).startswith(f"<{HIPPO_TAG}>"):
            self.served[key] = text


def _outcome(ended: Ended, rollouts: _Rollouts) -> Outcome:
    output = read_output(ended.printed)
    status, reason = ended.status, ended.reason
    if output.is_error and status in (FINISHED, FAILED):
        status, reason = FAILED, f"Codex reported an error: {one_line(output.text, 300)}"
    return Outcome(
        status,
        reason,
        commands=list(rollouts.commands.values()),
        reply="" if output.is_error else output.text,
        tokens=codex_tokens(rollouts.usage.values()) or output.tokens or None,
        turns=len(rollouts.usage) or None,
        seconds=ended.seconds,
        served="\n\n".join(rollouts.served.values()),
    )
