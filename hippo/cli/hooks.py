import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from hippo.agents.table import AGENTS
from hippo.cli.options import Option
from hippo.cli.terminal import say, short_path, styled
from hippo.hooks.install import CARRIED, AgentFiles, Launcher, agent_files, plan
from hippo.hooks.settings_files import Change
from hippo.system.errors import one_of

SETTINGS = {
    "help": """Connect hippo to an agent, or disconnect it.

    \b
    Examples:
      hippo hooks install --agent claude-code
      hippo hooks uninstall --agent codex
    """,
    "no_args_is_help": True,
}
Agent = Annotated[str, Option(help=f"One of {', '.join(AGENTS)}.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show the change line by line, and write nothing.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask. Nothing is asked outside a terminal.")]


def install(agent: Agent, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Add hippo's hooks and MCP server to an agent's user settings.

    Says what changes, keeps a backup, and leaves the rest alone. Run it again after moving hippo.

    \b
    Examples:
      hippo hooks install --agent claude-code
      hippo hooks install --agent codex --dry-run
    """
    files = files_of(agent)
    if _change(files, this_hippo(), f"hippo is already installed for {files.agent.name}.", dry_run, yes):
        say(files.agent.last_step or f"New {files.agent.title} sessions use hippo.")


def uninstall(agent: Agent, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Take hippo's hooks and MCP server out of an agent's settings.

    \b
    Example:
      hippo hooks uninstall --agent codex
    """
    files = files_of(agent)
    _change(files, None, f"hippo is not installed for {files.agent.name}.", dry_run, yes)


SUBCOMMANDS = (install, uninstall)


def files_of(agent: str) -> AgentFiles:
    return agent_files(one_of("--agent", agent.strip(), AGENTS), os.environ)


def this_hippo() -> Launcher:
    """How an agent is to start the hippo that is running now."""
    # Links are not followed: a virtual environment's python is one, and pipx's stays put across upgrades.
    script = os.path.abspath(sys.argv[0])
    direct = os.path.basename(script) == "hippo" and os.path.isfile(script) and os.access(script, os.X_OK)
    variables = {
        name: value if name == "HF_HUB_OFFLINE" else os.path.abspath(os.path.expanduser(value))
        for name in CARRIED
        if (value := os.environ.get(name))
    }
    return Launcher((script,) if direct else (sys.executable, "-P", "-m", "hippo"), variables)


def purpose(files: AgentFiles, change: Change) -> str:
    """What of hippo's a changed file is for, in a few words."""
    parts = {"hooks": files.hooks, "MCP server": files.servers}
    if files.agent.allow_list:
        parts["permission for its read-only tools"] = files.hooks
    return " and ".join(part for part, path in parts.items() if path == change.file.path)


def write(files: AgentFiles, launcher: Launcher | None) -> Iterator[tuple[Change, Path | None]]:
    """Make the changes, and yield each with its backup. They are planned afresh, as a running agent edits its files."""
    for change in plan(files, launcher):
        yield change, change.apply()


def _change(files: AgentFiles, launcher: Launcher | None, settled: str, dry_run: bool, yes: bool) -> bool:
    changes = plan(files, launcher)
    if not changes:
        say(f"{settled} Nothing was changed.")
        return False
    say(f"For {files.agent.title}, this {'adds' if launcher else 'removes'} hippo's")
    for change in changes:
        say(f"  {purpose(files, change)}, in {short_path(change.file.path)}")
        if dry_run:
            _show(change)
    asked = not (dry_run or yes) and sys.stdin.isatty() and sys.stdout.isatty()
    if dry_run or (asked and not typer.confirm("Write this? (--dry-run shows each line)", default=True)):
        say("Nothing was changed.")
        return False
    for change, backup in write(files, launcher):
        done = f"{'Removed' if change.after is None else 'Wrote'} {short_path(change.file.path)}"
        say(f"{done} (backup: {backup.name})" if backup else done)
    return True


def _show(change: Change) -> None:
    from hippo.redact.redactor import Redactor

    for line in change.diff():
        print(styled(Redactor().redact(line), "green" if line.startswith("+") else "red"))
