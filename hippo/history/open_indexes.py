"""The indexes as a search needs them: opened on first use, and rebuilt from the archive if they prove damaged."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from hippo.history.store.archive import Archive
from hippo.history.store.opening import Unready
from hippo.history.store.word_index import IndexFault, discard, indexed_through, is_damaged, update_index
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.files import locked

if TYPE_CHECKING:
    from hippo.history.recall.stored_vectors import StoredVectors
    from hippo.history.store.word_search import WordSearch

Found = TypeVar("Found")


class OpenIndexes:
    def __init__(self, home: Home, archive: Archive, *, wait: bool = True) -> None:
        self._wait = wait
        self.ingest_failed = False
        self._home = home
        self._archive = archive

    @cached_property
    def words(self) -> WordSearch:
        from hippo.history.store.word_search import WordSearch

        if indexed_through(self._home.words, self._archive) is None:
            self._rebuild_words(damaged=False)
        if self.ingest_failed and self._archive.last_id and not indexed_through(self._home.words, self._archive):
            raise HippoError(f"{self._home.words} is still empty, so nothing can be searched; run `hippo ingest`")
        return WordSearch(self._home.words, self._archive)

    @cached_property
    def meaning(self) -> StoredVectors | None:
        if (encoder := self._home.models.encoder) is None:
            return None
        from hippo.history.recall.stored_vectors import StoredVectors

        meaning = StoredVectors(self._home, self._archive, encoder)
        if meaning.waiting > 100:
            self._home.warn(
                f"{meaning.waiting:,} turns are found by their words alone until encoded, as `hippo ingest` does"
            )
        return meaning

    def searching(self, search: Callable[[], Found]) -> Found:
        """Run a search, and run it again with a new word index if the one there proves damaged."""
        try:
            return search()
        except IndexFault:
            if not is_damaged(self._home.words):
                raise
            self._rebuild_words(damaged=True)
            return search()

    def close(self) -> None:
        """Drop the open searches, which see the indexes only as they were when they were opened."""
        for name in ("words", "meaning"):
            vars(self).pop(name, None)

    def _rebuild_words(self, *, damaged: bool) -> None:
        if not self._wait:
            raise Unready(f"{self._home.words} has yet to be rebuilt")
        self.close()
        with locked(self._home.ingest_lock), self._archive.as_stored():
            if damaged:
                discard(self._home.words)
            if indexed_through(self._home.words, self._archive) is None:
                self._home.warn("rebuilding the word index from the archive")
                update_index(self._home.words, self._archive)
