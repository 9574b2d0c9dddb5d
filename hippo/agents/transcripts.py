"""One file of history, read on from a bookmark by whichever reader its content calls for."""

import os
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any, NamedTuple

from hippo.agents.export import EXPORT
from hippo.agents.fields import Record, label
from hippo.agents.lines import Lines
from hippo.agents.reader import Item, Reader
from hippo.agents.table import AGENTS, agent_named
from hippo.agents.turn import Turn

_SAMPLE = 4096
_MAX_UNCLAIMED = 1000


class Bookmark(NamedTuple):
    """Where reading stopped. The archive keeps it, and only readers look inside."""

    offset: int  # 0 where the file must be read from its start
    digest: int
    state: dict[str, Any]
    skipped: Counter[str]


@contextmanager
def open_transcript(path: str, bookmark: Bookmark | None = None) -> Iterator["Transcript"]:
    with open(path, "rb", buffering=1 << 20) as file:
        # A file that was rewritten is read again, and the turns that were read before are known as copies.
        if not (bookmark and bookmark.offset and _digest(file, bookmark.offset) == bookmark.digest):
            bookmark = Bookmark(0, 0, {}, Counter())
        yield Transcript(path, file, bookmark)


class Transcript:
    """Yields the items of each line in turn. A bookmark can be taken between any two."""

    def __init__(self, path: str, file: IO[bytes], start: Bookmark) -> None:
        self.state, self.skipped = start.state, start.skipped.copy()
        self._path, self._file, self._start = path, file, start
        self._lines = Lines(file, start.offset, self.skipped, document=path.lower().endswith(".json"))
        self._unclaimed: list[str] = []

    @property
    def done(self) -> int:
        """The bytes read since the start."""
        return self._lines.offset - self._start.offset

    @property
    def can_pause(self) -> bool:
        # Titles can come before their session exists, so a file is read from its start until it has a turn.
        return self._lines.resumable and "turns" in self.state

    @property
    def newly_skipped(self) -> Counter[str]:
        return self.skipped - self._start.skipped

    def bookmark(self) -> Bookmark:
        if not self.can_pause:
            return Bookmark(0, 0, {}, +self.skipped)
        return Bookmark(self._lines.offset, _digest(self._file, self._lines.offset), self.state, +self.skipped)

    def __iter__(self) -> Iterator[list[Item]]:
        reader = self._reader()
        for records in self._lines:
            items: list[Item] = []
            while records:  # emptied on the way, so that a huge record is let go before the next is read
                if reader := reader or self._recognise(records[0]):
                    items += reader.read(records[0])
                del records[0]
            if "turns" not in self.state and any(isinstance(item, Turn) for item in items):
                self.state["turns"] = True
            yield items
        if not reader and self._lines.offset:
            self.skipped["not a transcript in a known format"] = 1

    def _recognise(self, record: Record) -> Reader | None:
        """Files open with bookkeeping, some of it unknown, so the first record that is known decides."""
        agents = chain([EXPORT], map(agent_named, AGENTS))
        self.state["format"] = next((agent.name for agent in agents if agent.reader.recognises(record)), None)
        if reader := self._reader():
            for kind in self._unclaimed:
                reader.unknown("record", kind)
        elif "type" in record and len(self._unclaimed) < _MAX_UNCLAIMED:
            self._unclaimed.append(label(record["type"]))
        return reader

    def _reader(self) -> Reader | None:
        if not (name := self.state.get("format")):
            return None
        agent = EXPORT if name == EXPORT.name else agent_named(name)
        self._lines.keys = agent.reader.keys
        modified = max(1, os.fstat(self._file.fileno()).st_mtime_ns // 1_000_000)
        return agent.reader(agent, self._path, modified, self.state, self.skipped)


def _digest(file: IO[bytes], offset: int) -> int:
    """A checksum of the first and last bytes before an offset."""
    size = min(offset, _SAMPLE)
    return zlib.crc32(os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size))
