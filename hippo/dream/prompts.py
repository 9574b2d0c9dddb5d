"""The text of a dream's prompts, and the packing of sections into as few of them as fit.

The text depends on the notes, the code, the turns and the pack alone, so that a recording can be replayed.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from hippo.dream.code import ShownFile
from hippo.dream.gather import SectionEvidence
from hippo.dream.sections import DreamSection
from hippo.dream.turn_excerpts import merged
from hippo.llm.prompts import ModelPrompt, Pack, count_tokens, fenced
from hippo.notes.note_files import NoteFile
from hippo.review.evidence import Excerpt, ProjectTurns, shown_turn
from hippo.text.markdown import Block
from hippo.text.words import one_line

SECTIONS_SHARE = 0.55  # in a checkout, the most of a prompt that sections fill; the rest is for the code
WHOLE_NOTE_SHARE = 3  # outside git, a note that fills more than a third of a prompt is shown only in excerpts


@dataclass(frozen=True)
class DreamPrompt(ModelPrompt):
    """A prompt, with a record of what it shows."""

    notes: tuple[str, ...]
    excerpts: tuple[Excerpt, ...]  # each has an `address` and a `text`
    code: tuple[ShownFile, ...] = ()


class Prompter:
    """Builds redacted prompts and their parts. `by_section` is set in a checkout; otherwise notes are shown whole."""

    def __init__(
        self, pack: Pack, turns: ProjectTurns, redact: Callable[[str], str], limit: int, *, by_section: bool
    ) -> None:
        self.limit = limit
        self.by_section = by_section
        self._pack = pack
        self._redact = cache(redact)
        self._redacted_lines = cache(lambda text: set(self._redact(text).split("\n")))
        self.turn = cache(lambda excerpt: shown_turn(excerpt, turns, self._redact))

    @property
    def empty_tokens(self) -> int:
        """The size of a prompt that shows nothing."""
        return (self.beside_code({}, [], {}, [], [], "") if self.by_section else self.proposing({}, [])).tokens

    def proposing(self, notes: dict[str, NoteFile], gathered: list[SectionEvidence]) -> DreamPrompt:
        """The proposer's prompt outside git: some notes, and the turns that bear on their claims."""
        paths = tuple(sorted({evidence.section.note for evidence in gathered}))
        pieces = ["# Notes"]
        for path in paths:
            blocks = [claim.block for evidence in gathered for claim in evidence.claims if claim.note == path]
            pieces.append(self.note(notes[path], blocks))
        shown = merged(excerpt for evidence in gathered for excerpt in evidence.excerpts)
        pack = self._pack
        pieces += ["# Turns", *map(self.turn, shown), pack["propose-reply"]]
        system = f"{pack['propose']}\n\n{pack['propose-reply']}"
        return DreamPrompt(system, "\n\n".join(pieces) + "\n", paths, tuple(shown))

    def beside_code(
        self,
        notes: dict[str, NoteFile],
        gathered: list[SectionEvidence],
        parts: Mapping[str, Sequence[str]],
        code: list[ShownFile],
        turns: list[Excerpt],
        closing: str,
    ) -> DreamPrompt:
        """The proposer's prompt in a checkout. `parts` are lists of lines by title, and an empty one is left out."""
        pieces = ["# Notes"]
        runs: list[list[DreamSection]] = []
        for section in (evidence.section for evidence in gathered):
            if runs and (runs[-1][-1].note, runs[-1][-1].number + 1) == (section.note, section.number):
                runs[-1].append(section)
            else:
                runs.append([section])
        pieces += [self.sections(notes[run[0].note], run) for run in runs]
        pieces += [f"# {title}\n{fenced(self._redact(chr(10).join(lines)))}" for title, lines in parts.items() if lines]
        if code:
            pieces += ["# Code", *(f"File {one_line(self._redact(path), 300)}\n{fenced(text)}" for path, text in code)]
        if shown := merged(turns):
            pieces += ["# Turns", *map(self.turn, shown)]
        pack = self._pack
        pieces += [closing, pack["propose-code-reply"]]
        own = [pack["propose"]] if pack.overrides("propose") else []
        paths = tuple(sorted({run[0].note for run in runs}))
        system = "\n\n".join([*own, pack["propose-code"]])
        return DreamPrompt(system, "\n\n".join(pieces) + "\n", paths, tuple(shown), tuple(code))

    def sections(self, note: NoteFile, run: list[DreamSection]) -> str:
        """Some sections that follow each other, without the padding of their tables, which can double their tokens."""
        above = [heading for heading in run[0].headings if heading not in run[0].text]
        under = f"A part under {one_line(self._redact(' > '.join(above)), 200)!r}\n" if above else ""
        text = self._span(note, run[0].start, run[-1].end).strip("\n")
        text = re.sub(r"(?m)^\|.*\|$", lambda row: re.sub(r"( ) +(?=\|)|(---)-+", r"\1\2", row[0]), text)
        return f"{under}Note: {note.path}\n{fenced(text)}"

    def is_short(self, note: NoteFile) -> bool:
        return count_tokens(self._redact(note.text)) <= self.limit // WHOLE_NOTE_SHARE

    def note(self, note: NoteFile, blocks: Iterable[Block]) -> str:
        if self.is_short(note):
            return f"Note: {note.path}\n{fenced(self._redact(note.text))}"
        shown = [self.block(note, block) for block in sorted(set(blocks), key=lambda block: block.start)]
        return "\n".join([f"Note: {note.path}", "It is long, so only parts are shown.", *shown])

    def block(self, note: NoteFile, block: Block) -> str:
        under = f"Under the heading {one_line(self._redact(block.heading))!r}:\n" if block.heading else ""
        return under + fenced(self._span(note, block.start, block.end))

    def _span(self, note: NoteFile, start: int, end: int) -> str:
        """Some lines of a note, redacted."""
        # The whole note is redacted first, as a section of it may begin in the middle of a secret.
        clean = self._redacted_lines(note.text)
        lines = note.text[start:end].split("\n")
        return "\n".join(line if line in clean or not line else _closest(line, clean) for line in lines)


