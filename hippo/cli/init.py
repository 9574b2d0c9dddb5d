import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Option
from hippo.cli.terminal import say, warn
from hippo.history import History, open_history
from hippo.notes.init import init_config, init_workspace, named_targets, passed_over
from hippo.notes.library import open_library
from hippo.notes.listing import give_consent
from hippo.settings.config import Workspace, load_workspace
from hippo.system.errors import HippoError
from hippo.system.projects import WORKSPACE_FILE
from hippo.text.words import counted, first_few

_NAMED = 5


def command(
    notes_dir: Annotated[list[str] | None, Option(metavar="D", help="A folder of notes. Repeatable.")] = None,
    entry_note: Annotated[str, Option(metavar="F", help="The note whose opening every session gets.")] = "",
    add_root: Annotated[
        list[str] | None,
        Option(metavar="DIR", help="A folder of transcripts, besides the agents' own. Repeatable."),
    ] = None,
) -> None:
    """Make this folder a workspace.

    Finds the docs, decision records, rules and skills that are already here, less plans, changelogs and generated
    pages, or starts a folder for notes. Asks nothing and overwrites nothing.

    \b
    Examples:
      hippo init
      hippo init --notes-dir handbook --entry-note handbook/index.md
    """
    root = environment.current_folder()
    home = environment.load_home(warn)
    added = [os.path.abspath(os.path.expanduser(folder)) for folder in add_root or []]
    made = init_workspace(root, notes_dir or [], entry_note)
    if (notes_dir or entry_note) and root / WORKSPACE_FILE not in made:
        warn(f"{WORKSPACE_FILE} is there already and was left as it is; edit notes_dir and entry_note in it")
    configured = init_config(home, [*environment.default_roots(), *added] if added else [])
    if not configured and (absent := [folder for folder in added if folder not in home.config.transcript_roots]):
        warn(f"{home.path / 'config.toml'} was left as it is; add {', '.join(absent)} to its transcript_roots")
    for path in made + configured:
        say(f"Wrote {path.relative_to(root) if path.is_relative_to(root) else path}")
    workspace = load_workspace(root, warn)
    if targets := named_targets(root, notes_dir or [], entry_note):
        give_consent(home.path, workspace, targets)
    with open_library(home, workspace, cached=False, personal=False) as library:
        say(f"This workspace has {counted(len(library.notes), 'note')} in {', '.join(workspace.notes_dir)}.")
    for line in left_out(library.workspace):
        say(line)
    if home.archive.exists():
        # `hippo doctor` explains an archive that cannot be read.
        with suppress(HippoError), open_history(home, fresh=False) as history:
            if hint := to_adopt(history, workspace):
                say(hint)
    say("Next: `hippo setup` connects your agents and reads their history, if that is still to do.")


def left_out(workspace: Workspace) -> Iterator[str]:
    """Sentences that say which of a workspace's pages are not among its notes."""
    if workspace.notes_exclude:
        yield f"Left out, by notes_exclude: {first_few(workspace.notes_exclude, _NAMED)}."
    if unread := passed_over(workspace):
        yield f"Passed over {unread}."


def to_adopt(history: History, workspace: Workspace) -> str:
    """A sentence on the sessions that seem to be this project's from before it moved, or nothing."""
    hint = history.adoption_hint(workspace.project)
    return hint and f"In the archive, {hint}: `hippo projects adopt` joins them to it."
