"""Mechanical checks that a proposal's evidence is real and supports it, made before the reviewing model sees it."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.dream import wording
from hippo.dream.edits import Edit
from hippo.dream.evidence.code_search import CodeSearch
from hippo.dream.evidence.snippets import Snippet, around, hunk_about, listing
from hippo.dream.gather import Gatherer
from hippo.dream.proposals import Proposal
from hippo.review.changes import Refusal
from hippo.review.evidence import Excerpt, FileCitation, ProjectTurns, TurnCitation, find_quote, quoted_turn
from hippo.review.items import CORRECTION, REMOVAL, REWRITE
from hippo.text.names import identifiers, mentions, names
from hippo.text.phrases import loosely
from hippo.text.values import numbers, readings
from hippo.text.words import one_line

MAX_CITATIONS = 12
MARGIN = 4  # lines on each side of a quote, which the reviewer sees, and which a new number may come from
_COUNT = re.compile(r"(?i)\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b")
_LINE_NUMBER = re.compile(r"(?i)\w:L?\d+\b|\blines? ~?\d")


@dataclass(frozen=True)
class CheckedEdit:
    """An edit that has passed the checks, with its evidence."""

    edit: Edit
    kind: str  # CORRECTION, or else REMOVAL or REWRITE, which only a person may accept
    turns: list[Excerpt]  # where each quote stands in its turn
    code: list[Snippet]  # each quote in its context
    gone: list[Snippet]  # evidence that the names which the edit removes are no longer in the code


class QuotedCode(NamedTuple):
    snippet: Snippet  # the quote in its context
    whole: str = ""  # the file or listing, in which new names must occur; empty for a quote from git history


def check(proposal: Proposal, edit: Edit, gatherer: Gatherer, citable: Callable[[Turn], bool]) -> CheckedEdit:
    """Check that an edit's quotes are real and that they support it. Raises a Refusal that says which check failed."""
    gone = gatherer.code.by_name.why_gone(edit.before.path, edit.old_claim, edit.new_claim) if gatherer.code else []
    if not proposal.evidence and not (gone and edit.only_removes):
        raise Refusal("it cites no evidence")
    if len(proposal.evidence) > MAX_CITATIONS:
        raise Refusal(f"it cites more than {MAX_CITATIONS} quotes")
    turns = [quoted_turn(each, gatherer.turns, citable) for each in proposal.evidence if isinstance(each, TurnCitation)]
    code = [quoted_code(each, gatherer.code) for each in proposal.evidence if isinstance(each, FileCitation)]
    current = [quoted for quoted in code if quoted.whole]
    said = _trusted(turns, gatherer.turns, alone=not current)
    recounted = _check_values(edit, said, current)
    if "[redacted" in edit.added.casefold() or (edit.added and edit.added not in gatherer.redact(edit.new_claim)):
        raise Refusal("`new` holds a secret, or the mark of a redacted one")
    quotes = " ".join(cited.quote for cited in proposal.evidence)
    context = "\n".join([said, *(f"{quoted.snippet.path}\n{quoted.snippet.text}" for quoted in current)])
    larger = edit.excess or wording.dropped_claim(edit, quotes) or wording.added_claim(edit, context)
    if not larger:  # skipped for a larger edit, whose new sentences may capitalise ordinary words
        _check_names(edit, "\n".join([said, *(quoted.whole for quoted in current)]))
    larger = larger or ("it changes a count" if recounted else "")
    if not (turns or current):
        if not edit.only_removes:
            raise Refusal("the quote is not in the file as it is today, and history shows only what is gone")
        larger = larger or "it rests on history alone"
    if larger and not (code or gone or wording.speaks_of(edit, quotes)):
        raise Refusal(larger)
    if invented := wording.invented_sentence(edit, "\n".join([said, *(quoted.whole for quoted in current)])):
        raise Refusal(invented)
    kind = CORRECTION
    if larger or edit.only_removes:
        kind = REMOVAL if edit.only_removes else REWRITE
    return CheckedEdit(edit, kind, turns, [quoted.snippet for quoted in code], gone)


def _trusted(cited: list[Excerpt], turns: ProjectTurns, *, alone: bool) -> str:
    """The text of the cited turns that may supply new values. A web page counts only if the user's answer is cited."""
    sources = {excerpt.turn.id: excerpt.turn for excerpt in cited}.values()
    own = [turn for turn in sources if not turns.is_fetched(turn)]
    if sources and alone and not own:
        raise Refusal("a fetched web page alone is no evidence")
    answers = [turn for turn in own if turn.role == "user"]
    return "\n".join(
        turn.text
        for turn in sources
        if turn in own or any(a.session == turn.session and 0 < a.position - turn.position <= 4 for a in answers)
    )


