"""MDX as Markdown, line for line: without its imports, exports, comments and tags, but with the text inside them."""

import re
from collections.abc import Iterator
from textwrap import dedent

_MAX_MARKUP_CHARS = 50_000  # a tag or an expression that is still open after this many is taken for text
_START = re.compile(
    r"^[ \t>]*+(?:(?:[-*+]|\d+[.)]) +)?(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+)(?P<language>.*)"
    r"|(?P<text>\\.|(?P<ticks>`++)(?:(?:(?!\n[ \t]*(?:\n|```))[\s\S]){1,500}?(?<!`)(?P=ticks)(?!`))?|\]\(<[^<>\n]*+>)"
    r"|(?P<script>^(?:import (?=[{*'\"]|[\w$]+(?:,| from ))"
    r"|export (?=[{*]|(?:const|let|var|default|function|async|class) )))"
    r"|(?P<tag></?(?:[A-Za-z][\w.-]*+(?=[\s>/])|(?=>)))"
    r"|(?P<expression>^[ \t]*+\{|(?<=>)\{|\{(?=\s?/\*|#[\w-]+\}))",
    re.MULTILINE,
)
_SCRIPT_TOKEN = re.compile(
    r"""[(\[{}\])]|\n[ \t]*\n|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"|(?<!\w)'(?:\\.|[^'\\\n])*+'|`(?:\\.|[^`\\])*+`""",
    re.DOTALL,
)
_ATTRIBUTES = re.compile(r"""(?:[\w\s:.=/-]++|"[^"]*+"|'[^']*+')*+""")
_CAPTION = re.compile(r"""\s(?:title|label|name|path|caption|description)=(?:"([^"\n]*)"|'([^'\n]*)')""")
_STRING = re.compile(r"""\s*\{\s*(["'`])(.*)\1\s*\}""", re.DOTALL)
_CODE = re.compile(r"```.*?```|`[^`\n]*`|\\.", re.DOTALL)
# Private marks in the text between the two passes.
_AFTER_MARKUP = "\x01"
_IN_CODE = "\x02"


def as_markdown(text: str) -> str:
    """The text as Markdown, with each line where it was. A line of markup alone is left empty."""
    marked = "".join(_without_markup(text.replace(_AFTER_MARKUP, " ").replace(_IN_CODE, " ")))
    return "\n".join(_unindented(marked.split("\n")))


def faults(text: str) -> int:
    """How many `<` and braces stand outside code, where MDX takes them for JSX and may refuse the page."""
    return len(re.findall(r"[{}]|<\S", _CODE.sub("", text)))


def _without_markup(text: str) -> Iterator[str]:
    """Yield the pieces of the text that a reader sees, with all of its line ends."""
    at = 0
    while found := _START.search(text, at):
        yield text[at : found.start()]
        is_markup = False
        if fence := found["fence"]:
            closing = re.compile(rf"^[ \t>]*+{fence}{fence[0]}*+[ \t]*$", re.MULTILINE).search(text, found.end())
            at = closing.end() if closing else len(text)
            if closing and found["language"].strip() == "mdx-code-block":  # Docusaurus runs what is in it
                yield from _without_markup(text[found.end() : closing.start()])
            else:
                yield text[found.start() : at].replace("\n", f"\n{_IN_CODE}")
            continue
        if found["text"]:
            at = found.end()
        elif found["tag"]:
            at, is_markup = _end_of_tag(text, found.end())
        else:
            at, is_markup = _end_of_script(text, found.start(), whole_block=bool(found["script"]))
        at = max(at, found.end())
        written = text[found.start() : at]
        yield _in_place_of(written, found) if is_markup else written
    yield text[at:]


def _in_place_of(markup: str, found: re.Match[str]) -> str:
    """What a reader sees of a piece of markup: a component's caption, or the string that an expression is."""
    seen = ""
    if found["tag"] and markup[1].isupper():
        captions = _CAPTION.findall(re.sub(r"\{[^}]*+", "", markup))  # not those of a component that it is handed
        seen = "".join(f"{double or single}: " for double, single in captions)
    elif found["tag"] in ("<br", "</td", "</th", "</li", "</p"):
        seen = " "
    elif found["expression"] and (string := _STRING.fullmatch(markup)):
        seen = dedent(string[2])
        seen = re.sub(r"(?m)^(?= *(?:#|```))", r"\\", seen)  # it is often code, whose comments are no headings
    return _AFTER_MARKUP + seen + f"\n{_AFTER_MARKUP}" * (markup.count("\n") - seen.count("\n"))


def _end_of_tag(text: str, at: int) -> tuple[int, bool]:
    """Where a tag's attributes end, and whether the tag closes there."""
    limit = at + _MAX_MARKUP_CHARS
    while attributes := _ATTRIBUTES.match(text, at, limit):
        at = attributes.end()
        if not text.startswith("{", at):
            break
        at, closed = _end_of_script(text, at, whole_block=False)
        if not closed or at >= limit:
            break
    return (at + 1, True) if text.startswith(">", at) else (at, False)


def _end_of_script(text: str, start: int, *, whole_block: bool) -> tuple[int, bool]:
    """Where JavaScript ends, and whether it does: as its brace closes, or at an empty line outside all brackets."""
    depth = 0
    limit = min(start + _MAX_MARKUP_CHARS, len(text))
    for token in _SCRIPT_TOKEN.finditer(text, start, limit):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth <= 0 and whole_block and token[0][0] == "\n":
            return token.start(), True
        if depth <= 0 and not whole_block:
            return token.end(), True
    return limit, whole_block and depth <= 0 and limit == len(text)


def _unindented(lines: list[str]) -> Iterator[str]:
    """Yield the lines less the indent that they have inside a component, which Markdown would take for code."""
    margin = 0
    for line in lines:
        plain = line.replace(_AFTER_MARKUP, "").replace(_IN_CODE, "").rstrip()
        indent = len(plain) - len(plain.lstrip())
        if line.lstrip().startswith(_AFTER_MARKUP):
            yield plain.strip()
            margin = _MAX_MARKUP_CHARS
            continue
        if plain and not line.startswith(_IN_CODE):
            margin = min(margin, indent)
        yield plain[min(margin, indent) :]
