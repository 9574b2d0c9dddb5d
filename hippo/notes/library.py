"""The notes of a workspace, of its knowledge base and of the user, as they are on disk right now."""

import os
import re
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hippo.models.local import Models
from hippo.models.tokens import check_encoding, estimate
from hippo.notes.cache import BY_DIGEST, NoteCache
from hippo.notes.cached_notes import CachedNotes, cache_row
from hippo.notes.identity import assign_ids, join_copies, own_name
from hippo.notes.listing import (
    ListedNote,
    list_notes,
    note_files,
    same_name,
    token_encoding,
    unserved_rules,
    with_consent,
)
from hippo.notes.note import MAX_NOTE_BYTES, Note, parse_note
from hippo.notes.stale_names import StaleNames, load_stale_names
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError, Warn, suggest
from hippo.system.files import read_bytes, read_text
from hippo.system.light import dataclass, field, replace
from hippo.system.projects import WORKSPACE_FILE
from hippo.text.formats import RST, markup_of
from hippo.text.words import first_few, keywords, spell_out, stems, well_formed

_NAMED_TARGETS = 3
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_RULE_KEYS = rb"scope|paths|globs|apply.?to|always.?apply|command"
_RULE_FRONTMATTER = rb"(?s)\W{0,12}?(?:---|\+\+\+).*?\n\W{0,9}(?:%b)\W{0,9}[:=]" % _RULE_KEYS
_HEAD_BYTES = 2000
# Even past a hook's deadline, parse rules, the note that best matches the prompt, and small notes.
_MAX_RULE_BYTES = 200_000
_BYTES_A_FILE = 500  # to open a file and read its frontmatter costs as much as to parse this many
_MAX_LIKELIEST_BYTES = 150_000
_SMALL_NOTE_BYTES = 8_000
_MAX_SMALL_NOTES = 150
_MAX_SMALL_TOTAL_BYTES = 80_000
_SECONDS_A_BYTE = 3e-6  # to parse a page that is all lists and tables
_RST_COST = 3  # a byte of reStructuredText counts as this many, since docutils reads it first


class ParseLimit(NamedTuple):
    """How much of a library a hook waits for, since it cannot wait for hundreds of new notes to be parsed."""

    until: float  # a `time.monotonic()`; notes not parsed by then are left out
    words: Sequence[str] = ()  # the notes that hold most of these go first
    # It is shown the rules and the entry note. If it finds them enough, no other note is loaded.
    rules_suffice: Callable[[list[Note]], bool] | None = None


class _NewNote(NamedTuple):
    """A note that is not in the cache, as a glance shows it."""

    is_rule: bool  # or the entry note
    words: int  # of the prompt
    size: int
    path: str


