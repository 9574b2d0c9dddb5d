"""What both kinds of labelling share: writing a call's prompt, reading its reply, and adding the cases that pass."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from hippo.eval.cases.project import MODEL_LABELLED
from hippo.eval.cases.yaml_file import Entry, append_case
from hippo.llm.command import Ask
from hippo.llm.prompts import ModelPrompt, count_tokens
from hippo.llm.replies import last_with_list
from hippo.llm.run import Caller, ModelRun
from hippo.settings.config import Config
from hippo.system.errors import HippoError, Progress
from hippo.text.phrases import flat

Reply = dict[str, Any]
Item = TypeVar("Item")
_RETRY = "Your reply could not be read. Reply with one JSON object in the form that was asked for, and nothing else."


class CaseRefused(Exception):
    """A case that fails a check. The message is the reason."""


class LabelPlan(Protocol):
    """What a run would do. Making one calls no model."""

    file: Path
    prompts: int  # how many of the person's the model reads
    costs: list[int]  # each call's tokens, with its reply; where they depend on earlier replies, the most to expect

    @property
    def redact(self) -> Callable[[str], str]: ...

    def label(self, run: "Labeller") -> None:
        """Make the calls, and add cases as soon as they are known, so that a run that stops early keeps them."""


@dataclass
class Labelled(ModelRun):
    """What a run of `hippo label` did."""

    plan: LabelPlan
    added: list[Entry] = field(default_factory=list)
    refused: Counter[str] = field(default_factory=Counter)  # by reason

    def summary(self) -> dict[str, Any]:
        plan = {"prompts": self.plan.prompts, "calls": len(self.plan.costs), "tokens": sum(self.plan.costs)}
        cases = {"file": str(self.plan.file), "added": self.added, "refused": self.refused}
        return {"plan": plan, **super().summary(), **cases}


@dataclass
class Labeller:
    """Asks the model and adds cases, for a plan that is being carried out."""

    labelled: Labelled
    caller: Caller

    def ask(self, prompt: ModelPrompt, key: str) -> Reply:
        """The model's reply, which has a list under `key`. Ends the run if it stays malformed."""
        run = self.labelled
        self.caller.progress(f"Asking the model (call {run.calls + 1})", 0, 0)
        reply = self.caller.propose_once(prompt, partial(last_with_list, key=key))
        if reply is None:
            run.fail_as_malformed()
            raise HippoError(run.failure)
        return reply

    def checked(self, make: Callable[[], Item]) -> Item | None:
        """What `make` returns, or None if it refuses the case, which is then counted."""
        try:
            return make()
        except CaseRefused as refusal:
            self.labelled.refused[str(refusal)] += 1
            return None

    def add(self, make: Callable[[], Entry]) -> None:
        """Add the case that `make` returns to the file, unless it is refused."""
        if case := self.checked(lambda: self._without_secrets(make())):
            case = {**case, "origin": MODEL_LABELLED}
            if append_case(self.labelled.plan.file, case):
                self.labelled.added.append(case)

    def _without_secrets(self, case: Entry) -> Entry:
        texts = [text for value in case.values() for text in ([value] if isinstance(value, str) else value)]
        if any(self.labelled.plan.redact(text) != text for text in texts):
            raise CaseRefused("it holds a secret")
        return case


def run_labelling(config: Config, plan: LabelPlan, *, ask: Ask, progress: Progress) -> Labelled:
    labelled = Labelled(plan)
    with labelled.stopping_safely("label"):
        plan.label(Labeller(labelled, Caller(labelled, ask, config, _RETRY, progress)))
    if labelled.capped:
        labelled.failure = "it stopped at dream_max_calls or dream_max_tokens of config.toml; run `hippo label` again"
    return labelled


def model_prompt(instructions: str, parts: Mapping[str, Iterable[str]]) -> ModelPrompt:
    """A prompt with the instructions of that name, and each part's lines under its heading."""
    system = Path(__file__).with_name(f"{instructions}.md").read_text("utf-8")
    return ModelPrompt(system, "\n".join("\n".join([f"# {heading}", *lines, ""]) for heading, lines in parts.items()))


def json_lines(items: Iterable[Reply]) -> list[str]:
    """A line for each item, with an id that counts from 1. As JSON, no text can pass for another item."""
    return [json.dumps({"id": number, **item}, ensure_ascii=False) for number, item in enumerate(items, 1)]


def tokens_of(shown: Reply) -> int:
    return count_tokens(json_lines([shown])[0])


def grouped(items: Iterable[Item], cost_of: Callable[[Item], int], tokens: int) -> list[list[Item]]:
    """The items in their order, in groups that cost at most about that many tokens."""
    groups: list[list[Item]] = []
    spent = 0
    for item in items:
        cost = cost_of(item)
        if not groups or spent + cost > tokens:
            groups.append([])
            spent = 0
        groups[-1].append(item)
        spent += cost
    return groups


def cut(text: str, size: int) -> str:
    """A text cut to its start and end, as a request usually comes before or after what was pasted."""
    return text if len(text) <= size else f"{text[: size // 2]} […] {text[-size // 2 :]}"


def items_of(reply: Reply, key: str) -> list[Reply]:
    """The objects that a reply lists under a key."""
    value = reply.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def item_for(reply: Reply, key: str, number: int) -> Reply:
    """The object with that id under a key, which is empty if the reply has none."""
    return next((item for item in items_of(reply, key) if str(item.get("id")) == str(number)), {})


def numbered(shown: Sequence[Item], id: object) -> Item:
    """The item that was shown under a number."""
    for number, item in enumerate(shown, 1):
        if str(id) == str(number):
            return item
    raise CaseRefused("it names something that was not shown")


def required_text(item: Reply, key: str) -> str:
    """The text under a key, on one line."""
    value = item.get(key)
    if not isinstance(value, str) or not value.strip() or not flat(value).isprintable():
        raise CaseRefused(f"it has no {key}")
    return flat(value)
