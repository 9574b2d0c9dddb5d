"""Stopping a shell command for the rules that guard it, and following the edits and commands that they ask about.

This runs around every command, so a workspace's guards are kept in a small file, and the notes are loaded only when
one of them has changed, or to word a stop. The files lie in the home, where a checkout cannot forge them.
"""

import json
import os
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hippo.agents.agent import AFTER_FAILURE, BEFORE_TOOL, SESSION_START, TOOL_EVENTS
from hippo.agents.table import locate
from hippo.agents.wrappers import STOP_HEADING, wrap
from hippo.hooks.payload import Payload
from hippo.hooks.settled import unsettle
from hippo.system.errors import HippoError
from hippo.system.files import changed_since, locked, write_atomic
from hippo.system.projects import WORKSPACE_FILE, main_checkout, nearest

if TYPE_CHECKING:
    from hippo.notes.guards import Guard
    from hippo.notes.library import Library
    from hippo.notes.note import Note
    from hippo.settings.home import Home

_FOLDER = "guards"
_LAYOUT = 3
_HOW_TO_GO_ON = "Do what it asks. If that is done, or it does not apply here, run the command again: that will pass."
_PARSING_SECONDS = 0.5  # for notes that do not look like rules
_PARTIAL_NS = 60 * 10**9  # how long guards hold that were found before all the notes were parsed
_KEPT_SECONDS = 90 * 86_400
_TOKENS = 2000  # of the rules in one stop, whatever the workspace's budget, which every agent takes whole
_CHARACTERS = 4500


class Guards:
    """The guards that bear on one event. `load_home` is called only if notes must be read."""

    def __init__(self, home: Path, payload: Payload, load_home: Callable[[], "Home"]) -> None:
        self._home = home
        self._payload = payload
        self._marks_file = home / _FOLDER / f"conversation-{_checksum(payload.session)}"
        places = {_place(folder): folder for folder in (str(payload.folder), *payload.roots)}
        self._indexes = [_Index(home, place, folder, load_home) for place, folder in places.items() if place]

    def follow(self) -> str:
        """Take note of the event. Returns the reason to stop its command, but only once that stop is on record."""
        payload = self._payload
        action = payload.action
        if payload.event == SESSION_START and payload.source == "clear":
            self._marks_file.unlink(missing_ok=True)
        has_edited = action.edited and payload.event not in (BEFORE_TOOL, AFTER_FAILURE)
        if not (payload.session and payload.event in TOOL_EVENTS and (action.command or has_edited)):
            return ""
        cues = [cue for index in self._indexes for cue in index.load()]
        if action.command and self._indexes:
            with suppress(OSError):
                self._note_asking(has_guards=bool(cues))
        if not any(action.edited or cue in action.command for cue in cues):
            return ""  # early, to spare most commands the import of the matching
        marks = self._marks()
        if self._advanced(marks)[0] == marks:
            return ""
        with locked(self._marks_file.parent.with_suffix(".lock")):  # hooks run in parallel
            marks, stopping = self._advanced(self._marks())
            texts = [text for index, names in stopping.items() for text in index.texts(names, len(stopping))]
            _save(self._marks_file, sorted(marks))
        return wrap("\n\n".join([STOP_HEADING, *texts, _HOW_TO_GO_ON])) if texts else ""

    def is_asked(self, variables: Mapping[str, str]) -> bool:
        """Whether the agent asks before a command. It does not if its hooks were installed by an earlier hippo."""
        if self._has("unasked") and not self._has("asked"):
            return False
        agent = self._payload.agent
        settings = [locate(agent.name, place, variables) for place in (agent.hooks_file, agent.trust_file) if place]
        file = self._marks_file.with_name(f"agent-{_checksum(settings[0])}")
        with suppress(TypeError, ValueError):
            since, asks = _read(file)
            if not changed_since(settings, since):
                return bool(asks)
        from hippo.hooks.install import asks_before_commands  # slow to import, so its answer is kept

        since = time.time_ns()
        asks = asks_before_commands(agent, variables)
        with suppress(OSError):
            _save(file, [since, asks])
        return asks

    def _note_asking(self, *, has_guards: bool) -> None:
        """Notice a command that ran unannounced, as under old hooks in a project's own settings."""
        is_before = self._payload.event == BEFORE_TOOL
        sign = "asked" if is_before else "unasked"
        if (is_before or has_guards) and not (self._has("asked") or self._has(sign)):
            self._marks_file.with_suffix(f".{sign}").touch()
            if not is_before:
                unsettle(self._home, self._payload)  # so that this very event brings the guards as standing rules

    def _has(self, sign: str) -> bool:
        return os.path.exists(f"{self._marks_file}.{sign}")

    def _marks(self) -> set[str]:
        marks = _read(self._marks_file)
        return set(map(str, marks)) if isinstance(marks, list) else set()

    def _advanced(self, marks: set[str]) -> "tuple[set[str], dict[_Index, set[str]]]":
        """The marks after the event, and the names of each workspace's guards that stop it."""
        from hippo.notes.guards import Guard, Watch

        payload = self._payload
        stopping = {}
        seen: set[str] = set()  # a worktree has the guards of its main checkout
        for index in self._indexes:
            guards = {guard.name: guard for guard in map(Guard._make, index.guards) if guard.name not in seen}
            seen.update(guards)
            watch = Watch([*guards.values()], index.name_of, marks)
            if payload.event != BEFORE_TOOL:
                watch.after(payload.action, payload.subagent, succeeded=payload.succeeded, output=payload.output)
            elif names := {it.guard.name for it in watch.before(payload.action, payload.subagent) if it.stops}:
                stopping[index] = names
            marks = watch.marks
        return marks, stopping


