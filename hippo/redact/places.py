"""Passwords that have no name, and that their place gives away: in a URL, a command line or a call.

A random-looking value needs no place. These are for the passwords that people choose.
"""

from functools import partial
from typing import NamedTuple

from hippo.redact.names import Sort, sort_before
from hippo.redact.values import Check, Look, Span, compiled, look_of, oddness


class Place(NamedTuple):
    cues: tuple[str, ...]
    pattern: str  # from the cue on. The secret is its group, or else that of `follows`
    follows: str = ""  # a pattern that must be found just before, on the same line
    least: Look = Look.WORD
    kind: str = "password"


_ARGUMENT = r"""["']?((?<=')[^'\n]{3,256}+(?=')|(?<=")[^"\n]{3,256}+(?=")|[^\s"'`-][^\s"'`]{2,256}+)"""
_OPTIONS = r"[^|;&]*\Z"
_LOGIN = r"""[\w.@+-]{2,64}+`?(?: / |:|/| and )`?(?=\S*[A-Z!#])([^\s`/.,]{8,64}+)(?!\S*/)"""
_SAID = r"(?<![\w!#-&*+./=@\\^~-])(?!\*\*)([\w!#-&*+./=@^~?-]{2,200}+)(?![(\[]|:\S)"
# Words with a number, or with a mark and a digit. `Argon2id` and `PBKDF2` are neither.
_STRONG = (
    r"(?!.*(?:[./=]|(?i:pass|sha\d|issue)))"
    r"(?:(?=.*\d)(?=.*[a-z]{3})(?=.*[!@#$%^&*])|[A-Z][a-z]{3}[\w-]*\d\d|[a-z]{5,}\d{2,}\Z)"
)
_PASSWORD_WORD = r"(?<![\w.:-])[A-Za-zñłş]++(?=[*`]{0,2}[,:]? |\.?(?:\n|\Z))"
_OTHER_SCRIPTS = "(密[码碼]|口令|パスワード|비밀번호|[Пп]арол)|密钥|令牌|トークン|キー|토큰|[Кк]люч|[Тт]окен"
_COOKIE = r"""(?i:cookies?)[ "':]{1,4}(?:[^\n]{0,400}?; ?)??(?!_g)[\w.-]{1,64}+=|\t\w++\t\d++\t\S++\t"""
_SIGNING = r"""(?i:jwt\.(?:sign|verify|encode|decode)|hmac(?:\.new)?)\((?:[^\n]{1,120}?, ?)?b?"""
_USER = r"""[\w=]{1,13}\(\s{0,40}+(?:[^,\n]{1,200}+,\s{0,40}+)??["'][^"'\n]{0,128}+["'],\s{0,40}+["']"""
_PIPED = r"""(?:echo|printf) (?:-n )?["']?(?:\w{1,32}:)?([^\s"'|]{4,256}+)["']? ?\|[^|]*\Z"""
PLACES = (
    Place(("://",), r"""://[^\s/:"'<>\[]{0,128}+:(?!\d{1,5}/)([^\s/"'<>]{1,256}|[^\s@"'<>]{8,128}+)@(?=[\w\[$({<])"""),
    Place(("://",), r"://([\w-]{20,128}+)(?::x-oauth-basic|:)?@", least=Look.HEX, kind="token"),
    Place(("cookie", "\ttrue\t0", "\tfalse\t0"), rf"""(?:{_COOKIE})([^\s;"'\[]{{16,}}+)""", "", Look.HEX, "token"),
    Place(("@tcp(",), r"@tcp\(", r"\w:([^\s:\"'`]{3,128}+)\Z"),
    Place((":5432:", ":thin:", "sqlplus "), r"(?::5432:[\w*-]++:[\w-]++:|(?::thin:|sqlplus )\w++/)([^\s@]{4,256}+)"),
    Place(("sig=", "signature=", "code=", "appid="), r"\w++=([\w%+/=-]{20,999}+)", r"[?&;-]\Z", Look.HEX, "token"),
    # `docker run -u app:staff` and `date -u +%H:%M` share the flag.
    Place((" -u ", " --user"), rf""" -\S+[ =]["']?[\w.@/-]{{1,64}}+[:%](?!//|\d+\b){_ARGUMENT}""", "curl|http|smb"),
    Place((" -p",), f" -p{_ARGUMENT}", rf"\b(?:mysql|mariadb|7z|unrar|sshpass){_OPTIONS}"),
    Place((" -p",), rf" -p (?!\d+\b){_ARGUMENT}", rf"sshpass\Z|(?: login|\bmongo\w*)\b{_OPTIONS}"),
    Place((" -p",), f" -P ?{_ARGUMENT}", rf"\b(?:sqlcmd|bcp|zip|unzip|mosquitto_\w+|ipmitool)\b{_OPTIONS}"),
    Place((" -p",), rf" -[pP]w? (?![\d:.]+\s|\S*/){_ARGUMENT}", rf" (?:-[uU]|--user\w*) {_OPTIONS}", Look.CHOSEN),
    Place((" -w ",), f" -w {_ARGUMENT}", rf"\b(?:ldap|add-generic-password){_OPTIONS}"),
    Place(("redis-cli",), rf"redis-cli[^\n|;&]{{0,160}}? (?:-a|AUTH) {_ARGUMENT}"),
    Place(("openssl ", "ssh-keygen"), rf"(?:openssl[^\n|;&]{{0,160}}? -k|ssh[^\n|;&]{{0,160}}? -N) {_ARGUMENT}"),
    Place(("put-parameter",), rf"(?=.{{0,300}}SecureString).{{0,200}}? --value {_ARGUMENT}", least=Look.CHOSEN),
    Place(("htpasswd -", " add_user "), rf"(?:htpasswd -\w*b\w*(?: \S++){{1,2}}| add_user \S++) {_ARGUMENT}"),
    Place(("from-literal=",), rf"from-literal=[\w.-]++={_ARGUMENT}", "create secret", Look.CHOSEN),
    Place(("securestring",), r"""SecureString (?:-String )?["']([^"'\n]{3,256}+)"""),
    Place(("identified ",), r"""(?:IDENTIFIED|(?<=['`] )identified)(?i: with \w+)? (?i:by) ["']([^"'\n]{3,256}+)"""),
    Place(("sudo -s", "chpasswd", "-stdin", "with-token"), "", _PIPED),
    Place(("secret set ",), rf"secret set[^\n|;&]{{0,160}}? (?:--body|-b|--value)[ =]{_ARGUMENT}", "", Look.CHOSEN),
    Place(("jwt.", "hmac"), rf"""{_SIGNING}["']([^"'\s]{{8,256}}+)["'][,)]""", "", Look.CHOSEN, "secret"),
    Place(("auth=", "auth(", "login", "cred"), rf"""{_USER}([^"'\n]{{3,256}}+)["']\)"""),
    Place(("connect",), rf"""{_USER}(?=[^"'\n.:/]{{0,64}}[\d!@#])([^"'\n]{{3,256}}+)["']""", least=Look.CHOSEN),
    Place(("login", "log in ", "sign in ", "cred"), rf"[\w ]{{4,50}}?[:* ]{{1,4}}`?{_LOGIN}", least=Look.CHOSEN),
)


