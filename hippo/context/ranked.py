"""A note's place in a ranking, how likely it must be to help before it is served, and what became of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hippo.notes.chunks import headings
from hippo.notes.note import Note
from hippo.settings.config import EAGERNESS
from hippo.system.light import dataclass, field
from hippo.text.markdown import Section
from hippo.text.words import Styled, one_line, unstyled

SERVED = "served"
OVER_BUDGET = "over budget"
BELOW_FLOOR = "cut by the floor"
TOO_LOW = "ranked too low"
OUT_OF_SCOPE = "out of scope"
NEVER_FOUND = "never found"
ALREADY_SERVED = "already served"

# The least chance of helping at which a hook serves a section, by `prompt_hook` setting. Over 1 means never.
FLOORS = dict(zip(EAGERNESS, (1.01, 0.75, 0.5, 0.3), strict=True))
ASKED_FLOOR = 0.55  # the same for `hippo context` and the MCP tools
_POINTER_POWER = 2.4  # a pointer needs 19% where text needs 50%
_SELF_CONTAINED_CHARS = 60


class SectionSpot(NamedTuple):
    """A section to show, and the place to show it from if it must be cut."""

    section: Section
    start: int = 0  # of the match, in the section's text


class Pointer(NamedTuple):
    """A section that a hook may name without giving its text, with the chance that it helps."""

    note: Note
    spot: SectionSpot
    score: float

    @property
    def name(self) -> str:
        return section_name(self.note, self.spot.section)

    @property
    def place(self) -> str:
        return place_of(self.note, self.spot.section)

    def summary(self) -> dict[str, Any]:
        section = self.spot.section
        where = {"path": self.note.path, "line": first_line(self.note, section)}
        return {**where, "section": headings(self.note, section), "score": round(self.score, 4)}


@dataclass
class Ranked:
    """A note with its score, whether it is served, and the reason in words."""

    note: Note
    score: float
    why: str
    fate: str = SERVED
    parts: list[SectionSpot] = field(default_factory=list)  # best first; empty for a whole rule
    pointers: list[Pointer] = field(default_factory=list)  # its sections that a hook might point to

    @property
    def section(self) -> Section | None:
        return self.parts[0].section if self.parts else None

    @property
    def names(self) -> list[str]:
        """The names under which a session's record keeps this once it is served."""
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
    """A name that survives edits, such as `docs/kiln.md#Relay > Reset`. For a note's only section, the note's path."""
    if sum(1 for other in note.sections if other.paragraphs) <= 1:
        return note.path
    twins = [other for other in note.sections if other.path == section.path]
    number = f" ({twins.index(section) + 1})" if section != twins[0] else ""
    return f"{note.path}#{' > '.join(headings(note, section))}{number}"


def line_of(note: Note, at: int) -> int:
    """The line of a note's file that holds a place in its body."""
    return note.first_line + note.body.count("\n", 0, at)


def first_line(note: Note, section: Section) -> int:
    """The line of a section's heading, or of its first words if it has none."""
    return line_of(note, section.paragraphs[0][0] if section.paragraphs and not section.level else section.start)


def place_of(note: Note, section: Section) -> str:
    return f"{note.path}:{first_line(note, section)}"


def wording(note: Note, section: Section) -> str:
    """What identical sections share. A few words, such as "Off by default.", mean something else under each heading."""
    text = " ".join(note.text_of(section).split())
    return text if len(text) >= _SELF_CONTAINED_CHARS else "\n".join([note.title, *section.path, text])


def pointer_mark(name: str) -> str:
    """How a session's record says that the conversation has a pointer to a section, which is not to have its text."""
    return f"pointer to {name}"


def pointer_floor(floor: float) -> float:
    """The least chance for a pointer, where text needs `floor`. A wrong one costs little, but never is still never."""
    return float(floor**_POINTER_POWER)


class Unasked(NamedTuple):
    """The extra fields of a hook's request. A hook serves notes that nobody asked for, so it needs more evidence."""

    floor: float
    session: str = ""  # this conversation, whose prompts `habits.past_prompts` leaves out
    earlier: str = ""  # the conversation's prompt before this one
    edited: Sequence[str] = ()  # sections that name these files may be served; files that were only read do not count
    reply: str = ""  # the end of what the agent last said, which a terse prompt answers


def too_unlikely(chance: float, floor: float) -> str:
    """The reason given for a section that is below the floor."""
    needed = f"{floor:.0%} is needed" if floor <= 1 else "prompt_hook is silent"
    return f"it is {chance:.0%} likely to help, and {needed}"
