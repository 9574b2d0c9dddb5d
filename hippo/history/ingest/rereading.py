"""Reading again what is archived already, as after a reader has improved. No address changes."""

from collections.abc import Callable

from hippo.agents.turn import Turn
from hippo.history.store.archive import Archive
from hippo.history.store.archiver import Archiver


class Rereading:
    """Corrects the turns that read differently now, and puts those that were missed between their neighbours."""

    def __init__(self, archive: Archive, archiver: Archiver, reread: Callable[[Turn, str], str]) -> None:
        self._archive = archive
        self._archiver = archiver
        self._reread = reread
        self._last_id = archive.last_id
        self.keeps_longer = False  # an agent may prune its own copy of a turn, which must not shorten the archive's
        self._met: set[int] = set()  # where two files differ about a turn, the first stands, as it does at first
        self._reached: dict[str, float] = {}  # by session, the furthest position met in this file
        self._unplaced: dict[str, list[Turn]] = {}

    def next_file(self) -> None:
        self._reached.clear()
        self._unplaced.clear()

    def added(self, turn: Turn) -> None:
        """It stays at the end of its session, unless an archived turn follows it in the file."""
        self._unplaced.setdefault(turn.session, []).append(turn)

    def met(self, turn: Turn, turn_id: int) -> Turn | None:
        """Given a turn as it reads now and its archived id, returns the corrected turn if there is one."""
        stored = self._archive.turns([turn_id]).get(turn_id) if turn_id <= self._last_id else None
        if stored is None or stored.session != turn.session:
            return None
        self._archiver.note_parent(turn)
        if stored.position > self._reached.get(turn.session, -1):  # else the file repeats an earlier turn
            self._reached[turn.session] = stored.position
            if missed := self._unplaced.pop(turn.session, None):
                self._archiver.move_before(missed, stored)
        if stored.identity != turn.identity or turn_id in self._met:
            return None
        self._met.add(turn_id)
        text = self._reread(turn, stored.text)
        if (self.keeps_longer and len(text) < len(stored.text)) or not _correct(stored, turn, text):
            return None
        self._archiver.replace(stored)
        return stored


def _correct(stored: Turn, read: Turn, text: str) -> bool:
    """Whether anything changed."""
    before = vars(stored).copy()
    if read.role == "user" and not text:
        # None of it was the person's. It keeps its address, but is never again a hit or evidence.
        if stored.text:
            stored.role, stored.own = "tool_result", True
        return vars(stored) != before
    stored.text = text or stored.text
    stored.role, stored.tool, stored.call_id = read.role, read.tool, read.call_id
    stored.is_error, stored.own = read.is_error, read.own
    return vars(stored) != before
