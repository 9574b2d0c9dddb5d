"""Review items that `hippo dream` queues: replacing some text, or renaming a name throughout the notes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import msgspec

from hippo.checkout.source import NameSearch
from hippo.notes.note_files import NoteFile, may_edit, read_note
from hippo.review.changes import NoteChange, Refusal, Splice
from hippo.review.items import DAMAGED, Choice, Draft, Item, pending_items
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.stale.mentions import is_shaped, mentions_of
from hippo.text.digests import digest
from hippo.text.words import plain_lines


@dataclass
class Replacement:
    """One replaced text, as an item stores it."""

    note: str
    old: str
    new: str
    where: str  # a hash of the line and column, to pick the right place if `old` occurs more than once


def replacement_details(changes: Iterable[NoteChange]) -> dict[str, Any]:
    """An item's `details` for some changes. It stores text, not offsets, as the notes may be edited meanwhile."""
    replacements = [
        Replacement(change.before.path, change.before.text[start:end], new, _where(change.before, start))
        for change in changes
        for start, end, new in change.splices
    ]
    return {"replacements": [asdict(replacement) for replacement in replacements]}


def awaited_texts(items: Iterable[Item]) -> dict[str, list[str]]:
    """By note, the texts that waiting items would replace. Any other change to them would outdate those items."""
    texts = defaultdict(list)
    for item in items:
        with suppress(msgspec.ValidationError):
            for each in msgspec.convert(item.details.get("replacements"), list[Replacement]):
                texts[each.note].append(each.old)
    return texts


def draft_replacement(home: Home, workspace: Workspace, item: Item, choice: Choice) -> Draft:
    """Work out the changes of a correction, a removal or a rewrite."""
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
        changes.append(NoteChange(note, tuple(sorted(splices))))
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


_COMPOUND = re.compile(r"(?:--?|[@./])?\w+(?:[-./:@]+\w+)*")
_WORD = re.compile(r"\w+")


def swaps(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Yield the old and the new name if two texts differ only in one name: first as whole paths, then as words."""
    for pattern in (_COMPOUND, _WORD):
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


def renamed(text: str, old: str, new: str) -> str:
    """The text with a name replaced wherever it stands whole."""
    for start in reversed(_name_starts(text, old)):
        text = text[:start] + new + text[start + len(old) :]
    return text


def renaming(notes: Iterable[NoteFile], old: str, new: str, spared: Mapping[str, list[str]]) -> list[NoteChange]:
    """The changes that replace a name in the notes, except in sentences about the past and in `spared` texts."""
    changes = []
    for note in (note for note in notes if old in note.text):
        kept = [mention.claim for mention in mentions_of(note) if mention.past and old in mention.phrase]
        kept += [found.span() for text in (new, *spared.get(note.path, ())) for found in _all(text, note.text, old)]
        starts = [start for start in _name_starts(note.text, old) if start >= note.body_start]
        splices = [Splice(at, at + len(old), new) for at in starts if not any(a <= at < b for a, b in kept)]
        if splices:
            changes.append(NoteChange(note, tuple(splices)))
    return changes


def _all(text: str, note: str, name: str) -> Iterable[re.Match[str]]:
    return re.finditer(re.escape(text), note) if name in text else ()


def _name_starts(text: str, name: str) -> list[int]:
    return [start for _, start, _ in NameSearch([name]).find(text) if text[start - 1 : start] != "-"]


def rename_details(old: str, new: str, notes: Iterable[str]) -> dict[str, Any]:
    return {"old": old, "new": new, "notes": list(notes)}


def draft_rename(home: Home, workspace: Workspace, item: Item, choice: Choice) -> Draft:
    """Work out the changes of a rename. Its places are looked for now, as the notes may have changed."""
    match item.details:
        case {"old": str(old), "new": str(new), "notes": list(paths)} if old:
            wording = new if choice.text is None else choice.text.strip()
        case _:
            raise Refusal(DAMAGED)
    notes = [read_note(workspace, path) for path in map(str, paths) if may_edit(workspace, path)]
    changes = renaming(notes, old, wording, awaited_texts(pending_items(home, workspace)))
    if not changes:
        raise Refusal(f"the notes have been edited since, and no longer hold {old}")
    return Draft(changes, old, wording)
