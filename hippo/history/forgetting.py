"""Working out what a `forget` removes, so that it can be shown before anything goes."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from hippo.agents.table import spellings
from hippo.errors import HippoError
from hippo.history.store.archive import IN_LIST, Archive
from hippo.history.store.archiver import NO_TITLE, branch_identity, title_identity
from hippo.history.store.places import Place
from hippo.projects import is_within, main_checkout, project_of
from hippo.text.forgotten import OPENING_CHARS, Forgotten, as_matched


@dataclass(frozen=True)
class Target:
    """What to forget. Each part that is given narrows it."""

    session: str | None = None  # an id or its start; its subagents go with it
    folder: str | None = None
    phrase: str | None = None
    recorded: Mapping[str, str] = field(default_factory=dict)  # agents, by the sessions that only hooks may know


@dataclass
class Markers:
    """What other machines have forgotten, in none of its words."""

    identities: set[bytes] = field(default_factory=set)
    closed: dict[str, str] = field(default_factory=dict)  # agents, by session
    untitled: set[str] = field(default_factory=set)


@dataclass
class Plan:
    target: Target | Markers
    as_of: tuple[int, int]
    turns: dict[int, tuple[str, int]] = field(default_factory=dict)  # by id: session and ordinal
    titles: set[str] = field(default_factory=set)  # the sessions that lose theirs
    closed: dict[str, str] = field(default_factory=dict)  # agents, by the sessions that may never have a turn again
    branches: list[int] = field(default_factory=list)  # the places whose branch is named with the phrase
    folders: Counter[str] = field(default_factory=Counter)  # how many turns each project's folder loses
    clones: set[str] = field(default_factory=set)  # the folders of a project that goes whole
    openings: set[str] = field(default_factory=set)

    @property
    def is_empty(self) -> bool:
        return not (self.turns or self.titles or self.closed or self.branches)

    @property
    def phrase(self) -> str:
        return (self.target.phrase or "") if isinstance(self.target, Target) else ""

    @property
    def addresses(self) -> list[str]:
        return [f"{session}:{ordinal}" for session, ordinal in sorted(self.turns.values())]

    @property
    def sessions(self) -> Counter[str]:
        """How many turns each loses."""
        return Counter(sorted(session for session, _ in self.turns.values()))

    @property
    def joined_folders(self) -> list[str]:
        """Those that lose turns although they lie outside the folder that was named."""
        if not isinstance(self.target, Target) or (folder := self.target.folder) is None:
            return []
        return sorted(path for path in self.folders if not is_within(path, os.path.realpath(folder)))

    def summary(self) -> dict[str, object]:
        sessions = [{"session": name, "turns": count} for name, count in self.sessions.items()]
        folders = [{"path": path, "turns": count} for path, count in self.folders.items()]
        return {"turns": len(self.turns), "sessions": sessions, "folders": folders, "addresses": self.addresses}

    def forgotten(self) -> Forgotten:
        """For the other stores. Without a phrase they cannot tell one prompt from another, so whole sessions go."""
        sessions = [] if self.phrase else [*self.sessions, *self.closed]
        return Forgotten(self.phrase, frozenset(self.addresses), frozenset(sessions), frozenset(self.openings))

    def covers(self, root: str) -> bool:
        """Whether all that was done in a workspace is to go."""
        target = self.target
        if not isinstance(target, Target) or target.folder is None or target.session or target.phrase:
            return False
        folder = os.path.realpath(target.folder)
        return is_within(root, folder) or project_of(root) in {main_checkout(folder), *self.clones}


def plan_forgetting(archive: Archive, target: Target | Markers) -> Plan:
    plan = Plan(target, (archive.last_id, archive.forgettings))
    if isinstance(target, Markers):
        _plan_markers(archive, target, plan)
    else:
        _plan_target(archive, target, plan)
    plan.titles.update(plan.sessions)  # a title retells its session, perhaps in other words
    named = _titles(archive)
    lost = {named[session] for session in plan.titles & named.keys()}
    plan.titles.update(session for session, title in named.items() if title in lost)  # a fork copies its title
    sql = f"SELECT project, count(*) FROM turns t JOIN places p ON p.id = t.place WHERE t.id {IN_LIST} GROUP BY project"
    plan.folders.update(dict(archive.db.execute(sql, (json.dumps(list(plan.turns)),))))
    return plan


def _plan_target(archive: Archive, target: Target, plan: Plan) -> None:
    where, values = "1", []
    places = archive.places.all() if target.folder is None else archive.places.within(target.folder)
    if target.session is not None:
        family = archive.with_subagents(_named(archive, target.session, target.recorded))
        where += f" AND s.name {IN_LIST}"
        values.append(json.dumps(sorted(family)))
        if target.folder is None and target.phrase is None:
            _close(archive, plan, family, target.recorded)
    if target.folder is not None:
        where += f" AND t.place {IN_LIST}"
        values.append(json.dumps([place.id for place in places]))
    if target.phrase is not None:
        _plan_phrase(archive, target.phrase, where, values, places, plan)
    elif target.folder is not None:
        _take_turns(archive, plan, where, *values)
        project = archive.places.of(main_checkout(os.path.realpath(target.folder)))
        plan.clones = {place.folder.path for place in project if archive.places.is_there(place.folder)}
        sizes = dict(
            archive.db.execute("SELECT name, (SELECT count(*) FROM turns WHERE session = s.id) FROM sessions s")
        )
        _close(archive, plan, [session for session, count in plan.sessions.items() if count == sizes[session]], {})


def _plan_phrase(archive: Archive, phrase: str, where: str, values: list[str], places: list[Place], plan: Plan) -> None:
    if not (wanted := as_matched(phrase)):
        raise HippoError("the phrase is empty; give the words to forget")
    holds = Forgotten(phrase).holds
    for turn in archive.select(where, *values):
        if wanted in (text := as_matched(turn.text)):
            plan.turns[turn.id] = turn.session, turn.ordinal
            if turn.role == "user" and len(text) > OPENING_CHARS:
                plan.openings.add(text[:OPENING_CHARS])
    joined = f"FROM sessions s LEFT JOIN turns t ON s.id = t.session WHERE {where}"
    titles = archive.db.execute(f"SELECT DISTINCT s.name, s.title {joined} AND s.title NOT NULL", values)
    plan.titles = {name for name, title in titles if holds(title)}
    used = set(archive.column(f"SELECT DISTINCT t.place {joined}", *values))
    plan.branches = [place.id for place in places if place.id in used and holds(place.branch)]


def _plan_markers(archive: Archive, markers: Markers, plan: Plan) -> None:
    sql = "SELECT id FROM turns WHERE identity = ?1 UNION SELECT turn FROM aliases WHERE identity = ?1 AND turn"
    ids = [turn_id for identity in markers.identities for turn_id in archive.column(sql, identity)]
    _take_turns(archive, plan, f"t.id {IN_LIST}", json.dumps(ids))
    _close(archive, plan, markers.closed, markers.closed)
    plan.branches = [place.id for place in archive.places.all() if branch_identity(place.branch) in markers.identities]
    plan.titles = {
        session for session, title in _titles(archive).items() if title_identity(title) in markers.identities
    }
    plan.titles |= markers.untitled.intersection(
        archive.column("SELECT name FROM sessions WHERE title_rank < ?", NO_TITLE)
    )


def _take_turns(archive: Archive, plan: Plan, where: str, *values: object) -> None:
    sql = f"SELECT t.id, s.name, t.ordinal FROM turns t JOIN sessions s ON s.id = t.session WHERE {where}"
    plan.turns |= {row[0]: row[1:] for row in archive.db.execute(sql, values)}


def _close(archive: Archive, plan: Plan, sessions: Iterable[str], agents: Mapping[str, str]) -> None:
    """These go whole, with their subagents and reviews, wherever those ran."""
    family = archive.with_subagents(sessions)
    _take_turns(archive, plan, f"s.name {IN_LIST}", json.dumps(sorted(family)))
    agents = {**agents, **dict(archive.db.execute("SELECT name, agent FROM sessions"))}
    already = set(archive.column("SELECT name FROM sessions WHERE forgotten"))
    plan.closed |= {session: agents[session] for session in family - already}


def _titles(archive: Archive) -> dict[str, str]:
    return dict(archive.db.execute("SELECT name, title FROM sessions WHERE title NOT NULL"))


def _named(archive: Archive, prefix: str, recorded: Mapping[str, str]) -> list[str]:
    """The session that a prefix names, which may have been forgotten before, or never archived."""
    named = [name for _, name in archive.sessions_named(prefix)]
    gone = [
        name
        for name in archive.column("SELECT name FROM sessions WHERE forgotten")
        if name.startswith(spellings(prefix))
    ]
    if prefix in named:
        return [prefix]
    # Asking twice is no error, and must never land on another session that starts the same way.
    if prefix in gone or prefix in recorded:
        return [prefix]
    if gone and named:
        raise HippoError(f"{prefix!r} starts both {named[0]} and a forgotten session; give more of the id")
    unarchived = [name for name in recorded if name.startswith(spellings(prefix))]
    if not (gone or named) and len(unarchived) == 1:
        return unarchived
    return gone or [archive.find_session(prefix).id]
