"""Reading files as people save them, and writing them so that a kill loses nothing."""

import codecs
import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from hippo.errors import HippoError

MAX_TEXT_BYTES = 16 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def sniff(head: bytes) -> tuple[bytes, str]:
    """The byte-order mark that a file opens with, and its Unicode encoding."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return mark, encoding
    # UTF-16 with no mark shows itself by the zero half of its first ASCII characters.
    if len(head) >= 4 and all(head[0:4:2]) and not any(head[1:4:2]):
        return b"", "utf-16-le"
    if len(head) >= 4 and all(head[1:4:2]) and not any(head[0:4:2]):
        return b"", "utf-16-be"
    return b"", "utf-8"


def decode(data: bytes) -> tuple[str, bytes, str]:
    """Text, mark and encoding, such that `mark + text.encode(encoding)` gives the bytes back."""
    mark, encoding = sniff(data[:4])
    for attempt in (encoding, "cp1252") if encoding == "utf-8" and not mark else (encoding,):
        with suppress(UnicodeDecodeError):
            text = data[len(mark) :].decode(attempt)
            if "\0" not in text:
                return text, mark, attempt
    raise ValueError("it is not text in a known encoding; save it as UTF-8")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A text file's content with `\\n` line ends, whatever its encoding."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ValueError("it is not a regular file")
        with path.open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise ValueError(f"it is larger than the limit of {limit >> 20} MB; split it")
        return decode(data)[0].replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise HippoError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise HippoError(f"{path}: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        text = read_text(path)
        with suppress(ValueError):
            return tomllib.loads(text)
        return tomllib.loads(text.replace("\xa0", " "))  # text copied from a web page has no-break spaces
    except ValueError as error:
        raise HippoError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise HippoError(f"{path}: not valid TOML: it is nested too deeply") from None


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[IO[bytes]]:
    """A file to write, which takes the place of `path` whole or not at all. A symlink stays one."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{os.urandom(6).hex()}.hippo-tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomic(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace a file whole or not at all. An existing file keeps its permissions."""
    with replacing(path, mode) as file:
        with suppress(FileNotFoundError):
            os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
        file.write(data)


def fingerprint(path: str | Path) -> list[int] | None:
    """Size and modification time, which tell whether someone else has touched a file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[IO[bytes] | None]:
    """Hold an exclusive lock, which the system frees if the process dies. Yields its file, or None if it is busy."""
    with open(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600), "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        except BlockingIOError:
            held = False
        yield file if held else None
