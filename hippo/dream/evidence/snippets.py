"""The checkout as a prompt shows it (stretches of files, listings, hunks), and choosing which of it to show."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from math import sqrt
from typing import NamedTuple

from hippo.checkout.past import Hunk
from hippo.checkout.source import in_comment
from hippo.checkout.tracked import Checkout
from hippo.llm.prompts import count_tokens
from hippo.notes.claims import Claim
from hippo.text.digests import digest

FILE, FOLDER, HISTORY, FACT = "File", "Folder", "History of", "Found by searching the checkout"
STRETCH_LINES = 14
OUTLINE = "outline"
HEAD_CHARS = 60
HUNK_LINES = 6  # of each sign
LINE_CHARS = 220
LISTED = 40  # names in a folder
FEW = 5  # a longer listing gives its count
_LABEL_TOKENS = 15
_NO_LAST_LINE = -2  # an outline skips lines, so no stretch goes on from it
_OPENS_BLOCK = re.compile(r"[^\s)}\]]")
_IMPORTS = re.compile(r"(?:import|package|use|using|require)\s[^=]*$|from \S+ import ")
_HAS_MEMBERS = re.compile(r"\b(?:class|struct|interface|enum|trait|impl|type)\b")
_ONLY_MARKS = re.compile(r"[\s)}\];,/*#=-]*")


class Snippet(NamedTuple):
    kind: str
    path: str
    text: str
    line: int = 0  # the first, from 1
    last: int = 0
    about: str = ""  # the commit of a hunk, or the definition that a stretch lies in

    @property
    def tokens(self) -> int:
        return count_tokens(self.text) + count_tokens(self.about) + _LABEL_TOKENS

    @property
    def key(self) -> str:
        """It stays the same when the lines above move."""
        return digest(self.path, self.text)[:10]


def compact(lines: list[str]) -> str:
    """Without blank lines and runs of spaces, and with one space for each level of indent: each would be a token."""
    kept = [line.expandtabs(4) for line in lines if not _ONLY_MARKS.fullmatch(line) or line.strip() == "}"]
    indents = sorted({len(line) - len(line.lstrip()) for line in kept})
    shown = (" " * indents.index(len(line) - len(line.lstrip())) + " ".join(line.split()) for line in kept)
    return "\n".join(line if len(line) <= LINE_CHARS else f"{line[:LINE_CHARS]}…" for line in shown)


def stretches(path: str, text: str) -> Iterator[Snippet]:
    """A file cut at its top-level definitions, and within long ones at blank lines."""
    lines = text.split("\n")
    for first, last in _blocks(lines):
        head = next((line for line in lines[first:last] if line[:1].isalpha()), "")
        about, cuts = " ".join(head.split())[:HEAD_CHARS], list(_cuts(lines, first, last))
        if all(_IMPORTS.match(line) for line in lines[first:last] if line[:1].isalpha()) and head:
            continue
        if len(cuts) > 1 and _HAS_MEMBERS.search(head):
            yield Snippet(FILE, path, compact(_members(lines[first:last])), first + 1, _NO_LAST_LINE, OUTLINE)
        for start, end in cuts:
            if shown := compact(lines[start:end]):
                yield Snippet(FILE, path, shown, start + 1, end, "" if about in shown else about)


def _members(block: list[str]) -> list[str]:
    """A long type's head, and the first line of each member, without comments."""
    code = [line.expandtabs(4) for line in block if re.search(r"\w", line) and not in_comment(line.lstrip()[:3])]
    indents = sorted({len(line) - len(line.lstrip()) for line in code})[:2]
    return [line for line in code if len(line) - len(line.lstrip()) in indents][:LISTED]


def _blocks(lines: list[str]) -> Iterator[tuple[int, int]]:
    start = 0
    for at in range(1, len(lines)):
        if not lines[at - 1].strip() and _OPENS_BLOCK.match(lines[at]):
            yield start, at
            start = at
    yield start, len(lines)


