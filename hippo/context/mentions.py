"""The files, folders and helpers that a rule's text names."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hippo.notes.note import Note
from hippo.text.names import is_file_name, possible_paths

_CODE_SPAN = re.compile(r"`([^`\n]{1,200})`")
_ANY_FOLDER_HAS = ("index", "__init__", "main", "mod", "page", "route")
FILE, HELPER, FOLDER = 3, 2, 1


class Mention(NamedTuple):
    strength: int  # FILE, HELPER, FOLDER or 0
    text: str
    names_files: bool  # whether it names any file at all


def mention_of(note: Note, paths: Sequence[str]) -> Mention:
    """The most exact way in which a note names any of some paths."""
    text = "\n".join([note.title, note.body, *note.sources])
    names = possible_paths(text)
    files = set(filter(is_file_name, names))
    quoted = {word for span in _CODE_SPAN.findall(text) for word in re.findall(r"[\w-]+", span)}
    identifiers = {_plain(word) for name in names - files for word in re.split(r"[./]", name)}
    found = [Mention(0, "", bool(files))]
    for path in paths:
        folder, _, filename = f"/{path}".rpartition("/")
        stem = filename.rpartition(".")[0] or filename
        for name in names:
            if f"/{path}".endswith(f"/{name}") and (
                "/" in name or (stem not in _ANY_FOLDER_HAS and name != stem.lower())
            ):
                found.append(Mention(FILE, name, True))
            elif "/" in name and folder.endswith(f"/{name.rstrip('/')}"):
                found.append(Mention(FOLDER, name, bool(files)))
        # A plain word is only a name where it is set as code.
        compound = re.search(r"[a-z][A-Z]|[^\W_][_-][^\W_]", stem)
        if stem not in _ANY_FOLDER_HAS and (_plain(stem) in identifiers if compound else stem in quoted & names):
            found.append(Mention(HELPER, stem, bool(files)))
    return max(found)


def _plain(name: str) -> str:
    """`date-range`, `date_range` and `DateRange` are one helper."""
    return name.lower().replace("_", "").replace("-", "")
