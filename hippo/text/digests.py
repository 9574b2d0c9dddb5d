"""Short hashes of texts. Receipts and recordings store them on disk, so the algorithm must not change."""

import hashlib


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]
