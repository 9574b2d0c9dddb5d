import re
from typing import Annotated

from hippo.cli import environment
from hippo.cli.filter_options import AgentOption, RoleOption, SessionOption, SinceOption, UntilOption
from hippo.cli.options import Argument, Here, Json, Option, Words
from hippo.cli.terminal import say_json, styled, tell, warn
from hippo.history import WEAK, open_history, read_filters
from hippo.system.errors import HippoError
from hippo.system.times import now

# A query may itself look like an option: `hippo recall --force-with-lease`.
SETTINGS = {"context_settings": {"ignore_unknown_options": True, "help_option_names": ["--help"]}}


def command(
    query: Annotated[list[str], Argument(help="Exact words, or what it was about.")],
    limit: Annotated[int, Option(min=1, metavar="N", help="How many hits.")] = 20,
    words: Words = False,
    here: Here = False,
    agent: AgentOption = None,
    role: RoleOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    session: SessionOption = None,
    as_json: Json = False,
) -> None:
    """Find the turn where something was said or done.

    \b
    Examples:
      hippo recall "ECONNRESET in upload_chunk"
      hippo recall --here --since 2w why did we drop the queue
    """
    if len(query) > 1 and (flag := next((word for word in query if re.fullmatch(r"--[\w=-]+", word)), None)):
        raise HippoError(f"recall has no option {flag}; see `hippo recall --help`, or put the whole query in quotes")
    text = " ".join(query)
    project = environment.current_project() if here else None
    filters = read_filters(now(), project=project, agent=agent, role=role, since=since, until=until, session=session)
    with open_history(environment.load_home(warn)) as history:
        if as_json:
            say_json(history.recall(text, limit=limit, filters=filters, words=words).summary())
        elif lines := history.recall_lines(text, limit=limit, filters=filters, words=words, styled=styled):
            print("\n".join(lines))
        elif history.last_id:
            tell(f"No hits. {WEAK}")
        else:
            tell("No history is archived yet: `hippo doctor` says where hippo looks.")
