"""The archive's schema, as the steps that built it. Append new steps; never edit a released one."""

import os
import sqlite3
from collections.abc import Callable, Sequence

APPLICATION_ID = 0x48495050  # "HIPP"
Step = Callable[[sqlite3.Connection], None]


def _m001_turns(db: sqlite3.Connection) -> None:
    for statement in (
        # `id` ties derived indexes to this archive; `forgettings` tells them that turns have gone.
        "CREATE TABLE archive (id TEXT NOT NULL, forgettings INTEGER NOT NULL)",
        """CREATE TABLE sessions (
            id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, agent TEXT NOT NULL,
            next_ordinal INTEGER NOT NULL DEFAULT 0, title TEXT, title_rank INTEGER NOT NULL DEFAULT 0,
            forgotten INTEGER NOT NULL DEFAULT 0)""",
        """CREATE TABLE places (
            id INTEGER PRIMARY KEY, cwd TEXT NOT NULL, branch TEXT NOT NULL, project TEXT NOT NULL,
            UNIQUE (cwd, branch, project))""",
        """CREATE TABLE turns (
            id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL REFERENCES sessions,
            ordinal INTEGER NOT NULL, identity BLOB NOT NULL UNIQUE, role TEXT NOT NULL, time INTEGER NOT NULL,
            place INTEGER NOT NULL REFERENCES places, tool TEXT, call_id TEXT, is_error INTEGER NOT NULL,
            own INTEGER NOT NULL, spoken INTEGER NOT NULL, length INTEGER NOT NULL, UNIQUE (session, ordinal))""",
        "CREATE INDEX spoken_turns ON turns (session, ordinal, place, role, time) WHERE spoken",
        # A short text is TEXT; a long one is a BLOB holding one zstd frame of UTF-8.
        "CREATE TABLE texts (turn INTEGER PRIMARY KEY REFERENCES turns, body NOT NULL)",
        # Identities that must not be stored again: copies of the turn `turn`, or forgotten ones where it is NULL.
        "CREATE TABLE aliases (identity BLOB PRIMARY KEY, turn INTEGER) WITHOUT ROWID",
        """CREATE TABLE sources (
            path BLOB PRIMARY KEY, size INTEGER NOT NULL, mtime INTEGER NOT NULL, offset INTEGER NOT NULL,
            digest INTEGER NOT NULL, state TEXT NOT NULL, skipped TEXT NOT NULL)""",
        f"PRAGMA application_id = {APPLICATION_ID}",
    ):
        db.execute(statement)
    db.execute("INSERT INTO archive VALUES (?, 0)", (os.urandom(8).hex(),))


STEPS: Sequence[Step] = (_m001_turns,)


def version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection, steps: Sequence[Step] = STEPS) -> None:
    """Apply the missing steps. Each commits together with its version number, or not at all."""
    while version(db) < len(steps):
        with db:
            db.execute("BEGIN IMMEDIATE")
            if (done := version(db)) < len(steps):  # another process may have got there first
                steps[done](db)
                db.execute(f"PRAGMA user_version = {done + 1}")
