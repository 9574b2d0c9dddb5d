"""The context block and note search: what `hippo context`, `hippo search`, the hooks, MCP and eval all call."""

import sys
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from hippo.context.audience import Audience
from hippo.context.packing import ROOM_ASKED, ROOM_UNASKED, Packer, join
from hippo.context.ranked import (
    ALREADY_SERVED,
    ASKED_FLOOR,
    BELOW_FLOOR,
    NEVER_FOUND,
    OUT_OF_SCOPE,
    OVER_BUDGET,
    SERVED,
    TOO_LOW,
    Pointer,
    Ranked,
    Unasked,
    section_name,
    wording,
)
from hippo.context.rules import rank_for_paths
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.notes.scope import is_standing
from hippo.system.light import dataclass, field
from hippo.text.words import one_line, printable, well_formed

SEARCH_HITS = 10
_MAX_NAMED = 3  # of the notes left out for the budget; more than this are only counted


@dataclass(frozen=True)
class Request:
    """What a block is wanted for, by whom, and within what limits."""

    task: str | None = None
    paths: Sequence[str] = ()  # relative to the checkout: see `relative_path`
    audience: Audience = field(default_factory=Audience)
    budget: int | None = None  # tokens; by default the workspace's
    max_characters: int = sys.maxsize
    opening: bool = True  # start with the entry note's text
    notices: Sequence[str] = ()  # lines about hippo itself, such as a failed dream
    skip: frozenset[str] = frozenset()  # what the conversation has already: paths, `section_name`s, `pointer_mark`s
    unasked: Unasked | None = None  # set when a hook makes the request
    words: bool = False  # load no encoder
    deadline: float | None = None  # in `time.monotonic()`; after it, rank by words. If set, no tokenizer is loaded


@dataclass
class ContextBlock:
    """The text that an agent is given."""

    text: str
    tokens: int
    ranking: list[Ranked]  # every note with its fate: those served, those over budget, then the rest
    pointers: list[Pointer] = field(default_factory=list)  # those that end the text; only a hook gives any

    @property
    def served(self) -> list[Ranked]:
        return [ranked for ranked in self.ranking if ranked.fate == SERVED]

    @property
    def omitted(self) -> list[Ranked]:
        return [ranked for ranked in self.ranking if ranked.fate == OVER_BUDGET]

    def why_none(self, for_task: bool, for_paths: bool) -> str:
        """The reason that no note is served."""
        if not self.ranking:
            return "There are no notes; write one, or set notes_dir in .hippo/hippo.toml."
        if self.omitted:
            return "No note fits the budget."
        if not (for_task or for_paths):
            return (
                'No note is served, as none is a standing rule (scope: "**"). The others wait for a task or a file: '
                'try --task "..." or --path FILE.'
            )
        if not (near := [ranked for ranked in self.ranking if ranked.fate == BELOW_FLOOR]):
            return "No note is served, as none matches. --explain gives the reason for each."
        return f"No note is served. The nearest is {near[0].label()}: {printable(near[0].why)}."

    def summary(self) -> dict[str, Any]:
        served, omitted = ([ranked.summary() for ranked in group] for group in (self.served, self.omitted))
        return {"notes": served, "block": self.text, "tokens": self.tokens, "omitted": omitted}


def build_context(library: Library, request: Request) -> ContextBlock:
    """The entry note's opening, any notices, and the notes that a request calls for, within its budget."""
    wanted, rest = _select(library, request)
    budget = library.workspace.budget_tokens if request.budget is None else request.budget
    room = ROOM_UNASKED if request.unasked else ROOM_ASKED
    packer = Packer(library, budget, request.max_characters, may_load=request.deadline is None, room=room)
    head = []
    if request.opening and library.entry and library.entry.opening and not request.audience.why_barred(library.entry):
        opening = packer.warned(printable(library.entry.opening), library.entry)
        head.append(packer.take_start(opening, library.entry, 0.5 if wanted else 1))
    head += [notice for notice in map(printable, request.notices) if packer.take(notice)]
    body = _pack(packer, wanted)
    pointers: list[Pointer] = []
    if request.unasked and request.task:
        from hippo.context.pointers import choose_pointers, pack_pointers

        known = _wordings_had(library, request.skip)
        lines, pointers = pack_pointers(
            packer, choose_pointers([*wanted, *rest], request.unasked.floor, request.skip, known)
        )
        body.append(lines)
    text = join([*head, *body])
    # Add up the pieces' cached counts, as counting the whole text would load the tokenizer.
    last = next(filter(None, reversed([*head, *body])), "")
    tokens = budget - packer.tokens - packer.cost(last) + packer.count(last) if last else 0
    problem = library.models.encoding_problem
    if problem and library.cache.first_time(f"estimate {library.models.encoding_name}"):
        library.warn(f"{problem}; tokens are counted by an estimate that errs high")
    order = {SERVED: 0, OVER_BUDGET: 1}
    return ContextBlock(text, tokens, sorted([*wanted, *rest], key=lambda it: order.get(it.fate, 2)), pointers)


