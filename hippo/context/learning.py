"""Learning a project's habits from its latest prompts, ahead of time, into the note cache."""

import os
from collections.abc import Iterator
from itertools import islice

from hippo.agents.tools import action_of
from hippo.agents.turn import Turn
from hippo.boundary import MARKDOWN
from hippo.context.habits import project_key
from hippo.context.question import read_question
from hippo.files import locked
from hippo.history import Filters, History
from hippo.notes.library import Library

MAX_PROMPTS = 500
_CALLS_AFTER = 40  # turns: what the agent reads later than this is led by its work, and no longer by the prompt


def learn_habits(library: Library, history: History, *, vectors: bool = True, wait: bool = True) -> None:
    """Does nothing unless the history has changed, and then only what is new."""
    project, cache = project_key(library), library.cache
    encoder = library.models.encoder_id if vectors else ""
    learned = cache.read("SELECT through, mark, encoder FROM learned WHERE project = ?", project)
    through, mark, encoded_by = learned[0] if learned else (0, "", "")
    if learned and history.mark(through) != mark:  # another archive has been put in its place
        through, learned = 0, []
    if learned and through == history.last_id and encoder in ("", encoded_by):
        return
    # `forget` takes this lock too, so nothing that it deletes can be written here afterwards.
    with locked(history.home.vectors_lock, wait=wait) as held:
        if held:
            last = history.last_id
            cache.write(
                ("DELETE FROM prompts WHERE project = ?", [(project,)]),
                ("INSERT INTO prompts VALUES (?, ?, ?, ?, ?, ?, ?)", list(_rows(library, history, through, encoder))),
                ("INSERT OR REPLACE INTO learned VALUES (?, ?, ?, ?)", [(project, last, history.mark(last), encoder)]),
            )


def _rows(library: Library, history: History, through: int, encoder: str) -> Iterator[tuple[object, ...]]:
    """Those of the table `prompts`. What was worked out before, from the turns up to `through`, is used again."""
    project, known, active = project_key(library), {}, set()
    if through:
        sql = "SELECT turn, terms, opened, encoder, vector FROM prompts WHERE project = ?"
        known = {row[0]: row[1:] for row in library.cache.read(sql, project)}
        active = {call.session for call in history.select(Filters(role="tool_call", after_id=through))}
    for turn in _latest_prompts(history, library.workspace.project):
        terms, opened, encoded_by, vector = known.get(turn.id, ("", "", "", b""))
        if turn.id not in known:
            terms = "".join(f"|{term}|" for term in read_question(turn.text).terms)
        if turn.id not in known or turn.session in active:
            opened = _opened(history, turn)
        if encoder and encoded_by != encoder:
            encoded_by, vector = encoder, _vector(library, read_question(turn.text).text)
        yield project, turn.id, turn.session, terms, opened, encoded_by, vector


def _latest_prompts(history: History, project: str) -> list[Turn]:
    newest = history.select(Filters(project=project, role="user")).newest_lengths()
    typed = list(history.turns([turn_id for turn_id, _ in islice(newest, MAX_PROMPTS)]).values())
    # A conversation that opens with an approved plan has it archived as the model's, but the hook gets it as a prompt.
    openings = (history.turn(session, 0) for session in {turn.session for turn in typed})
    return typed + [turn for turn in openings if turn and turn.role == "assistant"]


def _vector(library: Library, text: str) -> bytes:
    from hippo.models.encoder import compact

    encoder = library.models.encoder
    return compact(encoder.encode(text, query=True).sentence).tobytes() if encoder else b""


def _opened(history: History, prompt: Turn) -> str:
    """The Markdown files that the agent read before the person spoke again, by their absolute paths."""
    span = prompt.session, prompt.position, prompt.position + _CALLS_AFTER
    calls = history.select(Filters()).between(*span, role="tool_call")
    reads = [(call, path) for call in calls if ".md" in call.text.lower() for path in action_of(call).read]
    if not reads:
        return ""
    later = [turn.position for turn in history.select(Filters()).between(*span, role="user") if turn.id != prompt.id]
    paths = (path for call, path in reads if not later or call.position < later[0])
    return "\n".join(dict.fromkeys(os.path.normpath(path) for path in paths if path.lower().endswith(MARKDOWN)))
