"""Review items that `hippo dream` queues: replacing some text, or a name in several places."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import msgspec

from hippo.checkout.source import NameSearch
from hippo.checkout.tracked import open_checkout
from hippo.history import open_history
from hippo.notes.note_files import NoteFile, may_edit, read_note
from hippo.review.anchors import (
    anchored,
    anchors_of,
    carried,
    edited_since,
    is_section_unedited,
    is_whole,
    only_place,
    whole_matches,
)
from hippo.review.changes import NoteChange, Refusal, Splice
from hippo.review.code import Code, SourceLines
from hippo.review.evidence import AbsenceCitation, FileCitation, ProjectTurns, TurnCitation, citations_in, quoted_turn
from hippo.review.items import DAMAGED, REMOVAL, RENAME, Choice, Draft, Item
from hippo.review.support import NAME, Revision, revisions, why_it_waits
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.stale.mentions import is_shaped, mentions_of
from hippo.text.digests import digest
from hippo.text.values import readings
from hippo.text.words import plain_lines


@dataclass
class Replacement:
    """One replaced text, as an item stores it."""

    note: str
    old: str
    new: str
    anchors: list[str] = field(default_factory=list)
    where: str = ""  # all that an earlier release stored in their place: a hash of the line and column

    @classmethod
    def of(cls, note: NoteFile, splice: Splice) -> "Replacement":
        start, end, new = splice
        return cls(note.path, note.text[start:end], new, anchors_of(note, start, end))

    def splice(self, note: NoteFile) -> Splice:
        """The replacement in its note as it is now. Raises a Refusal if its place is gone."""
        start = anchored(note, self.old, self.anchors) if self.anchors else self._by_line(note)
        splice = Splice(start, start + len(self.old), self.new)
        if self._is_twin(Revision(note, splice)):
            raise edited_since(note)
        return splice

    def _by_line(self, note: NoteFile) -> int:
        text = note.text
        starts = [start for start, _ in whole_matches(re.escape(self.old), text, note.body_start)]
        lines = {start: digest(text[:start].rpartition("\n")[2], text[start:].partition("\n")[0]) for start in starts}
        return only_place(note, [start for start in starts if lines[start] == self.where])

    def _is_twin(self, found: Revision) -> bool:
        """Whether the claim as mended stands nearby too: someone may have made the change, and this be another."""
        if not found.new.strip() or found.new.strip() in found.old:
            return False
        if not self.anchors:
            return found.new in found.note.text
        if is_section_unedited(found.note, found.splice, self.anchors):
            return False
        return found.new in found.note.text[found.section.start : found.section.end]


def replacement_details(changes: list[NoteChange], quoted: Iterable[SourceLines]) -> dict[str, Any]:
    """An item's `details` for some changes. It stores text, not offsets, as the notes may be edited meanwhile."""
    replacements = [Replacement.of(change.before, splice) for change in changes for splice in change.splices]
    brought = {figure for revision in revisions(changes) for figure in revision.brought.figures}
    return {"replacements": list(map(asdict, replacements)), "figures": sorted(brought & _figures_near(quoted))}


def _figures_near(quoted: Iterable[SourceLines]) -> set[str]:
    return readings("\n".join(lines.widened().text for lines in quoted))


def _replacements(item: Item) -> list[Replacement]:
    try:
        return msgspec.convert(item.details.get("replacements", []), list[Replacement])
    except (msgspec.ValidationError, ValueError):
        raise Refusal(DAMAGED) from None


def awaited(items: Iterable[Item], note: NoteFile) -> list[Splice]:
    """What waiting items would change in a note. Any other change to those words would outdate them."""
    splices = []
    for item in items:
        with suppress(Refusal):
            splices += [each.splice(note) for each in _replacements(item) if each.note == note.path]
    return splices


def following(item: Item, change: NoteChange) -> Item:
    """An item anchored afresh after hippo's own change to a note, which may have reworded its sentence or heading."""

    def followed(replacement: Replacement) -> Replacement:
        with suppress(Refusal):
            if replacement.note == change.before.path and (moved := carried(replacement.splice(change.before), change)):
                return Replacement.of(change.after, moved)
        return replacement

    with suppress(Refusal):
        before = _replacements(item)
        if (after := list(map(followed, before))) != before:
            return replace(item, details={**item.details, "replacements": list(map(asdict, after))})
    return item


