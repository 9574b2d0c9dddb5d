import os
import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from hippo.cli import environment
from hippo.cli.options import Json, Option
from hippo.cli.terminal import fail, say, say_json, styled, warn
from hippo.system.projects import top_of_checkout
from hippo.text.words import counted, one_line, printable

if TYPE_CHECKING:
    from hippo.stale.find import StaleName


def command(
    check: Annotated[bool, Option("--check", help="Exit 1 if there is any, or if git cannot tell. For CI.")] = False,
    base: Annotated[str | None, Option(metavar="REF", help="Only what has gone stale since this commit.")] = None,
    as_json: Json = False,
) -> None:
    """List the claims that name what the code no longer has.

    A file, folder, function, type, constant, flag or task is listed only if git history shows that this repository had
    it and lost it. No model is called. To keep a claim that is meant, end its line with `<!-- hippo: meant -->`.

    \b
    Examples:
      hippo stale
      hippo stale --check --base origin/main
    """
    from hippo.stale.survey import survey

    workspace = environment.require_workspace(warn)
    found = survey(environment.load_home(warn, download=False), workspace, base=base)
    cannot_pass = check and not found.is_answer
    if found.limit:
        (fail if cannot_pass else warn)(found.limit)
    if as_json:
        say_json(found.summary())
    elif found.claims:
        _list(found.claims)
        if os.environ.get("GITHUB_ACTIONS") == "true":
            _annotate(found.claims, workspace.root, "error" if check else "warning")
    elif found.is_answer:
        say("No stale name was found." if base is None else f"No name has gone stale since {base}.")
    if cannot_pass or (check and found.claims):
        sys.exit(1)


def _list(claims: "list[StaleName]") -> None:
    """Print the claims under their causes, starting with the cause that has left the most."""
    causes = defaultdict(list)
    for claim in claims:
        causes[claim.subject, claim.why].append(claim)
    for (name, why), places in sorted(causes.items(), key=lambda cause: -len(cause[1])):
        print(f"{styled(name, 'bold')}: {printable(why)}")
        for claim in places:
            print(f"  {styled(f'{claim.note}:{claim.line}', 'cyan')}  {printable(one_line(claim.text, 120))}")
    counts = f"{counted(len(causes), 'stale name')} in {counted(len(claims), 'place')}"
    in_memory = [os.path.isabs(claim.note) for claim in claims]
    say(f"{counts}." if all(in_memory) else f"{counts}. `hippo dream` proposes corrections.")
    if any(in_memory):
        say("hippo never edits Claude Code's own memory: ask Claude Code to correct that.")


def _annotate(claims: "list[StaleName]", root: Path, level: str) -> None:
    """Print the workflow commands by which GitHub marks lines, with paths from the top of the repository."""
    top = top_of_checkout(str(root)) or root
    for claim in claims:
        file = _escaped(os.path.relpath(root / claim.note, top)).replace(":", "%3A").replace(",", "%2C")
        say(f"::{level} file={file},line={claim.line},title=Stale name::{_escaped(f'{claim.name}: {claim.why}')}")


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
