"""Redacting what hippo's own records quote from a conversation, and nothing else in them."""

from collections.abc import Callable
from typing import Any

_QUOTING_KEYS = ("prompt", "task", "quote", "reason")


def redact_quotes(value: Any, redact: Callable[[str], str]) -> Any:
    """A copy of a JSON value with its quotes redacted. A note's own text stays, as edits and reverts need it."""
    if isinstance(value, list | tuple):
        return [redact_quotes(item, redact) for item in value]
    if isinstance(value, dict):
        return {
            key: redact(item) if key in _QUOTING_KEYS and isinstance(item, str) else redact_quotes(item, redact)
            for key, item in value.items()
        }
    return value
