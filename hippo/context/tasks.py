"""Ranking notes for a task by their best sections, each with the chance that it helps, and saying why in words."""

import math
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from hippo.context.habits import past_prompts
from hippo.context.matching import SectionMatch, Shortlist, match_sections
from hippo.context.question import read_question
from hippo.context.ranked import (
    ASKED_FLOOR,
    BELOW_FLOOR,
    FLOORS,
    NEVER_FOUND,
    SERVED,
    TOO_LOW,
    Pointer,
    Ranked,
    SectionSpot,
    Unasked,
    pointer_floor,
    too_unlikely,
)
from hippo.context.routine import without_routine
from hippo.notes.chunks import is_aside
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.notes.section_words import SectionWords
from hippo.notes.vectors import ready_vectors
from hippo.text.blend import Weights, load_weights, weigh
from hippo.text.markdown import Section
from hippo.text.words import keywords

# The two purposes of a ranking. Someone who asks mostly writes a sentence; a hook sees whatever is typed or pasted.
ASKED, UNASKED = "asked", "unasked"
# Each purpose has three sets of weights, each with a "by words" variant for when there is no encoder. "order" ranks the
# sections, "best" gives the log-odds that the first note helps, and "further" that another is worth serving too.
WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by tests/bench/fit_notes.py
WEIGHTS = load_weights(WEIGHTS_FILE)
MAX_LISTED = 8  # notes
_FURTHER_FLOORS = {ASKED: 0.35, UNASKED: 0.7}  # the least chance for a further note, where the best one is served
_SHORT_NOTE_CHARS = 950
_LONG_PAGE_CHARS = 2500
_LONG_PAGE_FLOOR = 0.25  # low, as the hook's chances are those of prompts that mostly want no note
_BEYOND_DOUBT = 0.95  # a long page with this chance by the asker's weights is served even under that floor
_COMPARED = 20  # a section's lead is measured against the mean score of this many of the best
# The signals of an unrelated section, which stands in for those that a small library lacks.
_UNRELATED = {"meaning": 0.1, "note meaning": 0.1, "tokens": 0.25, "strongest tokens": 0.3, "weakest tokens": 0.2}
_FOLLOW_UP_TERMS = 3  # a prompt with at most this many non-chore terms may be a follow-up to the one before
_SURE = 0.75  # it is not treated as one if it has several such terms and finds a section with this chance
# These two are taken off the log-odds. Wrong text from a long page costs ten pointers, and one of those stands in.
_LONG_PAGE_DOUBT = 0.75
_REPLY_DOUBT = 1.8  # for a match that is owed to the agent's last reply
_TERSE_CHARS = 60  # a shorter prompt may get pointers for the sake of the reply that it answers
_ANSWER_CHARS = 400  # for a shorter one, that reply has a say in which they are
_BY_TITLE = 0.8  # the chance that a note helps if its title is the subject; set by judgement
_POINTER_SLOPE = 0.3  # the log-odds that a section loses for each point of score that it is behind the best
_MOST_POINTER_ODDS = 1.5  # being sure of the best section is no reason to point to those far behind it
_MAX_SECTIONS = 3  # shown of one note
_MARGIN = 4  # a further section is shown if its score is within this of its note's best,
_LEAST_SHARE = 0.6  # and is this share of it, since a weak best is within the margin of almost anything
_LEAD_IN_CHARS = 120
_NAMED_WORDS = 4  # in a reason
_RELATED = 0.25  # the least cosine of a section that has to do with the task
_MANY_WORDS = 0.4  # a share of the task's words, by their weight
_CLOSENESS = ((0.55, "very close to it"), (0.4, "close to it"), (_RELATED, "loosely related"), (-1, "unrelated"))


class NoteMatch(NamedTuple):
    """A note's shortlisted sections, as one purpose ranks them."""

    matches: list[SectionMatch]  # best first
    shown: list[SectionMatch]  # those worth showing
    signals: dict[str, float]  # the best one's, and those that measure it against the other notes


