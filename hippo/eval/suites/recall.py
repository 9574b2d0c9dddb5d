"""The recall suite, run through the function behind `hippo recall`."""

from collections.abc import Sequence
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.context.ranked import NEVER_FOUND, TOO_LOW
from hippo.eval import metrics
from hippo.eval.cases.answer_key import COMMON_KEYS, AnswerKey, CitedTurn, read_address
from hippo.eval.cases.checks import Fields, holds, quoted, says
from hippo.eval.report.results import CaseResult, Miss, Shares, SuiteResult, Table, figure
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.suite import EvalRun, Suite
from hippo.history import History
from hippo.system.errors import suggest
from hippo.text.words import MAX_QUERY_CHARS, one_line

QUOTE_KINDS = ("verbatim", "tool", "codex")
KINDS = (*QUOTE_KINDS, "paraphrase")
CUTOFFS = (1, 5, 20)
HITS = tuple(f"hit@{k}" for k in CUTOFFS)
METRICS = (*HITS, "mrr")
_DEPTH = CUTOFFS[-1]
_SHOWN = 5  # hits, on the page


class RecallCase(NamedTuple):
    """A question, with the turns that answer it or words of the answer. With neither, the history has no answer."""

    text: str
    kind: str
    turns: Sequence[CitedTurn]
    words: Sequence[str]  # any one of them, in what a person or an agent said

    @property
    def has_answer(self) -> bool:
        return bool(self.turns or self.words)

    def is_answered_by(self, turn: Turn) -> bool:
        if turn.role in ("user", "assistant") and any(holds(turn.text.casefold(), w.casefold()) for w in self.words):
            return True
        return any(cited.address == turn.address for cited in self.turns)


class RecallSuite(Suite):
    name = "recall"
    is_listed_without_cases = True
    needs_history = True
    cases: list[RecallCase]

    def __init__(self, key: AnswerKey) -> None:
        self.cases = key.read("recall", _read_case)
        key.warn_of_repeats(query.text for query in self.cases)
        # How far down to look for a missed turn, to say why it missed. In a real history, depth costs seconds.
        self._miss_depth = 500 if key.is_set else 100
        used = {query.kind for query in self.cases if query.has_answer}
        self.kinds = [kind for kind in KINDS if kind in used] + sorted(used.difference(KINDS))
        every = [case for case in key.parsed.values() if isinstance(case, RecallCase)]  # a floor may name one left out
        kinds = dict.fromkeys([*self.kinds, *(query.kind for query in every if query.has_answer)])
        self.metrics = [*METRICS, *(f"{kind}.{name}" for kind in kinds for name in METRICS)]
        if not all(query.has_answer for query in every):
            self.metrics += ["weak", "confident"]

    def counted_in(self, kind: str, case: RecallCase) -> Sequence[str]:
        if kind != self.name:
            return ()
        ranks = [*METRICS, *(f"{case.kind}.{name}" for name in METRICS), "confident"]
        return [name for name in ranks if name in self.metrics] if case.has_answer else ["weak"]

    def measure(self, result: SuiteResult, sandbox: Sandbox, run: EvalRun) -> None:
        result.cases = [_ask(sandbox.history, query, self._miss_depth) for query in run.each("Recall", self.cases)]
        result.extra["kinds"] = self.kinds
        if self.kinds:
            self._add_ranks(result)
        if "weak" in self.metrics:
            honesty = f"weak {result.count('weak')} with no answer, confident {result.count('confident')} with one"
            result.text = f"{result.text}; {honesty}" if result.text else honesty
            result.figures["with no answer are called weak"] = result.count("weak")

    def _add_ranks(self, result: SuiteResult) -> None:
        values = result.metrics
        hits = ", ".join(f"{name} {result.count(name)}" for name in HITS)
        kinds = ", ".join(f"{kind} {result.count(f'{kind}.{HITS[-1]}')}" for kind in self.kinds)
        result.text = f"{hits}, mrr {values['mrr']:.2f} ({kinds})"
        result.figures = {**{name: result.count(name) for name in HITS}, "mrr": f"{values['mrr']:.2f}"}
        rows = [[k, *(result.count(f"{k}.{name}") for name in HITS), figure(values[f"{k}.mrr"])] for k in self.kinds]
        result.tables.append(Table(["Kind", *METRICS], rows))


