"""Finding the vanished folders that held a repository, by the remotes, commits, branches and files in their turns.

A checkout can adopt such a folder, whose turns then count as its own. No turn changes, so it can be undone.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from hippo.agents.tools import action_of
from hippo.agents.turn import Turn
from hippo.checkout.git import git_text
from hippo.history.projects.identity import ProjectFolder, Repository, parse, spelled
from hippo.history.projects.listing import Usage, usage_by_place
from hippo.history.projects.places import Place, Places
from hippo.history.store.archive import IN_LIST, Archive
from hippo.history.store.queries import result_of
from hippo.system.errors import HippoError
from hippo.system.projects import is_within, main_checkout, remote_name
from hippo.text.words import counted

CALLS_WEIGHED = 400  # of a folder
CALLS_FOR_A_HINT = 60
_LOGGED_COMMITS = 1000  # how many recent commits are read for file and branch names
_JUDGED_FILES = 4  # with fewer files than this, a mismatch with the checkout proves nothing
_COMMIT = re.compile(r"^(?:\[[^\]\n]{1,200} |commit |[* |]{0,9})([0-9a-f]{7,64})\b", re.MULTILINE)
_REMOTE = re.compile(r"^(?:To |From |origin\s+)(\S+)", re.MULTILINE)
_GIT = re.compile(r"\bgit\s+(?!clone\b)")
_USUAL_BRANCHES = {"", "HEAD", "main", "master", "dev", "develop", "development", "trunk", "staging", "gh-pages"}
# Names that any project may have, by what comes before the first dot.
_USUAL_FILES = re.compile(
    r"(?i)|readme|license|changelog|contributing|claude|agents|gemini|makefile|dockerfile|docker-compose|ci|settings"
    r"|package(-lock)?|tsconfig|vite|next|tailwind|eslint|pyproject|setup|requirements|go|cargo|gemfile|pom|build"
    r"|index|main|app|lib|mod|page|layout|globals|server|cli|api|config|utils?|types|models|views|urls|routes"
    r"|__init__|__main__|conftest|tests?"
)


class CheckoutContents:
    """The files, branches and commits that a checkout has, asked of git when they are needed."""

    def __init__(self, project: str, repository: str) -> None:
        self.repository = parse(repository)
        self.remotes = self.repository.own_addresses  # not its `upstream`, which other forks share
        self._path = Path(project)

    @cached_property
    def files(self) -> set[str]:
        today = git_text(self._path, "ls-tree", "-rz", "--name-only", "HEAD")
        earlier = git_text(self._path, "log", f"-{_LOGGED_COMMITS}", "-z", "--format=", "--name-only", "--no-renames")
        return set(f"{today}\0{earlier}".split("\0"))

    @cached_property
    def branches(self) -> set[str]:
        """Its branches and those that its merges name, less the names that every project uses."""
        refs = git_text(self._path, "rev-parse", "--symbolic-full-name", "--branches", "--remotes")
        merges = git_text(self._path, "log", f"-{_LOGGED_COMMITS}", "--merges", "--format=%s")
        named = re.findall(r"(?m)^refs/(?:heads|remotes/[^/]+)/(.+)", refs)
        named += re.findall(r"(?m)^Merge (?:pull request \S+ from [^/]+/|branch ')([^'\s]+)", merges)
        return set(named) - _USUAL_BRANCHES

    def commits_among(self, hashes: Iterable[str]) -> set[str]:
        if not (asked := sorted(hashes)):
            return set()
        kinds = git_text(self._path, "cat-file", "--batch-check=%(objecttype)", stdin="\n".join(asked).encode())
        return {name for name, kind in zip(asked, kinds.split("\n"), strict=False) if kind == "commit"}


@dataclass
class Evidence:
    """The remotes, commits, branches and files that a folder's turns name and the checkout has."""

    root: str  # where the repository's root lay, going by the files
    remotes: set[str] = field(default_factory=set)
    commits: set[str] = field(default_factory=set)
    branches: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    files_named: int = 0
    doubt: str = ""  # what speaks against it

    @property
    def is_enough(self) -> bool:
        """Whether it proves a match: no doubt, and a remote, a commit, or two unusual names (at least one file)."""
        names = len(self.branches) + sum(map(_is_telling, self.files))
        return not self.doubt and bool(self.remotes or self.commits or (names >= 2 and self.files))

    def as_text(self) -> str:
        parts = [f"the remote {remote}" for remote in sorted(self.remotes)]
        if self.commits:
            parts.append(f"{counted(len(self.commits), 'commit')} ({min(self.commits)[:7]})")
        if self.branches:
            parts.append(
                f"the branch {min(self.branches)}" if len(self.branches) == 1 else f"{len(self.branches)} branches"
            )
        if self.files_named:
            example = f" ({max(sorted(self.files), key=len)})" if self.files else ""
            parts.append(f"{len(self.files):,} of {counted(self.files_named, 'file')}{example}")
        found = ", ".join(parts) or "no evidence"
        return f"{found}; but {self.doubt}" if self.doubt else found


