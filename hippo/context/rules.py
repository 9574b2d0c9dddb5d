"""Ranking the rules that apply to some files: in three tiers, then by how closely they fit, then by rank fusion."""

import os
import re
from bisect import bisect_right
from collections.abc import Container, Sequence
from typing import NamedTuple

from hippo.context.ranked import OUT_OF_SCOPE, Ranked
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.notes.scope import is_standing, specificity
from hippo.system.light import late_pattern
from hippo.text.bm25 import BM25, flat_rarity
from hippo.text.file_types import speaks_of_type
from hippo.text.names import is_file_name, possible_paths
from hippo.text.words import keywords, spell_out, tokens

FUSION = ("scope", "path words", "mention", "meaning")  # the signals, which count alike
RANK_OFFSET = 4  # small, as only the first few places of each signal mean much
NARROW = 1.0  # a scope that names a folder or a file, not just a file type
MAX_ENCODED_PATHS = 48
_OF_ITS_TYPE = 0.25  # added to the narrowness of a broad rule that speaks of the file's type
_FOLDER_SHARE = 0.3  # the weight of a word from a folder's name, where one from the file's name has 1
_FAINT = 0.25  # a word score under this share of the best rule's is ignored
_TIERS = ("it names only other files", "it is a general rule", "it is about these files")
_CODE_SPAN = late_pattern(r"`([^`\n]{1,200})`")
_ANY_FOLDER_HAS = ("index", "__init__", "main", "mod", "page", "route")
FILE, HELPER, FOLDER = 3, 2, 1  # how precisely a rule names a path; HELPER is by the file's stem, as an identifier

Fits = dict[Note, dict[str, float]]  # for each rule, the paths it applies to and how narrowly


class PathMention(NamedTuple):
    """How a rule's text names a path."""

    strength: int  # FILE, HELPER, FOLDER or 0
    text: str
    names_files: bool  # whether it names any file at all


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
    library: Library,
    notes: Sequence[Note],
    paths: Sequence[str],
    *,
    words: bool = False,
    deadline: float | None = None,
    has: Container[str] = (),
) -> list[Ranked]:
    """Every rule that applies, best first, then the other notes. With no paths, the standing rules apply.

    With a deadline, no time goes on the order unless two of the rules are new to a conversation that `has` some.
    """
    fits: Fits = {}
    others = []
    for note in notes:
        found = fits_of(note, paths) if note.scope else {}
        if found or (not paths and is_standing(note.scope)):
            fits[note] = found
        else:
            others.append(Ranked(note, 0, _why_not(note, paths), OUT_OF_SCOPE))
    if deadline is not None and sum(note.path not in has for note in fits) < 2:
        return [*(Ranked(note, 1, "its scope applies") for note in fits), *others]
    mentions = {note: mention_of(note, paths) for note in fits}
    signals = {
        "scope": {note: max(found.values(), default=0) for note, found in fits.items()},
        "path words": _path_words(notes, fits),
        "mention": {note: float(mention.strength) for note, mention in mentions.items()},
        "meaning": {} if words else _meaning(library, fits, deadline),
    }
    places = {name: _places(signals[name]) for name in FUSION}
    behind = _steps_behind(fits)
    ranking = []
    for note, mention in mentions.items():
        tier = _tier(signals["scope"][note], mention)
        held = {name: place[note] for name, place in places.items() if note in place}
        fused = sum(RANK_OFFSET / (RANK_OFFSET + place) for place in held.values())
        reasons = [_TIERS[tier] if paths else "it is a standing rule", *(f"{name} #{at}" for name, at in held.items())]
        if mention.strength:
            reasons.append(f"names {mention.text}")
        # A word of a file's name is weak evidence, so it only orders rules that fit equally closely.
        steps = 0 if mention.strength else behind.get(note, 0)
        if steps:
            reasons.append("another rule fits more closely")
        within_tier = (1 + fused / len(FUSION)) / 2 ** (steps + 1)
        ranking.append(Ranked(note, (tier + within_tier) / len(_TIERS), ", ".join(reasons)))
    return sorted(ranking, key=lambda ranked: (-round(ranked.score, 6), -ranked.note.score, ranked.note.path)) + others


def fits_of(rule: Note, paths: Sequence[str]) -> dict[str, float]:
    """The paths that a rule applies to, and how narrowly."""
    return {path: narrow for path in paths if (narrow := specificity(rule.scope, path)) is not None}


def _why_not(note: Note, paths: Sequence[str]) -> str:
    if not paths:
        return "it is served only for the files in its scope" if note.scope else "it is served only for a task"
    return "its scope matches none of the paths" if note.scope else "it has no scope, and names none of the paths"


