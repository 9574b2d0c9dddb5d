"""hippo's hooks and MCP server in an agent's settings: putting them in, finding them, and taking them out."""

import copy
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hippo.agents.agent import Agent
from hippo.agents.fields import mapping, string
from hippo.agents.locations import folder_variables, history_of, locate
from hippo.agents.shell import ENVIRONMENT, without_launchers
from hippo.agents.table import agent_named
from hippo.hooks.guard import guarded, unguarded
from hippo.hooks.plugin_files import plugin_change, plugin_text, read_plugin
from hippo.hooks.settings_files import Change, Settings, SettingsFile, json_change, read_settings, toml_change

SERVER = "hippo"
CARRIED = (
    *("HIPPO_HOME", *folder_variables()),
    *("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "TIKTOKEN_CACHE_DIR", "HF_HUB_OFFLINE"),
)


@dataclass(frozen=True)
class AgentFiles:
    agent: Agent
    folder: Path
    history: list[str]  # where its transcripts lie by default
    hooks: Path
    servers: Path


def agent_files(name: str, variables: Mapping[str, str]) -> AgentFiles:
    agent = agent_named(name)
    places = (".", agent.hooks_file, agent.servers_file)
    folder, hooks, servers = (Path(locate(name, place, variables)) for place in places)
    if agent.other_servers_file and (folder / agent.other_servers_file).exists():
        servers = folder / agent.other_servers_file
    return AgentFiles(agent, folder, history_of(name, variables), hooks, servers)


@dataclass(frozen=True)
class Launcher:
    """How an agent starts this hippo, whatever its own PATH and variables."""

    argv: tuple[str, ...]
    variables: dict[str, str]


@dataclass(frozen=True)
class Installed:
    events: list[str]
    server: bool
    programs: set[tuple[str, ...]]  # the words that start hippo, in each entry
    unsafe: bool  # a hook has no guard, or the plugin is an earlier hippo's
    switched_off: str  # the setting that stops all of the agent's hooks


def plan(files: AgentFiles, launcher: Launcher | None) -> list[Change]:
    """What installing would change, or with no launcher, uninstalling. Both files are read before either is written."""
    agent, (hooks, servers) = files.agent, _read(files)
    command = _hook_command(agent, launcher) if launcher else []
    values = _with_server(servers, agent, launcher)
    if agent.plugin:
        changes = [plugin_change(hooks, agent, shlex.join(command)), _change(servers, values, agent)]
    elif files.hooks == files.servers:
        changes = [_change(servers, _with_hooks(replace(hooks, values=values), agent, command), agent)]
    else:
        changes = [_change(hooks, _with_hooks(hooks, agent, command), agent), _change(servers, values, agent)]
    return [change for change in changes if change]


def installed(files: AgentFiles) -> Installed:
    agent, (hooks, servers) = files.agent, _read(files)
    found = {}
    for event in agent.events:
        groups = [hooks.values] if agent.plugin else _table(hooks, "hooks").get(agent.event_names.get(event, event))
        handlers = [handler for group in groups for handler in _handlers(group)] if isinstance(groups, list) else []
        found[event] = [handler for handler in handlers if _hook_program(handler)]
    ours = [handler for handlers in found.values() for handler in handlers]
    if agent.plugin:
        unsafe = bool(ours) and hooks.text != plugin_text(agent, hooks.values["command"])
    else:
        unsafe = any(words == unguarded(words) for words in map(_words, ours))
    server = _server_program(_table(servers, *agent.servers_table(servers.values)).get(SERVER))
    switches = {f"{key} in {file.path}" for file in (hooks, servers) if (key := agent.switched_off(file.values))}
    return Installed(
        events=[event for event in found if found[event]],
        server=bool(server),
        programs={program for program in (*map(_hook_program, ours), server) if program},
        unsafe=unsafe,
        switched_off=" and ".join(sorted(switches)),
    )


def _read(files: AgentFiles) -> tuple[SettingsFile, SettingsFile]:
    comments = files.agent.allows_comments
    hooks = read_plugin(files.hooks) if files.agent.plugin else read_settings(files.hooks, comments=comments)
    return hooks, read_settings(files.servers, comments=comments)


def _change(file: SettingsFile, values: Settings, agent: Agent) -> Change | None:
    if values == file.values:
        return None
    if file.path.stem == SERVER and values == agent.hooks_frame:  # hippo's own file, with nothing left in it
        return Change(file, file.text, None)
    if file.path.suffix == ".toml":
        return toml_change(file, values, agent.servers_key, SERVER)
    return json_change(file, values)


def _hook_command(agent: Agent, launcher: Launcher) -> list[str]:
    words = [*launcher.argv, "hook", "--agent", agent.name]
    if launcher.variables:
        words = ["env", *(f"{name}={value}" for name, value in launcher.variables.items()), *words]
    return words


def _with_hooks(file: SettingsFile, agent: Agent, command: list[str]) -> Settings:
    wanted = {
        agent.event_names.get(event, event): agent.hook_entry(event, guarded(command, seconds))
        for event, seconds in agent.events.items()
        if command
    }
    before = _table(file, "hooks")
    events = dict(before)
    for event in {**before, **wanted}:
        groups = before.get(event, [])
        if not isinstance(groups, list):
            if event in wanted:
                raise file.refuse(f"hooks.{event} is not a list")
            continue
        # hippo's group is replaced where it stands, because Codex trusts each of the user's hooks by its position.
        kept = []
        for group in groups:
            others = [handler for handler in _handlers(group) if not _hook_program(handler)]
            if others == _handlers(group):
                kept.append(group)
            elif others:
                kept.append({**group, "hooks": others})
            elif event in wanted and wanted[event] not in kept:
                kept.append(wanted[event])
        if event in wanted and wanted[event] not in kept:
            kept.append(wanted[event])
        events[event] = kept
        if groups and not events[event]:
            del events[event]
    return file.values if events == before else {**agent.hooks_frame, **_replaced(file.values, ["hooks"], events)}


def _with_server(file: SettingsFile, agent: Agent, launcher: Launcher | None) -> Settings:
    keys = agent.servers_table(file.values)
    before = _table(file, *keys)
    servers, ours = copy.deepcopy(before), _server_program(before.get(SERVER))
    if launcher and SERVER in before and not ours:
        raise file.refuse(f"another MCP server is named {SERVER}")
    if launcher:
        entry = servers.setdefault(SERVER, dict(agent.server_defaults))
        entry.update(agent.server_command([*launcher.argv, "mcp"]))
        variables = mapping(entry.pop(agent.variables_key, None))
        added = {name: value for name, value in variables.items() if name not in CARRIED}
        if added or launcher.variables:
            entry[agent.variables_key] = {**added, **launcher.variables}
    elif ours:
        del servers[SERVER]
    return file.values if servers == before else _replaced(file.values, keys, servers)


def _replaced(values: Settings, keys: Sequence[str], table: Settings) -> Settings:
    """A table that only hippo's entries filled goes with them."""
    key, *deeper = keys
    if deeper:
        table = _replaced(values[key], deeper, table)
    return {name: value for name, value in {**values, key: table}.items() if name != key or table}


def _table(file: SettingsFile, *keys: str) -> Settings:
    table = file.values
    for key in keys:
        if not isinstance(table.get(key), dict | None):
            raise file.refuse(f"its {key} is not a table of settings")
        table = table.get(key) or {}
    return table


def _handlers(group: Any) -> list[Any]:
    """Some agents put an event's handlers in groups, and some list them bare."""
    handlers = mapping(group).get("hooks", [group])
    return handlers if isinstance(handlers, list) else []


def _words(handler: Any) -> list[str]:
    try:
        return shlex.split(string(mapping(handler).get("command") or mapping(handler).get("bash")))
    except ValueError:
        return []


def _hook_program(handler: Any) -> tuple[str, ...]:
    """The program of a handler that runs `hippo hook` and nothing else. A user's longer script is not hippo's."""
    words = without_launchers(unguarded(_words(handler)), ENVIRONMENT)
    return () if any(re.search(r"[;|&]", word) for word in words[1:]) else _program(words, "hook")


def _server_program(entry: Any) -> tuple[str, ...]:
    command, arguments = mapping(entry).get("command"), mapping(entry).get("args")
    argv = [command, *arguments] if isinstance(arguments, list) else command
    return _program(list(map(str, argv)), "mcp") if isinstance(argv, list) else ()


def _program(words: list[str], verb: str) -> tuple[str, ...]:
    """The words before `verb`, if they start hippo."""
    direct = words[1:2] == [verb] and os.path.basename(words[0]) == "hippo"
    is_hippo = direct or ["-m", "hippo", verb] in (words[1:4], words[2:5])
    return tuple(words[: words.index(verb, 1)]) if is_hippo else ()