def weigh(
    folder: ProjectFolder, branches: set[str], calls: Iterable[tuple[Turn, str]], checkout: CheckoutContents
) -> Evidence:
    """The evidence that a folder held the checkout's repository. Each call comes with its output if it ran git."""
    files = defaultdict[str, set[str]](set)
    hashes = set[str]()
    remotes = parse(folder.repository).addresses
    for call, output in calls:
        files[call.session].update(action_of(call).files)
        hashes.update(_COMMIT.findall(output))
        remotes.update(spelled(name) for name in map(remote_name, _REMOTE.findall(output)) if name)
    paths = set[str]().union(*files.values())
    roots = [folder.path, *map(str, PurePosixPath(folder.path).parents[:-1])]
    root = max(roots, key=lambda root: len(_below(root, paths) & checkout.files))
    named = _below(root, paths)
    commits = checkout.commits_among(hashes)
    evidence = Evidence(root, remotes & checkout.remotes, commits, branches & checkout.branches)
    evidence.files = named & checkout.files
    evidence.files_named = len(named)
    if len(commits) * 20 < len(hashes):  # among many short hashes, one may match by chance
        evidence.commits = set()
    certain = evidence.remotes or evidence.commits
    judged = [own for own in (_below(root, each) for each in files.values()) if len(own) >= _JUDGED_FILES]
    strangers = sum(not any(_is_telling(file) for file in own & checkout.files) for own in judged)
    if remotes and checkout.remotes and not certain:
        evidence.doubt = f"its remote was {min(remotes)}"
    elif len(named) >= _JUDGED_FILES and len(evidence.files) < len(named) * (0.2 if certain else 0.5):
        evidence.doubt = "most of its files are not this repository's"
    elif len(judged) > 1 and strangers * 2 >= len(judged):
        evidence.doubt = "many of its sessions worked on other files"
    return evidence


def runs_git_here(call: Turn, folder: str) -> bool:
    """Whether a call ran git without leaving the folder, so that its output is about that folder."""
    if not _GIT.search(call.text):
        return False
    targets = re.findall(r"(?:\bcd|\bgit\s+-C)\s+[\"']?([^\s\"';&]+)", call.text)
    reached = (os.path.normpath(os.path.join(call.cwd, os.path.expanduser(target))) for target in targets)
    return all(f"{path}/".startswith(f"{folder}/") for path in reached)


def _below(root: str, paths: set[str]) -> set[str]:
    return {path.removeprefix(f"{root}/") for path in paths if path.startswith(f"{root}/")}


def _is_telling(file: str) -> bool:
    return not _USUAL_FILES.fullmatch(os.path.basename(file).partition(".")[0])


class Orphan(NamedTuple):
    """A folder that is gone, with the evidence that it held this repository."""

    folder: ProjectFolder
    usage: Usage
    evidence: str

    def summary(self) -> dict[str, Any]:
        return {"path": self.folder.path, **self.usage.counts(), "evidence": self.evidence}


def find_orphans(archive: Archive, project: str, named: Sequence[str] = (), calls: int = CALLS_WEIGHED) -> list[Orphan]:
    """The folders that are gone, and whose turns show this repository; or those named, whatever their turns show."""
    if archive.exclusion.covers_project(project):
        raise HippoError(f"{project} is kept out by `exclude` in config.toml, so it adopts nothing")
    folders = _candidates(archive, project, named)
    used = usage_by_place(archive)
    checkout = CheckoutContents(project, archive.places.repositories.of(project))
    samples = _samples(archive, folders, calls)
    found = {folder: _evidence(archive, folder, folders[folder], samples[folder], checkout) for folder in folders}
    proven = {folder: evidence for folder, evidence in found.items() if evidence.is_enough}
    orphans = []
    for folder, evidence in found.items():
        why = evidence.as_text() if named or folder in proven else _by_kinship(folder, evidence, proven, checkout)
        usage = Usage(folder.path)
        for place in folders[folder]:
            usage.add(used.get(place.id, Usage("")))
        if why and usage.turns:
            orphans.append(Orphan(folder, usage, why))
    return orphans


