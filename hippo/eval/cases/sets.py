"""An eval set, a folder of invented data: its files, checked for secrets, its `set.toml` and its answer key."""

import hashlib
import json
import os
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hippo.agents.lines import as_utf8
from hippo.context.audience import Audience
from hippo.eval.cases.answer_key import TOP_KEYS, AnswerKey, CitedTurn
from hippo.eval.cases.checks import Checks, Fields, quoted
from hippo.eval.cases.targets import ExpectedNote, find_expected
from hippo.history import History
from hippo.notes.library import Library
from hippo.notes.listing import same_name
from hippo.notes.note import MAX_NOTE_BYTES, parse_note
from hippo.redact.redactor import find_credential
from hippo.system.errors import HippoError, suggest
from hippo.system.files import read_text, read_toml
from hippo.system.times import parse_time
from hippo.text.digests import digest
from hippo.text.formats import is_page

# Not part of a set. Its own `.hippo` could point the sandbox at notes outside it.
_IGNORED = (".git", ".hippo", ".DS_Store", "Thumbs.db", "__MACOSX", "__pycache__")
NOT_COMMITTED = ("set.toml", "transcripts", "sessions", "eval")  # `eval` holds answers too
_CHUNK = 8 << 20
_OVERLAP = 1 << 16


class SetCommit(NamedTuple):
    """One `[[commit]]` of the git history that a set's sandbox gets."""

    time: int
    message: str
    files: dict[str, str]  # by path in the checkout, the set's file that has its content
    removed: list[str]


