"""The vectors of the notes' chunks, kept in the note cache: one for each chunk, and one for each of its tokens."""

import json
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from hippo.notes.chunks import CHUNK_CHARS, MAX_CHUNKS, chunks
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.text.words import STOP_WORDS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from hippo.models.encoder import Encoded, Encoder, Floats

_CHUNKS_A_STEP = 8  # chunks encoded between checks of the deadline
_CHUNKS_A_WRITE = 200
_CHUNKS_A_SECOND = 25  # on a busy machine
_LOADING_SECONDS = 1.0


def unencoded(library: Library, notes: Sequence[Note]) -> list[Note]:
    """The notes that have no vectors by the current encoder."""
    rows = library.cache.read("SELECT digest FROM sentences WHERE encoder = ?", library.models.encoder_id)
    have = {row[0] for row in rows}
    return [note for note in notes if note.digest not in have]


class NoteVectors:
    """Reads and fills the note cache's vectors, for one encoder."""

    def __init__(self, library: Library, encoder: "Encoder") -> None:
        self.library = library
        self.encoder = encoder
        self._label = library.models.encoder_id
        self._row = [("section", "<u4"), ("start", "<u4"), ("scale", "<f4"), ("vector", "i1", (encoder.width,))]

    def complete(
        self, notes: Sequence[Note], deadline: float | None = None, step: Callable[[int, int], None] | None = None
    ) -> bool:
        """Encode the new or edited notes. Returns False if the deadline came first; finished notes are still saved."""
        missing = unencoded(self.library, notes)
        done: list[tuple[Note, list[Encoded]]] = []
        try:
            for at, note in enumerate(missing):
                if step:
                    step(at, len(missing))
                texts, encoded = [chunk.text for chunk in chunks(note)], list["Encoded"]()
                while len(encoded) < len(texts):
                    if deadline is not None and time.monotonic() > deadline:
                        return False
                    encoded += self.encoder.encode_all(texts[len(encoded) : len(encoded) + _CHUNKS_A_STEP])
                done.append((note, encoded))
                if sum(len(encoded) for _, encoded in done) >= _CHUNKS_A_WRITE:
                    self._save(done)
                    done = []
        finally:
            self._save(done)
        return True

    def sentences(self, notes: Sequence[Note]) -> "tuple[NDArray[Any], list[int]]":
        """A row for each chunk, with its vector, `section` and `start`; and how many rows each note has."""
        import numpy as np

        sql = "SELECT digest, vectors FROM sentences WHERE encoder = ? AND digest IN (SELECT value FROM json_each(?))"
        digests = json.dumps([note.digest for note in notes])
        found = dict(self.library.cache.read(sql, self._label, digests))
        while missing := [note for note in notes if note.digest not in found]:  # the cache was emptied meanwhile
            self.complete(missing)
            found.update(self.library.cache.read(sql, self._label, digests))
        rows = np.frombuffer(b"".join(found[note.digest] for note in notes), self._row)
        return rows, [len(found[note.digest]) // rows.itemsize for note in notes]

    def tokens(self, note: Note, chunk: int) -> "Floats":
        """A chunk's token vectors. There are none if another process has just dropped the note from the cache."""
        import numpy as np

        from hippo.models.encoder import unit

        sql = "SELECT vectors FROM tokens WHERE digest = ? AND encoder = ? AND chunk = ?"
        packed = b"".join(row[0] for row in self.library.cache.read(sql, note.digest, self._label, chunk))
        return unit(np.frombuffer(packed, np.int8).reshape(-1, self.encoder.width).astype(np.float32))

    def _save(self, done: "list[tuple[Note, list[Encoded]]]") -> None:
        import numpy as np

        from hippo.models.encoder import compact
        from hippo.models.similarity import store_in

        sentence_rows, token_rows = [], []
        for note, encoded in done:
            rows = np.zeros(len(encoded), self._row)
            rows["section"], rows["start"], _ = zip(*chunks(note), strict=True)
            store_in(rows, np.array([item.sentence for item in encoded]))
            sentence_rows.append((note.digest, self._label, rows.tobytes()))
            for at, item in enumerate(encoded):
                kept = item.tokens[_matchable(item.pieces)] if item.pieces else item.sentence[None]
                token_rows.append((note.digest, self._label, at, compact(kept).tobytes()))
        if done:
            self.library.cache.write(
                ("INSERT OR REPLACE INTO sentences VALUES (?, ?, ?)", sentence_rows),
                ("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?)", token_rows),
            )


def ready_vectors(library: Library, notes: Sequence[Note], deadline: float | None) -> NoteVectors | None:
    """The notes' vectors, all encoded. None if there is no encoder, or they cannot all be encoded in time."""
    if not (notes and library.models.encoder_id):
        return None
    if deadline is not None:
        waiting = sum(min(len(note.body) // CHUNK_CHARS + 1, MAX_CHUNKS) for note in unencoded(library, notes))
        needed = _LOADING_SECONDS + waiting / _CHUNKS_A_SECOND if waiting else 0
        if time.monotonic() + needed > deadline:
            return None
    if not library.models.encoder:
        return None
    vectors = NoteVectors(library, library.models.encoder)
    return vectors if vectors.complete(notes, deadline) else None


def _matchable(pieces: list[str]) -> list[int]:
    """The indexes of the tokens worth caching: all but punctuation and stop words, which no query matches."""
    words = (piece.lstrip("▁Ġ").lower() for piece in pieces)
    return [at for at, word in enumerate(words) if word not in STOP_WORDS and any(map(str.isalnum, word))] or [0]
