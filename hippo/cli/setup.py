"""`hippo setup`: `init`, `hooks install` and `ingest` in one, and then a first look at what the hooks would serve."""

import os
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from hippo.agents.table import AGENTS
from hippo.cli import environment, hooks
from hippo.cli.ingest import cache_library, warn_of_skipped
from hippo.cli.init import left_out, to_adopt
from hippo.cli.options import Json, Option, Yes
from hippo.cli.supervisor import start_detached, supervise
from hippo.cli.terminal import confirm, despite_closed_pipe, fail, progress_line, say_ahead, say_json, short_path, warn
from hippo.history import History, find_sources, open_history
from hippo.hooks.install import AgentFiles, installed, plan
from hippo.hooks.settings_files import Change
from hippo.hooks.upkeep import encode_history, lacks_vectors
from hippo.models import DEFAULT_ENCODER
from hippo.notes.init import WorkspacePlan, init_config, plan_workspace, project_root
from hippo.notes.library import Library, open_library
from hippo.notes.vectors import unencoded
from hippo.settings.config import Workspace, find_workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError, Progress, ignore_warning
from hippo.text.words import counted, first_few, one_line

if TYPE_CHECKING:
    from hippo.eval.suites.replay import Step

_REPLAYED = 40  # prompts
_EXAMPLES = 3
_NAMED = 4  # folders of notes
_PROMPT_CHARS = 90
_FOREGROUND_SECONDS = 1.0  # of encoding: a small history is then done, and needs no background process
_BACKGROUND_SECONDS = 4 * 3600.0


def command(
    agent: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"Connect only this one of {', '.join(AGENTS)}. Repeatable.")
    ] = None,
    yes: Yes = False,
    as_json: Json = False,
    encode: Annotated[bool, Option("--encode", hidden=True)] = False,
) -> None:
    """Set hippo up for this project and your agents.

    Finds the docs and the agents, says what it will change and download, and asks once. Then it does what `init`,
    `hooks install` and `ingest` do, and shows what the hooks would have added to your latest prompts.
    Run it in each project. Without a terminal it needs --yes.

    \b
    Examples:
      hippo setup
      hippo setup --yes --agent claude-code
    """
    if encode:
        os.nice(10)
        supervise("encoding the history", _encode_quietly, _BACKGROUND_SECONDS)
        return
    setup = _Setup(environment.load_home(warn), as_json)
    setup.home.models.retry_encoder = True
    setup.find_project()
    setup.find_agents(agent or [])
    if setup.has_changes:
        setup.say_plan()
        if not yes:
            confirm("Go ahead?", "nothing was changed")
        setup.say()
    setup.write_settings()
    with setup.part("the history was not read"), open_history(setup.home, fresh=False) as history:
        setup.read_history(history)
        with setup.part("the notes were not prepared"):
            setup.prepare_notes(history)
        setup.start_encoding(history)
    setup.finish()


