"""The recall suite, run through the function behind `hippo recall`."""

from functools import partial
from typing import Any, NamedTuple

from hippo.context.ranked import NEVER_FOUND, TOO_LOW
from hippo.errors import suggest
from hippo.eval import metrics
from hippo.eval.checks import Checks, quoted
from hippo.eval.key import Citation, Key, cited_turns, says
from hippo.eval.results import Miss, Outcome, Result, Shares, Table, figure
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.suite import Run, Suite
from hippo.history import History
from hippo.text.words import MAX_QUERY_CHARS

QUOTE_KINDS = ("verbatim", "tool", "codex")
KINDS = (*QUOTE_KINDS, "paraphrase")
CUTOFFS = (1, 5, 20)
HITS = tuple(f"hit@{k}" for k in CUTOFFS)
METRICS = (*HITS, "mrr")
_DEPTH = CUTOFFS[-1]
_FAR = 500  # how deep to look for a missed turn, to say why it missed


class Query(NamedTuple):
    text: str
    kind: str
    expected: list[Citation]


class RecallSuite(Suite):
    cases: list[Query]

    def __init__(self, key: Key) -> None:
        self.cases = [_read_query(key, *found) for found in key.tables(key.top, "recall")]
        key.warn_of_repeats(query.text for query in self.cases)
        used = {query.kind for query in self.cases}
        self.kinds = [kind for kind in KINDS if kind in used] + sorted(used.difference(KINDS))
        self.metrics = [*METRICS, *(f"{kind}.{name}" for kind in self.kinds for name in METRICS)]

    def measure(self, result: Result, sandbox: Sandbox, run: Run) -> None:
        result.cases = [_ask(sandbox.history, query) for query in run.each("Recall", self.cases)]
        values = result.metrics
        hits = ", ".join(f"{name} {result.count(name)}" for name in HITS)
        kinds = ", ".join(f"{kind} {result.count(f'{kind}.{HITS[-1]}')}" for kind in self.kinds)
        result.text = f"{hits}, mrr {values['mrr']:.2f} ({kinds})"
        result.extra["kinds"] = self.kinds
        rows = [[k, *(result.count(f"{k}.{name}") for name in HITS), figure(values[f"{k}.mrr"])] for k in self.kinds]
        result.tables.append(Table(["Kind", *METRICS], rows))


def _read_query(key: Key, where: str, table: dict[str, Any]) -> Query:
    checks = key.checks
    checks.keys(where, table, ("query", "kind", "expected"), needed=("query", "expected"))
    text, kind = checks.text(where, table, "query"), key.kind(where, table)
    if kind not in KINDS and (hint := suggest(kind, KINDS)):
        checks.warn(f"{where}: the kind {quoted(kind)} is taken as a label of your own{hint}")
    if len(text) > MAX_QUERY_CHARS:
        checks.refuse(where, f"the query is longer than the limit of {MAX_QUERY_CHARS:,} characters")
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
    expected = list(dict.fromkeys(citation.address for citation in query.expected))
    hits = [hit.turn.address for hit in history.recall(query.text, limit=_DEPTH)]
    rank = metrics.first_rank(hits, expected)
    values = {f"hit@{k}": metrics.hit(hits, expected, k) for k in CUTOFFS}
    values["mrr"] = metrics.mrr(hits, expected, _DEPTH)
    shares: Shares = {prefix + name: (value, 1) for prefix in ("", f"{query.kind}.") for name, value in values.items()}
    misses = []
    if rank is None:
        deeper = [hit.turn.address for hit in history.recall(query.text, limit=_FAR)]
        if far := metrics.first_rank(deeper, expected):
            misses.append(Miss(deeper[far - 1], TOO_LOW, f"rank {far} when asked for {_FAR} hits"))
        else:
            misses.append(Miss(expected[0], NEVER_FOUND))
    result = f"rank {rank}" if rank else f"not in the top {_DEPTH}"
    return Outcome(query.text, bool(rank), result, shares, expected, hits, misses, {"kind": query.kind, "rank": rank})
