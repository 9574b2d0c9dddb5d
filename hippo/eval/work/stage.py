"""Setting the stage for a case: the files that both arms start from, and the home of the arm with hippo."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import tomli_w

from hippo.agents.turn import Turn
from hippo.checkout.git import git_text
from hippo.context.prepare import learn_habits, prepare_notes
from hippo.eval.cases.answer_key import AnswerKey
from hippo.eval.cases.checks import quoted
from hippo.eval.cases.project import DEFAULT_FILE
from hippo.eval.cases.sets import NOT_COMMITTED
from hippo.eval.sandbox import Sandbox
from hippo.eval.work.cases import WorkCase
from hippo.eval.work.hindsight import LESSON_MARKS, Hindsight, Timeline
from hippo.eval.work.repository import Repository, Start
from hippo.history import Filters, open_history
from hippo.history.copying import copy_home
from hippo.notes.library import open_library
from hippo.notes.listing import AGENT_FILES, give_consent
from hippo.settings.config import load_workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError, ignore_warning
from hippo.system.files import read_bytes
from hippo.system.projects import WORKSPACE_FILE, main_checkout, nearest
from hippo.text.digests import digest

CLONE = "clone"  # the folders of one run
HOME = "home"
_OUTSIDE = "outside"  # in a run's home: copies of the notes that lie outside the checkout
_SET_README = "README.md"  # it tells of the key


@dataclass(frozen=True)
class Scene:
    """All that one case's runs are given."""

    case: WorkCase
    start: Start
    turns: list[Turn]  # the history
    home_files: dict[str, bytes]  # settings and notes, by their paths in the home

    @cached_property
    def memory_digest(self) -> str:
        turns = (digest(turn.address, str(turn.time), turn.text) for turn in self.turns)
        return digest(*turns, repr(sorted(self.home_files.items())))


