"""The context and recall suites, run through the functions behind `hippo context` and `hippo recall`."""

from collections.abc import Sequence

from hippo.context.block import Request, build_context
from hippo.context.ranked import NEVER_FOUND, TOO_LOW, Ranked
from hippo.eval import metrics
from hippo.eval.results import Miss, Outcome, Shares, Suite, ratio
from hippo.eval.sandbox import Sandbox
from hippo.eval.sets import KINDS, Query, Task
from hippo.history import History, open_history
from hippo.notes.library import Library, open_library
from hippo.progress import Progress

CONTEXT_METRICS = ("found", "precision", "complete", "quiet")
RECALL_CUTOFFS = (1, 5, 20)
RECALL_METRICS = (*(f"hit@{k}" for k in RECALL_CUTOFFS), "mrr")
_DEPTH = RECALL_CUTOFFS[-1]
_FAR = 500  # how deep to look for a missed turn, to say why it missed


def why_missed(name: str, path: str, ranking: Sequence[Ranked]) -> Miss:
    for place, ranked in enumerate(ranking, 1):
        if ranked.note.path == path:
            return Miss(name, ranked.fate, f"rank {place}; " * (ranked.fate == TOO_LOW) + ranked.why)
    return Miss(name, NEVER_FOUND, "it is not among the notes that hippo reads")


def run_context(suite: Suite, sandbox: Sandbox, tasks: Sequence[Task], budget: int, progress: Progress) -> None:
    with open_library(sandbox.home, sandbox.workspace) as library:
        for done, task in enumerate(tasks):
            progress("Context", done, len(tasks))
            suite.cases.append(_ask_context(library, task, budget))
    suite.text = ", ".join(f"{name} {suite.count(name)}" for name in CONTEXT_METRICS)


def _ask_context(library: Library, task: Task, budget: int) -> Outcome:
    block = build_context(library, Request(task.text, budget=budget))
    listed = [ranked.note.path for ranked in block.served]
    misses = [why_missed(path, path, block.ranking) for path in task.expected if path not in listed]
    found, unexpected = len(task.expected) - len(misses), [path for path in listed if path not in task.expected]
    passed = not misses if task.expected else not listed
    shares: Shares = {
        "found": (found, len(task.expected)),
        "precision": (found, len(listed)),
        "complete" if task.expected else "quiet": (int(passed), 1),
    }
    result = f"found {found}/{len(task.expected)}" if task.expected else "quiet" if passed else "not quiet"
    result += f"; unexpected: {', '.join(unexpected)}" * bool(unexpected)
    return Outcome(task.text, passed, result, shares, task.expected, listed, misses, {"tokens": block.tokens})


def kinds_of(queries: Sequence[Query]) -> list[str]:
    used = {query.kind for query in queries}
    return [kind for kind in KINDS if kind in used] + sorted(used.difference(KINDS))


def recall_metrics(queries: Sequence[Query]) -> list[str]:
    return [*RECALL_METRICS, *(f"{kind}.{name}" for kind in kinds_of(queries) for name in RECALL_METRICS)]


def run_recall(suite: Suite, sandbox: Sandbox, queries: Sequence[Query], progress: Progress) -> None:
    with open_history(sandbox.home, fresh=False) as history:
        for done, query in enumerate(queries):
            progress("Recall", done, len(queries))
            suite.cases.append(_ask_recall(history, query))
    hits = ", ".join(f"hit@{k} {suite.count(f'hit@{k}')}" for k in RECALL_CUTOFFS)
    kinds = ", ".join(f"{kind} {suite.count(f'{kind}.hit@{_DEPTH}')}" for kind in kinds_of(queries))
    suite.text = f"{hits}, mrr {ratio(suite.shares, 'mrr'):.2f} ({kinds})"
    suite.extra["kinds"] = kinds_of(queries)


def _ask_recall(history: History, query: Query) -> Outcome:
    expected = list(dict.fromkeys(citation.address for citation in query.expected))
    hits = [hit.turn.address for hit in history.recall(query.text, limit=_DEPTH)]
    rank = metrics.first_rank(hits, expected)
    values = {f"hit@{k}": metrics.hit(hits, expected, k) for k in RECALL_CUTOFFS}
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
