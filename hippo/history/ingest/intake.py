"""Archiving transcripts. Turns commit together with their file's offset, so a kill loses and doubles nothing."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import cache
from typing import Any

from hippo.agents.export import EXPORT
from hippo.agents.fields import Record, digest
from hippo.agents.lines import TOO_LITTLE_MEMORY
from hippo.agents.reader import ExportedSession, ForgottenIdentities, Item, Title
from hippo.agents.table import READERS_VERSION, is_database, last_changed
from hippo.agents.transcripts import Transcript, open_transcript
from hippo.agents.turn import Turn
from hippo.history.ingest.admission import Admission
from hippo.history.ingest.cleaning import Cleaner
from hippo.history.ingest.sources import Source, bookmark_of, nameless
from hippo.history.store.archive import Archive
from hippo.history.store.archiver import FORGOTTEN, NO_TITLE, Archiver
from hippo.redact import FORGOTTEN_MARK
from hippo.settings.home import Home

BATCH_CHARS = 4_000_000
_WHEREABOUTS = ("cwd", "branch", "remote", "repository")  # the keys of a reader's state that name a project


class Intake:
    """Archives the turns of one ingest. `committed` is called with each batch once that is stored."""

    def __init__(self, home: Home, archive: Archive, committed: Callable[[list[Turn]], None]) -> None:
        self.added = 0
        self.admission = Admission(home, archive)
        self.cleaner = Cleaner(home, archive)
        self.skipped: dict[str, Counter[str]] = {}
        self._home = home
        self._archive = archive
        self._db = archive.db
        self._archiver = Archiver(archive)
        self._committed = committed
        self._batch: list[Turn] = []
        self._batch_chars = 0
        self._titles: list[Title] = []
        self._early_titles: list[Title] = []  # of sessions in files that are still to be read
        self._rereading = Rereading(archive, self._archiver, self.cleaner.reread)
        self._branch = cache(self._clean_branch)
        self._has_corrected = False
        self._latest_session = ""

    def read(self, source: Source, *, afresh: bool, max_bytes: int | None = None) -> Iterator[int]:
        """Archive a file's new turns, yielding the bytes done. With `max_bytes`, the rest waits for a later ingest."""
        status = os.stat(source.path)
        changed_at = last_changed(source.path, status)
        saved = bookmark_of(self._archive, source.path)
        # A file that changed without growing was rewritten. A database's rows change in place.
        in_place = is_database(source.path)
        self._rereading.keeps_longer = in_place and not source.outdated
        from_start = afresh or source.outdated or not (source.grew or in_place)
        bookmark = None if from_start else saved
        with open_transcript(source.path, bookmark, lambda: self.admission.known_folders(self._batch)) as transcript:
            state = transcript.state
            if in_place or (saved and (afresh or source.outdated)):
                state["again"] = True
            if saved and not afresh and self._home.config.exclude and "excluded" in saved.state:
                state["excluded"] = saved.state["excluded"]
            self._rereading.next_file()
            self._archiver.begin()
            size = status.st_size
            for items in transcript:
                if items:  # about half of a transcript's records are bookkeeping
                    self._take(items, state)
                if max_bytes is not None and transcript.done > max_bytes and transcript.can_pause:
                    size = -1
                    break
                if self._batch_chars >= BATCH_CHARS:
                    self._save(source.path, transcript, size=-1, mtime=0)
                    self.commit()
                    self._archiver.begin()
                    yield min(transcript.done, source.unread)
            else:
                state.pop("again", None)
            self._save(source.path, transcript, size=size, mtime=changed_at)
            if transcript.newly_skipped:
                self.skipped[source.path] = transcript.newly_skipped

    def receive(self, records: Iterable[Record]) -> None:
        """Archive the records of an export that came by sync."""
        state: dict[str, Any] = {}
        reader = EXPORT.reader(EXPORT, "", 1, state, Counter())
        self._archiver.begin()
        for record in records:
            self._take(list(reader.read(record)), state)
        self._set_titles(state)
        if self._batch_chars >= BATCH_CHARS:
            self.commit()

    def commit(self) -> None:
        self.cleaner.before_storing(self._batch)
        self._archiver.commit()
        batch = self._batch
        self._batch = []
        self._batch_chars = 0
        self._committed(batch)

    def finish(self) -> None:
        """Set the titles that came before their sessions, and take out the secrets that were learnt late."""
        self._archiver.begin()
        for title in self._early_titles:
            self._set_title(title)
        self.commit()
        self._archiver.begin()
        for turn in self.cleaner.stored_too_soon():
            self._archiver.replace(turn)
            self._to_index(turn)
        self._archiver.write()
        self.cleaner.finish(all_new=not self._has_corrected)
        self.commit()

    def _set_titles(self, state: dict[str, Any]) -> None:
        self._titles += [Title("", NO_TITLE, session) for session in state.get("untitled", ())]
        self._early_titles += [title for title in self._titles if not self._set_title(title)]
        self._titles.clear()

    def _set_title(self, title: Title) -> bool:
        text = self.cleaner.title(title.text, title.session)
        rank = NO_TITLE if text is None else title.rank
        return self._archiver.set_title((text or "")[:300] or None, rank, title.session, title.leaf)

    def _save(self, path: str, transcript: Transcript, size: int, mtime: int) -> None:
        """Store a file's titles and its bookmark. A `size` of -1 says that the file is not read to its end."""
        self._set_titles(transcript.state)
        forgotten = transcript.state.get("forgotten") and not is_database(path)
        offset, checksum, state, skipped = transcript.bookmark()
        if "branch" in state:
            state = {
                **state,
                "branch": "" if "excluded" in state else self._branch(str(state["branch"]), self._latest_session),
            }
        if forgotten:
            state = {key: "" if key in _WHEREABOUTS else value for key, value in state.items()}
        keys = [nameless(path), os.fsencode(path)]
        # A line that did not fit in memory may fit next time, so such a file counts as read by no reader yet.
        readers = 0 if TOO_LITTLE_MEMORY in skipped else READERS_VERSION
        row = (size, mtime, offset, checksum, json.dumps(state), json.dumps(skipped), readers)
        self._db.execute("DELETE FROM sources WHERE path IN (?, ?)", keys)
        self._db.execute("INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (keys[0 if forgotten else 1], *row))

    def _take(self, items: list[Item], state: dict[str, Any]) -> None:
        """Archive the items that one record of a transcript gave. `state` is its reader's."""
        turns = [item for item in items if isinstance(item, Turn) and self._admits(item, state)]
        again = "again" in state and state.get("format") != EXPORT.name
        # A newer reader may find an extra turn in a record that was forgotten, and that turn must stay out too.
        forgotten = again and any(self._archiver.find(turn) == FORGOTTEN for turn in turns)
        for turn in turns:
            found = self._archiver.find(turn)
            if found and turn.editable and (edit := self._edit_of(turn, found)):
                turn = edit
                found = self._archiver.find(edit)
            if found is None and not forgotten:
                self._add(turn, again=again)
            elif not found:  # it was forgotten, so the title that a fork copied along with it goes too
                state["untitled"] = sorted({*state.get("untitled", ()), turn.session})
            elif again:
                self._correct(turn, found)
        for item in items:
            if isinstance(item, ForgottenIdentities):
                self._archiver.add_aliases(item.identities, None)
            elif isinstance(item, ExportedSession):
                self._archiver.restore_session(item.session, item.agent, item.next_ordinal, forgotten=item.forgotten)
            elif isinstance(item, Title) and item.session not in state.get("excluded", ()):
                self._titles.append(item)

    def _edit_of(self, turn: Turn, turn_id: int) -> Turn | None:
        """A turn for a prompt's new wording, if the person has edited it since it was archived. The old one stays."""
        stored = self._archive.turns([turn_id]).get(turn_id)
        if not stored or stored.session != turn.session or turn.text == stored.text:
            return None
        edit = copy(turn)
        edit.identity = digest(turn.identity.hex(), *turn.text.split())
        edit.aliases = ()
        edit.maybe_from = turn.session  # another file of this chat may have brought the new wording already
        if self._archiver.find(edit) is not None:
            return edit
        words = self.cleaner.reread(copy(turn), stored.text).split()
        # A newer reader may cut more out of the same prompt, and a lifted ban brings words back. Neither is an edit.
        was_cut = not self._rereading.keeps_longer and {*words} < {*stored.text.split()}
        is_same = words == stored.text.split() or was_cut or FORGOTTEN_MARK in stored.text
        return edit if words and not is_same else None

    def _admits(self, turn: Turn, state: dict[str, Any]) -> bool:
        """Whether a turn gets past `exclude`. One of a forgotten session does, so that its identity is recorded."""
        if self._archiver.is_forgotten_session(turn.session):
            state["forgotten"] = True
            return True
        state.pop("forgotten", None)
        self._latest_session = turn.session
        if turn.role == "tool_call":
            self.cleaner.note_call(turn)
        return self.admission.admits(turn, state)

    def _add(self, turn: Turn, *, again: bool) -> None:
        self.cleaner.clean(turn)
        if turn.role == "user" and not turn.text and turn.ordinal < 0:
            return  # cleaning left nothing that the user typed
        if turn.maybe_from and (original := self._archiver.original_of(turn)):
            self._archiver.add_aliases((turn.identity, *turn.aliases), original.id)
            return
        turn.branch = self._branch(turn.branch, turn.session)
        self._archiver.add(turn)
        self.added += 1
        self._to_index(turn)
        if again:
            self._rereading.added(turn)

    def _correct(self, turn: Turn, turn_id: int) -> None:
        if corrected := self._rereading.met(turn, turn_id):
            self._has_corrected = True
            self._to_index(corrected)

    def _to_index(self, turn: Turn) -> None:
        self._batch.append(turn)
        self._batch_chars += len(turn.text) + 200

    def _clean_branch(self, branch: str, session: str) -> str:
        cleaned = self.cleaner.label(branch, session) or ""
        return "" if self._archiver.is_forgotten_branch(cleaned) else cleaned


class Rereading:
    """Reads archived turns again: corrects those that read differently now, and puts missed ones in their place."""

    def __init__(self, archive: Archive, archiver: Archiver, reread: Callable[[Turn, str], str]) -> None:
        self._archive = archive
        self._archiver = archiver
        self._reread = reread
        self._last_id = archive.last_id
        self.keeps_longer = False  # an agent may prune its own copy of a turn, which must not shorten the archive's
        self._met: set[int] = set()  # if two files disagree about a turn, the first wins, as in a first ingest
        self._reached: dict[str, float] = {}  # by session, the furthest position met in this file
        self._unplaced: dict[str, list[Turn]] = {}

    def next_file(self) -> None:
        self._reached.clear()
        self._unplaced.clear()

    def added(self, turn: Turn) -> None:
        """Note a turn that was missed before. It stays last in its session, unless an archived turn follows it."""
        self._unplaced.setdefault(turn.session, []).append(turn)

    def met(self, turn: Turn, turn_id: int) -> Turn | None:
        """Given a turn as it reads now and its archived id, returns the corrected turn if there is one."""
        stored = self._archive.turns([turn_id]).get(turn_id) if turn_id <= self._last_id else None
        if stored is None or stored.session != turn.session:
            return None
        self._archiver.note_parent(turn)
        if stored.position > self._reached.get(turn.session, -1):  # else the file repeats an earlier turn
            self._reached[turn.session] = stored.position
            if missed := self._unplaced.pop(turn.session, None):
                self._archiver.move_before(missed, stored)
        if stored.identity != turn.identity or turn_id in self._met:
            return None
        self._met.add(turn_id)
        text = self._reread(turn, stored.text)
        keeps_longer = self.keeps_longer or turn.is_preview
        if (keeps_longer and len(text) < len(stored.text)) or not _correct(stored, turn, text):
            return None
        self._archiver.replace(stored)
        return stored


def _correct(stored: Turn, read: Turn, text: str) -> bool:
    """Bring a stored turn in line with a new reading of it. Returns whether anything changed."""
    before = vars(stored).copy()
    if read.role == "user" and not text:
        # The user typed none of it. Marking it as hippo's own output keeps its address but hides it from searches.
        if stored.text:
            stored.role = "tool_result"
            stored.own = True
        return vars(stored) != before
    stored.text = text or stored.text
    stored.role = read.role
    stored.tool = read.tool
    stored.call_id = read.call_id
    stored.is_error = read.is_error
    stored.own = read.own
    return vars(stored) != before
