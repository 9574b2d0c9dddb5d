"""Comparing texts that may be typed differently: `flat` ignores the least, then `caseless`, then `loosely`."""

import re
import unicodedata

from hippo.text.words import is_unspaced, tokens

AS_TYPED, ANY_CASE, SAME_WORDS, INSIDE_WORDS = 4, 3, 2, 1
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_PLAIN = str.maketrans("‘’‚‛′“”„″‐‑–—−", "'''''\"\"\"\"-----")
_QUOTES = ('""', "''", "``", "“”", "‘’", "«»", "„“", "「」")


def flat(text: str) -> str:
    """The text with one space for any spacing, and one encoding for each accent."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def caseless(text: str) -> str:
    """The text made `flat`, in lower case and with straight quotes."""
    return flat(text if text.isascii() else text.translate(_STRAIGHT)).lower()


def loosely(text: str) -> str:
    """The text without what a language model changes in quoting: spacing, case, emphasis, quotes and kinds of dashes.

    Stored digests are made from this, so what it returns must not change.
    """
    plain = unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold()
    return " ".join(re.sub("[`*'\"]", "", plain).split())


def unquote(text: str) -> str:
    """The text without the quotation marks around it."""
    text = text.strip()
    while len(text) > 2 and text[0] + text[-1] in _QUOTES:
        text = text[1:-1].strip()
    return text


class Phrase:
    """Some words to look for in texts."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words = tokens(text)
        self._loose = caseless(text)
        self._in_a_row = f" {' '.join(self.words)} "

    def closeness(self, text: str) -> int:
        """How exactly a text holds this phrase; 0 if it does not."""
        if _holds(text, self.text):
            return AS_TYPED
        loose = caseless(text)
        if _holds(loose, self._loose):
            return ANY_CASE
        if self.words and self._in_a_row in f" {' '.join(tokens(text))} ":
            return SAME_WORDS
        # Copied by hand, a quote can start or end in the middle of a word.
        return INSIDE_WORDS if len(self.words) > 2 and self._loose in loose else 0


def _holds(text: str, phrase: str) -> bool:
    """Whether the phrase is there with no word cut at either end. A camelCase hump is a word's edge."""
    at = text.find(phrase)
    while at >= 0:
        end = at + len(phrase)
        if not (_joined(text[at - 1 : at], phrase[0]) or _joined(phrase[-1], text[end : end + 1])):
            return True
        at = text.find(phrase, at + 1)
    return False


def _joined(left: str, right: str) -> bool:
    if not (left.isalnum() and right.isalnum()) or is_unspaced(left) or is_unspaced(right):
        return False
    return not (right.isupper() and not left.isupper())
