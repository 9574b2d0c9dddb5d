"""Tying a waiting change to its place in a note, so that it lands there or nowhere however the note is edited."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from os.path import commonprefix

from hippo.notes.claims import claim_spans
from hippo.notes.note_files import NoteFile
from hippo.review.changes import NoteChange, Refusal, Splice
from hippo.text.digests import digest
from hippo.text.markdown import Span
from hippo.text.words import is_unspaced

TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
# One word, name or figure: `glaze-tools`, `HOLD_MINUTES`, `1,500.25`, `10-20`. In `20-minute` the figure stands alone.
_WHOLE = re.compile(r"[^\W_](?:_*[^\W_]|(?<=\d)[.,:-]\d|(?<!\d)-[^\W_])*")


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether a span cuts through no word, name or figure. Scripts that use no spaces may be cut anywhere."""

    def cuts(at: int) -> bool:
        first = max(at - 40, 0)
        inside = any(word.start() < at < word.end() for word in _WHOLE.finditer(text, first, at + 40))
        return inside and not (is_unspaced(text[at - 1]) or is_unspaced(text[at]))

    return not (cuts(start) or cuts(end))


def whole_matches(pattern: str, text: str, start: int = 0, flags: int = 0) -> Iterator[Span]:
    """Yield each place where a pattern matches in whole words, also where two overlap."""
    places = (found.span(1) for found in re.compile(f"(?=({pattern}))", flags).finditer(text, start))
    return (place for place in places if is_whole(text, *place))


def claims_around(note: NoteFile, start: int, end: int) -> Span:
    """A span widened to the whole sentences, table rows and lines of code that it touches."""
    near = [block for block in note.blocks if block.start <= end and start <= block.end]
    spans = [span for block in near for span in claim_spans(note.text, block)]
    touched = [span for span in spans if span[0] < end and start < span[1]]
    touched = touched or sorted(spans, key=lambda span: max(span[0] - end, start - span[1]))[:1]
    return (min(touched[0][0], start), max(touched[-1][1], end)) if touched else (start, end)


def _surroundings(note: NoteFile, start: int, end: int) -> list[str]:
    """Hashes of a span's headings with what stands around it: in its sentence, in its section, and in the note."""
    section = [each for each in note.sections if each.start <= start][-1]
    reaches = (claims_around(note, start, end), (section.start, section.end), (0, len(note.text)))
    sides = ((note.text[first:start], note.text[end:last]) for first, last in reaches)
    return [digest(*section.path, *(" ".join(side.split()) for side in pair)) for pair in sides]


def _places(note: NoteFile, text: str) -> dict[int, list[str]]:
    """The surroundings of each place where a text stands. They are kept, as a rename asks once for every place."""
    known = _known_places(note.path, note.text)
    if text not in known:
        spans = whole_matches(re.escape(text), note.text, note.body_start)
        known[text] = {start: _surroundings(note, start, end) for start, end in spans}
    return known[text]


@lru_cache(maxsize=8)
def _known_places(path: str, whole: str) -> dict[str, dict[int, list[str]]]:
    return {}


def anchors_of(note: NoteFile, start: int, end: int) -> list[str]:
    """Hashes by which to find a span again. One that a twin shares is left out, as it could lead to the twin."""
    twins = [hashes for at, hashes in _places(note, note.text[start:end]).items() if at != start]
    return [each for each in _surroundings(note, start, end) if not any(each in hashes for hashes in twins)]


def anchored(note: NoteFile, text: str, anchors: Sequence[str]) -> int:
    """Where an anchored text stands now. Raises a Refusal unless it is in the same sentence under the same headings."""
    places = _places(note, text)
    for anchor in reversed(anchors):
        if found := [start for start, hashes in places.items() if anchor in hashes]:
            return only_place(note, found)
    raise edited_since(note)


def is_section_unedited(note: NoteFile, splice: Splice, anchors: Sequence[str]) -> bool:
    """Whether the whole section around an anchored splice is as it was, and not just its sentence."""
    return any(each in anchors for each in _surroundings(note, splice.start, splice.end)[1:])


def edited_since(note: NoteFile) -> Refusal:
    return Refusal(f"the text to replace in {note.path} has been edited since")


def only_place(note: NoteFile, starts: Sequence[int]) -> int:
    """The one place that fits. Raises a Refusal if there is none, or no telling which is meant."""
    if len(starts) != 1:
        raise edited_since(note)
    return starts[0]


def trimmed(note: NoteFile, splice: Splice) -> Splice:
    """A splice without the words at either end that it leaves as they are."""
    was = TOKEN.findall(note.text[splice.start : splice.end])
    now = TOKEN.findall(splice.text)
    head = len(commonprefix([was, now]))
    tail = len(commonprefix([was[head:][::-1], now[head:][::-1]]))
    start = splice.start + len("".join(was[:head]))
    end = splice.end - len("".join(was[len(was) - tail :]))
    return Splice(start, end, "".join(now[head : len(now) - tail]))


def collide(note: NoteFile, first: Splice, second: Splice) -> bool:
    """Whether two splices of a note change the same words, or insert at the same place."""
    ours = trimmed(note, first)
    theirs = trimmed(note, second)
    return ours.start == theirs.start or (ours.start < theirs.end and theirs.start < ours.end)


def carried(splice: Splice, change: NoteChange) -> Splice | None:
    """A splice of a note as it reads once another change is made to that note. None if the two collide."""
    note = change.before
    if any(collide(note, splice, other) for other in change.splices):
        return None
    others = [trimmed(note, other) for other in change.splices]

    def moved(at: int, *, is_end: bool) -> int:
        """An offset in the new text. One within replaced words goes to their edge, so as to take them in whole."""
        at = next((end if is_end else start for start, end, _ in others if start < at < end), at)
        passed = [other for other in others if other.end <= at and not (is_end and other.start == at)]
        return at + sum(len(text) - (end - start) for start, end, text in passed)

    core = trimmed(note, splice)
    first = moved(core.start, is_end=False)
    last = first + core.end - core.start
    start = min(moved(splice.start, is_end=False), first)
    end = max(moved(splice.end, is_end=True), last)
    text = change.after.text
    return Splice(start, end, text[start:first] + core.text + text[last:end])