def draft_replacement(home: Home, workspace: Workspace, item: Item, choice: Choice) -> Draft:
    """Work out the changes of a correction, a rename, a removal or a rewrite, and check its evidence again."""
    replacements = _replacements(item) or _places_of_rename(workspace, item)
    first = replacements[0]
    wording = first.new
    if choice.text is not None:
        wording = choice.text.strip() if item.kind == RENAME else plain_lines(choice.text).rstrip()
        if wording and first.old.endswith("\n"):
            wording += "\n"
        replacements = [replace(each, new=wording) for each in replacements]
    by_note: dict[str, list[Replacement]] = defaultdict(list)
    for replacement in replacements:
        by_note[replacement.note].append(replacement)
    changes = []
    edited = None
    for path, listed in by_note.items():
        if not may_edit(workspace, path):
            raise Refusal(f"{path} lies outside the notes folder")
        note = read_note(workspace, path)
        splices = set()
        for replacement in listed:
            try:
                splices.add(replacement.splice(note))
            except Refusal as refusal:  # a rename is still right in its other places
                edited = refusal
        if splices:
            changes.append(NoteChange(note, tuple(sorted(splices))))
    if edited and not (changes and item.kind == RENAME):
        raise edited
    _check_evidence(home, workspace, item, changes, unattended=choice.unattended)
    return Draft(changes, first.old, wording)


def _places_of_rename(workspace: Workspace, item: Item) -> list[Replacement]:
    """The places of a rename that an earlier release queued, which stored only the names and the notes."""
    match item.details:
        case {"old": str(old), "new": str(new), "notes": list(paths)} if old:
            notes = [read_note(workspace, path) for path in map(str, paths) if may_edit(workspace, path)]
        case _:
            raise Refusal(DAMAGED)
    changes = renaming(notes, old, new)
    if not changes:
        raise Refusal(f"the notes have been edited since, and no longer hold {old}")
    checkout = open_checkout(workspace)
    if checkout and checkout.has_name(old):
        raise Refusal(f"the code still has {old}, so some of its places may be true; reject it, or edit them by hand")
    return [Replacement.of(change.before, splice) for change in changes for splice in change.splices]


def _check_evidence(
    home: Home, workspace: Workspace, item: Item, changes: list[NoteChange], *, unattended: bool
) -> None:
    """Raise a Refusal unless the checkout, which may be on another branch by now, still shows what an item cites."""
    cited = citations_in({"evidence": item.evidence})
    if item.kind == REMOVAL and "figures" not in item.details:  # an earlier release let it quote a file's history
        cited = tuple(each for each in cited if not isinstance(each, FileCitation))
    said = [each for each in cited if isinstance(each, TurnCitation)]
    checkout = open_checkout(workspace) if unattended or len(said) < len(cited) else None
    code = Code(checkout, home.redactor().redact) if checkout else None
    quoted = []
    try:
        for citation in cited:
            if isinstance(citation, TurnCitation):
                continue
            if code is None:
                raise Refusal("this is no checkout")
            if isinstance(citation, AbsenceCitation):
                code.check_absent(citation)
            else:
                quoted.append(code.quoted(citation))
        figures = item.details.get("figures")
        if isinstance(figures, list) and (lost := set(map(str, figures)) - _figures_near(quoted)):
            raise Refusal(f"the quoted code no longer says {min(lost)}")
    except Refusal as refusal:
        raise Refusal(f"its evidence does not hold here and now: {refusal}") from None
    if unattended:
        with open_history(home, fresh=False) as history:
            turns = ProjectTurns(history, home.project or workspace.project)
            found = [quoted_turn(each, turns, lambda turn: True).turn for each in said]
            if why := why_it_waits(changes, quoted, found, code, turns):
                raise Refusal(why)


def swaps(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Yield the old and the new name if two texts differ only in one name: first as whole paths, then as words."""
    for pattern in (NAME, re.compile(r"\w+")):
        was = pattern.findall(old)
        now = pattern.findall(new)
        pairs = {pair for pair in zip(was, now, strict=False) if pair[0] != pair[1]}
        if len(was) == len(now) and len(pairs) == 1 and pattern.sub("", old).strip() == pattern.sub("", new).strip():
            name, successor = pairs.pop()
            if is_shaped(name) and any(map(str.isalpha, name)):
                yield name, successor


def is_bare(text: str, name: str) -> bool:
    """Whether a text is nothing but the name."""
    return text.strip().strip("`").removesuffix("()").rstrip("/") == name


def renaming(notes: Iterable[NoteFile], old: str, new: str) -> list[NoteChange]:
    """The changes that replace a name wherever it stands whole in some notes, except in sentences about the past."""
    changes = []
    for note in (note for note in notes if old in note.text):
        kept = [mention.claim for mention in mentions_of(note) if mention.past and old in mention.phrase]
        kept += [found.span() for found in re.finditer(re.escape(new), note.text) if old in new]
        splices = [
            Splice(start, end, new)
            for _, start, end in NameSearch([old]).find(note.text)
            if start >= note.body_start and note.text[start - 1 : start] != "-" and is_whole(note.text, start, end)
            if not any(first <= start < last for first, last in kept)
        ]
        if splices:
            changes.append(NoteChange(note, tuple(splices)))
    return changes
