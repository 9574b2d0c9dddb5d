"""Secrets that are known by where they stand: after a telling name, in a URL, a header or a command line.

A value is judged by at most its first 256 characters, and read further only once accepted, which keeps the work linear.
"""

from functools import partial

from hippo.text.credentials import Check, Span, compiled

_QUOTE = r"""\\{0,3}["'`]"""
_BARE = r"""[^\s"'`\\]"""
_ASSIGNMENT = (
    r"(?P<suffix>[\w-]{0,32}+)(?:"
    rf"(?:{_QUOTE}\]?|\*\*| \[None\])?[ \t]{{0,40}}+"
    r"(?P<sign>(?:: ?&?[A-Za-z]{3,9} |[:?])?=>?(?![=~])|:(?!:)(?:\*\*(?= ))?)"
    r"|(?P<listed>[\"']?,?\s{1,40}+(?:\d{1,6}[\t→] {0,40}+)?\"?value\"?[:=]|[\"'],)"
    r"|(?P<tag>>)|(?P<spaced> (?:is:? |was |to )?))[ \t]{0,40}+"
    rf"(?:[bru]?(?P<quote>{_QUOTE})|(?={_BARE}))"
)
_PLACEHOLDER = (
    r"\$[A-Za-z_][A-Za-z_.:]*\d?\Z|\$[A-Z_][A-Z0-9_]*\Z|\$\d\Z|\$\(|%\w+%\Z|%\(\w+\)|%[sdrv]\Z|<.*>\Z|<[A-Za-z_ -]+\Z"
    r"|\{[\w.\[\]()!:]*\}|.*(?:[$#]\{|\{\{|\.\.\.|…|\*\*\*|\[redacted)|\W+\Z|-----|__\w+__\Z|![A-Za-z]+\Z"
    r"|[@:][a-z_]+\Z|[\^~v]?\d+\.\d+\.\d|0x\w{1,8}\Z|required\||(?i:(?:sha|md|base|utf|argon|bcrypt)-?\d[\w-]{0,3}\Z)"
    r"|\$(?:2[abxy]|argon2\w*|[156y])\$|(?:pbkdf2|sha\d+|scrypt)[_:$]"
    r"|(?i:(?:op|vault|file|https?)://|arn:|env:|(?:.*[^a-z])?(?:your|xxxx|example|placeholder|dummy|redacted)"
    r"|(?:change|replace|insert)[_ -]?(?:me|this|with)|.*[_ -]here\Z)"
)
_PATH = (
    r"(?:~|\.{1,2})?/[\w.@-]+(?:/[\w.@-]*)*\Z|[A-Za-z]:[\\/]|[\w./-]+\.(?:txt|json|pem|key|ya?ml|py|env|gpg|[jt]s)\Z"
)
_NAME = (
    r"[A-Z]+\d?(?:_[A-Z]+\d?)+\Z"
    r"|(?i:(?!my.secret.pass|super|top|very)(?:[a-z]+[_.-])*(?:password|passwd|secret|token|key)s?(?:[_.-][a-z]+)*\Z)"
)
_CODE = r"[(\[{&*@!-]*[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_]\w*)*(?:!?[(\[]|<[A-Za-z]+[>,|\[]|<[A-Za-z]+\Z)|[(\[{]"
_VARIABLE = (
    r"[&*]?[A-Za-z_$][A-Za-z_]*\d?(?:(?:\??\.|->|::)[A-Za-z_][A-Za-z_]*\d{0,3})+!?\Z"
    r"|[\w.]+(?:Key|Token|Secret|Password)(?:Types?)?\Z"
)
_WORDS = frozenset(
    "none null nil undefined true false yes on off str string text bytes int bool boolean any unknown number object "  # noqa: SIM905
    "optional required hidden empty unset missing invalid incorrect wrong failed denied default value varchar "
    "pass pwd password passwd passphrase secret token key todo tbd prompt ask auto enabled disabled inherit await "
    "new not the lambda function async self this include omit same-origin option options flag argument requires".split()
)
# What may follow the telling word without changing its meaning, and what turns it into something about a secret.
_SAME = (
    r"(?:[_-]?(?:\d++|base|key|value|str|string|prod|production|staging|dev|test|live|old|new|confirm(?:ation)?))*\Z"
)
_ABOUT = (
    r".*(?:id|ids|hash|sha\d*|digest|name|path|file|dir|ur[il]|arn|ref|type|version|prefix|fingerprint|chars|iz\w+)\Z"
)
_NOT_SECRET_KEY = r"(?i)(?:public|pub|publishable|cache|sort|primary|foreign|partition|idempotency|object|gpg|host)\Z"


