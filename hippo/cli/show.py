from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Argument, Json, Option
from hippo.cli.terminal import say_json, styled, warn
from hippo.history import open_history
from hippo.history.sessions import LAST_PAGE
from hippo.history.work.display import format_digest


def command(
    address: Annotated[str, Argument(metavar="SESSION[:ORDINAL]", help="The start of the id is enough.")],
    around: Annotated[int, Option(min=0, metavar="N", help="Turns on each side of the one asked for.")] = 3,
    page: Annotated[int, Option(min=1, metavar="N", help="Which page of the session.")] = 1,
    last: Annotated[bool, Option("--last", help="A full page of the last turns.")] = False,
    digest: Annotated[bool, Option("--digest", help="The session in one screen: where it left off.")] = False,
    full: Annotated[bool, Option("--full", help="Print long turns whole.")] = False,
    as_json: Json = False,
) -> None:
    """Read a turn with its neighbours, page through a session, or sum one up.

    \b
    Examples:
      hippo show 3f2a:41
      hippo show 3f2a:41 --around 0 --full
      hippo show 3f2a --digest
    """
    with open_history(environment.load_home(warn)) as history:
        if digest:
            brief = history.digest(address)
            summary = brief.summary()
            text = format_digest(brief, styled)
        else:
            reading = history.read(address, around=around, page=LAST_PAGE if last else page)
            summary = reading.summary()
            text = reading.as_text(whole=full, styled=styled)
    if as_json:
        say_json(summary)
    else:
        print(text)
