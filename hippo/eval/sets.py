"""A set's answer key, read from `set.toml` and checked against its notes and turns."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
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
from hippo.text.words import MAX_QUERY_CHARS
from hippo.times import parse_time

QUOTE_KINDS = ("verbatim", "tool", "codex")
KINDS = (*QUOTE_KINDS, "paraphrase")
UNLABELLED = "unlabelled"


class Citation(NamedTuple):
    session: str
    ordinal: int
    quote: str = ""

    @property
    def address(self) -> str:
        return f"{self.session}:{self.ordinal}"


class Task(NamedTuple):
    text: str
    expected: list[str]


class Query(NamedTuple):
    where: str
    text: str
    kind: str
    expected: list[Citation]


class PlantedError(NamedTuple):
    where: str
    note: str
    kind: str
    stale: str
    fixed: list[str]
    evidence: list[Citation]


class Claim(NamedTuple):
    note: str
    text: str


@dataclass
class EvalSet:
    files: SetFiles
    entry_note: str = ""
    tasks: list[Task] = field(default_factory=list)
    queries: list[Query] = field(default_factory=list)
    errors: list[PlantedError] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    last_success: int = 0
    now: int = 0


def flat(text: str) -> str:
    """Text as the key compares it: where a line wraps, and how an accent is encoded, do not count."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def holds(text: str, part: str) -> bool:
    return flat(part) in flat(text)


def read_set(root: Path, checks: Checks) -> EvalSet:
    """As much of the set as can be read. What is wrong with it goes to `checks`."""
    if not root.is_dir():
        hint = "pass a cases file with --file" if root.exists() else "check the path"
        raise HippoError(f"{root} is not a folder, and a set is a folder with a set.toml; {hint}")
    if not (root / "set.toml").exists():
        raise HippoError(f"{root} has no set.toml; name a set's folder, or pass a cases file with --file")
    key = EvalSet(survey(root, checks))
    try:
        if key.files.inside("set.toml"):
            _KeyReader(key, checks).read(read_toml(root / "set.toml"))
    except HippoError as error:
        checks.reasons.append(str(error))
    return key


