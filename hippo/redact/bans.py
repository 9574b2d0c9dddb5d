"""Phrases that `hippo forget` has banned. Only keyed hashes are kept, and later text is matched by whole words."""

import os
import re
import string
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import blake2b
from typing import NamedTuple

from hippo.redact import FORGOTTEN_MARK, MARK
from hippo.redact.spellings import MappedReading, folded, readings
from hippo.system.projects import is_within
from hippo.text.words import without_colour

# In these scripts no space ends a word, so each character counts as one.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u11ff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_ACCENTS = r"\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_WORD = rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[{_ACCENTS}])+"
# A phrase is its words and signs. Spacing, quoting, emphasis and what joins words in a name or a URL do not count.
_TOKEN = rf"""{_WORD}|\+\+|[^\w\s\\*'"`+-]"""
_SIGNS_TO_SPACES = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_MAX_REMEMBERED = 500_000


class Ban(NamedTuple):
    id: str
    key: str
    digest: str  # of all its tokens
    size: int  # in tokens
    anchor: str  # a short hash of its longest word, which says where in a text to look
    anchor_at: int
    session: str = ""  # if given, it holds only for this session and its subagents
    folder: str = ""  # or only in and below this folder

    def covers(self, sessions: Iterable[str], folders: Iterable[str]) -> bool:
        in_session = not self.session or self.session in sessions
        return in_session and (not self.folder or any(is_within(folder, self.folder) for folder in folders))

    def is_of(self, phrase: str) -> bool:
        return _hash(self.key, _phrase_tokens(phrase)) == self.digest


def ban_on(phrase: str, others: Iterable[Ban], session: str = "", folder: str = "") -> Ban | None:
    """A new ban, or None for a phrase without a word. It shares the others' key, so a text is hashed only once."""
    tokens = _phrase_tokens(phrase)
    words = [token for token in tokens if re.fullmatch(_WORD, token)]
    if not words:
        return None
    key = min((ban.key for ban in others), default=os.urandom(32).hex())
    longest = max(words, key=len)
    return Ban(
        id=os.urandom(8).hex(),
        key=key,
        digest=_hash(key, tokens),
        size=len(tokens),
        anchor=_anchor(key, longest),
        anchor_at=tokens.index(longest),
        session=session,
        folder=folder,
    )


class BanFinder:
    """Finds banned phrases in texts. It remembers the words that it has hashed, so keep one for many texts."""

    def __init__(self, bans: Iterable[Ban]) -> None:
        self.bans = list(bans)
        self._bans_at = cache(self._bans_anchored_by)
        self._harmless: set[str] = set()

    def finds(self, text: str, sessions: Iterable[str] = (), folders: Iterable[str] = ()) -> bool:
        """Whether a text holds a phrase that is banned everywhere, or in one of those sessions or folders."""
        bans = {ban for ban in self.bans if ban.covers(sessions, folders)}
        return bool(bans) and any(any(self._spans(each, bans)) for each in readings(text))

    def blank(self, text: str, sessions: Iterable[str] = (), folders: Iterable[str] = ()) -> str:
        """The text with a mark in place of each such phrase."""
        if not self.finds(text, sessions, folders):
            return text
        text = without_colour(text)
        bans = {ban for ban in self.bans if ban.covers(sessions, folders)}
        mapped = [MappedReading(text, unescape=unescape) for unescape in (False, True)[: len(readings(text))]]
        spans = {reading.origin(*span) for reading in mapped for span in self._spans(reading.text, bans)}
        pieces, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                pieces += [text[done:start], FORGOTTEN_MARK]
            done = max(done, end)
        return "".join(pieces) + text[done:]

    def _anchors_in(self, reading: str) -> set[str]:
        """The words of a text that may be a ban's anchor. Words already found to be none are skipped, for speed."""
        if len(self._harmless) > _MAX_REMEMBERED:
            self._harmless.clear()
            self._bans_at.cache_clear()
        anchors = set()
        # As bytes, since `translate` is very slow on text that is not ASCII.
        spaced = reading.encode(errors="surrogatepass").translate(_SIGNS_TO_SPACES).decode(errors="surrogatepass")
        for run in set(spaced.split()) - self._harmless:
            if words := set(filter(self._bans_at, re.findall(_WORD, run))):
                anchors |= words
            else:
                self._harmless.add(run)
        return anchors

    def _spans(self, reading: str, bans: set[Ban]) -> Iterator[tuple[int, int]]:
        if not (anchors := self._anchors_in(reading)):
            return
        # Treat a redaction mark as one token, or a ban on the word `redacted` would match inside every mark.
        tokens = list(re.finditer(f"{MARK}|{_TOKEN}", reading))
        for at in (at for at, token in enumerate(tokens) if token[0] in anchors):
            for ban in bans.intersection(self._bans_at(tokens[at][0])):
                first = at - ban.anchor_at
                phrase = tokens[first : first + ban.size]
                if first >= 0 and _hash(ban.key, [token[0] for token in phrase]) == ban.digest:
                    yield phrase[0].start(), phrase[-1].end()

    def _bans_anchored_by(self, word: str) -> tuple[Ban, ...]:
        anchors = {key: _anchor(key, word) for key in {ban.key for ban in self.bans}}
        return tuple(ban for ban in self.bans if ban.anchor == anchors[ban.key])


def _phrase_tokens(phrase: str) -> list[str]:
    return re.findall(_TOKEN, folded(without_colour(phrase)).rstrip(" .,;:!?"))


def _anchor(key: str, word: str) -> str:
    return _hash(key, [word])[:4]


def _hash(key: str, tokens: list[str]) -> str:
    return blake2b(" ".join(tokens).encode(errors="replace"), key=key.encode()[:64], digest_size=16).hexdigest()
