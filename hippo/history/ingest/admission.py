"""Filing a turn under its project, and keeping out what `exclude` names."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice
from typing import Any

from hippo.agents.turn import Turn
from hippo.history.projects.identity import ProjectFolder, restated
from hippo.history.store.archive import Archive
from hippo.settings.exclude_patterns import folders_below, folders_near
from hippo.settings.home import Home
from hippo.settings.known_workspaces import known_roots

_SEARCHED_FOLDERS = 10_000


class Admission:
    """Files each turn of an ingest under its project, and counts those that `exclude` keeps out."""

    def __init__(self, home: Home, archive: Archive) -> None:
        self.excluded = 0  # turns
        self._home = home
        self._places = archive.places
        self._exclusion = archive.exclusion
        self._folder_of = cache(archive.places.folder_of)
        self._filed = cache(self._file)
        self._verdicts: dict[tuple[str, str, str, str, int], bool] = {}
        self._has_warned = False

    def admits(self, turn: Turn, state: dict[str, Any]) -> bool:
        """File a turn under its project, and say whether `exclude` lets it in. `state` is its file's bookmark."""
        logged = turn.repository
        if self._home.project:
            turn.project = self._home.project
            turn.repository = ""
        elif not turn.project:
            turn.project, turn.repository = self._filed(turn.cwd, logged)
        if not self._home.config.exclude:
            return True
        # An excluded session stays excluded once its folder is gone, since its project can no longer be identified.
        was_excluded = turn.session in state.get("excluded", ())
        still_excluded = was_excluded and not os.path.isdir(turn.cwd) and turn.ordinal < 0
        if not (self._keeps_out(turn, logged) or still_excluded):
            return True
        self.excluded += 1
        state["excluded"] = sorted({*state.get("excluded", ()), turn.session})
        return False

    def known_folders(self, unsaved: Iterable[Turn]) -> Iterator[str]:
        """Folders that a session may have run in, for readers whose logs hold only a hash of the path.

        Excluded folders are listed too, so that their sessions are recognised and kept out.
        """
        yield from known_roots(self._home.path)
        yield from {turn.cwd for turn in unsaved}
        yield from self._places.working_folders()
        yield from (seen.path for seen in self._places.repositories.sightings)
        with suppress(OSError):
            yield os.getcwd()
        if self._home.config.exclude:
            yield from self._folders_on_disk

    @cached_property
    def _folders_on_disk(self) -> list[str]:
        """The folders below the excluded ones, and those near the top of the user's home."""
        named = list(filter(None, self._exclusion.patterns.folders()))
        searches = (folders_below(named), folders_near(os.path.expanduser("~")))
        return [folder for search in searches for folder in islice(search, _SEARCHED_FOLDERS)]

    def _file(self, cwd: str, logged: str) -> ProjectFolder:
        folder = self._folder_of(cwd)
        return ProjectFolder(folder.path, restated(logged, folder.repository) if folder.repository else logged)

    def _keeps_out(self, turn: Turn, logged: str) -> bool:
        """Whether `exclude` covers a turn, by the repository in its folder now or the one that its agent `logged`."""
        # A verdict holds until another checkout is seen, which may be an excluded clone of this one.
        key = (turn.cwd, turn.project, turn.repository, logged, self._places.repositories.changes)
        if key not in self._verdicts:
            folder = ProjectFolder(turn.project, turn.repository)
            folders = {folder, ProjectFolder(turn.project, logged or turn.repository)}
            self._exclusion.learn([folder])
            self._verdicts[key] = any(self._exclusion.covers_place(turn.cwd, each) for each in folders)
            if self._verdicts[key] and turn.ordinal < 0:
                self._exclusion.note_worktree(turn.cwd, self._folder_of(turn.cwd))
            if not (turn.cwd or turn.project or self._has_warned):
                self._has_warned = True
                self._home.warn(
                    f"the folder of session {turn.session} cannot be told, so `exclude` keeps it out, and any like it; "
                    "run `hippo ingest --full` in that folder"
                )
        return self._verdicts[key]
