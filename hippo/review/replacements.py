"""Items that replace text in notes: what a dream leaves to a person, and what a dry run found."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import msgspec

from hippo.home import Home
from hippo.notes.note_files import NoteFile, may_edit, read_note
from hippo.review.changes import Change, Refusal, Splice
from hippo.review.items import DAMAGED, Choice, Draft, Item
from hippo.settings import Workspace
from hippo.text.digests import digest
from hippo.text.words import plain_lines


@dataclass
class Replacement:
    note: str
    old: str
    new: str
    where: str  # a hash of the line and column, for words that stand in the note more than once


def details_of(changes: Iterable[Change]) -> dict[str, Any]:
    """The changes as an item keeps them: by their words, since the notes may be edited while it waits."""
    replacements = [
        Replacement(change.before.path, change.before.text[start:end], new, _where(change.before, start))
        for change in changes
        for start, end, new in change.splices
    ]
    return {"replacements": [asdict(replacement) for replacement in replacements]}


def awaited_texts(items: Iterable[Item]) -> dict[str, list[str]]:
    """By note, the texts that the items would replace. Another change to one would leave its item out of date."""
    texts = defaultdict(list)
    for item in items:
        with suppress(msgspec.ValidationError):
            for each in msgspec.convert(item.details.get("replacements"), list[Replacement]):
                texts[each.note].append(each.old)
    return texts


def draft(home: Home, workspace: Workspace, item: Item, choice: Choice) -> Draft:
    try:
        first, *_ = replacements = msgspec.convert(item.details.get("replacements"), list[Replacement])
    except (msgspec.ValidationError, ValueError):
        raise Refusal(DAMAGED) from None
    wording = first.new
    if choice.text is not None:
        wording = plain_lines(choice.text).rstrip()
        if wording and first.old.endswith("\n"):
            wording += "\n"
    by_note: dict[str, list[Replacement]] = defaultdict(list)
    for replacement in replacements:
        by_note[replacement.note].append(replacement)
    changes = []
    for path, listed in by_note.items():
        if not may_edit(workspace, path):
            raise Refusal(f"{path} lies outside the notes folder")
        note = read_note(workspace, path)
        splices = {
            Splice(start, start + len(each.old), each.new if choice.text is None else wording)
            for each in listed
            for start in _starts(note, each)
        }
        changes.append(Change(note, tuple(sorted(splices))))
    return Draft(changes, first.old, wording)


def _starts(note: NoteFile, replacement: Replacement) -> list[int]:
    starts = [found.start() for found in re.compile(re.escape(replacement.old)).finditer(note.text, note.body_start)]
    if len(starts) > 1:
        starts = [start for start in starts if _where(note, start) == replacement.where]
    if not starts:
        raise Refusal(f"the text to replace in {note.path} has been edited since")
    return starts


def _where(note: NoteFile, start: int) -> str:
    return digest(note.text[:start].rpartition("\n")[2], note.text[start:].partition("\n")[0])
