import os
import re
import time
from typing import Annotated

from hippo.agents.table import AGENTS
from hippo.agents.turn import ROLES
from hippo.cli import environment
from hippo.cli.options import Argument, Here, Json, Option, Words
from hippo.cli.terminal import say_json, styled, tell, warn
from hippo.errors import HippoError, suggest
from hippo.times import DAY, minute, parse_time

# A query may itself look like an option: `hippo recall --force-with-lease`.
SETTINGS = {"context_settings": {"ignore_unknown_options": True, "help_option_names": ["--help"]}}
_UNITS = {"h": DAY // 24, "d": DAY, "w": 7 * DAY}


def command(
    query: Annotated[list[str], Argument(help="Exact words, or what it was about.")],
    limit: Annotated[int, Option(min=1, metavar="N", help="How many hits.")] = 20,
    words: Words = False,
    here: Here = False,
    agent: Annotated[str | None, Option(help=f"One of {', '.join(AGENTS)}.")] = None,
    role: Annotated[str | None, Option(help=f"One of {', '.join(ROLES)}.")] = None,
    since: Annotated[str | None, Option(metavar="WHEN", help="A date or time (UTC), or an age: 12h, 3d, 2w.")] = None,
    until: Annotated[str | None, Option(metavar="WHEN", help="Likewise. A date includes its whole day.")] = None,
    session: Annotated[str | None, Option(metavar="ID", help="The start of a session's id.")] = None,
    as_json: Json = False,
) -> None:
    """Find the turn where something was said or done.

    \b
    Examples:
      hippo recall "ECONNRESET in upload_chunk"
      hippo recall --here --since 2w why did we drop the queue
    """
    from hippo.history import Filters, open_history
    from hippo.projects import project_of

    if len(query) > 1 and (flag := next((word for word in query if re.fullmatch(r"--[\w=-]+", word)), None)):
        raise HippoError(f"recall has no option {flag}; see `hippo recall --help`, or put the whole query in quotes")
    text = " ".join(query)
    filters = Filters(
        project=project_of(str(environment.current_folder())) if here else None,
        agent=_choice("--agent", agent, AGENTS),
        role=_choice("--role", role, ROLES),
        since=_moment("--since", since),
        until=_moment("--until", until),
        session=session,
    )
    with open_history(environment.load_home(warn)) as history:
        hits = history.recall(text, limit=limit, filters=filters, words=words)
        empty = not history.last_id
    if as_json:
        say_json({"hits": [hit.summary() for hit in hits]})
        return
    from hippo.history import snippet

    for hit in hits:
        turn = hit.turn
        who = f"{turn.role} ({turn.tool})" if turn.tool else turn.role
        about = "  ".join([os.path.basename(turn.project) or "-", minute(turn.time), who])
        print(styled(turn.address, "cyan"), styled(about, "dim"), sep="  ")
        print(f"    {snippet(hit, text, mark=lambda match: styled(match, 'match'))}")
    if not hits:
        tell("No history is archived yet: `hippo doctor` says where hippo looks." if empty else "No hits.")


def _choice(flag: str, value: str | None, choices: tuple[str, ...]) -> str | None:
    if value is None:
        return None
    for choice in choices:
        if value.lower().replace("-", "_") == choice.replace("-", "_"):
            return choice
    raise HippoError(f"{flag} must be one of {', '.join(choices)}, not {value!r}{suggest(value, choices)}")


def _moment(flag: str, value: str | None) -> int | None:
    if value is None:
        return None
    now, text = int(time.time() * 1000), value.strip().lower()
    if age := re.fullmatch(r"([0-9]{1,5}) ?([hdw])(?:ours?|ays?|eeks?)?(?: ago)?", text):
        return now - int(age[1]) * _UNITS[age[2]]
    moment = {"today": now - now % DAY, "yesterday": now - now % DAY - DAY}.get(text) or parse_time(value)
    if moment is None:
        raise HippoError(f"{flag} {value!r} is not a clear date; write it like 2026-03-01, 2026-03-01T14:00 or 3d")
    if flag == "--until":
        return moment + (DAY if ":" not in text and moment % DAY == 0 else 1)
    return moment