def search_notes(
    library: Library, query: str, audience: Audience, *, words: bool = False, deadline: float | None = None
) -> list[Ranked]:
    """Every note with its fate. The hits are those marked as served: the 10 best, however weak."""
    from hippo.context.tasks import rank_for_task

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
    for_task = _for_task(library, notes, request)
    for_paths = _for_paths(library, notes, request)
    strong = [[ranked for ranked in ranking if ranked.fate == SERVED] for ranking in (for_task, for_paths)]
    # A note that both the task and the files call for leads. Then the two rankings take turns.
    for_files = {ranked.note for ranked in strong[1] if not is_standing(ranked.note.scope)}
    both = [ranked for ranked in strong[0] if ranked.note in for_files]
    turns = [ranked for pair in zip_longest(*strong) for ranked in pair if ranked]
    once: dict[str, Ranked] = {}
    for ranked in (*both, *turns, *for_task, *for_paths):
        once.setdefault(ranked.note.path, ranked)
    chosen = [ranked for ranked in once.values() if ranked.fate == SERVED]
    known = _wordings_had(library, request.skip) if any(ranked.parts for ranked in chosen) else set()
    for ranked in chosen:
        _leave_out(ranked, request.skip, known)
    wanted = [ranked for ranked in once.values() if ranked.fate == SERVED]
    return wanted, [ranked for ranked in once.values() if ranked.fate != SERVED] + rest


def _for_task(library: Library, notes: list[Note], request: Request) -> list[Ranked]:
    if request.task is None:
        return []
    from hippo.context.tasks import rank_for_prompt, rank_for_task  # the hook for a file has no need of them

    task = well_formed(request.task)
    if request.unasked:
        return rank_for_prompt(library, notes, task, request.unasked, words=request.words, deadline=request.deadline)
    return rank_for_task(library, notes, task, words=request.words, deadline=request.deadline)


def _for_paths(library: Library, notes: list[Note], request: Request) -> list[Ranked]:
    """The rules that apply, then the sections of other notes that name the files, then the rest."""
    if not (request.paths or request.task is None):
        return []
    ranking = rank_for_paths(
        library, notes, request.paths, words=request.words, deadline=request.deadline, has=request.skip
    )
    unasked = request.unasked
    files, floor = (unasked.edited, unasked.floor) if unasked else (request.paths, ASKED_FLOOR)
    if not files or all(note.scope for note in notes):
        return ranking
    from hippo.context.files_named import rank_for_files
    from hippo.notes.section_words import SectionWords

    rules = [ranked for ranked in ranking if ranked.fate == SERVED]
    return [*rules, *rank_for_files(SectionWords(library, notes), files, floor), *ranking[len(rules) :]]


def _wordings_had(library: Library, has: frozenset[str]) -> set[str]:
    """The `wording` of each section that the conversation has, under whatever name."""
    paths = {name.partition("#")[0] for name in has}
    return {
        wording(note, section)
        for note in library.notes
        if note.path.partition("#")[0] in paths
        for section in note.sections
        if note.path in has or section_name(note, section) in has
    }


def _leave_out(ranked: Ranked, has: frozenset[str], known: set[str]) -> None:
    """Drop the sections whose wording is `known`, and add the rest to it. A note goes with its best one."""
    note = ranked.note
    if note.path in has or ranked.names[0] in has:
        ranked.fate = ALREADY_SERVED
        ranked.why += "; the conversation has it already"
    elif ranked.section and wording(note, ranked.section) in known:
        ranked.fate = ALREADY_SERVED
        ranked.why += "; a section with the same text is served"
    else:
        parts, ranked.parts = ranked.parts, []
        for part in parts:
            if (text := wording(note, part.section)) not in known:
                known.add(text)
                ranked.parts.append(part)


def _pack(packer: Packer, wanted: list[Ranked]) -> list[str]:
    """The text of each note that fits. If some do not, they are packed again with room for a line that says so."""
    left = packer.tokens, packer.characters
    reasons = [ranked.why for ranked in wanted]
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
