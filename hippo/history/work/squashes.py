"""The conversations behind a commit, even one whose hash none of them printed, as after a squash or a rebase."""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.checkout.commits import CLOCK_SLACK, Commit, commit_of_pull, read_commit
from hippo.checkout.git import git_text
from hippo.history.filters import Filters
from hippo.history.store.archive import Archive
from hippo.history.store.indexes import turn_of
from hippo.history.store.word_search import WordSearch
from hippo.history.work.calls import Call, call_behind
from hippo.history.work.changes import MadeCommit, commits_of, find_commits, lost_folders
from hippo.history.work.edits import edited_lines
from hippo.system.projects import project_of, remote_name
from hippo.system.times import SECOND
from hippo.text.words import tokens

_REVISION = re.compile(r"\^?([0-9a-fA-F]{4,64}|HEAD(?:[~^]\d*)*)")  # `git blame` puts ^ before a first commit
_PULL = re.compile(r"#(\d+)|.*\(#(\d+)\)")
_OPENS_PULL = re.compile(r"\bgh\b.* pr create\b|create_pull_request")
_UNMERGED = 1 << 40  # the time of a commit that is yet to be made
_PASSAGES = 200
_MAX_SUBJECTS = 100
_SEARCHED_LINES = 150
_SEARCHED_WORDS = 8
_TELLING_LINE = 3  # words
_TELLING_SUBJECT = 4  # words
_ENOUGH_LINES = 3
_ENOUGH_SHARE = 0.1
_PULL_WEIGHT = 0.25  # beside the shares of the subjects and of the lines: whoever opens one may have done little of it


class CommitMatch(NamedTuple):
    """What ties one conversation to a commit."""

    made: list[MadeCommit]  # the commits of its own that match, the latest first
    by: str = "subject"  # what those match by, or "hash"
    pull: tuple[str, Turn] | None = None  # the pull request's number, and the output that reports its opening
    lines: int = 0  # how many of the commit's telling lines it wrote
    of_lines: int = 0
    edit: Turn | None = None  # the call that wrote the most of them
    strength: float = 0

    def summary(self) -> dict[str, object]:
        clues = {self.by: self.made, "pull_request": self.pull, "lines": self.edit}
        turn = self.made[0].turn if self.made else self.edit or (self.pull and self.pull[1])
        assert turn
        return {
            "hash": (self.made[0].hash or None) if self.made else None,
            "subject": self.made[0].subject if self.made else None,
            "session": turn.session,
            "ordinal": turn.ordinal,
            "matched_by": [name for name, clue in clues.items() if clue],
            "pull_request": int(self.pull[0]) if self.pull else None,
            "lines": self.lines,
            "of_lines": self.of_lines,
        }


def match_commit(
    wanted: str, folder: str, owner: Callable[[str], str], archive: Archive, words: WordSearch
) -> dict[str, CommitMatch]:
    """By conversation, what ties it to a commit. `owner` gives the conversation that a session's work counts for."""
    wanted = wanted.strip()
    revision, pull = _REVISION.fullmatch(wanted), _PULL.fullmatch(wanted)
    number = (pull[1] or pull[2]) if pull else ""
    name = revision[1] if revision else number and folder and commit_of_pull(Path(folder), number)
    commit = read_commit(Path(folder), name) if name and folder else None
    if commit is None and folder and pull and pull[1]:
        commit = Commit("", _UNMERGED, number, {}, {})
    # Even where a conversation printed the hash, it may only have squashed or rebased the work of others.
    found = _Clues(commit, folder, owner, archive, words).matches() if commit else {}
    if commit:
        wanted = commit.hash
    printed: dict[str, list[MadeCommit]] = {}
    for made in find_commits(wanted, archive, words):
        printed.setdefault(owner(made.turn.session), []).append(made)
    for session, commits in printed.items():
        by_hash = commits[0].hash[:4] == wanted[:4].lower()
        found[session] = CommitMatch(commits, "hash", strength=math.inf) if by_hash else CommitMatch(commits)
    return found


