"""Finding the note or section that a case names."""

import os
from collections.abc import Sequence

from hippo.context.audience import Audience
from hippo.errors import HippoError, suggest
from hippo.eval.checks import quoted
from hippo.eval.shown import Target
from hippo.notes.listing import same_name
from hippo.notes.note import Note


def find_target(written: str, notes: Sequence[Note], audience: Audience) -> Target:
    """`NOTE` or `NOTE#HEADING`. Either part may hold a `#` of its own."""
    cuts = [len(written), *(at for at, character in enumerate(written) if character == "#")]
    for cut in cuts:
        if note := _find_note(written[:cut].strip(), notes, audience):
            if not note.servable:
                raise HippoError(f"the rule {note.id!r} is never served, as its status is {note.status}")
            heading = written[cut + 1 :].strip()
            return _find_section(note, heading) if heading else Target(note)
    hint = suggest(written.partition("#")[0], [name for note in notes for name in (note.id, note.path)])
    raise HippoError(f"unknown rule {quoted(written)}{hint or '; `hippo search --json` shows ids'}")


def _find_note(written: str, notes: Sequence[Note], audience: Audience) -> Note | None:
    """By id, else by path, else by either in another letter case. Of namesakes, the one that the case can get."""
    path = os.path.normpath(written.replace("\\", "/"))
    found = (
        [note for note in notes if note.id == written]
        or [note for note in notes if note.path == path]
        or [note for note in notes if same_name(path) in (same_name(note.id), same_name(note.path))]
    )
    return min(found, key=lambda note: (bool(audience.bar(note)), not note.servable), default=None)


def _find_section(note: Note, written: str) -> Target:
    """By its heading, else by the heading's letters alone, as a link's anchor has them. `A > B` is B under A."""
    found = [section for section in note.sections if section.heading == written]
    for wanted in ([written], written.split(" > ")):
        names = [_letters(name) for name in wanted]
        found = found or [s for s in note.sections if [_letters(name) for name in s.path[-len(names) :]] == names]
    if not found:
        hint = suggest(written, [section.heading for section in note.sections])
        raise HippoError(f"{note.path} has no section {quoted(written)}{hint or '; name another, or the note alone'}")
    return Target(note, written if " > " in written else found[0].heading, found)


def _letters(heading: str) -> str:
    return "".join(filter(str.isalnum, same_name(heading)))
