"""Writing a change so that a kill loses nothing, and taking it back.

The snapshot and the receipt are written before the note, so no change exists without them.
"""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from hippo.dream.asking.replies import Proposal, Refusal
from hippo.dream.checking.edits import Edit
from hippo.dream.claims import digest
from hippo.dream.editing.note_files import NoteFile, may_edit, plain_lines, read_note
from hippo.dream.state import damaged, lock_file, read_record, write_record
from hippo.errors import HippoError
from hippo.files import locked, write_atomic
from hippo.settings import Warn, Workspace
from hippo.times import iso

WRITING, APPLIED, REVERTED = "writing", "applied", "reverted"
BUSY = "a dream or a revert is already running in this workspace; try again when it has ended"


@dataclass
class Receipt:
    id: str
    time: str
    note: str
    status: str
    old: str  # the claim before and after, for people to read
    new: str
    evidence: list[dict[str, str]]
    report: str
    # What revert needs. The new words are known only by hashes, so that `hippo forget` can erase them.
    removed: str
    added_length: int
    anchors: list[dict[str, Any]]  # the new words with less and less text around them
    before: str  # a hash of the whole note
    marks: list[str] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("id", "time", "note", "status", "old", "new", "evidence")}


def _save(workspace: Workspace, receipt: Receipt) -> None:
    write_record(workspace.private_folder("receipts") / f"{receipt.id}.json", asdict(receipt))


def _snapshot_file(workspace: Workspace, receipt: Receipt) -> Path:
    return workspace.private_folder("snapshots") / f"{receipt.id}.snapshot"


def _discard(workspace: Workspace, receipt: Receipt) -> None:
    _snapshot_file(workspace, receipt).unlink(missing_ok=True)
    (workspace.state / "receipts" / f"{receipt.id}.json").unlink(missing_ok=True)


def load_receipts(workspace: Workspace, warn: Warn) -> list[Receipt]:
    """The oldest first."""
    receipts = []
    for path in sorted((workspace.state / "receipts").glob("*.json")):
        try:
            receipts.append(Receipt(**read_record(path)))
        except (HippoError, TypeError) as error:
            warn(str(error if isinstance(error, HippoError) else damaged(path)))
    return sorted(receipts, key=lambda receipt: receipt.time)


def settle(workspace: Workspace, warn: Warn) -> list[Receipt]:
    """The receipts, once those that a kill interrupted have been told from their notes. The caller holds the lock."""
    receipts = []
    for receipt in load_receipts(workspace, warn):
        if receipt.status == WRITING:
            for draft in Path(os.path.realpath(workspace.root / receipt.note)).parent.glob(".*.hippo-tmp"):
                draft.unlink(missing_ok=True)
            with suppress(HippoError):
                if digest(read_note(workspace, receipt.note).text) == receipt.before:
                    _discard(workspace, receipt)
                    continue
            receipt.status = APPLIED
            _save(workspace, receipt)
        receipts.append(receipt)
    return receipts


def apply(workspace: Workspace, edit: Edit, proposal: Proposal, now: int, report: str) -> Receipt:
    note = edit.before
    receipt = Receipt(
        id=os.urandom(4).hex(),
        time=iso(now),
        note=note.path,
        status=WRITING,
        old=edit.old_claim,
        new=edit.new_claim,
        evidence=proposal.summary()["evidence"],
        report=report,
        removed=note.written_between(edit.start, edit.end),
        added_length=len(edit.added),
        anchors=_anchors(edit),
        before=digest(note.text),
        marks=sorted(edit.marks),
    )
    _save(workspace, receipt)
    try:
        write_atomic(_snapshot_file(workspace, receipt), note.data)
        _replace(workspace, note, edit.after)
    except Refusal:
        _discard(workspace, receipt)
        raise
    receipt.status = APPLIED
    _save(workspace, receipt)
    return receipt


class NoteChanged(Refusal):
    """Someone else wrote the note after it was read."""


def _replace(workspace: Workspace, before: NoteFile, after: NoteFile) -> None:
    file = workspace.root / before.path
    try:
        if not may_edit(workspace, before.path):
            raise Refusal("the note lies outside the notes folder")
        if not file.stat().st_mode & 0o222:
            raise Refusal("the note is read-only")
        if file.read_bytes() != before.data:
            raise NoteChanged("someone else changed the note meanwhile")
        write_atomic(file, after.data)
    except OSError as error:
        raise Refusal(f"the note could not be written: {error.strerror}") from None


def _padded(text: str) -> str:
    """With a line break at each end, so that words at the edge have something around them too."""
    return f"\n{text}\n"


def _anchors(edit: Edit) -> list[dict[str, Any]]:
    text = _padded(edit.after.text)
    start, end = edit.start + 1, edit.end + edit.growth + 1
    claim = (edit.claim[0], edit.claim[1] + edit.growth + 2)
    anchors = []
    for first, last in ((0, len(text)), (start - 80, end + 80), claim, (start - 24, end + 2), (start - 2, end + 24)):
        first = max(first, 0)
        around = text[first:last]
        if text.find(around) == text.rfind(around):
            anchors.append({"lead": start - first, "length": len(around), "hash": digest(around)})
    return anchors


def _locate(receipt: Receipt, note: NoteFile) -> int | None:
    """Where the receipt's new words stand now, if that is beyond doubt."""
    text = _padded(note.text)
    for at, anchor in enumerate(receipt.anchors):
        length = anchor["length"]
        places = range(len(text) - length + 1) if at else [0]  # the first anchor is the whole note
        found = [place for place in places if digest(text[place : place + length]) == anchor["hash"]]
        if found:
            return int(found[0] + anchor["lead"] - 1) if len(found) == 1 else None
    return None


def revert(workspace: Workspace, name: str, warn: Warn) -> Receipt:
    """Undo one change, named by its receipt's id, the start of it, or its file. Later edits stay."""
    with locked(lock_file(workspace), wait=False) as held:
        if not held:
            raise HippoError(BUSY)
        wanted = Path(name).name.removesuffix(".json").lower()
        named = [receipt for receipt in load_receipts(workspace, warn) if wanted and receipt.id.startswith(wanted)]
        if len(named) != 1:
            what = f"{len(named)} receipts start" if named else "no receipt starts"
            raise HippoError(f"{what} with {name!r}; `hippo revert` alone lists them")
        receipt = named[0]
        note = read_note(workspace, receipt.note)
        if digest(note.text) != receipt.before:
            _undo(workspace, receipt, note)
        elif receipt.status == REVERTED:
            raise HippoError(f"{receipt.id} is already reverted")
        receipt.status = REVERTED
        _save(workspace, receipt)
        return receipt


def _undo(workspace: Workspace, receipt: Receipt, note: NoteFile) -> None:
    if receipt.status == REVERTED:
        raise HippoError(f"{receipt.id} is already reverted")
    snapshot = _snapshot_file(workspace, receipt)
    by_hand = "edit it by hand" + f" (the note as it was is in {snapshot})" * snapshot.exists()
    if (start := _locate(receipt, note)) is None:
        raise HippoError(f"{receipt.note}: the changed text has been edited since, so nothing was reverted; {by_hand}")
    removed = receipt.removed if "\r" in note.written else plain_lines(receipt.removed)
    try:
        _replace(workspace, note, note.spliced(start, start + receipt.added_length, removed))
    except (Refusal, UnicodeEncodeError) as error:
        raise HippoError(f"{receipt.note}: {error}, so nothing was reverted; {by_hand}") from None
