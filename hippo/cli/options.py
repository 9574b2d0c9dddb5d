"""How every command declares its options: without typer, whose import takes longer than a search. And shared ones."""

from typing import Annotated, Any


class Option:
    """Takes what `typer.Option` takes. `cli/app.py` hands it on when typer is needed."""

    def __init__(self, *flags: str, **settings: Any) -> None:
        self.flags = flags
        self.settings = settings


class Argument(Option):
    """Takes what `typer.Argument` takes."""


Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
Words = Annotated[bool, Option("--words", help="Match by words alone, and load no model.")]
Here = Annotated[bool, Option("--here", help="Only this project, its worktrees included.")]
Repo = Annotated[str | None, Option(help="The repo whose rules count, besides the shared ones.")]
Explain = Annotated[bool, Option("--explain", help="Say why each note was ranked, served or left out.")]
