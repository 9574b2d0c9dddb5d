"""Writing changes to notes so that they survive a killed process and can be undone.

The snapshots and the receipt are written before any note, so no change exists without them.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

from hippo.notes.note_files import NoteFile, may_edit, read_note
from hippo.review.changes import ChangedSpan, NoteChange, Refusal, changed_spans, locate
from hippo.review.records import VERSION, save_record
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.files import write_atomic
from hippo.system.state import Damaged, read_state
from hippo.system.times import iso
from hippo.text.digests import digest
from hippo.text.formats import is_page
from hippo.text.words import plain_lines

WRITING = "writing"
APPLIED = "applied"
REVERTED = "reverted"


class EditConflict(Refusal):
    """Someone else wrote the note after it was read."""


@dataclass
class ChangedNote:
    """What revert needs to know of one note."""

    note: str
    before: str  # a hash of the whole note
    places: list[ChangedSpan] = field(default_factory=list)
    created: bool = False


@dataclass
class Receipt:
    """The record of one change to one or more notes, from which it can be undone."""

    id: str
    time: str
    note: str  # the first of `files`
    status: str
    old: str  # the claim before and after, for people to read
    new: str
    evidence: list[dict[str, str]]
    report: str
    files: list[ChangedNote] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)  # fingerprints that identify it if it is proposed again

    def summary(self) -> dict[str, Any]:
        shown = {key: getattr(self, key) for key in ("id", "time", "note", "status", "old", "new", "evidence")}
        return {**shown, "notes": [file.note for file in self.files]}


def read_receipt(path: Path) -> Receipt:
    receipt = read_state(path, Receipt, VERSION)
    if receipt is None or not receipt.id.isalnum():
        raise Damaged(path, "it has no id")
    if not receipt.files:  # version 1 has one note and one place, whose keys stand among the receipt's own
        file = read_state(path, ChangedNote, VERSION)
        place = read_state(path, ChangedSpan, VERSION)
        receipt.files = [ChangedNote(file.note, file.before, [place])] if file and place else []
    return receipt


def _is_personal(receipt: Receipt) -> bool:
    return any(os.path.isabs(file.note) for file in receipt.files)


def voucher_of(home: Home, receipt: Receipt) -> Path:
    """The path of a marker file in hippo's home, which shows that a receipt was written here and not cloned."""
    return home.path / "vouchers" / digest(repr([astuple(file) for file in receipt.files]))


