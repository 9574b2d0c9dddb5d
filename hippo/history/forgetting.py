"""Removing turns for good. What stays of each is its identity, a hash, which keeps it from being ingested again."""

import json
import os
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from hippo.agents.table import bare_id, spellings
from hippo.agents.turn import parent_of
from hippo.errors import HippoError
from hippo.files import locked, write_atomic
from hippo.history.store.archive import IN_LIST, Archive
from hippo.history.store.archiver import NO_TITLE, mark_verified
from hippo.history.store.vector_state import load_state
from hippo.history.store.word_index import IndexFault, discard, update_index
from hippo.home import Home
from hippo.projects import main_checkout


@dataclass(frozen=True)
class Target:
    """What to forget. Each part that is given narrows it."""

    session: str | None = None  # an id or its start; its subagents go with it
    folder: str | None = None
    phrase: str | None = None


@dataclass
class Plan:
    target: Target
    as_of: tuple[int, int]
    turns: dict[int, tuple[str, int]] = field(default_factory=dict)  # by id: session and ordinal
    titles: set[str] = field(default_factory=set)  # the sessions that lose theirs

    @property
    def addresses(self) -> list[str]:
        return [f"{session}:{ordinal}" for session, ordinal in sorted(self.turns.values())]

    @property
    def sessions(self) -> Counter[str]:
        """How many turns each loses."""
        return Counter(sorted(session for session, _ in self.turns.values()))


def plan_forgetting(archive: Archive, target: Target) -> Plan:
    plan = Plan(target, (archive.last_id, archive.forgettings))
    conditions, values = ["1"], []
    if target.session is not None:
        conditions.append(f"s.name {IN_LIST}")
        values.append(json.dumps(_family(archive, target.session)))
    if target.folder is not None:
        conditions.append(f"t.place {IN_LIST}")
        values.append(json.dumps(_places_in(archive, target.folder)))
    where = " AND ".join(conditions)
    joined = f"FROM turns t JOIN sessions s ON s.id = t.session WHERE {where}"
    if target.phrase is None:
        plan.turns = {row[0]: row[1:] for row in archive.db.execute(f"SELECT t.id, s.name, t.ordinal {joined}", values)}
    else:
        phrase = _loosely(target.phrase)
        if not phrase:
            raise HippoError("the phrase is empty; give the words to forget")
        turns = archive.select(where, *values)
        plan.turns = {turn.id: (turn.session, turn.ordinal) for turn in turns if phrase in _loosely(turn.text)}
        titles = archive.db.execute(f"SELECT DISTINCT s.name, s.title {joined} AND s.title NOT NULL", values)
        plan.titles = {name for name, title in titles if phrase in _loosely(title)}
    plan.titles.update(plan.sessions)  # a title retells its session, perhaps in other words
    return plan


def _loosely(text: str) -> str:
    return " ".join((text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold().split())


def _family(archive: Archive, prefix: str) -> list[str]:
    sessions = dict(archive.db.execute("SELECT name, forgotten FROM sessions"))
    gone = [name for name, forgotten in sessions.items() if forgotten and name.startswith(spellings(prefix))]
    # Asking twice is no error, and must never land on another session that starts the same way.
    if prefix and gone:
        named = [name for _, name in archive.sessions_named(prefix)]
        if prefix in gone or not named:
            return []
        if prefix not in named:
            raise HippoError(f"{prefix!r} starts both {named[0]} and a forgotten session; give more of the id")
    chosen = archive.find_session(prefix).id
    return [name for name in sessions if chosen in (name, parent_of(name))]


def _places_in(archive: Archive, folder: str) -> list[int]:
    """All that was done in or below a folder, and for a repository's root or worktree, in the whole repository."""
    real = os.path.realpath(folder)
    inside = (folder.rstrip("/") + "/", real.rstrip("/") + "/")
    rows = archive.db.execute("SELECT id, cwd, project FROM places").fetchall()
    places = [place for place, *names in rows if any(f"{name}/".startswith(inside) for name in names if name)]
    return places + archive.places_of(main_checkout(real))


def forget(home: Home, archive: Archive, plan: Plan) -> Plan:
    """The caller holds both locks."""
    if plan.as_of != (archive.last_id, archive.forgettings):
        plan = plan_forgetting(archive, plan.target)
    if plan.titles:
        write_atomic(home.unswept, b"")
        _delete(archive, plan)
    if home.unswept.exists():
        _sweep(home, archive)
    return plan


def _delete(archive: Archive, plan: Plan) -> None:
    db = archive.db
    ids, sessions = json.dumps(list(plan.turns)), json.dumps(list(plan.titles))
    db.execute("PRAGMA secure_delete = ON")
    with db:
        db.execute("BEGIN IMMEDIATE")
        db.execute(f"UPDATE aliases SET turn = NULL WHERE turn {IN_LIST}", (ids,))
        db.execute(f"INSERT OR REPLACE INTO aliases SELECT identity, NULL FROM turns WHERE id {IN_LIST}", (ids,))
        db.execute(f"DELETE FROM texts WHERE turn {IN_LIST}", (ids,))
        db.execute(f"DELETE FROM turns WHERE id {IN_LIST}", (ids,))
        db.execute(f"UPDATE sessions SET title = NULL, title_rank = {NO_TITLE} WHERE name {IN_LIST}", (sessions,))
        if plan.target.phrase is None:
            emptied = "NOT EXISTS (SELECT 1 FROM turns WHERE session = sessions.id)"
            db.execute(f"UPDATE sessions SET forgotten = 1 WHERE name {IN_LIST} AND {emptied}", (sessions,))
        db.execute("DELETE FROM places WHERE id NOT IN (SELECT place FROM turns)")
        _clear_sources(db, plan.titles)
        archive.turns_have_gone()


def _clear_sources(db: sqlite3.Connection, sessions: Iterable[str]) -> None:
    """A reader's state holds folders, branches and tools. Without it, a file that grows is read from its start."""
    ids = {bare_id(parent_of(session)) for session in sessions}
    for path, saved in db.execute("SELECT path, state FROM sources WHERE offset").fetchall():
        state = json.loads(saved)
        if not ids.isdisjoint([state.get("session"), state.get("thread"), *state.get("copied_from", [])]):
            db.execute("UPDATE sources SET offset = 0, digest = 0, state = '{}' WHERE path = ?", (path,))


def _sweep(home: Home, archive: Archive) -> None:
    """Remove the bytes of deleted turns. Every step can be run twice."""
    discard(home.words)
    _prune_vectors(home, archive)
    archive.db.execute("VACUUM")
    if archive.value("PRAGMA wal_checkpoint(TRUNCATE)"):
        raise HippoError(
            f"{archive.path}: another process is reading it, so the bytes of forgotten turns remain; "
            "run `hippo ingest` when it has finished"
        )
    mark_verified(archive)
    home.unswept.unlink()
    try:
        update_index(home.words, archive)
    except IndexFault:
        discard(home.words)  # the next ingest builds it, or says why it cannot


def _prune_vectors(home: Home, archive: Archive) -> None:
    if state := load_state(home.vectors, archive, None):
        from hippo.history.store.vectors import prune

        for draft in home.vectors.glob(".*.hippo-tmp"):  # left by a kill
            draft.unlink()
        prune(home.vectors, state, archive)
    else:
        discard(home.vectors)


def finish_forgetting(home: Home, archive: Archive) -> None:
    """After a `forget` that was killed. The caller holds the ingest lock."""
    with locked(home.vectors_lock, wait=False) as held:
        if held:  # else it is left to a later ingest, as encoding can take minutes
            _sweep(home, archive)
