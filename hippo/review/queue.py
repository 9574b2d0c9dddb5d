"""The queue of `hippo review`: showing, accepting and rejecting the items that wait."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from hippo.redact.quotes import redact_quotes
from hippo.review.changes import NoteChange, Refusal
from hippo.review.corrections import draft_replacement, following
from hippo.review.items import (
    CORRECTION,
    LESSON,
    REJECTED_FILE,
    REMOVAL,
    RENAME,
    REWRITE,
    Choice,
    Draft,
    Item,
    pending_items,
    read_item,
)
from hippo.review.lessons import draft_lesson, guard_history
from hippo.review.markup import fitted
from hippo.review.receipts import APPLIED, REVERTED, Receipt, Receipts
from hippo.review.records import VERSION, save_record
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.state import read_state

WAITS = "already waits in `hippo review`"
AS_PROPOSED = Choice()
# For each kind of item, what works out its changes. It raises HippoError if the item no longer fits the notes.
KINDS: dict[str, Callable[[Home, Workspace, Item, Choice], Draft]] = {
    CORRECTION: draft_replacement,
    RENAME: draft_replacement,
    REMOVAL: draft_replacement,
    REWRITE: draft_replacement,
    LESSON: draft_lesson,
}


@dataclass
class _Rejected:
    marks: list[str] = field(default_factory=list)  # the fingerprints of the rejected items


@dataclass
class Preview:
    """An item as it is shown to the person, with the diff that accepting it would make."""

    item: Item
    diff: str = ""
    wording: str = ""
    problem: str = ""  # why it cannot be accepted now
    guard: dict[str, Any] | None = None  # see `guard_history`

    def summary(self) -> dict[str, Any]:
        shown = {key: getattr(self.item, key) for key in ("id", "kind", "time", "text", "evidence", "reason", "waits")}
        return {**shown, "diff": self.diff, "problem": self.problem or None, "guard": self.guard}


class ReviewQueue:
    """A workspace's items. Hold `sole_writer` to call any method but `pending`, `named`, `preview` and `draft`."""

    def __init__(self, home: Home, workspace: Workspace) -> None:
        self._home = home
        self._workspace = workspace
        self.receipts = Receipts(home, workspace)

    def pending(self) -> list[Item]:
        return pending_items(self._home, self._workspace)

    def named(self, names: list[str]) -> list[Item]:
        """The items with these ids, or starts of ids."""
        pending = self.pending()
        items = {}
        for name in names:
            found = [item for item in pending if name and item.id.startswith(name.lower())]
            if len(found) != 1:
                what = f"{len(found)} items start" if found else "nothing that waits starts"
                raise HippoError(f"{what} with {name!r}; `hippo review --list` lists what waits")
            items[found[0].id] = found[0]
        return list(items.values())

    def add(self, item: Item) -> None:
        save_record(self._workspace, "review", f"{item.id}.json", item)

    def remove(self, item: Item) -> None:
        self._workspace.private("review", f"{item.id}.json").unlink(missing_ok=True)

    def reject(self, item: Item) -> None:
        """Drop an item, and keep its fingerprints so that it is not proposed again."""
        save_record(self._workspace, "review", REJECTED_FILE, _Rejected(sorted(self.rejected().union(item.marks))))
        self.remove(item)

    def rejected(self) -> set[str]:
        """The fingerprints of the items that were rejected."""
        saved = read_state(self._workspace.private("review", REJECTED_FILE), _Rejected, VERSION)
        return set(saved.marks if saved else ())

    def known(self) -> dict[str, str]:
        """The fingerprints of all that must not be proposed again, each with the reason."""
        reverted = [receipt for receipt in self.receipts.settle() if receipt.status == REVERTED]
        return {
            **{key: WAITS for item in self.pending() for key in item.marks},
            **{key: "was made before, and reverted" for receipt in reverted for key in receipt.marks},
            **dict.fromkeys(self.rejected(), "was rejected in `hippo review`"),
        }

    def preview(self, item: Item) -> Preview:
        """An item as it may be shown: what it quotes is redacted by today's rules."""
        redact = self._home.redactor().redact
        shown = replace(item, evidence=redact_quotes(item.evidence, redact), reason=redact(item.reason))
        try:
            draft = self.draft(item)
            guard = guard_history(self._home, self._workspace, item) if item.kind == LESSON else None
            return Preview(shown, "\n".join(change.diff for change in draft.changes), draft.new, guard=guard)
        except HippoError as error:
            return Preview(shown, problem=str(error))

    def draft(self, item: Item, choice: Choice = AS_PROPOSED, *, unattended: bool = False) -> Draft:
        """Work out an item's changes. Raises HippoError if it no longer fits the notes, or its evidence."""
        if item.kind not in KINDS:
            raise Refusal(f"its kind, {item.kind!r}, is from a newer hippo")
        if item.kind != LESSON and (choice.to or choice.scope or choice.unguarded):
            raise Refusal(f"--to, --scope and --no-guard are for lessons, and it is a {item.kind}")
        file = self._workspace.private("review", f"{item.id}.json")
        item = read_item(file) if file.exists() else item  # accepting another may have anchored it afresh
        draft = KINDS[item.kind](self._home, self._workspace, item, choice._replace(unattended=unattended))
        return draft._replace(changes=list(map(fitted, draft.changes)))

    def accept(
        self, item: Item, now: int, choice: Choice = AS_PROPOSED, *, unattended: bool = False
    ) -> tuple[Receipt, list[NoteChange]]:
        """Make an item's changes, and take it off the queue. Returns the receipt, and the changes that were made."""
        source = f"review of {item.id}"
        # If an earlier accept was killed after writing its receipt, only the item's removal is left to do.
        for receipt in self.receipts.settle():
            if receipt.status == APPLIED and receipt.report == source:
                self.remove(item)
                return receipt, []
        changes, old, new = self.draft(item, choice, unattended=unattended)
        receipt = self.receipts.write(
            changes, old=old, new=new, evidence=item.evidence, fingerprints=item.marks, now=now, report=source
        )
        self.remove(item)
        self.follow(changes)
        return receipt, changes

    def follow(self, changes: list[NoteChange]) -> None:
        """Keep what waits anchored through changes that hippo has just made, as two may share a sentence."""
        for item in self.pending():
            if (moved := reduce(following, changes, item)) != item:
                self.add(moved)
