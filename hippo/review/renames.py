"""Items that rename a name in all its places, which are looked for when the item is accepted."""

from collections.abc import Iterable
from typing import Any

from hippo.home import Home
from hippo.notes.note_files import may_edit, read_note
from hippo.review.changes import Refusal
from hippo.review.items import DAMAGED, Choice, Draft, Item, Queue
from hippo.review.renaming import renaming
from hippo.review.replacements import awaited_texts
from hippo.settings import Workspace


def details_of(old: str, new: str, notes: Iterable[str]) -> dict[str, Any]:
    return {"old": old, "new": new, "notes": list(notes)}


def draft(home: Home, workspace: Workspace, item: Item, choice: Choice) -> Draft:
    match item.details:
        case {"old": str(old), "new": str(new), "notes": list(paths)} if old:
            wording = new if choice.text is None else choice.text.strip()
        case _:
            raise Refusal(DAMAGED)
    notes = [read_note(workspace, path) for path in map(str, paths) if may_edit(workspace, path)]
    changes = renaming(notes, old, wording, awaited_texts(Queue(home, workspace).pending()))
    if not changes:
        raise Refusal(f"the notes have been edited since, and no longer hold {old}")
    return Draft(changes, old, wording)
