"""Filling the note cache ahead of time, so that `context` and the hooks find everything ready."""

from itertools import islice

from hippo.agents.turn import Turn
from hippo.context.habits import chore_vectors, project_key
from hippo.context.question import read_question
from hippo.context.routine import runs_of
from hippo.history import Filters, History
from hippo.notes.library import Library
from hippo.notes.section_words import index_words
from hippo.notes.vectors import NoteVectors, unencoded
from hippo.system.errors import Progress, no_progress
from hippo.system.files import locked

MAX_PROMPTS = 500


def prepare_notes(
    library: Library, *, vectors: bool = True, deadline: float | None = None, progress: Progress = no_progress
) -> None:
    """Index the notes' words, count their tokens and encode them. A model is loaded only if some note needs it."""
    notes = library.servable
    index_words(library, notes)
    if (uncounted := library.uncounted(notes)) and library.models.encoding:
        from hippo.context.packing import count_ahead

        count_ahead(library, uncounted)
    if vectors and library.models.encoder_id and unencoded(library, notes) and (encoder := library.models.encoder):
        chore_vectors(library, encoder)
        NoteVectors(library, encoder).complete(notes, deadline, lambda done, all: progress("Encoding notes", done, all))


def learn_habits(library: Library, history: History, *, vectors: bool = True, wait: bool = True) -> None:
    """Keep the vectors and runs of words of the project's latest prompts in the cache. Only new ones are encoded."""
    label = library.models.encoder_id
    if not (vectors and label):
        return
    project = project_key(library)
    sql = "SELECT through, mark FROM learned WHERE project = ? AND encoder = ?"
    through, mark = next(iter(library.cache.read(sql, project, label)), (None, ""))
    same_archive = through is not None and history.batch_of(through) == mark  # a restored one uses turn ids again
    if same_archive and through == history.last_id:
        return
    # `forget` takes this lock too, so nothing that it deletes can be written here afterwards.
    with locked(history.home.vectors_lock, wait=wait) as held:
        if not held:
            return
        last = history.last_id
        sql = "SELECT turn, vector FROM prompts WHERE project = ?"
        known = dict(library.cache.read(sql, project)) if same_archive else {}
        rows = []
        for turn in _latest_prompts(history, library.workspace.project):
            if vector := known.get(turn.id) or _vector(library, turn.text):
                rows.append((project, turn.id, turn.session, label, vector, runs_of(turn.text).tobytes()))
        library.cache.write(
            ("DELETE FROM prompts WHERE project = ?", [(project,)]),
            ("INSERT INTO prompts VALUES (?, ?, ?, ?, ?, ?)", rows),
            ("INSERT OR REPLACE INTO learned VALUES (?, ?, ?, ?)", [(project, last, history.batch_of(last), label)]),
        )


def _latest_prompts(history: History, project: str) -> list[Turn]:
    newest = history.select(Filters(project=project, role="user")).newest_lengths()
    typed = list(history.turns([turn_id for turn_id, _ in islice(newest, MAX_PROMPTS)]).values())
    # A conversation that opens with an approved plan has it archived as the model's, but the hook gets it as a prompt.
    openings = (history.turn(session, 0) for session in {turn.session for turn in typed})
    return typed + [turn for turn in openings if turn and turn.role == "assistant"]


def _vector(library: Library, prompt: str) -> bytes:
    """A prompt's packed vector. Empty if the encoder cannot be loaded."""
    from hippo.models.encoder import compact

    encoder = library.models.encoder
    return compact(encoder.encode(read_question(prompt).text, query=True).sentence).tobytes() if encoder else b""
