"""The Tantivy index of passages. It is derived: whatever is wrong with it, the cure is to build it again."""

import json
import os
import struct
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hippo.agents.turn import ROLES, Turn
from hippo.history.store.archive import Archive
from hippo.history.store.indexes import key_of, read_sealed, turn_of, write_sealed
from hippo.system.errors import Progress, no_progress
from hippo.system.files import fingerprint
from hippo.text.spans import spans
from hippo.text.words import analyzer, camel_parts, fold

if TYPE_CHECKING:
    import tantivy

LAYOUT = 2  # raise it when words, passages or fields change
OVERLAP = 100  # characters of the next passage indexed with each, so that a phrase can cross the cut
STATE = "hippo.json"
_SEGMENT_FILES = ("term", "idx", "pos", "fast", "fieldnorm", "store")
COMMIT_SECONDS = 10
_BATCH_CHARS = 500_000
_HEAP_BYTES = 32_000_000  # a larger one leaves more to write out at the end, while the other cores idle


class IndexFault(Exception):
    """Tantivy could not read or write the index."""


@contextmanager
def faults() -> Iterator[None]:
    """Turn Tantivy's errors into `IndexFault`. Wrap only calls into Tantivy, as it raises a plain ValueError."""
    try:
        yield
    except BaseException as error:
        # Tantivy raises ValueError, or panics, which pyo3 does not derive from Exception.
        if type(error) is ValueError or type(error).__name__ == "PanicException":
            raise IndexFault(" ".join(str(error).split())[:400]) from error
        raise


def _origin(archive: Archive) -> list[object]:
    return [LAYOUT, archive.id, archive.forgettings]


def indexed_through(folder: Path, archive: Archive) -> int | None:
    """The id of the last turn that the index holds, or None if it is missing, damaged or of another archive."""
    try:
        state = read_sealed(folder / STATE)
        stamp, files = committed(folder)
        # A segment's files never change, so one that did is damaged.
        intact = all(found and state["files"].get(name, found) == found for name, found in files.items())
        if not intact or state["origin"] != _origin(archive) or state["mark"] != archive.batch_of(state["through"]):
            return None
        # The stamps differ after a kill between a commit and its record.
        through = int(state["through"]) if state["stamp"] == stamp else _last_turn(folder)
        return through if through <= archive.last_id else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, IndexFault):
        return None


def _last_turn(folder: Path) -> int:
    import tantivy

    with faults():
        hits = open_index(folder).searcher().search(tantivy.Query.all_query(), 1, order_by_field="key").hits
    return turn_of(hits[0][0]) if hits else 0


def open_index(folder: Path) -> "tantivy.Index":
    import tantivy

    index = tantivy.Index.open(str(folder))
    # Stemming would nearly double the time to index, so it is left to the query, which looks up a stem's forms.
    index.register_tokenizer("words", analyzer(stem=False))
    return index


def discard(folder: Path) -> None:
    """Delete an index's folder."""
    import shutil

    # The state goes first, so that a half-deleted index is never trusted.
    (folder / STATE if folder.is_dir() else folder).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)


def _create(folder: Path) -> None:
    import tantivy

    discard(folder)
    folder.mkdir(mode=0o700, exist_ok=True)
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("text", tokenizer_name="words")
    schema.add_unsigned_field("key", fast=True)
    schema.add_unsigned_field("time", fast=True)
    schema.add_unsigned_field("session", indexed=True, fast=True)
    for name in ("turn", "place", "role"):
        schema.add_unsigned_field(name, indexed=True)
    tantivy.Index(schema.build(), str(folder))


def _batches(turns: Iterable[Turn]) -> Iterator[list[Turn]]:
    batch = []
    size = 0
    for turn in turns:
        batch.append(turn)
        size += len(turn.text) + 200
        if size > _BATCH_CHARS:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


@contextmanager
def indexing(
    folder: Path, archive: Archive, progress: Progress = no_progress, *, afresh: bool = False
) -> Iterator["Indexer"]:
    """An indexer that has caught up with the archive, and commits at the end. The caller holds the ingest lock."""
    indexer = Indexer(folder, archive, afresh=afresh)
    try:
        if indexer.rebuilt:
            progress("Rebuilding the word index", 0, 0)
        indexer.catch_up()
        yield indexer
        indexer.catch_up()
        indexer.close()
    finally:
        indexer.abandon()


def update_index(folder: Path, archive: Archive, progress: Progress = no_progress) -> None:
    """Add the turns that the index lacks, or build it anew. The caller holds the ingest lock."""
    if indexed_through(folder, archive) != archive.last_id:
        with indexing(folder, archive, progress):
            pass


