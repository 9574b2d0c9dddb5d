"""Which folders are one project. Every command asks here, so that they all agree."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache

from hippo.history.projects.identity import Folder, Repository, parse, spelled
from hippo.history.store.repositories import Repositories
from hippo.projects import project_of


def adoption_key(folder: Folder) -> str | Folder:
    """An adopted checkout stays so when it moves."""
    return parse(folder.repository).checkout or folder


class Grouping:
    """Gives each folder the name of its project: its own remote, else its checkout's mark, else its path."""

    def __init__(
        self, folders: Sequence[Folder], adopters: Mapping[str | Folder, Folder], repositories: Repositories
    ) -> None:
        """`folders` are those in the archive, the latest last."""
        self.repository = cache(self._repository)
        self.project = cache(self._project)
        self.projects_at = cache(self._projects_at)
        self._folders = folders
        self._adopters = adopters
        self._repositories = repositories
        self._archived = {parse(folder.repository).checkout: parse(folder.repository) for folder in folders}

    def _repository(self, folder: Folder) -> Repository:
        """What the folder's repository is known by today."""
        repository = parse(folder.repository)
        if not repository.checkout and (repository or folder not in self._adopters):
            # A repository may have been started there since, or above it.
            there = parse(self._repositories.of(project_of(folder.path)))
            heirs = (self._repositories.moved_from(folder.path), there)
            repository = next((heir for heir in heirs if heir and repository.became(heir)), repository)
        return self._repositories.current(repository, self._archived)

    def _project(self, folder: Folder) -> str:
        adopted = []
        while folder not in adopted and (adopter := self._adopter(folder)):
            adopted.append(folder)
            folder = adopter
        repository = self.repository(folder)
        if repository.origin or repository.checkout:
            return spelled(repository.origin) or repository.checkout
        if not repository.remotes:
            return " ".join([folder.path if repository else project_of(folder.path), *sorted(repository.first_commits)])
        # Any of its remotes may be an `upstream`, so it goes only with a checkout that has them all.
        checkouts = (self.repository(Folder("", each)) for each in self._marked())
        origins = {each.origin for each in checkouts if repository.addresses <= each.addresses}
        own = repository.addresses.intersection(map(spelled, origins))
        return own.pop() if len(own) == 1 else " ".join(sorted(repository.addresses))

    def _adopter(self, folder: Folder) -> Folder | None:
        return self._adopters.get(adoption_key(folder)) or self._adopters.get(self.repository(folder).checkout)

    def _marked(self) -> set[str]:
        known = {each.repository for each in self._repositories.sightings} | set(map(str, self._archived.values()))
        return {each for each in known if parse(each).checkout}

    def _projects_at(self, path: str) -> set[str]:
        """The project that someone means who names this root. Other repositories may have lain there too."""
        if repository := self._repositories.of(path):
            return {self.project(Folder(path, repository))}
        found = {path, self.project(Folder(path, ""))}
        last = self._repositories.last_at(path)
        if not os.path.isdir(path):
            held = [folder for folder in self._folders if folder.path == path and parse(folder.repository)]
            own = [folder for folder in held if self._repositories.latest(parse(folder.repository).checkout)]
            found.update(map(self.project, (own or held)[-1:]))
        elif last:
            with suppress(OSError):
                if os.stat(path).st_ino == last.inode:  # the same folder, without its `.git`
                    found.add(self.project(Folder(path, last.repository)))
        # A part of a project does not stand for the whole.
        return found if (root := project_of(path)) == path else found - self.projects_at(root)
