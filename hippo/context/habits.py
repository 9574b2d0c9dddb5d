"""What people say to their agents all the time, and so says nothing about which note is wanted.

It starts from the chores of any project. `learning` adds a project's own prompts.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from hippo.context.chores import chore_terms, chores
from hippo.notes.library import Library, digest_of
from hippo.text.words import word_overlap

if TYPE_CHECKING:
    from hippo.models.encoder import Encoder, Floats

_CHORE_SHARE = 0.04  # of prompts, taken to hold a word that one chore has
_RARE_SHARE = 0.004  # of prompts; a word cannot be known to be rarer
_DOUBT = 50  # prompts, added to those counted, so that a short history shows little
_ENOUGH = 20  # prompts; in fewer, a repeat is one matter that came up again, and no habit
_TELLING = 0.42  # the weight of a word that is in about one prompt of ten
_ALIKE = 0.5  # of two prompts' words


class PastPrompt(NamedTuple):
    session: str
    terms: str  # each between bars
    opened: str  # the Markdown files that the agent read next, one a line
    vector: bytes  # empty if it has none by today's encoder


class Habits:
    def __init__(self, library: Library, prompts: Sequence[PastPrompt] = ()) -> None:
        self._library = library
        self.prompts = prompts
        self._counted = prompts if len(prompts) >= _ENOUGH else ()
        self._terms = "".join(prompt.terms for prompt in self._counted)
        self.weight = cache(self._weight)

    def _weight(self, term: str) -> float:
        """1 for a word that is new, down to 0 for one that is in every prompt."""
        repeats = self._terms.count(f"|{term}|") - 1
        share = max(_CHORE_SHARE * math.sqrt(chore_terms()[term]), repeats / (len(self.prompts) + _DOUBT))
        return max(0, math.log(share + _RARE_SHARE) / math.log(_RARE_SHARE))

    def telling(self, terms: Collection[str]) -> list[str]:
        return [term for term in terms if term not in chore_terms() and self.weight(term) > _TELLING]

    @property
    def depth(self) -> float:
        """From 0, with no history, towards 1."""
        return len(self._counted) / (len(self._counted) + _DOUBT)

    def usual_vector(self, encoder: "Encoder") -> "Floats":
        """The mean of prompts' vectors. Its product with a chunk's vector is how close that is to any prompt."""
        import numpy as np

        from hippo.models.encoder import unit

        packed = b"".join([chore_vectors(self._library, encoder), *(prompt.vector for prompt in self._counted)])
        vectors = unit(np.frombuffer(packed, np.int8).reshape(-1, encoder.width).astype(np.float32))
        return np.asarray(vectors.mean(axis=0), dtype=np.float32)

    def opened_after(self, terms: Collection[str]) -> dict[str, float]:
        """The files that agents read after like prompts in several conversations, each with the chance that they do."""
        if not any(self._is_like(prompt, terms) for prompt in self._with_files):
            return {}
        alike = [prompt for prompt in self.prompts if self._is_like(prompt, terms)]
        read = {(path, prompt.session) for prompt in alike for path in prompt.opened.splitlines()}
        conversations = len({prompt.session for prompt in alike})
        counts = Counter(path for path, _ in read)
        return {path: count / (conversations + 1) for path, count in counts.items() if count > 1}

    @cached_property
    def _with_files(self) -> list[PastPrompt]:
        return [prompt for prompt in self.prompts if prompt.opened]

    @staticmethod
    def _is_like(prompt: PastPrompt, terms: Collection[str]) -> bool:
        return word_overlap(set(terms), set(prompt.terms.split("|")) - {""}) >= _ALIKE


def project_habits(library: Library, without_session: str) -> Habits:
    """A conversation never learns from itself, so a replay of it knows no more than the hook did."""
    sql = """SELECT session, terms, opened, CASE encoder WHEN ? THEN vector ELSE x'' END FROM prompts
        WHERE project = ? AND session != ?"""
    rows = library.cache.read(sql, library.models.encoder_id, project_key(library), without_session)
    return Habits(library, [PastPrompt(*row) for row in rows])


def has_learned(library: Library) -> bool:
    return bool(library.cache.read("SELECT 1 FROM learned WHERE project = ?", project_key(library)))


def project_key(library: Library) -> str:
    return ascii(library.workspace.project)


def chore_vectors(library: Library, encoder: "Encoder") -> bytes:
    import numpy as np

    from hippo.models.encoder import compact

    # The cache keeps a row that has no digest whatever becomes of the notes.
    label = f"{library.models.encoder_id} {digest_of(' '.join(chores()))}"
    if rows := library.cache.read("SELECT vectors FROM sentences WHERE digest = '' AND encoder = ?", label):
        return bytes(rows[0][0])
    packed = compact(np.array([item.sentence for item in encoder.encode_all(chores(), query=True)])).tobytes()
    library.cache.write(("INSERT OR REPLACE INTO sentences VALUES ('', ?, ?)", [(label, packed)]))
    return packed
