"""The stored vectors, ready to be searched."""

from typing import TYPE_CHECKING

from hippo.ingest.vectors import encode_turns, without_vectors
from hippo.store.archive import Archive, Filters
from hippo.store.home import Home
from hippo.store.vector_state import blank_state, load_state

if TYPE_CHECKING:
    from hippo.models.encoder import Encoder, Floats

FRESH_CHARS = 6000  # of the newest turns that have no vector yet, encoded for this search alone


class Meaning:
    def __init__(self, home: Home, archive: Archive, encoder: "Encoder") -> None:
        import numpy as np

        from hippo.store import vectors

        self.encoder = encoder
        self._archive = archive
        state = load_state(home.vectors, archive, home.models.encoder_id)
        try:
            stored = vectors.map_rows(home.vectors, state) if state and state.size else None
        except (OSError, ValueError):  # being rebuilt this very moment
            stored = None
        if state is None or stored is None:
            state, stored = blank_state(archive, ""), encode_turns(archive, encoder, [])
        missing = without_vectors(archive, state, stored)
        fresh, left = [], FRESH_CHARS
        for turn_id in missing[:100]:
            if (length := archive.value("SELECT length FROM turns WHERE id = ?", turn_id) + 40) <= left:
                fresh.append(turn_id)
                left -= length
        self.waiting = len(missing) - len(fresh)
        self._parts = [stored, encode_turns(archive, encoder, fresh)]
        self.keys = np.concatenate([part["key"] for part in self._parts])

    def cosines(self, query: "Floats") -> "Floats":
        """One for each of `keys`."""
        import numpy as np

        from hippo.store.vectors import similarities

        return np.concatenate([similarities(part, query) for part in self._parts])

    def nearest(self, query: "Floats", filters: Filters, limit: int) -> dict[int, float]:
        import numpy as np

        from hippo.store.passages import OFFSET_BITS

        keys, cosines = self.keys, self.cosines(query)
        if filters != Filters():
            where, values = self._archive.condition(filters)
            allowed = [
                row[0] for row in self._archive.db.execute(f"SELECT id FROM turns t WHERE spoken AND {where}", values)
            ]
            passing = np.isin(keys >> OFFSET_BITS, allowed)
            keys, cosines = keys[passing], cosines[passing]
        top = np.argsort(-cosines)[:limit]
        return dict(zip(keys[top].tolist(), cosines[top].tolist(), strict=True))
