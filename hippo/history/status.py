"""How the archive and its indexes stand, for `hippo doctor`. Nothing is changed."""

from collections import Counter
from typing import NamedTuple

from hippo.history.ingest.sources import Source, to_read
from hippo.history.store.archive import Archive
from hippo.history.store.bookmarks import skipped_by_file
from hippo.history.store.vector_state import load_state
from hippo.history.store.word_index import indexed_through
from hippo.home import Home


class Backlog(NamedTuple):
    """What an ingest would have to do, and what earlier ones could not."""

    unread_files: int
    words_behind: bool
    without_vectors: int  # at most
    skipped: dict[str, Counter[str]]  # by file, by reason


def backlog(home: Home, archive: Archive, sources: list[Source]) -> Backlog:
    words_behind = archive.last_id > 0 and indexed_through(home.words, archive) != archive.last_id
    waiting = 0
    if home.models.encoder_id:
        state = load_state(home.vectors, archive, home.models.encoder_id)
        sql = "SELECT count(*) FROM turns WHERE spoken AND id > ?"
        waiting = archive.value(sql, state.complete_through if state else 0)
    return Backlog(len(to_read(sources, archive)), words_behind, waiting, skipped_by_file(archive))
