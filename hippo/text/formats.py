"""A page's blocks, sections, code spans and links, whatever its markup. Line ends must be `\\n`.

Each other markup is rewritten as Markdown, line for line. That is what hippo ranks and serves, and the line numbers
lead back to the file's own text, which is what it checks and edits.
"""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate

from hippo.system.light import late_pattern
from hippo.text import markdown
from hippo.text.markdown import Block, Section, Span

RST = ".rst"
MDX = ".mdx"
PAGE_SUFFIXES = (".md", ".mdc", ".markdown", MDX, RST)  # in any letter case

_CODE_SPAN = late_pattern(r"(`+)((?:(?!\1).){1,300})\1", re.DOTALL)
_LINK = late_pattern(
    r"\]\(\s*(?:<([^<>\n]+)>|((?:[^\s()]|\([^\s()]*\))++))(?:\s+[\"'][^\n)]*)?\)|^ {0,3}\[[^^\]\n][^\]\n]*\]: +(\S+)$",
    re.MULTILINE,
)


def is_page(path: str) -> bool:
    """Whether a file's name says that it is in a markup that hippo reads."""
    return path.lower().endswith(PAGE_SUFFIXES)


def markup_of(path: str) -> str:
    """`RST`, `MDX`, or "" for Markdown."""
    return next((suffix for suffix in (RST, MDX) if path.lower().endswith(suffix)), "")


@lru_cache(maxsize=2)
def as_markdown(path: str, body: str) -> str:
    """A file's text after its frontmatter, as Markdown with each line where it was."""
    if markup_of(path) == RST:
        from hippo.text import rst  # imported late, as docutils is slow to load

        return rst.as_markdown(body)
    if markup_of(path) == MDX:
        from hippo.text import mdx

        return mdx.as_markdown(body)
    return body


def faults(path: str, body: str) -> int:
    """A count that rises if an edit would upset the page's own build. Any text is valid Markdown."""
    if not markup_of(path):
        return 0
    from hippo.text import mdx, rst

    return rst.faults(body) if markup_of(path) == RST else mdx.faults(body)


def comment(path: str, words: str) -> str:
    """Words as a comment to end a line with. reStructuredText has no such comment, so there it is empty."""
    if markup_of(path) == MDX:
        return f"{{/* {words.replace('*/', '')} */}}"
    return "" if markup_of(path) == RST else f"<!-- {words.replace('-->', '')} -->"


def blocks(path: str, text: str, start: int = 0) -> list[Block]:
    """The blocks of a file's text from an offset on, such as the end of the frontmatter."""
    shown, place = _with_places(path, text, start)
    return [Block(kind, place(at), place(end), heading) for kind, at, end, heading in markdown.blocks(shown)]


def sections(path: str, text: str, start: int = 0) -> list[Section]:
    """The sections of a file's text from an offset on. The first is what comes before any heading."""
    shown, place = _with_places(path, text, start)
    found = []
    for level, names, at, text_at, end, runs in markdown.sections(shown):
        paragraphs = tuple((place(first), place(last)) for first, last in runs)
        stop = len(text) if end == len(shown) else place(end)
        found.append(Section(level, names, place(at), place(text_at), stop, paragraphs))
    return found


def code_spans(path: str, text: str, block: Block) -> list[Span]:
    """Where a block's inline code lies, without its marks."""
    if block.kind == "code":
        return []
    if markup_of(path) == RST:
        from hippo.text import rst

        return list(rst.code_spans(text, block.start, block.end))
    return [found.span(2) for found in _CODE_SPAN.finditer(text, block.start, block.end)]


def links(path: str, text: str, block: Block) -> list[Span]:
    """Where the targets of a block's links lie, as they are written."""
    if block.kind == "code":
        return []
    if markup_of(path) == RST:
        from hippo.text import rst

        return list(rst.links(text, block.start, block.end))
    code = code_spans(path, text, block)
    targets = (found.span(found.lastindex or 0) for found in _LINK.finditer(text, block.start, block.end))
    return [(at, to) for at, to in targets if not any(first <= at < last for first, last in code)]


def _with_places(path: str, text: str, start: int) -> tuple[str, Callable[[int], int]]:
    """The body as Markdown, and a function from the start or end of a line in that to the same in the file's text."""
    shown = as_markdown(path, text[start:])
    if not markup_of(path):
        return shown, lambda at: start + at
    shown_starts = _line_starts(shown, 0)
    starts = _line_starts(text[start:], start)

    def place(at: int) -> int:
        line = bisect_right(shown_starts, at) - 1
        if line >= len(starts) - 1:
            return len(text)
        return starts[line] if at == shown_starts[line] else starts[line + 1] - 1

    return shown, place


def _line_starts(text: str, first: int) -> list[int]:
    return list(accumulate((len(line) + 1 for line in text.split("\n")), initial=first))
