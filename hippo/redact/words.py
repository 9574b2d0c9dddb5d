"""What the words around a value mean, so that the judge need not have seen each of them."""

from functools import lru_cache
from typing import NamedTuple

from hippo.redact.values import Look, compiled, look_of

_MEANINGS = {
    "password": "password passwords passwd passphrase passcode pw psk mnemonic kennwort passwort contrase "
    "contrasena senha passe wachtwoord requirepass masterauth storepass keypass sshpass identified "
    "chpasswd htpasswd securestring 密码 密碼 口令 パスワード 비밀번호 пароль hasło şifre",
    "pass": "pass pwd pin phrase community seed",
    "secret": "secret secrets pepper sensitive salt 密钥",
    "token": "macaroon token bearer authorization apikey pat 令牌 トークン 토큰 токен",
    "key": "key keys cl clave chave schl キー ключ",
    "credential": "credential credentials cred creds auth basic cookie cookies sessid sid dsn webhook webhooks hooks "
    "tokens codes otp totp hmac jwt",
    "session": "session sess ticket tickets",
    "private": "api access priv private signing encryption master license licence unseal shared preshared admin root "
    "refresh recovery backup subscription deploy write bot fernet aes",
    "login": "login logins signin authenticate logon connect connection unlock sign encrypt decrypt decryption "
    "plaintext reveal",
    "user": "user username usr u email account",
    "store": "vault keyring keychain keyvault op bw gopass sops secretsmanager ssm doppler printenv env environ getenv",
    "make": "rand random urandom pwgen genkey genpsk genrsa keygen generate generated urlsafe rotate rotated reset "
    "temporary",
    "value": "value val values default result string str data text content raw plain hex base bytes",
    "id": "id ids uuid guid uid oid cid pid jti kid arn ref serial sku slug tag trace traceparent span correlation "
    "identifier accessor txid cursor nonce ulid uuidgen gclid fbclid",
    "hash": "hash hashes hashed sha md blake digest checksum sum shasum fingerprint thumbprint etag integrity commit "
    "rev revision crc signature ciphertext encrypted enc iv challenge",
    "public": "pub public pubkey publishable site sitekey anon cert certificate ca crt address addr peer recipient",
    "index": "cache sort foreign partition idempotency object gpg pgp host lock storage row dedup dedupe issue job "
    "context component flag map translation websocket kms page next continuation pagination sync cancellation resume "
    "delta",
    "about": "name names path file dir url uri type version prefix count length size ttl at expires label field "
    "header pattern regex policy hint method mode provider format algorithm error message description title",
    "thing": "request order build run task event thread workspace project folder device pod container image blob "
    "node tenant customer transaction tx instance volume bucket branch release model class",
    "sample": "your dummy fake mock placeholder sample changeme change replace here xxx xxxx todo redacted insert "
    "invalid wrong",
    "status": "none null nil undefined true false yes no required optional hidden empty unset missing incorrect "
    "failed denied enabled disabled expired present ok set not",
    "list": "git ls list ps log grep wc describe",
}
_MEANING = {word: meaning for meaning, words in _MEANINGS.items() for word in words.split()}
_ENDINGS = (
    "password",
    "passwd",
    "secret",
    "token",
    "apikey",
    "community",
    "pubkey",
    "key",
    "pass",
    "pwd",
    "pw",
    "psk",
    "sessid",
    "hash",
    "sum",
)
# `SECRET_KEY_BASE` and `DB_PASSWORD_PROD` say what they say without their last word.
_QUALIFIERS = "prod production staging dev test live old new primary secondary current previous confirmation b".split()
TELLING = ("password", "pass", "secret", "token", "key", "credential")
DENYING = ("id", "hash", "public", "index")
OTHER_SCRIPTS = "|".join(f"[{word[0]}{word[0].upper()}]{word[1:]}" for word in _MEANING if not word.isascii())
_NAME = rf"[A-Za-z0-9][\w-]*+(?: (?i:key|token|id)s?\b)?|{OTHER_SCRIPTS}"


class Name(NamedTuple):
    words: tuple[str, ...]
    meanings: frozenset[str]  # of all its words
    meaning: str  # of the whole, which is mostly that of its last word


def _meaning_of(word: str) -> str:
    if word in _MEANING or not word.endswith(_ENDINGS):
        return _MEANING.get(word, "")
    return next(_MEANING[end] for end in _ENDINGS if word.endswith(end))


@lru_cache(maxsize=8192)
def read_name(name: str) -> Name:
    """The words of a name such as `DB_PASSWORD`, `apiKey` or `token id`. A number or a random value has none."""
    if name[:1].isdigit() or (len(name) >= 10 and compiled(r"\d").search(name) and look_of(name) >= Look.HEX):
        return Name((), frozenset(), "opaque" if len(name) >= 10 else "number")
    words = tuple(word.lower() for word in compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name))
    if name.lower() in _MEANING or not name.isascii():
        words = (name.lower(),)
    meanings = [_meaning_of(word) for word in words if word not in _QUALIFIERS]
    while len(meanings) > 1 and meanings[-1] == "value":
        meanings.pop()
    *_, before, last = "", "", *meanings
    if last in ("key", "token") and before in ("public", "index"):
        last = before
    elif last in ("key", "token") and "public" in meanings:
        last = "public"
    elif words[-2:] == ("secret", "id"):  # Vault's and Nomad's are secrets, and AWS's are not
        last = "credential"
    elif last == "key" and before in ("private", "secret", "credential"):
        last = "token"
    return Name(words, frozenset(meanings) - {""}, last or "other")


@lru_cache(maxsize=4096)
def names_in(text: str) -> list[Name]:
    """Each name in a text. Two words such as "public key" make one."""
    return list(map(read_name, compiled(_NAME).findall(text)))
