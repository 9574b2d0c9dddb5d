"""What a value looks like: random, a hash, a password that someone chose, a word, or only a pointer to a secret."""

import re
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from itertools import pairwise, product
from string import ascii_letters, digits

# Start, end, kind, and whether it is so surely a secret that it may be removed wherever else it stands.
Span = tuple[int, int, str, bool]
Check = Callable[[str, int], Span | None]  # called with a text and the place of a cue in it
Look = IntEnum("Look", "POINTER WORD CHOSEN HEX RANDOM")  # HEX may be a key, but as well a hash or a UUID

HEX = r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:0x)?(?=\d{0,200}+[a-f])[0-9a-f]{16,}+)"
# Each letter, and then those that often follow it in English and in programs' names.
_FOLLOWERS = (
    "abcdfgiklmnprstuvwxy baeijlorsuy cacehiklorstu dabdeilorstu eabcdefgilmnopqrstvwxy faefilorstu gaehilnorsu "
    "haeiortu iabcdefglmnoprstvxz jaeosu kaeis ladefilopstuy mabdeimopsu nacdefgiklnopstuvy oabcdfgiklmnoprstuvw qu "
    "paehiloprstuy racdefgiklmnoprstuvy sacehiklopstuy tacehilmoprstuwy uabcdefgilmnprst vaeio waehinor xept yenps ze"
)
_PLACEHOLDER = (
    r"\$[A-Za-z_][A-Za-z_.:]*\d?\Z|\$[A-Z_][A-Z0-9_]*\Z|\$\d\Z|\$\(|%\w+%\Z|%\(\w+\)|%[-\d.]*[sdrv](?:\W|\Z)|<.*>\Z"
    r"|<[A-Za-z_ -]+\Z|\{[\w.\[\]()!:]*\}|.*(?:[$#]\{|\{\{|\.\.\.|…|\*\*\*|\[redacted)|\W+\Z|-----|__\w+__\Z"
    r"|![A-Za-z]+\Z|[@:][a-z_]+\Z|[\^~v]?\d+\.\d+\.\d|\d{4}-\d\d-\d\d|0x(?:\w{1,8}|\w{40})\Z|/(?:[a-z]{3,}|Users)/"
    r"|[\w.+-]+@[a-z\d.-]+\.[a-z]{2,}\Z|required\||\$(?:2[abxy]|argon2\w*|[156y]|apr1)\$"
    r"|(?i:(?:sha|md|base|utf|argon|bcrypt|aes|[her]s)-?\d[\w-]{0,6}\Z|(?:pbkdf2|(?:scram-)?sha-?\d+|scrypt)[_:$-]"
    r"|\w+://|arn:|env:|enc[\[(]|(?:change|replace|insert)[_ -]?(?:me|this|with)"
    r"|(?:.*[^a-z\d])?(?:your|xxxx|example|placeholder|dummy|redacted|mock|fake)"
    r"|.*(?:x{8}|a{16}|0{16}|[_ -](?:here|xxx)\Z))"
)
_PATH_OR_NAME = (
    r"(?:~|\.{1,2})?/[\w.@-]+(?:/[\w.@-]*)*\Z|[A-Za-z]:[\\/]|[\w./-]+\.(?:txt|json|pem|key|ya?ml|py|go|md|env|[jt]s)\Z"
    r"|[A-Z]++\d?[A-Z]*+(?:_[A-Z]++\d?[A-Z]*+)+\Z|[a-z-]+(?:/[\w.-]+){2,}\Z"
    r"|(?i:(?!my.secret.pass|super|top|very)(?:[a-z]+[_./-])*(?:password|passwd|secret|token|key)s?(?:[_./-][a-z]+)*\Z)"
)
_WORDS = frozenset(
    "none null nil undefined true false yes on off str string text bytes int bool boolean any unknown number object "
    "optional required hidden empty unset missing invalid incorrect wrong failed denied default value varchar "
    "pass pwd password passwd passphrase secret token key todo tbd prompt ask auto enabled disabled inherit await "
    "new not the lambda function async self this include omit same-origin option options flag argument requires".split()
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
    if value.lower() in _WORDS or compiled(_PLACEHOLDER).match(value):
        return Look.POINTER
    rest = compiled(HEX).sub("", value)
    odd = oddness(rest) if len(rest) >= 8 and rest.isascii() and " " not in rest else 0
    if odd < 0.55 and compiled(_PATH_OR_NAME).match(value):
        return Look.POINTER
    least = 0.3 if compiled(r"[a-z\d]{16,}\Z|[A-Z\d]{16,}\Z").match(rest) else 0.42 if len(rest) >= 16 else 0.5
    shortest = 16 if rest.isalpha() and rest.islower() else 10
    if (len(rest) >= shortest and odd >= least) or any(
        oddness(run) > 0.5 for run in compiled(r"\w{20,}").findall(rest)
    ):
        return Look.RANDOM
    if rest != value:
        return Look.HEX
    chosen = r"(?=.*[A-Za-z])(?=.*[\d!@#$%^]).{6}|\d[\d-]{5,}\Z|[A-Za-z]{3,}(?:-[A-Za-z]{3,}){2,}\Z|[A-Za-z]{16,}\Z"
    return Look.CHOSEN if odd >= 0.5 or compiled(chosen).match(value) else Look.WORD


def is_no_status(word: str) -> bool:
    """Whether a plain word may be a password, and is unlike what programs report, such as `configured` or `present`."""
    ending = (
        r"(?:ed|ing|ful|ly|ent|able|id|ss|ion|ts|match|found|ready|error|ure|ive|te|al|[ao]ry|ue|text|ous|ic|name)\Z"
    )
    return bool(compiled(r"[a-z]{8,}\Z").match(word)) and not compiled(ending).search(word)


def decoded(value: str) -> str:
    """The text that a value encodes in base64, if it is one."""
    from binascii import a2b_base64

    try:
        text = a2b_base64(value.rstrip("=").replace("-", "+").replace("_", "/") + "==").decode()
    except ValueError:
        return ""
    return text if "".join(text.split()).isprintable() else ""
