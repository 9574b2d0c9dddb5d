"""What a case's agent may not know: its own conversation, all that came later, and the lessons drawn from those."""

import re
from collections.abc import Sequence

from hippo.agents.turn import Turn, parent_of
from hippo.eval.cases.answer_key import read_address
from hippo.eval.work.cases import WorkCase
from hippo.history import History
from hippo.notes import frontmatter

CITES = "hippo show: |^evidence *[:=]"  # a page with a lesson matches this, for git as for Python
# A lesson within a page: a list item or a line, which ends in a comment with the addresses of its evidence.
_LISTED = re.compile(r"(?m)^(?:[-*+] .*\n(?:(?:  (?![-*+] ).*)?\r?\n)*?  (?![-*+] ))?.*hippo show: (.*)\n?")


class Hindsight:
    def __init__(self, case: WorkCase, history: History, sessions_started: dict[str, int]) -> None:
        self._case = case
        self._history = history
        self._started = sessions_started

    def hides(self, turn: Turn) -> bool:
        return self._is_too_late(turn) or self._case.is_quoted_in(turn.text)

    def _is_too_late(self, turn: Turn) -> bool:
        if (prompt := self._case.turn) is None:
            return False
        began = self._began(prompt)
        return turn.time >= prompt.time or self._began(turn) >= began

    def _began(self, turn: Turn) -> int:
        """When a turn's conversation began. A subagent's is that of its parent."""
        sessions = (turn.session, turn.parent, parent_of(turn.session))
        return min(self._started.get(session, turn.time) for session in sessions)

    def rests_on_hidden(self, addresses: Sequence[str]) -> bool:
        """Whether a lesson has evidence, and all of it is hidden."""
        cited = list(filter(None, map(read_address, addresses)))
        if self._case.address and self._case.turn is None:
            return bool(cited)  # without the archive, nothing is known to be earlier
        turns = [self._history.turn(each.session, each.ordinal) for each in cited]
        return bool(turns) and all(turn and self.hides(turn) for turn in turns)

    def page(self, content: bytes) -> bytes | None:
        """A page without the lessons that are hidden. None if the whole of it is one."""
        text = content.decode(errors="surrogateescape")
        if self.rests_on_hidden(evidence_of(text)):
            return None
        kept = _LISTED.sub(lambda found: "" if self.rests_on_hidden(found[1].split()) else found[0], text)
        return kept.encode(errors="surrogateescape")


def evidence_of(text: str) -> list[str]:
    """The addresses that a note's frontmatter gives as its evidence."""
    evidence = frontmatter.parse(text.removeprefix("\ufeff").replace("\r\n", "\n"))[0].get("evidence")
    return [item for item in (evidence if isinstance(evidence, list) else [evidence]) if isinstance(item, str)]


def with_lessons(then: bytes | None, today: bytes) -> bytes | None:
    """A page as it was, or None if it was not there, with the lessons that it holds today."""
    text = today.decode(errors="surrogateescape")
    if evidence_of(text):
        return today
    old = (then or b"").decode(errors="surrogateescape")
    new = [found[0].rstrip("\n") + "\n" for found in _LISTED.finditer(text) if found[0].strip() not in old]
    if not new:
        return then
    return "".join([old, "\n" if old else "", *new]).encode(errors="surrogateescape")
