"""Judging the commands in notes that run a task, such as `make lint` or `npm run build`."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import cache

from hippo.checkout.declarations import is_runner_file, tasks_in
from hippo.checkout.losses import Change, Loss
from hippo.checkout.tracked import Checkout
from hippo.notes.note_files import NoteFile
from hippo.stale.finding import Finding, lost_name
from hippo.stale.mentions import Mention
from hippo.stale.tense import is_about_this_code

# These start a program, or do the job themselves, where there is no such task.
_ALSO_PROGRAMS = ("pnpm", "yarn", "yarn run", "bun run", "pdm run", "hatch run")
_WITHOUT_RUN = ("pnpm", "yarn")  # these take a task where they take their own commands, which come first
_BUILT_IN = """add audit cache ci config create dedupe deploy dlx exec info init install link list outdated pack
    patch publish remove run setup update upgrade version why workspace workspaces""".split()


class Tasks:
    """The tasks that some notes run and no runner in reach defines, and the commits that removed them."""

    def __init__(self, checkout: Checkout, named: list[tuple[NoteFile, Mention]]) -> None:
        self._checkout = checkout
        self._runners = cache(self._read_runners)
        self._missing = {
            (_program(mention), mention.name) for note, mention in named if not self._is_defined(note, mention)
        }
        self._lost: dict[tuple[str, str, str], Loss] = {}  # by program, task and file

    @property
    def words(self) -> set[str]:
        """What to look for in the history."""
        return {task for _, task in self._missing}

    def read(self, change: Change) -> None:
        """Take note of the tasks that a change removed. Changes must come latest first."""
        for program, task in self._missing:
            if is_runner_file(program, change.path) and task in tasks_in(program, change.removed):
                self._lost.setdefault((program, task, change.path), Loss(change.commit, change.path))

    def judge(self, note: NoteFile, mention: Mention) -> Finding | None:
        program = _program(mention)
        if self._is_defined(note, mention):
            return None
        runners = self._runners(program)
        elsewhere = [path for path, tasks in runners.items() if mention.name in tasks]
        is_ours = is_about_this_code(note)
        for (lost_by, task, path), loss in self._lost.items():
            if (lost_by, task) == (program, mention.name) and self._is_in_reach(note, mention, path):
                # A guide's `npm run dev` may be meant for the reader's project, made from a template that has the task.
                return lost_name(loss, sure=is_ours or not elsewhere, unmistakable=is_ours and not elsewhere)
        near = [path for path in runners if self._is_in_reach(note, mention, path)]
        if near and not mention.example and mention.owner not in _WITHOUT_RUN:
            though = f", though {elsewhere[0]} has" if elsewhere else ""
            return Finding(f"{min(near, key=len)} has no such task{though}")
        return None

    def _is_defined(self, note: NoteFile, mention: Mention) -> bool:
        if mention.owner in _WITHOUT_RUN and mention.name in _BUILT_IN:
            return True
        if mention.owner == "mise run" and self._is_script(mention.name):
            return True
        for path, tasks in self._runners(_program(mention)).items():
            is_named = posixpath.basename(posixpath.dirname(path)) in note.text
            if (is_named or self._is_in_reach(note, mention, path)) and self._can_run(mention, path, tasks):
                return True
        return False

    def _is_script(self, task: str) -> bool:
        """Whether a task is a file in a folder of tasks, as mise allows."""
        place = f"tasks/{task.replace(':', '/')}"
        return any(place in path for path in self._checkout.files)

    def _can_run(self, mention: Mention, runner: str, tasks: set[str]) -> bool:
        name = mention.name
        if name in tasks or any(fnmatchcase(name, task.replace("%", "*")) for task in tasks if "%" in task):
            return True
        text = (self._checkout.text(runner) or "").replace("\\\n", " ")
        if mention.owner == "make" and any("$" in task for task in tasks):  # it takes targets from a variable
            return bool(re.search(rf"(?m)^\w+ *[:+?]?=(?:.* )?{re.escape(name)}(?: |$)", text))
        return mention.owner in _ALSO_PROGRAMS and f'"{name}":' in text  # a dependency's program

    def _is_in_reach(self, note: NoteFile, mention: Mention, runner: str) -> bool:
        """Whether a command would be read by this runner's file, from the folder where the note has it run."""
        is_included = runner.endswith((".mk", ".just", ".rake"))
        home = "" if is_included else posixpath.dirname(runner)
        folder = mention.folder.rstrip("/")
        if folder in ("", "."):
            return not home or note.path.startswith(f"{home}/")
        if not home:
            return folder in self._checkout.children or posixpath.basename(folder) == self._checkout.root.name
        return f"/{folder}".endswith(f"/{home}") or f"/{home}".endswith(f"/{folder}")

    def _read_runners(self, program: str) -> dict[str, set[str]]:
        """The tasks of each file that a program reads them from."""
        names = [name for name in self._checkout.by_name if is_runner_file(program, name)]
        paths = sorted(path for name in names for path in self._checkout.by_name[name])
        return {path: tasks_in(program, self._checkout.text(path) or "") for path in paths}


def _program(mention: Mention) -> str:
    return mention.owner.partition(" ")[0]
