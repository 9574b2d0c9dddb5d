"""The folders that turns ran in, and which of them are one project."""

import os
import sqlite3
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from hippo.history.exclusion import Exclusion
from hippo.history.projects.grouping import Grouping, adoption_key
from hippo.history.projects.identity import Folder, parse, restated
from hippo.history.store.repositories import Repositories
from hippo.projects import is_within, main_checkout, nearest, project_of

__all__ = ["Folder", "Place", "Places"]


class Place(NamedTuple):
    id: int
    cwd: str
    branch: str
    folder: Folder
    adopter: Folder | None


class Places:
    def __init__(self, db: sqlite3.Connection, repositories: Repositories, exclude: tuple[str, ...]) -> None:
        self.repositories = repositories
        self.exclusion = Exclusion(exclude, repositories)
        self._db = db
        self._has_learnt = False

    def all(self) -> list[Place]:
        adopters = self._adopters()
        places = []
        for number, cwd, branch, *root in self._db.execute("SELECT id, cwd, branch, project, repository FROM places"):
            folder = Folder(*root)
            places.append(Place(number, cwd, branch, folder, adopters.get(adoption_key(folder))))
        return places

    def grouping(self, *roots: str) -> Grouping:
        """`roots` are looked at first, as one of them may be a checkout that has moved."""
        for root in roots:
            self.repositories.of(root)
        rows = self._db.execute("SELECT project, repository FROM places GROUP BY 1, 2 ORDER BY max(id)")
        return Grouping([Folder(*row) for row in rows], self._adopters(), self.repositories)

    def of(self, project: str) -> list[Place]:
        """Those at this path, and those of its clones, its earlier paths and the folders that it adopted."""
        grouping = self.grouping(project)
        wanted = grouping.projects_at(project)
        return [place for place in self.all() if grouping.project(place.folder) in wanted]

    def within(self, folder: str) -> list[Place]:
        """All that was done in or below a folder, and for a repository's root or worktree, in its whole project.

        Another repository that lay or lies at the same path is left out.
        """
        real = os.path.realpath(folder)
        root = project_of(real)
        grouping = self.grouping(root)
        is_repository = bool(self.repositories.of(root))

        def is_meant(place: Place) -> bool:
            path = place.folder.path
            project = grouping.project(place.folder)
            if project in grouping.projects_at(main_checkout(real)):
                return True
            if not any(is_within(inner, top) for inner in (place.cwd, path) for top in (folder, real)):
                return False
            if project in grouping.projects_at(root) | grouping.projects_at(project_of(place.cwd)):
                return True
            if is_within(real, path):
                return project in grouping.projects_at(path)
            if not is_within(path, real):  # it ran in a worktree of a repository that lies elsewhere
                return not is_repository
            checkout = parse(place.folder.repository).checkout
            is_foreign = checkout and not self.repositories.latest(checkout)
            return not (is_foreign and (is_repository or os.path.isdir(path)))

        return list(filter(is_meant, self.all()))

    def hidden(self) -> list[int]:
        """The ids of the places that `exclude` covers, whose turns were archived before it did."""
        if not self.exclusion.patterns:
            return []
        grouping = self._learn()
        today = cache(lambda folder: _today(folder, grouping))
        is_out = cache(self._is_out)
        return [place.id for place in self.all() if is_out(place.cwd, today(place.folder), place.adopter)]

    def stays_private(self, place: Place) -> bool:
        return self.keeps_out(place.cwd, place.folder)

    def keeps_out(self, cwd: str, folder: Folder) -> bool:
        """Whether `exclude` covers this place, or the project that has adopted it."""
        if not self.exclusion.patterns:
            return False
        if not self._has_learnt:
            self._learn()
        return self._is_out(cwd, folder, self._adopters().get(adoption_key(folder)))

    def excludes(self, project: str) -> bool:
        return self.keeps_out(project, Folder(project, self.repositories.of(project)))

    def _is_out(self, cwd: str, folder: Folder, adopter: Folder | None) -> bool:
        return self.exclusion.covers(cwd, folder) or bool(adopter and self.exclusion.covers(adopter.path, adopter))

    def _learn(self) -> Grouping:
        """Tell the exclusion what only the archive knows. It keeps that in a file, as hooks do not open the archive."""
        self._has_learnt = True
        grouping = self.grouping()
        roots = {(place.folder, place.adopter) for place in self.all()}
        self.exclusion.learn(_today(folder, grouping) for folder, _ in roots)
        for folder, adopter in roots:
            if adopter and os.path.isdir(folder.path):
                named = self.exclusion.named_copy(adopter.path, adopter)
                self.exclusion.learn([Folder(named, _today(folder, grouping).repository)])
        return grouping

    def is_there(self, folder: Folder) -> bool:
        """Whether its path still holds that project."""
        then = parse(folder.repository)
        if not (then and os.path.isdir(folder.path)):
            return os.path.isdir(folder.path)
        now = parse(self.repositories.of(project_of(folder.path)))
        if not then.checkout:
            return then.became(now)
        return then.checkout == now.checkout or bool(self.repositories.current(then).own_addresses & now.own_addresses)

    def folder_of(self, cwd: str) -> Folder:
        """A working folder that is gone stays in the project that it was last seen in."""
        if not os.path.isdir(cwd) and (folder := self._last_seen(cwd)):
            return folder
        project = project_of(cwd)
        return Folder(project, self.repositories.of(project))

    def _last_seen(self, cwd: str) -> Folder | None:
        for worktree, *folder in self._db.execute("SELECT cwd, project, repository FROM excluded_worktrees").fetchall():
            if is_within(cwd, worktree):
                return Folder(*folder)
        sql = "SELECT project, repository FROM places WHERE cwd = ? ORDER BY id DESC"
        row = self._db.execute(sql, (cwd,)).fetchone()
        return Folder(row[0], str(parse(row[1]))) if row else None

    def note_excluded(self, cwd: str, folder: Folder) -> None:
        """A worktree lies outside its project, so once it is gone its path does not show that `exclude` covers it."""
        if not self.exclusion.patterns.name(cwd) and os.path.isdir(cwd) and (top := nearest(cwd, ".git")):
            self._db.execute("INSERT OR REPLACE INTO excluded_worktrees VALUES (?, ?, ?)", (top, *folder))

    def working_folders(self) -> list[str]:
        return [cwd for (cwd,) in self._db.execute("SELECT cwd FROM places UNION SELECT cwd FROM excluded_worktrees")]

    def add(self, cwd: str, branch: str, project: str, repository: str) -> int:
        values = (cwd, branch, project, repository)
        sql = "SELECT id FROM places WHERE cwd = ? AND branch = ? AND project = ? AND repository = ?"
        if row := self._db.execute(sql, values).fetchone():
            return int(row[0])
        return self._db.execute("INSERT INTO places VALUES (NULL, ?, ?, ?, ?)", values).lastrowid or 0

    def identify(self) -> None:
        """Write down what each checkout is known by today, so that it travels with its turns."""
        grouping = self.grouping()
        for folder in {place.folder for place in self.all()}:
            today = _today(folder, grouping)
            # Of a folder that is gone and never had a repository, the one above it tells nothing lasting.
            if today != folder and (parse(folder.repository) or os.path.isdir(folder.path)):
                with self._db:
                    self._db.execute("BEGIN IMMEDIATE")
                    for table in ("places", "adoptions"):
                        sql = f"UPDATE OR REPLACE {table} SET repository = ? WHERE project = ? AND repository = ?"
                        self._db.execute(sql, (today.repository, *folder))

    def adopt(self, folders: Iterable[Folder], project: str | None) -> None:
        """With no project, the folders stand alone again."""
        folders = list(folders)
        keys = set(map(adoption_key, folders))
        adopter = project and Folder(project, self.repositories.of(project))
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for row in self._db.execute("SELECT project, repository FROM adoptions").fetchall():
                if adoption_key(Folder(*row)) in keys:
                    self._db.execute("DELETE FROM adoptions WHERE project = ? AND repository = ?", row)
            if adopter:
                self._db.executemany("INSERT INTO adoptions VALUES (?, ?, ?, ?)", [(*it, *adopter) for it in folders])
        paths = {folder.path for folder in folders}
        self.repositories.drop(
            lambda seen: not seen.inode and seen.path not in paths and parse(seen.repository).checkout in keys
        )

    def forget(self, folder: str) -> None:
        """Remove the paths and remotes that were noted of a project, but for those that keep an excluded one out."""
        real = os.path.realpath(folder)
        root = main_checkout(real)
        grouping = self.grouping(root)
        last = self.repositories.last_at(root)
        projects = {grouping.project(Folder(root, last.repository))} if last else set()

        def goes(cwd: str, noted: Folder) -> bool:
            is_its = is_within(cwd, real) or is_within(noted.path, real) or grouping.project(noted) in projects
            return is_its and not self.exclusion.covers(cwd, noted)

        for cwd, *noted in self._db.execute("SELECT cwd, project, repository FROM excluded_worktrees").fetchall():
            if goes(cwd, Folder(*noted)):
                self._db.execute("DELETE FROM excluded_worktrees WHERE cwd = ?", (cwd,))
        unwanted = {seen for seen in self.repositories.sightings if goes(seen.path, Folder(*seen[:2]))}
        self.repositories.drop(unwanted.__contains__)

    def _adopters(self) -> dict[str | Folder, Folder]:
        rows = self._db.execute("SELECT project, repository, by_project, by_repository FROM adoptions")
        return {adoption_key(Folder(*row[:2])): Folder(*row[2:]) for row in rows}


def _today(folder: Folder, grouping: Grouping) -> Folder:
    repository = grouping.repository(folder)
    if repository == parse(folder.repository):
        return folder
    return Folder(folder.path, restated(folder.repository, str(repository)))
