"""Redaction with all that one home knows: the user's patterns, the secrets seen before, and the banned phrases."""

import os
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from pathlib import Path

from hippo.redact.bans import Ban, BanFinder
from hippo.redact.redactor import Redactor
from hippo.system.files import append_private


class KnownSecrets:
    """The values that were found to be secret, as a file of lines: a key, then a keyed hash of each."""

    def __init__(self, path: Path) -> None:
        lines = path.read_text("ascii", "replace").split() if path.is_file() else []
        self._path = path
        self._unsaved = [] if lines else [os.urandom(32).hex()]
        self._key = (lines or self._unsaved)[0].encode()[:64]
        self._hashes = set(lines[1:])

    def __len__(self) -> int:
        return len(self._hashes)

    def __contains__(self, value: object) -> bool:
        return self._hash(str(value)) in self._hashes

    def add(self, value: str) -> bool:
        """Add a secret, and return whether it is new."""
        if (hashed := self._hash(value)) in self._hashes:
            return False
        self._hashes.add(hashed)
        self._unsaved.append(hashed)
        return True

    def save(self) -> None:
        """Append the new hashes to the file. The caller holds the ingest lock."""
        if self._hashes and self._unsaved:
            append_private(self._path, "".join(f"\n{line}" for line in self._unsaved))
            self._unsaved.clear()

    def _hash(self, value: str) -> str:
        return blake2b(value.encode(errors="replace"), key=self._key, digest_size=8).hexdigest()


class HomeRedactor:
    def __init__(self, patterns: Sequence[str], known: KnownSecrets, bans: Iterable[Ban]) -> None:
        self.known = known
        self.bans = BanFinder(bans)
        self.learnt: set[str] = set()  # the secrets that `learn_from` was the first to find
        self.secrets = Redactor(patterns, known)

    def redact(self, text: str) -> str:
        """Any text, without its secrets and the phrases that are banned everywhere."""
        return self.bans.blank(self.secrets.redact(text))

    def learn_from(self, text: str, call: str) -> str:
        """Redact a turn's text and remember the secrets found. For a tool result, `call` is the text of its call."""
        found: set[str] = set()
        redacted = self.secrets.redact(text, call, found)
        self.learnt.update([value for value in found if self.known.add(value)])
        return redacted
