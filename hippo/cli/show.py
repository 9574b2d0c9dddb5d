from typing import Annotated

import typer

from hippo.cli import environment
from hippo.cli.options import Json
from hippo.cli.terminal import say_json, styled, warn


def command(
    address: Annotated[str, typer.Argument(metavar="SESSION[:ORDINAL]", help="The start of the id is enough.")],
    around: Annotated[int, typer.Option(min=0, metavar="N", help="Turns on each side of the one asked for.")] = 3,
    page: Annotated[int, typer.Option(min=1, metavar="N", help="Which page of the session.")] = 1,
    last: Annotated[bool, typer.Option("--last", help="The last page: where the session left off.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Print long turns whole.")] = False,
    as_json: Json = False,
) -> None:
    """Read a turn with its neighbours, or page through a session.

    \b
    Examples:
      hippo show 3f2a:41
      hippo show 3f2a:41 --around 0 --full
      hippo show 3f2a --last
    """
    from hippo.history import open_history
    from hippo.history.reading import LAST_PAGE

    with open_history(environment.load_home(warn)) as history:
        reading = history.read(address, around=around, page=LAST_PAGE if last else page)
    if as_json:
        say_json(reading.summary())
    else:
        print(reading.as_text(whole=full, styled=styled))
