"""Finding the folders that a checkout may adopt. Adopting changes no turn, so it can be undone."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from hippo.agents.turn import Turn
from hippo.errors import HippoError
from hippo.history.projects.evidence import Checkout, Evidence, runs_git_here, weigh
from hippo.history.projects.identity import Repository, parse
from hippo.history.projects.listing import Usage, usage_by_place
from hippo.history.store.archive import IN_LIST, Archive
from hippo.history.store.places import Folder, Place, Places
from hippo.history.store.tool_turns import result_of
from hippo.projects import is_within, main_checkout
from hippo.text.words import counted

CALLS_WEIGHED = 400  # of a folder
CALLS_FOR_A_HINT = 60


class Orphan(NamedTuple):
    folder: Folder
    usage: Usage
    evidence: str

    def summary(self) -> dict[str, Any]:
        return {"path": self.folder.path, **self.usage.counts(), "evidence": self.evidence}


def find_orphans(archive: Archive, project: str, named: Sequence[str] = (), calls: int = CALLS_WEIGHED) -> list[Orphan]:
    """The folders that are gone, and whose turns show this repository; or those named, whatever their turns show."""
    if archive.places.excludes(project):
        raise HippoError(f"{project} is kept out by `exclude` in config.toml, so it adopts nothing")
    folders, used = _candidates(archive.places, project, named), usage_by_place(archive)
    checkout = Checkout(project, archive.places.repositories.of(project))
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


def _candidates(places: Places, project: str, named: Sequence[str]) -> dict[Folder, list[Place]]:
    own = set(places.of(project))
    others = [place for place in places.all() if place not in own]
    excluded = {place.folder for place in others if places.stays_private(place)}
    folders = defaultdict[Folder, list[Place]](list)
    repository = parse(places.repositories.of(project))
    lost = (place for place in others if _may_have_been(place, repository, places))
    for place in _named(others, named, excluded, own) if named else lost:
        if place.folder not in excluded:
            folders[place.folder].append(place)
    return dict(sorted(folders.items()))


def _may_have_been(place: Place, ours: Repository, places: Places) -> bool:
    """Whether it is gone, and has not shown by its first commit, its own remote or a new path that it is another."""
    if place.adopter or not os.path.isabs(place.cwd) or places.is_there(place.folder):
        return False
    theirs = parse(place.folder.repository)
    if not theirs.first_commits:
        return not os.path.isdir(place.folder.path)
    paths = {seen.path for seen in places.repositories.sightings if parse(seen.repository).checkout == theirs.checkout}
    has_moved = theirs.checkout and any(places.is_there(Folder(path, place.folder.repository)) for path in paths)
    has_own_remote = theirs.own_addresses and not theirs.own_addresses & ours.own_addresses
    return bool(theirs.first_commits & ours.first_commits) and not (has_moved or has_own_remote)


def _by_kinship(folder: Folder, own: Evidence, proven: dict[Folder, Evidence], checkout: Checkout) -> str:
    """A short visit shows little by itself, but may share a remote with a folder that is proven, or lie inside one."""
    for other, evidence in proven.items():
        if remotes := parse(folder.repository).own_addresses & parse(other.repository).own_addresses:
            return f"the remote {min(remotes)}, like {other.path}"
        # In a subfolder, relative paths are often misread, so one file of the repository's outweighs a doubt.
        may_be = not own.doubt or (own.files and folder.path != evidence.root)
        if may_be and evidence.files and _is_part(folder.path, evidence.root, checkout):
            return f"a folder of this repository, in {evidence.root}"
    return ""


def adoption_hint(archive: Archive, project: str) -> str:
    orphans = [] if archive.places.excludes(project) else find_orphans(archive, project, calls=CALLS_FOR_A_HINT)
    sessions = {session for orphan in orphans for session in orphan.usage.sessions}
    return f"folders that are gone hold {counted(len(sessions), 'session')} of this repository" if sessions else ""


def adopted_by(archive: Archive, project: str, named: Sequence[str]) -> list[Folder]:
    adopted = {place.folder for place in archive.places.of(project) if place.adopter}
    return sorted(folder for folder in adopted if not named or any(is_within(folder.path, top) for top in named))


def _named(others: list[Place], named: Sequence[str], excluded: set[Folder], own: set[Place]) -> list[Place]:
    chosen = []
    for top in named:
        inside = [place for place in others if is_within(place.folder.path, main_checkout(top))]
        if inside and excluded.issuperset(place.folder for place in inside):
            raise HippoError(f"{top} is kept out by `exclude` in config.toml, so it cannot be adopted")
        if not (inside or any(is_within(place.cwd, top) for place in own)):
            raise HippoError(f"no project's folder is {top} or lies below it; `hippo projects` lists them")
        chosen += inside
    return list(dict.fromkeys(chosen))


def _evidence(archive: Archive, folder: Folder, places: list[Place], ids: list[int], checkout: Checkout) -> Evidence:
    calls = archive.turns(ids).values()
    with_output = ((call, _output(archive, call) if runs_git_here(call, folder.path) else "") for call in calls)
    return weigh(folder, {place.branch for place in places}, with_output, checkout)


def _samples(archive: Archive, folders: dict[Folder, list[Place]], count: int) -> dict[Folder, list[int]]:
    """Some calls of each folder. Identities are hashes, so their order is as good as random, and the same each time."""
    folder_of = {place.id: folder for folder, places in folders.items() for place in places}
    samples: dict[Folder, list[int]] = {folder: [] for folder in folders}
    sql = f"SELECT place, id FROM turns WHERE place {IN_LIST} AND role = 'tool_call' AND NOT own ORDER BY +identity"
    for place, turn_id in archive.db.execute(sql, (json.dumps(list(folder_of)),)):
        samples[folder_of[place]].append(turn_id)
    return {folder: ids[:count] for folder, ids in samples.items()}


def _output(archive: Archive, call: Turn) -> str:
    result = result_of(archive, call)
    return result.text[:20_000] if result else ""


def _is_part(path: str, root: str, checkout: Checkout) -> bool:
    inner = path.removeprefix(root).strip("/")
    return is_within(path, root) and (not inner or any(file.startswith(f"{inner}/") for file in checkout.files))
