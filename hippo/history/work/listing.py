"""Choosing sessions by what was done in them."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from hippo.history.filters import Filters, Work
from hippo.history.reading import resume_command, session_summary
from hippo.history.store.archive import Archive, Session
from hippo.text.words import well_formed

if TYPE_CHECKING:
    from hippo.history.store.word_search import WordSearch
    from hippo.history.work.commits import Commit
    from hippo.history.work.touches import Touch


class Listed(NamedTuple):
    session: Session
    resume: str
    touches: list["Touch"]  # of the file that was asked about, the latest first
    commits: list["Commit"]  # likewise

    @property
    def edits(self) -> list["Touch"]:
        return [touch for touch in self.touches if touch.edited]

    def summary(self) -> dict[str, Any]:
        summary = session_summary(self.session, self.resume)
        if self.touches:
            edits, turn = len(self.edits), (self.edits or self.touches)[0].turn
            where = {"session": turn.session, "ordinal": turn.ordinal}
            summary["file"] = {"edits": edits, "reads": len(self.touches) - edits, **where}
        if self.commits:
            summary["commit"] = self.commits[0].summary()
        return summary


def list_sessions(
    filters: Filters, work: Work, limit: int, subagents: bool, archive: Archive, words: Callable[[], "WordSearch"]
) -> list[Listed]:
    parents = {} if subagents else archive.parents()

    @cache
    def owner(session: str) -> str:
        parent = parents.get(session)
        return parent if parent and archive.ordinals(parent) else session

    touches: dict[str, list[Touch]] = {}
    commits: dict[str, list[Commit]] = {}
    required: list[set[str]] = []
    if work.branch is not None:
        required.append({owner(session) for session in archive.sessions_on(well_formed(work.branch))})
    if work.file is not None:
        from hippo.history.work.touches import find_touches

        for touch in find_touches(well_formed(work.file), work.folder, archive, words()):
            touches.setdefault(owner(touch.turn.session), []).append(touch)
        required.append(set(touches))
    if work.commit is not None:
        from hippo.history.work.commits import find_commits

        for commit in find_commits(well_formed(work.commit), archive, words()):
            commits.setdefault(owner(commit.turn.session), []).append(commit)
        required.append(set(commits))
    among = set.intersection(*required) if required else None
    return [
        Listed(session, resume_command(archive, session), touches.get(session.id, []), commits.get(session.id, []))
        for session in archive.sessions(filters, limit, subagents=subagents, among=among)
    ]
