"""Parsing a transcript into JSON records, even if it is compressed, not in UTF-8, or has half-written lines."""

import codecs
import io
import json
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import IO, Any, TypedDict

from hippo.agents.fields import Record, mended
from hippo.system.files import AS_WINDOWS_1252
from hippo.system.light import late_pattern

MAX_LINE_BYTES = 64 << 20
LINE = "<line>"  # among a reader's keys, it lets `whole_record` parse the other keys later
BROKEN = "broken line"
TOO_LITTLE_MEMORY = "line too large for the free memory"

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_PACKED_BLOCK = 1024  # small, as it can unpack to 32,000 times its size
_FIRST_KEYS = """parentUuid isSidechain type uuid sessionId timestamp ordinal cwd message payload agentId attachment
    forkedFrom gitBranch isMeta userType version metadata id"""
_RECORD_START = late_pattern(rf'\{{\s*"(?:{"|".join(_FIRST_KEYS.split())})"\s*:')
_RECORD_KEYS = {"sessionId", "uuid", "payload", "leafUuid", "timestamp"}  # a block in a record has none of them
_INDENTED = rb'\{\r?\n\s+"'  # one JSON document, whatever the file is called
_TEXT_KEYS = ("text", "content", "message", "prompt")
_PROSE = r"(?s)(?!/|[A-Z]:\\).*?(?:\S\s+[^\W\d]|[^\0-\x7f])"  # no path, and with a space or in a script without any
_SALVAGE_ATTEMPTS = 2000
# Matches the escape of a lone surrogate. Group 1 takes what must be kept: an escaped backslash or a surrogate pair.
_ESCAPES = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


@cache
def _decoder(keys: str) -> Callable[[bytes], Record]:
    """A JSON parser that builds only these keys. Most of a transcript is copies, such as the bulky `toolUseResult`."""
    import msgspec  # late, as hooks import this module with an agent's

    shape = TypedDict("Known", dict.fromkeys(keys.split(), Any), total=False) if keys else dict  # type: ignore[operator]
    return msgspec.json.Decoder(shape).decode


def whole_record(record: Record) -> Record:
    """A record with all of its keys, if its line was kept."""
    import msgspec

    if isinstance(line := record.get(LINE), bytes):
        with suppress(ValueError, msgspec.MsgspecError, RecursionError):
            return _decoder("")(line)
    return record


def holds_words(record: Record) -> bool:
    """Whether a record has any text that someone may have said, and not just ids, names, paths and numbers."""
    stack: list[tuple[str, object]] = list(record.items())
    while stack:
        key, value = stack.pop()
        if isinstance(value, dict):
            stack += value.items()
        elif isinstance(value, list):
            stack += [(key, item) for item in value]
        elif isinstance(value, str) and value and (key in _TEXT_KEYS or re.match(_PROSE, value)):
            return True
    return False


