"""The folders that turns ran in, and which of them are one project."""

import glob
import os
import sqlite3
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from hippo.history.store.repositories import Repositories, combined, is_same, may_be_same
from hippo.projects import is_excluded, is_within, main_checkout, nearest, project_of


class Folder(NamedTuple):
    """A project's root, with the repository that it held when a turn was archived."""

    path: str
    repository: str


class Place(NamedTuple):
    id: int
    cwd: str
    branch: str
    folder: Folder
    adopter: Folder | None


class Places:
    def __init__(self, db: sqlite3.Connection, repositories: Repositories, exclude: tuple[str, ...]) -> None:
        self.repositories = repositories
        self._db = db
        self._exclude = exclude

    def all(self) -> list[Place]:
        rows = self._db.execute("""SELECT id, cwd, branch, project, repository, by_project, by_repository
            FROM places LEFT JOIN adoptions USING (project, repository)""")
        return [Place(*row[:3], Folder(*row[3:5]), Folder(*row[5:]) if row[5] else None) for row in rows]  # type: ignore[call-arg]

    def of(self, project: str) -> list[Place]:
        """Those at this path, and those of its clones, its earlier paths and the folders that it adopted."""
        places, repository = self.all(), self.repositories.of(project)
        folders = {folder for place in places for folder in (place.folder, place.adopter) if folder}
        here = {
            folder for folder in folders if _lies_at(folder, project) and may_be_same(repository, folder.repository)
        }
        if repository:  # it also goes by the remotes that it had before
            repository = combined(repository, *(folder.repository for folder in here))
        same = here | {folder for folder in folders if is_same(repository, folder.repository)}
        return [
            place
            for place in places
            if place.folder in here or ((place.adopter or place.folder) in same and not self.is_excluded(place))
        ]

    def within(self, folder: str) -> list[Place]:
        """All that was done in or below a folder, and for a repository's root or worktree, in its whole project."""
        real = os.path.realpath(folder)
        inside = [
            place
            for place in self.all()
            if any(is_within(path, top) for path in (place.cwd, place.folder.path) for top in (folder, real))
        ]
        return inside + self.of(main_checkout(real))

    def hidden(self) -> list[int]:
        """The ids of the places that `exclude` covers, whose turns were archived before it did."""
        return [place.id for place in self.all() if self.stays_private(place)] if self._exclude else []

    def is_excluded(self, place: Place) -> bool:
        """Its turns were archived before the pattern was written. No other folder's project takes them in."""
        return is_excluded(self._exclude, place.cwd, place.folder.path)

    def stays_private(self, place: Place) -> bool:
        """Whether `exclude` names it, or the project that it has been joined to since its folder went."""
        if self.is_excluded(place) or (place.adopter and self.excludes(place.adopter.path)):
            return True
        return self.excludes_repository(place.folder.repository) and not os.path.isdir(place.folder.path)

    def excludes_repository(self, repository: str) -> bool:
        """For folders whose path tells nothing: those that are gone, and other machines' clones."""
        return bool(repository) and any(is_same(repository, excluded) for excluded in self._excluded_repositories)

    @cached_property
    def _excluded_repositories(self) -> set[str]:
        patterns = [os.path.expanduser(each).removesuffix("/**") for each in self._exclude]
        tops = [top for pattern in patterns if os.path.isabs(pattern) for top in glob.glob(pattern)]
        checkouts = [*tops, *(below for top in tops for below in glob.glob(f"{glob.escape(top)}/*"))]
        return {self.repositories.of(os.path.realpath(each)) for each in checkouts}

    def excludes(self, project: str) -> bool:
        return is_excluded(self._exclude, project, project)

    def is_there(self, folder: Folder) -> bool:
        return os.path.isdir(folder.path) and may_be_same(folder.repository, self.repositories.of(folder.path))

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
        return Folder(*row) if row else None

    def note_excluded(self, cwd: str, folder: Folder) -> None:
        """A worktree lies outside its project, so once it is gone its path does not show that `exclude` covers it."""
        if not is_excluded(self._exclude, cwd, cwd) and os.path.isdir(cwd) and (top := nearest(cwd, ".git")):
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
        """Note each checkout's remotes and first commits while it is there, so that it is known after a move."""
        for folder in {place.folder for place in self.all() if not place.adopter}:
            now = self.repositories.of(folder.path)
            if not now and os.path.isdir(folder.path):  # a repository may have been started above it since
                now = self.repositories.of(project_of(folder.path))
            known = combined(folder.repository, now)
            if known != folder.repository and may_be_same(folder.repository, now):
                self._db.execute(
                    "UPDATE places SET repository = ? WHERE project = ? AND repository = ?", (known, *folder)
                )

    def adopt(self, folders: Iterable[Folder], project: str | None) -> None:
        adopter = project and Folder(project, self.repositories.of(project))
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for folder in folders:
                self._db.execute("DELETE FROM adoptions WHERE project = ? AND repository = ?", folder)
                if adopter:
                    self._db.execute("INSERT INTO adoptions VALUES (?, ?, ?, ?)", (*folder, *adopter))


def _lies_at(folder: Folder, project: str) -> bool:
    """A folder below counts if it was archived before the project was a repository or a workspace."""
    if folder.path.startswith(project.rstrip("/") + "/"):
        return project_of(folder.path) == project
    return folder.path == project
