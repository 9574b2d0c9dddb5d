"""Running a hook so that nothing but its answer reaches the agent: a failure, a hang or a crash is only logged.

This module imports almost nothing, as a child process pays again for whatever its parent loaded.
"""

import os
import sys
from collections.abc import Callable

_to_parent: list[int] = []  # in a watched process, the pipe on which it says what it is doing


def watch(work: Callable[[], None]) -> None:
    """Run `work` in a child process, and log any failure, even a crash in native code."""
    try:
        reading, writing = os.pipe()
        if not (child := os.fork()):
            _to_parent.append(writing)
            try:
                work()
            except BaseException as error:
                log("a hook failed", error)
            finally:
                os._exit(0)
        os.close(writing)
        with open(reading, "rb", buffering=0) as said:
            if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
                _log_end(said.read(1000).decode() or "a hook", code)
    except BaseException as error:
        log("a hook failed", error)


def _log_end(said: str, code: int) -> None:
    import signal

    name, _, seconds = said.partition("\n")
    log(f"{name} was stopped after {seconds} seconds" if code == -signal.SIGALRM else f"{name} crashed ({code})")


def supervise(name: str, work: Callable[[], None], seconds: float) -> None:
    """Run `work` silently, for at most `seconds`, in a watched process: this one, if it is one."""
    if not _to_parent:
        watch(lambda: supervise(name, work, seconds))
        return
    import signal

    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        os.write(_to_parent[0], f"{name}\n{seconds:g}".encode())
        signal.setitimer(signal.ITIMER_REAL, seconds)  # the system ends the child, with or without its parent
        work()
    except BaseException as error:
        log(f"{name} failed", error)


def start_detached(*arguments: str) -> None:
    """Start a hippo command in the background, detached from this one's output, since a caller may wait for that."""
    from subprocess import DEVNULL, Popen

    # -P keeps a project's own folder named `hippo` off the import path.
    command = [sys.executable, "-P", "-m", "hippo", *arguments]
    Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def log(what: str, error: BaseException | None = None) -> None:
    from contextlib import suppress

    with suppress(BaseException):
        from hippo.cli.folders import home_path
        from hippo.hooks.log import describe, log_error
        from hippo.system.times import now

        log_error(home_path(), now(), f"{what}: {describe(error)}" if error else what)
