from typing import Annotated

from hippo.cli import environment
from hippo.cli.context import memory_to_serve, print_explanation
from hippo.cli.options import Argument, Explain, Json, Repo, Words
from hippo.cli.terminal import say_json, styled, tell, warn
from hippo.context.audience import Audience
from hippo.context.block import search_notes
from hippo.context.ranked import SERVED
from hippo.notes.library import open_library


def command(
    query: Annotated[list[str], Argument(help="Words from a note, or what it is about.")],
    repo: Repo = None,
    words: Words = False,
    explain: Explain = False,
    as_json: Json = False,
) -> None:
    """List the 10 best notes for a query.

    \b
    Example:
      hippo search how do we roll back a migration
    """
    home, workspace = environment.load_home(warn), environment.require_workspace(warn)
    audience = Audience.of(home, workspace, repo)
    with open_library(home, workspace, memory=memory_to_serve(home, workspace)) as library:
        ranking = search_notes(library, " ".join(query), audience, words=words)
    hits = [ranked for ranked in ranking if ranked.fate == SERVED]
    if as_json:
        explained = {"explain": [ranked.explained() for ranked in ranking]} if explain else {}
        say_json({"notes": [ranked.summary() for ranked in hits], **explained})
    elif explain:
        print_explanation(ranking)
    elif not hits:
        tell("No notes match.")
    else:
        for ranked in hits:
            print(ranked.as_text(styled))
