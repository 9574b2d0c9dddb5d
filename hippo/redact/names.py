"""What a name, the words before a value, or a tool's call say of a value: that it is a secret, or that it is none."""

from enum import IntEnum
from functools import lru_cache

from hippo.redact.key_files import is_key_file
from hippo.redact.values import compiled

# The vaguer the name, the more its value must look like a secret. PUBLIC is a hash's, an id's or a public key's name.
Sort = IntEnum("Sort", "PUBLIC PLAIN KEY TOKEN SECRET PASSWORD")
KINDS = dict.fromkeys(Sort, "secret") | {Sort.TOKEN: "token", Sort.PASSWORD: "password"}

# A name that is to be read forwards must hold one of these. A random value looks back for its name, and needs none.
CUES = (
    "pass|pwd|_pw|secret|token|key|cred|mnemonic|phrase|authoriz|masterauth|auth=|auth:|bearer|sessid|sessionid=|pepper"
    "|_salt|_pat=|_api=|_pin|pw |psk|kennwort|contrase|wachtwoord|senha|securestring|sensitive| codes"
).split("|")
_NEUTRAL = (
    r"(?:_(?:\d++|base|value|val|str|string|prod|production|staging|dev|test|live|old|new|confirm|confirmation"
    r"|hex|data|raw|plain|plaintext|text|bytes|header|primary|secondary|current|previous|b))+\Z"
)
# Each pattern is searched for in a name's words, in lower case and with spaces between them.
_SORTS = {
    Sort.PUBLIC: r"\b(?:(?:[gu]u|[cpu]|tx|app|user|client|\w+cl)?ids?|\w*(?:hash|hashes|sum|digest|name|path|file)"
    r"|sha|md|blake\w*|hashed|fingerprint|thumbprint|commit|rev|revision|etag|integrity|dir|arn|ref|type|version|release"
    r"|prefix|chars|nonce|cursor|addr\w*|signature|sig|iv|cipher\w*|encrypted|pub\w*|cert\w*|ca|authority|serial"
    r"|trace\w*|slug|sku|usage|count|length|size|ttl|at|tag|image|blob|kid|jti|sub|challenge|\w+iz(?:er|ed)|[nxy])\Z"
    r"|\A(?:peer|job|request|order|build|doc|document|page|account|customer|user|txn?|node|recipient|wallet|state"
    r"|owner|mint|from|task|event|thread|boundary|class|workspace|project|folder|device|pod|container)\Z|public key"
    r"|\b(?:pub|publishable|site|anon|cache|sort|foreign|partition|idempotency|object|gpg|pgp|recv|host|hash|lock"
    r"|storage|row|dedupe?|content|routing|issue|project|map|translation|web ?socket|verif\w+|kms) ?keys?\Z"
    r"|\b(?:page|next|continuation|pagination|sync|cancel\w*|idempotency|lock|input|output|max|design) ?tokens?\Z",
    Sort.PASSWORD: r"(?:pass ?(?:word|wd|phrase|code|wort)s?|(?<!by)(?<!com)pass|pwd|\b(?:(?:bind|root)?pw|pin|psk)"
    r"|\bpasse|mnemonic|(?:seed|recovery|secret) phrase|masterauth|secure string"
    r"|kennwort|senha|contrase.*|wachtwoord)\Z",
    Sort.SECRET: r"(?:secret(?: ?key)?|pepper|\Asensitive)\Z",
    Sort.TOKEN: r"(?:token|bearer|authorization|(?:recovery|backup) codes?"
    r"|(?:api|access|priv|private|auth|account|signing|encryption|master|licen[sc]e|unseal|shared) ?keys?)\Z",
    Sort.KEY: r"passw|secret|token|api ?key"
    r"|(?:keys?|credentials?|creds|cookies?|sess(?:ion)?id|community|\b(?:auth|sid|salt|pat|api))\Z",
}
_PRINTS_SECRETS = (
    r"\b(?:openssl rand|pwgen|genkey|genpsk|token_(?:hex|urlsafe)|randomBytes|urandom|op (?:read|item)|(?:go)?pass show"
    r"|vault (?:kv|read)|bw get|keyring get|with-decryption|(?:kms|gpg|sops|age) (?:-d|-*decrypt)|config:get)\b"
)
_MAY_TELL = r"pass|pw|secret|token|key|cred|auth|env|rand|crypt|op |vault|bw |gpg|sops|rc\b|\.p|id_|\.tf|config:|codes"
_PRINTS_IDS = (
    r"\b(?:git (?!config|cred)|(?:\w+sum|md5|list)\b|uuidgen|mktemp|pubkey|pubout|describe"
    r"|docker (?:run|ps|build|secret)|wc |ls |find )"
)


@lru_cache(maxsize=4096)
def sort_of(name: str) -> Sort:
    """What a name such as `DB_PASSWORD`, `apiKey` or `token id` calls its value. Its last word decides."""
    words = "_".join(compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])s?|\d+").findall(name)).lower()
    words = compiled(_NEUTRAL).sub("", words).replace("_", " ")
    return next((sort for sort, pattern in _SORTS.items() if compiled(pattern).search(words)), Sort.PLAIN)


def sort_before(text: str, start: int, most: int = 8) -> Sort:
    """What the nearest name before a value on its line says. A name of something public must stand close."""
    head = text[max(0, start - 120) : start].rpartition("\n")[2].rpartition("\\n")[2].rpartition("[redacted:")[2]
    names = compiled(r"[\w-]++(?: (?i:keys?|tokens?|codes|phrase)\b)?").findall(head)
    sorts = [sort_of(name) for name in reversed(names[-most:]) if name not in ("at", "type")]
    telling = next((sort for sort in sorts if sort > Sort.PLAIN), None)
    if telling and sorts[0] is not Sort.PUBLIC:
        return telling
    return Sort.PUBLIC if Sort.PUBLIC in sorts[:3] else Sort.PLAIN


@lru_cache(maxsize=16)
def sort_of_call(call: str) -> Sort:
    """What a command or a file's path says of a value that it prints alone. A file of keys says SECRET."""
    call = call[:600]
    command = compiled(r"\n[A-Z][a-z]+ .*").sub("", call)  # without its description
    if not compiled(_MAY_TELL).search(call.lower()) or compiled(_PRINTS_IDS).search(command):
        return Sort.PLAIN
    if compiled(r"[ .](?:\w*(?:[uU]?[iI]d|ID)|name|username|version)\W*\Z").search(command):
        return Sort.PLAIN
    if compiled(_PRINTS_SECRETS).search(call) or reads_key_file(call):
        return Sort.SECRET
    # `token.ts` and `auth/token_test.go` are programs about secrets.
    words = compiled(r"[\w./-]++(?: (?i:keys?|tokens?|codes|id|hash)\b)?").findall(call)
    program = compiled(r"\.(?!pwd?|key|txt|pass)[a-z]{1,4}\Z").search
    return max([Sort.PLAIN, *(sort_of(word[-60:]) for word in words if not program(word))])


@lru_cache(maxsize=16)
def reads_key_file(call: str) -> bool:
    """Whether a call names a file of keys or of an environment's values, or prints the environment."""
    paths = compiled(r"(?<![\w.~/-])(?:[\w~-]*+[./][\w./-]++|\A(?:print)?env\b)").findall(call[:600])
    return any(is_key_file(path.removeprefix("print")) for path in paths if not path.startswith(("process.", "os.")))
