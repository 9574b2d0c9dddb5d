"""Finding the value that a telling name, such as `DB_PASSWORD` or `apiKey`, is joined to on its line.

A value is judged by at most its first 256 characters, and read further only once accepted, which keeps the work linear.
"""

import re

from hippo.redact.layouts import sort_of_column
from hippo.redact.names import KINDS, Sort, sort_before, sort_of
from hippo.redact.values import Look, Span, compiled, is_no_status, look_of, oddness

QUOTE = r"""\\{0,3}["'`]"""
_JOINT = (
    rf"(?:(?:{QUOTE}\]?|\*\*| \[None\]| \([\w ]{{1,30}}+\))?[ \t]{{0,40}}+"
    r"(?P<sign>(?:: ?&?[A-Za-z]{3,9} |[:?]|\|\|)?=>?(?![=~])|<-|:(?![:\r\n-]| [|>]-?\s)(?:\*\*(?= ))?)"
    # A setter, a table's cell, a fallback in code or in a shell, a form's field, a list's next item, or the next line.
    r"|\((?=[\"'])|[`*]{0,2} {0,40}+[|│] (?= *+\S++ *+(?:[|│\n]|\Z))"
    r"|[\"']?[)\]]? (?:\|\||\?\?|or) (?=[\"'])|:-|[\"']\)?\.(?:fill|type|send_?[kK]eys)\("
    rf"|{QUOTE},\s{{0,40}}+(?={QUOTE})|,(?! )|[\"']?\r?\n[ \t]{{0,40}}+- "
    r"|:(?: [|>]-?)?\r?\n(?=[ \t]{0,40}+[^\s:]{1,999}+(?:\s|\Z))"
    r"|(?P<tag>\"?(?: \w{1,20}=\"[^\"]{0,99}+\")?>(?:<!\[CDATA\[)?)"
    r"|(?P<said>[`*]{0,2}(?: (?:for|of|on|in|to)(?: [\w.@'`-]{1,40}+){1,4}?)?"
    r"(?::| (?:is:?(?: now| set to)?|was(?: set to| reset to)?|to|as|-+>|→|ist|es|est)) )|[`*]{0,2}[ \t])[ \t]{0,40}+"
    # What may stand between the joint and the value: a shell's fallback, a conversion, a quote, a header's scheme.
    r"(?:[\"']?\$\{\w{1,64}+:?-)?"
    rf"(?:(?:[bruN@]|\[\]byte\(|[\w.:]{{1,30}}+\((?=[\"'][^\"']{{0,20}}\d)|\*\*)?(?P<quote>{QUOTE}))?"
    r"""(?P<scheme>(?i:bearer|basic|token) (?=[\w+/-]{8})|[A-Z][\w-]{2,14}+ (?=[\w+/-]{24}))?"""
    r"""(?=[^\s"'`\\]{4}|(?<=["'`])\S)"""
)
_CODE = (
    r"[(\[{&*@!-]*[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_]\w*)*(?:!?[(\[{]|<[A-Za-z]+\d*(?:[<>,|\[]|\Z))|[(\[{]"
    r"|[&*]?[A-Za-z_$][A-Za-z_]*\d?(?:(?:\??\.|->|::)[A-Za-z_]\w*)+!?\Z|[\w.]+(?:Key|Token|Secret|Password)(?:Types?)?\Z"
)
_VARIABLE = (
    r"(?=.*(?:_|(?i:pass|token|secret|key)))[A-Za-z_]+\d?\Z|[a-z]+\d+(?:[A-Z][a-z]+)+\Z|[a-z]+[A-Z]\D*\Z|[A-Z][a-z]+!\Z"
)
_NO_PASSWORD = r"[A-Za-z-]+[!#]\Z|[A-Za-z]+-\d+\Z|\d+-[a-z]+\Z|[A-Za-z-]+\Z|.*\(|.*[a-z]:\d+"  # in a sentence
# Words that make several words a sentence or a command, and so no passphrase.
_SENTENCE = (
    r"(?i)\b(?:pass\w*|secrets?|tokens?|keys?|is|are|the|an?|not?|be|to|of|for|or|and|in|if|with|must|from|your|use[dr]?"
    r"|required|optional|invalid|string|str|psql|mysql|npm|npx|pnpm|yarn|make|docker|go|node|python3?|cargo|run)\b|[%{$]"
)
_PHRASE = r"""[\w!@#%^&*'-]{1,32}+(?: [^\W_](?:[^\W_]|[!@#%^&*'-]){0,31}+){1,23}+(?=[ \t]*(?:\r?\n|\Z| #|\\n|["<]))"""
# The least that a value must look like. A firm one is quoted, in a tag or in a setting, where it can be no variable.
_LEAST = {
    Sort.PASSWORD: {"firm": Look.WORD, "line": Look.WORD, "bare": Look.CHOSEN, "loose": Look.CHOSEN},
    Sort.SECRET: {"firm": Look.WORD, "line": Look.CHOSEN, "bare": Look.CHOSEN, "loose": Look.HEX},
    Sort.TOKEN: {"firm": Look.CHOSEN, "line": Look.CHOSEN, "bare": Look.HEX, "loose": Look.HEX},
    Sort.KEY: {"firm": Look.HEX, "line": Look.HEX, "bare": Look.HEX, "loose": Look.HEX},
}
_TYPE = r"(?:[A-Z][A-Za-z]*\d{1,5}(?:[A-Z][a-z]+)+|u?int\d+|bytes\d+|[a-z]+[A-Z][A-Za-z]*\d\d?)(?:[;)]|,?\n| [=|])"
_MAY_BE_A_KEY = r"[^\s(]{0,40}?\d|[\w+/!%*^-]{12}(?![a-z]*[.(])"
_JUDGED = 256


