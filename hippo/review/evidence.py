"""The evidence for a change or a lesson: the turns that a model may cite, and the check that it quotes them truly."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from hippo.agents.turn import Turn
from hippo.history import Filters, History, open_history
from hippo.llm.prompts import fenced
from hippo.llm.replies import text_of
from hippo.review.changes import Refusal
from hippo.settings.home import Home
from hippo.system.errors import Progress
from hippo.system.times import iso_date
from hippo.text.phrases import loosely
from hippo.text.words import one_line

SHORT_QUOTE = 7  # from this many characters on, a quote needs no long word, as a line of code may have none
_WEB_TOOL = re.compile(
    r"web|fetch|brows|scrape|crawl|playwright|puppeteer|read_?(url|page)|(?<![a-z])url|issue|pull_?request", re.I
)
_FORGE_COMMAND = re.compile(
    r"\b(?:gh|glab|hub|tea|jira)\s[^|;&\n]{0,200}?\b(?:issues?|pr|mr|api|search|discussion|gist)\b"
    r"|://\S{1,300}/(?:issues|pulls|merge_requests|comments)\b"
)
_WEB_COMMAND = re.compile(
    r"\b(?:curl|wget|lynx|w3m|xh)\s[^|;&]{0,500}?https?://(?!localhost\b|127\.|0\.0\.0\.0|\[::1\])"
)
# Words with which someone takes back what was said or done.
RETRACTION = re.compile(
    r"\b(revert\w*|undo\w*|undid|roll\w* (\w+ ){0,2}back|back (to|out|at)|(put|change|set|go)\w* (\w+ ){0,2}back"
    r"|scratch that|never ?mind|second thought|changed my mind|after all|leave it|restored?|my mistake|i was wrong)\b",
    re.IGNORECASE,
)


def ingest(home: Home, progress: Progress, *, encode: bool) -> None:
    """Archive the latest turns, so that they can be cited. With `encode`, they get their vectors too.

    Call it before taking the workspace's lock: `hippo forget` may wait for that one while it holds the archive's.
    """
    with open_history(home, fresh=False) as history:
        history.ingest(progress=progress)
        if encode:
            history.encode(progress=progress)


class Excerpt(NamedTuple):
    """A span of a turn's text."""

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
    """A key that sorts turns by time, and does not depend on the order in which they were archived."""
    return turn.time, turn.session, turn.position


@dataclass
class ProjectTurns:
    """The turns that may be cited: this project's, except hippo's own and those from an excluded folder."""

    history: History
    project: str
    until: int | None = None

    def __post_init__(self) -> None:
        self.between = self.history.select(self.filters()).between

    def filters(self, after_id: int | None = None, since: int | None = None) -> Filters:
        return Filters(project=self.project, after_id=after_id, since=since, until=self.until)

    def at(self, address: str) -> Turn | None:
        """The turn at an address, if it is one of these."""
        session, _, ordinal = address.rpartition(":")
        if not re.fullmatch(r"[0-9]{1,15}", ordinal):
            return None
        turn = self.history.turn(session, int(ordinal))
        return next(iter(self.between(session, turn.position, turn.position)), None) if turn else None

    def is_fetched(self, turn: Turn) -> bool:
        """Whether this is a web page, an issue or the request for one: text that anyone may have written."""
        if turn.tool and _WEB_TOOL.search(re.sub(r"(?i)webhook", "", turn.tool)):
            return True
        command = self.call_of(turn)[:5000]
        is_data = turn.text.lstrip().startswith(("{", "["))  # JSON from a URL is an API's answer, not a page
        return bool(_FORGE_COMMAND.search(command) or (_WEB_COMMAND.search(command) and not is_data))

    def call_of(self, turn: Turn) -> str:
        """The text of the call that a tool's result answers. Empty for any other turn."""
        if turn.role != "tool_result":
            return ""
        calls = self.between(turn.session, turn.position - 30, turn.position - 1, role="tool_call")
        return "\n".join(call.text for call in calls if call.call_id == turn.call_id)


