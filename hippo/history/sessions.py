"""Listing sessions, and reading one: a turn with its neighbours, or a page of turns."""

import math
import re
import shlex
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from hippo.agents.table import agent_named, bare_id
from hippo.agents.turn import Turn, parent_of
from hippo.history.filters import Filters, Work
from hippo.history.store.archive import Archive, Session
from hippo.system.errors import HippoError
from hippo.system.times import iso, minute
from hippo.text.words import Styled, one_line, printable, unstyled, well_formed

if TYPE_CHECKING:
    from hippo.history.store.word_search import WordSearch
    from hippo.history.work.changes import Touch
    from hippo.history.work.squashes import CommitMatch

AROUND = 3
PAGE_TURNS = 20
LAST_PAGE = -1
FOCUS_CHARS = 12_000
SPOKEN_CHARS = 1500
TOOL_CHARS = 500


class Reading(NamedTuple):
    session: Session
    turns: list[Turn]
    resume: str
    focus: int | None = None  # the ordinal that was asked for
    page: int | None = None
    pages: int = 1

    def summary(self) -> dict[str, Any]:
        """The JSON form, in which every text is whole."""
        turns = [whole_turn(turn) for turn in self.turns]
        where = {"ordinal": self.focus, "page": self.page, "pages": self.pages}
        return {**session_summary(self.session, self.resume), **where, "turns": turns}

    def as_text(self, *, whole: bool = False, share: float = 1, styled: Styled = unstyled) -> str:
        """For a person or an agent to read. Long turns are cut to a `share` of their usual length, unless `whole`."""
        session = self.session
        lines = heading(session, styled)
        for turn in self.turns:
            asked = turn.ordinal == self.focus
            who = turn.speaker
            if turn.is_error:
                who += " failed"
            address = styled(f"> {turn.address}", "match") if asked else styled(turn.address, "cyan")
            lines += ["", f"{address}  {styled(f'{minute(turn.time)}  {who}', 'dim')}"]
            limit = SPOKEN_CHARS if turn.spoken else TOOL_CHARS
            text = turn.text if whole else turn.text[: int(share * (FOCUS_CHARS if asked else limit))]
            # The indent keeps a turn's text from passing for the heading of another.
            lines += [f"    {line}".rstrip() for line in printable(text).rstrip().split("\n")]
            if more := len(turn.text) - len(text):
                hint = f"hippo show {shlex.quote(turn.address)} --full"
                lines.append(styled(f"    [{more:,} more characters: {hint}]", "dim"))
        lines.append("")
        if self.page is not None and self.pages > 1:
            footer = f"Page {self.page} of {self.pages}"
            if self.page < self.pages:
                footer += f"; next: hippo show {shlex.quote(session.id)} --page {self.page + 1}"
            lines.append(styled(footer, "dim"))
        return "\n".join([*lines, styled(f"Resume: {self.resume}", "")])


def read_session(archive: Archive, address: str, *, around: int = AROUND, page: int = 1) -> Reading:
    address = well_formed(address).strip()
    numbered = re.fullmatch(r"(.+):([0-9]{1,18})", address)
    if not numbered and re.fullmatch(r".+:.*", address) and not archive.sessions_named(address):
        raise HippoError(f"{address!r} is no address; write SESSION or SESSION:ORDINAL, with an ordinal from 0")
    session = archive.find_session(numbered[1] if numbered else address)
    # Forgotten turns leave gaps, so neighbours and pages go by position.
    ordinals = archive.ordinals(session.id)
    reading = Reading(session, [], resume_command(archive, session), pages=math.ceil(len(ordinals) / PAGE_TURNS))
    if numbered:
        focus = int(numbered[2])
        if focus not in ordinals:
            cause = "it was forgotten" if focus < max(ordinals) else f"its last is {max(ordinals)}"
            raise HippoError(f"{session.id} has no turn {focus}: {cause}")
        at = ordinals.index(focus)
        around = max(around, 0)
        reading = reading._replace(focus=focus)
        chosen = ordinals[max(at - around, 0) : at + around + 1]
    elif page == LAST_PAGE:
        reading = reading._replace(page=reading.pages)
        chosen = ordinals[-PAGE_TURNS:]
    elif 1 <= page <= reading.pages:
        reading = reading._replace(page=page)
        chosen = ordinals[(page - 1) * PAGE_TURNS :][:PAGE_TURNS]
    else:
        raise HippoError(f"{session.id} has no page {page}: its last is {reading.pages}")
    return reading._replace(turns=archive.turns_at(session.id, chosen))


