"""The `Lesson` type: parsing one from a model's reply, finding duplicates, and checking its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from hippo.learn.remarks import Remarks
from hippo.llm.replies import Verdict, answers, last_with_list, read_verdict, text_of
from hippo.models.local import Models
from hippo.notes.agreement import compare, disagree
from hippo.notes.command_globs import fault_of
from hippo.notes.note import Note, parse_note
from hippo.notes.remember import guard_globs
from hippo.notes.scope import is_standing, split_globs
from hippo.review.changes import Refusal
from hippo.review.evidence import TurnCitation, citations_in, quoted_turn
from hippo.text.digests import digest
from hippo.text.own_words import GAP
from hippo.text.phrases import loosely
from hippo.text.words import keywords, one_line, printable

TITLE_CHARS = 80
MAX_TEXT_CHARS = 1200
MAX_GLOBS = 20
MAX_GLOB_CHARS = 200


@dataclass
class Lesson:
    """Something that the person keeps telling their agents, with the turns in which they said it."""

    title: str
    text: str
    evidence: list[TurnCitation] = field(default_factory=list)
    scope: list[str] = field(default_factory=list)  # file globs; empty if the lesson applies everywhere
    stated: bool = False  # the person worded it as a rule
    note: str = ""  # the note that holds it already, or that it contradicts
    contradicts: bool = False
    old: str = ""  # the words of that note which it contradicts
    guard: dict[str, list[str]] = field(default_factory=dict)  # `command`, `unless` and `after`, as in frontmatter

    @property
    def conversations(self) -> set[str]:
        return {cited.turn.rpartition(":")[0] for cited in self.evidence}

    @property
    def is_written(self) -> bool:
        return bool(self.note) and not self.contradicts

    @property
    def has_enough_evidence(self) -> bool:
        return self.stated or len(self.conversations) > 1

    @property
    def fingerprint(self) -> str:
        return digest("lesson", loosely(self.text).strip(". "))

    @property
    def fingerprints(self) -> list[str]:
        """Hashes of its text, its title and its quotes, by any of which a declined lesson is known again."""
        quotes = (digest("lesson", turn, loosely(quote)) for turn, quote in self.evidence)
        return [self.fingerprint, digest("lesson title", loosely(self.title)), *quotes]

    def has_title(self, title: str) -> bool:
        return loosely(title) == loosely(self.title)


def read_lessons(reply: str) -> list[Lesson] | None:
    """The lessons in a reply, or None if it is malformed. One of the wrong shape is empty, and fails the checks."""
    answer = last_with_list(reply, "lessons")
    if answer is None:
        return None
    return [_lesson(fields if isinstance(fields, dict) else {}) for fields in answer["lessons"]]


def read_review(reply: str) -> tuple[Verdict, Lesson] | None:
    """Parse a review into its verdict and a Lesson that only carries the note it names. None if it is malformed."""
    verdict = read_verdict(reply)
    return (verdict, _lesson(answers(reply, "verdict")[-1])) if verdict else None


def _lesson(fields: dict[str, object]) -> Lesson:
    text = printable(text_of(fields, "text")).strip()
    note = text_of(fields, "note").strip(" `")
    old = text_of(fields, "old")
    contradicts = fields.get("contradicts")
    if isinstance(contradicts, str) and contradicts.lower() not in ("", "true", "false"):
        # Models sometimes put the note's name or its text here instead of `true`.
        note = note or contradicts
        old = old or contradicts
        contradicts = True
    return Lesson(
        title=one_line(text_of(fields, "title") or text, TITLE_CHARS),
        text=text,
        evidence=[TurnCitation(cited.source, cited.quote) for cited in citations_in(fields)],
        scope=_scope(fields.get("scope")),
        stated=_is_true(fields.get("stated")),
        note=note.removeprefix("./"),
        contradicts=_is_true(contradicts),
        old=old,
        guard=guard_globs(fields),
    )


def _is_true(value: object) -> bool:
    return str(value).lower() == "true"


def _scope(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    globs = [one_line(glob, MAX_GLOB_CHARS) for item in items if isinstance(item, str) for glob in split_globs(item)]
    return [] if is_standing(globs) else globs


def twin_of(lesson: Lesson, others: Sequence[Lesson], models: Models) -> Lesson | None:
    """The lesson in `others` that duplicates this one, by title or meaning, or None. The texts must share a keyword."""
    terms = _terms(lesson.text)
    related = [it for it in others if it.fingerprint == lesson.fingerprint or terms & _terms(it.text)]
    for other in related:
        if other.fingerprint == lesson.fingerprint or (
            other.has_title(lesson.title) and not disagree(lesson.text, other.text)
        ):
            return other
    by_note = {_as_note(other.text): other for other in related}
    return next((by_note[it.note] for it in compare(lesson.text, by_note, models) if not it.contradicts), None)


def joined(earlier: Lesson, later: Lesson) -> Lesson:
    """One lesson in the later one's words, with the evidence of both."""
    evidence = {cited.turn: cited for cited in (*earlier.evidence, *later.evidence)}
    lesson = replace(later, evidence=list(evidence.values()), stated=earlier.stated or later.stated)
    lesson.guard = later.guard or earlier.guard
    if earlier.note and not later.note:  # keep the earlier finding, as the later call may not have been shown that note
        return replace(lesson, note=earlier.note, contradicts=earlier.contradicts, old=earlier.old)
    return lesson


