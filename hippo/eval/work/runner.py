"""What eval asks of an agent that works on a task, what it gets back, and the choice of the agent."""

import os
import shutil
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hippo import NO_HOME, WORK_HOME
from hippo.hooks.install import CARRIED, Launcher
from hippo.llm.command import CHILD_MARKER, WITHHELD
from hippo.settings.config import Config
from hippo.system.errors import HippoError

FINISHED = "finished"
CAPPED = "capped"  # by turns or spend: the work is graded as it stands
FAILED = "failed"
TIMED_OUT = "timed out"


class Caps(NamedTuple):
    """The limits of one run."""

    turns: int
    seconds: float
    dollars: float


class Attempt(NamedTuple):
    task: str
    clone: Path  # the top of the scratch clone: the only place that the agent's commands may write
    folder: Path  # where the agent starts: the workspace's root in the clone
    scratch: Path  # private, outside the clone, for the runner's settings files
    home: Path  # a HIPPO_HOME with this run's history; in the arm without hippo it is empty
    with_hippo: bool
    hidden: Sequence[Path]  # what the agent must not read: the user's checkout or the set, their home, the other runs
    caps: Caps
    checkout: Path | None = None  # the top of the user's own checkout, whose agent settings may deny things


class Outcome(NamedTuple):
    status: str
    reason: str = ""  # for any status but FINISHED
    commands: Sequence[str] = ()  # the shell commands that it ran
    reply: str = ""  # its last message
    tokens: int | None = None
    dollars: float | None = None
    turns: int | None = None
    seconds: float = 0
    served: str = ""  # what the hooks and hippo's MCP tools gave it


class Runner(ABC):
    """Runs one agent. Several threads may share it."""

    name: str
    capped_in: tuple[str, ...] = Caps._fields  # the caps that hold for one of its runs
    uncapped = ""  # a sentence on the caps that this agent cannot be held to

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = {key: value for key, value in environment.items() if key not in (*WITHHELD, CHILD_MARKER)}
        self.stopping = threading.Event()

    @abstractmethod
    def identity(self) -> str:
        """The program, its version and the model. A finished run is reused only under the same."""

    @abstractmethod
    def command_line(self, with_hippo: bool, caps: Caps) -> list[str]:
        """The command of a run, to show before asking."""

    @abstractmethod
    def why_not_confined(self) -> str:
        """Why the agent's sandbox cannot be had here, or nothing if it can. It costs no model call."""

    @abstractmethod
    def run(self, attempt: Attempt) -> Outcome:
        """Have the agent work on a task. Its failure is an outcome, and none of its processes is left."""

    def stop(self) -> None:
        """End the runs of all threads as failed, and any later one. A signal reaches only the main thread."""
        self.stopping.set()

    def variables(self, attempt: Attempt) -> dict[str, str]:
        """The agent's environment."""
        home = str(attempt.home)
        own = {"HIPPO_HOME": home, WORK_HOME: home if attempt.with_hippo else NO_HOME, "PWD": str(attempt.folder)}
        return {**self.environment, **own}

    def launcher(self, attempt: Attempt) -> Launcher:
        """How the agent starts this hippo, on the run's home."""
        variables = self.variables(attempt)
        carried = {name: variables[name] for name in (*CARRIED, "PYTHONPATH") if variables.get(name)}
        return Launcher((sys.executable, "-P", "-m", "hippo"), carried)


def choose_runner(name: str | None, config: Config, environment: Mapping[str, str], *, sandboxed: bool) -> Runner:
    """The agent that is named, or else `agent_command`, or else the first that is on PATH."""
    from hippo.eval.work.agent_command import AgentCommand
    from hippo.eval.work.claude_code import ClaudeCode
    from hippo.eval.work.codex import Codex

    if not name and config.agent_command:
        return AgentCommand(config.agent_command, environment)
    known = {kind.name: kind for kind in (ClaudeCode, Codex)}
    if name and name not in known:
        raise HippoError(f"--agent takes {' or '.join(known)}; for any other, set agent_command in config.toml")
    kinds = [known[name]] if name else list(known.values())
    for kind in kinds:
        if program := shutil.which(kind.program_name, path=environment.get("PATH", "")):
            return kind(os.path.abspath(program), environment, sandboxed=sandboxed)
    programs = " or ".join(kind.program_name for kind in kinds)
    raise HippoError(f"found no {programs} on PATH: install it, or set agent_command in config.toml")
