import re
from typing import Annotated

from hippo.cli import environment
from hippo.cli.filter_options import Agent, Role, Session, Since, Until
from hippo.cli.options import Argument, Here, Json, Option, Words
from hippo.cli.terminal import say_json, styled, tell, warn
from hippo.errors import HippoError
from hippo.history import hit_text, open_history, read_filters
from hippo.projects import project_of
from hippo.times import now

# A query may itself look like an option: `hippo recall --force-with-lease`.
SETTINGS = {"context_settings": {"ignore_unknown_options": True, "help_option_names": ["--help"]}}


def command(
    query: Annotated[list[str], Argument(help="Exact words, or what it was about.")],
    limit: Annotated[int, Option(min=1, metavar="N", help="How many hits.")] = 20,
    words: Words = False,
    here: Here = False,
    agent: Agent = None,
    role: Role = None,
    since: Since = None,
    until: Until = None,
    session: Session = None,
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
    project = project_of(str(environment.current_folder())) if here else None
    filters = read_filters(now(), project=project, agent=agent, role=role, since=since, until=until, session=session)
    with open_history(environment.load_home(warn)) as history:
        hits = history.recall(text, limit=limit, filters=filters, words=words)
        empty = not history.last_id
    if as_json:
        say_json({"hits": [hit.summary() for hit in hits]})
        return
    for hit in hits:
        print(hit_text(hit, text, styled=styled))
    if not hits:
        tell("No history is archived yet: `hippo doctor` says where hippo looks." if empty else "No hits.")
