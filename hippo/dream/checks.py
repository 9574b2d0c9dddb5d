"""Mechanical checks of a proposal's evidence, made before the reviewing model sees it.

What is forged is refused. What is real, but large or short of proof, is marked to wait for a person.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations

from hippo.agents.turn import Turn
from hippo.checkout.tracked import Checkout
from hippo.dream import wording
from hippo.dream.edits import Edit
from hippo.dream.proposals import Proposal
from hippo.dream.turn_search import TurnSearch
from hippo.notes.note_files import NoteFile
from hippo.review.anchors import whole_matches
from hippo.review.changes import Refusal
from hippo.review.code import Code, SourceLines
from hippo.review.evidence import AbsenceCitation, Excerpt, FileCitation, ProjectTurns, TurnCitation, quoted_turn
from hippo.review.items import CORRECTION, REMOVAL, REWRITE
from hippo.review.support import Revision, has_name
from hippo.text.markdown import Span
from hippo.text.names import identifiers, mentions, names
from hippo.text.values import numbers, readings
from hippo.text.words import one_line

MAX_CITATIONS = 30
SMALL_COUNT = 12  # a figure up to this may have been counted in any code
_UNITS = (1, 7, 24, 60, 100, 1000, 1024, 3600, 60_000, 86_400, 10**6, 2**20, 3_600_000, 86_400_000, 10**9, 2**30)
_MARK = re.compile(r"\[redacted[^\]\n]*\]")
_LINE_NUMBER = re.compile(r"(?i)\w[:#]L?\d+\b|\blines? ~?\d")


@dataclass
class Sources:
    """All that a run's evidence may come from."""

    notes: Mapping[str, NoteFile]
    checkout: Checkout | None
    turns: ProjectTurns
    search: Callable[[], TurnSearch]
    redact: Callable[[str], str]
    gone: Mapping[str, str]  # names that the repository had and lost, each with how it went

    @cached_property
    def code(self) -> Code | None:
        return Code(self.checkout, self.redact, self.notes) if self.checkout else None

    @cached_property
    def secrets(self) -> Callable[[str], list[Span]]:
        """Finds the secrets in a note's whole text. A passage alone may seem to hold one, or begin inside one."""
        return lru_cache(64)(lambda text: _hidden(text, self.redact(text)))

    def finding(self, search: AbsenceCitation) -> str:
        """What a search that found nothing shows, in a line."""
        why = f"not in {search.under}" if search.under else self.gone.get(search.absent, "not in the code")
        if not search.under and self.code and self.code.has(search.absent):
            why = "git tracks no such path, but the code names it"
        return self.redact(one_line(f"{search.absent}: {why}", 400))


@dataclass(frozen=True)
class CheckedEdit:
    """An edit whose evidence is real."""

    edit: Edit
    kind: str  # CORRECTION, or else REMOVAL or REWRITE
    waits: str  # why only a person may accept it, if its size or its wording already says so
    turns: list[Excerpt]  # where each quote stands in its turn
    code: list[SourceLines]
    absent: list[AbsenceCitation]  # those cited, and the names taken out that the repository had and lost