def rank_for_task(
    library: Library, notes: Sequence[Note], task: str, *, words: bool = False, deadline: float | None = None
) -> list[Ranked]:
    """Every note, best first. Only those that are likely to help are marked as served."""
    question = read_question(task)
    vectors = None if words or not any(map(str.isalnum, question.text)) else ready_vectors(library, notes, deadline)
    found = match_sections(SectionWords(library, notes), vectors, question)
    ranking = _ranking(found, ASKED, ASKED_FLOOR)
    # The hook's weights know long pages far better, and whoever asks gets at least what the hook would serve.
    is_long = bool(found.meaning and ranking) and len(ranking[0].note.body) >= _LONG_PAGE_CHARS
    if is_long or not _serves(ranking):
        of_hook = _ranking(found, UNASKED, _LONG_PAGE_FLOOR if is_long else FLOORS["normal"])
        if _serves(of_hook) or (is_long and ranking[0].score < _BEYOND_DOUBT):
            ranking = of_hook
    return _with_the_rest(ranking, found, notes)


def rank_for_prompt(
    library: Library, notes: Sequence[Note], prompt: str, unasked: Unasked, *, words: bool, deadline: float | None
) -> list[Ranked]:
    """Like `rank_for_task`, for a hook. Empty for a routine request, which is recognised without loading a model."""
    question = read_question(without_routine(library, prompt, unasked.session))
    if question.is_chore or not (question.terms or unasked.reply):
        return []
    index = SectionWords(library, notes)
    vectors = None if words else ready_vectors(library, notes, deadline)
    past = past_prompts(library, unasked.session) if vectors else []
    found = match_sections(index, vectors, question, past)
    ranking = _ranking(found, UNASKED, unasked.floor, doubt=_LONG_PAGE_DOUBT)
    subject = found.question.subject
    is_sure = len(subject) > 1 and _serves(ranking) and ranking[0].score >= _SURE
    if unasked.earlier and 0 < len(subject) <= _FOLLOW_UP_TERMS and not is_sure:
        # The prompt before says what this one is about, and this one's words pick the section.
        earlier = read_question(without_routine(library, unasked.earlier, unasked.session))
        joined = read_question(f"{earlier.text}\n{question.text}")
        holding = {number for term in subject for number in index.holders(term)}
        again = match_sections(index, vectors, joined, past)
        followed = _ranking(again, UNASKED, unasked.floor, among=holding, doubt=_LONG_PAGE_DOUBT)
        if _serves(followed):
            followed[0].why = f"read with the prompt before, {followed[0].why}"
            return _with_the_rest(followed[:1], found, notes)
    # A reply matches the docs of the work in hand, so it only has a say in the pointers.
    readings, odds = [found], _odds(found, UNASKED)
    is_terse = len(question.text) < _TERSE_CHARS
    may_point = is_terse or _chance(odds) >= pointer_floor(unasked.floor)
    if unasked.reply and may_point and len(question.text) < _ANSWER_CHARS:
        readings.append(match_sections(index, vectors, question.with_reply(unasked.reply), past))
        if is_terse:
            odds = max(odds, _odds(readings[-1], UNASKED) - _REPLY_DOUBT)
    every = {ranked.note: ranked for ranked in _with_the_rest(ranking, found, notes)}
    for pointer in _pointers(readings, min(odds, _MOST_POINTER_ODDS)):
        every[pointer.note].pointers.append(pointer)
    return list(every.values())


