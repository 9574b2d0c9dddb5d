"""What `dream`, `learn` and `label` share: work under a line of progress, then print the result in words or as JSON."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hippo.cli.signals import unwind_on_signals
from hippo.cli.terminal import progress_line, say_json
from hippo.system.errors import HippoError

if TYPE_CHECKING:
    from hippo.llm.run import AnyRun


def show_plan(make_plan: Callable[..., Any], in_words: Callable[[dict[str, Any]], None], as_json: bool) -> None:
    """Call `make_plan(progress=...)`, and print the plan's summary."""
    with progress_line() as progress:
        summary = make_plan(progress=progress).summary()
    if as_json:
        say_json(summary)
    else:
        in_words(summary)


def show_run(run: "Callable[..., AnyRun]", in_words: "Callable[[AnyRun], None]", as_json: bool) -> None:
    """Call `run(progress=...)`, print what it did, and then raise its failure, if it had one."""
    unwind_on_signals()
    with progress_line() as progress:
        result = run(progress=progress)
    if as_json:
        say_json(result.summary())
    else:
        in_words(result)
    if result.failure:
        raise HippoError(result.failure)
