"""From the model's reply to cases. Whatever code can check of a case is checked here."""

from hippo.eval.cases.checks import holds
from hippo.eval.cases.yaml_file import Entry
from hippo.eval.labels.calls import CaseRefused, Reply, numbered, required_text
from hippo.eval.labels.sample import ShownExchange, ShownSection

_MOST_NEEDED = 4
_LEAST_ANSWER_WORDS = 3


def prompt_case(item: Reply, exchange: ShownExchange, parts: list[ShownSection], *, with_words: bool) -> Entry:
    """The case that says which sections a prompt needs."""
    if not isinstance(item.get("needed"), list):
        raise CaseRefused("the prompt was not judged")
    others = item.get("acceptable") or []
    needed = list(dict.fromkeys(numbered(parts, id).name for id in item["needed"]))
    acceptable = [numbered(parts, id).name for id in (others if isinstance(others, list) else [others])]
    if len(needed) > _MOST_NEEDED:
        raise CaseRefused("too many sections were called needed")
    case: Entry = {"turn": exchange.turn.address}
    if with_words:
        case["task"] = exchange.prompt
    case["expect"] = needed
    if rest := [name for name in dict.fromkeys(acceptable) if name not in needed]:
        case["acceptable"] = rest
    return case


def recall_case(item: Reply, batch: list[ShownExchange]) -> Entry:
    """The case for a question that one of the exchanges answers."""
    query = required_text(item, "query")
    answer = required_text(item, "answer")
    _check_said(answer, numbered(batch, item.get("id")))
    if len(answer.split()) < _LEAST_ANSWER_WORDS and answer.isascii():
        raise CaseRefused("the answer is too short to mark one turn")
    if holds(query.casefold(), answer.casefold()):
        raise CaseRefused("the question gives its answer away")
    return {"query": query, "answer": [answer]}


def stale_case(item: Reply, batch: list[ShownExchange], parts: list[ShownSection]) -> Entry:
    """The case for a statement in a note that one of the exchanges corrects."""
    stale = required_text(item, "stale")
    fixed = required_text(item, "fixed")
    part = numbered(parts, item.get("section"))
    _check_said(fixed, numbered(batch, item.get("id")))
    if not holds(part.note.text_of(part.section), stale):
        raise CaseRefused("the stale text is not in its section")
    if holds(fixed, stale) or holds(stale, fixed):
        raise CaseRefused("the correction corrects nothing")
    return {"note": part.note.path, "stale": stale, "fixed": [fixed]}


def _check_said(quote: str, exchange: ShownExchange) -> None:
    if not (holds(exchange.prompt, quote) or holds(exchange.reply, quote)):
        raise CaseRefused("the quote is not in its exchange")
