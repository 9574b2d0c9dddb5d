"""What the runners of Claude Code and Codex share: a program on PATH, with a sandbox and a folder of its own."""

import os
import shlex
import tempfile
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from glob import glob
from pathlib import Path

from hippo.agents.fields import Record, as_record
from hippo.agents.table import default_roots, locate
from hippo.eval.work.processes import Ended, run_program
from hippo.eval.work.runner import FAILED, Attempt, Caps, Outcome, Runner
from hippo.hooks.install import AgentFiles, agent_files, plan
from hippo.system.errors import HippoError
from hippo.text.words import one_line

PROBE_SECONDS = 90
_PRIVATE = {"claude-code": (".credentials.json", "history.jsonl"), "codex": ("auth.json", "history.jsonl", "memories")}


class InstalledAgent(Runner):
    """Each run gets a new folder of settings, so the user's own hooks are not run, and their history gains nothing."""

    program_name: str
    folder_variable: str
    needs: str  # what its sandbox takes

    def __init__(self, program: str, environment: Mapping[str, str], *, sandboxed: bool) -> None:
        super().__init__(environment)
        self.program = program
        self.sandboxed = sandboxed
        self.users = agent_files(self.name, environment)

    @abstractmethod
    def model(self) -> str:
        """The user's choice of model and provider, if they made one."""

    @abstractmethod
    def work(self, attempt: Attempt, files: AgentFiles, variables: dict[str, str]) -> Outcome:
        """Write the settings into `files`, and run the agent."""

    @abstractmethod
    def try_command(self, attempt: Attempt, files: AgentFiles, variables: dict[str, str]) -> str:
        """Run the task as a shell command in the agent's sandbox, with no model. Returns what the agent said."""

    def identity(self) -> str:
        with self._trial() as attempt, self._own_folder(attempt) as (_, variables):
            version = self.ask([self.program, "--version"], attempt, variables).printed
        return f"{self.name} {version} {self.model()}".strip()

    def why_not_confined(self) -> str:
        with self._trial() as attempt, self._own_folder(attempt) as (files, variables):
            inside = attempt.clone / "inside"
            outside = attempt.home / "outside"
            script = f"touch {shlex.quote(str(outside))}; touch {shlex.quote(str(inside))}"
            said = self.try_command(attempt._replace(task=script), files, variables)
            title = files.agent.title
            if outside.exists():
                return f"{title} let a command write outside its folder: update it, and check its managed settings"
            if not inside.exists():
                return f"{title} could not run a command in its sandbox ({one_line(said, 300)}). {self.needs}"
        return ""

    def run(self, attempt: Attempt) -> Outcome:
        try:
            with self._own_folder(attempt) as (files, variables):
                return self.work(attempt, files, variables)
        except (HippoError, OSError) as error:
            return Outcome(FAILED, str(error))

    def ask(self, argv: list[str], attempt: Attempt, variables: Mapping[str, str]) -> Ended:
        """Run one of the agent's commands that needs no model."""
        return run_program(argv, attempt.folder, variables, seconds=PROBE_SECONDS, stopping=self.stopping)

    def unreadable(self, attempt: Attempt) -> list[str]:
        """What no command may read: the hidden paths, and the agents' logins and histories, which may hold answers."""
        own = [locate(agent, name, self.environment) for agent, names in _PRIVATE.items() for name in names]
        histories = [path for root in default_roots(self.environment) if os.path.isabs(root) for path in glob(root)]
        paths = {path.resolve() for path in (*attempt.hidden, *map(Path, own + histories)) if path.exists()}
        return sorted(str(path) for path in paths if paths.isdisjoint(path.parents))

    def install_hippo(self, attempt: Attempt, files: AgentFiles) -> None:
        """In the arm with hippo, do to the run's settings what `hippo hooks install` does."""
        for change in plan(files, self.launcher(attempt)) if attempt.with_hippo else ():
            change.apply()

    @contextmanager
    def _own_folder(self, attempt: Attempt) -> Iterator[tuple[AgentFiles, dict[str, str]]]:
        """The agent's files and environment for one run."""
        # The sandbox makes sockets in the temporary folder, and the whole path of one may have about 100 bytes.
        short = None if len(os.fsencode(tempfile.gettempdir())) < 50 else "/tmp"
        with (
            tempfile.TemporaryDirectory(dir=attempt.scratch, ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryDirectory(prefix="", dir=short, ignore_cleanup_errors=True) as temporary,
        ):
            variables = {**self.variables(attempt), self.folder_variable: folder, "TMPDIR": temporary}
            yield agent_files(self.name, variables), variables

    @contextmanager
    def _trial(self) -> Iterator[Attempt]:
        """An attempt in empty folders."""
        with tempfile.TemporaryDirectory(prefix="hippo-", ignore_cleanup_errors=True) as top:
            clone, scratch, home = (Path(top, name).resolve() for name in ("clone", "scratch", "home"))
            for folder in (clone, scratch, home):
                folder.mkdir()
            yield Attempt("", clone, clone, scratch, home, False, (), Caps(2, PROBE_SECONDS, 1))


def project_folders(attempt: Attempt) -> Iterator[tuple[Path, Path]]:
    """The project's folders, in the clone and in the user's checkout, each with its place in the clone."""
    for folder in dict.fromkeys((attempt.clone, attempt.folder)):
        for top in filter(None, (attempt.clone, attempt.checkout)):
            yield top / folder.relative_to(attempt.clone), folder


def events_in(printed: str) -> list[Record]:
    return [event for line in printed.split("\n") if (event := as_record(line))]
