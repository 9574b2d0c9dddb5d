"""Ranking the rules that apply to some files: in three tiers, and within each by reciprocal rank fusion."""

from bisect import bisect_right
from collections.abc import Container, Sequence

from hippo.context.mentions import Mention, mention_of
from hippo.context.ranked import OUT_OF_SCOPE, Ranked
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.notes.scope import is_standing, specificity
from hippo.notes.vectors import ready_vectors
from hippo.text.bm25 import BM25, flat_rarity
from hippo.text.words import keywords, spell_out

FUSION = {"scope": 1.0, "path words": 1.0, "mention": 1.0, "meaning": 1.0}  # unequal weights did no better
RANK_OFFSET = 4  # small, as only the first few places of each signal mean much
NARROW = 1.0  # a scope that names a folder or a file, not just a file type
MAX_ENCODED_PATHS = 48
_FOLDER_SHARE = 0.3  # of a folder's words, beside those of the file's name
_FAINT = 0.25
_TIERS = ("it names only other files", "it is a general rule", "it is about these files")

Fits = dict[Note, dict[str, float]]  # for each rule, the paths it applies to and how narrowly


class _NoteWords(BM25[Note]):
    """BM25 over whole notes, from the terms that the cache keeps with each."""

    def __init__(self, notes: Sequence[Note]) -> None:
        super().__init__({note: len(note.terms) for note in notes}, self._count_term)

    def _count_term(self, term: str) -> dict[Note, int]:
        marked = f"|{term}|"
        return {note: note.terms.count(marked) for note in self.lengths if marked in note.terms}

    def rarity(self, term: str) -> float:
        return flat_rarity(len(self.holders(term)), len(self.lengths))


def rank_for_paths(
    library: Library, notes: Sequence[Note], paths: Sequence[str], *, words: bool = False, deadline: float | None = None
) -> list[Ranked]:
    """Every rule that applies, best first, then the other notes. With no paths, the standing rules apply."""
    fits: Fits = {}
    others = []
    for note in notes:
        found = {path: narrow for path in paths if (narrow := specificity(note.scope, path)) is not None}
        if found or (not paths and is_standing(note.scope)):
            fits[note] = found
        else:
            others.append(Ranked(note, 0, _why_not(note, paths), OUT_OF_SCOPE))
    mentions = {note: mention_of(note, paths) for note in fits}
    signals = {
        "scope": {note: max(found.values(), default=0) for note, found in fits.items()},
        "path words": _path_words(notes, fits),
        "mention": {note: float(mention.strength) for note, mention in mentions.items()},
        "meaning": {} if words else _meaning(library, fits, deadline),
    }
    places = {name: _places(signals[name]) for name in FUSION}
    ranking = []
    for note, mention in mentions.items():
        tier = _tier(signals["scope"][note], mention)
        held = {name: place[note] for name, place in places.items() if note in place}
        fused = sum(FUSION[name] * RANK_OFFSET / (RANK_OFFSET + place) for name, place in held.items())
        reasons = [_TIERS[tier] if paths else "it is a standing rule", *(f"{name} #{at}" for name, at in held.items())]
        if mention.strength:
            reasons.append(f"names {mention.text}")
        ranking.append(Ranked(note, (tier + fused / sum(FUSION.values())) / len(_TIERS), ", ".join(reasons)))
    return sorted(ranking, key=lambda ranked: (-round(ranked.score, 6), -ranked.note.score, ranked.note.path)) + others


def _why_not(note: Note, paths: Sequence[str]) -> str:
    if not paths:
        return "it is served only for the files in its scope" if note.scope else "it is served only for a task"
    return "its scope matches none of the paths" if note.scope else "it has no scope, and names none of the paths"


def _tier(narrowness: float, mention: Mention) -> int:
    """A position in `_TIERS`."""
    if narrowness >= NARROW or mention.strength:
        return 2
    return 0 if mention.names_files else 1


def _places(values: dict[Note, float]) -> dict[Note, int]:
    """Ranks from 1, shared by equals. A rule that a signal says nothing about has none."""
    ordered = sorted(round(value, 5) for value in values.values())
    return {note: len(ordered) - bisect_right(ordered, round(v, 5)) + 1 for note, v in values.items() if v > 0}


def _phrases(path: str) -> tuple[str, str]:
    """The words of a file's name, and of its two nearest folders."""
    *folders, filename = path.split("/")
    return spell_out(filename.rpartition(".")[0] or filename), spell_out(" ".join(folders[-2:]))


def _path_words(notes: Sequence[Note], fits: Fits) -> dict[Note, float]:
    """A rule's best path counts, not their sum, so thirty generic files do not drown one that matters."""
    index = _NoteWords(notes)
    terms = {path: [keywords(phrase) for phrase in _phrases(path)] for found in fits.values() for path in found}

    def score(note: Note, path: str, in_scope: Container[str]) -> float:
        name, folders = terms[path]
        # A folder that the scope names has been counted there.
        shares = {term: _FOLDER_SHARE for term in folders if term not in in_scope} | dict.fromkeys(name, 1.0)
        return sum(share * index.rarity(term) * index.holders(term).get(note, 0) for term, share in shares.items())

    best = {}
    for note, found in fits.items():
        in_scope = keywords(" ".join(note.scope))
        best[note] = max((score(note, path, in_scope) for path in found), default=0)
    # A rank hides how weak a match is, so faint ones get none.
    faint = max(best.values(), default=0) * _FAINT
    return {note: value for note, value in best.items() if value > faint}


def _meaning(library: Library, fits: Fits, deadline: float | None) -> dict[Note, float]:
    narrowest = sorted((-narrow, path) for found in fits.values() for path, narrow in found.items())
    paths = list(dict.fromkeys(path for _, path in narrowest))[:MAX_ENCODED_PATHS]
    if not (paths and len(fits) > 1 and (vectors := ready_vectors(library, list(fits), deadline))):
        return {}
    from hippo.context.meaning_matches import path_meanings

    rows = path_meanings(vectors, list(fits), [_phrases(path) for path in paths])
    return {
        note: max((score for path, score in zip(paths, row, strict=True) if path in found), default=0)
        for (note, found), row in zip(fits.items(), rows, strict=True)
    }
