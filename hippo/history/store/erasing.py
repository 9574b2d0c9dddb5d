"""Removing turns for good. What stays of each is its identity, a hash, which keeps it from being ingested again."""

import json
import os

from hippo.agents.table import bare_id
from hippo.agents.turn import parent_of
from hippo.errors import HippoError
from hippo.files import locked, write_atomic
from hippo.history.forgetting import Markers, Plan, plan_forgetting
from hippo.history.store.archive import IN_LIST, Archive
from hippo.history.store.archiver import NO_TITLE, branch_identity, mark_verified, title_identity
from hippo.history.store.bookmarks import resumable_bookmarks
from hippo.history.store.vector_state import load_state
from hippo.history.store.word_index import IndexFault, discard, update_index
from hippo.home import Home


def erase(home: Home, archive: Archive, plan: Plan) -> Plan:
    """The caller holds both locks."""
    if plan.as_of != (archive.last_id, archive.forgettings):
        plan = plan_forgetting(archive, plan.target)
    # With a phrase that no turn holds, the file's free space may still have it, from an earlier title.
    if plan.phrase or not plan.is_empty:
        write_atomic(home.unswept, b"")
        _delete(archive, plan)
    if home.unswept.exists():
        _sweep(home, archive)
    return plan


def finish_erasing(home: Home, archive: Archive) -> None:
    """After a `forget` that was killed. The caller holds the ingest lock."""
    with locked(home.vectors_lock, wait=False) as held:
        if held:  # else it is left to a later ingest, as encoding can take minutes
            _sweep(home, archive)


def keep_out(archive: Archive, markers: Markers) -> None:
    """Turns that were forgotten elsewhere are never archived here."""
    with archive.db as db:
        db.execute("BEGIN IMMEDIATE")
        db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, NULL)", zip(markers.identities))


def _delete(archive: Archive, plan: Plan) -> None:
    ids, untitled = json.dumps(list(plan.turns)), json.dumps(list(plan.titles))
    archive.db.execute("PRAGMA secure_delete = ON")
    archive.db.execute("PRAGMA synchronous = FULL")
    with archive.db as db:
        db.execute("BEGIN IMMEDIATE")
        db.execute(f"UPDATE aliases SET turn = NULL WHERE turn {IN_LIST}", (ids,))
        db.execute(f"INSERT OR REPLACE INTO aliases SELECT identity, NULL FROM turns WHERE id {IN_LIST}", (ids,))
        db.execute(f"DELETE FROM texts WHERE turn {IN_LIST}", (ids,))
        db.execute(f"DELETE FROM turns WHERE id {IN_LIST}", (ids,))
        titles = archive.column(f"SELECT title FROM sessions WHERE name {IN_LIST} AND title NOT NULL", untitled)
        db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, NULL)", zip(map(title_identity, titles)))
        db.execute(f"UPDATE sessions SET title = NULL, title_rank = {NO_TITLE} WHERE name {IN_LIST}", (untitled,))
        db.executemany(
            f"""INSERT INTO sessions (name, agent, forgotten, title_rank) VALUES (?, ?, 1, {NO_TITLE})
                ON CONFLICT (name) DO UPDATE SET forgotten = 1, title = NULL, title_rank = {NO_TITLE}""",
            plan.closed.items(),
        )
        branches = archive.column(f"SELECT branch FROM places WHERE id {IN_LIST}", json.dumps(plan.branches))
        db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, NULL)", zip(map(branch_identity, branches)))
        db.execute(f"UPDATE places SET branch = '' WHERE id {IN_LIST}", (json.dumps(plan.branches),))
        db.execute("DELETE FROM places WHERE id NOT IN (SELECT place FROM turns)")
        db.execute("DELETE FROM adoptions WHERE (project, repository) NOT IN (SELECT project, repository FROM places)")
        _clear_bookmarks(archive, plan, branches)
        archive.turns_have_gone()


def _clear_bookmarks(archive: Archive, plan: Plan, branches: list[str]) -> None:
    """A reader's state holds folders, branches and tools. Without it, a file that grows is read from its start."""
    ids = {bare_id(parent_of(session)) for session in plan.titles}
    gone = plan.forgotten()
    for path, bookmark in resumable_bookmarks(archive).items():
        state = bookmark.state
        names_one = not ids.isdisjoint(json.dumps(state).split('"')) or state.get("branch") in branches
        if not state or names_one or gone.is_in(state):
            kept = json.dumps({"excluded": state["excluded"]} if "excluded" in state else {})
            sql = "UPDATE sources SET offset = 0, digest = 0, state = ? WHERE path = ?"
            archive.db.execute(sql, (kept, os.fsencode(path)))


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
