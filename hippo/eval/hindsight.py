"""Whether a section was written after a prompt. A replay serves today's notes, which may tell of its outcome."""

import re
from pathlib import Path
from typing import NamedTuple

from hippo.checkout.git import git_text
from hippo.notes.library import Library
from hippo.notes.note import MAX_NOTE_BYTES, Note
from hippo.system.files import read_text
from hippo.text.markdown import Section

_SECONDS = 20
# Lines that were only indented or moved keep their dates. A first commit stays marked, whatever git's settings say.
_BLAME = ("blame", "--line-porcelain", "--no-textconv", "--no-root", "-w", "-C")
_BLAMED_LINE = re.compile(r"(?ms)^(?P<commit>[0-9a-f]{40,}) .*?^author-time (?P<time>-?\d+)$(?P<more>.*?)^\t")


class _Line(NamedTuple):
    time: int  # it was there by then
    is_first_trace: bool  # false if it is uncommitted, or was there when git's history begins


class Hindsight:
    """The dates of the notes' lines, asked of git once for each note."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._lines: dict[Note, dict[int, _Line]] = {}

    def is_later(self, note: Note, section: Section | None, time: int) -> bool | None:
        """Whether every line of a section, or of a whole note, was committed after a time. None if git cannot say."""
        if note not in self._lines:
            self._lines[note] = _blame(self._library.file(note).resolve())
        start, end = (section.start, section.end) if section else (0, len(note.body))
        first = note.first_line + note.body.count("\n", 0, start)
        texts = enumerate(note.body[start:end].split("\n"), first)
        # A blank line or a fence may be left over from any older text.
        lines = [self._lines[note].get(number) for number, text in texts if re.search(r"\w", text)]
        if any(line and line.time <= time for line in lines):
            return False
        return True if lines and all(line and line.is_first_trace for line in lines) else None


def guard_written(library: Library, rule: Note) -> int:
    """When a rule came to guard a command: the commit of its `command` line, or else the file's last change."""
    file = library.file(rule).resolve()
    head = read_text(file, MAX_NOTE_BYTES).split("\n")[: rule.first_line - 1]
    number = next((at for at, text in enumerate(head, 1) if re.match(r"(?i)\W*command\W*[:=]", text)), 1)
    changed = file.stat().st_mtime_ns // 1_000_000
    return min(line.time, changed) if (line := _blame(file).get(number)) else changed


def _blame(file: Path) -> dict[int, _Line]:
    """A file's lines by number. There are none if git does not track it."""
    blamed = git_text(file.parent, *_BLAME, "--", file.name, seconds=_SECONDS)
    lines = {}
    for number, found in enumerate(_BLAMED_LINE.finditer(blamed), 1):
        is_committed = bool(found["commit"].strip("0"))
        lines[number] = _Line(int(found["time"]) * 1000, is_committed and "\nboundary\n" not in found["more"])
    return lines
