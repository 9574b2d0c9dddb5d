import re
from typing import Annotated

from hippo.cli import environment
from hippo.cli.filter_options import AgentOption, BranchOption, CommitOption, FileOption, SinceOption, UntilOption
from hippo.cli.options import Here, Json, Option
from hippo.cli.terminal import say_json, styled, tell, warn
from hippo.history import Work, open_history, read_filters
from hippo.history.work.display import format_sessions
from hippo.system.projects import project_of, top_of_checkout
from hippo.system.times import now


def command(
    here: Here = False,
    since: SinceOption = None,
    until: UntilOption = None,
    file: FileOption = None,
    branch: BranchOption = None,
    commit: CommitOption = None,
    agent: AgentOption = None,
    limit: Annotated[int, Option(min=1, max=1 << 31, metavar="N", help="How many sessions.")] = 20,
    subagents: Annotated[bool, Option("--subagents", help="List subagents beside their parents.")] = False,
    as_json: Json = False,
) -> None:
    """List sessions with their titles, the latest first.

    \b
    Examples:
      hippo sessions --here --since yesterday
      hippo sessions --file src/upload.py
      hippo sessions --file src/upload.py:42
      hippo sessions --commit 9f8e7d6
    """
    folder = str(environment.current_folder()) if here or file or commit else ""
    filters = read_filters(now(), project=project_of(folder) if here else None, agent=agent, since=since, until=until)
    with open_history(environment.load_home(warn)) as history:
        sessions = history.sessions(filters, Work(file, branch, commit, folder), limit, subagents=subagents)
    if as_json:
        say_json({"sessions": [listed.summary() for listed in sessions]})
    elif sessions:
        print(format_sessions(sessions, styled))
    elif commit and not top_of_checkout(folder):
        tell("No session matches. A squashed or rebased commit is found only from inside its repository.")
    elif file and re.search(r":\d*[-,]\d+$", file):
        tell("No session matches. To ask about a line, give one number after the colon.")
    elif file and re.search(r":\d+:?$", file):
        tell(
            "No session is known to have written that line. Without its number, --file lists all that edited the file."
        )
    elif any(value is not None for value in (since, until, file, branch, commit, agent)):
        tell("No session matches.")
    else:
        where = " for this project" if here else ""
        tell(f"No sessions are archived{where}: `hippo doctor` says where hippo looks.")
