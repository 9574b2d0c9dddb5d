"""Which of a library's rules guard commands for this user."""

from hippo.context.audience import Audience
from hippo.notes.guards import Guard
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.settings.home import Home


def guards_in(home: Home, library: Library) -> list[tuple[Guard, Note]]:
    """Each guard with its rule. One that an agent loads by itself counts too, as loading it stops nothing."""
    audience = Audience.of_hook(home, library, None)
    barred = {note.path for note in library.notes if not note.copy_of and audience.why_barred(note)}
    # Of a rule's copies for several agents, perhaps only one names the command.
    notes = (note for note in library.notes if note.command and (note.copy_of or note.path) not in barred)
    return [(Guard.of(note), note) for note in notes]
