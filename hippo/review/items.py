"""The items that wait, one file each, and the marks of those that were rejected."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hippo.dream.state import VERSION, save
from hippo.errors import HippoError
from hippo.home import Home
from hippo.review.changes import Change
from hippo.settings import Workspace
from hippo.state import Damaged, read_state

REJECTED_FILE = "rejected.json"
DAMAGED = "its file in .hippo/review is damaged"


@dataclass
class Item:
    """All its text is redacted already. `hippo forget` drops an item that holds a forgotten phrase or address."""

    kind: str
    time: str
    text: str  # what is proposed, in a line or two
    evidence: list[dict[str, str]]  # each has a `quote`, and a `turn` or a `file`
    marks: list[str]  # hashes that tell the same item when it comes again
    details: dict[str, Any]  # the kind's own
    reason: str = ""
    due: bool = False  # only a dry run held it back, so the next real run accepts it
    id: str = field(default_factory=lambda: os.urandom(4).hex())


class Choice(NamedTuple):
    """What the person says besides yes."""

    text: str | None = None  # their own wording, in place of the proposed one
    to: str | None = None  # where a lesson goes
    scope: tuple[str, ...] = ()  # the files that a lesson is for, in place of the proposed ones


class Draft(NamedTuple):
    """What accepting an item would write."""

    changes: list[Change]
    old: str  # for the receipt
    new: str  # for the receipt, and what the person may edit


Kind = Callable[[Home, Workspace, Item, Choice], Draft]  # raises HippoError if the item no longer fits the notes


@dataclass
class _Rejected:
    marks: list[str] = field(default_factory=list)


class Queue:
    """Whoever adds, removes or rejects holds `sole_writer`."""

    def __init__(self, home: Home, workspace: Workspace) -> None:
        self._warn = home.warn
        self._workspace = workspace

    def pending(self) -> list[Item]:
        """The oldest first."""
        items = []
        for path in self._workspace.private_files("review", "*.json"):
            try:
                if path.name != REJECTED_FILE:
                    items.append(read_item(path))
            except HippoError as error:
                self._warn(str(error))
        return sorted(items, key=lambda item: (item.time, item.text))

    def named(self, names: list[str]) -> list[Item]:
        """Each by its id, or the start of it."""
        pending, items = self.pending(), {}
        for name in names:
            found = [item for item in pending if name and item.id.startswith(name.lower())]
            if len(found) != 1:
                what = f"{len(found)} items start" if found else "nothing that waits starts"
                raise HippoError(f"{what} with {name!r}; `hippo review --list` lists what waits")
            items[found[0].id] = found[0]
        return list(items.values())

    def add(self, item: Item) -> None:
        save(self._workspace, "review", f"{item.id}.json", item)

    def remove(self, item: Item) -> None:
        self._workspace.private("review", f"{item.id}.json").unlink(missing_ok=True)

    def reject(self, item: Item) -> None:
        save(self._workspace, "review", REJECTED_FILE, _Rejected(sorted(self.rejected().union(item.marks))))
        self.remove(item)

    def rejected(self) -> set[str]:
        saved = read_state(self._workspace.private("review", REJECTED_FILE), _Rejected, VERSION)
        return set(saved.marks if saved else ())


def read_item(path: Path) -> Item:
    item = read_state(path, Item, VERSION)
    if item is None or item.id != path.stem:
        raise Damaged(path, "its id is not its name")
    return item
