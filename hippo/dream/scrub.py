"""Taking forgotten turns out of what dreams have left in workspaces. Revert still works afterwards."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hippo.dream.state import load_state, lock_file, read_record, save_state, write_record
from hippo.errors import HippoError
from hippo.files import decode, locked, write_atomic
from hippo.home import Home
from hippo.settings import Workspace

QUOTING_HEADING = "\n## Proposals\n"  # a report quotes turns only from here on
FORGOTTEN = "[forgotten]"
Holds = Callable[[str], bool]


def registered_roots(home: Home) -> list[str]:
    path = home.path / "dreamers.json"
    return list(read_record(path).get("workspaces", [])) if path.exists() else []


def register(home: Home, workspace: Workspace) -> None:
    """Remember that this workspace holds quotes from the home's archive."""
    with locked(home.path / "dreamers.lock"):
        roots = registered_roots(home)
        if (root := os.path.realpath(workspace.root)) not in roots:
            write_record(home.path / "dreamers.json", {"workspaces": [*roots, root]})


def scrub(home: Home, workspace: Workspace | None, addresses: set[str], phrase: str | None) -> None:
    """Scrub the given workspace and every one that ever dreamed. One that fails does not spare the others."""
    wanted = " ".join((phrase or "").casefold().split())

    def holds(text: str) -> bool:
        return bool(wanted) and wanted in " ".join(text.casefold().split())

    problems = []
    for root in sorted({*registered_roots(home), *([os.path.realpath(workspace.root)] if workspace else [])}):
        place = Workspace(Path(root), Path(root))
        if not (place.state / "dream").is_dir():
            continue
        with locked(lock_file(place), wait=False) as free:
            if not free:
                home.warn(f"waiting for the dream in {root} to end")
        with locked(lock_file(place)):
            for folder, clean in _CLEANERS.items():
                for path in sorted((place.state / folder).glob("*")):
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
    receipt = read_record(path)
    before = json.dumps(receipt)
    for cited in receipt.get("evidence", []):
        if cited["turn"] in addresses or holds(cited["quote"]):
            cited["quote"] = receipt["new"] = FORGOTTEN
    # Revert finds the new words by their hash, and needs only `removed`, which the note's author wrote.
    for key in ("old", "new"):
        if holds(receipt.get(key, "")):
            receipt[key] = FORGOTTEN
    if json.dumps(receipt) != before:
        write_record(path, receipt)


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
        if not any(cited["turn"] in addresses or holds(cited["quote"]) for cited in proposal["evidence"])
        and not (holds(proposal["old"]) or holds(proposal["new"]))
    ]
    if holds(state.failure):
        state.failure = FORGOTTEN
    save_state(workspace, state)


_CLEANERS = {"receipts": _receipt, "snapshots": _snapshot, "reports": _report, "dream": _state}
