import os
import sys
from typing import Annotated

import typer

from hippo.agents.table import AGENTS
from hippo.cli.options import Option
from hippo.cli.terminal import say, styled
from hippo.hooks.install import CARRIED, AgentFiles, Launcher, agent_files, plan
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
DryRun = Annotated[bool, Option("--dry-run", help="Show the change, and write nothing.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask. Nothing is asked outside a terminal.")]


def install(agent: Agent, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Add hippo's hooks and MCP server to an agent's user settings.

    Shows the change, keeps a backup, and leaves the rest alone. Run it again after moving hippo.

    \b
    Examples:
      hippo hooks install --agent claude-code
      hippo hooks install --agent codex --dry-run
    """
    files = _files_of(agent)
    if _change(files, _launcher(), f"hippo is already installed for {files.agent.name}.", dry_run, yes):
        say(files.agent.last_step or f"New {files.agent.title} sessions use hippo.")


def uninstall(agent: Agent, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Take hippo's hooks and MCP server out of an agent's settings.

    \b
    Example:
      hippo hooks uninstall --agent codex
    """
    files = _files_of(agent)
    _change(files, None, f"hippo is not installed for {files.agent.name}.", dry_run, yes)


SUBCOMMANDS = (install, uninstall)


def _files_of(agent: str) -> AgentFiles:
    return agent_files(one_of("--agent", agent.strip(), AGENTS), os.environ)


def _launcher() -> Launcher:
    # Links are not followed: a virtual environment's python is one, and pipx's stays put across upgrades.
    script = os.path.abspath(sys.argv[0])
    direct = os.path.basename(script) == "hippo" and os.path.isfile(script) and os.access(script, os.X_OK)
    variables = {
        name: value if name == "HF_HUB_OFFLINE" else os.path.abspath(os.path.expanduser(value))
        for name in CARRIED
        if (value := os.environ.get(name))
    }
    return Launcher((script,) if direct else (sys.executable, "-P", "-m", "hippo"), variables)


def _change(files: AgentFiles, launcher: Launcher | None, settled: str, dry_run: bool, yes: bool) -> bool:
    from hippo.redact.redactor import Redactor

    changes = plan(files, launcher)
    if not changes:
        say(f"{settled} Nothing was changed.")
        return False
    for change in changes:
        print(styled(str(change.file.path), "bold"))
        for line in change.diff():
            print(styled(Redactor().redact(line), "green" if line.startswith("+") else "red"))
    asked = not (dry_run or yes) and sys.stdin.isatty() and sys.stdout.isatty()
    if dry_run or (asked and not typer.confirm("Write this?", default=True)):
        say("Nothing was changed.")
        return False
    for change in plan(files, launcher):  # afresh, because a running agent rewrites its own files
        backup = change.apply()
        done = f"{'Removed' if change.after is None else 'Wrote'} {change.file.path}"
        say(f"{done} (backup: {backup})" if backup else done)
    return True
