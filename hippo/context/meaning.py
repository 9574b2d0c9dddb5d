"""Comparing by meaning: sections with a task, and rules with the words of a file's path."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from hippo.context.habits import usual_vector
from hippo.context.matching import SectionMatch
from hippo.models.encoder import Floats, unit
from hippo.models.similarity import closest, similarities, token_weights
from hippo.notes.note import Note
from hippo.notes.section_words import SectionWords
from hippo.notes.vectors import NoteVectors
from hippo.text.words import keywords, stems

_CHUNKS_A_SECTION = 4  # the closest, which are compared token by token
_CHUNKS_A_NOTE = 3  # the closest, whose mean cosine scores the whole note
_STRONGEST = 4  # how many best-matched tokens are averaged: enough to name a subject, even in a long task
_CROWD = 4  # a token of the task that this many notes match equally well distinguishes none of them
_NO_MATCH = 0.35  # the cosine of tokens that have nothing to do with each other
_SURE_MATCH = 0.7  # the cosine of a question and a text that holds all of its words
_RULES_BY_TOKENS = 72  # the closest rules, which are compared token by token


class TaskMeaning:
    """Compares a task's vectors with those of the notes' chunks."""

    def __init__(
        self,
        vectors: NoteVectors,
        index: SectionWords,
        text: str,
        term_weights: Mapping[str, float],
        past_prompts: Sequence[bytes],
    ) -> None:
        self._vectors = vectors
        self._index = index
        self._task = task = vectors.encoder.encode(text, query=True)
        self._evenly = token_weights(task, lambda word: 1.0)
        self._by_rarity = token_weights(task, lambda word: term_weights.get((stems(word) or [""])[0], 0))
        self._answers: dict[Note, Floats] = {}  # the best cosine in a note for each of the task's tokens
        rows, counts = vectors.sentences(index.notes)
        usual = usual_vector(vectors.library, vectors.encoder, past_prompts)
        self._cosines, usual_cosines = similarities(rows, np.array([task.sentence, usual]))
        # How much closer each chunk is to this task than to the average prompt.
        self._unusual = self._cosines - usual_cosines * np.linalg.norm(usual)
        self._starts = rows["start"]
        self._first_chunks = list(accumulate(counts, initial=0))
        self._sections = rows["section"] + np.repeat(index.firsts[:-1], counts)  # of each chunk, ascending
        self.closeness = np.zeros(index.firsts[-1], np.float32)  # by section
        np.maximum.at(self.closeness, self._sections, self._cosines)

    def add_signals(self, matches: Sequence[SectionMatch]) -> None:
        """Give each match the signals of its section, and those of its note as a whole."""
        by_note = self._answers
        for match in matches:
            by_note[match.note] = np.maximum(self._add_own_signals(match), by_note.get(match.note, 0))
        crowd = np.sort(list(by_note.values()), axis=0)[-_CROWD] if len(by_note) >= _CROWD else _NO_MATCH
        for match in matches:
            best_tokens = by_note[match.note]
            at = self._index.note_at(match.number)
            cosines = np.sort(self._cosines[self._first_chunks[at] : self._first_chunks[at + 1]])
            ascending = np.sort(best_tokens[self._evenly > 0])
            match.signals |= {
                "note meaning": float(cosines[-_CHUNKS_A_NOTE:].mean()),
                "weakest tokens": float(ascending[: len(ascending) // 2 or 1].mean()) if len(ascending) else 0,
                "distinctive": float(np.maximum(best_tokens - crowd, 0) @ self._evenly),
            }

    def adds_to(self, match: SectionMatch, best: SectionMatch) -> float:
        """How much of the task a match's note answers that the best one does not."""
        return float(np.maximum(self._answers[match.note] - self._answers[best.note], 0) @ self._evenly)

    def _add_own_signals(self, match: SectionMatch) -> Floats:
        """Give a match its section's signals. Returns the best cosine there for each of the task's tokens."""
        first, end = np.searchsorted(self._sections, [match.number, match.number + 1]).tolist()
        if first == end:  # the end of a very long note is not encoded, so estimate from the shared words
            coverage = match.signals["coverage"] * _SURE_MATCH
            match.signals.update(dict.fromkeys(("meaning", "unusual", "tokens", "strongest tokens"), coverage))
            return np.full_like(self._evenly, coverage)
        near = first + np.argsort(-self._cosines[first:end], kind="stable")[:_CHUNKS_A_SECTION]
        offset = self._first_chunks[self._index.note_at(match.number)]
        tokens = [self._vectors.tokens(match.note, int(at) - offset) for at in near]
        by_chunk = np.array([closest(self._task, each) for each in tokens])
        title = tokens[0][: len(keywords(match.note.title)) or 1]  # each chunk opens with the title
        answers = by_chunk @ self._by_rarity
        best_tokens = np.asarray(by_chunk.max(axis=0))
        match.start = int(self._starts[near[(answers + self._cosines[near]).argmax()]])
        ascending = np.sort(best_tokens[self._evenly > 0])
        match.signals |= {
            "meaning": float(self._cosines[near[0]]),
            "unusual": float(self._unusual[first:end].max()),
            "tokens": float(answers.max()),
            "strongest tokens": float(ascending[-_STRONGEST:].sum()) / _STRONGEST,
            "title tokens": float((title @ self._task.tokens.T).max(axis=1, initial=0).sum()) / max(len(title), 1),
        }
        return best_tokens


def path_meanings(vectors: NoteVectors, rules: Sequence[Note], phrases: Sequence[tuple[str, str]]) -> list[list[float]]:
    """For each rule, its closeness to each path, which is given as the words of its name and of its folders."""
    encoded = vectors.encoder.encode_all([f"{folders} {name}".strip() for name, folders in phrases], query=True)
    names = vectors.encoder.encode_all([name for name, _ in phrases], query=True)
    # Every rule of a folder is about that folder: it is the file's name that sets one apart.
    queries = unit(np.array([item.sentence + name.sentence for item, name in zip(encoded, names, strict=True)]))
    rows, counts = vectors.sentences(rules)
    scores = np.maximum.reduceat(similarities(rows, queries).T, list(accumulate(counts[:-1], initial=0)))
    near = np.argsort(-scores.max(axis=1), kind="stable")[:_RULES_BY_TOKENS].tolist()
    weights = [token_weights(item, partial(_share, name)) for item, (name, _) in zip(encoded, phrases, strict=True)]
    for row in near:
        tokens = np.concatenate([vectors.tokens(rules[row], chunk) for chunk in range(counts[row])])
        scores[row] += [float(closest(item, tokens) @ weight) for item, weight in zip(encoded, weights, strict=True)]
    return [row.tolist() for row in scores]


def _share(name: str, word: str) -> float:
    return 1.0 if word in name.split() else 0.15
