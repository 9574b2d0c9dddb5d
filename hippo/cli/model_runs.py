"""What `dream` and `learn` do alike: work under a line of progress, then print the result in words or as JSON."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from hippo.cli.signals import unwind_on_signals
from hippo.cli.terminal import progress_line, say_json
from hippo.errors import HippoError
from hippo.progress import Progress


class Run(Protocol):
    failure: str

    def summary(self) -> dict[str, Any]: ...


AnyRun = TypeVar("AnyRun", bound=Run)
Summary = dict[str, Any]


def show_plan(plan: Callable[[Progress], Summary], in_words: Callable[[Summary], None], as_json: bool) -> None:
    with progress_line() as progress:
        planned = plan(progress)
    if as_json:
        say_json(planned)
    else:
        in_words(planned)


def show_run(run: Callable[[Progress], AnyRun], in_words: Callable[[AnyRun], None], as_json: bool) -> None:
    """A run that failed is printed too, as it keeps what it had done."""
    unwind_on_signals()
    with progress_line() as progress:
        result = run(progress)
    if as_json:
        say_json(result.summary())
    else:
        in_words(result)
    if result.failure:
        raise HippoError(result.failure)
