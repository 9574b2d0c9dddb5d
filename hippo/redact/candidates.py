"""Finding the values that may be secrets, generously and quickly. The judge then decides."""

import re
from bisect import bisect
from collections.abc import Iterator
from functools import lru_cache

from hippo.redact.cues import Scan, after_escape, may_tell
from hippo.redact.signals import reads_key_file
from hippo.redact.values import WORD_CHAR, Look, compiled, is_stand_in, look_of, values_in
from hippo.redact.words import TELLING, names_in

Place = tuple[int, int]

_REACH = 400  # how far below a cue its values are looked for
_SHORT_RESULT = 800
_LONGEST_CALL = 400  # a longer one is an edit, or writes a file
_TELLING_IN_A_CALL = {*TELLING, "store", "make"}
_PROGRAM = r"(?<!\S)\S++(?:(?<=\.go|\.[jt]s|\.py|\.rs|\.md)|(?<=\.[jt]sx))"
_NAMED = r"""(?x) .[\w-]{0,40}+ (?:\\?["'`]\]?|\*\*)?                      # the rest of the name
    (?P<sign>[ \t]*+(?:(?::\ ?[A-Za-z]{3,9}\ |[:?])?=>?(?!=)|:(?!:)|[>|,(]|is:?\ )|[ \t])
    [ \t]*+ (?:\$\{\w+:-?)?                                                # a shell's fallback
    (?: \\?(?P<quote>["'`]) (?P<quoted>[^"'`\\\n]{4,256}+) \\?(?P=quote)
      | (?P<bare>(?:(?![&;,][\w.]{2,30}=|;[A-Z][a-z]+\ |</)[^\s"'`\\]){4,256}+) )"""
_CODE = r"\[(?:REDACTED|FILTERED)|--|[ ,)]|[&*!]?[A-Za-z_][A-Za-z_.]*+[(\[{](?:\D|\Z)"
_MAY_BE_A_KEY = r"\d[^(]{5}|[^(]{5}\d|[a-z]{14}|(?:[a-z]{4}-){3}|\A[a-z]+(?: [a-z]+){2,}\Z"
_PHRASE = r"[A-Za-z\d]{2,12}+(?: [A-Za-z\d!]{2,12}+){1,23}+(?=[ \t\r]*+(?:\n|\Z|#|\\n))"
_UNSPACED = r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{6}"  # in these scripts a whole sentence looks like one word
_MAY_BE_CHOSEN = rf"""(?x) (?<!{WORD_CHAR})(?=[^\s"']{{3}})(?:
      (?P<word>(?=[A-Za-z_.+/=:~-]*+[\d!@#$%^&*]                           # with a digit or a mark
        |[A-Za-z]{{0,9}}?(?:[a-z][A-Z]++[a-z]?[A-Z]|[A-Z]{{3}}[a-z])){WORD_CHAR}{{6,}}+)  # or with stray capitals
    | (?:(?<=\ -[A-Za-z]\ )|(?<=ue=["'])|(?<=^echo\ ))(?!origin)[a-z]{{5,}}+(?![^\s"'])   # a flag's or a field's value
    | (?<=,\ ["'])[a-z]{{5,}}+(?=["']\))                                   # a call's last argument
    | (?<![a-z/+]\ )(?:[a-z]{{10,}}+|(?!REDACTED)[A-Z]{{8,}}+|[A-Za-z]{{3,}}+(?:-[A-Za-z]{{3,}}+){{2,}}+)
      (?![^\s"'`<,|)]|\ \w)                                                # a long word that is in no sentence
    | (?<![^\n"'`\t])[a-z]{{3,9}}+(?:\ [a-z]{{3,9}}+){{3,23}}+(?![^\n"'`]))  # a phrase by itself"""
