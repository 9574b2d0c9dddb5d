"""Working out what a `forget` removes, so that it can be shown before anything goes."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from hippo.agents.table import spellings
from hippo.agents.turn import Turn, parent_of
from hippo.history.projects.places import Place
from hippo.history.store.archive import IN_LIST, Archive
from hippo.history.store.archiver import NO_TITLE, branch_identity, title_identity
from hippo.redact.bans import Ban, BanFinder, ban_on
from hippo.redact.forgotten import OPENING_CHARS, Forgotten
from hippo.redact.markers import Markers, load_bans, load_markers
from hippo.redact.spellings import as_matched
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.projects import is_within, main_checkout, project_of


@dataclass(frozen=True)
class Target:
    """What to forget. Each part that is given narrows it."""

    session: str | None = None  # an id or its start; its subagents go with it
    folder: str | None = None
    phrase: str | None = None
    recorded: Mapping[str, str] = field(default_factory=dict)  # session id to agent, from the hooks' records


@dataclass
class ForgetPlan:
    """All that one `forget` removes from the archive."""

    target: Target | Markers
    as_of: tuple[int, int]
    turns: dict[int, tuple[str, int]] = field(default_factory=dict)  # by id: session and ordinal
    titles: set[str] = field(default_factory=set)  # the sessions whose titles are removed
    closed: dict[str, str] = field(default_factory=dict)  # session id to agent, for sessions that are barred for good
    branches: list[int] = field(default_factory=list)  # the places whose branch is named with the phrase
    folders: Counter[str] = field(default_factory=Counter)  # how many turns each project's folder loses
    clones: set[str] = field(default_factory=set)  # the folders of a project that goes whole
    openings: set[str] = field(default_factory=set)
    bans: set[Ban] = field(default_factory=set)  # those that are new to this archive
    blanked: list[Turn] = field(default_factory=list)  # turns that stay, without a phrase that was banned elsewhere

    @property
    def is_empty(self) -> bool:
        return not (self.turns or self.titles or self.closed or self.branches or self.blanked)

    @property
    def phrase(self) -> str:
        return (self.target.phrase or "") if isinstance(self.target, Target) else ""

    @property
    def addresses(self) -> list[str]:
        return [f"{session}:{ordinal}" for session, ordinal in sorted(self.turns.values())]

    @property
    def sessions(self) -> Counter[str]:
        """How many turns each session loses."""
        return Counter(sorted(session for session, _ in self.turns.values()))

    @property
    def joined_folders(self) -> list[str]:
        """The folders that lose turns although they lie outside the one that was named."""
        if not isinstance(self.target, Target) or (folder := self.target.folder) is None:
            return []
        real = os.path.realpath(folder)
        return sorted(path for path in self.folders if not (is_within(path, real) or is_within(real, path)))

    @property
    def whole_folder(self) -> str:
        """The folder of which everything is to go, if there is one."""
        target = self.target
        if not isinstance(target, Target) or target.folder is None or target.session or target.phrase:
            return ""
        return os.path.realpath(target.folder)

    def summary(self) -> dict[str, object]:
        sessions = [{"session": name, "turns": count} for name, count in self.sessions.items()]
        folders = [{"path": path, "turns": count} for path, count in self.folders.items()]
        return {"turns": len(self.turns), "sessions": sessions, "folders": folders, "addresses": self.addresses}

    def forgotten(self) -> Forgotten:
        """What the stores outside the archive must remove: the phrase, or without one, each affected session."""
        sessions = [] if self.phrase else [*self.sessions, *self.closed]
        # A phrase that was typed here has been narrowed to its session or folder already.
        bans = [ban._replace(session="", folder="") for ban in self.bans] if self.phrase else self.bans
        return Forgotten(
            phrase=self.phrase,
            is_banned=BanFinder(bans).finds if bans else None,
            addresses=frozenset(self.addresses),
            sessions=frozenset(sessions),
            openings=frozenset(self.openings),
        )

    def covers(self, root: str) -> bool:
        """Whether all that was done in a workspace is to go."""
        folder = self.whole_folder
        return bool(folder) and (is_within(root, folder) or project_of(root) in {main_checkout(folder), *self.clones})


def blank_banned(finder: BanFinder, turn: Turn) -> str:
    """A turn's text without the phrases that are banned where it was said."""
    return finder.blank(turn.text, (turn.session, turn.parent, parent_of(turn.session)), (turn.cwd, turn.project))


def known_markers(home: Home, archive: Archive) -> Markers:
    """All that this machine knows to be forgotten, including what imported exports forgot and the archive lacks."""
    markers = load_markers(home.markers)
    identities = "SELECT identity FROM aliases WHERE turn IS NULL AND identity NOT IN (SELECT identity FROM turns)"
    closed = "SELECT name, agent FROM sessions WHERE forgotten AND id NOT IN (SELECT session FROM turns)"
    untitled = archive.column("SELECT name FROM sessions WHERE title_rank = ?", NO_TITLE)
    markers.update(Markers(set(archive.column(identities)), dict(archive.db.execute(closed)), set(untitled)))
    return markers


