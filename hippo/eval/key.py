"""A set's `set.toml`, with the checked readers that suites take their cases through."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hippo.agents.turn import Turn
from hippo.errors import HippoError, suggest
from hippo.eval.checks import Checks, quoted
from hippo.eval.set_files import SetFiles, survey
from hippo.files import read_text, read_toml
from hippo.history import History
from hippo.text.phrases import Phrase, unquote


class Citation(NamedTuple):
    session: str
    ordinal: int
    quote: str = ""

    @property
    def address(self) -> str:
        return f"{self.session}:{self.ordinal}"


def flat(text: str) -> str:
    """Text as the key compares it: where a line wraps, and how an accent is encoded, do not count."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def holds(text: str, part: str) -> bool:
    return flat(part) in flat(text)


def says(text: str, quote: str) -> bool:
    bare = unquote(quote)
    return bare in text or bool(Phrase(bare).closeness(text))


@dataclass
class Key:
    files: SetFiles
    checks: Checks
    top: dict[str, Any] = field(default_factory=dict)
    entry_note: str = ""
    notes_dir: list[str] = field(default_factory=list)
    now: int = 0  # the sandbox's clock, where a suite sets one
    after_ingest: list[Callable[[History], object]] = field(default_factory=list)  # checks that need the turns

    @property
    def file(self) -> str:
        return str(self.files.root / "set.toml")

    def tables(self, parent: dict[str, Any], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
        value = parent.get(name.rpartition(".")[2], [])
        if isinstance(value, dict):
            value = [value] if value.keys() - {"protocol"} else []
        if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
            self.checks.refuse(self.file, f"{name} must be a list of tables, each written [[{name}]]")
            return
        for number, table in enumerate(value, 1):
            yield f"{self.file}: {name} {number}", table

    def citations(self, where: str, table: dict[str, Any], key: str) -> list[Citation]:
        value, found = table.get(key, []), []
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, str):
                item = dict(zip(("session", "ordinal"), item.rsplit(":", 1), strict=False))
            if not isinstance(item, dict):
                self.checks.refuse(where, f'{key} must list turns, such as [{{ session = "s-01", ordinal = 7 }}]')
                continue
            self.checks.keys(where, item, ("session", "ordinal", "quote"), needed=("session", "ordinal"))
            session, ordinal = self.checks.text(where, item, "session"), str(item.get("ordinal", ""))
            if session and ordinal.isdecimal() and len(ordinal) < 18:
                found.append(Citation(session, int(ordinal), self.checks.text(where, item, "quote")))
            elif session and "ordinal" in item:
                self.checks.refuse(where, f"an ordinal must be a whole number from 0, not {quoted(ordinal)}")
        return list(dict.fromkeys(found))

    def in_note(self, where: str, table: dict[str, Any], name: str) -> tuple[str, str]:
        written, text = self.checks.text(where, table, "note"), self.checks.text(where, table, name)
        note = written and self.files.note(written, where, self.checks)
        try:
            if note and not holds(read_text(self.files.root / note), text):
                what = "stale" if name == "stale" else "kept"
                self.checks.refuse(where, f"the {what} text {quoted(text)} is not in {note}")
        except HippoError as error:
            self.checks.reasons.append(str(error))
        return note, text

    def warn_of_repeats(self, questions: Iterable[str]) -> None:
        for text, count in Counter(questions).items():
            if text and count > 1:
                self.checks.warn(f"{self.file}: {quoted(text)} is asked {count} times")


def read_key(root: Path, suites: Collection[str], checks: Checks) -> Key:
    """As much of the set as can be read. What is wrong with it goes to `checks`."""
    if not root.is_dir():
        hint = "pass a cases file with --file" if root.exists() else "check the path"
        raise HippoError(f"{root} is not a folder, and a set is a folder with a set.toml; {hint}")
    if not (root / "set.toml").exists():
        raise HippoError(f"{root} has no set.toml; name a set's folder, or pass a cases file with --file")
    key = Key(survey(root, checks), checks)
    try:
        key.top = read_toml(root / "set.toml") if key.files.inside("set.toml") else {}
    except HippoError as error:
        checks.reasons.append(str(error))
    checks.keys(key.file, key.top, ("entry_note", "notes_dir", "commit", *suites))
    for folder in checks.texts(key.file, key.top, "notes_dir"):
        if "\0" not in folder and key.files.inside(folder) and (root / folder).is_dir():
            key.notes_dir.append(os.path.relpath(os.path.realpath(root / folder), os.path.realpath(root)))
        else:
            checks.refuse(key.file, f"the notes_dir {quoted(folder)} is not a folder of the set")
    if entry := checks.text(key.file, key.top, "entry_note", blank=True):
        key.entry_note = key.files.note(entry, f"{key.file}: entry_note", checks)
    return key


def cited_turns(where: str, citations: Sequence[Citation], checks: Checks, history: History) -> list[Turn]:
    turns = []
    for citation in citations:
        if turn := history.turn(citation.session, citation.ordinal):
            turns.append(turn)
            if not says(turn.text, citation.quote):
                checks.refuse(where, f"the quote {quoted(citation.quote)} is not in its turn {citation.address}")
            continue
        last = history.last_ordinals()
        if citation.session in last:
            why = f"that session's ordinals run from 0 to {last[citation.session]}"
        else:
            why = f"no transcript has that session{suggest(citation.session, last)}"
        checks.refuse(where, f"the turn {citation.address} is missing: {why}")
    return turns
