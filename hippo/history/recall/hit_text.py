"""Hits as the terminal and MCP show them: the sentences that answer, under the prompt that they reply to."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.history.recall.hit import WEAK, Hit, Recalled
from hippo.history.store.archive import Archive
from hippo.history.store.neighbours import prompt_of
from hippo.system.times import minute
from hippo.text.spans import sentences_by_line
from hippo.text.words import Styled, one_line, printable, spell_out, stems, tokens, word_overlap

_SPOKEN_CHARS = 440
_TOOL_CHARS = 280
_PROMPT_CHARS = 140
_TITLE_CHARS = 60
_SAME_WORDS = 0.85
_NEGATIONS = {"no", "not", "never", "t", "cannot", "without"}
_NAMED_COPIES = 3


class _Entry(NamedTuple):
    hit: Hit
    answer: str
    words: set[str]
    copies: list[Turn]


def hit_lines(recalled: Recalled, limit: int, archive: Archive, styled: Styled, *, each: bool) -> Iterator[str]:
    """The lines for up to `limit` hits, with near duplicates listed under the best. `each` gives each its own line."""
    if recalled.weak and recalled.hits:
        yield f"{WEAK} The nearest turns:"
    for hit, answer, _, copies in _entries(recalled, limit):
        turn = hit.turn
        prompt = "" if turn.role == "user" else one_line(prompt_of(archive, turn), _PROMPT_CHARS)
        title = one_line(archive.title(turn.session), _TITLE_CHARS)
        # An untitled conversation is named after its first prompt, so omit a title that the next lines would repeat.
        repeated = any(text.startswith(title.removesuffix("…")) for text in (prompt, answer))
        yield _heading(turn, "" if repeated else f'"{title}"', styled)
        if prompt:
            yield "    " + styled(f"> {prompt}", "dim")
        yield "    " + _marked(answer, _matches(answer, hit, recalled.query), styled)
        if each:
            yield from (_heading(copy, f"(like {turn.address})", styled) for copy in copies)
        elif copies:
            named = ", ".join(copy.address for copy in copies[:_NAMED_COPIES])
            rest = ", …" if len(copies) > _NAMED_COPIES else ""
            yield "    " + styled(f"({len(copies)} more like it: {named}{rest})", "dim")


def _heading(turn: Turn, remark: str, styled: Styled) -> str:
    about = "  ".join([one_line(os.path.basename(turn.project)) or "-", minute(turn.time), turn.speaker, remark])
    return f"{styled(turn.address, 'cyan')}  {styled(about.rstrip(), 'dim')}"


def _entries(recalled: Recalled, limit: int) -> list[_Entry]:
    entries: list[_Entry] = []
    for hit in recalled.hits:
        answer = _answer(hit, recalled.query)
        words = set(tokens(answer)) or {answer}
        if first := next((entry for entry in entries if _are_alike(entry.words, words)), None):
            first.copies.append(hit.turn)
        elif len(entries) < limit:
            entries.append(_Entry(hit, answer, words, []))
        else:
            break
    return entries


def _are_alike(ours: set[str], theirs: set[str]) -> bool:
    return word_overlap(ours, theirs) >= _SAME_WORDS and not (ours ^ theirs) & _NEGATIONS


def _answer(hit: Hit, query: str) -> str:
    """One printable line: the passage's best sentence, and as many whole ones around it as fit."""
    text, width = hit.turn.text, _SPOKEN_CHARS if hit.turn.spoken else _TOOL_CHARS
    start = text.find(hit.text)
    end = start + len(hit.text)
    # Past the passage on both sides, so that a sentence that its edge cuts is whole.
    spans = list(sentences_by_line(text, max(0, start - width), min(len(text), end + width)))
    inside = [at for at, (first, last) in enumerate(spans) if first < end and last > start]
    if not inside:
        return ""
    focus = start + _focus(hit, query, width)
    first = last = next((at for at in inside if spans[at][1] > focus), inside[-1])
    if spans[last][1] - spans[first][0] > width:
        return _within(text, max(spans[first][0], focus - width // 5), width)
    # A reason or an outcome mostly follows the sentence that names the subject, so that side comes first.
    while last + 1 < len(spans) and spans[last + 1][1] - spans[first][0] <= width * 2 // 3:
        last += 1
    while first > inside[0] and spans[last][1] - spans[first - 1][0] <= width:
        first -= 1
    while last + 1 < len(spans) and spans[last + 1][1] - spans[first][0] <= width:
        last += 1
    return _line(text, spans[first][0], spans[last][1])


def _focus(hit: Hit, query: str, width: int) -> int:
    """Where in the passage the match is best: its closest sentence in meaning, or else its densest matching words."""
    if hit.sentence and hit.turn.spoken:
        return max(0, hit.text.find(hit.sentence))
    starts = [start for start, _ in _matches(hit.text, hit, query)]
    return max(starts, key=lambda start: sum(0 <= other - start < width // 2 for other in starts), default=0)


def _within(text: str, start: int, width: int) -> str:
    """A part of a sentence that is too long to show, from a word's start if one is near."""
    if start:
        start = text.find(" ", start - 1, start + width // 10) + 1 or start
    return _line(text, start, start + width)


def _line(text: str, start: int, end: int) -> str:
    before = "…" if text[:start].strip() else ""
    after = " …" if text[end:].strip() else ""
    return printable(before + " ".join(text[start:end].split()) + after)


def _matches(text: str, hit: Hit, query: str) -> list[tuple[int, int]]:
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


def _marked(line: str, matches: list[tuple[int, int]], styled: Styled) -> str:
    pieces, at = [], 0
    for first, last in matches:
        pieces += [line[at:first], styled(line[first:last], "match")]
        at = last
    return "".join([*pieces, line[at:]])
