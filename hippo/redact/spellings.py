"""Reading a text so that a phrase is found in it however it was typed, pasted or escaped."""

import re
import unicodedata
from bisect import bisect_right
from functools import lru_cache

from hippo.text.words import without_colour

# What a copy and paste changes unseen: curly quotes, soft hyphens and characters of no width.
_PLAIN = dict(zip("‘’“”‐‑", "''\"\"--", strict=True)) | dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff", "")
# Each form may have been escaped once more, as when JSON is printed inside JSON.
_UTF16 = r"(?:\\{1,8}u[0-9a-fA-F]{4})+"
_CODE_POINT = r"\\{1,8}(?:U[0-9a-fA-F]{8}|[ux]\{[0-9a-fA-F]{1,6}\})"
_HEX_BYTES = r"(?:(?:\\{1,8}x|%(?:25)?)[0-9a-fA-F]{2}|=[89A-F][0-9A-F])+"
_OCTAL_BYTES = r"(?:\\{1,8}[0-3][0-7]{2})+"
_ENTITY = r"&(?:amp;)?(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]{2,8}\d?);"
_ESCAPE = rf"({_UTF16})|({_CODE_POINT})|({_HEX_BYTES})|({_OCTAL_BYTES})|({_ENTITY})|\\{{1,8}}[nrt]"
_PLAIN_RUN = r"[^\\%=&\x80-\U0010ffff]+"  # characters that folding and unescaping map one to one
# Where escapes may stand. Each branch opens with a literal, which makes the search ten times as quick.
_ESCAPES = r"(?:\\[\\uUxnrt0-3]|%[0-9a-fA-F]{2}|=[89A-F][0-9A-F]|&[#A-Za-z]\w{1,7};)[\w\\%=&#;{}]{0,999}"


def folded(text: str) -> str:
    """The text case-folded and in Unicode's NFKD form, with plain quotes and no invisible characters."""
    if text.isascii():
        return text.lower()
    for odd, plain in _PLAIN.items():  # `translate` is very slow on text that is not ASCII
        text = text.replace(odd, plain)
    return unicodedata.normalize("NFKD", text).casefold()


def unescaped(text: str) -> str:
    """The text with the escapes of JSON, source code, URLs, HTML, e-mail and git's paths resolved."""
    return re.sub(_ESCAPES, lambda run: re.sub(_ESCAPE, lambda escape: _resolved(escape[0]), run[0]), text)


@lru_cache(maxsize=1)
def readings(text: str) -> set[str]:
    """The text folded, both as it stands and unescaped: `\\tools` may be a folder, or a tab and `ools`."""
    text = without_colour(text)
    return {folded(text), folded(unescaped(text))}


def as_matched(text: str) -> str:
    """The text folded, without colour, and with one space for any spacing."""
    # Composed, so that `Jose` is no part of `José`.
    return " ".join(unicodedata.normalize("NFC", folded(without_colour(text))).split())


class MappedReading:
    """A folded, perhaps unescaped text that maps its offsets back to the original, which must have no colour codes."""

    def __init__(self, text: str, *, unescape: bool) -> None:
        self._starts: list[int] = []  # of the pieces, in the reading
        self._origins: list[re.Match[str]] = []
        pieces = []
        length = 0
        for piece in re.finditer(rf"(?P<plain>{_PLAIN_RUN})|{f'{_ESCAPE}|' * unescape}(?s:.)", text):
            is_escape = not piece["plain"] and len(piece[0]) > 1
            pieces.append(folded(_resolved(piece[0]) if is_escape else piece[0]))
            self._starts.append(length)
            self._origins.append(piece)
            length += len(pieces[-1])
        self.text = "".join(pieces)

    def origin(self, start: int, end: int) -> tuple[int, int]:
        return self._origin_of(start)[0], self._origin_of(end - 1)[1]

    def _origin_of(self, at: int) -> tuple[int, int]:
        number = bisect_right(self._starts, at) - 1
        piece = self._origins[number]
        if not piece["plain"]:
            return piece.span()
        start = piece.start() + at - self._starts[number]
        return start, start + 1


@lru_cache(maxsize=4096)
def _resolved(escape: str) -> str:
    match = re.fullmatch(_ESCAPE, escape)
    utf16, code_point, hex_bytes, octal_bytes, entity = match.groups() if match else (None,) * 5
    if utf16:
        return bytes.fromhex(re.sub(r"[\\u]", "", utf16)).decode("utf-16-be", "replace")
    if code_point:
        return chr(min(int(code_point.strip("\\Uux{}"), 16), 0x10FFFF))
    if hex_bytes or octal_bytes:
        numbers = re.findall(r"(?:x|%25(?=[0-9a-fA-F]{2})|%|=)(..)" if hex_bytes else r"\d{3}", escape)
        data = bytes(int(number, 16 if hex_bytes else 8) for number in numbers)
        # Python writes `\xe9` for a character, and `\xc3\xa9` for its bytes.
        return re.sub("[\udc80-\udcff]", lambda odd: chr(ord(odd[0]) - 0xDC00), data.decode(errors="surrogateescape"))
    if entity:
        import html

        return html.unescape(html.unescape(entity))
    return " "
