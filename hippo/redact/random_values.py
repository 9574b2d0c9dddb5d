"""Finding random-looking values, which count as secrets unless they are plainly a hash, an id or a name."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from hippo.redact.layouts import selected, sort_of_column
from hippo.redact.named_values import is_phrase
from hippo.redact.names import KINDS, Sort, reads_key_file, sort_before, sort_of_call
from hippo.redact.values import HEX, Look, Span, compiled, decoded, is_no_status, look_of, oddness

SHORTEST = 10  # a shorter value cannot be told from a name by its looks
SHORTEST_KNOWN = 12
_SHORTEST_UNNAMED = 24  # many ids have 20 to 22 characters
_LONGEST_UNNAMED = 300  # beyond this it is a picture, an archive or a signature
_ASSIGNED = r"[^=]++=*+(?!.)|[^=]++"
_PIECES = (_ASSIGNED, r"[^=:@&]++", r"[^/]++", r"[\w+/-]++=*+", r"(?:%[0-9A-F]{2})?([\w+-]++)", f"{HEX}|[A-Za-z0-9]++")
_EDGES = ".:!?*_@#&$=~"
# An object's id, a digest, a public key or certificate, a content's address, a ULID, or an encoded file.
_PUBLIC = (
    r"(?!(?:[a-z]+[_-])*?(?:[sra]k|key|api|pat|tok|token|secret|sec|auth)[_-]|(?!pk|cs)[a-z]+_(?:live|prod)_)"
    r"(?:[A-Za-z]{1,12}[_-](?:[a-z]{2,8}[_-])?[A-Za-z\d]{8,29}\Z|[A-Z]{1,6}_k[wg]|(?:[A-Z]?[a-z]{3,}+[_-]?){3}"
    r"|(?:\w*toolu|msg|call|req|resp|rs|fc|run|pk|cs|pi|ch|evt|sub|chatcmpl|thread|asst|file|user|org|sha\d*|phc)[_-])"
    r"|AAAA[BCE]|MI[IG]|MFkw|MCow|Qm\w{44}\Z|12D3Koo|16Uiu|z6Mk|(?:baf|k51|k2k|age1|bc1|npub1)[a-z\d]+\Z|[0-7][0-9A-Z]{25}\Z"
    r"|[13][1-9A-HJ-NP-Za-km-z]{32,33}\Z|[A-Z]{2}[0-9a-f]{32}\Z|A[IRNG][DOP]A[A-Z\d]{16,17}\Z|c[a-z\d]{24}\Z"
    r"|iVBOR|/9j/|R0lGOD|UklGR|JVBER|H4sI|UEsDB|AGFzbQ|d09GM|(?i:.*(?:abcdefg|0123456|1234567))"
)
_AFTER_NAME = r"""\w["']? ?[=:] ?["']?\Z"""
_AFTER_PUBLIC = r"(?:base64[,>]|h1:|ssh-\w+ |nistp\d+ |\?[bBqQ]\?|\d,p=|ENC\[\S*)\Z"
_KEY_PREFIX = (
    r"(?<![\w-])(?:(?!(?:msg|rs|fc|req|run|tx|id|sha|md5|pk|img|tmp|job|call|resp|hash|user|test|file)_)[a-z]{2,4}_"
    r"|\w*(?:live|[sa]k|key)[_-])\Z"
)
_WORDY = r"(?:\A|[/.])(?:[a-z]{3,}+[\d_-]*+|v\d+|[A-Z][a-z]{3,}+)+(?:[/.]|\Z)"  # a part of a path or of a dotted name
_IN_A_URL = r"(?i)(?:/v\d+|hooks?(?:/[\w@-]+){0,4}|/(?:token|key|secret|reset|invite|verify|magic)[\w-]*)/\Z"
_CHOSEN = r"(?!.*(?:[=:(/]|\.[a-z]))(?:.*[A-Z!@#]|[a-z]+\d{2,}\Z)"
_ALONE = r"""(?m)^[ \t]*+(?:\d+[\t→])?["']?([^\s"'|]{6,}+|\w++(?: [\w!]++){2,23}+)["']?[ \t\r]*+$"""


class Word(NamedTuple):
    """What a run of characters between spaces, quotes or brackets holds, with offsets into it."""

    values: list[tuple[int, str, Look]]
    pieces: list[tuple[int, str]]  # all that may be a secret that is known


def _read(word: str) -> Word | None:
    rest = compiled(r"(?<![A-Za-z0-9])(?:0x)?[0-9a-f-]{7,}+(?![A-Za-z0-9])").sub("/", word)
    if any(oddness(part) >= 0.4 for part in compiled(r"[^/.=:]{9,}").findall(rest)):
        values = list(_values(word, 0, 0))
        pieces = {(0, word), *(piece for pattern in _PIECES for piece in _parts(word, pattern))}
        pieces |= {(start + len(it) - len(it.lstrip(_EDGES)), it.strip(_EDGES)) for start, it in pieces}
        pieces |= {(start, it.rstrip(".:")) for start, it in pieces}
    else:  # the usual case: only names and hashes
        pieces = set(_parts(word, rf"(?<![A-Za-z0-9]){HEX}"))
        values = [(start, value, Look.HEX) for start, value in pieces]
    known = [piece for piece in pieces if can_be_known(piece[1])]
    return Word(values, known) if values or known else None


_read_short = lru_cache(maxsize=8192)(_read)


def read_word(word: str) -> Word | None:
    """Nothing for a word that holds no random-looking value. The same ids and paths come again and again."""
    return _read_short(word) if len(word) < 400 else _read(word)


def _parts(word: str, pattern: str) -> list[tuple[int, str]]:
    parts = compiled(pattern).finditer(word)
    return [(it.start(it.lastindex or 0), it[it.lastindex or 0]) for it in parts if len(it[0]) >= SHORTEST]


def can_be_known(value: str) -> bool:
    """Whether a value is long and random enough to be taken for the same secret wherever it stands."""
    if len(value) < SHORTEST_KNOWN or compiled(r"(?i)abcdef|12345|(.)\1{5}|(.{2,8})\2\2|[/.][a-z]{3,}[/.]").search(
        value[:256]
    ):
        return False
    return len(value) >= 20 if compiled(HEX).fullmatch(value) else oddness(value) >= 0.45


def _values(word: str, offset: int, depth: int) -> Iterator[tuple[int, str, Look]]:
    """The random-looking values in a word: all of it, or else the parts of an assignment, an address or a path."""
    for start, part in _parts(word, (_ASSIGNED, r"[^:@&#]++", r"[^/.]++")[depth]):
        value = part.rstrip(".:").removeprefix("**").removesuffix("**")
        start += offset + part.find(value)
        joined = (
            compiled(_WORDY).search(value)
            and ("/" in value or "." in value)
            or compiled(r"[\w-]*[a-z\d]:|.*&[A-Za-z_]{2,}\Z").match(value)
        )
        if joined and depth < 2:
            yield from _values(value, start, depth + 1)
        elif len(value) >= SHORTEST and (look := look_of(value)) >= Look.HEX:
            yield start, value, look


def unnamed_hash(text: str, start: int, value: str, call: str) -> Span | None:
    """Judge what looks like a hash or a UUID. It is a secret only where its call, its URL or its prefix says so."""
    end = start + len(value)
    head = text[max(0, start - 120) : start]
    sort = Sort.PLAIN
    if head.endswith("/"):
        return _in_url(head, start, value, call, False) if "://" in head else None
    if head.endswith(("_", "-")) and len(value) >= 32 and "-" not in value and compiled(_KEY_PREFIX).search(head[-20:]):
        sort = Sort.KEY
    elif text[end : end + 1] in '\r\n"' and len(text) < 1000 and _is_alone(head, text, end):
        sort = max(sort_of_call(call), sort_of_call(_line_above(head)))
    elif call and compiled(_AFTER_NAME).search(head[-6:]) and "-" not in value and reads_key_file(call):
        sort = Sort.SECRET
    secret = sort > Sort.PLAIN and sort_before(text, start, 1) is not Sort.PUBLIC
    return (start, end, KINDS[sort], False) if secret else None


def unnamed_value(text: str, start: int, value: str, call: str, holds_secret: Callable[[str], bool]) -> Span | None:
    """Judge a random-looking value by what stands around it, and by the call that printed it."""
    end = start + len(value)
    head = text[max(0, start - 120) : start]
    if head.endswith(("/", "\\", ".")) or compiled(r"/|\\[^nrt\"]|\.\w").match(text, end):
        return _in_url(head, start, value, call, True)
    plain = decoded(value) if len(value) >= 16 else ""
    if plain and (holds_secret(plain) or (compiled(r"(?i)basic\W{1,3}\Z").search(head) and ":" in plain)):
        return start, end, "secret", False
    alone = _is_alone(head, text, end)
    public = compiled(_PUBLIC).match(value)
    if public and not alone:
        return None
    sort = _sort_around(text, start, end, call, alone)
    if sort is Sort.PUBLIC or compiled(_AFTER_PUBLIC).search(head) or text.startswith(("(", "@", "...", "…"), end):
        return None
    if public and sort <= Sort.KEY:
        return None
    mixed = value not in (value.lower(), value.upper())
    odd = max(map(oddness, [value, *compiled(r"[A-Za-z0-9]{24,}").findall(value[:256])]))
    if sort > Sort.PLAIN and (alone or (odd >= 0.5 and (mixed or len(value) >= 16))):
        return start, end, KINDS[sort], sort > Sort.KEY and (alone or len(value) >= 20)
    long = (_SHORTEST_UNNAMED if mixed else 32) <= len(value) <= _LONGEST_UNNAMED
    return (start, end, "secret", False) if long and odd >= (0.45 if len(value) >= 28 else 0.5) and not plain else None


def _sort_around(text: str, start: int, end: int, call: str, alone: bool) -> Sort:
    """What the words before a value, its column, the line above, the words after or else the call say of it."""
    head = text[max(0, start - 120) : start]
    sort = sort_before(text, start)
    if sort is Sort.PLAIN and not compiled(_AFTER_NAME).search(head[-6:]):
        sort = sort_of_column(text, start)
    if sort is Sort.PLAIN and (
        said := compiled(r"""["'`]? (?:as|is|for) ((?:\w+ ?){1,4})""").match(text, end, end + 60)
    ):
        sort = sort_before(said[1], len(said[1]))
    if sort is not Sort.PLAIN:
        return sort
    above = _line_above(head)
    if compiled("BEGIN (?!.*PRIVATE)").search(above):
        return Sort.PUBLIC
    sort = max(sort_of_call(call), sort_of_call(above) if alone else sort)
    sort = Sort.PLAIN if sort is Sort.KEY and not alone else sort
    wrapped = compiled(r"[\w+/]{56}\W{1,24}b?\W?\Z").search(head) or (
        end - start >= 56 and compiled(r"\W{1,24}b?\W?[\w+/]{20}").match(text, end)
    )
    public = wrapped or (alone and sort_before(above, len(above)) is Sort.PUBLIC)
    return Sort.PUBLIC if sort is Sort.PLAIN and public else sort


def _in_url(head: str, start: int, value: str, call: str, surely: bool) -> Span | None:
    """A part of a path is a name or an id, unless its URL is a webhook's or an API's, or stands in a file of keys."""
    url = len(value) >= 20 and compiled(r"://\S*\Z").search(head)
    hidden = url and ((compiled(_IN_A_URL).search(url[0]) and value.count("-") != 4) or reads_key_file(call))
    return (start, start + len(value), "token", surely) if hidden else None


def _is_alone(head: str, text: str, end: int) -> bool:
    return head.rstrip(" \t\"'`0123456789→")[-1:] in "\n" and bool(compiled(r"""(?m)[ \t\r"'`%]*+$""").match(text, end))


def _line_above(head: str) -> str:
    line = head.rpartition("\n")[0].removesuffix("```text").rstrip("\n` ").rpartition("\n")[2]
    return line.rpartition("[redacted:")[2].partition("]")[2] if "[redacted:" in line else line


def printed_alone(text: str, call: str) -> Iterator[Span]:
    """What stands alone on a line of a short result, where the call names a secret: it need not look random."""
    yield from selected(text, call) if "select " in call[:600].lower() else ()
    for line in compiled(_ALONE).finditer(text):
        sort = sort_of_call(call)
        if sort < Sort.TOKEN:
            return
        look = look_of(line[1])
        whole = sort >= Sort.SECRET and line[0] == text.strip() and line[1] not in call
        if " " in line[1]:
            secret = is_phrase(line[1], whole and compiled(r"(?:cat|echo|printenv|op|pass) ").match(call) is not None)
        elif look is Look.RANDOM:
            secret = "=" not in line[1].rstrip("=")
        else:
            chosen = look is Look.CHOSEN and compiled(r"[^=/:.]+\Z" if whole else _CHOSEN).match(line[1])
            secret = bool(chosen) or (whole and look is Look.WORD and is_no_status(line[1]))
        if secret:
            yield *line.span(1), KINDS[sort], look is Look.RANDOM
