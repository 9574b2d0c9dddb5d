"""The commands as a typer application: help, completions, usage errors, and every call that is not a plain one."""

import functools
import inspect
from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any, get_args

import typer

from hippo import __version__
from hippo.cli.options import Argument, Option


def build_app(names: Iterable[str], *, completion: bool = False) -> typer.Typer:
    app = typer.Typer(
        name="hippo",
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=completion,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(invoke_without_command=True)(_hippo)
    for name in names:
        module = import_module(f"hippo.cli.{name}")
        settings = getattr(module, "SETTINGS", {})
        if hasattr(module, "SUBCOMMANDS"):
            app.add_typer(_group(module), name=name, **settings)
        else:
            app.command(name, **settings)(_for_typer(module.command))
    return app


def _group(module: ModuleType) -> typer.Typer:
    group = typer.Typer(rich_markup_mode=None)
    if hasattr(module, "command"):
        group.callback(invoke_without_command=True)(_for_typer(module.command))
    for command in module.SUBCOMMANDS:
        group.command()(_for_typer(command))
    return group


def _for_typer(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with the options that `cli/options.py` declares turned into typer's own."""

    @functools.wraps(command)
    def call(context: typer.Context, **values: Any) -> None:
        if not context.invoked_subcommand:  # typer runs a group's own command before its subcommands too
            command(**values)

    signature = inspect.signature(command)
    parameters = [each.replace(annotation=_translated(each.annotation)) for each in signature.parameters.values()]
    parameters.append(inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context))
    vars(call)["__signature__"] = signature.replace(parameters=parameters)
    call.__annotations__ = {each.name: each.annotation for each in parameters}
    return call


def _translated(hint: Any) -> Any:
    match get_args(hint):
        case kind, Argument() as argument:
            return Annotated[kind, typer.Argument(**argument.settings)]
        case kind, Option() as option:
            return Annotated[kind, typer.Option(*option.flags, **option.settings)]
    return hint


def _hippo(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Local memory for coding agents: the right notes, searchable history, and the means to measure both."""
    if version:
        print(f"hippo {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        from hippo.cli.welcome import welcome

        welcome()
