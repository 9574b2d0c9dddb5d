"""Notes cut into chunks, and the chunks' vectors, kept in the note cache."""

import json
import time
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from hippo.notes.library import Library, labels
from hippo.notes.note import Note
from hippo.text.markdown import Section
from hippo.text.spans import spans
from hippo.text.words import STOP_WORDS

if TYPE_CHECKING:
    from hippo.models.encoder import Encoder, Floats

CHUNK_CHARS = 420
MAX_CHUNKS = 400  # of one note; the rest of it is matched by words
_NOTES_A_STEP = 16


class Chunk(NamedTuple):
    section: Section
    text: str  # with the title and heading before it, which say what it is about


def chunks(note: Note) -> list[Chunk]:
    found: list[Chunk] = []
    for section in note.sections:
        text = note.text_of(section)
        heading = [section.heading] if section.heading.lower() not in ("", note.title.lower()) else []
        for start, end in spans(text, prose=True, size=CHUNK_CHARS):
            about = [note.title, *heading, *([] if found else labels(note))]
            found.append(Chunk(section, ". ".join([*about, text[start:end].strip()])))
    return found[:MAX_CHUNKS] or [Chunk(note.sections[-1], ". ".join([note.title, *labels(note)]))]


def unencoded(library: Library, notes: Sequence[Note]) -> list[Note]:
    rows = library.cache.read("SELECT digest FROM sentences WHERE encoder = ?", library.models.encoder_id)
    have = {row[0] for row in rows}
    return [note for note in notes if note.digest not in have]


class NoteVectors:
    """Sentence vectors for a note as a whole and for each chunk; token vectors for its title and for each chunk."""

    def __init__(self, library: Library, encoder: "Encoder") -> None:
        self._library = library
        self.encoder = encoder
        self._label = library.models.encoder_id

    def complete(
        self, notes: Sequence[Note], deadline: float | None = None, step: Callable[[int, int], None] | None = None
    ) -> bool:
        """Encode the notes that are new or edited. False if the deadline came first; what was done is kept."""
        missing = unencoded(self._library, notes)
        for at in range(0, len(missing), _NOTES_A_STEP):
            if deadline is not None and time.monotonic() > deadline:
                return False
            if step:
                step(at, len(missing))
            self._encode(missing[at : at + _NOTES_A_STEP])
        return True

    def sentences(self, notes: Sequence[Note]) -> "list[Floats]":
        """For each note, the vector of the whole and then those of its chunks."""
        blobs = [row[0] for row in self._rows("sentences", "vectors", notes)]
        return self._unpack(b"".join(blobs), [len(blob) // self.encoder.width for blob in blobs])

    def tokens(self, notes: Sequence[Note]) -> "list[list[Floats]]":
        """For each note, the token vectors of its title and then those of each chunk."""
        return [self._unpack(blob, json.loads(sizes)) for blob, sizes in self._rows("tokens", "vectors, sizes", notes)]

    def _rows(self, table: str, columns: str, notes: Sequence[Note]) -> list[tuple[bytes, ...]]:
        sql = f"SELECT digest, {columns} FROM {table} WHERE encoder = ? AND digest IN (SELECT value FROM json_each(?))"
        digests = json.dumps([note.digest for note in notes])
        rows: dict[str, tuple[bytes, ...]] = {}
        while True:  # more than once only if the cache was emptied meanwhile
            rows.update((row[0], row[1:]) for row in self._library.cache.read(sql, self._label, digests))
            if not (missing := [note for note in notes if note.digest not in rows]):
                return [rows[note.digest] for note in notes]
            self._encode(missing)

    def _unpack(self, blob: bytes, sizes: list[int]) -> "list[Floats]":
        import numpy as np

        from hippo.models.encoder import unit

        vectors = unit(np.frombuffer(blob, np.int8).reshape(-1, self.encoder.width).astype(np.float32))
        return [vectors[end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)]

    def _encode(self, notes: Sequence[Note]) -> None:
        import numpy as np

        from hippo.models.encoder import compact

        texts = [[f"{n.title}. {n.content[:4000]}", n.title, *(chunk.text for chunk in chunks(n))] for n in notes]
        results = iter(self.encoder.encode_all([text for group in texts for text in group]))
        sentence_rows, token_rows = [], []
        for note, group in zip(notes, texts, strict=True):
            whole, title, *parts = (next(results) for _ in group)
            kept = [it.tokens[_telling(it.pieces)] if it.pieces else it.sentence[None] for it in (title, *parts)]
            sentences = compact(np.array([item.sentence for item in (whole, *parts)]))
            sentence_rows.append((note.digest, self._label, sentences.tobytes()))
            sizes = json.dumps([len(vectors) for vectors in kept])
            token_rows.append((note.digest, self._label, sizes, compact(np.concatenate(kept)).tobytes()))
        self._library.cache.write(
            ("INSERT OR REPLACE INTO sentences VALUES (?, ?, ?)", sentence_rows),
            ("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?)", token_rows),
        )


def ready_vectors(library: Library, notes: Sequence[Note], deadline: float | None) -> NoteVectors | None:
    """None where words alone must do: there is no encoder, or the notes could not all be encoded in time."""
    if not notes or (deadline is not None and time.monotonic() > deadline) or not library.models.encoder:
        return None
    vectors = NoteVectors(library, library.models.encoder)
    return vectors if vectors.complete(notes, deadline) else None


def _telling(pieces: list[str]) -> list[int]:
    """Where the pieces are that a query could match: punctuation and stop words would only fill the cache."""
    words = (piece.lstrip("▁Ġ").lower() for piece in pieces)
    return [at for at, word in enumerate(words) if word not in STOP_WORDS and any(map(str.isalnum, word))] or [0]
