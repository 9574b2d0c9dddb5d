"""From a line of a file, as it stands now, to the call that wrote it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.checkout.commits import origin_of, squeezed
from hippo.history.store.archive import Archive
from hippo.history.store.word_search import WordSearch
from hippo.history.work.calls import Call
from hippo.history.work.changes import Touch, WantedFile, calls_naming
from hippo.history.work.edits import edited_lines
from hippo.history.work.squashes import CLOCK_SLACK
from hippo.system.errors import HippoError
from hippo.system.projects import is_within, top_of_checkout
from hippo.system.times import SECOND
from hippo.text.words import counted, tokens

_PLACE = re.compile(r"(.+?):([0-9]{1,9})(?::[0-9]+)?:?", re.DOTALL)  # compilers add a column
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


def path_and_line(given: str, folder: str) -> tuple[str, int] | None:
    """The parts of `PATH:LINE`. None if it is only a path: one with no number, or a file that is really so named."""
    if not _PLACE.fullmatch(given) or os.path.lexists(_whole(given, folder)):
        return None
    path, _, number = given.rstrip(":").rpartition(":")
    if not os.path.isfile(_whole(path, folder)) and (place := _PLACE.fullmatch(given)):
        path, number = place[1], place[2]
    return path, int(number)


def find_writing(path: str, number: int, folder: str, archive: Archive, words: WordSearch) -> list[Touch]:
    """The call that wrote a line, if the history shows one that put it there before anything had seen it there."""
    file = Path(os.path.realpath(_whole(path, folder)))
    stretches = _stretches(_lines_of(file, path, number, folder, archive), number - 1)
    origin = origin_of(file, number)
    top = top_of_checkout(str(file))
    wanted = [WantedFile(name, folder, archive) for name in {str(file), *(f"{top}/{name}" for name in origin.paths)}]
    calls = {
        call.turn.id: call
        for name in {each.last_name for each in wanted}
        for call in calls_naming(name, archive, words)
    }
    for call in sorted(calls.values(), key=lambda call: (call.turn.time, call.turn.position)):
        if origin.time is not None and call.turn.time > origin.time * SECOND + CLOCK_SLACK:
            break
        paths = [path for path in call.action.files if any(each.is_at(path, call.turn) for each in wanted)]
        if sightings := [is_new for path in paths for is_new in _sightings(stretches, call, path)]:
            return [Touch(call.turn, True, number)] if all(sightings) else []
    return []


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
    if not file.is_file():
        raise HippoError(f"{given} is no file here, so its line {number} cannot be read; give its path from {folder}")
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
