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
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_ENCODINGS = ("ascii", "cp1252", *_UNICODE)
# Python's own codecs for marked text would write it back in this machine's byte order.
_AFTER_MARK = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
}


def decode(data: bytes) -> tuple[str, bytes, str]:
    """Text, byte-order mark and encoding, such that `mark + text.encode(encoding)` gives the bytes back."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)
    encoding = (found["encoding"] or "ascii").replace("ascii", "utf-8")  # so that an edit may add any character
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := data.decode(encoding)):
            mark = data[: len("".encode(encoding))]
            return text, mark, _AFTER_MARK.get(mark, encoding)
    raise ValueError("it is not text in a known encoding; save it as UTF-8")


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """A regular file's content. A pipe or a device in its place would never end."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise HippoError(f"{path}: it is not a regular file")
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise HippoError(f"{path}: {error.strerror}") from None
    if len(data) > limit:
        raise HippoError(f"{path}: it is larger than the limit of {limit >> 20} MB; split it")
    return data


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A text file's content with `\\n` line ends, whatever its encoding."""
    try:
        return decode(read_bytes(path, limit))[0].replace("\r\n", "\n").replace("\r", "\n")
    except ValueError as error:
        raise HippoError(f"{path}: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        # Every hook reads the settings, so a file that keeps to the standard is spared the import of chardet.
        with suppress(ValueError):
            return tomllib.loads(read_bytes(path).decode())
        return tomllib.loads(read_text(path).replace("\xa0", " "))  # text copied from a web page has no-break spaces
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
    except OSError as error:
        if error.filename in (None, str(draft), draft):  # a full disk names no file, and the draft means nothing
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomic(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace a file whole or not at all. An existing file keeps its permissions."""
    with replacing(path, mode) as file:
        with suppress(FileNotFoundError):
            os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
        file.write(data)


def append_private(path: Path, text: str) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
        file.write(text.encode())


def is_plain_file(path: Path) -> bool:
    return not os.path.islink(path) and os.path.isfile(path)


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
    # NFS gives an exclusive lock only on a file that is open for writing.
    with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        except BlockingIOError:
            held = False
        yield file if held else None
