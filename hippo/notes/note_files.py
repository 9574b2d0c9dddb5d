"""The notes that a dream may correct, read so that an edit can keep every other byte."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hippo.notes import frontmatter
from hippo.notes.instructions import always_checked, installed_skills, is_always_checked, is_instruction_file
from hippo.notes.library import open_library
from hippo.notes.listing import note_files
from hippo.notes.note import MAX_NOTE_BYTES, Note, parse_note
from hippo.notes.rule_folders import is_skill, rule_folder_of
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.files import decode, read_bytes
from hippo.text import formats
from hippo.text.markdown import Block, Section, Span
from hippo.text.words import plain_lines


@dataclass
class NoteFile:
    """A note's bytes and text, so that a span can be replaced without touching any other byte."""

    path: str  # relative to the workspace
    data: bytes
    written: str  # decoded, with its own line ends
    bom: bytes  # its byte order mark, if any
    encoding: str
    exists: bool = True

    @cached_property
    def text(self) -> str:
        """The text with `\\n` line ends, as prompts show it and offsets count it."""
        return plain_lines(self.written)

    @cached_property
    def body_start(self) -> int:
        return frontmatter.split(self.text)[1]

    @cached_property
    def parsed(self) -> Note:
        return parse_note(self.path, self.text)

    @property
    def title(self) -> str:
        return self.parsed.title

    @cached_property
    def faults(self) -> int:
        """A count that rises if an edit would upset the page's own build."""
        return formats.faults(self.path, self.text[self.body_start :])

    @cached_property
    def blocks(self) -> list[Block]:
        """The body's paragraphs, items, rows, headings and lines of code, with offsets into `text`."""
        return formats.blocks(self.path, self.text, self.body_start)

    @cached_property
    def sections(self) -> list[Section]:
        """The body's sections, with offsets into `text`. The first is what comes before any heading."""
        return formats.sections(self.path, self.text, self.body_start)

    @cached_property
    def instructs(self) -> bool:
        """Whether agents take it as orders: it is an instruction file, a skill, a scoped rule or an agent's memory."""
        is_named = is_instruction_file(self.path) or is_skill(self.path) or os.path.isabs(self.path)
        return is_named or bool(rule_folder_of(self.path) or self.parsed.scope)

    def code_spans(self, block: Block) -> list[Span]:
        """Where a block's inline code lies in `text`, without its marks."""
        return formats.code_spans(self.path, self.text, block)

    def links(self, block: Block) -> list[Span]:
        """Where the targets of a block's links lie in `text`."""
        return formats.links(self.path, self.text, block)

    def written_between(self, start: int, end: int) -> str:
        return self.written[self._offset(start) : self._offset(end)]

    def in_own_lines(self, text: str) -> str:
        """The text with its line ends converted to those that this note uses."""
        line_end = re.search(r"\r\n?|\n", self.written)
        return plain_lines(text).replace("\n", line_end[0] if line_end else "\n")

    def spliced(self, start: int, end: int, written: str) -> "NoteFile":
        """The note with a span of `text` replaced. Raises UnicodeEncodeError where its encoding lacks a character."""
        whole = self.written[: self._offset(start)] + written + self.written[self._offset(end) :]
        return NoteFile(self.path, self.bom + whole.encode(self.encoding), whole, self.bom, self.encoding)

    def _offset(self, at: int) -> int:
        for pair in re.finditer("\r\n", self.written):
            if pair.start() >= at:
                break
            at += 1
        return at


def read_note(workspace: Workspace, path: str) -> NoteFile:
    """Read a note. An absolute path (a personal note) is not checked here, so check it before writing to it."""
    file = workspace.root / path
    if not os.path.isabs(path):
        workspace.resolve(path)
    data = read_bytes(file, MAX_NOTE_BYTES)
    try:
        return NoteFile(path, data, *decode(data))
    except ValueError as error:
        raise HippoError(f"{file}: {error}") from None


def read_or_begin(workspace: Workspace, path: str) -> NoteFile:
    """The note, or an empty one that a change will create."""
    if os.path.lexists(workspace.root / path):
        return read_note(workspace, path)
    return NoteFile(path, b"", "", b"", "utf-8", exists=False)


def may_edit(workspace: Workspace, path: str) -> bool:
    """Whether a file really lies in a notes folder, links followed, or is one of the workspace's own named notes."""
    if not workspace.allows(path):
        return False
    real = workspace.resolve(path)
    if not (formats.is_page(real.name) or is_instruction_file(real.name)):
        return False
    is_named = is_always_checked(path) or path.lower() == os.path.normpath(workspace.entry_note).lower()
    if is_named and real.is_relative_to(os.path.realpath(workspace.root)):
        return True
    return any(real.is_relative_to(os.path.realpath(workspace.path_of(name))) for name in workspace.notes_dir)


def notes_to_check(home: Home, workspace: Workspace, *, cached: bool = True) -> list[NoteFile]:
    """The served notes, the README and the agents' own files, each once however many links lead to it."""
    with open_library(home, workspace, cached=cached, personal=False) as library:
        workspace = library.workspace  # with the user's consent
        paths = [note.path for note in library.notes if note.servable]
        loaded = {note.path for note in library.notes}
    paths += [path for path in always_checked(workspace) if path not in loaded]
    installed = installed_skills(workspace)  # they tell of other code, and an update would undo a correction
    paths = [path for path in paths if not any(folder in f"/{path}" for folder in installed)]
    notes: dict[str, NoteFile] = {}
    for path in sorted(paths, key=lambda path: (workspace.root / path).is_symlink()):
        if may_edit(workspace, path) and (real := os.path.realpath(workspace.root / path)) not in notes:
            try:
                notes[real] = read_note(workspace, path)
            except HippoError as error:
                home.warn(f"{error} (this note is left out)")
    current = (note for note in notes.values() if note.path in loaded or note.parsed.servable)
    return sorted(current, key=lambda note: note.path)


def memory_to_check(workspace: Workspace, folders: Sequence[Path]) -> Iterator[NoteFile]:
    """The files of an agent's own memory, less those that are the workspace's notes already."""
    for file in sorted({file for folder in folders for file in note_files(folder, lambda _: False)}):
        with suppress(HippoError):
            if not may_edit(workspace, file):
                yield read_note(workspace, file)
