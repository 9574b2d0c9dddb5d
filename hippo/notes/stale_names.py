"""A cache of names that notes use but the code no longer has, so that a served note can warn of them cheaply."""

import zlib
from contextlib import suppress

from hippo.settings.config import Workspace
from hippo.system.errors import HippoError
from hippo.system.light import dataclass, field
from hippo.system.state import read_state, write_state

FOLDER = "stale"
FILE = "lost.json"
_NAMED = 3


@dataclass
class StaleNames:
    commit: str = ""  # the commit that was checked out when they were found
    lines: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by note and line's hash

    def warning(self, note: str, text: str) -> str:
        """A few words if the text holds a line of the note that was stale, else nothing."""
        known = self.lines.get(note)
        if not known:
            return ""
        names = list(dict.fromkeys(name for line in text.split("\n") for name in known.get(line_key(line), ())))
        more = ", ..." if len(names) > _NAMED else ""
        return f"(Stale: the code no longer has {', '.join(names[:_NAMED])}{more}.)" if names else ""


def line_key(line: str) -> str:
    return f"{zlib.crc32(line.strip().encode(errors='replace')):08x}"


def load_stale_names(workspace: Workspace) -> StaleNames:
    """The saved stale names. They are empty if the file is missing or damaged, as it is only a cache."""
    with suppress(HippoError, OSError):
        return read_state(workspace.private(FOLDER, FILE), StaleNames) or StaleNames()
    return StaleNames()


def save_stale_names(workspace: Workspace, names: StaleNames) -> None:
    with suppress(HippoError, OSError):  # a read-only checkout can still be checked
        workspace.private_folder(FOLDER)
        write_state(workspace.private(FOLDER, FILE), names)
