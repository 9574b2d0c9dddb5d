"""All the notes of a workspace and of its knowledge base, as they are on disk right now."""

import json
import os
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from hippo.errors import HippoError, suggest
from hippo.files import read_text
from hippo.home import Home
from hippo.models.local import Models
from hippo.models.tokens import check_encoding, estimate
from hippo.notes.cache import NoteCache
from hippo.notes.note import MAX_NOTE_BYTES, Note, parse_note
from hippo.projects import WORKSPACE_FILE
from hippo.settings import Warn, Workspace, load_workspace
from hippo.text.markdown import Section
from hippo.text.words import keywords, spell_out, stems, well_formed

DEFAULT_ENTRY = "START HERE.md"
AGENT_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md")  # the agents load these themselves


@dataclass
class Library:
    workspace: Workspace
    notes: list[Note]  # by path; the entry note and those never served among them
    entry: Note | None
    repos: list[str]
    problems: list[str]
    cache: NoteCache
    models: Models
    warn: Warn

    def file(self, note: Note) -> Path:
        return self.workspace.root / note.path

    def check_repo(self, repo: str) -> None:
        if repo and repo != self.workspace.repo and repo.lower() not in map(str.lower, self.repos):
            known = f"the notes know {', '.join(self.repos)}" if self.repos else "no note or setting names a repo"
            raise HippoError(f"unknown repo {repo!r}{suggest(repo, self.repos)}: {known}")

    def count_tokens(self, text: str, note: Note | None = None, *, may_load: bool = True) -> int:
        """A count from the cache, since loading a vocabulary takes most of a second. Else an estimate, if need be."""
        key = digest_of(text)
        if (count := self._counts.get(key)) is not None:
            return count
        if not (may_load and self.models.encoding):
            return estimate(text)
        self._counts[key] = count = self.models.count(text)
        self._new_counts.append((note.digest if note else "", self.models.encoding_name, key, count))
        return count

    def save_counts(self) -> None:
        if self._new_counts:
            self.cache.write(("INSERT OR REPLACE INTO counts VALUES (?, ?, ?, ?)", self._new_counts))
            self._new_counts.clear()

    @cached_property
    def _counts(self) -> dict[str, int]:
        return dict(self.cache.read("SELECT text, count FROM counts WHERE encoding = ?", self.models.encoding_name))

    @cached_property
    def _new_counts(self) -> list[tuple[str, str, str, int]]:
        return []


def digest_of(text: str) -> str:
    # Two cheap checksums and the length, which spares a hook the import of hashlib.
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}{len(data):x}"


@contextmanager
def open_library(home: Home, workspace: Workspace, *, cached: bool = True) -> Iterator[Library]:
    """With `cached=False`, nothing is written anywhere. Problems with single notes are warnings."""
    if cached:
        try:
            home.create()
        except HippoError:
            cached = False
    models = home.models
    if workspace.token_encoding and models.encoding_name:
        models.use_encoding(workspace.token_encoding)
    if models.encoding_name:
        check_encoding(models.encoding_name)
    library = Library(workspace, [], None, [], [], NoteCache(home.note_cache if cached else None), models, home.warn)
    try:
        _fill(library)
        for problem in library.problems:
            home.warn(problem)
        yield library
        library.save_counts()
    finally:
        library.cache.close()


def note_files(folder: Path) -> Iterator[str]:
    """Markdown files at any depth, hidden folders aside."""
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        for name in names:
            if name.lower().endswith((".md", ".mdc")) and not name.startswith((".", "~$")):
                yield f"{parent}/{name}"


def _bases(workspace: Workspace, warn: Warn) -> list[Workspace]:
    if not workspace.knowledge_base:
        return [workspace]
    root = Path(os.path.normpath(workspace.root / Path(workspace.knowledge_base).expanduser()))
    if (root / WORKSPACE_FILE).is_file():
        return [workspace, load_workspace(root, warn)]
    if not root.is_dir():
        raise HippoError(
            f"{workspace.root / WORKSPACE_FILE}: the knowledge_base {root} is not there; clone it or correct the path"
        )
    return [workspace, Workspace(root, root, ("notes",) if (root / "notes").is_dir() else (".",))]


def _fill(library: Library) -> None:
    root = library.workspace.root
    places: dict[str, tuple[str, str]] = {}  # by path: its name under the notes folder, and the repo that implies
    entries = []
    for base in _bases(library.workspace, library.warn):
        library.repos += base.repos
        repos = {repo.lower(): repo for repo in base.repos}
        folders = [
            Path(os.path.normpath(base.root / Path(name.replace("\\", "/")).expanduser())) for name in base.notes_dir
        ]
        for folder in folders:
            if not folder.is_dir() and base.notes_dir != Workspace.notes_dir:
                library.problems.append(f"{folder}: this notes_dir is not there; create it or correct hippo.toml")
            prefix = os.path.relpath(folder, root)
            for file in note_files(folder):
                name = file[len(str(folder)) :].lstrip("/")
                repo = repos.get(name.partition("/")[0].lower(), "") if "/" in name else ""
                if name.rpartition("/")[2] not in AGENT_FILES:
                    places.setdefault(name if prefix == "." else f"{prefix}/{name}", (name, repo))
        if base.entry_note:
            entries.append(_entry_path(library, base, folders, places))
        else:
            entries += [os.path.relpath(folder / DEFAULT_ENTRY, root) for folder in folders]
    library.notes = _load(library, sorted(places))
    _name(library, places)
    by_path = {note.path: note for note in library.notes}
    library.entry = next((by_path[path] for path in entries if path in by_path), None)
    library.repos = sorted({*library.repos, *(note.repo for note in library.notes if note.repo)})


