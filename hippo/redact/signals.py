"""The plain facts about a value and its surroundings that the judge weighs. Each is a short string.

`place=word` names a word that stands somewhere, and `place:meaning` what it means. A change here needs a new fit.
"""

from bisect import bisect
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from string import punctuation

from hippo.redact.key_files import is_key_file
from hippo.redact.values import Look, compiled, decoded, look_of, oddness
from hippo.redact.words import DENYING, TELLING, Name, names_in, read_name

_LENGTHS = (6, 8, 10, 12, 16, 20, 24, 28, 32, 33, 36, 37, 40, 41, 45, 64, 65, 100, 300)
_REACH = 1200  # how far above a value its header or its parent is looked for
_LINES = 12
_SORTS = {"telling": {*TELLING}, "password": {"password", "pass"}, "denying": {*DENYING}, "opaque": {"opaque"}}
# What a file's reader, grep or a diff adds to a line.
_MARGIN = r" *\d+[\t→]|(?:[\w./-]++:|[\w./-]+-)?\d+[:-](?!\d)|[+-](?=  )"
# Forms that are well known, and that a few examples would not teach.
_FORMS = {
    "public": r"AAAA[BCE]|MI[IG]|MFkw|MCow|Qm\w{44}\Z|12D3Koo|z6Mk|(?:baf|k51|age1|bc1|npub1)[a-z\d]+\Z"
    r"|0[0-9A-Z]{25}\Z|[A-Z]{2}[0-9a-f]{32}\Z|A[IRNG][DOP]A[A-Z\d]{17}\Z|c[a-z\d]{24}\Z|sha\d+-|\$\w+\$|pk[_.-]"
    r"|iVBOR|/9j/|R0lGOD|UklGR|JVBER|H4sI|UEsDB|AGFzbQ|d09GM",
    "prefixed": r"[A-Za-z]{1,12}[_-](?:[a-z]{2,8}[_-])?[A-Za-z\d]{8,}\Z",
    "keyed": r"(?:[a-z]+[_-])*?(?:[sra]k|key|api|pat|tok|token|secret|sec|live|prod)[_-]",
    "uuid": r"\w{8}(?:-\w{4}){3}-\w{12}\Z",
    "groups": r"\w{4,6}(?:[ -]\w{4,6}){2,}\Z",
    "wallet": r"0x\w{40}\Z|[1-9A-HJ-NP-Za-km-z]{43,44}\Z",
    "counted": r"(?i).*(?:abcdef|123456|(.)\1{5})",
    "code": r"[&*!]?[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_]\w*)*[(\[{<]|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+\Z",
    "path": r"[~.]*/[\w.-]+/|[A-Za-z]:\\|\w+://|.*\.[a-z]{2,4}\Z",
    "dated": r".*(?:\d{4}-\d\d-\d\d|\d\.\d+\.\d)",
    "sentence": r"(?i)(?:.* )?(?:is|are|the|an?|not?|be|to|of|for|or|and|in|if|with|must|from|your) ",
    "inflected": r"[a-z]+(?:ed|ing|ly|ent|able|ion|ive|ory|al)\Z",
}
_PIECES = {
    "digit for a letter": r"[A-Za-z][0134@$][a-z]{2}",
    "number at the end": r"[A-Za-z]\W?\d{2,4}\W?\Z",
    "mark at the end": r"[!#$*]\Z",
    "mark within": r"\w[!#$%^&*@]\w",
    "capital first": r"\A[A-Z][a-z\d]",
    "camel case": r"[a-z]{2}[A-Z][a-z]{2}",
}
_CLASSES = {"a": "[a-z]", "A": "[A-Z]", "0": "[0-9]"}
# `Otter-77!` has the outline `W-0!`.
_OUTLINE = (("[A-Z][a-z]+", "W"), ("[a-z]+", "a"), ("[A-VX-Z][A-Z]*", "A"), ("[0-9]+", "0"), ("[!@#$%^&*]", "!"))
_NO_WORD = f"{punctuation} \t│"
_SEPARATORS = (r"[|│]", r"\t", r"(?<=\S)  +", r"[,;]")
_INSERT = r"\(([^()]++)\)\s++(?i:values)\b.*\(([^()]*+)\Z"
_LEET = str.maketrans("0134@5$", "oieaass")
_is_key_file = lru_cache(maxsize=1024)(is_key_file)


