"""Reading a running program's SQLite file. It may hold login tokens, so only tables allowed by name can be read."""

import errno
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

_CATALOGUE = ("sqlite_master", "sqlite_schema")


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        self.allow(())

    def allow(self, tables: Collection[str]) -> None:
        """Let these tables be read. Until then, none can be."""

        def authorise(action: int, table: str | None, *details: str | None) -> int:
            barred = action == sqlite3.SQLITE_READ and table not in (*tables, *_CATALOGUE)
            return sqlite3.SQLITE_DENY if barred else sqlite3.SQLITE_OK

        self._connection.set_authorizer(authorise)

    def rows(self, sql: str, *values: object) -> Iterator[sqlite3.Row]:
        return self._connection.execute(sql, values)


@contextmanager
def open_database(path: str) -> Iterator[Database]:
    """Open a database for reading. Its errors are raised as `OSError`, so that none is taken for the archive's."""
    try:
        # Not `immutable`, which would miss what is still in the write-ahead log.
        with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield Database(connection)
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error), path) from None
