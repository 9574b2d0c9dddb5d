"""The entry point, which runs a command and turns its exceptions into error messages."""

import atexit
import gc
import io
import os
import sys

from hippo import COMMANDS, NO_HOME, WORK_HOME
from hippo.system.errors import HippoError

# These commands skip typer, which is slow to import, unless their arguments need it.
QUICK = ("recall", "search", "context", "ingest", "sessions", "show", "fix")


def program() -> None:
    """Run `main` as a whole process."""
    try:
        main()
    except SystemExit as leaving:
        if not isinstance(code := leaving.code, int) or code <= 128:
            raise
    else:
        if sys.argv[1:2] in (["recall"], ["search"], ["context"]):
            # Their files are closed and their output is flushed, and unloading the encoder takes 20 ms.
            os._exit(0)
        return
    # A signal has unwound the stack. Had it come while a pool started a thread, Python would wait for that for ever.
    os._exit(code)


def main() -> None:
    # The encoder has threads of its own, and starting a pool for numpy's small products costs more than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # spares the exit a last collection over all of them
    if home := os.environ.get(WORK_HOME):
        if home == NO_HOME:
            sys.exit(0 if sys.argv[1:2] == ["hook"] else "hippo: not available here")
        os.environ["HIPPO_HOME"] = home
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] not in (["--help"], ["-h"]):
        from hippo.cli.supervisor import watch

        watch(_run_hook)
        os._exit(0)  # nothing is left to flush, and the agent need not wait for Python to tidy up
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        _run(sys.argv[1] if len(sys.argv) > 1 else "")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(130)
    except SystemExit as leaving:
        # Typer turns a closed pipe into exit 1, but `hippo recall x | head` has not failed.
        if not isinstance(leaving.__context__, BrokenPipeError):
            raise
    except (HippoError, OSError, MemoryError) as error:
        from hippo.cli.terminal import fail

        for line in _describe(error):
            fail(line)
        sys.exit(1)


def _run_hook() -> None:
    from hippo.cli.hook import run_hook

    run_hook(sys.argv[2:])


def _run(name: str) -> None:
    from importlib import import_module

    from hippo.cli.quick import read_arguments

    try:
        if name in QUICK:
            command = import_module(f"hippo.cli.{name}").command
            values, unread = read_arguments(command, sys.argv[2:])
            if not unread:
                command(**values)
                return
        from hippo.cli.app import build_app

        # Building only the command being run spares it the imports of the others.
        app = build_app([name]) if name in COMMANDS else build_app(COMMANDS, completion=True)
        app(prog_name="hippo")
    finally:
        sys.stdout.flush()  # here, so that a closed pipe is raised where `main` can catch it


def _describe(error: Exception) -> list[str]:
    if isinstance(error, HippoError):
        return [*error.reasons, str(error)]
    if isinstance(error, MemoryError):
        return ["out of memory; nothing was lost, so run it again with more"]
    if isinstance(error, OSError) and error.strerror:
        return [f"{error.filename}: {error.strerror}" if error.filename else error.strerror]
    return [str(error)]
