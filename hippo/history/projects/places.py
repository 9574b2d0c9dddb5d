"""The places where turns ran (a folder and a branch), and which of them are one project."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from hippo.history.projects.identity import ProjectFolder, Repository, parse, restated, spelled
from hippo.history.projects.repositories import Repositories
from hippo.system.projects import is_within, main_checkout, project_of


class Place(NamedTuple):
    """A working folder and branch in which turns ran, with its project's root and the project that adopted it."""

    id: int
    cwd: str
    branch: str
    folder: ProjectFolder
    adopter: ProjectFolder | None


def adoption_key(folder: ProjectFolder) -> str | ProjectFolder:
    """What an adoption is recorded under: the checkout's id, which outlasts a move, or else the folder."""
    return parse(folder.repository).checkout or folder


class Grouping:
    """Gives each folder the name of its project: its own remote, else its checkout's id, else its path."""

    def __init__(
        self,
        folders: Sequence[ProjectFolder],
        adopters: Mapping[str | ProjectFolder, ProjectFolder],
        repositories: Repositories,
    ) -> None:
        """`folders` are those in the archive, the latest last."""
        self.repository = cache(self._repository)
        self.project = cache(self._project)
        self.projects_at = cache(self._projects_at)
        self._folders = folders
        self._adopters = adopters
        self._repositories = repositories
        self._archived = {parse(folder.repository).checkout: parse(folder.repository) for folder in folders}

    def updated(self, folder: ProjectFolder) -> ProjectFolder:
        """The folder, with its repository described as it is known today."""
        repository = self.repository(folder)
        if repository == parse(folder.repository):
            return folder
        return ProjectFolder(folder.path, restated(folder.repository, str(repository)))

    def _repository(self, folder: ProjectFolder) -> Repository:
        """What the folder's repository is known by today."""
        repository = parse(folder.repository)
        if not repository.checkout and (repository or folder not in self._adopters):
            # A repository may have been started there since, or above it.
            there = parse(self._repositories.of(project_of(folder.path)))
            heirs = (self._repositories.moved_from(folder.path), there)
            repository = next((heir for heir in heirs if heir and repository.became(heir)), repository)
        return self._repositories.current(repository, self._archived)

    def _project(self, folder: ProjectFolder) -> str:
        adopted = []
        while folder not in adopted and (adopter := self._adopter(folder)):
            adopted.append(folder)
            folder = adopter
        repository = self.repository(folder)
        if repository.origin or repository.checkout:
            return spelled(repository.origin) or repository.checkout
        if not repository.remotes:
            return " ".join([folder.path if repository else project_of(folder.path), *sorted(repository.first_commits)])
        # Any remote may be just an `upstream`, so join a checkout's project only if that checkout has them all.
        checkouts = (self.repository(ProjectFolder("", each)) for each in self._checkouts())
        origins = {each.origin for each in checkouts if repository.addresses <= each.addresses}
        own = repository.addresses.intersection(map(spelled, origins))
        return own.pop() if len(own) == 1 else " ".join(sorted(repository.addresses))

    def _adopter(self, folder: ProjectFolder) -> ProjectFolder | None:
        return self._adopters.get(adoption_key(folder)) or self._adopters.get(self.repository(folder).checkout)

    def _checkouts(self) -> set[str]:
        """The stored words of every known repository that has a checkout id."""
        known = {each.repository for each in self._repositories.sightings} | set(map(str, self._archived.values()))
        return {each for each in known if parse(each).checkout}

    def _projects_at(self, path: str) -> set[str]:
        """The names of the project at this root, leaving out other repositories that once had the same path."""
        if repository := self._repositories.of(path):
            return {self.project(ProjectFolder(path, repository))}
        found = {path, self.project(ProjectFolder(path, ""))}
        last = self._repositories.last_at(path)
        if not os.path.isdir(path):
            held = [folder for folder in self._folders if folder.path == path and parse(folder.repository)]
            own = [folder for folder in held if self._repositories.latest(parse(folder.repository).checkout)]
            found.update(map(self.project, (own or held)[-1:]))
        elif last:
            with suppress(OSError):
                if os.stat(path).st_ino == last.inode:  # the same folder, without its `.git`
                    found.add(self.project(ProjectFolder(path, last.repository)))
        # A subfolder must not select the whole project that contains it.
        return found if (root := project_of(path)) == path else found - self.projects_at(root)


