"""Taking forgotten turns out of what dreams have left in workspaces. Revert still works afterwards."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from hippo.dream.editing.receipts import read_receipt
from hippo.dream.review.items import REJECTED_FILE, read_item
from hippo.dream.state import VERSION, load_state, lock_file, save_state
from hippo.errors import HippoError
from hippo.files import decode, locked, write_atomic
from hippo.home import Home
from hippo.known_workspaces import known_roots
from hippo.settings import Workspace
from hippo.state import write_state

QUOTING_HEADING = "\n## Proposals\n"  # a report quotes turns only from here on
FORGOTTEN = "[forgotten]"
Holds = Callable[[str], bool]


def scrub(home: Home, workspace: Workspace | None, addresses: set[str], phrase: str | None) -> None:
    """Scrub the given workspace and every one that ever dreamed. One that fails does not spare the others."""
    wanted = " ".join((phrase or "").casefold().split())

    def holds(text: str) -> bool:
        return bool(wanted) and wanted in " ".join(text.casefold().split())

    problems = []
    for root in sorted({*known_roots(home.path), *([os.path.realpath(workspace.root)] if workspace else [])}):
        place = Workspace(Path(root), Path(root))
        if not place.private_files("dream"):
            continue
        with locked(lock_file(place), wait=False) as free:
            if not free:
                home.warn(f"waiting for the dream in {root} to end")
        with locked(lock_file(place)):
            for folder, clean in _CLEANERS.items():
                for path in place.private_files(folder):
                    try:
                        if path.name.endswith(".hippo-tmp"):  # left by a kill
                            path.unlink()
                        elif not path.name.startswith(".") and path.name != "lock":
                            clean(path, addresses, holds)
                    except (HippoError, OSError) as error:
                        problems.append(str(error))
    if problems:
        raise HippoError(f"a dream's file may still quote what was forgotten: {problems[0]}")


def _receipt(path: Path, addresses: set[str], holds: Holds) -> None:
    receipt = read_receipt(path)
    before = asdict(receipt)
    for cited in receipt.evidence:
        if _is_forgotten(cited, addresses, holds):
            cited["quote"] = receipt.new = FORGOTTEN
    # Revert finds the new words by their hash, and needs only the replaced ones, which the note's author wrote.
    if holds(receipt.old):
        receipt.old = FORGOTTEN
    if holds(receipt.new):
        receipt.new = FORGOTTEN
    if asdict(receipt) != before:
        write_state(path, receipt, VERSION)


def _item(path: Path, addresses: set[str], holds: Holds) -> None:
    if path.name == REJECTED_FILE:  # it holds only hashes
        return
    item = read_item(path)
    cites = any(_is_forgotten(cited, addresses, holds) for cited in item.evidence)
    if cites or any(holds(text) or text in addresses for text in _texts([item.text, item.details])):
        path.unlink()
    elif item.reason and (addresses or holds(item.reason)):  # a model's reason may retell any turn that it saw
        write_state(path, replace(item, reason=""), VERSION)


def _is_forgotten(cited: dict[str, str], addresses: set[str], holds: Holds) -> bool:
    return cited.get("turn") in addresses or holds(cited.get("quote", ""))


def _texts(value: object) -> list[str]:
    """Every string in a JSON value."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for part in value for text in _texts(part)]
    return [value] if isinstance(value, str) else []


def _snapshot(path: Path, addresses: set[str], holds: Holds) -> None:
    with suppress(ValueError):
        if holds(decode(path.read_bytes())[0]):
            path.unlink()


def _report(path: Path, addresses: set[str], holds: Holds) -> None:
    text = path.read_bytes().decode(errors="replace")
    head, heading, _ = text.partition(QUOTING_HEADING)
    if holds(head):
        path.unlink()
    elif heading and (holds(text) or not addresses.isdisjoint(re.findall(r"[^\s`,]+:\d+", text))):
        # A model's reasons may retell any turn that it saw, so all of them go.
        write_atomic(path, f"{head}{heading}\nRemoved by `hippo forget`. The receipts remain.\n".encode())


def _state(path: Path, addresses: set[str], holds: Holds) -> None:
    workspace = Workspace(path.parents[2], path.parents[2])
    state = load_state(workspace)
    state.waiting = [
        {**proposal, "reason": ""}
        for proposal in state.waiting
        if not any(holds(text) or text in addresses for text in _texts({**proposal, "reason": ""}))
    ]
    if holds(state.failure):
        state.failure = FORGOTTEN
    save_state(workspace, state)


_CLEANERS = {"receipts": _receipt, "snapshots": _snapshot, "reports": _report, "review": _item, "dream": _state}
