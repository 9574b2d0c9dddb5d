"""From a proposal's `old` and `new` to one small edit of a note, or a refusal."""

import re
from dataclasses import dataclass
from os.path import commonprefix

from hippo.dream.claims import claim_spans, digest
from hippo.dream.editing.changes import Change, Refusal, Splice
from hippo.dream.editing.note_files import NoteFile, plain_lines
from hippo.text.markdown import Block, Span, blocks
from hippo.text.values import loosely, numbers, stated

MAX_EDIT_CHARS = 400  # taken out, and put in
MAX_QUOTED_CHARS = 2000  # of `old` and `new`, with the unchanged words that they repeat
_QUOTES = "'\"‘’“”`"
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\U000e0000-\U000e007f]")


@dataclass(frozen=True)
class Edit:
    before: NoteFile
    after: NoteFile
    block: Block
    start: int  # of the words that change, in both texts
    end: int  # in the text before
    quoted: Span  # where `old` stands, in the text before
    claim: Span  # the whole sentences around them, in the text before

    @property
    def growth(self) -> int:
        return len(self.after.text) - len(self.before.text)

    @property
    def removed(self) -> str:
        return self.before.text[self.start : self.end]

    @property
    def added(self) -> str:
        return self.after.text[self.start : self.end + self.growth]

    @property
    def old_claim(self) -> str:
        return self.before.text[self.claim[0] : self.claim[1]]

    @property
    def new_claim(self) -> str:
        return self.after.text[self.claim[0] : self.claim[1] + self.growth]

    @property
    def marks(self) -> set[str]:
        """What tells the same change when it comes again: its words, or in other words the values that it swaps."""
        old, new = stated(self.old_claim), stated(self.new_claim)
        marks = {digest(self.before.path, loosely(self.removed), loosely(self.added))}
        if figures := sorted(numbers(self.new_claim).keys() - old) or sorted(new - old):
            marks.add(digest(self.before.path, *sorted(old - new), "->", *figures))
        return marks

    @property
    def change(self) -> Change:
        return Change(self.before, (Splice(self.start, self.end, self.added),))

    @property
    def as_quoted(self) -> Change:
        """The same change with the words around it that tell its place, for an item that waits."""
        start, end = self.quoted
        return Change(self.before, (Splice(start, end, self.after.text[start : end + self.growth]),))


def plan_edit(note: NoteFile, old: str, new: str) -> Edit:
    old, new = plain_lines(old).strip(), plain_lines(new).strip()
    if not old:
        raise Refusal("`old` is empty")
    if max(len(old), len(new)) > MAX_QUOTED_CHARS:
        raise Refusal(f"`old` or `new` is longer than {MAX_QUOTED_CHARS:,} characters")
    start, end = quoted = _anchor(note, old)
    before = blocks(note.text, note.body_start)
    block = next((block for block in before if block.start <= start and end <= block.end), None)
    if block is None:
        raise Refusal("`old` does not stay within one paragraph, list item or table row")
    head, tail, added = _difference(note.text[start:end], new)
    start, end = start + head, end - tail
    if start == end and not added:
        raise Refusal("`new` changes nothing")
    if max(end - start, len(added)) > MAX_EDIT_CHARS:
        raise Refusal(f"the edit is longer than {MAX_EDIT_CHARS} characters")
    if _UNSEEN.search(added):
        raise Refusal("`new` holds control characters")
    after = Change(note, (Splice(start, end, added),)).after
    kinds = [block.kind for block in blocks(after.text, after.body_start)]
    cells = block.kind != "row" or note.text.count("|", start, end) == added.count("|")
    same_shape = cells and "\n\n" not in added and after.body_start == note.body_start
    if not same_shape or kinds != [block.kind for block in before]:
        raise Refusal("the edit adds, removes or reshapes a paragraph, list item or table row")
    spans = claim_spans(note.text, block)
    touched = [span for span in spans if span[0] < end and start < span[1]]
    touched = touched or [min(spans, key=lambda span: max(span[0] - end, start - span[1]))]
    return Edit(note, after, block, start, end, quoted, (min(touched[0][0], start), max(touched[-1][1], end)))


def _anchor(note: NoteFile, old: str) -> Span:
    """Where `old` stands: as written, or else with other spacing or quotes."""
    loose = "".join(
        r"\s*" if token.isspace() else f"[{_QUOTES}]" if token in _QUOTES else re.escape(token)
        for token in _TOKEN.findall(old)
    )
    for pattern in map(re.compile, (re.escape(old), loose)):
        if found := pattern.search(note.text, note.body_start):
            if pattern.search(note.text, found.start() + 1):
                raise Refusal("`old` occurs more than once in the note")
            return found.span()
    if old in note.text:
        raise Refusal("`old` lies in the frontmatter")
    raise Refusal("`old` is not in the note")


def _difference(old: str, new: str) -> tuple[int, int, str]:
    """How many characters stay at each end of `old`, and what goes between. The note's wrapping and quotes stay."""
    was, now = _TOKEN.findall(old), _TOKEN.findall(new)
    left, right = ([" " if t.isspace() else "'" if t in _QUOTES[:-1] else t for t in side] for side in (was, now))
    head = len(commonprefix([left, right]))
    tail = len(commonprefix([left[head:][::-1], right[head:][::-1]]))
    return len("".join(was[:head])), len("".join(was[len(was) - tail :])), "".join(now[head : len(now) - tail])
