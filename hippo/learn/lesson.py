"""A lesson, and how one is read from a model's reply."""

from dataclasses import dataclass, field

from hippo.dream.asking.replies import Citation, Verdict, citations_in, read_verdict, text_of
from hippo.llm.replies import answers
from hippo.notes.scope import is_standing, split_globs
from hippo.text.digests import digest
from hippo.text.phrases import loosely
from hippo.text.words import one_line, printable

TITLE_CHARS = 80


@dataclass
class Lesson:
    title: str
    text: str
    evidence: list[Citation] = field(default_factory=list)
    scope: list[str] = field(default_factory=list)  # none for a standing lesson
    stated: bool = False  # the person worded it as a rule
    note: str = ""  # the note that holds it already, or that it contradicts
    contradicts: bool = False
    old: str = ""  # the words of that note which it contradicts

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
    def mark(self) -> str:
        return digest("lesson", loosely(self.text).strip(". "))

    @property
    def marks(self) -> list[str]:
        """Hashes of its text, its title and its quotes, by any of which a declined lesson is known again."""
        quotes = (digest("lesson", turn, loosely(quote)) for turn, quote in self.evidence)
        return [self.mark, digest("lesson title", loosely(self.title)), *quotes]

    def has_title(self, title: str) -> bool:
        return loosely(title) == loosely(self.title)


def read_lessons(reply: str) -> list[Lesson] | None:
    """None where the reply is malformed. A lesson of the wrong shape comes out empty, and fails the checks."""
    lists = [answer["lessons"] for answer in answers(reply, "lessons") if isinstance(answer["lessons"], list)]
    return [_lesson(fields if isinstance(fields, dict) else {}) for fields in lists[-1]] if lists else None


def read_review(reply: str) -> tuple[Verdict, Lesson] | None:
    """None where the reply is malformed. The lesson holds only what the reviewer says of a note."""
    verdict = read_verdict(reply)
    return (verdict, _lesson(answers(reply, "verdict")[-1])) if verdict else None


def _lesson(fields: dict[str, object]) -> Lesson:
    text, note = printable(text_of(fields, "text")).strip(), text_of(fields, "note").strip(" `")
    old, contradicts = text_of(fields, "old"), fields.get("contradicts")
    if isinstance(contradicts, str) and contradicts.lower() not in ("", "true", "false"):
        # In place of `true`, models give the note, or its words.
        note, old, contradicts = note or contradicts, old or contradicts, True
    return Lesson(
        one_line(text_of(fields, "title") or text, TITLE_CHARS),
        text,
        [Citation(cited.source, cited.quote) for cited in citations_in(fields)],
        _scope(fields.get("scope")),
        _is_true(fields.get("stated")),
        note.removeprefix("./"),
        _is_true(contradicts),
        old,
    )


def _is_true(value: object) -> bool:
    return str(value).lower() == "true"


def _scope(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    globs = [one_line(glob, 200) for item in items if isinstance(item, str) for glob in split_globs(item)]
    return [] if is_standing(globs) else globs
