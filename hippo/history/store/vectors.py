"""Sentence vectors of spoken passages: one append-only file of fixed rows, memory-mapped for search."""

import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hippo.files import write_atomic
from hippo.history.store.archive import Archive
from hippo.history.store.passages import OFFSET_BITS
from hippo.history.store.vector_state import ROWS, VectorState
from hippo.history.store.word_index import discard
from hippo.models.encoder import Floats
from hippo.models.similarity import store_in


def _row_type(width: int) -> np.dtype[Any]:
    return np.dtype([("key", "<i8"), ("scale", "<f4"), ("vector", "i1", (width,))])


def make_rows(keys: list[int], vectors: Floats) -> NDArray[Any]:
    rows = np.zeros(len(keys), _row_type(vectors.shape[1]))
    rows["key"] = keys
    store_in(rows, vectors)
    return rows


def map_rows(folder: Path, state: VectorState) -> NDArray[Any]:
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
    """Rows count only once the state names them. The caller holds the vectors lock, here and in `prune`."""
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
    state.size, state.checksum = len(data), zlib.crc32(data)
    state.save(folder, archive)
