import os
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from hippo.cli import environment
from hippo.cli.model_runs import show_plan, show_run
from hippo.cli.options import Json, Option
from hippo.cli.terminal import say, say_diff, warn
from hippo.system import times
from hippo.text.words import counted, one_line

if TYPE_CHECKING:
    from hippo.dream.report import Dream


def command(
    since: Annotated[str | None, Option(metavar="WHEN", help="Pass over the turns before a date or an age.")] = None,
    note: Annotated[list[str] | None, Option(metavar="PATH", help="Check this note or folder. Repeatable.")] = None,
    plan: Annotated[bool, Option("--plan", help="Print the cost and the sections, and call no model.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Write no note. What is found waits in `hippo review`.")] = False,
    as_json: Json = False,
) -> None:
    """Correct notes that the code, its git history or past sessions show to be stale.

    The model_command of config.toml reads the notes, with the turns that bear on them, and asks for the tracked files
    and searches that it needs. hippo checks each proposal, another call reviews it, and each change gets a receipt
    for `hippo revert`. Removals and rewrites wait in `hippo review`. A later run checks only what has changed or was
    not settled; --note checks a note again whatever its state.

    \b
    Examples:
      hippo dream --plan
      hippo dream --note CLAUDE.md --since 2w --dry-run
      hippo dream
    """
    from hippo.dream.plan import DreamScope, notes_named, plan_dream
    from hippo.dream.run import run_dream
    from hippo.history import read_filters

    workspace = environment.require_workspace(warn)
    home, ask = environment.load_home_and_model(warn)
    notes = notes_named(home, workspace, note, environment.current_folder()) if note else frozenset[str]()
    now = times.now()
    scope = DreamScope(now, read_filters(now, since=since).since or 0, notes)
    if plan:
        with ExitStack() as stack:
            planning = partial(plan_dream, home, workspace, scope)
            show_plan(lambda progress: stack.enter_context(planning(progress=progress)), _say_plan, as_json)
    else:
        show_run(partial(run_dream, home, workspace, scope, ask=ask, dry_run=dry_run), _say_dream, as_json)


def _say_plan(plan: dict[str, Any]) -> None:
    if not plan["calls"]:
        say("No section needs checking: 0 calls, 0 tokens.")
        return
    likely, least = (
        f"{counted(cost['calls'], 'call')} and {cost['tokens']:,} tokens" for cost in (plan["likely"], plan)
    )
    say(f"About {likely} for {counted(len(plan['sections']), 'section')}; {least} before any look or review.")
    if plan["carried"]:
        say(f"The caps on one run leave {counted(plan['carried'], 'claim')} for later runs.")
    for section in plan["sections"]:
        say(f"{section['note']}:{section['line']}  {one_line(section['heading'], 60)}  ({one_line(section['why'])})")


def _say_dream(dream: "Dream") -> None:
    for change in dream.changes:
        say_diff(change.diff)
        say(f"Evidence: {', '.join(dict.fromkeys(cited.source for cited in change.proposal.evidence))}")
        say(f"Undo: hippo revert {change.receipt}\n" if change.receipt else "")
    turns = counted(dream.turns, "new turn")
    if dream.calls or dream.outcomes:
        evidence = f"the code and {turns}" if dream.files_shown else turns
        say(f"{counted(dream.notes, 'note')} against {evidence}: {dream.tally}.")
    elif not (dream.failure or dream.given_up):
        say(f"Nothing to check: {turns}, and no new evidence on any note.")
    if dream.given_up:
        notes = one_line(", ".join(dream.given_up), 300)
        say(f"Several dreams have not settled {notes}: edit what `hippo stale` lists, or try again with --note.")
    if waiting := sum(bool(outcome.item) for outcome in dream.outcomes):
        say(f"Run `hippo review` to decide on {counted(waiting, 'change')}.")
    if dream.carried and not dream.failure:
        say("Run `hippo dream` again for what is carried.")
    elif dream.unsettled and not dream.failure:
        say(f"Run `hippo dream` again for {counted(dream.unsettled, 'section')} that this run did not settle.")
    say(f"Report: {os.path.relpath(dream.file or '.')}")
