"""The archive's side of `sync`: sending and receiving turns and titles, and removing forgotten text from them."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any, NamedTuple

from hippo.agents.export import EXPORT
from hippo.agents.reader import ExportedSession, ForgottenIdentities, Title
from hippo.agents.table import READERS_VERSION
from hippo.agents.turn import Turn, parent_of
from hippo.history.export import export_line, session_line, turn_line
from hippo.history.ingest.intake import Intake
from hippo.history.store.archive import IN_LIST, IN_SESSION, Archive
from hippo.history.store.archiver import NO_TITLE, branch_identity, mark_verified, title_identity
from hippo.history.store.screen import Screen
from hippo.history.store.word_index import indexing
from hippo.redact import MARK, VERSION
from hippo.redact.bans import BanFinder
from hippo.redact.markers import Markers
from hippo.settings.home import Home
from hippo.system.errors import Progress
from hippo.system.files import locked
from hippo.text.digests import digest

Fields = dict[str, Any]


class SyncRecord(NamedTuple):
    """One thing in a sync folder. For a turn or a title, the line is that of an export."""

    key: str  # records with the same key are duplicates
    line: str


def _record_of(line: str) -> SyncRecord:
    """The record for a line. A turn's key has a digest of its words, which machines may redact differently."""
    fields = _fields(line)
    if "identities" in fields:
        return SyncRecord(_turn_key(fields["identities"][0], fields["text"], fields["branch"]), line)
    return SyncRecord(digest(line), line)


def read_export_line(line: str, markers: Markers) -> SyncRecord | None:
    """The valid turn or title on a line of an export, or None. What the line forgets is added to `markers`."""
    for item in EXPORT.reader(EXPORT, "", 1, {}, Counter()).read(json.loads(line)):
        if isinstance(item, ForgottenIdentities):
            markers.identities.update(item.identities)
        elif isinstance(item, ExportedSession) and item.forgotten:
            markers.closed[item.session] = item.agent
        elif isinstance(item, Title) and item.rank == NO_TITLE:
            markers.untitled.add(item.session)
        elif isinstance(item, Turn) or (isinstance(item, Title) and item.text):
            return _record_of(f"{line}\n")
    return None


class Clearer:
    """Takes what is forgotten out of records. It needs no archive, so it also clears turns that this one lacks."""

    def __init__(self, markers: Markers) -> None:
        self._markers = markers
        self._bans = BanFinder(markers.bans)
        self.is_idle = markers == Markers()

    def cleared(self, records: Iterable[SyncRecord]) -> Iterator[SyncRecord]:
        if self.is_idle:
            yield from records
            return
        for record in records:
            fields = _fields(record.line)
            if not _is_turn(record):
                if not self._title_is_gone(fields["session"], fields["title"]):
                    yield record
            elif turn := self._turn(fields):
                yield record if turn == fields else _record_of(export_line("turn", **turn))

    def _title_is_gone(self, session: str, title: str) -> bool:
        markers = self._markers
        if session in markers.untitled or session in markers.closed or parent_of(session) in markers.closed:
            return True
        return title_identity(title) in markers.identities or self._bans.finds(title, [session])

    def _turn(self, fields: Fields) -> Fields | None:
        markers = self._markers
        family = (fields["session"], fields["parent"], parent_of(fields["session"]))
        if any(session in markers.closed for session in family):
            return None
        if not markers.identities.isdisjoint(map(bytes.fromhex, fields["identities"])):
            return None
        folders = (fields["cwd"], fields["project"])
        branch = fields["branch"]
        if branch_identity(branch) in markers.identities or self._bans.finds(branch, family, folders):
            branch = ""
        return {**fields, "branch": branch, "text": self._bans.blank(fields["text"], family, folders)}


