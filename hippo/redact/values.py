"""What a value looks like by itself: random, a hash, a password that someone chose, or a word."""

import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cache
from itertools import pairwise, product
from string import ascii_letters, digits

# Start, end, kind, and whether it is so surely a secret that it may be removed wherever else it stands.
Span = tuple[int, int, str, bool]
Check = Callable[[str, int], Span | None]  # called with a text and the place of a cue in it
Look = IntEnum("Look", "WORD CHOSEN HEX RANDOM")  # HEX may be a key, but as well a hash or a UUID

WORD_CHAR = r"[\w.+/=:~%!@#$^&*-]"
HEX = r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:0x)?(?=\d{0,200}+[a-f])[0-9a-f]{16,}+)"
# Each letter, and then those that often follow it in English and in programs' names.
_FOLLOWERS = (
    "abcdfgiklmnprstuvwxy baeijlorsuy cacehiklorstu dabdeilorstu eabcdefgilmnopqrstvwxy faefilorstu gaehilnorsu "
    "haeiortu iabcdefglmnoprstvxz jaeosu kaeis ladefilopstuy mabdeimopsu nacdefgiklnopstuvy oabcdfgiklmnoprstuvw qu "
    "paehiloprstuy racdefgiklmnoprstuvy sacehiklopstuy tacehilmoprstuwy uabcdefgilmnprst vaeio waehinor xept yenps ze"
)
_CHOSEN = r"(?=.*[A-Za-z])(?=.*[\d!@#$%^&*]).{6}|\d[\d-]{5,}\Z|[A-Za-z]{3,}(?:[-.][A-Za-z]{3,}){2,}\Z|[a-z]{12,}\Z"
# What stands for a secret without being one: a variable, a template's slot, or something blanked out.
_STAND_IN = (
    r"\$[A-Za-z_][A-Za-z_.:]*\d?\Z|\$[A-Z_\d]+\Z|\$\(|%\w+%\Z|%\(|%[-\d.]*[sdrv](?:\W|\Z)|<.*>\Z|<[A-Za-z_ -]+\Z"
    r"|\{[\w.\[\]()!:]*\}|.*(?:[$#]\{|\{\{|\.\.\.|…|\*\*\*|\[redacted|(?i:x{8}))|[\W_]+\Z"
)
_SHORTEST = 6
_LINKED_FILES = "md mdx mdc markdown htm html rst adoc txt pdf php py js ts tsx jsx go rs rb java json yaml yml".split()
_NO_ANCHOR = "".join(rf"(?<!\.{ending})" for ending in _LINKED_FILES)
# A word is cut where a name ends, a host begins, or a link such as `setup.md#Install` names a place in its file.
# A path or a dotted name is then cut into its parts.
_FIELD = (
    r"(?:[^=:&?@#]++|[&?](?![\w.-]{1,40}=)|@(?![a-z\d-]{1,63}[.:/][a-z\d]{2}|tcp)"
    rf"|(?=#){_NO_ANCHOR}#)++(?:=++(?![\w$]))?"
)
_PATH = (
    r"/[a-z]*/|(?!.*[!$^*]|[^/]*#|[A-Z]\w*\.\w*\d\w?\Z)"  # not a password that has a dot in it
    r"(?:.*[/.])?(?:[a-z]{3,}+[\d_-]*+|v\d+|[A-Z][a-z]{3,}+)++(?:[/.]|\Z)"
)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile on first use: a hook that redacts one prompt should not pay for every rule."""
    return re.compile(pattern, re.ASCII)


@cache
def _usual_pairs() -> frozenset[tuple[str, str]]:
    small = [(row[0], letter) for row in _FOLLOWERS.split() for letter in row[1:]]
    capital = [(first.upper(), then) for first, second in small for then in (second, second.upper())]
    parted = list(product("_-./: ", ascii_letters + digits))
    return frozenset([*small, *capital, *product(digits, digits), *parted, *(it[::-1] for it in parted), ("A", "A")])


def oddness(value: str) -> float:
    """The share of neighbouring characters that are seldom neighbours in a name: about .2 in names, .7 in keys."""
    value = value[:256]
    if not value.isalnum():  # code is full of marks and escapes, so only letters and digits count
        value = compiled(r"%[0-9A-F]{2}|\\[xuU][0-9A-Fa-f]+|&#?\w+;|[^\w./: -]").sub("", value)
    return 1 - sum(map(_usual_pairs().__contains__, pairwise(value))) / (len(value) - 1) if len(value) > 6 else 0


def look_of(value: str) -> Look:
    """Judge a value by its first 256 characters."""
    value = value[:256]
    rest = compiled(HEX).sub("", value)
    if len(rest) >= 10 and " " not in rest:
        one_case = len(rest) >= 16 and compiled(r"[a-z\d]+\Z|[A-Z\d]+\Z").match(rest)
        if max(map(oddness, [rest, *compiled(r"[A-Za-z\d]{20,}").findall(rest)])) >= (0.3 if one_case else 0.42):
            return Look.RANDOM
    if rest != value:
        return Look.HEX
    return Look.CHOSEN if compiled(_CHOSEN).match(value) or (value.isalpha() and oddness(value) > 0.4) else Look.WORD


def is_stand_in(value: str) -> bool:
    """Whether a value only stands for a secret, as `$PASSWORD`, `<token>` and `****` do."""
    return bool(compiled(_STAND_IN).match(value[:256]))


def values_in(word: str) -> Iterator[tuple[int, str]]:
    """The values in a run of characters such as `name=value` or a URL, each with its offset."""
    for field in compiled(_FIELD).finditer(word):
        if len(field[0]) < _SHORTEST:
            continue
        is_path = ("/" in field[0] or "." in field[0]) and compiled(_PATH).match(field[0][:400])
        for part in compiled("[^/.]{6,}+" if is_path else ".+").finditer(field[0]):
            value = part[0].rstrip(".?").removeprefix("**").removesuffix("**").removeprefix("-p")
            if len(value) >= _SHORTEST:
                yield field.start() + part.start() + part[0].find(value), value


def decoded(value: str) -> str:
    """The text that a value encodes in base64, if it is one."""
    from binascii import a2b_base64

    try:
        text = a2b_base64(value.rstrip("=").replace("-", "+").replace("_", "/") + "==").decode()
    except ValueError:
        return ""
    return text if "".join(text.split()).isprintable() else ""
