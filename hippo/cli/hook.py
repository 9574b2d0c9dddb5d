from typing import Annotated

import typer

from hippo.cli.supervisor import DEADLINE_SECONDS, run_hook


# This gives the help and the completions. `main` runs the hook itself without typer, whose usage errors exit with 2.
def command(
    agent: Annotated[str, typer.Option(help="claude-code or codex. By default it is told from the event.")] = "",
    deadline: Annotated[
        float, typer.Option(metavar="SECONDS", help="Past this, words alone rank. Five seconds later it gives up.")
    ] = DEADLINE_SECONDS,
) -> None:
    """Answer one agent event, read from stdin.

    The agents run this, once `hippo hooks install` has set them up. It always exits 0; `hippo doctor` shows its errors.

    \b
    Example:
      echo '{"hook_event_name": "SessionStart"}' | hippo hook
    """
    run_hook([f"--agent={agent}", f"--deadline={deadline}"])
