"""What the model is shown: exchanges drawn by a seed, and every section of the notes."""

import json
import math
import random
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from hippo.agents.turn import Turn
from hippo.eval.cases.project import ProjectKey
from hippo.eval.cases.targets import label
from hippo.eval.conversations import TypedPrompt, by_conversation
from hippo.history import Filters, History
from hippo.llm.prompts import count_tokens
from hippo.notes.note import Note
from hippo.redact.home_redactor import HomeRedactor
from hippo.text.markdown import Section

_PROMPT_CHARS = 700
_REPLY_CHARS = 600
_SECTION_CHARS = (2000, 1000, 500, 250, 120)  # the first at which all the notes fit one call, else the last


class ShownExchange(NamedTuple):
    """A prompt and the agent's reply, as the model is shown them."""

    prompt: Turn
    reply: str  # the agent's last words before the next prompt

    def as_shown(self, number: int) -> dict[str, Any]:
        return {"id": number, "prompt": _cut(self.prompt.text, _PROMPT_CHARS), "reply": _cut(self.reply, _REPLY_CHARS)}


class ShownSection(NamedTuple):
    """A section, as the model is shown it."""

    note: Note
    section: Section
    text: str

    def as_shown(self, number: int) -> dict[str, Any]:
        return {"id": number, "note": self.note.path, "heading": " > ".join(self.section.path), "text": self.text}

    @property
    def name(self) -> str:
        """The name that a case gives it, with the heading above if its own heading is not unique."""
        namesakes = sum(other.heading == self.section.heading for other in self.note.sections)
        return label(self.note, self.section.heading if namesakes == 1 else " > ".join(self.section.path[-2:]))


Shown = TypeVar("Shown", ShownExchange, ShownSection)


def draw_exchanges(project: ProjectKey, history: History, count: int, seed: int) -> list[ShownExchange]:
    """A seeded sample of the prompts that have no case yet, each with its reply."""
    turns = sorted((prompt.turn for prompt in project.prompts), key=lambda turn: (turn.session, turn.ordinal))
    random.Random(seed).shuffle(turns)
    taken = [case.values.get("turn") for _, case in project.cases]
    ends = _ends(project.prompts)
    sample = [turn for turn in turns if turn.address not in taken][:count]
    return [ShownExchange(turn, _reply(history, turn, ends.get(turn.address, math.inf))) for turn in sample]


def cut_notes(notes: Sequence[Note], redactor: HomeRedactor, tokens: int) -> list[list[ShownSection]]:
    """Every section with text, in groups of about that many tokens."""
    texts = [(note, section, redactor.redact(note.text_of(section))) for note in notes for section in note.sections]
    for size in _SECTION_CHARS:
        groups = grouped([ShownSection(note, section, text[:size]) for note, section, text in texts if text], tokens)
        if len(groups) == 1:
            break
    return groups


def _ends(prompts: list[TypedPrompt]) -> dict[str, float]:
    """By a prompt's address, the position of the next."""
    pairs = (pair for conversation in by_conversation(prompts) for pair in pairwise(conversation))
    return {prompt.turn.address: following.turn.position for prompt, following in pairs}


def _reply(history: History, prompt: Turn, end: float) -> str:
    replies = history.select(Filters()).between(prompt.session, prompt.position, end, role="assistant")
    return replies[-1].text if replies else ""


def grouped(items: Sequence[Shown], tokens: int) -> list[list[Shown]]:
    """The items in their order, in groups of at most about that many tokens."""
    groups: list[list[Shown]] = [[]]
    spent = 0
    for item in items:
        cost = count_tokens(json.dumps(item.as_shown(0), ensure_ascii=False))
        if groups[-1] and spent + cost > tokens:
            groups.append([])
            spent = 0
        groups[-1].append(item)
        spent += cost
    return groups


def _cut(text: str, size: int) -> str:
    """A text cut to its start and end, as a request usually comes before or after what was pasted."""
    return text if len(text) <= size else f"{text[: size // 2]} […] {text[-size // 2 :]}"
