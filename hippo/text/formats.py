"""A page's blocks, sections, code spans and links, whatever its markup. Line ends must be `\\n`."""

import re
from collections.abc import Iterator

from hippo.text import markdown
from hippo.text.markdown import Block, Section, Span

_CODE_SPAN = re.compile(r"(`+)((?:(?!\1).){1,300})\1", re.DOTALL)
_LINK = re.compile(
    r"\]\(\s*(?:<([^<>\n]+)>|((?:[^\s()]|\([^\s()]*\))++))(?:\s+[\"'][^\n)]*)?\)|^ {0,3}\[[^^\]\n][^\]\n]*\]: +(\S+)$",
    re.MULTILINE,
)


def blocks(path: str, text: str, start: int = 0) -> list[Block]:
    """The blocks of a file's text from an offset on, such as the end of the frontmatter."""
    return markdown.blocks(text, start)


def sections(path: str, text: str, start: int = 0) -> list[Section]:
    """The sections of a file's text from an offset on. The first is what comes before any heading."""
    return [
        Section(level, names, start + at, start + text_at, start + end, tuple((start + a, start + b) for a, b in runs))
        for level, names, at, text_at, end, runs in markdown.sections(text[start:])
    ]


def code_spans(path: str, text: str, block: Block) -> list[Span]:
    """Where a block's inline code lies, without its marks."""
    return [found.span(2) for found in _matches(_CODE_SPAN, text, block)]


def links(path: str, text: str, block: Block) -> list[Span]:
    """Where the targets of a block's links lie, as they are written."""
    code = code_spans(path, text, block)
    targets = (found.span(found.lastindex or 0) for found in _matches(_LINK, text, block))
    return [(at, to) for at, to in targets if not any(first <= at < last for first, last in code)]


def _matches(pattern: re.Pattern[str], text: str, block: Block) -> Iterator[re.Match[str]]:
    return iter(()) if block.kind == "code" else pattern.finditer(text, block.start, block.end)