class _Index:
    """One workspace's guards, and the file that spares a hook the loading of its notes."""

    def __init__(self, home: Path, place: str, folder: str, load_home: Callable[[], "Home"]) -> None:
        self.guards: list[Any] = []  # each holds the fields of a `Guard`
        self._file = home / _FOLDER / f"workspace-{_checksum(place)}"
        self._place = place
        self._folder = folder
        self._load_home = load_home
        self._tops: list[str] = []  # the workspace's root and checkout
        self._cues: list[str] = []

    def _is_saved(self) -> bool:
        """Read the file, and return whether it still holds."""
        with suppress(TypeError, ValueError):
            place, since, until, watched, self._tops, self._cues, self.guards = _read(self._file)
            return place == self._place and since <= time.time_ns() < until and not changed_since(watched, since)
        return False

    def load(self) -> list[str]:
        """Find the guards, and return their `Guard.cues`."""
        if not self._is_saved():
            self.guards, self._cues = [], []
            since = time.time_ns()
            with suppress(HippoError), self._rules() as (library, rules):  # other hooks log a fault in the settings
                self.guards = [guard for guard, _ in rules]
                self._cues = [cue for guard, _ in rules for cue in guard.cues]
                self._tops = [str(library.workspace.root), str(library.workspace.checkout)]
                home = self._file.parent.parent
                watched = [str(home / "config.toml"), str(home / "trust.json"), *library.watched()]
                until = since + (_KEPT_SECONDS * 10**9 if library.whole else _PARTIAL_NS)
                with suppress(OSError):
                    _save(self._file, [self._place, since, until, watched, self._tops, self._cues, self.guards])
                    _drop_old(self._file.parent)
        return self._cues

    def name_of(self, file: str) -> str:
        from hippo.context.relative_paths import relative_path
        from hippo.settings.config import Workspace

        root, checkout = map(Path, self._tops)
        return relative_path(file, Workspace(root, checkout), checkout)

    def texts(self, names: set[str], workspaces: int) -> list[str]:
        """Some guards' rules as they are served. Each is cut to its share of the room, so none is left out."""
        from hippo.context.packing import Packer, long_form

        with self._rules() as (library, rules):
            notes = [*{guard.name: note for guard, note in rules if guard.name in names}.values()]
            packer = Packer(library, _TOKENS // workspaces, _CHARACTERS // workspaces, may_load=False)
            forms = sorted(((packer.warned(long_form(note), note), note) for note in notes), key=lambda it: len(it[0]))
            texts = [packer.take_start(form, note, 1 / (len(forms) - at)) for at, (form, note) in enumerate(forms)]
        return list(filter(None, texts))

    @contextmanager
    def _rules(self) -> "Iterator[tuple[Library, list[tuple[Guard, Note]]]]":
        from hippo.context.guarding import guards_in
        from hippo.notes.library import ParseLimit, open_library
        from hippo.settings.config import find_workspace

        home = self._load_home()
        if not (workspace := find_workspace(Path(self._folder), home.warn)):
            raise HippoError(f"{self._folder} is in no workspace")
        limit = ParseLimit(time.monotonic() + _PARSING_SECONDS, rules_suffice=lambda _: True)
        with open_library(home, workspace, limit=limit) as library:
            yield library, guards_in(home, library)


def _place(folder: str) -> str:
    """A text that is the same for all the folders of one workspace, found without reading it. Empty outside any."""
    folder = os.path.realpath(folder)
    root, checkout = nearest(folder, WORKSPACE_FILE), nearest(folder, ".git")
    has_settings = root or (checkout and os.path.exists(os.path.join(main_checkout(checkout), WORKSPACE_FILE)))
    return ascii((_LAYOUT, root, checkout)) if has_settings else ""


def _checksum(text: str) -> str:
    data = ascii(text).encode()
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def _read(file: Path) -> Any:
    """A file's JSON. A missing or damaged one gives None, which costs one more stop at most."""
    try:
        return json.loads(file.read_bytes()) if os.path.isfile(file) else None
    except (OSError, ValueError, RecursionError):
        return None


def _save(file: Path, value: object) -> None:
    file.parent.mkdir(mode=0o700, exist_ok=True)
    write_atomic(file, json.dumps(value).encode())


def _drop_old(folder: Path) -> None:
    for entry in os.scandir(folder):
        if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
            os.unlink(entry)
