"""Where eval works, so that nothing of the user's changes: a copy of a set, or of the user's home."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hippo.eval.cases.sets import SetFolder
from hippo.eval.checkouts import build_checkout, copy_workspace
from hippo.history import History, open_history
from hippo.history.copying import copy_home, temporary_folder
from hippo.models.local import Models
from hippo.notes.init import init_workspace
from hippo.notes.note_files import notes_to_check
from hippo.settings.config import Config, Workspace, load_workspace
from hippo.settings.home import Home
from hippo.system.errors import Progress, Warn

_COPIED_AT = 1_700_000_000  # seconds; a record with no time takes its file's, which must not depend on the run
_UNPARSED = ("broken", "damaged")


@dataclass(frozen=True)
class Sandbox:
    home: Home
    workspace: Workspace
    history: History
    # Another copy of the workspace, for a dream to change. It shares the home, and so the history.
    fresh_workspace: Callable[[], Workspace]


def homeless(models: Models, warn: Warn) -> Home:
    """A home with the default settings, in which nothing can be read or written."""
    return Home(Path(os.devnull), Config(), models, warn)


@contextmanager
def set_sandbox(source: SetFolder, config: Config, models: Models, progress: Progress) -> Iterator[Sandbox]:
    """A copy of a set, with its transcripts ingested. A transcript that does not parse goes to the set's checks."""
    checks = source.checks
    with temporary_folder() as folder:
        root = folder / "set"

        def as_given(text: str) -> str:
            """A message with the paths of the copy turned back into those of the set."""
            return re.sub(rf"{re.escape(str(folder))}/\w+", lambda _: str(source.root), text)

        def fresh_workspace() -> Workspace:
            copy = Path(tempfile.mkdtemp(dir=folder))
            shutil.copytree(root, copy, symlinks=True, dirs_exist_ok=True)
            return load_workspace(copy, home.warn)

        _copy(source, root)
        if source.commits and not checks.reasons:
            build_checkout(root, source.commits)
        init_workspace(root, source.notes_dir or [_subfolder(root, "notes")], source.entry_note)
        workspace = load_workspace(root, checks.warn)
        transcripts = root / _subfolder(root, "transcripts")
        config = config._replace(transcript_roots=(str(transcripts),) if transcripts.is_dir() else ())
        home = Home(folder / "home", config, models, lambda text: checks.warn(as_given(text)), workspace.project)
        with open_history(home, fresh=False) as history:
            for path, reasons in history.ingest(progress=progress).skipped.items():
                for reason, count in reasons.items():
                    if reason.startswith(_UNPARSED):
                        checks.refuse(as_given(path), f"it does not parse: {reason} ({count})")
                    else:
                        checks.warn(f"{as_given(path)}: skipped {reason} ({count})")
            yield Sandbox(home, workspace, history, fresh_workspace)


@contextmanager
def project_sandbox(home: Home, workspace: Workspace, cases: Path | None) -> Iterator[Sandbox]:
    """A workspace, which is only read, with a copy of the home's history as it was last ingested."""
    with temporary_folder() as folder:

        def fresh_workspace() -> Workspace:
            notes = [note.path for note in notes_to_check(copy, workspace)]
            return copy_workspace(workspace, notes, Path(tempfile.mkdtemp(dir=folder)), cases)

        config = home.config._replace(transcript_roots=())
        copy = home._replace(path=folder / "home", config=config, project=workspace.project)
        if home.archive.exists():
            copy_home(home, copy)
        with open_history(copy, fresh=False) as history:
            yield Sandbox(copy, workspace, history, fresh_workspace)


def _subfolder(root: Path, name: str) -> str:
    folders = sorted(path.name for path in root.iterdir() if path.name.lower() == name and path.is_dir())
    return folders[-1] if folders else name


def _copy(source: SetFolder, root: Path) -> None:
    root.mkdir()
    modified = source.now // 1000 - 1 if source.now else _COPIED_AT
    for name in (*source.names, *source.links):
        copy = root / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if name in source.links:
            copy.symlink_to(os.path.relpath(root / source.links[name], copy.parent))
        else:
            shutil.copyfile(source.root / name, copy)
            os.utime(copy, (modified, modified))
