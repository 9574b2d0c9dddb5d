"""A work case: a task for an agent, with the command or the sentence that grades what it did."""

import re
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.eval.cases.answer_key import COMMON_KEYS, AnswerKey, read_address
from hippo.eval.cases.checks import Fields, quoted
from hippo.eval.conversations import is_typed
from hippo.text.words import one_line

_TITLE_CHARS = 120
_TELLING_WORDS = 4


class WorkCase(NamedTuple):
    name: str
    kind: str
    task: str  # empty if it is the words of a turn that is not at hand
    check: str
    judge: str
    commit: str
    address: str  # of the prompt that it comes from
    turn: Turn | None  # that prompt, if the archive has it
    fields: Fields

    @property
    def title(self) -> str:
        task = one_line(self.task, _TITLE_CHARS) or self.address
        return f"{self.name}: {task}" if self.name else task

    def is_quoted_in(self, text: str) -> bool:
        """Whether a text holds the check or the judge's sentence, however it is quoted, wrapped or numbered.

        One as short as `make test` gives nothing away, so it counts only after its key, as in a cases file.
        """
        words = words_of(self.check or self.judge).split()
        if len(words) < _TELLING_WORDS and self.check:
            words.insert(0, "check")
        return bool(words) and max(words, key=len) in text and f" {' '.join(words)} " in f" {words_of(text)} "


def words_of(text: str) -> str:
    """A text's words, without signs, numbers and escaped white space."""
    return " ".join(re.findall(r"[^\W\d]+", re.sub(r"\\+[nrt]", " ", text)))


def read_work_case(key: AnswerKey, case: Fields) -> WorkCase:
    case.check_keys(("task", "check", "judge", "commit", "turn", "kind", *COMMON_KEYS))
    if ("check" in case) == ("judge" in case):
        case.refuse("it needs either a check or a judge, and not both")
    task, check, judge, commit, address = (
        case.text(name).strip() for name in ("task", "check", "judge", "commit", "turn")
    )
    if "\0" in check + commit:
        case.refuse("a check or a commit cannot hold a null character")
    if not (task or address or case.is_refused):
        case.refuse("it needs a task, or the turn that has its words")
    turn = _read_turn(key, case, address, has_task=bool(task)) if address else None
    name = case.text("name", blank=True).strip()
    task = task or (turn.text if turn else "")
    return WorkCase(name, case.kind(), task, check, judge, commit, address, turn, case)


def _read_turn(key: AnswerKey, case: Fields, address: str, *, has_task: bool) -> Turn | None:
    """The archived prompt. In a project, a missing one matters only once the case is to be run."""
    if (cited := read_address(address)) is None:
        case.refuse(f"the turn {quoted(address)} is no address; write SESSION:ORDINAL")
        return None
    turn = key.turn(cited)
    if turn is None and key.is_set:
        key.turn_is_missing(case, cited)
    elif turn and not has_task and not is_typed(turn):
        case.refuse(f"the turn {address} is not a typed prompt; `hippo show {address}` shows it")
    return turn
