"""Ranking notes for a task by their best sections, each with the chance that it helps, and saying why in words."""

import math
import re
from collections.abc import Sequence
from itertools import takewhile

from hippo.context.eagerness import ASKED_FLOOR, Unasked, too_unlikely
from hippo.context.habits import Habits, project_habits
from hippo.context.matching import Matches, match_sections
from hippo.context.question import Question, read_question
from hippo.context.ranked import BELOW_FLOOR, NEVER_FOUND, SERVED, TOO_LOW, Part, Ranked
from hippo.context.word_matches import Match, is_aside
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.notes.section_words import SectionWords
from hippo.notes.vectors import ready_vectors
from hippo.search.blend import weigh
from hippo.text.markdown import Section
from hippo.text.words import keywords

MAX_LISTED = 8
_BESIDE_FLOORS = {"asked": 0.4, "unasked": 0.7}  # for a further note, where the best one is served
_MAX_SECTIONS = 3  # of one note
_SECTION_MARGIN = 2.0  # a further section is shown if its score is within this of its note's best
_LEAD_IN_CHARS = 120
_TERSE = 3  # telling words, in a prompt that may lean on the one before
_SURE = 0.75  # a prompt whose two or three words find a section this likely has a subject of its own
_ASKS = re.compile(r"\b(?:how (?!are you)|why|where (?!were|you))", re.IGNORECASE)
_NAMED_WORDS = 4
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
    return _with_the_rest(_ranking(found, "asked", ASKED_FLOOR), found, notes)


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
    ranking = _ranking(found, "unasked", unasked.floor)
    alone = ranking[0].score if ranking and ranking[0].fate == SERVED else 0
    telling = habits.telling(found.question.terms)
    if opened and not alone:
        opened.parts = next((ranked.parts for ranked in ranking if ranked.note is opened.note), opened.parts)
        ranking = [opened, *(ranked for ranked in ranking if ranked.note is not opened.note)]
    elif unasked.earlier and (len(telling) == 1 or (1 < len(telling) <= _TERSE and alone < _SURE)):
        # The subject is in the prompt before, and this one's words pick the section.
        holders = {number for term in telling for number in index.holders(term)}
        joined = read_question(f"{read_question(unasked.earlier).text}\n{question.text}")
        followed = _ranking(match_sections(index, vectors, joined, habits, holders), "unasked", unasked.floor)
        if followed and followed[0].fate == SERVED:
            followed[0].why = f"read with the prompt before, {followed[0].why}"
            ranking = followed[:1]
    return _with_the_rest(ranking, found, notes)


def sections_to_show(group: Sequence[Match]) -> list[Match]:
    """Of one note's matches, best first."""
    best, *others = group
    near = [match for match in others if match.score >= best.score - _SECTION_MARGIN]
    worthwhile = (match for match in near if not (match.signals["aside"] or _leads_in(match.note, match.section)))
    return [best, *worthwhile][:_MAX_SECTIONS]


def _leads_in(note: Note, section: Section) -> bool:
    """A line or two above other sections seldom says anything without them."""
    return len(note.text_of(section)) < _LEAD_IN_CHARS and bool(_below(note, section))


def _below(note: Note, section: Section) -> list[Section]:
    later = note.sections[note.sections.index(section) + 1 :]
    inside = takewhile(lambda other: other.level > section.level, later)
    return [other for other in inside if other.paragraphs and not is_aside(other)]


def _parts(group: Sequence[Match]) -> list[Part]:
    parts = [Part(match.section, match.start) for match in sections_to_show(group)]
    best = group[0]
    if len(parts) == 1 and _leads_in(best.note, best.section):
        below = _below(best.note, best.section)
        parts.append(Part(next((match.section for match in group if match.section in below), below[0])))
    return parts


def _ranking(found: Matches, blend: str, floor: float) -> list[Ranked]:
    ranking: list[Ranked] = []
    groups = found.by_note()
    odds = _odds(groups[0][0], found, blend) if groups else 0
    for place, group in enumerate(groups):
        best = group[0]
        chance = _chance(odds + best.score - groups[0][0].score)
        ranked = Ranked(best.note, chance, _evidence(best, found), parts=_parts(group))
        speaks = _chance(odds) >= floor
        if not (speaks and (place == 0 or (place < MAX_LISTED and _belongs(best, found, blend)))):
            ranked.fate = TOO_LOW if chance >= floor else BELOW_FLOOR
            reason = f"it adds too little to {groups[0][0].note.id}" if chance >= floor else too_unlikely(chance, floor)
            ranked.why += f"; {reason}"
        ranking.append(ranked)
    return ranking


def _odds(best: Match, found: Matches, blend: str) -> float:
    """Whoever asks gets at least what the hook would have served by default."""
    unasked = weigh(best.signals, found.blend("unasked"))
    if blend == "unasked":
        return unasked
    return max(weigh(best.signals, found.blend(blend)), unasked)


def _belongs(match: Match, found: Matches, blend: str) -> bool:
    """A further note is served for being about a part of the task that the best one is not, or for being as good."""
    return _chance(weigh(match.signals, found.blend("beside the best"))) >= _BESIDE_FLOORS[blend]


def _chance(odds: float) -> float:
    return 1 / (1 + math.exp(-max(odds, -50)))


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
    weak = dict.fromkeys(note for note in (*(match.note for match in found.best), *found.others) if note not in ranked)
    rest = [Ranked(note, 0, "other sections match the task far better", BELOW_FLOOR) for note in weak]
    why = "it is unrelated to the task" if found.by_meaning else "it shares no word with the task"
    return (
        ranking
        + rest
        + [Ranked(note, 0, why, NEVER_FOUND) for note in notes if note not in ranked and note not in weak]
    )
