"""The claims of a note: its sentences, table rows and lines of code."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from hippo.text.markdown import Block, Span, blocks

_SENTENCE_END = re.compile(r"""(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bapprox)[.!?]["')\]*_]*(?=\s)|[。！？]""")
_LABEL = re.compile(r"\n(?=[*_]*[A-Z][\w -]{0,40}[*_]*:[*_]*\s)")  # lines of `Name: value` need no full stop


@dataclass(frozen=True)
class Claim:
    note: str
    topic: str  # the note's title and the heading above, which say what the claim is about
    text: str
    block: Block
    start: int = 0
    part: str = ""  # the key of the part of the note that holds it

    @property
    def key(self) -> str:
        return digest(self.note, self.text)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]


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
                yield Claim(path, topic, words, block, start)
