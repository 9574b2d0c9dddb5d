"""One ingest: finding what is new, and putting it into the archive and the word index. Vectors are made afterwards."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING, NamedTuple

from hippo.history.ingest.project_sessions import configured_roots
from hippo.history.ingest.sources import Source, find_sources, outdated_elsewhere, skipped_by_file, to_read
from hippo.history.store.archive import Archive
from hippo.history.store.archiver import mark_verified, verify
from hippo.history.store.word_index import IndexFault, discard, indexed_through, indexing, is_damaged, update_index
from hippo.settings.home import Home
from hippo.system.errors import HippoError, Progress

if TYPE_CHECKING:
    from hippo.history.ingest.intake import Intake

HELPER_FROM_BYTES = 32 << 20
_SIBLINGS = 300


class Ingested:
    """What one ingest did."""

    def __init__(self, *, files: int = 0, busy: bool = False) -> None:
        self.files = files  # found
        self.files_read = 0
        self.turns = 0  # added
        self.excluded = 0
        self.blanked = 0  # how often a forgotten phrase was met
        self.unread_bytes = 0  # left for later by a bounded ingest
        self.busy = busy  # another ingest held the lock, and this one was not to wait
        self.skipped: dict[str, Counter[str]] = {}  # by file, by reason


def read_new_turns(
    home: Home,
    archive: Archive,
    lock: IO[bytes],
    *,
    roots: Sequence[str],
    full: bool,
    max_bytes: int | None,
    progress: Progress,
) -> Ingested:
    """Archive and index the new turns under the roots, or the configured ones. With none, nothing is written."""
    verify(archive)
    if home.unswept.exists() or not archive.follows(home.markers):
        from hippo.history.store.erasing import finish_erasing

        finish_erasing(home, archive)
    sources = find_sources(roots or configured_roots(home, archive.places.working_folders()), home.warn)
    result = Ingested(files=len(sources))
    if not roots and max_bytes is None:
        sources += outdated_elsewhere(sources, archive)
    pending = sources if full else to_read(sources, archive)
    archive.places.identify()
    words_behind = indexed_through(home.words, archive) != archive.last_id
    if not (full or pending or words_behind or _must_reindex(archive, max_bytes)):
        return result
    from hippo.history.ingest.intake import Intake

    try:
        if not full and max_bytes is None and sum(source.unread for source in pending) > HELPER_FROM_BYTES:
            from hippo.history.ingest.index_helper import index_helper

            # Create the index first: a recall that found turns but no index would wait for the whole ingest.
            update_index(home.words, archive, progress)
            with index_helper(home.words, archive.path, lock) as tell_to_finish:
                intake = Intake(home, archive, lambda turns: None)
                _read(home, intake, pending, result, full=False, max_bytes=None, progress=progress)
                tell_to_finish()  # the helper writes out its index while this process does its own last steps
                progress("Indexing", 0, 0)
                intake.finish()
                mark_verified(archive)
            update_index(home.words, archive, progress)
        else:
            with indexing(home.words, archive, progress, afresh=full) as indexer:
                intake = Intake(home, archive, indexer.add_and_commit)
                _read(home, intake, pending, result, full=full, max_bytes=max_bytes, progress=progress)
                intake.finish()
        if _must_reindex(archive, max_bytes):
            archive.turns_have_gone()
            update_index(home.words, archive, progress)
    except IndexFault as fault:
        if is_damaged(home.words):
            discard(home.words)
        raise HippoError(
            f"{home.words}: the word index could not be written ({fault}); the archive is whole: "
            "check the disk's free space, and run `hippo ingest` again"
        ) from None
    mark_verified(archive)
    return result


def _must_reindex(archive: Archive, max_bytes: int | None) -> bool:
    """Whether to rebuild the word index, to drop corrected turns' old words. A bounded ingest has no time for it."""
    return max_bytes is None and bool(archive.value("SELECT corrected FROM archive"))


def _read(
    home: Home,
    intake: "Intake",
    pending: list[Source],
    result: Ingested,
    *,
    full: bool,
    max_bytes: int | None,
    progress: Progress,
) -> None:
    """Archive the pending files, as far as `max_bytes` allows, and count in `result` what was done."""
    from hippo.history.ingest.order import originals_first

    done = 0
    total = sum(source.unread for source in pending)
    if max_bytes is not None and total > max_bytes:
        changed = [source for source in pending if source.changed]
        pending = _affordable(changed or pending, max_bytes)  # new turns come before better readings of old ones
        total = sum(source.unread for source in changed)
    for source in originals_first(pending):
        left = None if max_bytes is None else max_bytes - done
        if left is not None and left <= 0 and done > 0:
            break
        try:
            for part in intake.read(source, afresh=full, max_bytes=left):
                progress("Reading", done + part, total)
            result.files_read += 1
        except FileNotFoundError:
            pass
        except OSError as error:
            home.warn(f"{source.path}: {error.strerror}; it was not read")
        done += source.unread if left is None else min(source.unread, max(left, 0))
        progress("Reading", done, total)
    intake.commit()
    result.turns = intake.added
    result.excluded = intake.admission.excluded
    result.skipped = intake.skipped
    result.blanked = intake.cleaner.blanked
    result.unread_bytes = max(total - done, 0)


def _affordable(pending: list[Source], max_bytes: int) -> list[Source]:
    """The files for a bounded ingest: those under way, then the oldest new ones and any that they may be forks of."""
    chosen = []
    for source in sorted(
        pending, key=lambda source: (not source.offset, source.offset and source.unread, source.mtime)
    ):
        if max_bytes <= 0:
            break
        chosen.append(source)
        max_bytes -= source.unread
    folders = {os.path.dirname(source.path) for source in chosen if not source.offset}
    siblings = [source for source in pending if not source.offset and os.path.dirname(source.path) in folders]
    return list({*chosen, *sorted(siblings, key=lambda source: source.mtime)[:_SIBLINGS]})


class Backlog(NamedTuple):
    """What an ingest would have to do, and what earlier ones could not."""

    unread_files: int
    words_behind: bool
    without_vectors: int  # at most
    skipped: dict[str, Counter[str]]  # by file, by reason


def backlog(home: Home, archive: Archive, sources: list[Source]) -> Backlog:
    """How far the archive and its indexes are behind these transcripts. Nothing is changed."""
    from hippo.history.store.vector_state import load_state

    words_behind = archive.last_id > 0 and indexed_through(home.words, archive) != archive.last_id
    waiting = 0
    if home.models.encoder_id:
        state = load_state(home.vectors, archive, home.models.encoder_id)
        sql = "SELECT count(*) FROM turns WHERE spoken AND id > ?"
        waiting = archive.value(sql, state.complete_through if state else 0) + (state.without_tokens if state else 0)
    return Backlog(len(to_read(sources, archive)), words_behind, waiting, skipped_by_file(archive))
