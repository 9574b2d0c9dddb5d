"""The files of a sync folder. Each machine has a folder of its own there, and each file opens with its checksum."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from hippo.agents.export import VERSION
from hippo.errors import HippoError
from hippo.files import is_plain_file, read_text, write_atomic
from hippo.history.export import export_line
from hippo.home import Home

FORGOTTEN, NOTES, TURNS = "forgotten", "notes", "turns"  # how each kind of file's name starts
_MACHINE = r"hippo-[0-9a-f]{16}"
_NAME = re.compile(rf"({FORGOTTEN}|{NOTES}|{TURNS}-[0-9a-f]{{16}}-[0-9]+)\.jsonl")


class File(NamedTuple):
    path: Path
    machine: str

    @property
    def is_stray(self) -> bool:
        """A conflict copy, or what a killed writer left."""
        return not (self.path.parent.name == self.machine and _NAME.fullmatch(self.path.name))


class SyncFolder:
    def __init__(self, home: Home, path: Path) -> None:
        self.machine = _machine(home)
        self.waiting: set[Path] = set()  # other machines' files that are not whole yet
        self.written = 0
        self._warn = home.warn
        self._own = Path(os.path.realpath(path), self.machine)
        if self._own.is_symlink():
            raise HippoError(f"{self._own} is a link, which hippo does not write through; remove it")
        if os.path.lexists(path) and not path.is_dir():
            raise HippoError(f"{path} is not a folder; name the one that is kept in sync")
        path.mkdir(mode=0o700, exist_ok=True)
        self._own.mkdir(mode=0o700, exist_ok=True)

    def files(self, kind: str = "") -> list[File]:
        """This machine's first, and strays last."""
        files = [
            File(path, machine[0])
            for folder in self._own.parent.iterdir()
            if (machine := re.match(_MACHINE, folder.name)) and not folder.is_symlink()
            for path in folder.glob(f"{kind}*")
            if is_plain_file(path)
        ]
        return sorted(files, key=lambda file: (file.is_stray, file.machine != self.machine, file.path))

    def is_whole(self, file: File) -> bool:
        """One that is not is passed over, and looked at again by the next sync."""
        try:
            with file.path.open("rb") as stream:
                header = json.loads(stream.readline(1000))["hippo"]
                if header["version"] > VERSION:
                    return self._refuse_newer(file)
                if header["sha256"] == _checksum(stream):
                    return True
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            pass
        except OSError as error:
            self._warn(f"{file.path}: {error.strerror}; it was not read")
        if file.machine != self.machine and not file.is_stray:
            self.waiting.add(file.path)
        return False

    def whole_files(self, kind: str) -> Iterator[File]:
        return filter(self.is_whole, self.files(kind))

    def own(self, name: str) -> Path:
        return self._own / f"{name}.jsonl"

    def write(self, path: Path, lines: Iterable[str]) -> None:
        """A file that has these lines already is left alone, so that nothing is copied again."""
        body = [line.encode() for line in lines]
        data = b"".join([export_line("export", version=VERSION, sha256=_checksum(body)).encode(), *body])
        if path.is_symlink():
            path.unlink()
        if not (is_plain_file(path) and path.read_bytes().replace(b"\r\n", b"\n") == data):
            write_atomic(path, data)
            self.written += 1

    def remove_own_strays(self) -> None:
        """They may hold what has been forgotten since."""
        for file in self.files():
            if file.machine == self.machine and file.is_stray and re.search(r"\.(jsonl|hippo-tmp)", file.path.name):
                file.path.unlink(missing_ok=True)

    def _refuse_newer(self, file: File) -> bool:
        problem = f"{file.path} is from a newer hippo and was left untouched; upgrade hippo"
        if file.machine == self.machine:
            raise HippoError(problem)
        self._warn(problem)
        return False


def _checksum(lines: Iterable[bytes] | IO[bytes]) -> str:
    digest = hashlib.sha256()
    for line in lines:
        digest.update(line.replace(b"\r\n", b"\n"))  # git may change line ends
    return digest.hexdigest()


def _machine(home: Home) -> str:
    """A random name, which says nothing about the machine."""
    path = home.machine_name
    if not path.exists():
        write_atomic(path, f"hippo-{os.urandom(8).hex()}\n".encode())
    if not re.fullmatch(_MACHINE, name := read_text(path).strip()):
        raise HippoError(f"{path} is damaged; write in it the name of this machine's folder in the sync folder")
    return name
