"""The record of what each session asked, touched and was given: `.hippo/sessions/<id>.json`."""

import json
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hippo.agents.table import spellings
from hippo.agents.turn import SUBAGENT
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError, Warn, ignore_warning
from hippo.system.files import locked, write_atomic
from hippo.system.light import dataclass, field, fields_of, replace
from hippo.system.projects import WORKSPACE_FILE, is_worktree_of, main_checkout, nearest
from hippo.system.state import Damaged, read_state
from hippo.system.times import DAY, iso

if TYPE_CHECKING:
    from hippo.redact.forgotten import Forgotten

VERSION = 1
START, PROMPT, FILES = "start", "prompt", "files"
MAX_PROMPT_CHARS = 2000
MAX_EVENTS = 400
KEPT_DAYS = 90
_FOLDER = "sessions"
_CUT = "…"
_PAUSE_SECONDS = 0.01
_SECRET_MARGIN = 20_000  # redacted along with what is kept, so that the cut never leaves half a secret


@dataclass
class Event:
    """One call of a hook, and what it served."""

    number: int = 0  # from 1, and never reused
    kind: str = ""
    time: str = ""
    prompt: str = ""  # redacted and shortened
    paths: list[str] = field(default_factory=list)  # relative to the checkout
    repo: str = ""
    subagent: str = ""
    served: list[str] = field(default_factory=list)  # this and the next two hold notes' paths
    already_served: list[str] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)  # as `path#heading`, for the notes that were served in part
    pointed: list[str] = field(default_factory=list)  # the sections that only got a pointer, named likewise

    @property
    def given(self) -> list[str]:
        """Each note that was served whole, and each section of the others."""
        whole = (path for path in self.served if not any(name.startswith(f"{path}#") for name in self.sections))
        return [*whole, *self.sections]


@dataclass
class SessionRecord:
    """What the hooks know of one session."""

    id: str  # as the archive names the session
    tool: str = ""
    task: str = ""  # the first prompt
    started: str = ""
    ended: str = ""  # when it was last heard from
    notes_touched: list[str] = field(default_factory=list)  # served, read or edited
    events: list[Event] = field(default_factory=list)
    last_event: int = 0
    in_context: dict[str, list[str]] = field(default_factory=dict)  # by subagent; "" is the main conversation
    awaits_opening: bool = False  # it has started, or been emptied, and has not had the entry note since
    awaits_recap: bool = False  # it was compacted, and has not been given back what the summary may have lost
    reply: str = ""  # the end of the agent's last message, redacted; the next prompt clears it
    replied: int = 0  # when its model last worked, in milliseconds

    def has(self, subagent: str) -> frozenset[str]:
        """The notes and sections that one conversation was given, or has read, since its last compaction."""
        return frozenset(self.in_context.get(subagent, ()))

    def touch(self, notes: list[str]) -> None:
        self.notes_touched = list(dict.fromkeys([*self.notes_touched, *notes]))

    def add(self, event: Event) -> None:
        self.last_event = event.number = self.last_event + 1
        self.events.append(event)
        self.task = self.task or event.prompt
        self.touch(event.served)
        self.in_context[event.subagent] = sorted(self.has(event.subagent).union(event.given))
        if len(self.events) > MAX_EVENTS:
            # The oldest file event that served nothing goes first, else the oldest of all.
            self.events.remove(min(self.events[:-1], key=lambda old: old.kind != FILES or bool(old.served)))

    def summary(self) -> dict[str, Any]:
        return {"version": VERSION, **fields_of(self), "events": [*map(fields_of, self.events)]}


def recordable(prompt: str, home: Home, session: str, folder: Path) -> str:
    """A prompt redacted, cleared of banned phrases and shortened, ready to be recorded."""
    text = _cleaned(prompt[: MAX_PROMPT_CHARS + _SECRET_MARGIN], home, session, folder)
    return text if len(text) <= MAX_PROMPT_CHARS else text[: MAX_PROMPT_CHARS - 1] + _CUT


def recordable_end(reply: str, home: Home, session: str, folder: Path) -> str:
    """The same for the agent's reply, of which the end is kept."""
    return _cleaned(reply[-MAX_PROMPT_CHARS - _SECRET_MARGIN :], home, session, folder)[-MAX_PROMPT_CHARS:]


def _cleaned(text: str, home: Home, session: str, folder: Path) -> str:
    redactor = home.redactor()
    return redactor.bans.blank(redactor.secrets.redact(text), [session], [str(folder)]).strip()


def is_kept_out(home: Home, session: str, *folders: str) -> bool:
    """Whether what is said in a session must be neither written down nor given back."""
    if home.has_forgotten(session):
        return True
    if not home.config.exclude:
        return False  # early, to avoid the slow import below
    from hippo.history.exclude import keeps_out

    return keeps_out(home, *folders)


def as_shown(records: list[SessionRecord], home: Home, workspace: Workspace) -> list[SessionRecord]:
    """Copies whose prompts follow today's `redact` and `exclude`, which may have changed since they were recorded."""
    from hippo.history.exclude import keeps_out

    is_excluded = bool(home.config.exclude) and keeps_out(home, str(workspace.checkout))
    redact = (lambda prompt: "") if is_excluded else home.redactor().redact
    return [
        replace(
            record,
            task=redact(record.task),
            reply=redact(record.reply),
            events=[replace(event, prompt=redact(event.prompt)) for event in record.events],
        )
        for record in records
    ]


def keeper_of(workspace: Workspace) -> Workspace:
    """The workspace that keeps another's records. Worktrees use the main checkout's, as a session moves among them."""
    checkout = nearest(str(workspace.root), ".git")
    if not checkout or (main := main_checkout(checkout)) == checkout:
        return workspace
    root = Path(main, os.path.relpath(workspace.root, checkout))
    return Workspace(root, root) if (root / WORKSPACE_FILE).exists() and is_worktree_of(checkout, main) else workspace