def _pointers(readings: Sequence[Shortlist], odds: float) -> list[Pointer]:
    """The sections to point to, by their mean score with the prompt alone and with the reply. The best gets `odds`."""
    scores = [{it.number: weigh(it.signals, blend(each, UNASKED, "order")) for it in each.matches} for each in readings]
    matches = {it.number: it for each in readings for it in each.matches if _is_related(it)}
    # A section that one reading did not shortlist is taken to be as good as the last that it did.
    means = {
        at: sum(it.get(at, min(it.values(), default=0)) for it in scores) / len(scores) for at in set().union(*scores)
    }
    top = max(means.values(), default=0)
    pasted = {it.number for it in readings[0].matches if it.only_pasted}
    if any(means[at] == top for at in pasted):
        pasted.clear()  # the paste is what the prompt is about
    return [
        Pointer(match.note, SectionSpot(match.section), _chance(odds - _POINTER_SLOPE * (top - means[at])))
        for at, match in matches.items()
        if at not in pasted and means[at] >= min(top, _LEAST_SHARE * top)
    ]


def _is_related(match: SectionMatch) -> bool:
    """Whether a section says something of its own, and is near the task by meaning or holds many of its words."""
    signals = match.signals
    is_near = signals.get("meaning", 1) >= _RELATED or signals["coverage"] >= _MANY_WORDS
    return is_near and not (signals["aside"] or _leads_in(match))


def blend(found: Shortlist, purpose: str, step: str) -> Weights:
    """The weights for one step: "order", "best" or "further"."""
    return WEIGHTS[f"{purpose} {step}" if found.meaning else f"{purpose} {step} by words"]


def in_order(found: Shortlist, purpose: str, among: Collection[int] | None = None) -> list[NoteMatch]:
    """The shortlisted notes, best first. `among` limits the sections listed, but not those they are compared with."""
    weights = blend(found, purpose, "order")
    scores = {match.number: round(weigh(match.signals, weights), 4) for match in found.matches}
    by_note: dict[Note, list[SectionMatch]] = {}
    for match in sorted(found.matches, key=lambda it: (-scores[it.number], -it.note.score, it.note.path, it.number)):
        if among is None or match.number in among:
            by_note.setdefault(match.note, []).append(match)
    rivals = sorted(scores.values(), reverse=True) + [weigh(_UNRELATED, weights)] * (_COMPARED - len(scores))
    mean = sum(rivals[:_COMPARED]) / _COMPARED
    top = max(rivals)
    total = sum(math.exp(score - top) for score in rivals)
    notes: list[NoteMatch] = []
    for matches in by_note.values():
        best = matches[0]
        shown = _worth_showing(matches, scores)
        signals = best.signals | {
            "score": scores[best.number],
            "lead": scores[best.number] - mean,
            "behind": rivals[0] - scores[best.number],
            "share": sum(math.exp(scores[match.number] - top) for match in shown) / total,
            "leads in": _leads_in(best),
            "adds": found.meaning.adds_to(best, notes[0].matches[0]) if found.meaning and notes else 0,
        }
        notes.append(NoteMatch(matches, shown, signals))
    return notes


def _odds(found: Shortlist, purpose: str, among: Collection[int] | None = None) -> float:
    """The log-odds that the best note helps."""
    if not (ordered := in_order(found, purpose, among)):
        return -math.inf
    odds = weigh(ordered[0].signals, blend(found, purpose, "best"))
    # The hook's weights were fitted mostly on long pages and overrate a short note, so take the lower estimate.
    if purpose == UNASKED and _is_short(ordered[0].matches[0].note):
        return min(odds, _odds(found, ASKED, among))
    return odds


def _is_short(note: Note) -> bool:
    return len(note.body) < _SHORT_NOTE_CHARS


def _ranking(
    found: Shortlist, purpose: str, floor: float, among: Collection[int] | None = None, doubt: float = 0
) -> list[Ranked]:
    """The shortlisted notes, each with its chance of helping and its fate. `doubt` lowers it where the best is long."""
    ordered = in_order(found, purpose, among)
    if not ordered:
        return []
    first = ordered[0].matches[0].note
    doubt = 0 if _is_short(first) else doubt
    odds = _odds(found, purpose, among) - doubt
    ranking = []
    for place, (matches, shown, signals) in enumerate(ordered):
        chance = _chance(odds + signals["score"] - ordered[0].signals["score"])
        ranked = Ranked(matches[0].note, chance, _reason(matches[0], found), parts=_spots(matches, shown))
        # A further note is served for being about a part of the task that the best one is not, or for being as good.
        further = _chance(weigh(signals, blend(found, purpose, "further")) - doubt)
        belongs = place == 0 or (place < MAX_LISTED and further >= _FURTHER_FLOORS[purpose])
        if _chance(odds) < floor or not belongs:
            ranked.fate = TOO_LOW if chance >= floor else BELOW_FLOOR
            reason = f"it adds too little to {first.id}" if chance >= floor else too_unlikely(chance, floor)
            ranked.why += f"; {reason}"
        ranking.append(ranked)
    return _title_first(ranking, found, floor)


