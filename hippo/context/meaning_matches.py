"""How well each note's meaning matches a task, or the words of a path."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hippo.context.word_matches import Match, Words
from hippo.models.encoder import unit
from hippo.notes.note import Note
from hippo.notes.vectors import NoteVectors
from hippo.search.late_interaction import closest, token_weights
from hippo.text.words import stems

SHORTLIST = 24  # notes that are compared token by token
_STRONGEST = 4  # tokens: enough to name a subject, however much else a task says
_CROWD = 4  # a token that this many notes answer as well sets none of them apart
_NO_MATCH = 0.35  # the cosine of tokens that have nothing to do with each other


class TaskMeaning:
    def __init__(self, vectors: NoteVectors, task: str, words: Words) -> None:
        self._vectors = vectors
        self._task = vectors.encoder.encode(task)
        self._evenly = token_weights(self._task, lambda word: 1.0)
        self._by_rarity = token_weights(self._task, lambda word: words.rarity((stems(word) or [""])[0]))

    def add_signals(self, matches: Sequence[Match]) -> None:
        task = self._task
        sentences = self._vectors.sentences([match.note for match in matches])
        cosines = {}
        for match, vectors in zip(matches, sentences, strict=True):
            whole, *parts = (vectors @ task.sentence).tolist()
            cosines[match.note], best = parts, max(parts)
            match.chunk = parts.index(best)
            # The encoder reads only a long note's start, so a better section stands in for the whole.
            match.signals.update(note=max(whole, best - 0.1), section=best)
        near = sorted(matches, key=lambda m: -m.signals["note"] - m.signals["section"] - m.signals.get("words", 0) / 3)
        near = near[:SHORTLIST]
        answered = []
        for match, (title, *chunks) in zip(near, self._vectors.tokens([m.note for m in near]), strict=True):
            by_chunk = np.array([closest(task, tokens) for tokens in chunks])
            match.tokens = best_tokens = by_chunk.max(axis=0)
            match.chunk = int((by_chunk @ self._by_rarity + cosines[match.note]).argmax())
            match.signals["section tokens"] = float((by_chunk @ self._by_rarity).max())
            ascending = np.sort(best_tokens[self._evenly > 0])
            match.signals["strongest tokens"] = float(ascending[-_STRONGEST:].sum()) / _STRONGEST
            match.signals["weakest tokens"] = float(ascending[: max(1, len(ascending) // 2)].mean())
            match.signals["title"] = float((title @ task.tokens.T).max(axis=1, initial=0).mean())
            answered.append(best_tokens)
        crowd = np.sort(answered, axis=0)[-_CROWD] if len(near) >= _CROWD else _NO_MATCH
        for match, best_tokens in zip(near, answered, strict=True):
            match.signals["distinctive"] = float(np.maximum(best_tokens - crowd, 0) @ self._evenly)

    def adds_to(self, match: Match, best: Match) -> float:
        """How much of the task a note answers that the best note does not."""
        if match.tokens is None or best.tokens is None:
            return 0
        return float(np.maximum(match.tokens - best.tokens, 0) @ self._by_rarity)


def path_meanings(vectors: NoteVectors, rules: Sequence[Note], phrases: Sequence[tuple[str, str]]) -> list[list[float]]:
    """For each rule, its closeness to each path, which is given as the words of its name and of its folders."""
    encoded = vectors.encoder.encode_all([f"{folders} {name}".strip() for name, folders in phrases])
    names = vectors.encoder.encode_all([name for name, _ in phrases])
    # Every rule of a folder is about that folder: it is the file's name that sets one apart.
    queries = unit(np.array([item.sentence + name.sentence for item, name in zip(encoded, names, strict=True)]))
    scores = np.array([(sentences @ queries.T).max(axis=0) for sentences in vectors.sentences(rules)])
    near = np.argsort(-scores.max(axis=1), kind="stable")[: SHORTLIST * 3].tolist()
    weights = [token_weights(item, partial(_share, name)) for item, (name, _) in zip(encoded, phrases, strict=True)]
    for row, groups in zip(near, vectors.tokens([rules[row] for row in near]), strict=True):
        tokens = np.concatenate(groups)
        scores[row] += [float(closest(item, tokens) @ weight) for item, weight in zip(encoded, weights, strict=True)]
    return [row.tolist() for row in scores]


def _share(name: str, word: str) -> float:
    return 1.0 if word in name.split() else 0.15
