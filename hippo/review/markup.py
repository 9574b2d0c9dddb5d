"""Keeping a reStructuredText page whole through a change, as its titles and tables depend on their text's width."""

import re
from collections.abc import Iterator
from itertools import groupby

from hippo.notes.note_files import NoteFile
from hippo.review.anchors import trimmed
from hippo.review.changes import NoteChange, Refusal, Splice
from hippo.text.formats import RST, markup_of

_GRID_BORDER = re.compile(r"^ *\+[-=][-=+]*\+ *$", re.MULTILINE)
_SIMPLE_BORDER = re.compile(r"^ *=+(?: +=+)+ *$", re.MULTILINE)


def fitted(change: NoteChange) -> NoteChange:
    """The change with underlines and table cells fitted to its new text. Raises a Refusal if it breaks the markup."""
    note = change.before
    if markup_of(note.path) != RST:
        return change
    splices: list[Splice] = []
    cores = [trimmed(note, splice) for splice in change.splices]
    for start, found in groupby(cores, lambda splice: note.text.rfind("\n", 0, splice.start) + 1):
        own = list(found)
        line = note.text[start:].partition("\n")[0]
        kind = next((block.kind for block in note.blocks if block.start <= start < block.end), "")
        if kind == "code" or own[-1].end > start + len(line) or any("\n" in splice.text for splice in own):
            splices += own
        elif kind == "heading":
            rules = _rules(note.text, start, line, _rewritten(note.text, start, start + len(line), own))
            splices += own + [new for new in rules if not any(new.start <= old.start <= new.end for old in cores)]
        else:
            splices += _in_cells(note, start, line, own)
    change = NoteChange(note, tuple(sorted(splices)))
    if change.after.faults > note.faults:
        raise Refusal(f"the change would break the markup of {note.path}; make it by hand")
    return change


def why_unfit(changes: list[NoteChange]) -> str:
    """Why some changes would break a page's markup, or "" if they would not."""
    try:
        for change in changes:
            fitted(change)
    except Refusal as refusal:
        return str(refusal)
    return ""


def _rules(text: str, start: int, title: str, new_title: str) -> Iterator[Splice]:
    """Yield a title's underline and overline at their new length. One that was drawn longer stays, if it still fits."""
    below = start + len(title) + 1
    rule = text[below:].partition("\n")[0].rstrip()
    inset = len(title) - len(title.lstrip())
    needed = _width(new_title.rstrip()) + inset
    length = needed if len(rule) == _width(title.rstrip()) + inset else max(needed, len(rule))
    above = text.rfind("\n", 0, max(start - 1, 0)) + 1
    for at in (above, below):
        if text[at:].partition("\n")[0].rstrip() == rule and length != len(rule):
            yield Splice(at, at + len(rule), rule[:1] * length)


def _in_cells(note: NoteFile, start: int, line: str, splices: list[Splice]) -> list[Splice]:
    """A line's splices, with those in a table's cell joined into one that keeps the cell's width."""
    found: list[Splice] = []
    rest = splices
    for edge, gap in _cell_ends(note.text, start, line):
        own = [splice for splice in rest if splice.start < start + edge]
        rest = rest[len(own) :]
        if not own:
            continue
        end = start + min(edge, len(line))
        if own[-1].end > end:  # it spans cells, so its writer has laid them out
            return splices
        first = own[0].start
        words = _rewritten(note.text, first, end, own).rstrip(" ")
        room = _width(note.text[first:end]) + start + edge - end - _width(words)
        if room < gap:
            raise Refusal(f"a table's cell in {note.path} has no room for the new text; widen it, or edit it by hand")
        found.append(Splice(first, end, words + " " * room * (edge < len(line))))
    return found + rest


def _cell_ends(text: str, start: int, line: str) -> list[tuple[int, int]]:
    """Where each cell of a table's line ends, and how many spaces it must end in. Any other line has none.

    The last column of a table that is drawn with `=` alone has no end.
    """
    if line.lstrip().startswith("|") and (borders := _GRID_BORDER.findall(text[:start].rpartition("\n\n")[2])):
        corners = {corner.start() for border in borders for corner in re.finditer(r"\+", border)}
        return [(bar.start(), 0) for bar in re.finditer(r"\|", line) if _width(line[: bar.start()]) in corners]
    above = list(_SIMPLE_BORDER.finditer(text, 0, start))
    if not above or not text[above[-1].end() + 1 :].partition("\n")[0].strip():  # an empty line follows a table's end
        return []
    offsets = {_width(line[:at]): at for at in range(len(line))}
    beyond = len(line) - _width(line)
    gaps = re.finditer(r"(?<==) +(?==)", above[-1][0])
    return [(offsets.get(gap.end(), gap.end() + beyond), len(gap[0])) for gap in gaps]


def _rewritten(text: str, start: int, end: int, splices: list[Splice]) -> str:
    """A stretch of a text, with the splices inside it made."""
    stretch = text[start:end]
    for first, last, new in reversed(splices):
        stretch = stretch[: first - start] + new + stretch[last - start :]
    return stretch


def _width(text: str) -> int:
    """The columns that a text takes. A Chinese character takes two."""
    from docutils.utils import column_width  # imported late, as docutils is slow to load

    return int(column_width(text))
