"""`hippo hook` as a process. Whatever happens it exits 0, in time, having printed a whole answer or nothing."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hippo.hooks.payload import Payload

DEADLINE_SECONDS = 3.0
GRACE_SECONDS = 5.0
_UPKEEP_LIMIT_SECONDS = 300.0
_UPKEEP = "--upkeep"


def run_hook(arguments: list[str]) -> None:
    if os.environ.get("HIPPO_MODEL_CHILD"):  # an agent that hippo itself started as its model
        return
    try:
        if len(arguments) == 2 and arguments[0] == _UPKEEP:
            _supervise("the ingest after a turn", lambda: _keep_up(arguments[1]), _UPKEEP_LIMIT_SECONDS)
        elif os.isatty(0):
            print(
                "hippo hook reads an agent's event from stdin; to set it up, see `hippo hooks --help`", file=sys.stderr
            )
        else:
            agent, seconds = _options(arguments)
            deadline = time.monotonic() + seconds
            _supervise("a hook", lambda: _answer(agent, deadline), seconds + GRACE_SECONDS)
    except BaseException as error:
        _log("a hook failed", error)


def _options(arguments: list[str]) -> tuple[str, float]:
    """What is not understood is logged and passed over."""
    agent, seconds = "", DEADLINE_SECONDS
    words = (word for argument in arguments for word in argument.split("=", 1))
    for word in words:
        value = next(words, "") if word in ("--agent", "--deadline") else ""
        if word == "--agent" and value in ("", "claude-code", "codex"):
            agent = value
        elif word == "--deadline" and value.replace(".", "", 1).isdecimal():
            seconds = min(float(value), 600)
        else:
            _log(f"a hook ignored the argument {f'{word} {value}'.strip()!r}")
    return agent, seconds


def _supervise(name: str, work: Callable[[], None], seconds: float) -> None:
    """The work runs in a child, so that even a hang or a crash in native code ends quietly."""
    child = os.fork()
    if not child:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            signal.setitimer(signal.ITIMER_REAL, seconds)  # the system ends the child, with or without its parent
            work()
        except BaseException as error:
            _log(f"{name} failed", error)
        finally:
            os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code:
        _log(f"{name} was stopped after {seconds:g} seconds" if code == -signal.SIGALRM else f"{name} crashed ({code})")


def _answer(agent: str, deadline: float) -> None:
    import json

    from hippo.hooks.payload import END_EVENTS, TOOL_EVENTS, read_payload

    payload = read_payload(sys.stdin.buffer.read(), agent)
    if payload.event in END_EVENTS:
        _start_upkeep(payload)
    if payload.event in TOOL_EVENTS:
        from hippo.hooks.touched import files_of_call

        # Most shell commands name no file, and need not wait for the imports below.
        if not files_of_call(payload.tool, payload.tool_input, payload.folder):
            return
    from hippo.settings import find_workspace

    if not (workspace := find_workspace(payload.folder, _ignore)):
        return
    if payload.event in END_EVENTS:
        from hippo.context.session_records import mark_ended

        mark_ended(workspace, payload.session, _now())
        return
    from hippo.cli.environment import load_home
    from hippo.hooks.answer import serve

    if text := serve(load_home(_ignore, download=False), workspace, payload, _now(), deadline):
        output = {"hookSpecificOutput": {"hookEventName": payload.event, "additionalContext": text}}
        print(json.dumps(output), flush=True)


def _start_upkeep(payload: "Payload") -> None:
    from subprocess import DEVNULL, Popen

    # -P keeps a project's own folder named `hippo` off the import path.
    command = [sys.executable, "-P", "-m", "hippo", "hook", _UPKEEP, str(payload.folder)]
    Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def _keep_up(folder: str) -> None:
    from pathlib import Path

    from hippo.cli.environment import load_home
    from hippo.hooks.upkeep import keep_up

    os.nice(10)
    keep_up(load_home(_ignore, download=False), Path(folder), _now())


def _ignore(warning: str) -> None:
    """Warnings would fill the log on every prompt, and `hippo doctor` finds their causes by itself."""


def _now() -> int:
    return int(time.time() * 1000)


def _log(what: str, error: BaseException | None = None) -> None:
    with suppress(BaseException):
        from hippo.cli.environment import home_path
        from hippo.hooks.log import describe, log_error

        log_error(home_path(), _now(), f"{what}: {describe(error)}" if error else what)
