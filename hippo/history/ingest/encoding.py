"""The second half of an ingest: vectors for what was said, newest first, in steps that survive a stop."""

import time
from typing import TYPE_CHECKING, Any

from hippo.history.store.archive import Archive
from hippo.history.store.passages import key_of
from hippo.history.store.vector_state import VectorState, blank_state, load_state
from hippo.home import Home
from hippo.progress import Progress
from hippo.text.spans import spans

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from hippo.models.encoder import Encoder

TURNS_A_STEP = 96
MAX_PASSAGES = 64  # of one turn; more than that is a paste, and its middle is left to the word index


def encode_new_turns(home: Home, archive: Archive, deadline: float | None, progress: Progress) -> int:
    """The caller holds the vectors lock."""
    if not home.models.encoder_id or not archive.last_id:
        return 0
    state = load_state(home.vectors, archive, home.models.encoder_id)
    return 0 if state and state.is_current(archive) else _fill(home, archive, state, deadline, progress)


def _fill(home: Home, archive: Archive, state: VectorState | None, deadline: float | None, progress: Progress) -> int:
    from hippo.history.store import vectors

    if state is None:
        state = blank_state(archive, home.models.encoder_id)
        vectors.start_afresh(home.vectors, state, archive)
    if state.forgettings != archive.forgettings:
        vectors.prune(home.vectors, state, archive)
    last, made = archive.last_id, 0
    missing = without_vectors(archive, state, vectors.map_rows(home.vectors, state))
    for at in range(0, len(missing), TURNS_A_STEP):
        progress("Encoding", at, len(missing))
        encoder = home.models.encoder
        if encoder is None or (deadline is not None and time.monotonic() > deadline):
            return made
        rows = encode_turns(archive, encoder, missing[at : at + TURNS_A_STEP])
        if len(rows):
            vectors.append(home.vectors, state, archive, rows)
        made += len(rows)
    state.complete_through = last
    state.save(home.vectors, archive)
    return made


def without_vectors(archive: Archive, state: VectorState, rows: "NDArray[Any]") -> list[int]:
    """The ids of spoken turns that the rows lack, newest first."""
    from hippo.history.store.vectors import turn_ids

    if state.complete_through == archive.last_id:
        return []
    encoded = turn_ids(rows)
    have = set(encoded[encoded > state.complete_through].tolist())
    sql = "SELECT id FROM turns WHERE spoken AND id > ? ORDER BY time DESC, id DESC"
    return [row[0] for row in archive.db.execute(sql, (state.complete_through,)) if row[0] not in have]


def encode_turns(archive: Archive, encoder: "Encoder", ids: list[int]) -> "NDArray[Any]":
    import numpy as np

    from hippo.history.store.vectors import make_rows

    keys, texts = [], []
    for turn in archive.turns(ids).values():
        cuts = list(spans(turn.text, prose=True))
        for start, end in cuts if len(cuts) <= MAX_PASSAGES else cuts[: MAX_PASSAGES // 2] + cuts[-MAX_PASSAGES // 2 :]:
            keys.append(key_of(turn.id, start))
            texts.append(turn.text[start:end])
    sentences: list[Any] = []
    for at in range(0, len(texts), 256):  # token vectors are large, and of no use here
        sentences += [encoded.sentence for encoded in encoder.encode_all(texts[at : at + 256])]
    return make_rows(keys, np.array(sentences, np.float32).reshape(len(keys), encoder.width))
