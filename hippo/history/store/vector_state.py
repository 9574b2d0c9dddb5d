"""The state of the vectors' files, which can be read without loading numpy or the encoder."""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hippo.history.store.archive import Archive
from hippo.history.store.indexes import read_sealed, write_sealed
from hippo.system.files import fingerprint, replacing

LAYOUT = 1  # raise it when passages or rows change
ROWS = "rows.bin"  # for each passage, its key and its sentence vector
TOKENS = "tokens.bin"  # the packed token vectors of the first so many rows, one after another
TOKEN_SIZES = "token-sizes.bin"  # how many bytes each of those takes
_ROW_HEAD_BYTES = 12
_SIZE_BYTES = 4
_STATE = "state.json"


class GrowingFile:
    """What counts of an append-only file. A change counts only once the state that holds this is saved."""

    def __init__(self, size: int = 0, checksum: int = 0, seen: list[int] | None = None) -> None:
        self.size = size  # the valid bytes; any beyond are from an interrupted append
        self.checksum = checksum
        self.seen = seen  # the file's size and time as hippo left it

    def append(self, path: Path, data: bytes) -> None:
        with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
            file.truncate(self.size)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        self._count(data)

    def replace(self, path: Path, parts: Iterable[bytes]) -> None:
        self.size = self.checksum = 0
        with replacing(path, 0o600) as file:
            for part in parts:
                file.write(part)
                self._count(part)

    def is_intact(self, path: Path) -> bool:
        if not self.size or self.seen == fingerprint(path):
            return True
        checksum, left = 0, self.size
        try:
            with path.open("rb") as file:
                while left and (block := file.read(min(left, 1 << 22))):
                    checksum = zlib.crc32(block, checksum)
                    left -= len(block)
        except OSError:
            return False
        return not left and checksum == self.checksum

    def _count(self, data: bytes) -> None:
        self.size += len(data)
        self.checksum = zlib.crc32(data, self.checksum)


class VectorState:
    """What the files of vectors hold, and which archive and encoder they came from."""

    def __init__(
        self,
        origin: list[object],
        forgettings: int,
        width: int = 0,
        newest: int = 0,  # no turn with a higher id has a vector
        complete_through: int = 0,  # every spoken turn up to this id has one
        mark: str = "",  # `Archive.batch_of` the highest of those ids
        tokens: dict[str, Any] | None = None,
        token_sizes: dict[str, Any] | None = None,
        **rows: Any,
    ) -> None:
        self.origin = origin
        self.forgettings = forgettings
        self.width = width
        self.newest = newest
        self.complete_through = complete_through
        self.mark = mark
        self.rows = GrowingFile(**rows)
        self.tokens = GrowingFile(**tokens or {})
        self.token_sizes = GrowingFile(**token_sizes or {})

    @property
    def with_tokens(self) -> int:
        """How many rows, from the first, have their token vectors."""
        return self.token_sizes.size // _SIZE_BYTES

    @property
    def without_tokens(self) -> int:
        return self.rows.size // (_ROW_HEAD_BYTES + self.width) - self.with_tokens

    def save(self, folder: Path, archive: Archive) -> None:
        self.mark = archive.batch_of(max(self.newest, self.complete_through))
        for name, file in ((ROWS, self.rows), (TOKENS, self.tokens), (TOKEN_SIZES, self.token_sizes)):
            file.seen = fingerprint(folder / name)
        state = {name: vars(value) if isinstance(value, GrowingFile) else value for name, value in vars(self).items()}
        write_sealed(folder / _STATE, state.pop("rows") | state)

    def is_current(self, archive: Archive) -> bool:
        is_complete = self.complete_through == archive.last_id and not self.without_tokens
        return is_complete and self.forgettings == archive.forgettings


def blank_state(archive: Archive, encoder_id: str) -> VectorState:
    return VectorState([LAYOUT, archive.id, encoder_id], archive.forgettings)


def load_state(folder: Path, archive: Archive, encoder_id: str | None) -> VectorState | None:
    """The vectors' state, or None if they are missing, damaged, or from another archive or encoder.

    Without an `encoder_id`, any encoder will do. Damaged token vectors count as not yet made.
    """
    try:
        state = VectorState(**read_sealed(folder / _STATE))
        wanted = blank_state(archive, str(state.origin[2]) if encoder_id is None else encoder_id)
        if state.origin != wanted.origin:
            return None
        if state.mark != archive.batch_of(max(state.newest, state.complete_through)):
            return None
        if not (state.tokens.is_intact(folder / TOKENS) and state.token_sizes.is_intact(folder / TOKEN_SIZES)):
            state.tokens, state.token_sizes = GrowingFile(), GrowingFile()
        return state if state.rows.is_intact(folder / ROWS) else None
    except (OSError, ValueError, TypeError, LookupError):
        return None
