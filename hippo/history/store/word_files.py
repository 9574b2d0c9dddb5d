"""The word index's files, looked at without Tantivy."""

import json
import os
import struct
import zlib
from pathlib import Path

from hippo.files import fingerprint
from hippo.history.store.index_state import read_sealed

STATE = "hippo.json"
_SEGMENT_FILES = ("term", "idx", "pos", "fast", "fieldnorm", "store")


def committed(folder: Path) -> tuple[int, dict[str, list[int] | None]]:
    """The last commit's stamp, and the files that it is made of."""
    meta = json.loads((folder / "meta.json").read_bytes())
    segments = [segment["segment_id"].replace("-", "") for segment in meta["segments"]]
    names = [f"{segment}.{kind}" for segment in segments for kind in _SEGMENT_FILES]
    return meta["opstamp"], {name: fingerprint(os.path.join(folder, name)) for name in names}


def meta_checksum(folder: Path) -> int:
    return zlib.crc32((folder / "meta.json").read_bytes())


def is_damaged(folder: Path) -> bool:
    """Whether a fault lay in the index, and not in the disk, the memory or a query. It reads every file."""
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
    body, footer = data[: -8 - length], data[-8 - length : -8]
    return bool(magic == 1337 and json.loads(bytes(footer))["crc"] == zlib.crc32(body))
