"""Replace secrets with `[redacted:KIND]` before text is stored, indexed or sent to a model."""

import re
from collections.abc import Container, Iterator, Sequence

from hippo.redact import MARK
from hippo.redact.cues import scan
from hippo.redact.known import can_be_known, pieces_of
from hippo.redact.scan import secrets_in, sure_by_form
from hippo.redact.values import Span, compiled
from hippo.system.errors import HippoError
from hippo.text.words import without_colour

_VAGUE_KINDS = ("password", "secret", "token", "authorization", "custom")
_PASSES = 32


class Redactor:
    """Redacts the built-in kinds of secret, the values in `known`, and what the user's regular expressions match."""

    def __init__(self, patterns: Sequence[str] = (), known: Container[str] = ()) -> None:
        self._known = known
        self._patterns = [_user_pattern(pattern) for pattern in patterns]

    def redact(self, text: str, call: str = "", found: set[str] | None = None) -> str:
        """The text without its secrets. `call` is that of the tool call whose result it is, and is only judged.

        Each long, random-looking value that is surely a secret is added to `found`, to be `known` from then on.
        """
        text = without_colour(text)
        # A mark can lay bare a neighbour that was glued to the secret, so changed text is read again.
        for _ in range(_PASSES):
            spans = secrets_in(text, call, self._known)
            if spans:
                spans += _wrapped(text, spans)
                values = [(text[start:end], surely) for start, end, _, surely in spans]
                sure = {value for value, surely in values if surely and _can_be_found(value)}
                spans += _repeats(text, sure | {value for value, _ in values if _is_own_password(value)})
                if found is not None:
                    found |= sure
            for pattern in self._patterns:
                spans += [(*match.span(), "custom", False) for match in pattern.finditer(text) if match[0]]
            if not spans:
                break
            before, text = text, _replace(text, spans)
            if text == before:
                break
        return text


def find_credential(text: str) -> str | None:
    """The kind of the first unmistakable credential: a provider's key, a JWT, or a private key with a body."""
    for start, end, kind, _ in sure_by_form(text, scan(text)):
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


def _can_be_found(value: str) -> bool:
    """Whether a value would be asked about wherever it stands, and is not redacted there anyway for its shape."""
    is_noticed = scan(value).odd_words == [(0, value)] and (0, value) in pieces_of(value)
    return is_noticed and can_be_known(value) and not find_credential(value)


def _is_own_password(value: str) -> bool:
    """Whether a password is unlikely to mean something else in the same text, as `postgres` would."""
    return 7 <= len(value) <= 256 and bool(compiled(r"(?=.*[G-Zg-z])(?=.*\d)[!-~]+\Z").match(value))


def _wrapped(text: str, spans: list[Span]) -> list[Span]:
    """The further lines of each secret that is base64 wrapped over several."""
    more: list[Span] = []
    for start, end, kind, _ in sorted(spans):
        if end - start >= 56 and kind in _VAGUE_KINDS and (not more or start >= more[-1][1]):
            lines = compiled(r"(?<!=)(?:\r?\n *+[\w+/]{56,}+=*+)++(?:(?<!=)\r?\n *+[\w+/]{4,}+=*+(?=\r?\n|\Z))?")
            more += [(start, rest.end(), kind, False)] if (rest := lines.match(text, end)) else []
    return more


def _repeats(text: str, values: set[str]) -> Iterator[Span]:
    """Wherever these values stand in a text, other than within a longer word."""
    from ahocorasick_rs import AhoCorasick, MatchKind

    if values:
        search = AhoCorasick(list(values), MatchKind.LeftmostLongest).find_matches_as_indexes
        for _, start, end in search(text.encode("ascii", "replace").decode()):
            if end - start >= 16 or not compiled(r"\w").match(text, end):
                yield start, end, "secret", False


def _replace(text: str, spans: list[Span]) -> str:
    """Put one mark for each group of overlapping spans. Earlier marks join in, so that none is cut or nested."""
    marks = [(*mark.span(), mark[1], False) for mark in compiled(MARK).finditer(text)]
    merged: list[tuple[int, int, str]] = []
    for start, end, kind, _ in sorted(marks + spans, key=lambda span: (span[0], -span[1])):
        if merged and start < merged[-1][1]:
            first, last, known = merged[-1]
            better = known in _VAGUE_KINDS and kind not in _VAGUE_KINDS
            merged[-1] = first, max(last, end), kind if better else known
        else:
            merged.append((start, end, kind))
    pieces, done = [], 0
    for start, end, kind in merged:
        pieces += [text[done:start], f"[redacted:{kind}]", "\n" * text.count("\n", start, end)]
        done = end
    return "".join(pieces) + text[done:]
