"""The notes and sections that a case expects, and whether a block of served notes shows them.

What a block shows is read from its text, and not from the ranker's account of it, so that no ranker scores itself.
"""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from hippo.context.audience import Audience
from hippo.context.pointers import INTRO
from hippo.context.ranked import place_of
from hippo.eval.cases.checks import quoted
from hippo.notes.listing import same_name
from hippo.notes.note import Note
from hippo.system.errors import HippoError, suggest
from hippo.text.markdown import ANCHOR, Section
from hippo.text.words import printable

_LINE_START = 40  # characters: a line that was cut for the budget still counts


class ShownNote(NamedTuple):
    """A served note, with those of its sections that the block shows."""

    note: Note
    sections: list[Section]

    @property
    def headings(self) -> list[str]:
        return [section.heading for section in self.sections]

    def __str__(self) -> str:
        return label(self.note, ", ".join(filter(None, self.headings)))


class ExpectedNote(NamedTuple):
    """A note that a case names, or some of its sections."""

    note: Note
    heading: str = ""
    sections: Sequence[Section] = ()  # those with that heading

    def __str__(self) -> str:
        return label(self.note, self.heading)

    def is_in(self, shown: ShownNote) -> bool:
        if shown.note is not self.note:
            return False
        return not self.heading or any(self._covers(own, other) for own in self.sections for other in shown.sections)

    def _covers(self, own: Section, other: Section) -> bool:
        """Whether showing `other` counts as showing `own`. A heading with no text stands for the sections under it."""
        return own == other or (not self.note.text_of(own) and other.path[: len(own.path)] == own.path)


def label(note: Note, heading: str) -> str:
    return f"{note.path}#{heading}" if heading else note.path


def find_expected(written: str, notes: Sequence[Note], audience: Audience) -> ExpectedNote | None:
    """What `NOTE` or `NOTE#HEADING` names, or None if there is no such note. Either part may hold a `#` itself."""
    cuts = [len(written), *(at for at, character in enumerate(written) if character == "#")]
    for cut in cuts:
        if note := _find_note(written[:cut].strip(), notes, audience):
            heading = written[cut + 1 :].strip()
            return _find_section(note, heading) if heading else ExpectedNote(note)
    return None


def name_of(note: Note, section: Section | None) -> str:
    """How a case names a section: by its heading, or among namesakes by the headings above it too."""
    if section is None:
        return note.path
    has_namesake = sum(other.heading == section.heading for other in note.sections) > 1
    return label(note, " > ".join(section.path) if has_namesake else section.heading)


def _find_note(written: str, notes: Sequence[Note], audience: Audience) -> Note | None:
    """The note with that id, else that path, else either in another letter case. Prefers one the audience may get."""
    path = os.path.normpath(written.replace("\\", "/"))
    found = (
        [note for note in notes if written in note.ids]
        or [note for note in notes if note.path == path]
        or [note for note in notes if same_name(path) in map(same_name, (*note.ids, note.path))]
    )
    return min(found, key=lambda note: (bool(audience.why_barred(note)), not note.servable), default=None)


def _find_section(note: Note, written: str) -> ExpectedNote:
    """The sections with that heading, or failing that its letters and digits, as in an anchor. `A > B` is B under A."""
    written = ANCHOR.sub("", written)
    found = [section for section in note.sections if section.heading == written]
    for wanted in ([written], written.split(" > ")):
        names = [_letters(name) for name in wanted]
        found = found or [s for s in note.sections if [_letters(name) for name in s.path[-len(names) :]] == names]
    if not found:
        hint = suggest(written, [section.heading for section in note.sections])
        raise HippoError(f"{note.path} has no section {quoted(written)}{hint or '; name another, or the note alone'}")
    return ExpectedNote(note, written if " > " in written else found[0].heading, found)


def _letters(heading: str) -> str:
    return "".join(filter(str.isalnum, same_name(heading)))


def shown_in(block: str, notes: Sequence[Note]) -> list[ShownNote]:
    """Those of the notes that a block shows. Each one's part starts at a heading with its path in brackets."""
    parts: dict[Note, list[str]] = {}
    current = None
    for line in split_pointers(block)[0].split("\n"):
        if line.startswith("#"):
            current = next((note for note in notes if f"({printable(note.path)})" in line), current)
        if current:
            parts.setdefault(current, []).append(line)
    return [
        ShownNote(note, [section for section in note.sections if _shows(lines, note, section)])
        for note, lines in parts.items()
    ]


def split_pointers(block: str) -> tuple[str, list[str]]:
    """A block's text before its pointers, and their lines."""
    text, found, rest = block.rpartition(f"\n\n{INTRO}\n")
    return (text, [line for line in rest.split("\n") if line.startswith("- ")]) if found else (block, [])


def pointed_in(block: str, notes: Sequence[Note]) -> list[ShownNote]:
    """The sections whose places a block's pointers give, one for each line."""
    return [
        ShownNote(note, [section])
        for line in split_pointers(block)[1]
        for note in notes
        if f" {printable(note.path)}:" in line
        for section in note.sections
        if section.end > section.start and f" {printable(place_of(note, section))} " in f"{line} "
    ]


def _shows(lines: list[str], note: Note, section: Section) -> bool:
    """Whether the lines hold the section's heading, and a line of its own text."""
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
