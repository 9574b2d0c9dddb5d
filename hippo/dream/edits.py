"""Turning a proposal's `old` and `new` text into one edit of a note, or refusing it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from os.path import commonprefix

from hippo.notes.note_files import NoteFile
from hippo.review.anchors import TOKEN, claims_around, whole_matches
from hippo.review.changes import NoteChange, Refusal, Splice
from hippo.review.markup import fitted, why_unfit
from hippo.text.digests import digest
from hippo.text.markdown import Block, Span
from hippo.text.phrases import loosely
from hippo.text.values import numbers, stated
from hippo.text.words import plain_lines

MAX_EDIT_CHARS = 400  # the most that an edit may remove, or insert, without a person's approval
MAX_QUOTED_CHARS = 10_000  # of `old` and `new`, with the unchanged words that they repeat
_RESHAPES = "the edit adds, removes or reshapes a paragraph, list item or table row"
_QUOTES = "'\"‘’“”`"
_QUOTATION_MARK = re.compile(r"(?<!\w)['\"‘’“”]|['\"‘’“”](?!\w)")  # no apostrophe, as in "don't"
_MARKER = re.compile(r"[\s>]*(?:[-*+]|\d+[.)])?\s*")
_OPENS_LINE = re.compile(r"[-*+]\s|\d+[.)]\s|[|>#]|```|~~~")  # a line that is no mere wrapping of the one before
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\U000e0000-\U000e007f]")


@dataclass(frozen=True)
class Edit:
    """A proposal, placed in its note and cut down to the words that really change."""

    before: NoteFile
    after: NoteFile
    block: Block
    start: int  # the offset of the changed words, which is the same before and after the edit
    end: int  # where they end, before the edit
    quoted: Span  # where `old` stands, in the text before
    claim: Span  # the whole sentences around them, in the text before
    excess: str  # why the edit is too large to apply without a person; empty if it is not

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
    def only_removes(self) -> bool:
        """Whether the edit only deletes words, adding and reordering none."""
        was, now = (re.findall(r"\w+", text.casefold()) for text in (self.removed, self.added))
        rest = iter(was)
        return len(now) < len(was) and all(word in rest for word in now)

    @property
    def fingerprints(self) -> set[str]:
        """Hashes that identify the change if it is proposed again: of its words, and of the values that it swaps."""
        old = stated(self.old_claim)
        new = stated(self.new_claim)
        hashes = {digest(self.before.path, loosely(self.removed), loosely(self.added))}
        if figures := sorted(numbers(self.new_claim).keys() - old) or sorted(new - old):
            hashes.add(digest(self.before.path, *sorted(old - new), "->", *figures))
        return hashes

    @property
    def splice(self) -> Splice:
        """The edit, spanning all of `old`, as a person is shown it."""
        start, end = self.quoted
        return Splice(start, end, self.after.text[start : end + self.growth])


def plan_edit(note: NoteFile, old: str, new: str, *, at: Span | None = None) -> Edit:
    """The edit that replaces `old` with `new` in a note. Raises a Refusal if that cannot be done safely.

    `old` must stand once in the note, in whole words, unless `at` gives its place.
    """
    old = plain_lines(old).strip()
    new = plain_lines(new).strip()
    if not old:
        raise Refusal("`old` is empty")
    if max(len(old), len(new)) > MAX_QUOTED_CHARS:
        raise Refusal(f"`old` or `new` is longer than {MAX_QUOTED_CHARS:,} characters")
    quoted = at or _place_of(note, old)
    if new:
        written = note.text[slice(*quoted)]
        if "＠" not in written:  # prompts show this in place of @
            new = new.replace("＠", "@")
        in_code = any(each.kind == "code" and each.start < quoted[1] and quoted[0] < each.end for each in note.blocks)
        layout = partial(_layout, in_code=in_code, indented=old == written) if "\n" in old + new else None
        head, tail, added = _difference(written, new, layout)
    else:
        quoted = _with_its_space(note.text, quoted)
        head = 0
        tail = 0
        added = ""
    start = quoted[0] + head
    end = quoted[1] - tail
    if start == end and not added:
        raise Refusal("`new` changes nothing")
    if _UNSEEN.search(added):
        raise Refusal("`new` holds control characters")
    change = NoteChange(note, (Splice(start, end, added),))
    after = change.after
    laid_out = after if why_unfit([change]) else fitted(change).after
    was = note.blocks
    now = laid_out.blocks
    covered = [block for block in was if block.start < quoted[1] and quoted[0] < block.end]
    if not covered:
        raise Refusal("`old` does not stay within one paragraph, list item or table row")
    if after.body_start != note.body_start or _headings(now) > _headings(was):
        raise Refusal(_RESHAPES)
    excess = ""
    if len(covered) > 1:
        excess = "`old` does not stay within one paragraph, list item or table row"
    elif laid_out.faults > note.faults:
        excess = "the edit breaks the page's markup"
    elif max(end - start, len(added)) > MAX_EDIT_CHARS:
        excess = f"the edit is longer than {MAX_EDIT_CHARS} characters"
    elif (
        "\n\n" in added
        or [block.kind for block in was] != [block.kind for block in now]
        or covered[0].kind == "row"
        and note.text.count("|", start, end) != added.count("|")
    ):
        excess = _RESHAPES
    return Edit(note, after, covered[0], start, end, quoted, claims_around(note, start, end), excess)


def _headings(listed: list[Block]) -> int:
    return sum(block.kind == "heading" for block in listed)


def _with_its_space(text: str, span: Span) -> Span:
    """Widen a span that is deleted, so that it leaves no empty line, doubled blank line or doubled space."""
    start, end = span
    before = text[:start].rpartition("\n")[2]
    after = text[end:].partition("\n")[0]
    if _MARKER.fullmatch(before) and not after.strip():
        start = start - len(before)
        end = min(end + len(after) + 1, len(text))
        return start, end + 1 if text.endswith("\n\n", 0, start) and text.startswith("\n", end) else end
    if after.startswith(" ") and before[-1:] in ("", " "):
        return start, end + 1
    return start - 1 if before.endswith(" ") and not after[:1].isalnum() else start, end


def _place_of(note: NoteFile, old: str) -> Span:
    """Where `old` stands: as written, or else with other spacing or quotes."""
    loose = "".join(map(_loose_pattern, TOKEN.findall(old)))
    loose = re.sub(r"(?:\\-){3,}", "-{3,}", loose)  # a table's rule is as long as its padding
    for pattern in (re.escape(old), loose):
        places = list(whole_matches(pattern, note.text, note.body_start))
        if len(places) > 1:
            raise Refusal("`old` occurs more than once in the note")
        if places:
            return places[0]
    if old in note.text[note.body_start :]:
        raise Refusal("`old` is only a part of a word or figure in the note")
    if old in note.text:
        raise Refusal("`old` lies in the frontmatter")
    raise Refusal("`old` is not in the note")


def _layout(space: re.Match[str], *, in_code: bool, indented: bool) -> str:
    """A run of white space as it is compared: a line break counts unless it only wraps a paragraph."""
    breaks = space[0].count("\n")
    if breaks > 1 or (breaks and (in_code or _OPENS_LINE.match(space.string, space.end()))):
        return "\n" * breaks + space[0].rpartition("\n")[2] * indented
    return " "


def _difference(old: str, new: str, layout: Callable[[re.Match[str]], str] | None) -> tuple[int, int, str]:
    """The lengths of the common prefix and suffix, and the new text between, ignoring wrapping and quote style.

    With no `layout`, as for a proposal that is written all on one line, the note keeps its own line breaks.
    """
    spaced = [re.sub(r"\s+", layout or " ", text) for text in (old, new)]
    left, right = map(TOKEN.findall, spaced)
    head, tail, added = _between_like_ends(old, new, list(map(_plain, left)), list(map(_plain, right)))
    if _QUOTATION_MARK.search(added):  # compare quotes exactly, or an opening and a closing mark could differ in style
        return _between_like_ends(old, new, left, right)
    return head, tail, added


def _between_like_ends(old: str, new: str, left: list[str], right: list[str]) -> tuple[int, int, str]:
    """The same, given the tokens of each text as they are compared."""
    was = TOKEN.findall(old)
    now = TOKEN.findall(new)
    head = len(commonprefix([left, right]))
    tail = len(commonprefix([left[head:][::-1], right[head:][::-1]]))
    return len("".join(was[:head])), len("".join(was[len(was) - tail :])), "".join(now[head : len(now) - tail])


def _loose_pattern(token: str) -> str:
    if token.isspace():
        return r"\s*"
    if token in "@＠":
        return "[@＠]"
    return f"[{_QUOTES}]" if token in _QUOTES else re.escape(token)


def _plain(token: str) -> str:
    """A token as it is compared: all quotation marks are alike but the backtick."""
    return "'" if token in _QUOTES and token != "`" else token
