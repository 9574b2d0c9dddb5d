"""The `exclude` setting: which folders it covers, which includes other clones and worktrees of their repositories.

`Exclusion` decides, from the patterns and from git. Hooks ask it through `keeps_out`. `ArchiveExclusion` adds what
only the archive knows: an ingest asks it before storing a turn, and `Archive.guard` hides the turns stored earlier.
"""

import os
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from hippo.history.projects.identity import ProjectFolder, Repository, other_folders, parse
from hippo.history.projects.places import Grouping, Places, adoption_key
from hippo.history.projects.repositories import CHECKOUTS, Repositories, git_folder
from hippo.settings.exclude_patterns import Patterns, folders_below
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.projects import is_within, main_checkout, nearest, project_of, worktrees_of
from hippo.system.times import now

_QUICK_FOLDERS = 300  # searched every time; the rest only when there is a reason
_MOST_FOLDERS = 100_000
_HURRIED_CHECKOUTS = 10  # the most checkouts that a hook asks git about
_DAY = 86_400_000


def keeps_out(home: Home, *folders: str) -> bool:
    """Whether a hook must not record what is said in these folders. True also where it has no time to find out."""
    try:
        exclusion = Exclusion(home.config.exclude, Repositories(home.path / CHECKOUTS), hurried=True)
    except HippoError:
        return True
    return any(map(exclusion.covers_folder, folders)) or exclusion.is_unsure


