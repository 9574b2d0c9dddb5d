"""The checks that code makes of a lesson, before any reviewer or person sees it."""

from dataclasses import replace

from hippo.dream.asking.replies import Citation
from hippo.dream.checking.citations import quoted_turn
from hippo.learn.lesson import Lesson
from hippo.learn.remarks import Remarks
from hippo.review.changes import Refusal
from hippo.text.own_words import GAP
from hippo.text.phrases import loosely
from hippo.text.words import one_line

MAX_TEXT_CHARS = 1200
MAX_GLOBS = 20


def checked(lesson: Lesson, remarks: Remarks) -> Lesson:
    """The lesson with full addresses, and one quote a turn. Raises a Refusal that says which check failed."""
    if not lesson.text:
        raise Refusal("`text` is missing, or is not text")
    if len(lesson.text) > MAX_TEXT_CHARS or len(lesson.scope) > MAX_GLOBS:
        raise Refusal("it is too long to be one lesson")
    for text in (lesson.title, lesson.text, *lesson.scope):
        if "[redacted" in text.casefold() or remarks.redact(text) != text:
            raise Refusal("it holds a secret, or the mark of a redacted one")
    if not lesson.evidence:
        raise Refusal("it cites no evidence")
    evidence = [_own(citation, remarks) for citation in lesson.evidence]
    evidence = list({cited.turn: cited for cited in evidence}.values())
    return replace(lesson, evidence=evidence, old=remarks.redact(lesson.old))


def _own(citation: Citation, remarks: Remarks) -> Citation:
    address = remarks.full_address(citation.turn)
    remark = remarks.by_address.get(address)
    if remark is None:
        raise Refusal(f"the cited turn {one_line(address, 80)!r} is not one of the person's own in this project")
    pieces = [piece.strip() for piece in citation.quote.split(GAP) if piece.strip()]
    if not pieces:
        raise Refusal(f"nothing is quoted from {address}")
    longest = max(pieces, key=len)
    if loosely(longest).strip(". ") != remark.wording:  # a whole remark, such as "lint", may be as short as it likes
        quoted_turn(Citation(address, longest), remarks.turns, lambda turn: True)
    if any(loosely(piece).strip(". …") not in remark.wording for piece in pieces):
        raise Refusal(f"the quote from {address} is from something that the person pasted, not their own words")
    return Citation(address, remarks.redact(citation.quote))
