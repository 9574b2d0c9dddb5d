"""The notes that an agent loads by itself through its instruction files, by a link or by an `@path` import."""

import os
import re
from contextlib import suppress
from pathlib import Path

from hippo.agents.agent import Agent
from hippo.boundary import MARKDOWN
from hippo.errors import HippoError
from hippo.files import read_text
from hippo.notes.note import MAX_NOTE_BYTES
from hippo.settings import Workspace

_MAX_HOPS = 5  # as Claude Code has it
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |\S){1,300})")


def loaded_notes(workspace: Workspace, agent: Agent) -> frozenset[str]:
    """By their paths from the workspace's root."""
    found: dict[str, None] = {}
    pending = [str(workspace.root / name) for name in agent.instructions]
    for _ in range(_MAX_HOPS + 1):
        files = [os.path.realpath(file) for file in pending if os.path.isfile(file) and workspace.allows(file)]
        new = [file for file in files if file not in found]
        found |= dict.fromkeys(new)
        pending = [imported for file in new if agent.imports for imported in _imports_of(file)]
    return frozenset(os.path.relpath(file, workspace.root) for file in found)


def imported_by(text: str, folder: str) -> list[str]:
    """The Markdown files that a prompt or an instruction file pulls in with `@path`."""
    names = (name.replace("\\ ", " ").rstrip(".,;:!?)") for name in _IMPORT.findall(_CODE.sub("", text)))
    return [os.path.join(folder, os.path.expanduser(name)) for name in names if name.lower().endswith(MARKDOWN)]


def _imports_of(file: str) -> list[str]:
    with suppress(HippoError, OSError):
        return imported_by(read_text(Path(file), MAX_NOTE_BYTES), os.path.dirname(file))
    return []
