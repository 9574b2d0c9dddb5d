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


def _m002_rereading(db: sqlite3.Connection) -> None:
    for statement in (
        # A turn that a later reader finds gets the next free ordinal, and a position between its neighbours'.
        "ALTER TABLE turns ADD COLUMN position NUMERIC NOT NULL DEFAULT 0",
        "UPDATE turns SET position = ordinal",
        "CREATE INDEX turns_in_order ON turns (session, position)",
        "DROP INDEX spoken_turns",
        "CREATE INDEX spoken_turns ON turns (session, position, place, role, time) WHERE spoken",
        "CREATE INDEX aliases_of_turn ON aliases (turn)",
        "ALTER TABLE sources ADD COLUMN readers INTEGER NOT NULL DEFAULT 0",
        # Set while the indexes still hold the earlier wording of some corrected turn.
        "ALTER TABLE archive ADD COLUMN corrected INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE sessions ADD COLUMN parent TEXT NOT NULL DEFAULT ''",
        "UPDATE sessions SET parent = substr(name, 1, instr(name, '-agent-') - 1) WHERE instr(name, '-agent-')",
    ):
        db.execute(statement)


def _m003_marks(db: sqlite3.Connection) -> None:
    # A restored backup uses turn ids again. Each batch's random name tells the two uses apart.
    db.execute("CREATE TABLE batches (last_turn INTEGER PRIMARY KEY, mark TEXT NOT NULL)")
    db.execute("INSERT INTO batches SELECT coalesce((SELECT seq FROM sqlite_sequence), 0), id FROM archive")


def _m004_repositories_and_sync(db: sqlite3.Connection) -> None:
    for statement in (
        # One path can hold different repositories, over time or on two machines.
        """CREATE TABLE new_places (id INTEGER PRIMARY KEY, cwd TEXT NOT NULL, branch TEXT NOT NULL,
            project TEXT NOT NULL, repository TEXT NOT NULL)""",
        "INSERT INTO new_places SELECT *, '' FROM places",
        "DROP TABLE places",
        "ALTER TABLE new_places RENAME TO places",
        "CREATE INDEX places_by_cwd ON places (cwd)",
        """CREATE TABLE adoptions (project TEXT NOT NULL, repository TEXT NOT NULL,
            by_project TEXT NOT NULL, by_repository TEXT NOT NULL, PRIMARY KEY (project, repository))""",
        "ALTER TABLE turns ADD COLUMN machine TEXT",  # the one that it was synced from
        # Each file of a sync folder, as it was when it was last read or written.
        "CREATE TABLE synced (path BLOB PRIMARY KEY, stamp TEXT NOT NULL, contents TEXT NOT NULL)",
    ):
        db.execute(statement)


def _m005_excluded_worktrees(db: sqlite3.Connection) -> None:
    # No turn of theirs is archived, so nothing else tells whose they were once they are gone.
    db.execute(
        "CREATE TABLE excluded_worktrees (cwd TEXT PRIMARY KEY, project TEXT NOT NULL, repository TEXT NOT NULL)"
    )


def _m006_screening(db: sqlite3.Connection) -> None:
    for statement in (
        # `redaction` identifies the rules. Turns up to `screened` are checked; `unredacted` lists those they change.
        "ALTER TABLE archive ADD COLUMN redaction TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE archive ADD COLUMN screened INTEGER NOT NULL DEFAULT 0",
        "CREATE TABLE unredacted (turn INTEGER PRIMARY KEY)",
        # The size and time of the home's `forgotten.jsonl` when it was last applied to this archive.
        "ALTER TABLE archive ADD COLUMN markers TEXT NOT NULL DEFAULT ''",
        "CREATE TABLE applied_bans (id TEXT PRIMARY KEY)",
        # Sync no longer uses this table, nor the column `turns.machine`.
        "DROP TABLE synced",
    ):
        db.execute(statement)


STEPS: Sequence[Step] = (
    _m001_turns,
    _m002_rereading,
    _m003_marks,
    _m004_repositories_and_sync,
    _m005_excluded_worktrees,
    _m006_screening,
)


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