class _Clues:
    """Looks for a commit's pull request, subjects and lines in what its project's conversations did before it."""

    def __init__(
        self, commit: Commit, folder: str, owner: Callable[[str], str], archive: Archive, words: WordSearch
    ) -> None:
        self._commit = commit
        self._folder = folder
        self._owner = owner
        self._archive = archive
        self._words = words
        self._roots = {place.folder.path for place in archive.places.of(project_of(folder))}
        self._lost = lost_folders(archive)  # any of these may have been a worktree of it
        until = commit.time * SECOND + CLOCK_SLACK
        self._roles = {
            role: words.restriction(Filters(role=role, until=until)) for role in ("tool_call", "tool_result")
        }

    def matches(self) -> dict[str, CommitMatch]:
        telling = {(path, line) for path, lines in self._commit.added.items() for line in lines if _is_telling(line)}
        written: dict[str, set[tuple[str, str]]] = {}
        edits: dict[str, Turn] = {}
        for turn, lines in sorted(self._writing(telling), key=lambda edit: len(edit[1])):
            written.setdefault(self._owner(turn.session), set()).update(lines)
            edits[self._owner(turn.session)] = turn
        made: dict[str, list[MadeCommit]] = {}
        for each in sorted(self._committing(), key=lambda each: -each.turn.time):
            made.setdefault(self._owner(each.turn.session), []).append(each)
        pulls = {self._owner(turn.session): turn for turn in self._opening()}
        found = {}
        for name in {*written, *made, *pulls}:
            count, commits, pull = len(written.get(name, ())), made.get(name, []), pulls.get(name)
            subjects = {each.subject for each in commits}
            # Many commits are called "Fix lint", and many projects have a pull request 12.
            named = any(
                each.turn.project in self._roots and len(tokens(each.subject)) >= _TELLING_SUBJECT for each in commits
            )
            wrote = count and count >= max(min(_ENOUGH_LINES, len(telling)), _ENOUGH_SHARE * len(telling))
            if named or wrote or (pull and pull.project in self._roots) or sum(map(bool, (count, commits, pull))) > 1:
                strength = count / max(len(telling), 1) + len(subjects) / max(len(self._commit.subjects), 1)
                opened = (self._commit.pull, pull) if pull else None
                strength += _PULL_WEIGHT * bool(pull)
                found[name] = CommitMatch(commits, "subject", opened, count, len(telling), edits.get(name), strength)
        return found

    def _holding(self, texts: list[str], role: str) -> list[Turn]:
        """The project's turns that hold the first words of any of some texts, the latest first."""
        phrases = {" ".join(tokens(text)[:_SEARCHED_WORDS]) for text in texts} - {""}
        keys = (key for phrase in phrases for key, _ in self._words.holding([phrase], self._roles[role], _PASSAGES))
        turns = self._archive.turns(set(map(turn_of, keys))).values()
        ours = (turn for turn in turns if turn.project in self._roots or turn.project in self._lost)
        return sorted(ours, key=lambda turn: (-turn.time, -turn.id))

    def _opening(self) -> Iterator[Turn]:
        """The outputs that report the opening of its pull request."""
        if not (number := self._commit.pull):
            return
        urls = git_text(Path(self._folder), "config", "--get-regexp", r"^remote\..*\.url$").split()
        # Only the last part of the name is compared, as a fork has another owner.
        names = {remote_name(url).rpartition("/")[2] for url in urls} - {""}
        for result in self._holding([f"pull {number}"], "tool_result"):
            opened = re.findall(rf"/([^/\s]+)/pull/{number}(?![\w/#])", result.text.lower())
            call = call_behind(self._archive, result) if opened and (not names or names & set(opened)) else None
            if call and _OPENS_PULL.search(call.command or call.turn.tool or ""):
                yield result

    def _committing(self) -> Iterator[MadeCommit]:
        """The commits that were made with one of its subjects, since any earlier commit that had the same."""
        since = self._commit.subjects
        subjects = list(since)[:_MAX_SUBJECTS]
        calls = {turn.id: Call(self._archive, turn) for turn in self._holding(subjects, "tool_call")}
        for result in self._holding(subjects, "tool_result"):
            if any(f"] {each}" in result.text for each in subjects) and (call := call_behind(self._archive, result)):
                calls[call.turn.id] = call
        for call in calls.values():
            if "commit" in call.command and call.result:
                made = commits_of(call) or _unreported(call, subjects)
                yield from (
                    each for each in made if each.subject in since and call.turn.time > since[each.subject] * SECOND
                )

    def _writing(self, lines: set[tuple[str, str]]) -> Iterator[tuple[Turn, set[tuple[str, str]]]]:
        """The calls that put some of these lines in their files, each with those lines."""
        ordered = sorted(lines)
        searched = [line for _, line in ordered[:: len(ordered) // _SEARCHED_LINES + 1]]
        for turn in self._holding(searched, "tool_call"):
            call = Call(self._archive, turn)
            written = {
                (name, line.text)
                for path in call.action.edited
                for name in self._commit.added
                if path.endswith(f"/{name}")
                for line in edited_lines(call, path)
                if line.is_new
            }
            if written & lines and call.edited:
                yield turn, written & lines


def _unreported(call: Call, subjects: list[str]) -> list[MadeCommit]:
    """The commits of a command that printed no hash. Their subjects are known from its own words."""
    if not (call.result and call.succeeded and any("commit" in step[:4] for step in call.work)):
        return []
    if "nothing to commit" in call.result.text:
        return []
    given = (each for each in subjects if re.search(rf"""(?m)(?:^|["']){re.escape(each)}(?:$|["'])""", call.command))
    return [MadeCommit("", each, call.result) for each in given]


def _is_telling(line: str) -> bool:
    return len(tokens(line)) >= _TELLING_LINE
