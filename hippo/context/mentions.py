"""The files, folders and helpers that a rule's text names."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hippo.notes.note import Note

_NAME = re.compile(r"[\w@\[\]./*-]{3,200}")
_CODE_SPAN = re.compile(r"`([^`\n]{1,200})`")
_FILE = re.compile(
    r"[^*]*\w\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kts?|swift|[ch](?:pp)?|cc|cs|php|exs?|scala|lua|dart|vue|svelte|sql"
    r"|sh|tf|proto|graphql|s?css|html|json|ya?ml|toml|ini|cfg|xml|txt|lock)"
)
_FRAMEWORKS = ("node.js", "next.js", "vue.js", "nuxt.js", "three.js", "d3.js")
_ANY_FOLDER_HAS = ("index", "__init__", "main", "mod", "page", "route")
FILE, HELPER, FOLDER = 3, 2, 1


class Mention(NamedTuple):
    strength: int  # FILE, HELPER, FOLDER or 0
    text: str
    names_files: bool  # whether it names any file at all


def names_in(text: str) -> tuple[set[str], set[str]]:
    """Whatever in a text could be a name or a path, and those of them that are surely files."""
    names = {name.removeprefix("./").rstrip(".").strip("*").lstrip("/") for name in _NAME.findall(text)}
    return names, {name for name in names if _FILE.fullmatch(name) and name.lower() not in _FRAMEWORKS}


def mention_of(note: Note, paths: Sequence[str]) -> Mention:
    """The most exact way in which a note names any of some paths."""
    text = "\n".join([note.title, note.body, *note.sources])
    names, files = names_in(text)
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
