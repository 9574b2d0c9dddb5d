"""Tests of whether an edit only corrects its claim, or also drops or adds one. Most return a reason, or ""."""

import re

from hippo.dream.edits import Edit
from hippo.text.spans import sentences
from hippo.text.values import numbers, readings, stated
from hippo.text.words import keywords, one_line

OWN_WORDS = 2  # how many words a correction may add that are in neither the claim nor the evidence
_CLAUSE_BREAK = re.compile(r"[;|:]\s|,\s|\s(?:and|but|because|unless|except|while|so|then|[—–-])\s|\(")


def dropped_claim(edit: Edit, quotes: str) -> str:
    """A reason if the edit drops a sentence, clause or figure, else "". Rewording one is allowed."""
    old = edit.old_claim
    new = edit.new_claim
    kept = keywords(new).keys()
    was = _sentences(old)
    now = _sentences(new)

    def gone(part: str) -> bool:
        terms = keywords(part).keys()
        return len(terms & kept) * 2 < len(terms)

    if not kept or (len(was) > 1 and any(map(gone, was))) or (not edit.added.strip() and len(now) < len(was)):
        return "the edit drops a claim"
    said = keywords(quotes).keys()
    clauses = _clauses(old)
    stale = stated(old) - stated(new)
    fresh = stated(new) - stated(old)
    if len(_clauses(new)) < len(clauses):
        for clause in filter(gone, clauses):
            reworded = stale and fresh and stale <= stated(clause)  # it held all the stale values
            if not reworded and len(keywords(clause).keys() & said) * 2 < len(keywords(clause)):
                return f"the edit drops a claim: {one_line(clause, 60)!r}"
    unexplained = (numbers(old) - numbers(new)).keys() - readings(quotes)
    if len(unexplained) > max(1, len(numbers(new) - numbers(old))):
        return f"the edit drops a claim: the figures {', '.join(sorted(unexplained))} are gone"
    return ""


def added_claim(edit: Edit, evidence: str) -> str:
    """A reason if the edit adds a claim, else "". An extra sentence or clause counts even if the evidence has it."""
    old = edit.old_claim
    new = edit.new_claim
    known = keywords(old).keys()
    more = len(_sentences(new)) > len(_sentences(old)) or len(_clauses(new)) > len(_clauses(old))
    if more:
        for clause in _clauses(new)[1:]:
            if len(_words(clause) - known) >= 2 and not _words(clause) & known:
                return f"the edit adds a claim: {one_line(clause, 60)!r}"
    unfounded = _words(new) - known - keywords(evidence).keys()
    if len(unfounded) > OWN_WORDS or len(_sentences(new)) > len(_sentences(old)):
        return f"the edit adds a claim: {one_line(edit.added, 60)!r}"
    return ""


def invented_claim(edit: Edit, evidence: str, *, strictly: bool) -> str:
    """A reason if the edit adds a sentence whose words are hardly in the claim or the evidence, else "".

    `strictly` holds clauses and reworded sentences to that too, which suits evidence that is prose itself.
    """
    if not strictly and len(_sentences(edit.new_claim)) <= len(_sentences(edit.old_claim)):
        return ""
    known = keywords(f"{edit.old_claim}\n{evidence}").keys()
    clauses = _clauses(edit.added) if strictly else []
    unknown = [clause for clause in clauses if len(_words(clause)) > 1 and not _words(clause) & known]
    for sentence in _sentences(edit.added):
        words = _words(sentence)
        if len(words) >= 3 and len(words & known) * 3 < len(words):
            unknown.append(sentence)
    return f"the edit adds a claim that the evidence does not make: {one_line(unknown[0], 60)!r}" if unknown else ""


def speaks_of(edit: Edit, said: str) -> bool:
    """Whether the quoted text `said` mentions what the edit removes, or holds at least half of the words it adds."""
    old = _words(edit.old_claim)
    new = _words(edit.new_claim)
    heard = keywords(said).keys()
    brought = new - old
    return len((old - new) & heard) >= 2 or (len(brought) >= 3 and len(brought & heard) * 2 >= len(brought))


def draws_on(edit: Edit, evidence: str) -> bool:
    """Whether at least half of the terms that the edit brings in are in the evidence."""
    brought = keywords(edit.new_claim).keys() - keywords(edit.old_claim).keys()
    return len(brought & keywords(evidence).keys()) * 2 >= len(brought)


def _words(text: str) -> set[str]:
    return {term for term in keywords(text) if not term[0].isdigit()}


def _sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentences(text, 0, len(text))]


def _clauses(text: str) -> list[str]:
    return [clause for sentence in _sentences(text) for clause in _CLAUSE_BREAK.split(sentence) if keywords(clause)]