@dataclass(eq=False, repr=False)
class Library:
    """The notes that were loaded for one workspace, with the cache and the models that rank them."""

    workspace: Workspace
    cache: NoteCache
    models: Models
    warn: Warn
    personal_folder: Path
    notes: list[Note] = field(default_factory=list)  # with the entry note, and those that are never served
    entry: Note | None = None
    repos: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    on_request: frozenset[str] = frozenset()  # the paths of the notes that the hooks never serve
    whole: bool = True  # False if some notes were left out for lack of time
    _looked_at: list[str] = field(default_factory=list)
    _new_counts: list[tuple[str, str, str, int]] = field(default_factory=list)

    def file(self, note: Note) -> Path:
        return self.workspace.root / note.path

    def watched(self) -> Iterator[str]:
        """The paths in which a new or changed note would show: the settings, the folders, and then the files."""
        return (os.path.join(self.workspace.root, path) for path in (WORKSPACE_FILE, *self._looked_at))

    @property
    def servable(self) -> list[Note]:
        return [note for note in self.notes if note.servable]

    def served_in(self, repo: str) -> list[Note]:
        """The shared notes and a repo's own, without the copies of a rule."""
        return [note for note in self.servable if not note.copy_of and note.repo.lower() in ("", repo.lower())]

    def check_repo(self, repo: str) -> None:
        """Raise HippoError for a repo that no note or setting names."""
        if repo and repo != self.workspace.repo and repo.lower() not in map(str.lower, self.repos):
            known = f"the notes know {', '.join(self.repos)}" if self.repos else "no note or setting names a repo"
            raise HippoError(f"unknown repo {repo!r}{suggest(repo, self.repos)}: {known}")

    def count_tokens(self, text: str, note: Note | None = None, *, may_load: bool = True) -> int:
        """The number of tokens in a text. Counts are cached, as loading a vocabulary takes most of a second.

        One that is not cached is estimated, unless `may_load` is set and the vocabulary can be had.
        """
        key = digest_of(text)
        encoding = self.models.encoding_name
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
        """Record that these notes' token counts are all cached. The marker is a row with the digest as its `text`."""
        self._new_counts += [(note.digest, self.models.encoding_name, note.digest, 0) for note in notes]
        self.save_counts()

    def uncounted(self, notes: Sequence[Note]) -> list[Note]:
        """The notes that `mark_counted` has not been given."""
        sql = "SELECT digest FROM counts WHERE encoding = ? AND text = digest"
        counted = {row[0] for row in self.cache.read(sql, self.models.encoding_name)}
        return [note for note in notes if note.digest not in counted]

    @cached_property
    def stale_names(self) -> StaleNames:
        return load_stale_names(self.workspace)


def digest_of(text: str) -> str:
    """A text's key in the cache: two checksums and its length, which spares a hook the import of hashlib."""
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}{len(data):x}"


@contextmanager
def open_library(
    home: Home,
    workspace: Workspace,
    *,
    cached: bool = True,
    personal: bool = True,
    limit: ParseLimit | None = None,
    memory: Sequence[Path] = (),
) -> Iterator[Library]:
    """Load a workspace's notes. A problem with one note is only a warning.

    Pass `personal=False` for any work whose result may end up in a repository. The files in the `memory`
    folders are an agent's own. They are added as personal notes, so pass them only to work that edits no note.
    """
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
    library = Library(workspace, cache, home.models, home.warn, personal_folder=home.personal_notes)
    try:
        _fill(library, limit)
        if not personal:  # filtered after loading, as `_fill` drops from the cache any note that it does not load
            library.notes = [note for note in library.notes if not note.personal]
        if memory:
            _add_memory(library, memory)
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


def _fill(library: Library, limit: ParseLimit | None) -> None:
    """Find and load the notes, then settle their repos, copies and ids, and which is the entry note."""
    found = list_notes(library.workspace, library.warn)
    personal = library.personal_folder
    library.problems += found.problems
    library.on_request = frozenset(found.on_request)
    if found.outside:
        library.problems.append(_outside_warning(library.workspace, list(found.outside)))
    own_files = note_files(personal, lambda _: True, found.looked_at)
    own = {file: ListedNote(f"personal{file[len(str(personal)) :]}") for file in own_files}
    if own and personal.is_relative_to(library.workspace.root):
        for file in own:
            found.notes.pop(os.path.relpath(file, library.workspace.root), None)
    library._looked_at = [*found.looked_at, *own, *found.notes]
    unserved = unserved_rules(library.workspace, found)
    loaded = _load(
        library, [*sorted(found.notes), *sorted(own), *sorted(unserved)], unserved, limit, entries=found.entries
    )
    library.notes = [note for note in loaded if note.path not in unserved]
    for note in library.notes:
        if not (note.repo or note.personal):
            note.repo = found.notes[note.path].repo
    join_copies(loaded, unserved)
    for note in library.notes:
        if note.personal:  # a separate namespace keeps a project's ids the same on every machine
            note.id = f"personal/{note.id}" if note.id else own[note.path].name.rpartition(".")[0]
    assign_ids(library.notes, found.notes | own)
    library.entry = _entry(library.notes, found.entries)
    library.repos = sorted({*found.repos, *(note.repo for note in library.notes if note.repo)})


