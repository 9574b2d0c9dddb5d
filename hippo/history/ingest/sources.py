"""Finding transcript files, and keeping a bookmark in each, which says how far it has been read."""

import glob
import json
import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from hippo.agents.table import READERS_VERSION, is_database, is_transcript, last_changed
from hippo.history.store.archive import Archive
from hippo.system.errors import Warn
from hippo.system.files import fingerprint

if TYPE_CHECKING:
    from hippo.agents.transcripts import Bookmark

_NEWS_IN_DATABASE = 1 << 20  # a guess at a database's unread bytes, which its size does not reveal
_SKIPPED_FOLDERS = ("tool-results", "node_modules", ".git")


class Source(NamedTuple):
    """A transcript file, and how it has changed since it was last read."""

    path: str
    size: int
    mtime: int
    offset: int = 0  # how far it has been read
    changed: bool = True
    grew: bool = True  # or at least changed its size
    outdated: bool = False  # an older reader read it

    @property
    def unread(self) -> int:
        """About how many bytes are still to be read."""
        if self.offset and is_database(self.path):
            return min(self.size, _NEWS_IN_DATABASE)
        return self.size - self.offset if self.size > self.offset else self.size


def find_sources(roots: Iterable[str], warn: Warn) -> list[Source]:
    """The transcripts under some roots, each of which is a file, a folder or a glob."""
    found: dict[str, Source] = {}
    visited: set[str] = set()
    for root in roots:
        pattern = os.path.expanduser(root)
        for match in [pattern] if os.path.exists(pattern) else glob.glob(pattern, recursive=True, include_hidden=True):
            top = os.path.realpath(match)
            if not (os.path.isdir(top) or match == pattern or is_transcript(top)):
                continue
            for path in _walk(top, visited, warn) if os.path.isdir(top) else [top]:
                try:
                    status = os.stat(path)
                except OSError:  # deleted since it was listed, or a dangling link
                    continue
                if stat.S_ISREG(status.st_mode):
                    found[path] = Source(path, status.st_size, last_changed(path, status))
    # Codex unpacks a rollout to resume it, so the plain one is the newer.
    return [source for path, source in found.items() if not (path.endswith(".zst") and path[:-4] in found)]


def _walk(top: str, visited: set[str], warn: Warn) -> Iterator[str]:
    folders = [top]
    while folders:
        folder = folders.pop()
        if folder in visited:
            continue
        visited.add(folder)
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if not entry.is_dir():
                        if is_transcript(entry.path):
                            yield entry.path
                    elif entry.name not in _SKIPPED_FOLDERS:
                        folders.append(os.path.realpath(entry.path) if entry.is_symlink() else entry.path)
        except FileNotFoundError:
            continue
        except OSError as error:
            warn(f"{folder}: {error.strerror}; its transcripts were not read")


def nameless(path: str) -> bytes:
    """A hash to store in place of a forgotten session's transcript path, which often spells out its project."""
    from hippo.text.digests import digest

    return digest(ascii(path)).encode()


def to_read(sources: Iterable[Source], archive: Archive) -> list[Source]:
    """The files that have changed, and those last read by an older version of the readers."""
    known = {row[0]: row[1:] for row in archive.db.execute("SELECT path, size, mtime, offset, readers FROM sources")}
    result = []
    for source in sources:
        row = known.get(os.fsencode(source.path)) or known.get(nameless(source.path))
        size, mtime, offset, readers = row or (0, source.mtime, 0, READERS_VERSION)
        changed = (size, mtime) != (source.size, source.mtime)
        if readers < READERS_VERSION:
            result.append(source._replace(changed=changed, outdated=True))
        elif changed:
            result.append(source._replace(offset=offset, grew=size != source.size))
    return result


def outdated_elsewhere(sources: Iterable[Source], archive: Archive) -> list[Source]:
    """The unchanged files outside the roots that `hippo ingest PATH` once read, with an older reader."""
    rows = archive.db.execute("SELECT path, size, mtime FROM sources WHERE readers < ?", (READERS_VERSION,))
    found = {source.path for source in sources}
    others = [Source(os.fsdecode(path), size, mtime) for path, size, mtime in rows if os.fsdecode(path) not in found]
    return [source for source in others if fingerprint(source.path) == [source.size, source.mtime]]


def bookmark_of(archive: Archive, path: str) -> "Bookmark | None":
    return next(
        (bookmark for _, bookmark in _select(archive, "path IN (?, ?)", os.fsencode(path), nameless(path))), None
    )


def all_bookmarks(archive: Archive) -> dict[str, "Bookmark"]:
    return dict(_select(archive, "1"))


def skipped_by_file(archive: Archive) -> dict[str, Counter[str]]:
    """What could not be read, and why, for each file that has any such thing."""
    found = _select(archive, "skipped != '{}'")
    return {path: bookmark.skipped for path, bookmark in found if bookmark.skipped and os.path.isabs(path)}


def _select(archive: Archive, where: str, *values: object) -> Iterator[tuple[str, "Bookmark"]]:
    sql = f"SELECT path, offset, digest, state, skipped FROM sources WHERE {where} ORDER BY path"
    for path, *row in archive.db.execute(sql, values).fetchall():
        yield os.fsdecode(path), _parse(*row)


def _parse(offset: int, digest: int, state: str, skipped: str) -> "Bookmark":
    """A bookmark from its row. A damaged one is blank, which costs only a second reading of its file."""
    import msgspec

    from hippo.agents.transcripts import Bookmark

    try:
        fields = (offset, digest, json.loads(state), json.loads(skipped))
        offset, digest, reader, counts = msgspec.convert(fields, tuple[int, int, dict[str, Any], dict[str, int]])
    except (ValueError, TypeError, msgspec.ValidationError):
        return Bookmark(0, 0, {}, Counter())
    return Bookmark(offset, digest, reader, Counter(counts))
