"""A note's place in a ranking, and what became of it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hippo.notes.chunks import headings
from hippo.notes.note import Note
from hippo.text.markdown import Section
from hippo.text.words import Styled, one_line, unstyled

SERVED = "served"
OVER_BUDGET = "over budget"
BELOW_FLOOR = "cut by the floor"
TOO_LOW = "ranked too low"
OUT_OF_SCOPE = "out of scope"
NEVER_FOUND = "never found"
ALREADY_SERVED = "already served"


class Part(NamedTuple):
    section: Section
    start: int = 0  # where in its text the match lies, for when it must be cut


@dataclass
class Ranked:
    note: Note
    score: float
    why: str
    fate: str = SERVED
    parts: list[Part] = field(default_factory=list)  # the sections that matched, best first. None for a whole rule

    @property
    def section(self) -> Section | None:
        return self.parts[0].section if self.parts else None

    @property
    def names(self) -> list[str]:
        """What a conversation has once this is served: see `section_name`."""
        return [section_name(self.note, part.section) for part in self.parts] or [self.note.path]

    def summary(self) -> dict[str, Any]:
        sections = [headings(self.note, part.section) for part in self.parts]
        note = self.note
        return {
            "id": note.id,
            "path": note.path,
            "title": note.title,
            "score": round(self.score, 4),
            "sections": sections,
        }

    def label(self) -> str:
        """Its id, and the headings of its best section."""
        return one_line(" > ".join([self.note.id, *(headings(self.note, self.section) if self.section else [])]), 150)

    def as_text(self, styled: Styled = unstyled) -> str:
        """Two lines in a list of notes."""
        note = self.note
        title = " > ".join([note.title, *(headings(note, self.section) if self.section else [])])
        title = one_line(title, 150) + (" [pending]" if note.status == "pending" else "")
        text = note.text_of(self.parts[0].section)[self.parts[0].start :] if self.parts else note.first_paragraph
        return f"{self.score:.2f}  {styled(title, 'bold')} ({styled(note.path, 'cyan')})\n      {one_line(text, 240)}"

    def explained(self) -> dict[str, Any]:
        return {**self.summary(), "fate": self.fate, "why": self.why}


def section_name(note: Note, section: Section) -> str:
    """`docs/kiln.md#Relay > Reset`, which outlives edits to the text. A note's only section goes by the note's path."""
    if sum(1 for other in note.sections if other.paragraphs) <= 1:
        return note.path
    twins = [other for other in note.sections if other.path == section.path]
    number = f" ({twins.index(section) + 1})" if section != twins[0] else ""
    return f"{note.path}#{' > '.join(headings(note, section))}{number}"
