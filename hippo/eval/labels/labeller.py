"""Asking the model for the cases of each batch."""

import json
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from hippo.eval.cases import MODEL_LABELLED, Entry, Project
from hippo.eval.labels.replies import Refused, items_of, prompt_case, read_reply, recall_case, stale_case
from hippo.eval.labels.sample import Exchange, Part, cut_notes, grouped
from hippo.home import Home
from hippo.llm.calls import Caller, Question
from hippo.llm.command import PROPOSER

RETRY = 'Your reply could not be read. Reply with one JSON object that has "prompts", and nothing else.'
_REPLY_TOKENS = 60  # about what one exchange adds to a reply


class Labeller:
    """Each batch of exchanges is shown beside every section, in as many calls as the notes need."""

    def __init__(self, project: Project, exchanges: list[Exchange], home: Home) -> None:
        self._redactor = home.redactor()
        self._system = Path(__file__).with_name("label.md").read_text("utf-8")
        room = home.config.dream_prompt_tokens // 4  # for the exchanges; the notes get the rest
        notes = [note for note in project.library.notes if note.servable and not note.personal]
        self._groups = cut_notes(notes, self._redactor, 3 * room)
        self.batches = grouped(exchanges, room)
        self.refused = Counter[str]()  # by reason

    def cost(self) -> tuple[int, int]:
        """Calls, and an estimate of their tokens, replies included."""
        pairs = [(batch, parts) for batch in self.batches for parts in self._groups]
        return len(pairs), sum(self._question(*pair).tokens + _REPLY_TOKENS * len(pair[0]) for pair in pairs)

    def label(self, batch: list[Exchange], caller: Caller) -> list[Entry] | None:
        """The cases that pass the checks. None if a reply stayed malformed, as no prompt was then judged whole."""
        replies = []
        for parts in self._groups:
            if (reply := caller.answer(PROPOSER, self._question(batch, parts), read_reply)) is None:
                return None
            replies.append((reply, parts))
        makers = [partial(prompt_case, exchange, number, replies) for number, exchange in enumerate(batch, 1)]
        makers += [partial(recall_case, item, batch) for item in items_of(replies[0][0], "questions")]
        for reply, parts in replies:
            makers += [partial(stale_case, item, batch, parts) for item in items_of(reply, "stale")]
        return list(filter(None, map(self._checked, makers)))

    def _checked(self, make: Callable[[], Entry]) -> Entry | None:
        try:
            case = make()
            texts = [text for value in case.values() for text in ([value] if isinstance(value, str) else value)]
            if any(self._redactor.redact(text) != text for text in texts):
                raise Refused("it holds a secret")
        except Refused as refusal:
            self.refused[str(refusal)] += 1
            return None
        return {**case, "origin": MODEL_LABELLED}

    def _question(self, batch: list[Exchange], parts: list[Part]) -> Question:
        sections = [part.as_shown(number) for number, part in enumerate(parts, 1)]
        exchanges = [exchange.as_shown(number) for number, exchange in enumerate(batch, 1)]
        return Question(self._system, f"# Sections\n{self._lines(sections)}\n\n# Exchanges\n{self._lines(exchanges)}\n")

    def _lines(self, items: list[dict[str, object]]) -> str:
        """Redacted again, for patterns that were added after the turns were archived."""
        redact = self._redactor.redact
        cleaned = ({key: redact(v) if isinstance(v, str) else v for key, v in item.items()} for item in items)
        return "\n".join(json.dumps(item, ensure_ascii=False) for item in cleaned)
