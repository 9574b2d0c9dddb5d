"""The recall suite, run through the function behind `hippo recall`."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from hippo.agents.turn import Turn
from hippo.context.ranked import NEVER_FOUND, TOO_LOW
from hippo.errors import suggest
from hippo.eval import metrics
from hippo.eval.cases import ANY_CASE, Project
from hippo.eval.checks import Checks, quoted
from hippo.eval.key import Citation, Key, cited_turns, holds, says
from hippo.eval.results import Miss, Outcome, Result, Shares, Table, figure
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.suite import Run, Suite
from hippo.history import History
from hippo.text.words import MAX_QUERY_CHARS, one_line

QUOTE_KINDS = ("verbatim", "tool", "codex")
KINDS = (*QUOTE_KINDS, "paraphrase")
CUTOFFS = (1, 5, 20)
HITS = tuple(f"hit@{k}" for k in CUTOFFS)
METRICS = (*HITS, "mrr")
_DEPTH = CUTOFFS[-1]
_SHOWN = 5  # hits, on the page
_FAR = 500  # how deep to look for a missed turn, to say why it missed


class Query(NamedTuple):
    """With neither turns nor words, it is a question that the history does not answer."""

    text: str
    kind: str
    expected: Sequence[Citation] = ()
    answer: Sequence[str] = ()  # the words of its answer: any one of them, in what a person or an agent said

    def is_answered_by(self, turn: Turn) -> bool:
        if turn.role in ("user", "assistant") and any(holds(turn.text.casefold(), w.casefold()) for w in self.answer):
            return True
        return any(citation.address == turn.address for citation in self.expected)


class RecallSuite(Suite):
    needs_history = True
    cases: list[Query]

    def __init__(self, queries: list[Query]) -> None:
        self.cases = queries
        used = {query.kind for query in queries if query.expected or query.answer}
        self.kinds = [kind for kind in KINDS if kind in used] + sorted(used.difference(KINDS))
        self.metrics = [*METRICS, *(f"{kind}.{name}" for kind in self.kinds for name in METRICS)]
        if not all(query.expected or query.answer for query in queries):
            self.metrics += ["weak", "confident"]

    def measure(self, result: Result, sandbox: Sandbox, run: Run) -> None:
        result.cases = [_ask(sandbox.history, query) for query in run.each("Recall", self.cases)]
        result.extra["kinds"] = self.kinds
        if self.kinds:
            self._add_ranks(result)
        if "weak" in self.metrics:
            honesty = f"weak {result.count('weak')} with no answer, confident {result.count('confident')} with one"
            result.text = f"{result.text}; {honesty}" if result.text else honesty
            result.figures["with no answer are called weak"] = result.count("weak")

    def _add_ranks(self, result: Result) -> None:
        values = result.metrics
        hits = ", ".join(f"{name} {result.count(name)}" for name in HITS)
        kinds = ", ".join(f"{kind} {result.count(f'{kind}.{HITS[-1]}')}" for kind in self.kinds)
        result.text = f"{hits}, mrr {values['mrr']:.2f} ({kinds})"
        result.figures = {**{name: result.count(name) for name in HITS}, "mrr": f"{values['mrr']:.2f}"}
        rows = [[k, *(result.count(f"{k}.{name}") for name in HITS), figure(values[f"{k}.mrr"])] for k in self.kinds]
        result.tables.append(Table(["Kind", *METRICS], rows))


def of_set(key: Key) -> RecallSuite:
    queries = [_read_query(key, *found) for found in key.tables(key.top, "recall")]
    key.warn_of_repeats(query.text for query in queries)
    return RecallSuite(queries)


def of_project(project: Project) -> RecallSuite:
    queries, checks = [], project.checks
    for where, entry in project.having("query"):
        checks.keys(where, entry, ("query", "answer", "kind", *ANY_CASE), needed=("answer",))
        text, answer = _query_text(where, entry, checks), checks.texts(where, entry, "answer")
        if entry.get("answer") == "":
            checks.refuse(where, "answer must give words of the answer; `answer: []` is a question that has none")
        queries.append(Query(text, checks.kind(where, entry), answer=answer))
    return RecallSuite(queries)


def _query_text(where: str, table: dict[str, Any], checks: Checks) -> str:
    text = checks.text(where, table, "query")
    if len(text) > MAX_QUERY_CHARS:
        checks.refuse(where, f"the query is longer than the limit of {MAX_QUERY_CHARS:,} characters")
    return text


def _read_query(key: Key, where: str, table: dict[str, Any]) -> Query:
    checks = key.checks
    checks.keys(where, table, ("query", "kind", "expected"), needed=("query", "expected"))
    text, kind = _query_text(where, table, checks), checks.kind(where, table)
    if kind not in KINDS and (hint := suggest(kind, KINDS)):
        checks.warn(f"{where}: the kind {quoted(kind)} is taken as a label of your own{hint}")
    if table.get("expected") == []:
        checks.refuse(where, "expected must name at least one turn")
    query = Query(text, kind, key.citations(where, table, "expected"))
    key.after_ingest.append(partial(_check_quote, where, query, checks))
    return query


def _check_quote(where: str, query: Query, checks: Checks, history: History) -> None:
    turns = cited_turns(where, query.expected, checks, history)
    if query.kind in QUOTE_KINDS and query.text and turns and not any(says(turn.text, query.text) for turn in turns):
        places = " or ".join(turn.address for turn in turns)
        checks.refuse(where, f"the {query.kind} quote {quoted(query.text)} is not in its turn {places}")


def _ask(history: History, query: Query) -> Outcome:
    _, found, weak = history.recall(query.text, limit=_DEPTH)
    hits = [hit.turn.address for hit in found]
    best = (f"{hit.turn.address} ({hit.turn.role}): {one_line(hit.text, 300)}" for hit in found[:_SHOWN])
    details = {"Words of the answer": "\n".join(query.answer), "First hits": "\n\n".join(best)}
    if not (query.expected or query.answer):
        result = "called weak" if weak else "not called weak"
        extra: dict[str, Any] = {"kind": "no answer", "rank": None}
        return Outcome(query.text, weak, result, {"weak": (int(weak), 1)}, (), hits, (), extra, details)
    right = [hit.turn.address for hit in found if query.is_answered_by(hit.turn)]
    rank = metrics.first_rank(hits, right)
    values = {f"hit@{k}": metrics.hit(hits, right, k) for k in CUTOFFS}
    values["mrr"] = metrics.mrr(hits, right, _DEPTH)
    shares: Shares = {prefix + name: (value, 1) for prefix in ("", f"{query.kind}.") for name, value in values.items()}
    shares["confident"] = (int(not weak), 1)
    expected = list(dict.fromkeys(citation.address for citation in query.expected)) or right
    misses = [] if rank else [_why_missed(history, query)]
    result, extra = f"rank {rank}" if rank else f"not in the top {_DEPTH}", {"kind": query.kind, "rank": rank}
    return Outcome(query.text, bool(rank), result, shares, expected, hits, misses, extra, details)


def _why_missed(history: History, query: Query) -> Miss:
    far = _FAR if query.expected else _FAR // 5  # a real history is large, and depth costs seconds there
    for rank, hit in enumerate(history.recall(query.text, limit=far).hits, 1):
        if query.is_answered_by(hit.turn):
            return Miss(hit.turn.address, TOO_LOW, f"rank {rank} when asked for {far} hits")
    return Miss(query.expected[0].address if query.expected else quoted(query.answer[0]), NEVER_FOUND)