def _entry_path(library: Library, base: Workspace, folders: list[Path], places: dict[str, tuple[str, str]]) -> str:
    """The entry note is named from the workspace's root or from a notes folder, in any letter case."""
    root, written = library.workspace.root, base.entry_note.replace("\\", "/")
    choices = [os.path.relpath(folder / written, root) for folder in (base.root, *folders)]
    for path in choices:
        if (root / path).is_file():
            places.setdefault(path, (os.path.basename(path), ""))
            return path
    loose = {same_name(path): path for path in places}
    if found := next((loose[same_name(path)] for path in choices if same_name(path) in loose), ""):
        return found
    library.problems.append(f"{base.root / written}: the entry_note is not there; create it or correct hippo.toml")
    return ""


def same_name(path: str) -> str:
    """A path as systems that ignore case and Unicode form would compare it."""
    return unicodedata.normalize("NFC", path.replace("\\", "/")).casefold()


def _load(library: Library, paths: list[str]) -> list[Note]:
    root = well_formed(str(library.workspace.root))
    known = {row[0]: row[1:] for row in library.cache.read("SELECT path, stamp, note FROM notes WHERE root = ?", root)}
    notes, parsed = [], []
    for path in paths:
        file = f"{library.workspace.root}/{path}"
        try:
            if path != well_formed(path):
                raise HippoError(f"{well_formed(file)}: its name is not UTF-8; rename it")
            status = os.stat(file)
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
            note = _recalled(stamp, *known.pop(path, ("", "")))
            if note is None:
                note = _described(parse_note(path, read_text(Path(file), MAX_NOTE_BYTES)))
                parsed.append((root, path, stamp, note.digest, json.dumps(vars(note))))
        except (HippoError, OSError) as error:
            cause = f"{file}: {error.strerror}" if isinstance(error, OSError) else error
            library.problems.append(f"{cause} (this note is left out)")
            continue
        if note.problem:
            library.problems.append(f"{file}: {note.problem}")
        notes.append(note)
    if parsed or known:
        unused = "WHERE digest != '' AND digest NOT IN (SELECT digest FROM notes)"
        library.cache.write(
            ("DELETE FROM notes WHERE root = ? AND path = ?", [(root, path) for path in known]),
            ("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?)", parsed),
            *((f"DELETE FROM {table} {unused}", [()]) for table in ("sentences", "tokens", "counts")),
        )
    return notes


def _recalled(stamp: str, cached_stamp: str, cached: str) -> Note | None:
    with suppress(ValueError, TypeError):
        if stamp == cached_stamp:
            note = Note(**json.loads(cached))
            note.sections = [
                Section(level, tuple(path), start, text_start, end, tuple(map(tuple, paragraphs)))
                for level, path, start, text_start, end, paragraphs in note.sections
            ]
            return note
    return None


def labels(note: Note) -> list[str]:
    """What a note is about, besides its text: its tags, and the folder or file that each glob of its scope ends in."""
    named = ([part for part in glob.split("/") if "*" not in part] for glob in note.scope[:8])
    return [*note.tags, *dict.fromkeys(spell_out(os.path.splitext(parts[-1])[0]) for parts in named if parts)]


def _described(note: Note) -> Note:
    stem = os.path.splitext(os.path.basename(note.path))[0]
    text = "\n".join([note.title, stem, *labels(note), note.body])
    counts = Counter(stems(text))
    terms = "".join(f"|{term}|" * min(counts[term] or 1, 4) for term in keywords(text))
    return replace(note, terms=terms, digest=digest_of(text))


def _name(library: Library, places: dict[str, tuple[str, str]]) -> None:
    """A note's id is its own, else the shortest of these that no other has: stem, path in its folder, whole path."""
    for note in library.notes:
        note.repo = note.repo or places[note.path][1]
    given = Counter(note.id for note in library.notes if note.id)
    for note in library.notes:
        if given[note.id] > 1:
            library.problems.append(f"{library.file(note)}: another note has the id {note.id!r} too; change one")
    for name_of in (lambda path: path.rpartition("/")[2], lambda path: places[path][0]):
        names = {note: name_of(note.path).rpartition(".")[0] for note in library.notes if not note.id}
        taken = Counter([*names.values(), *(note.id for note in library.notes)])
        for note, name in names.items():
            note.id = name if taken[name] == 1 else ""
    for note in library.notes:
        note.id = note.id or note.path
