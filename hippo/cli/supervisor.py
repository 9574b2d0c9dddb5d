"""Running a hook so that nothing but its answer reaches the agent: a failure, a hang or a crash is only logged."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress


def supervise(name: str, work: Callable[[], None], seconds: float) -> None:
    """Run `work` in a child process for at most `seconds`, and log any failure, even a crash in native code."""
    child = os.fork()
    if not child:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            signal.setitimer(signal.ITIMER_REAL, seconds)  # the system ends the child, with or without its parent
            work()
        except BaseException as error:
            log(f"{name} failed", error)
        finally:
            os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code:
        log(f"{name} was stopped after {seconds:g} seconds" if code == -signal.SIGALRM else f"{name} crashed ({code})")


def log(what: str, error: BaseException | None = None) -> None:
    with suppress(BaseException):
        from hippo.cli.environment import home_path
        from hippo.hooks.log import describe, log_error
        from hippo.system.times import now

        log_error(home_path(), now(), f"{what}: {describe(error)}" if error else what)