def _read_case(key: AnswerKey, case: Fields) -> RecallCase:
    """Read a recall case. Its `expected` lists turns, and its `answer` lists words of the answer or turns."""
    expected = case.spelling("expected", "expect")
    case.check_keys(("query", "kind", "answer", "expected", "expect", *COMMON_KEYS), needed=("query",))
    if not (case.is_refused or expected in case or "answer" in case):
        case.refuse("the key 'expected' or 'answer' is missing")
    elif (expected in case or "answer" in case) and not case.items(expected) and case.values.get("answer", "") == "":
        case.refuse("it must give a turn, or words of the answer; `answer: []` is a question that has none")
    text = case.text("query")
    if len(text) > MAX_QUERY_CHARS:
        case.refuse(f"the query is longer than the limit of {MAX_QUERY_CHARS:,} characters")
    kind = case.kind()
    if kind not in KINDS and (hint := suggest(kind, KINDS)):
        case.warn(f"the kind {quoted(kind)} is taken as a label of your own{hint}")
    words = [item for item in case.items("answer") if _is_words(item, key)]
    others = [item for item in case.items("answer") if item not in words]
    cited = key.cited_turns(case, expected, case.items(expected)) + key.cited_turns(case, "answer", others)
    turns = list(filter(None, map(key.turn, cited)))
    if kind in QUOTE_KINDS and text and turns and not any(says(turn.text, text) for turn in turns):
        places = " or ".join(turn.address for turn in turns)
        case.refuse(f"the {kind} quote {quoted(text)} is not in its turn {places}")
    return RecallCase(text, kind, cited, words)


def _is_words(item: object, key: AnswerKey) -> bool:
    """Whether an item of `answer` is words. `localhost:8080` looks like an address, but names no session."""
    if not isinstance(item, str) or not item.strip():
        return False
    cited = read_address(item)
    if cited is None or key.history is None:
        return True
    return key.turn(cited) is None and cited.session not in key.history.last_ordinals()


def _ask(history: History, query: RecallCase, miss_depth: int) -> CaseResult:
    recalled = history.recall(query.text, limit=_DEPTH)
    found, weak = recalled.hits, recalled.weak
    hits = [hit.turn.address for hit in found]
    best = (f"{hit.turn.address} ({hit.turn.role}): {one_line(hit.text, 300)}" for hit in found[:_SHOWN])
    details = {"Words of the answer": "\n".join(query.words), "First hits": "\n\n".join(best)}
    if not query.has_answer:
        return CaseResult(
            question=query.text,
            passed=weak,
            result="called weak" if weak else "not called weak",
            shares={"weak": (int(weak), 1)},
            hits=hits,
            extra={"kind": "no answer", "rank": None},
            details=details,
        )
    right = [hit.turn.address for hit in found if query.is_answered_by(hit.turn)]
    rank = metrics.first_rank(hits, right)
    values = {f"hit@{k}": metrics.hit(hits, right, k) for k in CUTOFFS}
    values["mrr"] = metrics.mrr(hits, right, _DEPTH)
    shares: Shares = {prefix + name: (value, 1) for prefix in ("", f"{query.kind}.") for name, value in values.items()}
    shares["confident"] = (int(not weak), 1)
    return CaseResult(
        question=query.text,
        passed=bool(rank),
        result=f"rank {rank}" if rank else f"not in the top {_DEPTH}",
        shares=shares,
        expected=list(dict.fromkeys([*(cited.address for cited in query.turns), *right])),
        hits=hits,
        misses=[] if rank else [_why_missed(history, query, miss_depth)],
        extra={"kind": query.kind, "rank": rank},
        details=details,
    )


def _why_missed(history: History, query: RecallCase, depth: int) -> Miss:
    for rank, hit in enumerate(history.recall(query.text, limit=depth).hits, 1):
        if query.is_answered_by(hit.turn):
            return Miss(hit.turn.address, TOO_LOW, f"rank {rank} when asked for {depth} hits")
    return Miss(query.turns[0].address if query.turns else quoted(query.words[0]), NEVER_FOUND)
