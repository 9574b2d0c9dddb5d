"""The context suite of a set, run through the function behind `hippo context`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hippo.context.block import Block, Request, build_context
from hippo.context.eagerness import ASKED_FLOOR
from hippo.context.ranked import NEVER_FOUND, TOO_LOW, Ranked
from hippo.eval.curves import deciding, overlap, trade_off
from hippo.eval.key import Key
from hippo.eval.results import Curve, Miss, Outcome, Result, Shares
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.suite import Run, Suite
from hippo.notes.library import open_library


class Task(NamedTuple):
    text: str
    expected: list[str]


class ContextSuite(Suite):
    metrics = ("found", "precision", "complete", "quiet")
    cases: list[Task]

    def __init__(self, key: Key) -> None:
        self.cases = [_read_task(key, *found) for found in key.tables(key.top, "context")]
        key.warn_of_repeats(task.text for task in self.cases)

    def measure(self, result: Result, sandbox: Sandbox, run: Run) -> None:
        with open_library(sandbox.home, sandbox.workspace) as library:
            tasks = run.each("Context", self.cases)
            asked = [(task, build_context(library, Request(task.text, budget=run.budget))) for task in tasks]
        result.cases = [_outcome(task, block) for task, block in asked]
        result.curve = _curve(asked)
        result.text = ", ".join(f"{name} {result.count(name)}" for name in self.metrics)
        result.figures = {name: result.count(name) for name in self.metrics}


def _read_task(key: Key, where: str, table: dict[str, Any]) -> Task:
    key.checks.keys(where, table, ("task", "expected"), needed=("task", "expected"))
    notes = [key.files.note(name, where, key.checks) for name in key.checks.texts(where, table, "expected")]
    if key.entry_note and key.entry_note in notes:
        key.checks.warn(f"{where}: the entry note is never listed, so expecting it counts as a miss")
    return Task(key.checks.text(where, table, "task"), list(dict.fromkeys(notes)))


def _curve(asked: list[tuple[Task, Block]]) -> Curve | None:
    """Where nothing was served, a lower floor is taken to serve the best note alone."""
    offers = [(task, best, block.served or [best]) for task, block in asked if (best := deciding(block.ranking))]
    never = [overlap([], task.expected) for task, block in asked if not deciding(block.ranking)]

    def shares_at(floor: float) -> list[Shares]:
        listed = ((task, offer if best.score >= floor else []) for task, best, offer in offers)
        return never + [overlap([ranked.note.path for ranked in offer], task.expected) for task, offer in listed]

    return trade_off(shares_at, [best.score for _, best, _ in offers], ASKED_FLOOR)


def _outcome(task: Task, block: Block) -> Outcome:
    listed = [ranked.note.path for ranked in block.served]
    misses = [why_missed(path, path, block.ranking) for path in task.expected if path not in listed]
    found, unexpected = len(task.expected) - len(misses), [path for path in listed if path not in task.expected]
    if task.expected:
        passed, result = not misses, f"found {found}/{len(task.expected)}"
    else:
        passed, result = not listed, "not quiet" if listed else "quiet"
    shares = overlap(listed, task.expected) | {"complete" if task.expected else "quiet": (int(passed), 1)}
    if unexpected:
        result += f"; unexpected: {', '.join(unexpected)}"
    why = "\n".join(f"{ranked.note.path}: score {ranked.score:.2f}, {ranked.why}" for ranked in block.served)
    extra, details = {"tokens": block.tokens}, {"Why": why, "Served": block.text}
    return Outcome(task.text, passed, result, shares, task.expected, listed, misses, extra, details)


def why_missed(name: str, path: str, ranking: Sequence[Ranked]) -> Miss:
    for place, ranked in enumerate(ranking, 1):
        if ranked.note.path == path:
            return Miss(name, ranked.fate, f"rank {place}; {ranked.why}" if ranked.fate == TOO_LOW else ranked.why)
    return Miss(name, NEVER_FOUND, "it is not among the notes that hippo reads")