def load_record(workspace: Workspace, session: str) -> SessionRecord:
    """A session's record, or a blank one. A damaged record only costs some notes being served again."""
    return _read(keeper_of(workspace).private(_FOLDER, _file_name(session))) or SessionRecord(session)


def records_lock(workspace: Workspace) -> Path:
    return workspace.private_lock(_FOLDER, ".lock")


@contextmanager
def editing_record(workspace: Workspace, session: str, until: float | None = None) -> Iterator[SessionRecord]:
    """A session's record, which is saved afterwards. Hooks run in parallel, so a lock is held throughout.

    Raises HippoError if that is still busy at `until`, a `time.monotonic()`.
    """
    workspace = keeper_of(workspace)
    with locked(lock := records_lock(workspace), wait=until is None) as held, ExitStack() as later:
        while not held:
            if time.monotonic() > (until or 0):
                raise HippoError(f"{lock} is held by another process")
            later.close()
            time.sleep(_PAUSE_SECONDS)
            held = later.enter_context(locked(lock, wait=False))
        record = load_record(workspace, session)
        yield record
        _write(workspace.private(_FOLDER, _file_name(session)), record)


def mark_ended(workspace: Workspace, session: str, now: int, reply: str | None = None) -> None:
    """Note the end of a session, or with a `reply`, of one of its turns."""
    if reply or load_record(workspace, session).started:
        with editing_record(workspace, session) as record:
            record.ended = iso(now)
            if reply is not None:
                record.replied, record.reply = now, reply


def drop_old_records(workspace: Workspace, now: int) -> None:
    for path in {*_files(workspace), *_files(keeper_of(workspace))}:
        is_old = path.stat().st_mtime * 1000 < now - KEPT_DAYS * DAY
        # A record with none of these was written by no hook.
        if is_old and (record := _read(path)) and (record.events or record.awaits_opening or record.replied):
            path.unlink()


def list_records(workspace: Workspace, warn: Warn = ignore_warning, since: float = 0) -> list[SessionRecord]:
    """The workspace's records that were written since a time, the latest first."""
    records = []
    for path in {file.name: file for file in (*_files(workspace), *_files(keeper_of(workspace)))}.values():
        try:
            if not since or path.stat().st_mtime * 1000 >= since:
                records.append(_read(path, warn))
        except HippoError as error:
            warn(str(error))
    return sorted(filter(None, records), key=lambda record: (record.ended, record.id), reverse=True)


def find_record(workspace: Workspace, prefix: str, warn: Warn) -> SessionRecord:
    """The one session that an id or its start names. With neither, the latest."""
    records = list_records(workspace, warn)
    if not records:
        raise HippoError(f"{workspace.private(_FOLDER)}: no session is recorded yet; `hippo doctor` checks the hooks")
    found = [record for record in records if record.id == prefix] or [
        record for record in records if record.id.lower().startswith(spellings(prefix.lower()))
    ]
    if not found:
        raise HippoError(f"no recorded session starts with {prefix!r}; `hippo served --list` lists them")
    if prefix and len(found) > 1:
        names = ", ".join(record.id for record in found[:3])
        raise HippoError(f"{len(found)} recorded sessions start with {prefix!r} ({names}); give more of the id")
    return found[0]


def scrub_records(home: Home, workspace: Workspace, gone: "Forgotten") -> None:
    """Delete the records of forgotten sessions, and every event that holds the phrase."""
    if not workspace.private_files(_FOLDER):
        return
    with locked(records_lock(workspace)):
        for draft in workspace.private_files(_FOLDER, ".*.hippo-tmp"):  # left by a killed hook
            draft.unlink()
        for path in _files(workspace):
            faults: list[str] = []
            record = None if gone.everything else _read(path, faults.append)
            if record is None or record.id in gone.sessions:  # what cannot be read cannot be cleared either
                path.unlink()
            elif (cleared := _without(record, gone)) != record or faults:
                _write(path, cleared)


def _without(record: SessionRecord, gone: "Forgotten") -> SessionRecord:
    events = [
        event
        for event in record.events
        if f"{record.id}{SUBAGENT}{event.subagent}" not in gone.sessions and not gone.is_in(fields_of(event))
    ]
    return replace(
        record,
        task="" if gone.holds(record.task) else record.task,
        reply="",  # it may retell a turn that goes, or begin in the middle of the phrase
        events=events,
        notes_touched=[note for note in record.notes_touched if not gone.holds(note)],
        in_context={who: [note for note in notes if not gone.holds(note)] for who, notes in record.in_context.items()},
    )


def _files(workspace: Workspace) -> list[Path]:
    return workspace.private_files(_FOLDER, "*.json")


def _file_name(session: str) -> str:
    """A record's file name: the id if that is safe on any file system, else a sanitised id and a checksum."""
    tame = re.sub(r"[^a-z0-9_-]", "_", session[:100].lower()).lstrip("-")
    return f"{tame}.json" if tame == session != "" else f"{tame}_{zlib.crc32(ascii(session).encode()):08x}.json"


def _read(path: Path, warn: Warn = ignore_warning) -> SessionRecord | None:
    """As much of a record as can be read."""
    faults: list[str] = []
    try:
        record = read_state(path, SessionRecord, VERSION, faults=faults)
    except Damaged as error:
        warn(str(error))
        return None
    if faults:
        warn(f"{path}: {faults[0]}, and was left out")
    return record


def _write(path: Path, record: SessionRecord) -> None:
    write_atomic(path, json.dumps(record.summary(), ensure_ascii=False).encode(errors="replace"))