def named_value(text: str, name: str, end: int, sort: Sort) -> Span | None:
    """The secret that follows a name, which ends at `end`."""
    joint = compiled(_JOINT).match(text, end)
    if not joint or (sort < Sort.SECRET and not compiled(_MAY_BE_A_KEY).match(text, joint.end())):
        return None
    start = joint.end()
    # `pass` and `pwd` are also a verb, a test's result and a folder.
    short = compiled(r"(?i).*(?:pass(?:value)?|pwd|pin)|sensitive").fullmatch(name)
    if short and not (joint["sign"] or joint["tag"] or compiled(r"-|[A-Z]+_|[a-z]+pass\Z").match(name)):
        return None
    before = text[max(0, end - len(name) - 48) : end - len(name)]
    if compiled(r"arn:\S*\Z|\{\{[^}]*\Z").search(before):
        return None
    value = _read(text, joint, before, _JUDGED)
    after = text[start + len(value) : start + len(value) + 4]
    # In `input("Password: ")` the quote closes a string; it opens none.
    unquoted = joint["quote"] and len(value) < _JUDGED - 8 and after and not after.startswith(joint["quote"])
    if len(value) < 4 or unquoted:
        return None
    form = _form(joint, name, before, after)
    kind = "authorization" if joint["scheme"] or name.lower().endswith(("authorization", "bearer")) else KINDS[sort]
    if sort >= Sort.SECRET and (form in ("firm", "line") or joint["sign"] or joint["said"]) and not joint["quote"]:
        phrase = compiled(_PHRASE).match(text, start)
        if phrase and is_phrase(phrase[0], bool(joint["sign"]) and _opens_line(before)):
            return start, phrase.end(), kind, False
    look = look_of(value)
    if short and not joint["quote"] and form != "firm" and look is Look.WORD:
        return None
    if name == "PASS" and joint["sign"] == ":" and look < Look.HEX:
        return None
    if short and (value.isdigit() if "pass" in name.lower() else look is Look.WORD and name == "sensitive"):
        return None
    if look is Look.WORD and (sort_of(value) is Sort.PASSWORD or not value.isascii()):  # a label's translation
        return None
    ends = (" is" in joint[0] and after[:1] in ".,\n") or (joint["quote"] and after[1:2] == ")")
    if sort is Sort.PASSWORD and look is Look.WORD and ends and is_no_status(value):
        return start, start + len(value), kind, False
    if look < _LEAST[sort][form] or _is_harmless(value, look, name, sort, form, joint):
        return None
    if form == "loose" and look is Look.HEX and Sort.PUBLIC in (sort_before(text, start), sort_of_column(text, start)):
        return None
    if form == "bare" and compiled(_TYPE).match(text, start):
        return None
    if len(value) > _JUDGED - 8:
        value = _read(text, joint, before, len(text))
    # What a bare `token` is given, or a sentence says, may be a commit's hash or an id.
    firmly = form != "loose" and sort > Sort.KEY and name.lower() != "token"
    may_be_variable = form in ("bare", "loose") and not joint["quote"] and len(value) < 20
    return (
        start,
        start + len(value),
        kind,
        (look is Look.RANDOM and not may_be_variable) or (look is Look.HEX and firmly),
    )


