"""The text that stands for a note in a block: its title and path, then its sections under their headings."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hippo.context.ranked import Part
from hippo.notes.chunks import CHUNK_CHARS, headings
from hippo.notes.note import Note
from hippo.text.spans import end_of
from hippo.text.words import printable

CUT = "[…]"
_SHORT_CHARS = 300
_FENCE = re.compile(r"^ *(?:```|~~~)", re.MULTILINE)


class Room(NamedTuple):
    """In characters, for a note's best section and for each further one."""

    best: int
    further: int


ASKED = Room(4000, 1500)
UNASKED = Room(1400, 600)


def short_form(note: Note, parts: Sequence[Part] = ()) -> str:
    """For a tight budget: a little of the best section, or a rule's first paragraph."""
    return _form(note, _section(note, parts[0], _SHORT_CHARS) if parts else note.first_paragraph)


def long_form(note: Note, parts: Sequence[Part] = (), room: Room = ASKED) -> str:
    """The sections in the note's own order, or a whole rule."""
    if not parts:
        return _form(note, note.content)
    in_order = sorted(parts, key=lambda part: part.section.start)
    texts = [_section(note, part, room.best if part is parts[0] else room.further) for part in in_order]
    return _form(note, "\n\n".join(texts))


def _form(note: Note, text: str) -> str:
    pending = " [pending]" if note.status == "pending" else ""
    return printable(f"## {note.title}{pending} ({note.path})\n{text}".strip())


def _section(note: Note, part: Part, size: int) -> str:
    path, text = headings(note, part.section), _excerpt(note, part, size)
    return f"### {' > '.join(path)}\n{text}" if path else text


def _excerpt(note: Note, part: Part, size: int) -> str:
    """A long section is cut to the stretch that matched, and says where the rest is."""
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
    first, last = (note.first_line + note.body.count("\n", 0, at) for at in (section.start, section.paragraphs[-1][1]))
    return "\n".join([*lines, f"{CUT} The whole section: {note.path}, lines {first} to {last}."])


def in_fence(text: str, at: int) -> bool:
    return len(_FENCE.findall(text, 0, at)) % 2 == 1
