"""The claims of a note: its sentences, table rows and lines of code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hippo.text.digests import digest
from hippo.text.formats import blocks
from hippo.text.markdown import Block, Span
from hippo.text.spans import sentences

# A paragraph of MDX with its component's tags on the same lines. They are no part of what it says.
_IN_COMPONENT = re.compile(r"\s*<([A-Z][\w.]*+)[^<>]*+>\s*+(\S.*)</\1>\s*", re.DOTALL)


@dataclass(frozen=True)
class Claim:
    """One statement of a note, which can be true or stale by itself."""

    note: str
    topic: str  # the note's title and the heading above, which say what the claim is about
    text: str
    block: Block
    start: int = 0
    section: str = ""  # in a dream, the key of the section that holds it

    @property
    def key(self) -> str:
        return digest(self.note, self.text)


def claim_spans(text: str, block: Block) -> list[Span]:
    """Where a block's claims lie: each sentence of prose, or else the whole block."""
    if block.kind in ("paragraph", "item"):
        inside = _IN_COMPONENT.fullmatch(text, block.start, block.end)
        return list(sentences(text, *(inside.span(2) if inside else (block.start, block.end))))
    return [(block.start, block.end)]


def claims_of(path: str, title: str, text: str, body_start: int) -> Iterator[Claim]:
    """Yield a note's claims. A heading is one only if it holds a number or code."""
    for block in blocks(path, text, body_start):
        topic = title if block.heading in ("", title) else f"{title}, {block.heading}"
        for start, end in claim_spans(text, block):
            words = " ".join(text[start:end].split())
            if any(map(str.isalpha, words)) and (block.kind != "heading" or re.search(r"[\d`]", words)):
                yield Claim(path, topic, words, block, start)
