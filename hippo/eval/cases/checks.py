"""Checking what a set or a cases file says. Faults are collected, so that one run names them all."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from hippo.redact.redactor import Redactor
from hippo.system.errors import HippoError, Warn, suggest
from hippo.system.times import parse_time
from hippo.text.phrases import Phrase, flat, unquote
from hippo.text.words import one_line

_IGNORED_KEY = "protocol"  # sets that were written for another tool have it
_TASK_ANSWERS = ("expect", "expected", "check", "judge")
# A table is a case if it has a key of each side of one row: what is asked, and what is right.
_CASE_SHAPES = (
    (("task", "turn", "paths", "query"), ("expect", "expected", "acceptable", "answer", "check", "judge")),
    (("note",), ("stale", "keep", "text")),
    (("lesson", "lookalike", "name"), ("words",)),
)


def quoted(text: str) -> str:
    """A user's text for a message: short, in quotes, and without secrets."""
    return repr(one_line(Redactor().redact(text), 80))


def holds(text: str, part: str) -> bool:
    """Whether the text contains the part, apart from white space and Unicode form."""
    return flat(part) in flat(text)


def says(text: str, quote: str) -> bool:
    """Whether the text contains the quote, as loosely as `hippo recall` matches one."""
    bare = unquote(quote)
    return bare in text or bool(Phrase(bare).closeness(text))


def _case_marks(table: dict[str, Any]) -> list[str]:
    """The keys that make a table a case, if it is one."""
    keys = {key.lower() for key in table}
    for asked, right in _CASE_SHAPES:
        if keys.intersection(asked) and keys.intersection(right):
            return [key for key in (*asked, *right) if key in keys]
    return []


def _holds_a_case(value: object) -> bool:
    """Whether a case stands anywhere in a parsed value."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            if _case_marks(item):
                return True
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item
    return False


@dataclass
class Checks:
    """The reasons to refuse a set or a cases file, as they are found."""

    warn: Warn
    reasons: list[str] = field(default_factory=list)

    def refuse(self, where: object, reason: str) -> None:
        self.reasons.append(f"{where}: {reason}")

    def finish(self, what: str) -> None:
        """Raise with every reason, if there is any."""
        if reasons := list(dict.fromkeys(self.reasons)):
            count = "the reason" if len(reasons) == 1 else f"the {len(reasons)} reasons"
            raise HippoError(f"{what} is invalid for {count} above, and nothing was measured", reasons)


class Fields:
    """A TOML table or a YAML mapping, such as one case. A value of the wrong type is refused, and read as empty."""

    def __init__(self, where: str, written: dict[str, Any], checks: Checks) -> None:
        self.where = where  # its file and its place there, for messages
        self.values = {key.lower(): value for key, value in written.items()}
        self.checks = checks
        self.is_refused = False
        self.left_out = ""  # why it cannot be run here, though it is valid
        if len(self.values) < len(written):
            self.refuse("a key is repeated in another letter case")

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def refuse(self, reason: str) -> None:
        self.is_refused = True
        self.checks.refuse(self.where, reason)

    def leave_out(self, reason: str) -> None:
        """Have the report list this case as not run. The first reason stands."""
        self.left_out = self.left_out or reason

    def warn(self, reason: str) -> None:
        self.checks.warn(f"{self.where}: {reason}")

    def check_keys(self, known: Collection[str], needed: Collection[str] = ()) -> None:
        """Refuse a missing key, a misspelt one, and unknown ones that hide a case. Any other is only a warning."""
        hints = ""
        unknown = {key: value for key, value in self.values.items() if key not in known}
        for key, value in unknown.items():
            if key != _IGNORED_KEY and (hint := suggest(key, known)):
                self.refuse(f"unknown key {quoted(key)}{hint}")
                hints += hint
            elif key == "<<":
                self.refuse("a YAML merge (<<) is not read; write its keys out, or give each an alias")
            elif _holds_a_case(value):
                self.refuse(f"the case under the unknown key {quoted(key)} would not run; move it, or comment it out")
            elif key != _IGNORED_KEY:
                self.warn(f"ignoring the unknown key {quoted(key)}")
        # Two cases may share a task, so there a second right answer alone shows that two were joined.
        second_answers = [key for key in unknown if key in _TASK_ANSWERS and "task" in self]
        if marks := _case_marks(unknown) or second_answers:
            self.refuse(f"a second case ({', '.join(marks)}) is joined to this; give it a dash or heading of its own")
        for key in needed:
            if key not in self and repr(key) not in hints:
                self.refuse(f"the key {key!r} is missing")

    def spelling(self, *synonyms: str) -> str:
        """Which of a key's alternative names this table uses, or the first if none. Using two is refused."""
        used = [key for key in synonyms if key in self]
        if len(used) > 1:
            self.refuse(f"{' and '.join(used)} are one key; keep one of them")
        return (used or synonyms)[0]

    def text(self, key: str, *, blank: bool = False) -> str:
        """The key's text, or nothing if it is absent. A blank one is refused unless `blank` is set."""
        value = self.values.get(key, "")
        if isinstance(value, str) and (blank or value.strip() or key not in self):
            return value
        self.refuse(f"{key} must be text" if blank else f"{key} must be text, and not empty")
        return ""

    def items(self, key: str) -> list[Any]:
        """The key's list. A single value stands for a list of one."""
        value = self.values.get(key, "")
        if isinstance(value, list):
            return value
        return [] if value == "" else [value]

    def texts(self, key: str) -> list[str]:
        """The key's list of strings."""
        items = self.items(key)
        if all(isinstance(item, str) and item.strip() for item in items):
            return items
        self.refuse(f'{key} must be a list of strings, such as ["a", "b"]')
        return []

    def time(self, key: str) -> int | None:
        """The key's time, in milliseconds."""
        time = parse_time(self.values.get(key))
        if time is None and key in self:
            self.refuse(f'{key} is not a clear time; write it like "2026-03-01T00:00:00Z"')
        return time

    def kind(self) -> str:
        """The case's `kind`, a free-form label by which results are grouped."""
        return " ".join(self.text("kind", blank=True).split()).lower() or "unlabelled"

    def table(self, key: str) -> "Fields":
        """The one table under a key, which is empty if there is none."""
        value = self.values.get(key, {})
        if not isinstance(value, dict):
            self.refuse(f"{key} must be one table, with keys of its own")
            value = {}
        return Fields(f"{self.where}: {key}", value, self.checks)

    def tables(self, key: str, noun: str = "") -> Iterator["Fields"]:
        """The tables that a key lists. Messages call each by `noun`, or else by the key, and by its number."""
        for number, item in enumerate(self.items(key), 1):
            where = f"{self.where}: {noun or key} {number}"
            if not isinstance(item, dict):
                self.checks.refuse(where, f"it has no keys, and {key} must be a list of tables")
            elif item.keys() != {_IGNORED_KEY} and (item or isinstance(self.values[key], list)):
                fields = Fields(where, item, self.checks)
                if isinstance(name := fields.values.get("name"), str) and name:
                    fields.where += f" ({quoted(name)})"
                yield fields
