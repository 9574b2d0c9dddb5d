"""A note's place in a ranking, and what became of it."""

from dataclasses import dataclass
from typing import Any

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


@dataclass
class Ranked:
    note: Note
    score: float
    why: str
    fate: str = SERVED
    section: Section | None = None  # the part that matched a task

    def summary(self) -> dict[str, Any]:
        return {"id": self.note.id, "path": self.note.path, "title": self.note.title, "score": round(self.score, 4)}

    def as_text(self, styled: Styled = unstyled) -> str:
        """Two lines in a list of notes."""
        note = self.note
        title = one_line(note.title, 150) + (" [pending]" if note.status == "pending" else "")
        text = one_line(note.text_of(self.section) if self.section else note.first_paragraph, 240)
        return f"{self.score:.2f}  {styled(title, 'bold')} ({styled(note.path, 'cyan')})\n      {text}"

    def explained(self) -> dict[str, Any]:
        return {**self.summary(), "fate": self.fate, "why": self.why}
