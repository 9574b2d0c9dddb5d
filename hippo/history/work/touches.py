"""Which calls read or edited a file, in whichever worktree of its project."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hippo.agents.agent import ToolKind
from hippo.agents.tools import tool_names
from hippo.agents.turn import Turn
from hippo.history.filters import Filters
from hippo.history.store import tool_turns
from hippo.history.store.archive import Archive
from hippo.history.store.passages import turn_of
from hippo.history.store.word_search import WordSearch
from hippo.history.work.calls import Call
from hippo.projects import is_within, project_of, top_of_checkout
from hippo.text.words import tokens

_MAX_PASSAGES = 200_000


class Touch(NamedTuple):
    turn: Turn
    edited: bool


class Checkouts:
    """Gives a file the name that it has in every worktree: its path from the top of its checkout."""

    def __init__(self, archive: Archive) -> None:
        self._folders = archive.folders()
        self._tops: dict[str, str] = {}

    def names(self, path: str, turn: Turn) -> list[str]:
        """The likeliest first. A folder that is gone may have been a worktree, or just a folder."""
        tops = (self.top_of(os.path.dirname(path)), self.top_of(turn.cwd), turn.project)
        return [path[len(top) + 1 :] for top in tops if top and path.startswith(f"{top}/")]

    def name(self, path: str, turn: Turn) -> str:
        return next(iter(self.names(path, turn)), path)

    def top_of(self, folder: str) -> str:
        if folder not in self._tops:
            self._tops[folder] = top_of_checkout(folder, self._folders)
        return self._tops[folder]


class WantedFile:
    """A file or folder as the user named it, from the folder that they are in."""

    def __init__(self, given: str, folder: str, archive: Archive) -> None:
        self._checkouts = Checkouts(archive)
        self._path = os.path.normpath(os.path.join(folder, os.path.expanduser(given)))
        self.last_name = os.path.basename(self._path)
        real = os.path.realpath(self._path)
        self._project = project_of(real)
        self._name = os.path.relpath(real, self._checkouts.top_of(real) or self._project)
        # A path that leads nowhere from here, such as a bare name, is taken as the end of one.
        self.ending = "" if os.path.isabs(given) or os.path.exists(real) else os.path.normpath(given)
        self._roots = {place.folder.path for place in archive.places.of(self._project)}
        self._is_anywhere = not self._roots
        if "/" in self._name and os.path.isdir(self._project):
            self._roots |= _lost_folders(archive)

    def is_at(self, path: str, turn: Turn) -> bool:
        return is_within(path, self._path) or (self._has_its_name(path, turn) and self._is_in_project(path, turn))

    def ends(self, path: str, turn: Turn) -> bool:
        return f"/{path}".endswith(f"/{self.ending}") and (self._is_anywhere or self._is_in_project(path, turn))

    def _has_its_name(self, path: str, turn: Turn) -> bool:
        if any(is_within(name, self._name) for name in self._checkouts.names(path, turn)):
            return True
        # No turn may have run at the top of a worktree that is gone.
        top = path.removesuffix(f"/{self._name}")
        return top != path and is_within(self._checkouts.top_of(turn.cwd), top) and not os.path.isdir(top)

    def _is_in_project(self, path: str, turn: Turn) -> bool:
        top = self._checkouts.top_of(os.path.dirname(path))
        return (project_of(top) if os.path.isdir(top) else turn.project) in self._roots


def _lost_folders(archive: Archive) -> set[str]:
    """Those that went before hippo could see whose worktrees they were."""
    unknown = {place.folder.path for place in archive.places.all() if not (place.folder.repository or place.adopter)}
    return {folder for folder in unknown if folder and not os.path.isdir(folder)}


def find_touches(given: str, folder: str, archive: Archive, words: WordSearch) -> list[Touch]:
    """The latest first."""
    wanted = WantedFile(given, folder, archive)
    calls = list(_calls_naming(wanted.last_name, archive, words))
    touches = list(_touches(calls, wanted.is_at))
    return list(_touches(calls, wanted.ends)) if wanted.ending and not touches else touches


def _calls_naming(name: str, archive: Archive, words: WordSearch) -> Iterator[Call]:
    if not (phrase := " ".join(tokens(name))):
        return
    passages = words.holding([phrase], words.restriction(Filters(role="tool_call")), _MAX_PASSAGES)
    tools = tool_names(*ToolKind)
    rows = tool_turns.latest_first(archive, {turn_of(key) for key, _ in passages})
    ids = [turn_id for turn_id, tool, _ in rows if tool in tools]
    turns = archive.turns(ids)
    yield from (Call(archive, turns[turn_id]) for turn_id in ids if name in turns[turn_id].text)


def _touches(calls: list[Call], is_wanted: Callable[[str, Turn], bool]) -> Iterator[Touch]:
    for call in calls:
        paths = [path for path in call.action.files if is_wanted(path, call.turn)]
        if paths and call.reached_its_files:
            yield Touch(call.turn, any(path in call.edited for path in paths))
