"""Which sections a block of notes really shows. It is read off the text, so that no ranker marks its own work."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hippo.notes.note import Note
from hippo.text.markdown import Section
from hippo.text.words import printable

_LINE_START = 40  # characters: a line that was cut for the budget still counts


class Shown(NamedTuple):
    note: Note
    sections: list[Section]

    @property
    def headings(self) -> list[str]:
        return [section.heading for section in self.sections]

    def __str__(self) -> str:
        return label(self.note, ", ".join(filter(None, self.headings)))


class Target(NamedTuple):
    """A note that a case names, or some of its sections."""

    note: Note
    heading: str = ""
    sections: Sequence[Section] = ()  # those with that heading

    def __str__(self) -> str:
        return label(self.note, self.heading)

    def is_in(self, shown: Shown) -> bool:
        if shown.note is not self.note:
            return False
        return not self.heading or any(self._covers(own, other) for own in self.sections for other in shown.sections)

    def _covers(self, own: Section, other: Section) -> bool:
        """A heading with no text of its own stands for the sections under it."""
        return own == other or (not self.note.text_of(own) and other.path[: len(own.path)] == own.path)


def label(note: Note, heading: str) -> str:
    return f"{note.path}#{heading}" if heading else note.path


def shown_in(block: str, notes: Sequence[Note]) -> list[Shown]:
    """A note's part of a block starts at a heading that gives its path in brackets."""
    parts: dict[Note, list[str]] = {}
    current = None
    for line in block.split("\n"):
        if line.startswith("#"):
            current = next((note for note in notes if f"({printable(note.path)})" in line), current)
        if current:
            parts.setdefault(current, []).append(line)
    return [
        Shown(note, [section for section in note.sections if _shows(lines, note, section)])
        for note, lines in parts.items()
    ]


def _shows(lines: list[str], note: Note, section: Section) -> bool:
    """Its heading is there, and a line of its own text."""
    heading = printable(section.heading).casefold()
    if heading and not any(heading in line.casefold() for line in _headings(lines)):
        return False
    text = "\n".join(lines)
    own = (line.strip()[:_LINE_START] for line in printable(note.text_of(section)).split("\n"))
    starts = [start for start in own if re.search(r"\w", start) and not start.startswith("```")]
    return any(start in text for start in starts)


def _headings(lines: list[str]) -> list[str]:
    underlined = [line for line, below in zip(lines, lines[1:], strict=False) if below.startswith(("===", "---"))]
    return [line for line in lines if line.lstrip().startswith("#")] + underlined
