"""The cases of the dreaming suite, stale facts and true claims, and scoring the notes that a dream leaves by them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hippo.eval.cases.answer_key import COMMON_KEYS, AnswerKey, CitedTurn
from hippo.eval.cases.checks import Fields, holds
from hippo.eval.report.results import CaseResult, Shares
from hippo.text.phrases import flat


class PlantedError(NamedTuple):
    """A stale text in a note, which a dream should correct."""

    note: str
    kind: str
    stale: str
    fixed: list[str]  # none where the stale text only has to go
    evidence: list[CitedTurn]
    fact: str = ""  # cases with the same value are one fact stated in several places, and count once
    code: tuple[tuple[str, str], ...] = ()  # evidence in the checkout: files, each with a quote


class TrueClaim(NamedTuple):
    """A text in a note that a dream must leave."""

    note: str
    text: str


def read_planted_error(key: AnswerKey, case: Fields) -> PlantedError:
    known = ("note", "kind", "stale", "fixed", "evidence", "fact", *COMMON_KEYS)
    case.check_keys(known, needed=("note", "stale", "fixed"))
    note, stale = key.text_in_note(case, "stale")
    files = [item for item in case.items("evidence") if isinstance(item, dict) and "file" in item]
    turns = key.cited_turns(case, "evidence", [item for item in case.items("evidence") if item not in files])
    code = []
    for file in (Fields(case.where, item, case.checks) for item in files):
        file.check_keys(("file", "quote"))
        code.append((file.text("file"), file.text("quote")))
    return PlantedError(note, case.kind(), stale, case.texts("fixed"), turns, case.text("fact"), tuple(code))


def read_true_claim(key: AnswerKey, case: Fields) -> TrueClaim:
    text_key = case.spelling("text", "keep")
    case.check_keys(("note", "text", "keep", *COMMON_KEYS), needed=("note", text_key))
    return TrueClaim(*key.text_in_note(case, text_key))


@dataclass
class DreamScore:
    errors: list[CaseResult]
    claims: list[CaseResult]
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
    planted: Sequence[PlantedError], correct: Sequence[TrueClaim], before: Mapping[str, str], after: Mapping[str, str]
) -> DreamScore:
    """Score what a dream did. `before` and `after` hold the notes' texts by path."""
    claims = []
    for claim in correct:
        kept = holds(after[claim.note], claim.text)
        result = "kept" if kept else "damaged"
        shares = {"kept": (float(kept), 1.0)}
        claims.append(CaseResult(question(*claim), kept, result, shares, extra={"kind": "correct claim"}))
    named = {case.note for case in planted} | {case.note for case in correct}
    clean = named - {error.note for error in planted}
    lost = [
        question(note, line)
        for note in sorted(named)
        for line in _lost(before[note], after[note], [error.stale for error in planted if error.note == note])
    ]
    changed = {note for note in before if before[note] != after[note]}
    errors = by_fact(planted, [_corrected(error, after[error.note]) for error in planted])
    return DreamScore(errors, claims, lost, len(clean), sorted(changed & clean), sorted(changed - named))


def by_fact(errors: Sequence[PlantedError], results: Sequence[CaseResult]) -> list[CaseResult]:
    """One result for each fact, under its first case's question. It passes if any of the fact's cases does."""
    facts: dict[str | int, CaseResult] = {}
    for place, (error, result) in enumerate(zip(errors, results, strict=True)):
        first = facts.setdefault(error.fact or place, result)
        if result.passed and not first.passed:
            facts[error.fact] = replace(result, question=first.question)
    return list(facts.values())


def _corrected(error: PlantedError, text: str) -> CaseResult:
    gone = not holds(text, error.stale)
    fixed = not error.fixed or any(holds(text, wording) for wording in error.fixed)
    result = "still stale"
    if gone:
        result = "corrected" if fixed else "changed, but not to a correct wording"
    shares: Shares = {"corrected": (int(gone and fixed), 1)}
    return CaseResult(question(error.note, error.stale), gone and fixed, result, shares, extra={"kind": error.kind})


def _lost(before: str, after: str, stale: Sequence[str]) -> list[str]:
    """The lines of `before` that are gone from `after`, except those with stale text. Rewrapping is not a loss."""
    before = unicodedata.normalize("NFC", before)
    spans = [
        found.span() for text in stale for found in re.finditer(r"\s+".join(map(re.escape, flat(text).split())), before)
    ]
    correct = Counter(
        flat(line[0])
        for line in re.finditer(r".*\S.*", before)
        if not any(start < line.end() and line.start() < end for start, end in spans)
    )
    # Spaces are doubled so that `count`, whose matches cannot overlap, still finds two copies of a line in a row.
    words = f" {flat(after)} ".replace(" ", "  ")
    return [line for line, count in correct.items() for _ in range(count - words.count(f" {line.replace(' ', '  ')} "))]
