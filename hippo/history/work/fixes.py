"""Finding earlier failures like an error, and what was done to get past them."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from hippo.agents.agent import ToolKind
from hippo.agents.tools import tool_names
from hippo.agents.turn import Turn
from hippo.history.filters import Filters
from hippo.history.reading import whole_turn
from hippo.history.store import tool_turns
from hippo.history.store.archive import Archive
from hippo.history.store.passages import turn_of
from hippo.history.store.word_search import WordSearch
from hippo.history.work.calls import Call, Failure, call_behind, calls_in, looks_failed
from hippo.history.work.complaints import Wording, complaints, likeness, stands_alone, wording
from hippo.history.work.touches import Checkouts
from hippo.text.words import tokens

ENOUGH = 0.4  # of the error's complaints, for a failure to be like it
MAX_PASSAGES = 500
MAX_COMPARED = 40
MAX_TRIED = 3


class Match(NamedTuple):
    call: Call
    failure: Turn
    line: str  # the one that is like the error
    share: float  # of the error's complaints that this failure makes too
    detail: float  # how alike those lines are with their paths


class Fix(NamedTuple):
    match: Match
    succeeded: bool
    calls: list[Call]  # the edits and commands up to the success, that included, or else the next few
    remark: str  # what the agent made of the failure
    names: dict[str, str]  # by path, each file's name in its checkout

    def summary(self) -> dict[str, Any]:
        turns = [whole_turn(call.turn) for call in self.calls]
        return {
            **self.match.failure.summary(),
            "command": self.match.call.command,
            "error": self.match.line,
            "succeeded": self.succeeded,
            "steps": turns if self.succeeded else [],
            "tried": [] if self.succeeded else turns,
        }


def find_fixes(error: str, limit: int, filters: Filters, archive: Archive, words: WordSearch) -> list[Fix]:
    """The closest first. Of failures that are as close, one that was got past comes before one that was not."""
    wanted = complaints(error)
    candidates = _candidates(list(wanted), filters, archive, words)
    matches = [match for call, result in candidates if (match := _compare(wanted, call, result))]
    matches.sort(key=lambda match: (-match.share, not match.failure.is_error, -match.detail))
    checkouts = Checkouts(archive)
    fixes: dict[object, Fix] = {}
    for match in matches:
        if sum(fix.succeeded or fix.match.share > match.share for fix in fixes.values()) >= limit:
            break
        fix = _follow(match, archive, checkouts)
        # A command that fails several times on its way to one success is told of once, from its first failure.
        story = (match.failure.session, fix.calls[-1].turn.ordinal if fix.succeeded else tuple(match.call.steps))
        told = fixes.setdefault(story, fix).match
        if match.share == told.share and match.failure.position < told.failure.position:
            fixes[story] = fix
    return sorted(fixes.values(), key=lambda fix: (-fix.match.share, not fix.succeeded))[:limit]


def _candidates(
    wanted: list[Wording], filters: Filters, archive: Archive, words: WordSearch
) -> Iterator[tuple[Call, Turn]]:
    """The failures that hold the words of the most complaints."""
    restriction = words.restriction(filters._replace(role="tool_result"))
    votes: Counter[int] = Counter()
    for complaint in wanted:
        most = math.ceil(len(complaint) * 2 / 3)
        for part in {complaint, complaint[:most], complaint[-most:]}:
            votes.update({turn_of(key) for key, _ in words.holding(set(part), restriction, MAX_PASSAGES)})
    rows = tool_turns.latest_first(archive, votes)
    rows.sort(key=lambda row: (-votes[row[0]], not row[2]))
    shells = tool_names(ToolKind.RUN, ToolKind.POLL)
    ids = [turn_id for turn_id, tool, is_error in rows if is_error or tool in shells]
    return islice(_failures(ids[:MAX_PASSAGES], archive), MAX_COMPARED)


def _failures(ids: list[int], archive: Archive) -> Iterator[tuple[Call, Turn]]:
    for turn_id in ids:
        result = archive.turns([turn_id])[turn_id]
        if looks_failed(result) and (call := call_behind(archive, result)) and call.failed:
            yield call, result


def _compare(wanted: dict[Wording, str], call: Call, failure: Turn) -> Match | None:
    lines = {line: line.lower() for line in failure.text.splitlines()}
    found: list[tuple[float, float, str]] = []
    for complaint, asked in wanted.items():
        # Looking for a word is far quicker than working out every line's wording.
        clues = sorted(complaint, key=len)[-2:]
        near = (line for line, low in lines.items() if clues[0] in low or clues[-1] in low or not low.isascii())
        scored = ((likeness(wording(line), complaint), line) for line in near)
        if same := [(score, _overlap(line, asked), line) for score, line in scored if score]:
            found.append(max(same))
    if not found:
        return None
    share = sum(score for score, _, _ in found) / len(wanted)
    if share < ENOUGH and not all(map(stands_alone, wanted.values())):
        return None
    return Match(call, failure, found[0][2].strip(), share, sum(overlap for _, overlap, _ in found) / len(found))


def _overlap(line: str, other: str) -> float:
    ours, theirs = ({word for word in tokens(text) if word.isalpha()} for text in (line, other))
    return len(ours & theirs) / max(len(ours | theirs), 1)


def _follow(match: Match, archive: Archive, checkouts: Checkouts) -> Fix:
    succeeded, calls = _way_past(Failure(match.call), calls_in(archive, match.failure.session, match.failure.position))
    reply = tool_turns.turn_after(archive, match.failure)
    names = {path: checkouts.name(path, call.turn) for call in (match.call, *calls) for path in call.action.files}
    return Fix(match, succeeded, calls, reply.text if reply and reply.role == "assistant" else "", names)


def _way_past(failure: Failure, later: Iterator[Call]) -> tuple[bool, list[Call]]:
    calls: list[Call] = []
    for call in later:
        if failure.is_ended_by(call):
            return True, [*filter(_is_step, calls), call]
        calls.append(call)
    return False, list(islice(filter(_is_step, calls), MAX_TRIED))


def _is_step(call: Call) -> bool:
    return bool(call.edited or (call.action.command and call.result))
