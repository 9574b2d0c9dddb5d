"""Asking git about this machine's checkouts, and remembering them after they have moved or gone."""

import json
import os
import re
import struct
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from hippo.history.projects.identity import CHECKOUT, ProjectFolder, Repository, parse
from hippo.system.files import fingerprint, write_atomic
from hippo.system.projects import linked_git_folder, main_checkout, remote_name

CHECKOUTS = "checkouts.json"
_GIT_SECONDS = 20
_NOT_ITS_OWN = r"(?i)upstream|template|starter|boilerplate|skeleton"  # in a remote's name
_AT_FDCWD = -100
_STATX_BTIME = 0x800


class Sighting(NamedTuple):
    """A repository that was seen at a path."""

    path: str
    repository: str
    inode: int = 0  # of the folder; 0 for one that was only heard of, such as another machine's
    settings: str = ""  # the size and time of git's settings
    stamp: str = ""  # changes when git has to be asked again

    @property
    def folder(self) -> ProjectFolder:
        return ProjectFolder(self.path, self.repository)


class Repositories:
    """The checkouts that this machine has seen, kept in `checkouts.json` since asking git can be slow."""

    def __init__(self, beside: Path) -> None:
        self.changes = 0  # counts the saves, so that callers can tell when their caches are out of date
        self._file = beside.with_name(CHECKOUTS)
        self._asking: set[str] = set()
        self._is_fresh = False

    @property
    def sightings(self) -> list[Sighting]:
        """Every sighting, the latest last."""
        return self._stored[0]

    @property
    def searched(self) -> str:
        """A stamp of the last full search of the excluded folders: a checksum of what was known, then the day."""
        return self._stored[1]

    def of(self, project: str) -> str:
        """The repository at a folder now, in its stored form. Empty if the folder is gone or is no repository root."""
        return str(self.current(self._look(project)))

    def is_new(self, project: str) -> bool:
        """Whether `of` would have to run git."""
        git = git_folder(project)
        return bool(git) and not self._known(project, git)

    def latest(self, checkout: str) -> Repository | None:
        """What one of this machine's checkouts was when it was last seen."""
        if not self._is_fresh:
            self._is_fresh = True
            for path in list(self._by_path):
                self._look(path)
        return self._by_checkout.get(checkout)

    def current(self, repository: Repository, elsewhere: Mapping[str, Repository] = MappingProxyType({})) -> Repository:
        """A repository with the remotes that its checkout has now. A local clone gets its source's origin.

        The remotes that it had before count for nothing: one of them may be the template that it was cloned from.
        """
        if not repository.checkout:
            return repository
        repository = self.latest(repository.checkout) or elsewhere.get(repository.checkout) or repository
        chain = [repository.checkout]
        origin = repository.origin
        while origin.startswith(CHECKOUT) and origin not in chain:
            chain.append(origin)
            source = self.latest(origin) or elsewhere.get(origin)
            origin = source.origin if source and source.origin else origin
        return repository._replace(origin=min(chain[chain.index(origin) :]) if origin in chain else origin)

    def last_at(self, path: str) -> Sighting | None:
        return self._by_path.get(path)

    def moved_from(self, path: str) -> Repository:
        """The checkout that hippo 0.1 saw at a path that is gone, matched by its git config's size and time."""
        match self._seen_by_first_release.get(path):
            case [[settings, _], *_] if not os.path.isdir(path):
                heirs = {parse(each.repository) for each in self.sightings if each.settings == str(settings)}
                if len(heirs) == 1:
                    return heirs.pop()
        return Repository()

    def note(self, folder: ProjectFolder) -> None:
        """Remember what a folder held, where git cannot be asked."""
        if folder.repository and not any(each.folder == folder for each in self.sightings):
            self._add(Sighting(*folder))

    def note_searched(self, known: str) -> None:
        self._save(self._read()[0], known)

    def drop(self, is_unwanted: Callable[[Sighting], bool]) -> None:
        sightings, searched = self._read()
        if len(kept := [each for each in sightings if not is_unwanted(each)]) < len(sightings):
            self._save(kept, searched)

    def _look(self, project: str) -> Repository:
        if project in self._asking or not (git := git_folder(project)):
            return Repository()
        if known := self._known(project, git):
            return known
        self._asking.add(project)  # two checkouts may be each other's origin
        try:
            return self._ask(project, git)
        except OSError:  # it went meanwhile
            return Repository()
        finally:
            self._asking.remove(project)

    def _known(self, project: str, git: str) -> Repository | None:
        seen = self.last_at(project)
        return parse(seen.repository) if seen and seen.stamp == _stamp(git, parse(seen.repository)) else None

    def _ask(self, project: str, git: str) -> Repository:
        checkout = _checkout_id(git)
        if (urls := _remote_urls(project)) is None:  # a failure must not pass for a repository with no remote
            return self._by_checkout.get(checkout) or Repository(checkout)
        commits = frozenset(() if _is_shallow(git) else _first_commits(project))
        own = [url for name, url in urls.items() if not re.search(_NOT_ITS_OWN, name)]
        url = urls.get("origin") or (own[0] if len(set(own)) == 1 else "")
        origin = url and (remote_name(url) or self._local_origin(project, url, commits))
        repository = Repository(checkout, origin, frozenset(filter(None, map(remote_name, urls.values()))), commits)
        settings = str(fingerprint(os.path.join(git, "config")))
        self._add(Sighting(project, str(repository), os.stat(project).st_ino, settings, _stamp(git, repository)))
        return repository

    def _local_origin(self, project: str, url: str, commits: frozenset[str]) -> str:
        """The origin of a clone of a local path: its source's checkout id, or a hash of a bare repository's path."""
        from hashlib import sha256
        from urllib.parse import unquote

        written = unquote(re.sub(r"^file://[^/]*", "", url)) if url.startswith("file:") else os.path.expanduser(url)
        path = main_checkout(os.path.realpath(os.path.join(project, written)).removesuffix("/.git"))
        if path in self._asking and (git := git_folder(path)):
            return _checkout_id(git)
        if git_folder(path) != path:
            self._look(path)
            for seen in reversed(self.sightings):
                source = parse(seen.repository)
                is_related = commits & source.first_commits or not (commits and source.first_commits)
                if seen.path == path and seen.inode and is_related:
                    return source.checkout
        return "path:" + sha256(os.fsencode(path.removesuffix(".git") + min(commits, default=""))).hexdigest()[:16]

    def _add(self, new: Sighting) -> None:
        sightings, searched = self._read()  # again, as another process may have added some
        self._save([*(each for each in sightings if each.folder != new.folder), new], searched, new)

    def _save(self, sightings: list[Sighting], searched: str, *new: Sighting) -> None:
        try:
            write_atomic(self._file, json.dumps({"searched": searched, "sightings": sightings}).encode())
        except OSError:  # what was learnt holds for this run at least
            sightings = [*self.sightings, *new]
        self.changes += 1
        vars(self)["_stored"] = sightings, searched
        vars(self).pop("_by_path", None)
        vars(self).pop("_by_checkout", None)

    def _read(self) -> tuple[list[Sighting], str]:
        stored = _read_object(self._file)
        rows = stored.get("sightings")
        rows = [row for row in rows if isinstance(row, list)] if isinstance(rows, list) else []
        sightings = [Sighting(*row) for row in rows if list(map(type, row)) == [str, str, int, str, str]]
        return sightings, str(stored.get("searched", ""))

    @cached_property
    def _stored(self) -> tuple[list[Sighting], str]:
        return self._read()

    @cached_property
    def _by_path(self) -> dict[str, Sighting]:
        return {each.path: each for each in self.sightings if each.inode}

    @cached_property
    def _by_checkout(self) -> dict[str, Repository]:
        return {parse(each.repository).checkout: parse(each.repository) for each in self.sightings if each.inode}

    @cached_property
    def _seen_by_first_release(self) -> dict[str, Any]:
        return _read_object(self._file.with_name("repositories.json"))


