"""Reading files as people save them, and writing them so that a kill loses nothing."""

import codecs
import fcntl
import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from hippo.system.errors import HippoError

MAX_TEXT_BYTES = 16 << 20
_CLOCK_TICK_NS = 20_000_000  # files are stamped by a coarser clock
# With every encoding that it knows, chardet takes short Windows-1252 notes for DOS, Mac or Greek ones.
_ENCODINGS = """ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be
    cp1250 cp1251 cp1252 cp1254 cp1255 cp1256 cp1257 cp874 koi8-r cp932 euc_jis_2004 cp949 gb18030 big5hkscs""".split()
_TOML_STRING_OR_NO_BREAK_SPACE = r"""("{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\])*"|'[^']*'|#.*)|\xa0"""


class Decoded(NamedTuple):
    """A file's text, and how to save it the same way: `mark + text.encode(encoding)`."""

    text: str
    mark: bytes  # the byte-order mark, if the file has one
    encoding: str


def decode(data: bytes) -> Decoded:
    """The text of a file that a person saved, in the encoding that chardet finds. Raises ValueError if binary."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)
    encoding = found["encoding"] or "ascii"  # chardet names none for ASCII with many control characters
    try:
        return Decoded(data.decode(encoding), *_for_writing(data, encoding))
    except UnicodeDecodeError:
        raise ValueError("it is not text in a known encoding; save it as UTF-8") from None


def _for_writing(data: bytes, encoding: str) -> tuple[bytes, str]:
    """The mark and the codec that write an edited text as `data` was written."""
    mark = data[: len("".encode(encoding))]
    if encoding in ("utf-16", "utf-32"):  # these codecs would write in this machine's byte order
        return mark, f"{encoding}-le" if mark.startswith(codecs.BOM_LE) else f"{encoding}-be"
    return mark, "utf-8" if encoding in ("ascii", "utf-8-sig") else encoding  # an edit may add any character


def decode_unicode(data: bytes) -> str:
    """The text of JSON or TOML, which are Unicode by their standards. A byte that is not reads as Windows-1252.

    Every hook reads the settings, and chardet would take a tenth of a second to load.
    """
    return data.decode(json.detect_encoding(data), AS_WINDOWS_1252)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


AS_WINDOWS_1252 = "hippo.windows-1252"  # for the `errors` argument of a decoder
codecs.register_error(AS_WINDOWS_1252, _as_windows_1252)


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """A regular file's content. A pipe or a device is refused, as reading it might never end."""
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
        return _with_newlines(decode(read_bytes(path, limit)).text)
    except ValueError as error:
        raise HippoError(f"{path}: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's values. No-break spaces, as in text copied from a web page, count as spaces outside strings."""
    import tomllib

    text = _with_newlines(decode_unicode(read_bytes(path)))
    if "\xa0" in text:
        text = re.sub(_TOML_STRING_OR_NO_BREAK_SPACE, lambda found: found[1] or " ", text)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise HippoError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise HippoError(f"{path}: not valid TOML: it is nested too deeply") from None


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
        if error.filename in (None, str(draft), draft):  # name the target, not the temporary file or none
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
    """Add text to the end of a file. A new file can be read by its owner alone."""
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


def changed_since(paths: Iterable[str], time_ns: int) -> bool:
    """Whether a file or folder may have changed since a `time.time_ns()`. One that is not there has not."""
    for path in paths:
        try:
            if os.stat(path).st_ctime_ns >= time_ns - _CLOCK_TICK_NS:
                return True
        except OSError:
            continue
    return False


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
