"""Secrets that are known by where they stand: after a telling name, or in a URL, a header or a command line.

To catch a new shape, add a row. In its examples, which the tests run, the secret stands between « and ».
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from hippo.text.credentials import Check, Span, compiled
from hippo.text.named_values import QUOTE, read_named, span_of
from hippo.text.secret_values import is_login, is_mixed, is_one_run, is_opaque, is_random, stands_in

_KEY_OWNERS = ("api", "access", "secret", "private", "auth", "account", "signing", "encryption", "master", "license")
# The words that make a name telling, by its sort. The vaguer the sort, the more its value must look like a secret.
_TELLING = {
    "token": ("token", *(f"{owner}{joint}key" for owner in _KEY_OWNERS for joint in ("", "_", "-", " "))),
    "password": ("password", "passwd", "passphrase", "requirepass"),
    "secret": ("secret", "secretkey", "secret_key", "secret-key"),
    "pass": ("pwd", "pass=", "pass:", "pass =", 'pass"', "pass'", 'pass\\"'),
    "key": (
        *("_key", "-key", "?key", "&key", "key =", "key:", 'key":', "credential", "credentials"),
        *("auth=", "auth:", 'auth"', "&sig=", "sessionid=", "session="),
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
_PUBLIC = r"(?i:.*(?:public|pub|publishable|cache|sort|primary|foreign|partition|idempotency|object|gpg|host)[_-]?key)"
_ASSIGNED = "quoted setting line bare"


class Shape(NamedTuple):
    """A value after a telling name."""

    name: str
    sorts: str  # of name: keys of `_TELLING`, or "related" for one that goes on, such as `TOKEN_BILLING`
    forms: str  # see `Named.form`
    examples: tuple[str, ...]
    looks: Callable[[str], bool] = bool
    value: str = ""  # patterns that the value and the name must match
    named: str = ""


class Place(NamedTuple):
    """A value that the text around it gives away."""

    name: str
    kind: str
    cues: tuple[str, ...]
    pattern: str  # from the cue on; its group is the secret
    examples: tuple[str, ...]
    looks: Callable[[str], bool] = bool
    follows: str = ""  # a word that must stand shortly before


_PLAIN_WORD = r"(?!.*pass)[a-z]+\d?\Z"
_NO_VARIABLE = r"(?!(?=.*(?:_|(?i:pass)))[A-Za-z_]+\d?\Z)"
_PASS_NAME = r"(?i:(?:.*[_.-])?(?:pass|pwd)\Z|(?:db|pg|ssh)pass)|.*[a-z]P"
_RANDOM = "«q7Zk2Vx9Lm4Rt8Wb»"
# fmt: off
SHAPES = (
    Shape("random value", "password secret token pass related", f"{_ASSIGNED} listed tag",
          (f"token: {_RANDOM}", f"API_KEY_BILLING={_RANDOM}"), is_random),
    Shape("random value in a sentence", "password secret token related", "said",
          ("the api key is «q7Zk2Vx9Lm4Rt8Wb3Yc6Np1H»",), is_random),
    Shape("random key that is no hash", "key", f"{_ASSIGNED} listed tag", (f'mailerKey = "{_RANDOM}"',),
          is_random, value=r"(?![0-9a-f-]+\Z)", named=rf"(?!{_PUBLIC})(?!key\Z)"),
    Shape("random key in a variable", "key", f"{_ASSIGNED} listed", ("MAILER_KEY=«9f2c4e71b0a3d85c»",),
          is_random, named=rf"(?!{_PUBLIC})[^a-z]+_[^a-z]+\Z"),
    Shape("short token", "token", "quoted setting", ("--token «kiln2otter»",), is_mixed, value=r"\S{8,}\Z"),
    Shape("short token with digits", "token", "line bare tag", ("token: «kiln2024x»",),
          is_mixed, value=r"(?=(?:\D*\d){3})[^_]{8,}\Z"),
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
    Shape("password in a sentence or a list", "password", "said beside listed",
          ("the password is «otter77», for now", "define('DB_PASSWORD', '«otter77»')"),
          is_mixed, value=r"(?![A-Za-z-]+[!#]\Z|[A-Za-z]+-\d+\Z|\d+-[a-z]+\Z)\S+\Z"),
    # "PASS: name" is a test runner's line.
    Shape("chosen value of a short name", "pass", _ASSIGNED, ("pass: «otter77»", 'dbPwd = "«otter77»"'),
          is_mixed, value=r"[^\s_]+\Z", named=rf"(?!PASS\Z)(?:{_PASS_NAME})"),
    Shape("setting with a short name", "pass", "setting", ("SMTP_PASS=«otter»",), value=r"(?!\d+\Z)", named=_PASS_NAME),
)

_ARGUMENT = r"""["']?([^\s"'`]{3,256}+)"""
_OPTIONS = r"[^\n|;&]{0,160}?"
_HEADER = rf"authorization(?:{QUOTE}\]?)? ?[:=,]>? {{0,8}}(?:{QUOTE})?"
_OPAQUE = r"((?:[.:]?[\w+/~|-]){8,4096}+={0,2})(?!\()"
PLACES = (
    Place("token as a URL's user", "token", ("://",), r"://([\w-]{20,128}+)(?::x-oauth-basic|:)?@",
          ("https://«q7Zk2Vx9Lm4Rt8Wb3Yc6»@example.com",), is_random),
    Place("URL's password", "password", ("://",), r"""://[^\s/:"'<>\[]{0,128}+:([^\s/"'<>]{1,256})@(?=[\w\[$({<])""",
          ("postgres://app:«otter»@db/shop",)),
    Place("basic login", "authorization", ("authorization", "basic "), rf"(?i)(?:{_HEADER})?basic {_OPAQUE}",
          ("Authorization: Basic «YXBwOm90dGVy»",), is_login),
    Place("header", "authorization", ("authorization",), rf"(?i){_HEADER}(?!basic)[a-z-]{{3,10}} {_OPAQUE}",
          ("Authorization: Token «otter77x»",), lambda value: is_mixed(value) or is_random(value) or is_one_run(value)),
    Place("bearer", "authorization", ("authorization", "bearer "), rf"(?i)(?:{_HEADER}|bearer ){_OPAQUE}",
          (f"sent Bearer {_RANDOM}",), is_opaque),
    # `docker run -u app:staff` and `date -u +%H:%M` share the flag.
    Place("curl", "password", (" -u ", " --user"),
          rf""" (?:-u|--user)[ =]["']?[\w.@-]{{1,64}}+:(?!//|\d+\b){_ARGUMENT}""",
          ("curl -u app:«otter»",), follows="curl"),
    Place("mysql", "password", ("mysql ", "mysqldump ", "mysqladmin "), f"mysql{_OPTIONS} -p{_ARGUMENT}",
          ("mysql -u root -p«otter» shop",)),
    Place("sshpass", "password", ("sshpass -p",), f"sshpass -p ?{_ARGUMENT}", ("sshpass -p '«otter»' ssh box",)),
    Place("redis-cli", "password", ("redis-cli ",), f"redis-cli{_OPTIONS} -a {_ARGUMENT}", ("redis-cli -a «otter»",)),
    Place("docker login", "password", ("docker login ",), f"docker login{_OPTIONS} -p {_ARGUMENT}",
          ("docker login -u app -p «otter»",)),
    Place("SQL user", "password", ("identified by ",), r"(?:IDENTIFIED BY|(?<=['`] )identified by) '([^'\n]{3,256}+)'",
          ("CREATE USER app IDENTIFIED BY '«otter»'",)),
)
# fmt: on


def _after_name(sort: str, word: str, text: str, cue: int, _end: int) -> Span | None:
    found = read_named(text, cue, cue + len(word))
    if not found:
        return None
    kind = _KINDS.get(sort, sort)
    if not compiled(_SAME).match(found.suffix):
        if found.suffix[0] == "s" or compiled(_ABOUT).match(found.suffix):
            return None
        sort = "related"
    for shape in _shapes(sort, found.form):
        written = compiled(shape.named).match(found.name) and compiled(shape.value).match(found.value)
        if written and shape.looks(found.value):
            span = span_of(text, found)
            return (*span, kind) if span else None
    return None


@cache
def _shapes(sort: str, form: str) -> list[Shape]:
    return [shape for shape in SHAPES if sort in shape.sorts.split() and form in shape.forms.split()]


def _in_place(places: list[Place], text: str, cue: int, _end: int) -> Span | None:
    for place in places:
        match = compiled(place.pattern).match(text, cue)
        if not match or place.follows not in text[max(0, cue - 300) : cue]:
            continue
        if place.looks(match[1]) and not stands_in(match[1]):
            return match.start(1), match.end(1), place.kind
    return None


CHECKS: dict[str, Check] = {
    **{cue: partial(_after_name, sort, cue.rstrip("=: \"'\\")) for sort, cues in _TELLING.items() for cue in cues},
    **{cue: partial(_in_place, [it for it in PLACES if cue in it.cues]) for place in PLACES for cue in place.cues},
}
