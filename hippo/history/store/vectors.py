"""Making and storing the sentence and token vectors of spoken passages, in append-only files that searches map."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hippo.history.store.archive import Archive
from hippo.history.store.indexes import OFFSET_BITS, key_of, passage, turn_of
from hippo.history.store.vector_state import ROWS, TOKEN_SIZES, TOKENS, VectorState, blank_state
from hippo.history.store.word_index import discard
from hippo.models.encoder import Encoder, Floats
from hippo.models.packed_tokens import pack
from hippo.models.similarity import store_in
from hippo.settings.home import Home
from hippo.system.errors import Progress
from hippo.text.spans import spans

TURNS_A_STEP = 96
_PASSAGES_A_STEP = 256  # token vectors are large until they are packed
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
    return _mapped(folder / ROWS, _row_type(state.width), state.rows.size)


class StoredTokens:
    """The packed token vectors of the first so many rows, memory-mapped."""

    def __init__(self, folder: Path, state: VectorState) -> None:
        self._data = _mapped(folder / TOKENS, np.dtype("u1"), state.tokens.size)
        self._sizes = _mapped(folder / TOKEN_SIZES, np.dtype("<u4"), state.token_sizes.size)
        self._ends = np.cumsum(self._sizes, dtype=np.int64)

    def __len__(self) -> int:
        return len(self._sizes)

    def __getitem__(self, row: int) -> bytes:
        end = int(self._ends[row])
        return self._data[end - int(self._sizes[row]) : end].tobytes()

    def sizes(self, rows: NDArray[np.intp]) -> bytes:
        return self._sizes[rows].tobytes()


def _mapped(path: Path, kind: np.dtype[Any], size: int) -> NDArray[Any]:
    return np.asarray(np.memmap(path, kind, "r", shape=(size // kind.itemsize,))) if size else np.zeros(0, kind)


def turn_ids(rows: NDArray[Any]) -> NDArray[np.int64]:
    return np.asarray(rows["key"] >> OFFSET_BITS)


def start_afresh(folder: Path, state: VectorState, archive: Archive) -> None:
    discard(folder)
    folder.mkdir(mode=0o700, exist_ok=True)
    state.save(folder, archive)


def append(folder: Path, state: VectorState, archive: Archive, rows: NDArray[Any], tokens: Sequence[bytes]) -> None:
    """Add rows and their token vectors to the files, and then to the state, which makes them count.

    The caller holds the vectors lock.
    """
    if not state.without_tokens:  # else they would be taken for those of earlier rows
        _append_tokens(folder, state, tokens)
    state.rows.append(folder / ROWS, rows.tobytes())
    state.width = rows["vector"].shape[1]
    state.newest = max(state.newest, int(turn_ids(rows).max()))
    state.save(folder, archive)


def _append_tokens(folder: Path, state: VectorState, tokens: Sequence[bytes]) -> None:
    state.tokens.append(folder / TOKENS, b"".join(tokens))
    state.token_sizes.append(folder / TOKEN_SIZES, np.array([len(packed) for packed in tokens], "<u4").tobytes())


def prune(folder: Path, state: VectorState, archive: Archive) -> None:
    """Drop the vectors of forgotten turns, without encoding the rest again."""
    state.forgettings = archive.forgettings
    rows, tokens = map_rows(folder, state), StoredTokens(folder, state)
    spoken = [row[0] for row in archive.db.execute("SELECT id FROM turns WHERE spoken")]
    kept = np.flatnonzero(np.isin(turn_ids(rows), spoken))
    if len(missing := np.setdiff1d(spoken, turn_ids(rows))):  # a restored backup brings forgotten turns back
        state.complete_through = min(state.complete_through, int(missing[0]) - 1)
    with_tokens = kept[kept < len(tokens)]
    state.tokens.replace(folder / TOKENS, (tokens[row] for row in with_tokens.tolist()))
    state.token_sizes.replace(folder / TOKEN_SIZES, [tokens.sizes(with_tokens)])
    state.rows.replace(folder / ROWS, [rows[kept].tobytes()])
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

    def encoder_in_time() -> Encoder | None:
        encoder = home.models.encoder
        return encoder if deadline is None or time.monotonic() <= deadline else None

    missing = without_vectors(archive, state, map_rows(home.vectors, state))
    for at in range(0, len(missing), TURNS_A_STEP):
        progress("Encoding", at, len(missing))
        if not (encoder := encoder_in_time()):
            return made
        rows, tokens = encode_turns(archive, encoder, missing[at : at + TURNS_A_STEP])
        if len(rows):
            append(home.vectors, state, archive, rows, tokens)
        made += len(rows)
    state.complete_through = last
    state.save(home.vectors, archive)

    # Rows lack token vectors if an earlier release made them, or if that file was damaged.
    lacking = map_rows(home.vectors, state)["key"][state.with_tokens :].tolist()
    for at in range(0, len(lacking), _PASSAGES_A_STEP):
        progress("Encoding", at, len(lacking))
        if not (encoder := encoder_in_time()):
            break
        keys = lacking[at : at + _PASSAGES_A_STEP]
        turns = archive.turns(map(turn_of, keys))
        texts = [passage(turns[turn_of(key)], key) if turn_of(key) in turns else "" for key in keys]
        _append_tokens(home.vectors, state, encode_passages(encoder, texts)[1])
        state.save(home.vectors, archive)
        made += len(keys)
    return made


def without_vectors(archive: Archive, state: VectorState, rows: NDArray[Any]) -> list[int]:
    """The ids of spoken turns that the rows lack, newest first."""

    if state.complete_through == archive.last_id:
        return []
    encoded = turn_ids(rows)
    have = set(encoded[encoded > state.complete_through].tolist())
    sql = "SELECT id FROM turns WHERE spoken AND id > ? ORDER BY time DESC, id DESC"
    return [row[0] for row in archive.db.execute(sql, (state.complete_through,)) if row[0] not in have]


def encode_turns(archive: Archive, encoder: Encoder, ids: list[int]) -> tuple[NDArray[Any], list[bytes]]:
    """Rows for the passages of some turns, and their packed token vectors."""
    keys = []
    texts = []
    for turn in archive.turns(ids).values():
        cuts = list(spans(turn.text, prose=True))
        for start, end in cuts if len(cuts) <= MAX_PASSAGES else cuts[: MAX_PASSAGES // 2] + cuts[-MAX_PASSAGES // 2 :]:
            keys.append(key_of(turn.id, start))
            texts.append(turn.text[start:end])
    sentences, tokens = encode_passages(encoder, texts)
    return make_rows(keys, sentences), tokens


def encode_passages(encoder: Encoder, texts: Sequence[str]) -> tuple[Floats, list[bytes]]:
    """Each text's sentence vector, and its packed token vectors."""
    sentences, tokens = [], []
    for at in range(0, len(texts), _PASSAGES_A_STEP):
        for encoded in encoder.encode_each(texts[at : at + _PASSAGES_A_STEP]):
            sentences.append(encoded.sentence)
            tokens.append(pack(encoded.tokens))
    return np.array(sentences, np.float32).reshape(len(texts), encoder.width), tokens
