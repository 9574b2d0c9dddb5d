"""The commits that a command made, as git reported them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hippo.agents.agent import ToolKind
from hippo.agents.tools import tool_names
from hippo.agents.turn import Turn
from hippo.history.filters import Filters
from hippo.history.store import tool_turns
from hippo.history.store.archive import Archive
from hippo.history.store.passages import turn_of
from hippo.history.store.word_search import WordSearch
from hippo.history.work.calls import Call, call_behind
from hippo.text.words import tokens

_SHORTEST_HASH = 4
_MAX_PASSAGES = 5000
_HASH = re.compile(rf"[0-9a-f]{{{_SHORTEST_HASH},64}}")
_REPORTED = re.compile(r"^\[(?:detached HEAD|[^\s\]]+)(?: \([^)]+\))? ([0-9a-f]{7,64})\] (.*)", re.MULTILINE)
_LOGGED = re.compile(r"^(?:commit )?([0-9a-f]{7,64})(?: \([^)]*\))?(?: (.*))?$", re.MULTILINE)


class Commit(NamedTuple):
    hash: str
    subject: str
    turn: Turn  # the output that reports it

    def summary(self) -> dict[str, object]:
        return {"hash": self.hash, "subject": self.subject, "session": self.turn.session, "ordinal": self.turn.ordinal}


def commits_of(call: Call) -> list[Commit]:
    """A hash that a command merely lists, as `git log` does, is not one that it made."""
    if not call.action.command or call.result is None:
        return []
    if reported := _REPORTED.findall(call.result.text):
        return [Commit(name, subject.strip(), call.result) for name, subject in reported if call.work]
    # A quiet commit reports nothing, but is often followed by `git log -1` or `git rev-parse HEAD`.
    quiet = "commit" in call.action.command and ("git", "commit") in call.steps and call.succeeded
    if quiet and "nothing to commit" not in call.result.text and (logged := _LOGGED.search(call.result.text)):
        return [Commit(logged[1], (logged[2] or "").strip(), call.result)]
    return []


def find_commits(wanted: str, archive: Archive, words: WordSearch) -> Iterator[Commit]:
    """By a hash of any length, or by words of the subject, which outlast a rebase. The latest comes first."""
    wanted = wanted.strip().lower()
    subject = " ".join(tokens(wanted))
    is_hash = bool(_HASH.fullmatch(wanted))
    spellings = {subject} if subject else set()
    if is_hash:
        spellings |= {word for word, _ in words.vocabulary(wanted[:7]) if _same_hash(word, wanted)}
    restriction = words.restriction(Filters(role="tool_result"))
    ids = {turn_of(key) for each in spellings for key, _ in words.holding([each], restriction, _MAX_PASSAGES)}
    shells = tool_names(ToolKind.RUN, ToolKind.POLL)
    for turn_id in (turn_id for turn_id, tool, _ in tool_turns.latest_first(archive, ids) if tool in shells):
        call = call_behind(archive, archive.turns([turn_id])[turn_id])
        for commit in commits_of(call) if call else ():
            if _same_hash(commit.hash, wanted) if is_hash else _has_words(commit, subject):
                yield commit


def _same_hash(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _has_words(commit: Commit, words: str) -> bool:
    return f" {words} " in f" {' '.join(tokens(commit.subject))} "
