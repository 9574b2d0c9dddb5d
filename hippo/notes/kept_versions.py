"""Backup copies of every version of a personal note that `hippo sync` has seen. Agents are never given them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path, PurePosixPath

from hippo.redact.bans import Ban, BanFinder
from hippo.settings.home import Home
from hippo.system.files import decode, is_plain_file, write_atomic

_STEM_BYTES = 200  # leaves room for a tag within a file name's 255


def versions_folder(home: Home) -> Path:
    return home.path / "note-versions"


def tagged(name: str, tag: str) -> str:
    """A note's name with a tag before its suffix."""
    path = PurePosixPath(name)
    stem = os.fsencode(path.stem)[:_STEM_BYTES].decode(errors="ignore")
    return str(path.with_name(f"{stem}{tag}{path.suffix}"))


def as_text(data: bytes) -> str:
    """A note's bytes decoded, lossily if need be, with `\\n` line ends."""
    try:
        text = decode(data).text
    except ValueError:
        text = data.decode(errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def keep_version(home: Home, name: str, data: bytes, bans: BanFinder) -> Path:
    """Keep a copy, byte for byte unless it holds a banned phrase. Returns where."""
    return _write(versions_folder(home), tagged(name, f".{sha256(data).hexdigest()[:10]}"), data, bans)


def blank_versions(home: Home, bans: Iterable[Ban]) -> None:
    """Blank the phrases that are banned everywhere, in the kept copies and in their names."""
    finder = BanFinder(bans)
    folder = versions_folder(home)
    for path in sorted(folder.rglob("*"), reverse=True) if finder.bans else ():
        if not is_plain_file(path):
            with suppress(OSError):
                path.rmdir()
        elif _write(folder, path.relative_to(folder).as_posix(), path.read_bytes(), finder) != path:
            path.unlink()


def _write(folder: Path, name: str, data: bytes, bans: BanFinder) -> Path:
    if bans.bans and bans.finds(text := as_text(data)):
        data = bans.blank(text).encode()
    path = folder / bans.blank(name)
    if not (path.is_file() and path.read_bytes() == data):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomic(path, data)
    return path
