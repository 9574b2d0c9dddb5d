"""Knowing from a few `stat`s that a conversation lacks nothing, so that its quiet events need not load the notes.

A hook that has seen all the notes, and left nothing for later, writes down which files it rests on. The mark holds
until one of them changes. Without a mark the notes are loaded, so a hook that fails or is killed loses nothing.
"""

import json
import os
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from hippo.agents.agent import AFTER_FAILURE, AFTER_TOOL, PROMPT_SUBMIT
from hippo.hooks.payload import Payload
from hippo.system.files import changed_since, write_atomic
from hippo.system.projects import WORKSPACE_FILE, nearest

_FOLDER = "settled"
_MAX_WATCHED = 2000  # a change to another file is seen on the next prompt, or when a file is touched
_KEPT_SECONDS = 86_400


def can_catch_up(payload: Payload) -> bool:
    """Whether an event can bring what a conversation missed. With no session, it would do so over and over."""
    return bool(payload.session) and payload.event in (PROMPT_SUBMIT, AFTER_TOOL, AFTER_FAILURE)


def may_be_behind(home: Path, payload: Payload) -> bool:
    """Whether an event that calls for no notes must look at them all the same."""
    return can_catch_up(payload) and not _is_settled(home, payload)


def mark_settled(home: Path, payload: Payload, began: int, watched: Iterable[str]) -> None:
    """Note that a conversation had everything at a `time.time_ns()`. Put first the paths that matter most."""
    if payload.session and home.is_dir() and not _is_settled(home, payload):
        mark = [_whereabouts(payload), began, [*islice(watched, _MAX_WATCHED)]]
        with suppress(OSError):
            (home / _FOLDER).mkdir(exist_ok=True)
            write_atomic(_file(home, payload), json.dumps(mark).encode())


def unsettle(home: Path, payload: Payload) -> None:
    with suppress(OSError):
        _file(home, payload).unlink()


def drop_old_marks(home: Path) -> None:
    for file in (home / _FOLDER).glob("*"):
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()


def _is_settled(home: Path, payload: Payload) -> bool:
    try:
        whereabouts, since, watched = json.loads(_file(home, payload).read_bytes())
        return whereabouts == _whereabouts(payload) and not changed_since(watched, since)
    except (OSError, ValueError, TypeError):
        return False


def _whereabouts(payload: Payload) -> list[str | None]:
    """Which conversation it is, and in which workspaces."""
    folders = (str(payload.folder), *payload.roots)
    return [payload.session, payload.subagent, *(nearest(os.path.realpath(it), WORKSPACE_FILE) for it in folders)]


def _file(home: Path, payload: Payload) -> Path:
    return home / _FOLDER / f"{zlib.crc32(ascii((payload.session, payload.subagent)).encode()):08x}"
