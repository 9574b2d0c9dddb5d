"""Writing ranked notes out as text, each with its title, path and sections, and fitting them into a budget."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hippo.context.ranked import OVER_BUDGET, Ranked, SectionSpot, first_line, line_of
from hippo.notes.chunks import CHUNK_CHARS, headings, sections_with_text
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.system.light import dataclass, late_pattern
from hippo.text.spans import end_of
from hippo.text.words import printable

_GAP = "\n\n"
_MOST_CHARS_A_TOKEN = 50  # so a text that is far too long need not be counted
CUT = "[…]"
_SHORT_CHARS = 300
_FENCE = late_pattern(r"^ *(?:```|~~~)", re.MULTILINE)


class Room(NamedTuple):
    """How many characters a note's best section may take, and each further one."""

    best: int
    further: int


ROOM_ASKED = Room(best=4000, further=1500)
ROOM_UNASKED = Room(best=1400, further=600)  # in a hook


@dataclass
class Packer:
    """A budget, from which the pieces of a block are taken one at a time."""

    library: Library
    tokens: int  # left to spend
    characters: int
    may_load: bool = True  # whether the tokenizer may be loaded; if not, uncached counts are estimated
    room: Room = ROOM_ASKED

    def count(self, text: str, note: Note | None = None) -> int:
        return self.library.count_tokens(text, note, may_load=self.may_load)

    def cost(self, text: str, note: Note | None = None) -> int:
        """The tokens of a piece and the gap after it, so that the pieces' costs add up to the block's."""
        return self.count(f"{text}{_GAP}#", note) - 1

    def take(self, text: str, note: Note | None = None, *, instead_of: str = "") -> bool:
        """Spend the budget on a piece, perhaps in place of one taken before. False if it does not fit."""
        characters = len(text) - len(instead_of) if instead_of else len(text) + len(_GAP)
        if characters > self.characters or len(text) > _MOST_CHARS_A_TOKEN * (self.tokens + len(instead_of)):
            return False
        tokens = self.cost(text, note) - (self.cost(instead_of, note) if instead_of else 0)
        if tokens > self.tokens:
            return False
        self.tokens -= tokens
        self.characters -= characters
        return True

    def take_start(self, text: str, note: Note | None, share: float) -> str:
        """The text, or as much of its start as fits in a share of what is left."""
        for attempt in _ever_shorter(text):
            within = len(attempt) <= min(self.characters, _MOST_CHARS_A_TOKEN * self.tokens) * share
            if within and self.cost(attempt, note) <= self.tokens * share and self.take(attempt, note):
                return attempt
        return ""

    def warned(self, text: str, note: Note) -> str:
        """The text, with a warning below it if it names something that is no longer in the code."""
        warning = self.library.stale_names.warning(note.path, text)
        return f"{text}\n{printable(warning)}" if warning else text

    def pack(self, ranking: Sequence[Ranked]) -> list[str]:
        """The notes' texts: as many short forms as fit, then lengthened, best first. Marks the rest over budget."""
        forms: dict[Note, str] = {}
        for place, ranked in enumerate(ranking):
            form = self.warned(short_form(ranked.note, ranked.parts), ranked.note)
            if self.take(form, ranked.note):
                forms[ranked.note] = form
            else:
                ranked.fate = OVER_BUDGET
                ranked.why += f"; its short form did not fit the {self.tokens} tokens left at rank {place + 1}"
        for ranked in ranking:
            if short := forms.get(ranked.note):
                forms[ranked.note] = self._lengthened(ranked, short)
        return list(forms.values())

    def _lengthened(self, ranked: Ranked, short: str) -> str:
        """A note's long form, with as many of its sections as fit. The others are dropped from `ranked.parts`."""
        while True:
            form = self.warned(long_form(ranked.note, ranked.parts, self.room), ranked.note)
            if form == short or self.take(form, ranked.note, instead_of=short):
                return form
            if len(ranked.parts) <= 1:
                return short
            ranked.parts = ranked.parts[:-1]


def _ever_shorter(text: str) -> Iterator[str]:
    yield text
    end = len(text)
    while (end := end * 4 // 5) > 20:
        stop = max(text.rfind("\n", end // 2, end), text.rfind(". ", end // 2, end) + 1)
        yield f"{text[: stop if stop > 0 else end].rstrip()} {CUT}"


def join(pieces: Sequence[str]) -> str:
    return _GAP.join(piece for piece in pieces if piece)


def count_ahead(library: Library, notes: Sequence[Note]) -> None:
    """Cache the token counts of some notes' usual forms, so that `context` seldom has to load the tokenizer."""
    packer = Packer(library, 0, 0)
    for note in notes:
        parts = [[], *([SectionSpot(section)] for section in sections_with_text(note).values())]
        for text in {
            printable(note.opening),
            *(form(note, part) for form in (short_form, long_form) for part in parts),
        }:
            packer.cost(text, note)
            packer.count(text, note)
    library.mark_counted(notes)


def short_form(note: Note, parts: Sequence[SectionSpot] = ()) -> str:
    """A note for a tight budget: a little of its best section, or a rule's first paragraph."""
    return _form(note, _section(note, parts[0], _SHORT_CHARS) if parts else note.first_paragraph)


def long_form(note: Note, parts: Sequence[SectionSpot] = (), room: Room = ROOM_ASKED) -> str:
    """A note under its title: the given sections in the note's own order, or all of it if none is given."""
    if not parts:
        return _form(note, note.content)
    in_order = sorted(parts, key=lambda part: part.section.start)
    texts = [_section(note, part, room.best if part is parts[0] else room.further) for part in in_order]
    return _form(note, "\n\n".join(texts))


def _form(note: Note, text: str) -> str:
    pending = " [pending]" if note.status == "pending" else ""
    return printable(f"## {note.title}{pending} ({note.path})\n{text}".strip())


def _section(note: Note, part: SectionSpot, size: int) -> str:
    path, text = headings(note, part.section), _excerpt(note, part, size)
    return f"### {' > '.join(path)}\n{text}" if path else text


def _excerpt(note: Note, part: SectionSpot, size: int) -> str:
    """A section's text. A long one is cut to the stretch that matched, and says where the rest is."""
    section, text = part.section, note.text_of(part.section)
    start = 0 if part.start + CHUNK_CHARS <= size else part.start
    end = end_of(text, start, prose=True, size=size)
    if end_of(text, 0, prose=True, size=size) == len(text):
        return text
    lines = [text[start:end].strip("\n").rstrip()]
    if in_fence(text, start):
        lines.insert(0, "```")
    if start:
        lines.insert(0, CUT)
    if in_fence(text, end):
        lines.append("```")
    first, last = first_line(note, section), line_of(note, section.paragraphs[-1][1])
    return "\n".join([*lines, f"{CUT} The whole section: {note.path}, lines {first} to {last}."])


def in_fence(text: str, at: int) -> bool:
    """Whether a place in a text is inside a code fence."""
    return len(_FENCE.findall(text, 0, at)) % 2 == 1