# What is worth a look even with no cue near.
_STRIKING = r"""(?x)
      (?<![A-Za-z\d])(?=[A-Za-z\d]{20})(?![\da-f]{40}\b|[A-Za-z]++\d?[A-Za-z]*+\b(?<=[a-z]{3}))  # long, and no commit
    | [A-Z](?:[a-z]{0,2}+\d(?!E)[a-z]?[A-Z\d] | \d[a-z]{2}) | \d[a-z]{1,2}+[A-Z]  # capitals mixed with digits
    | \A[A-Z][a-z]{2}[\w.-]*\d\d[a-z]?\Z                                          # a word and a number
    | [!#$^&@](?<=[a-z\d].)(?:[A-Z\d]|\Z)                                         # a mark within or at the end"""
# What is too common to be judged, unless a name is given it.
_EVERYDAY = r"""(?x)
      [\d.TZ+-]{1,20}\Z | [\d.]+m?s\Z | .*%[Ys]\b                          # numbers and times
    | [\da-f-]{6,14}(?:\.\.\w+)?\Z | 0x\w{1,9}\Z | (?i:sha|rfc|utf|sum)\d  # short hashes, and standards
    | [*&#!-]+\D+\Z | \$[A-Z_{] | \^ | \D+[$@]\Z | \d+\*[a-z]+\.           # code and patterns
    | Test[A-Z] | [a-z]{4,}[0-3](?:[A-Z][a-z]+|ID)+\Z | [a-z]+V\d\Z        # names in code
    | [A-Z]?[a-z]{0,9}\d{1,2}[a-z]?(?:[A-Z][a-z]{3,}){3,}\Z
    | [A-Za-z_]+(?:[A-Z][a-z]+|_)(?:16|32|64|128|256)\Z
    | // | [dl-]rw | [a-z]+(?:-\d+-|\#L\d) | [\w-]+/[\w-]+\#\d+\Z          # files, their lines, and issues
    | [A-Z]?[a-z]+!\Z | [a-z]+(?:ion|ing|ed)\Z                             # prose"""
# Names that a mark joins. They look like chosen passwords, so they are judged only where a cue is near.
_JOINED_NAMES = r"""(?x)
      [A-Za-z_]{3,}+[#$&][A-Za-z_]{3,}+[\d!]?\Z  # a method, an inner class, or a note's heading
    | [A-Za-z]{3,}+\$\d\d?\Z                     # an anonymous class
    | [a-z_-]{2,}+\#\d+\Z                        # an issue
    | (?=.*[a-z]{4})(?:(?:[A-Z]?[a-z]{3,}+[\d.]{0,3}|[A-Z\d.]{1,5})(?:-|\Z)){3,}\Z  # a product's name and size
    | [A-Za-z]{3,}+\d?![A-Z]{1,2}\d+\Z           # a spreadsheet's cell"""
_ID_BEFORE = r"""(?x) /folders/\w\w/\Z  # where macOS keeps temporary files
    | (?:(?<!ecret)[^A-Za-z](?:id|ID|oid|sha|[uU]uid) | [a-z](?<!ecret)(?:Id|ID|Uuid)) \\?["']?[:=]\ ?\\?["']?\Z"""
_NAME_ITSELF = r"""\w{3,}+(?:\([a-z)"]| :=| [=!]= |": )"""


