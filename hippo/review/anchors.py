"""Finding changed words again after later edits. They are known only by hashes, so `hippo forget` can erase them."""

from dataclasses import dataclass

from hippo.notes.note_files import NoteFile
from hippo.review.changes import Change, Refusal
from hippo.text.digests import digest
from hippo.text.words import plain_lines

# Characters kept before and after the new words, from the surest anchor to the one that most edits leave alone.
_MARGINS = ((80, 80), (24, 2), (2, 24), (1, 1))


@dataclass
class Anchor:
    lead: int  # characters before the new words
    length: int
    hash: str


@dataclass
class Place:
    removed: str  # as written, with the note's own line ends
    added_length: int
    anchors: list[Anchor]  # the whole note, then the new words with less and less text around them


def places_of(change: Change) -> list[Place]:
    text = _padded(change.after.text)
    places, growth = [], 0
    for start, end, added in change.splices:
        length = len(plain_lines(added))
        first = start + growth + 1
        places.append(Place(change.before.written_between(start, end), length, _anchors(text, first, first + length)))
        growth += length - (end - start)
    return places


def locate(place: Place, note: NoteFile) -> int:
    """Where the new words stand now, if that is beyond doubt."""
    text = _padded(note.text)
    for number, anchor in enumerate(place.anchors):
        starts = range(len(text) - anchor.length + 1) if number else [0]
        found = [start for start in starts if digest(text[start : start + anchor.length]) == anchor.hash]
        if len(found) == 1:
            return found[0] + anchor.lead - 1
        if found:
            break
    raise Refusal("the changed text has been edited since")


def _anchors(text: str, start: int, end: int) -> list[Anchor]:
    # A few characters could turn up anywhere, so only long new words may stand with next to no margin.
    margins = _MARGINS if end - start >= 24 else _MARGINS[:-1]
    anchors = []
    for first, last in ((0, len(text)), *((max(start - lead, 0), end + tail) for lead, tail in margins)):
        around = text[first:last]
        if text.find(around) == text.rfind(around):
            anchors.append(Anchor(start - first, len(around), digest(around)))
    return anchors


def _padded(text: str) -> str:
    """With a line break at each end, so that words at the edge have something around them too."""
    return f"\n{text}\n"
