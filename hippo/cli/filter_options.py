"""The options that narrow a question about the history."""

from typing import Annotated

from hippo.cli.options import Option
from hippo.history import FILTER_HELP

AgentOption = Annotated[str | None, Option(help=FILTER_HELP["agent"])]
RoleOption = Annotated[str | None, Option(help=FILTER_HELP["role"])]
SinceOption = Annotated[str | None, Option(metavar="WHEN", help=FILTER_HELP["since"])]
UntilOption = Annotated[str | None, Option(metavar="WHEN", help=FILTER_HELP["until"])]
SessionOption = Annotated[str | None, Option(metavar="ID", help=FILTER_HELP["session"])]
FileOption = Annotated[str | None, Option(metavar="PATH", help=FILTER_HELP["file"])]
BranchOption = Annotated[str | None, Option(metavar="NAME", help=FILTER_HELP["branch"])]
CommitOption = Annotated[str | None, Option(metavar="HASH", help=FILTER_HELP["commit"])]
