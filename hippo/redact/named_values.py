"""Reading the value that follows a telling name, such as `password`, and in what form the two are joined.

A value is judged by at most its first 256 characters, and read further only once accepted, which keeps the work linear.
"""

import re
from string import ascii_letters, digits
from typing import NamedTuple

from hippo.redact.credentials import compiled
from hippo.redact.secret_values import is_jumbled, is_random, stands_in

QUOTE = r"""\\{0,3}["'`]"""
_BARE = r"""[^\s"'`\\]"""
_ASSIGNMENT = (
    r"(?P<suffix>[\w-]{0,32}+)(?:"
    rf"(?:{QUOTE}\]?|\*\*| \[None\])?[ \t]{{0,40}}+"
    r"(?P<sign>(?:: ?&?[A-Za-z]{3,9} |[:?])?=>?(?![=~])|:(?![:\r\n-]| [|>]-?\s)(?:\*\*(?= ))?)"
    # A setter, a table's cell, a fallback in code or in a shell, a form's field, or the next line.
    r"|(?P<handed>\((?=[\"'])|[`*]{0,2} {0,40}+\| |[\"']?[)\]]? (?:\|\||\?\?|or) (?=[\"'])|:-|[\"']\)?\.(?:fill|type)\("
    r"|:(?: [|>]-?)?\r?\n(?=[ \t]*+[^\s:]++(?:\s|\Z)))"
    r"|(?P<listed>[\"']?(?:,| \{)?\s{0,40}+(?:\d{1,6}[\t→] {0,40}+)?\"?(?:value|ParameterValue|default)\"? {0,9}[:=]"
    r"|[\"'],)"
    r"|(?P<tag>\"?>)|(?P<spaced>[`*]{0,2} (?:is:? (?:now )?|was |to |as )?))[ \t]{0,40}+"
    rf"(?:[\"']?\$\{{\w{{1,64}}+:?-)?(?:(?:[bruN]|\[\]byte\(|\*\*)?(?P<quote>{QUOTE})|(?={_BARE}))"
)
_CODE = r"[(\[{&*@!-]*[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_]\w*)*(?:!?[(\[]|<[A-Za-z]+[>,|\[]|<[A-Za-z]+\Z)|[(\[{]"
_VARIABLE = (
    r"[&*]?[A-Za-z_$][A-Za-z_]*\d?(?:(?:\??\.|->|::)[A-Za-z_][A-Za-z_]*\d{0,3})+!?\Z"
    r"|[\w.]+(?:Key|Token|Secret|Password)(?:Types?)?\Z"
)
_PROSE = r"[A-Za-z]{1,15}[.,]?\s"
_JUDGED = 256


class Named(NamedTuple):
    name: str
    suffix: str  # of the name, after its telling word, in lower case
    form: str  # tag, handed, listed, said, beside, quoted, setting, line or bare
    value: str
    start: int
    quote: str
    stops: str  # what ends it, besides space
    exported: bool  # as in `NAME=a.b`, where it can be no variable


def read_named(text: str, cue: int, word_end: int) -> Named | None:
    match = compiled(_ASSIGNMENT).match(text, word_end)
    if not match:
        return None
    start, quote, head = match.end(), match["quote"], text[max(0, cue - 48) : cue]
    if match["spaced"] and not quote and "--" not in head and compiled(_PROSE).match(text, start):
        return None
    before = head.rstrip(f"{ascii_letters}{digits}_.-")
    name = head[len(before) :] + text[cue : match.end("suffix")]
    stops = "<" if match["tag"] else _stops(text, start, before)
    whole = _value(text, start, quote, stops, f"{{0,{_JUDGED}}}+")
    value = whole if quote else whole.rstrip(",;.:)]}")
    if len(value) < 4:
        return None
    after = text[start + len(value) : start + len(value) + 4]
    # In `input("Password: ")` the quote closes a string; it opens none.
    closes = value[0] in " ),;+]}" and not (is_random(value) or is_jumbled(value))
    if quote and (closes or (len(whole) < _JUDGED and after and not after.startswith(quote))):
        return None
    exported = name.isupper() and text[start - 1] == "=" and after[:1] != ","
    form = _form(match, name, before, after)
    return Named(name, match["suffix"].lower(), form, value, start, quote or "", stops, exported)


def span_of(text: str, found: Named) -> tuple[int, int] | None:
    """Where the whole value stands. Nothing if it only points at a secret: a placeholder, a call or a variable."""
    value = found.value
    if stands_in(value):
        return None
    is_code = compiled(_CODE).match(value) or (not found.exported and compiled(_VARIABLE).match(value))
    if is_code and not found.quote and not (found.form in ("setting", "line") and is_jumbled(value)):
        return None
    if len(value) > _JUDGED - 8:
        value = _value(text, found.start, found.quote, found.stops, "*+")
    return found.start, found.start + len(value)


def _form(match: re.Match[str], name: str, before: str, after: str) -> str:
    if match["tag"]:
        return "tag" if before.endswith(("<", '="')) and after.startswith("</") else "beside"
    if match["handed"]:
        return "handed"
    if match["listed"]:
        return "listed" if name.isupper() or len(match["listed"]) > 2 else "beside"
    if match["spaced"] and not name.startswith("--"):
        return "said" if match["quote"] or "_" in name or match["spaced"].strip() else "beside"
    if match["quote"]:
        return "quoted"
    tight = match["sign"] == "=" and match[0].endswith("=")
    if name.startswith("--") or (tight and (name.isupper() or before.endswith((";", "?", "&")))):
        return "setting"
    alone = after[:1] in ("", "\r", "\n") and before.rstrip(" \t0123456789→")[-1:] in ("", "\n", "-")
    return "line" if (tight and after[:1] not in (",", ")")) or (alone and match["sign"] == ":") else "bare"


def _value(text: str, start: int, quote: str | None, stops: str, limit: str) -> str:
    if quote:
        mark = quote[-1]
        char = rf"[^{mark}\\\r\n]" if len(quote) > 1 else rf"(?:[^{mark}\\\r\n]|\\.)"
    else:
        char = rf"""[^\s"'`\\{stops}]"""
    match = compiled(char + limit).match(text, start)
    return match[0] if match else ""


def _stops(text: str, start: int, before: str) -> str:
    """What ends an unquoted value besides space: the separator of a query string or a connection string."""
    if before.endswith(("?", "&")):
        return "&#"
    return ";" if before.endswith(";") or compiled(r"[^\s;]{0,256}+;[A-Za-z_ ]{2,30}=").match(text, start) else ""
