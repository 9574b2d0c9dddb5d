"""An SQLite cache of parsed notes, their words, vectors and token counts, and what recent prompts were like.

After any fault it is recreated or replaced by one in memory. `hippo forget` deletes it.
"""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

LAYOUT = 13  # raise it when parsing, chunking or these tables change
_TABLES = f"""BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS notes (
    root, path, stamp, digest, wording, is_rule, note, terms, outline, body, PRIMARY KEY (root, path)
);
CREATE INDEX IF NOT EXISTS notes_without_texts ON notes (root, path, stamp, wording, is_rule, note);
CREATE TABLE IF NOT EXISTS lengths (digest PRIMARY KEY, sections);
CREATE TABLE IF NOT EXISTS terms (term, digest, word, sections, PRIMARY KEY (term, digest)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS sentences (digest, encoder, vectors, PRIMARY KEY (digest, encoder));
CREATE TABLE IF NOT EXISTS tokens (digest, encoder, chunk, vectors, PRIMARY KEY (digest, encoder, chunk));
CREATE TABLE IF NOT EXISTS prompts (project, turn, session, encoder, vector, runs, PRIMARY KEY (project, turn));
CREATE TABLE IF NOT EXISTS learned (project PRIMARY KEY, through, mark, encoder);
CREATE TABLE IF NOT EXISTS counts (digest, encoding, text, count, PRIMARY KEY (text, encoding)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS said (warning PRIMARY KEY);
PRAGMA user_version = {LAYOUT};
COMMIT"""
BY_DIGEST = ("lengths", "terms", "sentences", "tokens", "counts")  # tables keyed by `Note.digest`, pruned with the note


class NoteCache:
    def __init__(self, path: Path | None) -> None:
        """Without a path, nothing is written to disk."""
        self._path = path
        try:
            self._db = self._open(path)
        except (sqlite3.DatabaseError, OSError) as error:
            self._recover(error)

    def read(self, sql: str, *values: object) -> list[Any]:
        """A query's rows. There are none if the cache has a fault."""
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            self._recover(error)
            return []

    def write(self, *statements: tuple[str, Iterable[Sequence[object]]]) -> bool:
        """Run all of the statements, each on its rows, or none of them. Returns whether they ran."""
        try:
            with self._db:
                for sql, rows in statements:
                    self._db.executemany(sql, rows)
        except sqlite3.DatabaseError as error:
            self._recover(error)
            return False
        return True

    def first_time(self, warning: str) -> bool:
        """Record a warning, and return whether it is new."""
        if self.read("SELECT 1 FROM said WHERE warning = ?", warning):
            return False
        self.write(("INSERT OR IGNORE INTO said VALUES (?)", [(warning,)]))
        return True

    def close(self) -> None:
        self._db.close()

    @staticmethod
    def _open(path: Path | None) -> sqlite3.Connection:
        if path:
            os.close(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600))
        db = sqlite3.connect(path or ":memory:", timeout=2, check_same_thread=False)
        layout = db.execute("PRAGMA user_version").fetchone()[0]
        if layout not in (0, LAYOUT):
            raise sqlite3.DatabaseError("another layout")
        db.execute("PRAGMA synchronous = NORMAL")
        if not layout:
            db.executescript(_TABLES)
        return db

    def _recover(self, error: Exception) -> None:
        """Recreate a damaged cache file. If it is only busy, full or read-only, leave it and use a cache in memory."""
        if self._path and not isinstance(error, sqlite3.OperationalError | OSError):
            with suppress(sqlite3.DatabaseError, OSError):
                self._path.unlink()
                self._db = self._open(self._path)
                return
        self._db = self._open(None)
