import os
from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Argument, Json, Option, Yes
from hippo.cli.terminal import confirm, progress_line, say, say_ahead, say_json, styled, tell, warn
from hippo.history import open_history
from hippo.history.projects.adoption import Orphan
from hippo.history.projects.listing import Usage
from hippo.system.times import minute
from hippo.text.words import counted, one_line

_PATH_CHARS = 1000


def command(as_json: Json = False) -> None:
    """List projects with their folders, the latest first.

    A project is a repository: its clones, worktrees and earlier paths count as one.

    \b
    Examples:
      hippo projects
      hippo projects adopt
    """
    with open_history(environment.load_home(warn, download=False)) as history:
        found = history.projects()
    if as_json:
        say_json({"projects": [project.summary() for project in found]})
        return
    for project in found:
        about = "  ".join([*project.remotes, minute(project.total.ended), _counts(project.total)])
        if list(project.folders) == [project.total.path]:
            print(styled(_path(project.total.path), "cyan"), styled(about + _state(project.total), "dim"), sep="  ")
            continue
        print(styled(_path(project.total.path), "cyan"), styled(about, "dim"), sep="  ")
        for path, usage in project.folders.items():
            print(f"    {_path(path)}", styled(_counts(usage) + _state(usage), "dim"), sep="  ")
    if not found:
        tell("No history is archived yet: `hippo doctor` says where hippo looks.")


def adopt(
    folders: Annotated[
        list[str] | None, Argument(metavar="DIR", help="Only these folders, whatever the evidence.")
    ] = None,
    yes: Yes = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show the folders and the evidence.")] = False,
    undo: Annotated[bool, Option("--undo", help="Let adopted folders stand alone again.")] = False,
    as_json: Json = False,
) -> None:
    """Join other folders to this checkout's project.

    Finds the old worktrees and clones whose turns name this repository's remotes, commits, branches and files. Shows
    that evidence, and asks. A folder that you name may still exist, as a fork does.

    \b
    Examples:
      hippo projects adopt
      hippo projects adopt --yes ~/old/api
      hippo projects adopt --undo ~/old/api
    """
    project = environment.current_project()
    named = [os.path.realpath(os.path.expanduser(folder)) for folder in folders or []]
    with open_history(environment.load_home(warn, download=False), fresh=False) as history:
        if undo:
            adopted = history.adopted_by(project, named)
            if not dry_run:
                history.adopt(adopted, None)
            _report_undone([folder.path for folder in adopted], dry_run=dry_run, as_json=as_json)
            return
        with progress_line() as progress:
            history.ingest(progress=progress)
        orphans = history.orphans(project, named)
        asks = bool(orphans) and not (yes or dry_run)
        if asks or not as_json:
            say_ahead(_preview(orphans, project), as_json)
        if asks:
            confirm("Adopt them?", "nothing was adopted")
        if not dry_run:
            history.adopt([orphan.folder for orphan in orphans], project)
    if as_json:
        listed = [orphan.summary() for orphan in orphans]
        say_json({"project": project, "adopted": bool(orphans) and not dry_run, "folders": listed})
    elif orphans and dry_run:
        say("Nothing was adopted: this is a dry run.")
    elif orphans:
        say(f"Adopted {counted(len(orphans), 'folder')}. `hippo projects adopt --undo` reverses that.")


SUBCOMMANDS = (adopt,)


def _preview(orphans: list[Orphan], project: str) -> str:
    if not orphans:
        return (
            f"Nothing to adopt into {_path(project)}. `hippo projects` lists the folders; name one to adopt it anyway."
        )
    sessions = {session for orphan in orphans for session in orphan.usage.sessions}
    lines = [f"To join to {_path(project)}: {counted(len(sessions), 'session')} in {counted(len(orphans), 'folder')}"]
    for orphan in orphans:
        lines += [f"  {_path(orphan.folder.path)}  {_counts(orphan.usage)}", f"      {one_line(orphan.evidence, 300)}"]
    return "\n".join(lines)


def _report_undone(paths: list[str], *, dry_run: bool, as_json: bool) -> None:
    if as_json:
        say_json({"undone": bool(paths) and not dry_run, "folders": [{"path": path} for path in paths]})
        return
    for path in paths:
        say(f"{_path(path)} {'would stand' if dry_run else 'stands'} alone again.")
    if not paths:
        say("This project has adopted no such folder.")


def _counts(usage: Usage) -> str:
    return f"{counted(len(usage.sessions), 'session')}, {counted(usage.turns, 'turn')}"


def _state(usage: Usage) -> str:
    if usage.excluded:
        return "  (excluded)"
    if usage.adopted:
        return "  (adopted)"
    return "" if os.path.isdir(usage.path) else "  (not on this machine)"


def _path(path: str) -> str:
    return one_line(path, _PATH_CHARS) or "(no folder)"
