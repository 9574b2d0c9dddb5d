"""Every project in the archive, with its folders and their counts."""

import os
from dataclasses import dataclass, field
from typing import Any

from hippo.history.store.archive import Archive
from hippo.history.store.places import Folder, Place
from hippo.history.store.repositories import combined, first_commits_of, is_same, may_be_same, remotes_of
from hippo.times import iso


@dataclass
class Usage:
    """What was done in a folder, or in a whole project."""

    path: str
    sessions: set[str] = field(default_factory=set)  # a subagent counts with its parent
    turns: int = 0
    ended: int = 0
    adopted: bool = False

    def add(self, other: "Usage") -> None:
        self.sessions |= other.sessions
        self.turns += other.turns
        self.ended = max(self.ended, other.ended)

    def counts(self) -> dict[str, Any]:
        return {"session_count": len(self.sessions), "turn_count": self.turns, "ended": iso(self.ended)}


@dataclass
class Project:
    total: Usage
    repository: str
    folders: dict[str, Usage] = field(default_factory=dict)

    @property
    def remotes(self) -> list[str]:
        return sorted(remotes_of(self.repository))

    def summary(self) -> dict[str, Any]:
        folders = [
            {"path": path, "exists": os.path.isdir(path), "adopted": usage.adopted, **usage.counts()}
            for path, usage in self.folders.items()
        ]
        known_by = {"remotes": self.remotes, "first_commits": sorted(first_commits_of(self.repository))}
        return {"project": self.total.path, **known_by, **self.total.counts(), "folders": folders}


def usage_by_place(archive: Archive) -> dict[int, Usage]:
    found: dict[int, Usage] = {}
    sql = """SELECT t.place, coalesce(nullif(s.parent, ''), s.name), count(*), max(t.time)
        FROM turns t JOIN sessions s ON s.id = t.session GROUP BY t.place, t.session"""
    for place, session, turns, ended in archive.db.execute(sql):
        found.setdefault(place, Usage("")).add(Usage("", {session}, turns, ended))
    return found


def list_projects(archive: Archive) -> list[Project]:
    """The latest first. A project's path is that of its latest folder which is still there."""
    used = usage_by_place(archive)
    places = [place for place in archive.places.all() if place.id in used]
    present = {root for root in {_root(place) for place in places} if archive.places.is_there(root)}
    projects: list[Project] = []
    by_root: dict[Folder, Project] = {}
    for place in sorted(places, key=lambda place: (_root(place) not in present, -used[place.id].ended)):
        root = _root(place)
        if root not in by_root:
            same = (each for each in projects if _belongs(root, each))
            if archive.places.is_excluded(place) or (project := next(same, None)) is None:
                projects.append(project := Project(Usage(root.path), ""))
            project.repository = combined(project.repository, root.repository)
            by_root[root] = project
        usage = Usage(place.folder.path, adopted=bool(place.adopter))
        by_root[root].folders.setdefault(place.folder.path, usage).add(used[place.id])
        by_root[root].total.add(used[place.id])
    return sorted(projects, key=lambda project: (-project.total.ended, project.total.path))


def _root(place: Place) -> Folder:
    return place.adopter or place.folder


def _belongs(root: Folder, project: Project) -> bool:
    at_its_path = root.path == project.total.path and may_be_same(root.repository, project.repository)
    return at_its_path or is_same(root.repository, project.repository)
