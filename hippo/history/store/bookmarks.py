"""Where reading stopped in each transcript. A bookmark that is damaged costs only a second reading of its file."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from hippo.agents.transcripts import Bookmark
from hippo.history.ingest.sources import nameless
from hippo.history.store.archive import Archive


def bookmark_of(archive: Archive, path: str) -> Bookmark | None:
    return next(
        (bookmark for _, bookmark in _select(archive, "path IN (?, ?)", os.fsencode(path), nameless(path))), None
    )


def all_bookmarks(archive: Archive) -> dict[str, Bookmark]:
    return dict(_select(archive, "1"))


def skipped_by_file(archive: Archive) -> dict[str, Counter[str]]:
    """What could not be read, and why, for each file that has any such thing."""
    found = _select(archive, "skipped != '{}'")
    return {path: bookmark.skipped for path, bookmark in found if bookmark.skipped and os.path.isabs(path)}


def _select(archive: Archive, where: str, *values: object) -> Iterator[tuple[str, Bookmark]]:
    sql = f"SELECT path, offset, digest, state, skipped FROM sources WHERE {where} ORDER BY path"
    for path, *row in archive.db.execute(sql, values).fetchall():
        yield os.fsdecode(path), _parse(*row)


def _parse(offset: int, digest: int, state: str, skipped: str) -> Bookmark:
    try:
        fields = (offset, digest, json.loads(state), json.loads(skipped))
        offset, digest, reader, counts = msgspec.convert(fields, tuple[int, int, dict[str, Any], dict[str, int]])
    except (ValueError, TypeError, msgspec.ValidationError):
        return Bookmark(0, 0, {}, Counter())
    return Bookmark(offset, digest, reader, Counter(counts))
