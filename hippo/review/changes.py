"""A change to one note, worked out but not yet written."""

from dataclasses import dataclass
from difflib import unified_diff
from functools import cached_property
from typing import NamedTuple

from hippo.errors import HippoError
from hippo.notes.note_files import NoteFile


class Refusal(HippoError):
    """Why one proposal or change goes no further."""


class Splice(NamedTuple):
    """New text for a span of a note's text. Where the span is empty, it is an insertion."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Change:
    before: NoteFile
    splices: tuple[Splice, ...]  # in order, and apart from each other

    @cached_property
    def after(self) -> NoteFile:
        note = self.before
        try:
            for start, end, text in reversed(self.splices):
                note = note.spliced(start, end, self.before.in_own_lines(text))
        except UnicodeEncodeError:
            raise Refusal(f"`new` cannot be written in the note's encoding, {note.encoding}") from None
        return note

    @property
    def diff(self) -> str:
        was, now = (note.text.removesuffix("\n").split("\n") if note.text else [] for note in (self.before, self.after))
        return "\n".join(unified_diff(was, now, self.before.path, self.before.path, n=1, lineterm=""))


def appending(note: NoteFile, text: str) -> Change:
    """Text as a block of its own at the end of a note, or as the whole of a new one."""
    gap = ""
    if note.text.strip() and not note.text.endswith("\n\n"):
        gap = "\n" if note.text.endswith("\n") else "\n\n"
    return Change(note, (Splice(len(note.text), len(note.text), f"{gap}{text.strip()}\n"),))
