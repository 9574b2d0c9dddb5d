from pathlib import Path
from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Option, Yes
from hippo.cli.terminal import confirm, say, warn
from hippo.context.claude_memory import folder_named_in
from hippo.notes.listing import give_consent, list_notes, withdraw_consent
from hippo.settings.config import Workspace
from hippo.text.words import counted


def command(
    yes: Yes = False,
    revoke: Annotated[bool, Option("--revoke", help="Take back all consent for this workspace.")] = False,
) -> None:
    """Allow the paths that lead out of this workspace.

    A cloned repository's settings and links could name any file of yours, so hippo skips those that leave it. This
    shows where they lead, and asks. Your consent holds for this workspace and these targets alone.

    \b
    Examples:
      hippo trust
      hippo trust --revoke
    """
    home = environment.load_home(warn)
    workspace = environment.require_workspace(warn)
    home.create()
    if revoke:
        withdraw_consent(home.path, workspace)
        say(f"Took back the consent given in {workspace.root}.")
        return
    for target in workspace.trusted:
        say(f"Trusted already: {target}")
    # A folder is looked into only once it is trusted, and may hold links of its own.
    while outside := _awaiting(workspace):
        say("hippo would serve the notes here to your agents, send them to a model in a dream, and correct them:")
        for target, path in outside.items():
            say(f"  {target}" if str(path) == target else f"  {target}  (through {path})")
        if not yes:
            confirm("Allow that?", "nothing more was trusted")
        give_consent(home.path, workspace, outside)
        workspace = workspace.trusting(outside)
        say(f"Trusted {counted(len(outside), 'path')}.")
    if not workspace.trusted:
        say("No path leads out of this workspace without your consent.")


def _awaiting(workspace: Workspace) -> dict[str, Path]:
    """Each target that needs consent, with the path that leads there."""
    from hippo.eval.cases.project import DEFAULT_FILE

    found = list_notes(workspace, warn)
    found.admits(workspace, workspace.root / DEFAULT_FILE)
    if memory := folder_named_in(workspace):
        found.admits(workspace, memory)
    return found.outside
