"""The context block and note search: what `hippo context`, `hippo search`, the hooks, MCP and eval all call."""

import os
import re
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

from hippo.context.audience import Audience
from hippo.context.packing import Packer, join
from hippo.context.ranked import ALREADY_SERVED, NEVER_FOUND, OUT_OF_SCOPE, OVER_BUDGET, SERVED, TOO_LOW, Ranked
from hippo.context.rules import rank_for_paths
from hippo.context.tasks import rank_for_task
from hippo.notes.library import Library
from hippo.notes.scope import is_standing
from hippo.projects import main_checkout, nearest, project_of
from hippo.settings import Workspace
from hippo.text.words import one_line, printable, well_formed

SEARCH_HITS = 10
_MAX_NAMED = 3  # notes that are left out


@dataclass(frozen=True)
class Request:
    task: str | None = None
    paths: Sequence[str] = ()  # relative to the checkout: see `relative_path`
    audience: Audience = field(default_factory=Audience)
    budget: int | None = None  # tokens; by default the workspace's
    max_characters: int = sys.maxsize
    opening: bool = True  # start with the entry note's text
    notices: Sequence[str] = ()  # lines about hippo itself, such as a failed dream
    skip: frozenset[str] = frozenset()  # paths of notes that the session already has
    words: bool = False  # load no encoder
    deadline: float | None = None  # a `time.monotonic()`: past it words alone rank, and no vocabulary is ever loaded


@dataclass
class Block:
    text: str
    tokens: int
    ranking: list[Ranked]  # every note with its fate: those served, those over budget, then the rest

    @property
    def served(self) -> list[Ranked]:
        return [ranked for ranked in self.ranking if ranked.fate == SERVED]

    @property
    def omitted(self) -> list[Ranked]:
        return [ranked for ranked in self.ranking if ranked.fate == OVER_BUDGET]

    def summary(self) -> dict[str, Any]:
        served, omitted = ([ranked.summary() for ranked in group] for group in (self.served, self.omitted))
        return {"notes": served, "block": self.text, "tokens": self.tokens, "omitted": omitted}


def relative_path(path: str, workspace: Workspace, folder: Path) -> str:
    """A touched file as scopes name it. A relative path is from `folder`, unless it only makes sense from the root."""
    path = os.path.expanduser(well_formed(path).replace("\\", "/").replace("\0", ""))
    first = path.partition("/")[0]
    from_root = (
        first not in (".", "..") and not os.path.lexists(folder / first) and os.path.lexists(workspace.checkout / first)
    )
    whole = os.path.normpath((workspace.checkout if from_root else folder) / path)
    for candidate in (whole, os.path.realpath(whole)):
        for root in (workspace.checkout, workspace.root):
            if candidate.startswith(f"{root}/"):
                return unicodedata.normalize("NFC", _as_in_its_worktree(os.path.relpath(candidate, root), root))
    return whole


def _as_in_its_worktree(path: str, root: Path) -> str:
    """A worktree inside the checkout holds the same files, and the same rules are about them."""
    checkout = nearest(str(root / path), ".git") or ""
    if checkout.startswith(f"{root}/") and main_checkout(checkout) == project_of(str(root)):
        return os.path.relpath(root / path, checkout)
    return re.sub(r"^\.claude/worktrees/[^/]+/", "", path)


def build_context(library: Library, request: Request) -> Block:
    wanted, rest = _select(library, request)
    budget = library.workspace.budget_tokens if request.budget is None else request.budget
    packer = Packer(library, budget, request.max_characters, may_load=request.deadline is None)
    head = []
    if request.opening and library.entry and library.entry.opening and not request.audience.bar(library.entry):
        head.append(packer.take_start(printable(library.entry.opening), library.entry, 0.5 if wanted else 1))
    head += [notice for notice in map(printable, request.notices) if packer.take(notice)]
    body = _pack(packer, wanted)
    text = join([*head, *body])
    # From the pieces' cached counts, as counting the whole would load the vocabulary.
    last = next(filter(None, reversed([*head, *body])), "")
    tokens = budget - packer.tokens - packer.cost(last) + packer.count(last) if last else 0
    problem = library.models.encoding_problem
    if problem and library.cache.first_time(f"estimate {library.models.encoding_name}"):
        library.warn(f"{problem}; tokens are counted by an estimate that errs high")
    order = {SERVED: 0, OVER_BUDGET: 1}
    return Block(text, tokens, sorted([*wanted, *rest], key=lambda ranked: order.get(ranked.fate, 2)))