def _is_random(value: str) -> bool:
    """Long, and changing between capitals, small letters and digits far more often than a name does."""
    if len(value) < 16 or not compiled(r"[\w+/=.~:|-]+\Z").match(value):
        return False
    in_words = sum(map(len, compiled(r"[A-Z]?[a-z]{3,}|(?<![^_])[A-Z]{3,}(?![^_])|[_./-]").findall(value)))
    return in_words < 0.7 * len(value) and len(compiled(r"[a-z]+|[A-Z]+|\d+").findall(value)) * 4 >= len(value)


def _is_mixed(value: str) -> bool:
    """Letters with digits or marks, as people choose passwords."""
    return len(value) >= 6 and bool(compiled(r"[A-Za-z]").search(value) and compiled(r"[\d!@#$%^]").search(value))


def _is_one_run(value: str) -> bool:
    """Longer than a word, with nothing to part it into words."""
    return len(value) >= 16 and value.isascii() and value.isalpha() and (value.islower() or value.isupper())


def _stands_in(value: str) -> bool:
    """Whether this only points at a secret: a placeholder, a path, a setting's name."""
    if value.lower() in _WORDS or compiled(_PLACEHOLDER).match(value):
        return True
    return bool(compiled(_PATH).match(value) or compiled(_NAME).match(value)) and not _is_random(value)


def _value(text: str, start: int, quote: str | None, stops: str, limit: str = "{0,256}+") -> str:
    if quote:
        mark = quote[-1]
        char = rf"[^{mark}\\\r\n]" if len(quote) > 1 else rf"(?:[^{mark}\\\r\n]|\\.)"
    else:
        char = rf"""[^\s"'`\\{stops}]"""
    match = compiled(char + limit).match(text, start)
    return match[0] if match else ""


def _assigned(kind: str, skip: int, text: str, cue: int, cue_end: int) -> Span | None:
    """The value after a name. `skip` is how much of the cue lies past the name's telling word."""
    match = compiled(_ASSIGNMENT).match(text, cue_end - skip)
    if not match:
        return None
    start, quote, suffix = match.end(), match["quote"], match["suffix"].lower()
    prose = match["spaced"] and not (quote or kind == "password" or "--" in text[max(0, cue - 24) : cue])
    if prose and (kind == "key" or not compiled(r"[\w+/-]{24}").match(text, start)):
        return None
    head = text[max(0, cue - 48) : cue]
    before = head.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-")
    name = head[len(before) :] + text[cue : match.end("suffix")]
    stops = "<" if match["tag"] else _stops(text, start, before)
    whole = _value(text, start, quote, stops)
    value = whole if quote else whole.rstrip(",;.:)]}")
    if len(value) < 4 or _stands_in(value):
        return None
    after = text[start + len(value) : start + len(value) + 4]
    if quote:
        # In `input("Password: ")` the quote closes a string; it opens none.
        if value[0] in " ),;+]}" and not _is_random(value):
            return None
        if len(whole) < 256 and after and not after.startswith(quote):
            return None
    else:
        exported = name.isupper() and text[start - 1] == "=" and after[:1] != ","
        if compiled(_CODE).match(value) or (not exported and compiled(_VARIABLE).match(value)):
            return None

    if not compiled(_SAME).match(suffix):
        secret = suffix[0] != "s" and not compiled(_ABOUT).match(suffix) and _is_random(value)
    elif kind == "key":
        hashed = compiled(r"[0-9a-f-]+\Z").match(value) and not name.isupper()
        secret = _is_random(value) and not hashed and not compiled(_NOT_SECRET_KEY).search(head)
    elif match["tag"]:
        secret = before.endswith("<") and after.startswith("</") and (kind != "token" or _is_mixed(value))
    elif match["listed"] or (match["spaced"] and not name.startswith("--")):
        wordy = " " in value or compiled(r"[A-Za-z-]+[!#]\Z|[A-Za-z]+-\d+\Z|\d+-[a-z]+\Z").match(value)
        told = kind == "password" and (name.isupper() or match["listed"] is None or "value" in match["listed"])
        said = quote or "_" in name or (match["spaced"] or "").strip()
        secret = bool(said and _is_random(value)) or (told and _is_mixed(value) and not wordy)
    else:
        secret = _is_secret(kind, name, value, bool(quote), match["sign"] or " ", before, after, text[start - 1])
    if not secret:
        return None
    end = start + len(_value(text, start, quote, stops, "*+") if len(whole) >= 256 else value)
    return start, end, {"pass": "password", "key": "secret"}.get(kind, kind)


