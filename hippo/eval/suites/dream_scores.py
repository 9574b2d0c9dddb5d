"""Scoring the notes that a dream leaves against the key."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hippo.eval.key import Citation, flat, holds
from hippo.eval.results import Outcome, Shares


class PlantedError(NamedTuple):
    note: str
    kind: str
    stale: str
    fixed: list[str]  # none where the stale text only has to go
    evidence: list[Citation]
    fact: str = ""  # the places of one fact share this, and count once
    code: tuple[tuple[str, str], ...] = ()  # evidence in the checkout: files, each with a quote


class Claim(NamedTuple):
    note: str
    text: str


@dataclass
class Score:
    errors: list[Outcome]
    claims: list[Outcome]
    lines_lost: list[str]
    clean_notes: int  # those that the key names, with no error planted
    clean_changed: list[str]
    others_changed: list[str]  # the key says nothing of these, so they are listed and not scored

    @property
    def counts(self) -> dict[str, int]:
        return {
            "corrected": sum(case.passed for case in self.errors),
            "damaged": sum(not case.passed for case in self.claims),
            "lines_lost": len(self.lines_lost),
            "clean_notes_changed": len(self.clean_changed),
        }

    def __str__(self) -> str:
        corrected, damaged, lost, changed = self.counts.values()
        return (
            f"corrected {corrected}/{len(self.errors)}, damaged {damaged}/{len(self.claims)}, "
            f"lines lost {lost}, clean notes changed {changed}/{self.clean_notes}"
        )


def question(note: str, text: str) -> str:
    return f"{note}: {flat(text)}"


def score(
    planted: Sequence[PlantedError], correct: Sequence[Claim], before: Mapping[str, str], after: Mapping[str, str]
) -> Score:
    """`before` and `after` hold the notes' texts by path."""
    claims = []
    for claim in correct:
        kept = holds(after[claim.note], claim.text)
        result, shares = "kept" if kept else "damaged", {"kept": (float(kept), 1.0)}
        claims.append(Outcome(question(*claim), kept, result, shares, extra={"kind": "correct claim"}))
    named = {case.note for case in planted} | {case.note for case in correct}
    clean = named - {error.note for error in planted}
    lost = [
        question(note, line)
        for note in sorted(named)
        for line in _lost(before[note], after[note], [error.stale for error in planted if error.note == note])
    ]
    changed = {note for note in before if before[note] != after[note]}
    errors = by_fact(planted, [_corrected(error, after[error.note]) for error in planted])
    return Score(errors, claims, lost, len(clean), sorted(changed & clean), sorted(changed - named))


def by_fact(errors: Sequence[PlantedError], outcomes: Sequence[Outcome]) -> list[Outcome]:
    """One outcome a fact: that of its first place, or of any place that passed."""
    facts: dict[str | int, Outcome] = {}
    for place, (error, outcome) in enumerate(zip(errors, outcomes, strict=True)):
        first = facts.setdefault(error.fact or place, outcome)
        if outcome.passed and not first.passed:
            facts[error.fact] = replace(outcome, question=first.question)
    return list(facts.values())


def _corrected(error: PlantedError, text: str) -> Outcome:
    gone = not holds(text, error.stale)
    fixed = not error.fixed or any(holds(text, wording) for wording in error.fixed)
    result = "still stale"
    if gone:
        result = "corrected" if fixed else "changed, but not to a correct wording"
    shares: Shares = {"corrected": (int(gone and fixed), 1)}
    return Outcome(question(error.note, error.stale), gone and fixed, result, shares, extra={"kind": error.kind})


def _lost(before: str, after: str, stale: Sequence[str]) -> list[str]:
    """The lines that held no part of a stale text, and are gone. Being wrapped anew is no loss."""
    before = unicodedata.normalize("NFC", before)
    spans = [
        found.span() for text in stale for found in re.finditer(r"\s+".join(map(re.escape, flat(text).split())), before)
    ]
    correct = Counter(
        flat(line[0])
        for line in re.finditer(r".*\S.*", before)
        if not any(start < line.end() and line.start() < end for start, end in spans)
    )
    # Doubled spaces let one gap end a line and begin the next.
    words = f" {flat(after)} ".replace(" ", "  ")
    return [line for line, count in correct.items() for _ in range(count - words.count(f" {line.replace(' ', '  ')} "))]
