"""From files into the archive. Turns commit together with their file's offset, so a kill loses and doubles nothing."""

import json
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import IO, Any

from hippo.agents.reader import Forgotten, Item, SessionMark, Title
from hippo.agents.table import Transcript
from hippo.agents.turn import MAX_TURN_CHARS, Turn
from hippo.agents.wrappers import HIPPO_TAG, cut, without_colour
from hippo.history.ingest.sources import Source
from hippo.history.store.archive import Archive
from hippo.history.store.archiver import Archiver
from hippo.home import Home
from hippo.projects import is_excluded, project_of
from hippo.text.redact import Redactor

BATCH_CHARS = 4_000_000
_SAMPLE = 4096
_SECRET_MARGIN = 100_000  # redacted along with what is kept, so that the cap never leaves half a secret


class Intake:
    def __init__(self, home: Home, archive: Archive, committed: Callable[[list[Turn]], None]) -> None:
        self.added = 0
        self.excluded = 0
        self.skipped: dict[str, Counter[str]] = {}
        self._home = home
        self._db = archive.db
        self._archiver = Archiver(archive)
        self._redactor = Redactor(home.config.redact)
        self._committed = committed
        self._batch: list[Turn] = []
        self._batch_chars = 0
        self._titles: list[Title] = []
        self._early_titles: list[Title] = []  # of sessions in files that are still to be read
        self._project_of = cache(project_of)
        self._is_excluded = cache(partial(is_excluded, home.config.exclude))

    def read(self, source: Source, *, afresh: bool, max_bytes: int | None = None) -> Iterator[int]:
        """Archive a file's new turns, yielding the bytes done. With `max_bytes`, the rest waits for a later ingest."""
        with open(source.path, "rb", buffering=1 << 20) as file:
            status = os.fstat(file.fileno())
            offset, state, skipped = (0, {}, Counter[str]()) if afresh else self._resume(source, file)
            before = skipped.copy()
            transcript = Transcript(source.path, file, offset, state, skipped)
            self._archiver.begin()
            size = status.st_size
            for items in transcript:
                for item in items:
                    self._take(item, state)
                done = transcript.lines.offset - offset
                if max_bytes is not None and done > max_bytes and transcript.lines.resumable and "turns" in state:
                    size = -1
                    break
                if self._batch_chars >= BATCH_CHARS:
                    self._save(source.path, file, transcript, -1, 0)
                    self.commit()
                    self._archiver.begin()
                    yield min(done, source.unread)
            if not state.get("format") and transcript.lines.offset:
                skipped["not a transcript in a known format"] = 1
            self._save(source.path, file, transcript, size, status.st_mtime_ns)
            if news := skipped - before:
                self.skipped[source.path] = news

    def commit(self) -> None:
        self._archiver.commit()
        batch, self._batch, self._batch_chars = self._batch, [], 0
        self.added += len(batch)
        self._committed(batch)

    def finish(self) -> None:
        self._archiver.begin()
        for title in self._early_titles:
            self._set_title(title)
        self.commit()

    def _set_title(self, title: Title) -> bool:
        return self._archiver.set_title(self._clean(title.text)[:300] or None, title.rank, title.session, title.leaf)

    def _resume(self, source: Source, file: IO[bytes]) -> tuple[int, dict[str, Any], Counter[str]]:
        """Where reading stopped, unless the file has been rewritten since. Turns read twice are known as copies."""
        sql = "SELECT size, offset, digest, state, skipped FROM sources WHERE path = ?"
        if row := self._db.execute(sql, (os.fsencode(source.path),)).fetchone():
            size, offset, digest, state, skipped = row
            if offset and size != source.size and offset <= source.size and _digest(file, offset) == digest:
                return offset, json.loads(state), Counter(json.loads(skipped))
        return 0, {}, Counter()

    def _save(self, path: str, file: IO[bytes], transcript: Transcript, size: int, mtime: int) -> None:
        self._early_titles += [title for title in self._titles if not self._set_title(title) and title.leaf]
        self._titles.clear()
        # Titles can come before their session exists, so a file is read from its start until it has a turn.
        offset = transcript.lines.offset if transcript.lines.resumable and "turns" in transcript.state else 0
        state, skipped = json.dumps(transcript.state if offset else {}), json.dumps(+transcript.skipped)
        row = (os.fsencode(path), size, mtime, offset, _digest(file, offset), state, skipped)
        self._db.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def _take(self, item: Item, state: dict[str, Any]) -> None:
        if isinstance(item, Turn):
            state["turns"] = True
            self._take_turn(item)
        elif isinstance(item, Forgotten):
            self._archiver.add_aliases(item.identities, None)
        elif isinstance(item, SessionMark):
            self._archiver.restore_session(item.session, item.agent, item.next_ordinal, forgotten=item.forgotten)
        elif item.session not in state.get("excluded", ()):
            self._titles.append(item)
        if isinstance(item, Turn) and self._is_excluded(item.cwd, item.project):
            state["excluded"] = sorted({*state.get("excluded", ()), item.session})

    def _take_turn(self, turn: Turn) -> None:
        turn.project = self._home.project or turn.project or self._project_of(turn.cwd)
        if self._is_excluded(turn.cwd, turn.project):
            self.excluded += 1
            return
        if not self._archiver.is_new(turn):
            return
        said, turn.text = turn.text, self._clean(turn.text)
        if said and not turn.text and turn.role == "user":
            return  # nothing but hippo's own injected text
        if turn.maybe_from and (original := self._archiver.original_of(turn)):
            self._archiver.add_aliases((turn.identity, *turn.aliases), original.id)
            return
        self._archiver.add(turn)
        self._batch.append(turn)
        self._batch_chars += len(turn.text) + 200

    def _clean(self, text: str) -> str:
        text = cut(without_colour(text[: MAX_TURN_CHARS + _SECRET_MARGIN]), HIPPO_TAG)
        return self._redactor.redact(text)[:MAX_TURN_CHARS]


def _digest(file: IO[bytes], offset: int) -> int:
    """A checksum of the first and last bytes before an offset."""
    size = min(offset, _SAMPLE)
    return zlib.crc32(os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size))
