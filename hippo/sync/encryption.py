"""How one file of a sync folder is encrypted: Argon2id and XChaCha20-Poly1305, both from libsodium.

A file is one line, `hippo-sync 1 SALT BASE64.`, with no line end for git to change. As each file names its own salt,
the folder needs no key file that could be late, lost or replaced.
"""

import base64
import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field

from nacl.exceptions import CryptoError
from nacl.pwhash import argon2id
from nacl.secret import Aead

from hippo.system.errors import HippoError

VERSION = 1
_OPENING = re.compile(rb"hippo-sync (\d{1,4}) ([0-9a-f]{32}) ")
_SECRET_SALT = b"hippo sync files"


class NotWhole(Exception):
    """The file ends early."""


class Refused(Exception):
    """The file cannot be trusted. The message says why."""


@dataclass
class FolderKey:
    """What a machine keeps in place of the passphrase."""

    secret: str  # gives the key for any salt, so nobody is asked again if two machines each began the folder
    salt: str  # of the files that this machine writes
    derived: dict[str, str] = field(default_factory=dict)  # by salt, as deriving is slow on purpose

    @staticmethod
    def of(passphrase: str) -> "FolderKey":
        password = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
        secret = _stretch(password, _SECRET_SALT, argon2id.OPSLIMIT_INTERACTIVE, argon2id.MEMLIMIT_INTERACTIVE)
        return FolderKey(secret, os.urandom(argon2id.SALTBYTES).hex())

    def encrypt(self, content: bytes, file_id: str, salt: str) -> bytes:
        """The bytes of a file that verifies only under this id, which is 32 hex digits."""
        opening = f"hippo-sync {VERSION} {salt} ".encode()
        # Two machines that empty the same file must write the same bytes, or git would see a conflict. This nonce is
        # never used for another message.
        nonce = None if content else bytes.fromhex(file_id).ljust(Aead.NONCE_SIZE, b"\0")
        sealed = self._cipher(salt).encrypt(content, opening + file_id.encode(), nonce)
        return opening + base64.b64encode(sealed) + b"."

    def decrypt(self, data: bytes, file_id: str) -> tuple[bytes, str]:
        """A file's content and salt. Raises `NotWhole` or `Refused`."""
        data = data.rstrip()
        opening = _OPENING.match(data)
        if opening and int(opening[1]) > VERSION:
            raise Refused("it is from a newer hippo")
        if not data.endswith(b"."):
            raise NotWhole
        if opening:
            salt = opening[2].decode()
            cipher = self._cipher(salt)
            with suppress(CryptoError, ValueError):
                sealed = base64.b64decode(data[opening.end() : -1], validate=True)
                return cipher.decrypt(sealed, opening[0] + file_id.encode()), salt
        raise Refused("it does not verify, so it was altered, renamed or written with another passphrase")

    def _cipher(self, salt: str) -> Aead:
        if salt not in self.derived:
            limits = argon2id.OPSLIMIT_MODERATE, argon2id.MEMLIMIT_MODERATE
            self.derived[salt] = _stretch(bytes.fromhex(self.secret), bytes.fromhex(salt), *limits)
        return Aead(bytes.fromhex(self.derived[salt]))


def _stretch(password: bytes, salt: bytes, passes: int, memory: int) -> str:
    try:
        return argon2id.kdf(Aead.KEY_SIZE, password, salt, opslimit=passes, memlimit=memory).hex()
    except CryptoError:
        raise HippoError(f"the key could not be derived, which takes {memory >> 20} MB of free memory") from None
