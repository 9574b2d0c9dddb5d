"""Scoring cases through the functions behind the hook and the MCP tools."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from hippo.context.audience import Audience
from hippo.context.block import Request, build_context, search_notes
from hippo.context.ranked import OVER_BUDGET, SERVED, Ranked
from hippo.context.relative_paths import relative_path
from hippo.eval import metrics
from hippo.eval.cases import Case
from hippo.eval.curves import overlap, trade_off
from hippo.eval.results import Curve, Outcome, Result, Shares, Table, figure
from hippo.eval.suites.context import why_missed
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.progress import Progress

SURFACES = ("session", "search", "all")
METRICS = (*metrics.NAMES, "served")
_HEADLINE = ("hit@1", "hit@5", "mrr", "ndcg@10")


def run_selection(
    library: Library, cases: Sequence[Case], budget: int, progress: Progress
) -> tuple[list[Result], list[str]]:
    """A suite for each of `SURFACES`, and any sign that the cases themselves are wrong."""
    session, search, pooled = suites = [Result(name, METRICS) for name in SURFACES]
    ids = Counter(note.id for note in library.notes)
    names = {note: note.id if ids[note.id] == 1 else note.path for note in library.notes}
    workspace, unreached = library.workspace, 0
    for done, case in enumerate(cases):
        progress("Cases", done, len(cases))
        audience, start = Audience(case.repo), len(pooled.cases)
        if case.paths is not None:
            paths = [relative_path(path, workspace, workspace.checkout) for path in case.paths]
            block = build_context(library, Request(paths=paths, audience=audience, budget=budget))
            session.cases.append(_score(case, "session", ", ".join(case.paths) or "no files", block.ranking, names))
            pooled.cases.append(session.cases[-1])
        if case.task:
            search.cases.append(_score(case, "search", case.task, search_notes(library, case.task, audience), names))
            pooled.cases.append(search.cases[-1])
        if not any(outcome.extra["rank"] for outcome in pooled.cases[start:]):
            unreached += 1
    for suite in suites:
        if suite.cases:
            _add_figures(suite)
            suite.curve = None if suite is pooled else _curve(suite.cases)
        else:
            suite.status, suite.text = "skipped", "no cases"
    wrong = f"{unreached} of {len(cases)} cases reach no expected rule at all; check their repo, paths and expect"
    return suites, [wrong] if unreached * 2 > len(cases) else []


def _add_figures(suite: Result) -> None:
    values = suite.metrics
    suite.figures = {name: figure(values[name]) for name in _HEADLINE} | {"served": suite.count("served")}
    figures = ", ".join(f"{name} {value}" for name, value in suite.figures.items())
    suite.text = f"{figures}, cases {len(suite.cases)}"
    at_cutoffs = [[name, *(figure(values[f"{name}@{k}"]) for k in metrics.CUTOFFS)] for name in metrics.AT_CUTOFF]
    others = ", ".join(f"{name} {figure(value)}" for name, value in values.items() if "@" not in name)
    suite.tables.append(Table(["Metric", *(f"@{k}" for k in metrics.CUTOFFS)], at_cutoffs, others))


def _score(case: Case, surface: str, asked: str, ranking: list[Ranked], names: dict[Note, str]) -> Outcome:
    served, omitted = ([names[r.note] for r in ranking if r.fate == fate] for fate in (SERVED, OVER_BUDGET))
    notes = [target.note for target in case.expected]
    hits, expected = served + omitted, [names[note] for note in notes]
    misses = [why_missed(names[note], note.path, ranking) for note in notes if names[note] not in served]
    got, rank = len(expected) - len(misses), metrics.first_rank(hits, expected)
    shares: Shares = {name: (value, 1) for name, value in metrics.measure(hits, expected).items()}
    shares["served"] = (got, len(expected))
    question = f"{case.name}: {asked}" if case.name else asked
    if case.repo:
        question += f" (repo {case.repo})"
    result = f"{f'rank {rank}' if rank else 'not ranked'}, served {got}/{len(expected)}"
    extra: dict[str, Any] = {"name": case.name, "surface": surface, "repo": case.repo, "rank": rank, "served": got}
    scores = {names[ranked.note]: ranked.score for ranked in reversed(ranking) if ranked.fate == SERVED}
    why = "\n".join(f"{names[r.note]}: score {r.score:.2f}, {r.why}" for r in ranking if r.fate == SERVED)
    extra["scores"] = [round(scores[name], 4) for name in served]
    return Outcome(question, not misses, result, shares, expected, hits, misses, extra, {"Served, and why": why})


def _curve(cases: list[Outcome]) -> Curve | None:
    """These rankings are cut by a count or a budget, and not by a floor: today's is 0."""
    scored = [(case.expected, list(zip(case.hits, case.extra["scores"], strict=False))) for case in cases]

    def shares_at(floor: float) -> list[Shares]:
        return [overlap([name for name, score in hits if score >= floor], expected) for expected, hits in scored]

    return trade_off(shares_at, [score for _, hits in scored for _, score in hits], 0)
