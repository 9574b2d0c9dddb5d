"""A workspace with its own history, as `eval --here` and `label` take it."""

from typing import NamedTuple

from hippo.errors import HippoError
from hippo.eval.cases import Project
from hippo.eval.checks import Checks
from hippo.eval.conversations import typed_prompts
from hippo.history import History
from hippo.notes.library import Library
from hippo.settings import Workspace

DEFAULT_PROMPTS = 200


class Window(NamedTuple):
    """Which prompts to replay. With no bound of any kind, the latest `DEFAULT_PROMPTS`."""

    since: int | None = None
    until: int | None = None  # exclusive
    latest: int | None = None


def no_history(workspace: Workspace) -> HippoError:
    return HippoError(
        f"the history has no prompt that was typed in {workspace.project}; "
        "work there with an agent, then run `hippo ingest`"
    )


def own_history(library: Library, history: History, window: Window) -> Project:
    workspace = library.workspace
    if not any(note.servable for note in library.notes):
        folders = ", ".join(workspace.notes_dir)
        raise HippoError(f"there are no notes in {folders}; write one, or set notes_dir in .hippo/hippo.toml")
    prompts = typed_prompts(history, workspace.project)
    if not prompts:
        raise no_history(workspace)
    since, until, latest = window if window != Window() else Window(latest=DEFAULT_PROMPTS)
    within = [p for p in prompts if p.turn.time >= (since or 0) and (until is None or p.turn.time < until)]
    if not within:
        raise HippoError("no prompt was typed here in that window; widen --since or --until")
    within.sort(key=lambda prompt: (prompt.turn.time, prompt.turn.session, prompt.turn.position), reverse=True)
    return Project(library, Checks(library.warn), history, prompts, within[:latest])
