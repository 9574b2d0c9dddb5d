"""Secrets that are known by the name before them, such as `DB_PASSWORD` or `apiKey`.

To catch a new shape, add a row. In its examples, which the tests run, the secret stands between « and ».
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from hippo.redact.credentials import Check, Span, compiled
from hippo.redact.named_values import Named, read_named, span_of
from hippo.redact.secret_values import is_jumbled, is_mixed, is_one_run, is_random, is_unmistakable, stands_in

_KEY_OWNERS = ("api", "access", "secret", "private", "auth", "account", "signing", "encryption", "master", "license")
# The words that make a name telling, by its sort. The vaguer the sort, the more its value must look like a secret.
_TELLING = {
    "token": ("token", *(f"{owner}{joint}key" for owner in _KEY_OWNERS for joint in ("", "_", "-", " "))),
    "password": (
        *("password", "passwd", "passphrase", "passcode", "mnemonic"),
        *("passwort", "kennwort", "mot de passe", "contrase?a", "wachtwoord"),  # `?` is any letter outside ASCII
        *("requirepass", "masterauth", "storepass", "storepassword"),
    ),
    "secret": ("secret", "psk=", "secretkey", "secret_key", "secret-key"),
    "pass": ("pwd", "pw=", "pw:", 'pw"', "pass=", "pass:", "pass =", 'pass"', "pass'", 'pass\\"'),
    "key": (
        *("_key", "-key", "?key", "&key", "key =", "key:", 'key":', "credential", "credentials"),
        *("auth=", "auth:", 'auth"', "sessionid=", "session=", "key-data", "key=", "pepper", "_salt", "_pat=", "_api="),
    ),
}
_KINDS = {"pass": "password", "key": "secret"}
# What may follow the telling word without changing its meaning, and what turns it into something about a secret.
_SAME = (
    r"(?:[_-]?(?:\d++|base|key|value|str|string|prod|production|staging|dev|test|live|old|new|confirm(?:ation)?))*\Z"
)
_ABOUT = (
    r".*(?:id|ids|hash|sha\d*|digest|name|path|file|dir|ur[il]|arn|ref|type|version|prefix|fingerprint|chars|iz\w+)\Z"
)
_PUBLIC = (
    r"(?i:.*(?:public|pub|publishable|cache|sort|primary|foreign|partition|idempotency|object|gpg|host|hash|storage"
    r"|lock|row|dedupe?|content)[_-]?key)"
)
# Up to eight short words or marks, none of which announces an id, and then a long one with a digit or a stray capital.
_SOON_AFTER = (
    r"(?![\w-])(?:[^\w\n]{1,12}+(?!(?i:commit|sha\d*|hash|ids?|digest|session|public|address)\b)"
    r"(?:[A-Z]?[a-z]++|[A-Z]++|\d{1,4}+)(?:[_.-]?(?:[A-Z]?[a-z]{2,}+|[A-Z]{3,}+)){0,4}+\b){0,8}?"
    r"(?:[^\w\n]{0,12}?[ \t\"'`=:(>]|:?\s{1,12}+(?:```\w*\s)?)"
    r"(?=[^\s\"'`]{0,24}(?:\d|[a-z][A-Z]))([^\s\"'`<,]{10,}+)"
)
_NEAR = 600  # characters
_ASSIGNED = "quoted setting line bare"


class Shape(NamedTuple):
    name: str
    sorts: str  # of name: keys of `_TELLING`, or "related" for one that goes on, such as `TOKEN_BILLING`
    forms: str  # see `Named.form`
    examples: tuple[str, ...]
    looks: Callable[[str], bool] = bool
    value: str = ""  # patterns that the value and the name must match
    named: str = ""


_PLAIN_WORD = r"(?!.*pass)[a-z]+\d?\Z"
_NO_VARIABLE = r"(?!(?=.*(?:_|(?i:pass)))[A-Za-z_]+\d?\Z)"
_PASS_NAME = r"(?i:(?:.*[_.-])?(?:pass|pwd?)\Z|(?:db|pg|ssh)pass)|.*[a-z]P"
_RANDOM = "«q7Zk2Vx9Lm4Rt8Wb»"
# fmt: off
SHAPES = (
    Shape("random value", "password secret token pass related", f"{_ASSIGNED} listed tag",
          (f"token: {_RANDOM}", f"API_KEY_BILLING={_RANDOM}"), is_random),
    Shape("random value in a sentence or a call", "password secret token pass related", "said handed",
          (f"the api key is {_RANDOM}", f'process.env.JWT_SECRET || "{_RANDOM}"'), is_random),
    Shape("jumbled value", "secret token", f"{_ASSIGNED} listed said", ("SECRET_KEY = «x9*Kq#2vLm&Zr»",), is_jumbled,
          value=r".{12}"),
    Shape("random key", "key", f"{_ASSIGNED} listed tag", (f'mailerKey = "{_RANDOM}"', "MAILER_KEY=«9f2c4e71b0a3d85c»"),
          is_random, value=r"(?![0-9a-f]{8}-)", named=rf"(?!{_PUBLIC}|key\Z|session(?:id)?\Z)"),
    Shape("long key that is no hash or id", "key", _ASSIGNED, ("key: «q7Zk2Vx9Lm4Rt8Wb3Yc6Np1H»",),
          is_unmistakable, value=r"(?![0-9a-f-]+\Z|.*-[0-9a-f]{32}).{24}", named=rf"(?!{_PUBLIC})"),
    Shape("UUID as a key", "key", _ASSIGNED, ("MAILER_KEY=«9f2c4e71-b0a3-4d85-8c1e-7a5b3c9d2e6f»",),
          is_random, named=rf"(?!{_PUBLIC})[^a-z]+_KEY\Z"),
    Shape("short token", "token", "quoted setting", ("--token «kiln2otter»",), is_mixed, value=r"\S{8,}\Z"),
    Shape("short token with digits", "token", "line bare tag", ("token: «kiln2024x»",),
          is_mixed, value=r"(?![a-z]+\d+(?:[A-Z][a-z]+)+\Z)(?=(?:\D*\d){3})[^_]{8,}\Z"),
    Shape("token of letters", "token", "quoted setting", ("API_TOKEN=«qzkvxlmrtwbycnph»",), is_one_run),
    Shape("quoted password", "password secret", "quoted tag", ('password = "«kiln otter»"', "<secret>«otter»</secret>"),
          value=r"\S+\Z|(?![A-Z%{]|.*(?i:password|secret|\b(?:is|the|not|be)\b))"),
    Shape("password as a setting", "password secret", "setting", ("DB_PASSWORD=«otter»", "Uid=app;Password=«otter»;"),
          value=r"(?!-|[A-Z_]+\Z)"),
    Shape("password of one word", "password", "line", ("password: «otter»", "host=db password=«otter» port=1"),
          value=_PLAIN_WORD),
    Shape("password of words or digits", "password", "line bare", ("password = «kiln-otter-maple»",),
          value=r"[a-z]+(?:-[a-z]+){2,}\Z|\d{6,}\Z"),
    Shape("chosen password", "password secret", "line bare", ("password = «otter77»",), is_mixed, value=_NO_VARIABLE),
    Shape("password in a sentence, a list or a call", "password", "said beside listed handed",
          ("the password is «otter77», for now", "define('DB_PASSWORD', '«otter77»')", 'setPassword("«otter77»")',
           "| DB_PASSWORD | `«otter77»` |", "${DB_PASSWORD:-«otter77»}", "Password:\n  «otter77»"),
          is_mixed, value=r"(?![A-Za-z-]+[!#]\Z|[A-Za-z]+-\d+\Z|\d+-[a-z]+\Z)\S+\Z"),
    # "PASS: name" is a test runner's line.
    Shape("chosen value of a short name", "pass", _ASSIGNED, ("pass: «otter77»", 'dbPwd = "«otter77»"'),
          is_mixed, value=r"(?![a-z_]+\d?\Z|\w+_\w+\Z)\S+\Z", named=rf"(?!PASS\Z)(?:{_PASS_NAME})"),
    Shape("setting with a short name", "pass", "setting", ("SMTP_PASS=«otter»",), value=r"(?!\d+\Z)", named=_PASS_NAME),
)
# fmt: on


def _after_name(sort: str, word: str, text: str, cue: int, _end: int) -> Span | None:
    found = read_named(text, cue, cue + len(word))
    span = found and _by_shape(sort, text, found)
    if not span and sort not in ("pass", "key"):
        span = _nearby(text, cue + len(word))
    return (*span, _KINDS.get(sort, sort)) if span else None


def _by_shape(sort: str, text: str, found: Named) -> tuple[int, int] | None:
    if not compiled(_SAME).match(found.suffix):
        if found.suffix[0] == "s" or compiled(_ABOUT).match(found.suffix):
            return None
        sort = "related"
    for shape in _shapes(sort, found.form):
        written = compiled(shape.named).match(found.name) and compiled(shape.value).match(found.value)
        if written and shape.looks(found.value):
            return span_of(text, found)
    return None


def _nearby(text: str, word_end: int) -> tuple[int, int] | None:
    """People and programs join a name to its value in endless ways, so a random string soon after it counts too."""
    match = compiled(_SOON_AFTER).match(text, word_end, word_end + _NEAR)
    if not match:
        return None
    value = match[1].rstrip(".,;:)")
    return (match.start(1), match.start(1) + len(value)) if is_unmistakable(value) and not stands_in(value) else None


@cache
def _shapes(sort: str, form: str) -> list[Shape]:
    return [shape for shape in SHAPES if sort in shape.sorts.split() and form in shape.forms.split()]


CHECKS: dict[str, Check] = {
    cue: partial(_after_name, sort, cue.rstrip("=: \"'\\")) for sort, cues in _TELLING.items() for cue in cues
}