@dataclass
class _Setup:
    """One run: what it found, and what it has done so far."""

    home: Home
    as_json: bool
    root: Path | None = None
    new_workspace: WorkspacePlan = field(default_factory=lambda: WorkspacePlan({}))
    agents: list[tuple[AgentFiles, list[Change]]] = field(default_factory=list)  # those whose settings can be read
    has_agents: bool = False
    is_first: bool = False  # there was no archive
    written: list[Path] = field(default_factory=list)
    connected: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    new_turns: int = 0
    notes: int = 0
    new_notes: int = 0  # encoded by this run, as in a fresh clone of a workspace
    steps: "list[Step]" = field(default_factory=list)
    is_encoding: bool = False
    to_try: tuple[str, str] = ("hippo doctor", "checks the set-up")

    def say(self, text: str = "") -> None:
        with despite_closed_pipe():  # `hippo setup --yes | head` must not stop halfway
            say_ahead(text, self.as_json)

    @contextmanager
    def part(self, undone: str) -> Iterator[None]:
        """A part of the work whose failure holds back no other. `undone` says what was lost by it."""
        try:
            yield
        except (HippoError, OSError) as error:
            self.failures.append(f"{undone}: {str(error).replace('; nothing was changed:', ';')}")

    def find_project(self) -> None:
        self.is_first = not self.home.archive.exists()
        with self.part("this project was not set up"):
            here = environment.current_folder()
            if workspace := find_workspace(here, ignore_warning):
                self.root = workspace.root
            elif root := project_root(here, Path.home()):
                self.new_workspace = plan_workspace(root)
                self.root = root

    def find_agents(self, names: list[str]) -> None:
        chosen = {files.agent.name: files for files in map(hooks.files_of, names or AGENTS)}
        for files in chosen.values():
            if names or files.folder.is_dir():
                self.has_agents = True
                with self.part(f"{files.agent.title} was not connected"):
                    self.agents.append((files, plan(files, hooks.this_hippo())))

    @property
    def has_changes(self) -> bool:
        """Whether there is anything to agree to. Reading new turns into an archive is what every search does."""
        return self.is_first or bool(self.new_workspace.files) or any(changes for _, changes in self.agents)

    @property
    def changed(self) -> bool:
        return self.has_changes or bool(self.written or self.new_turns or self.new_notes)

    def say_plan(self) -> None:
        self.say("hippo will:")
        if self.root and self.new_workspace.files:
            folders = [name for name in self.new_workspace.notes_dirs if (self.root / name).exists()]
            purpose = f"serve the docs in {first_few(folders, _NAMED)}" if folders else "start a folder of notes"
            names = ", ".join(os.path.relpath(path, self.root) for path in self.new_workspace.files)
            self.say(f"  - {purpose}, for {short_path(self.root)}\n      writes {names}")
        for files, changes in self.agents:
            if changes:
                self.say(f"  - connect {files.agent.title}, in all your projects")
            for change in changes:
                verb = "writes" if change.file.data is None else "backs up and edits"
                self.say(f"      {verb} {short_path(change.file.path)}: {hooks.purpose(files, change)}")
        sources = find_sources(self.home.config.transcript_roots, ignore_warning)
        size = sum(source.size for source in sources) / 1e6
        so_far = f"{counted(len(sources), 'transcript')}, {size:,.1f} MB" if sources else "none so far"
        spared = ", but for those that you `exclude`" if self.home.config.exclude else ""
        self.say(f"  - archive the sessions of all your projects ({so_far}) in {short_path(self.home.path)}{spared}")
        if downloads := _downloads():
            self.say(f"  - download {' and '.join(downloads)}")

    def write_settings(self) -> None:
        with self.part("hippo's settings were not written"):
            self.written += init_config(self.home, [])
        with self.part("this project was not set up"):
            self.written += self.new_workspace.apply()
        for files, changes in self.agents:
            agent = files.agent
            with self.part(f"{agent.title} was not connected"):
                if changes:
                    self.written += (change.file.path for change, _ in hooks.write(files, hooks.this_hippo()))
                    self.say(f"Connected {agent.title}. {agent.last_step or 'New sessions use hippo.'}")
                self.connected.append(agent.name)
                if switch := installed(files).switched_off:
                    warn(f"{agent.title} runs no hooks until you remove {switch}")
        if not self.has_agents:
            self.say(f"No agent was found. `hippo setup --agent NAME` connects one of {', '.join(AGENTS)}.")

    def read_history(self, history: History) -> None:
        with progress_line() as progress:
            result = history.ingest(progress=progress)
            history.screen(progress=progress)
        warn_of_skipped(result.skipped)
        self.new_turns = result.turns
        if result.turns:
            self.say(f"Archived {counted(result.turns, 'new turn')}: `hippo recall` finds them by their words now.")
        if history.turn_count:
            self.to_try = ("hippo sessions", "lists your latest sessions")

    def prepare_notes(self, history: History) -> None:
        """Encode the project's notes, and put its latest prompts through the hooks."""
        self._load_encoder()
        if not (self.root and (workspace := environment.workspace_at(environment.current_folder(), warn))):
            return
        with open_library(self.home, workspace) as library:
            with progress_line() as progress:
                waiting = len(unencoded(library, library.servable))
                cache_library(library, history, progress)
                self.new_notes = waiting - len(unencoded(library, library.servable))
                if self.changed:
                    self.steps = _replay(library, history, progress)
            self.notes = len(library.notes)
            self.to_try = _to_try(library, self.steps)
            if self.new_workspace.files or self.new_notes:
                self._say_notes(library.workspace, history)

    def _load_encoder(self) -> None:
        with progress_line() as progress:
            progress("Getting the encoder ready", 0, 0)
            self.home.models.encoder_id  # noqa: B018 (finding it downloads it)

    def _say_notes(self, workspace: Workspace, history: History) -> None:
        self.say(f"This project has {counted(self.notes, 'note')} in {first_few(workspace.notes_dir, _NAMED)}.")
        for line in filter(None, [*left_out(workspace), to_adopt(history, workspace)]):
            self.say(line)

    def start_encoding(self, history: History) -> None:
        if lacks_vectors(history):
            history.encode(wait=False, deadline=time.monotonic() + _FOREGROUND_SECONDS)
        self.is_encoding = lacks_vectors(history)
        if self.is_encoding:
            start_detached("setup", "--encode")
            self.say("Search by meaning follows in the background, newest turns first.")

    def finish(self) -> None:
        """End with what the hooks would do for this project, one thing to try, and whatever failed."""
        if not self.changed:
            self.say("Nothing was changed." if self.failures else "hippo is already set up. Nothing was changed.")
        if self.notes and self.changed:
            self.say()
            self._say_replay()
        elif not (self.root or self.failures):
            self.say("\nThis folder is no project, so it gets no notes. Run `hippo setup` in each of your projects,")
            self.say("or `hippo init` to make this folder one.")
        self.say(f"\nTry this, which {self.to_try[1]}:\n  {self.to_try[0]}")
        if self.as_json:
            say_json(self._summary())
        for failure in self.failures:
            fail(failure)
        if self.failures:
            sys.exit(1)

    def _say_replay(self) -> None:
        served = [step for step in self.steps if step.served.notes]
        latest = f"your last {counted(len(self.steps), 'prompt')} here"
        if served:
            self.say(f"The hooks would have added notes to {len(served)} of {latest}:")
        elif self.steps:
            self.say(f"The hooks would have added nothing to {latest}: they speak only when a note is likely to help.")
        else:
            when = "From your next prompt here" if self.connected else "Once an agent is connected"
            self.say(f"{when}, the hooks add a note whenever one is likely to help.")
        for step in _examples(self.steps):
            self.say(f'  "{one_line(step.prompt.text, _PROMPT_CHARS)}"')
            self.say(f"      + {one_line(str(step.served.notes[0]), 2 * _PROMPT_CHARS)}")
        if not served:
            self.say("`hippo remember TEXT` adds a note.")

    def _summary(self) -> dict[str, Any]:
        replayed = [
            {"turn": step.prompt.turn.address, "prompt": step.prompt.text, "served": step.served.summary()}
            for step in self.steps
        ]
        return {
            "changed": self.changed,
            "workspace": self.root and str(self.root),
            "agents": self.connected,
            "written": list(map(str, self.written)),
            "turns": self.new_turns,
            "notes": self.notes,
            "encoding": self.is_encoding,
            "prompts": replayed,
            "try": self.to_try[0],
            "failures": self.failures,
        }


