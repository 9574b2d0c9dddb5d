"""The checks that code makes of a proposal, before any reviewer sees it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from hippo.agents.turn import Turn
from hippo.dream.asking.replies import Citation, Proposal
from hippo.dream.checking.edits import Edit, plan_edit
from hippo.dream.claims import sentences
from hippo.dream.editing.changes import Refusal
from hippo.dream.editing.note_files import NoteFile
from hippo.dream.evidence.turns import Excerpt, Turns
from hippo.text.values import identifiers, loosely, mentions, names, numbers, readings, stated
from hippo.text.words import keywords, one_line

MAX_CITATIONS = 12
_CLAUSE_BREAK = re.compile(r"[;|]\s|,\s|\s(?:and|but|because|unless|except|while|so|[—–-])\s|\(")


@dataclass(frozen=True)
class Checked:
    edit: Edit
    cited: list[Excerpt]  # where each quote stands in its turn


def check(
    proposal: Proposal, note: NoteFile, turns: Turns, citable: Callable[[Turn], bool], redact: Callable[[str], str]
) -> Checked:
    """Raises a Refusal that says which check failed."""
    edit = plan_edit(note, proposal.old, proposal.new)
    if not proposal.evidence:
        raise Refusal("it cites no evidence")
    if len(proposal.evidence) > MAX_CITATIONS:
        raise Refusal(f"it cites more than {MAX_CITATIONS} quotes")
    cited = [_quoted(citation, turns, citable) for citation in proposal.evidence]
    _check_values(edit, _trusted(cited, turns))
    _check_nothing_dropped(edit, " ".join(excerpt.text for excerpt in cited))
    if "[redacted" in edit.added.casefold() or (edit.added and edit.added not in redact(edit.new_claim)):
        raise Refusal("`new` holds a secret, or the mark of a redacted one")
    return Checked(edit, cited)


def _quoted(citation: Citation, turns: Turns, citable: Callable[[Turn], bool]) -> Excerpt:
    address = one_line(citation.turn, 80)
    turn = turns.at(citation.turn)
    if turn is None or not citable(turn):
        raise Refusal(f"the cited turn {address!r} does not exist among this run's turns")
    words = loosely(citation.quote).strip(". …")
    if not re.search(r"\d|\w.{4,}\w|[^\x00-\x7f]{2}", words):
        raise Refusal(f"the quote from {address} is too short to show anything")
    if (at := turn.text.find(citation.quote)) >= 0:
        return Excerpt(turn, at, at + len(citation.quote))
    if words not in loosely(turn.text):
        raise Refusal(f"the quote is not in the turn {address}")
    found = re.search(r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", words)[:60])), turn.text, re.IGNORECASE)
    return Excerpt(turn, *(found.span() if found else (0, 0)))


def _trusted(cited: list[Excerpt], turns: Turns) -> str:
    """The text that values may come from. A fetched page counts only beside the user's answer to it."""
    sources = {excerpt.turn.id: excerpt.turn for excerpt in cited}.values()
    own = [turn for turn in sources if not turns.is_fetched(turn)]
    if not own:
        raise Refusal("a fetched web page alone is no evidence")
    answers = [turn for turn in own if turn.role == "user"]
    return "\n".join(
        turn.text
        for turn in sources
        if turn in own or any(a.session == turn.session and 0 < a.ordinal - turn.ordinal <= 4 for a in answers)
    )


def _check_values(edit: Edit, evidence: str) -> None:
    old, new = edit.old_claim, edit.new_claim
    figures, lower = readings(evidence), evidence.casefold()
    missing = [number for number in numbers(new) - numbers(old) if number not in figures]
    missing += [
        word
        for word in sorted(identifiers(new))
        if not (mentions(old.casefold(), word) or mentions(lower, word) or _is_term_of_note(word, edit))
    ]
    known = f"{edit.before.path} {edit.before.text}".casefold()
    missing += [name for name in sorted(names(new)) if not (mentions(known, name) or mentions(lower, name))]
    if missing:
        raise Refusal(f"`new` brings in {one_line(missing[0], 60)!r}, which is not in the cited turns")


def _is_term_of_note(word: str, edit: Edit) -> bool:
    """An abbreviation that the note already uses, such as API, is vocabulary, unless it takes the place of a value."""
    if not (word.isalpha() and word.upper() in edit.added and mentions(edit.before.text.casefold(), word)):
        return False
    return identifiers(edit.old_claim) <= identifiers(edit.new_claim)


def _check_nothing_dropped(edit: Edit, quotes: str) -> None:
    """One claim may be rewritten. Every other sentence, clause and value that the edit covers must survive it."""
    old, new = edit.old_claim, edit.new_claim
    kept = keywords(new).keys()
    was, now = ([text[start:end] for start, end in sentences(text, 0, len(text))] for text in (old, new))

    def gone(part: str) -> bool:
        terms = keywords(part).keys()
        return len(terms & kept) * 2 < len(terms)

    if not kept or (len(was) > 1 and any(map(gone, was))) or (not edit.added.strip() and len(now) < len(was)):
        raise Refusal("the edit drops a claim")
    said = keywords(quotes).keys()
    clauses = [clause for clause in _CLAUSE_BREAK.split(old) if keywords(clause)]
    stale, fresh = stated(old) - stated(new), stated(new) - stated(old)
    # The clause that held all the stale values is the one being rewritten.
    lost = [clause for clause in clauses if gone(clause) and not (stale and fresh and stale <= stated(clause))]
    if len(clauses) > 1 and len([clause for clause in _CLAUSE_BREAK.split(new) if keywords(clause)]) < len(clauses):
        for clause in lost:
            if len(keywords(clause).keys() & said) * 2 < len(keywords(clause)):
                raise Refusal(f"the edit drops a claim: {one_line(clause, 60)!r}")
    unexplained = (numbers(old) - numbers(new)).keys() - readings(quotes)
    if len(unexplained) > max(1, len(numbers(new) - numbers(old))):
        raise Refusal(f"the edit drops a claim: the figures {', '.join(sorted(unexplained))} are gone")