@lru_cache(maxsize=4096)
def _terms(text: str) -> set[str]:
    return set(keywords(text))


@lru_cache(maxsize=4096)
def _as_note(text: str) -> Note:
    return parse_note("", text)


def checked(lesson: Lesson, remarks: Remarks) -> Lesson:
    """Check a lesson, and return it with full turn addresses and one quote per turn. Raises a Refusal if it fails."""
    if not lesson.text:
        raise Refusal("`text` is missing, or is not text")
    if len(lesson.text) > MAX_TEXT_CHARS or len(lesson.scope) > MAX_GLOBS:
        raise Refusal("it is too long to be one lesson")
    for text in (lesson.title, lesson.text, *lesson.scope):
        if "[redacted" in text.casefold() or remarks.redact(text) != text:
            raise Refusal("it holds a secret, or the mark of a redacted one")
    if not lesson.evidence:
        raise Refusal("it cites no evidence")
    lesson = lesson if _is_sound(lesson.guard, remarks) else replace(lesson, guard={})
    evidence = [_own(citation, remarks) for citation in lesson.evidence]
    evidence = list({cited.turn: cited for cited in evidence}.values())
    # Only a person lays down a rule, whatever a program prints.
    stated = lesson.stated and not all(remarks.by_address[cited.turn].is_error for cited in evidence)
    return replace(lesson, evidence=evidence, stated=stated, old=remarks.redact(lesson.old))


def _is_sound(guard: dict[str, list[str]], remarks: Remarks) -> bool:
    """Whether a guard names its programs, in a few short globs with no secret. A lesson can do without one."""
    globs = [glob for some in guard.values() for glob in some]
    is_short = len(globs) <= MAX_GLOBS and all(len(glob) <= MAX_GLOB_CHARS for glob in globs)
    is_safe = all("[redacted" not in glob.casefold() and remarks.redact(glob) == glob for glob in globs)
    can_match = not any(fault_of(key, glob) for key in guard for glob in guard[key])
    return is_short and is_safe and can_match and all(glob[0] not in "*?-" for glob in guard.get("command", ["*"]))


def _own(citation: TurnCitation, remarks: Remarks) -> TurnCitation:
    """A citation with its full address. Raises a Refusal unless it quotes words that the person typed."""
    address = remarks.full_address(citation.turn)
    remark = remarks.by_address.get(address)
    if remark is None:
        raise Refusal(f"the cited turn {one_line(address, 80)!r} is not one of the person's own in this project")
    pieces = [piece.strip() for piece in citation.quote.split(GAP) if piece.strip()]
    if not pieces:
        raise Refusal(f"nothing is quoted from {address}")
    longest = max(pieces, key=len)
    # A whole remark, such as "lint", may be as short as it likes. An error's line quotes several turns.
    if loosely(longest).strip(". ") != remark.wording and not remark.is_error:
        quoted_turn(TurnCitation(address, longest), remarks.turns, lambda turn: True)
    if any(loosely(piece).strip(". …") not in remark.wording for piece in pieces):
        raise Refusal(f"the quote from {address} is from something that the person pasted, not their own words")
    return TurnCitation(address, remarks.redact(citation.quote))