def _candidates(archive: Archive, project: str, named: Sequence[str]) -> dict[ProjectFolder, list[Place]]:
    places = archive.places
    own = set(places.of(project))
    others = [place for place in places.all() if place not in own]
    excluded = {place.folder for place in others if archive.exclusion.covers_place(place.cwd, place.folder)}
    folders = defaultdict[ProjectFolder, list[Place]](list)
    repository = parse(places.repositories.of(project))
    lost = (place for place in others if _may_have_been(place, repository, places))
    for place in _named(others, named, excluded, own) if named else lost:
        if place.folder not in excluded:
            folders[place.folder].append(place)
    return dict(sorted(folders.items()))


def _may_have_been(place: Place, ours: Repository, places: Places) -> bool:
    """Whether a vanished place could have held our repository: no first commit, remote or move rules it out."""
    if place.adopter or not os.path.isabs(place.cwd) or places.is_there(place.folder):
        return False
    theirs = parse(place.folder.repository)
    if not theirs.first_commits:
        return not os.path.isdir(place.folder.path)
    paths = {seen.path for seen in places.repositories.sightings if parse(seen.repository).checkout == theirs.checkout}
    has_moved = theirs.checkout and any(places.is_there(ProjectFolder(path, place.folder.repository)) for path in paths)
    has_own_remote = theirs.own_addresses and not theirs.own_addresses & ours.own_addresses
    return bool(theirs.first_commits & ours.first_commits) and not (has_moved or has_own_remote)


def _by_kinship(
    folder: ProjectFolder, own: Evidence, proven: dict[ProjectFolder, Evidence], checkout: CheckoutContents
) -> str:
    """Evidence for a folder that shows too little itself: it shares a proven one's remote, or lies inside it."""
    for other, evidence in proven.items():
        if remotes := parse(folder.repository).own_addresses & parse(other.repository).own_addresses:
            return f"the remote {min(remotes)}, like {other.path}"
        # Relative paths are often misread in a subfolder, so there one matching file outweighs a doubt.
        may_be = not own.doubt or (own.files and folder.path != evidence.root)
        if may_be and evidence.files and _is_part(folder.path, evidence.root, checkout):
            return f"a folder of this repository, in {evidence.root}"
    return ""


def adoption_hint(archive: Archive, project: str) -> str:
    orphans = (
        [] if archive.exclusion.covers_project(project) else find_orphans(archive, project, calls=CALLS_FOR_A_HINT)
    )
    sessions = {session for orphan in orphans for session in orphan.usage.sessions}
    return f"folders that are gone hold {counted(len(sessions), 'session')} of this repository" if sessions else ""


def adopted_by(archive: Archive, project: str, named: Sequence[str]) -> list[ProjectFolder]:
    adopted = {place.folder for place in archive.places.of(project) if place.adopter}
    return sorted(folder for folder in adopted if not named or any(is_within(folder.path, top) for top in named))


def _named(others: list[Place], named: Sequence[str], excluded: set[ProjectFolder], own: set[Place]) -> list[Place]:
    chosen = []
    for top in named:
        inside = [place for place in others if is_within(place.folder.path, main_checkout(top))]
        if inside and excluded.issuperset(place.folder for place in inside):
            raise HippoError(f"{top} is kept out by `exclude` in config.toml, so it cannot be adopted")
        if not (inside or any(is_within(place.cwd, top) for place in own)):
            raise HippoError(f"no project's folder is {top} or lies below it; `hippo projects` lists them")
        chosen += inside
    return list(dict.fromkeys(chosen))


def _evidence(
    archive: Archive, folder: ProjectFolder, places: list[Place], ids: list[int], checkout: CheckoutContents
) -> Evidence:
    calls = archive.turns(ids).values()
    with_output = ((call, _output(archive, call) if runs_git_here(call, folder.path) else "") for call in calls)
    return weigh(folder, {place.branch for place in places}, with_output, checkout)


def _samples(archive: Archive, folders: dict[ProjectFolder, list[Place]], count: int) -> dict[ProjectFolder, list[int]]:
    """The ids of some calls in each folder. Ordering by identity, a hash, gives a sample that is the same each time."""
    folder_of = {place.id: folder for folder, places in folders.items() for place in places}
    samples: dict[ProjectFolder, list[int]] = {folder: [] for folder in folders}
    sql = f"SELECT place, id FROM turns WHERE place {IN_LIST} AND role = 'tool_call' AND NOT own ORDER BY +identity"
    for place, turn_id in archive.db.execute(sql, (json.dumps(list(folder_of)),)):
        samples[folder_of[place]].append(turn_id)
    return {folder: ids[:count] for folder, ids in samples.items()}


def _output(archive: Archive, call: Turn) -> str:
    result = result_of(archive, call)
    return result.text[:20_000] if result else ""


def _is_part(path: str, root: str, checkout: CheckoutContents) -> bool:
    inner = path.removeprefix(root).strip("/")
    return is_within(path, root) and (not inner or any(file.startswith(f"{inner}/") for file in checkout.files))