def git_folder(project: str) -> str:
    """Where git keeps the repository whose root this is. Empty for any other folder, and for a worktree."""
    if os.path.isabs(project):
        choices = (os.path.join(project, ".git"), linked_git_folder(project), project)
        return next((git for git in choices if git and _is_git_folder(git)), "")
    return ""


def _is_git_folder(git: str) -> bool:
    return os.path.isfile(os.path.join(git, "HEAD")) and os.path.isfile(os.path.join(git, "config"))


def _is_shallow(git: str) -> bool:
    """Whether it is a shallow clone, whose oldest commits are not the first ones."""
    return os.path.exists(os.path.join(git, "shallow"))


def _stamp(git: str, repository: Repository) -> str:
    """A value that changes when git has to be asked about a repository again."""
    with suppress(OSError):
        settings = os.stat(os.path.join(git, "config"))
        # Until a first commit is known, any change in git's folder is a reason to ask again.
        touched = None if repository.first_commits else fingerprint(git)
        return str([settings.st_ino, settings.st_size, settings.st_ctime_ns, touched])
    return ""


def _checkout_id(git: str) -> str:
    """The id of a `.git` folder: its inode, and the time that it was made, since inodes are used again."""
    status = os.stat(git)
    born = int(getattr(status, "st_birthtime", 0) * 1e6) or _born_on_linux(git)
    if not born:  # this file system does not say, so a file that git writes only once stands in
        once = os.path.join(git, "description")
        born = os.stat(once if os.path.exists(once) else os.path.join(git, "config")).st_ctime_ns
    return f"{CHECKOUT}{status.st_ino:x}-{born:x}"


def _born_on_linux(path: str) -> int:
    """When a path was made, in nanoseconds, or 0 if that is unknown. Python has no call for it."""
    import ctypes

    statx = getattr(ctypes.CDLL(None), "statx", None)
    answer = ctypes.create_string_buffer(256)
    if not statx or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, answer):
        return 0
    given, seconds, nanoseconds = struct.unpack_from("I76xqI", answer)
    return int(seconds * 10**9 + nanoseconds) if given & _STATX_BTIME else 0


def _remote_urls(project: str) -> dict[str, str] | None:
    """Each remote's URL by its name, or None if git fails."""
    if not (settings := _git(project, "config", "--local", "--includes", "--list")):
        return None
    urls: dict[str, str] = {}
    for name, url in re.findall(r"(?m)^remote\.(.+?)\.url=(.+)", settings):
        if re.match(r"[\w-]+:(?!//)", url):  # a shorthand that `insteadOf` may spell out
            url = _git(project, "remote", "get-url", "--", name).strip() or url
        urls.setdefault(name, url)
    return urls


def _first_commits(project: str) -> list[str]:
    roots = ("--max-parents=0", "--first-parent", "--branches", "--ignore-missing", "HEAD", "--")
    return _git(project, "rev-list", *roots).split()


def _git(project: str, *arguments: str) -> str:
    from hippo.checkout.git import git_text

    return git_text(Path(project), *arguments, seconds=_GIT_SECONDS)


def _read_object(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()).items())
    except (OSError, ValueError, AttributeError, RecursionError):
        return {}
