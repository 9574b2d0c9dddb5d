"""A project's cases that expect whole notes, scored as rankings: `session` by paths, `search` by task, and `all`."""

from collections import Counter
from collections.abc import Sequence

from hippo.context.audience import Audience
from hippo.context.block import ContextBlock, Request, build_context, search_notes
from hippo.context.ranked import OVER_BUDGET, SERVED, Ranked
from hippo.context.relative_paths import relative_path
from hippo.eval import metrics
from hippo.eval.cases.answer_key import AnswerKey
from hippo.eval.report.results import CaseResult, Curve, Shares, SuiteResult, Table, figure
from hippo.eval.sandbox import Sandbox
from hippo.eval.serving import why_missed
from hippo.eval.suites.context import ContextCase
from hippo.eval.suites.suite import EvalRun, Suite
from hippo.notes.library import Library
from hippo.notes.note import Note

_HEADLINE = ("hit@1", "hit@5", "mrr", "ndcg@10")


def selection_suites(key: AnswerKey, cases: list[ContextCase]) -> list[Suite]:
    """The three suites, which share one ranking of each case. A set gives them no cases."""
    rankings = _Rankings(key.library, [case for case in cases if case.is_ranking and not key.is_set])
    return [SelectionSuite(name, rankings) for name in ("session", "search", "all")]


class _Rankings:
    def __init__(self, library: Library, cases: list[ContextCase]) -> None:
        self.cases = cases
        self._library = library
        self._results: list[list[CaseResult]] = []

    def results(self, run: EvalRun) -> list[list[CaseResult]]:
        """For each case, the result of its paths and that of its task. They are worked out once."""
        if not self._results:
            ids = Counter(note.id for note in self._library.notes)
            names = {note: note.id if ids[note.id] == 1 else note.path for note in self._library.notes}
            self._results = [self._rank(case, names) for case in run.each("Cases", self.cases)]
        return self._results

    def _rank(self, case: ContextCase, names: dict[Note, str]) -> list[CaseResult]:
        library = self._library
        audience = Audience(case.repo)
        results = []
        if case.paths is not None:
            paths = [relative_path(path, library.workspace, library.workspace.checkout) for path in case.paths]
            block = build_context(library, Request(paths=paths, audience=audience))
            ranking = [ranked for ranked in block.ranking if ranked.fate in (SERVED, OVER_BUDGET)]
            results.append(_score(case, "session", ranking, block, names))
        if case.prompt:
            # A search lists its best hits however weak they are, so it cannot say what an agent would be served.
            block = build_context(library, Request(case.prompt, audience=audience))
            ranking = [ranked for ranked in search_notes(library, case.prompt, audience) if ranked.fate == SERVED]
            results.append(_score(case, "search", ranking, block, names))
        return results


class SelectionSuite(Suite):
    metrics = (*metrics.NAMES, "served")

    def __init__(self, name: str, rankings: _Rankings) -> None:
        self.name = name
        self.cases = rankings.cases
        self._rankings = rankings

    def counted_in(self, kind: str, case: ContextCase) -> Sequence[str]:
        if kind != "context" or not self.cases or not case.is_ranking:
            return ()
        is_taken = {"session": case.paths is not None, "search": bool(case.prompt), "all": True}[self.name]
        return self.metrics if is_taken else ()

    def measure(self, result: SuiteResult, sandbox: Sandbox, run: EvalRun) -> None:
        by_case = self._rankings.results(run)
        result.pooled = self.name == "all"
        result.cases = [each for case in by_case for each in case if self.name in ("all", each.extra["surface"])]
        if not result.cases:
            result.skip("no cases")
            return
        _add_figures(result)
        unreached = sum(not any(each.extra["rank"] for each in case) for case in by_case)
        if not result.pooled:
            result.curve = _curve(result.cases)
        elif unreached * 2 > len(by_case):
            advice = "check their repo, paths and expect"
            result.problems.append(f"{unreached} of {len(by_case)} cases reach no expected rule at all; {advice}")


def _add_figures(suite: SuiteResult) -> None:
    values = suite.metrics
    suite.figures = {name: figure(values[name]) for name in _HEADLINE} | {"served": suite.count("served")}
    figures = ", ".join(f"{name} {value}" for name, value in suite.figures.items())
    suite.text = f"{figures}, cases {len(suite.cases)}"
    at_cutoffs = [[name, *(figure(values[f"{name}@{k}"]) for k in metrics.CUTOFFS)] for name in metrics.AT_CUTOFF]
    others = ", ".join(f"{name} {figure(value)}" for name, value in values.items() if "@" not in name)
    suite.tables.append(Table(["Metric", *(f"@{k}" for k in metrics.CUTOFFS)], at_cutoffs, others))


def _score(
    case: ContextCase, surface: str, ranking: list[Ranked], block: ContextBlock, names: dict[Note, str]
) -> CaseResult:
    """Score a ranking. The case passes by the block, which is what `hippo context` serves."""
    served = block.served
    served_names = [names[ranked.note] for ranked in served]
    hits = [names[ranked.note] for ranked in ranking]
    notes = [each.note for each in case.expected]
    expected = [names[note] for note in notes]
    misses = [why_missed(names[note], note.path, block.ranking) for note in notes if names[note] not in served_names]
    got = len(expected) - len(misses)
    rank = metrics.first_rank(hits, expected)
    shares: Shares = {name: (value, 1) for name, value in metrics.measure(hits, expected).items()}
    shares["served"] = (got, len(expected))
    asked = case.prompt if surface == "search" else ", ".join(case.paths or ()) or "no files"
    question = f"{case.name}: {asked}" if case.name else asked
    scores = [round(ranked.score, 4) for ranked in ranking if ranked.fate == SERVED]
    return CaseResult(
        question=f"{question} (repo {case.repo})" if case.repo else question,
        passed=not misses,
        result=f"{f'rank {rank}' if rank else 'not ranked'}, served {got}/{len(expected)}",
        shares=shares,
        expected=expected,
        hits=hits,
        misses=misses,
        extra={"name": case.name, "surface": surface, "repo": case.repo, "rank": rank, "served": got, "scores": scores},
        details={"Served, and why": "\n".join(f"{names[r.note]}: score {r.score:.2f}, {r.why}" for r in served)},
    )


def _curve(cases: list[CaseResult]) -> Curve | None:
    """Found against precision at each score floor. The current floor is 0: a count or a budget cuts these rankings."""
    scored = [(case.expected, list(zip(case.hits, case.extra["scores"], strict=False))) for case in cases]

    def shares_at(floor: float) -> list[Shares]:
        return [_overlap([name for name, score in hits if score >= floor], expected) for expected, hits in scored]

    return metrics.trade_off(shares_at, [score for _, hits in scored for _, score in hits], 0)


def _overlap(listed: Sequence[str], expected: Sequence[str]) -> Shares:
    found = sum(item in listed for item in expected)
    return {"found": (found, len(expected)), "precision": (found, len(listed))}
