"""Markers: the hashes and session ids that record what has been forgotten, without any of its text.

A home keeps these beside its archive, so that they outlast it, and `sync` takes them to other machines.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from hippo.redact.bans import Ban
from hippo.system.errors import HippoError
from hippo.system.files import read_bytes, write_atomic
from hippo.system.state import MAX_STATE_BYTES, Damaged

VERSION = 1
_BAN_TYPES = [str, str, str, int, str, int, str, str]


@dataclass
class Markers:
    identities: set[bytes] = field(default_factory=set)  # of turns, titles and branches
    closed: dict[str, str] = field(default_factory=dict)  # session id to agent, for sessions that are barred for good
    untitled: set[str] = field(default_factory=set)  # sessions whose title may retell a forgotten turn
    bans: set[Ban] = field(default_factory=set)  # those in force
    lifted: set[str] = field(default_factory=set)  # the ids of bans that were lifted

    def update(self, other: "Markers") -> None:
        """Add all that `other` knows. The order of merging makes no difference."""
        self.identities |= other.identities
        self.closed |= {name: max(agent, self.closed.get(name, "")) for name, agent in other.closed.items()}
        self.untitled |= other.untitled
        self.lifted |= other.lifted
        self.bans = {ban for ban in self.bans | other.bans if ban.id not in self.lifted}

    def encode(self) -> bytes:
        """Two lines of JSON, the same for the same markers. The bans come first, as a hook reads only them."""
        bans = {"version": VERSION, "bans": sorted(self.bans), "lifted": sorted(self.lifted)}
        identities = sorted(identity.hex() for identity in self.identities)
        rest = {"identities": identities, "closed": self.closed, "untitled": sorted(self.untitled)}
        return "".join(json.dumps(line, sort_keys=True) + "\n" for line in (bans, rest)).encode()

    @staticmethod
    def decode(data: bytes, source: Path) -> "Markers":
        """The markers that `encode` gave, or only the bans if the second line is left out."""
        try:
            fields = {key: value for line in data.splitlines() for key, value in json.loads(line).items()}
            if fields["version"] > VERSION:
                raise HippoError(f"{source} is from a newer hippo and was left untouched; upgrade hippo")
            if any([type(value) for value in ban] != _BAN_TYPES for ban in fields["bans"]):
                raise ValueError("a ban has the wrong form")
            return Markers(
                identities=set(map(bytes.fromhex, fields.get("identities", ()))),
                closed={name: str(agent) for name, agent in fields.get("closed", {}).items()},
                untitled=set(map(str, fields.get("untitled", ()))),
                bans=set(map(Ban._make, fields["bans"])),
                lifted=set(map(str, fields["lifted"])),
            )
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise Damaged(source, str(error)) from None


def load_markers(path: Path) -> Markers:
    return Markers.decode(read_bytes(path, MAX_STATE_BYTES), path) if path.exists() else Markers()


def load_bans(path: Path) -> set[Ban]:
    if not path.exists():
        return set()
    with path.open("rb") as file:
        return Markers.decode(file.readline(), path).bans


def add_markers(path: Path, markers: Markers) -> None:
    """Merge markers into the file, writing it only if something is new. The caller holds the ingest lock."""
    before, merged = load_markers(path), Markers()
    merged.update(before)
    merged.update(markers)
    if merged != before:
        write_atomic(path, merged.encode())
