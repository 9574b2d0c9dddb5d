"""The names that Claude Code gives to itself and to a project."""

import re
import struct
import unicodedata

MCP_CLIENT = "claude-code"  # how it introduces itself to a server
_MAX_SLUG_CHARS = 200
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


def project_slug(root: str) -> str:
    """A project's name under `projects`: its path with dashes, cut and given a hash if it is long."""
    data = unicodedata.normalize("NFC", root).encode("utf-16-le", "replace")
    units = [unit for (unit,) in struct.iter_unpack("<H", data)]  # JavaScript's characters
    slug = re.sub("[^a-zA-Z0-9]", "-", "".join(map(chr, units)))
    if len(slug) <= _MAX_SLUG_CHARS:
        return slug
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number = min(number, 2**32 - number)  # the size of a signed number
    digits = "".join(_DIGITS[number // 36**place % 36] for place in reversed(range(6)))
    return f"{slug[:_MAX_SLUG_CHARS]}-{digits.lstrip('0')}"
