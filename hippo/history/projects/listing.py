"""Every project in the archive, with its folders and their counts."""

import os
from dataclasses import dataclass, field
from typing import Any

from hippo.history.projects.identity import ProjectFolder
from hippo.history.projects.places import Place
from hippo.history.store.archive import Archive
from hippo.system.times import iso


@dataclass
class Usage:
    """The sessions, turn count and last activity of a folder, or of a whole project."""

    path: str
    sessions: set[str] = field(default_factory=set)  # a subagent counts with its parent
    turns: int = 0
    ended: int = 0
    adopted: bool = False
    excluded: bool = False  # `exclude` covers some of its turns, which were archived before it did

    def add(self, other: "Usage") -> None:
        self.sessions |= other.sessions
        self.turns += other.turns
        self.ended = max(self.ended, other.ended)
        self.excluded |= other.excluded

    def counts(self) -> dict[str, Any]:
        return {"session_count": len(self.sessions), "turn_count": self.turns, "ended": iso(self.ended)}


@dataclass
class Project:
    total: Usage
    remotes: list[str] = field(default_factory=list)
    first_commits: list[str] = field(default_factory=list)
    folders: dict[str, Usage] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        folders = [
            {"path": path, "exists": os.path.isdir(path), "adopted": usage.adopted, "excluded": usage.excluded}
            | usage.counts()
            for path, usage in self.folders.items()
        ]
        known_by = {"remotes": self.remotes, "first_commits": self.first_commits}
        return {"project": self.total.path, **known_by, **self.total.counts(), "folders": folders}


def usage_by_place(archive: Archive) -> dict[int, Usage]:
    found: dict[int, Usage] = {}
    sql = """SELECT t.place, coalesce(nullif(s.parent, ''), s.name), count(*), max(t.time)
        FROM turns t JOIN sessions s ON s.id = t.session GROUP BY t.place, t.session"""
    for place, session, turns, ended in archive.db.execute(sql):
        found.setdefault(place, Usage("")).add(Usage("", {session}, turns, ended))
    return found


def list_projects(archive: Archive) -> list[Project]:
    """Every project, the latest first. Its path is that of its most recently used folder that still exists."""
    used = usage_by_place(archive)
    places = [place for place in archive.places.all() if place.id in used]
    present = {root for root in {_root(place) for place in places} if archive.places.is_there(root)}
    grouping = archive.places.grouping()
    hidden = set(archive.exclusion.hidden_places())
    projects: dict[str, Project] = {}
    for place in sorted(places, key=lambda place: (_root(place) not in present, -used[place.id].ended)):
        project = projects.setdefault(grouping.project(place.folder), Project(Usage(_root(place).path)))
        repository = grouping.repository(_root(place))
        own = {repository.origin} if "/" in repository.origin else set() if repository.checkout else repository.remotes
        project.remotes = sorted({*project.remotes, *own})
        project.first_commits = sorted({*project.first_commits, *repository.first_commits})
        used[place.id].excluded = place.id in hidden
        usage = Usage(place.folder.path, adopted=bool(place.adopter))
        project.folders.setdefault(place.folder.path, usage).add(used[place.id])
        project.total.add(used[place.id])
    return sorted(projects.values(), key=lambda project: (-project.total.ended, project.total.path))


def _root(place: Place) -> ProjectFolder:
    return place.adopter or place.folder
