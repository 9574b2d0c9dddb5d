"""Reading one history file from where the last read stopped. The file's content decides which reader is used."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any, NamedTuple

from hippo.agents.agent import Agent
from hippo.agents.export import EXPORT
from hippo.agents.fields import Record, label
from hippo.agents.lines import Lines, holds_words
from hippo.agents.reader import Item, Reader
from hippo.agents.table import AGENTS, agent_named
from hippo.agents.turn import Turn
from hippo.agents.wrappers import cut

Folders = Callable[[], Iterable[str]]

_SQLITE = b"SQLite format 3\0"
_UNKNOWN = "not a transcript in a known format"
# Plugins that serve several agents wrap their orders in these tags, and send them as the person's message.
_PLUGIN_TAGS = ("EXTREMELY_IMPORTANT", "EXTREMELY-IMPORTANT", "beads-context", "beads-guidance", "ultrawork-mode")
_SAMPLE = 4096
_MAX_UNCLAIMED = 1000


class Bookmark(NamedTuple):
    """Where reading stopped. The archive keeps it, and only readers look inside."""

    offset: int  # 0 where the file must be read from its start
    digest: int
    state: dict[str, Any]
    skipped: Counter[str]


@contextmanager
def open_transcript(path: str, bookmark: Bookmark | None = None, folders: Folders = tuple) -> Iterator["Transcript"]:
    """Open a file of history, to read on from a bookmark.

    `folders` gives the folders that hippo knows of, for agents that keep only a hash or a slug of a session's own.
    """
    start = Bookmark(0, 0, {}, Counter())
    with open(path, "rb", buffering=1 << 20) as file:
        if os.pread(file.fileno(), len(_SQLITE), 0) == _SQLITE:
            yield _DatabaseTranscript(path, file, bookmark or start, folders)
        # A file that was rewritten is read again, and the turns that were read before are known as copies.
        elif bookmark and bookmark.offset and _digest(file, bookmark.offset) == bookmark.digest:
            yield _JsonTranscript(path, file, bookmark, folders)
        else:
            yield _JsonTranscript(path, file, start, folders)


class Transcript:
    """Yields items, a few at a time. A bookmark can be taken between any two batches."""

    def __init__(self, path: str, file: IO[bytes], start: Bookmark, folders: Folders) -> None:
        self.state = start.state
        self.skipped = start.skipped.copy()
        self.done = 0  # about how many bytes have been read since the start
        self.can_pause = False  # whether a later reading would go on from a bookmark taken now
        self._path = path
        self._file = file
        self._start = start
        self._folders = folders

    @property
    def newly_skipped(self) -> Counter[str]:
        return self.skipped - self._start.skipped

    def bookmark(self) -> Bookmark:
        raise NotImplementedError

    def __iter__(self) -> Iterator[list[Item]]:
        raise NotImplementedError

    def _reader_for(self, agent: Agent, state: dict[str, Any]) -> Reader:
        modified = max(1, os.fstat(self._file.fileno()).st_mtime_ns // 1_000_000)
        reader = agent.reader(agent, self._path, modified, state, self.skipped)
        reader.known_folders = self._folders
        return reader


class _JsonTranscript(Transcript):
    """A file of JSON. Its bookmark is a byte offset, with a checksum of what came before."""

    _offset = 0

    def bookmark(self) -> Bookmark:
        if not self.can_pause:
            return Bookmark(0, 0, {}, +self.skipped)
        return Bookmark(self._offset, _digest(self._file, self._offset), self.state, +self.skipped)

    def __iter__(self) -> Iterator[list[Item]]:
        lines = Lines(self._file, self._start.offset, self.skipped, os.path.splitext(self._path)[1].lower())
        reader = self._reader(lines)
        unclaimed = list[object]()
        self._offset = self._start.offset
        self.can_pause = bool(self._start.offset)
        for records in lines:
            items: list[Item] = []
            while records:  # emptied on the way, so that a huge record is let go before the next is read
                if reader := reader or self._recognise(records[0], lines, unclaimed):
                    items += map(_without_plugins, reader.read(records[0]))
                del records[0]
            self._offset = lines.offset
            self.done = lines.offset - self._start.offset
            # Titles can come before their session exists, so a file is read from its start until it has a turn.
            if not self.can_pause and reader and reader.appends and lines.resumable:
                self.can_pause = any(isinstance(item, Turn) for item in items)
            yield items
        if reader:
            yield list(reader.ended())
        elif lines.offset:
            self.skipped[_UNKNOWN] = 1

    def _recognise(self, record: Record, lines: Lines, unclaimed: list[object]) -> Reader | None:
        """The reader that knows this record, if any. Files can open with unknown ones, which go into `unclaimed`."""
        agents = chain([EXPORT], map(agent_named, AGENTS))
        self.state["format"] = next((agent.name for agent in agents if agent.reader.recognises(record)), None)
        if reader := self._reader(lines):
            for kind in unclaimed:
                reader.unknown("record", kind)
        elif "type" in record and holds_words(record) and len(unclaimed) < _MAX_UNCLAIMED:
            unclaimed.append(label(record["type"]))
        return reader

    def _reader(self, lines: Lines) -> Reader | None:
        if not (name := self.state.get("format")):
            return None
        agent = EXPORT if name == EXPORT.name else agent_named(name)
        lines.keys = agent.reader.keys
        return self._reader_for(agent, self.state)


class _DatabaseTranscript(Transcript):
    """An agent's database. Its bookmark has a mark for each session, which changes when the session does."""

    def bookmark(self) -> Bookmark:
        return Bookmark(1, 0, self.state, +self.skipped)

    def __iter__(self) -> Iterator[list[Item]]:
        from hippo.agents.database import open_database

        self.can_pause = True
        with open_database(self._path) as database:
            agent = next((each for each in map(agent_named, AGENTS) if database.tables & {*each.reader.tables}), None)
            if not agent:
                self.skipped[_UNKNOWN] = 1
                return
            database.allow(agent.reader.tables)
            marks = self.state.setdefault("marks", {})
            for name, mark, items in self._reader_for(agent, {}).read_database(database, marks):
                yield from ([_without_plugins(item)] for item in items)
                marks[name] = mark
                self.done += sum(len(item.text) for item in items if isinstance(item, Turn))
                yield []


def _without_plugins(item: Item) -> Item:
    """Cut plugins' orders out of a prompt. Its identity is made by now, so one archived whole is still known."""
    if isinstance(item, Turn) and item.role == "user" and item.ordinal < 0 and "<" in item.text:
        item.text = cut(item.text, *_PLUGIN_TAGS)
    return item


def _digest(file: IO[bytes], offset: int) -> int:
    """A checksum of the first and last bytes before an offset."""
    size = min(offset, _SAMPLE)
    return zlib.crc32(os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size))
