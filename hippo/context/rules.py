"""Ranking the rules that apply to some files."""

from collections.abc import Sequence

from hippo.context.ranked import OUT_OF_SCOPE, Ranked
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.notes.scope import is_standing, specificity


def rank_for_paths(
    library: Library, notes: Sequence[Note], paths: Sequence[str], *, words: bool = False, deadline: float | None = None
) -> list[Ranked]:
    """Every rule that applies, best first, then those that do not. With no paths, the standing rules apply."""
    ranking, others = [], []
    for note in notes:
        fits = [found for path in paths if (found := specificity(note.scope, path)) is not None]
        if fits or (not paths and is_standing(note.scope)):
            ranking.append(Ranked(note, max(fits, default=0), "its scope matches"))
        else:
            others.append(Ranked(note, 0, "its scope matches none of the paths", OUT_OF_SCOPE))
    return sorted(ranking, key=lambda ranked: (-ranked.score, -ranked.note.score, ranked.note.path)) + others