class _KeyReader:
    def __init__(self, key: EvalSet, checks: Checks) -> None:
        self.key = key
        self.checks = checks
        self.file = str(key.files.root / "set.toml")

    def read(self, top: dict[str, Any]) -> None:
        self.checks.keys(self.file, top, ("entry_note", "context", "recall", "dreaming"))
        if entry := self.checks.text(self.file, top, "entry_note", blank=True):
            self.key.entry_note = self.key.files.note(entry, f"{self.file}: entry_note", self.checks)
        self.key.tasks = [self._task(*found) for found in self._tables(top, "context")]
        self.key.queries = [self._query(*found) for found in self._tables(top, "recall")]
        for questions in (self.key.tasks, self.key.queries):
            for text, count in Counter(question.text for question in questions).items():
                if text and count > 1:
                    self.checks.warn(f"{self.file}: {quoted(text)} is asked {count} times")
        if isinstance(dreaming := top.get("dreaming", {}), dict):
            self._dreaming(dreaming)
        else:
            self.checks.refuse(self.file, "dreaming must be one table, written [dreaming]")

    def _tables(self, parent: dict[str, Any], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
        value = parent.get(name.rpartition(".")[2], [])
        if isinstance(value, dict):
            value = [value] if value.keys() - {"protocol"} else []
        if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
            self.checks.refuse(self.file, f"{name} must be a list of tables, each written [[{name}]]")
            return
        for number, table in enumerate(value, 1):
            yield f"{self.file}: {name} {number}", table

    def _task(self, where: str, table: dict[str, Any]) -> Task:
        self.checks.keys(where, table, ("task", "expected"), needed=("task", "expected"))
        notes = [self.key.files.note(name, where, self.checks) for name in self.checks.texts(where, table, "expected")]
        if self.key.entry_note and self.key.entry_note in notes:
            self.checks.warn(f"{where}: the entry note is never listed, so expecting it counts as a miss")
        return Task(self.checks.text(where, table, "task"), list(dict.fromkeys(notes)))

    def _query(self, where: str, table: dict[str, Any]) -> Query:
        self.checks.keys(where, table, ("query", "kind", "expected"), needed=("query", "expected"))
        text, kind = self.checks.text(where, table, "query"), self._kind(where, table)
        if kind not in KINDS and (hint := suggest(kind, KINDS)):
            self.checks.warn(f"{where}: the kind {quoted(kind)} is taken as a label of your own{hint}")
        if len(text) > MAX_QUERY_CHARS:
            self.checks.refuse(where, f"the query is longer than the limit of {MAX_QUERY_CHARS:,} characters")
        if table.get("expected") == []:
            self.checks.refuse(where, "expected must name at least one turn")
        return Query(where, text, kind, self._citations(where, table, "expected"))

    def _kind(self, where: str, table: dict[str, Any]) -> str:
        return flat(self.checks.text(where, table, "kind", blank=True)).lower() or UNLABELLED

    def _citations(self, where: str, table: dict[str, Any], key: str) -> list[Citation]:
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

    def _dreaming(self, table: dict[str, Any]) -> None:
        key, checks, here = self.key, self.checks, f"{self.file}: dreaming"
        for where, error in self._tables(table, "dreaming.error"):
            checks.keys(where, error, ("note", "kind", "stale", "fixed", "evidence"), needed=("note", "stale", "fixed"))
            note, stale = self._in_note(where, error, "stale")
            if error.get("fixed") in ([], ""):
                checks.refuse(where, "fixed must list at least one correct wording")
            fixed, evidence = checks.texts(where, error, "fixed"), self._citations(where, error, "evidence")
            key.errors.append(PlantedError(where, note, self._kind(where, error), stale, fixed, evidence))
        for where, claim in self._tables(table, "dreaming.keep"):
            checks.keys(where, claim, ("note", "text"), needed=("note", "text"))
            key.claims.append(Claim(*self._in_note(where, claim, "text")))
        window = ("last_success", "now")
        checks.keys(here, table, (*window, "error", "keep"), needed=window if key.errors or key.claims else ())
        times = {name: parse_time(table[name]) for name in window if name in table}
        for name, time in times.items():
            if time is None:
                checks.refuse(here, f'{name} is not a clear time; write it like "2026-03-01T00:00:00Z"')
        key.last_success, key.now = (times.get(name) or 0 for name in window)
        if key.last_success >= key.now > 0:
            checks.warn(f"{here}: last_success is not before now, so no turn lies in the window")

    def _in_note(self, where: str, table: dict[str, Any], name: str) -> tuple[str, str]:
        written, text = self.checks.text(where, table, "note"), self.checks.text(where, table, name)
        note = written and self.key.files.note(written, where, self.checks)
        try:
            if note and not holds(read_text(self.key.files.root / note), text):
                what = "stale" if name == "stale" else "kept"
                self.checks.refuse(where, f"the {what} text {quoted(text)} is not in {note}")
        except HippoError as error:
            self.checks.reasons.append(str(error))
        return note, text


def check_turns(key: EvalSet, history: History, checks: Checks) -> None:
    """The checks that need the set's transcripts to have been ingested."""
    for query in key.queries:
        turns = _cited(query.where, query.expected, history, checks)
        if (
            query.kind in QUOTE_KINDS
            and query.text
            and turns
            and not any(says(turn.text, query.text) for turn in turns)
        ):
            places = " or ".join(turn.address for turn in turns)
            checks.refuse(query.where, f"the {query.kind} quote {quoted(query.text)} is not in its turn {places}")
    for error in key.errors:
        _cited(error.where, error.evidence, history, checks)


def _cited(where: str, citations: Sequence[Citation], history: History, checks: Checks) -> list[Turn]:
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


def says(text: str, quote: str) -> bool:
    bare = unquote(quote)
    return bare in text or bool(Phrase(bare).closeness(text))
