"""hippo's hooks and MCP server in an agent's settings: putting them in, finding them, and taking them out."""

import copy
import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from importlib import resources
from pathlib import Path
from typing import Any

from hippo.agents.agent import BEFORE_TOOL, Agent, ToolKind
from hippo.agents.fields import mapping, parse_json, string
from hippo.agents.shell import ENVIRONMENT, without_launchers
from hippo.agents.table import agent_named, folder_variables, history_of, locate
from hippo.hooks.settings_files import Change, Settings, SettingsFile, json_change, read_settings, toml_change
from hippo.system.errors import HippoError
from hippo.system.files import read_bytes

SERVER = "hippo"
READ_ONLY_TOOLS = ("context", "search", "recall", "show", "sessions", "fix")  # an agent may call these unasked
# The variables that an installed entry passes on to hippo, if they were set at the install.
CARRIED = (
    *("HIPPO_HOME", *folder_variables()),
    *("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "TIKTOKEN_CACHE_DIR", "HF_HUB_OFFLINE"),
)
_HOOK_LINE = r"(?m)^const HOOK = (.*)$"
_SHELL = ["/bin/sh", "-c"]
_GUARD_NAME = "hippo"
_MARGIN_SECONDS = 0.5
# The shell wrapper that `guarded` puts around a hook. It is inline in the agent's settings, so it works without hippo.
# It has no quote or backslash that fish would read differently. Its variables have long names, because Gemini CLI
# fills in any that the environment has.
_GUARD = (
    "exec 2>/dev/null 3<&0; "  # a job in the background gets no stdin, so that is kept as 3
    "sleep SECONDS >&2 & hippo_timer=$!; "
    '{ hippo_answer=$("$@" <&3) && case $hippo_answer in {*}) printf %s "$hippo_answer";; esac; '
    "cat <&3 >&2; "  # an agent reports an error if the event that it writes is not read
    "kill -9 $hippo_timer; } & "
    "wait $hippo_timer && { pkill -9 -P $!; kill -9 $!; }; "  # the time ran out: end that job and its child
    "exit 0"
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
    skipped: list[str]  # those of them that wait for the user's trust
    server: bool
    programs: set[tuple[str, ...]]  # the words that start hippo, in each entry
    unsafe: bool  # a hook lacks the `guarded` wrapper, or the plugin was written by another version of hippo
    switched_off: str  # the setting that stops all of the agent's hooks
    denied: str  # the user's rule that keeps one of the read-only tools from the agent
    asks: bool  # a read-only tool needs permission at each call


def plan(files: AgentFiles, launcher: Launcher | None) -> list[Change]:
    """What installing would change, or with no launcher, uninstalling. Both files are read before either is written."""
    agent = files.agent
    hooks, servers = _read(files)
    command = _hook_command(agent, launcher) if launcher else []
    values = _with_server(servers, agent, launcher)
    if agent.plugin:
        changes = [_plugin_change(hooks, agent, shlex.join(command)), _change(servers, values, agent)]
    elif files.hooks == files.servers:
        changes = [_change(servers, _with_entries(replace(hooks, values=values), agent, command), agent)]
    else:
        changes = [_change(hooks, _with_entries(hooks, agent, command), agent), _change(servers, values, agent)]
    return [change for change in changes if change]


def installed(files: AgentFiles) -> Installed:
    """What of hippo's an agent's settings hold now."""
    agent = files.agent
    hooks, servers = _read(files)
    found = {}
    for event in agent.events:
        groups = [hooks.values] if agent.plugin else _table(hooks, "hooks").get(agent.event_names.get(event, event))
        handlers = [handler for group in groups for handler in _handlers(group)] if isinstance(groups, list) else []
        found[event] = [handler for handler in handlers if _hook_program(handler)]
    ours = [handler for handlers in found.values() for handler in handlers]
    if agent.plugin:
        if f'"{BEFORE_TOOL}"' not in hooks.text:
            del found[BEFORE_TOOL]
        unsafe = bool(ours) and hooks.text != _plugin_text(agent, hooks.values["command"])
    else:
        unsafe = any(words == _unguarded(words) for words in map(_words, ours))
    server = _server_program(_table(servers, *agent.servers_table(servers.values)).get(SERVER))
    switches = {f"{key} in {file.path}" for file in (hooks, servers) if (key := agent.switched_off(file.values))}
    tools = [agent.allow_entry.format(tool) for tool in READ_ONLY_TOOLS] if agent.allow_list else []
    whole_server = agent.allow_entry.format("").rstrip("_")

    def covers(rule: str, tool: str) -> bool:
        return rule == whole_server or fnmatchcase(tool, str(rule))

    allowed = _rules(hooks, agent.allow_list)
    return Installed(
        events=[event for event in found if found[event]],
        skipped=[event for event in found if found[event] and agent.skips(event, servers.values)],
        server=bool(server),
        programs={program for program in (*map(_hook_program, ours), server) if program},
        unsafe=unsafe,
        switched_off=" and ".join(sorted(switches)),
        denied=next((rule for rule in _rules(hooks, agent.deny_list) for tool in tools if covers(rule, tool)), ""),
        asks=not all(any(covers(rule, tool) for rule in allowed) for tool in tools),
    )


def asks_before_commands(agent: Agent, variables: Mapping[str, str]) -> bool:
    """Whether an agent that runs hippo's hooks can be stopped by a guard.

    If its own settings have none of them, they come from elsewhere, and are taken to be whole.
    """
    try:
        found = installed(agent_files(agent.name, variables))
    except (HippoError, OSError):
        return False
    asks = not found.events or (BEFORE_TOOL in found.events and BEFORE_TOOL not in found.skipped)
    return asks and agent.is_known_to_stop


def _rules(file: SettingsFile, place: Sequence[str]) -> list[str]:
    """The list of tools that some keys lead to. With no keys, it is empty."""
    if not place:
        return []
    *keys, name = place
    rules = _table(file, *keys).get(name) or []
    if not isinstance(rules, list):
        raise file.refuse(f"{'.'.join(place)} is not a list")
    return rules


def _read(files: AgentFiles) -> tuple[SettingsFile, SettingsFile]:
    comments = files.agent.allows_comments
    hooks = _read_plugin(files.hooks) if files.agent.plugin else read_settings(files.hooks, comments=comments)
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


def _with_entries(file: SettingsFile, agent: Agent, command: list[str]) -> Settings:
    """The file's settings with hippo's hooks and its permissions, or with no command, without them."""
    values = _with_hooks(file, agent, command)
    if not agent.allow_list:
        return values
    return _with_permissions(replace(file, values=values), agent, wanted=bool(command), had_hooks=values != file.values)


def _with_permissions(file: SettingsFile, agent: Agent, *, wanted: bool, had_hooks: bool) -> Settings:
    """The file's settings with the read-only tools in its list of allowed ones, or without them.

    They are added as one run, even if the user has listed some. Removing one copy of each then leaves the user's own.
    """
    *keys, name = agent.allow_list
    table = _table(file, *keys)
    before = _rules(file, agent.allow_list)
    ours = [agent.allow_entry.format(tool) for tool in READ_ONLY_TOOLS]
    run = max((at for at in range(len(before)) if before[at : at + len(ours)] == ours), default=None)
    if wanted:
        after = [*before, *ours] if run is None else before
    elif run is not None:
        after = [*before[:run], *before[run + len(ours) :]]
    elif not had_hooks:
        after = before
    else:  # the user has rearranged them
        after = [entry for at, entry in enumerate(before) if entry not in ours or entry in before[at + 1 :]]
    if after == before:
        return file.values
    changed = {**table, name: after}
    if not after and list(table)[-1] == name:  # a list that hippo made would be the last key
        del changed[name]
    return _replaced(file.values, keys, changed)


def _with_hooks(file: SettingsFile, agent: Agent, command: list[str]) -> Settings:
    """The file's settings with hippo's hooks running `command`, or with no command, without them."""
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
    """The file's settings with hippo's MCP server, or with no launcher, without it."""
    keys = agent.servers_table(file.values)
    before = _table(file, *keys)
    servers = copy.deepcopy(before)
    ours = _server_program(before.get(SERVER))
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
    """The settings with the table at `keys` replaced. A table that is left empty is removed."""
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
    """The handlers in one entry of an event. Some agents put them in groups, and some list them bare."""
    handlers = mapping(group).get("hooks", [group])
    return handlers if isinstance(handlers, list) else []


def _words(handler: Any) -> list[str]:
    try:
        return shlex.split(string(mapping(handler).get("command") or mapping(handler).get("bash")))
    except ValueError:
        return []


def _hook_program(handler: Any) -> tuple[str, ...]:
    """The program of a handler that runs `hippo hook` and nothing else. A user's longer script is not hippo's."""
    words = without_launchers(_unguarded(_words(handler)), ENVIRONMENT)
    return () if any(re.search(r"[;|&]", word) for word in words[1:]) else _program(words, "hook")


def _server_program(entry: Any) -> tuple[str, ...]:
    command = mapping(entry).get("command")
    arguments = mapping(entry).get("args")
    argv = [command, *arguments] if isinstance(arguments, list) else command
    return _program(list(map(str, argv)), "mcp") if isinstance(argv, list) else ()


def _program(words: list[str], verb: str) -> tuple[str, ...]:
    """The words before `verb`, if they start hippo."""
    direct = words[1:2] == [verb] and os.path.basename(words[0]) == "hippo"
    is_hippo = direct or ["-m", "hippo", verb] in (words[1:4], words[2:5])
    return tuple(words[: words.index(verb, 1)]) if is_hippo else ()


def guarded(words: list[str], seconds: int) -> str:
    """A command that runs `words`, exits 0 within `seconds`, and prints only the JSON of a run that succeeded.

    It keeps a missing, broken or hung hippo from troubling the agent. Agents take an exit code of 2 as an order to
    refuse the prompt, show what a hook prints on stderr, and pass stray text to the model.
    """
    script = _GUARD.replace("SECONDS", f"{seconds - _MARGIN_SECONDS:g}")
    return shlex.join([*_SHELL, script, _GUARD_NAME, *words])


def _unguarded(words: list[str]) -> list[str]:
    """The words of a command, without the guard if it has one."""
    return words[4:] if words[:2] == _SHELL and words[3:4] == [_GUARD_NAME] else words


def _read_plugin(path: Path) -> SettingsFile:
    """The plugin of an agent that has no command hooks. If hippo wrote it, its `values` hold the command it runs."""
    data = read_bytes(path) if os.path.exists(path) else None
    text = (data or b"").decode(errors="replace").replace("\r\n", "\n")
    line = re.search(_HOOK_LINE, text)
    return SettingsFile(path, data, text, {"command": string(parse_json(line[1]))} if line else {})


def _plugin_change(file: SettingsFile, agent: Agent, command: str) -> Change | None:
    """The change that writes the plugin, or with no command removes it. A file that is not hippo's is left alone."""
    if not command:
        return Change(file, file.text, None) if file.values else None
    if file.data is not None and not file.values:
        raise file.refuse("it is not the plugin that hippo writes")
    text = _plugin_text(agent, command)
    return Change(file, file.text, text) if text != file.text else None


def _plugin_text(agent: Agent, command: str) -> str:
    """The plugin that runs a command, as this hippo writes it."""
    shared, own = (
        resources.files("hippo.agents").joinpath("plugins", name).read_text() for name in ("ask.js", agent.plugin)
    )
    shared = shared.replace("TOOLS = []", f"TOOLS = {json.dumps(list(agent.tools))}")
    shells = [tool for tool, kind in agent.tools.items() if kind is ToolKind.RUN]
    shared = shared.replace("SHELLS = []", f"SHELLS = {json.dumps(shells)}")
    shared = shared.replace('HOOK = ""', f"HOOK = {json.dumps(command)}")
    return f"{shared}\n{own}"
