"""Hits as the terminal and MCP show them: one for each exchange, with the sentences that answer."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.history.recall.excerpts import excerpts, matches, only_announces
from hippo.history.recall.hit import LATER, WEAK, Hit, Recalled
from hippo.history.store.archive import Archive
from hippo.history.store.neighbours import Exchange, exchange_of
from hippo.system.times import minute
from hippo.text.words import Styled, one_line, tokens, word_overlap

_WIDTHS = (600, 550, 300)  # characters for the first hits; the rest have as many as the last of these
_MORE = 350  # characters for each further turn of an exchange that is among the search's best
_BEST = 5
_LATER_CHARS = 160
_PROMPT_CHARS = 80
_TITLE_CHARS = 40
_TURNS = 3  # of an exchange's hits, how many may be quoted
_SAME_WORDS = 0.85
_NEGATIONS = {"no", "not", "never", "t", "cannot", "without"}
_NAMED_COPIES = 3


class _Entry(NamedTuple):
    """What is shown of one exchange."""

    hit: Hit  # the one whose address heads it
    said: list[tuple[Turn, str]]  # excerpts of its prompt, of that hit, and then of other turns
    files_since: str
    copies: list[Turn]


def hit_lines(recalled: Recalled, limit: int, archive: Archive, styled: Styled, *, each: bool) -> Iterator[str]:
    """The lines for up to `limit` hits, with near duplicates listed under the best. `each` gives each its own line."""
    if recalled.weak and recalled.hits:
        yield f"{WEAK} The nearest turns:"
    titled = set()
    entries = _entries(recalled, limit, archive, each=each)
    for place, (hit, said, files_since, copies) in enumerate(entries):
        turn = hit.turn
        title = one_line(archive.title(turn.session), _TITLE_CHARS)
        # An untitled conversation is named after its first prompt, so omit a title that the next lines would repeat.
        repeated = turn.session in titled or any(text.startswith(title.removesuffix("…")) for _, text in said)
        titled.add(turn.session)
        yield _heading(turn, "" if repeated else f'"{title}"', styled)
        for other, text in said:
            if other is turn:
                yield "    " + _marked(text, matches(text, hit, recalled.query), styled)
            elif other.role == "user":
                yield "    " + styled(f"> {text}", "dim")
            else:
                label = styled(f":{other.ordinal} {other.speaker}:", "cyan")
                yield f"    {label} {_marked(text, matches(text, hit, recalled.query), styled)}"
        if files_since:
            yield "    " + styled(files_since, "dim")
        if copies and not each:
            named = ", ".join(copy.address for copy in copies[:_NAMED_COPIES])
            rest = ", …" if len(copies) > _NAMED_COPIES else ""
            yield "    " + styled(f"({len(copies)} more like it: {named}{rest})", "dim")
        if not place:
            yield from _later_lines(recalled, entries[1 : len(_WIDTHS)], styled)
        if each:
            yield from (_heading(copy, f"(like {turn.address})", styled) for copy in copies)


def _later_lines(recalled: Recalled, below: list[_Entry], styled: Styled) -> Iterator[str]:
    """The later turns. One that heads a hit just `below` is only named."""
    if recalled.later:
        yield f"    {LATER}"
    for hit in recalled.later:
        turn = hit.turn
        heading = f"      {styled(turn.address, 'cyan')}  {styled(f'{minute(turn.time)}  {turn.speaker}', 'dim')}"
        if any(entry.hit.turn.id == turn.id for entry in below):
            yield f"{heading}  {styled('(below)', 'dim')}"
        else:
            text = excerpts([hit], recalled.query, _LATER_CHARS).get(turn.id, "")
            yield heading
            yield "        " + _marked(text, matches(text, hit, recalled.query), styled)


def _heading(turn: Turn, remark: str, styled: Styled) -> str:
    about = "  ".join([one_line(os.path.basename(turn.project)) or "-", minute(turn.time), turn.speaker, remark])
    return f"{styled(turn.address, 'cyan')}  {styled(about.rstrip(), 'dim')}"


def _entries(recalled: Recalled, limit: int, archive: Archive, *, each: bool) -> list[_Entry]:
    exchanges: dict[Exchange, list[Hit]] = {}
    for hit in recalled.hits:
        exchanges.setdefault(exchange_of(archive, hit.turn), []).append(hit)
    entries: list[tuple[_Entry, set[str]]] = []
    # A copy that has a line of its own counts towards the limit.
    for exchange, hits in list(exchanges.items())[: limit if each else None]:
        words = set(tokens(hits[0].text)) or {hits[0].text}
        if first := next((entry for entry, theirs in entries if _are_alike(theirs, words)), None):
            first.copies.append(hits[0].turn)
        elif len(entries) < limit:
            entries.append((_entry(exchange, hits, recalled, len(entries), archive), words))
        else:
            break
    return [entry for entry, _ in entries]


def _entry(exchange: Exchange, hits: list[Hit], recalled: Recalled, place: int, archive: Archive) -> _Entry:
    files_since = hits[0].files_since
    width = _WIDTHS[min(place, len(_WIDTHS) - 1)] + _MORE * sum(hit in recalled.hits[:_BEST] for hit in hits[1:_TURNS])
    around = archive.turns([exchange.prompt, exchange.reply])
    hits = _answering(hits, around.get(exchange.reply))[:_TURNS]
    turns = around | {hit.turn.id: hit.turn for hit in hits}
    hits += [Hit(turn, "", 0, hits[0].terms) for turn in turns.values() if all(turn is not hit.turn for hit in hits)]
    texts = excerpts(hits, recalled.query, width, quick=place >= len(_WIDTHS))
    if prompt := around.get(exchange.prompt):
        texts.setdefault(prompt.id, one_line(prompt.text, _PROMPT_CHARS))
    shown = sorted(texts, key=lambda turn: (turn != exchange.prompt, turn != hits[0].turn.id, turns[turn].position))
    said = [(turns[turn], texts[turn]) for turn in shown]
    return _Entry(hits[0], said, files_since, [])


def _answering(hits: list[Hit], reply: Turn | None) -> list[Hit]:
    """An exchange's hits, the one to head it first. A turn that only announces work gives way to what came of it."""
    best = hits[0]
    rest = [hit for hit in hits[1:] if not only_announces(hit.turn)]
    if not only_announces(best.turn):
        return [best, *rest]
    if best.score >= 1:  # whoever quotes a turn must be shown the quoted words
        return rest if rest and rest[0].score >= 1 else [best, *rest]
    answers = [hit for hit in rest if hit.turn.spoken and hit.turn.position > best.turn.position]
    if not answers and reply and reply.position > best.turn.position and not only_announces(reply):
        answers = [Hit(reply, "", best.score, best.terms)]
    first = answers[0] if answers else best
    return [first, *(hit for hit in rest if hit is not first)]


def _are_alike(ours: set[str], theirs: set[str]) -> bool:
    return word_overlap(ours, theirs) >= _SAME_WORDS and not (ours ^ theirs) & _NEGATIONS


def _marked(line: str, matches: list[tuple[int, int]], styled: Styled) -> str:
    pieces, at = [], 0
    for first, last in matches:
        pieces += [line[at:first], styled(line[first:last], "match")]
        at = last
    return "".join([*pieces, line[at:]])
