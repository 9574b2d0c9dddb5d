"""A sync folder: a set of records, in encrypted files that are written once under a random name.

No file is ever edited, so machines cannot conflict and an old copy adds nothing. To take a record out, the rest of its
file is written anew and the file is emptied. It is not deleted, as some ways of copying a folder carry no deletions.
"""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import zstandard

from hippo.history.sync_records import SyncRecord
from hippo.sync.encryption import FolderKey, NotWhole, Refused
from hippo.system.errors import HippoError
from hippo.system.files import is_plain_file, read_bytes, write_atomic
from hippo.text.digests import digest

MARKERS = "markers"
NOTES = "notes"
TURNS = "turns"
_EMPTIED = ""
_NAME = re.compile(r"[0-9a-f]{32}.*\.hippo.*")  # a conflict copy has more after the id
_ID_CHARS = 32
_FILE_CHARS = 4 << 20  # before compression
_MAX_FILE_BYTES = 256 << 20
_DRAFT_SECONDS = 3600


class _Header(msgspec.Struct):
    kind: str
    author: str
    generation: int  # higher than that of every file that its writer saw


class SyncFile(msgspec.Struct):
    """What this machine knows of a file that verified."""

    name: str
    stamp: list[int]
    salt: str
    header: _Header
    keys: list[str]  # of its records
    received: str = ""  # the settings under which its records were taken in
    has_untaken_titles: bool = False
    checked: str = ""  # the markers and rules under which nothing had to be taken out

    @property
    def rank(self) -> tuple[int, int, str]:
        """Its place in an order on which all machines agree. A conflict copy comes before its original."""
        return self.header.generation, -len(self.name), self.name


class Cache(msgspec.Struct):
    """What is known of a folder's files, so that an idle sync need not read them. It holds none of their words."""

    secret: str  # a digest of the key's secret; the cache is dropped if that changes
    files: dict[str, SyncFile] = {}
    generation: int = 0  # the highest that was ever seen
    last_turn: tuple[int, str] = (0, "")  # an id and its batch, to tell if the archive still has what it received
    rules: tuple[str, int] = ("", 0)  # `withholding_stamp`, and the newest generation when it changed


def encrypted_files(path: Path) -> list[Path]:
    names = sorted(os.listdir(path)) if path.is_dir() else []
    return [path / name for name in names if _NAME.fullmatch(name) and is_plain_file(path / name)]


def open_file(path: Path, key: FolderKey) -> tuple[bytes, str]:
    """A file's compressed content and its salt. Raises `NotWhole` or `Refused`."""
    try:
        data = read_bytes(path, _MAX_FILE_BYTES)
    except HippoError as error:
        raise Refused(str(error).removeprefix(f"{path}: ")) from None
    return key.decrypt(data, path.name[:_ID_CHARS])


