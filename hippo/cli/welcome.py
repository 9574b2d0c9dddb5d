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
    in_use = [agent for agent, files in settings.items() if files.folder.is_dir()] or [AGENTS[0]]
    unconnected = [agent for agent in in_use if agent not in connected]
    steps = _next_steps(unconnected, has_history=bool(found), has_archive=bool(turns), in_workspace=bool(workspace))
    say("\nNext:")
    for step, purpose in steps.items():
        print(f"  {styled(step.ljust(max(map(len, steps))), 'cyan')}  {purpose}")


def _next_steps(unconnected: list[str], *, has_history: bool, has_archive: bool, in_workspace: bool) -> dict[str, str]:
    """The commands to run next, each with its purpose."""
    steps = {}
    if has_history and not has_archive:
        steps["hippo ingest"] = "archive and index that history"
    if has_history or has_archive:
        steps["hippo recall QUERY"] = "find where something was said or done"
    if in_workspace:
        steps["hippo remember TEXT"] = "add a note for your agents"
    else:
        steps["hippo init"] = "in a project: find its notes, or start a folder for them"
    for agent in unconnected:
        steps[f"hippo hooks install --agent {agent}"] = "serve notes and keep the archive fresh"
    return steps | {"hippo doctor": "check the set-up", "hippo --help": "list every command"}