def signals(text: str, start: int, end: int, call: str) -> set[str]:
    """All that is known of the value from `start` to `end`."""
    value = text[start:end]
    top = text[max(0, start - _REACH) : start]
    bottom = text[end : end + 160]
    *above, before = map(_without_margin, top.replace("\\n", "\n").replace("\\t", "\t").split("\n")[-_LINES:])
    after, _, below = bottom.replace("\\n", "\n").partition("\n")
    lines = [line for line in above if line.strip(" \t\r-=+|`{[(─│┌┬┐├┼┤")]
    found = {*_of_value(value[:400]), *_of_start(before[-120:]), *_of_rest(after[:60]), *_of_call(call[:400])}
    earlier = [name for line in lines[-5:] for name in names_in(line[-120:])][-32:]
    found.update(_of_lines_above(lines, earlier, before), _meanings("below", below[:60]))
    found.update(_of_column(above, before), _distances(earlier + names_in(before[-120:])))
    if not compiled(r"\w").search(before + after):
        found.add("alone" if top.strip() or below.strip() else "whole")
        found |= {f"alone {it}" for it in _of_call(call[:400]) if it.startswith("call ")}
    if value in call:
        found.add("in call")
    if value in top or text.find(value, end, end + _REACH) >= 0:
        found.add("repeated")
    return found


@lru_cache(maxsize=4096)
def _without_margin(line: str) -> str:
    margin = compiled(_MARGIN).match(line)
    return line[margin.end() :] if margin else line


@lru_cache(maxsize=4096)
def _meanings(place: str, text: str) -> set[str]:
    return {f"{place}:{meaning}" for name in names_in(text) for meaning in name.meanings}


@lru_cache(maxsize=4096)
def _tags(place: str, name: Name) -> list[str]:
    tags = [f"{place}={word}" for word in name.words] + [f"{place}:{meaning}" for meaning in name.meanings]
    return [*tags, f"{place} tells"] if name.meaning in TELLING else tags


def _tagged(place: str, names: list[Name]) -> set[str]:
    """The words of some names, and their meanings."""
    return {tag for name in names for tag in _tags(place, name)}


def _distances(names: list[Name]) -> Iterator[str]:
    """How many names back the nearest stands that speaks for a secret, against one, or is another long value."""
    meanings = [name.meaning for name in reversed(names)]
    for sort, wanted in _SORTS.items():
        if present := wanted.intersection(meanings):
            distance = min(map(meanings.index, present))
            yield from (f"{sort} within:{most}" for most in (1, 2, 4, 8, 16, 32) if distance < most)


def _nearest(names: list[Name]) -> str:
    """The meaning of the last name that speaks for or against a secret."""
    meanings = (name.meaning for name in reversed(names))
    return next((it for it in meanings if it in TELLING or it in DENYING), "")


@lru_cache(maxsize=1024)
def _of_value(value: str) -> set[str]:
    look = look_of(value)
    odd = 0 if look is Look.HEX else oddness(value)
    classes = "".join(letter for letter, run in _CLASSES.items() if compiled(run).search(value))
    length = bisect(_LENGTHS, len(value))
    found = {f"look:{look.name}", f"{look.name} length:{length}", f"{look.name} {classes}"}
    found |= {f"longer:{it}" for it in (8, 12, 20, 30, 60, 300) if len(value) >= it}
    found |= {f"odder:{it}" for it in (0.2, 0.3, 0.4, 0.5, 0.6) if odd >= it}
    found |= {f"holds:{mark}" for mark in compiled(r"[ -/:-@\[-`{-~]").findall(value)}
    found |= {f"form:{name}" for name, form in _FORMS.items() if compiled(form).match(value)}
    if compiled(r"[!@#%^&*]").search(value):
        found.add("holds a mark")
    if look is not Look.HEX and len(value) < 40:
        plain = compiled("[^a-z]").sub(" ", value.lower().translate(_LEET))
        found.add(f"spells words:{min(3, int(oddness(plain) * 6))} {classes}")
        found |= {f"piece:{name}" for name, piece in _PIECES.items() if compiled(piece).search(value)}
    if look >= Look.HEX:
        prefix = compiled(r"[A-Za-z]{1,12}(?=[_.-])|").findall(value)[0]
        found |= {f"starts={value[:3]}", *_tagged("prefix", [read_name(prefix)])}
        found |= {"encodes text"} if len(value) >= 16 and decoded(value) else set()
        found.add(f"words:{min(3, len(compiled(r'(?<![a-z])[A-Za-z][a-z]{3,}+(?![0-9])').findall(value)))}")
    else:
        outline = value[:60]
        for run, letter in _OUTLINE:
            outline = compiled(run).sub(letter, outline)
        found |= {f"outline:{outline[:6]}", f"ends:{outline[-2:]}", f"spaces:{min(5, value.count(' '))}"}
        found |= {f"value:{it}" for word in compiled("[A-Za-z]+").findall(value) for it in read_name(word).meanings}
    return found


