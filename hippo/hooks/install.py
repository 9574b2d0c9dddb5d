"""hippo's hooks and MCP server in an agent's settings: putting them in, finding them, and taking them out."""

import copy
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hippo.agents.agent import Agent
from hippo.agents.table import agent_named, folder_variables, locate
from hippo.hooks.settings_files import Change, Settings, SettingsFile, json_change, read_settings, toml_change

SERVER = "hippo"
CARRIED = (
    *("HIPPO_HOME", *folder_variables()),
    *("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "TIKTOKEN_CACHE_DIR", "HF_HUB_OFFLINE"),
)


@dataclass(frozen=True)
class AgentFiles:
    agent: Agent
    hooks: Path
    servers: Path


def agent_files(name: str, variables: Mapping[str, str]) -> AgentFiles:
    agent = agent_named(name)
    hooks, servers = (Path(locate(name, place, variables)) for place in (agent.hooks_file, agent.servers_file))
    return AgentFiles(agent, hooks, servers)


@dataclass(frozen=True)
class Launcher:
    """How an agent starts this hippo, whatever its own PATH and variables."""

    argv: tuple[str, ...]
    variables: dict[str, str]


@dataclass(frozen=True)
class Installed:
    events: list[str]
    server: bool
    programs: set[str]
    switched_off: str  # the setting that stops all of the agent's hooks


def plan(files: AgentFiles, launcher: Launcher | None) -> list[Change]:
    """What installing would change, or with no launcher, uninstalling. Both files are read before either is written."""
    changes = []
    hooks, servers = read_settings(files.hooks), read_settings(files.servers)
    if (values := _with_hooks(hooks, _groups(files.agent, launcher) if launcher else {})) != hooks.values:
        changes.append(json_change(hooks, values))
    if (values := _with_server(servers, files, launcher)) != servers.values:
        if files.servers.suffix == ".toml":
            changes.append(toml_change(servers, values, files.agent.servers_key, SERVER))
        else:
            changes.append(json_change(servers, values))
    return changes


def installed(files: AgentFiles) -> Installed:
    hooks, servers = read_settings(files.hooks), read_settings(files.servers)
    found = {
        event: [program for group in groups for handler in _handlers(group) if (program := _hook_program(handler))]
        for event, groups in _table(hooks, "hooks").items()
        if isinstance(groups, list)
    }
    server = _server_program(_table(servers, files.agent.servers_key).get(SERVER))
    switches = [f"{key} in {file.path}" for file in (hooks, servers) if (key := files.agent.switched_off(file.values))]
    programs = {program for programs in (*found.values(), [server]) for program in programs if program}
    return Installed([event for event in found if found[event]], bool(server), programs, " and ".join(switches))


def _groups(agent: Agent, launcher: Launcher) -> dict[str, Settings]:
    words = [*launcher.argv, "hook", "--agent", agent.name]
    if launcher.variables:
        words = ["env", *(f"{name}={value}" for name, value in launcher.variables.items()), *words]
    return {event: agent.hook_entry(event, shlex.join(words)) for event in agent.events}


def _with_hooks(file: SettingsFile, wanted: dict[str, Settings]) -> Settings:
    before = _table(file, "hooks")
    events = dict(before)
    for event in {**before, **wanted}:
        groups = before.get(event, [])
        if not isinstance(groups, list):
            if event in wanted:
                raise file.refuse(f"hooks.{event} is not a list")
            continue
        # A group that is right already keeps its place, because Codex trusts a hook by its position.
        kept = []
        for group in groups:
            others = [handler for handler in _handlers(group) if not _hook_program(handler)]
            if others == _handlers(group) or (group == wanted.get(event) and group not in kept):
                kept.append(group)
            elif others:
                kept.append({**group, "hooks": others})
        if event in wanted and wanted[event] not in kept:
            kept.append(wanted[event])
        events[event] = kept
        if groups and not events[event]:
            del events[event]
    return _replaced(file.values, "hooks", before, events)


def _with_server(file: SettingsFile, files: AgentFiles, launcher: Launcher | None) -> Settings:
    before = _table(file, files.agent.servers_key)
    servers, ours = copy.deepcopy(before), _server_program(before.get(SERVER))
    if launcher and SERVER in before and not ours:
        raise file.refuse(f"another MCP server is named {SERVER}")
    if launcher:
        entry = servers.setdefault(SERVER, dict(files.agent.server_defaults))
        entry.update(command=launcher.argv[0], args=[*launcher.argv[1:], "mcp"])
        variables = entry.pop("env", None)
        added = {k: v for k, v in variables.items() if k not in CARRIED} if isinstance(variables, dict) else {}
        if added or launcher.variables:
            entry["env"] = {**added, **launcher.variables}
    elif ours:
        del servers[SERVER]
    return _replaced(file.values, files.agent.servers_key, before, servers)


def _replaced(values: Settings, key: str, before: Settings, after: Settings) -> Settings:
    """A table that only hippo's entries filled goes with them."""
    if after == before:
        return values
    return {name: value for name, value in {**values, key: after}.items() if name != key or after}


def _table(file: SettingsFile, key: str) -> Settings:
    table = file.values.get(key)
    if table is not None and not isinstance(table, dict):
        raise file.refuse(f"its {key} is not a table of settings")
    return table or {}


def _handlers(group: Any) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


def _hook_program(handler: Any) -> str:
    """The program of a handler that runs `hippo hook` and nothing else. A user's longer script is not hippo's."""
    try:
        words = shlex.split(command) if isinstance(command := handler.get("command"), str) else []
    except (AttributeError, ValueError):
        return ""
    while words and (words[0] == "env" or re.match(r"\w+=", words[0])):
        del words[0]
    return "" if any(re.search(r"[;|&]", word) for word in words[1:]) else _program(words, "hook")


def _server_program(entry: Any) -> str:
    arguments = entry.get("args") if isinstance(entry, dict) else None
    return _program([*map(str, [entry.get("command"), *arguments])], "mcp") if isinstance(arguments, list) else ""


def _program(words: list[str], verb: str) -> str:
    direct = words[1:2] == [verb] and os.path.basename(words[0]) == "hippo"
    return words[0] if direct or ["-m", "hippo", verb] in (words[1:4], words[2:5]) else ""
