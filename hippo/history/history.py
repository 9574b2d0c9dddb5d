"""`History`, through which other packages reach past conversations.

Each method hands its work to the module that does it, which is imported only then, so that a search starts fast.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hippo.agents.turn import Turn
from hippo.history.filters import Filters, Work
from hippo.history.ingest.project_sessions import configured_roots
from hippo.history.ingest.run import Backlog, Ingested, backlog, read_new_turns
from hippo.history.ingest.sources import all_bookmarks, find_sources
from hippo.history.open_indexes import OpenIndexes
from hippo.history.recall.hit import Recalled
from hippo.history.store.archive import Archive, Session
from hippo.history.store.opening import Unready, open_archive
from hippo.history.store.queries import Selection
from hippo.history.store.screen import Screen
from hippo.history.store.word_index import IndexFault, indexed_through
from hippo.settings.home import Home
from hippo.system.errors import HippoError, Progress, no_progress
from hippo.system.files import locked
from hippo.text.phrases import unquote
from hippo.text.words import MAX_QUERY_CHARS, Styled, unstyled, well_formed

if TYPE_CHECKING:
    from hippo.history.forgetting import ForgetPlan, Target
    from hippo.history.guard_replay import GuardedCall
    from hippo.history.ingest.sources import Source
    from hippo.history.projects.adoption import Orphan
    from hippo.history.projects.identity import ProjectFolder
    from hippo.history.projects.listing import Project
    from hippo.history.recall.stored_vectors import StoredVectors
    from hippo.history.redacting import Unredacted
    from hippo.history.sessions import Listed, Reading
    from hippo.history.store.word_search import WordSearch
    from hippo.history.sync_records import TurnExchange
    from hippo.history.work.digest import Digest
    from hippo.history.work.fixes import Fix
    from hippo.history.work.recap import Recap
    from hippo.history.work.recurring import Replayed
    from hippo.history.work.retries import Cure
    from hippo.notes.guards import Guard
    from hippo.redact.markers import Markers
    from hippo.settings.config import Workspace

DEFAULT_LIMIT = 20
MAX_LIMIT = 10_000
CATCH_UP_BYTES = 8 << 20
_NO_FILTERS = Filters()


@contextmanager
def open_history(
    home: Home, *, fresh: bool = True, only_project: str | None = None, wait: bool = True
) -> Iterator[History]:
    """Open a home's history. With `fresh`, the turns written since the last ingest are archived first, if few.

    With `only_project`, no query sees a turn of any other project. Without `wait`, which is for hooks, `Unready`
    is raised in place of waiting for a lock or repairing anything.
    """
    home.create()
    try:
        with open_archive(home.archive, home.config.exclude, wait=wait) as archive:
            history = History(home, archive, wait=wait)
            if fresh:
                history.catch_up()
            if not archive.follows(home.markers):
                from hippo.redact.markers import load_markers

                if not wait and home.markers.exists():
                    raise Unready(f"{home.markers} has yet to be applied")
                load_markers(home.markers)  # raises if the file is damaged, so forgotten turns are never shown
            archive.only_project = only_project
            archive.guard(home)
            yield history
    except IndexFault as fault:
        raise HippoError(f"{home.words}: {fault}; check the disk's free space, then run `hippo ingest`") from fault


class History:
    """All that can be done with the archive and its indexes."""

    def __init__(self, home: Home, archive: Archive, *, wait: bool = True) -> None:
        self.home = home
        self._archive = archive
        self._indexes = OpenIndexes(home, archive, wait=wait)

    # Taking turns in

    def ingest(
        self,
        roots: Sequence[str] = (),
        *,
        full: bool = False,
        wait: bool = True,
        max_bytes: int | None = None,
        progress: Progress = no_progress,
    ) -> Ingested:
        """Archive and index what is new under the roots, by default the configured ones. `encode` adds vectors."""
        self._indexes.close()
        with locked(self.home.ingest_lock, wait=wait) as lock, self._archive.as_stored(), self._archive.explained():
            if not lock:
                return Ingested(busy=True)
            return read_new_turns(
                self.home, self._archive, lock, roots=roots, full=full, max_bytes=max_bytes, progress=progress
            )

    def transcripts(self) -> list[str]:
        """The files under the configured roots."""
        roots = configured_roots(self.home, self._archive.places.working_folders())
        return [source.path for source in find_sources(roots, self.home.warn)]

    def transcripts_read(self) -> list[str]:
        """The files that turns were archived from. Some may be gone."""
        return [path for path in all_bookmarks(self._archive) if os.path.isabs(path)]

    def screen(self, *, wait: bool = True, max_chars: int | None = None, progress: Progress = no_progress) -> int:
        """Note which stored turns need redacting when read, so the rest can skip it. Returns how many need it."""
        with locked(self.home.ingest_lock, wait=wait) as lock, self._archive.as_stored():
            screen = Screen(self._archive.db, self.home)
            if lock and max(screen.through, 0) < self.last_id:
                from hippo.history.redacting import screen_turns

                progress("Checking earlier turns for secrets", 0, 0)
                screen_turns(self._archive, screen, max_chars)
            return screen.count()

    def encode(self, *, wait: bool = True, deadline: float | None = None, progress: Progress = no_progress) -> int:
        """Make the vectors that are missing, until `time.monotonic()` passes the deadline. Returns how many."""
        from hippo.history.store.vector_state import load_state

        self._indexes.close()
        with locked(self.home.vectors_lock, wait=wait) as lock, self._archive.as_stored():
            if not (lock and self.home.models.encoder_id and self.last_id):
                return 0
            state = load_state(self.home.vectors, self._archive, self.home.models.encoder_id)
            if state and state.is_current(self._archive):
                return 0
            from hippo.history.store.vectors import encode_missing  # loads numpy

            try:
                return encode_missing(self.home, self._archive, state, deadline, progress)
            except OSError as error:
                error.filename = error.filename or str(self.home.vectors)  # a full disk names no file
                raise

    def catch_up(self) -> None:
        """Run a short ingest that waits for no other. If it fails, that is only a warning."""
        try:
            result = self.ingest(wait=False, max_bytes=CATCH_UP_BYTES)
        except (HippoError, OSError) as error:
            self.home.warn(f"the newest turns could not be read: {error}")
            self._indexes.ingest_failed = True
            return
        if result.busy:
            self.home.warn("an ingest is running, so the turns that it is reading may be missing")
        elif result.unread_bytes > 0:
            self.home.warn(f"{result.unread_bytes / 1e6:,.0f} MB of history are not read yet; run `hippo ingest`")

    # Searching

    def recall(
        self, query: str, *, limit: int = DEFAULT_LIMIT, filters: Filters = _NO_FILTERS, words: bool = False
    ) -> Recalled:
        """The best turns, one hit each. With `words`, or where some turn holds the query itself, no model is loaded."""
        from hippo.history.recall.search import find_hits
        from hippo.history.work.files_since import with_files_since

        if len(query) > MAX_QUERY_CHARS:
            raise HippoError(f"the query is longer than the limit of {MAX_QUERY_CHARS:,} characters; use a part of it")
        text = unquote(well_formed(query))
        if not text or not self.last_id:
            return Recalled(text, [], weak=True)
        meaning = (lambda: None) if words else (lambda: self._indexes.meaning)
        found = self._indexes.searching(
            lambda: find_hits(text, min(limit, MAX_LIMIT), filters, self._archive, self.words, meaning)
        )
        if found.weak or not found.hits:
            return found
        # Only the first hit: reading the files of more would slow every search noticeably.
        return found._replace(hits=[with_files_since(found.hits[0], self._archive), *found.hits[1:]])

    def recall_lines(
        self,
        query: str,
        *,
        limit: int,
        filters: Filters,
        words: bool = False,
        styled: Styled = unstyled,
        each: bool = False,
    ) -> list[str]:
        """The hits of `recall` as lines of text. Near duplicates are merged, unless `each` is set."""
        from hippo.history.recall.hit_text import hit_lines

        # Ask for more, so that enough remain once the hits of an exchange, and near duplicates, are merged.
        recalled = self.recall(query, limit=max(limit * 2, DEFAULT_LIMIT), filters=filters, words=words)
        return list(hit_lines(recalled, limit, self._archive, styled, each=each))

    @property
    def words(self) -> WordSearch:
        """The search by words, which returns passage keys."""
        return self._indexes.words

    @property
    def vectors(self) -> StoredVectors | None:
        """The search by stored vectors, which returns passage keys. None without an encoder."""
        return self._indexes.meaning

    def newest_first(self, keys: Iterable[int]) -> list[int]:
        """Passage keys in the order that breaks ties."""
        return self._archive.newest_first(list(keys))

    # Reading

    def select(self, filters: Filters) -> Selection:
        return Selection(self._archive, filters)

    def turn(self, session: str, ordinal: int) -> Turn | None:
        return self._archive.turn(session, ordinal)

    def turns(self, ids: Iterable[int]) -> dict[int, Turn]:
        return self._archive.turns(ids)

    def read(self, address: str, *, around: int, page: int) -> Reading:
        """Read a turn and its neighbours (`SESSION:ORDINAL`), or a page (`SESSION`). The id may be a prefix."""
        from hippo.history.sessions import read_session

        return read_session(self._archive, address, around=around, page=page)

    def session(self, prefix: str) -> Session:
        return self._archive.find_session(prefix)

    def sessions(self, filters: Filters, work: Work, limit: int = -1, *, subagents: bool = True) -> list[Listed]:
        """Sessions that hold a matching turn and did that work, the latest first."""
        from hippo.history.sessions import list_sessions

        return self._indexes.searching(
            lambda: list_sessions(filters, work, limit, subagents, self._archive, lambda: self.words)
        )

    def session_starts(self) -> dict[str, int]:
        """The time of each session's first turn."""
        return self._archive.session_starts()

    def calls_to_remember(self) -> list[Turn]:
        """The agents' calls to hippo that may have written a note, by MCP or in a shell."""
        calls = self._archive.select("t.own AND t.role = 'tool_call'")
        return [call for call in calls if "remember" in f"{call.tool} {call.text}"]

    def digest(self, address: str) -> Digest:
        from hippo.history.work.digest import digest_of

        return digest_of(self._archive, self.read(address, around=0, page=1).session)

    def recap(self, session: str, until: float = math.inf) -> Recap:
        from hippo.history.work.recap import recap_of

        return recap_of(self._archive, session, until)

    def fixes(self, error: str, *, limit: int, filters: Filters = _NO_FILTERS) -> list[Fix]:
        """Earlier failures like an error, the best first."""
        from hippo.history.work.fixes import find_fixes

        if not error.strip():
            raise HippoError("no error was given; quote it, or pipe it in: `make test 2>&1 | hippo fix`")
        if not self.last_id:
            return []
        return self._indexes.searching(
            lambda: find_fixes(well_formed(error), limit, filters, self._archive, self.words)
        )

    def cure(self, command: str, result: Turn, project: str) -> Cure | None:
        """What got past the error in a command's result, in another of the project's conversations."""
        from hippo.history.work.cures import cure_for

        return self._indexes.searching(lambda: cure_for(command, result, Filters(project), self._archive, self.words))

    def failures(self, filters: Filters) -> list[Replayed]:
        """The commands that failed, in the order of time, each with the cure that was known by then."""
        from hippo.history.work.recurring import replay_failures

        if not self.last_id:
            return []
        return self._indexes.searching(lambda: list(replay_failures(filters, self._archive, self.words)))

    def replay_guards(self, guards: Sequence[Guard], workspace: Workspace) -> dict[str, list[GuardedCall]]:
        """By each guard's name, the shell calls of a workspace's project that it is about, the oldest first."""
        from hippo.history.guard_replay import replay_guards

        return replay_guards(self._archive, guards, self.home.project or workspace.project, str(workspace.checkout))

    def last_ordinals(self) -> dict[str, int]:
        """Each session's highest ordinal."""
        return self._archive.last_ordinals()

    def folders(self) -> set[str]:
        """Every folder and project that an archived turn names."""
        return self._archive.folders()

    # Taking turns out

    def export(self, sessions: Sequence[str] | None = None) -> Iterator[str]:
        """Lines of JSON, which an ingest reads back with the same addresses. Subagents come with their sessions."""
        from hippo.history.export import export_lines

        return export_lines(self._archive, sessions and sorted(self._archive.with_subagents(sessions)))

    def excerpt(self, turns: Sequence[Turn], home: Home) -> None:
        """Start another home's history with these turns, under the same addresses."""
        from hippo.history.excerpt import copy_vectors, excerpt_lines

        with open_history(home, fresh=False) as new:
            export = home.path / "excerpt.jsonl"
            with export.open("w", encoding="utf-8") as file:
                file.writelines(excerpt_lines(self._archive, turns))
            new.ingest([str(export)])
            export.unlink()
            copy_vectors(self.home, self._archive, turns, home, new._archive)
            new.encode()

    def markdown(self, session: str) -> Iterator[str]:
        from hippo.history.export import markdown_lines

        return markdown_lines(self._archive, session)

    def plan_forgetting(self, target: Target | Markers) -> ForgetPlan:
        from hippo.history.forgetting import plan_forgetting

        with self._archive.as_stored():
            return plan_forgetting(self.home, self._archive, target)

    def forget(self, plan: ForgetPlan) -> ForgetPlan:
        """Carry out a plan, brought up to date if the archive has changed since. Returns what was done."""
        from hippo.history.store.erasing import erase

        self._indexes.close()
        with locked(self.home.vectors_lock), locked(self.home.ingest_lock), self._archive.as_stored():
            return erase(self.home, self._archive, plan)

    def markers(self) -> Markers:
        """All that this machine knows to be forgotten."""
        from hippo.history.forgetting import known_markers

        with self._archive.as_stored():
            return known_markers(self.home, self._archive)

    def unredacted(self) -> Unredacted:
        """The stored text that today's redaction would change."""
        from hippo.history.redacting import find_unredacted

        with locked(self.home.ingest_lock), self._archive.as_stored():
            return find_unredacted(self._archive, Screen(self._archive.db, self.home))

    def redact(self) -> Unredacted:
        """Rewrite that text for good. Returns what was rewritten."""
        from hippo.history.store.erasing import erase_secrets

        self._indexes.close()
        with locked(self.home.vectors_lock), locked(self.home.ingest_lock), self._archive.as_stored():
            return erase_secrets(self.home, self._archive)

    def exchange(self, progress: Progress = no_progress) -> TurnExchange:
        """The object through which `sync` reads and adds turns."""
        from hippo.history.sync_records import TurnExchange

        self._indexes.close()
        return TurnExchange(self.home, self._archive, progress)

    # Projects

    def projects(self) -> list[Project]:
        from hippo.history.projects.listing import list_projects

        with self._archive.as_stored():  # excluded projects are listed too, so that the user can forget them
            return list_projects(self._archive)

    def orphans(self, project: str, named: Sequence[str] = ()) -> list[Orphan]:
        """The vanished folders that seem to be this project's, or else the named ones, each with its evidence."""
        from hippo.history.projects.adoption import find_orphans

        with self._archive.as_stored():  # so that an excluded folder is reported as excluded, not as unknown
            return find_orphans(self._archive, project, named)

    def adoption_hint(self, project: str) -> str:
        """A sentence that says what there is to adopt, or nothing."""
        from hippo.history.projects.adoption import adoption_hint

        return adoption_hint(self._archive, project)

    def adopted_by(self, project: str, named: Sequence[str] = ()) -> list[ProjectFolder]:
        from hippo.history.projects.adoption import adopted_by

        with self._archive.as_stored():
            return adopted_by(self._archive, project, named)

    def adopt(self, folders: Iterable[ProjectFolder], project: str | None) -> None:
        """Make the folders part of a project, or with no project, let them stand alone again."""
        with locked(self.home.ingest_lock):
            self._archive.places.adopt(folders, project)

    def file_under(self, project: str) -> None:
        """Make every turn this project's. It is for a copy whose turns are all of one project."""
        with locked(self.home.ingest_lock):
            self._archive.places.file_under(project)

    # Status

    def batch_of(self, turn_id: int) -> str:
        """The name of the batch that stored a turn. Keep it with the id: if it changes, the id has been reused."""
        return self._archive.batch_of(turn_id)

    @property
    def last_id(self) -> int:
        """The id of the latest turn ever archived; 0 if there has been none."""
        return self._archive.last_id

    @property
    def last_searchable_id(self) -> int:
        return indexed_through(self.home.words, self._archive) or 0

    @property
    def turn_count(self) -> int:
        return self._archive.turn_count

    def count_excluded(self, turn_ids: Sequence[int] | None = None) -> int:
        """How many of these archived turns, or of all, `exclude` hides."""
        return self._archive.count_hidden(turn_ids)

    def damage(self) -> str | None:
        """What is wrong with the archive's file, if anything."""
        return self._archive.damage()

    def backlog(self, sources: list[Source]) -> Backlog:
        return backlog(self.home, self._archive, sources)
