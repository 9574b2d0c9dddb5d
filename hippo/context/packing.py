"""Fitting ranked notes into a budget."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hippo.context.excerpts import ASKED, CUT, Room, long_form, short_form
from hippo.context.ranked import OVER_BUDGET, Part, Ranked
from hippo.notes.chunks import sections_with_text
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.text.words import printable

_GAP = "\n\n"
_MOST_CHARS_A_TOKEN = 50  # so a text that is far too long need not be counted


@dataclass
class Packer:
    library: Library
    tokens: int  # left to spend
    characters: int
    may_load: bool = True
    room: Room = ASKED

    def count(self, text: str, note: Note | None = None) -> int:
        return self.library.count_tokens(text, note, may_load=self.may_load)

    def cost(self, text: str, note: Note | None = None) -> int:
        # Counted with what follows it, so that the pieces' costs add up to the block's.
        return self.count(f"{text}{_GAP}#", note) - 1

    def take(self, text: str, note: Note | None = None, *, instead_of: str = "") -> bool:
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
        """With a line below it if it names something that the code has lost."""
        warning = self.library.stale_names.warning(note.path, text)
        return f"{text}\n{printable(warning)}" if warning else text

    def pack(self, ranking: Sequence[Ranked]) -> list[str]:
        """As many short forms as fit, then the best notes in full. Those that do not fit are marked."""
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
        """As many of its sections as fit. It keeps only the parts that are then shown."""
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
    """Cache the token counts of some notes' usual forms, so that `context` seldom needs the vocabulary."""
    packer = Packer(library, 0, 0)
    for note in notes:
        parts = [[], *([Part(section)] for section in sections_with_text(note).values())]
        for text in {
            printable(note.opening),
            *(form(note, part) for form in (short_form, long_form) for part in parts),
        }:
            packer.cost(text, note)
            packer.count(text, note)
    library.mark_counted(notes)