def _stops(text: str, start: int, before: str) -> str:
    """What ends an unquoted value besides space: the separator of a query string or a connection string."""
    if before.endswith(("?", "&")):
        return "&#"
    return ";" if before.endswith(";") or compiled(r"[^\s;]{0,256}+;[A-Za-z_ ]{2,30}=").match(text, start) else ""


def _is_secret(kind: str, name: str, value: str, quoted: bool, sign: str, before: str, after: str, last: str) -> bool:
    """Judge a value that is no placeholder and no call. The vaguer its name, the more it must look like a secret."""
    if _is_random(value):
        return True
    tight = sign == "=" and last == "="
    setting = name.startswith("--") or (tight and (name.isupper() or before.endswith((";", "?", "&"))))
    if kind == "token":
        digits = sum(map(str.isdigit, value))
        opaque = len(value) >= 8 and _is_mixed(value) and " " not in value and (digits >= 3 or setting)
        return (opaque and (quoted or setting or "_" not in value)) or (_is_one_run(value) and (quoted or setting))
    if kind == "pass":
        named = compiled(r"(?i)(?:.*[_.-])?(?:pass|pwd)\Z|.*(?-i:[a-z]P)|(?:db|pg|ssh)pass").match(name)
        # "PASS: name" is a test runner's line.
        variable = ("_" in value and not quoted and not setting) or (name == "PASS" and sign == ":")
        return (
            bool(named)
            and not variable
            and " " not in value
            and (_is_mixed(value) or (tight and setting and not value.isdigit()))
        )
    if quoted:
        sentence = " " in value and compiled(r"[A-Z%{]|.*(?i:password|secret|\b(?:is|the|not|be)\b)").match(value)
        return not sentence
    if compiled(r"[A-Za-z_]+\d?\Z").match(value) and (
        not _is_mixed(value) or compiled(r"(?i).*(?:_|pass)").match(value)
    ):
        # A plain word is a variable, unless the line is one of a shell, a YAML file or a properties file.
        alone = after[:1] in ("", "\r", "\n") and before.rstrip(" \t0123456789→")[-1:] in ("", "\n", "-")
        plain = value.islower() and "_" not in value
        if setting:
            argument = after.startswith((",", ")")) and not (name.isupper() and plain)
            return not argument and not (sign == " " and value.isupper())
        placed = (tight and after[:1] not in (",", ")")) or (alone and sign == ":")
        return placed and plain and (kind == "password" or name.isupper())
    if kind == "password" and compiled(r"[a-z]+(?:-[a-z]+){2,}\Z|\d{6,}\Z").match(value):
        return True
    return (setting and value[0] != "-" and (sign == "=" or "=" not in value)) or _is_mixed(value)


def _placed(kind: str, pattern: str, text: str, cue: int, _end: int) -> Span | None:
    """A value whose place alone makes it a secret."""
    match = compiled(pattern).match(text, cue)
    if not match or _stands_in(match[1]) or (match[1].isdigit() and pattern is _CURL_USER):
        return None
    return match.start(1), match.end(1), kind


def _header(text: str, cue: int, _end: int) -> Span | None:
    match = compiled(
        rf"(?i)(?:authorization(?:{_QUOTE}\]?)? ?[:=,]>? {{0,8}}(?:{_QUOTE})?"
        r"(?P<scheme>[a-z-]{3,10} )?|bearer |basic )"
        r"(?P<value>[\w+/.~|:-]{8,256}+={0,2})(?!\()"
    ).match(text, cue)
    if not match:
        return None
    value = match["value"].rstrip(".:")
    if _stands_in(value):
        return None
    scheme = (match["scheme"] or "").lower()
    if "basic " in (scheme, text[cue : cue + 6].lower()):
        secret = _is_login(value)
    else:
        secret = _is_random(value) or (_is_mixed(value) and (bool(scheme) or sum(map(str.isdigit, value)) > 4))
    if not (secret or (scheme and (_is_random(value) or _is_one_run(value)))):
        return None
    start = match.start("value")
    rest = compiled(r"[\w+/.~|:=-]*").match(text, match.end()) if len(match["value"]) >= 256 else None
    return start, rest.end() if rest else start + len(value), "authorization"


