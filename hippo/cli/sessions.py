import os
from typing import Annotated

import typer

from hippo.cli import environment
from hippo.cli.options import Here, Json
from hippo.cli.terminal import counted, say_json, styled, tell, warn


def command(
    here: Here = False,
    limit: Annotated[int, typer.Option(min=1, max=1 << 31, metavar="N", help="How many sessions.")] = 20,
    subagents: Annotated[bool, typer.Option("--subagents", help="List subagents beside their parents.")] = False,
    as_json: Json = False,
) -> None:
    """List recent sessions with their titles, the latest first.

    \b
    Examples:
      hippo sessions --here
      hippo sessions --limit 100 --json
    """
    from hippo.history import Filters, open_history
    from hippo.history.reading import session_summary
    from hippo.projects import project_of
    from hippo.text.words import one_line
    from hippo.times import minute

    filters = Filters(project=project_of(str(environment.current_folder())) if here else None)
    with open_history(environment.load_home(warn)) as history:
        sessions = history.sessions(filters, limit, subagents=subagents)
        if as_json:
            say_json({"sessions": [session_summary(each, history.resume_command(each)) for each in sessions]})
            return
    for session in sessions:
        place = os.path.basename(session.project) or "-"
        if session.branch:
            place += f" ({session.branch})"
        about = "  ".join([minute(session.ended), session.agent, one_line(place), counted(session.turns, "turn")])
        print(styled(session.id, "cyan"), styled(about, "dim"), sep="  ")
        print(f"    {one_line(session.title)}")
    if not sessions:
        where = " for this project" if here else ""
        tell(f"No sessions are archived{where}: `hippo doctor` says where hippo looks.")