def _cuts(lines: list[str], start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > STRETCH_LINES + 3:
        reach = range(start + STRETCH_LINES + 1, start + STRETCH_LINES // 3, -1)
        stop = next((at for at in reach if not lines[at - 1].strip()), start + STRETCH_LINES)
        yield start, stop
        start = stop
    yield start, end


def around(path: str, text: str, first: int, last: int, margin: int) -> Snippet:
    """Some lines of a file, counted from 1, with a margin on each side."""
    lines = text.split("\n")
    start, end = max(first - 1 - margin, 0), min(last + margin, len(lines))
    return Snippet(FILE, path, compact(lines[start:end]), start + 1, end)


def listing(checkout: Checkout, folder: str) -> Snippet:
    names = sorted(checkout.children[folder], key=lambda name: ("test" in name.lower() and "/" not in name, name))
    count = f" ({len(names)} in all)" if len(names) > FEW else ""
    more = " …" if len(names) > LISTED else ""
    return Snippet(FOLDER, f"{folder or '.'}/", " ".join(names[:LISTED]) + more + count)


def hunk_about(words: str, hunk: Hunk, redact: Callable[[str], str]) -> Snippet:
    at = next((at for at, line in enumerate(hunk.removed) if words in line), 0)
    return hunk_at(hunk, max(at - 2, 0), redact)


def hunk_at(hunk: Hunk, start: int, redact: Callable[[str], str]) -> Snippet:
    """The commit's subject, some of the removed lines, and those that were added in their place."""
    removed, added = (redact("\n".join(lines)).split("\n") for lines in (hunk.removed, hunk.added))
    added_start = start if len(added) >= start + HUNK_LINES // 2 else 0
    sides = (("-", removed[start : start + HUNK_LINES]), ("+", added[added_start : added_start + HUNK_LINES]))
    shown = [sign + line for sign, texts in sides for line in compact(texts).split("\n") if line]
    subject = [f"[{redact(hunk.commit.subject)[:LINE_CHARS]}]"] if hunk.commit.subject else []
    return Snippet(HISTORY, hunk.path, "\n".join([*subject, *shown]), about=str(hunk.commit))


REPEAT = 0.5  # what a claim's next piece of evidence is worth, against the one before
SURE = 2.0  # what is worth this much is wanted whatever else is shown
CodeCandidate = tuple[Snippet, float]  # a perfect match by words is worth 1


class CodeCandidates:
    """All the code that could be shown beside one section, with its worth to each claim."""

    def __init__(self) -> None:
        self.worth: dict[Snippet, dict[Claim, float]] = defaultdict(dict)

    def add(self, claim: Claim, snippet: Snippet, worth: float) -> None:
        known = self.worth[snippet].get(claim, 0.0)
        self.worth[snippet][claim] = max(known, worth) + min(known, worth) / 2

    def ranked(self, tokens: float) -> list[CodeCandidate]:
        """As many as fit, each with its worth for its size, given that those before it serve some claims already."""
        need: dict[Claim, float] = defaultdict(lambda: 1.0)
        left, chosen = {snippet: snippet.tokens for snippet in self.worth}, []

        def gain(snippet: Snippet) -> float:
            served = [worth if worth >= SURE else worth * need[claim] for claim, worth in self.worth[snippet].items()]
            total = sum(worth / place for place, worth in enumerate(sorted(served, reverse=True), 1))
            return total / sqrt(left[snippet] + 100)

        while left := {snippet: cost for snippet, cost in left.items() if cost <= tokens}:
            snippet = max(left, key=gain)
            chosen.append((snippet, gain(snippet)))
            tokens -= left.pop(snippet)
            for claim, worth in self.worth[snippet].items():
                if snippet.kind != FACT:  # a fact is a reason to want the code that goes with it
                    need[claim] *= REPEAT ** min(worth, 1.0)
        return chosen