class Exclusion:
    """Decides whether `exclude` covers a folder. With `hurried`, it limits its search, and may end `is_unsure`."""

    def __init__(self, written: tuple[str, ...], repositories: Repositories, *, hurried: bool = False) -> None:
        self.patterns = Patterns(written)
        self.is_unsure = False  # it was in a hurry, and left some of the excluded folders unsearched
        self._written = written
        self._repositories = repositories
        self._hurried = hurried
        self._unsearched: Iterator[str] | None = None
        self._indexed_at = -1
        self._by_name: dict[str, list[tuple[str, Repository]]] = {}
        self._gone: dict[str, list[Repository]] = {}
        self._copies: dict[Repository, set[str]] = {}

    def names(self, cwd: str, folder: ProjectFolder) -> bool:
        """Whether a pattern names the place itself."""
        return self.patterns.name(cwd) or self.patterns.name(folder.path)

    def covers_folder(self, cwd: str) -> bool:
        project = project_of(cwd)
        return bool(self.patterns) and self.covers(cwd, ProjectFolder(project, self._repositories.of(project)))

    def covers(self, cwd: str, folder: ProjectFolder) -> bool:
        """Whether `exclude` covers work done here. It does if the folder is unknown, as that could be any."""
        if not self.patterns:
            return False
        if not (cwd or folder.path) or self.names(cwd, folder):
            return True
        return bool(self.named_copy(cwd, folder)) or any(map(self.covers_folder, other_folders(folder.repository)))

    def named_copy(self, cwd: str, folder: ProjectFolder) -> str:
        """The same place in another checkout of its repository, if a pattern names that."""
        for top, repository in self._checkouts_around(cwd, folder):
            inner = cwd.removeprefix(top) if is_within(cwd, top) else ""
            for copy in self._copies_of(repository):
                if self.patterns.name(copy + inner):
                    return copy + inner
        return ""

    def learn(self, folders: Iterable[ProjectFolder]) -> None:
        """Record the repository of each excluded folder among these, in case git cannot be asked later."""
        for folder in folders:
            if self.patterns.name(folder.path):
                self._repositories.note(ProjectFolder(folder.path, str(parse(folder.repository))))

    def _checkouts_around(self, cwd: str, folder: ProjectFolder) -> Iterator[tuple[str, Repository]]:
        """The top and repository of each checkout that `cwd` lies in, or lay in."""
        repository = parse(folder.repository)
        is_there = os.path.isdir(cwd)
        if repository:
            yield (is_there and nearest(cwd, ".git")) or folder.path, repository
        if not is_there:
            self._index()
            for path, held in self._gone.items():
                if is_within(cwd, path) and not (repository.checkout and folder.path == path):
                    yield from ((path, each) for each in held)

    def _copies_of(self, repository: Repository) -> set[str]:
        """The paths at which a repository, or one that it may be a copy of, has been seen."""
        self._index()
        if repository not in self._copies:
            ours = self._repositories.current(repository)
            akin = {known for name in _names(ours) for known in self._by_name.get(name, ())}
            self._copies[repository] = {path for path, it in akin if ours.may_be_copy_of(it, os.path.basename(path))}
        return self._copies[repository]

    def _index(self) -> None:
        """Index the known checkouts by their ids, remotes and first commits, if any are new."""
        if self._indexed_at == self._repositories.changes:
            return
        self._search()
        self._by_name = defaultdict(list)
        self._gone = defaultdict(list)
        self._copies = {}
        for seen in self._repositories.sightings:
            then = parse(seen.repository)
            today = self._repositories.current(then)
            held = [today]
            # Other clones may still use the old origin. If that is still a remote here, it was only a template.
            if "/" in then.origin and then.origin not in today.remotes:
                held.append(Repository(origin=then.origin))
            for repository in held:
                for name in _names(repository):
                    self._by_name[name].append((seen.path, repository))
            if not os.path.isdir(seen.path):
                self._gone[seen.path].append(today)
        self._indexed_at = self._repositories.changes

    def _search(self) -> None:
        """Find the repositories in the excluded folders. A large tree is searched daily, and for each new checkout."""
        if self._unsearched is None:
            self._unsearched = islice(self._folders(), _MOST_FOLDERS)
            self._look_at(islice(self._unsearched, _QUICK_FOLDERS))
        today = str(now() // _DAY)
        known, _, day = self._repositories.searched.partition(" ")
        is_done = known == self._known() and (day == today or self._hurried)
        if is_done or (following := next(self._unsearched, None)) is None:
            return
        if self._hurried:
            self.is_unsure = True
            return
        self._look_at([following, *self._unsearched])
        self._repositories.note_searched(f"{self._known()} {today}")

    def _folders(self) -> Iterator[str]:
        """The excluded folders, the repositories that they lie in, and the folders below them.

        A folder that is passed over yields "", so that it counts towards the limit of the search.
        """
        tops = []
        for folder in self.patterns.folders():
            tops += [folder] if folder else []
            yield folder and (nearest(folder, ".git") or "")
        yield from folders_below(tops)

    def _look_at(self, folders: Iterable[str]) -> None:
        """Record the repository in each of these folders, and its worktrees."""
        asked = 0
        for folder in filter(None, folders):
            root = main_checkout(folder)
            if not (git := git_folder(root)):
                continue
            asked += self._hurried and self._repositories.is_new(root)
            if asked > _HURRIED_CHECKOUTS:
                self.is_unsure = True
                return
            repository = self._repositories.of(root)
            for worktree in worktrees_of(git):
                if not is_within(worktree, root):
                    self._repositories.note(ProjectFolder(worktree, repository))

    def _known(self) -> str:
        """A checksum of the patterns and of the checkouts that have been seen."""
        checkouts = sorted({(seen.path, parse(seen.repository).checkout) for seen in self._repositories.sightings})
        return f"{zlib.crc32(ascii([self._written, checkouts]).encode()):x}"


class ArchiveExclusion(Exclusion):
    """Also covers what an excluded project has adopted, and the checkouts that are known only from archived turns."""

    def __init__(self, written: tuple[str, ...], db: sqlite3.Connection, places: Places) -> None:
        super().__init__(written, places.repositories)
        self._db = db
        self._places = places
        self._has_learnt = False

    def hidden_places(self) -> list[int]:
        """The ids of the places that `exclude` covers, whose turns were archived before it did."""
        if not self.patterns:
            return []
        updated = cache(self._learn_from_archive().updated)
        is_out = cache(self._is_out)
        return [place.id for place in self._places.all() if is_out(place.cwd, updated(place.folder), place.adopter)]

    def covers_place(self, cwd: str, folder: ProjectFolder) -> bool:
        """Whether `exclude` covers this place, or the project that has adopted it."""
        if not self.patterns:
            return False
        if not self._has_learnt:
            self._learn_from_archive()
        return self._is_out(cwd, folder, self._places.adopters().get(adoption_key(folder)))

    def covers_project(self, project: str) -> bool:
        return self.covers_place(project, ProjectFolder(project, self._repositories.of(project)))

    def note_worktree(self, cwd: str, folder: ProjectFolder) -> None:
        """Remember the project of an excluded worktree, as its path will not tell once the worktree is gone."""
        if not self.patterns.name(cwd) and os.path.isdir(cwd) and (top := nearest(cwd, ".git")):
            self._db.execute("INSERT OR REPLACE INTO excluded_worktrees VALUES (?, ?, ?)", (top, *folder))

    def _is_out(self, cwd: str, folder: ProjectFolder, adopter: ProjectFolder | None) -> bool:
        return self.covers(cwd, folder) or bool(adopter and self.covers(adopter.path, adopter))

    def _learn_from_archive(self) -> Grouping:
        """Copy what the archive knows of excluded folders into the file of checkouts, which hooks can read too."""
        self._has_learnt = True
        grouping = self._places.grouping()
        roots = {(place.folder, place.adopter) for place in self._places.all()}
        self.learn(grouping.updated(folder) for folder, _ in roots)
        for folder, adopter in roots:
            if adopter and os.path.isdir(folder.path):
                named = self.named_copy(adopter.path, adopter)
                self.learn([ProjectFolder(named, grouping.updated(folder).repository)])
        return grouping


def _names(repository: Repository) -> set[str]:
    return {repository.checkout, *repository.addresses, *repository.first_commits} - {""}