def is_phrase(words: str, alone: bool) -> bool:
    """An app password's four groups and a wallet's twelve words count anywhere, and others on a line of their own."""
    if compiled(r"(?!.*\b(?:the|and|for)\b)[a-z]{3,8}(?: [a-z]{3,8}){11,}\Z").match(words):
        return True
    several = words.count(" ") >= 2 or compiled(r"[A-Za-z]+ \S*[\d!]").match(words)
    fits = compiled(r"\w{4}(?: \w{4}){3,}\Z").match(words) or (alone and several)
    return bool(fits) and not compiled(_SENTENCE).search(words)


def _is_harmless(value: str, look: Look, name: str, sort: Sort, form: str, joint: re.Match[str]) -> bool:
    """Whether a value that looks enough like a secret is code, a message or an id all the same."""
    quoted = joint["quote"]
    if look is Look.RANDOM:
        code = compiled(r"[A-Z\d-]+\(|[a-z]{3,}\d?[a-z]*(?:[A-Z][a-z]{2,})+\Z").match(value)
        return (
            not quoted
            and form in ("bare", "loose")
            and bool(code or (oddness(value) < 0.6 and compiled(_CODE).match(value)))
        )
    if look is Look.HEX:
        if joint[0] == ":" and value.count("-") == 4:  # a cache's key
            return True
        if sort is Sort.KEY and name.lower() in ("key", "keys"):  # as of any mapping
            return len(value) not in (32, 48, 64) or joint["sign"] == ":"
        vague = value.count("-") > 1 or not compiled("(?i)key|secret|token|pass|cred|sess").search(name)
        return sort is Sort.KEY and vague and not name.isupper()
    if " " in value:
        if (name.isupper() or "phrase" in name) and compiled(
            r"(?!.*(?:pass|secret|your))[a-z]+(?: [a-z]+){3,}\Z"
        ).match(value):
            return False
        return bool(compiled(_SENTENCE).search(value) or compiled(r"[ ),;+]|[A-Z]\D*\Z").match(value))
    setting = form == "firm" and not quoted
    if quoted in (None, "`") and compiled(_CODE).match(value) and not (setting and name.isupper() and "(" not in value):
        return True
    if sort is Sort.TOKEN:
        return len(value) < 8 or not compiled(r"(?:\D*\d){3}" if form == "line" else r".*\d").match(value)
    if form == "firm":
        return setting and bool(compiled(r"-|[A-Z_]+\Z").match(value))
    if look is Look.WORD:
        return not compiled(r"(?!.*pass)[a-z]+\d?\Z").match(value)
    return bool(compiled(_NO_PASSWORD if form == "loose" and not quoted else _VARIABLE).match(value))


def _form(joint: re.Match[str], name: str, before: str, after: str) -> str:
    """How firmly a value is joined to its name: firm, on a line of their own, bare in code, or loose in a sentence."""
    if joint["tag"]:
        return "firm" if after.startswith(("</", "]]")) else "loose"
    if joint["quote"] in ("'", '"') and " is" in (joint["said"] or ""):
        return "firm"
    if not (joint["sign"] or (name.startswith("--") and joint[0][0] == " " and not joint["said"])):
        return "loose"
    tight = joint[0] == "="
    if joint["quote"] or joint["scheme"] or name[0] == "-" or (tight and (name.isupper() or before[-1:] in ";?&")):
        return "firm"
    # An indented `password = word` is code, where the word is a variable.
    alone = after[:1] in "\r\n" and (_opens_line(before) if joint["sign"] == ":" else before[-1:] in "\n")
    return "line" if alone or (tight and after[:1] not in (",", ")")) else "bare"


def _opens_line(before: str) -> bool:
    """Whether a name begins its line, but for what a diff, `grep -n` or a file's reader puts there."""
    return bool(compiled(r"(?:\A|\n|:\d+:)[\s\d→+#-]*+(?:export )?\Z").search(before))


def _read(text: str, joint: re.Match[str], before: str, most: int) -> str:
    """The value: up to its closing quote, or else to a space or the separator of a query or a connection string."""
    start = joint.end()
    if quote := joint["quote"]:
        char = rf"[^{quote[-1]}\\\r\n]" if len(quote) > 1 else rf"(?:[^{quote}\\\r\n]|\\.)"
    else:
        listed = before.endswith(";") or compiled(r"[^\s;]{0,256}+;[A-Za-z_ ]{2,30}=").match(text, start)
        stops = r"<\]" if joint["tag"] else "&#" if before.endswith(("?", "&")) else ";" if listed else ""
        char = rf"""(?:(?!&[a-z_]{{2,30}}=|,[\w.]{{2,30}}=)[^\s"'`\\{stops}{"," * (joint[0] == ",")}])"""
    value = compiled(char + "*+").match(text, start, start + most)
    assert value
    return value[0] if quote else value[0].removesuffix("**").rstrip(",;.:)]}")
