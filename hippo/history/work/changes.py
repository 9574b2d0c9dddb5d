"""The files that tool calls read or edited, in whichever worktree, and the commits that they made."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hippo.agents.agent import ToolKind
from hippo.agents.tools import tool_names
from hippo.agents.turn import Turn
from hippo.history.filters import Filters
from hippo.history.store import queries
from hippo.history.store.archive import Archive
from hippo.history.store.indexes import turn_of
from hippo.history.store.word_search import WordSearch
from hippo.history.work.calls import Call, call_behind
from hippo.system.projects import is_within, project_of, top_of_checkout
from hippo.text.words import tokens

_MAX_FILE_PASSAGES = 200_000
_SHORTEST_HASH = 4
_MAX_COMMIT_PASSAGES = 5000
_HOME = re.compile(r"/root|/(?:Users|home)(?:/[^/]+)?")
_HASH = re.compile(rf"[0-9a-f]{{{_SHORTEST_HASH},64}}")
_REPORTED = re.compile(r"^\[(?:detached HEAD|[^\s\]]+)(?: \([^)]+\))? ([0-9a-f]{7,64})\] (.*)", re.MULTILINE)
_LOGGED = re.compile(r"^(?:commit )?([0-9a-f]{7,64})(?: \([^)]*\))?(?: (.*))?$", re.MULTILINE)


class Touch(NamedTuple):
    turn: Turn
    edited: bool
    line: int | None = None  # the line that was asked about, which it wrote


class FileNames:
    """Gives a file the name that it has in every worktree: its path from the top of its checkout."""

    def __init__(self, archive: Archive) -> None:
        self._folders = archive.folders()
        self._tops: dict[str, str] = {}

    def names(self, path: str, turn: Turn) -> list[str]:
        """The names that a file may have in its checkout, the likeliest first."""
        tops = (self.top_of(os.path.dirname(path)), self.top_of(turn.cwd), turn.project)
        return [path[len(top) + 1 :] for top in tops if top and path.startswith(f"{top}/")]

    def name(self, path: str, turn: Turn) -> str:
        """Its name in the turn's project. A file outside that keeps its whole path."""
        top = self.top_of(os.path.dirname(path))
        is_inside = any(is_within(path, own) for own in (self.top_of(turn.cwd), turn.project) if own)
        if top and not is_inside and not _may_be_checkout_of(turn.project, top):
            return path
        return next(iter(self.names(path, turn)), path)

    def top_of(self, folder: str) -> str:
        if folder not in self._tops:
            self._tops[folder] = top_of_checkout(folder, self._folders)
        return self._tops[folder]


def _may_be_checkout_of(project: str, top: str) -> bool:
    """A folder that is gone may have been a worktree, but not if it was somebody's home."""
    return project_of(top) == project_of(project) if os.path.isdir(top) else not _HOME.fullmatch(top)


class WantedFile:
    """A file or folder as the user named it, from the folder that they are in."""

    def __init__(self, given: str, folder: str, archive: Archive) -> None:
        self._checkouts = FileNames(archive)
        self._path = os.path.normpath(os.path.join(folder, os.path.expanduser(given)))
        self.last_name = os.path.basename(self._path)
        real = os.path.realpath(self._path)
        self._project = project_of(real)
        self._name = os.path.relpath(real, self._checkouts.top_of(real) or self._project)
        # A relative path that does not exist here, such as a bare name, is matched against the ends of paths.
        self.ending = "" if os.path.isabs(given) or os.path.exists(real) else os.path.normpath(given)
        self._roots = {place.folder.path for place in archive.places.of(self._project)}
        self._is_anywhere = not self._roots
        if "/" in self._name and os.path.isdir(self._project):
            self._roots |= lost_folders(archive)

    def is_at(self, path: str, turn: Turn) -> bool:
        return is_within(path, self._path) or (self._has_its_name(path, turn) and self._is_in_project(path, turn))

    def ends(self, path: str, turn: Turn) -> bool:
        return f"/{path}".endswith(f"/{self.ending}") and (self._is_anywhere or self._is_in_project(path, turn))

    def _has_its_name(self, path: str, turn: Turn) -> bool:
        if any(is_within(name, self._name) for name in self._checkouts.names(path, turn)):
            return True
        # A deleted worktree's root is unknown if no turn ran there, so infer it from the file's path.
        top = path.removesuffix(f"/{self._name}")
        return top != path and is_within(self._checkouts.top_of(turn.cwd), top) and not os.path.isdir(top)

    def _is_in_project(self, path: str, turn: Turn) -> bool:
        top = self._checkouts.top_of(os.path.dirname(path))
        return (project_of(top) if os.path.isdir(top) else turn.project) in self._roots


