"""From the model's reply to cases. Whatever code can check of a case is checked here."""

from collections.abc import Sequence
from typing import Any, TypeVar

from hippo.eval.cases.checks import holds
from hippo.eval.cases.yaml_file import Entry
from hippo.eval.labels.sample import ShownExchange, ShownSection
from hippo.llm.replies import last_with_list
from hippo.text.phrases import flat

Reply = dict[str, Any]
Shown = TypeVar("Shown")
_MOST_NEEDED = 4
_LEAST_ANSWER_WORDS = 3


class CaseRefused(Exception):
    """A case that fails a check. The message is the reason."""


def read_reply(text: str) -> Reply | None:
    return last_with_list(text, "prompts")


def items_of(reply: Reply, key: str) -> list[Reply]:
    """The objects that a reply lists under a key."""
    value = reply.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def prompt_case(exchange: ShownExchange, number: int, replies: Sequence[tuple[Reply, list[ShownSection]]]) -> Entry:
    """The case that says which sections a prompt needs. Each reply judged it against another group of sections."""
    needed = list[str]()
    acceptable = list[str]()
    for reply, parts in replies:
        item = next((item for item in items_of(reply, "prompts") if str(item.get("id")) == str(number)), None)
        if item is None or not isinstance(item.get("needed"), list):
            raise CaseRefused("the prompt was not judged")
        others = item.get("acceptable") or []
        needed += [_numbered(parts, id).name for id in item["needed"]]
        acceptable += [_numbered(parts, id).name for id in (others if isinstance(others, list) else [others])]
    if len(set(needed)) > _MOST_NEEDED * len(replies):
        raise CaseRefused("too many sections were called needed")
    case: Entry = {"turn": exchange.prompt.address, "expect": list(dict.fromkeys(needed))}
    if rest := [name for name in dict.fromkeys(acceptable) if name not in needed]:
        case["acceptable"] = rest
    return case


def recall_case(item: Reply, batch: list[ShownExchange]) -> Entry:
    """The case for a question that one of the exchanges answers."""
    query = _text(item, "query")
    answer = _text(item, "answer")
    _check_said(answer, _numbered(batch, item.get("id")))
    if len(answer.split()) < _LEAST_ANSWER_WORDS and answer.isascii():
        raise CaseRefused("the answer is too short to mark one turn")
    if holds(query.casefold(), answer.casefold()):
        raise CaseRefused("the question gives its answer away")
    return {"query": query, "answer": [answer]}


def stale_case(item: Reply, batch: list[ShownExchange], parts: list[ShownSection]) -> Entry:
    """The case for a statement in a note that one of the exchanges corrects."""
    stale = _text(item, "stale")
    fixed = _text(item, "fixed")
    part = _numbered(parts, item.get("section"))
    _check_said(fixed, _numbered(batch, item.get("id")))
    if not holds(part.note.text_of(part.section), stale):
        raise CaseRefused("the stale text is not in its section")
    if holds(fixed, stale) or holds(stale, fixed):
        raise CaseRefused("the correction corrects nothing")
    return {"note": part.note.path, "stale": stale, "fixed": [fixed]}


def _check_said(quote: str, exchange: ShownExchange) -> None:
    if not (holds(exchange.prompt.text, quote) or holds(exchange.reply, quote)):
        raise CaseRefused("the quote is not in its exchange")


def _numbered(shown: Sequence[Shown], id: object) -> Shown:
    """The exchange or section that was shown under a number."""
    for number, item in enumerate(shown, 1):
        if str(id) == str(number):
            return item
    raise CaseRefused("it names something that was not shown")


def _text(item: Reply, key: str) -> str:
    value = item.get(key)
    if not isinstance(value, str) or not value.strip() or not flat(value).isprintable():
        raise CaseRefused(f"it has no {key}")
    return flat(value)
