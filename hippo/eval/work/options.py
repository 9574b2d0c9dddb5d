"""What `--with-agent` was asked to do, and with what."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from hippo.eval.work.runner import Caps, Runner
from hippo.llm.command import Ask
from hippo.settings.home import Home
from hippo.text.words import one_line


@dataclass(frozen=True)
class WorkOptions:
    runner: Runner
    home: Home  # the user's own: it keeps the finished runs, and its settings name the judge
    ask: Ask
    caps: Caps
    total_dollars: float
    check_seconds: float
    repeat: int
    jobs: int
    afresh: bool
    sandboxed: bool
    approve: "Callable[[Plan], None]"  # returns only if the runs may go ahead
    tell: Callable[[str], None]  # prints a line on how the runs are going

    @property
    def how_to_resume(self) -> str:
        return f"the same command{' without --afresh' if self.afresh else ''} pays only for the rest"

    @cached_property
    def agent(self) -> str:
        return self.runner.identity()

    @property
    def label(self) -> str:
        """The agent, for a report's header."""
        return one_line(self.home.redactor().redact(self.agent), 180)


@dataclass(frozen=True)
class Plan:
    """All that would be run and paid for. Its fields are the JSON of `--plan`."""

    agent: str
    commands: dict[str, list[str]]  # by arm
    cases: list[dict[str, str]]
    runs: int  # still to pay for
    kept: int
    judge_calls: int
    judge_command: list[str]
    caps: dict[str, float]
    remarks: list[str]
    refusal: str  # why it cannot go ahead
