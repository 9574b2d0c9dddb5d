"""From files into the archive. Turns commit together with their file's offset, so a kill loses and doubles nothing."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from hippo.agents.reader import Forgotten, Item, SessionMark, Title
from hippo.agents.transcripts import Bookmark, open_transcript
from hippo.agents.turn import MAX_TURN_CHARS, Turn
from hippo.agents.wrappers import HIPPO_TAG, cut_closed, without_colour
from hippo.history.ingest.sources import Source
from hippo.history.store.archive import Archive
from hippo.history.store.archiver import Archiver
from hippo.home import Home
from hippo.projects import is_excluded, project_of
from hippo.text.redact import Redactor

BATCH_CHARS = 4_000_000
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
        status = os.stat(source.path)
        with open_transcript(source.path, None if afresh else self._bookmark(source)) as transcript:
            self._archiver.begin()
            size = status.st_size
            for items in transcript:
                for item in items:
                    self._take(item, transcript.state)
                if max_bytes is not None and transcript.done > max_bytes and transcript.can_pause:
                    size = -1
                    break
                if self._batch_chars >= BATCH_CHARS:
                    self._save(source.path, transcript.bookmark(), -1, 0)
                    self.commit()
                    self._archiver.begin()
                    yield min(transcript.done, source.unread)
            self._save(source.path, transcript.bookmark(), size, status.st_mtime_ns)
            if transcript.newly_skipped:
                self.skipped[source.path] = transcript.newly_skipped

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

    def _bookmark(self, source: Source) -> Bookmark | None:
        """Where reading stopped. A file that changed without growing was rewritten, so it has none."""
        sql = "SELECT offset, digest, state, skipped FROM sources WHERE path = ? AND size != ?"
        row = self._db.execute(sql, (os.fsencode(source.path), source.size)).fetchone()
        return Bookmark(row[0], row[1], json.loads(row[2]), Counter(json.loads(row[3]))) if row else None

    def _save(self, path: str, bookmark: Bookmark, size: int, mtime: int) -> None:
        self._early_titles += [title for title in self._titles if not self._set_title(title) and title.leaf]
        self._titles.clear()
        offset, digest, state, skipped = bookmark
        row = (os.fsencode(path), size, mtime, offset, digest, json.dumps(state), json.dumps(skipped))
        self._db.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def _take(self, item: Item, state: dict[str, Any]) -> None:
        if isinstance(item, Turn):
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
        text = cut_closed(without_colour(text[: MAX_TURN_CHARS + _SECRET_MARGIN]), HIPPO_TAG)
        return self._redactor.redact(text)[:MAX_TURN_CHARS]
