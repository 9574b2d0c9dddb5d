"""Pointers: a line each for the sections that may help with a prompt, but too seldom to be worth their text."""

import re
from collections.abc import Sequence

from hippo.context.packing import Packer
from hippo.context.ranked import SERVED, Pointer, Ranked, pointer_floor, pointer_mark, wording
from hippo.notes.chunks import headings
from hippo.system.light import late_pattern
from hippo.text.words import keywords, one_line, printable

MAX_POINTERS = 3
INTRO = "May be worth reading:"
_HEADING_CHARS = 80
_GIST_CHARS = 56
_LINK = late_pattern(r"!?\[([^\]\n]{0,200})\]\([^)\n]{0,500}\)")
_NO_WORDS = late_pattern(
    r"<!--.*?-->|^ *(?:```|~~~).*?$|^[ \t>]*(?:[-*+]|\d+\.) |[*`]|-{3,}|\(\)", re.DOTALL | re.MULTILINE
)
# A path in round brackets marks a note whose text is served, so a pointer has none.
_BRACKETS = str.maketrans("(（）|", "    ", ")")


def likely_pointers(ranking: Sequence[Ranked], floor: float) -> list[Pointer]:
    """The sections that are worth a pointer where text needs `floor`, best first."""
    likely = [each for ranked in ranking for each in ranked.pointers if each.score >= pointer_floor(floor)]
    return sorted(likely, key=lambda each: -each.score)


def choose_pointers(ranking: Sequence[Ranked], floor: float, has: frozenset[str], known: set[str]) -> list[Pointer]:
    """The likeliest sections that are not shown. `known` holds the wording of those that the conversation `has`.

    One that was pointed to before keeps its place, so that asking again does not bring ever weaker ones.
    """
    seen = known.union(
        wording(ranked.note, part.section) for ranked in ranking if ranked.fate == SERVED for part in ranked.parts
    )
    whole = has.union(ranked.note.path for ranked in ranking if ranked.fate == SERVED and not ranked.parts)
    best: dict[str, Pointer] = {}
    for pointer in likely_pointers(ranking, floor):
        text = wording(pointer.note, pointer.spot.section)
        if text not in seen and whole.isdisjoint((pointer.note.path, pointer.name)):
            best.setdefault(text, pointer)
    return [pointer for pointer in list(best.values())[:MAX_POINTERS] if pointer_mark(pointer.name) not in has]


def pack_pointers(packer: Packer, pointers: list[Pointer]) -> tuple[str, list[Pointer]]:
    """The text of as many of the first pointers as fit, and those pointers."""
    for count in range(len(pointers), 0, -1):
        if packer.take(text := "\n".join([INTRO, *map(pointer_line, pointers[:count])])):
            return text, pointers[:count]
    return "", []


def pointer_line(pointer: Pointer) -> str:
    """Its heading, its place, and its first words."""
    note = pointer.note
    names = headings(note, pointer.spot.section)[-1:]
    if not names or keywords(note.title).keys().isdisjoint(keywords(note.path)):  # else the path says the title
        names.insert(0, note.title)
    heading = " > ".join(one_line(_plain(name), _HEADING_CHARS).rstrip(":") for name in names)
    pending = " [pending]" if note.status == "pending" else ""
    return f"- {heading}{pending}, {printable(pointer.place)} - {_gist(pointer)}".removesuffix(" - ")


def _gist(pointer: Pointer) -> str:
    """The section's first words, which a reader finds at the pointer's place."""
    text = pointer.note.text_of(pointer.spot.section)[:2000]
    words = " ".join(_plain(_NO_WORDS.sub("", text)).split())
    if len(words) > _GIST_CHARS:
        stop = words.rfind(" ", _GIST_CHARS // 2, _GIST_CHARS + 1)
        words = words[: stop if stop > 0 else _GIST_CHARS].rstrip(",.:;") + "…"
    return printable(words)


def _plain(text: str) -> str:
    return _LINK.sub(r"\1", text).translate(_BRACKETS)
