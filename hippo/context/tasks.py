"""Ranking notes for a task by their best sections, each with the chance that it helps, and saying why in words."""

import math
import re
from collections.abc import Sequence

from hippo.context.chances import ASKED, UNASKED, chance_at, in_order, odds_of
from hippo.context.eagerness import ASKED_FLOOR, FLOORS, Unasked, too_unlikely
from hippo.context.habits import Habits, project_habits
from hippo.context.matching import Matches, match_sections
from hippo.context.parts import parts_of
from hippo.context.question import Question, read_question
from hippo.context.ranked import BELOW_FLOOR, NEVER_FOUND, SERVED, TOO_LOW, Part, Ranked
from hippo.context.word_matches import Match
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.notes.section_words import SectionWords
from hippo.notes.vectors import ready_vectors
from hippo.text.words import keywords

MAX_LISTED = 8
_FURTHER_FLOORS = {ASKED: 0.35, UNASKED: 0.7}  # for a further note, where the best one is served
_TERSE = 3  # telling words, in a prompt that may lean on the one before
_SURE = 0.75  # a prompt whose two or three words find a section this likely has a subject of its own
_ASKS = re.compile(r"\b(?:how (?!are you)|why|where (?!were|you))", re.IGNORECASE)
_NAMED_WORDS = 4
_SHORT_NOTE_CHARS = 950
_CLOSENESS = ((0.55, "very close to it"), (0.4, "close to it"), (0.25, "loosely related"), (-1, "unrelated"))


def needs_no_note(question: Question, habits: Habits) -> bool:
    """It has only the words of chores and of this project's every prompt, and does not ask how, why or where."""
    return not question.terms or not (habits.telling(question.terms) or _ASKS.search(question.text))


def rank_for_task(
    library: Library, notes: Sequence[Note], task: str, *, words: bool = False, deadline: float | None = None
) -> list[Ranked]:
    """Every note, best first. Only those that are likely to help are marked as served."""
    question = read_question(task)
    vectors = None if words or not any(map(str.isalnum, question.text)) else ready_vectors(library, notes, deadline)
    found = match_sections(SectionWords(library, notes), vectors, question, Habits(library))
    ranking = _ranking(found, ASKED, ASKED_FLOOR)
    # Whoever asks gets at least what the hook would have served by default.
    if not _speaks(ranking) and _speaks(of_hook := _ranking(found, UNASKED, FLOORS["normal"])):
        ranking = of_hook
    return _with_the_rest(ranking, found, notes)


def rank_for_prompt(
    library: Library, notes: Sequence[Note], prompt: str, unasked: Unasked, deadline: float | None = None
) -> list[Ranked]:
    """The same for a hook. Empty where the prompt can need no note, which is told without a model."""
    question, habits = read_question(prompt), project_habits(library, unasked.session)
    opened = _opened_before(notes, question, habits, unasked.floor)
    if needs_no_note(question, habits) and not opened:
        return []
    index, vectors = SectionWords(library, notes), ready_vectors(library, notes, deadline)
    found = match_sections(index, vectors, question, habits)
    ranking = _ranking(found, UNASKED, unasked.floor)
    alone = ranking[0].score if _speaks(ranking) else 0
    telling = habits.telling(found.question.terms)
    if opened and not alone:
        opened.parts = next((ranked.parts for ranked in ranking if ranked.note is opened.note), opened.parts)
        ranking = [opened, *(ranked for ranked in ranking if ranked.note is not opened.note)]
    elif unasked.earlier and (len(telling) == 1 or (1 < len(telling) <= _TERSE and alone < _SURE)):
        # The subject is in the prompt before, and this one's words pick the section.
        joined = read_question(f"{read_question(unasked.earlier).text}\n{question.text}")
        with_earlier = match_sections(index, vectors, joined, habits)
        with_earlier.among = {number for term in telling for number in index.holders(term)}
        if _speaks(followed := _ranking(with_earlier, UNASKED, unasked.floor)):
            followed[0].why = f"read with the prompt before, {followed[0].why}"
            ranking = followed[:1]
    return _with_the_rest(ranking, found, notes)


def _ranking(found: Matches, purpose: str, floor: float) -> list[Ranked]:
    if_asked, groups = _best_odds(found) if purpose == UNASKED else math.inf, in_order(found, purpose)
    if not groups:
        return []
    first, ranking = groups[0][0], []
    odds = odds_of(first, found, purpose, "best")
    # The hook's weights were learned mostly on long pages, and are too kind to a short note.
    if len(first.note.body) < _SHORT_NOTE_CHARS:
        odds = min(odds, if_asked)
    for place, group in enumerate(groups):
        best = group[0]
        chance = chance_at(odds + best.score - first.score)
        ranked = Ranked(best.note, chance, _evidence(best, found), parts=parts_of(group))
        # A further note is served for being about a part of the task that the best one is not, or for being as good.
        belongs = place < MAX_LISTED and chance_at(odds_of(best, found, purpose, "further")) >= _FURTHER_FLOORS[purpose]
        if chance_at(odds) < floor or (place and not belongs):
            ranked.fate = TOO_LOW if chance >= floor else BELOW_FLOOR
            reason = f"it adds too little to {first.note.id}" if chance >= floor else too_unlikely(chance, floor)
            ranked.why += f"; {reason}"
        ranking.append(ranked)
    return ranking


def _best_odds(found: Matches) -> float:
    """That the best note helps someone who asks."""
    groups = in_order(found, ASKED)
    return odds_of(groups[0][0], found, ASKED, "best") if groups else -math.inf


def _speaks(ranking: list[Ranked]) -> bool:
    return bool(ranking) and ranking[0].fate == SERVED


def _evidence(match: Match, found: Matches) -> str:
    spelled = keywords(found.question.text)
    shared = ", ".join(f'"{spelled[term]}"' for term in found.words.held_by(match.number)[:_NAMED_WORDS])
    evidence = f"it shares {shared or 'no word'} with the task"
    if "meaning" not in match.signals:
        return evidence
    closeness = next(name for least, name in _CLOSENESS if match.signals["meaning"] >= least)
    return f"{evidence}, and its meaning is {closeness}"


def _opened_before(notes: Sequence[Note], question: Question, habits: Habits, floor: float) -> Ranked | None:
    """The note that agents have mostly gone on to read after such a prompt."""
    for path, chance in sorted(habits.opened_after(question.terms).items(), key=lambda it: (-it[1], it[0])):
        if chance >= floor and (named := [note for note in notes if path.endswith(f"/{note.path}")]):
            note = max(named, key=lambda note: len(note.path))
            longest = max(note.sections, key=lambda section: section.end - section.text_start)
            return Ranked(note, chance, "agents went on to read it after like prompts", parts=[Part(longest)])
    return None


def _with_the_rest(ranking: list[Ranked], found: Matches, notes: Sequence[Note]) -> list[Ranked]:
    ranked = {it.note for it in ranking}
    matched = [match.note for match in found.shortlist] + found.others
    weak = dict.fromkeys(note for note in matched if note not in ranked)
    rest = [Ranked(note, 0, "other sections match the task far better", BELOW_FLOOR) for note in weak]
    why = "it is unrelated to the task" if found.by_meaning else "it shares no word with the task"
    return (
        ranking
        + rest
        + [Ranked(note, 0, why, NEVER_FOUND) for note in notes if note not in ranked and note not in weak]
    )
