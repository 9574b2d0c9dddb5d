"""The text of the two questions. It depends on notes, turns and the pack alone, so that replays match."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from hippo.dream.asking.calls import Question, count_tokens
from hippo.dream.asking.pack import Pack
from hippo.dream.claims import Claim
from hippo.dream.editing.note_files import NoteFile
from hippo.dream.evidence.turns import Excerpt, Turns, merged
from hippo.text.markdown import Block
from hippo.text.words import one_line
from hippo.times import iso

WHOLE_NOTE_SHARE = 3  # a note that takes more than this part of a prompt is shown in parts


@dataclass(frozen=True)
class Prompt(Question):
    notes: tuple[str, ...]
    excerpts: tuple[Excerpt, ...]  # each has an `address` and a `text`
    claims: tuple[Claim, ...] = ()  # those that the evidence was gathered for


def fenced(text: str, language: str = "") -> str:
    """In a fence longer than any that the text holds, so that the text cannot close it."""
    fence = "`" * max(4, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text.rstrip(chr(10))}\n{fence}"


class Prompter:
    def __init__(self, pack: Pack, turns: Turns, redact: Callable[[str], str], limit: int) -> None:
        self.limit = limit
        self._pack = pack
        self._redact = lru_cache(1000)(redact)
        self._turns = turns
        self._turn_parts: dict[tuple[int, int, int], str] = {}

    def proposing(self, notes: dict[str, NoteFile], claims: list[Claim], excerpts: Iterable[Excerpt]) -> Prompt:
        paths = tuple(sorted({claim.note for claim in claims}))
        shown = merged(excerpts)
        parts = ["# Notes"]
        parts += [self._note(notes[path], [claim.block for claim in claims if claim.note == path]) for path in paths]
        parts += ["# Turns", *map(self._turn, shown), self._pack.propose_reply]
        system = f"{self._pack.propose}\n\n{self._pack.propose_reply}"
        return Prompt(system, "\n\n".join(parts) + "\n", paths, tuple(shown), tuple(claims))

    def reviewing(
        self, note: NoteFile, block: Block, old: str, new: str, cited: list[str], excerpts: Iterable[Excerpt]
    ) -> Prompt:
        shown = merged(excerpts)
        parts = ["# The note", self._note(note, [block]), "# The change"]
        parts += [f"Old text:\n{fenced(self._redact(old))}", f"New text:\n{fenced(self._redact(new))}"]
        parts += [f"Cited for it: {', '.join(cited)}", "# Turns", *map(self._turn, shown), self._pack.review_reply]
        system = f"{self._pack.review}\n\n{self._pack.review_reply}"
        return Prompt(system, "\n\n".join(parts) + "\n", (note.path,), tuple(shown))

    def size_of(self, notes: dict[str, NoteFile], claims: list[Claim], excerpts: Iterable[Excerpt]) -> int:
        """A proposer's prompt in tokens, summed over its parts, which are counted only once."""
        prompt = self.proposing(notes, claims, excerpts)
        return count_tokens(prompt.system) + sum(count_tokens(part) + 2 for part in prompt.user.split("\n\n"))

    def _note(self, note: NoteFile, blocks: list[Block]) -> str:
        # The whole note is redacted first, as a part of it may begin in the middle of a secret.
        text = self._redact(note.text)
        if count_tokens(text) <= self.limit // WHOLE_NOTE_SHARE:
            return f"Note: {note.path}\n{fenced(text)}"
        lines, own_lines = text.split("\n"), set(text.split("\n"))
        parts = []
        for block in sorted(set(blocks), key=lambda block: block.start):
            written = note.text[block.start : block.end].split("\n")
            kept = [line if line in own_lines else _redacted_line(line, lines) for line in written]
            under = f"Under the heading {one_line(self._redact(block.heading))!r}:\n" if block.heading else ""
            parts.append(under + fenced("\n".join(kept)))
        return "\n".join([f"Note: {note.path}", "It is long, so only parts are shown.", *parts])

    def _turn(self, excerpt: Excerpt) -> str:
        turn, start, end = excerpt
        if (key := (turn.id, start, end)) not in self._turn_parts:
            facts = [turn.role.replace("_", " ") + (f" of {one_line(turn.tool, 60)}" if turn.tool else "")]
            facts += ["fetched from the web"] * self._turns.is_fetched(turn)
            facts += [iso(turn.time)[:10]] + ["a part"] * (end - start < len(turn.text))
            label = f"Turn {one_line(turn.address, 300)} ({', '.join(facts)})"
            self._turn_parts[key] = f"{label}\n{fenced(self._redact(excerpt.text))}"
        return self._turn_parts[key]


def _redacted_line(line: str, redacted: list[str]) -> str:
    """The redacted note's own version of a line that held a secret."""
    from rapidfuzz import fuzz, process

    closest = process.extractOne(line, redacted, scorer=fuzz.ratio, score_cutoff=50)
    return closest[0] if closest else ""
