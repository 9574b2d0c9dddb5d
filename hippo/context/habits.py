"""The vector of an average prompt, used to discount sections that are close to almost any prompt.

It is the mean of the chores (routine requests, in `chores.txt`) and the project's latest prompts, cached by `prepare`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hippo.context.question import chores
from hippo.notes.library import Library, digest_of

if TYPE_CHECKING:
    from hippo.models.encoder import Encoder, Floats

_ENOUGH = 20  # prompts; fewer say too little about what is usual in a project


def past_prompts(library: Library, without_session: str) -> list[bytes]:
    """The project's prompt vectors, or none if too few. One session's are left out, so that eval cannot see ahead."""
    sql = "SELECT vector FROM prompts WHERE project = ? AND encoder = ? AND session != ?"
    rows = library.cache.read(sql, project_key(library), library.models.encoder_id, without_session)
    return [vector for (vector,) in rows] if len(rows) >= _ENOUGH else []


def usual_vector(library: Library, encoder: "Encoder", prompts: Sequence[bytes]) -> "Floats":
    """The mean of the chores' vectors and some prompts'."""
    import numpy as np

    from hippo.models.encoder import unit

    packed = b"".join([chore_vectors(library, encoder), *prompts])
    vectors = unit(np.frombuffer(packed, np.int8).reshape(-1, encoder.width).astype(np.float32))
    return np.asarray(vectors.mean(axis=0), dtype=np.float32)


def has_learned(library: Library) -> bool:
    """Whether the project's prompts have ever been read into the cache, or there is no encoder to do it with."""
    sql = "SELECT 1 FROM learned WHERE project = ?"
    return not library.models.encoder_id or bool(library.cache.read(sql, project_key(library)))


def project_key(library: Library) -> str:
    return ascii(library.workspace.project)


def chore_vectors(library: Library, encoder: "Encoder") -> bytes:
    """The chores' vectors, packed. They are encoded once, and then read from the cache."""
    import numpy as np

    from hippo.models.encoder import compact

    english = [chore for chore in chores() if chore.isascii()]  # the others would only tell of their language
    # The empty digest ties this row to no note, so the cache keeps it when notes change or go.
    label = f"{library.models.encoder_id} {digest_of(' '.join(english))}"
    if rows := library.cache.read("SELECT vectors FROM sentences WHERE digest = '' AND encoder = ?", label):
        return bytes(rows[0][0])
    packed = compact(np.array([item.sentence for item in encoder.encode_all(english, query=True)])).tobytes()
    library.cache.write(("INSERT OR REPLACE INTO sentences VALUES ('', ?, ?)", [(label, packed)]))
    return packed
