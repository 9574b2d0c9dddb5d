"""A note as blocks (paragraphs, list items, table rows, lines of code) and as the claims inside them."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

Span = tuple[int, int]

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_KINDS = (
    ("rule", re.compile(r"[\s|:=*_>-]*$")),  # blank lines too
    ("heading", re.compile(r" {0,3}#{1,6}\s")),
    ("row", re.compile(r"\s*\|")),
    ("item", re.compile(r"[\s>]*(?:[-*+]|\d{1,9}[.)])\s")),
)
_SENTENCE_END = re.compile(r"""(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bapprox)[.!?]["')\]*_]*(?=\s)|[。！？]""")
_LABEL = re.compile(r"\n(?=[*_]*[A-Z][\w -]{0,40}[*_]*:[*_]*\s)")  # lines of `Name: value` need no full stop


class Block(NamedTuple):
    kind: str  # paragraph, item, row, code or heading
    start: int
    end: int
    heading: str


@dataclass(frozen=True)
class Claim:
    note: str
    topic: str  # the note's title and the heading above, which say what the claim is about
    text: str
    block: Block

    @property
    def key(self) -> str:
        return digest(self.note, self.text)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]


def blocks(text: str, start: int = 0) -> list[Block]:
    found: list[Block] = []
    fence = heading = ""
    in_table = False
    for line in text[start:].split("\n"):
        end = start + len(line)
        marker = _FENCE.match(line)
        kind = next((kind for kind, pattern in _KINDS if pattern.match(line)), "paragraph")
        in_table = "|" in line and (in_table or kind == "rule")
        if marker and marker[1].startswith(fence):
            fence, kind = "" if fence else marker[1], "rule"
        elif fence:
            kind = "code" if line.strip() else "rule"
        elif in_table and kind == "paragraph":
            kind = "row"
        if kind == "heading":
            heading = line.strip("# \t")
        if kind == "paragraph" and found and found[-1].end == start - 1 and found[-1].kind in ("paragraph", "item"):
            found[-1] = found[-1]._replace(end=end)
        elif kind != "rule":
            found.append(Block(kind, start, end, heading))
        start = end + 1
    return found


def sentences(text: str, start: int, end: int) -> Iterator[Span]:
    """The sentences of a stretch of prose, without the space around them."""
    cuts = {found.end() for pattern in (_SENTENCE_END, _LABEL) for found in pattern.finditer(text, start, end)}
    for cut in sorted({*cuts, end}):
        part = text[start:cut]
        if cut < end and not any(map(str.isalpha, part)):  # the number of a list item
            continue
        if part.strip():
            yield cut - len(part.lstrip()), start + len(part.rstrip())
        start = cut


def claim_spans(text: str, block: Block) -> list[Span]:
    if block.kind in ("paragraph", "item"):
        return list(sentences(text, block.start, block.end))
    return [(block.start, block.end)]


def claims_of(path: str, title: str, text: str, body_start: int) -> Iterator[Claim]:
    for block in blocks(text, body_start):
        topic = title if block.heading in ("", title) else f"{title}, {block.heading}"
        for start, end in claim_spans(text, block):
            words = " ".join(text[start:end].split())
            if any(map(str.isalpha, words)) and (block.kind != "heading" or re.search(r"[\d`]", words)):
                yield Claim(path, topic, words, block)