def check(proposal: Proposal, edit: Edit, sources: Sources, citable: Callable[[Turn], bool]) -> CheckedEdit:
    """Check that an edit's quotes are real, and that it invents nothing. Raises a Refusal that says what failed."""
    if len(proposal.evidence) > MAX_CITATIONS:
        raise Refusal(f"it cites more than {MAX_CITATIONS} quotes")
    turns = [quoted_turn(each, sources.turns, citable) for each in proposal.evidence if isinstance(each, TurnCitation)]
    code, absent = _in_the_code(proposal, edit, sources)
    if not (proposal.evidence or (absent and edit.only_removes)):
        raise Refusal("it cites no evidence")
    if "[redacted" in edit.added.casefold() or _adds_a_secret(edit, code, sources):
        raise Refusal("`new` holds a secret, or the mark of a redacted one")
    from_code = len(turns) < len(proposal.evidence) or not turns
    said = _trusted(turns, sources.turns, alone=not from_code)
    quotes = " ".join(cited.quote for cited in proposal.evidence)
    near = "\n".join([said, *(f"{lines.path}\n{lines.widened().text}" for lines in code)])
    whole = "\n".join([said, *(f"{lines.path}\n{lines.whole().text}" for lines in code)])
    larger = edit.excess or wording.dropped_claim(edit, quotes) or wording.added_claim(edit, near)
    unfounded = _unfounded(edit, whole, code, sources.code if from_code else None)
    # A rewritten passage may well have a placeholder or an example's own variable, but is not made of such alone.
    is_invented = unfounded and not (larger and from_code and wording.draws_on(edit, whole))
    if not (larger or unfounded):  # the new sentences of a larger edit may capitalise ordinary words
        unfounded = _unknown_proper_name(edit, whole)
        is_invented = unfounded and not from_code  # code seldom spells a product's name as prose does
    if is_invented:
        raise Refusal(f"`new` brings in {one_line(unfounded, 60)!r}, which is not in the cited turns or files")
    if larger and not (from_code or absent or wording.speaks_of(edit, quotes)):
        raise Refusal(larger)
    section = Revision(edit.before, edit.splice).section
    known = f"{whole}\n{edit.before.text[section.start : section.end]}" if from_code else whole
    if invented := wording.invented_claim(edit, known, strictly=not from_code):
        raise Refusal(invented)
    if edit.only_removes:
        return CheckedEdit(edit, REMOVAL, "it takes words out", turns, code, absent)
    if unfounded:
        larger = f"{one_line(unfounded, 60)!r} is not in the cited turns or files"
    return CheckedEdit(edit, REWRITE if larger else CORRECTION, larger, turns, code, absent)


def _in_the_code(proposal: Proposal, edit: Edit, sources: Sources) -> tuple[list[SourceLines], list[AbsenceCitation]]:
    """The lines that a proposal quotes, and the searches that find nothing. Raises a Refusal if one is forged."""
    files = [each for each in proposal.evidence if isinstance(each, FileCitation)]
    absent = [each for each in proposal.evidence if isinstance(each, AbsenceCitation)]
    code = sources.code
    if code is None:
        if files or absent:
            raise Refusal("the cited code is not tracked, as this is no checkout")
        return [], []
    quoted = [code.quoted(each) for each in files]
    for search in absent:
        code.check_absent(search)
        if sources.redact(search.absent) != search.absent:
            raise Refusal("`absent` holds a secret")
    lost = Revision(edit.before, edit.splice).lost_names
    lacking = [name for name in lost if name in sources.gone and not code.has(name)]
    absent += [AbsenceCitation(name) for name in lacking if sources.redact(name) == name]
    return quoted, list(dict.fromkeys(absent))


def _hidden(text: str, redacted: str) -> list[Span]:
    """The spans of a text that redaction replaced with marks."""
    if redacted == text:
        return []
    first, *kept = _MARK.split(redacted)
    spans = []
    start = len(first)
    for number, part in enumerate(kept, 1):
        end = len(text) - len(part) if number == len(kept) else text.find(part, start + 1)
        if end < start or not (text.startswith(first) and text.startswith(part, end)):
            return [(0, len(text))]  # redaction changed more than its marks show, so nothing is known to be safe
        spans.append((start, end))
        start = end + len(part)
    return spans


def _adds_a_secret(edit: Edit, code: list[SourceLines], sources: Sources) -> bool:
    """Whether the new words hold a secret. What redaction leaves in the note or in a cited file is none."""
    text = edit.after.text
    last = edit.start + len(edit.added)
    values = [text[start:end] for start, end in sources.secrets(text) if start < last and edit.start < end]
    if not (values and edit.added):
        return False
    public = "\n".join([sources.redact(edit.before.text), *(lines.whole().text for lines in code)])
    return not all(any(whole_matches(re.escape(value), public)) for value in values)


