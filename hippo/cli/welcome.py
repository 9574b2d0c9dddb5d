"""A bare `hippo`: what history there is, and what to do next. It writes nothing and loads no model."""

import os
from contextlib import suppress

from hippo.agents.table import AGENTS, listed
from hippo.cli import environment
from hippo.cli.terminal import say, styled, warn
from hippo.history import find_sources, open_history
from hippo.hooks.install import agent_files, installed
from hippo.settings.config import find_workspace
from hippo.system.errors import HippoError
from hippo.text.words import counted


def welcome() -> None:
    home = environment.load_home(warn)
    workspace = find_workspace(environment.current_folder(), warn)
    print(styled("hippo", "bold"), "is local memory for coding agents: the right notes, and searchable history.\n")
    roots = home.config.transcript_roots
    found = {root: sources for root in roots if (sources := find_sources([root], warn))}
    for root, sources in found.items():
        size = sum(source.size for source in sources) / 1e6
        say(f"History    {counted(len(sources), 'transcript')} ({size:,.1f} MB) in {root}")
    if not found:
        say(f"History    none found in {listed(roots, environment.default_roots())}")
    turns = 0
    if home.archive.exists():
        with open_history(home, fresh=False) as history:
            turns = history.turn_count
    say(f"Archive    {counted(turns, 'turn')} in {home.path}" if turns else "Archive    empty")
    say(f"Workspace  {workspace.root if workspace else 'none here'}")
    settings = {agent: agent_files(agent, os.environ) for agent in AGENTS}
    connected = []
    for agent, files in settings.items():
        with suppress(HippoError, OSError):  # `hippo doctor` explains a settings file that cannot be read
            if installed(files).events:
                connected.append(agent)
    say(f"Hooks      {', '.join(connected) or 'not installed'}")
    unconnected = any(files.folder.is_dir() and agent not in connected for agent, files in settings.items())
    steps = {}
    if unconnected or not (connected and workspace) or (found and not turns):
        steps["hippo setup"] = "in a project: find its docs, connect your agents and read their history"
    if turns:
        steps["hippo recall QUERY"] = "find where something was said or done"
    if workspace:
        steps["hippo remember TEXT"] = "add a note for your agents"
    steps |= {"hippo doctor": "check the set-up", "hippo --help": "list every command"}
    say("\nNext:")
    for step, purpose in steps.items():
        print(f"  {styled(step.ljust(max(map(len, steps))), 'cyan')}  {purpose}")
