"""Fitting ranked notes into a budget."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hippo.context.ranked import OVER_BUDGET, Ranked
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.text.markdown import Section
from hippo.text.words import printable

_GAP = "\n\n"
_CUT = "[…]"


def short_form(note: Note, section: Section | None = None) -> str:
    """Title, path, and the first paragraph of the note, or of the section that matched."""
    if section is None:
        return _form(note, note.first_paragraph)
    return _form(note, _under_heading(note, section, next(iter(note.paragraphs_of(section)), "")))


def long_form(note: Note, section: Section | None = None) -> str:
    return _form(note, note.content if section is None else _under_heading(note, section, note.text_of(section)))


def _under_heading(note: Note, section: Section, text: str) -> str:
    return text if section.heading.lower() in ("", note.title.lower()) else f"### {section.heading}\n{text}"


def _form(note: Note, text: str) -> str:
    pending = " [pending]" if note.status == "pending" else ""
    return printable(f"## {note.title}{pending} ({note.path})\n{text}".strip())


@dataclass
class Packer:
    library: Library
    tokens: int  # left to spend
    characters: int
    may_load: bool = True

    def count(self, text: str, note: Note | None = None) -> int:
        return self.library.count_tokens(text, note, may_load=self.may_load)

    def cost(self, text: str, note: Note | None = None) -> int:
        # Counted with what follows it, so that the pieces' costs add up to the block's.
        return self.count(f"{text}{_GAP}#", note) - 1

    def take(self, text: str, note: Note | None = None, *, instead_of: str = "") -> bool:
        characters = len(text) - len(instead_of) if instead_of else len(text) + len(_GAP)
        if characters > self.characters or len(text) > 50 * (self.tokens + len(instead_of)):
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
            within = len(attempt) <= min(self.characters, 50 * self.tokens) * share
            if within and self.cost(attempt, note) <= self.tokens * share and self.take(attempt, note):
                return attempt
        return ""

    def pack(self, ranking: Sequence[Ranked]) -> list[str]:
        """As many short forms as fit, then the best notes in full. Those that do not fit are marked."""
        forms: dict[Note, str] = {}
        for place, ranked in enumerate(ranking):
            form = short_form(ranked.note, ranked.section)
            if self.take(form, ranked.note):
                forms[ranked.note] = form
            else:
                ranked.fate = OVER_BUDGET
                ranked.why += f"; its short form did not fit the {self.tokens} tokens left at rank {place + 1}"
        for ranked in ranking:
            if short := forms.get(ranked.note):
                form = long_form(ranked.note, ranked.section)
                if form != short and self.take(form, ranked.note, instead_of=short):
                    forms[ranked.note] = form
        return list(forms.values())


def _ever_shorter(text: str) -> Iterator[str]:
    yield text
    end = len(text)
    while (end := end * 4 // 5) > 20:
        stop = max(text.rfind("\n", end // 2, end), text.rfind(". ", end // 2, end) + 1)
        yield f"{text[: stop if stop > 0 else end].rstrip()} {_CUT}"


def join(pieces: Sequence[str]) -> str:
    return _GAP.join(piece for piece in pieces if piece)


def count_ahead(library: Library, notes: Sequence[Note]) -> None:
    """Cache the token counts of every form of some notes, so that no hook needs the vocabulary."""
    packer = Packer(library, 0, 0)
    for note in notes:
        parts = (None, *note.sections)
        for text in {
            printable(note.opening),
            *(form(note, part) for form in (short_form, long_form) for part in parts),
        }:
            packer.cost(text, note)
            packer.count(text, note)
    library.save_counts()
    # A row whose text is the note's own digest marks the note as counted.
    marks = [(note.digest, library.models.encoding_name) for note in notes]
    library.cache.write(("INSERT OR REPLACE INTO counts VALUES (?1, ?2, ?1, 0)", marks))