def _tier(narrowness: float, mention: PathMention) -> int:
    """A position in `_TIERS`."""
    if narrowness >= NARROW or mention.strength:
        return 2
    return 0 if mention.names_files else 1


def _steps_behind(fits: Fits) -> dict[Note, int]:
    """For each rule, how many degrees of fit lie above its own, at the path where that is fewest.

    Scopes are compared one path at a time, as a deeper folder elsewhere is no closer fit.
    """
    by_path: dict[str, dict[Note, float]] = {}
    for note, found in fits.items():
        types = {os.path.splitext(path)[1] for path, narrow in found.items() if narrow <= NARROW}
        in_scope = tokens(" ".join(note.scope)) if types else []
        spoken = {it for it in types if it[1:] not in in_scope and speaks_of_type(f"{note.title}\n{note.body}", it)}
        for path, narrow in found.items():
            by_path.setdefault(path, {})[note] = narrow + _OF_ITS_TYPE * (os.path.splitext(path)[1] in spoken)
    steps: dict[Note, int] = {}
    for closeness in by_path.values():
        degrees = sorted(set(closeness.values()), reverse=True)
        for note, own in closeness.items():
            steps[note] = min(degrees.index(own), steps.get(note, len(degrees)))
    return steps


def _places(values: dict[Note, float]) -> dict[Note, int]:
    """Each rule's rank from 1, with ties sharing one. A rule whose value is not above 0 gets none."""
    ordered = sorted(round(value, 5) for value in values.values())
    return {note: len(ordered) - bisect_right(ordered, round(v, 5)) + 1 for note, v in values.items() if v > 0}


def _phrases(path: str) -> tuple[str, str]:
    """The words of a file's name, and of its two nearest folders."""
    *folders, filename = path.split("/")
    return spell_out(filename.rpartition(".")[0] or filename), spell_out(" ".join(folders[-2:]))


def _path_words(notes: Sequence[Note], fits: Fits) -> dict[Note, float]:
    """Each rule's BM25 score for its best path. A sum would let thirty generic files drown one that matters."""
    if not any(fits.values()):
        return {}  # early, as the index reads every note's terms
    index = _NoteWords(notes)
    terms = {path: [keywords(phrase) for phrase in _phrases(path)] for found in fits.values() for path in found}

    def score(note: Note, path: str, in_scope: Container[str]) -> float:
        name, folders = terms[path]
        # A folder that the scope names already counts in the "scope" signal.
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
    """Each rule's closeness in meaning to the nearest of the paths that it applies to."""
    from hippo.notes.vectors import ready_vectors

    narrowest = sorted((-narrow, path) for found in fits.values() for path, narrow in found.items())
    paths = list(dict.fromkeys(path for _, path in narrowest))[:MAX_ENCODED_PATHS]
    if not (paths and len(fits) > 1 and (vectors := ready_vectors(library, list(fits), deadline))):
        return {}
    from hippo.context.meaning import path_meanings

    rows = path_meanings(vectors, list(fits), [_phrases(path) for path in paths])
    return {
        note: max((score for path, score in zip(paths, row, strict=True) if path in found), default=0)
        for (note, found), row in zip(fits.items(), rows, strict=True)
    }


def mention_of(note: Note, paths: Sequence[str]) -> PathMention:
    """The most exact way in which a note names any of some paths."""
    text = "\n".join([note.title, note.body, *note.sources])
    names = possible_paths(text)
    files = set(filter(is_file_name, names))
    quoted = {word for span in _CODE_SPAN.findall(text) for word in re.findall(r"[\w-]+", span)}
    identifiers = {_bare_name(word) for name in names - files for word in re.split(r"[./]", name)}
    found = [PathMention(0, "", bool(files))]
    for path in paths:
        folder, _, filename = f"/{path}".rpartition("/")
        stem = filename.rpartition(".")[0] or filename
        for name in names:
            if f"/{path}".endswith(f"/{name}") and (
                "/" in name or (stem not in _ANY_FOLDER_HAS and name != stem.lower())
            ):
                found.append(PathMention(FILE, name, True))
            elif "/" in name and folder.endswith(f"/{name.rstrip('/')}"):
                found.append(PathMention(FOLDER, name, bool(files)))
        # A one-word stem could be ordinary prose, so it counts only inside backticks.
        compound = re.search(r"[a-z][A-Z]|[^\W_][_-][^\W_]", stem)
        if stem not in _ANY_FOLDER_HAS and (_bare_name(stem) in identifiers if compound else stem in quoted & names):
            found.append(PathMention(HELPER, stem, bool(files)))
    return max(found)


def _bare_name(name: str) -> str:
    """A name without case or separators, as `date-range`, `date_range` and `DateRange` are one helper."""
    return name.lower().replace("_", "").replace("-", "")
