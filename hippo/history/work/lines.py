"""From a line of a file, as it stands now, to the call that wrote it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.checkout.commits import CLOCK_SLACK, Origin, lost_since_commit, origin_of
from hippo.history.store.archive import Archive
from hippo.history.store.word_search import WordSearch
from hippo.history.work.calls import Call
from hippo.history.work.changes import Touch, WantedFile, calls_naming, find_touches
from hippo.history.work.edits import edited_lines
from hippo.system.errors import HippoError
from hippo.system.projects import is_within, top_of_checkout
from hippo.system.times import SECOND
from hippo.text.words import counted, squeezed, tokens

_PLACE = re.compile(r"(.+?):([0-9]{1,9})(?::[0-9]{1,9})?:?", re.DOTALL)  # compilers add a column
_MAX_BYTES = 16 << 20
_TELLING = 3  # words
_MAX_NEIGHBOURS = 6
_NUMBERED = re.compile(r"^\s*\d+(?:→|\t|[:|] ?)")  # how tools that read a file number its lines


class Stretch(NamedTuple):
    """A line with as many neighbours as set it apart from all others in its file."""

    lines: list[str]
    at: int

    def places_in(self, lines: list[str]) -> list[int]:
        """Where the line itself is, wherever the whole stretch stands among some lines."""
        size = len(self.lines)
        return [
            at + self.at
            for at, line in enumerate(lines)
            if line == self.lines[0] and lines[at : at + size] == self.lines
        ]


def find_file_or_line(given: str, folder: str, archive: Archive, words: WordSearch) -> list[Touch]:
    """What `find_touches` gives for a path, or for `PATH:LINE`, the call that wrote the line."""
    place = _PLACE.fullmatch(given)
    if not place or os.path.lexists(_whole(given, folder)):
        return find_touches(given, folder, archive, words)
    longest, _, last = given.rstrip(":").rpartition(":")
    for path, number in ((longest, last), place.groups()):
        if os.path.isfile(_whole(path, folder)):
            return _find_writing(path, int(number), folder, archive, words)
    if touches := find_touches(given, folder, archive, words):  # a file that is gone may have had such a name
        return touches
    raise HippoError(f"{place[1]} is no file here, so its line {place[2]} cannot be read; give its path from {folder}")


def _find_writing(path: str, number: int, folder: str, archive: Archive, words: WordSearch) -> list[Touch]:
    """The call that wrote a line, if the history shows one that put it there before anything had seen it there."""
    file = Path(os.path.realpath(_whole(path, folder)))
    stretches = _stretches(_lines_of(file, path, number, folder, archive), number - 1)
    top = top_of_checkout(str(file))
    origin = _origin(Path(top), os.path.relpath(file, top), number, stretches) if top else Origin([], None)
    names = [str(file), *(f"{top}/{name}" for name in origin.paths)]
    wanted: list[WantedFile] = []
    calls: dict[int, Call] = {}
    for at, name in enumerate(names):  # it grows, as renames are found
        if name in names[:at]:
            continue
        wanted.append(WantedFile(name, folder, archive))
        for call in calls_naming(wanted[-1].last_name, archive, words):
            calls[call.turn.id] = call
            names += (old for old, new in _renames(call) if wanted[-1].is_at(new, call.turn))
    for call in sorted(calls.values(), key=lambda call: (call.turn.time, call.turn.position)):
        if origin.time is not None and call.turn.time > origin.time * SECOND + CLOCK_SLACK:
            break
        paths = [path for path in call.action.files if any(each.is_at(path, call.turn) for each in wanted)]
        if sightings := [is_new for path in paths for is_new in _sightings(stretches, call, path)]:
            return [Touch(call.turn, True, number)] if all(sightings) else []
    return []


def _origin(top: Path, path: str, number: int, stretches: list[Stretch]) -> Origin:
    """What git knows of a line. One that is not committed may have come from a tracked file that has just lost it."""
    origin = origin_of(top, path, number)
    for source, lost in lost_since_commit(top).items() if origin.time is None else ():
        for at in (at for each in stretches for at in each.places_in(list(lost.values()))):
            earlier = origin_of(top, source, list(lost)[at], at_head=True)
            return earlier._replace(paths=origin.paths + earlier.paths)
    return origin


def _renames(call: Call) -> Iterator[tuple[str, str]]:
    """The old and new path of each file that a command moved. Git cannot know of a name that was never committed."""
    for step in call.steps if "mv " in call.action.command else ():
        words = [word for word in step[step[0] == "git" :] if not word.startswith("-")]
        if len(words) == 3 and words[0] == "mv" and call.succeeded:
            old, new = (os.path.normpath(os.path.join(call.action.folder, word)) for word in words[1:])
            yield from ((old, new), (old, os.path.join(new, os.path.basename(old))))


def _sightings(stretches: list[Stretch], call: Call, path: str) -> Iterator[bool]:
    """For each place where a call shows the line in a file, whether the call put it there."""
    if path in call.action.edited:
        edited = edited_lines(call, path)
        texts = [line.text for line in edited]
        if (places := [at for each in stretches for at in each.places_in(texts)]) and call.edited:
            yield from (edited[at].is_new for at in places)
    elif call.result and any(each.places_in(_lines_shown(call.result)) for each in stretches):
        yield False


def _lines_shown(result: Turn) -> list[str]:
    return [text for line in result.text.split("\n") if (text := squeezed(_NUMBERED.sub("", line)))]


def _stretches(lines: list[str], at: int) -> list[Stretch]:
    """The line alone if that tells it from any other. Else with the fewest lines above, and below, that do."""
    if not lines[at]:
        return []
    at = sum(map(bool, lines[:at]))
    lines = list(filter(None, lines))

    def is_telling(stretch: Stretch) -> bool:
        return len(tokens(" ".join(stretch.lines))) >= _TELLING and len(stretch.places_in(lines)) == 1

    above = (Stretch(lines[at - more : at + 1], more) for more in range(min(at, _MAX_NEIGHBOURS) + 1))
    below = (Stretch(lines[at : at + more + 1], 0) for more in range(_MAX_NEIGHBOURS + 1))
    return [found for side in (above, below) if (found := next(filter(is_telling, side), None))]


def _lines_of(file: Path, given: str, number: int, folder: str, archive: Archive) -> list[str]:
    # A server that is kept to one project must not tell of other files, even how long they are.
    if archive.only_project is not None and not is_within(
        str(file), os.path.realpath(top_of_checkout(folder) or folder)
    ):
        raise HippoError(f"{given} is outside this project")
    try:
        with file.open("rb") as opened:
            lines = opened.read(_MAX_BYTES).decode(errors="replace").removesuffix("\n").split("\n")
    except OSError as error:
        raise HippoError(f"{given}: {error.strerror}") from None
    if not 1 <= number <= len(lines):
        raise HippoError(f"{given} has no line {number}: it has {counted(len(lines), 'line')}")
    return list(map(squeezed, lines))


def _whole(path: str, folder: str) -> str:
    return os.path.join(folder, os.path.expanduser(path))
