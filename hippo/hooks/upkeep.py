"""Work for the background: a bounded ingest after each turn, filling a cold note cache, and a new archive's vectors."""

import time
from contextlib import suppress
from pathlib import Path

from hippo.context.prepare import learn_habits, prepare_notes
from hippo.context.session_records import drop_old_records
from hippo.history import History, open_history
from hippo.hooks.settled import drop_old_marks
from hippo.notes.library import open_library
from hippo.settings.config import find_workspace
from hippo.settings.home import Home
from hippo.stale.survey import survey_after_commit
from hippo.system.files import fingerprint, locked

MAX_BYTES = 64 << 20
SECONDS = 30
_SPELL_SECONDS = 5
_PAUSE_SECONDS = 0.25


def keep_up(home: Home, folder: Path, now: int) -> None:
    """Ingest what is new and prepare the notes, within limits. Returns at once if another process is doing so."""
    deadline = time.monotonic() + SECONDS
    home.create()
    with locked(home.path / "upkeep.lock", wait=False) as held:
        if not held:
            return
        drop_old_marks(home.path)
        with open_history(home, fresh=False) as history:
            history.ingest(wait=False, max_bytes=MAX_BYTES)
            history.screen(wait=False, max_chars=MAX_BYTES)
            try:
                _prepare_workspace(history, folder, now, deadline)
            finally:  # one workspace's broken settings do not hold the history up
                history.encode(wait=False, deadline=deadline)


def fill_cache(home: Home, folder: Path) -> None:
    """Parse and encode all notes, however long it takes. Returns at once if another process is doing so."""
    with locked(home.path / "notes.lock", wait=False) as held:
        if held and (workspace := find_workspace(folder, home.warn)):
            with open_library(home, workspace) as library:
                prepare_notes(library)
                if home.archive.exists():
                    with open_history(home, fresh=False) as history:
                        learn_habits(library, history, wait=False)


def encode_history(home: Home) -> None:
    """Make all the missing vectors, in spells, so that `forget` and the like never wait long for the lock.

    It stops if the settings change: they may name another encoder, whose vectors this one would replace.
    """
    settings = str(home.path / "config.toml")
    as_loaded = fingerprint(settings)
    while home.archive.exists() and fingerprint(settings) == as_loaded:
        with open_history(home, fresh=False) as history:
            history.encode(wait=False, deadline=time.monotonic() + _SPELL_SECONDS)
            if not lacks_vectors(history):
                return
        time.sleep(_PAUSE_SECONDS)


def lacks_vectors(history: History) -> bool:
    """Whether some turns still wait for vectors that the encoder can make."""
    return bool(history.backlog([]).without_vectors and history.home.models.encoder)


def _prepare_workspace(history: History, folder: Path, now: int, deadline: float) -> None:
    home = history.home
    if workspace := find_workspace(folder, home.warn):
        with suppress(OSError):
            drop_old_records(workspace, now)
        with open_library(home, workspace) as library:
            prepare_notes(library, deadline=deadline)
            learn_habits(library, history, wait=False)
        survey_after_commit(home, library.workspace)