def resume_command(archive: Archive, session: Session) -> str:
    """The shell command that resumes a session. A subagent cannot be resumed, so its parent's is given."""
    parent = parent_of(session.id)
    command = shlex.join(word.format(bare_id(parent)) for word in agent_named(session.agent).resume.split())
    if parent != session.id and archive.ordinals(parent):
        session = archive.find_session(parent)
    # Some agents find a session only from the folder that it started in.
    return f"cd {shlex.quote(session.cwd)} && {command}" if session.cwd else command


def heading(session: Session, styled: Styled) -> list[str]:
    place = f"{session.project} ({session.branch})" if session.branch else session.project
    about = [session.id, session.agent, place, f"turns: {session.turns:,}"]
    return [styled(one_line(session.title), "bold"), styled(one_line("  ".join(filter(None, about)), 400), "dim")]


def whole_turn(turn: Turn) -> dict[str, Any]:
    return {**turn.summary(), "is_error": turn.is_error, "text": turn.text}


def session_summary(session: Session, resume: str) -> dict[str, Any]:
    """The keys that every JSON form of a session shares."""
    return {
        "session": session.id,
        "agent": session.agent,
        "title": session.title,
        "project": session.project,
        "cwd": session.cwd,
        "branch": session.branch,
        "started": iso(session.started),
        "ended": iso(session.ended),
        "turn_count": session.turns,
        "resume": resume,
    }


class Listed(NamedTuple):
    session: Session
    resume: str
    touches: list["Touch"]  # of the file that was asked about, the latest first
    commit: "CommitMatch | None"  # what ties it to the commit that was asked about

    @property
    def edits(self) -> list["Touch"]:
        return [touch for touch in self.touches if touch.edited]

    def summary(self) -> dict[str, Any]:
        summary = session_summary(self.session, self.resume)
        if self.touches:
            edits = len(self.edits)
            turn = (self.edits or self.touches)[0].turn
            where = {"session": turn.session, "ordinal": turn.ordinal}
            summary["file"] = {"edits": edits, "reads": len(self.touches) - edits, **where}
            if self.touches[0].line:
                summary["file"]["line"] = self.touches[0].line
        if self.commit:
            summary["commit"] = self.commit.summary()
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
    commits: dict[str, CommitMatch] = {}
    required: list[set[str]] = []
    if work.branch is not None:
        required.append({owner(session) for session in archive.sessions_on(well_formed(work.branch))})
    if work.file is not None:
        from hippo.history.work.lines import find_file_or_line

        for touch in find_file_or_line(well_formed(work.file), work.folder, archive, words()):
            touches.setdefault(owner(touch.turn.session), []).append(touch)
        required.append(set(touches))
    if work.commit is not None:
        from hippo.history.work.squashes import match_commit

        commits = match_commit(well_formed(work.commit), work.folder, owner, archive, words())
        required.append(set(commits))
    among = set.intersection(*required) if required else None
    sessions = archive.sessions(filters, -1 if commits else limit, subagents=subagents, among=among)
    if commits:
        sessions = sorted(sessions, key=lambda session: -commits[session.id].strength)[: None if limit < 0 else limit]
    return [
        Listed(session, resume_command(archive, session), touches.get(session.id, []), commits.get(session.id))
        for session in sessions
    ]
