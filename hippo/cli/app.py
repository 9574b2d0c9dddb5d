"""The commands as a typer application: help, completions, usage errors, and every call that is not a plain one."""

import functools
import inspect
from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperCommand, TyperGroup

from hippo import __version__
from hippo.cli.options import Argument, Option

# The headings of `hippo --help` and of docs/commands.md, each with its commands in order.
COMMAND_GROUPS = {
    "Every day": ("recall", "context", "remember", "review"),
    "Set up": ("setup", "init", "ingest", "hooks", "trust", "doctor"),
    "Look things up": ("search", "sessions", "show", "fix", "served"),
    "Keep the notes true": ("stale", "dream", "learn", "revert"),
    "Measure": ("eval", "case", "label"),
    "Manage the history": ("projects", "sync", "export", "forget", "redact"),
    "Run by agents": ("hook", "mcp"),
}


class _GroupedCommands(TyperGroup):
    """`hippo` itself, whose help lists the commands under the headings of `COMMAND_GROUPS`."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, names in COMMAND_GROUPS.items():
            commands = {name: self.commands[name] for name in names if name in self.commands}
            rows = [(name.ljust(width), command.get_short_help_str(200)) for name, command in commands.items()]
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


class _GroupedOptions(TyperCommand):
    """A command whose help lists each option under its `group`. Typer does that only in its slow, boxed help."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if row := parameter.get_help_record(ctx):
                plain = "Arguments" if parameter.param_type_name == "argument" else "Options"
                groups.setdefault(getattr(parameter, "rich_help_panel", None) or plain, []).append(row)
        for heading, rows in groups.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


def build_app(names: Iterable[str], *, completion: bool = False) -> typer.Typer:
    """An application with the named commands, each from its module in `hippo.cli`."""
    app = typer.Typer(
        name="hippo",
        cls=_GroupedCommands,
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
            app.add_typer(_with_subcommands(module), name=name, **settings)
        else:
            app.command(name, cls=_GroupedOptions, **settings)(_for_typer(module.command))
    return app


def _with_subcommands(module: ModuleType) -> typer.Typer:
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
            return Annotated[kind, typer.Argument(rich_help_panel=argument.group, **argument.settings)]
        case kind, Option() as option:
            return Annotated[kind, typer.Option(*option.flags, rich_help_panel=option.group, **option.settings)]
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