@lru_cache(maxsize=1024)
def _of_rest(after: str) -> set[str]:
    """Of what follows a value on its line."""
    names = names_in(after)[:6]
    closing = compiled(r"\s+").sub(" ", after).replace("\\", "").replace("'", '"')
    found = {f"closes:{closing[:1]}", f"closing:{compiled(r'[a-zA-Z0-9]').sub('a', closing[:2])}"}
    return found | _tagged("after", names) | {f"next:{name.meaning}" for name in names[:1]}


@lru_cache(maxsize=1024)
def _of_start(before: str) -> set[str]:
    """Of what comes before a value on its line."""
    names = names_in(before)
    joint = before[len(before.rstrip(_NO_WORD)) :].replace("\\", "").replace("'", '"')
    joint = compiled(r"\s+").sub(" ", joint)
    found = {f"joint:{joint[-4:]}", "sign:" + joint.strip(' "`')[-1:], f"opens:{joint[-1:]}"}
    found |= {f"nearest:{_nearest(names)}", f"close:{_nearest(names[-3:])}", f"names:{min(4, len(names))}"}
    found |= {f"name{place}:{name.meaning}" for place, name in enumerate(reversed(names[-3:]))}
    found |= _tagged("name", names[-1:]) | _tagged("before", names[-9:-1])
    found |= {f"last={word}" for name in names[-1:] for word in name.words[-1:]}
    if flag := compiled(r"(?:\A| )([-/][A-Za-z]|--)[\w-]*[ =:]?[\"']?(?:\w+[:%,])?\Z").search(before[-40:]):
        found.add(f"flag:{flag[1]}")
    if compiled(r"[A-Z]{2}[\"']? ?[=:] ?[\"']?\Z").search(before[-8:]):
        found.add("name in capitals")
    if compiled(r"""["'][^"',]+["'], ?["']\Z|\w ?/ ?\Z""").search(before[-60:]):
        found.add("second of a pair")
    if compiled(r"://\S*\Z").search(before):
        found.add("in a URL")
    return found


def _of_lines_above(lines: list[str], earlier: list[Name], before: str) -> set[str]:
    if not lines:
        return {"first line"}
    names = names_in(lines[-1][-120:])
    found = _tagged("above", names[-8:]) | {f"near:{it}" for it in set().union(*(name.meanings for name in earlier))}
    found |= {f"above nearest:{_nearest(names)}", f"nearest above:{_nearest(earlier)}"}
    found |= {f"above last:{name.meaning}" for name in names[-1:]}
    found.add(f"above ends:{compiled('[A-Za-z0-9]').sub('a', lines[-1].rstrip()[-1:])}")
    # The parent is the nearest line that is indented less, or that opens a section or a list.
    indent = len(before) - len(before.lstrip(" \t-"))
    for line in reversed(lines):
        if len(line) - len(line.lstrip(" \t-")) < indent or (not indent and line.rstrip().endswith((":", "]"))):
            parent = names_in(line[-120:])
            found |= {f"parent:{_nearest(parent)}", *(f"parent has:{it}" for name in parent for it in name.meanings)}
            break
    return found


def _of_column(above: list[str], before: str) -> set[str]:
    """Of the cell at the top of a value's column, if it stands in a table."""
    if insert := "(" in before and compiled(_INSERT).search(" ".join([*above[-4:], before])[-400:]):
        return _of_header("".join(insert[1].split(",")[insert[2].count(",") :][:1]))
    if not above or compiled(r"[=:(] ?[\"']?\Z").search(before[-3:]):
        return set()
    separator = compiled(next((it for it in _SEPARATORS if compiled(it).search(before)), "|".join(_SEPARATORS)))
    column = len(separator.findall(before))
    header = ""
    for line in takewhile(str.strip, reversed(above)):
        cells = [] if compiled(r"\d\d|[=@(]|: ").search(line) else separator.split(line)
        if len(cells) > max(1, column) and compiled("[A-Za-z]").search(cells[column]):
            header = cells[column].strip()
    return _of_header(header)


def _of_header(header: str) -> set[str]:
    names = names_in(header) if len(header) < 40 else []
    return _tagged("header", names) | {f"column:{name.meaning}" for name in names[-1:]}


@lru_cache(maxsize=64)
def _of_call(call: str) -> set[str]:
    if not call:
        return {"no call"}
    names = names_in(call)
    found = _tagged("call", names) | {f"call nearest:{_nearest(names)}"}
    found |= {f"call has:{name.meaning}" for name in names}
    found |= {f"call last:{name.meaning}" for name in names_in(call.partition("\n")[0])[-1:]}
    if reads_key_file(call):
        found.add("call reads keys")
    return found


def reads_key_file(call: str) -> bool:
    """Whether a call names a file of keys or of an environment's values."""
    return any(map(_is_key_file, compiled(r"(?<![\w.~/-])[\w~-]*+[./][\w./-]++").findall(call)))