class Stage:
    """Works out each case's scene, in `folder`, which no agent may reach."""

    def __init__(self, key: AnswerKey, sandbox: Sandbox, cases: Sequence[WorkCase], folder: Path) -> None:
        self._key = key
        self._sandbox = sandbox
        self._cases = cases
        self._folder = folder
        self._workspace = key.library.workspace
        self._root = self._workspace.root.resolve()
        checkout = Path(nearest(str(self._root), ".git") or self._root)
        is_its_own = checkout == self._root or not key.is_set  # the folder for temporary files may be in a repository
        self._head = _commit_named(checkout, "HEAD") if is_its_own else ""
        self._top = checkout if self._head else self._root
        self._inner = self._root.relative_to(self._top)
        self._file = Path(key.top.where).resolve()
        self.repository = Repository(folder / "repository", self._top if self._head else None)
        self.repository.take(self._head)
        self._timeline = Timeline(sandbox.history)
        self._turns = list(sandbox.history.select(Filters(project=self._workspace.project)))
        self._answers: dict[str, set[str]] = {}

    @property
    def top(self) -> Path:
        """The top of the user's checkout, or the set's."""
        return self._top

    @property
    def private(self) -> list[Path]:
        """What holds the answers, the later commits or the whole history."""
        cases = self._file.parent if self._key.is_set else self._file
        paths = [self._top, Path(main_checkout(str(self._top))), cases, self._sandbox.home.path.parent, self._folder]
        if holder := nearest(str(self._file.parent), ".git"):  # its objects may hold the cases too
            paths.append(Path(main_checkout(holder), ".git"))
        return paths

    def scene(self, case: WorkCase) -> Scene:
        """Raises HippoError if the case cannot be run here."""
        if case.address and case.turn is None:
            if self._key.history:
                raise HippoError(f"the archive has no turn {case.address}; run `hippo ingest`, or correct the turn")
            if not (case.task and case.commit):
                raise HippoError("it points at an archived prompt; add --here, or give it a task and a commit")
        hindsight = Hindsight(case, self._timeline)
        commit = self._commit(case)
        self.repository.take(commit)
        commit = self.repository.rewritten(commit, self._hidden_blobs(commit, hindsight))
        files = {str(self._inner / WORKSPACE_FILE): self._settings}
        home_files = {"config.toml": self._config}
        for path, content in self._pages():
            if (today := hindsight.page(content)) is None:
                continue
            if path.is_relative_to(self._key.library.personal_folder):
                home_files[str("notes" / path.relative_to(self._key.library.personal_folder))] = today
            elif not path.is_relative_to(self._top):
                home_files[f"{_OUTSIDE}{path}"] = today
            elif not (case.commit or case.address):
                files[str(path.relative_to(self._top))] = today
            elif re.search(LESSON_MARKS.encode(), today, re.MULTILINE):
                name = str(path.relative_to(self._top))
                if page := self._timeline.with_lessons(self.repository.read(f"{commit}:{name}"), today):
                    files[name] = page
        turns = [turn for turn in self._turns if not hindsight.hides(turn)]
        return Scene(case, Start(commit, self.repository.tree_with(commit, files)), turns, home_files)

    def folder_in(self, clone: Path) -> Path:
        """Where the workspace's root is in a clone."""
        return clone / self._inner

    def make_home(self, scene: Scene, path: Path, clone: Path, *, with_hippo: bool) -> None:
        """Make a run's home, as warm as that of someone who has been using hippo."""
        home = self._home_at(path)
        if with_hippo:
            copy_home(self._history_of(scene), home)
        home.create()
        for name, content in scene.home_files.items():
            if with_hippo or name == "config.toml":
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                (path / name).write_bytes(content)
        if not with_hippo:
            return
        workspace = load_workspace(self.folder_in(clone), ignore_warning)
        give_consent(path, workspace, [str(path / _OUTSIDE)])
        with open_history(home, fresh=False) as history, open_library(home, workspace) as library:
            history.file_under(workspace.project)
            prepare_notes(library)
            learn_habits(library, history)

    def _home_at(self, path: Path) -> Home:
        home = self._sandbox.home
        config = home.config._replace(transcript_roots=(), exclude=())
        return Home(path, config, home.models, ignore_warning, project=f"/{CLONE}")

    def _history_of(self, scene: Scene) -> Home:
        """A home with the scene's turns and no others, which its runs copy."""
        home = self._home_at(self._folder / scene.memory_digest)
        if not home.archive.exists():
            self._sandbox.history.excerpt(scene.turns, home)
        return home

    def _commit(self, case: WorkCase) -> str:
        if case.commit:
            if commit := self._head and _commit_named(self._top, case.commit):
                return commit
            raise HippoError(f"the checkout has no commit {quoted(case.commit)}; fetch it, or correct the case")
        if not self._head:
            return self._only_commit
        if case.turn is None:
            return self._head
        if commit := commit_at(self._top, case.turn):
            return commit
        raise HippoError(f"no commit is as old as the turn {case.address}; give the case a commit")

    @cached_property
    def _only_commit(self) -> str:
        left_out = (*NOT_COMMITTED, _SET_README) if self._key.is_set else ()
        return self.repository.commit_folder(self._top, (".hippo", *left_out))

    def _hidden_blobs(self, commit: str, hindsight: Hindsight) -> dict[str, str | None]:
        """What a commit's history must not show: the cases, and lessons that are hidden. See `Repository.rewritten`."""
        repository = self.repository
        changes: dict[str, str | None] = {}
        if pages := [f":(literal){name}" for name in repository.files_with(commit, LESSON_MARKS)]:
            for blob, content in repository.read_all(repository.versions(commit, *pages)):
                if (page := hindsight.page(content)) != content:
                    changes[blob] = None if page is None else repository.store(page)
        if commit not in self._answers:
            self._answers[commit] = self._answer_blobs(commit) - {repository.store(b"")}
        return changes | dict.fromkeys(self._answers[commit])

    def _answer_blobs(self, commit: str) -> set[str]:
        """Every version of the cases file, under any name. Of a set, only its README could be in a commit."""
        repository = self.repository
        if self._key.is_set:
            readme = self._file.with_name(_SET_README)
            return {repository.store(read_bytes(readme))} if readme.is_file() else set()
        blobs = {repository.store(read_bytes(self._file))} if self._file.is_file() else set()
        for file in {self._file, self._root / DEFAULT_FILE}:
            if file.is_relative_to(self._top):
                path = f":(literal){file.relative_to(self._top)}"
                blobs |= repository.versions(commit, path)
                blobs |= repository.versions(self._head or commit, path, follow=True)
        if reports := repository.files_with(commit, "<title>hippo eval: ", "*.html"):  # they show checks and diffs
            blobs |= repository.versions(commit, *(f":(literal){name}" for name in reports))
        # Git cannot follow a move that is not committed, or a copy on another branch.
        for blob, content in repository.read_all(repository.versions(commit, "*.yaml", "*.yml") - blobs):
            text = content.decode(errors="replace")
            if re.search(r"""\b(?:task|turn)["']?\s*:""", text) and re.search(r"""\b(?:check|judge)["']?\s*:""", text):
                blobs.update(blob for case in self._cases if case.is_quoted_in(text))
        return blobs

    def _pages(self) -> Iterator[tuple[Path, bytes]]:
        """Today's notes and instructions, with a knowledge base's own settings, each by where it really lies."""
        library = self._key.library
        workspace = self._workspace
        shared = [library.file(note) for note in library.notes if not note.personal]
        shared += [self._root / name for name in AGENT_FILES if workspace.allows(self._root / name)]
        if workspace.knowledge_base:
            shared.append(workspace.path_of(workspace.knowledge_base) / WORKSPACE_FILE)
        personal = [library.file(note) for note in library.notes if note.personal]
        for path in dict.fromkeys([*map(Path.resolve, shared), *personal]):
            if path.is_file() and not (self._key.is_set and self._is_of_the_key(path)):
                yield path, read_bytes(path)

    def _is_of_the_key(self, path: Path) -> bool:
        name = os.path.relpath(path, self._top)
        return name == _SET_README or name.partition("/")[0].lower() in NOT_COMMITTED

    @cached_property
    def _settings(self) -> bytes:
        """Today's hippo.toml, with each path that leaves the checkout led to its copy in the run's home."""
        workspace = self._workspace

        def moved(setting: str) -> str:
            if not setting.startswith(("/", "~")) and ".." not in setting and not (self._root / setting).is_symlink():
                return setting
            path = workspace.path_of(setting).resolve()
            if path.is_relative_to(self._top):
                return os.path.relpath(path, self._root)
            return os.path.relpath(f"/{HOME}/{_OUTSIDE}{path}", Path("/", CLONE, self._inner))

        values: dict[str, Any] = {
            name: value
            for name, default in workspace._field_defaults.items()
            if name != "consents" and (value := getattr(workspace, name)) != default
        }
        for name in values.keys() & {"entry_note", "knowledge_base"}:
            values[name] = moved(values[name])
        if "notes_dir" in values:
            values["notes_dir"] = tuple(map(moved, values["notes_dir"]))
        written = read_bytes(workspace.root / WORKSPACE_FILE) if workspace.allows(WORKSPACE_FILE) else b""
        is_same = workspace._replace(**values) == load_workspace(workspace.root, ignore_warning)._replace(
            checkout=workspace.checkout, consents=workspace.consents
        )
        return written if is_same else tomli_w.dumps(values).encode()

    @cached_property
    def _config(self) -> bytes:
        """The settings of a run's home. With no transcript roots, its hooks read none of the user's transcripts."""
        home = self._sandbox.home
        settings = {
            "transcript_roots": [],
            "encoder": home.models.encoder_name,
            "token_encoding": home.models.encoding_name,
            "teams": home.config.teams,
            "redact": home.config.redact,
        }
        return tomli_w.dumps(settings).encode()


def _commit_named(checkout: Path, name: str) -> str:
    return git_text(checkout, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}").strip()


def commit_at(checkout: Path, turn: Turn) -> str:
    """The commit that a prompt was typed on: by git's log of where the branch stood, or else by the commits' dates."""
    seconds = turn.time // 1000
    branch = f"refs/heads/{turn.branch}"
    tips = [branch, "HEAD"] if _commit_named(checkout, branch) else ["HEAD"]
    for tip in tips:
        moves = git_text(checkout, "log", "--walk-reflogs", "--date=unix", "--format=%H %gd", tip, "--")
        for commit, time in re.findall(r"(?m)^(\w+) .*@\{(\d+)\}$", moves):
            if int(time) <= seconds:
                return str(commit)
    return git_text(checkout, "rev-list", "-1", "--first-parent", f"--min-age={seconds}", tips[0], "--").strip()
