"""Preparing a note for ranking: choosing its non-empty sections, and cutting them into chunks to encode."""

import re
from typing import NamedTuple

from hippo.notes.library import labels
from hippo.notes.note import Note
from hippo.system.light import late_pattern
from hippo.text.markdown import Section
from hippo.text.spans import spans

CHUNK_CHARS = 600
MAX_CHUNKS = 400  # of one note; the rest of it is matched by words
_MARKUP = late_pattern(r"<!--.*?-->|\[?!\[[^\]\n]*\]\([^)\n]*\)(?:\]\([^)\n]*\))?", re.DOTALL)  # comments and badges
_ASIDE = late_pattern(
    r"[\W\d]*(?:status|references?|related\b.*|see also|links|(?:table of )?contents|further reading|sources"
    r"|key files|original prompt|changelog|revision history)\W*",
    re.I,
)


class Chunk(NamedTuple):
    section: int  # its place in the note's sections
    start: int  # in that section's text
    text: str  # with the title and headings before it, which say what it is about


def headings(note: Note, section: Section) -> list[str]:
    """The section's heading and those above it, less the note's title."""
    return [heading for heading in section.path if heading and heading.lower() != note.title.lower()]


def is_aside(section: Section) -> bool:
    """Whether a section only points elsewhere or keeps records, as References and Status do."""
    return len(section.path) > 1 and _ASIDE.fullmatch(section.heading) is not None


def sections_with_text(note: Note) -> dict[int, Section]:
    """The non-empty sections by their index in the note, or just the last section if all are empty."""
    found = {at: part for at, part in enumerate(note.sections) if _says_something(note.text_of(part))}
    return found or {len(note.sections) - 1: note.sections[-1]}


def chunks(note: Note) -> list[Chunk]:
    """The pieces of a note that are encoded."""
    found: list[Chunk] = []
    for at, section in sections_with_text(note).items():
        text = note.text_of(section)
        for start, end in list(spans(text, prose=True, size=CHUNK_CHARS)) or [(0, 0)]:
            about = [note.title, *headings(note, section), *([] if found else labels(note))]
            found.append(Chunk(at, start, ". ".join([*about, text[start:end].strip()])))
    return found[:MAX_CHUNKS]


def _says_something(text: str) -> bool:
    return len(text) > CHUNK_CHARS or any(map(str.isalnum, _MARKUP.sub("", text)))
