"""The turns that match some filters, ready to be asked about many times."""

import json
from collections.abc import Iterable, Iterator

from hippo.agents.turn import Turn
from hippo.history.filters import Filters
from hippo.history.store.archive import IN_LIST, IN_SESSION, Archive


class Selection:
    """Calls to hippo and their results are never among them."""

    def __init__(self, archive: Archive, filters: Filters) -> None:
        self._archive = archive
        self._condition, self._values = archive.condition(filters)
        self._where = f"NOT t.own AND {self._condition}"

    def __iter__(self) -> Iterator[Turn]:
        """In the order of archiving."""
        return self._archive.select(f"{self._where} ORDER BY t.id", *self._values)

    def count(self) -> int:
        return int(self._archive.value(f"SELECT count(*) FROM turns t WHERE {self._where}", *self._values))

    def between(self, session: str, first: float, last: float, *, spoken: bool = False, role: str = "") -> list[Turn]:
        """Those of a session with positions from `first` to `last`, both included: all, the spoken, or one role's."""
        where = f"""{IN_SESSION} AND t.position BETWEEN ? AND ? AND t.spoken >= ? AND ? IN ('', t.role)
            AND {self._where} ORDER BY t.position"""
        return list(self._archive.select(where, session, first, last, spoken, role, *self._values))

    def among(self, ids: Iterable[int]) -> list[int]:
        """Those of some turn ids that are selected."""
        sql = f"SELECT id FROM turns t WHERE id {IN_LIST} AND {self._where}"
        return self._archive.column(sql, json.dumps(list(ids)), *self._values)

    def spoken_ids(self) -> list[int]:
        return self._archive.column(f"SELECT id FROM turns t WHERE spoken AND {self._condition}", *self._values)

    def newest_lengths(self) -> Iterator[tuple[int, int]]:
        """Each turn's id and length, the newest first."""
        sql = f"SELECT id, length FROM turns t WHERE {self._where} ORDER BY time DESC, id DESC"
        return self._archive.db.execute(sql, self._values)
