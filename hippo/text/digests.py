"""A name for a text that holds none of its words. Receipts and recordings store these, so they must not change."""

import hashlib


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]