class SetFolder:
    """A set's files and settings. Faults in them are collected in `checks`, so that all can be reported."""

    def __init__(self, root: Path, checks: Checks) -> None:
        if not root.is_dir():
            hint = "pass a cases file with --file" if root.exists() else "check the path"
            raise HippoError(f"{root} is not a folder, and a set is a folder with a set.toml; {hint}")
        if not (root / "set.toml").exists():
            raise HippoError(f"{root} has no set.toml; name a set's folder, or pass a cases file with --file")
        self.root = root
        self.checks = checks
        self.names: list[str] = []  # of regular files, from the root
        self.links: dict[str, str] = {}  # symlinks that stay inside, with targets from the root
        self._list_files()
        self.top = self._read_toml()
        self.notes_dir = self._read_notes_dir()
        self.entry_note = self._read_entry_note()
        self.commits = self._read_commits()
        self.now = parse_time(self.top.table("dreaming").values.get("now"))  # the sandbox's clock, if it has one

    def note_path(self, written: str) -> str:
        """The path of a note from the root, as the file system spells it. Raises if the set has no such file."""
        name = os.path.normpath(written.replace("\\", "/").replace("\0", ""))
        if os.path.isabs(name) or name.partition("/")[0] == ".." or not self._is_inside(name):
            raise HippoError(f"the path {quoted(written)} leaves the set; name a note from the set's folder")
        known = [*self.names, *self.links]
        alike = [path for path in known if same_name(path) == same_name(name)]
        found = alike[0] if alike and name not in alike else name
        if not os.path.isfile(self.root / found):
            raise HippoError(f"the note {quoted(written)} is missing{suggest(name, known)}")
        return found

    def hash(self) -> str:
        """A hash of every file's name and content."""
        parts = {name: f"link {target}" for name, target in self.links.items()}
        for name in self.names:
            with (self.root / name).open("rb") as file:
                parts[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return short_hash(sorted((unicodedata.normalize("NFC", name), part) for name, part in parts.items()))

    def _real_path(self, name: str) -> str:
        return os.path.relpath(os.path.realpath(self.root / name), os.path.realpath(self.root))

    def _is_inside(self, name: str) -> bool:
        return self._real_path(name).partition("/")[0] != ".."

    def _list_files(self) -> None:
        """List and check the files. No symlink that leaves the set is followed."""
        checks = self.checks
        walk = os.walk(self.root, onerror=lambda error: checks.refuse(error.filename, error.strerror or ""))
        for parent, folders, names in walk:
            folders[:] = sorted(name for name in folders if name not in _IGNORED)
            files = sorted(name for name in names if name not in _IGNORED and not name.startswith("._"))
            for path in (Path(parent, entry) for entry in (*folders, *files)):
                name = str(path.relative_to(self.root))
                if not self._is_inside(name):
                    checks.refuse(path, "this symlink leaves the set; copy in what it points to")
                elif not os.path.exists(path):
                    checks.warn(f"{path}: ignoring this symlink, which points to nothing")
                elif path.is_symlink():
                    self.links[name] = self._real_path(name)
                elif path.is_file():
                    if _check_file(path, name, checks):
                        self.names.append(name)
                elif not path.is_dir():
                    checks.refuse(path, "it is not a regular file; remove it")

    def _read_toml(self) -> Fields:
        file = self.root / "set.toml"
        try:
            written = read_toml(file) if self._is_inside(file.name) else {}
        except HippoError as error:
            self.checks.reasons.append(str(error))
            written = {}
        top = Fields(str(file), written, self.checks)
        top.check_keys(("entry_note", "notes_dir", "commit", *TOP_KEYS))
        return top

    def _read_notes_dir(self) -> list[str]:
        folders = []
        for folder in self.top.texts("notes_dir"):
            if "\0" not in folder and self._is_inside(folder) and (self.root / folder).is_dir():
                folders.append(self._real_path(folder))
            else:
                self.top.refuse(f"the notes_dir {quoted(folder)} is not a folder of the set")
        return folders

    def _read_entry_note(self) -> str:
        written = self.top.text("entry_note", blank=True)
        try:
            return written and self.note_path(written)
        except HippoError as error:
            self.top.refuse(f"entry_note: {error}")
            return ""

    def _read_commits(self) -> list[SetCommit]:
        """The commits in order. The set's own files, such as its notes, join the first unless a later one adds them."""
        commits = list(map(self._read_commit, self.top.tables("commit")))
        placed = {source for commit in commits for source in commit.files.values()}
        for name in self.names if commits else ():
            if name not in placed and name.partition("/")[0].lower() not in NOT_COMMITTED:
                commits[0].files.setdefault(name, name)
        return commits

    def _read_commit(self, commit: Fields) -> SetCommit:
        def files_under(written: str) -> list[str]:
            path = os.path.normpath(written)
            found = [name for name in self.names if name == path or name.startswith(f"{path}/")]
            if not found:
                commit.refuse(f"the set has no file at {written!r}")
            return found

        commit.check_keys(("date", "message", "files", "add", "remove"), needed=("date", "message"))
        files = {name: name for written in commit.texts("add") for name in files_under(written)}
        if folder := commit.text("files"):
            files |= {os.path.relpath(name, folder): name for name in files_under(folder)}
        return SetCommit(commit.time("date") or 0, commit.text("message"), files, commit.texts("remove"))


class SetKey(AnswerKey):
    """A set's cases. A note, a text or a turn that the set does not hold is a fault in the key."""

    is_set = True
    history: History

    def __init__(self, folder: SetFolder, library: Library, history: History) -> None:
        super().__init__(library, history, folder.checks)
        self._folder = folder
        self.load(folder.top)

    def turn_is_missing(self, case: Fields, cited: CitedTurn) -> None:
        last = self.history.last_ordinals()
        if cited.session in last:
            why = f"that session's ordinals run from 0 to {last[cited.session]}"
        else:
            why = f"no transcript has that session{suggest(cited.session, last)}"
        case.refuse(f"the turn {cited.address} is missing: {why}")

    def _text_is_missing(self, case: Fields, key: str, path: str) -> None:
        case.refuse(f"the {'stale' if key == 'stale' else 'kept'} text {quoted(case.text(key))} is not in {path}")

    def _expected_note(self, case: Fields, written: str, audience: Audience) -> ExpectedNote:
        """Any file of the set may be expected. If hippo never serves it, that is a miss to report."""
        expected = find_expected(written, self.library.notes, audience)
        if expected is None:
            path = self._folder.note_path(re.sub(r"(?i)(?<=\.md)#.*", "", written))
            return ExpectedNote(parse_note(path, ""))
        if expected.note is self.library.entry:
            case.warn("the entry note is never listed, so expecting it counts as a miss")
        return expected

    def _read_note(self, written: str) -> tuple[str, str]:
        path = self._folder.note_path(written)
        return path, read_text(self._folder.root / path)


def shipped_set() -> Path:
    """The set that a bare `hippo eval` runs: inside the package when installed from a wheel, else in the checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "shipped" if (package / "shipped").is_dir() else package.parent.parent / "fixtures" / "eval"


def short_hash(value: object) -> str:
    return digest(json.dumps(value))[:12]


def _check_file(path: Path, name: str, checks: Checks) -> bool:
    """Refuse a file that holds a credential or does not parse. Returns whether it can be read at all."""
    try:
        if kind := next(filter(None, map(find_credential, _chunks(path))), None):
            checks.refuse(path, f"it holds a credential ({kind}); remove it, as every file in a set is synthetic")
    except OSError as error:
        checks.refuse(path, error.strerror or str(error))
        return False
    folder = name.partition("/")[0].lower()
    suffix = path.suffix.lower()
    try:
        if folder == "notes" and is_page(name):
            read_text(path, MAX_NOTE_BYTES)
        elif folder == "sessions" and suffix == ".json" and not isinstance(json.loads(read_text(path)), dict):
            checks.refuse(path, "a session record must be one JSON object")
        elif folder == "transcripts" and suffix == ".jsonl" and (tail := _unended_line(path)):
            json.loads(tail, strict=False)  # ingest would wait for the rest of it, and say nothing
    except HippoError as error:
        checks.reasons.append(str(error))
    except (ValueError, RecursionError) as error:
        checks.refuse(path, f"it does not parse as JSON: {error}")
    return True


def _unended_line(path: Path) -> str:
    """The file's last line, if no line break ends it."""
    with path.open("rb") as file:
        last = b"".join(deque(as_utf8(file, Counter()), maxlen=1)).decode()
    return "" if last.endswith("\n") else last.strip("\0 \t\r")


def _chunks(path: Path) -> Iterator[str]:
    """A file's text in overlapping pieces, with the line breaks of JSON and TOML strings unescaped."""
    faults = Counter[str]()
    overlap = b""
    with path.open("rb") as file, as_utf8(file, faults) as stream:
        while data := stream.read(_CHUNK):
            yield (overlap + data).decode(errors="replace").replace("\\r", "").replace("\\n", "\n")
            overlap = data[-_OVERLAP:]
    if faults:
        raise OSError("it does not decompress")
