"""Notes as rows of the cache: writing one, and reading them back, with their texts or without."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from hippo.notes.cache import NoteCache
from hippo.notes.note import Note

# Plain columns load many times faster than JSON. SQLite reaches a column through those before it, so the body is last.
_TEXTS = ("terms", "outline", "body")


def cache_row(note: Note) -> tuple[object, ...]:
    """The columns of a note's row that follow its root, path and stamp. Fields that hold their default are left out."""
    blank = vars(Note("", "", "", ""))
    short = {name: value for name in blank.keys() - _TEXTS if (value := getattr(note, name)) != blank[name]}
    fields = json.dumps({"title": "", **short})
    return note.digest, note.wording, bool(note.scope), fields, note.terms, note.outline, note.body


class CachedNotes:
    """The cached notes of one workspace.

    Given `parse`, a note's texts are read only when they are used, which must be while the cache is open. If its row
    is gone by then, `parse` reads the note from its path again.
    """

    def __init__(self, cache: NoteCache, root: str, parse: Callable[[str], Note] | None) -> None:
        self._cache = cache
        self._root = root
        self._parse = parse
        columns = ", ".join(["path", "stamp", "wording", "is_rule", "note", *(() if parse else _TEXTS)])
        self._rows = {row[0]: row for row in cache.read(f"SELECT {columns} FROM notes WHERE root = ?", root)}
        self._notes: dict[str, Note] = {}
        self.stamps: dict[str, str] = {path: row[1] for path, row in self._rows.items()}

    def note(self, path: str) -> Note | None:
        """The note at one of the paths in `stamps`. None if its row is damaged."""
        if path not in self._notes:
            _, _, _, _, fields, *texts = self._rows[path]
            try:
                given = json.loads(fields) | dict(zip(_TEXTS, texts, strict=False))
                self._notes[path] = Note(**given) if texts else _LateNote(given, self)
            except (ValueError, TypeError):
                return None
        return self._notes[path]

    def rules(self) -> set[str]:
        """The paths of the notes that have a scope, and of those that may be copies of them."""
        wordings = {row[2] for row in self._rows.values() if row[3]}
        return {path for path, row in self._rows.items() if row[2] in wordings}

    def terms_of(self, note: Note) -> str:
        return self._terms[note.digest] if note.digest in self._terms else self._parsed(note).terms

    def outline_and_body_of(self, note: Note) -> tuple[str, str]:
        sql = "SELECT outline, body FROM notes WHERE root = ? AND path = ? AND digest = ?"
        if rows := self._cache.read(sql, self._root, note.path, note.digest):
            return rows[0][0], rows[0][1]
        parsed = self._parsed(note)
        return parsed.outline, parsed.body

    def _parsed(self, note: Note) -> Note:
        assert self._parse
        return self._parse(note.path)

    @cached_property
    def _terms(self) -> dict[str, str]:
        """Every note's terms, by digest. They are read at once, as a word's rarity depends on all of them."""
        return dict(self._cache.read("SELECT digest, terms FROM notes WHERE root = ?", self._root))


class _LateNote(Note):
    """A note whose texts are still in the cache."""

    def __init__(self, fields: dict[str, Any], source: CachedNotes) -> None:
        super().__init__(**fields, outline="", body="")
        del self.terms, self.outline, self.body
        self._source = source

    @cached_property
    def terms(self) -> str:  # type: ignore[override]
        return self._source.terms_of(self)

    @cached_property
    def outline(self) -> str:  # type: ignore[override]
        return self._texts[0]

    @cached_property
    def body(self) -> str:  # type: ignore[override]
        return self._texts[1]

    @cached_property
    def _texts(self) -> tuple[str, str]:
        return self._source.outline_and_body_of(self)