def _title_first(ranking: list[Ranked], found: Shortlist, floor: float) -> list[Ranked]:
    """The ranking, led by the best of the notes whose title is the question's subject."""
    titled = next((ranked for ranked in ranking if ranked.note in found.titled), None)
    if not titled or floor > _BY_TITLE:
        return ranking
    titled.score, titled.fate = max(ranking[0].score, _BY_TITLE), SERVED
    titled.why = f"its title is the task's subject, {titled.why.partition(';')[0]}"
    return [titled, *(ranked for ranked in ranking if ranked is not titled)]


def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-max(log_odds, -50)))


def _serves(ranking: list[Ranked]) -> bool:
    return bool(ranking) and ranking[0].fate == SERVED


def _reason(match: SectionMatch, found: Shortlist) -> str:
    spelled = keywords(found.question.text)
    shared = ", ".join(f'"{spelled[term]}"' for term in found.words.held_by(match.number)[:_NAMED_WORDS])
    reason = f"it shares {shared or 'no word'} with the task"
    if not found.meaning:
        return reason
    closeness = next(name for least, name in _CLOSENESS if match.signals["meaning"] >= least)
    return f"{reason}, and its meaning is {closeness}"


def _with_the_rest(ranking: list[Ranked], found: Shortlist, notes: Sequence[Note]) -> list[Ranked]:
    """The ranking, then the notes that match weakly, then those that do not match."""
    every = {ranked.note: ranked for ranked in ranking}
    for note in [*(match.note for match in found.matches), *found.others]:
        every.setdefault(note, Ranked(note, 0, "other sections match the task far better", BELOW_FLOOR))
    why = "it is unrelated to the task" if found.meaning else "it shares no word with the task"
    return [*every.values(), *(Ranked(note, 0, why, NEVER_FOUND) for note in notes if note not in every)]


def _worth_showing(matches: Sequence[SectionMatch], scores: dict[int, float]) -> list[SectionMatch]:
    """A note's best match, and its others that score nearly as well and are neither asides nor lead-ins."""
    best, *others = matches
    least = max(scores[best.number] - _MARGIN, _LEAST_SHARE * scores[best.number])
    near = [match for match in others if scores[match.number] >= least and (best.only_pasted or not match.only_pasted)]
    return [best, *(match for match in near if not (match.signals["aside"] or _leads_in(match)))][:_MAX_SECTIONS]


def _spots(matches: Sequence[SectionMatch], shown: Sequence[SectionMatch]) -> list[SectionSpot]:
    """The sections to serve. A lone section that only introduces its subsections gets the best of them added."""
    spots = [SectionSpot(match.section, match.start) for match in shown]
    if len(shown) == 1 and _leads_in(shown[0]):
        below = _subsections(shown[0])
        spots.append(SectionSpot(next((match.section for match in matches if match.section in below), below[0])))
    return spots


def _leads_in(match: SectionMatch) -> bool:
    """Whether a section is only a line or two above its subsections, and so says little without them."""
    return len(match.note.text_of(match.section)) < _LEAD_IN_CHARS and bool(_subsections(match))


def _subsections(match: SectionMatch) -> list[Section]:
    sections = match.note.sections
    inside = takewhile(lambda other: other.level > match.section.level, sections[sections.index(match.section) + 1 :])
    return [other for other in inside if other.paragraphs and not is_aside(other)]
