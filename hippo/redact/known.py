"""Recognising a secret that was seen before, wherever it stands.

Only hashes of such secrets are kept, so a word is cut in each likely way and every piece is looked up.
"""

from functools import lru_cache

from hippo.redact.values import HEX, compiled, oddness

_CUTS = (
    r"([^=]++=*+(?!.)|[^=]++)",  # name=value
    r"([^=:@&?]++)",  # a URL's fields
    r"([^/]++)",  # a path's parts
    r"([\w+/-]++=*+)",  # base64
    r"(?:%[0-9A-F]{2})?([\w+-]++)",  # after an escape in a URL
    rf"({HEX}|[A-Za-z0-9]++)",
)
_HEX_PART = r"(?<![A-Za-z0-9])(?:0x)?[0-9a-f-]{7,}+(?![A-Za-z0-9])"
_EDGES = ".:!?*_@#&$=~"
_SHORTEST = 12
_MADE_UP = r"(?i)abcdef|12345|(.)\1{5}|(.{2,8})\2\2|[/.][a-z]{3,}[/.]"


def can_be_known(value: str) -> bool:
    """Whether a value is long and random enough to be taken for the same secret wherever it stands."""
    if len(value) < _SHORTEST or compiled(_MADE_UP).search(value[:256]):
        return False
    return len(value) >= 20 if compiled(HEX).fullmatch(value) else oddness(value) >= 0.45


@lru_cache(maxsize=8192)
def pieces_of(word: str) -> list[tuple[int, str]]:
    """Each piece of a word that may be a known secret, with its offset."""
    # Most words are paths and hashes, in which only a whole hash or UUID can be known.
    rest = compiled(_HEX_PART).sub("/", word)
    if all(oddness(part) < 0.4 for part in compiled(r"[^/.=:]{9,}").findall(rest)):
        return [(it.start(), it[0]) for it in compiled(f"(?<![A-Za-z0-9]){HEX}").finditer(word) if len(it[0]) >= 20]
    pieces = {(0, word)}
    pieces |= {(it.start(1), it[1]) for cut in _CUTS for it in compiled(cut).finditer(word) if len(it[1]) >= _SHORTEST}
    pieces |= {(start + len(it) - len(it.lstrip(_EDGES)), it.strip(_EDGES)) for start, it in pieces}
    pieces |= {(start, it.rstrip(".:?")) for start, it in pieces}
    return [(start, piece) for start, piece in pieces if can_be_known(piece)]
