"""Finding the secrets in a text.

One search in Rust reads all of it, for cues such as "password" and for pairs of characters that are common in random
values and rare in words. Python looks only where that finds something.
"""

from collections.abc import Callable, Container, Iterator
from functools import cache
from string import ascii_letters, ascii_lowercase, digits

from hippo.redact import credentials, names, places
from hippo.redact.layouts import Layouts
from hippo.redact.named_values import named_value
from hippo.redact.names import Sort, sort_of
from hippo.redact.random_values import SHORTEST, printed_alone, read_word, unnamed_hash, unnamed_value
from hippo.redact.values import Look, Span, compiled

_NAME = f"{ascii_letters}{digits}_.-"
_WORD = f"{_NAME}+/=:~%!@#$^&*"
_FOLDED = {**{char: char.lower() for char in f"{_WORD}?"}, **dict.fromkeys(digits, "0")}
_FOLD = "".join(_FOLDED.get(chr(code), " ") for code in range(256)).encode()
# Each character, and then the letters that hardly ever follow it. Of random values of 16 characters, 99.5% hold a pair.
_RARE = (
    f"0{ascii_lowercase} aq bqwxz cjxz dq fbjqvwxz gjkqx hjvxz iy jbcdfghijklmnqtvxyz kjkxz ljqx mjqwxz nx oq pjqz "
    "rjqx qabcdefghijkmopqstvwxyz sz tq ujkvwyz vbcdfhjklqtuvxyz wjqyz xgjknquvwz yqx zbcdfghjknpqrtvwxz"
)
_BY_CUE = places.CHECKS | credentials.CHECKS
CUES = list(dict.fromkeys([*names.CUES, *_BY_CUE]))
_CHECKS = [_BY_CUE.get(cue) for cue in CUES]
# Most cues are a word of prose, or stand in code that gives them no value. This turns those away at once.
_REST_OF_NAME = (
    r"(?!PASS: |[Pp]ass(?:e[ds]|ing)|(?i:tokens|key[bw]|token_?usage)(?![\"']?: ?[\[{\n]))"
    r".[\w-]{0,40}+(?:ña|(?<=[Kk]ey) \d\b)?"
    r"(?![./]|\([^\"']| (?!(?:is|was|to|as|for|of|on|in)\b)[A-Za-z]{1,11}[.,:]?\s(?! ))"
)
_ESCAPE = r"(?<=\\)(?:[nrt]|u00\w\w)|(?<=\[)\d\d?m"  # glued to the word that follows it
_WINDOW = 1 << 18
_OVERLAP = max(map(len, CUES))
_SHORT_RESULT = 400


@cache
def _search() -> Callable[[bytes, bool], list[tuple[int, int, int]]]:
    from ahocorasick_rs import BytesAhoCorasick, Implementation

    pairs = [row[0] + letter for row in _RARE.split() for letter in row[1:]]
    patterns = [pattern.encode().translate(_FOLD) for pattern in CUES + pairs]
    return BytesAhoCorasick(patterns, implementation=Implementation.DFA).find_matches_as_indexes


def _in_windows(folded: bytes) -> Iterator[tuple[int, int, int]]:
    """The search's matches in a huge text, without a huge list."""
    for offset in range(0, len(folded), _WINDOW):
        for index, start, end in _search()(folded[offset : offset + _WINDOW + _OVERLAP], True):
            if start < _WINDOW:
                yield index, offset + start, offset + end


def is_noticed(value: str) -> bool:
    """Whether the search would stop at a value, and take all of it for one word."""
    folded = value.encode("ascii", "replace").translate(_FOLD)
    return not value.strip(_WORD) and any(index >= len(CUES) for index, _, _ in _search()(folded, True))


def secrets_in(text: str, call: str = "", known: Container[str] = (), depth: int = 0) -> list[Span]:
    """The secrets in a text, in no order. They may overlap."""
    folded = text.encode("ascii", "replace").translate(_FOLD)  # any other character is one "?", so the offsets stay
    spans: list[Span] = []
    if call and len(text) < _SHORT_RESULT and text.count(" ") < 24:
        spans += printed_alone(text, call)
    hits = _search()(folded, True) if len(text) <= _WINDOW else _in_windows(folded)
    if not hits:
        return spans
    cues = []
    end = 0
    first_pair = len(CUES)
    rest_of_word = compiled(r"[\w.+/=:~%!@#$^&*-]*+").match
    for index, at, _ in hits:
        if index < first_pair:
            if text[at] != "─":  # lines drawn in a terminal are most of what is not ASCII
                cues.append((index, at))
        elif at >= end and (rest := rest_of_word(text, at)):
            start = folded.rfind(32, end, at) + 1 or end
            end = rest.end()
            if end - start >= SHORTEST:
                spans += _in_word(text, folded.rfind(63, start, at) + 1 or start, end, call, known, depth)
    if cues:
        spans += _at_cues(text, cues)
    return spans


def _at_cues(text: str, cues: list[tuple[int, int]]) -> Iterator[Span]:
    """The secrets that a name, a place or a key's header gives away."""
    done = 0
    key_end = 0
    name_end = 0
    layouts = Layouts(text)
    rest_of_name = compiled(_REST_OF_NAME).match
    naming = len(names.CUES)
    first_key = len(CUES) - len(credentials.CHECKS)
    for index, start in cues:
        if index >= first_key:  # looked for inside a value too, as they have the better name
            if start >= key_end and (key := _BY_CUE[CUES[index]](text, start)):
                key_end = key[1]
                yield from [key] if key[2] else ()
            continue
        if start < done:
            continue
        span = None
        if index < naming and start >= name_end and (rest := rest_of_name(text, start)):
            name_end = rest.end()
            floor = max(0, start - 48)
            head = text[floor : start + (text[start] == " ")].rstrip(_NAME)
            name = text[floor + len(head) : name_end]
            two_words = head[-1:] == " " and name.lower().startswith(("key", "token", "phrase", "codes", "passe"))
            sort = sort_of(f"{head[:-1].rpartition(' ')[2]} {name}" if two_words else name)
            if sort >= Sort.KEY and not head.endswith("[redacted:"):
                span = named_value(text, name, name_end, sort)
                yield from layouts.secrets(name_end - len(name), name_end, sort)
        if not span and (check := _CHECKS[index]):
            span = check(text, start)
        if span:
            done = span[1]
            yield span


def _in_word(text: str, start: int, end: int, call: str, known: Container[str], depth: int) -> list[Span]:
    """The secrets in a word that looks random somewhere."""
    if text[start - 1] in "\\[" and (escape := compiled(_ESCAPE).match(text, start)):
        start = escape.end()
    word = read_word(text[start:end])
    if not word:
        return []
    spans: list[Span] = []
    if known:
        spans += [(start + at, start + at + len(piece), "secret", False) for at, piece in word.pieces if piece in known]
    for at, value, look in word.values:
        if look is Look.HEX:
            span = unnamed_hash(text, start + at, value, call)
        else:
            span = unnamed_value(
                text, start + at, value, call, lambda it: depth < 2 and bool(secrets_in(it, "", known, depth + 1))
            )
        if span:
            spans.append(span)
    return spans
