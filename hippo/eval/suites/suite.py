"""What a suite is to the rest of eval."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from hippo.eval.floors import Floor
from hippo.eval.recording import Dreamer
from hippo.eval.results import Result
from hippo.eval.sandbox import Sandbox
from hippo.models.local import Models
from hippo.progress import Progress
from hippo.settings import Warn

Item = TypeVar("Item")


@dataclass(frozen=True)
class Run:
    """The options of one run."""

    models: Models
    warn: Warn
    progress: Progress
    started: int
    floors: Sequence[Floor] = ()
    budget: int | None = None
    pack: Path | None = None
    dreamer: Dreamer | None = None
    encoder_changed: bool = False  # from the one that the user's history was encoded with

    def each(self, stage: str, items: Sequence[Item]) -> Iterator[Item]:
        """The items, with progress shown."""
        for done, item in enumerate(items):
            self.progress(stage, done, len(items))
            yield item


class Suite(ABC):
    """Made from a set's `Key` or a workspace's `Project`. It reports faults in its own cases to their `checks`."""

    cases: Sequence[object]  # with none, the suite is skipped
    metrics: Sequence[str]
    is_listed_without_cases = True  # as skipped, in the report on a set
    needs_history = False  # in a workspace, it then runs only with `--here`

    @abstractmethod
    def measure(self, result: Result, sandbox: Sandbox, run: Run) -> None:
        """Fill in the result. A `HippoError` fails this suite alone."""