def _downloads() -> list[str]:
    """What is still to be downloaded, in words. Nothing is fetched."""
    models = environment.load_home(ignore_warning, download=False).models
    wanted = []
    if models.encoder_name and not models.encoder_id and not models.downloads.hub_offline:
        size = " (23 MB)" if models.encoder_name == DEFAULT_ENCODER else ""
        wanted.append(f"the encoder {models.encoder_name}{size}")
    if models.encoding_name and not (models.encoding or any(Path(os.environ["TIKTOKEN_CACHE_DIR"]).glob("*"))):
        wanted.append(f"the vocabulary {models.encoding_name}")
    return wanted


def _replay(library: Library, history: History, progress: Progress) -> "list[Step]":
    """What the hooks would have given for the project's latest prompts."""
    from hippo.eval.cases.project import PromptWindow, own_history
    from hippo.eval.suites.replay import ReplaySuite

    try:
        key = own_history(library, history, PromptWindow(latest=_REPLAYED))
    except HippoError:  # there are no prompts yet, or no notes
        return []
    return ReplaySuite(key).replay(history.home, history, progress)


def _examples(steps: "list[Step]") -> "list[Step]":
    """The prompts that the hook was surest about, one for each note."""
    served = [step for step in steps if step.served.notes]
    by_note: dict[str, Step] = {}
    for step in sorted(served, key=lambda step: -step.served.best.score if step.served.best else 0):
        by_note.setdefault(step.served.notes[0].note.path, step)
    return list(by_note.values())[:_EXAMPLES]


def _to_try(library: Library, steps: "list[Step]") -> tuple[str, str]:
    """A command that shows something of this project, and what it does."""
    examples = _examples(steps)
    tasks = [step.prompt.text for step in examples] + [step.served.notes[0].note.title for step in examples]
    tasks += [note.title for note in library.served_in(library.workspace.repo) if note is not library.entry]
    if task := next((task for task in tasks if task and task == one_line(task, _PROMPT_CHARS)), ""):
        return shlex.join(["hippo", "context", "--task", task]), "shows what an agent is given for a task"
    if steps:
        return "hippo sessions --here", "lists your latest sessions here"
    return "hippo context", "shows what each session starts with"


def _encode_quietly() -> None:
    encode_history(environment.load_home(ignore_warning, download=False))