class Receipts:
    """A workspace's receipts. Hold `sole_writer` to call `settle`, `write` or `revert`."""

    def __init__(self, home: Home, workspace: Workspace) -> None:
        self._home = home
        self._workspace = workspace

    def load(self) -> list[Receipt]:
        """All the receipts that can be read and trusted, the oldest first."""
        receipts = []
        for path in self._workspace.private_files("receipts", "*.json"):
            try:
                receipt = read_receipt(path)
                if _is_personal(receipt) and not voucher_of(self._home, receipt).exists():
                    raise HippoError(f"{path} names a note outside the workspace, but was not written here; delete it")
                receipts.append(receipt)
            except HippoError as error:
                self._home.warn(str(error))
        return sorted(receipts, key=lambda receipt: receipt.time)

    def settle(self) -> list[Receipt]:
        """Load the receipts. An interrupted one is discarded if its notes are unchanged, and else marked applied."""
        receipts = []
        for receipt in self.load():
            if receipt.status == WRITING:
                self._remove_drafts(receipt)
                if all(map(self._is_as_before, receipt.files)):
                    self._discard(receipt)
                    continue
                receipt.status = APPLIED
                self._save(receipt)
            receipts.append(receipt)
        return receipts

    def write(
        self,
        changes: Sequence[NoteChange],
        *,
        old: str,
        new: str,
        evidence: list[dict[str, str]],
        fingerprints: Iterable[str],
        now: int,
        report: str = "",
    ) -> Receipt:
        """Apply the changes, at most one per note, and return their receipt. On a Refusal, none was applied."""
        for change in changes:
            self._check_writable(change.before)
        files = [
            ChangedNote(change.before.path, digest(change.before.text), changed_spans(change), not change.before.exists)
            for change in changes
        ]
        receipt = Receipt(
            id=os.urandom(4).hex(),
            time=iso(now),
            note=files[0].note,
            status=WRITING,
            old=old,
            new=new,
            evidence=evidence,
            report=report,
            files=files,
            marks=sorted(fingerprints),
        )
        if _is_personal(receipt):
            voucher_of(self._home, receipt).parent.mkdir(mode=0o700, exist_ok=True)
            voucher_of(self._home, receipt).touch(0o600)
        self._save(receipt)
        self._workspace.private_folder("snapshots")
        for change, snapshot in zip(changes, self._snapshots(receipt), strict=True):
            write_atomic(snapshot, change.before.data)
        try:
            self._replace_all([(change.before, change.after) for change in changes])
        except Refusal:
            self.settle()
            raise
        receipt.status = APPLIED
        self._save(receipt)
        return receipt

    def revert(self, name: str) -> Receipt:
        """Undo one receipt, named by its id, the start of it, or its file. Later edits stay."""
        wanted = Path(name).name.removesuffix(".json").lower()
        named = [receipt for receipt in self.load() if wanted and receipt.id.startswith(wanted)]
        if len(named) != 1:
            what = f"{len(named)} receipts start" if named else "no receipt starts"
            raise HippoError(f"{what} with {name!r}; `hippo revert` alone lists them")
        (receipt,) = named
        if receipt.status == REVERTED:
            raise HippoError(f"{receipt.id} is already reverted")
        files = zip(receipt.files, self._snapshots(receipt), strict=True)
        self._replace_all([self._undone(file, snapshot) for file, snapshot in files if not self._is_as_before(file)])
        receipt.status = REVERTED
        self._save(receipt)
        return receipt

    def _undone(self, file: ChangedNote, snapshot: Path) -> tuple[NoteFile, NoteFile]:
        """The note as it is now, and the note with the change undone."""
        note = restored = read_note(self._workspace, file.note)
        try:
            self._check_writable(note)
            found = sorted(((locate(place, note), place) for place in file.places), key=lambda pair: -pair[0])
            for start, place in found:
                removed = place.removed if "\r" in note.written else plain_lines(place.removed)
                restored = restored.spliced(start, start + place.added_length, removed)
        except (Refusal, UnicodeEncodeError) as error:
            kept = f" (the note as it was is in {snapshot})" if snapshot.exists() and not file.created else ""
            raise HippoError(f"{file.note}: {error}, so nothing was reverted; edit it by hand{kept}") from None
        restored.exists = not file.created or bool(restored.text.strip())
        return note, restored

    def _is_as_before(self, file: ChangedNote) -> bool:
        if file.created:
            return not (self._workspace.root / file.note).exists()
        with suppress(HippoError):
            return digest(read_note(self._workspace, file.note).text) == file.before
        return False

    def _may_edit(self, path: str) -> bool:
        """Whether a path is a note of the workspace, or the absolute path of a personal note."""
        personal = Path(os.path.normpath(path)).is_relative_to(self._home.personal_notes) and is_page(path)
        return personal or may_edit(self._workspace, path)

    def _check_writable(self, note: NoteFile) -> None:
        file = self._workspace.root / note.path
        if not self._may_edit(note.path):
            raise Refusal("the note lies outside the notes folder")
        if os.path.lexists(file) != note.exists or (note.exists and file.read_bytes() != note.data):
            raise EditConflict("someone else changed the note meanwhile")
        if note.exists and not file.stat().st_mode & 0o222:
            raise Refusal("the note is read-only")

    def _replace_all(self, pairs: list[tuple[NoteFile, NoteFile]]) -> None:
        """Write each pair's second note over its first. If one cannot be written, the others are put back."""
        for done, (before, after) in enumerate(pairs):
            try:
                self._replace(before, after)
            except Refusal:
                for earlier, written in pairs[:done]:
                    self._replace(written, earlier)
                raise

    def _replace(self, before: NoteFile, after: NoteFile) -> None:
        file = self._workspace.root / before.path
        try:
            self._check_writable(before)
            if after.exists:
                file.parent.mkdir(parents=True, exist_ok=True)
                write_atomic(file, after.data, 0o666)
            else:
                file.unlink()
        except OSError as error:
            raise Refusal(f"the note could not be written: {error.strerror}") from None

    def _remove_drafts(self, receipt: Receipt) -> None:
        """Delete the temporary files that an interrupted write left beside the notes."""
        for file in receipt.files:
            if self._may_edit(file.note):
                for draft in Path(os.path.realpath(self._workspace.root / file.note)).parent.glob(".*.hippo-tmp"):
                    draft.unlink(missing_ok=True)

    def _snapshots(self, receipt: Receipt) -> list[Path]:
        names = [receipt.id, *(f"{receipt.id}-{number}" for number in range(2, len(receipt.files) + 1))]
        return [self._workspace.private("snapshots", f"{name}.snapshot") for name in names]

    def _save(self, receipt: Receipt) -> None:
        save_record(self._workspace, "receipts", f"{receipt.id}.json", receipt)

    def _discard(self, receipt: Receipt) -> None:
        for path in (*self._snapshots(receipt), self._workspace.private("receipts", f"{receipt.id}.json")):
            path.unlink(missing_ok=True)