def candidates(text: str, call: str, found: Scan) -> list[Place]:
    """The start and end of each value that the judge should see, in order."""
    places: list[Place] = []
    cues = found.cues
    is_short = len(text) < _SHORT_RESULT
    is_telling = 0 < len(call) < _LONGEST_CALL and (is_short or found.odd_words) and _is_telling(call)
    for start, word in found.odd_words:
        nearest = cues and bisect(cues, (start + len(word) + 60, ""))
        is_told = is_telling or (nearest and cues[nearest - 1][0] > start - _REACH)
        if suspects := _suspects(word, Look.HEX if is_told else None):
            places += [(start + at, start + end) for at, end in suspects]
    done = 0
    if is_telling and is_short:
        places += _printed(text)
        done = len(text)
    for at, sort in cues:
        if sort != "place" and (named := compiled(_NAMED).match(text, at)):
            places += _named(text, named, takes_words=sort == "password")
        if sort != "key" and at + _REACH // 4 > done:
            start = max(done, at - 60, text.rfind("\n", max(0, at - 60), at))
            done = at + (_REACH if sort == "password" else _REACH // 2)
            places += _chosen(text, start, done)
    return sorted(place for place in set(places) if not _is_plainly_none(text, *place)) if places else []


def _is_plainly_none(text: str, start: int, end: int) -> bool:
    """Whether a value is named as an id, is itself a name in code, or only stands for a secret."""
    return bool(
        compiled(_ID_BEFORE).search(text, max(0, start - 16), start)
        or (end - start < 28 and compiled(_NAME_ITSELF).match(text, start, end + 4))
        or is_stand_in(text[start:end])
    )


@lru_cache(maxsize=8192)  # the same ids and paths come again and again
def _suspects(word: str, least: Look | None) -> list[Place]:
    """The values in a word that are striking, or that look at least like what a cue nearby has told of."""
    if not least and not compiled(r"[a-z\d]{20}|[!#$^&]" if word.islower() else _STRIKING).search(word):
        return []
    places = []
    for at, value in values_in(word):
        if not least and compiled(_JOINED_NAMES).match(value[:400]) and look_of(value) < Look.RANDOM:
            continue
        wanted = Look.CHOSEN if compiled(_STRIKING).search(value[:400]) else least
        if wanted and not compiled(_EVERYDAY).match(value[:400]) and look_of(value) >= wanted:
            places.append((at, at + len(value)))
    return places


def _is_telling(call: str) -> bool:
    """Whether a call may print a secret without its name. `token.ts` is only a program about secrets."""
    if not may_tell(call) or not may_tell(call := compiled(_PROGRAM).sub("", call)):
        return False
    return any(name.meanings & _TELLING_IN_A_CALL for name in names_in(call)) or reads_key_file(call)


def _printed(text: str) -> list[Place]:
    """What may be a secret in a short result: all of it, or any word that may be a chosen password."""
    whole = compiled(r"\s*+(?:1[\t→])?([\w!-]{2,}+(?: [\w!-]++){2,23}+|[^\s=:]{4,200}+)\s*+\Z").match(text)
    return [*_chosen(text, 0, len(text)), *([whole.span(1)] if whole else [])]


def _named(text: str, named: re.Match[str], takes_words: bool) -> Iterator[Place]:
    """The value that a name is given, and the phrase that begins with it."""
    value = named["quoted"] or named["bare"].removesuffix("**").rstrip(",;.:)]}")
    is_word = not compiled(_MAY_BE_A_KEY).search(value)
    if (is_word and not takes_words) or compiled(_CODE).match(value):
        return
    start = named.start("quoted" if named["quote"] else "bare")
    is_set = named["sign"].strip() not in ("", ",", "(")
    if takes_words and is_set and not named["quote"] and (phrase := compiled(_PHRASE).match(text, start)):
        yield phrase.span()
    if not (is_set or named["quote"]) and compiled(_UNSPACED).search(value):
        return
    # In a sentence, any word may follow a name.
    stands_out = is_set or named["quote"] or compiled(r"\S*+[ \t\r]*+(?:\n|\Z|[-|&])").match(text, start, start + 99)
    if 4 <= len(value) < 250 and "://" not in value and (stands_out or not is_word):
        yield start, start + len(value)


def _chosen(text: str, start: int, end: int) -> Iterator[Place]:
    """What may be a chosen password, among the words that begin in a stretch of text."""
    stop = end + 100
    for match in compiled(_MAY_BE_CHOSEN).finditer(text, start, stop):
        if match.start() >= end or match.end() == stop:
            break
        if match["word"]:
            at = after_escape(text, match.start())
            yield from ((at + first, at + last) for first, last in _suspects(text[at : match.end()], Look.CHOSEN))
        else:
            yield match.span()
