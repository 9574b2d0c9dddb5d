"""Turns as a prompt shows them: the part that matters, with the turns around it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.history import Filters, History
from hippo.text.words import keywords

WHOLE_CHARS = 900  # a turn of up to this length is shown whole
MARGIN = 300
NEIGHBOUR_CHARS = 400
LOOK_AHEAD = 300  # turns searched for a retraction
_WEB_TOOL = re.compile(r"web|fetch|brows|scrape|crawl|playwright|puppeteer|read_?(url|page)|(?<![a-z])url", re.I)
_WEB_COMMAND = re.compile(
    r"\b(?:curl|wget|lynx|w3m|xh)\s[^|;&]{0,500}?https?://(?!localhost\b|127\.|0\.0\.0\.0|\[::1\])"
)
RETRACTION = re.compile(
    r"\b(revert\w*|undo\w*|undid|roll\w* (\w+ ){0,2}back|back (to|out|at)|(put|change|set|go)\w* (\w+ ){0,2}back"
    r"|scratch that|never ?mind|second thought|changed my mind|after all|leave it|restored?|my mistake|i was wrong)\b",
    re.IGNORECASE,
)


class Excerpt(NamedTuple):
    turn: Turn
    start: int
    end: int

    def __hash__(self) -> int:
        return hash((self.turn.id, self.start, self.end))

    @property
    def address(self) -> str:
        return self.turn.address

    @property
    def text(self) -> str:
        return self.turn.text[self.start : self.end]


def in_time(turn: Turn) -> tuple[int, str, float]:
    """An order that does not depend on the order of archiving."""
    return turn.time, turn.session, turn.position


def widened(excerpt: Excerpt, margin: int = MARGIN, whole: int = WHOLE_CHARS) -> Excerpt:
    """With some text on both sides, cut between lines or words."""
    turn, start, end = excerpt
    text = turn.text
    if len(text) <= whole:
        return Excerpt(turn, 0, len(text))
    first, last = max(0, start - margin), min(len(text), end + margin)
    if first:
        cuts = (text.find(mark, first, first + margin // 2) for mark in ("\n", " "))
        first = next((cut + 1 for cut in cuts if cut >= 0), first)
    if last < len(text):
        cuts = (text.rfind(mark, last - margin // 2, last) for mark in ("\n", " "))
        last = next((cut for cut in cuts if cut >= 0), last)
    return Excerpt(turn, first, last)


def merged(excerpts: Iterable[Excerpt]) -> list[Excerpt]:
    """Session by session, the earliest first, with overlapping parts of a turn joined."""
    ordered = sorted(excerpts, key=lambda excerpt: (excerpt.turn.session, excerpt.turn.position, excerpt.start))
    result: list[Excerpt] = []
    began: dict[str, int] = {}
    for excerpt in ordered:
        began.setdefault(excerpt.turn.session, excerpt.turn.time)
        if result and result[-1].turn.id == excerpt.turn.id and excerpt.start <= result[-1].end + 40:
            result[-1] = result[-1]._replace(end=max(result[-1].end, excerpt.end))
        else:
            result.append(excerpt)
    return sorted(result, key=lambda excerpt: began[excerpt.turn.session])


@dataclass
class Turns:
    """The turns that may be evidence: this project's, but never hippo's own, nor those of an excluded folder."""

    history: History
    project: str
    until: int | None = None

    def __post_init__(self) -> None:
        self._between = self.history.select(self.filters()).between

    def filters(self, after_id: int | None = None, since: int | None = None) -> Filters:
        return Filters(project=self.project, after_id=after_id, since=since, until=self.until)

    def at(self, address: str) -> Turn | None:
        session, _, ordinal = address.rpartition(":")
        if not re.fullmatch(r"[0-9]{1,15}", ordinal):
            return None
        turn = self.history.turn(session, int(ordinal))
        return next(iter(self._between(session, turn.position, turn.position)), None) if turn else None

    def is_fetched(self, turn: Turn) -> bool:
        """Whether this is a web page or the request for one, which say nothing about the project."""
        if turn.tool and _WEB_TOOL.search(re.sub(r"(?i)webhook", "", turn.tool)):
            return True
        if turn.role != "tool_result" or turn.text.lstrip().startswith(("{", "[")):  # a service's answer is no page
            return False
        calls = self._between(turn.session, turn.position - 30, turn.position - 1, role="tool_call")
        return any(call.call_id == turn.call_id and _WEB_COMMAND.search(call.text[:5000]) for call in calls)

    def around(self, found: Excerpt, reach: int = 1) -> list[Excerpt]:
        """The evidence, its neighbours, the next things said, and later words that sound like a retraction."""
        turn = found.turn
        near = self._between(turn.session, turn.position - reach, turn.position + reach)
        before = self._between(turn.session, turn.position - 12, turn.position - 1, spoken=True)
        after = self._between(turn.session, turn.position + 1, turn.position + LOOK_AHEAD, spoken=True)
        answers = [other for other in after if other.role == "user"][:1]
        others = {other.id: other for other in (*near, *before[-reach:], *after[: 2 * reach], *answers)}
        shown = [widened(found), *(_opening(other) for other in others.values() if other.id != turn.id and other.text)]
        subject = keywords(found.text).keys()
        retractions = []
        for distance, other in enumerate(after):
            if cue := _retraction_in(other.text[:20_000]):
                excerpt = widened(Excerpt(other, *cue.span()), whole=NEIGHBOUR_CHARS)
                shared = len(subject & keywords(excerpt.text).keys())
                if distance < 6 or shared >= 2:
                    retractions.append((-shared, distance, excerpt))
        return shown + [excerpt for _, _, excerpt in sorted(retractions)[: reach + 1]]


@lru_cache(maxsize=20_000)
def _retraction_in(text: str) -> re.Match[str] | None:
    return RETRACTION.search(text)


def _opening(turn: Turn) -> Excerpt:
    return widened(Excerpt(turn, 0, 0), NEIGHBOUR_CHARS, WHOLE_CHARS if turn.spoken else NEIGHBOUR_CHARS + 100)
