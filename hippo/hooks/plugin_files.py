"""The plugin that hippo writes for an agent with no command hooks. It sends `hippo hook` the events that others do."""

import json
import os
import re
from importlib.resources import files
from pathlib import Path

from hippo.agents.agent import Agent
from hippo.agents.fields import parse_json, string
from hippo.files import read_bytes
from hippo.hooks.settings_files import Change, SettingsFile

_HOOK_LINE = r"(?m)^const HOOK = (.*)$"


def read_plugin(path: Path) -> SettingsFile:
    """Its `values` hold the command that it runs, if hippo wrote it."""
    data = read_bytes(path) if os.path.exists(path) else None
    text = (data or b"").decode(errors="replace").replace("\r\n", "\n")
    line = re.search(_HOOK_LINE, text)
    return SettingsFile(path, data, text, {"command": string(parse_json(line[1]))} if line else {})


def plugin_change(file: SettingsFile, agent: Agent, command: str) -> Change | None:
    """With no command, the plugin is removed. A file of the same name that hippo did not write is left alone."""
    if not command:
        return Change(file, file.text, None) if file.values else None
    if file.data is not None and not file.values:
        raise file.refuse("it is not the plugin that hippo writes")
    text = plugin_text(agent, command)
    return Change(file, file.text, text) if text != file.text else None


def plugin_text(agent: Agent, command: str) -> str:
    """The plugin that runs a command, as this hippo writes it."""
    shared, own = (files("hippo.agents").joinpath("plugins", name).read_text() for name in ("ask.js", agent.plugin))
    shared = shared.replace("TOOLS = []", f"TOOLS = {json.dumps(list(agent.tools))}")
    shared = shared.replace('HOOK = ""', f"HOOK = {json.dumps(command)}")
    return f"{shared}\n{own}"
