import sys
from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Argument, Json, Option
from hippo.cli.terminal import say, say_json, warn
from hippo.notes.library import open_library
from hippo.settings.config import Workspace
from hippo.system.errors import HippoError
from hippo.system.files import decode
from hippo.system.times import now


def command(
    text: Annotated[str, Argument(help="What to remember, in quotes. `-` reads it from stdin.")],
    title: Annotated[str, Option(metavar="T", help="By default the text's first sentence.")] = "",
    scope: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Make it a rule for these files; '**' for all. Repeatable."),
    ] = None,
    guarded: Annotated[
        list[str] | None,
        Option("--command", metavar="GLOB", help="Stop such a shell command once, with this text. Repeatable."),
    ] = None,
    unless: Annotated[list[str] | None, Option(metavar="GLOB", help="But not such a one. Repeatable.")] = None,
    after: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Nor once such a command has succeeded since the last edit. Repeatable."),
    ] = None,
    repo: Annotated[str, Option(metavar="R", help="In a knowledge base, the repo that it belongs to.")] = "",
    force: Annotated[bool, Option("--force", help="Add it despite a near duplicate, or for a new repo.")] = False,
    personal: Annotated[bool, Option("--personal", help="Keep it in your home, for every workspace.")] = False,
    as_json: Json = False,
) -> None:
    """Add a note or a rule.

    Secrets are redacted. If a note already says much the same, it is named, and nothing is written. If
    one says the opposite, or gives another number, the new note is written and the contradiction is pointed out.

    \b
    Examples:
      hippo remember "Staging is rebuilt from a snapshot every night at 02:00 UTC."
      hippo remember "Never edit a migration that has shipped." --scope 'db/migrations/**'
      hippo remember "Run make lint before you commit." --command 'git commit*' --after 'make lint*'
      hippo remember --personal "Answer me in British English." --scope '**'
    """
    from hippo.notes.remember import remember

    home = environment.load_home(warn)
    if personal:
        home.create()
        nowhere = Workspace(home.path, home.path, notes_dir=())
        workspace = environment.workspace_at(environment.current_folder(), warn) or nowhere
    else:
        workspace = environment.require_workspace(warn)
    if text == "-":
        try:
            text = decode(sys.stdin.buffer.read()).text
        except ValueError as error:
            raise HippoError(f"stdin: {error}") from None
    guard = {"command": guarded, "unless": unless, "after": after}
    redact = home.redactor().redact
    with open_library(home, workspace) as library:
        result = remember(
            library,
            text,
            redact,
            now(),
            title=title,
            scope=scope or [],
            guard=guard,
            repo=repo,
            force=force,
            personal=personal,
        )
    if result.created and result.redacted:
        warn("a secret in it was redacted")
    if as_json:
        say_json(result.summary())
    elif result.created:
        say(f"Wrote {result.path}\n{result.remarks}".rstrip())
    else:
        say(f"Not added: {result.path} ({result.title}) already says much the same. Edit it, or pass --force.")
