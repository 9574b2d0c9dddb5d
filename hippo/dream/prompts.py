"""The text of a dream's prompts, and the packing of sections into as few of them as fit.

The text depends on the notes, the code, the turns and the pack alone, so that a recording can be replayed.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from hippo.dream.evidence.snippets import FILE, HISTORY, Snippet
from hippo.dream.gather import SectionEvidence
from hippo.dream.sections import DreamSection
from hippo.dream.turn_excerpts import merged
from hippo.llm.prompts import ModelPrompt, Pack, count_tokens, fenced
from hippo.notes.note_files import NoteFile
from hippo.review.evidence import Excerpt, ProjectTurns
from hippo.system.times import iso_date
from hippo.text.markdown import Block
from hippo.text.words import one_line

ASKED = "A second and last look, with the code that you asked for. Your earlier proposals stand. In doubt"
BEST = 6  # a section refers back to any of its BEST top snippets that the prompt has shown already
WHOLE_NOTE_SHARE = 3  # outside git, a note that fills more than a third of a prompt is shown only in excerpts


@dataclass(frozen=True)
class DreamPrompt(ModelPrompt):
    """A prompt, with a record of what it shows."""

    notes: tuple[str, ...]
    excerpts: tuple[Excerpt, ...]  # each has an `address` and a `text`
    code: tuple[Snippet, ...] = ()  # each has a `path` and a `text`
    gathered: tuple[SectionEvidence, ...] = ()

    @property
    def doubts(self) -> int:
        return sum(len(evidence.doubts) for evidence in self.gathered)


class Prompter:
    """Builds redacted prompts and their parts. `by_section` is set in a checkout; otherwise notes are shown whole."""

    def __init__(
        self, pack: Pack, turns: ProjectTurns, redact: Callable[[str], str], limit: int, *, by_section: bool
    ) -> None:
        self.limit = limit
        self.by_section = by_section
        self._pack = pack
        self._turns = turns
        self._redact = cache(redact)
        self._redacted_lines = cache(lambda text: set(self._redact(text).split("\n")))
        self.turn = cache(self._turn)

    def proposing(self, notes: dict[str, NoteFile], gathered: list[SectionEvidence]) -> DreamPrompt:
        """The proposer's prompt for some sections."""
        paths = tuple(sorted({evidence.section.note for evidence in gathered}))
        pieces = ["# Notes"]
        code = list[Snippet]()
        if self.by_section:
            for evidence in sorted(gathered, key=lambda evidence: (evidence.section.note, evidence.section.start)):
                new = [snippet for snippet in evidence.code if snippet not in code]
                pieces.append(self.section(notes[evidence.section.note], evidence.section))
                if evidence.asked:
                    pieces.append(self.quoted(ASKED, "\n".join(dict.fromkeys(evidence.asked))))
                pieces += _code(new)
                if above := {each.path for each in evidence.code[:BEST] if each.path and each not in new}:
                    pieces.append(f"See also above: {one_line(', '.join(sorted(above)), 500)}")
                code += new
        else:
            for path in paths:
                blocks = [claim.block for evidence in gathered for claim in evidence.claims if claim.note == path]
                pieces.append(self.note(notes[path], blocks))
        shown = merged(excerpt for evidence in gathered for excerpt in evidence.excerpts)
        pack = self._pack
        pieces += ["# Turns", *map(self.turn, shown), pack["propose-reply"]]
        rules = [pack["propose"], pack["propose-code"]] if self.by_section else [pack["propose"]]
        system = "\n\n".join([*rules, pack["propose-reply"]])
        return DreamPrompt(system, "\n\n".join(pieces) + "\n", paths, tuple(shown), tuple(code), tuple(gathered))

    def reviewing(
        self, path: str, note: str, change: list[str], code: list[Snippet], turns: list[Excerpt]
    ) -> DreamPrompt:
        """The reviewer's prompt. `note` and `change` are pieces that this class has written."""
        pack = self._pack
        shown = merged(turns)
        pieces = ["# The note", note, "# The change", *change]
        if code:
            pieces += ["# Code", *_code(code)]
        pieces += ["# Turns", *map(self.turn, shown), pack["review-reply"]]
        # Leave out the rules about turns when none is shown: they would be a fifth of the prompt.
        rules = [pack["review"]] if shown or pack.overrides("review") else []
        if self.by_section:
            rules.append(pack["review-code"])
        system = "\n\n".join([*rules, pack["review-reply"]])
        return DreamPrompt(system, "\n\n".join(pieces) + "\n", (path,), tuple(shown), tuple(code))

    def quoted(self, label: str, text: str) -> str:
        return f"{label}:\n{fenced(self._redact(text))}"

    def section(self, note: NoteFile, section: DreamSection) -> str:
        above = [heading for heading in section.headings if heading not in section.text]
        under = f"A section under {one_line(self._redact(' > '.join(above)), 200)!r}\n" if above else ""
        return f"{under}Note: {note.path}\n{fenced(self._span(note, section.start, section.end).strip(chr(10)))}"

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

    def _turn(self, excerpt: Excerpt) -> str:
        turn, start, end = excerpt
        facts = [turn.role.replace("_", " ") + (f" of {one_line(turn.tool, 60)}" if turn.tool else "")]
        if self._turns.is_fetched(turn):
            facts.append("fetched from the web")
        facts.append(iso_date(turn.time))
        if end - start < len(turn.text):
            facts.append("a part")
        return f"Turn {one_line(turn.address, 300)} ({', '.join(facts)})\n{fenced(self._redact(excerpt.text))}"


