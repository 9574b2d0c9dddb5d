"""Choosing what to show of an exchange: the sentences that are likeliest to answer, within a number of characters."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.history.recall.hit import Hit
from hippo.system.light import late_pattern
from hippo.text.blend import weigh
from hippo.text.spans import sentences as split_sentences
from hippo.text.words import camel_parts, printable, spell_out, stems

# What speaks for a sentence. tests/bench/answers.py measures a change.
WEIGHTS = {
    "matched": 0.7,  # it is in a passage that the search found
    "first": 0.5,  # it is in the turn that heads the hit
    "words": 2.0,  # the share of the query's words that it holds
    "opening": 1.6,  # a turn mostly starts with its gist
    "statement": 2.2,  # it is long enough to say something
    "heading": 1.0,
    "code": -1.0,
    "intent": -2.5,  # the agent says what it will do
    "tool": -1.8,
}
_FOLLOWS = 1.0  # for coming straight after a chosen sentence, as a reason or an outcome mostly does
_PRECEDES = 0.5  # for coming straight before one: unbroken text reads better
_NEW_TURN = 0.3  # against quoting one more turn
_WORTH_SHOWING = 3.3
_WHOLE = 300  # characters: a turn that is no longer is not cut
_LEAST_CUT = 24  # characters: leaving out fewer saves nothing
_OPENING = 900  # characters at the start of a turn that may be shown
_GIST = 400  # characters over which `opening` fades
_AROUND = 400  # characters on each side of a passage
_TOOL_CHARS = 280
_LONGEST = 300  # characters that a sentence is taken to reach past an edge
_LIST_SHARE = 0.6  # of the room that is left, for a list or table
_ANNOUNCEMENT_CHARS = 400
_ASIDE_CHARS = 16  # such as "Good question."
_STATEMENT_CHARS = 70
_COLONS = (":", "\uff1a")
_INTENT = late_pattern(r"(?i)\b(let me(?! know)|let['\u2019]s|I(['\u2019]ll| will|['\u2019]m going to| need to))\b")
_ITEM = late_pattern(r"[ \t]*([-*+•] |\d+[.)] |\|)")
_LINE = late_pattern(r"\S.*")
_RULE = late_pattern(r"\s*\|[ :]*--")
_WORD = late_pattern(r"[^\W_]")


class _Sentence(NamedTuple):
    turn: Turn
    start: int
    end: int
    score: float
    focus: bool  # the search matched best here
    follows: bool  # no word stands between it and the sentence that is listed before it
    listed: bool  # it is in an item of a list, or a row of a table

    @property
    def introduces(self) -> bool:
        text = self.turn.text[self.start : self.end]
        is_table_head = self.listed and _RULE.match(self.turn.text, self.end)
        return bool(text.rstrip("*_").endswith(_COLONS) or text.startswith(("#", "```")) or is_table_head)


def only_announces(turn: Turn) -> bool:
    """Whether the agent says no more in a turn than what it is about to do."""
    if len(turn.text) > _ANNOUNCEMENT_CHARS:
        return False
    spans = list(_parts(turn.text, 0, len(turn.text)))
    rest = [turn.text[start:end] for start, end in spans if not _is_intent(turn, start, end)]
    return len(rest) < len(spans) and all(len(said) <= _ASIDE_CHARS for said in rest)


def _is_intent(turn: Turn, start: int, end: int) -> bool:
    """Whether a sentence says what the agent will do. In any language, a turn that ends in a colon leads to a call."""
    leads_to_call = turn.text[end - 1] in _COLONS and not _WORD.search(turn.text, end)
    return turn.role == "assistant" and (leads_to_call or bool(_INTENT.search(turn.text, start, end)))


def excerpts(hits: Sequence[Hit], query: str, width: int, *, quick: bool = False) -> dict[int, str]:
    """One printable line for each turn worth showing, by its id, of about `width` characters in all.

    The hits are of one exchange, and one with no `text` is a turn that the search did not find. The first is always
    shown, and if it only asks or announces, so is something of the replies. `quick` looks at little but the first's
    passage, for a hit that may never be read.
    """
    head = hits[0].turn
    is_open = head.role == "user" or only_announces(head)
    if quick:
        hits = [hits[0], *[hit for hit in hits if is_open and _replies(hit.turn, head)][:1]]
    sentences = [sentence for hit in hits for sentence in _sentences(hit, query, width, hit is hits[0], quick)]
    chosen: set[int] = set()
    room = width

    def worth(at: int) -> float:
        is_new = all(sentences[other].turn is not sentences[at].turn for other in chosen)
        follows = sentences[at].follows and at - 1 in chosen
        precedes = at + 1 in chosen and sentences[at + 1].follows
        return sentences[at].score + _FOLLOWS * follows + _PRECEDES * precedes - _NEW_TURN * is_new

    def take(at: int, *, anyway: bool) -> None:
        nonlocal room
        run = set(_run_from(at, sentences, int(room * _LIST_SHARE))) - chosen
        size = sum(sentences[one].end - sentences[one].start + 1 for one in run)
        if anyway or size <= room:
            chosen.update(run)
            room -= size

    if own := [at for at, sentence in enumerate(sentences) if sentence.turn is head]:
        best = max(own, key=lambda at: (sentences[at].focus, worth(at)))
        take(best, anyway=True)
        for at in own:
            # The lines after a match in a tool's output are seldom like statements, and explain it all the same.
            if len(head.text) <= min(width, _WHOLE) or (at > best and not head.spoken):
                take(at, anyway=False)
    if is_open and (replies := [at for at, sentence in enumerate(sentences) if _replies(sentence.turn, head)]):
        take(max(replies, key=worth), anyway=True)
    left = [at for at, sentence in enumerate(sentences) if at not in chosen]
    while left := [at for at in left if at not in chosen and sentences[at].end - sentences[at].start < room]:
        best = max(left, key=worth)
        if worth(best) < _WORTH_SHOWING:
            break
        take(best, anyway=False)
        left.remove(best)
    lines: dict[int, list[_Sentence]] = {}
    for at in sorted(chosen):
        lines.setdefault(sentences[at].turn.id, []).append(sentences[at])
    return {turn: _line(shown) for turn, shown in lines.items()}


def _replies(turn: Turn, to: Turn) -> bool:
    return turn.role == "assistant" and turn.position > to.position


def _run_from(first: int, sentences: list[_Sentence], room: int) -> Iterator[int]:
    """A sentence and what it leads up to: at least the next one after a colon, and of a list or table, what fits."""
    yield first
    opens_list = not sentences[first].listed or sentences[first].introduces
    for at in range(first + 1, len(sentences)):
        sentence, size = sentences[at], sentences[at].end - sentences[first].start
        is_owed = sentences[at - 1].introduces and sentence.start - sentences[first].start < _LONGEST
        if not (sentence.follows and (is_owed or (opens_list and sentence.listed and size <= room))):
            return
        yield at


def _sentences(hit: Hit, query: str, width: int, first: bool, quick: bool) -> Iterator[_Sentence]:
    """The sentences of a turn that might be shown, scored."""
    turn, text = hit.turn, hit.turn.text
    start = max(0, text.find(hit.text))
    end = start + len(hit.text)
    focus = start + _focus(hit, query) if hit.text else -1
    wanted = {stem for term in hit.terms for stem in term.split()}

    def share(said: str) -> float:
        return len(wanted.intersection(stems(f"{said} {camel_parts(said)}"))) / (len(wanted) or 1)

    if not turn.spoken or quick:
        stretches = [(max(0, focus - _TOOL_CHARS // 4), focus + _TOOL_CHARS)]
    else:
        stretches = [(max(0, start - _AROUND), max(_OPENING, end + _AROUND))]
        if start > _AROUND and share(text[:_OPENING]):
            stretches.insert(0, (0, _OPENING))
    longest = max(width, _TOOL_CHARS) if turn.spoken and first else _TOOL_CHARS
    previous, is_owed = -1, False
    for low, high in stretches:
        # Past the stretch on both sides, so that a sentence that its edge cuts is whole.
        for since, until in _parts(text, max(0, low - _LONGEST, text.rfind("\n", 0, low)), high + 3 * _LONGEST):
            if since >= high and not is_owed:
                break
            if until <= low or since < previous:
                continue
            is_focus = since <= focus < until or previous <= focus < since
            if until - since > longest:
                since, until = _within(text, max(since, focus - 60) if is_focus else since, until, longest)
            said = text[since:until]
            if not _WORD.search(said) and not is_focus:
                continue
            signals = {
                "matched": since < end and until > start,
                "first": first,
                "words": share(said),
                "opening": math.exp(-since / _GIST),
                "statement": min(len(said) / _STATEMENT_CHARS, 1),
                "heading": said.startswith("#"),
                "intent": _is_intent(turn, since, until),
                "code": text.count("```", 0, since) % 2,
                "tool": not turn.spoken,
            }
            follows = previous >= 0 and not _WORD.search(text, previous, since)
            listed = bool(_ITEM.match(text, text.rfind("\n", 0, since) + 1))
            sentence = _Sentence(turn, since, until, weigh(signals, WEIGHTS), is_focus, follows, listed)
            previous, is_owed = until, sentence.introduces
            yield sentence


def _parts(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Sentences, but a table's row is never split."""
    for line in _LINE.finditer(text, start, end):
        yield from [line.span()] if line[0].startswith("|") else split_sentences(text, *line.span())


