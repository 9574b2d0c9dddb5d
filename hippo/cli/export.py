import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from hippo.cli import environment
from hippo.cli.filter_options import (
    AgentOption,
    BranchOption,
    CommitOption,
    FileOption,
    SessionOption,
    SinceOption,
    UntilOption,
)
from hippo.cli.options import Argument, Here, Option
from hippo.cli.terminal import progress_line, tell, warn
from hippo.history import Filters, History, Work, open_history, read_filters
from hippo.system.errors import HippoError
from hippo.system.files import replacing
from hippo.system.projects import project_of
from hippo.system.times import now
from hippo.text.words import counted, well_formed


def command(
    path: Annotated[Path | None, Argument(metavar="FILE", help="Where to write. By default, stdout.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="The same as FILE.")] = None,
    markdown: Annotated[bool, Option("--markdown", help="Write one conversation for a person to read.")] = False,
    session: SessionOption = None,
    here: Here = False,
    since: SinceOption = None,
    until: UntilOption = None,
    file: FileOption = None,
    branch: BranchOption = None,
    commit: CommitOption = None,
    agent: AgentOption = None,
) -> None:
    """Write the archive as JSONL, which `hippo ingest FILE` reads back with the same addresses.

    The filters choose whole sessions, as in `hippo sessions`.

    \b
    Examples:
      hippo export backup.jsonl
      hippo export --here --since 2w | zstd > recent.jsonl.zst
      hippo export --session 3f2a --markdown upload-bug.md
    """
    if path and output and path != output:
        raise HippoError("give the file once: either FILE or --output")
    target = path or output
    home = environment.load_home(warn)
    if target and os.path.realpath(target).startswith(os.path.realpath(home.archive)):
        raise HippoError(f"{target} is the archive itself; choose another file")
    folder = str(environment.current_folder()) if here or file or commit else ""
    filters = read_filters(now(), project=project_of(folder) if here else None, agent=agent, since=since, until=until)
    with open_history(home, fresh=False) as history:
        try:
            with progress_line() as progress:
                history.ingest(progress=progress)
        except (HippoError, OSError) as error:  # a backup matters most when something is wrong
            warn(f"the newest turns could not be read: {error}")
        chosen = _chosen(history, filters, Work(file, branch, commit, folder), session)
        if session and target and target.suffix.lower() == ".md":
            markdown = True
        if markdown and (chosen is None or len(chosen) != 1):
            raise HippoError(
                "--markdown writes one conversation; name it with --session ID, as `hippo sessions` lists it"
            )
        lines = history.markdown(chosen[0]) if markdown and chosen else history.export(chosen)
        if target is None or str(target) == "-":
            sys.stdout.buffer.writelines(line.encode() for line in lines)
        else:
            _write(target, lines)
            written = counted(history.turn_count, "turn") if chosen is None else counted(len(chosen), "session")
            tell(f"Wrote {written} to {target}.")
        if chosen is None and (hidden := history.count_excluded()):
            tell(f"Left out {counted(hidden, 'archived turn')} that `exclude` covers.")


def _chosen(history: History, filters: Filters, work: Work, session: str | None) -> list[str] | None:
    """The ids of the sessions to export, or None for the whole archive."""
    if session is not None:
        session = history.session(well_formed(session).strip()).id
    elif filters == Filters() and work == Work():
        return None
    found = history.sessions(filters._replace(session=session), work, subagents=False)
    chosen = [listed.session.id for listed in found if session in (None, listed.session.id)]
    if not chosen:
        warn("no session matches")
    return chosen


def _write(target: Path, lines: Iterable[str]) -> None:
    try:
        special = target.exists() and not target.is_file()  # a pipe or device is written to, never replaced
        with target.open("wb") if special else replacing(target) as stream:
            stream.writelines(line.encode() for line in lines)
    except OSError as error:
        raise HippoError(f"{target}: {error.strerror}; the export was not written") from None
