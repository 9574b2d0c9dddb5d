"""What the stored vectors say about each candidate passage."""

from collections import defaultdict

import numpy as np

from hippo.history.recall.stored_vectors import Meaning
from hippo.history.recall.word_signals import Signals
from hippo.history.store.neighbours import AROUND, Place
from hippo.history.store.passages import OFFSET_BITS, turn_of
from hippo.models.encoder import Floats, unit

# Two spoken turns before and two after, nearest first: what leads up to a turn says most about it.
_NEIGHBOUR_SHARES = np.array([0.7, 0.4, 0.4, 0.3], np.float32)


def add_vector_signals(
    signals: Signals, places: dict[int, Place], meaning: Meaning, query: Floats, cosines: Floats, *, decision: bool
) -> None:
    wanted = {turn for key, spot in places.items() for turn in (key, *_neighbours(spot), *spot.exchange, *spot.opening)}
    rows = np.flatnonzero(np.isin(meaning.keys >> OFFSET_BITS, np.fromiter(wanted, np.int64), kind="table"))
    if not len(rows):
        return
    rows = rows[np.argsort(meaning.keys[rows])]
    turns = meaning.keys[rows] >> OFFSET_BITS
    starts = np.flatnonzero(np.diff(turns, prepend=0))
    passages = meaning.vectors(rows)
    nothing = np.zeros((1, len(query)), np.float32)  # row -1, for a neighbour that is missing or has no vector
    whole_turns = unit(np.concatenate([np.add.reduceat(passages, starts), nothing]))
    passage_row = {key: row for row, key in enumerate(meaning.keys[rows].tolist())}
    turn_row = {turn: row for row, turn in enumerate(turns[starts].tolist())}
    best_of_turn = dict(zip(turn_row, np.maximum.reduceat(cosines[rows], starts).tolist(), strict=True))
    head_of_turn = dict(zip(turn_row, cosines[rows[starts]].tolist(), strict=True))
    best_of_session = defaultdict[int, float](float)
    for turn, place in places.items():
        best_of_session[place.session] = max(best_of_session[place.session], best_of_turn.get(turn, 0))
    for key, found in signals.items():
        place = places[turn_of(key)]
        found["session meaning"] = best_of_session[place.session]
        found["session opening"] = sum(head_of_turn.get(turn, 0) for turn in place.opening)

    keys = [key for key in signals if key in passage_row]
    if not keys:
        return
    spots, own_rows = [places[turn_of(key)] for key in keys], [passage_row[key] for key in keys]
    own = passages[own_rows]
    around = _NEIGHBOUR_SHARES @ whole_turns[[[turn_row.get(turn, -1) for turn in _neighbours(spot)] for spot in spots]]
    exchanges = whole_turns[[[turn_row.get(turn, -1) for turn in spot.exchange] for spot in spots]].sum(axis=1)
    columns = {
        "sentence": cosines[rows[own_rows]],
        "around": unit(own + around) @ query,
        "exchange": unit(exchanges) @ query,
        # A passage that is like all the others comes close to any question about the project.
        "typical": own @ own.mean(axis=0),
    }
    for key, spot, values in zip(keys, spots, np.stack(list(columns.values()), axis=1).tolist(), strict=True):
        found = signals[key]
        found.update(zip(columns, values, strict=True))
        found.update({"turn meaning": best_of_turn[turn_of(key)], "turn opening": head_of_turn[turn_of(key)]})
        if decision:
            found["follows up"] = max([0, *(best_of_turn.get(turn, 0) - found["sentence"] for turn in spot.before)])


def _neighbours(place: Place) -> list[int]:
    """Always as many on each side, with 0 for a turn that is not there."""
    return [turn for side in (place.before, place.after) for turn in side + [0] * (AROUND - len(side))]
