import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hippo.cli import environment
from hippo.cli.options import Json
from hippo.cli.terminal import confirm, counted, progress_line, say, say_json, tell, warn
from hippo.errors import HippoError

if TYPE_CHECKING:
    from hippo.history import History
    from hippo.history.forgetting import Plan
    from hippo.home import Home

_SESSIONS_LISTED = 20


def command(
    session: Annotated[str | None, typer.Option(metavar="ID", help="A session, with its subagents.")] = None,
    project: Annotated[str | None, typer.Option(metavar="DIR", help="All that was done in or below a folder.")] = None,
    phrase: Annotated[str | None, typer.Option(metavar="TEXT", help="The turns that hold it, in any case.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be removed.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: Json = False,
) -> None:
    """Delete turns for good, and keep them from being ingested again.

    They go from the archive, the indexes, receipts, reports and session records. The agents' own transcripts and
    earlier exports are not touched. Options narrow each other.

    \b
    Examples:
      hippo forget --phrase "the launch code" --dry-run
      hippo forget --session 3f2a --yes
    """
    from hippo.history import open_history
    from hippo.history.forgetting import Target
    from hippo.text.words import well_formed

    given = [value for value in (session, project, phrase) if value is not None]
    if not given or not all(value.strip() for value in given):
        raise HippoError("say what to forget, with --session ID, --project DIR or --phrase TEXT; none may be empty")
    folder = project and os.path.abspath(os.path.expanduser(project))
    target = Target(*(value and well_formed(value) for value in (session, folder, phrase)))
    home = environment.load_home(warn, download=False)
    with open_history(home, fresh=False) as history:
        with progress_line() as progress:
            history.ingest(progress=progress)  # or a turn not yet read would arrive afterwards
        plan = history.plan_forgetting(target)
        asks = bool(plan.titles) and not (yes or dry_run)
        if asks or not as_json:
            (tell if as_json else say)(_preview(history, plan))
        if asks:
            confirm("Remove for good?", "nothing was removed")
        if removes := (asks or yes) and not dry_run:
            roots = _workspace_roots(home, history)
            # Before, since a killed run leaves no record of the phrase; after, for what was written meanwhile.
            with suppress(HippoError, OSError):
                _scrub(home, roots, plan)
            plan = history.forget(plan)
            _scrub(home, roots, plan)
    if as_json:
        sessions = [{"session": name, "turns": count} for name, count in plan.sessions.items()]
        say_json({"removed": removes, "turns": len(plan.turns), "sessions": sessions, "addresses": plan.addresses})
    elif plan.titles:
        say(f"Forgot {counted(len(plan.turns), 'turn')}." if removes else "Nothing was removed: this is a dry run.")
    if removes and plan.turns and project and not (session or phrase):
        tell("To keep its future sessions out too, add the folder to `exclude` in config.toml.")


def _preview(history: "History", plan: "Plan") -> str:
    from hippo.text.words import one_line
    from hippo.times import minute

    if not plan.titles:
        return "Nothing in the archive matches."
    losses = plan.sessions
    lines = [f"To remove: {counted(len(plan.turns), 'turn')} from {counted(len(plan.titles), 'session')}"]
    for name in sorted(plan.titles)[:_SESSIONS_LISTED]:
        session = history.session(name)
        share = f"{losses[name]:,} of {counted(session.turns, 'turn')}" if losses[name] else "only its title"
        lines += [f"  {name}  {minute(session.ended)}  {one_line(session.project)}  {share}"]
        lines += [f"      {one_line(session.title)}"]
    if len(plan.titles) > _SESSIONS_LISTED:
        lines.append(f"  and {len(plan.titles) - _SESSIONS_LISTED:,} more; --dry-run --json lists every address")
    return "\n".join(lines)


def _workspace_roots(home: "Home", history: "History") -> list[Path]:
    """The current workspace, each that a hook or dream has written in, and each that an archived session ran in."""
    from hippo.known_workspaces import known_roots
    from hippo.projects import WORKSPACE_FILE, nearest

    folders = history.folders()
    with suppress(HippoError):  # a damaged list is reported by the scrubbing itself
        folders.update(known_roots(home.path))
    with suppress(HippoError):
        folders.add(str(environment.current_folder()))
    roots = {nearest(folder, WORKSPACE_FILE) for folder in folders if os.path.isabs(folder)}
    return [Path(root) for root in sorted(filter(None, roots))]


def _scrub(home: "Home", roots: list[Path], plan: "Plan") -> None:
    from hippo.context.session_records import scrub_records
    from hippo.dream.scrub import scrub
    from hippo.settings import Workspace

    phrase, problems = plan.target.phrase, []
    # Broken settings must not shield a workspace, so they are not read.
    workspaces = [Workspace(root, root) for root in roots]
    for workspace in workspaces:
        try:
            scrub_records(workspace, set() if phrase else set(plan.sessions), phrase)
        except (HippoError, OSError) as error:
            problems.append(error)
    # Each call also covers every workspace that is on record as having dreamed.
    dreamers = [workspace for workspace in workspaces if (workspace.state / "dream").is_dir()]
    for dreamer in dreamers or (None,):
        scrub(home, dreamer, set(plan.addresses), phrase)
    if problems:
        raise HippoError(f"a session record may still quote what was forgotten: {problems[0]}")
