"""Markdown cut into sections and blocks, each with its exact place in the text. Line ends must be `\\n`."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

Span = tuple[int, int]

ANCHOR = re.compile(
    r" ?\\?\{(?:: ?| )?#[\w.:-]+ ?\\?\}"
)  # a docs site's name for a heading, as in `## Venting {#vents}`
_KINDS = {
    **dict.fromkeys(("paragraph_open", "html_block", "definition"), "paragraph"),
    **dict.fromkeys(("fence", "code_block"), "code"),
    "heading_open": "heading",
    "tr_open": "row",
}


class Section(NamedTuple):
    """A heading and the text up to the next one, of any level."""

    level: int  # 0 for the text before any heading
    path: tuple[str, ...]  # the headings that it stands under, outermost first, and then its own
    start: int  # of the heading's line
    text_start: int
    end: int
    paragraphs: tuple[Span, ...]  # runs of lines between blank ones; a code fence stays whole

    @property
    def heading(self) -> str:
        return self.path[-1] if self.path else ""


class Block(NamedTuple):
    """Whole lines, with their indent and list marker. Each line of code is a block of its own."""

    kind: str  # paragraph, item, row, code or heading
    start: int
    end: int
    heading: str  # the nearest one above


def sections(text: str) -> list[Section]:
    """A text's sections in order. The first is always what comes before any heading, and may be empty."""
    tokens, lines = _parse(text)
    in_fence = {line for token in tokens if token.type == "fence" for line in range(*_lines_of(token))}
    headings = [(at, token) for at, token in enumerate(tokens) if token.type == "heading_open" and not token.level]
    stops = [*(_lines_of(token)[0] for _, token in headings), len(lines)]
    offsets = [*(start for start, _ in lines), len(text)]
    found = [Section(0, (), 0, 0, offsets[stops[0]], _runs(text, lines, range(stops[0]), in_fence))]
    above: dict[int, str] = {}
    for (at, token), stop in zip(headings, stops[1:], strict=True):
        level, (first, after) = int(token.tag[1]), _lines_of(token)
        above = {outer: name for outer, name in above.items() if outer < level} | {level: _name(tokens[at + 1])}
        runs = _runs(text, lines, range(after, stop), in_fence)
        found.append(Section(level, tuple(above.values()), offsets[first], lines[after - 1][1], offsets[stop], runs))
    return found


def blocks(text: str, start: int = 0) -> list[Block]:
    """The blocks from an offset on, such as the end of the frontmatter."""
    return [Block(kind, start + at, start + end, heading) for kind, at, end, heading in _blocks(text[start:])]


def without_anchors(text: str) -> str:
    """The text less the anchors in its headings."""
    if not ANCHOR.search(text):
        return text
    return "".join(
        ANCHOR.sub("", text[part.start : part.text_start]) + text[part.text_start : part.end] for part in sections(text)
    )


def fenced(text: str, language: str = "", *, shortest: int = 3) -> str:
    """The text in a code fence, longer than any run of backticks in it so that the text cannot close it."""
    fence = "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _blocks(text: str) -> Iterator[Block]:
    tokens, lines = _parse(text)
    heading = ""
    for at, token in enumerate(tokens):
        if not (kind := _KINDS.get(token.type)):
            continue
        first, after = _lines_of(token)
        if kind == "heading":
            heading = _name(tokens[at + 1])
        if kind == "code":
            if token.type == "fence":
                first += 1
            code = zip(token.content.split("\n"), lines[first:after], strict=False)
            yield from (Block(kind, *span, heading) for line, span in code if line.strip())
        else:
            opens_item = kind == "paragraph" and tokens[at - 1].type == "list_item_open"
            yield Block("item" if opens_item else kind, lines[first][0], lines[after - 1][1], heading)


def _runs(text: str, lines: list[Span], numbers: range, in_fence: set[int]) -> tuple[Span, ...]:
    runs: list[Span] = []
    parted = True
    for number in numbers:
        start, end = lines[number]
        if text[start:end].strip():
            runs.append((start if parted else runs.pop()[0], end))
            parted = False
        elif number not in in_fence:
            parted = True
    return tuple(runs)


def _lines_of(token: "Token") -> Span:
    first, after = token.map or (0, 0)
    return first, after


def _name(inline: "Token") -> str:
    return inline.content.replace("\n", " ")


@lru_cache(maxsize=2)
def _parse(text: str) -> "tuple[list[Token], list[Span]]":
    """The parser's tokens, and the offsets of each line, as tokens give only line numbers."""
    lines = text.split("\n")
    starts = accumulate((len(line) + 1 for line in lines), initial=0)
    # Text copied from a web page has no-break spaces after its marks, and a stray CR must not count as a line.
    tokens = _parser().parse(text.replace("\xa0", " ").replace("\r", " "))
    return tokens, [(start, start + len(line)) for start, line in zip(starts, lines, strict=False)]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"inline_definitions": True}).enable("table").disable(["inline", "text_join"])
