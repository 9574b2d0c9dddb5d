"""Asking the model within a run's caps on calls and tokens."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from hippo.dream.asking.prompts import Prompt, count_tokens
from hippo.dream.report import Dream
from hippo.models.command import Ask
from hippo.settings import Config

Answer = TypeVar("Answer")


class CapReached(Exception):
    """What is left is carried to the next run."""


@dataclass
class Caller:
    ask: Ask
    config: Config
    retry: str
    dream: Dream

    def answer(self, role: str, prompt: Prompt, read: Callable[[str], Answer | None]) -> Answer | None:
        """None after two malformed replies. A run's first call is always made, so that any cap lets work move on."""
        dream = self.dream
        first = not dream.calls
        for again in ("", f"\n{self.retry}\n"):
            cost = prompt.tokens + count_tokens(again)
            capped = dream.calls >= self.config.dream_max_calls or dream.tokens + cost > self.config.dream_max_tokens
            if capped and dream.calls:
                if first:
                    return None
                raise CapReached
            dream.calls += 1
            dream.tokens += cost
            dream.notes_shown.update(prompt.notes)
            dream.turns_shown.update(excerpt.address for excerpt in prompt.excerpts)
            reply = self.ask(role, prompt.system, prompt.user + again)
            dream.tokens += count_tokens(reply)
            if (answer := read(reply)) is not None:
                return answer
            dream.malformed += 1
        return None
