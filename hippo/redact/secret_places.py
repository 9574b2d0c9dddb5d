"""Secrets that the text around them gives away: in a URL, a header, a command line or a call.

To catch a new shape, add a row. In its examples, which the tests run, the secret stands between « and ».
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from hippo.redact.credentials import Check, Span, compiled
from hippo.redact.named_values import QUOTE
from hippo.redact.secret_values import is_login, is_mixed, is_one_run, is_opaque, is_random, is_unmistakable, stands_in


class Place(NamedTuple):
    name: str
    kind: str
    cues: tuple[str, ...]
    pattern: str  # from the cue on. The secret is its group, or else that of `follows`
    examples: tuple[str, ...]
    looks: Callable[[str], bool] = bool
    follows: str = ""  # a pattern that must be found shortly before


_ARGUMENT = r"""["']?([^\s"'`]{3,256}+)"""
_OPTIONS = r"[^\n|;&]{0,160}?"
_HEADER = rf"authorization(?:{QUOTE}\]?)? ?[:=,]>? {{0,8}}(?:{QUOTE})?"
_OPAQUE = r"((?:[.:]?[\w+/~|-]){8,4096}+={0,2})(?!\()"
# fmt: off
PLACES = (
    Place("token as a URL's user", "token", ("://",), r"://([\w-]{20,128}+)(?::x-oauth-basic|:)?@",
          ("https://«q7Zk2Vx9Lm4Rt8Wb3Yc6»@example.com",), is_random),
    Place("URL's password", "password", ("://",),
          r"""://[^\s/:"'<>\[]{0,128}+:(?!\d{1,5}/)([^\s/"'<>]{1,256}|[^\s@"'<>]{8,128}+)@(?=[\w\[$({<])""",
          ("postgres://app:«otter»@db/shop", "postgres://app:«ot/ter77»@db/shop")),
    Place("basic login", "authorization", ("authorization", "basic "), rf"(?i)(?:{_HEADER})?basic {_OPAQUE}",
          ("Authorization: Basic «YXBwOm90dGVy»",), lambda value: is_login(value) or is_random(value)),
    Place("header", "authorization", ("authorization",), rf"(?i){_HEADER}(?!basic)[a-z-]{{3,10}} {_OPAQUE}",
          ("Authorization: Token «otter77x»",), lambda value: is_mixed(value) or is_random(value) or is_one_run(value)),
    Place("bearer", "authorization", ("authorization", "bearer "), rf"(?i)(?:{_HEADER}|bearer ){_OPAQUE}",
          ("sent Bearer «q7Zk2Vx9Lm4Rt8Wb»",), is_opaque),
    # `docker run -u app:staff` and `date -u +%H:%M` share the flag.
    Place("curl", "password", (" -u ", " --user"),
          rf""" (?:-u|--user)[ =]["']?[\w.@-]{{1,64}}+:(?!//|\d+\b){_ARGUMENT}""",
          ("curl -u app:«otter»",), follows="curl|http"),
    Place("mysql or 7z", "password", ("mysql ", "mysqldump ", "mysqladmin ", "mariadb ", "7z "),
          rf"\w+{_OPTIONS} -p{_ARGUMENT}", ("mysql -u root -p«otter» shop",)),
    Place("sshpass", "password", ("sshpass -p",), f"sshpass -p ?{_ARGUMENT}", ("sshpass -p '«otter»' ssh box",)),
    Place("redis-cli", "password", ("redis-cli ",), f"redis-cli{_OPTIONS} (?:-a|AUTH) {_ARGUMENT}",
          ("redis-cli -a «otter»",)),
    Place("login command", "password", (" login ",), f" login{_OPTIONS} -p {_ARGUMENT}",
          ("docker login -u app -p «otter»",), follows=r"\b(?:docker|podman|skopeo|registry|az|oc|cf|npm)\Z"),
    Place("token given to a login", "token", (" login ",), f" login {_ARGUMENT}",
          ("vault login «q7Zk2Vx9Lm4Rt8Wb3Yc6»",), is_unmistakable),
    Place("mongo", "password", ("mongo ", "mongosh ", "mongodump ", "mongorestore "),
          rf"mongo\w*{_OPTIONS} -p (?!\d+[:\s]){_ARGUMENT}", ("mongosh -u app -p «otter»",)),
    Place("sqlcmd or zip", "password", ("sqlcmd ", "zip "), rf"\w+{_OPTIONS} -P {_ARGUMENT}", ("sqlcmd -P «otter»",)),
    Place("LDAP or a key's file", "password", ("ldapsearch ", "ldapadd ", "ldapmodify ", "openssl ", "ssh-keygen "),
          f"(?:ldap{_OPTIONS} -w|openssl{_OPTIONS} -k|ssh-keygen{_OPTIONS} -N) {_ARGUMENT}",
          ("ldapsearch -D cn=app -w «otter»", "openssl enc -k «otter»")),
    Place("htpasswd or rabbitmqctl", "password", ("htpasswd -", " add_user "),
          rf"(?:htpasswd -\w*b\w*(?: \S++){{1,2}}| add_user \S++) {_ARGUMENT}", ("htpasswd -b users app «otter»",)),
    Place("PowerShell", "password", ("convertto-securestring ",), r"""\S++ (?:-String )?["']([^"'\n]{3,256}+)""",
          ('ConvertTo-SecureString "«otter»" -AsPlainText',)),
    Place("piped to a program that asks for it", "password", ("echo ",),
          r"""echo (?:-n )?["']?(?:\w{1,32}:)?([^\s"'|]{4,256}+)["']? ?\| ?"""
          r"(?:sudo -S|(?:sudo )?chpasswd|[^\n|]{0,120}--(?:password-stdin|with-token))",
          ("echo 'app:«otter»' | chpasswd", "echo «otter» | sudo -S ls")),
    Place("secret set by a command", "secret", ("secret set ", "--secret-string", "add-generic-password "),
          f"(?:secret set{_OPTIONS} (?:--body|-b|--value)|--secret-string|add-generic{_OPTIONS} -w)[ =]?{_ARGUMENT}",
          ("gh secret set MAILER --body «otter77»",), is_mixed),
    Place("signing or hashing", "secret", ("jwt.sign(", "jwt.verify(", "jwt.encode(", "createhmac(", "crypt.hash("),
          r"""[^(]++\((?:[^\n]{1,120}?, ?)?["']([^"'\s]{8,256}+)["'][,)]""",
          ('jwt.sign(claims, "«otter2024»")',), is_mixed),
    Place("user and password as a pair", "password",
          ("auth=(", "auth = (", "auth(", ".login(", "credential(", "credentials(", "getconnection("),
          r"""[^(]{1,13}\((?:[^,\n]{1,200}+, ?)??["'][^"'\n]{0,128}+["'], ?["']([^"'\n]{3,256}+)["']\)""",
          ('get(url, auth=("app", "«otter»"))', "smtp.login('app', '«otter»')")),
    Place("login in prose", "password", (" login ", "login with", "login:", "log in ", "creds", "sign in "),
          r"[\w ]{5,40}?[: ] {0,4}`?[\w.@+-]{2,64}+`? ?[/:] ?`?([^\s`/.,]{8,64}+)(?!\S*/)",
          ("log in as app / «Kq2vLm9Zr7x»",), is_unmistakable),
    Place("Go's address for MySQL", "password", ("@tcp(",), r"@tcp\(", ("app:«otter»@tcp(db:3306)/shop",),
          follows=r"\w:([^\s:\"'`]{3,128}+)\Z"),
    Place("database address", "password", (":5432:", ":thin:"),
          r"(?::5432:[\w*-]++:[\w-]++:|:thin:\w++/)([^\s@]{4,256}+)", ("db:5432:shop:app:«otter»",)),
    # Redaction reads changed text again, and by then the key's id is a mark.
    Place("secret beside an AWS key's id", "secret", ("aws-key]",),
          r"""aws-key\][\s"',:/|]{1,12}+([A-Za-z0-9+/]{40})(?![\w+/])""",
          ("app,[redacted:aws-key],«q7Zk2Vx9Lm4Rt8Wb3Yc6Np1Hq7Zk2Vx9Lm4Rt8Wb»",), is_random),
    Place("signed URL", "token", ("sig=", "signature=", "code="), r"\w++=([\w%+/=-]{20,1024}+)",
          ("https://example.com/a?sv=2&sig=«q7Zk2Vx9Lm4Rt8Wb3Yc6%3D»",), is_random, follows=r"[?&;-]\Z"),
    Place("cookie", "token", ("cookie: ", "--cookie ", 'cookie": "'),
          r"""[^ ]++ ["']?(?:[^\s=;]{1,64}+=[^\s;"']{0,19}+; ?){0,20}+[^\s=;]{1,64}+=([^\s;"']{20,4096}+)""",
          ("Cookie: theme=dark; sid=«q7Zk2Vx9Lm4Rt8Wb3Yc6»; a=b",), is_opaque),
    Place("SQL user", "password", ("identified ",),
          r"""(?:IDENTIFIED|(?<=['`] )identified)(?i: with \w+)? (?i:by) ["']([^"'\n]{3,256}+)""",
          ("CREATE USER app IDENTIFIED BY '«otter»'",)),
)
# fmt: on


def _in_place(places: list[Place], text: str, cue: int, _end: int) -> Span | None:
    for place in places:
        match = compiled(place.pattern).match(text, cue)
        before = match and compiled(place.follows).search(text, max(0, cue - 300), cue)
        if not (match and before):
            continue
        found = match if match.lastindex else before
        if place.looks(found[1]) and not stands_in(found[1]):
            return found.start(1), found.end(1), place.kind
    return None


CHECKS: dict[str, Check] = {
    cue: partial(_in_place, [it for it in PLACES if cue in it.cues]) for place in PLACES for cue in place.cues
}