def _closest(line: str, redacted: set[str]) -> str:
    """The line of the redacted note that is most like a line which held a secret, or "" if none is close."""
    from rapidfuzz import fuzz, process

    closest = process.extractOne(line, sorted(redacted), scorer=fuzz.ratio, score_cutoff=50)
    return closest[0] if closest else ""


Costs = dict[Hashable, int]  # tokens, by the piece that takes them


class PromptPacker:
    """Divides the evidence into batches that each fit a prompt. Text counts once, however many claims show it."""

    def __init__(self, prompter: Prompter, notes: dict[str, NoteFile]) -> None:
        self._prompter = prompter
        self._notes = notes
        self._room = prompter.limit - prompter.empty_tokens

    def batches(self, gathered: list[SectionEvidence]) -> Iterator[list[SectionEvidence]]:
        full = int(self._room * SECTIONS_SHARE) if self._prompter.by_section else self._room
        batch: list[SectionEvidence] = []
        held: set[Hashable] = set()
        room = full
        for unit, costs in self._units(gathered, full):
            if batch and sum(cost for piece, cost in costs.items() if piece not in held) > room:
                yield batch
                batch = []
                held = set()
                room = full
            room -= sum(cost for piece, cost in costs.items() if piece not in held)
            held.update(costs)
            batch += unit
        if batch:
            yield batch

    def _units(self, gathered: list[SectionEvidence], most: float) -> Iterator[tuple[list[SectionEvidence], Costs]]:
        """Yield each group of evidence that must stay in one prompt, with its token costs.

        That is all of a note if it takes at most `most` tokens, as one change may touch several of its claims.
        """
        for _, group in groupby(gathered, lambda evidence: evidence.section.note):
            each = [([evidence], self._fitted(evidence)) for evidence in group]
            together = {piece: cost for _, costs in each for piece, cost in costs.items()}
            if sum(together.values()) <= most:
                yield [evidence for (evidence,), _ in each], together
            else:
                yield from each

    def _fitted(self, evidence: SectionEvidence) -> Costs:
        """Drop a section's least needed turns until it fits a prompt, and return its costs."""
        while sum((costs := self._costs(evidence)).values()) > self._room and len(evidence.excerpts) > 1:
            evidence.excerpts.pop()
        return costs

    def _costs(self, evidence: SectionEvidence) -> Costs:
        prompter = self._prompter
        note = self._notes[evidence.section.note]
        turns: Costs = {text: count_tokens(text) + 8 for text in map(prompter.turn, evidence.excerpts)}
        if prompter.by_section:
            # Turns count for less, as they leave a first prompt its room for code, and later prompts leave them out.
            halved = {text: cost // 2 for text, cost in turns.items()}
            return halved | {evidence.section: evidence.section.tokens, note.path: count_tokens(note.path) + 12}
        if prompter.is_short(note):
            texts = [note.path, note.text]
        else:
            texts = [note.path, *(prompter.block(note, claim.block) for claim in evidence.claims)]
        return turns | {text: count_tokens(text) + 8 for text in texts}
