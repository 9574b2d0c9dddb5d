"""How a repository is identified. The archive and exports store that as a string of space-separated words."""

import os
import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from hippo.system.projects import ALSO_IN

CHECKOUT = "checkout:"
_ORIGIN = "origin:"
# Other addresses under which hosts serve the same repository.
_SPELLINGS = (
    (r"^(?:www|ssh|altssh)\.(?=[^/]+\.)", ""),
    (r"^([^/]+\.(?:com|org))[-_][^/.]+/", r"\1/"),  # the usual name for a second SSH key: github.com-work
    (r"^(?:dev\.azure|vs-ssh\.visualstudio)\.com/v3/", "dev.azure.com/"),
    (r"^([^/.]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"/_git/|/scm/(?=[^/]+/[^/]+$)", "/"),
)


class ProjectFolder(NamedTuple):
    """A project's root, with the repository that it held when a turn was archived."""

    path: str
    repository: str


class Repository(NamedTuple):
    """What identifies a repository. One that is known only from an agent's log or hippo 0.1 has no `checkout`."""

    checkout: str = ""  # the id of one `.git` folder, which a move keeps and a copy does not
    origin: str = ""  # its own remote: `host/path`, or for a local clone the id of what it was cloned from
    remotes: frozenset[str] = frozenset()
    first_commits: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return any(self)

    def __str__(self) -> str:
        ids = [self.checkout, self.origin and _ORIGIN + self.origin] if self.checkout else []
        return " ".join(sorted(filter(None, {*ids, *self.remotes, *self.first_commits})))

    @property
    def addresses(self) -> set[str]:
        """All its remotes, each in one spelling."""
        return {spelled(remote) for remote in (self.origin, *self.remotes) if remote}

    @property
    def own_addresses(self) -> set[str]:
        """Its origin; or, with neither an origin nor a checkout id, all its remotes, as any may be the origin."""
        if self.origin:
            return {spelled(self.origin)}
        return set() if self.checkout else self.addresses

    def became(self, now: "Repository") -> bool:
        """Whether this repository, which has no checkout id, is the same as `now`, the checkout at its path today."""
        if self.remotes:
            return bool(self.addresses & now.own_addresses) or self.addresses == now.addresses
        return not self.first_commits or bool(self.first_commits & now.first_commits)

    def may_be_copy_of(self, other: "Repository", name: str) -> bool:
        """Whether this may hold the work of another, whose folder has this name. It errs on the side of yes."""
        ours = self.own_addresses
        theirs = other.own_addresses
        if ({self.checkout} | ours) & ({other.checkout} | theirs) - {""}:
            return True
        # A fork keeps the name of its `upstream`, whereas a project made from a template gets a new name.
        names = {os.path.basename(address) for address in theirs if "/" in address} or {name.lower()}
        is_namesake = any(os.path.basename(address) in names for address in ours)
        if is_namesake and (ours & other.addresses or theirs & self.addresses):
            return True
        if not self.first_commits & other.first_commits:
            return False
        # A host with no dot is an alias from the user's SSH settings, and may stand for any.
        hosts = [remote.partition("/")[0] for remote in (self.origin, other.origin) if "/" in remote]
        return not self.remotes or (is_namesake and (len(hosts) < 2 or any("." not in host for host in hosts)))


@cache
def parse(text: str) -> Repository:
    """The repository that these stored words describe."""
    words = text.split()
    checkout = next((word for word in words if word.startswith(CHECKOUT)), "")
    origin = next((word.removeprefix(_ORIGIN) for word in words if word.startswith(_ORIGIN)), "")
    names = {word for word in words if not word.startswith((CHECKOUT, _ORIGIN, ALSO_IN))}
    remotes = frozenset(name for name in names if "/" in name)
    if not checkout and len(remotes) == 1:
        (origin,) = remotes
    return Repository(checkout, origin, remotes, frozenset(names - remotes))


def other_folders(text: str) -> list[str]:
    """The folders that a session had open besides its own, from the stored words of its repository."""
    found = []
    for word in text.split():
        if word.startswith(ALSO_IN):
            with suppress(ValueError):
                found.append(bytes.fromhex(word.removeprefix(ALSO_IN)).decode())
    return found


def restated(text: str, repository: str) -> str:
    """The stored words with another repository in place of theirs. The session's other folders stay."""
    return " ".join([*repository.split(), *(word for word in text.split() if word.startswith(ALSO_IN))])


@cache
def spelled(remote: str) -> str:
    """A remote in the one spelling that stands for all the addresses of its repository."""
    for pattern, replacement in _SPELLINGS:
        remote = re.sub(pattern, replacement, remote)
    return remote
