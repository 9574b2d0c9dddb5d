"""From the signals of the matching sections to an order, and to the chance that a note helps."""

import math
from pathlib import Path

from hippo.context.matching import Matches
from hippo.context.parts import leads_in, sections_to_show
from hippo.context.word_matches import Match
from hippo.notes.note import Note
from hippo.text.blend import Weights, load_weights, weigh

# A task that someone asks about is mostly a sentence in their own words. A hook sees whatever is typed or pasted.
ASKED, UNASKED = "asked", "unasked"
# Each has three blends, and a twin "by words" of each. "order" ranks the sections. "best" is the log-odds that the
# first note helps, and "further" that another does beside it.
WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by tests/bench/fit_notes.py
WEIGHTS = load_weights(WEIGHTS_FILE)
_FIELD = 20  # the best sections, whose mean score the leader is measured against
# The signals of an unrelated section, which stands in for those that a small library lacks.
_UNRELATED = {"meaning": 0.1, "note meaning": 0.1, "tokens": 0.25, "strongest tokens": 0.3}


def blend(found: Matches, purpose: str, step: str) -> Weights:
    return WEIGHTS[f"{purpose} {step}" if found.by_meaning else f"{purpose} {step} by words"]


def in_order(found: Matches, purpose: str) -> list[list[Match]]:
    """The matches by note, best first. Each note's best gets the signals that measure it against the others."""
    weights = blend(found, purpose, "order")
    for match in found.shortlist:
        match.score = round(weigh(match.signals, weights), 4)
    matches = sorted(found.shortlist, key=lambda it: (-it.score, -it.note.score, it.note.path, it.number))
    by_note: dict[Note, list[Match]] = {}
    for match in matches:
        if found.among is None or match.number in found.among:
            by_note.setdefault(match.note, []).append(match)
    groups = list(by_note.values())
    scores = [match.score for match in matches] + [weigh(_UNRELATED, weights)] * (_FIELD - len(matches))
    field, top = sum(scores[:_FIELD]) / _FIELD, max(scores)
    total = sum(math.exp(score - top) for score in scores)
    for group in groups:
        best = group[0]
        best.signals |= {
            "score": best.score,
            "lead": best.score - field,
            "behind": scores[0] - best.score,
            "share": sum(math.exp(match.score - top) for match in sections_to_show(group)) / total,
            "leads in": leads_in(best.note, best.section),
            "adds": found.adds(best, groups[0][0]),
        }
    return groups


def odds_of(best: Match, found: Matches, purpose: str, step: str) -> float:
    return weigh(best.signals, blend(found, purpose, step))


def chance_at(odds: float) -> float:
    return 1 / (1 + math.exp(-max(odds, -50)))
