"""The state of the vector file, which can be read without loading numpy or the encoder."""

import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from hippo.history.store.archive import Archive
from hippo.history.store.indexes import read_sealed, write_sealed
from hippo.system.files import fingerprint

LAYOUT = 1  # raise it when passages or rows change
ROWS = "rows.bin"
_STATE = "state.json"


@dataclass
class VectorState:
    """What the file of vectors holds, and which archive and encoder it came from."""

    origin: list[object]
    forgettings: int
    width: int = 0
    size: int = 0  # the valid bytes; any beyond are from an interrupted append
    checksum: int = 0
    seen: list[int] | None = None  # the file's size and time as hippo left it
    newest: int = 0  # no turn with a higher id has a vector
    complete_through: int = 0  # every spoken turn up to this id has one
    mark: str = ""  # `Archive.batch_of` the highest of those ids

    def save(self, folder: Path, archive: Archive) -> None:
        self.mark = archive.batch_of(max(self.newest, self.complete_through))
        self.seen = fingerprint(folder / ROWS)
        write_sealed(folder / _STATE, asdict(self))

    def is_current(self, archive: Archive) -> bool:
        return self.complete_through == archive.last_id and self.forgettings == archive.forgettings


def blank_state(archive: Archive, encoder_id: str) -> VectorState:
    return VectorState([LAYOUT, archive.id, encoder_id], archive.forgettings)


def load_state(folder: Path, archive: Archive, encoder_id: str | None) -> VectorState | None:
    """The vectors' state, or None if they are missing, damaged, or from another archive or encoder.

    Without an `encoder_id`, any encoder will do.
    """
    try:
        state = VectorState(**read_sealed(folder / _STATE))
        wanted = blank_state(archive, str(state.origin[2]) if encoder_id is None else encoder_id)
        if state.origin != wanted.origin:
            return None
        if state.mark != archive.batch_of(max(state.newest, state.complete_through)):
            return None
        if state.seen == fingerprint(folder / ROWS) or _checksum(folder / ROWS, state.size) == state.checksum:
            return state
    except (OSError, ValueError, TypeError, LookupError):
        pass
    return None


def _checksum(path: Path, size: int) -> int | None:
    checksum = 0
    with path.open("rb") as file:
        while size and (block := file.read(min(size, 1 << 22))):
            checksum = zlib.crc32(block, checksum)
            size -= len(block)
    return None if size else checksum
