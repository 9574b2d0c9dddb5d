import sys
from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Json, Option
from hippo.cli.terminal import say, say_json, styled, warn
from hippo.text.words import counted, one_line


def command(
    check: Annotated[bool, Option("--check", help="Exit 1 if there is any, for CI.")] = False,
    as_json: Json = False,
) -> None:
    """List the claims that name what the code no longer has.

    Files, folders, identifiers, commands, flags and settings are looked for in the checkout and its git history. No
    model is called. To keep a claim that is meant, end its line with `<!-- hippo: meant -->`.

    \b
    Examples:
      hippo stale
      hippo stale --check
    """
    from hippo.stale.survey import NO_CHECKOUT, survey

    workspace = environment.require_workspace(warn)
    found = survey(environment.load_home(warn, download=False), workspace)
    if found.limit:
        warn(found.limit)
    if as_json:
        say_json(found.summary())
    elif found.claims:
        for claim in found.claims:
            print(styled(f"{claim.note}:{claim.line}", "cyan"), styled(claim.mention.name, "bold"), end=": ")
            say(f"{claim.finding.why}\n    {one_line(claim.text, 160)}")
        names = {claim.mention.name for claim in found.claims}
        places = counted(len(found.claims), "place")
        say(f"{counted(len(names), 'stale name')} in {places}. `hippo dream` proposes corrections.")
    elif found.limit != NO_CHECKOUT:
        say("No stale name was found.")
    if check and found.claims:
        sys.exit(1)
