"""What the turns of a folder show about the repository that it held: remotes, commits, branches and files."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from hippo.agents.tools import action_of
from hippo.agents.turn import Turn
from hippo.git import git_text
from hippo.history.projects.identity import Folder, parse, spelled
from hippo.projects import remote_name
from hippo.text.words import counted

_LOGGED_COMMITS = 1000  # whose files count, besides today's
_JUDGED_FILES = 4  # fewer say nothing by being absent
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


class Checkout:
    """What a repository has."""

    def __init__(self, project: str, repository: str) -> None:
        self.repository = parse(repository)
        self.remotes = self.repository.own_addresses  # an `upstream` is as much its siblings'
        self._path = Path(project)

    @cached_property
    def files(self) -> set[str]:
        today = git_text(self._path, "ls-tree", "-rz", "--name-only", "HEAD")
        earlier = git_text(self._path, "log", f"-{_LOGGED_COMMITS}", "-z", "--format=", "--name-only", "--no-renames")
        return set(f"{today}\0{earlier}".split("\0"))

    @cached_property
    def branches(self) -> set[str]:
        """Those that it has, and those that its merges name."""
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
    """Each set holds what the folder's turns name and the checkout has."""

    root: str  # where the repository's root lay, going by the files
    remotes: set[str] = field(default_factory=set)
    commits: set[str] = field(default_factory=set)
    branches: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    files_named: int = 0
    doubt: str = ""  # what speaks against it

    @property
    def is_enough(self) -> bool:
        """A remote or a commit is a repository's own. A file's or a branch's name can be chance, so it takes two."""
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


def weigh(folder: Folder, branches: set[str], calls: Iterable[tuple[Turn, str]], checkout: Checkout) -> Evidence:
    """`calls` come with what they printed, if they ran git."""
    files, hashes, remotes = defaultdict[str, set[str]](set), set[str](), parse(folder.repository).addresses
    for call, output in calls:
        files[call.session].update(action_of(call).files)
        hashes.update(_COMMIT.findall(output))
        remotes.update(spelled(name) for name in map(remote_name, _REMOTE.findall(output)) if name)
    paths = set[str]().union(*files.values())
    roots = [folder.path, *map(str, PurePosixPath(folder.path).parents[:-1])]
    root = max(roots, key=lambda root: len(_below(root, paths) & checkout.files))
    named, commits = _below(root, paths), checkout.commits_among(hashes)
    evidence = Evidence(root, remotes & checkout.remotes, commits, branches & checkout.branches)
    evidence.files, evidence.files_named = named & checkout.files, len(named)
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
    """Git's output is about the folder only if the command went nowhere else."""
    if not _GIT.search(call.text):
        return False
    targets = re.findall(r"(?:\bcd|\bgit\s+-C)\s+[\"']?([^\s\"';&]+)", call.text)
    reached = (os.path.normpath(os.path.join(call.cwd, os.path.expanduser(target))) for target in targets)
    return all(f"{path}/".startswith(f"{folder}/") for path in reached)


def _below(root: str, paths: set[str]) -> set[str]:
    return {path.removeprefix(f"{root}/") for path in paths if path.startswith(f"{root}/")}


def _is_telling(file: str) -> bool:
    return not _USUAL_FILES.fullmatch(os.path.basename(file).partition(".")[0])
