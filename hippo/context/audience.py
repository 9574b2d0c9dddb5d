"""Who is asking, and so which notes may be served at all."""

from dataclasses import dataclass

from hippo.context.ranked import OUT_OF_SCOPE, Ranked
from hippo.home import Home
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.notes.rule_folders import is_loaded_from
from hippo.settings import Workspace


@dataclass(frozen=True)
class Audience:
    repo: str = ""  # without one, shared notes only
    teams: tuple[str, ...] | None = None  # None ignores teams, as eval does
    own_rules: tuple[str, ...] = ()  # folders whose rules the asking agent loads by itself
    loaded: frozenset[str] = frozenset()  # the paths of other notes that it does

    @classmethod
    def of(cls, home: Home, workspace: Workspace, repo: str | None) -> "Audience":
        """The user, asking in a workspace, perhaps about another repo than its own."""
        return cls(workspace.repo if repo is None else repo, home.config.teams)

    def bar(self, note: Note) -> str:
        """Why this audience never gets a note, or nothing."""
        if not note.servable:
            return f"its status is {note.status}"
        if note.repo and note.repo.lower() != self.repo.lower():
            return f"it belongs to the repo {note.repo}"
        if note.teams and self.teams is not None and not {*map(str.lower, note.teams)} & {*map(str.lower, self.teams)}:
            return f"it is only for the teams {', '.join(note.teams)}"
        if note.path in self.loaded or any(is_loaded_from(self.own_rules, path) for path in (note.path, *note.copies)):
            return "the agent loads it by itself"
        if note.copy_of:
            return f"it is a copy of {note.copy_of}"
        return ""

    def divide(self, library: Library) -> tuple[list[Note], list[Ranked]]:
        """The notes open to this audience, and the others with their reasons."""
        library.check_repo(self.repo)
        bars = [(note, self.bar(note)) for note in library.notes]
        barred = [Ranked(note, 0, bar, OUT_OF_SCOPE) for note, bar in bars if bar]
        return [note for note, bar in bars if not bar], barred
