"""The stored vectors, ready to be searched."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hippo.history.filters import Filters
from hippo.history.store.archive import Archive
from hippo.history.store.indexes import OFFSET_BITS, turn_of
from hippo.history.store.neighbours import turn_lengths
from hippo.history.store.queries import Selection
from hippo.history.store.vector_state import blank_state, load_state
from hippo.history.store.vectors import StoredTokens, encode_turns, map_rows, without_vectors
from hippo.history.store.word_search import MAX_TIES, Scored, cut_fairly
from hippo.models.encoder import Encoder, Floats, unit
from hippo.models.similarity import highest, similarities
from hippo.settings.home import Home

FRESH_CHARS = 6000  # of the newest turns that have no vector yet, encoded for this search alone
_TRIED_FIRST = 4  # times as many passages as are wanted


class StoredVectors:
    """The vectors of the spoken passages, with those of the newest turns that the ingest has not encoded yet."""

    def __init__(self, home: Home, archive: Archive, encoder: Encoder) -> None:
        self.encoder = encoder
        self._archive = archive
        blank = blank_state(archive, "")
        blank.width = encoder.width
        state = load_state(home.vectors, archive, home.models.encoder_id)
        state = state if state and state.rows.size else blank
        try:
            stored, self._tokens = map_rows(home.vectors, state), StoredTokens(home.vectors, state)
        except (OSError, ValueError):  # being rebuilt this very moment
            state = blank
            stored, self._tokens = map_rows(home.vectors, state), StoredTokens(home.vectors, state)
        missing = without_vectors(archive, state, stored)
        fresh = []
        left = FRESH_CHARS
        lengths = turn_lengths(archive, missing[:100])
        for turn_id in missing[:100]:
            if (length := lengths.get(turn_id, 0) + 40) <= left:
                fresh.append(turn_id)
                left -= length
        self.waiting = len(missing) - len(fresh)
        fresh_rows, self._fresh_tokens = encode_turns(archive, encoder, fresh)
        self._parts = [stored, fresh_rows]
        self.keys = np.concatenate([part["key"] for part in self._parts])

    def rows_of(self, turn_ids: Iterable[int]) -> NDArray[np.intp]:
        """The positions in `keys` of some turns' passages."""
        return np.flatnonzero(np.isin(self.keys >> OFFSET_BITS, np.fromiter(turn_ids, np.int64), kind="table"))

    def tokens(self, keys: Iterable[int]) -> dict[int, bytes]:
        """The packed token vectors of those passages that have them."""
        wanted = set(keys)
        rows = self.rows_of(map(turn_of, wanted))
        stored = len(self._parts[0])
        return {
            key: self._tokens[row] if row < stored else self._fresh_tokens[row - stored]
            for row, key in zip(rows.tolist(), self.keys[rows].tolist(), strict=True)
            if key in wanted and not len(self._tokens) <= row < stored
        }

    def cosines(self, query: Floats) -> Floats:
        """The query's cosine with each passage, in the order of `keys`."""

        return np.concatenate([similarities(part, query) for part in self._parts])

    def vectors(self, rows: Any) -> Floats:
        """Unit vectors, by their positions in `keys`."""

        stored, fresh = self._parts
        found = np.empty((len(rows), self.encoder.width), np.float32)
        old = rows < len(stored)
        found[old] = stored["vector"][rows[old]]
        found[~old] = fresh["vector"][rows[~old] - len(stored)]
        return unit(found)

    def nearest(self, cosines: Floats, filters: Filters, limit: int) -> Scored:
        """The passages with the highest cosines, among those that pass the filters."""

        rows = np.arange(len(cosines))
        if filters != Filters() or self._archive.hidden_places:
            selection = Selection(self._archive, filters)
            # Mostly enough of the nearest pass, which spares listing every turn that does.
            rows = highest(cosines, limit * _TRIED_FIRST)
            turns = self.keys[rows] >> OFFSET_BITS
            rows = rows[np.isin(turns, selection.among(turns.tolist()))]
            if len(rows) < limit:
                rows = self.rows_of(selection.spoken_ids())
        rows = rows[highest(cosines[rows], limit)][:MAX_TIES]
        return cut_fairly(
            list(zip(self.keys[rows].tolist(), cosines[rows].tolist(), strict=True)), limit, self._archive
        )

    def nearest_to_each(self, queries: Floats, filters: Filters, limit: int) -> list[Scored]:
        """The closest passages for each of many queries. Only the vectors that the filters allow are compared."""
        allowed = Selection(self._archive, filters).spoken_ids()
        rows = np.concatenate([part[np.isin(part["key"] >> OFFSET_BITS, allowed)] for part in self._parts])
        if not len(rows):
            return [[] for _ in queries]
        found = []
        for cosines in similarities(rows, queries):
            top = highest(cosines, limit)[:MAX_TIES]
            scored = list(zip(rows["key"][top].tolist(), cosines[top].tolist(), strict=True))
            found.append(cut_fairly(scored, limit, self._archive))
        return found
