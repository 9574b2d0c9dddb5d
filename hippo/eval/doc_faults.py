"""What is wrong with a project's docs, stale names, text that stands twice, and what they cost."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from hippo.context.packing import ROOM_UNASKED, long_form
from hippo.context.pointers import pointer_line
from hippo.context.ranked import Pointer, SectionSpot
from hippo.eval.cases.targets import ShownNote
from hippo.eval.report.results import Doc, Duplicate
from hippo.eval.serving import Serving
from hippo.notes.library import Library
from hippo.notes.listing import note_files
from hippo.notes.note import Note, parse_note
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.stale.survey import survey
from hippo.system.errors import HippoError
from hippo.system.files import read_text

_RUN = 8  # words in a row that two docs must share, for those words to count
_MAX_BYTES = 1 << 20
_MOST = 0.5  # of a doc's text


def add_stale_names(docs: dict[str, Doc], home: Home, workspace: Workspace) -> str:
    """Give the docs their stale lines, and add any other doc that has some. Returns why some may be missing, if so."""
    found = survey(home, workspace, keep=False)
    lines = defaultdict(set)
    for claim in found.claims:
        if not os.path.isabs(claim.note):  # an agent's own memory is no doc of the project
            lines[claim.note].add(claim.line)
            docs.setdefault(claim.note, Doc(claim.note, is_note=False))
    for path, doc in docs.items():
        if path in lines or (found.is_answer and doc.is_note and not os.path.isabs(path)):
            doc.stale_lines = sorted(lines[path])
    return found.limit


def with_text(workspace: Workspace, paths: Iterable[str]) -> list[Note]:
    """Those of the pages that can be read and hold more than frontmatter."""
    pages = []
    for path in paths:
        with suppress(HippoError, OSError):
            pages.append(parse_note(path, read_text(workspace.root / path, _MAX_BYTES)))
    return [page for page in pages if page.body.strip()]


def tokens_by_page(servings: Iterable[Serving], library: Library) -> list[dict[str, Any]]:
    """What each page took as text and pointers, the most first, and its share of the text of all the hook's pages.

    Rules and the entry note are left out, as they are meant to recur.
    """
    tokens: dict[Note, float] = defaultdict(float)
    times: Counter[Note] = Counter()
    for serving in servings:
        sizes = Counter({it.note: len(long_form(it.note, _spots(it), ROOM_UNASKED)) for it in serving.notes})
        for it in serving.pointed:
            sizes[it.note] += len(pointer_line(Pointer(it.note, SectionSpot(it.sections[0]), 0)))
        for note in {it.note for it in (*serving.notes, *serving.pointed) if it.sections and not it.note.scope}:
            tokens[note] += serving.tokens * sizes[note] / sizes.total()
            times[note] += 1
    pages = {*tokens, *(note for note in library.servable if not (note.scope or note.path in library.on_request))}
    text = sum(len(note.body) for note in pages)
    return [
        {
            "note": note.path,
            "id": note.id,
            "tokens": round(tokens[note]),
            "times": times[note],
            "share_of_text": round(len(note.body) / text, 4),
        }
        for note in sorted(tokens, key=lambda note: (-tokens[note], note.path))
    ]


def _spots(shown: ShownNote) -> list[SectionSpot]:
    return [SectionSpot(section) for section in shown.sections if section.paragraphs]


def repeats_notes(workspace: Workspace, folder: str, notes: Iterable[str]) -> bool:
    """Whether any page of a folder has at least half of its text in the notes, as a site built from them does."""
    known = {run for note in with_text(workspace, notes) for run in _runs(note.content)}
    pages = (
        _runs(page.content) for page in with_text(workspace, note_files(workspace.root / folder, workspace.allows))
    )
    return any(own and len(own & known) >= _MOST * len(own) for own in pages)


def add_duplicates(docs: dict[str, Doc], notes: Sequence[Note]) -> None:
    """Mark each note that has at least half of its text, word for word, in one other note."""
    runs = {note.path: _runs(note.content) for note in notes}
    holders = defaultdict(list)
    for path, own in runs.items():
        for run in own:
            holders[run].append(path)
    for path, own in runs.items():
        shared = [run for run in own if len(holders[run]) > 1]
        if not shared or len(shared) < _MOST * len(own):
            continue
        others = Counter(other for run in shared for other in holders[run] if other != path)
        other = max(sorted(others), key=others.__getitem__)
        if (share := others[other] / len(own)) >= _MOST:
            docs[path].duplicate = Duplicate(other, round(share, 2))


def _runs(text: str) -> set[int]:
    """A hash of each run of words. A shorter text is one run."""
    words = text.casefold().split()
    return set(map(hash, zip(*(words[at:] for at in range(min(_RUN, len(words)))), strict=False)))
