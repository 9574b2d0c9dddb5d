"""The workspaces that hold words from a home's archive, so that `hippo forget` finds them from anywhere."""

import os
from collections.abc import Callable
from pathlib import Path

from hippo.system.files import locked
from hippo.system.light import dataclass, field
from hippo.system.state import read_state, write_state

_FILE = "dreamers.json"
_LOCK = "dreamers.lock"


@dataclass
class _Roots:
    workspaces: list[str] = field(default_factory=list)  # the key that the first release stored them under
    added: list[str] = field(default_factory=list)


def known_roots(home: Path) -> list[str]:
    """The root of each registered workspace."""
    stored = read_state(home / _FILE, _Roots) or _Roots()
    return stored.workspaces + stored.added


def register(home: Path, root: Path) -> None:
    real = os.path.realpath(root)
    with locked(home / _LOCK):
        roots = known_roots(home)
        if real not in roots:
            write_state(home / _FILE, _Roots(added=[*roots, real]))


def unregister(home: Path, is_forgotten: Callable[[str], bool]) -> None:
    with locked(home / _LOCK):
        roots = known_roots(home)
        kept = [root for root in roots if not is_forgotten(root)]
        if kept != roots:
            write_state(home / _FILE, _Roots(added=kept))