def plan_forgetting(home: Home, archive: Archive, target: Target | Markers) -> ForgetPlan:
    """Work out what a target removes, or what the markers of another machine or archive remove here."""
    plan = ForgetPlan(target, (archive.last_id, archive.forgettings))
    if isinstance(target, Markers):
        _plan_markers(archive, target, plan)
    else:
        _plan_target(home, archive, target, plan)
    plan.titles.update(plan.sessions)  # a title retells its session, perhaps in other words
    named = _titles(archive)
    lost = {named[session] for session in plan.titles & named.keys()}
    plan.titles.update(session for session, title in named.items() if title in lost)  # a fork copies its title
    sql = f"SELECT project, count(*) FROM turns t JOIN places p ON p.id = t.place WHERE t.id {IN_LIST} GROUP BY project"
    plan.folders.update(dict(archive.db.execute(sql, (json.dumps(list(plan.turns)),))))
    return plan


def _plan_target(home: Home, archive: Archive, target: Target, plan: ForgetPlan) -> None:
    where = "1"
    values = []
    places = archive.places.all() if target.folder is None else archive.places.within(target.folder)
    named = [""] if target.session is None else _named(archive, target.session, target.recorded)
    if target.session is not None:
        family = archive.with_subagents(named)
        where += f" AND s.name {IN_LIST}"
        values.append(json.dumps(sorted(family)))
        if target.folder is None and target.phrase is None:
            _close(archive, plan, family, target.recorded)
    if target.folder is not None:
        where += f" AND t.place {IN_LIST}"
        values.append(json.dumps([place.id for place in places]))
    if target.phrase is not None:
        others = load_bans(home.markers)
        folder = os.path.realpath(target.folder) if target.folder else ""
        plan.bans = {ban for session in named if (ban := ban_on(target.phrase, others, session, folder))}
        _plan_phrase(archive, where, values, places, plan)
    elif target.folder is not None:
        _take_turns(archive, plan, where, *values)
        project = archive.places.of(main_checkout(os.path.realpath(target.folder)))
        plan.clones = {place.folder.path for place in project if archive.places.is_there(place.folder)}
        sizes = dict(
            archive.db.execute("SELECT name, (SELECT count(*) FROM turns WHERE session = s.id) FROM sessions s")
        )
        _close(archive, plan, [session for session, count in plan.sessions.items() if count == sizes[session]], {})


def _plan_phrase(archive: Archive, where: str, values: list[str], places: list[Place], plan: ForgetPlan) -> None:
    if not as_matched(plan.phrase):
        raise HippoError("the phrase is empty; give the words to forget")
    holds = plan.forgotten().has_phrase
    for turn in archive.select(where, *values):
        if holds(turn.text):
            plan.turns[turn.id] = turn.session, turn.ordinal
            if turn.role == "user" and len(text := as_matched(turn.text)) > OPENING_CHARS:
                plan.openings.add(text[:OPENING_CHARS])
    joined = f"FROM sessions s LEFT JOIN turns t ON s.id = t.session WHERE {where}"
    titles = archive.db.execute(f"SELECT DISTINCT s.name, s.title {joined} AND s.title NOT NULL", values)
    plan.titles = {name for name, title in titles if holds(title)}
    used = set(archive.column(f"SELECT DISTINCT t.place {joined}", *values))
    plan.branches = [place.id for place in places if place.id in used and holds(place.branch)]


def _plan_markers(archive: Archive, markers: Markers, plan: ForgetPlan) -> None:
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
    applied = set(archive.column("SELECT id FROM applied_bans"))
    plan.bans = {ban for ban in markers.bans if ban.id not in applied}
    if plan.bans:
        _plan_blanking(archive, BanFinder(plan.bans), plan)


def _plan_blanking(archive: Archive, finder: BanFinder, plan: ForgetPlan) -> None:
    """Plan to blank phrases banned on another machine. The turns stay, as the user never agreed to delete them."""
    for turn in archive.after(0):
        if turn.id not in plan.turns and (text := blank_banned(finder, turn)) != turn.text:
            turn.text = text
            plan.blanked.append(turn)
    for session, title in _titles(archive).items():
        if finder.finds(title, [session], archive.folders_of(session)):
            plan.titles.add(session)
    plan.branches += [place.id for place in archive.places.all() if finder.finds(place.branch, (), [place.cwd])]


def _take_turns(archive: Archive, plan: ForgetPlan, where: str, *values: object) -> None:
    sql = f"SELECT t.id, s.name, t.ordinal FROM turns t JOIN sessions s ON s.id = t.session WHERE {where}"
    plan.turns |= {row[0]: row[1:] for row in archive.db.execute(sql, values)}


def _close(archive: Archive, plan: ForgetPlan, sessions: Iterable[str], agents: Mapping[str, str]) -> None:
    """Plan that these sessions go whole and for good, with their subagents and reviews, wherever those ran."""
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
    # Forgetting a session twice is no error, and must not pick another session with the same prefix.
    if prefix in gone or prefix in recorded:
        return [prefix]
    if gone and named:
        raise HippoError(f"{prefix!r} starts both {named[0]} and a forgotten session; give more of the id")
    unarchived = [name for name in recorded if name.startswith(spellings(prefix))]
    if not (gone or named) and len(unarchived) == 1:
        return unarchived
    return gone or [archive.find_session(prefix).id]
