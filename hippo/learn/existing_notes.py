"""What the notes and the agents' instruction files say already."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from hippo.learn.lesson import Lesson
from hippo.llm.prompts import count_tokens, fenced
from hippo.notes.agreement import compare
from hippo.notes.claims import claim_spans
from hippo.notes.instructions import always_checked, is_instruction_file
from hippo.notes.library import Library
from hippo.notes.note import MAX_NOTE_BYTES, Note, parse_note
from hippo.notes.note_files import NoteFile, read_note
from hippo.notes.rule_folders import is_skill
from hippo.system.errors import HippoError
from hippo.system.files import read_text
from hippo.text.bm25 import BM25
from hippo.text.markdown import blocks
from hippo.text.names import mentions
from hippo.text.phrases import loosely
from hippo.text.words import keywords, one_line

PASSAGE_CHARS = 240
NEAR_SHARE = 0.35  # of a lesson's keywords, that a passage must hold to be shown to its reviewer
_ORDER = re.compile(
    r"\b(always|never|must|should|do not|don['’]t|avoid|prefer|before|instead|required?|important|critical|make sure)\b"
    r"|^\W*(use|run|keep|write|add|update|follow|check|ask)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class _Passage:
    """A paragraph, a list item, a table row or a line of code."""

    note: Note
    start: int
    text: str
    is_prose: bool

    @cached_property
    def terms(self) -> set[str]:
        return set(keywords(self.text))


class ExistingNotes:
    """The notes that a lesson may repeat or contradict."""

    def __init__(self, library: Library, redact: Callable[[str], str]) -> None:
        self._models = library.models
        self._workspace = library.workspace
        self._redact = redact
        served = library.served_in(library.workspace.repo)
        instructions = _instructions(library)
        self.notes = [*instructions, *served]
        # A skill is loaded only for its own task, so its many steps must not crowd out the rules that always hold.
        self._binding = {note for note in instructions if not is_skill(note.path)}
        self._binding |= {note for note in served if note.scope or note.personal}

    def shown(self, remarks: Iterable[set[str]], tokens: int) -> str:
        """Passages of the notes for a prompt, within `tokens`: rules first, then by words shared with the remarks."""
        used = Counter(term for terms in remarks for term in terms)

        def worth(passage: _Passage) -> tuple[int, float]:
            is_order = passage.is_prose and bool(_ORDER.search(passage.text))
            shared = sum(min(used[term], 3) * self._index.rarity(term) for term in sorted(passage.terms))
            return [is_order, passage.note in self._binding].count(True), shared / (len(passage.terms) + 8)

        return self._fitting(sorted(self._passages, key=worth, reverse=True), tokens)

    def nearest(self, lesson: Lesson, tokens: int) -> str:
        """The passages most like a lesson."""
        terms = set(keywords(f"{lesson.title} {lesson.text}"))
        scores = self._index.scores(sorted(terms))
        least = max(2, len(terms) * NEAR_SHARE)
        close = [passage for passage in scores if passage.is_prose and len(terms & passage.terms) >= least]
        return self._fitting(sorted(close, key=lambda passage: -scores[passage])[:2], tokens)

    def placed(self, lesson: Lesson) -> Lesson:
        """The lesson with `note` set to the note that states or contradicts it, as named by the model or else found."""
        note = self.named(lesson.note)
        if note is None:
            likenesses = compare(lesson.text, self.notes, self._models)
            if not likenesses:
                return replace(lesson, note="", contradicts=False, old="")
            note, passage, contradicts = min(likenesses, key=lambda likeness: likeness.contradicts)
            lesson = replace(lesson, contradicts=contradicts, old=passage)
        old = ""
        if lesson.contradicts:
            with suppress(HippoError):  # the file's own words are quoted, as its markup may not be Markdown
                old = _contradicted(lesson, read_note(self._workspace, note.path))
        return replace(lesson, note=note.path, old=old)

    def named(self, name: str) -> Note | None:
        """The note with this path, or else with this id, file name or title, as a model might call it."""
        names: list[Callable[[Note], str]] = [lambda note: note.path, _label, lambda note: note.id]
        names += [lambda note: note.path.rpartition("/")[2], lambda note: note.title]
        found = (note for name_of in names for note in self.notes if name_of(note).lower() == name.lower())
        return next(found, None) if name else None

    def _fitting(self, passages: list[_Passage], tokens: int) -> str:
        chosen: dict[Note, list[tuple[int, str]]] = {}
        for passage in passages:
            heading = 0 if passage.note in chosen else count_tokens(f"Note: {_label(passage.note)}\n{fenced('')}\n")
            if tokens < heading + len(passage.terms):  # a cheap test first, to avoid counting every passage's tokens
                continue
            line = one_line(self._redact(passage.text), PASSAGE_CHARS)
            if (cost := heading + count_tokens(f"{line}\n")) <= tokens:
                chosen.setdefault(passage.note, []).append((passage.start, line))
                tokens -= cost
        texts = {note: "\n".join(line for _, line in sorted(chosen[note])) for note in self.notes if note in chosen}
        return "\n".join(f"Note: {_label(note)}\n{fenced(text)}" for note, text in texts.items())

    @cached_property
    def _passages(self) -> list[_Passage]:
        """The notes' passages, each once, though one agent's instructions often repeat another's."""
        passages: dict[str, _Passage] = {}
        for note in self.notes:
            for block in blocks(note.body):
                text = note.body[block.start : block.end]
                if block.kind != "heading" and any(map(str.isalpha, text)):
                    passages.setdefault(text, _Passage(note, block.start, text, block.kind in ("paragraph", "item")))
        return list(passages.values())

    @cached_property
    def _index(self) -> BM25[_Passage]:
        return BM25.of({passage: passage.terms for passage in self._passages})


def _label(note: Note) -> str:
    """A note's name in a prompt: its path, or its id if it is personal, as that path would show the user's home."""
    return one_line(note.id if note.personal else note.path, 300)


def _instructions(library: Library) -> list[Note]:
    """The agents' instruction files, rules and skills that are not among the library's notes."""
    workspace = library.workspace
    served = {note.path for note in library.notes}
    notes = []
    for path in filter(is_instruction_file, always_checked(workspace)):
        if path not in served and workspace.allows(path):
            try:
                notes.append(parse_note(path, read_text(workspace.root / path, MAX_NOTE_BYTES)))
            except (HippoError, OSError) as error:
                library.warn(f"{error} (this note is left out)")
    return [note for note in notes if note.servable]


def _contradicted(lesson: Lesson, file: NoteFile) -> str:
    """The sentence that a lesson contradicts: the one the model quoted, else the most similar; "" if two fit."""
    prose = [block for block in file.blocks if block.kind in ("paragraph", "item")]
    claims = [file.text[start:end] for block in prose for start, end in claim_spans(file.text, block)]
    quote = loosely(lesson.old).strip(". …-")
    quoted = [claim for claim in claims if quote and mentions(loosely(claim), quote)]
    if quoted := [claim for claim in quoted if loosely(claim).strip(". …-") == quote] or quoted:
        return quoted[0] if len(quoted) == 1 else ""
    terms = keywords(f"{lesson.title} {lesson.text} {lesson.old}").keys()
    shared = [len(terms & keywords(claim).keys()) for claim in claims]
    closest = [claim for claim, count in zip(claims, shared, strict=True) if count == max(shared)]
    return closest[0] if len(closest) == 1 else ""
