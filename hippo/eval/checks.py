"""Collecting everything that is wrong with a set or a cases file, so that one run names it all."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from hippo.errors import HippoError, suggest
from hippo.redact.redactor import Redactor
from hippo.settings import Warn
from hippo.text.words import one_line


def quoted(text: str) -> str:
    return repr(one_line(Redactor().redact(text), 80))


@dataclass
class Checks:
    warn: Warn
    reasons: list[str] = field(default_factory=list)

    def refuse(self, where: object, reason: str) -> None:
        self.reasons.append(f"{where}: {reason}")

    def keys(self, where: str, table: Collection[str], known: Collection[str], needed: Collection[str] = ()) -> None:
        """A key near a known one is a slip that would change the result. Any other is someone's own remark."""
        hints = ""
        for key in table:
            if key in known or key == "protocol":
                continue
            if hint := suggest(key, known):
                self.refuse(where, f"unknown key {quoted(key)}{hint}")
                hints += hint
            else:
                self.warn(f"{where}: ignoring the unknown key {quoted(key)}")
        for key in needed:
            if key not in table and repr(key) not in hints:
                self.refuse(where, f"the key {key!r} is missing")

    def text(self, where: str, table: Mapping[str, Any], key: str, *, blank: bool = False) -> str:
        """Empty where the key is absent or refused."""
        value = table.get(key, "")
        if isinstance(value, str) and (blank or value.strip() or key not in table):
            return value
        self.refuse(where, f"{key} must be text" if blank else f"{key} must be text, and not empty")
        return ""

    def texts(self, where: str, table: Mapping[str, Any], key: str) -> list[str]:
        """One string stands for a list of one."""
        value = table.get(key, [])
        if isinstance(value, str):
            value = [value] if value else []
        if isinstance(value, list) and all(isinstance(item, str) and item.strip() for item in value):
            return value
        self.refuse(where, f'{key} must be a list of strings, such as ["a", "b"]')
        return []

    def kind(self, where: str, table: Mapping[str, Any]) -> str:
        """A case's free label."""
        return " ".join(self.text(where, table, "kind", blank=True).split()).lower() or "unlabelled"

    def finish(self, what: str) -> None:
        if reasons := list(dict.fromkeys(self.reasons)):
            count = "the reason" if len(reasons) == 1 else f"the {len(reasons)} reasons"
            raise HippoError(f"{what} is invalid for {count} above, and nothing was measured", reasons)