class Indexer:
    """Adds archived turns to the index, in the order of their ids."""

    def __init__(self, folder: Path, archive: Archive, *, afresh: bool = False) -> None:
        self._folder = folder
        self._archive = archive
        self._committed_at = time.monotonic()
        through = indexed_through(folder, archive)
        self.rebuilt = through is None and archive.last_id > 0
        self.through = 0 if afresh else through or 0
        try:
            self._open(create=through is None)
        except IndexFault:
            if through is None or not is_damaged(folder):
                raise
            self.through = 0
            self._open(create=True)
        if afresh:
            self._writer.delete_all_documents()  # readers keep the old index until the commit

    def _open(self, *, create: bool) -> None:
        with faults():
            if create:
                _create(self._folder)
                self._record()
            self._writer: Any = open_index(self._folder).writer(heap_size=_HEAP_BYTES, num_threads=1)

    def add(self, turns: Iterable[Turn]) -> None:
        from tantivy import Document

        sql = "SELECT id, session, place FROM turns WHERE id BETWEEN ? AND ?"
        for batch in _batches(turns):
            rows = {row[0]: row[1:] for row in self._archive.db.execute(sql, (batch[0].id, batch[-1].id))}
            passages = [
                (turn, start, fold(turn.text[start : end + OVERLAP]))
                for turn in batch
                if not turn.own
                for start, end in spans(turn.text, prose=turn.spoken)
            ]
            parts = [camel_parts(text) for _, _, text in passages]
            with faults():
                for (turn, start, text), camel in zip(passages, parts, strict=True):
                    document = Document()
                    document.add_text("text", text)
                    if camel:
                        document.add_text("text", camel)
                    document.add_unsigned("key", key_of(turn.id, start))
                    document.add_unsigned("turn", turn.id)
                    document.add_unsigned("time", turn.time)
                    document.add_unsigned("session", rows[turn.id][0])
                    document.add_unsigned("place", rows[turn.id][1])
                    document.add_unsigned("role", ROLES.index(turn.role))
                    self._writer.add_document(document)
            self.through = batch[-1].id

    def add_and_commit(self, turns: list[Turn]) -> None:
        """Add turns, and commit if that is due. Tantivy's threads index them while the caller reads on."""
        self.add(turns)
        self.commit_if_due()

    def catch_up(self) -> None:
        last = self._archive.last_id
        self.add(self._archive.after(self.through))
        self.through = max(self.through, last)

    def add_next(self) -> bool:
        """Add one batch, if there is any. It is read whole first: an open read would keep SQLite's log growing."""
        batch = next(_batches(self._archive.after(self.through)), [])
        self.add(batch)
        return bool(batch)

    def commit_if_due(self) -> None:
        if time.monotonic() - self._committed_at > COMMIT_SECONDS:
            with faults():
                self._writer.commit()
            self._record()
            self._committed_at = time.monotonic()

    def close(self) -> None:
        with faults():
            self._writer.commit()
            self._writer.wait_merging_threads()
        self._record()

    def abandon(self) -> None:
        """Free Tantivy's own lock now, not whenever this object is collected."""
        self._writer = None

    def _record(self) -> None:
        stamp, files = committed(self._folder)
        present = {name: found for name, found in files.items() if found}  # a merge may just have removed some
        state = {"origin": _origin(self._archive), "through": self.through, "stamp": stamp, "files": present}
        write_sealed(
            self._folder / STATE,
            state | {"mark": self._archive.batch_of(self.through), "meta": meta_checksum(self._folder)},
        )


def committed(folder: Path) -> tuple[int, dict[str, list[int] | None]]:
    """The last commit's stamp, and the files that it is made of."""
    meta = json.loads((folder / "meta.json").read_bytes())
    segments = [segment["segment_id"].replace("-", "") for segment in meta["segments"]]
    names = [f"{segment}.{kind}" for segment in segments for kind in _SEGMENT_FILES]
    return meta["opstamp"], {name: fingerprint(os.path.join(folder, name)) for name in names}


def meta_checksum(folder: Path) -> int:
    return zlib.crc32((folder / "meta.json").read_bytes())


def is_damaged(folder: Path) -> bool:
    """Whether the index's files are damaged, as opposed to a disk, memory or query error. It reads every file."""
    try:
        json.loads((folder / ".managed.json").read_bytes()).sort()  # Tantivy's list of its files
        if read_sealed(folder / STATE)["meta"] != meta_checksum(folder):
            return True
        return not all(_matches_its_checksum(folder / name) for name in committed(folder)[1])
    except (FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError, AttributeError, struct.error):
        return True
    except OSError:
        return False


def _matches_its_checksum(path: Path) -> bool:
    """Tantivy ends each file with a footer in JSON, the footer's length and a magic number."""
    data = memoryview(path.read_bytes())
    length, magic = struct.unpack("<II", data[-8:])
    body = data[: -8 - length]
    footer = data[-8 - length : -8]
    return bool(magic == 1337 and json.loads(bytes(footer))["crc"] == zlib.crc32(body))
