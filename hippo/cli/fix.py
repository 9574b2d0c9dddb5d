import sys
from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Argument, Here, Json, Option
from hippo.cli.terminal import say_json, styled, tell, warn
from hippo.history import Filters, open_history
from hippo.history.work.display import NO_FIXES, format_fixes

# An error may itself look like an option: `hippo fix "--- FAIL: TestUpload"`.
SETTINGS = {"context_settings": {"ignore_unknown_options": True, "help_option_names": ["--help"]}}


def command(
    error: Annotated[
        list[str] | None, Argument(help="The error, or all the output. Else it is read from stdin.")
    ] = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="How many earlier failures.")] = 3,
    here: Here = False,
    as_json: Json = False,
) -> None:
    """Find earlier failures like an error, and what got past them. Errors that you pasted count too.

    \b
    Examples:
      hippo fix "ModuleNotFoundError: No module named 'yaml'"
      make test 2>&1 | hippo fix
    """
    text = " ".join(error) if error and error != ["-"] else _piped()
    filters = Filters(project=environment.current_project() if here else None)
    with open_history(environment.load_home(warn)) as history:
        fixes = history.fixes(text, limit=limit, filters=filters)
        if as_json:
            say_json({"fixes": [fix.summary() for fix in fixes]})
        elif fixes:
            print(format_fixes(fixes, styled))
        else:
            tell(NO_FIXES)


def _piped() -> str:
    return "" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read().decode(errors="replace")