def search_notes(
    library: Library, query: str, audience: Audience, *, words: bool = False, deadline: float | None = None
) -> list[Ranked]:
    """Every note with its fate. The hits are those marked as served: the 10 best, however weak."""
    notes, barred = audience.divide(library)
    ranking = rank_for_task(library, notes, well_formed(query), words=words, deadline=deadline)
    for place, ranked in enumerate(ranking):
        if ranked.fate != NEVER_FOUND:
            ranked.fate, ranked.why = SERVED if place < SEARCH_HITS else TOO_LOW, ranked.why.partition(";")[0]
    return ranking + barred


def _select(library: Library, request: Request) -> tuple[list[Ranked], list[Ranked]]:
    """The notes to serve if they fit, in order, and all the others."""
    notes, rest = request.audience.divide(library)
    if library.entry in notes:
        notes.remove(library.entry)
        rest.append(Ranked(library.entry, 0, "the entry note opens the block and is never listed", OUT_OF_SCOPE))
    words, deadline = request.words, request.deadline
    for_task = for_paths = list[Ranked]()
    if request.task is not None:
        for_task = rank_for_task(library, notes, well_formed(request.task), words=words, deadline=deadline)
    if request.paths or request.task is None:
        for_paths = rank_for_paths(library, notes, request.paths, words=words, deadline=deadline)
    strong = [[ranked for ranked in ranking if ranked.fate == SERVED] for ranking in (for_task, for_paths)]
    # A note that both the task and the files call for leads. Then the two rankings take turns.
    for_files = {ranked.note for ranked in strong[1] if not is_standing(ranked.note.scope)}
    both = [ranked for ranked in strong[0] if ranked.note in for_files]
    turns = [ranked for pair in zip_longest(*strong) for ranked in pair if ranked]
    once: dict[str, Ranked] = {}
    for ranked in (*both, *turns, *for_task, *for_paths):
        once.setdefault(ranked.note.path, ranked)
    for path, ranked in once.items():
        if ranked.fate == SERVED and path in request.skip:
            ranked.fate = ALREADY_SERVED
    wanted = [ranked for ranked in once.values() if ranked.fate == SERVED]
    return wanted, [ranked for ranked in once.values() if ranked.fate != SERVED] + rest


def _pack(packer: Packer, wanted: list[Ranked]) -> list[str]:
    """The notes' forms. If some do not fit, it starts again with room kept for a line that says so."""
    left, reasons = (packer.tokens, packer.characters), [ranked.why for ranked in wanted]
    forms = packer.pack(wanted)
    if len(forms) == len(wanted):
        return forms
    packer.tokens, packer.characters = left
    for ranked, why in zip(wanted, reasons, strict=True):
        ranked.fate, ranked.why = SERVED, why
    reserved = _left_out(10 ** len(str(len(wanted))) - 1)
    if not packer.take(reserved):
        return packer.pack(wanted)
    forms = packer.pack(wanted)
    omitted = [ranked.note for ranked in wanted if ranked.fate == OVER_BUDGET]
    lines = [_left_out(len(omitted))]
    if len(omitted) <= _MAX_NAMED:
        lines.insert(0, _left_out(len(omitted), ": " + ", ".join(one_line(note.id) for note in omitted)))
    for line in lines:
        if packer.take(line, instead_of=reserved):
            return [*forms, line]
    return forms


def _left_out(count: int, names: str = "") -> str:
    return f"({count} more left out for the budget{names}.)"
