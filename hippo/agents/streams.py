"""A file that is packed with zstd, or saved as UTF-16 or UTF-32, as a stream of UTF-8."""

import codecs
import io
import json
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from hippo.files import AS_WINDOWS_1252

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_PACKED_BLOCK = 1024  # small, as it can unpack to 32,000 times its size


def json_encoding(head: bytes) -> str:
    return json.detect_encoding(head if any(head[:4]) else b"")  # a crash can leave a file's start all zeros


def as_utf8(file: IO[bytes], skipped: Counter[str]) -> IO[bytes]:
    """A whole file as a stream of UTF-8, though it is packed with zstd or saved as UTF-16 or UTF-32."""
    file.seek(0)
    head = file.read(4)
    file.seek(0)
    blocks = _unpacked(file, skipped) if head == ZSTD_MAGIC else iter(lambda: file.read(1 << 16), b"")
    return io.BufferedReader(_Stream(_recoded(filter(None, blocks))), 1 << 16)


def _unpacked(file: IO[bytes], skipped: Counter[str]) -> Iterator[bytes]:
    """A zstd file's content. It is read frame by frame, as the library's own stream ignores a cut-off end."""
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    try:
        while block := file.read(_PACKED_BLOCK):
            while block:
                if frame.eof:
                    frame = decompressor.decompressobj()
                yield frame.decompress(block)
                block = frame.unused_data if frame.eof else b""
        whole = frame.eof
    except zstandard.ZstdError:
        whole = False
    if not whole:
        skipped["damaged zstd data"] += 1


def _recoded(blocks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(blocks, b"")
    return map(str.encode, codecs.iterdecode(chain([first], blocks), json_encoding(first), AS_WINDOWS_1252))


class _Stream(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._pending = self._pending or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._pending))
        buffer[:size], self._pending = self._pending[:size], self._pending[size:]
        return size
