"""Showing, accepting and rejecting what waits."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from hippo.dream.evidence.seen import load_seen, save_seen
from hippo.errors import HippoError
from hippo.home import Home
from hippo.redact.quotes import redact_quotes
from hippo.review.changes import Refusal
from hippo.review.items import Choice, Draft, Item, Queue
from hippo.review.kinds import KINDS
from hippo.review.lessons import LESSON
from hippo.review.receipts import APPLIED, REVERTED, Receipt, Receipts
from hippo.settings import Workspace

WAITS = "already waits in `hippo review`"
AS_PROPOSED = Choice()


@dataclass
class Preview:
    item: Item
    diff: str = ""
    wording: str = ""
    problem: str = ""  # why it cannot be accepted now

    def summary(self) -> dict[str, Any]:
        shown = {key: getattr(self.item, key) for key in ("id", "kind", "time", "text", "evidence", "reason")}
        return {**shown, "diff": self.diff, "problem": self.problem or None}


class Desk:
    """Whoever calls `known`, `accept` or a writing method of the queue holds `sole_writer`."""

    def __init__(self, home: Home, workspace: Workspace) -> None:
        self._home = home
        self._workspace = workspace
        self.queue = Queue(home, workspace)
        self.receipts = Receipts(home, workspace)

    def known(self) -> dict[str, str]:
        """The marks of all that must not be proposed again, each with the reason."""
        reverted = [receipt for receipt in self.receipts.settle() if receipt.status == REVERTED]
        return {
            **{mark: WAITS for item in self.queue.pending() for mark in item.marks},
            **{mark: "was made before, and reverted" for receipt in reverted for mark in receipt.marks},
            **dict.fromkeys(self.queue.rejected(), "was rejected in `hippo review`"),
        }

    def preview(self, item: Item) -> Preview:
        """An item as it may be shown: what it quotes is redacted by today's rules."""
        redact = self._home.redactor().redact
        shown = replace(item, evidence=redact_quotes(item.evidence, redact), reason=redact(item.reason))
        try:
            draft = self.draft(item)
            return Preview(shown, "\n".join(change.diff for change in draft.changes), draft.new)
        except HippoError as error:
            return Preview(shown, problem=str(error))

    def draft(self, item: Item, choice: Choice = AS_PROPOSED) -> Draft:
        if item.kind not in KINDS:
            raise Refusal(f"its kind, {item.kind!r}, is from a newer hippo")
        if item.kind != LESSON and (choice.to or choice.scope):
            raise Refusal(f"--to and --scope are for lessons, and it is a {item.kind}")
        return KINDS[item.kind](self._home, self._workspace, item, choice)

    def accept(self, item: Item, now: int, choice: Choice = AS_PROPOSED) -> Receipt:
        source = f"review of {item.id}"
        # A kill may have come between the receipt and the item's removal.
        for receipt in self.receipts.settle():
            if receipt.status == APPLIED and receipt.report == source:
                self.queue.remove(item)
                return receipt
        changes, old, new = self.draft(item, choice)
        receipt = self.receipts.write(
            changes, old=old, new=new, evidence=item.evidence, marks=item.marks, now=now, report=source
        )
        self.queue.remove(item)
        with suppress(HippoError):  # the change is made, and at worst its section is looked at once more
            seen = load_seen(self._workspace)
            seen.carry_over(changes, self._home.config.dream_prompt_tokens)
            save_seen(self._workspace, seen)
        return receipt