def _within(text: str, start: int, end: int, width: int) -> tuple[int, int]:
    """A part of a sentence that is too long to show, from a word's start if one is near."""
    if start and not text[start - 1].isspace():
        start = text.find(" ", start, start + 30) + 1 or start
    return start, min(end, start + width)


def _focus(hit: Hit, query: str) -> int:
    """Where in the passage the match is best: its closest sentence in meaning, or else its densest matching words."""
    if hit.sentence and hit.turn.spoken:
        return max(0, hit.text.find(hit.sentence))
    starts = [start for start, _ in matches(hit.text, hit, query)]
    return max(starts, key=lambda start: sum(0 <= other - start < _TOOL_CHARS // 2 for other in starts), default=0)


def _line(shown: list[_Sentence]) -> str:
    """Sentences of one turn on one line, with `…` wherever words are left out."""
    text, pieces, at = shown[0].turn.text, [], 0
    for start, end in [*((sentence.start, sentence.end) for sentence in shown), (len(text), len(text))]:
        if start - at < _LEAST_CUT:
            pieces.append(text[at:start])
        elif _WORD.search(text, at, start):
            pieces.append(" … " if at else "…")
        else:
            pieces.append(" ")
        pieces.append(text[start:end])
        at = end
    return printable(" ".join("".join(pieces).split()))


def matches(text: str, hit: Hit, query: str) -> list[tuple[int, int]]:
    """The spans of the text that match: the whole query for a word-for-word hit, or else each of its words."""
    quote = r"\s+".join(map(re.escape, query[:_TOOL_CHARS].split()))
    if hit.score >= 1 and (quoted := re.search(quote, text, re.IGNORECASE)):
        return [quoted.span()]
    wanted = {stem for term in hit.terms for stem in term.split()}
    # Stemming is slow, so it is only for words that hold the start of a stem, or whose accents may hide one.
    starts = "|".join([*(re.escape(stem[: max(2, len(stem) - 2)]) for stem in sorted(wanted)), r"[^\x00-\x7f]"])
    likely = re.compile(starts).search
    words = (word for word in re.finditer(r"[^\W_]+", text) if likely(word[0].lower()))
    return [word.span() for word in words if not wanted.isdisjoint(_stems_of(word[0]))]


@lru_cache(maxsize=4096)
def _stems_of(word: str) -> list[str]:
    return stems(f"{word} {spell_out(word)}")
