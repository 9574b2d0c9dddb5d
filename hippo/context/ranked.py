"""A note's place in a ranking, and what became of it."""

from dataclasses import dataclass
from typing import Any

from hippo.notes.note import Note
from hippo.text.markdown import Section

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

    def explained(self) -> dict[str, Any]:
        return {**self.summary(), "fate": self.fate, "why": self.why}
