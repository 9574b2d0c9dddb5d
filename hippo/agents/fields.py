"""Values out of an agent's JSON. No vendor promises a format, so any field may be missing or of another type."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from hippo.agents.turn import MAX_TURN_CHARS
from hippo.system.errors import HippoError
from hippo.system.files import decode_unicode, read_bytes

Record = dict[str, Any]

MAX_DEPTH = 200
UUID_LENGTH = 32  # a shorter id may stand for something else in another file
_READ_CHARS = 2 * MAX_TURN_CHARS  # huge texts are cut early to save memory, with room for tags removed later
_FIELD_NAMES = ("name", "Name", "key", "Key", "label", "element", "selector", "field")
_SECRET_KEY = (
    r"(?i)passw\w*|passphrase|pwd|(?<![a-z])(?:pass|pw)$|secret|token|(?:api|access|private).?key|authorization"
)


def digest(*parts: object) -> bytes:
    """A 16-byte hash of some values, as turns' identities are made."""
    import hashlib  # loads OpenSSL, which most hooks can do without

    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).digest()[:16]


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def label(value: object) -> str:
    """A name or id, which may have been written as a number. It must be fit to print and to type."""
    text = str(value)[:200] if type(value) in (str, int) else ""
    return text if text.isprintable() else "".join(each if each.isprintable() else "?" for each in text)


def flag(value: object) -> bool:
    """A truth value, which may have been written as a number or a word."""
    return value in (True, "true", "True")


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def blocks(content: object) -> list[Record]:
    """Content as a list of blocks, whether it was a string, one block or many."""
    items = content if isinstance(content, list) else [content]
    return [{"type": "text", "text": item} if isinstance(item, str) else mapping(item) for item in items]


def text_of(content: object) -> str:
    if isinstance(content, str | int | float):
        return str(content)[:_READ_CHARS]
    return "\n".join(text[:_READ_CHARS] for block in blocks(content) if (text := string(block.get("text"))))


@lru_cache(maxsize=1024)
def _names_secret(key: str) -> bool:
    return bool(re.search(_SECRET_KEY, key))


def _with_its_name(key: str, value: object, others: Record) -> object:
    """A value, as `name: "value"` if its name suggests a secret, since redaction finds passwords by their names.

    `others` is the object that holds the value. For a form's field, the name is under another of its keys.
    """
    if not (value and isinstance(value, str)):
        return value
    if key.lower() in ("value", "text"):
        labels = (label(others.get(name)) for name in _FIELD_NAMES)
        if word := re.search(_SECRET_KEY, " ".join(labels).strip()):
            return f'{word[0]}: "{value}"'
    return f'{key}: "{value}"' if _names_secret(key) else value


def values_of(value: object) -> str:
    """A tool call's text: its input's values, one a line. An argument list reads as a command line."""
    lines = []
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, dict):
            if item.get("type") != "base64":
                stack += [_with_its_name(key, value, item) for key, value in reversed(item.items())]
        elif isinstance(item, list):
            stack.extend([" ".join(item)] if all(isinstance(word, str) for word in item) else reversed(item))
        elif isinstance(item, bool):
            lines.append(str(item).lower())
        elif item is not None and item != "":
            lines.append(str(item)[:_READ_CHARS])
    return "\n".join(lines)


def mended(value: Any, depth: int = 0) -> Any:
    """A JSON value with lone surrogates replaced, and without `toolUseResult` keys or anything nested too deeply."""
    if isinstance(value, str):  # the parser has joined every pair, so any surrogate that is left is a lone one
        return value if value.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", value)
    if depth > MAX_DEPTH:
        return None
    if isinstance(value, list):
        return [mended(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {mended(key): mended(item, depth + 1) for key, item in value.items() if key != "toolUseResult"}
    return value


def parse_json(text: str) -> Any:
    """JSON inside a string, or None where it is not valid."""
    try:
        return mended(json.loads(text, strict=False))
    except (ValueError, RecursionError):
        return None


def as_record(value: object) -> Record:
    """An object in JSON, given as text or bytes. Anything else gives an empty one."""
    if isinstance(value, bytes):
        value = decode_unicode(value)
    return mapping(parse_json(value)) if isinstance(value, str) else {}


def read_json(path: Path) -> Record:
    """An agent's small file beside a transcript, or nothing where it is missing or broken."""
    try:
        return as_record(read_bytes(path))
    except HippoError:
        return {}
