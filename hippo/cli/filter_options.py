"""The options that narrow a question about the history."""

from typing import Annotated

from hippo.cli.options import Option
from hippo.history import FILTER_HELP

Agent = Annotated[str | None, Option(help=FILTER_HELP["agent"])]
Role = Annotated[str | None, Option(help=FILTER_HELP["role"])]
Since = Annotated[str | None, Option(metavar="WHEN", help=FILTER_HELP["since"])]
Until = Annotated[str | None, Option(metavar="WHEN", help=FILTER_HELP["until"])]
Session = Annotated[str | None, Option(metavar="ID", help=FILTER_HELP["session"])]
File = Annotated[str | None, Option(metavar="PATH", help=FILTER_HELP["file"])]
Branch = Annotated[str | None, Option(metavar="NAME", help=FILTER_HELP["branch"])]
Commit = Annotated[str | None, Option(metavar="HASH", help=FILTER_HELP["commit"])]