def _add_memory(library: Library, folders: Sequence[Path]) -> None:
    """Add an agent's own memory, less the files that are notes already."""
    has = {os.path.realpath(library.file(note)) for note in library.notes}
    files = {os.path.realpath(file): file for folder in folders for file in note_files(folder, lambda _: False)}
    paths = sorted(file for real, file in files.items() if real not in has)
    for note in _load(library, paths, set(paths), None, shelf=":memory"):
        note.id = f"claude-code/{own_name(note)}"
        library.notes.append(note)


def _entry(notes: list[Note], choices: list[str]) -> Note | None:
    """The first choice that is a note, in any letter case if need be."""
    by_path = {**{same_name(note.path): note for note in notes}, **{note.path: note for note in notes}}
    return next(filter(None, (by_path.get(path) or by_path.get(same_name(path)) for path in choices)), None)


def _outside_warning(workspace: Workspace, targets: list[str]) -> str:
    named = first_few(targets, _NAMED_TARGETS)
    return f"{workspace.root}: skipped what lies outside this workspace ({named}); if it is yours, run `hippo trust`"


def _load(
    library: Library,
    paths: list[str],
    quiet: set[str],
    limit: ParseLimit | None,
    shelf: str = "",
    entries: Sequence[str] = (),
) -> list[Note]:
    """The notes at these paths, from the cache or parsed anew. Problems with those in `quiet` are not reported.

    The cache drops the workspace's other notes, unless they were loaded under another `shelf`. Where the limit finds
    the rules enough, only they and the `entries` are returned.
    """
    root = well_formed(str(library.workspace.root)) + shelf
    # A hook looks at the text of few notes, so it reads each one's when it is asked for.
    cached = CachedNotes(library.cache, root, (lambda path: _parse(library, path)) if limit else None)
    stamps = _stamps(library, paths, quiet)
    names = {same_name(entry) for entry in entries}
    if limit and limit.rules_suffice and stamps == cached.stamps:
        rules = cached.rules()
        few = [cached.note(path) for path in stamps if path in rules or same_name(path) in names]
        if all(few) and limit.rules_suffice(sound := [*filter(None, few)]):
            return sound
    fresh = (path for path, stamp in stamps.items() if cached.stamps.get(path) == stamp)
    notes = {path: note for path in fresh if (note := cached.note(path))}
    known = cached.stamps.keys() - notes.keys()
    new = []
    for path in stamps.keys() - notes.keys():
        file = os.path.join(library.workspace.root, path)
        with _left_out_on_error(library, file, path in quiet):
            size = os.stat(file).st_size * (_RST_COST if markup_of(path) == RST else 1)
            is_rule, words = _skim(file, limit)
            new.append(_NewNote(is_rule or same_name(path) in names, words, size, path))
    parsed: list[tuple[object, ...]] = []
    for (_, _, size, path), despite_deadline in _in_order(new):
        if limit and not despite_deadline and time.monotonic() + size * _SECONDS_A_BYTE > limit.until:
            library.whole = False
            continue
        file = os.path.join(library.workspace.root, path)
        with _left_out_on_error(library, file, path in quiet):
            notes[path] = _parse(library, path)
            parsed.append((root, path, stamps[path], *cache_row(notes[path])))
    if parsed or known:
        unused = "WHERE digest != '' AND digest NOT IN (SELECT digest FROM notes)"
        library.cache.write(
            ("DELETE FROM notes WHERE root = ? AND path = ?", [(root, path) for path in known]),
            ("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", parsed),
            *((f"DELETE FROM {table} {unused}", [()]) for table in BY_DIGEST if known),
        )
    loaded = [notes[path] for path in paths if path in notes]
    faulty = (note for note in loaded if note.problem and note.path not in quiet)
    library.problems += [f"{library.file(note)}: {note.problem}" for note in faulty]
    return loaded