class SyncFolder:
    """Reads and writes the records of one folder, with a cache of what its files hold."""

    def __init__(self, path: Path, key: FolderKey, machine: str, cache_path: Path) -> None:
        self.path = path
        self.machine = machine
        self.written = 0
        self.waiting: set[Path] = set()  # the files that are not whole
        self.refused: dict[Path, str] = {}  # why each was not read
        self.cache = Cache(digest(key.secret))
        self._key = key
        self._cache_path = cache_path
        self._saved = b""
        with suppress(OSError, msgspec.MsgspecError):
            self._saved = cache_path.read_bytes()
            if (cache := msgspec.msgpack.decode(self._saved, type=Cache)).secret == self.cache.secret:
                self.cache = cache
        known = self.cache.files
        self.cache.files = {}
        for file in encrypted_files(path):
            with suppress(FileNotFoundError):  # the program that copies the folder may be at work
                self._list(file, known.get(file.name))
        generations = [file.header.generation for file in self.cache.files.values()]
        self.cache.generation = max([self.cache.generation, *generations])
        self._remove_drafts()

    def files(self, kind: str) -> list[SyncFile]:
        """The files of one kind, the oldest first."""
        return sorted((file for file in self.cache.files.values() if file.header.kind == kind), key=lambda it: it.rank)

    def authors(self) -> set[str]:
        return {file.header.author for file in self.cache.files.values() if file.header.kind != _EMPTIED}

    def keys(self, kind: str) -> set[str]:
        return {key for file in self.files(kind) for key in file.keys}

    def read(self, file: SyncFile) -> list[SyncRecord]:
        """A file's records. One that no longer verifies has none, and counts as absent from then on."""
        opened = self._open(self.path / file.name)
        if opened and opened[0] == file.header:
            return opened[1]
        self.cache.files.pop(file.name, None)
        return []

    def records(self, kind: str) -> Iterator[SyncRecord]:
        return (record for file in self.files(kind) for record in self.read(file))

    def add(self, kind: str, records: Iterable[SyncRecord], author: str = "") -> list[SyncFile]:
        """Write records, in as many files as they need."""
        files = []
        batch: list[SyncRecord] = []
        chars = 0
        for record in records:
            batch.append(record)
            chars += len(record.line)
            if chars >= _FILE_CHARS:
                files.append(self.write(kind, batch, author))
                batch = []
                chars = 0
        return [*files, self.write(kind, batch, author)] if batch else files

    def write(self, kind: str, records: list[SyncRecord], author: str = "") -> SyncFile:
        self.cache.generation += 1
        header = _Header(kind, author or self.machine, self.cache.generation)
        content = zstandard.compress(msgspec.json.encode((header, records)))
        name = f"{os.urandom(_ID_CHARS // 2).hex()}.hippo"
        return self._store(name, content, self._key.salt, header, [record.key for record in records])

    def prune(
        self,
        kind: str,
        needs_check: Callable[[SyncFile], bool],
        cleared: Callable[[SyncFile, list[SyncRecord]], list[SyncRecord]],
    ) -> None:
        """Take out the records that are there twice, and what `cleared` takes out of the files that need a check.

        A copy goes only in favour of one in a later file, so two machines can never each remove the other's last copy.
        """
        later: set[str] = set()
        for file in reversed(self.files(kind)):
            if (needs_check(file) or not later.isdisjoint(file.keys)) and (records := self.read(file)):
                kept = cleared(file, [record for record in records if record.key not in later])
                if kept != records:
                    self._replace(file, kept)
                later.update(record.key for record in kept)
            elif file.name in self.cache.files:
                later.update(file.keys)

    def save_cache(self) -> None:
        self.cache.files = dict(sorted(self.cache.files.items()))
        if (data := msgspec.msgpack.encode(self.cache)) != self._saved:
            write_atomic(self._cache_path, data)

    def _replace(self, file: SyncFile, records: list[SyncRecord]) -> None:
        if records:
            successor = self.write(file.header.kind, records, file.header.author)
            successor.received = file.received
            successor.has_untaken_titles = file.has_untaken_titles
        self._store(file.name, b"", file.salt, _Header(_EMPTIED, "", 0), [])

    def _store(self, name: str, content: bytes, salt: str, header: _Header, keys: list[str]) -> SyncFile:
        path = self.path / name
        if path.is_symlink():
            path.unlink()
        write_atomic(path, self._key.encrypt(content, name[:_ID_CHARS], salt))
        _flush(self.path)
        self.written += 1
        self.cache.files[name] = SyncFile(name, _stamp(path), salt, header, keys)
        return self.cache.files[name]

    def _list(self, path: Path, known: SyncFile | None) -> None:
        stamp = _stamp(path)  # taken first, so that a file that changes meanwhile is read again
        if known and known.stamp == stamp:
            self.cache.files[path.name] = known
        elif opened := self._open(path):
            header, records, salt = opened
            if not known or known.header != header:
                known = SyncFile(path.name, stamp, salt, header, [record.key for record in records])
            known.stamp = stamp
            self.cache.files[path.name] = known

    def _open(self, path: Path) -> tuple[_Header, list[SyncRecord], str] | None:
        try:
            content, salt = open_file(path, self._key)
        except NotWhole:
            self.waiting.add(path)
            return None
        except Refused as refusal:
            self.refused[path] = str(refusal)
            return None
        if not content:
            return _Header(_EMPTIED, "", 0), [], salt
        header, records = msgspec.json.decode(zstandard.decompress(content), type=tuple[_Header, list[SyncRecord]])
        return header, records, salt

    def _remove_drafts(self) -> None:
        """Remove old temporary files of killed syncs, which may hold forgotten text. Recent ones may be in use."""
        for draft in self.path.glob(".*.hippo-tmp"):
            with suppress(OSError):
                if draft.lstat().st_mtime < time.time() - _DRAFT_SECONDS:
                    draft.unlink()


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _flush(folder: Path) -> None:
    """Fsync a folder where possible, so that a new file is on disk before the one that it replaces is emptied."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
