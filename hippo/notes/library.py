"""The notes of a workspace, of its knowledge base and of the user, as they are on disk right now."""

import json
import os
import re
import time
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hippo.errors import HippoError, suggest
from hippo.files import read_bytes, read_text
from hippo.home import Home
from hippo.models.local import Models
from hippo.models.tokens import check_encoding, estimate
from hippo.notes.cache import BY_DIGEST, NoteCache
from hippo.notes.consent import with_consent
from hippo.notes.copies import join_copies
from hippo.notes.note import MAX_NOTE_BYTES, Note, parse_note
from hippo.notes.places import Place, note_files, same_name, survey, token_encoding, unserved_rules
from hippo.notes.stale_names import StaleNames, load_stale_names
from hippo.projects import WORKSPACE_FILE
from hippo.settings import Warn, Workspace
from hippo.text.words import first_few, keywords, spell_out, stems, well_formed

_NAMED_TARGETS = 3
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_LONG_FIELDS = ("body", "outline", "terms")  # cached as plain columns, which load many times faster than JSON
# However late it is, the likeliest note is parsed, and enough small ones that a project's rules all arrive.
_FIRST_BYTES, _SMALL_BYTES = 150_000, 8_000
_ALWAYS_NOTES, _ALWAYS_BYTES = 150, 80_000
_SECONDS_A_BYTE = 3e-6  # to parse a page that is all lists and tables


class Hurry(NamedTuple):
    """For a hook, which cannot wait for hundreds of new notes to be parsed."""

    until: float  # a `time.monotonic()`; the notes that are still new by then are left out
    words: Sequence[str] = ()  # the notes that hold most of these go first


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
    personal_folder: Path
    whole: bool = True  # False if some notes were left out in a hurry
    _new_counts: list[tuple[str, str, str, int]] = field(default_factory=list)

    def file(self, note: Note) -> Path:
        return self.workspace.root / note.path

    @property
    def servable(self) -> list[Note]:
        return [note for note in self.notes if note.servable]

    def served_in(self, repo: str) -> list[Note]:
        """The shared notes and a repo's own, without the copies of a rule."""
        return [note for note in self.servable if not note.copy_of and note.repo.lower() in ("", repo.lower())]

    def check_repo(self, repo: str) -> None:
        if repo and repo != self.workspace.repo and repo.lower() not in map(str.lower, self.repos):
            known = f"the notes know {', '.join(self.repos)}" if self.repos else "no note or setting names a repo"
            raise HippoError(f"unknown repo {repo!r}{suggest(repo, self.repos)}: {known}")

    def count_tokens(self, text: str, note: Note | None = None, *, may_load: bool = True) -> int:
        """A count from the cache, since loading a vocabulary takes most of a second. Else an estimate, if need be."""
        key, encoding = digest_of(text), self.models.encoding_name
        if cached := self.cache.read("SELECT count FROM counts WHERE text = ? AND encoding = ?", key, encoding):
            return int(cached[0][0])
        if not (may_load and self.models.encoding):
            return estimate(text)
        count = self.models.count(text)
        self._new_counts.append((note.digest if note else "", encoding, key, count))
        return count

    def save_counts(self) -> None:
        if self._new_counts:
            self.cache.write(("INSERT OR REPLACE INTO counts VALUES (?, ?, ?, ?)", self._new_counts))
            self._new_counts.clear()

    def mark_counted(self, notes: Sequence[Note]) -> None:
        """By a row whose text is the note's own digest."""
        self._new_counts += [(note.digest, self.models.encoding_name, note.digest, 0) for note in notes]
        self.save_counts()

    def uncounted(self, notes: Sequence[Note]) -> list[Note]:
        sql = "SELECT digest FROM counts WHERE encoding = ? AND text = digest"
        counted = {row[0] for row in self.cache.read(sql, self.models.encoding_name)}
        return [note for note in notes if note.digest not in counted]

    @cached_property
    def stale_names(self) -> StaleNames:
        return load_stale_names(self.workspace)