def lost_folders(archive: Archive) -> set[str]:
    """The folders that were deleted before hippo could record their repository."""
    unknown = {place.folder.path for place in archive.places.all() if not (place.folder.repository or place.adopter)}
    return {folder for folder in unknown if folder and not os.path.isdir(folder)}


def find_touches(given: str, folder: str, archive: Archive, words: WordSearch) -> list[Touch]:
    """The calls that read or edited a file or folder, the latest first."""
    wanted = WantedFile(given, folder, archive)
    calls = list(calls_naming(wanted.last_name, archive, words))
    touches = list(_touches(calls, wanted.is_at))
    return list(_touches(calls, wanted.ends)) if wanted.ending and not touches else touches


def calls_naming(name: str, archive: Archive, words: WordSearch) -> Iterator[Call]:
    """The calls that hold a file's name, the latest first."""
    if not (phrase := " ".join(tokens(name))):
        return
    passages = words.holding([phrase], words.restriction(Filters(role="tool_call")), _MAX_FILE_PASSAGES)
    tools = tool_names(*ToolKind)
    rows = queries.latest_first(archive, {turn_of(key) for key, _ in passages})
    ids = [turn_id for turn_id, tool, _ in rows if tool in tools]
    turns = archive.turns(ids)
    yield from (Call(archive, turns[turn_id]) for turn_id in ids if name in turns[turn_id].text)


def _touches(calls: list[Call], is_wanted: Callable[[str, Turn], bool]) -> Iterator[Touch]:
    for call in calls:
        paths = [path for path in call.action.files if is_wanted(path, call.turn)]
        if paths and call.reached_its_files:
            yield Touch(call.turn, any(path in call.edited for path in paths))


class MadeCommit(NamedTuple):
    hash: str  # "" if it was never printed
    subject: str
    turn: Turn  # the output that reports it

    def summary(self) -> dict[str, object]:
        return {"hash": self.hash, "subject": self.subject, "session": self.turn.session, "ordinal": self.turn.ordinal}


def commits_of(call: Call) -> list[MadeCommit]:
    """The commits that a call made. A hash that it merely lists, as `git log` does, is not one."""
    if not call.action.command or call.result is None:
        return []
    if reported := _REPORTED.findall(call.result.text):
        return [MadeCommit(name, subject.strip(), call.result) for name, subject in reported if call.work]
    # A quiet commit reports nothing, but is often followed by `git log -1` or `git rev-parse HEAD`.
    quiet = "commit" in call.action.command and ("git", "commit") in call.steps and call.succeeded
    if quiet and "nothing to commit" not in call.result.text and (logged := _LOGGED.search(call.result.text)):
        return [MadeCommit(logged[1], (logged[2] or "").strip(), call.result)]
    return []


def find_commits(wanted: str, archive: Archive, words: WordSearch) -> Iterator[MadeCommit]:
    """The commits with this hash, or with these words in their subject, the latest first."""
    wanted = wanted.strip().lower()
    subject = " ".join(tokens(wanted))
    is_hash = bool(_HASH.fullmatch(wanted))
    spellings = {subject} if subject else set()
    if is_hash:
        spellings |= {word for word, _ in words.vocabulary(wanted[:7]) if _same_hash(word, wanted)}
    restriction = words.restriction(Filters(role="tool_result"))
    ids = {turn_of(key) for each in spellings for key, _ in words.holding([each], restriction, _MAX_COMMIT_PASSAGES)}
    shells = tool_names(ToolKind.RUN, ToolKind.POLL)
    for turn_id in (turn_id for turn_id, tool, _ in queries.latest_first(archive, ids) if tool in shells):
        call = call_behind(archive, archive.turns([turn_id])[turn_id])
        for commit in commits_of(call) if call else ():
            if _same_hash(commit.hash, wanted) if is_hash else _has_words(commit, subject):
                yield commit


def _same_hash(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _has_words(commit: MadeCommit, words: str) -> bool:
    return f" {words} " in f" {' '.join(tokens(commit.subject))} "
