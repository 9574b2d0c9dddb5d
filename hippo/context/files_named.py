"""Finding the sections that are about a file, in notes with no scope, by the file and folder names that they hold."""

import os
import re
from collections.abc import Sequence

from hippo.context.packing import in_fence
from hippo.context.ranked import BELOW_FLOOR, SERVED, TOO_LOW, Ranked, SectionSpot, too_unlikely
from hippo.notes.chunks import is_aside
from hippo.notes.note import Note
from hippo.notes.section_words import SectionWords
from hippo.text.names import is_file_name, possible_paths
from hippo.text.words import keywords

# The chance that a section helps, by how it names the file. These are set by judgement, and not fitted.
_BY_PATH = 0.9
_BY_NAME = 0.8
_BY_FOLDER = 0.65  # the path of the folder that holds it
_BY_FOLDERS_NAME = 0.52  # only the last part of that path
_BY_OUTER_FOLDER = 0.45
_RIVAL_COST = 0.1  # for each doubling of the number of notes that name the file equally precisely
_LISTING_COST = 0.04  # for each further file that the section names: a list of files says little about any
_FREE_FILES = 3
_ASIDE_COST = 0.45  # under a heading such as References, or as one line of a table or a tree of files
_IN_MANY_FOLDERS = ("index", "__init__", "main", "mod", "page", "route", "types", "utils", "readme", "package")
_HOLD_EVERYTHING = ("src", "lib", "app", "test", "tests", "docs")
_MAX_READ = 60  # sections, for each name


def rank_for_files(index: SectionWords, paths: Sequence[str], floor: float) -> list[Ranked]:
    """The notes without a scope that name any of the files, best first. One is served for each file at most."""
    ranking: dict[Note, Ranked] = {}
    for path in paths:
        for place, ranked in enumerate(_rank_for_file(index, path)):
            if ranked.score < floor:
                ranked.fate = BELOW_FLOOR
                ranked.why += f"; {too_unlikely(ranked.score, floor)}"
            elif place:
                ranked.fate = TOO_LOW
                ranked.why += ", but another section is more about it"
            if ranked.note not in ranking or (ranked.fate == SERVED and ranking[ranked.note].fate != SERVED):
                ranking[ranked.note] = ranked
    return sorted(ranking.values(), key=lambda ranked: (ranked.fate != SERVED, -ranked.score, ranked.note.path))


def _rank_for_file(index: SectionWords, path: str) -> list[Ranked]:
    found = []
    endings = tuple(path.split("/")[-3:])
    ending = _ending(path)
    for number in _candidates(index, path):
        if not ending.search(index.notes[index.note_at(number)].body):
            continue  # early, to spare reading its outline
        note, section = index.section(number)
        text = note.text_of(section)
        if not (ending.search(text) or ending.search(section.heading)):
            continue
        names = possible_paths(f"{section.heading}\n{text}")
        near = (name for name in names if name.rstrip("/*").endswith(endings))
        exactness, name = max(((_exactness(name, path), name) for name in near), default=(0, ""))
        if exactness and not note.scope and note.path != path:
            start = text.rfind("\n", 0, max(text.find(name), 0)) + 1
            paths = [other for other in names if is_file_name(other) or other.endswith("/")]
            listed = 0 if name in section.heading else max(len(paths) - _FREE_FILES, 0)
            in_passing = is_aside(section) or (listed and (text.startswith("|", start) or in_fence(text, start)))
            cost = _LISTING_COST * listed + (_ASIDE_COST if in_passing else 0)
            part = SectionSpot(section, start)
            found.append((exactness, Ranked(note, exactness - cost, f"it names {name}", parts=[part])))
    for exactness, ranked in found:
        rivals = len({other.note for theirs, other in found if theirs == exactness})
        ranked.score = max(ranked.score - _RIVAL_COST * (rivals.bit_length() - 1), 0)
    return sorted((ranked for _, ranked in found), key=lambda ranked: (-ranked.score, ranked.note.path))


def _ending(path: str) -> re.Pattern[str]:
    """A pattern for the end of any name that `_exactness` could accept, which most sections lack."""
    parts = "|".join(map(re.escape, path.split("/")[-3:]))
    return re.compile(rf"(?:{parts})[/*.]*+(?![\w@\[\]-])")


def _candidates(index: SectionWords, path: str) -> list[int]:
    """The sections that hold every word of the file's name, or of one of its two nearest folders'."""
    numbers: set[int] = set()
    for name in path.split("/")[-3:]:
        if holders := [index.holders(term) for term in keywords(name)]:
            holding = set(holders[0]).intersection(*holders[1:])
            numbers.update(sorted(holding, key=lambda at: (-sum(each[at] for each in holders), at))[:_MAX_READ])
    return sorted(numbers)


def _exactness(name: str, path: str) -> float:
    """The chance that a section which mentions `name` is about the file. 0 if `name` refers to something else."""
    whole, folder = f"/{path}", f"/{os.path.dirname(path)}"
    if whole.endswith(f"/{name}"):
        if "/" in name:
            return _BY_PATH
        stem = os.path.splitext(name)[0]
        is_word = name == stem.lower() and not name.startswith(".")
        return 0 if is_word or stem.lower() in _IN_MANY_FOLDERS else _BY_NAME
    if "/" not in name:
        return 0
    name = name.rstrip("/*")
    if name.lower() in _HOLD_EVERYTHING:
        return 0
    if folder.endswith(f"/{name}"):
        return _BY_FOLDER if "/" in name or folder == f"/{name}" else _BY_FOLDERS_NAME
    return _BY_OUTER_FOLDER if "/" in name and os.path.dirname(folder).endswith(f"/{name}") else 0
