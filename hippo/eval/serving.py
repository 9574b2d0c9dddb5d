"""What hippo serves, in one form for both ways of asking: through the hooks, and through `hippo context`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hippo.agents.agent import AFTER_TOOL, PROMPT_SUBMIT, SESSION_START
from hippo.agents.tools import Action
from hippo.context.block import Request, build_context
from hippo.context.pointers import MAX_POINTERS, likely_pointers
from hippo.context.ranked import ASKED_FLOOR, BELOW_FLOOR, NEVER_FOUND, SERVED, TOO_LOW, Pointer, Ranked
from hippo.context.session_records import PROMPT, SessionRecord, recordable_end
from hippo.eval.cases.targets import ShownNote, label, pointed_in, shown_in
from hippo.eval.report.results import Miss
from hippo.hooks.answer import choose, record_answer
from hippo.hooks.payload import Payload, read_payload
from hippo.notes.library import Library
from hippo.settings.home import Home


@dataclass
class Serving:
    """What the agent was given on one event, or for one task."""

    text: str
    tokens: int
    notes: list[ShownNote]
    ranking: Sequence[Ranked]
    floor: float  # the score that the best match needs before anything is served
    is_for_prompt: bool  # the floor applies only to prompts and tasks
    pointed: Sequence[ShownNote] = ()  # a section for each pointer

    @cached_property
    def best(self) -> Ranked | None:
        """The best of the notes that were served, or would have been but for the floor."""
        open_to_it = [ranked for ranked in self.ranking if ranked.fate in (SERVED, BELOW_FLOOR)]
        return max(open_to_it, key=lambda ranked: ranked.score, default=None)

    def notes_at(self, floor: float) -> list[ShownNote]:
        """What another floor would have let through. Where nothing was served, that is the best note alone."""
        best = self.best
        if not self.is_for_prompt:
            return self.notes
        if best is None or best.score < floor:
            return []
        return self.notes or [ShownNote(best.note, [part.section for part in best.parts] or best.note.sections)]

    def pointers_at(self, floor: float) -> list[Pointer]:
        """The pointers that another floor would have let through, in a new conversation."""
        shown = {(each.note, section) for each in self.notes_at(floor) for section in each.sections}
        likely = likely_pointers(self.ranking, floor)
        return [pointer for pointer in likely if (pointer.note, pointer.spot.section) not in shown][:MAX_POINTERS]

    def pointed_at(self, floor: float) -> Sequence[ShownNote]:
        if floor == self.floor:
            return self.pointed
        return [ShownNote(pointer.note, [pointer.spot.section]) for pointer in self.pointers_at(floor)]

    def summary(self) -> list[dict[str, Any]]:
        found = []
        for shown in self.notes:
            ranked = next((r for r in self.ranking if r.note is shown.note and r.fate == SERVED), None)
            score = round(ranked.score, 4) if ranked else None
            why = ranked.why if ranked else "it opens every conversation"
            found.append({"note": shown.note.path, "sections": shown.headings, "score": score, "why": why})
        return found

    def explanation(self) -> list[str]:
        """Lines that say why each note was served, or why none was, and what got a pointer."""
        return [*self._reasons(), *(f"It points to {shown}" for shown in self.pointed)]

    def _reasons(self) -> list[str]:
        if self.notes:
            return [f"{item['note']}: score {item['score'] or 0:.2f}, {item['why']}" for item in self.summary()]
        if best := self.best:
            nearest = label(best.note, best.section.heading if best.section else "")
            return [f"The nearest was {nearest}: score {best.score:.2f}, {best.why}"]
        return ["No note was open to it." if self.ranking else "It needs no note, so none was weighed."]


def ask_for_context(library: Library, request: Request) -> Serving:
    """What `hippo context` gives for a request."""
    block = build_context(library, request)
    served = [ranked.note for ranked in block.served]
    sections = dict(shown_in(block.text, served))
    notes = [ShownNote(note, sections.get(note, [])) for note in served]
    is_for_prompt = bool(request.task) and not request.paths
    return Serving(block.text, block.tokens, notes, block.ranking, ASKED_FLOOR, is_for_prompt=is_for_prompt)


def why_missed(name: str, path: str, ranking: Sequence[Ranked]) -> Miss:
    """Why the note at `path`, which a case calls `name`, was not served."""
    for place, ranked in enumerate(ranking, 1):
        if ranked.note.path == path:
            return Miss(name, ranked.fate, f"rank {place}; {ranked.why}" if ranked.fate == TOO_LOW else ranked.why)
    return Miss(name, NEVER_FOUND, "it is not among the notes that hippo reads")


class HookSession:
    """One conversation put through the hooks' own code, with its record kept in memory."""

    def __init__(self, home: Home, library: Library, session: str, agent: str) -> None:
        self._home = home
        self._library = library
        self._agent = agent
        self._record = SessionRecord(session)

    def start(self, time: int) -> Serving:
        return self._send(self._payload(SESSION_START), time)

    def prompt(self, text: str, time: int, reply: str = "") -> Serving:
        """`reply` is the message with which the agent stopped before it."""
        payload = self._payload(PROMPT_SUBMIT, text)
        self._record.reply = reply and recordable_end(reply, self._home, payload.session, payload.folder)
        return self._send(payload, time)

    def call(self, action: Action, time: int, subagent: str = "") -> Serving:
        return self._send(self._payload(AFTER_TOOL)._replace(action=action, subagent=subagent), time)

    def _payload(self, event: str, prompt: str = "") -> Payload:
        fields = {"hook_event_name": event, "cwd": str(self._library.workspace.checkout), "prompt": prompt}
        payload = read_payload(json.dumps(fields).encode(), self._agent)
        return payload._replace(session=self._record.id, can_stop=payload.agent.is_known_to_stop)

    def _send(self, payload: Payload, time: int) -> Serving:
        library = self._library
        answer = choose(self._home, library, payload, self._record, time)
        record_answer(self._record, answer, payload, library)
        shown = shown_in(answer.text, [ranked.note for ranked in answer.ranking if ranked.fate == SERVED])
        if answer.text and library.entry and library.entry.path in answer.event.served:
            shown.insert(0, ShownNote(library.entry, []))  # its text opens the block, with no path beside it
        tokens = library.models.count(answer.text) if answer.text else 0
        is_for_prompt = answer.event.kind == PROMPT
        pointed = pointed_in(answer.text, [ranked.note for ranked in answer.ranking if ranked.pointers])
        return Serving(answer.text, tokens, shown, answer.ranking, answer.floor, is_for_prompt, pointed)
