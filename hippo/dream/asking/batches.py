"""Packing cases into as few prompts as fit. Each piece of text is counted once, so a long table costs no more a row."""

from collections.abc import Hashable, Iterator
from itertools import groupby

from hippo.dream.asking.prompts import ASKED, Prompt, Prompter
from hippo.dream.evidence.gather import Case
from hippo.llm.prompts import count_tokens
from hippo.notes.note_files import NoteFile

Costs = dict[Hashable, int]  # tokens, by the piece that takes them


class Batches:
    def __init__(self, prompter: Prompter, notes: dict[str, NoteFile]) -> None:
        self._prompter = prompter
        self._notes = notes
        self._room = prompter.limit - prompter.proposing(notes, []).tokens

    def prompts(self, cases: list[Case]) -> Iterator[Prompt]:
        batch: list[Case] = []
        held: set[Hashable] = set()
        room = self._room
        for unit, costs in self._units(cases):
            if batch and sum(cost for piece, cost in costs.items() if piece not in held) > room:
                yield self._prompter.proposing(self._notes, batch)
                batch, held, room = [], set(), self._room
            room -= sum(cost for piece, cost in costs.items() if piece not in held)
            held.update(costs)
            batch += unit
        if batch:
            yield self._prompter.proposing(self._notes, batch)

    def _units(self, cases: list[Case]) -> Iterator[tuple[list[Case], Costs]]:
        """Outside git a note's claims stay in one prompt where they can, as one change may touch several of them."""
        for _, group in groupby(cases, lambda case: case.part.note):
            each = [([case], self._fitted(case)) for case in group]
            together = {piece: cost for _, costs in each for piece, cost in costs.items()}
            if not self._prompter.by_part and sum(together.values()) <= self._room:
                yield [case for (case,), _ in each], together
            else:
                yield from each

    def _fitted(self, case: Case) -> Costs:
        """The costs of a case, once its least needed evidence has given way to a small prompt."""
        while sum((costs := self._costs(case)).values()) > self._room and len(case.excerpts) + len(case.code) > 1:
            (case.excerpts if len(case.excerpts) >= len(case.code) else case.code).pop()
        return costs

    def _costs(self, case: Case) -> Costs:
        prompter, note = self._prompter, self._notes[case.part.note]
        if prompter.by_part:
            texts = [prompter.part(note, case.part)]
        elif prompter.is_short(note):
            texts = [note.path, note.text]
        else:
            texts = [note.path, *(prompter.block(note, claim.block) for claim in case.claims)]
        texts += [*map(prompter.turn, case.excerpts), *(f"{ASKED} {claim}" for claim in case.asked)]
        costs: Costs = {text: count_tokens(text) + 8 for text in texts}
        return costs | {snippet: snippet.tokens for snippet in case.code}
