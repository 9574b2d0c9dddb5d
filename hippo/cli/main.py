"""The entry point, and the one place where failures become words."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from hippo import __version__
from hippo.cli.quick import QUICK, read_arguments
from hippo.errors import HippoError

if TYPE_CHECKING:
    import typer

# Each is a module beside this one, with a function `command` or a Typer `app`.
COMMANDS = (
    "init",
    "ingest",
    "recall",
    "context",
    "search",
    "dream",
    "revert",
    "remember",
    "doctor",
    "hooks",
    "served",
    "hook",
    "mcp",
    "eval",
    "case",
    "sessions",
    "show",
    "export",
    "forget",
)


def build_app(only: str | None = None) -> "typer.Typer":
    """All commands, or just the one being run, which spares every call the imports of the others."""
    import typer

    from hippo.cli import options

    app = typer.Typer(
        name="hippo",
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=only is None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback(invoke_without_command=True)
    def hippo(
        context: typer.Context, version: bool = typer.Option(False, "--version", help="Print the version.")
    ) -> None:
        """Local memory for coding agents: the right notes, searchable history, and the means to measure both."""
        if version:
            print(f"hippo {__version__}")
            raise typer.Exit
        if context.invoked_subcommand is None:
            from hippo.cli.welcome import welcome

            welcome()

    for name in [only] if only else COMMANDS:
        module = import_module(f"hippo.cli.{name}")
        if name in QUICK:  # what their annotations name
            vars(module).update(typer=typer, **{key: it for key, it in vars(options).items() if key.istitle()})
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name, **getattr(module, "SETTINGS", {}))(module.command)
    return app


def main() -> None:
    # The encoder has threads of its own, and starting a pool for numpy's small products costs more than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] not in (["--help"], ["-h"]):
        from hippo.cli.supervisor import run_hook

        run_hook(sys.argv[2:])
        return
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    first = sys.argv[1] if len(sys.argv) > 1 else ""
    try:
        try:
            if first in QUICK:
                _run_quickly(first)
            build_app(first if first in COMMANDS else None)(prog_name="hippo")
        finally:
            sys.stdout.flush()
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

        fail(_describe(error))
        sys.exit(1)


def _run_quickly(name: str) -> None:
    """Returns only if the arguments need typer."""
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    command = import_module(f"hippo.cli.{name}").command
    if (arguments := read_arguments(name, command, sys.argv[2:])) is not None:
        command(**arguments)
        gc.freeze()  # spares the exit a last collection over all that was imported
        sys.exit(0)


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; nothing was lost, so run it again with more"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
