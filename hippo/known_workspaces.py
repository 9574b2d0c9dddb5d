"""The workspaces that hold words from a home's archive, so that `hippo forget` finds them from anywhere."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from hippo.files import locked
from hippo.state import read_state, write_state

_FILE = "dreamers.json"


@dataclass
class _Known:
    # Only hippo 0.1 writes this list. It followed any path, so these workspaces are trusted with what they had.
    workspaces: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)


def _load(home: Path) -> _Known:
    return read_state(home / _FILE, _Known) or _Known()


def known_roots(home: Path) -> list[str]:
    known = _load(home)
    return known.workspaces + known.added


def roots_from_before_consent(home: Path) -> list[str]:
    return _load(home).workspaces


def unregister(home: Path, is_forgotten: Callable[[str], bool]) -> None:
    with locked(home / "dreamers.lock"):
        known = _load(home)
        kept = _Known(
            *([root for root in roots if not is_forgotten(root)] for roots in (known.workspaces, known.added))
        )
        if kept != known:
            write_state(home / _FILE, kept)


def register(home: Path, root: Path) -> None:
    real = os.path.realpath(root)
    with locked(home / "dreamers.lock"):
        known = _load(home)
        if real not in known.workspaces + known.added:
            known.added.append(real)
            write_state(home / _FILE, known)
