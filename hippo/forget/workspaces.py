"""Forgetting and redacting in what hippo keeps under a workspace's `.hippo/`. Revert still works afterwards."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from hippo.context.session_records import records_lock
from hippo.dream.state import forget_looks, load_state, save_state
from hippo.learn.plan import load_learn_state, save_learn_state
from hippo.notes import stale_names
from hippo.redact.forgotten import Forgotten
from hippo.redact.quotes import redact_quotes
from hippo.review.items import REJECTED_FILE, read_item
from hippo.review.receipts import ChangedNote, Receipt, read_receipt, voucher_of
from hippo.review.records import VERSION, lock_file
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.files import decode, locked, write_atomic
from hippo.system.state import Damaged, write_state

QUOTING_HEADING = "\n## "  # a report quotes turns only from its first such heading on
FORGOTTEN = "[forgotten]"
_DREAM_FOLDERS = ("receipts", "reports", "review", "dream", "learn")


def scrub_dreams(home: Home, workspace: Workspace, gone: Forgotten) -> None:
    """Clear the files of `dream`, `learn` and `review`. If one fails, the rest are cleared before raising."""
    cleaners: dict[str, Callable[[Path, Forgotten], None]] = {"receipts": partial(_clear_receipt, home), **_CLEANERS}
    if not any(workspace.private_files(folder) for folder in cleaners):
        return
    with locked(lock_file(workspace), wait=False) as free:
        if not free:
            home.warn(f"waiting for the dream in {workspace.root} to end")
    problems = []
    with locked(lock_file(workspace)):
        for folder, clean in cleaners.items():
            for path in workspace.private_files(folder):
                try:
                    if path.name.endswith(".hippo-tmp"):  # left by a kill
                        path.unlink()
                    elif not path.name.startswith(".") and path.name != "lock":
                        clean(path, gone)
                except Damaged:
                    _drop_whole(path, gone)
                except (HippoError, OSError) as error:
                    problems.append(error)
    if problems:
        raise problems[0]


def _drop_whole(path: Path, gone: Forgotten) -> None:
    """Delete a damaged file or a cache, if it may quote what is forgotten."""
    text = path.read_bytes().decode(errors="replace")
    if gone.holds(text) or gone.is_cited_in(text):
        path.unlink()


def _clear_receipt(home: Home, path: Path, gone: Forgotten) -> None:
    receipt = read_receipt(path)
    before = asdict(receipt)
    voucher = voucher_of(home, receipt)
    for cited in receipt.evidence:
        if gone.is_in(cited):
            cited["quote"] = receipt.new = FORGOTTEN
    # Revert finds the new words by their hash, and needs only the replaced ones, which the note's author wrote.
    if gone.holds(receipt.old):
        receipt.old = FORGOTTEN
    if gone.holds(receipt.new):
        receipt.new = FORGOTTEN
    for file in receipt.files:
        _clear_changed_note(file, receipt, path.parents[2], gone)
    if asdict(receipt) != before:
        renewed = voucher_of(home, receipt)
        if voucher.exists():
            renewed.touch(0o600)
        write_state(path, receipt, VERSION)
        if renewed != voucher:
            voucher.unlink(missing_ok=True)  # its name is a hash of the words that have gone


def _clear_changed_note(file: ChangedNote, receipt: Receipt, root: Path, gone: Forgotten) -> None:
    for place in file.places:
        if gone.holds(place.removed):
            place.removed = FORGOTTEN
    # A new note is named after its words. Once the note is gone, revert has no use for the name.
    if file.created and receipt.new == FORGOTTEN and not os.path.exists(root / file.note):
        receipt.note = file.note = FORGOTTEN


def _clear_item(path: Path, gone: Forgotten) -> None:
    if path.name == REJECTED_FILE:  # it holds only hashes
        return
    item = read_item(path)
    if gone.is_in([item.evidence, item.text, item.details]):
        path.unlink()
    elif item.reason and (gone.addresses or gone.holds(item.reason)):
        # A model's reason may retell any turn that it saw.
        write_state(path, replace(item, reason=""), VERSION)


def _clear_snapshot(path: Path, gone: Forgotten) -> None:
    with suppress(ValueError):
        if gone.holds(decode(path.read_bytes())[0]):
            path.unlink()


def _clear_report(path: Path, gone: Forgotten) -> None:
    text = path.read_bytes().decode(errors="replace")
    head, heading, _ = text.partition(QUOTING_HEADING)
    if gone.holds(head) or gone.holds(head.replace("\\", "")):
        path.unlink()
    elif heading and (gone.holds(text) or gone.holds(text.replace("\\", "")) or gone.is_cited_in(text)):
        # A model's reasons may retell any turn that it saw, so all of them go.
        write_atomic(path, f"{head}{heading}Forgotten\n\nRemoved by `hippo forget`. The receipts remain.\n".encode())


def _clear_dream_state(path: Path, gone: Forgotten) -> None:
    workspace = Workspace(path.parents[2], path.parents[2])
    if path.name == "seen.json":
        forget_looks(workspace, lambda texts: gone.everything or gone.is_in(texts))
        return
    state = load_state(workspace)
    state.waiting = [
        {**proposal, "reason": ""} for proposal in state.waiting if not gone.is_in({**proposal, "reason": ""})
    ]
    state.findings = []  # they may retell what is forgotten in other words
    if gone.holds(state.failure):
        state.failure = FORGOTTEN
    save_state(workspace, state)


def _clear_lessons(path: Path, gone: Forgotten) -> None:
    workspace = Workspace(path.parents[2], path.parents[2])
    memory = load_learn_state(workspace)
    for lessons in (memory.open, memory.proposed):
        lessons[:] = [lesson for lesson in lessons if not (gone.everything or gone.is_in(asdict(lesson)))]
    save_learn_state(workspace, memory)


_CLEANERS = {
    stale_names.FOLDER: _drop_whole,
    "snapshots": _clear_snapshot,
    "reports": _clear_report,
    "review": _clear_item,
    "dream": _clear_dream_state,
    "learn": _clear_lessons,
}


def redact_records(workspace: Workspace, redact: Callable[[str], str], *, dry_run: bool = False) -> int:
    """Redact what a workspace's records, receipts, reports and review queue quote. Returns how many files change."""
    changed = 0
    for lock, folders in ((records_lock, ("sessions",)), (lock_file, _DREAM_FOLDERS)):
        if paths := [path for folder in folders for path in workspace.private_files(folder)]:
            with locked(lock(workspace)):
                for path in paths:
                    with suppress(FileNotFoundError, ValueError):  # what is damaged is reported where it is read
                        if (redacted := _redacted(path, redact)) is not None:
                            changed += 1
                            if not dry_run:
                                write_atomic(path, redacted.encode())
    return changed


def _redacted(path: Path, redact: Callable[[str], str]) -> str | None:
    """A file's new text, or None if it stays as it is."""
    if path.suffix == ".json":
        value = json.loads(path.read_bytes())
        redacted = redact_quotes(value, redact)
        return None if redacted == value else json.dumps(redacted)
    text = path.read_text("utf-8") if path.suffix == ".md" else ""
    return None if (redacted := redact(text)) == text else str(redacted)