def digest_of(text: str) -> str:
    # Two cheap checksums and the length, which spares a hook the import of hashlib.
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}{len(data):x}"


@contextmanager
def open_library(
    home: Home, workspace: Workspace, *, cached: bool = True, personal: bool = True, hurry: Hurry | None = None
) -> Iterator[Library]:
    """Problems with single notes are warnings. Whatever may end up in a repository passes `personal=False`."""
    if workspace.consents is None:
        workspace = with_consent(home.path, workspace, home.warn)
    if cached:
        try:
            home.create()
        except HippoError:
            cached = False
    if home.models.encoding_name:
        _choose_encoding(home, workspace)
    cache = NoteCache(home.note_cache if cached else None)
    library = Library(workspace, [], None, [], [], cache, home.models, home.warn, home.personal_notes)
    try:
        _fill(library, hurry)
        if not personal:  # loaded all the same, or the cache would drop them
            library.notes = [note for note in library.notes if not note.personal]
        for problem in library.problems:
            home.warn(problem)
        yield library
        library.save_counts()
    finally:
        library.cache.close()


def _choose_encoding(home: Home, workspace: Workspace) -> None:
    if own := token_encoding(workspace):
        home.models.use_encoding(own)
    try:
        check_encoding(home.models.encoding_name)
    except HippoError as error:
        raise HippoError(f"{workspace.root / WORKSPACE_FILE if own else home.path / 'config.toml'}: {error}") from None


def _fill(library: Library, hurry: Hurry | None) -> None:
    found, personal = survey(library.workspace, library.warn), library.personal_folder
    library.problems += found.problems
    if found.outside:
        library.problems.append(_skipped(library.workspace, list(found.outside)))
    own = {file: Place(file[len(str(personal)) + 1 :]) for file in note_files(personal, lambda link: True)}
    if own and personal.is_relative_to(library.workspace.root):
        for file in own:
            found.places.pop(os.path.relpath(file, library.workspace.root), None)
    unserved = unserved_rules(library.workspace, found)
    loaded = _load(library, [*sorted(found.places), *sorted(own), *sorted(unserved)], unserved, hurry)
    library.notes = [note for note in loaded if note.path not in unserved]
    for note in library.notes:
        if not (note.repo or note.personal):
            note.repo = found.places[note.path].repo
    join_copies(loaded, unserved)
    for note in library.notes:
        if note.personal:  # named apart, so that a project's ids are the same on every machine
            note.id = f"personal/{note.id or own[note.path].name.rpartition('.')[0]}"
    _name(library, found.places)
    library.entry = _entry(library.notes, found.entries)
    library.repos = sorted({*found.repos, *(note.repo for note in library.notes if note.repo)})


def _entry(notes: list[Note], choices: list[str]) -> Note | None:
    """The first choice that is a note, in any letter case if need be."""
    by_path = {**{same_name(note.path): note for note in notes}, **{note.path: note for note in notes}}
    return next(filter(None, (by_path.get(path) or by_path.get(same_name(path)) for path in choices)), None)


def _skipped(workspace: Workspace, targets: list[str]) -> str:
    named = first_few(targets, _NAMED_TARGETS)
    return f"{workspace.root}: skipped what lies outside this workspace ({named}); if it is yours, run `hippo trust`"


