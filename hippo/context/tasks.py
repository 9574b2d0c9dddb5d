"""Ranking notes for a task, on a scale where a fixed floor tells a match from noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from hippo.context.ranked import BELOW_FLOOR, NEVER_FOUND, SERVED, TOO_LOW, Ranked
from hippo.notes.library import Library
from hippo.notes.note import Note, Section, sections
from hippo.notes.vectors import NoteVectors, chunks
from hippo.words import MAX_QUERY_CHARS, keywords, stems

WEIGHTS = {"sentence": 0.5, "late": 0.4, "words": 0.1}
FLOOR, MARGIN = 0.38, 0.06
WORDS_FLOOR, WORDS_MARGIN = 0.4, 0.12
MAX_LISTED = 5
SHORTLIST = 24


@dataclass
class Match:
    note: Note
    signals: dict[str, float] = field(default_factory=dict)
    chunk: int | None = None


def rank_for_task(
    library: Library, notes: Sequence[Note], task: str, *, words: bool = False, deadline: float | None = None
) -> list[Ranked]:
    """Every note, best first. Only those that match strongly are marked as served."""
    matches, by_meaning = match_notes(library, notes, task, words=words, deadline=deadline)
    weights = WEIGHTS if by_meaning else {"words": 1.0}
    floor, margin = (FLOOR, MARGIN) if by_meaning else (WORDS_FLOOR, WORDS_MARGIN)
    scores = {m.note: sum(weight * m.signals.get(name, 0) for name, weight in weights.items()) for m in matches}
    matches.sort(key=lambda m: (-round(scores[m.note], 5), -m.note.score, m.note.path))
    ranking = []
    for place, match in enumerate(matches):
        score = scores[match.note]
        why = ", ".join(f"{name} {match.signals[name]:.2f}" for name in weights if name in match.signals)
        ranked = Ranked(match.note, score, why)
        if score <= 0:
            ranked.fate, ranked.why = NEVER_FOUND, "it shares nothing with the task"
        elif score < floor:
            ranked.fate, ranked.why = BELOW_FLOOR, f"{why}; under the floor of {floor}"
        elif score < scores[matches[0].note] - margin or place >= MAX_LISTED:
            ranked.fate, ranked.why = TOO_LOW, f"{why}; too far behind the best"
        if ranked.fate == SERVED or place < 10:
            ranked.section = _matching_section(match, task)
        ranking.append(ranked)
    return ranking


def match_notes(
    library: Library, notes: Sequence[Note], task: str, *, words: bool, deadline: float | None
) -> tuple[list[Match], bool]:
    task = task[:MAX_QUERY_CHARS]
    terms = list(keywords(task))[:200]
    holders = {term: {note for note in notes if f"|{term}|" in note.terms} for term in terms}
    rarity = {term: math.log(1 + (len(notes) + 1) / (len(held) + 0.5)) for term, held in holders.items()}
    total = sum(rarity.values()) or 1
    matches = [Match(n, {"words": sum(rarity[t] for t in terms if n in holders[t]) / total}) for n in notes]
    encoder = None if words or not notes or not task.strip() else library.models.encoder
    if encoder is None:
        return matches, False
    vectors = NoteVectors(library, encoder)
    if not vectors.complete(notes, deadline):
        return matches, False
    from hippo.models.late import closest, token_weights

    query = encoder.encode(task)
    weights = token_weights(query, lambda word: rarity.get((stems(word) or [""])[0], 1.0))
    sentences, counts = vectors.sentences(notes)
    cosines, at = sentences @ query.sentence, 0
    for match, count in zip(matches, counts, strict=True):
        match.chunk = int(cosines[at : at + count].argmax())
        match.signals["sentence"] = float(cosines[at + match.chunk])
        at += count
    shortlist = sorted(matches, key=lambda m: -m.signals["sentence"] - m.signals["words"] / 2)[:SHORTLIST]
    for match, (tokens, _) in zip(shortlist, vectors.tokens([m.note for m in shortlist]), strict=True):
        match.signals["late"] = float(closest(query, tokens) @ weights)
    return matches, True


def _matching_section(match: Match, task: str) -> Section:
    if match.chunk is not None:
        return chunks(match.note)[match.chunk].section
    note, terms = match.note, keywords(task[:MAX_QUERY_CHARS]).keys()
    return max(
        sections(note.body),
        key=lambda part: (bool(note.text_of(part)), len(terms & keywords(note.body[part.start : part.end]).keys())),
    )
