"""One conversation put through the hook's own choice, with its record kept in memory."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hippo.agents.agent import AFTER_TOOL, PROMPT_SUBMIT, SESSION_START
from hippo.agents.tools import Action
from hippo.context.ranked import SERVED, Ranked
from hippo.context.session_records import PROMPT, Record
from hippo.eval.curves import deciding
from hippo.eval.shown import Shown, label, shown_in
from hippo.home import Home
from hippo.hooks.answer import Answer, choose, remember
from hippo.hooks.payload import Payload, read_payload
from hippo.notes.library import Library


@dataclass
class Served:
    """What the hook added on one event."""

    answer: Answer
    notes: list[Shown]
    tokens: int

    @cached_property
    def best(self) -> Ranked | None:
        return deciding(self.answer.ranking)

    def notes_at(self, floor: float) -> list[Shown]:
        """What another floor would have let through. Where the hook was silent, that is its best note alone."""
        best = self.best
        if self.answer.event.kind != PROMPT:  # only a prompt has a floor
            return self.notes
        if best is None or best.score < floor:
            return []
        return self.notes or [Shown(best.note, [part.section for part in best.parts] or best.note.sections)]

    def summary(self) -> list[dict[str, Any]]:
        found = []
        for shown in self.notes:
            ranked = next((r for r in self.answer.ranking if r.note is shown.note and r.fate == SERVED), None)
            score, why = (round(ranked.score, 4), ranked.why) if ranked else (None, "it opens every conversation")
            found.append({"note": shown.note.path, "sections": shown.headings, "score": score, "why": why})
        return found

    def explanation(self) -> list[str]:
        """Why it spoke, or why it did not."""
        if self.notes:
            return [f"{item['note']}: score {item['score'] or 0:.2f}, {item['why']}" for item in self.summary()]
        if best := self.best:
            nearest = label(best.note, best.section.heading if best.section else "")
            return [f"The nearest was {nearest}: score {best.score:.2f}, {best.why}"]
        return ["No note was open to it." if self.answer.ranking else "It needs no note, so none was weighed."]


class HookSession:
    def __init__(self, home: Home, library: Library, session: str, agent: str) -> None:
        self._home = home
        self._library = library
        self._agent = agent
        self._record = Record(session)

    def start(self, time: int) -> Served:
        return self._send(self._payload(SESSION_START), time)

    def prompt(self, text: str, time: int) -> Served:
        return self._send(self._payload(PROMPT_SUBMIT, text), time)

    def call(self, action: Action, time: int, subagent: str = "") -> Served:
        return self._send(self._payload(AFTER_TOOL)._replace(action=action, subagent=subagent), time)

    def _payload(self, event: str, prompt: str = "") -> Payload:
        fields = {"hook_event_name": event, "cwd": str(self._library.workspace.checkout), "prompt": prompt}
        return read_payload(json.dumps(fields).encode(), self._agent)._replace(session=self._record.id)

    def _send(self, payload: Payload, time: int) -> Served:
        library = self._library
        answer = choose(self._home, library, payload, self._record, time)
        remember(self._record, answer, payload, library)
        if not answer.text:
            return Served(answer, [], 0)
        shown = shown_in(answer.text, [ranked.note for ranked in answer.ranking if ranked.fate == SERVED])
        if library.entry and library.entry.path in answer.event.served:
            shown.insert(0, Shown(library.entry, []))  # its text opens the block, with no path beside it
        return Served(answer, shown, library.models.count(answer.text))