class TurnExchange:
    """Takes turns and titles from a sync folder's records into the archive, and gives the archive's as records."""

    def __init__(self, home: Home, archive: Archive, progress: Progress) -> None:
        self.received = 0  # new turns
        self._home = home
        self._archive = archive
        self._progress = progress

    # Taking

    def admission_stamp(self) -> str:
        """A value that changes when records that were turned down may be taken now."""
        return digest(ascii([self._home.config.exclude, READERS_VERSION]))

    @contextmanager
    def receiving(self) -> Iterator[Callable[[list[SyncRecord]], list[SyncRecord]]]:
        """Yields a function that archives records, and returns the titles that it could not take yet."""
        archive = self._archive
        with locked(self._home.ingest_lock), archive.as_stored():
            with indexing(self._home.words, archive, self._progress) as indexer:
                intake = Intake(self._home, archive, indexer.add_and_commit)
                yield lambda records: self._receive(intake, records)
                intake.finish()
            mark_verified(archive)
        self.received += intake.added

    def _receive(self, intake: Intake, records: list[SyncRecord]) -> list[SyncRecord]:
        intake.receive(json.loads(record.line) for record in records if _is_turn(record))
        titles = [record for record in records if not _is_turn(record)]
        if titles:
            intake.commit()
        untaken = []
        for record in titles:
            fields = _fields(record.line)
            held = self._archive.value(f"SELECT count(*) FROM turns t WHERE {IN_SESSION}", fields["session"])
            if not held or held < fields["next_ordinal"]:  # it may retell turns that are excluded here
                untaken.append(record)
            elif self._is_better_title(fields):
                intake.receive([json.loads(record.line)])
        return untaken

    def _is_better_title(self, fields: Fields) -> bool:
        """Whether a title should replace the stored one. Of equal rank, an earlier or a redacted one does not."""
        sql = "SELECT title, title_rank, next_ordinal FROM sessions WHERE name = ?"
        title, rank, next_ordinal = self._archive.db.execute(sql, (fields["session"],)).fetchone()
        if not title or fields["title_rank"] != rank:
            return True
        return fields["next_ordinal"] >= next_ordinal and not re.search(MARK, fields["title"])

    # Giving

    def missing_from(self, keys: set[str]) -> Iterator[SyncRecord]:
        """The turns and titles that have none of these keys, less what is excluded, and redacted by today's rules."""
        archive = self._archive
        there = {_identity(key) for key in keys}
        rows = archive.db.execute("SELECT session, id, identity FROM turns")
        missing = sorted((session, turn_id) for session, turn_id, identity in rows if identity.hex() not in there)
        done = 0
        for _, group in groupby(missing, key=lambda row: row[0]):
            self._progress("Sending", done, len(missing))
            ids = [turn_id for _, turn_id in group]
            done += len(ids)
            for turn in archive.select(f"t.id {IN_LIST} ORDER BY t.ordinal", json.dumps(ids)):
                yield SyncRecord(_turn_key(turn.identity.hex(), turn.text, turn.branch), turn_line(archive, turn))
        sql = "SELECT id FROM sessions s WHERE title != '' AND EXISTS (SELECT 1 FROM turns WHERE session = s.id)"
        titles = (_record_of(session_line(archive, row)) for row in archive.column(sql))
        yield from (record for record in titles if record.key not in keys)

    def withholding_stamp(self) -> str:
        """A value that changes when `exclude` or redaction may keep back more of what was given before."""
        archive = self._archive
        unredacted = sorted(Screen(archive.db, self._home).unredacted)
        return digest(
            ascii([archive.hidden_places, self._home.config.redact, VERSION, unredacted, archive.forgettings])
        )

    def still_given(self, records: list[SyncRecord]) -> list[SyncRecord]:
        """The records, less those that this archive would now withhold, or would send with different text."""
        return [record for record in records if not self._withholds(record)]

    def _withholds(self, record: SyncRecord) -> bool:
        archive = self._archive
        if not _is_turn(record):
            fields = _fields(record.line)
            sql = f"""SELECT 1 FROM main.turns WHERE place {IN_LIST}
                AND session = (SELECT id FROM main.sessions WHERE name = ?)"""
            retells = archive.value(sql, json.dumps(archive.hidden_places), fields["session"])
            return bool(retells) or archive.label(fields["title"]) != fields["title"]
        identity = bytes.fromhex(_identity(record.key))
        if turn := next(archive.select("t.identity = ?", identity), None):
            return _turn_key(identity.hex(), turn.text, turn.branch) != record.key
        return bool(archive.value("SELECT 1 FROM main.turns WHERE identity = ?", identity))


def _turn_key(identity: str, text: str, branch: str) -> str:
    return f"{identity}:{digest(identity, text, branch)[:12]}"


def _identity(key: str) -> str:
    return key.partition(":")[0]


def _is_turn(record: SyncRecord) -> bool:
    return ":" in record.key


def _fields(line: str) -> Fields:
    fields: Fields = json.loads(line)["hippo"]
    return fields