def _trusted(cited: list[Excerpt], turns: ProjectTurns, *, alone: bool) -> str:
    """The text of the cited turns that may supply new values. A web page counts only if the user's answer is cited."""
    sources = {excerpt.turn.id: excerpt.turn for excerpt in cited}.values()
    own = [turn for turn in sources if not turns.is_fetched(turn)]
    if sources and alone and not own:
        raise Refusal("a fetched web page or issue alone is no evidence")
    answers = [turn for turn in own if turn.role == "user"]
    return "\n".join(
        turn.text
        for turn in sources
        if turn in own or any(a.session == turn.session and 0 < a.position - turn.position <= 4 for a in answers)
    )


def _unfounded(edit: Edit, evidence: str, quoted: list[SourceLines], code: Code | None) -> str:
    """The first figure or identifier that an edit brings in and that cannot have come from its evidence, or "".

    `code` is given only if the edit rests on it.
    """
    old = edit.old_claim
    new = edit.new_claim
    figures = readings(evidence) | (_worked_out(quoted, by_line=bool(_LINE_NUMBER.search(old))) if code else set())
    missing = numbers(new).keys() - numbers(old).keys() - figures
    if missing and code:
        stated = "\n".join([old, *(lines.widened().text for lines in quoted)])
        missing -= _sums({*numbers(stated), *(numbers(new).keys() - missing)})
    if missing:
        return min(missing)
    lower = f"{old}\n{evidence}".casefold()
    for name in sorted(identifiers(new)):
        is_term = name.isalpha() and name.upper() in edit.added  # an abbreviation, such as API
        if has_name(lower, name) or ((code or is_term) and mentions(edit.before.text.casefold(), name)):
            continue
        # Code puts names together from parts, and spells them in its own way: `max_age` may be `APP_MAX_AGE` in docs.
        written = re.search(re.escape(name), new, re.IGNORECASE)
        spelt = written[0] if written else name
        parts = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", spelt).casefold())
        if not (code and (all(part in lower for part in parts) or not code.lacks(spelt))):
            return name
    return ""


def _unknown_proper_name(edit: Edit, evidence: str) -> str:
    """The first capitalised word that an edit brings in and that neither the note nor the evidence has, or ""."""
    known = f"{edit.before.path} {edit.before.text} {evidence}".casefold()
    return next((name for name in sorted(names(edit.new_claim)) if not mentions(known, name.removesuffix("s"))), "")


def _sums(figures: set[str]) -> set[str]:
    """The sum and the difference of each two whole numbers."""
    pairs = combinations(sorted(int(each) for each in figures if each.isdecimal() and len(each) < 16)[:200], 2)
    return {str(value) for low, high in pairs for value in (high + low, high - low)}


def _worked_out(code: list[SourceLines], *, by_line: bool) -> set[str]:
    """Figures that code gives without stating them: a count, a line's number, a product, another unit, a version."""
    shown = [lines.declaration() for lines in code]
    found: set[float] = set(range(max([SMALL_COUNT, *(len(re.findall("[,\n]", each.text)) + 1 for each in shown)]) + 1))
    for lines in code:
        near = lines.widened()
        if by_line:
            found.update(range(near.first + 1, near.end + 1))
        stated = [float(each) for each in re.findall(r"\d{1,15}(?:\.\d{1,6})?", near.text.replace("_", ""))][:30]
        stated += [first * second for first, second in combinations(stated, 2)]
        stated += [2 ** int(power) for power in re.findall(r"(?:<<|\*\*)\s*(\d\d?)\b", near.text)]
        found.update(each for value in stated for unit in _UNITS for each in (value * unit, value / unit))
    versions = (version.split(".") for lines in code for version in re.findall(r"\d+(?:\.\d+)+", lines.widened().text))
    return {f"{value:.15g}" for value in found} | {".".join(parts[:cut]) for parts in versions for cut in (1, 2)}
