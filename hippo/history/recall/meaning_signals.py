"""What the encoder says about each candidate passage: first from stored vectors, then token by token."""

import numpy as np

from hippo.history.recall.query import Query
from hippo.history.recall.stored_vectors import Meaning
from hippo.history.recall.word_signals import Signals
from hippo.history.store.neighbours import Place
from hippo.history.store.passages import OFFSET_BITS, turn_of
from hippo.models.encoder import Encoded, Floats, unit
from hippo.search.late_interaction import closest, token_weights
from hippo.text.words import stems

# Two spoken turns before and two after, nearest first: what leads up to a turn says most about it.
_NEIGHBOUR_SHARES = np.array([0.7, 0.4, 0.4, 0.3], np.float32)
# A token this close counts as answered. Without a cap, an exact word would outweigh several synonyms.
_ANSWERED = 0.55
_TOGETHER = 40  # tokens


def add_vector_signals(
    signals: Signals, places: dict[int, Place], meaning: Meaning, query: Floats, cosines: Floats, *, decision: bool
) -> None:
    wanted = {turn for key, place in places.items() for turn in (key, *place.before, *place.after)}
    rows = np.flatnonzero(np.isin(meaning.keys >> OFFSET_BITS, list(wanted)))
    rows = rows[np.argsort(meaning.keys[rows])]
    keys = meaning.keys[rows]
    turns, starts = np.unique(keys >> OFFSET_BITS, return_index=True)
    nothing = np.zeros((1, len(query)), np.float32)  # row -1, for whatever has no vector
    passages = np.concatenate([meaning.vectors(rows), nothing])
    whole_turns = unit(np.concatenate([np.add.reduceat(passages[:-1], starts), nothing])) if len(rows) else nothing
    best = (
        dict(zip(turns.tolist(), np.maximum.reduceat(cosines[rows], starts).tolist(), strict=True)) if len(rows) else {}
    )
    passage_row = {key: row for row, key in enumerate(keys.tolist())}
    turn_row = {turn: row for row, turn in enumerate(turns.tolist())}

    spots = [places[turn_of(key)] for key in signals]
    own = passages[[passage_row.get(key, -1) for key in signals]]
    near = [
        [turn_row.get(turn, -1) for side in (spot.before, spot.after) for turn in [*side, 0, 0][:2]] for spot in spots
    ]
    exchanges = unit(own + np.einsum("n,cnd->cd", _NEIGHBOUR_SHARES, whole_turns[np.array(near)])) @ query
    for key, spot, cosine, exchange in zip(signals, spots, (own @ query).tolist(), exchanges.tolist(), strict=True):
        topic = max([cosine, *(best.get(turn, 0) for turn in (*spot.before, *spot.after))])
        signals[key].update(sentence=cosine, exchange=exchange, topic=topic)
        raised = max([cosine, *(best.get(turn, 0) for turn in spot.before[:2])])
        signals[key]["follows up"] = raised - cosine if decision and key in passage_row else 0
        signals[key]["has vector"] = key in passage_row


def add_token_signals(
    signals: Signals, texts: dict[int, str], meaning: Meaning, query: Query, encoded: Encoded
) -> None:
    """Late interaction, the strongest signal. It needs nothing stored, but each text must be encoded afresh."""
    distinct = sorted(set(texts.values()), key=len, reverse=True)
    results = dict(zip(distinct, meaning.encoder.encode_all(distinct, 128), strict=True))
    evenly = token_weights(encoded, lambda word: 1.0)
    by_rarity = token_weights(encoded, lambda word: query.rarity.get((stems(word) or [""])[0], 1.0))
    for key, text in texts.items():
        tokens = results[text].tokens
        matches = closest(encoded, tokens)
        # A long text answers many tokens by chance, but seldom side by side.
        starts = range(0, max(1, len(tokens) - _TOGETHER // 2), _TOGETHER // 2)
        stretches = np.array([closest(encoded, tokens[at : at + _TOGETHER]) for at in starts])
        signals[key]["sentence"] = float(results[text].sentence @ encoded.sentence)
        signals[key]["tokens answered"] = float(np.minimum(matches, _ANSWERED) @ evenly)
        signals[key]["tokens together"] = float((np.minimum(stretches, _ANSWERED) @ evenly).max())
        signals[key]["rare tokens"] = float(matches @ by_rarity)