def shown_turn(excerpt: Excerpt, turns: ProjectTurns, redact: Callable[[str], str]) -> str:
    """An excerpt as a prompt shows it, under its address, speaker and date."""
    turn, start, end = excerpt
    facts = [turn.role.replace("_", " ") + (f" of {one_line(turn.tool, 60)}" if turn.tool else "")]
    if turns.is_fetched(turn):
        facts.append("fetched from the web")
    facts.append(iso_date(turn.time))
    if end - start < len(turn.text):
        facts.append("a part")
    return f"Turn {one_line(turn.address, 300)} ({', '.join(facts)})\n{fenced(redact(excerpt.text))}"


class TurnCitation(NamedTuple):
    turn: str
    quote: str

    @property
    def source(self) -> str:
        return self.turn


class FileCitation(NamedTuple):
    file: str
    quote: str

    @property
    def source(self) -> str:
        return self.file


class AbsenceCitation(NamedTuple):
    """A search that finds nothing."""

    absent: str
    under: str = ""  # the file or folder that is searched; empty for all of the code

    @property
    def source(self) -> str:
        return self.under or "the checkout"

    @property
    def quote(self) -> str:
        return f"{self.absent}: not in the code"


Citation = TurnCitation | FileCitation | AbsenceCitation


def citations_in(fields: dict[str, Any]) -> tuple[Citation, ...]:
    """The distinct citations under a JSON object's `evidence`."""
    listed = fields.get("evidence")
    if isinstance(listed, dict):
        listed = [listed]
    return tuple(dict.fromkeys(map(_citation, listed))) if isinstance(listed, list) else ()


def _citation(fields: object) -> Citation:
    # Items from earlier releases give the name only at the start of a search's `quote`.
    searched = text_of(fields, "quote").partition(": ")[0] if text_of(fields, "search") else ""
    if absent := text_of(fields, "absent").strip(" `") or searched:
        within = fields.get("in") or fields.get("under") if isinstance(fields, dict) else None
        places = [text_of({"in": each}, "in") for each in (within if isinstance(within, list) else [within])]
        return AbsenceCitation(absent, "\n".join(place.strip(" `") for place in places).strip())
    if file := text_of(fields, "file").strip(" `").removeprefix("File "):
        return FileCitation(file, text_of(fields, "quote"))
    return TurnCitation(text_of(fields, "turn").strip(" []`").removeprefix("Turn "), text_of(fields, "quote"))


def quoted_turn(citation: TurnCitation, turns: ProjectTurns, citable: Callable[[Turn], bool]) -> Excerpt:
    """Where a quote stands in the cited turn. Raises a Refusal if it is not there, or the turn may not be cited."""
    address = one_line(citation.turn, 80)
    turn = turns.at(citation.turn)
    if turn is None or not citable(turn):
        raise Refusal(f"the cited turn {address!r} does not exist among this run's turns")
    span = find_quote(citation.quote, turn.text, address)
    if span is None:
        raise Refusal(f"the quote is not in the turn {address}")
    return Excerpt(turn, *span)


def find_quote(quote: str, text: str, source: str) -> tuple[int, int] | None:
    """Where a quote stands in a text, allowing for what a model changes when it copies; None if it is not there.

    Raises a Refusal, which names the `source`, if the quote is too short to be evidence.
    """
    words = loosely(quote).strip(". …")
    if not re.search(r"\d|\w.{4,}\w|[^\x00-\x7f]{2}", words) and not (
        len(quote) >= SHORT_QUOTE and re.search(r"\w{3}", words)
    ):
        raise Refusal(f"the quote from {source} is too short to show anything")
    if (at := text.find(quote)) >= 0:
        return at, at + len(quote)
    if words not in loosely(text):
        return None
    found = re.search(r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", words)[:60])), text, re.IGNORECASE)
    return found.span() if found else (0, 0)