def _check_values(edit: Edit, said: str, code: list[QuotedCode]) -> bool:
    """Refuse an edit that brings in a number or an identifier which its evidence lacks.

    Returns whether it changes a count, such as "three" to "four". No file states that, so a person must check it.
    A long file holds nearly every small number somewhere, so other numbers must stand near the quote.
    """
    old = edit.old_claim
    new = edit.new_claim
    figures = readings("\n".join([said, *(f"{quoted.snippet.path}\n{quoted.snippet.text}" for quoted in code)]))
    if _LINE_NUMBER.search(old):
        figures |= {str(line) for quoted in code for line in range(quoted.snippet.line, quoted.snippet.last + 1)}
    lower = "\n".join([said, *(quoted.whole for quoted in code)]).casefold()

    def is_cited(word: str) -> bool:
        # Match the parts too: a note's `cache.Store` is `Store` in the package `cache`, and prose may list `a/b`.
        is_prose = word not in "".join(new.casefold().split("`")[1::2]) and edit.block.kind != "code"
        parts = re.split(r"\.|::|/" if is_prose else r"\.|::", word) if code else [word]
        return mentions(lower, word) or all(mentions(lower, part) for part in parts)

    missing = [number for number in numbers(new) - numbers(old) if number not in figures]
    counts = numbers(" ".join(_COUNT.findall(edit.added))) if code and _COUNT.search(edit.removed) else ()
    recounted = any(number in counts for number in missing)
    missing = [number for number in missing if number not in counts]
    missing += [
        word
        for word in sorted(identifiers(new))
        if not (mentions(old.casefold(), word) or is_cited(word) or _is_term_of_note(word, edit))
    ]
    if missing:
        raise _not_cited(missing[0])
    return recounted


def _check_names(edit: Edit, evidence: str) -> None:
    """Refuse an edit that brings in a proper name which neither the note nor the evidence has."""
    known = f"{edit.before.path} {edit.before.text} {evidence}".casefold()
    for name in sorted(names(edit.new_claim)):
        if not (mentions(known, name) or mentions(known, name.removesuffix("s"))):
            raise _not_cited(name)


def _not_cited(value: str) -> Refusal:
    return Refusal(f"`new` brings in {one_line(value, 60)!r}, which is not in the cited turns or files")


def _is_term_of_note(word: str, edit: Edit) -> bool:
    """Whether a word is an abbreviation that the note already uses, such as API, and replaces no value."""
    if not (word.isalpha() and word.upper() in edit.added and mentions(edit.before.text.casefold(), word)):
        return False
    return identifiers(edit.old_claim) <= identifiers(edit.new_claim)


def quoted_code(citation: FileCitation, code: CodeSearch | None) -> QuotedCode:
    """Find a quote in the cited file, folder or file's history. Raises a Refusal if it is not there."""
    path = posixpath.normpath(citation.file)
    name = one_line(path, 200)
    if code is None:
        raise Refusal(f"the cited file {name!r} is not tracked, as this is no checkout")
    if path in code.names.mentions:
        raise Refusal(f"the cited file {name!r} is one of the notes, which are no evidence for each other")
    checkout = code.names.checkout
    folder = "" if path == "." else path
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
        if text is not None and (span := find_quote(words, text, name)):
            first, last = (text.count("\n", 0, offset) + 1 for offset in span)
            return QuotedCode(around(path, text, first, last, MARGIN), f"{path}\n{text}")
    if snippet := _in_history(path, quote, code):
        return QuotedCode(snippet)
    if text is None:
        raise Refusal(f"the cited file {name!r} is not a text file that this checkout tracks")
    raise Refusal(f"the quote is not in the file {name}")


def _in_history(path: str, quote: str, code: CodeSearch) -> Snippet | None:
    """The diff hunk from a file's git history that holds a quote, among the hunks that a prompt may show."""
    words = loosely(quote)
    for hunk in code.hunks_of(path):
        if words and words in loosely("\n".join(hunk.removed + hunk.added)):
            return hunk_about(quote.strip().partition("\n")[0], hunk, code.index.redact)
    return None
