"""What a value looks like: a key, a password that someone chose, or only a pointer to one."""

from hippo.redact.credentials import compiled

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
_WORD_PARTS = r"[A-Z]?[a-z]{3,}|(?<![^_])[A-Z]{3,}(?![^_])|[_./-]"
_BY_POLICY = r"(?=.*\d)(?=.*[a-z]{3})[A-Z](?=.*[!@#$%^&*])[\w!@#$%^&*-]{7,40}\Z"  # a capital, a digit and a mark
_PROGRAMS_OWN = (
    r"(?:toolu|msg|call|req|resp|run|pk|price|cus|sha\d+)[_:-]|[0-9a-f]{8}-[0-9a-f]{4}-|0x|.*://|\d{4}-\d\d-\d\d"
    r"|[A-Z\d]+(?:_[A-Z\d]+){2}|[a-z_\d]+\.[A-Z]\w*[a-z]{2}\Z|.*\.[a-z]{1,4}(?::\d+)*\Z|.*[(\[{<\\]"
)
_WORDS = frozenset(
    "none null nil undefined true false yes on off str string text bytes int bool boolean any unknown number object "
    "optional required hidden empty unset missing invalid incorrect wrong failed denied default value varchar "
    "pass pwd password passwd passphrase secret token key todo tbd prompt ask auto enabled disabled inherit await "
    "new not the lambda function async self this include omit same-origin option options flag argument requires".split()
)


def is_random(value: str) -> bool:
    """Long, and changing between capitals, small letters and digits far more often than a name does."""
    if len(value) < 16 or not compiled(r"[\w+/=.~:|%-]+\Z").match(value):
        return False
    return _share_in_words(value) < 0.7 and len(compiled(r"[a-z]+|[A-Z]+|\d+").findall(value)) * 4 >= len(value)


def is_jumbled(value: str) -> bool:
    """As a password manager makes them, marks and all: too few of its letters fall into words to be a name."""
    if len(value) < 8 or " " in value:
        return False
    in_words = sum(map(len, compiled(rf"{_WORD_PARTS}|\d{{3,}}").findall(value)))
    return in_words < 0.7 * len(value) and len(compiled(r"[a-z\d][A-Z]|[A-Z]\d|[A-Z]{2}[a-z]").findall(value)) >= 2


def is_mixed(value: str) -> bool:
    """Letters with digits or marks, as people choose passwords, or else jumbled."""
    chosen = len(value) >= 6 and compiled(r"[A-Za-z]").search(value) and compiled(r"[\d!@#$%^]").search(value)
    return bool(chosen) or is_jumbled(value)


def is_unmistakable(value: str) -> bool:
    """Random enough to be a secret merely for standing near a telling word. Paths and programs' ids are not."""
    if compiled(_PROGRAMS_OWN).match(value):
        return False
    if compiled(_BY_POLICY).match(value):
        return True
    return (len(value) >= 20 and is_random(value)) or (
        len(value) >= 10 and is_jumbled(value) and _share_in_words(value) < 0.45
    )


def _share_in_words(value: str) -> float:
    return sum(map(len, compiled(_WORD_PARTS).findall(value))) / len(value)


def is_opaque(value: str) -> bool:
    return is_random(value) or (is_mixed(value) and sum(map(str.isdigit, value)) > 4)


def is_one_run(value: str) -> bool:
    """Longer than a word, with nothing to part it into words."""
    return len(value) >= 16 and value.isascii() and value.isalpha() and (value.islower() or value.isupper())


def stands_in(value: str) -> bool:
    """Whether this only points at a secret: a placeholder, a path, a setting's name."""
    if value.lower() in _WORDS or compiled(_PLACEHOLDER).match(value):
        return True
    return bool(compiled(_PATH).match(value) or compiled(_NAME).match(value)) and not (
        is_random(value) or is_jumbled(value)
    )


def is_login(value: str) -> bool:
    from binascii import a2b_base64

    try:
        login = a2b_base64(value.rstrip("=") + "==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()
