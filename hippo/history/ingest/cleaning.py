"""What is taken out of a turn before it is stored: hippo's own notes, secrets, and forgotten phrases."""

import re

from hippo.agents.reader import MAX_OPEN_CALLS
from hippo.agents.turn import MAX_TURN_CHARS, Turn, parent_of
from hippo.agents.wrappers import HIPPO_TAG, cut_closed
from hippo.history.forgetting import blank_banned
from hippo.history.redacting import finder_of, holders_of_learnt, record_screening
from hippo.history.store.archive import CALL_CHARS, Archive
from hippo.history.store.screen import Screen
from hippo.redact import FORGOTTEN_MARK, MARK
from hippo.settings.home import Home
from hippo.text.words import without_colour

_SECRET_MARGIN = 100_000  # redacted along with what is kept, so that the cap never leaves half a secret


class Cleaner:
    """Cleans the turns of one ingest. A secret that one turn gives away is also taken out of the others."""

    def __init__(self, home: Home, archive: Archive) -> None:
        self.blanked = 0  # how often a forgotten phrase was met
        self._archive = archive
        self._screen = Screen(archive.db, home)
        self._redactor = self._screen.redactor
        self._redactor.redact("")  # loads its library now, since a huge line may leave no memory for that
        self._earlier_id = archive.last_id
        self._calls: dict[str | None, str] = {}
        self._folders: dict[str, tuple[str, str]] = {}  # by session, as its new turns may not be stored yet
        self._applied: set[str] = set()  # the learnt secrets that `before_storing` has already handled
        self._suspect_through = 0  # the turns with higher ids were cleaned with every learnt secret known
        self._unredacted: list[int] = []

    def note_call(self, turn: Turn) -> None:
        """Remember a tool call's text, which the redactor uses as context for its result."""
        self._calls[turn.call_id] = turn.text[:CALL_CHARS]
        if len(self._calls) > MAX_OPEN_CALLS:
            del self._calls[next(iter(self._calls))]

    def clean(self, turn: Turn) -> None:
        """Give a new turn the text that may be stored."""
        blanked_before = turn.text.count(FORGOTTEN_MARK) if self._redactor.bans.bans else 0
        self._clean(turn)
        if self._redactor.bans.bans:
            self._folders[turn.session] = turn.cwd, turn.project
            self.blanked += max(0, turn.text.count(FORGOTTEN_MARK) - blanked_before)

    def reread(self, turn: Turn, stored: str) -> str:
        """The text to store for an archived turn that has been read again.

        Only a better reading changes it. Redaction alone does not: a secret must not come back because its pattern
        has left the settings, nor words go because a pattern has joined them.
        """
        as_read = without_colour(cut_closed(turn.text, HIPPO_TAG))
        self._clean(turn)
        ban_was_lifted = turn.text.count(FORGOTTEN_MARK) < stored.count(FORGOTTEN_MARK)
        lost_a_pattern = turn.text.count("[redacted:custom]") < stored.count("[redacted:custom]")
        if lost_a_pattern or (_is_redaction_of(as_read, stored) and not ban_was_lifted):
            return stored
        return turn.text

    def title(self, text: str, session: str) -> str | None:
        """A session's title as it may be stored. As with a turn, redaction alone does not change a stored one."""
        stored = self._archive.value("SELECT title FROM sessions WHERE name = ?", session)
        return str(stored) if stored and _is_redaction_of(text, stored) else self.label(text, session)

    def label(self, text: str, session: str) -> str | None:
        """A session's title or branch as it may be stored. None if it holds a phrase that is banned there."""
        if self._redactor.bans.bans:
            folders = [*self._folders.get(session, ()), *self._archive.folders_of(session)]
            if self._redactor.bans.finds(text, [session, parent_of(session)], folders):
                return None
        return self._redactor.secrets.redact(text)

    def before_storing(self, turns: list[Turn]) -> None:
        """Take out of a batch the secrets that were learnt since its turns were cleaned, and save those secrets."""
        learnt = self._redactor.learnt - self._applied
        self._applied |= learnt
        if learnt:
            self._suspect_through = max([self._archive.last_id, *(turn.id for turn in turns)])
            holds_one = finder_of(learnt)
            for turn in turns:
                if holds_one(turn.text.encode()):
                    turn.text = self._redactor.secrets.redact(turn.text)
        self._redactor.known.save()

    def stored_too_soon(self) -> list[Turn]:
        """The turns of this ingest that hold a secret that was learnt only later, now without it.

        Those of earlier ingests are not rewritten unasked, but are redacted whenever they are read.
        """
        turns = list(holders_of_learnt(self._archive, self._screen, self._suspect_through))
        self._unredacted += [turn.id for turn in turns if turn.id <= self._earlier_id]
        new = [turn for turn in turns if turn.id > self._earlier_id]
        for turn in new:
            turn.text = self._redactor.secrets.redact(turn.text)
        return new

    def finish(self, *, all_new: bool) -> None:
        """Mark the new turns as needing no redaction when read, unless older ones are unchecked or were corrected."""
        caught_up = all_new and self._earlier_id in (0, self._screen.through)
        through = self._archive.last_id if caught_up else self._screen.through
        record_screening(self._archive, self._screen, through, self._unredacted)

    def _clean(self, turn: Turn) -> None:
        call = ""
        if turn.role == "tool_result":
            call = self._calls.get(turn.call_id) or self._archive.call_text(turn)
        text = cut_closed(turn.text[: MAX_TURN_CHARS + _SECRET_MARGIN], HIPPO_TAG)
        turn.text = self._redactor.learn_from(text, call)
        if self._redactor.bans.bans:
            turn.text = blank_banned(self._redactor.bans, turn)
        turn.text = turn.text[:MAX_TURN_CHARS]


def _is_redaction_of(text: str, redacted: str) -> bool:
    """Whether the two texts differ only where `redacted` has a `[redacted:...]` mark."""
    first, *kept = re.split(MARK, redacted)[::2]
    if not kept:
        return text == first
    at = len(first) if text.startswith(first) else -1
    for piece in kept[:-1]:
        if at < 0 or (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return at >= 0 and text.endswith(kept[-1], at)
