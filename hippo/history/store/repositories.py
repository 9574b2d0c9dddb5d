"""What a repository is known by: its remotes (`host/path`) and its first commits, in one string with spaces between."""

import json
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from hippo.files import fingerprint, write_atomic
from hippo.projects import remote_name

_GIT_SECONDS = 20


def remotes_of(repository: str) -> set[str]:
    return {name for name in repository.split() if "/" in name}


def first_commits_of(repository: str) -> set[str]:
    return {name for name in repository.split() if "/" not in name}


def combined(*repositories: str) -> str:
    return " ".join(sorted({name for repository in repositories for name in repository.split()}))


def is_same(one: str, other: str) -> bool:
    """A shared remote settles it. So does a first commit, unless the remotes have different names: a template's."""
    if remotes_of(one) & remotes_of(other):
        return True
    ours, theirs = ({os.path.basename(remote) for remote in remotes_of(each)} for each in (one, other))
    return bool(first_commits_of(one) & first_commits_of(other)) and not (ours and theirs and ours.isdisjoint(theirs))


def may_be_same(one: str, other: str) -> bool:
    """For two looks at one folder, between which a remote may have changed, or the first commit been made."""
    if not set(one.split()).isdisjoint(other.split()):
        return True
    return not ((remotes_of(one) and remotes_of(other)) or (first_commits_of(one) and first_commits_of(other)))


class Repositories:
    """Asks git about this machine's checkouts. Finding a first commit walks the whole history, so answers are kept."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache

    def of(self, project: str) -> str:
        """Empty for a folder that is gone, or has neither a remote nor a commit."""
        git = _git_folder(project)
        if not (git and (settings := fingerprint(os.path.join(git, "config")))):
            return ""
        shallow = os.path.exists(os.path.join(git, "shallow"))  # its oldest commits are not the first ones
        stamp, touched = [settings, shallow], fingerprint(git)
        match self._known.get(project):
            case [seen, str(repository), then] if seen == stamp and then in (None, touched):
                return repository
        repository = combined(*_remotes(project), *([] if shallow else _first_commits(project)))
        # Until there is a commit, any change in git's folder is a reason to ask again.
        self._known[project] = [stamp, repository, None if shallow or first_commits_of(repository) else touched]
        with suppress(OSError):
            write_atomic(self._cache, json.dumps(self._known).encode())
        return repository

    @cached_property
    def _known(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._cache.read_bytes()).items())
        except (OSError, ValueError, AttributeError, RecursionError):
            return {}


def _git_folder(project: str) -> str | None:
    if not os.path.isabs(project):
        return None
    marker = os.path.join(project, ".git")
    if os.path.isfile(marker):  # a submodule's
        with suppress(OSError, ValueError), open(marker, encoding="utf-8") as file:
            return os.path.join(project, file.readline().removeprefix("gitdir:").strip())
    return next((folder for folder in (marker, project) if os.path.isfile(os.path.join(folder, "HEAD"))), None)


def _remotes(project: str) -> list[str]:
    lines = _git(project, "config", "--local", "--get-regexp", r"^remote\..*\.url$")
    return [remote_name(line.partition(".url ")[2]) for line in lines]


def _first_commits(project: str) -> list[str]:
    return _git(
        project, "rev-list", "--max-parents=0", "--first-parent", "--branches", "--ignore-missing", "HEAD", "--"
    )


def _git(project: str, *arguments: str) -> list[str]:
    from hippo.git import git_text

    return git_text(Path(project), *arguments, seconds=_GIT_SECONDS).splitlines()
