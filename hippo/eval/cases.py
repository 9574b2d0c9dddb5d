"""A team's cases file, read and checked against its notes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hippo.context.audience import Audience
from hippo.errors import HippoError, suggest
from hippo.eval.checks import Checks, quoted
from hippo.notes.frontmatter import load_yaml
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.notes.places import same_name

DEFAULT_FILE = Path("eval", "selection.yaml")
_KEYS = ("name", "repo", "paths", "task", "expect")
_NULLS = ("null", "Null", "NULL", "~")


class Case(NamedTuple):
    name: str
    repo: str
    paths: list[str] | None  # None is no session at all; [] is a session with no files
    task: str
    expected: list[Note]


def case_entries(text: str, file: Path, checks: Checks) -> list[Any]:
    """The file's list of cases, each still as it was written."""
    try:
        top = load_yaml(text) or {}
    except ValueError as error:
        raise HippoError(f"{file}: not valid YAML: {error}") from None
    if isinstance(top, dict):
        checks.keys(str(file), top, ("cases",))
        top = top.get("cases") or []
    if top in _NULLS:
        return []
    if not isinstance(top, list):
        raise HippoError(f"{file}: it must hold `cases:` and a list under that")
    return top


def read_cases(text: str, file: Path, library: Library, checks: Checks) -> list[Case]:
    entries = case_entries(text, file, checks)
    if not entries and not checks.reasons:
        raise HippoError(f"{file} holds no cases; add one with `hippo case`")
    cases = []
    for number, entry in enumerate(entries, 1):
        where = f"{file}: case {number}"
        if isinstance(entry, dict):
            named = isinstance(name := entry.get("name"), str) and name
            cases.append(read_case(entry, f"{where} ({quoted(named)})" if named else where, library, checks))
        else:
            checks.refuse(where, "a case must have keys: paths or task, and expect")
    checks.finish(str(file))
    return cases


def read_case(entry: dict[str, Any], where: str, library: Library, checks: Checks) -> Case:
    before = len(checks.reasons)
    entry = {key: value for key, value in entry.items() if value not in _NULLS}
    checks.keys(where, entry, _KEYS)
    name, repo, task = (checks.text(where, entry, key, blank=True).strip() for key in ("name", "repo", "task"))
    paths = checks.texts(where, entry, "paths")
    in_session = "paths" in entry and not (entry["paths"] == "" and task)
    wanted = checks.texts(where, entry, "expect")
    if len(checks.reasons) == before:
        if not in_session and not task:
            checks.refuse(where, "it needs paths or a task; `paths: []` is a session with no files")
        if not wanted:
            checks.refuse(where, "expect must name at least one rule")
    try:
        library.check_repo(repo)
    except HippoError as error:
        checks.refuse(where, str(error))
    expected = []
    for written in wanted:
        note = _find(written.strip(), library.notes, Audience(repo))
        if note is None:
            hint = suggest(written, [note.id for note in library.notes]) or "; `hippo search --json` shows ids"
            checks.refuse(where, f"unknown rule {quoted(written)}{hint}")
        elif not note.servable:
            checks.refuse(where, f"the rule {note.id!r} is never served, as its status is {note.status}")
        elif note not in expected:
            expected.append(note)
    return Case(name, repo, paths if in_session else None, task, expected)


def _find(written: str, notes: Sequence[Note], audience: Audience) -> Note | None:
    """By id, else by path, else by either in another letter case. Of namesakes, the one that the case can get."""
    path = os.path.normpath(written.replace("\\", "/"))
    found = (
        [note for note in notes if note.id == written]
        or [note for note in notes if note.path == path]
        or [note for note in notes if same_name(path) in (same_name(note.id), same_name(note.path))]
    )
    return min(found, key=lambda note: (bool(audience.bar(note)), not note.servable), default=None)
