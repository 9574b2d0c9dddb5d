"""The first reading of a text, which says where it deserves a closer look.

One search in Rust reads all of it, for cues such as "password" and for pairs of characters that are common in random
values and rare in words. Python looks only where that finds something.
"""

from collections.abc import Callable, Iterator
from functools import cache
from string import ascii_letters, digits
from typing import NamedTuple

from hippo.redact import credentials
from hippo.redact.values import WORD_CHAR, compiled
from hippo.redact.words import OTHER_SCRIPTS

# The search reads small letters, 0 for any digit, ? for what is not ASCII, and a space for quotes and brackets.
_FOLDED = {**{char: char.lower() for char in f"{ascii_letters}_.-+/=:~%!@#$^&*?"}, **dict.fromkeys(digits, "0")}
_FOLD = "".join(_FOLDED.get(chr(code), " ") for code in range(256)).encode()
# Each character, and then those that hardly ever follow it. Nearly every random value holds such a pair.
_RARE = (
    "0abcdefghijklnpqruvwxy@ aq bqwxz cjxz dq fbjqvwxz gjkqx hjvxz iy jbcdfghijklmnqtvxyz kjkxz ljqx mjqwxz nx oq "
    "pjqz rjqx qabcdefghijkmopqstvwxyz sz tq ujkvwyz vbcdfhjklqtuvxyz wjqyz xgjknquvwz yqx zbcdfghjknpqrtvwxz @0"
)
# Names that may be given any value, even a plain word.
_PASSWORD_NAMES = (
    "assw|passphrase|passcode|_pass |_pass=|_pass:|pwd|pw=|pw:|pw |_pin|pin:|pin=|pin :|psk|secret=|secret:"
    "|secret =|secret :|secret  |secret is|secret_|secretkey|mnemonic| phrase|kennwort"
    "|contrase|wachtwoord|senha|de passe|has?o|?ifre|m?t kh|securestring"
    "|masterauth|community |auth=|sshpass|requirepass|keypass|storepass"
).split("|")
# Words and programs that may have a password somewhere near.
_PASSWORD_PLACES = (
    "secrets:|credential|creds|login|logon|log in |sign in |auth:|auth |pin is| pin for|covery code|backup code|jwt."
    "|hmac|identified by| -u | --user|/user:| /u:| /p:|sudo -s|mysql|redis-cli|sqlcmd|sqlplus|ldaps|mongo|openssl "
    "|zip -|7z a|7z x|connect |getconnection|:thin:|@tcp|add_user|ssh-keygen|cryptsetup|keychain|basicauth|wifi.begin"
    "|superuser|new pdo|sequelize|smbclient|secret set |secret put |create secret "
).split("|")
# Names whose values are drawn by programs.
_KEY_NAMES = [name + end for name in ("token", "key", "keys", "pass", "salt", "_pat") for end in " =:_"] + (
    "secret|credential|auth:|tokens:|tokens :  |authoriz|bearer|cookie|sessid|sid=|sid |sig=|signature=|pepper|_api="
    "|dsn|appid=|code=|accounts:|session=|macaroon|ticket|seed|cl? api|clave|chave|schl?ssel|hook/|hooks/|/v0/0"
    "| -p | -w | -k | -a "
).split("|")
_SORTED = {
    "credential": list(credentials.CHECKS),
    "password": _PASSWORD_NAMES,
    "place": _PASSWORD_PLACES,
    "key": _KEY_NAMES,
    "other script": ["??"],
}
CUES = [cue for cues in _SORTED.values() for cue in cues]
_SORTS = [sort for sort, cues in _SORTED.items() for _ in cues]
_CALL_CUES = "pass pw psk secret token key cred auth env rand op: vault gpg sops trc mrc irc codes cookie .tf .pe .cnf"
# A test's result, a count of a model's tokens, a harmless flag, a field of GitHub's, or prose.
_NO_CUE = r"""(?x) PASS[\s:] | (?i:token[ _]usage | tokens"?:\ \d | login["\\a-z,.)]) | \ -w\ \.
    | (?:(?<=cat-file)|(?<=mkdir))\ -p | login\ [=!]=
    | auth[ \\)][a-z\n] | (?:login|pass)\ (?!with|as|is|to|for|and)[a-z]{2,9}\s[a-z]"""
_ESCAPE = r"(?<=\\)(?:[nrt]|u00\w\w)|(?<=\[)\d\d?m"  # glued to the word that follows it
_REST_OF_WORD = WORD_CHAR + "*+"
_WINDOW = 1 << 18


class Scan(NamedTuple):
    credentials: list[tuple[int, str]]  # where the cue of a secret that is sure by its form stands, and that cue
    cues: list[tuple[int, str]]  # where each other cue stands, and its sort: "password", "place" or "key"
    odd_words: list[tuple[int, str]]  # the words that look random somewhere


NOTHING = Scan([], [], [])


def _folded(text: str) -> bytearray:
    """A text as the search reads it, with the same offsets. A bytearray is translated faster than bytes are."""
    return bytearray(text, "ascii", "replace").translate(_FOLD)


@cache
def _search(of_calls: bool) -> Callable[[bytearray, bool], list[tuple[int, int, int]]]:
    from ahocorasick_rs import BytesAhoCorasick, Implementation

    pairs = [row[0] + char for row in _RARE.split() for char in row[1:]]
    pairs += [char + mark for char in "0abcdegiklmnoprstuwxy" for mark in "!#$^&"]
    patterns = [bytes(_folded(it)) for it in (_CALL_CUES.split() if of_calls else CUES + pairs)]
    return BytesAhoCorasick(patterns, implementation=Implementation.DFA).find_matches_as_indexes


def _in_windows(folded: bytearray) -> Iterator[tuple[int, int, int]]:
    """The search's matches in a huge text, without a huge list."""
    overlap = max(map(len, CUES))
    for offset in range(0, len(folded), _WINDOW):
        for index, start, end in _search(False)(folded[offset : offset + _WINDOW + overlap], True):
            if start < _WINDOW:
                yield index, offset + start, offset + end


def scan(text: str) -> Scan:
    """The cues and the odd words of a text, each in order."""
    folded = _folded(text)
    hits = _search(False)(folded, True) if len(text) <= _WINDOW else _in_windows(folded)
    if not hits:
        return NOTHING
    found = Scan([], [], [])
    end = 0
    first_pair = len(CUES)
    rest_of_word = compiled(_REST_OF_WORD).match
    for index, at, _ in hits:
        if index >= first_pair:
            if at >= end and (rest := rest_of_word(text, at)):
                start = folded.rfind(32, end, at) + 1 or end
                end = rest.end()
                if end - start >= 8:
                    start = after_escape(text, folded.rfind(63, start, at) + 1 or start)
                    found.odd_words.append((start, text[start:end]))
        elif (sort := _SORTS[index]) == "other script":
            if not "←" <= text[at] <= "➿" and compiled(OTHER_SCRIPTS).match(text, at):  # most are lines and arrows
                found.cues.append((at, "place"))
        elif sort == "credential":
            found.credentials.append((at, CUES[index]))
        elif not compiled(_NO_CUE).match(text, at):
            found.cues.append((at, sort))
    return found


def may_tell(call: str) -> bool:
    """Whether a call has any word that may tell of a secret."""
    return bool(_search(True)(_folded(call), False))


def after_escape(text: str, start: int) -> int:
    """Where a word begins, if it seems to begin with the end of an escape such as `\\n`."""
    escape = text[start - 1] in "\\[" and compiled(_ESCAPE).match(text, start)
    return escape.end() if escape else start
