"""One run of `hippo label`: draw a sample of prompts, ask the model about each batch, and add the cases that pass."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from hippo.eval.cases.project import MODEL_LABELLED, PromptWindow, own_history
from hippo.eval.cases.yaml_file import Entry, append_case
from hippo.eval.labels.replies import CaseRefused, Reply, items_of, prompt_case, read_reply, recall_case, stale_case
from hippo.eval.labels.sample import ShownExchange, ShownSection, cut_notes, draw_exchanges, grouped
from hippo.eval.suites.context import read_context_case
from hippo.history import open_history
from hippo.llm.command import Ask
from hippo.llm.prompts import ModelPrompt
from hippo.llm.run import Caller, ModelRun
from hippo.notes.library import open_library
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError, Progress

_RETRY = 'Your reply could not be read. Reply with one JSON object that has "prompts", and nothing else.'
_REPLY_TOKENS = 60  # about what one exchange adds to a reply


@dataclass
class LabelPlan:
    """Each batch of exchanges is shown beside each group of sections, in a call of its own."""

    file: Path
    batches: list[list[ShownExchange]]
    groups: list[list[ShownSection]]
    redact: Callable[[str], str]

    def __post_init__(self) -> None:
        system = Path(__file__).with_name("label.md").read_text("utf-8")
        self.prompts: list[ModelPrompt] = []
        self.costs: list[int] = []  # each call's tokens, with its reply
        for batch in self.batches:
            for group in self.groups:
                user = f"# Sections\n{self._lines(group)}\n\n# Exchanges\n{self._lines(batch)}\n"
                self.prompts.append(ModelPrompt(system, user))
                self.costs.append(self.prompts[-1].tokens + _REPLY_TOKENS * len(batch))

    def summary(self) -> dict[str, int]:
        return {"prompts": sum(map(len, self.batches)), "calls": len(self.costs), "tokens": sum(self.costs)}

    def _lines(self, items: Sequence[ShownExchange | ShownSection]) -> str:
        """A line of JSON for each item, redacted again for patterns that were added after the turns were archived."""
        lines = []
        for number, item in enumerate(items, 1):
            fields = item.as_shown(number)
            fields |= {key: self.redact(value) for key, value in fields.items() if isinstance(value, str)}
            lines.append(json.dumps(fields, ensure_ascii=False))
        return "\n".join(lines)


@dataclass
class Labelled(ModelRun):
    """What a run of `hippo label` did."""

    plan: LabelPlan
    added: list[Entry] = field(default_factory=list)
    refused: Counter[str] = field(default_factory=Counter)  # by reason

    def summary(self) -> dict[str, Any]:
        cases = {"file": str(self.plan.file), "added": self.added, "refused": self.refused}
        return {"plan": self.plan.summary(), **super().summary(), **cases}


def plan_labelling(home: Home, workspace: Workspace, file: Path, count: int, seed: int) -> LabelPlan:
    """Draw `count` prompts that have no case in `file` yet, and divide them and the notes among calls."""
    with open_library(home, workspace, personal=False) as library, open_history(home) as history:
        project = own_history(library, history, PromptWindow())
        if file.exists():
            project.load_file(file)
            project.read("context", read_context_case)
        project.finish()
        if not (exchanges := draw_exchanges(project, history, count, seed)):
            raise HippoError(f"every prompt has a case in {file} already; run `hippo eval --here`")
        redactor = home.redactor()
        quarter = home.config.dream_prompt_tokens // 4  # for the exchanges; the notes get the other three
        notes = [note for note in library.notes if note.servable and not note.personal]
        return LabelPlan(file, grouped(exchanges, quarter), cut_notes(notes, redactor, 3 * quarter), redactor.redact)


def run_labelling(home: Home, plan: LabelPlan, *, ask: Ask, progress: Progress) -> Labelled:
    """Label each batch, and write its cases at once, so that a run that stops early loses no batch that is done."""
    labelled = Labelled(plan)
    caller = Caller(labelled, ask, home.config, _RETRY, progress)
    all_replies = caller.propose(plan.prompts, len(plan.prompts), read_reply)
    with labelled.stopping_safely("label"):
        for batch in plan.batches:
            replies = list(filter(None, takewhile(bool, islice(all_replies, len(plan.groups)))))
            if len(replies) < len(plan.groups):  # a prompt must be judged against all of the notes
                labelled.fail_as_malformed()
                break
            cases = list(_checked_cases(labelled, batch, replies))
            labelled.added += [case for case in cases if append_case(plan.file, case)]
    if labelled.capped:
        labelled.failure = "it stopped at dream_max_calls or dream_max_tokens of config.toml; run `hippo label` again"
    return labelled


def _checked_cases(labelled: Labelled, batch: list[ShownExchange], replies: list[Reply]) -> Iterator[Entry]:
    """Yield the cases in a batch's replies that pass the checks, and count the others as refused."""
    judged = list(zip(replies, labelled.plan.groups, strict=True))
    makers = [partial(prompt_case, exchange, number, judged) for number, exchange in enumerate(batch, 1)]
    makers += [partial(recall_case, item, batch) for item in items_of(replies[0], "questions")]
    for reply, group in judged:
        makers += [partial(stale_case, item, batch, group) for item in items_of(reply, "stale")]
    for make in makers:
        try:
            case = make()
            texts = [text for value in case.values() for text in ([value] if isinstance(value, str) else value)]
            if any(labelled.plan.redact(text) != text for text in texts):
                raise CaseRefused("it holds a secret")
        except CaseRefused as refusal:
            labelled.refused[str(refusal)] += 1
        else:
            yield {**case, "origin": MODEL_LABELLED}
