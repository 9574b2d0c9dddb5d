"""What the model is shown: exchanges drawn by a seed, and sections of the notes. All of it is redacted."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.eval.cases.project import ProjectKey
from hippo.eval.cases.targets import label
from hippo.eval.conversations import TypedPrompt, by_conversation
from hippo.eval.labels.calls import Reply, cut, tokens_of
from hippo.history import Filters, History
from hippo.notes.note import Note
from hippo.text.markdown import Section

Redact = Callable[[str], str]
_PROMPT_CHARS = 700
_REPLY_CHARS = 600


class ShownExchange(NamedTuple):
    """A prompt and the agent's reply."""

    turn: Turn
    prompt: str
    reply: str  # the agent's last words before the next prompt

    def as_shown(self) -> Reply:
        return {"prompt": cut(self.prompt, _PROMPT_CHARS), "reply": cut(self.reply, _REPLY_CHARS)}

    def in_brief(self) -> Reply:
        return {"prompt": cut(self.prompt, _PROMPT_CHARS // 2), "reply": self.reply[: _REPLY_CHARS // 4]}


class ShownSection(NamedTuple):
    note: Note
    section: Section
    path: str
    heading: str  # with those above it
    text: str

    def as_shown(self) -> Reply:
        return {"note": self.path, "heading": self.heading, "text": self.text}

    @property
    def name(self) -> str:
        """The name that a case gives it, with the heading above if its own heading is not unique."""
        namesakes = sum(other.heading == self.section.heading for other in self.note.sections)
        return label(self.note, self.section.heading if namesakes == 1 else " > ".join(self.section.path[-2:]))


def draw_exchanges(project: ProjectKey, history: History, count: int, seed: int, redact: Redact) -> list[ShownExchange]:
    """A seeded sample of the prompts that have no case yet, each with its reply."""
    turns = sorted((prompt.turn for prompt in project.prompts), key=lambda turn: (turn.session, turn.ordinal))
    random.Random(seed).shuffle(turns)
    taken = turns_with_cases(project, "context")
    ends = _ends(project.prompts)
    sample = [turn for turn in turns if turn.address not in taken][:count]
    return [
        ShownExchange(turn, redact(turn.text).strip(), redact(_reply(history, turn, ends.get(turn.address, math.inf))))
        for turn in sample
    ]


def turns_with_cases(project: ProjectKey, kind: str) -> set[str]:
    """The addresses of the prompts that have a case of that kind."""
    return {str(case.values.get("turn")) for its_kind, case in project.cases if its_kind == kind}


def sections_of(note: Note, redact: Redact) -> list[ShownSection]:
    """Those of a note's sections that have text."""
    path = redact(note.path)
    texts = ((section, note.text_of(section)) for section in note.sections)
    return [ShownSection(note, it, path, redact(" > ".join(it.path)), redact(text)) for it, text in texts if text]


def cut_to_fit(sections: Sequence[ShownSection], sizes: Iterable[int], tokens: int) -> list[ShownSection] | None:
    """The sections, each cut to the first of some sizes at which all fit. None if there is no such size."""
    for size in sizes:
        shown = [section._replace(text=section.text[:size]) for section in sections]
        if sum(tokens_of(section.as_shown()) for section in shown) <= tokens:
            return shown
    return None


def _ends(prompts: list[TypedPrompt]) -> dict[str, float]:
    """By a prompt's address, the position of the next."""
    pairs = (pair for conversation in by_conversation(prompts) for pair in pairwise(conversation))
    return {prompt.turn.address: following.turn.position for prompt, following in pairs}


def _reply(history: History, prompt: Turn, end: float) -> str:
    replies = history.select(Filters()).between(prompt.session, prompt.position, end, role="assistant")
    return replies[-1].text if replies else ""
