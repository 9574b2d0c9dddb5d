"""Filing a turn under its project, and keeping out what `exclude` names."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

from hippo.agents.turn import Turn
from hippo.history.store.places import Places
from hippo.home import Home
from hippo.known_workspaces import known_roots
from hippo.projects import is_excluded


class Admission:
    def __init__(self, home: Home, places: Places) -> None:
        self.excluded = 0  # turns
        self._home = home
        self._places = places
        self._folder_of = cache(places.folder_of)
        self._note_excluded = cache(places.note_excluded)
        self._excludes_repository = cache(places.excludes_repository)
        self._is_excluded = cache(partial(is_excluded, home.config.exclude))

    def admits(self, turn: Turn, state: dict[str, Any], *, received: bool = False) -> bool:
        """File a turn under its project, and say whether `exclude` lets it in. `state` is its file's bookmark."""
        if self._home.project:
            turn.project, turn.repository = self._home.project, ""
        elif not turn.project:
            folder = self._folder_of(turn.cwd)
            turn.project, turn.repository = folder.path, folder.repository or turn.repository
            if self._is_excluded(turn.cwd, turn.project):
                self._note_excluded(turn.cwd, folder)
        # hippo 0.1.0 noted only the session, whose worktree may be gone by now.
        was_excluded = self._home.config.exclude and turn.session in state.get("excluded", ())
        still_excluded = was_excluded and not os.path.isdir(turn.cwd) and turn.ordinal < 0
        elsewhere = self._excludes_repository(turn.repository) and (received or not os.path.isdir(turn.project))
        if not (still_excluded or elsewhere or self._is_excluded(turn.cwd, turn.project)):
            return True
        self.excluded += 1
        state["excluded"] = sorted({*state.get("excluded", ()), turn.session})
        return False

    def known_folders(self, unsaved: Iterable[Turn]) -> Iterator[str]:
        """The excluded ones too, so that a session that ran in one is known for it."""
        yield from (os.path.expanduser(pattern) for pattern in self._home.config.exclude)
        yield from known_roots(self._home.path)
        yield from {turn.cwd for turn in unsaved}
        yield from self._places.working_folders()
        with suppress(OSError):
            yield os.getcwd()
