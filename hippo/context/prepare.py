"""Filling the note cache ahead of time, so that `context` and the hooks find everything ready."""

from hippo.context.habits import chore_vectors
from hippo.notes.library import Library
from hippo.notes.section_words import index_words
from hippo.notes.vectors import NoteVectors, unencoded
from hippo.progress import Progress, no_progress


def prepare_notes(
    library: Library, *, vectors: bool = True, deadline: float | None = None, progress: Progress = no_progress
) -> None:
    """Loads a model only if some note needs it."""
    notes = library.servable
    index_words(library, notes)
    if (uncounted := library.uncounted(notes)) and library.models.encoding:
        from hippo.context.packing import count_ahead

        count_ahead(library, uncounted)
    if vectors and library.models.encoder_id and unencoded(library, notes) and (encoder := library.models.encoder):
        chore_vectors(library, encoder)
        NoteVectors(library, encoder).complete(notes, deadline, lambda done, all: progress("Encoding notes", done, all))
