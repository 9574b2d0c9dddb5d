"""What `hippo doctor` checks in notes: links that lead nowhere, reviews that are due, scopes that match no file."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from hippo.notes.library import Library
from hippo.notes.listing import same_name
from hippo.notes.note import Note
from hippo.notes.scope import is_standing, specificity
from hippo.system.times import DAY, parse_time
from hippo.text.formats import PAGE_SUFFIXES
from hippo.text.markdown import blocks

MAX_FILES = 200_000
_SKIPPED_FOLDERS = (".git", ".hippo", "node_modules", ".venv", "__pycache__")
_LINK = re.compile(r"\]\(\s*(?:<([^<>\n]+)>|((?:[^\s()]|\([^\s()]*\))++))(?:\s+[\"'][^\n)]*)?\)")
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#\n]+)(?:[|#][^\[\]\n]*)?\]\]")
_CODE = re.compile(r"`+[^`]*`+|<!--[\s\S]*?(?:-->|\Z)")


class NoteProblem(NamedTuple):
    note: Note
    problem: str
    fix: str


def note_problems(library: Library, now: int) -> list[NoteProblem]:
    """The problems of all notes that can be served."""
    notes = library.servable
    return [*_dangling_links(library, notes), *_reviews_due(notes, now), *_unmatched_scopes(library, notes)]


def _dangling_links(library: Library, notes: list[Note]) -> Iterator[NoteProblem]:
    names = {same_name(name) for note in library.notes for name in (*note.ids, note.title, *note.aliases)}
    for note in library.notes:
        parts = same_name(note.path).split("/")
        tails = ["/".join(parts[at:]) for at in range(len(parts))]
        names.update(tails, (tail.rpartition(".")[0] for tail in tails))
    for note in notes:
        prose = "\n".join(_CODE.sub("", note.body[b.start : b.end]) for b in blocks(note.body) if b.kind != "code")
        folders = (library.file(note).parent, library.file(note).resolve().parent, library.workspace.root)
        targets = [unquote(re.split("[#?]", angled or bare)[0]) for angled, bare in _LINK.findall(prose)]
        # A wiki link may name an attachment anywhere in the vault, and those are not followed.
        targets += [
            target
            for target in (name.strip().rstrip("\\") for name in _WIKI_LINK.findall(prose))
            if same_name(target) not in names and not re.search(r"\.(?!md$)[A-Za-z]{3,4}$", target)
        ]
        for target in dict.fromkeys(targets):
            elsewhere = not target or re.match(r"[A-Za-z][\w+.-]*:\S|/", target)
            files = [target, *(target.removesuffix(".html") + suffix for suffix in PAGE_SUFFIXES)]  # as a site links
            choices = (f"{folder}/{file}" for folder in folders for file in files)
            if not (elsewhere or any(map(os.path.exists, choices))):
                yield NoteProblem(note, f"its link to {target} leads nowhere", "correct or remove the link")


def _reviews_due(notes: list[Note], now: int) -> Iterator[NoteProblem]:
    for note in notes:
        due = parse_time(note.review_after)
        if note.review_after and due is None:
            yield NoteProblem(note, f"its review_after {note.review_after!r} is not a date", "write it like 2026-03-01")
        elif due is not None and due + DAY <= now:
            yield NoteProblem(
                note, f"its review was due on {note.review_after}", "check the note, and move review_after on"
            )


def _unmatched_scopes(library: Library, notes: list[Note]) -> Iterator[NoteProblem]:
    """Yield a problem for each glob that matches no file. Rules about other checkouts cannot be checked."""
    workspace = library.workspace
    if library.repos and not workspace.repo:
        return
    rules = [
        note
        for note in notes
        if note.scope
        and (note.repo.lower() == workspace.repo.lower() if note.repo else not note.path.startswith("../"))
    ]
    files = list(islice(_files(workspace.checkout), MAX_FILES)) if rules else []
    if len(files) == MAX_FILES:
        return
    for note in rules:
        for glob in note.scope:
            # Matching is slow, so only paths that hold the glob's longest plain part are tried.
            plain = max(re.split(r"\{.*\}|\[.*\]|[^0-9A-Za-z_-]", glob), key=len)
            matches = (plain in file and specificity([glob], file) is not None for file in files)
            if not (glob.startswith("!") or is_standing([glob]) or any(matches)):
                yield NoteProblem(note, f"its scope {glob} matches no file", "correct the glob, or retire the rule")


def _files(root: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in _SKIPPED_FOLDERS]
        yield from (os.path.join(parent, name)[len(str(root)) :].lstrip("/") for name in names)