def _in_place(places: list[Place], text: str, cue: int) -> Span | None:
    """The secret in the first of these places that is found at a cue."""
    for place in places:
        if match := compiled(place.pattern).match(text, cue):
            floor = max(0, cue - 300)
            before = compiled(place.follows).search(text, max(floor, text.rfind("\n", floor, cue)), cue)
            found = match if match.lastindex else before
            if before and found and (look := look_of(found[1])) >= place.least:
                return *found.span(1), place.kind, look is Look.RANDOM
    return None


def _in_sentence(text: str, start: int, end: int, least: Look) -> Span | None:
    """The password in the sentence, in whatever language, that has a word for one from `start` to `end`."""
    rest = compiled(
        r"(?:[^\n.。;?=(){}]|[.?=(){}](?=\S)){0,90}+[^\s.]{0,200}+(?:\s{1,6}+(?:```\w*\n)?\S{1,200}+(?=\n|\Z))?"
    ).match(text, end)
    words = [*compiled(_SAID).finditer(text, end, rest.end() if rest else end)][:10]
    lead = compiled(rf"""{_SAID}["'`]? (?:as|is|ist|es) (?:\w+ ){{1,3}}\Z""").search(text, max(0, start - 90), start)
    for word in [lead, *words] if lead else words:
        value = word[1].rstrip(".,:;?")
        if (
            len(value) >= 8
            and (look := look_of(value)) >= least
            and sort_before(text, word.start(1), 1) is not Sort.PUBLIC
        ):
            strong = compiled(_STRONG).match(value) or (look is Look.RANDOM and oddness(value) >= 0.6)
            joined = (
                not text[start].isascii() and 0 <= word.start(1) - end <= 2 and oddness(value) > 0.3
            )  # as in 密码：
            if strong or joined or (look is Look.HEX and least is Look.HEX and word is words[0]):
                return (
                    word.start(1),
                    word.start(1) + len(value),
                    "password" if least is Look.CHOSEN else "secret",
                    False,
                )
    return None


def _after_word(text: str, cue: int) -> Span | None:
    word = compiled(_PASSWORD_WORD).match(text, cue)
    return _in_sentence(text, cue, word.end(), Look.CHOSEN) if word else None


def _in_other_script(text: str, cue: int) -> Span | None:
    word = compiled(_OTHER_SCRIPTS).match(text, cue)
    return _in_sentence(text, cue, word.end(), Look.CHOSEN if word[1] else Look.HEX) if word else None


CHECKS: dict[str, Check] = {
    **{cue: partial(_in_place, [it for it in PLACES if cue in it.cues]) for place in PLACES for cue in place.cues},
    **dict.fromkeys("passw passphrase passcode kennwort contrase wachtwoord senha has?o ?ifre".split(), _after_word),
    "mot de passe": lambda text, cue: _after_word(text, cue + 7),
    "??": _in_other_script,
}
