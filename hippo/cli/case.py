import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hippo.cli import environment
from hippo.cli.options import Repo
from hippo.cli.terminal import say, warn
from hippo.errors import HippoError

if TYPE_CHECKING:
    from hippo.context.session_records import Event, Record


def command(
    expect: Annotated[list[str], typer.Option(metavar="ID", help="A rule that should be served. Takes several.")],
    more_expected: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    task: Annotated[str | None, typer.Option(metavar="T", help="What was asked.")] = None,
    path: Annotated[list[str] | None, typer.Option(metavar="P", help="A file being touched. Repeatable.")] = None,
    repo: Repo = None,
    name: Annotated[str, typer.Option(metavar="N", help="What reports call the case.")] = "",
    file: Annotated[Path | None, typer.Option(metavar="F", help="By default eval/selection.yaml.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Take the task or paths a hook recorded.")] = None,
    event: Annotated[int | None, typer.Option(metavar="N", help="Which event of it; by default the last.")] = None,
) -> None:
    """Add a case that went wrong to your cases file.

    With neither a task nor a path, the case is a session with no files.

    \b
    Examples:
      hippo case --path src/api/upload.py --expect upload-limits retries
      hippo case --session 3f2a --event 4 --expect upload-limits
    """
    from hippo.cli.eval import workspace_of
    from hippo.context.block import relative_path
    from hippo.context.session_records import find_record
    from hippo.eval.append import append_case, as_lines, checked
    from hippo.eval.cases import DEFAULT_FILE, Project
    from hippo.eval.checks import Checks
    from hippo.eval.run import homeless
    from hippo.models.local import Models
    from hippo.notes.library import open_library
    from hippo.text.words import well_formed

    workspace, here = workspace_of(file) if file else environment.require_workspace(warn), environment.current_folder()
    base = here if here.is_relative_to(workspace.checkout) else workspace.checkout
    paths = [relative_path(written, workspace, base) for written in path or []]
    if session is not None:
        if task or paths:
            raise HippoError("--session takes the task or paths from its record; drop --task and --path")
        recorded = _event(find_record(workspace, session, warn), event)
        task, paths, repo = recorded.prompt, recorded.paths, recorded.repo if repo is None else repo
    elif event is not None:
        raise HippoError("--event needs --session; `hippo served --list` lists the sessions")
    texts = {"name": name, "repo": workspace.repo if repo is None else repo, "task": task or ""}
    entry: dict[str, object] = {key: well_formed(text).strip() for key, text in texts.items() if text.strip()}
    if paths or "task" not in entry:
        entry["paths"] = paths
    home = homeless(Models(environment.downloads(allowed=False), warn, "", ""), warn)
    with open_library(home, workspace, cached=False) as library:
        entry = checked({**entry, "expect": [*expect, *(more_expected or [])]}, Project(library, Checks(warn)))
    if not file:
        workspace.resolve(DEFAULT_FILE)
    target = file or Path(os.path.relpath(workspace.root / DEFAULT_FILE, here))
    say(f"Added to {target}:" if append_case(target, entry) else f"{target} has this case already:")
    say("\n".join(as_lines(entry)))


def _event(record: "Record", number: int | None) -> "Event":
    events = [event for event in record.events if number in (None, event.number)]
    if not events:
        which = "events" if number is None else f"event {number}"
        raise HippoError(f"the record of {record.id} has no {which}; `hippo served {record.id}` shows what it has")
    return events[-1]
