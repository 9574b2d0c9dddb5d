"""Versions of a personal note. Each lists all its ancestors, and its id is a hash of its name, text and ancestors."""

import base64
import json
from collections.abc import Collection, Iterable
from hashlib import sha256
from typing import NamedTuple

from hippo.history.sync_records import SyncRecord
from hippo.notes.kept_versions import tagged
from hippo.text.digests import digest

_PLAIN = "plain-"


class NoteVersion(NamedTuple):
    id: str
    note: str  # a digest of the name, since a name is made of the user's words
    ancestors: frozenset[str]
    name: str = ""  # empty for a deletion
    data: bytes | None = None

    @property
    def lineage(self) -> frozenset[str]:
        return self.ancestors | {self.id}

    @property
    def is_plain(self) -> bool:
        """Whether it came from a folder that was not encrypted, where notes were redacted."""
        return self.id.startswith(_PLAIN)

    @property
    def redactions(self) -> int:
        return (self.data or b"").count(b"[redacted")

    def record(self) -> SyncRecord:
        data = None if self.data is None else base64.b64encode(self.data).decode()
        return SyncRecord(self.id, json.dumps([self.note, sorted(self.ancestors), self.name, data]))

    @staticmethod
    def of(record: SyncRecord) -> "NoteVersion":
        note, ancestors, name, data = json.loads(record.line)
        return NoteVersion(
            record.key, note, frozenset(ancestors), name, None if data is None else base64.b64decode(data)
        )


def note_of(name: str) -> str:
    return digest(ascii(name))


def content_digest(data: bytes | None) -> str:
    return "" if data is None else sha256(data).hexdigest()[:32]


def new_version(note: str, name: str, data: bytes | None, ancestors: Iterable[str]) -> NoteVersion:
    """A version whose id follows from its contents, so two machines that make the same change make the same one."""
    earlier = frozenset(ancestors)
    version_id = digest(note, content_digest(data), *sorted(earlier))
    return NoteVersion(version_id, note, earlier, "" if data is None else name, data)


def plain_id(name: str, text_digest: str) -> str:
    """The id of a plain folder's copy of a note, given the digest of its whole text."""
    return _PLAIN + digest(note_of(name), text_digest)


def latest(versions: Collection[NoteVersion]) -> list[NoteVersion]:
    """Those of one note's versions from which no other descends."""
    superseded = set().union(*(version.ancestors for version in versions))
    return [version for version in versions if version.id not in superseded]


def reconcile(rivals: list[NoteVersion]) -> tuple[NoteVersion, list[NoteVersion]]:
    """A version that descends from all the rivals, and a conflict copy for each other text among them.

    Every machine picks the same winner: an edit beats a deletion, and a whole note beats a redacted copy.
    """
    first, *others = sorted(rivals, key=lambda it: (it.data is None, it.redactions, it.is_plain, it.data or b""))
    merged = new_version(first.note, first.name, first.data, set().union(*(rival.lineage for rival in rivals)))
    copies = []
    for other in others:
        if other.data not in (None, first.data):
            name = tagged(other.name, f" (conflict {digest(other.note, content_digest(other.data))[:6]})")
            copies.append(new_version(note_of(name), name, other.data, other.lineage))
    return merged, copies