class Places:
    """The archive's table of places."""

    def __init__(self, db: sqlite3.Connection, repositories: Repositories) -> None:
        self.repositories = repositories
        self._db = db

    def all(self) -> list[Place]:
        adopters = self.adopters()
        places = []
        for number, cwd, branch, *root in self._db.execute("SELECT id, cwd, branch, project, repository FROM places"):
            folder = ProjectFolder(*root)
            places.append(Place(number, cwd, branch, folder, adopters.get(adoption_key(folder))))
        return places

    def grouping(self, *roots: str) -> Grouping:
        """The places, grouped into projects. Git is asked about `roots` first, as a checkout may have moved there."""
        for root in roots:
            self.repositories.of(root)
        rows = self._db.execute("SELECT project, repository FROM places GROUP BY 1, 2 ORDER BY max(id)")
        return Grouping([ProjectFolder(*row) for row in rows], self.adopters(), self.repositories)

    def of(self, project: str) -> list[Place]:
        """The places of the project at this path, with those of its clones, earlier paths and adopted folders."""
        grouping = self.grouping(project)
        wanted = grouping.projects_at(project)
        return [place for place in self.all() if grouping.project(place.folder) in wanted]

    def within(self, folder: str) -> list[Place]:
        """The places in or below a folder; for a repository's root or worktree, those of its whole project too.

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

    def is_there(self, folder: ProjectFolder) -> bool:
        """Whether a folder's path still holds the same project."""
        then = parse(folder.repository)
        if not (then and os.path.isdir(folder.path)):
            return os.path.isdir(folder.path)
        now = parse(self.repositories.of(project_of(folder.path)))
        if not then.checkout:
            return then.became(now)
        return then.checkout == now.checkout or bool(self.repositories.current(then).own_addresses & now.own_addresses)

    def folder_of(self, cwd: str) -> ProjectFolder:
        """The project root of a working folder. For a folder that is gone, the root last recorded for it."""
        if not os.path.isdir(cwd) and (folder := self._last_seen(cwd)):
            return folder
        project = project_of(cwd)
        return ProjectFolder(project, self.repositories.of(project))

    def _last_seen(self, cwd: str) -> ProjectFolder | None:
        for worktree, *folder in self._db.execute("SELECT cwd, project, repository FROM excluded_worktrees").fetchall():
            if is_within(cwd, worktree):
                return ProjectFolder(*folder)
        sql = "SELECT project, repository FROM places WHERE cwd = ? ORDER BY id DESC"
        row = self._db.execute(sql, (cwd,)).fetchone()
        return ProjectFolder(row[0], str(parse(row[1]))) if row else None

    def working_folders(self) -> list[str]:
        return [cwd for (cwd,) in self._db.execute("SELECT cwd FROM places UNION SELECT cwd FROM excluded_worktrees")]

    def add(self, cwd: str, branch: str, project: str, repository: str) -> int:
        """The id of a place, which is stored if it is new."""
        values = (cwd, branch, project, repository)
        sql = "SELECT id FROM places WHERE cwd = ? AND branch = ? AND project = ? AND repository = ?"
        if row := self._db.execute(sql, values).fetchone():
            return int(row[0])
        return self._db.execute("INSERT INTO places VALUES (NULL, ?, ?, ?, ?)", values).lastrowid or 0

    def identify(self) -> None:
        """Store each checkout's current id and remotes in its places, so that exports and sync carry them."""
        grouping = self.grouping()
        for folder in {place.folder for place in self.all()}:
            today = grouping.updated(folder)
            # Skip a deleted folder that never had a repository: the repository above it may be unrelated.
            if today != folder and (parse(folder.repository) or os.path.isdir(folder.path)):
                with self._db:
                    self._db.execute("BEGIN IMMEDIATE")
                    for table in ("places", "adoptions"):
                        sql = f"UPDATE OR REPLACE {table} SET repository = ? WHERE project = ? AND repository = ?"
                        self._db.execute(sql, (today.repository, *folder))

    def adopt(self, folders: Iterable[ProjectFolder], project: str | None) -> None:
        """Make the folders part of a project, or with no project, let them stand alone again."""
        folders = list(folders)
        keys = set(map(adoption_key, folders))
        adopter = project and ProjectFolder(project, self.repositories.of(project))
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for row in self._db.execute("SELECT project, repository FROM adoptions").fetchall():
                if adoption_key(ProjectFolder(*row)) in keys:
                    self._db.execute("DELETE FROM adoptions WHERE project = ? AND repository = ?", row)
            if adopter:
                self._db.executemany("INSERT INTO adoptions VALUES (?, ?, ?, ?)", [(*it, *adopter) for it in folders])
        paths = {folder.path for folder in folders}
        self.repositories.drop(
            lambda seen: not seen.inode and seen.path not in paths and parse(seen.repository).checkout in keys
        )

    def file_under(self, project: str) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.execute("UPDATE places SET project = ?", (project,))

    def forget(self, folder: str, is_excluded: Callable[[str, ProjectFolder], bool]) -> None:
        """Remove a project's recorded checkouts and worktrees, except those that `exclude` still needs."""
        real = os.path.realpath(folder)
        root = main_checkout(real)
        grouping = self.grouping(root)
        last = self.repositories.last_at(root)
        projects = {grouping.project(ProjectFolder(root, last.repository))} if last else set()

        def goes(cwd: str, noted: ProjectFolder) -> bool:
            is_its = is_within(cwd, real) or is_within(noted.path, real) or grouping.project(noted) in projects
            return is_its and not is_excluded(cwd, noted)

        for cwd, *noted in self._db.execute("SELECT cwd, project, repository FROM excluded_worktrees").fetchall():
            if goes(cwd, ProjectFolder(*noted)):
                self._db.execute("DELETE FROM excluded_worktrees WHERE cwd = ?", (cwd,))
        unwanted = {seen for seen in self.repositories.sightings if goes(seen.path, seen.folder)}
        self.repositories.drop(unwanted.__contains__)

    def adopters(self) -> dict[str | ProjectFolder, ProjectFolder]:
        """The folder that has adopted each adopted one, by the latter's `adoption_key`."""
        rows = self._db.execute("SELECT project, repository, by_project, by_repository FROM adoptions")
        return {adoption_key(ProjectFolder(path, held)): ProjectFolder(*adopter) for path, held, *adopter in rows}