def _load(library: Library, paths: list[str], quiet: set[str], hurry: Hurry | None) -> list[Note]:
    root = well_formed(str(library.workspace.root))
    rows = library.cache.read("SELECT path, stamp, digest, note, body, outline, terms FROM notes WHERE root = ?", root)
    known = {row[0]: row for row in rows}
    notes: dict[str, Note] = {}
    new = []
    for path in paths:
        file = os.path.join(library.workspace.root, path)
        with _left_out_on_error(library, file, path in quiet):
            if path != well_formed(path):
                raise HippoError(f"{well_formed(file)}: its name is not UTF-8; rename it")
            status = os.stat(file)
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
            if note := _recalled(stamp, known.get(path)):
                notes[path] = note
                del known[path]
            else:
                # The notes that hold most of the words go first, and then the smallest, since rules are short.
                new.append((-_words_in(file, hurry), status.st_size, path, stamp))
    parsed: list[tuple[str, ...]] = []
    small_bytes = 0
    for _, size, path, stamp in sorted(new):
        if parsed:
            is_owed = size < _SMALL_BYTES and len(parsed) < _ALWAYS_NOTES and small_bytes < _ALWAYS_BYTES
        else:
            is_owed = size < _FIRST_BYTES
        if size < _SMALL_BYTES:
            small_bytes += size
        if hurry and not is_owed and time.monotonic() + size * _SECONDS_A_BYTE > hurry.until:
            library.whole = False
            continue
        file = os.path.join(library.workspace.root, path)
        with _left_out_on_error(library, file, path in quiet):
            notes[path] = _described(parse_note(path, read_text(Path(file), MAX_NOTE_BYTES)))
            parsed.append((root, path, stamp, *_row(notes[path])))
    if parsed or known:
        unused = "WHERE digest != '' AND digest NOT IN (SELECT digest FROM notes)"
        library.cache.write(
            ("DELETE FROM notes WHERE root = ? AND path = ?", [(root, path) for path in known]),
            ("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", parsed),
            *((f"DELETE FROM {table} {unused}", [()]) for table in BY_DIGEST if known),
        )
    loaded = [notes[path] for path in paths if path in notes]
    faulty = (note for note in loaded if note.problem and note.path not in quiet)
    library.problems += [f"{library.file(note)}: {note.problem}" for note in faulty]
    return loaded


@contextmanager
def _left_out_on_error(library: Library, file: str, quietly: bool) -> Iterator[None]:
    try:
        yield
    except (HippoError, OSError) as error:
        cause = f"{file}: {error.strerror}" if isinstance(error, OSError) else error
        if not quietly:
            library.problems.append(f"{cause} (this note is left out)")


def _words_in(file: str, hurry: Hurry | None) -> int:
    """Told from its bytes, as even decoding hundreds of notes takes too long."""
    if not (hurry and hurry.words):
        return 0
    lowered = read_bytes(Path(file), MAX_NOTE_BYTES).lower()
    return sum(word.encode() in lowered for word in hurry.words)


def _row(note: Note) -> tuple[str, ...]:
    short = {name: value for name, value in vars(note).items() if name not in (*_LONG_FIELDS, "sections")}
    return note.digest, json.dumps(short), note.body, note.outline, note.terms


def _recalled(stamp: str, row: tuple[Any, ...] | None) -> Note | None:
    with suppress(ValueError, TypeError):
        if row and row[1] == stamp:
            return Note(**json.loads(row[3]), **dict(zip(_LONG_FIELDS, row[4:], strict=True)))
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
    wording = " ".join(_COMMENT.sub("", note.body).split())  # generators add a comment to their copies
    return replace(note, terms=terms, digest=digest_of(text), wording=wording and digest_of(wording))


def _name(library: Library, places: dict[str, Place]) -> None:
    """A note's id is its own, else the shortest of these that no other has: stem, path in its folder, whole path."""
    given = Counter(note.id for note in library.notes if note.id and not note.copy_of)
    for note in library.notes:
        if given[note.id] > 1:
            library.problems.append(f"{library.file(note)}: another note has the id {note.id!r} too; change one")
    for name_of in (lambda path: path.rpartition("/")[2], lambda path: places[path].name):
        names = {note: name_of(note.path).rpartition(".")[0] for note in library.notes if not (note.id or note.copy_of)}
        taken = Counter([*names.values(), *(note.id for note in library.notes)])
        for note, name in names.items():
            note.id = name if taken[name] == 1 else ""
    for note in library.notes:
        note.id = note.id or note.path
