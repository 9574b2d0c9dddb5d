"""Ranking notes for a task, on a scale where a fixed floor tells a match from noise."""

import math
from collections.abc import Sequence
from pathlib import Path

from hippo.context.ranked import BELOW_FLOOR, NEVER_FOUND, SERVED, TOO_LOW, Ranked
from hippo.context.word_matches import Match, Words, match_words
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.notes.vectors import chunks, ready_vectors
from hippo.search.blend import load_weights, weigh
from hippo.text.markdown import Section
from hippo.text.words import keywords

# Log-odds that a note is wanted "by meaning" or "by words". A further note is listed "beside the best" for being
# about a part of the task that the best one is not, or for being as good.
WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by tests/bench/fit_notes.py
WEIGHTS = load_weights(WEIGHTS_FILE)
FLOOR = 0.0  # as likely wanted as not
LEAST_CHANCE = 0.5  # the same, on the scale of a `Ranked` score
BESIDE_FLOOR = -1.1
WORDS_MARGIN = 1.0
MAX_LISTED = 8
_TASK_CHARS = 900  # about what the encoder reads


def rank_for_task(
    library: Library, notes: Sequence[Note], task: str, *, words: bool = False, deadline: float | None = None
) -> list[Ranked]:
    """Every note, best first. Only those that match strongly are marked as served."""
    task, matches, by_meaning = match_task(library, notes, task, words=words, deadline=deadline)
    weights = WEIGHTS["by meaning" if by_meaning else "by words"]
    ranking = []
    for place, match in enumerate(matches):
        told = (name for name in weights if name not in ("base", "length", "rivals") and name in match.signals)
        why = ", ".join(f"{name} {match.signals[name]:.2f}" for name in told) if place < 50 else "a weak match"
        ranked = Ranked(match.note, _chance(match.score), why)
        if not (by_meaning or "words" in match.signals):
            ranked = Ranked(match.note, 0, "it shares no word with the task", NEVER_FOUND)
        elif matches[0].score < FLOOR or (match.score < FLOOR and not _belongs(match, matches[0], by_meaning)):
            ranked.fate, ranked.why = BELOW_FLOOR, f"{why}; under the floor of {_chance(FLOOR):.2f}"
        elif place >= MAX_LISTED or not _belongs(match, matches[0], by_meaning):
            ranked.fate, ranked.why = TOO_LOW, f"{why}; it adds too little to the best match"
        if ranked.fate == SERVED or place < 10:
            ranked.section = _matching_section(match, task)
        ranking.append(ranked)
    return ranking


def match_task(
    library: Library, notes: Sequence[Note], task: str, *, words: bool = False, deadline: float | None = None
) -> tuple[str, list[Match], bool]:
    """The task as it was read, the scored notes with the best first, and whether meaning had a part."""
    task = task.strip()
    if len(task) > _TASK_CHARS:  # around a paste, the request comes first or last
        task = f"{task[: _TASK_CHARS // 2]}\n{task[-_TASK_CHARS // 2 :]}"
    vectors = None if words or not any(map(str.isalnum, task)) else ready_vectors(library, notes, deadline)
    index = Words(notes)
    task = index.mend(task, vectors.encoder.knows if vectors else lambda word: len(word) < 7)
    matches = match_words(notes, task, index, titles=not vectors)
    if vectors:
        from hippo.context.meaning_matches import TaskMeaning

        meaning = TaskMeaning(vectors, task, index)
        meaning.add_signals(matches)
    for match in matches:
        match.score = round(weigh(match.signals, WEIGHTS["by meaning" if vectors else "by words"]), 4)
    matches.sort(key=lambda match: (-match.score, -match.note.score, match.note.path))
    if vectors:
        for match in matches[1:MAX_LISTED]:
            match.signals.update(behind=matches[0].score - match.score, adds=meaning.adds_to(match, matches[0]))
    return task, matches, vectors is not None


def _belongs(match: Match, best: Match, by_meaning: bool) -> bool:
    if match is best:
        return True
    if by_meaning:
        return "adds" in match.signals and weigh(match.signals, WEIGHTS["beside the best"]) >= BESIDE_FLOOR
    return match.score >= max(FLOOR, best.score - WORDS_MARGIN)


def _chance(score: float) -> float:
    # Flatter than the true odds, so that strong matches still differ when rounded.
    return 1 / (1 + math.exp(-score / 3))


def _matching_section(match: Match, task: str) -> Section:
    if match.chunk is not None:
        return chunks(match.note)[match.chunk].section
    note, terms = match.note, keywords(task).keys()
    return max(
        note.sections,
        key=lambda part: (bool(note.text_of(part)), len(terms & keywords(note.body[part.start : part.end]).keys())),
    )
