"""`hippo hook`. Whatever happens it exits 0, in time, having printed a whole answer or nothing."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from hippo.cli.options import Option
from hippo.cli.quick import read_arguments
from hippo.cli.supervisor import log, start_detached, supervise
from hippo.system.errors import HippoError, ignore_warning
from hippo.system.times import now

if TYPE_CHECKING:
    from hippo.settings.home import Home

_MAX_DEADLINE_SECONDS = 600.0
_GRACE_SECONDS = 5.0
_UPKEEP_LIMIT_SECONDS = 300.0
_FILLING_LIMIT_SECONDS = 3600.0


def command(
    agent: Annotated[str, Option(help="The agent that sends the event. By default it is told from the event.")] = "",
    deadline: Annotated[
        float, Option(metavar="SECONDS", help="Past this, words alone rank. Five seconds later it gives up.")
    ] = 3.0,
    upkeep: Annotated[str, Option(hidden=True)] = "",
    fill: Annotated[str, Option(hidden=True)] = "",
) -> None:
    """Answer one agent event, read from stdin.

    The agents run this, once `hippo setup` has installed it. It always exits 0; `hippo doctor` shows its errors.

    \b
    Example:
      echo '{"hook_event_name": "SessionStart"}' | hippo hook
    """
    if upkeep:
        supervise("the ingest after a turn", lambda: _in_background(upkeep, fill=False), _UPKEEP_LIMIT_SECONDS)
    elif fill:
        supervise("filling the note cache", lambda: _in_background(fill, fill=True), _FILLING_LIMIT_SECONDS)
    elif os.isatty(0):
        print("hippo hook reads an agent's event from stdin; to set it up, see `hippo hooks --help`", file=sys.stderr)
    else:
        seconds = min(deadline, _MAX_DEADLINE_SECONDS)
        until = time.monotonic() + seconds
        supervise("a hook", lambda: _answer(agent, until), seconds + _GRACE_SECONDS)


def run_hook(arguments: list[str]) -> None:
    """Run `hippo hook` without typer, whose usage errors exit with 2, which tells an agent to block the prompt."""
    if os.environ.get("HIPPO_MODEL_CHILD"):  # an agent that hippo itself started as its model
        return
    values, unread = read_arguments(command, arguments)
    for argument in unread:
        log(f"a hook ignored the argument {argument!r}")
    command(**values)


def _answer(agent: str, deadline: float) -> None:
    import json

    from hippo.agents.agent import BEFORE_TOOL, END_EVENTS, TOOL_EVENTS
    from hippo.agents.table import AGENTS
    from hippo.cli.folders import home_path
    from hippo.hooks.guard import Guards
    from hippo.hooks.payload import read_payload
    from hippo.hooks.settled import may_be_behind

    if agent and agent not in AGENTS:
        log(f"a hook ignored the argument {f'--agent {agent}'!r}")
        agent = ""
    payload = read_payload(sys.stdin.buffer.read(), agent, os.environ)
    if payload.event in END_EVENTS:
        start_detached("hook", "--upkeep", str(payload.folder))
    home = home_path()
    guards = Guards(home, payload, _home)
    try:
        if reason := guards.follow():
            print(json.dumps(payload.agent.stop(reason)), flush=True)
    except (HippoError, OSError) as error:
        log("the rules that guard commands were not followed", error)
    if payload.event == BEFORE_TOOL and payload.action.command:
        return  # its files' rules come afterwards, when every agent takes text
    if payload.event in TOOL_EVENTS and not (payload.files or payload.seems_failed or may_be_behind(home, payload)):
        return  # most shell commands name no file, and need not wait for the imports below
    from hippo.hooks.conversation import respond

    payload = payload._replace(is_asked=lambda: guards.is_asked(os.environ))

    def deliver(text: str) -> None:
        print(json.dumps(payload.agent.reply(payload.event, text)), flush=True)

    respond(_home(), payload, now(), deadline, lambda at: start_detached("hook", "--fill", str(at)), deliver)


def _in_background(folder: str, *, fill: bool) -> None:
    from hippo.hooks.upkeep import fill_cache, keep_up

    os.nice(10)
    if fill:
        fill_cache(_home(), Path(folder))
    else:
        keep_up(_home(), Path(folder), now())


def _home() -> "Home":
    """Load the home without warnings, which would fill the log on every prompt. `hippo doctor` reports them."""
    from hippo.cli.environment import load_home

    return load_home(ignore_warning, download=False)
