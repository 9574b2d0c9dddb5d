"""Opening the archive: creating it, checking that it is one, and migrating it."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hippo.history.store import migrations
from hippo.history.store.archive import Archive, explain
from hippo.system.errors import HippoError

CHECKED = "archive.checked"  # holds the archive's size and time when it was last known to be sound


class Unready(HippoError):
    """The history cannot be read without waiting."""


@contextmanager
def open_archive(path: Path, exclude: tuple[str, ...] = (), *, wait: bool = True) -> Iterator[Archive]:
    """Open the archive, creating or migrating it as needed. SQLite's errors inside the block become one line.

    Without `wait`, it raises `Unready` where it would wait for a lock or migrate.
    """
    timeout = 60 if wait else 0
    # Never opened here if it exists: closing any descriptor drops the locks that SQLite holds in this process.
    if not path.exists():
        path.with_name(CHECKED).unlink(missing_ok=True)  # of an archive that was moved aside
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o600))
    db = None
    try:
        db = sqlite3.connect(path, timeout=timeout, isolation_level=None)
        try:
            _prepare(db, path, wait)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE):
                raise
            # A full disk has no room for SQLite's shared index. Without sharing, recall and export still work.
            db.close()
            db = sqlite3.connect(path, timeout=timeout, isolation_level=None)
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            _prepare(db, path, wait)
        archive = Archive(db, path, exclude)
        if exclude:
            archive.exclusion  # noqa: B018 (a faulty pattern stops the command before it has done anything)
        yield archive
    except sqlite3.DatabaseError as error:
        if not wait and getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
            raise Unready(f"{path} is locked") from error
        raise explain(error, path) from error
    finally:
        if db:
            db.close()


def _prepare(db: sqlite3.Connection, path: Path, wait: bool) -> None:
    """Check that the file is an archive that this hippo can read, and bring its schema up to date."""
    was_in_use = path.with_name(CHECKED).exists()
    version, owner, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if version > len(migrations.STEPS):
        raise HippoError(f"{path} is from a newer hippo (schema {version}) and was left untouched; upgrade hippo")
    if tables and (owner != migrations.APPLICATION_ID or version < 1):
        raise sqlite3.DatabaseError("it is not a hippo archive")
    if was_in_use and not tables:
        raise sqlite3.DatabaseError("it has been emptied")
    if not wait and version < len(migrations.STEPS):
        raise Unready(f"{path} has yet to be upgraded")
    db.execute("PRAGMA synchronous = FULL")
    if version == 0:
        db.execute("PRAGMA page_size = 16384")  # a large ingest writes pages of this size in half the time
        _use_write_ahead_log(db)
    migrations.migrate(db)


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    """Switch to the mode in which recall can read during an ingest. The pragma ignores the busy timeout."""
    for attempts_left in reversed(range(200)):
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or not attempts_left:
                raise
            time.sleep(0.05)
