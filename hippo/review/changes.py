"""A change to a note, worked out but not yet written, and the anchors that find it again after later edits."""

from dataclasses import dataclass
from difflib import unified_diff
from functools import cached_property
from typing import NamedTuple

from hippo.notes.note_files import NoteFile
from hippo.system.errors import HippoError
from hippo.text.digests import digest
from hippo.text.words import plain_lines


class Refusal(HippoError):
    """Raised to drop one proposal or change. The message says why."""


class Splice(NamedTuple):
    """New text for a span of a note's text. Where the span is empty, it is an insertion."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class NoteChange:
    """A note as it is, and the spans of it to replace."""

    before: NoteFile
    splices: tuple[Splice, ...]  # in order, and apart from each other

    @cached_property
    def after(self) -> NoteFile:
        """The note with the change made. Raises a Refusal if its encoding cannot hold the new text."""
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


def appending(note: NoteFile, text: str) -> NoteChange:
    """The change that adds a block of text at the end of a note, or fills an empty one."""
    gap = ""
    if note.text.strip() and not note.text.endswith("\n\n"):
        gap = "\n" if note.text.endswith("\n") else "\n\n"
    return NoteChange(note, (Splice(len(note.text), len(note.text), f"{gap}{text.strip()}\n"),))


# Characters of context (before, after) for each anchor, from the most specific to the likeliest to survive later edits.
_MARGINS = ((80, 80), (24, 2), (2, 24), (1, 1))
_REACHES = (160, 320, 640, 1280, 2560)


@dataclass
class Anchor:
    """A hash of inserted text and its context, to find it again. Being a hash, `hippo forget` need not clear it."""

    lead: int  # characters before the new words
    length: int
    hash: str


@dataclass
class ChangedSpan:
    """What a receipt keeps of one replaced span, to undo it."""

    removed: str  # as written, with the note's own line ends
    added_length: int
    anchors: list[Anchor]  # the whole note, then the new words with less and less text around them


def changed_spans(change: NoteChange) -> list[ChangedSpan]:
    text = _padded(change.after.text)
    spans = []
    growth = 0
    for start, end, added in change.splices:
        length = len(plain_lines(added))
        first = start + growth + 1
        spans.append(
            ChangedSpan(change.before.written_between(start, end), length, _anchors(text, first, first + length))
        )
        growth += length - (end - start)
    return spans


def locate(span: ChangedSpan, note: NoteFile) -> int:
    """The current offset of the text that a change inserted. Raises a Refusal if it is gone or ambiguous."""
    text = _padded(note.text)
    for number, anchor in enumerate(span.anchors):
        starts = range(len(text) - anchor.length + 1) if number else [0]
        found = [start for start in starts if digest(text[start : start + anchor.length]) == anchor.hash]
        if len(found) == 1:
            return found[0] + anchor.lead - 1
        if found:
            break
    raise Refusal("the changed text has been edited since")


def _anchors(text: str, start: int, end: int) -> list[Anchor]:
    # Short text could match anywhere, so the one-character margin is used only for long insertions.
    margins = _MARGINS if end - start >= 24 else _MARGINS[:-1]

    def unique(lead: int, tail: int) -> Anchor | None:
        first = max(start - lead, 0)
        around = text[first : end + tail]
        return Anchor(start - first, len(around), digest(around)) if text.find(around) == text.rfind(around) else None

    near = [unique(lead, tail) for lead, tail in margins]
    if not any(near):  # the passage is repeated, so reach out on each side to what tells it from its twin
        before = next(filter(None, (unique(reach, 2) for reach in _REACHES)), None)
        after = next(filter(None, (unique(2, reach) for reach in _REACHES)), None)
        near = [before, after]
    return [anchor for anchor in (unique(len(text), len(text)), *near) if anchor]


def _padded(text: str) -> str:
    """The text with a line break at each end, so that words at its edge have something around them too."""
    return f"\n{text}\n"
