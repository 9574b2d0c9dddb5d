"""Making a folder a workspace. Nothing that exists is overwritten."""

import os
from collections.abc import Sequence
from pathlib import Path

import tomli_w

from hippo.errors import HippoError
from hippo.files import write_atomic
from hippo.home import Home
from hippo.notes.finding import find_folders, holds_notes, pages_to_leave_out
from hippo.notes.places import DEFAULT_ENTRY, Survey
from hippo.projects import WORKSPACE_FILE
from hippo.settings import DEFAULT_BUDGET, DEFAULT_MODEL_COMMAND, Workspace

_ENTRY_TEXT = """# Start here

Project notes live in this folder. `hippo search QUERY` finds one, and `hippo recall QUERY` searches past sessions.

## Editing this note

Every session gets the text above the first `## ` heading, so keep it to what an agent always needs.
Put everything else in notes of its own, one topic a file.
"""
_IGNORE = """# Receipts, reports and session records quote private transcripts.
*
!.gitignore
!hippo.toml
!packs/
!packs/**
"""


def named_targets(root: Path, notes_dirs: Sequence[str], entry_note: str) -> list[str]:
    """Where the paths that the user names to `init` lead, if out of the workspace. Naming them is consent."""
    bare = Workspace(root, root)
    paths = [bare.path_of(name) for name in notes_dirs]
    if entry_note:
        paths.append(bare.path_of(entry_note))
    found = Survey()
    for path in paths:
        found.admits(bare, path)
    return list(found.outside)


def init_workspace(root: Path, notes_dirs: Sequence[str] = (), entry_note: str = "") -> list[Path]:
    """Write the settings, and start a notes folder where none is found. Returns the files made."""
    made: list[Path] = []
    workspace = Workspace(root, root).trusting(named_targets(root, notes_dirs, entry_note))
    workspace.resolve(".hippo")
    if not os.path.lexists(root / WORKSPACE_FILE):
        folders = [_relative(name, root) for name in notes_dirs] or find_folders(workspace) or ["notes"]
        first = workspace.path_of(folders[0])
        has_notes = any(holds_notes(workspace, name) for name in folders)
        if os.path.lexists(first) and not first.is_dir():
            raise HippoError(f"{first} is not a folder; name one for the notes with --notes-dir")
        if workspace.allows(first):
            first.mkdir(parents=True, exist_ok=True)
        if entry_note:
            inside = [Path(name, entry_note) for name in folders if (root / name / entry_note).is_file()]
            entry_note = _relative(str(inside[0]) if inside and not (root / entry_note).exists() else entry_note, root)
        else:
            usual = [os.path.normpath(Path(name, DEFAULT_ENTRY)) for name in folders]
            entry_note = next((path for path in usual if (root / path).exists() or not has_notes), "")
        if entry_note and workspace.allows(workspace.path_of(entry_note)):
            _create(workspace.path_of(entry_note), _ENTRY_TEXT, made)
        settings = {
            "notes_dir": folders[0] if len(folders) == 1 else folders,
            "notes_exclude": [] if notes_dirs else pages_to_leave_out(workspace, folders),
            "entry_note": entry_note,
        }
        settings = {key: value for key, value in settings.items() if value}
        _create(root / WORKSPACE_FILE, tomli_w.dumps({**settings, "budget_tokens": DEFAULT_BUDGET}), made)
    _create(root / ".hippo" / ".gitignore", _IGNORE, made)
    return made


def init_config(home: Home, roots: Sequence[str]) -> list[Path]:
    """Write `config.toml` if there is none. With no roots it names none, so the agents' own folders are followed."""
    home.create()
    made: list[Path] = []
    settings = {"transcript_roots": list(roots)} if roots else {}
    _create(home.path / "config.toml", tomli_w.dumps({**settings, "model_command": DEFAULT_MODEL_COMMAND}), made, 0o600)
    return made


def _relative(name: str, root: Path) -> str:
    """Settings are committed, so a path inside the workspace is kept relative."""
    path = Path(os.path.normpath(root / os.path.expanduser(name)))
    return str(path.relative_to(root)) if path.is_relative_to(root) else name


def _create(path: Path, text: str, made: list[Path], mode: int = 0o666) -> None:
    if not os.path.lexists(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, text.encode(), mode)
        made.append(path)
