"""The items that wait for a person, one file each in `.hippo/review/`."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hippo.review.changes import NoteChange
from hippo.review.records import VERSION
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.state import Damaged, read_state

# The kinds of item. `hippo dream` applies corrections and renames itself where their evidence plainly supports them.
CORRECTION = "correction"
RENAME = "rename"
REMOVAL = "removal"
REWRITE = "rewrite"
LESSON = "lesson"

REJECTED_FILE = "rejected.json"
DAMAGED = "its file in .hippo/review is damaged"


@dataclass
class Item:
    """A proposed change or lesson. Its text is redacted, and `hippo forget` drops it if it quotes what is forgotten."""

    kind: str
    time: str
    text: str  # what is proposed, in a line or two
    evidence: list[dict[str, str]]  # each has a `quote`, and a `turn`, a `file` or a `search`
    marks: list[str]  # its fingerprints: hashes that identify it if it is proposed again
    details: dict[str, Any]  # what its kind needs to make the change
    reason: str = ""
    due: bool = False  # queued only because of a dry run, so the next real dream applies it
    waits: str = ""  # why hippo did not make the change itself
    id: str = field(default_factory=lambda: os.urandom(4).hex())


class Choice(NamedTuple):
    """What the person chooses when they accept an item."""

    text: str | None = None  # their own wording, in place of the proposed one
    to: str | None = None  # where a lesson goes
    scope: tuple[str, ...] = ()  # the files that a lesson is for, in place of the proposed ones
    unguarded: bool = False  # a lesson is written without the guard that was proposed with it
    unattended: bool = False  # no person chose it, so its evidence must support it as if it were proposed now


class Draft(NamedTuple):
    """What accepting an item would write."""

    changes: list[NoteChange]
    old: str  # for the receipt
    new: str  # for the receipt, and what the person may edit


def read_item(path: Path) -> Item:
    item = read_state(path, Item, VERSION)
    if item is None or item.id != path.stem:
        raise Damaged(path, "its id is not its name")
    return item


def pending_items(home: Home, workspace: Workspace) -> list[Item]:
    """The items that wait, the oldest first. A damaged one gets a warning, and is left out."""
    items = []
    for path in workspace.private_files("review", "*.json"):
        try:
            if path.name != REJECTED_FILE:
                items.append(read_item(path))
        except HippoError as error:
            home.warn(str(error))
    return sorted(items, key=lambda item: (item.time, item.text))
