"""Where agents keep things on this machine, by the table's rows and the variables that move them."""

import glob
import os
import re
from collections.abc import Mapping

from hippo.agents.table import AGENTS, TABLE
from hippo.files import fingerprint

_DATABASES = (".db", ".vscdb", ".sqlite", ".sqlite3")
_NAMED_DEFAULTS = 3  # how many of the default roots a message spells out
_COMPANIONS = [row.companion for row in TABLE.values() if row.companion]
_OTHER_FILES = "|".join(f"(?:{row.files})$" for row in TABLE.values() if row.files)


def locate(name: str, place: str, variables: Mapping[str, str]) -> str:
    """The absolute path of a place in an agent's folder, or written like one. Empty if its variable is not set."""
    if not place.startswith(("$", "~")):
        place = f"{TABLE[name].folder}/{place}"
    start, _, rest = place.partition("}" if place.startswith("$") else "/")
    if start.startswith("$"):
        variable, _, default = start.removeprefix("${").partition(":-")
        start = variables.get(variable) or default
    if not start:
        return ""
    start = os.path.abspath(os.path.expanduser(start))
    return os.path.normpath(f"{glob.escape(start) if '*' in rest else start}/{rest}")


def folder_variables() -> list[str]:
    """The variables that move some agent's folder or history."""
    places = " ".join(place for row in TABLE.values() for place in (row.folder, *row.history))
    return list(dict.fromkeys(re.findall(r"\$\{(\w+)", places)))


def history_of(name: str, variables: Mapping[str, str]) -> list[str]:
    return [root for place in TABLE[name].history if (root := locate(name, place, variables))]


def default_roots(variables: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(root for name in AGENTS for root in history_of(name, variables)))


def listed(roots: tuple[str, ...], defaults: tuple[str, ...]) -> str:
    """The roots in a few words for a message, as all the default ones would fill the screen."""
    if not {*defaults} <= {*roots}:
        return ", ".join(roots)
    named = [root for root in roots if root not in defaults[_NAMED_DEFAULTS:]]
    return f"{', '.join(named)} or the other agents' folders"


def is_transcript(path: str) -> bool:
    """Whether a file that is found in a folder is worth opening. Its content then tells its format."""
    path = path.lower()
    if path.endswith((".jsonl", ".jsonl.zst", ".ndjson")):
        return not path.endswith("/history.jsonl")  # the prompts that the input box recalls
    return ".jsonl.superseded-" in os.path.basename(path) or bool(re.search(_OTHER_FILES, path))


def is_database(path: str) -> bool:
    return path.endswith(_DATABASES)


def last_changed(path: str, status: os.stat_result) -> int:
    """In nanoseconds, of a transcript together with the files that are read with it."""
    companions = [re.sub(pattern, other, path) for pattern, other in _COMPANIONS]
    if is_database(path):
        companions.append(f"{path}-wal")
    times = [status.st_mtime_ns]
    for companion in companions:
        # Merely reading a database can leave an empty log beside it.
        if companion != path and (found := fingerprint(companion)) and found[0]:
            times.append(found[1])
    return max(times)