def _code(snippets: Iterable[Snippet]) -> list[str]:
    """The snippets as fenced blocks: one for each file, folder and hunk, and one for the results of searches."""
    pieces = []
    ordered = sorted(set(snippets), key=lambda snippet: (bool(snippet.path), snippet[:2], snippet.line, snippet))
    for label, group in groupby(ordered, _label):
        lines = []
        last = -1
        for snippet in group:
            if snippet.kind == FILE and snippet.line != last + 1:
                lines.append(f"[line {snippet.line}" + (f", in {snippet.about}]" if snippet.about else "]"))
            lines.append(snippet.text)
            last = snippet.last
        pieces.append(f"{label}\n{fenced(chr(10).join(lines))}")
    return pieces


def _label(snippet: Snippet) -> str:
    commit = f", in {snippet.about}" if snippet.kind == HISTORY else ""
    return f"{snippet.kind} {one_line(snippet.path, 300)}{commit}".strip()


def _closest(line: str, redacted: set[str]) -> str:
    """The line of the redacted note that is most like a line which held a secret, or "" if none is close."""
    from rapidfuzz import fuzz, process

    closest = process.extractOne(line, sorted(redacted), scorer=fuzz.ratio, score_cutoff=50)
    return closest[0] if closest else ""


Costs = dict[Hashable, int]  # tokens, by the piece that takes them


class PromptPacker:
    """Fills prompts with sections. Each piece of text counts once in a prompt, however many claims show it."""

    def __init__(self, prompter: Prompter, notes: dict[str, NoteFile]) -> None:
        self._prompter = prompter
        self._notes = notes
        self._room = prompter.limit - prompter.proposing(notes, []).tokens

    def prompts(self, gathered: list[SectionEvidence]) -> Iterator[DreamPrompt]:
        batch: list[SectionEvidence] = []
        held: set[Hashable] = set()
        room = self._room
        for unit, costs in self._units(gathered):
            if batch and sum(cost for piece, cost in costs.items() if piece not in held) > room:
                yield self._prompter.proposing(self._notes, batch)
                batch = []
                held = set()
                room = self._room
            room -= sum(cost for piece, cost in costs.items() if piece not in held)
            held.update(costs)
            batch += unit
        if batch:
            yield self._prompter.proposing(self._notes, batch)

    def _units(self, gathered: list[SectionEvidence]) -> Iterator[tuple[list[SectionEvidence], Costs]]:
        """Yield each group of evidence that must stay in one prompt, with its token costs.

        Outside git that is all of a note's claims if they fit, as one change may touch several of them.
        """
        for _, group in groupby(gathered, lambda evidence: evidence.section.note):
            each = [([evidence], self._fitted(evidence)) for evidence in group]
            together = {piece: cost for _, costs in each for piece, cost in costs.items()}
            if not self._prompter.by_section and sum(together.values()) <= self._room:
                yield [evidence for (evidence,), _ in each], together
            else:
                yield from each

    def _fitted(self, evidence: SectionEvidence) -> Costs:
        """Drop a section's least needed evidence until it fits a prompt, and return its costs."""
        while (
            sum((costs := self._costs(evidence)).values()) > self._room
            and len(evidence.excerpts) + len(evidence.code) > 1
        ):
            (evidence.excerpts if len(evidence.excerpts) >= len(evidence.code) else evidence.code).pop()
        return costs

    def _costs(self, evidence: SectionEvidence) -> Costs:
        prompter = self._prompter
        note = self._notes[evidence.section.note]
        if prompter.by_section:
            texts = [prompter.section(note, evidence.section)]
        elif prompter.is_short(note):
            texts = [note.path, note.text]
        else:
            texts = [note.path, *(prompter.block(note, claim.block) for claim in evidence.claims)]
        texts += [*map(prompter.turn, evidence.excerpts), *(f"{ASKED} {claim}" for claim in evidence.asked)]
        costs: Costs = {text: count_tokens(text) + 8 for text in texts}
        return costs | {snippet: snippet.tokens for snippet in evidence.code}
