"""Making and storing the sentence vectors of spoken passages, in one append-only file that searches map."""

import os
import time
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hippo.history.store.archive import Archive
from hippo.history.store.indexes import OFFSET_BITS, key_of
from hippo.history.store.vector_state import ROWS, VectorState, blank_state
from hippo.history.store.word_index import discard
from hippo.models.encoder import Encoder, Floats
from hippo.models.similarity import store_in
from hippo.settings.home import Home
from hippo.system.errors import Progress
from hippo.system.files import write_atomic
from hippo.text.spans import spans

TURNS_A_STEP = 96
MAX_PASSAGES = 64  # of one turn; more than that is a paste, and its middle is left to the word index


def _row_type(width: int) -> np.dtype[Any]:
    return np.dtype([("key", "<i8"), ("scale", "<f4"), ("vector", "i1", (width,))])


def make_rows(keys: list[int], vectors: Floats) -> NDArray[Any]:
    rows = np.zeros(len(keys), _row_type(vectors.shape[1]))
    rows["key"] = keys
    store_in(rows, vectors)
    return rows


def map_rows(folder: Path, state: VectorState) -> NDArray[Any]:
    """The stored rows, memory-mapped."""
    kind = _row_type(state.width)
    if not state.size:
        return np.zeros(0, kind)
    return np.asarray(np.memmap(folder / ROWS, kind, "r", shape=(state.size // kind.itemsize,)))


def turn_ids(rows: NDArray[Any]) -> NDArray[np.int64]:
    return np.asarray(rows["key"] >> OFFSET_BITS)


def start_afresh(folder: Path, state: VectorState, archive: Archive) -> None:
    discard(folder)
    folder.mkdir(mode=0o700, exist_ok=True)
    write_atomic(folder / ROWS, b"")
    state.save(folder, archive)


def append(folder: Path, state: VectorState, archive: Archive, rows: NDArray[Any]) -> None:
    """Add rows to the file, and then to its state, which makes them count. The caller holds the vectors lock."""
    data = rows.tobytes()
    with (folder / ROWS).open("r+b") as file:
        file.truncate(state.size)
        file.seek(state.size)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    state.width = rows["vector"].shape[1]
    state.size += len(data)
    state.checksum = zlib.crc32(data, state.checksum)
    state.newest = max(state.newest, int(turn_ids(rows).max()))
    state.save(folder, archive)


def prune(folder: Path, state: VectorState, archive: Archive) -> None:
    """Drop the vectors of forgotten turns, without encoding the rest again."""
    state.forgettings = archive.forgettings
    rows = map_rows(folder, state)
    kept = [row[0] for row in archive.db.execute("SELECT id FROM turns WHERE spoken")]
    data = rows[np.isin(turn_ids(rows), kept)].tobytes()
    if len(missing := np.setdiff1d(kept, turn_ids(rows))):  # a restored backup brings forgotten turns back
        state.complete_through = min(state.complete_through, int(missing[0]) - 1)
    write_atomic(folder / ROWS, data)
    state.size = len(data)
    state.checksum = zlib.crc32(data)
    state.save(folder, archive)


def encode_missing(
    home: Home, archive: Archive, state: VectorState | None, deadline: float | None, progress: Progress
) -> int:
    """Make the missing vectors, newest first, in steps that survive a stop. The caller holds the vectors lock."""
    if state is None:
        state = blank_state(archive, home.models.encoder_id)
        start_afresh(home.vectors, state, archive)
    if state.forgettings != archive.forgettings:
        prune(home.vectors, state, archive)
    last = archive.last_id
    made = 0
    missing = without_vectors(archive, state, map_rows(home.vectors, state))
    for at in range(0, len(missing), TURNS_A_STEP):
        progress("Encoding", at, len(missing))
        encoder = home.models.encoder
        if encoder is None or (deadline is not None and time.monotonic() > deadline):
            return made
        rows = encode_turns(archive, encoder, missing[at : at + TURNS_A_STEP])
        if len(rows):
            append(home.vectors, state, archive, rows)
        made += len(rows)
    state.complete_through = last
    state.save(home.vectors, archive)
    return made


def without_vectors(archive: Archive, state: VectorState, rows: NDArray[Any]) -> list[int]:
    """The ids of spoken turns that the rows lack, newest first."""

    if state.complete_through == archive.last_id:
        return []
    encoded = turn_ids(rows)
    have = set(encoded[encoded > state.complete_through].tolist())
    sql = "SELECT id FROM turns WHERE spoken AND id > ? ORDER BY time DESC, id DESC"
    return [row[0] for row in archive.db.execute(sql, (state.complete_through,)) if row[0] not in have]


def encode_turns(archive: Archive, encoder: Encoder, ids: list[int]) -> NDArray[Any]:
    """Rows for the passages of some turns."""
    keys = []
    texts = []
    for turn in archive.turns(ids).values():
        cuts = list(spans(turn.text, prose=True))
        for start, end in cuts if len(cuts) <= MAX_PASSAGES else cuts[: MAX_PASSAGES // 2] + cuts[-MAX_PASSAGES // 2 :]:
            keys.append(key_of(turn.id, start))
            texts.append(turn.text[start:end])
    sentences: list[Any] = []
    for at in range(0, len(texts), 256):  # token vectors are large, and of no use here
        sentences += [encoded.sentence for encoded in encoder.encode_all(texts[at : at + 256])]
    return make_rows(keys, np.array(sentences, np.float32).reshape(len(keys), encoder.width))
