"""Replace secrets with `[redacted:KIND]` before text is stored, indexed or sent to a model.

One Aho-Corasick pass finds cues (a key's prefix, a word like "password"), and a check runs only where one stands.
"""

import re
from collections.abc import Container, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from hippo.errors import HippoError
from hippo.redact import credentials, passwords, secret_places
from hippo.redact.credentials import Span, compiled
from hippo.text.words import without_colour

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

VERSION = 1  # raise it when the rules improve, so that archived turns are judged again
_CUES = [*credentials.CHECKS, *passwords.CHECKS, *secret_places.CHECKS]
_CHECKS = [*credentials.CHECKS.values(), *passwords.CHECKS.values(), *secret_places.CHECKS.values()]
_BY_SHAPE = len(credentials.CHECKS)
_MARK = r"\[redacted:[a-z-]{1,24}\]"
_VAGUE_KINDS = ("password", "secret", "token", "authorization", "custom")
_WINDOW = 1 << 18
_OVERLAP = max(map(len, _CUES))
_PASSES = 4


class Redactor:
    """Redacts the built-in kinds of secret, and whatever the user's own regular expressions match."""

    def __init__(self, patterns: Sequence[str] = (), known: Container[str] = ()) -> None:
        self._known = known
        self._patterns = [_user_pattern(pattern) for pattern in patterns]

    def redact(self, text: str, call: str = "", found: set[str] | None = None) -> str:
        text = without_colour(text)
        # A mark can lay bare a neighbour that was glued to the secret, so changed text is read again.
        for _ in range(_PASSES):
            spans = _secrets(text)
            for pattern in self._patterns:
                spans += [(*match.span(), "custom") for match in pattern.finditer(text) if match[0]]
            if not spans:
                break
            before, text = text, _replace(text, spans)
            if text == before:
                break
        return text


def find_credential(text: str) -> str | None:
    """The kind of the first unmistakable credential: a provider's key, a JWT, or a private key with a body."""
    for start, end, kind in _secrets(text):
        # Providers' manuals show well-formed keys that end in this word.
        if kind not in _VAGUE_KINDS and not text.endswith("EXAMPLE", start, end):
            return kind
    return None


def _user_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, TypeError, OverflowError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise HippoError(
            f"config.toml: the redact pattern {pattern!r} is not a regular expression ({cause}); fix or remove it"
        ) from None


@cache
def _cue_finder() -> "BytesAhoCorasick":
    from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

    return BytesAhoCorasick([cue.encode() for cue in _CUES], MatchKind.LeftmostLongest, Implementation.DFA)


def _cues(text: str) -> list[tuple[int, int, int]]:
    # Any other character becomes one "?", so offsets into the bytes are offsets into the text.
    return _cue_finder().find_matches_as_indexes(text.encode("ascii", "replace").lower())


def _cues_of_long_text(text: str) -> Iterator[tuple[int, int, int]]:
    """The same in windows, so that a huge text full of cues needs no huge list."""
    for offset in range(0, len(text), _WINDOW):
        for cue, start, end in _cues(text[offset : offset + _WINDOW + _OVERLAP]):
            if start < _WINDOW:
                yield cue, offset + start, offset + end


def _secrets(text: str) -> list[Span]:
    spans: list[Span] = []
    lookalike_ends: dict[int, int] = {}
    key_end = value_end = 0
    for cue, start, end in _cues(text) if len(text) <= _WINDOW else _cues_of_long_text(text):
        by_shape = cue < _BY_SHAPE
        # Keys are still looked for inside a value: they have the better name, and may reach past its end.
        if start < key_end or start < (lookalike_ends.get(cue, 0) if by_shape else value_end):
            continue
        span = _CHECKS[cue](text, start, end)
        if span is None:
            continue
        if not span[2]:
            lookalike_ends[cue] = span[1]
            continue
        spans.append(span)
        if by_shape:
            key_end = span[1]
        else:
            value_end = span[1]
    return spans


def _replace(text: str, spans: list[Span]) -> str:
    """Put one mark for each group of overlapping spans. Earlier marks join in, so that none is cut or nested."""
    marks = [(*mark.span(), mark[0][len("[redacted:") : -1]) for mark in compiled(_MARK).finditer(text)]
    merged: list[Span] = []
    for start, end, kind in sorted(marks + spans, key=lambda span: (span[0], -span[1])):
        if merged and start < merged[-1][1]:
            first, last, known = merged[-1]
            better = known in _VAGUE_KINDS and kind not in _VAGUE_KINDS
            merged[-1] = first, max(last, end), kind if better else known
        else:
            merged.append((start, end, kind))
    pieces, done = [], 0
    for start, end, kind in merged:
        pieces += [text[done:start], f"[redacted:{kind}]"]
        done = end
    return "".join(pieces) + text[done:]
