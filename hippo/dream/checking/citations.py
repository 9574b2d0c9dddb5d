"""Finding each quote in the turn or file that is cited for it."""

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.dream.asking.replies import Citation, FileCitation
from hippo.dream.evidence.code_search import CodeSearch
from hippo.dream.evidence.snippets import Snippet, around, hunk_about, listing
from hippo.dream.evidence.turns import Excerpt, Turns
from hippo.review.changes import Refusal
from hippo.text.phrases import loosely
from hippo.text.words import one_line

MARGIN = 4  # lines on each side of a quote, which the reviewer sees, and which a new number may come from
SHORT_QUOTE = 7  # characters; a longer one shows something even with one short word, as a line of code may have


class QuotedCode(NamedTuple):
    snippet: Snippet  # the quote in its context
    whole: str = ""  # the text that a new name may come from; none for history, which shows only what is gone


def quoted_turn(citation: Citation, turns: Turns, citable: Callable[[Turn], bool]) -> Excerpt:
    address = one_line(citation.turn, 80)
    turn = turns.at(citation.turn)
    if turn is None or not citable(turn):
        raise Refusal(f"the cited turn {address!r} does not exist among this run's turns")
    span = _find(citation.quote, turn.text, address)
    if span is None:
        raise Refusal(f"the quote is not in the turn {address}")
    return Excerpt(turn, *span)


def quoted_code(citation: FileCitation, code: CodeSearch | None) -> QuotedCode:
    path = posixpath.normpath(citation.file)
    name = one_line(path, 200)
    if code is None:
        raise Refusal(f"the cited file {name!r} is not tracked, as this is no checkout")
    if path in code.names.mentions:
        raise Refusal(f"the cited file {name!r} is one of the notes, which are no evidence for each other")
    checkout, folder = code.names.checkout, "" if path == "." else path
    if folder in checkout.children:
        whole = f"{path} " + " ".join(f"{child} {posixpath.join(folder, child)}" for child in checkout.children[folder])
        if all(f" {word.strip('/,')}" in whole for word in citation.quote.split() or ["\0"]):
            return QuotedCode(listing(checkout, folder), whole)
        raise Refusal(f"the quote is not in the folder {name}")
    text = code.index.text(path)
    if text is not None and citation.quote.strip() and f"/{path}".endswith(f"/{citation.quote.strip()}"):
        return QuotedCode(around(path, text, 1, 1, MARGIN), f"{path}\n{text}")
    quote = re.sub(r"(?m)^[-+](?![-+])", "", citation.quote)  # it may have been copied from a hunk
    for words in (citation.quote, quote):
        if text is not None and (span := _find(words, text, name)):
            first, last = (text.count("\n", 0, offset) + 1 for offset in span)
            return QuotedCode(around(path, text, first, last, MARGIN), f"{path}\n{text}")
    if snippet := _in_history(path, quote, code):
        return QuotedCode(snippet)
    if text is None:
        raise Refusal(f"the cited file {name!r} is not a text file that this checkout tracks")
    raise Refusal(f"the quote is not in the file {name}")


def _in_history(path: str, quote: str, code: CodeSearch) -> Snippet | None:
    """A hunk of the kinds that a prompt shows."""
    words = loosely(quote)
    for hunk in code.hunks_of(path):
        if words and words in loosely("\n".join(hunk.removed + hunk.added)):
            return hunk_about(quote.strip().partition("\n")[0], hunk, code.index.redact)
    return None


def _find(quote: str, text: str, source: str) -> tuple[int, int] | None:
    """Where a quote stands, with what a model changes when it copies forgiven."""
    words = loosely(quote).strip(". …")
    if not re.search(r"\d|\w.{4,}\w|[^\x00-\x7f]{2}", words) and not (
        len(quote) >= SHORT_QUOTE and re.search(r"\w{3}", words)
    ):
        raise Refusal(f"the quote from {source} is too short to show anything")
    if (at := text.find(quote)) >= 0:
        return at, at + len(quote)
    if words not in loosely(text):
        return None
    found = re.search(r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", words)[:60])), text, re.IGNORECASE)
    return found.span() if found else (0, 0)
