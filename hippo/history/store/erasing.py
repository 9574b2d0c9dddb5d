"""Removing turns for good. What stays of each is its identity, a hash, which keeps it from being ingested again."""

import json
import os
from collections.abc import Callable
from typing import Any

from hippo.agents.table import AGENTS, bare_id
from hippo.agents.turn import parent_of
from hippo.history.forgetting import ForgetPlan, known_markers, plan_forgetting
from hippo.history.ingest.sources import all_bookmarks, nameless
from hippo.history.redacting import Unredacted, find_unredacted, rewrite, screen_turns
from hippo.history.store.archive import IN_LIST, Archive
from hippo.history.store.archiver import NO_TITLE, branch_identity, mark_verified, title_identity
from hippo.history.store.screen import Screen
from hippo.history.store.vector_state import load_state
from hippo.history.store.word_index import IndexFault, discard, update_index
from hippo.redact.bans import BanFinder
from hippo.redact.markers import Markers, add_markers, load_markers
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.files import fingerprint, locked, write_atomic


def erase(home: Home, archive: Archive, plan: ForgetPlan) -> ForgetPlan:
    """Carry out a plan, brought up to date if the archive has changed since. The caller holds both locks."""
    _follow_markers(home, archive)
    if plan.as_of != (archive.last_id, archive.forgettings):
        plan = plan_forgetting(home, archive, plan.target)
    _delete(home, archive, plan)
    if plan.whole_folder:
        archive.places.forget(plan.whole_folder, archive.exclusion.covers)
    if home.unswept.exists():
        _sweep(home, archive)
    return plan


def erase_secrets(home: Home, archive: Archive) -> Unredacted:
    """Rewrite what today's redaction changes, and remove the old bytes. The caller holds both locks."""
    found = find_unredacted(archive, Screen(archive.db, home))
    if not found.is_empty:
        write_atomic(home.unswept, b"")
        rewrite(archive, found.turns, found.labels)
        archive.db.execute("DELETE FROM unredacted")
        screen_turns(archive, Screen(archive.db, home))
        _clear_bookmarks(archive, set(), lambda state: state.get("branch") in found.labels)
        archive.turns_have_gone()
        _sweep(home, archive)
    return found


def _follow_markers(home: Home, archive: Archive) -> None:
    """Bring the archive in line with what its home knows to be forgotten."""
    if archive.follows(home.markers):
        return
    markers = load_markers(home.markers)
    if not home.markers.exists() and home.forgotten_sessions.exists():  # all that hippo 0.1 kept beside its archive
        markers.closed = dict.fromkeys(home.forgotten_sessions.read_text(errors="replace").splitlines(), AGENTS[0])
    _delete(home, archive, plan_forgetting(home, archive, markers))
    mark_verified(archive)


def finish_erasing(home: Home, archive: Archive) -> None:
    """Do what a killed `forget` left undone, or a restored backup undid. The caller holds the ingest lock."""
    _follow_markers(home, archive)
    if home.unswept.exists():
        with locked(home.vectors_lock, wait=False) as held:
            if held:  # else it is left to a later ingest, as encoding can take minutes
                _sweep(home, archive)


def _markers_of(archive: Archive, plan: ForgetPlan) -> Markers:
    """The markers that keep a plan's turns, titles and branches from being ingested again."""
    sql = f"SELECT identity FROM turns WHERE id {IN_LIST} UNION SELECT identity FROM aliases WHERE turn {IN_LIST}"
    identities = set(archive.column(sql, *[json.dumps(list(plan.turns))] * 2))
    sql = f"SELECT title FROM sessions WHERE name {IN_LIST} AND title NOT NULL"
    titles = archive.column(sql, json.dumps(list(plan.titles)))
    # A plain hash would let anyone confirm a guess at the phrase, and its ban keeps those names out anyway.
    is_banned = BanFinder(plan.bans).finds
    identities.update(title_identity(title) for title in titles if not is_banned(title))
    identities.update(branch_identity(branch) for branch in _branches(archive, plan) if not is_banned(branch))
    markers = Markers(identities, dict(plan.closed), set(plan.titles), set(plan.bans))
    if isinstance(plan.target, Markers):
        markers.update(plan.target)
    return markers