class Lines:
    """Iterates from an offset on, giving each line's records. `offset` follows the last whole line."""

    def __init__(self, file: IO[bytes], offset: int, skipped: Counter[str], suffix: str) -> None:
        self.keys = ""
        self._file = file
        self._skipped = skipped
        file.seek(0)
        head = file.read(32).removeprefix(BOM_UTF8)
        self._packed = head.startswith(_ZSTD_MAGIC)
        self._plain = suffix == ".txt" and not head.lstrip(b"\xff\xfe\0").startswith(b"{")
        self._document = suffix == ".json" or bool(re.match(_INDENTED, head))
        self.resumable = not (self._packed or self._document or self._plain) and _json_encoding(head) == "utf-8"
        self.offset = offset if self.resumable else 0

    def __iter__(self) -> Iterator[list[Record]]:
        self._file.seek(self.offset)
        if self.resumable:
            yield from self._read(self._file)
            return
        stream = as_utf8(self._file, self._skipped)
        if self._plain:
            yield [{"plain_text": stream.read(MAX_LINE_BYTES).decode()}]
        elif self._document:
            yield self._parse(stream.read(MAX_LINE_BYTES))
        else:
            yield from self._read(stream)

    def _read(self, stream: IO[bytes]) -> Iterator[list[Record]]:
        while line := stream.readline(MAX_LINE_BYTES):
            size = len(line)
            if line.endswith(b"\n"):
                records = self._parse(line)
            elif size == MAX_LINE_BYTES:
                while line and not line.endswith(b"\n"):
                    line = stream.readline(1 << 20)
                    size += len(line)
                if not line:
                    return
                self._skipped["line over the size limit"] += 1
                records = []
            elif b"}\r{" in line:  # saved with the line ends of an old Mac
                records = [record for part in line.split(b"\r") for record in self._parse(part)]
            else:
                # The last line may still be being written: take it only if it is already whole.
                records = self._parse(line, final=self._packed)
                if not records:
                    return
            del line
            self.offset += size
            yield records

    def _parse(self, line: bytes, *, final: bool = True) -> list[Record]:
        import msgspec

        try:
            try:
                record = _decoder(self.keys)(line)
                if LINE in self.keys and len(line) < 1 << 20:  # a huge line must be let go
                    record[LINE] = line
                return [record]
            except (ValueError, msgspec.MsgspecError):
                return self._parse_leniently(line, final)
        except RecursionError:
            self._skip("line nested too deeply", final)
        except MemoryError:
            if len(line) < 1 << 20:  # not this line's fault, so it must not be passed over
                raise
            self._skip(TOO_LITTLE_MEMORY, final)
        return []

    def _skip(self, reason: str, final: bool) -> None:
        """Count a skipped line, unless it may still be being written: then it is read again later."""
        if final:
            self._skipped[reason] += 1

    def _parse_leniently(self, line: bytes, final: bool) -> list[Record]:
        """The records in a line that is not strict JSON: it has lone surrogates, control characters, or a tear."""
        import msgspec

        if len(line) > 1 << 20:  # as text, it could take four times the memory
            with suppress(ValueError, msgspec.MsgspecError):
                return [_decoder(self.keys)(_ESCAPES.sub(lambda escape: escape[1] or rb"\ufffd", line))]
        text = line.removeprefix(BOM_UTF8).strip(b"\0 \t\r\n").decode("utf-8", AS_WINDOWS_1252)
        if not text:
            return []
        with suppress(ValueError):
            if isinstance(value := json.loads(text, strict=False), dict):
                return [mended(value)]
        self._skip(BROKEN, final)
        return _salvage(text) if final else []


def _salvage(text: str) -> list[Record]:
    """The complete records in a broken line. After an interrupted write, the next record lands on the same line."""
    decoder = json.JSONDecoder(strict=False)
    records = []
    at = 0
    for _ in range(min(_SALVAGE_ATTEMPTS, 4 + MAX_LINE_BYTES // len(text))):
        if not (start := _RECORD_START.search(text, at)):
            break
        try:
            value, at = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            at = start.end()
            continue
        stands_alone = text[at : at + 8].lstrip()[:1] in ("", "{", "\0")
        if stands_alone and "type" in value and value.keys() & _RECORD_KEYS:
            records.append(mended(value))
    return records


def _json_encoding(head: bytes) -> str:
    return json.detect_encoding(head if any(head[:4]) else b"")  # a crash can leave a file's start all zeros


def as_utf8(file: IO[bytes], skipped: Counter[str]) -> IO[bytes]:
    """A whole file as a stream of UTF-8, though it is packed with zstd or saved as UTF-16 or UTF-32."""
    file.seek(0)
    head = file.read(4)
    file.seek(0)
    blocks = _unpacked(file, skipped) if head == _ZSTD_MAGIC else iter(lambda: file.read(1 << 16), b"")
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
    return map(str.encode, codecs.iterdecode(chain([first], blocks), _json_encoding(first), AS_WINDOWS_1252))


class _Stream(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._pending = self._pending or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._pending))
        buffer[:size] = self._pending[:size]
        self._pending = self._pending[size:]
        return size
