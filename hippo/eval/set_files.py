"""A set's folder: which files it holds, whether they are fit to share, and their hash."""

import hashlib
import json
import os
import unicodedata
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hippo.agents.streams import as_utf8
from hippo.boundary import MARKDOWN
from hippo.errors import HippoError, suggest
from hippo.eval.checks import Checks, quoted
from hippo.files import read_text
from hippo.notes.listing import same_name
from hippo.notes.note import MAX_NOTE_BYTES
from hippo.redact.redactor import find_credential
from hippo.text.digests import digest

# A set's own `.hippo` could point the sandbox at notes outside it.
_LITTER = (".git", ".hippo", ".DS_Store", "Thumbs.db", "__MACOSX", "__pycache__")
_CHUNK = 8 << 20
_OVERLAP = 1 << 16


def shipped_set() -> Path:
    """Inside the package when installed from a wheel, else in the checkout."""
    here = Path(__file__).resolve().parent
    return here / "shipped" if (here / "shipped").is_dir() else here.parent.parent / "fixtures" / "eval"


@dataclass
class SetFiles:
    root: Path
    names: list[str] = field(default_factory=list)  # of regular files, from the root
    links: dict[str, str] = field(default_factory=dict)  # symlinks that stay inside, with targets from the root

    def inside(self, name: str) -> bool:
        return Path(os.path.realpath(self.root / name)).is_relative_to(os.path.realpath(self.root))

    def note(self, written: str, where: str, checks: Checks) -> str:
        """The path of a note that the key names, as the file system spells it. Empty where it is refused."""
        name = os.path.normpath(written.replace("\\", "/").replace("\0", ""))
        if os.path.isabs(name) or name.partition("/")[0] == ".." or not self.inside(name):
            checks.refuse(where, f"the path {quoted(written)} leaves the set; name a note from the set's folder")
            return ""
        known = [*self.names, *self.links]
        alike = [path for path in known if same_name(path) == same_name(name)]
        found = alike[0] if alike and name not in alike else name
        if os.path.isfile(self.root / found):
            return found
        checks.refuse(where, f"the note {quoted(written)} is missing{suggest(name, known)}")
        return ""

    def hash(self) -> str:
        parts = {name: f"link {target}" for name, target in self.links.items()}
        for name in self.names:
            with (self.root / name).open("rb") as file:
                parts[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return short_hash(sorted((unicodedata.normalize("NFC", name), part) for name, part in parts.items()))


def short_hash(value: object) -> str:
    return digest(json.dumps(value))[:12]


def survey(root: Path, checks: Checks) -> SetFiles:
    """List and check a set's files. No symlink that leaves the set is followed."""
    files = SetFiles(root)
    walk = os.walk(root, onerror=lambda error: checks.refuse(error.filename, error.strerror or ""))
    for parent, folders, names in walk:
        folders[:] = sorted(name for name in folders if name not in _LITTER)
        for entry in (*folders, *sorted(name for name in names if name not in _LITTER and not name.startswith("._"))):
            path = Path(parent, entry)
            name = str(path.relative_to(root))
            if not files.inside(name):
                checks.refuse(path, "this symlink leaves the set; copy in what it points to")
            elif not os.path.exists(path):
                checks.warn(f"{path}: ignoring this symlink, which points to nothing")
            elif path.is_symlink():
                files.links[name] = os.path.relpath(os.path.realpath(path), os.path.realpath(root))
            elif path.is_file():
                if _check_file(path, name, checks):
                    files.names.append(name)
            elif not path.is_dir():
                checks.refuse(path, "it is not a regular file; remove it")
    return files


def _check_file(path: Path, name: str, checks: Checks) -> bool:
    """Whether the file can be read at all."""
    try:
        if kind := next(filter(None, map(find_credential, _chunks(path))), None):
            checks.refuse(path, f"it holds a credential ({kind}); remove it, as every file in a set is synthetic")
    except OSError as error:
        checks.refuse(path, error.strerror or str(error))
        return False
    folder, suffix = name.partition("/")[0].lower(), path.suffix.lower()
    try:
        if folder == "notes" and suffix in MARKDOWN:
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
    with path.open("rb") as file:
        last = b"".join(deque(as_utf8(file, Counter()), maxlen=1)).decode()
    return "" if last.endswith("\n") else last.strip("\0 \t\r")


def _chunks(path: Path) -> Iterator[str]:
    """A file's text in overlapping pieces, with the line breaks of JSON and TOML strings unescaped."""
    faults, overlap = Counter[str](), b""
    with path.open("rb") as file, as_utf8(file, faults) as stream:
        while data := stream.read(_CHUNK):
            yield (overlap + data).decode(errors="replace").replace("\\r", "").replace("\\n", "\n")
            overlap = data[-_OVERLAP:]
    if faults:
        raise OSError("it does not decompress")
