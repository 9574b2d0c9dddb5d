"""Reading cases. A `set.toml` and a YAML cases file both parse to plain tables, so the same code reads both.

Cases are listed under their suite's name, such as `[[recall]]`, or in one list, `cases`, where keys decide the kind.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from hippo.agents.turn import Turn
from hippo.context.audience import Audience
from hippo.eval.cases.checks import Checks, Fields, holds, quoted, says
from hippo.eval.cases.targets import ExpectedNote
from hippo.eval.conversations import TypedPrompt
from hippo.history import History
from hippo.notes.library import Library
from hippo.system.errors import HippoError

# Each kind of case by the name of its table, with the keys that mark it in the list `cases`. The first match counts.
CASE_KINDS = {
    "recall": {"query"},
    "dreaming.error": {"stale"},
    "dreaming.keep": {"keep", "text"},
    "lessons.lookalike": {"lookalike"},
    "lessons.lesson": {"lesson", "words"},
    "work": {"check", "judge"},
    "context": set(),  # all the others
}
TOP_KEYS = ("cases", *dict.fromkeys(kind.partition(".")[0] for kind in CASE_KINDS))
COMMON_KEYS = ("name", "origin")  # any case may have these
ADDRESS = re.compile(r"(.+):([0-9]{1,17})")
Parsed = TypeVar("Parsed")


class CitedTurn(NamedTuple):
    session: str
    ordinal: int
    quote: str = ""

    @property
    def address(self) -> str:
        return f"{self.session}:{self.ordinal}"


class AnswerKey(ABC):
    """The cases of a set or of a project, with the notes and the history that they refer to.

    Each suite gets its cases from `read`. The subclasses differ over a missing text or turn: in a set it is an error,
    while a project's notes and history change over time, so there the case is left out.
    """

    is_set = False

    def __init__(self, library: Library, history: History | None, checks: Checks) -> None:
        self.library = library
        self.history = history  # None for a project that is measured without `--here`
        self.checks = checks
        self.top = Fields("", {}, checks)  # the whole file, for a suite's own settings
        self.cases: list[tuple[str, Fields]] = []  # each with its kind
        self.parsed: dict[Fields, Any] = {}  # each as its suite read it, also those that are left out
        self.prompts: list[TypedPrompt] = []  # with `--here`, all that were typed in the project
        self.replayed: list[TypedPrompt] = []  # those of them in the window

    def load(self, top: Fields) -> None:
        """Take the cases out of a parsed file."""
        self.top = top
        self.cases = [(_kind_of(case), case) for case in top.tables("cases", "case")]
        for kind in CASE_KINDS:
            suite, _, name = kind.rpartition(".")
            parent = top.table(suite) if suite else top
            self.cases += [(kind, case) for case in parent.tables(name)]

    def read(self, kind: str, parse: Callable[["AnswerKey", Fields], Parsed]) -> list[Parsed]:
        """The cases of one kind that can be run, each as `parse` reads it."""
        parsed = {case: parse(self, case) for its_kind, case in self.cases if its_kind == kind}
        self.parsed |= parsed
        return [value for case, value in parsed.items() if not case.left_out]

    def warn_of_repeats(self, questions: Iterable[str]) -> None:
        """Warn of a question that a set asks twice. In a project, people do repeat themselves."""
        for text, count in Counter(questions).items():
            if self.is_set and text and count > 1:
                self.top.warn(f"{quoted(text)} is asked {count} times")

    def expected_notes(self, case: Fields, key: str, audience: Audience) -> list[ExpectedNote]:
        """The notes and sections that a key lists, each once."""
        found: dict[str, ExpectedNote] = {}
        for written in case.texts(key):
            try:
                expected = self._expected_note(case, written.strip(), audience)
                found.setdefault(str(expected), expected)
            except HippoError as error:
                case.refuse(str(error))
        return list(found.values())

    def note(self, case: Fields, key: str) -> tuple[str, str]:
        """The path and the text of the note that a key names, by path or by id. Both are empty if there is none."""
        if not (written := case.text(key)):
            return "", ""
        faults = []
        for path in (written, *(note.path for note in self.library.notes if written in note.ids)):
            try:
                return self._read_note(path)
            except (HippoError, ValueError) as error:
                faults.append(str(error))
        case.refuse(faults[0])
        return "", ""

    def text_in_note(self, case: Fields, key: str) -> tuple[str, str]:
        """The path of the case's `note`, and the key's text, which that note must hold."""
        path, whole = self.note(case, "note")
        text = case.text(key)
        if path and not holds(whole, text):
            self._text_is_missing(case, key, path)
        return path, text

    def cited_turns(self, case: Fields, key: str, items: Sequence[Any]) -> list[CitedTurn]:
        """Parse `items`, each an address or a table, as turns. They and their quotes must be in the history."""
        found = list(dict.fromkeys(filter(None, (_cited_turn(case, key, item) for item in items))))
        for cited in found if self.history else ():
            if (turn := self.turn(cited)) is None:
                self.turn_is_missing(case, cited)
            elif not says(turn.text, cited.quote):
                case.refuse(f"the quote {quoted(cited.quote)} is not in its turn {cited.address}")
        return found

    def turn(self, cited: CitedTurn) -> Turn | None:
        return self.history.turn(cited.session, cited.ordinal) if self.history else None

    @abstractmethod
    def turn_is_missing(self, case: Fields, cited: CitedTurn) -> None:
        """Refuse the case, or leave it out."""

    @abstractmethod
    def _text_is_missing(self, case: Fields, key: str, path: str) -> None:
        """Refuse the case, or leave it out."""

    @abstractmethod
    def _expected_note(self, case: Fields, written: str, audience: Audience) -> ExpectedNote:
        """The note or section of that name. Raises if a case cannot expect it."""

    @abstractmethod
    def _read_note(self, written: str) -> tuple[str, str]:
        """A file's path from the root, and its text. Raises if it is missing or lies outside."""


def read_address(text: str) -> CitedTurn | None:
    """The turn that `SESSION:ORDINAL` names, or None if the text has another form."""
    parts = ADDRESS.fullmatch(text)
    return CitedTurn(parts[1], int(parts[2])) if parts else None


def _kind_of(case: Fields) -> str:
    keys = case.values.keys()
    if keys & {"task", "paths", "turn"} and keys & {"expect", "expected", "acceptable"}:
        return "context"  # whatever other keys it has are its author's remarks
    return next((kind for kind, marks in CASE_KINDS.items() if keys & marks), "context")


def _cited_turn(case: Fields, key: str, item: object) -> CitedTurn | None:
    if isinstance(item, str) and ":" in item:
        item = dict(zip(("session", "ordinal"), item.rsplit(":", 1), strict=True))
    if not isinstance(item, dict):
        case.refuse(f'{key} must list turns: each an address such as "s-01:7", or a session and an ordinal')
        return None
    fields = Fields(case.where, item, case.checks)
    fields.check_keys(("session", "ordinal", "quote"), needed=("session", "ordinal"))
    session = fields.text("session")
    ordinal = str(fields.values.get("ordinal", ""))
    if session and ordinal.isdecimal() and len(ordinal) < 18:
        return CitedTurn(session, int(ordinal), fields.text("quote"))
    if session and "ordinal" in fields:
        case.refuse(f"an ordinal must be a whole number from 0, not {quoted(ordinal)}")
    return None
