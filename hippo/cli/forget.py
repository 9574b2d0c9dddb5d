import os
from contextlib import suppress
from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Json, Option, Yes
from hippo.cli.terminal import confirm, progress_line, say, say_ahead, say_json, tell, warn
from hippo.history import History, open_history
from hippo.history.forgetting import ForgetPlan, Target
from hippo.redact.markers import Markers
from hippo.system.errors import HippoError
from hippo.system.times import minute
from hippo.text.words import counted, one_line, well_formed

_SESSIONS_LISTED = 20


def command(
    session: Annotated[str | None, Option(metavar="ID", help="A session, with its subagents.")] = None,
    project: Annotated[str | None, Option(metavar="DIR", help="All that was done in or below a folder.")] = None,
    phrase: Annotated[str | None, Option(metavar="TEXT", help="The turns that hold it, in any case.")] = None,
    lift: Annotated[bool, Option("--lift", help="End the ban on --phrase, or on every phrase.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would be removed.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Delete turns for good, and keep them from being ingested again.

    They go from the archive, the indexes, and every record, receipt, report and cache that quotes them. The agents'
    own transcripts, your notes and earlier exports are not touched. Options narrow each other.

    A phrase is also banned: later turns are archived with it blanked out.

    \b
    Examples:
      hippo forget --phrase "the launch code" --dry-run
      hippo forget --session 3f2a --yes
      hippo forget --phrase "the launch code" --lift
    """
    from hippo.forget.stores import forget_everywhere, known_workspaces, recorded_sessions
    from hippo.sync.run import has_synced

    if lift:
        if session or project or dry_run:
            raise HippoError("--lift goes with --phrase alone, or with nothing to end every ban")
        _lift(phrase, yes, as_json)
        return
    given = [value for value in (session, project, phrase) if value is not None]
    if not given or not all(value.strip() for value in given):
        raise HippoError("say what to forget, with --session ID, --project DIR or --phrase TEXT; none may be empty")
    folder = project and os.path.abspath(os.path.expanduser(project))
    session, folder, phrase = (value and well_formed(value) for value in (session, folder, phrase))
    here = None
    with suppress(HippoError):
        here = environment.current_folder()
    with open_history(environment.load_home(warn, download=False), fresh=False) as history:
        with progress_line() as progress:
            history.ingest(progress=progress)  # or a turn not yet read would arrive afterwards
        recorded = recorded_sessions(known_workspaces(history, here)) if session else {}
        plan = history.plan_forgetting(Target(session, folder, phrase, recorded))
        is_excluded = history.count_excluded(list(plan.turns)) == len(plan.turns)
        asks = not (plan.is_empty or yes or dry_run)
        if asks or not as_json or plan.joined_folders:
            say_ahead(_preview(history, plan), as_json)
        if asks:
            confirm("Remove for good?", "nothing was removed")
        removes = (asks or yes) and not dry_run
        if removes:
            plan = forget_everywhere(history, plan, here)
        named_folders = sorted(filter(plan.forgotten().has_phrase, history.folders()))
        syncs = has_synced(history.home)
    if as_json:
        say_json({"removed": removes, **plan.summary()})
    elif not plan.is_empty:
        say(f"Forgot {counted(len(plan.turns), 'turn')}." if removes else "Nothing was removed: this is a dry run.")
    elif not removes:
        tell("With --yes, it is cleared from session records, reports and caches all the same.")
    if removes and plan.bans and not as_json:
        say("In later turns the phrase is blanked out, until you run this again with --lift.")
    if removes and named_folders:
        tell(f"It also names the folder {named_folders[0]}, where sessions ran; `hippo forget --project` takes those.")
    if removes and plan.whole_folder and not is_excluded:
        tell("To keep its future sessions out too, add the folder to `exclude` in config.toml.")
    if removes and syncs and (plan.bans or not plan.is_empty):
        tell("It goes from the sync folder and your other machines once each has run `hippo sync`.")


def _lift(phrase: str | None, yes: bool, as_json: bool) -> None:
    with open_history(environment.load_home(warn, download=False), fresh=False) as history:
        bans = [ban for ban in history.markers().bans if phrase is None or ban.is_of(well_formed(phrase))]
        if phrase is not None and not bans:
            raise HippoError("that phrase is not banned; give it as you did before, or leave it out to end every ban")
        if bans and phrase is None and not yes:
            confirm(f"End {counted(len(bans), 'ban')}?", "nothing was lifted")
        history.forget(history.plan_forgetting(Markers(lifted={ban.id for ban in bans})))
    if as_json:
        say_json({"lifted": len(bans)})
    else:
        say(f"Lifted {counted(len(bans), 'ban')}. The turns that were forgotten stay gone.")


def _preview(history: History, plan: ForgetPlan) -> str:
    if plan.is_empty:
        return "Nothing in the archive matches."
    losses = plan.sessions
    names = sorted({*plan.titles, *plan.closed})
    lines = [f"To remove: {counted(len(plan.turns), 'turn')} from {counted(len(names), 'session')}"]
    archived = history.last_ordinals()
    for name in names[:_SESSIONS_LISTED]:
        losing = [turn_id for turn_id, (session, _) in plan.turns.items() if session == name]
        if hidden := history.count_excluded(losing):
            lines.append(f"  {name}  {counted(hidden, 'turn')} that `exclude` hides, of {losses[name]:,} to go")
        elif name not in archived:
            lines.append(f"  {name}  no turn of it is archived")
        else:
            session = history.session(name)
            share = f"{losses[name]:,} of {counted(session.turns, 'turn')}" if losses[name] else "only its title"
            lines += [f"  {name}  {minute(session.ended)}  {one_line(session.project)}  {share}"]
            lines += [f"      {one_line(session.title)}"]
    if len(names) > _SESSIONS_LISTED:
        lines.append(f"  and {len(names) - _SESSIONS_LISTED:,} more; --dry-run --json lists every address")
    if plan.branches:
        lines.append("  and the name of each branch that holds it")
    if plan.joined_folders:
        lines.append("These other folders are part of the same project, so their turns are among those:")
        lines += [f"  {one_line(path, 1000)}  {counted(plan.folders[path], 'turn')}" for path in plan.joined_folders]
    return "\n".join(lines)
