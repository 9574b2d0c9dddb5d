"""The parts that a dream takes a note in: its sections, and pieces of any section too long for a prompt."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from hippo.llm.prompts import count_tokens
from hippo.notes.note_files import NoteFile
from hippo.text.digests import digest
from hippo.text.markdown import Span, sections

PROMPT_SHARE = 8  # a part takes at most this part of a prompt, which leaves the rest for evidence


@dataclass(frozen=True)
class DreamSection:
    note: str
    number: int
    headings: tuple[str, ...]  # those that it stands under, and then its own
    start: int
    end: int
    text: str = field(compare=False)

    @cached_property
    def key(self) -> str:
        return digest(self.note, self.text.strip())

    @property
    def tokens(self) -> int:
        return count_tokens(self.text)

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end


def sections_of(note: NoteFile, prompt_tokens: int) -> list[DreamSection]:
    """They cover the whole body. A heading with no text of its own goes with the next section."""
    body, parts = note.text[note.body_start :], list[DreamSection]()
    start = 0
    for section in sections(body):
        if not section.paragraphs and section.end < len(body):
            continue
        breaks = [first for first, _ in section.paragraphs[1:]]
        for first, last in _pieces(body, start, [*breaks, section.end], prompt_tokens // PROMPT_SHARE):
            span = note.body_start + first, note.body_start + last
            parts.append(DreamSection(note.path, len(parts), section.path, *span, body[first:last]))
        start = section.end
    return parts


def section_at(note: NoteFile, offset: int, prompt_tokens: int) -> DreamSection:
    parts = sections_of(note, prompt_tokens)
    return next((part for part in parts if part.holds(offset)), parts[-1])


def _pieces(text: str, start: int, breaks: list[int], limit: int) -> Iterator[Span]:
    """Cut between paragraphs where that is enough, else between lines."""
    stops: list[int] = []
    for first, last in zip([start, *breaks], breaks, strict=False):
        if count_tokens(text[first:last]) > limit:
            stops += [at + 1 for at in range(first, last - 1) if text[at] == "\n"]
        stops.append(last)
    size, previous = 0, start
    for stop in stops:
        more = count_tokens(text[previous:stop])
        if size and size + more > limit:
            yield start, previous
            start, size = previous, 0
        size, previous = size + more, stop
    yield start, previous
