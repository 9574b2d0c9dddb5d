"""Remarks: the prompts that the person typed in this project, and its recurring errors. No other evidence counts."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from hippo.agents.tools import action_of
from hippo.agents.turn import Turn
from hippo.review.evidence import ProjectTurns, in_time
from hippo.text.digests import digest
from hippo.text.own_words import GAP, RULE_CUE, own_words
from hippo.text.phrases import loosely
from hippo.text.words import keywords, one_line

LEAD_CHARS = 400
CALL_CHARS = 80
SHORT_ID_CHARS = 4
LOOK_BACK = 40  # turns searched for what a remark answers
FEW_KEYWORDS = 7  # a remark with more keywords than this can be understood without the agent's preceding turn
_POINTER = re.compile(r"\b(this|that|these|those)\b|\b(do|add|put|write|remember) it\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Remark:
    """One prompt that the person typed, or one failure with an error that keeps coming back."""

    turn: Turn
    words: str  # redacted, without pastes, on one line

    @cached_property
    def key(self) -> str:
        """A hash that, unlike a turn's id, is the same in a restored or rebuilt archive."""
        return digest(self.turn.address, str(self.turn.time))[:12]

    @cached_property
    def wording(self) -> str:
        """Its words, normalised for comparison, so that repeats of a remark are equal."""
        return loosely(self.words).strip(". ")

    @cached_property
    def terms(self) -> set[str]:
        return set(keywords(self.words))

    @property
    def is_error(self) -> bool:
        return self.turn.role == "tool_result"

    @property
    def says_something(self) -> bool:
        """Whether it is more than a paste, a number or a "yes"."""
        return len("".join(filter(str.isalpha, self.words)).encode()) > len("yes")


class Remarks:
    """All of a project's remarks, in the order of time."""

    def __init__(
        self, turns: ProjectTurns, redact: Callable[[str], str], errors: Iterable[tuple[Turn, str]] = ()
    ) -> None:
        self.turns = turns
        self.redact = redact
        # This filter leaves out subagents, whose prompts an agent wrote.
        own = turns.history.select(turns.filters()._replace(role="user"))
        self.all = [Remark(turn, own_words(redact(turn.text))) for turn in own]
        self.all += [Remark(turn, redact(words)) for turn, words in errors]
        self.all.sort(key=lambda remark: in_time(remark.turn))
        self.by_address = {remark.turn.address: remark for remark in self.all}
        self._alike: dict[str, list[Remark]] = defaultdict(list)
        for remark in self.all:
            self._alike[remark.wording].append(remark)

    def repeats(self, remark: Remark) -> list[Remark]:
        """The remarks with the same wording in other conversations, one per conversation."""
        others = {other.turn.session: other for other in self._alike[remark.wording]}
        return [other for session, other in others.items() if session != remark.turn.session]

    def lead(self, remark: Remark) -> str:
        """What the agent had just done or said, if the remark cannot be understood without it; else ""."""
        turn = remark.turn
        words = remark.words
        is_rule = bool(RULE_CUE.search(words) and len(remark.terms) <= FEW_KEYWORDS and _POINTER.search(words))
        if not (is_rule or len(remark.terms) <= FEW_KEYWORDS // 2):
            return ""
        before = self.turns.between(turn.session, turn.position - (LOOK_BACK if is_rule else 3), turn.position)[:-1]
        if before and before[-1].role == "tool_result" and before[-1].is_error:
            for call in before:
                if call.role == "tool_call" and call.call_id == before[-1].call_id:
                    action = action_of(call)
                    subject = action.command or " ".join(map(os.path.basename, action.files))
                    return one_line(self.redact(f"tried {call.tool} {subject}"), CALL_CHARS)
        answers = [other for other in before if other.role == "assistant"]
        if not (is_rule and answers):
            return ""
        text = " ".join(self.redact(answers[-1].text).split())
        return text if len(text) <= LEAD_CHARS else f"{GAP} {text[-LEAD_CHARS:].split(' ', 1)[-1]}"

    def short_address(self, address: str) -> str:
        """An address with only the start of the conversation's id, which `hippo show` takes too."""
        session, _, ordinal = address.rpartition(":")
        return f"{self._short_names.get(session, session)}:{ordinal}"

    def full_address(self, address: str) -> str:
        start, _, ordinal = address.rpartition(":")
        sessions = [session for session in self._short_names if session.startswith(start)]
        return f"{sessions[0]}:{ordinal}" if start and len(sessions) == 1 else address

    @cached_property
    def _short_names(self) -> dict[str, str]:
        sessions = sorted({remark.turn.session for remark in self.all})
        names = {}
        for at, session in enumerate(sessions):
            others = [other for other in sessions[max(at - 1, 0) : at + 2] if other != session]
            shared = max((len(os.path.commonprefix([session, other])) for other in others), default=0)
            names[session] = session[: max(shared + 1, SHORT_ID_CHARS)]
        return names
