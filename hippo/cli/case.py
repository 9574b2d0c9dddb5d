from pathlib import Path
from typing import Annotated

import typer

from hippo.agents.turn import Turn
from hippo.cli import environment
from hippo.cli.options import Argument, Option, Repo
from hippo.cli.prompt_words import Words, may_store
from hippo.cli.terminal import say, warn
from hippo.context.relative_paths import relative_path
from hippo.context.session_records import Event, SessionRecord, as_shown, find_record
from hippo.history import open_history
from hippo.models.local import Models
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.text.words import well_formed


def command(
    arguments: Annotated[
        list[str] | None, Argument(metavar="ADDRESS", help="An archived prompt, as SESSION:ORDINAL.")
    ] = None,
    expect: Annotated[
        list[str] | None, Option(metavar="ID", help="A rule, or NOTE#HEADING, to be served. Takes several.")
    ] = None,
    acceptable: Annotated[list[str] | None, Option(metavar="ID", help="One that would do no harm. Repeatable.")] = None,
    nothing: Annotated[bool, Option("--nothing", help="No note is needed.")] = False,
    task: Annotated[str | None, Option(metavar="T", help="What was asked.")] = None,
    path: Annotated[list[str] | None, Option(metavar="P", help="A file being touched. Repeatable.")] = None,
    repo: Repo = None,
    name: Annotated[str, Option(metavar="N", help="What reports call the case.")] = "",
    file: Annotated[Path | None, Option(metavar="F", help="By default eval/selection.yaml.")] = None,
    session: Annotated[str | None, Option(metavar="ID", help="Take the task or paths a hook recorded.")] = None,
    event: Annotated[int | None, Option(metavar="N", help="Which event of it; by default the last.")] = None,
    words: Words = None,
) -> None:
    """Add a case that went wrong to your cases file.

    An address keeps the prompt's words out of the file, unless you agree to store them. CI needs them.
    With no address, task or path, the case is a session with no files.

    \b
    Examples:
      hippo case 3f2a:14 --expect "docs/uploads.md#Size limits"
      hippo case 3f2a:20 --nothing --store-words
      hippo case --path src/api/upload.py --expect upload-limits retries
      hippo case --session 3f2a --event 4 --expect upload-limits
    """
    from hippo.eval.cases.answer_key import ADDRESS
    from hippo.eval.cases.project import default_file

    addresses = [word for word in arguments or [] if ADDRESS.fullmatch(word) and "#" not in word]
    expected = [*(expect or []), *(word for word in arguments or [] if word not in addresses)]
    if not (expect or nothing or acceptable) or (nothing and expected):
        raise typer.BadParameter("give either what should be served, or --nothing", param_hint="--expect")
    if len(addresses) > 1 or (addresses and session is not None):
        raise HippoError("a case is one prompt; give one address, or --session")
    workspace = environment.workspace_of(file, warn)
    here = environment.current_folder()
    base = here if here.is_relative_to(workspace.checkout) else workspace.checkout
    paths = [relative_path(written, workspace, base) for written in path or []]
    if session is not None:
        if task or paths:
            raise HippoError("--session takes the task or paths from its record; drop --task and --path")
        home = environment.load_home(warn, download=False)
        (record,) = as_shown([find_record(workspace, session, warn)], home, workspace)
        recorded = _event(record, event)
        task = recorded.prompt
        paths = recorded.paths
        repo = recorded.repo if repo is None else repo
    elif event is not None:
        raise HippoError("--event needs --session; `hippo served --list` lists the sessions")
    texts = {"name": name, "repo": workspace.repo if repo is None else repo, "task": task or ""}
    entry: dict[str, object] = {key: well_formed(text).strip() for key, text in texts.items() if text.strip()}
    archived = ""
    if addresses:
        home = environment.load_home(warn, download=False)
        turn = _prompt_at(home, addresses[0])
        entry["turn"] = turn.address
        archived = "" if "task" in entry else home.redactor().redact(turn.text).strip()
    if paths or not entry.keys() & {"task", "turn"}:
        entry["paths"] = paths
    entry["expect"] = expected
    if acceptable:
        entry["acceptable"] = acceptable
    entry = _checked(entry, workspace)
    target = file or default_file(workspace, here)
    if archived and may_store({str(entry["turn"]): archived}, target, words):
        entry["task"] = archived
    _add(entry, target)


def _checked(entry: dict[str, object], workspace: Workspace) -> dict[str, object]:
    from hippo.eval.cases.project import ProjectKey
    from hippo.eval.sandbox import homeless
    from hippo.eval.suites.context import checked_entry
    from hippo.notes.library import open_library

    home = homeless(Models(environment.downloads(allowed=False), warn, "", ""), warn)
    with open_library(home, workspace, cached=False) as library:
        return checked_entry(entry, ProjectKey(library))


def _add(entry: dict[str, object], target: Path) -> None:
    from hippo.eval.cases.yaml_file import append_case, as_yaml, cases_for_turn

    say(f"Added to {target}:" if append_case(target, entry) else f"{target} has this case already:")
    say(as_yaml(entry))
    if "turn" in entry and cases_for_turn(target, entry["turn"]) > 1:
        warn(f"{target} has another case for {entry['turn']}, and both are scored; delete the one that is wrong")


def _prompt_at(home: Home, address: str) -> Turn:
    """The typed prompt at an address. The start of its session's id is enough."""
    from hippo.eval.conversations import is_typed

    with open_history(home) as history:
        (turn,) = history.read(address, around=0, page=1).turns
    if not is_typed(turn):
        raise HippoError(f"{turn.address} is not a prompt that you typed; `hippo recall --role user` finds those")
    return turn


def _event(record: SessionRecord, number: int | None) -> Event:
    events = [event for event in record.events if number in (None, event.number)]
    if not events:
        which = "events" if number is None else f"event {number}"
        raise HippoError(f"the record of {record.id} has no {which}; `hippo served {record.id}` shows what it has")
    return events[-1]