def _stamps(library: Library, paths: list[str], quiet: set[str]) -> dict[str, str]:
    """For each file that can be reached, a text that changes whenever the file does."""
    root = str(library.workspace.root)
    stamps = {}
    for path in paths:
        file = path if path.startswith("/") else f"{root}/{path}"
        try:
            if path != well_formed(path):
                raise HippoError(f"{well_formed(file)}: its name is not UTF-8; rename it")
            status = os.stat(file)
            stamps[path] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        except (HippoError, OSError):
            with _left_out_on_error(library, file, path in quiet):  # entered late, as it costs as much as the rest
                raise
    return stamps


def _parse(library: Library, path: str) -> Note:
    return _with_search_terms(parse_note(path, read_text(library.workspace.root / path, MAX_NOTE_BYTES)))


@contextmanager
def _left_out_on_error(library: Library, file: str, quietly: bool) -> Iterator[None]:
    """Turn a failure to read one note into one of the library's problems."""
    try:
        yield
    except (HippoError, OSError) as error:
        cause = f"{file}: {error.strerror}" if isinstance(error, OSError) else error
        if not quietly:
            library.problems.append(f"{cause} (this note is left out)")


def _skim(file: str, limit: ParseLimit | None) -> tuple[bool, int]:
    """Whether a file looks like a rule, and how many of the prompt's words it holds.

    Its bytes are searched, as decoding hundreds takes too long. Only the order of parsing rests on this.
    """
    if not limit:
        return False, 0
    lowered = read_bytes(Path(file), MAX_NOTE_BYTES).lower()
    is_rule = "/.claude/rules/" in file or bool(re.match(_RULE_FRONTMATTER, lowered[:_HEAD_BYTES].replace(b"\0", b"")))
    return is_rule, sum(word.encode() in lowered for word in limit.words)


def _in_order(new: list[_NewNote]) -> Iterator[tuple[_NewNote, bool]]:
    """The notes in the order of parsing, each with whether to parse it even past a hook's deadline.

    Rules go first, the smallest leading. Then come the notes that hold most of the prompt's words.
    """
    spent = 0
    for note in sorted((note for note in new if note.is_rule), key=lambda note: (note.size, note.path)):
        spent += note.size + _BYTES_A_FILE
        yield note, spent < _MAX_RULE_BYTES
    spent = 0
    others = sorted((note for note in new if not note.is_rule), key=lambda note: (-note.words, note.size, note.path))
    for at, note in enumerate(others):
        is_small = note.size < _SMALL_NOTE_BYTES
        has_room = at < _MAX_SMALL_NOTES and spent < _MAX_SMALL_TOTAL_BYTES
        yield note, (is_small and has_room) if at else note.size < _MAX_LIKELIEST_BYTES
        spent += note.size if is_small else 0


def labels(note: Note) -> list[str]:
    """What a note is about, besides its text: its tags, and the folder or file that each glob of its scope ends in."""
    named = ([part for part in glob.split("/") if "*" not in part] for glob in note.scope[:8])
    return [*note.tags, *dict.fromkeys(spell_out(os.path.splitext(parts[-1])[0]) for parts in named if parts)]


def _with_search_terms(note: Note) -> Note:
    """The note with its `terms`, `digest` and `wording` filled in."""
    stem = os.path.splitext(os.path.basename(note.path))[0]
    text = "\n".join([note.title, stem, *labels(note), note.body])
    counts = Counter(stems(text))
    terms = "".join(f"|{term}|" * min(counts[term] or 1, 4) for term in keywords(text))
    wording = " ".join(_COMMENT.sub("", note.body).split())  # generators add a comment to their copies
    return replace(note, terms=terms, digest=digest_of(text), wording=wording and digest_of(wording))
