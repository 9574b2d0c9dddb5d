"""Finding the key of a sync folder, and keeping it in the home so that the passphrase is needed only once."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hippo.settings.home import Home
from hippo.sync.encryption import FolderKey, NotWhole, Refused
from hippo.sync.folder import encrypted_files, open_file
from hippo.system.errors import HippoError
from hippo.system.state import read_state, write_state
from hippo.text.digests import digest


class Passphrase(NamedTuple):
    given: str | None  # from HIPPO_SYNC_PASSPHRASE; it is used even if a key is saved
    ask: Callable[[bool], str] | None  # prompts for it, given whether the folder is new; None without a terminal
    ask_again: bool = False


@dataclass
class Access:
    """What this machine saves about one sync folder. Once it is saved, the folder is treated as encrypted."""

    key: FolderKey
    # The plain files of an upgrade that is under way, by name, each with a digest of what has been encrypted of it.
    upgrading: dict[str, str] = field(default_factory=dict)


def state_folder(home: Home) -> Path:
    return home.path / "sync"


def access_file(home: Home, path: Path) -> Path:
    return state_folder(home) / f"{digest(os.path.realpath(path))}.key"


def load_access(home: Home, path: Path) -> Access | None:
    return read_state(access_file(home, path), Access)


def save_access(home: Home, path: Path, access: Access) -> None:
    if load_access(home, path) != access:
        state_folder(home).mkdir(mode=0o700, exist_ok=True)
        write_state(access_file(home, path), access)


def find_key(home: Home, path: Path, kept: FolderKey | None, passphrase: Passphrase) -> FolderKey:
    """The key to use for a folder. Nothing is written.

    A saved key is not checked against the folder again, so files that a stranger adds cannot lock the user out.
    """
    files = encrypted_files(path)
    text = passphrase.given
    if passphrase.ask_again or not text:
        if not passphrase.ask_again and (key := kept or _key_of_another_folder(home, files, passphrase)):
            return key
        if not passphrase.ask:
            raise HippoError(f"{path} needs a passphrase; run this on a terminal, or set HIPPO_SYNC_PASSPHRASE")
        text = passphrase.ask(not files)
    if not text.strip():
        raise HippoError("the passphrase is empty; nothing was changed")
    key = FolderKey.of(text)
    if kept and kept.secret == key.secret:
        return kept
    if not files or (opens := _opens(key, files)):
        return key
    if opens is None:
        raise HippoError(f"{path}: no file has arrived whole, so the passphrase cannot be checked; try again later")
    raise HippoError(f"{path}: the passphrase is wrong, or every file there was altered; nothing was changed")


def _key_of_another_folder(home: Home, files: list[Path], passphrase: Passphrase) -> FolderKey | None:
    """A kept key that opens these files, as after a move. For a new folder with nobody to ask, the latest key."""
    paths = sorted(state_folder(home).glob("*.key"), key=os.path.getmtime, reverse=True)
    for access in (read_state(path, Access) for path in paths):
        if access and (_opens(access.key, files) if files else not passphrase.ask):
            return access.key
    return None


def _opens(key: FolderKey, files: list[Path]) -> bool | None:
    """Whether a key opens any of the files, or None if none is whole. On success it sets `key.salt` to the file's."""
    verdict = None
    for file in files:
        try:
            key.salt = open_file(file, key)[1]
            return True
        except Refused:
            verdict = False
        except NotWhole:
            continue
    return verdict
