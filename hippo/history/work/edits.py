"""The lines that a call put in a file.

The archive keeps an edit's old and new text as one, so they are told apart by the lines that both hold.
"""

import os
import re
from collections import Counter
from difflib import SequenceMatcher
from typing import NamedTuple

from hippo.history.work.calls import Call
from hippo.text.words import squeezed

_MAX_COMPARED_LINES = 1000
_WHOLE_FILE = re.compile("write|create", re.IGNORECASE)  # in the name of a tool that has no old text
_SECTION = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: ", re.MULTILINE)


class EditedLine(NamedTuple):
    text: str  # as `squeezed` gives it
    is_new: bool  # if not, it was there before the call, or that cannot be told


def edited_lines(call: Call, path: str) -> list[EditedLine]:
    """The lines of a call that are about one of the files that it edited, in order, less the blank ones."""
    text, name = call.turn.text, os.path.basename(path)
    if patches := _SECTION.split(text)[1:] if "*** Begin Patch" in text else None:
        own = [patch for patch in patches if any(_names(line, path) for line in patch.split("\n")[:2])]
        marked = [line for patch in own for line in patch.split("\n")[1:] if line.startswith(("+", "-", " "))]
        marked.sort(key=lambda line: not line.startswith("-"))  # so that the rest stand in a row, as in the file
        removed = {squeezed(line[1:]) for line in marked if line.startswith("-")}
        pairs = ((squeezed(line[1:]), line.startswith("+")) for line in marked)
        return [EditedLine(line, is_added and line not in removed) for line, is_added in pairs if line]
    lines = [line for line in map(squeezed, text.split("\n")) if line]
    if call.action.command or _WHOLE_FILE.search(call.turn.tool or ""):
        return [EditedLine(line, True) for line in lines]
    lines = [
        line for line in lines if line not in ("true", "false") and not (line.endswith(name) and _names(line, path))
    ]
    return list(map(EditedLine, lines, _which_are_new(lines)))


def start_of_new_text(lines: list[str]) -> int:
    """Where an edit's old lines end and its new ones start, or 0 if too few repeat to tell."""
    cuts = [at for at in range(1, len(lines)) if lines[at] == lines[0] or lines[at - 1] == lines[-1]]
    cut = max(cuts, key=lambda at: len(set(lines[:at]) & set(lines[at:])), default=0)
    return cut if 2 * len(set(lines[:cut]) & set(lines[cut:])) >= min(cut, len(lines) - cut) else 0


def _names(line: str, path: str) -> bool:
    return (
        path.endswith("/" + os.path.normpath(line.removeprefix("*** Move to: ").strip()).lstrip("./")) or line == path
    )


def _which_are_new(lines: list[str]) -> list[bool]:
    counts = Counter(lines)
    if len(lines) <= _MAX_COMPARED_LINES and (cut := start_of_new_text(lines)):
        old, new = lines[:cut], lines[cut:]
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        kept = {block.b + at for block in blocks for at in range(block.size)}
        gained = Counter(new) - Counter(old)
        return [False] * cut + [at not in kept and line in gained for at, line in enumerate(new)]
    return [at > 0 and counts[line] == 1 for at, line in enumerate(lines)]
