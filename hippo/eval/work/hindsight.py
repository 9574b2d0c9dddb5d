"""What a case's agent may not know: its own conversation, all that came later, and the lessons drawn from those."""

import re
from collections.abc import Sequence

from hippo.agents.turn import Turn, parent_of
from hippo.eval.cases.answer_key import read_address
from hippo.eval.work.cases import WorkCase, words_of
from hippo.history import History
from hippo.notes import frontmatter

LESSON_MARKS = "hippo show: |^(evidence|updated) *[:=]"  # a page with a lesson matches this, for git as for Python
# A lesson within a page: a list item or a line, which ends in a comment with the addresses of its evidence.
_LISTED = re.compile(r"(?m)^(?:[-*+] .*+\n(?:(?:  (?![-*+] ).*+|\r)?\n)*?  (?![-*+] ))?.*hippo show: (.*)\n?")


class Timeline:
    """When each conversation began, and which turns a note came from."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._starts = history.session_starts()
        self._remembering = {call.address: words_of(call.text) for call in history.calls_to_remember()}

    def began(self, turn: Turn) -> int:
        """When a turn's conversation began. A subagent's is that of its parent."""
        sessions = (turn.session, turn.parent, parent_of(turn.session))
        return min(self._starts.get(session, turn.time) for session in sessions)

    def evidence_of(self, page: str) -> list[str]:
        """The addresses that a note gives as its evidence, or else those of the agents' calls that wrote it."""
        page = page.removeprefix("\ufeff").replace("\r\n", "\n")
        keys = frontmatter.parse(page)[0]
        if evidence := keys.get("evidence"):
            return list(map(str, evidence if isinstance(evidence, list) else [evidence]))
        text = words_of(re.sub(r"\A\s*# .*", "", page[frontmatter.split(page)[1] :])) if "updated" in keys else ""
        return [address for address, words in self._remembering.items() if text and text in words]

    def with_lessons(self, then: bytes | None, today: bytes) -> bytes | None:
        """A page as it was, or None if it was not there, with the lessons that it holds today."""
        text = today.decode(errors="surrogateescape")
        if any(map(read_address, self.evidence_of(text))):
            return today
        old = (then or b"").decode(errors="surrogateescape")
        new = [found[0].rstrip("\n") + "\n" for found in _LISTED.finditer(text) if found[0].strip() not in old]
        if not new:
            return then
        return "".join([old, "\n" if old else "", *new]).encode(errors="surrogateescape")


class Hindsight:
    """What is hidden from one case."""

    def __init__(self, case: WorkCase, timeline: Timeline) -> None:
        self._case = case
        self._timeline = timeline

    def hides(self, turn: Turn) -> bool:
        prompt = self._case.turn
        began = self._timeline.began
        if prompt and (turn.time >= prompt.time or began(turn) >= began(prompt)):
            return True
        return self._case.is_quoted_in(turn.text)

    def page(self, content: bytes) -> bytes | None:
        """A page without the lessons that are hidden. None if the whole of it is one."""
        text = content.decode(errors="surrogateescape")
        if self._hides_all(self._timeline.evidence_of(text)):
            return None
        kept = _LISTED.sub(lambda found: "" if self._hides_all(found[1].split()) else found[0], text)
        return kept.encode(errors="surrogateescape")

    def _hides_all(self, addresses: Sequence[str]) -> bool:
        """Whether a lesson has evidence, and all of it is hidden."""
        cited = list(filter(None, map(read_address, addresses)))
        if self._case.address and self._case.turn is None:
            return bool(cited)  # without the archive, nothing is known to be earlier
        turns = [self._timeline.history.turn(each.session, each.ordinal) for each in cited]
        return bool(turns) and all(turn and self.hides(turn) for turn in turns)
