import os
import signal
import time
from typing import Annotated

import typer

from hippo.cli import environment
from hippo.cli.options import Json
from hippo.cli.terminal import counted, progress_line, say, say_diff, say_json, warn
from hippo.errors import HippoError


def command(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Write no note. What is found waits in `hippo review`.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Correct notes that recent sessions show to be stale.

    Notes and the turns that bear on them go to the model_command of config.toml. Code checks each proposal, a second
    call reviews it, and each change gets a receipt for `hippo revert`.

    \b
    Examples:
      hippo dream --dry-run
      hippo dream
    """
    from hippo.dream.run import run_dream
    from hippo.models.command import command_asker

    workspace = environment.require_workspace(warn)
    ask_environment = dict(os.environ)
    home = environment.load_home(warn)
    # The model runs in a session of its own, so it would outlive a signal that hippo did not catch.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    with progress_line() as progress:
        ask, now = command_asker(home.config, ask_environment), int(time.time() * 1000)
        dream = run_dream(home, workspace, now=now, ask=ask, dry_run=dry_run, progress=progress)
    if as_json:
        say_json(dream.summary())
    else:
        for change in dream.changes:
            say_diff(change.diff)
            say(f"Evidence: {', '.join(dict.fromkeys(cited.turn for cited in change.proposal.evidence))}")
            say(f"Undo: hippo revert {change.receipt}\n" if change.receipt else "")
        if dream.calls or dream.outcomes:
            say(f"{counted(dream.notes, 'note')} against {counted(dream.turns, 'new turn')}: {dream.tally}.")
        elif not dream.failure:
            say(f"Nothing to check: {counted(dream.turns, 'new turn')}, and no evidence on any note.")
        if dream.carried and not (dream.failure or dry_run):
            say("Run `hippo dream` again for what is carried.")
        say(f"Report: {os.path.relpath(dream.file or '.')}")
    if dream.failure:
        raise HippoError(dream.failure)
