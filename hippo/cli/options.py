"""Options that several commands share."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Words = Annotated[bool, typer.Option("--words", help="Match by words alone, and load no model.")]
Here = Annotated[bool, typer.Option("--here", help="Only this project, its worktrees included.")]
Repo = Annotated[str | None, typer.Option(help="The repo whose rules count, besides the shared ones.")]
Explain = Annotated[bool, typer.Option("--explain", help="Say why each note was ranked, served or left out.")]