def _branches(archive: Archive, plan: ForgetPlan) -> list[str]:
    return archive.column(f"SELECT branch FROM places WHERE id {IN_LIST}", json.dumps(plan.branches))


def _delete(home: Home, archive: Archive, plan: ForgetPlan) -> None:
    """Delete what a plan names. Its markers are saved first, so that after a kill any ingest finishes the work."""
    markers = _markers_of(archive, plan)
    markers.update(known_markers(home, archive))
    # With a phrase that no turn holds, the file's free space may still have it, from an earlier title.
    removes = bool(plan.phrase or not plan.is_empty)
    if removes:
        write_atomic(home.unswept, b"")
    add_markers(home.markers, markers)
    if plan.blanked:
        rewrite(archive, plan.blanked, {})
    archive.db.execute("PRAGMA secure_delete = ON")
    archive.db.execute("PRAGMA synchronous = FULL")
    with archive.db as db:
        db.execute("BEGIN IMMEDIATE")
        db.executemany("INSERT OR REPLACE INTO aliases VALUES (?, NULL)", zip(markers.identities))
        db.executemany("INSERT OR IGNORE INTO applied_bans VALUES (?)", [(ban.id,) for ban in plan.bans])
        db.execute("UPDATE archive SET markers = ?", (json.dumps(fingerprint(home.markers)),))
        if removes:
            _delete_rows(archive, plan)


def _delete_rows(archive: Archive, plan: ForgetPlan) -> None:
    db = archive.db
    ids = json.dumps(list(plan.turns))
    branches = _branches(archive, plan)
    db.execute(f"DELETE FROM texts WHERE turn {IN_LIST}", (ids,))
    db.execute(f"DELETE FROM turns WHERE id {IN_LIST}", (ids,))
    untitled = json.dumps(list(plan.titles))
    db.execute(f"UPDATE sessions SET title = NULL, title_rank = {NO_TITLE} WHERE name {IN_LIST}", (untitled,))
    db.executemany(
        f"""INSERT INTO sessions (name, agent, forgotten, title_rank) VALUES (?, ?, 1, {NO_TITLE})
            ON CONFLICT (name) DO UPDATE SET forgotten = 1, title = NULL, title_rank = {NO_TITLE}""",
        plan.closed.items(),
    )
    db.execute(f"UPDATE places SET branch = '' WHERE id {IN_LIST}", (json.dumps(plan.branches),))
    db.execute("DELETE FROM places WHERE id NOT IN (SELECT place FROM turns)")
    db.execute("DELETE FROM adoptions WHERE (project, repository) NOT IN (SELECT project, repository FROM places)")
    gone = plan.forgotten()
    _clear_bookmarks(archive, plan.titles, lambda state: state.get("branch") in branches or gone.is_in(state))
    archive.turns_have_gone()


def _clear_bookmarks(archive: Archive, sessions: set[str], is_named_in: Callable[[dict[str, Any]], bool]) -> None:
    """Reset bookmarks that may be these sessions', or that `is_named_in` picks. Their files are reread on change.

    A reader's state holds folders, branches and tools, and a file's path often spells out its project.
    """
    ids = {bare_id(parent_of(session)) for session in sessions}
    for path, bookmark in all_bookmarks(archive).items():
        state = bookmark.state
        key = os.fsencode(path)
        named = any(name in path for name in ids) or not ids.isdisjoint(json.dumps(state).split('"'))
        if named or (ids and not state) or is_named_in(state):
            kept = json.dumps({"excluded": state["excluded"]} if "excluded" in state else {})
            sql = "UPDATE OR REPLACE sources SET path = ?, offset = 0, digest = 0, state = ? WHERE path = ?"
            archive.db.execute(sql, (nameless(path) if os.path.isabs(path) else key, kept, key))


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
