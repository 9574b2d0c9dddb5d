"""Choosing which matching turns a prompt shows, and how much of the conversation around them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from hippo.agents.turn import Turn
from hippo.dream.turn_search import TurnMatch, tells_of_change
from hippo.llm.prompts import count_tokens
from hippo.notes.claims import Claim
from hippo.review.evidence import RETRACTION, Excerpt, ProjectTurns
from hippo.text.words import keywords

WHOLE_CHARS = 900  # a turn of up to this length is shown whole
MARGIN = 300
NEIGHBOUR_CHARS = 400
LOOK_AHEAD = 300  # turns searched for a retraction
# Added to a match's score, which is about 0.4 to 1.
BY_A_PERSON = 0.3
OF_A_CHANGE = 0.3
_LABEL_TOKENS = 40


def widened(excerpt: Excerpt, margin: int = MARGIN, whole: int = WHOLE_CHARS) -> Excerpt:
    """An excerpt with some text on both sides, cut between lines or words; or its whole turn, if that is short."""
    turn, start, end = excerpt
    text = turn.text
    if len(text) <= whole:
        return Excerpt(turn, 0, len(text))
    first = max(0, start - margin)
    last = min(len(text), end + margin)
    if first:
        cuts = (text.find(gap, first, first + margin // 2) for gap in ("\n", " "))
        first = next((cut + 1 for cut in cuts if cut >= 0), first)
    if last < len(text):
        cuts = (text.rfind(gap, last - margin // 2, last) for gap in ("\n", " "))
        last = next((cut for cut in cuts if cut >= 0), last)
    return Excerpt(turn, first, last)


def merged(excerpts: Iterable[Excerpt]) -> list[Excerpt]:
    """The excerpts in the order of their conversations, the earliest first, with those that overlap joined."""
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


def with_neighbours(turns: ProjectTurns, found: Excerpt, reach: int = 1) -> list[Excerpt]:
    """An excerpt, the turns beside it, the next things said, and later words that sound like a retraction."""
    turn = found.turn
    near = turns.between(turn.session, turn.position - reach, turn.position + reach)
    before = turns.between(turn.session, turn.position - 12, turn.position - 1, spoken=True)
    after = turns.between(turn.session, turn.position + 1, turn.position + LOOK_AHEAD, spoken=True)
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


def in_context(matches: list[TurnMatch], turns: ProjectTurns) -> list[Excerpt]:
    """One claim's matches, and then the turns around them, which are dropped first if the prompt is too long."""
    shown = [widened(match.excerpt) for match in matches]
    # The decision often comes some turns after the best match, and says only "it" or "those".
    shown += with_neighbours(turns, matches[0].excerpt, 2 if matches[0].strong else 1)
    return shown + [other for match in matches[1:] if match.strong for other in with_neighbours(turns, match.excerpt)]


def beside_code(
    found: dict[Claim, list[TurnMatch]], turns: ProjectTurns, tokens: float, *, only_speech: bool
) -> dict[Claim, list[Excerpt]]:
    """Choose each claim's excerpts within a token budget, preferring turns by the user and turns about a change.

    `only_speech` leaves out pasted logs, tool calls and tool results, which dominate the matches in a long history.
    """
    if only_speech:
        found = {claim: kept for claim, matches in found.items() if (kept := list(filter(_is_remark, matches)))}
    ranked = {claim: sorted(matches, key=_priority, reverse=True) for claim, matches in found.items()}
    chosen: dict[Claim, list[Excerpt]] = {}
    counted: set[Excerpt] = set()

    def choose(claim: Claim, excerpts: list[Excerpt]) -> int:
        excerpts = [excerpt for excerpt in excerpts if excerpt.turn.spoken or not only_speech]
        chosen[claim] = list(dict.fromkeys(excerpts))
        new = set(excerpts) - counted
        counted.update(new)
        return sum(count_tokens(excerpt.text) + _LABEL_TOKENS for excerpt in new)

    spent = 0
    # Spend half of the budget on the best turn of as many claims as possible, and the rest on those turns' context.
    for claim in sorted(ranked, key=lambda claim: -_priority(ranked[claim][0])):
        if spent < tokens / 2:
            spent += choose(claim, [widened(ranked[claim][0].excerpt)])
    for claim in list(chosen):
        if spent < tokens:
            spent += choose(claim, in_context(ranked[claim], turns))
    return chosen


def telling(found: dict[Claim, list[TurnMatch]]) -> dict[Claim, list[TurnMatch]]:
    """The matches that do more than share words with a claim. Each is two of: close, a person's, about a change."""

    def tells(match: TurnMatch) -> bool:
        return match.strong + (match.excerpt.turn.role == "user") + tells_of_change(match.excerpt.text) >= 2

    return {claim: kept for claim, matches in found.items() if (kept := list(filter(tells, matches)))}


def _is_remark(match: TurnMatch) -> bool:
    return len(match.excerpt.turn.text) <= WHOLE_CHARS or tells_of_change(match.excerpt.text)


def _priority(match: TurnMatch) -> float:
    person = BY_A_PERSON if match.excerpt.turn.role == "user" else 0.0
    return match.score + person + (OF_A_CHANGE if tells_of_change(match.excerpt.text) else 0.0)
