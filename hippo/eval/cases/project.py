"""A project's cases, checked against its own notes and, with `--here`, its own history."""

import os
from pathlib import Path
from typing import NamedTuple

from hippo.context.audience import Audience
from hippo.eval.cases.answer_key import TOP_KEYS, AnswerKey, CitedTurn
from hippo.eval.cases.checks import Checks, Fields, quoted
from hippo.eval.cases.targets import ExpectedNote, find_expected
from hippo.eval.cases.yaml_file import read_cases_file
from hippo.eval.conversations import typed_prompts
from hippo.history import History
from hippo.notes.library import Library
from hippo.settings.config import Workspace
from hippo.system.errors import HippoError, suggest
from hippo.system.files import read_text

DEFAULT_FILE = Path("eval", "selection.yaml")
DEFAULT_PROMPTS = 200
MODEL_LABELLED = "model-labelled"  # the `origin` of a case that `hippo label` wrote


class PromptWindow(NamedTuple):
    """Which prompts to replay. With no bound of any kind, the latest `DEFAULT_PROMPTS`."""

    since: int | None = None
    until: int | None = None  # exclusive
    latest: int | None = None


class ProjectKey(AnswerKey):
    """A workspace's cases. One is left out if its note no longer holds its text, or the archive lacks its turn."""

    def __init__(self, library: Library, history: History | None = None) -> None:
        super().__init__(library, history, Checks(library.warn))
        self.missing_turns: dict[Fields, str] = {}  # by case, the address of the turn that the archive lacks

    def load_file(self, file: Path) -> None:
        top = Fields(str(file), read_cases_file(file), self.checks)
        top.check_keys(TOP_KEYS)
        self.load(top)

    def finish(self) -> None:
        """Raise if any case that was read is wrong. With a history, a single fault is given without a summing up."""
        if self.history and len(self.checks.reasons) == 1:
            raise HippoError(self.checks.reasons[0])
        self.checks.finish(self.top.where)

    def turn_is_missing(self, case: Fields, cited: CitedTurn) -> None:
        if self.history:
            case.leave_out(f"the archive has no turn {cited.address}; run `hippo ingest`, or correct the turn")
        else:
            command = f"hippo case {cited.address} --store-words --expect ID"
            case.leave_out(f"it only points at an archived prompt; add --here, or replace it with `{command}`")
        self.missing_turns.setdefault(case, cited.address)

    def _text_is_missing(self, case: Fields, key: str, path: str) -> None:
        reason = f"{quoted(case.text(key))} is not in {path}; if it was changed, delete this case"
        case.leave_out(reason)
        case.warn(f"left out, as {reason}")

    def _expected_note(self, case: Fields, written: str, audience: Audience) -> ExpectedNote:
        notes = self.library.notes
        if (expected := find_expected(written, notes, audience)) is None:
            hint = suggest(written.partition("#")[0], [name for note in notes for name in (note.id, note.path)])
            raise HippoError(f"unknown rule {quoted(written)}{hint or '; `hippo search --json` shows ids'}")
        if not expected.note.servable:
            raise HippoError(f"the rule {expected.note.id!r} is never served, as its status is {expected.note.status}")
        return expected

    def _read_note(self, written: str) -> tuple[str, str]:
        workspace = self.library.workspace
        path = os.path.relpath(workspace.path_of(written), workspace.root)
        return path, read_text(workspace.resolve(path))


def default_file(workspace: Workspace, folder: Path) -> Path:
    """The file that cases are added to, as the user would name it from a folder."""
    workspace.resolve(DEFAULT_FILE)
    return Path(os.path.relpath(workspace.root / DEFAULT_FILE, folder))


def no_history(workspace: Workspace) -> HippoError:
    return HippoError(
        f"the history has no prompt that was typed in {workspace.project}; "
        "work there with an agent, then run `hippo ingest`"
    )


def own_history(library: Library, history: History, window: PromptWindow) -> ProjectKey:
    """A key with this project's typed prompts, and no cases yet. Raises if there are no prompts or no notes."""
    workspace = library.workspace
    if not library.servable:
        folders = ", ".join(workspace.notes_dir)
        raise HippoError(f"there are no notes in {folders}; write one, or set notes_dir in .hippo/hippo.toml")
    key = ProjectKey(library, history)
    key.prompts = typed_prompts(history, workspace.project)
    if not key.prompts:
        raise no_history(workspace)
    since, until, latest = window if window != PromptWindow() else PromptWindow(latest=DEFAULT_PROMPTS)
    within = [p for p in key.prompts if p.turn.time >= (since or 0) and (until is None or p.turn.time < until)]
    if not within:
        raise HippoError("no prompt was typed here in that window; widen --since or --until")
    within.sort(key=lambda prompt: (prompt.turn.time, prompt.turn.session, prompt.turn.position), reverse=True)
    key.replayed = within[:latest]
    return key
