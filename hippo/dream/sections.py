"""Dividing a note into the sections that a dream checks one by one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from hippo.llm.prompts import count_tokens
from hippo.notes.note_files import NoteFile
from hippo.text.digests import digest
from hippo.text.markdown import Span

PROMPT_SHARE = 8  # a section fills at most an eighth of a prompt, which leaves the rest for evidence


@dataclass(frozen=True)
class DreamSection:
    """A section of a note, or a piece of one that is too long for a prompt."""

    note: str
    number: int
    headings: tuple[str, ...]  # those that it stands under, and then its own
    start: int
    end: int
    text: str = field(compare=False)

    @cached_property
    def key(self) -> str:
        """A hash that stays the same until the section is edited."""
        return digest(self.note, self.text.strip())

    @property
    def tokens(self) -> int:
        return count_tokens(self.text)

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end


def sections_of(note: NoteFile, prompt_tokens: int) -> list[DreamSection]:
    """Sections that cover a note's whole body. A heading with no text of its own goes with the next one."""
    sections = list[DreamSection]()
    start = note.body_start
    for headed in note.sections:
        if not headed.paragraphs and headed.end < len(note.text):
            continue
        breaks = [first for first, _ in headed.paragraphs[1:]]
        for first, last in _pieces(note.text, start, [*breaks, headed.end], prompt_tokens // PROMPT_SHARE):
            sections.append(DreamSection(note.path, len(sections), headed.path, first, last, note.text[first:last]))
        start = headed.end
    return sections


def _pieces(text: str, start: int, breaks: list[int], limit: int) -> Iterator[Span]:
    """Yield spans of at most `limit` tokens, cut between paragraphs where that is enough, and else between lines."""
    stops: list[int] = []
    for first, last in zip([start, *breaks], breaks, strict=False):
        if count_tokens(text[first:last]) > limit:
            stops += [at + 1 for at in range(first, last - 1) if text[at] == "\n"]
        stops.append(last)
    size = 0
    previous = start
    for stop in stops:
        more = count_tokens(text[previous:stop])
        if size and size + more > limit:
            yield start, previous
            start = previous
            size = 0
        size = size + more
        previous = stop
    yield start, previous
