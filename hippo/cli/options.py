"""How commands declare options, and the ones they share. Typer is not imported, as that takes longer than a search."""

from typing import Annotated, Any


class Option:
    """An option, with the settings of `typer.Option`. `group` is the heading that the help lists it under."""

    def __init__(self, *flags: str, group: str | None = None, **settings: Any) -> None:
        self.flags = flags
        self.group = group
        self.settings = settings


class Argument(Option):
    """A positional argument, with the settings of `typer.Argument`."""


Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
Words = Annotated[bool, Option("--words", help="Match by words alone, and load no model.")]
Here = Annotated[bool, Option("--here", help="Only this project, its worktrees included.")]
Repo = Annotated[str | None, Option(help="The repo whose rules count, besides the shared ones.")]
Explain = Annotated[bool, Option("--explain", help="Say why each note was ranked, served or left out.")]
