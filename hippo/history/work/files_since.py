"""What has become of the files that a hit's exchange edited, by the checkout as it is now.

Nothing is claimed that cannot be known: not for a checkout that is gone, nor for what a shell command wrote.
"""

import json
import math
import os
import re
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from hippo.agents.table import agent_named
from hippo.agents.turn import Turn
from hippo.history.recall.hit import Hit
from hippo.history.store.archive import IN_LIST, IN_SESSION, Archive
from hippo.history.store.neighbours import exchange_of
from hippo.redact import MARK
from hippo.system.errors import HippoError
from hippo.system.files import read_bytes
from hippo.system.projects import is_within, top_of_checkout

if TYPE_CHECKING:
    from hippo.history.work.calls import Call

_MAX_FILES = 8  # of one exchange, the last edited first
_MAX_BYTES = 1 << 20


def with_files_since(hit: Hit, archive: Archive) -> Hit:
    """The hit, with the files that no longer hold what its exchange wrote, and those that are gone."""
    if not (os.path.isabs(hit.turn.cwd) and os.path.isdir(hit.turn.cwd)):
        return hit
    top = top_of_checkout(hit.turn.cwd) or hit.turn.cwd
    changed, deleted = [], []
    for path, call in islice(_last_edits(hit.turn, archive), _MAX_FILES):
        if "\0" in path or re.search(MARK, path) or not is_within(os.path.realpath(path), os.path.realpath(top)):
            continue
        # An exchange that only took lines out, or deleted the file itself, left nothing to look for.
        if written := _written(call, path):
            if not os.path.lexists(path):
                deleted.append(os.path.relpath(path, top))
            elif _lacks(path, written):
                changed.append(os.path.relpath(path, top))
    return hit._replace(changed=tuple(sorted(changed)), deleted=tuple(sorted(deleted)))


def _last_edits(turn: Turn, archive: Archive) -> Iterator[tuple[str, "Call"]]:
    """Each file that a turn's exchange edited, with the last call that did."""
    from hippo.agents.agent import ToolKind

    tools = [tool for tool, kind in agent_named(turn.agent).tools.items() if kind in (ToolKind.EDIT, ToolKind.PATCH)]
    prompts = archive.turns([exchange_of(archive, turn).prompt]).values()
    start = next((prompt.position for prompt in prompts), -math.inf)
    where = f"""{IN_SESSION} AND t.position > ? AND (t.role = 'tool_call' AND t.tool {IN_LIST}
        OR t.role = 'user' AND t.spoken) ORDER BY t.position"""
    edits = list(
        takewhile(lambda each: each.role != "user", archive.select(where, turn.session, start, json.dumps(tools)))
    )
    if not edits:
        return
    from hippo.history.work.calls import Call

    seen = set()
    for call in (Call(archive, edit) for edit in reversed(edits)):
        for path in call.action.edited:
            if path not in seen and call.edited:
                seen.add(path)
                yield path, call


def _written(call: "Call", path: str) -> list[str]:
    """The lines that a call surely put in a file, with their spacing made plain."""
    from hippo.history.work.edits import edited_lines, start_of_new_text

    lines = edited_lines(call, path)
    is_patch = "*** Begin Patch" in call.turn.text
    if not (is_patch or all(line.is_new for line in lines) or start_of_new_text([line.text for line in lines])):
        lines = lines[-1:]  # where the old text ends is unknown, but the new text comes last
    name = os.path.basename(path)  # a call's text also holds its path
    return [
        line.text for line in lines if line.is_new and not line.text.endswith(name) and not re.search(MARK, line.text)
    ]


def _lacks(path: str, lines: list[str]) -> bool:
    try:
        text = " ".join(read_bytes(Path(path), _MAX_BYTES).decode().split())
    except (HippoError, UnicodeDecodeError):
        return False
    return any(line not in text for line in lines)
