"""A project's cases file, read and checked against its notes and its history."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hippo.agents.turn import Turn
from hippo.context.audience import Audience
from hippo.errors import HippoError
from hippo.eval.checks import Checks, quoted
from hippo.eval.conversations import Prompt, is_typed
from hippo.eval.shown import Target
from hippo.eval.targets import find_target
from hippo.history import History
from hippo.notes.frontmatter import load_yaml
from hippo.notes.library import Library
from hippo.settings import Workspace

DEFAULT_FILE = Path("eval", "selection.yaml")
MODEL_LABELLED = "model-labelled"
ANY_CASE = ("name", "origin")  # the keys that every kind of case may have
Entry = dict[str, Any]
_PLAIN_KEYS = ("name", "repo", "paths", "task", "expect")
_LATER_KEYS = ("turn", "acceptable", "origin")
_NULLS = ("null", "Null", "NULL", "~")
ADDRESS = re.compile(r"(.+):([0-9]{1,17})")


class Case(NamedTuple):
    """What some files, a prompt, or both should be served."""

    name: str
    repo: str
    paths: list[str] | None  # None is no session at all; [] is a session with no files
    task: str
    expected: list[Target]
    acceptable: list[Target]
    turn: Turn | None
    plain: bool  # it only expects whole notes, so it is scored as a ranking

    @property
    def prompt(self) -> str:
        return self.task or (self.turn.text if self.turn else "")


@dataclass(eq=False)
class Project:
    """What the suites of a workspace read their cases from."""

    library: Library
    checks: Checks
    history: History | None = None  # only with `--here`, as are the prompts
    prompts: list[Prompt] = field(default_factory=list)  # all that were typed in the project
    replayed: list[Prompt] = field(default_factory=list)  # those in the window
    entries: list[tuple[str, Entry]] = field(default_factory=list)  # each with its place, for messages
    cases: list[Case] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # addresses of prompts that are not to be had

    def read(self, text: str, file: Path, other_kinds: Sequence[str]) -> None:
        """A case with a key among `other_kinds` is left for the suite that takes it through `having`."""
        entries = case_entries(text, file, self.checks)
        for number, entry in enumerate(entries, 1):
            where = f"{file}: case {number}"
            if not isinstance(entry, dict):
                self.checks.refuse(where, "a case must have keys: paths or task, and expect")
                continue
            entry = {key.lower(): value for key, value in entry.items() if value not in _NULLS}
            if isinstance(name := entry.get("name"), str) and name:
                where = f"{where} ({quoted(name)})"
            self.entries.append((where, entry))
            if "expect" not in entry and entry.keys() & other_kinds:
                continue
            case = self.read_case(where, entry)
            if entry.get("turn") and not case.prompt:
                self.left_out.append(entry["turn"])
            else:
                self.cases.append(case)

    def finish(self, file: Path | None) -> None:
        """Raises if any case is wrong. A single fault needs no summing up."""
        if self.history and len(self.checks.reasons) == 1:
            raise HippoError(self.checks.reasons[0])
        self.checks.finish(str(file))

    def having(self, key: str) -> Iterator[tuple[str, Entry]]:
        return ((where, entry) for where, entry in self.entries if key in entry and "expect" not in entry)

    def read_case(self, where: str, entry: Entry) -> Case:
        checks, before = self.checks, len(self.checks.reasons)
        checks.keys(where, [key for key in entry if key not in _LATER_KEYS], _PLAIN_KEYS)
        name, repo, task, address = (
            checks.text(where, entry, key, blank=True).strip() for key in ("name", "repo", "task", "turn")
        )
        paths = checks.texts(where, entry, "paths")
        in_session = "paths" in entry and not (entry["paths"] == "" and task)
        wanted, allowed = checks.texts(where, entry, "expect"), checks.texts(where, entry, "acceptable")
        if len(checks.reasons) == before:
            if not (in_session or task or address):
                checks.refuse(where, "it needs paths or a task, or a turn; `paths: []` is a session with no files")
            if not wanted and entry.get("expect") != [] and not allowed:
                checks.refuse(where, "expect must name at least one rule; `expect: []` expects silence")
        try:
            self.library.check_repo(repo)
        except HippoError as error:
            checks.refuse(where, str(error))
        expected, acceptable = (self._targets(where, names, Audience(repo)) for names in (wanted, allowed))
        turn = self._turn(where, address, placed_only=bool(task)) if address else None
        plain = bool(wanted) and not (address or allowed or any(target.heading for target in expected))
        return Case(name, repo, paths if in_session else None, task, expected, acceptable, turn, plain)

    def _targets(self, where: str, names: list[str], audience: Audience) -> list[Target]:
        targets = []
        for written in names:
            try:
                target = find_target(written.strip(), self.library.notes, audience)
            except HippoError as error:
                self.checks.refuse(where, str(error))
                continue
            if target not in targets:
                targets.append(target)
        return targets

    def _turn(self, where: str, address: str, *, placed_only: bool) -> Turn | None:
        """Beside a task, a turn only says which conversation to hide."""
        if not (parts := ADDRESS.fullmatch(address)):
            self.checks.refuse(where, f"the turn {quoted(address)} is no address; write SESSION:ORDINAL")
            return None
        turn = self.history.turn(parts[1], int(parts[2])) if self.history else None
        if turn and not (placed_only or is_typed(turn)):
            self.checks.refuse(where, f"the turn {address} is not a typed prompt; `hippo show {address}` shows it")
        return turn


def default_file(workspace: Workspace, folder: Path) -> Path:
    """The file that cases are added to, as the user would name it from a folder."""
    workspace.resolve(DEFAULT_FILE)
    return Path(os.path.relpath(workspace.root / DEFAULT_FILE, folder))


def case_entries(text: str, file: Path, checks: Checks) -> list[Any]:
    """The file's list of cases, each still as it was written."""
    try:
        top = load_yaml(text) or {}
    except ValueError as error:
        raise HippoError(f"{file}: not valid YAML: {error}") from None
    if isinstance(top, dict):
        top = {key.lower(): value for key, value in top.items()}
        checks.keys(str(file), top, ("cases",))
        top = top.get("cases") or []
    if top in _NULLS:
        return []
    if not isinstance(top, list):
        raise HippoError(f"{file}: it must hold `cases:` and a list under that")
    return top
