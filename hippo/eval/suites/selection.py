"""Cases that expect whole notes, scored as rankings: `session` by their paths, `search` by their task, and `all`."""

from collections import Counter
from functools import lru_cache
from typing import Any

from hippo.context.audience import Audience
from hippo.context.block import Request, build_context, search_notes
from hippo.context.ranked import OVER_BUDGET, SERVED, Ranked
from hippo.context.relative_paths import relative_path
from hippo.eval import metrics
from hippo.eval.cases import Case, Project
from hippo.eval.curves import overlap, trade_off
from hippo.eval.results import Curve, Outcome, Result, Shares, Table, figure
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.context import why_missed
from hippo.eval.suites.suite import Run, Suite
from hippo.notes.note import Note
from hippo.progress import Progress

_HEADLINE = ("hit@1", "hit@5", "mrr", "ndcg@10")


class SelectionSuite(Suite):
    metrics = (*metrics.NAMES, "served")
    cases: list[Case]

    def __init__(self, project: Project) -> None:
        self.cases = [case for case in project.cases if case.plain]
        self._project = project

    def measure(self, result: Result, sandbox: Sandbox, run: Run) -> None:
        by_case = _outcomes(self._project, run.progress)
        result.pooled = result.name == "all"
        result.cases = [each for case in by_case for each in case if result.name in ("all", each.extra["surface"])]
        if not result.cases:
            result.status, result.text = "skipped", "no cases"
            return
        _add_figures(result)
        unreached = sum(not any(outcome.extra["rank"] for outcome in case) for case in by_case)
        if not result.pooled:
            result.curve = _curve(result.cases)
        elif unreached * 2 > len(by_case):
            advice = "check their repo, paths and expect"
            result.problems.append(f"{unreached} of {len(by_case)} cases reach no expected rule at all; {advice}")


@lru_cache(maxsize=1)
def _outcomes(project: Project, progress: Progress) -> list[list[Outcome]]:
    """For each case, that of its paths and that of its task. The three suites share them."""
    library, workspace = project.library, project.library.workspace
    ids = Counter(note.id for note in library.notes)
    names = {note: note.id if ids[note.id] == 1 else note.path for note in library.notes}
    cases, by_case = [case for case in project.cases if case.plain], []
    for done, case in enumerate(cases):
        progress("Cases", done, len(cases))
        audience, outcomes = Audience(case.repo), []
        if case.paths is not None:
            paths = [relative_path(path, workspace, workspace.checkout) for path in case.paths]
            block = build_context(library, Request(paths=paths, audience=audience))
            outcomes.append(_score(case, "session", ", ".join(case.paths) or "no files", block.ranking, names))
        if case.task:
            outcomes.append(_score(case, "search", case.task, search_notes(library, case.task, audience), names))
        by_case.append(outcomes)
    return by_case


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
