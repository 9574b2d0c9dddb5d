"""A copy of a home, for work that must leave the user's own as it is."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.files import locked

_PREFIX = "hippo-eval-"


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A private folder for a copy of a home, which is locked while it is in use and removed afterwards."""
    remove_abandoned_copies()
    # Unlike `TemporaryDirectory`, this leaves nothing behind when a signal arrives while it is made or removed.
    folder = Path(os.path.realpath(tempfile.gettempdir()), f"{_PREFIX}{os.urandom(8).hex()}")
    try:
        folder.mkdir(mode=0o700)
        with locked(folder / "lock"):
            yield folder
    finally:
        try:
            shutil.rmtree(folder, ignore_errors=True)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned_copies() -> None:
    """Remove the temporary folders of runs that were killed outright."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}{'[0-9a-f]' * 16}"):
        with suppress(OSError):
            # A folder that holds only its lock file may be new, with its owner about to take the lock.
            if not folder.is_symlink() and folder.stat().st_uid == os.getuid() and set(os.listdir(folder)) - {"lock"}:
                with locked(folder / "lock", wait=False) as free:
                    if free:
                        shutil.rmtree(folder)


def copy_home(home: Home, copy: Home) -> None:
    """Copy a home without migrating its archive. The archive is copied last, so that no index is ahead of it."""
    left_out = shutil.ignore_patterns(f"{home.archive.name}*", f"{home.note_cache.name}*", "*.lock", "*.hippo-tmp")
    try:
        with locked(home.ingest_lock):
            shutil.copytree(home.path, copy.path, ignore=left_out, ignore_dangling_symlinks=True)
            with closing(sqlite3.connect(home.archive)) as source, closing(sqlite3.connect(copy.archive)) as target:
                source.backup(target)
    except (sqlite3.Error, shutil.Error) as error:
        cause = error.args[0][0][2] if isinstance(error, shutil.Error) else error
        raise HippoError(f"{home.archive} could not be copied ({cause}); check `hippo doctor` and TMPDIR") from None
