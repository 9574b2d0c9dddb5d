"""`hippo label`: for a sample of prompts, which sections each needs, and any recall question or stale fact in them."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from hippo.eval.cases.project import PromptWindow, own_history
from hippo.eval.labels.calls import Labeller, grouped, item_for, items_of, json_lines, model_prompt, tokens_of
from hippo.eval.labels.outline import Outline
from hippo.eval.labels.replies import prompt_case, recall_case, stale_case
from hippo.eval.labels.sample import Redact, ShownExchange, ShownSection, cut_to_fit, draw_exchanges
from hippo.eval.suites.context import read_context_case
from hippo.history import open_history
from hippo.llm.prompts import ModelPrompt
from hippo.notes.library import open_library
from hippo.notes.note import Note
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError

_REPLY_TOKENS = 60  # about what one exchange adds to a reply
_WHOLE_CHARS = (2000, 1000)  # the docs go whole if they fit one call with each section cut to one of these
_CHOSEN_CHARS = (4000, 2000, 1000, 500, 250)
_LEAST_EXCHANGE_TOKENS = 330  # a short exchange counts as this many, to leave room for the sections chosen for it


@dataclass
class PromptPlan:
    """Each batch of exchanges is judged in one call: beside all sections, or else those that the model chose."""

    file: Path
    redact: Redact
    exchanges: list[ShownExchange]
    notes: list[Note]
    limit: int  # of one prompt. A quarter is for the exchanges, and the rest for the notes
    with_words: bool = False  # whether cases hold their prompts' words
    prompts: int = field(init=False)
    costs: list[int] = field(init=False)

    def __post_init__(self) -> None:
        self._room = self.limit * 3 // 4
        self._outline = Outline(self.notes, self.redact, self._room)
        self._whole = cut_to_fit(self._outline.sections, _WHOLE_CHARS, self._room)
        # The outline is read once for each round.
        self._rounds = grouped(self.exchanges, lambda exchange: tokens_of(exchange.in_brief()), self.limit // 4)
        self.prompts = len(self.exchanges)
        self.costs = []
        unknown = self._room if self._whole is None else 0
        for exchanges in self._rounds:
            self.costs += self._outline.costs(exchanges) if unknown else []
            for batch in self._batches(exchanges):
                self.costs.append(_prompt(batch, self._whole or []).tokens + unknown + _REPLY_TOKENS * len(batch))

    @property
    def sends_all_notes(self) -> bool:
        return self._whole is not None

    def label(self, run: Labeller) -> None:
        for exchanges in self._rounds:
            if self._whole is None:
                self._label_by_outline(run, exchanges)
                continue
            for batch in self._batches(exchanges):
                self._judge(run, batch, self._whole)

    def _label_by_outline(self, run: Labeller, exchanges: list[ShownExchange]) -> None:
        chosen = {}
        for exchange, sections in zip(exchanges, self._outline.sections_for(run, exchanges), strict=True):
            if sections is None:  # to call it a prompt that needs nothing would be a guess
                run.labelled.refused["the prompt was not judged"] += 1
            else:
                chosen[exchange.turn.address] = sections
        for batch in self._batches([exchange for exchange in exchanges if exchange.turn.address in chosen]):
            wanted = list(dict.fromkeys(section for exchange in batch for section in chosen[exchange.turn.address]))
            shortest = [section._replace(text=section.text[: _CHOSEN_CHARS[-1]]) for section in wanted]
            self._judge(run, batch, cut_to_fit(wanted, _CHOSEN_CHARS, self._room) or shortest)

    def _batches(self, exchanges: list[ShownExchange]) -> list[list[ShownExchange]]:
        least = _LEAST_EXCHANGE_TOKENS if self._whole is None else 0
        return grouped(exchanges, lambda exchange: max(tokens_of(exchange.as_shown()), least), self.limit // 4)

    def _judge(self, run: Labeller, batch: list[ShownExchange], sections: list[ShownSection]) -> None:
        reply = run.ask(_prompt(batch, sections), "prompts")
        for number, exchange in enumerate(batch, 1):
            item = item_for(reply, "prompts", number)
            run.add(partial(prompt_case, item, exchange, sections, with_words=self.with_words))
        others = [partial(recall_case, item, batch) for item in items_of(reply, "questions")]
        others += [partial(stale_case, item, batch, sections) for item in items_of(reply, "stale")]
        for make in others:
            if self.with_words:  # the file is meant for CI, where a case that cannot run fails the gate
                run.labelled.refused["a question or a stale fact would not run without your history"] += 1
            else:
                run.add(make)


def plan_prompt_cases(home: Home, workspace: Workspace, file: Path, count: int, seed: int) -> PromptPlan:
    """Draw `count` prompts that have no case in `file` yet."""
    redact = home.redactor().redact
    with open_library(home, workspace, personal=False) as library, open_history(home) as history:
        project = own_history(library, history, PromptWindow())
        if file.exists():
            project.load_file(file)
            project.read("context", read_context_case)
        project.finish()
        if not (exchanges := draw_exchanges(project, history, count, seed, redact)):
            raise HippoError(f"every prompt has a case in {file} already; run `hippo eval --here`")
        return PromptPlan(file, redact, exchanges, library.servable, home.config.dream_prompt_tokens)


def _prompt(batch: list[ShownExchange], sections: list[ShownSection]) -> ModelPrompt:
    notes = json_lines(section.as_shown() for section in sections)
    exchanges = json_lines(exchange.as_shown() for exchange in batch)
    return model_prompt("label", {"Sections": notes, "Exchanges": exchanges})
