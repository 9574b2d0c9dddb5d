"""Which notes an asker may be served: none of another repo or team, and none that its agent loads by itself."""

import os
import re
from contextlib import suppress
from pathlib import Path

from hippo.agents.agent import Agent
from hippo.context.ranked import OUT_OF_SCOPE, Ranked
from hippo.notes.library import Library
from hippo.notes.note import MAX_NOTE_BYTES, Note
from hippo.notes.rule_folders import is_loaded_from
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.files import read_text
from hippo.system.light import dataclass
from hippo.text.formats import is_page

_MAX_HOPS = 5  # imports of imports; Claude Code follows this many
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |\S){1,300})")


@dataclass(frozen=True)
class Audience:
    repo: str = ""  # without one, shared notes only
    teams: tuple[str, ...] | None = None  # None ignores teams, as eval does
    own_rules: tuple[str, ...] = ()  # folders whose rules or skills the asking agent loads by itself
    loaded: frozenset[str] = frozenset()  # the paths of other notes that it loads by itself
    withheld: frozenset[str] = frozenset()  # for a hook, the paths of the notes that are served only on request
    can_stop: bool = False  # its commands are stopped by the rules that guard them

    @classmethod
    def of_hook(cls, home: Home, library: Library, agent: Agent | None, *, can_stop: bool = False) -> "Audience":
        """The audience of all that a hook gives. Name the agent if it was opened here, and so loads files by itself."""
        workspace = library.workspace
        own = (agent.own_rules, loaded_notes(workspace, agent)) if agent else ((), frozenset[str]())
        return cls(workspace.repo, home.config.teams, *own, withheld=library.on_request, can_stop=can_stop)

    @classmethod
    def of(cls, home: Home, workspace: Workspace, repo: str | None) -> "Audience":
        """The audience for the user in a workspace. `repo`, if given, replaces the workspace's own."""
        return cls(workspace.repo if repo is None else repo, home.config.teams)

    def why_barred(self, note: Note) -> str:
        """Why this audience never gets a note. Empty if it may."""
        if not note.servable:
            return f"its status is {note.status}"
        if note.repo and note.repo.lower() != self.repo.lower():
            return f"it belongs to the repo {note.repo}"
        if note.teams and self.teams is not None and not {*map(str.lower, note.teams)} & {*map(str.lower, self.teams)}:
            return f"it is only for the teams {', '.join(note.teams)}"
        if note.path in self.loaded or any(is_loaded_from(self.own_rules, path) for path in (note.path, *note.copies)):
            return "the agent loads it by itself"
        if self.withheld and not self.withheld.isdisjoint((note.path, *note.copies)):
            return "on_request keeps it for those who ask"
        if note.only_guards and self.can_stop:
            return "it is given when its command is run"
        if note.copy_of:
            return f"it is a copy of {note.copy_of}"
        return ""

    def divide(self, library: Library) -> tuple[list[Note], list[Ranked]]:
        """The notes open to this audience, and the others with their reasons."""
        library.check_repo(self.repo)
        bars = [(note, self.why_barred(note)) for note in library.notes]
        barred = [Ranked(note, 0, bar, OUT_OF_SCOPE) for note, bar in bars if bar]
        return [note for note, bar in bars if not bar], barred


def loaded_notes(workspace: Workspace, agent: Agent) -> frozenset[str]:
    """An agent's instruction files and their `@path` imports, symlinks resolved, relative to the workspace root."""
    found: dict[str, None] = {}
    names = agent.instructions
    if agent.fallback_instructions and not _has_instructions(workspace.root, names):
        names = agent.fallback_instructions
    pending = [str(workspace.root / name) for name in names]
    for _ in range(_MAX_HOPS + 1):
        files = [os.path.realpath(file) for file in pending if os.path.isfile(file) and workspace.allows(file)]
        new = [file for file in files if file not in found]
        found |= dict.fromkeys(new)
        pending = [imported for file in new if agent.imports for imported in _imports_of(file)]
    return frozenset(os.path.relpath(file, workspace.root) for file in found)


def imported_by(text: str, folder: str) -> list[str]:
    """The pages that a prompt or an instruction file pulls in with `@path`."""
    names = (name.replace("\\ ", " ").rstrip(".,;:!?)") for name in _IMPORT.findall(_CODE.sub("", text)))
    return [os.path.join(folder, os.path.expanduser(name)) for name in names if is_page(name)]


def _has_instructions(root: Path, names: tuple[str, ...]) -> bool:
    """Whether a folder, or one above it, has one of these files. Those in `~/.claude` are no project's."""
    files = (folder / name for folder in (root, *root.parents) for name in names)
    return any(os.path.isfile(file) and file.parent != Path.home() / ".claude" for file in files)


def _imports_of(file: str) -> list[str]:
    with suppress(HippoError, OSError):
        return imported_by(read_text(Path(file), MAX_NOTE_BYTES), os.path.dirname(file))
    return []