def _is_login(value: str) -> bool:
    from binascii import a2b_base64

    try:
        login = a2b_base64(value.rstrip("=") + "==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


_URL = r"""://[^\s/:"'<>\[]{0,128}+:([^\s/"'<>]{1,256})@(?=[\w\[$({<])"""
_CURL_USER = r""" (?:-u|--user)[ =]["']?[\w.@-]{1,64}+:(?!//)([^\s"'`]{3,256}+)"""
_MYSQL = r"""mysql[^\n|;&]{0,160}? -p["']?([^\s"'`]{4,256}+)"""
_SSHPASS = r"""sshpass -p ?["']?([^\s"'`]{3,256}+)"""
_REDIS = r"""redis-cli[^\n|;&]{0,160}? -a ["']?([^\s"'`]{4,256}+)"""
_DOCKER = r"""docker login[^\n|;&]{0,160}? -p ["']?([^\s"'`]{4,256}+)"""
_SQL_USER = r"(?:IDENTIFIED BY|(?<=['`] )identified by) '([^'\n]{3,256}+)'"


def _url(text: str, cue: int, end: int) -> Span | None:
    """A URL's password, or a token that stands in the place of its user."""
    user = compiled(r"://([\w-]{20,128}+)(?::x-oauth-basic|:)?@").match(text, cue)
    if user and _is_random(user[1]):
        return user.start(1), user.end(1), "token"
    return _placed("password", _URL, text, cue, end)


def _camel_case_key(text: str, cue: int, _end: int) -> Span | None:
    return _assigned("key", 0, text, cue, cue + 3) if text[cue] == "K" and text[cue - 1 : cue].islower() else None


def _curl_user(text: str, cue: int, end: int) -> Span | None:
    # `docker run -u app:staff` and `date -u +%H:%M` share the flag.
    return _placed("password", _CURL_USER, text, cue, end) if "curl" in text[max(0, cue - 300) : cue] else None


_KEY_OWNERS = ("api", "access", "secret", "private", "auth", "account", "signing", "encryption", "master", "license")

CHECKS: dict[str, Check] = {
    **dict.fromkeys(("password", "passwd", "passphrase", "requirepass"), partial(_assigned, "password", 0)),
    **{f"pass{end}": partial(_assigned, "pass", len(end)) for end in ("=", ":", " =", '"', "'", '\\"')},
    "pwd": partial(_assigned, "pass", 0),
    "secret": partial(_assigned, "secret", 0),
    "token": partial(_assigned, "token", 0),
    **{f"{owner}{joint}key": partial(_assigned, "token", 0) for owner in _KEY_OWNERS for joint in ("", "_", "-", " ")},
    **{f"secret{joint}key": partial(_assigned, "secret", 0) for joint in ("", "_", "-")},
    **dict.fromkeys(("_key", "-key", "?key", "&key", "credential", "credentials"), partial(_assigned, "key", 0)),
    **dict.fromkeys(("auth=", "auth:", 'auth"', "&sig=", "sessionid=", "session="), partial(_assigned, "key", 1)),
    **dict.fromkeys(("authorization", "bearer ", "basic "), _header),
    **dict.fromkeys(("key =", "key:", 'key":'), _camel_case_key),
    "://": _url,
    "redis-cli ": partial(_placed, "password", _REDIS),
    "docker login ": partial(_placed, "password", _DOCKER),
    **dict.fromkeys((" -u ", " --user"), _curl_user),
    **dict.fromkeys(("mysql ", "mysqldump ", "mysqladmin "), partial(_placed, "password", _MYSQL)),
    "sshpass -p": partial(_placed, "password", _SSHPASS),
    "identified by ": partial(_placed, "password", _SQL_USER),
}
