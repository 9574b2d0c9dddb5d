"""The base class of the suites, and the options that they run with."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from hippo.eval.recording import ReplySource
from hippo.eval.report.floors import Floor
from hippo.eval.report.results import SuiteResult
from hippo.eval.sandbox import Sandbox
from hippo.eval.work.options import WorkOptions
from hippo.models.local import Models
from hippo.system.errors import Progress, Warn

Item = TypeVar("Item")


@dataclass(frozen=True)
class EvalRun:
    """The options of one run of `hippo eval`."""

    models: Models
    warn: Warn
    progress: Progress
    started: int
    floors: Sequence[Floor] = ()
    strict: bool = False
    budget: int | None = None
    pack: Path | None = None
    reply_source: ReplySource | None = None
    work: WorkOptions | None = None  # with `--with-agent`
    encoder_changed: bool = False  # the encoder is not the one that encoded the user's history

    def each(self, stage: str, items: Sequence[Item]) -> Iterator[Item]:
        """The items, with progress shown."""
        for done, item in enumerate(items):
            self.progress(stage, done, len(items))
            yield item


class Suite(ABC):
    """One kind of measurement. It reads its cases from an `AnswerKey` when it is made, and `run.py` lists them all."""

    name: str  # in reports and floors
    metrics: Sequence[str]
    cases: Sequence[object]
    is_listed_without_cases = False  # as skipped, in the report on a set
    needs_history = False  # in a project, it then runs only with `--here`

    def counted_in(self, kind: str, case: Any) -> Sequence[str]:
        """The metrics that a case of the key counts in, or would if it ran. None if this suite does not take it."""
        return self.metrics if kind.partition(".")[0] == self.name else ()

    @abstractmethod
    def measure(self, result: SuiteResult, sandbox: Sandbox, run: EvalRun) -> None:
        """Fill in the result. A `HippoError` fails this suite alone."""
