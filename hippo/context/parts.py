"""Which of a note's matching sections are shown."""

from collections.abc import Sequence
from itertools import takewhile

from hippo.context.ranked import Part
from hippo.context.word_matches import Match, is_aside
from hippo.notes.note import Note
from hippo.text.markdown import Section

_MAX_SECTIONS = 3
_MARGIN = 4  # a further section is shown if its score is within this of its note's best,
_LEAST_SHARE = 0.6  # and is this share of it, since a weak best is within the margin of almost anything
_LEAD_IN_CHARS = 120


def sections_to_show(group: Sequence[Match]) -> list[Match]:
    """Of one note's matches, best first."""
    best, *others = group
    least = max(best.score - _MARGIN, _LEAST_SHARE * best.score)
    near = [match for match in others if match.score >= least and (best.only_pasted or not match.only_pasted)]
    worthwhile = (match for match in near if not (match.signals["aside"] or leads_in(match.note, match.section)))
    return [best, *worthwhile][:_MAX_SECTIONS]


def parts_of(group: Sequence[Match]) -> list[Part]:
    parts = [Part(match.section, match.start) for match in sections_to_show(group)]
    best = group[0]
    if len(parts) == 1 and leads_in(best.note, best.section):
        below = _below(best.note, best.section)
        parts.append(Part(next((match.section for match in group if match.section in below), below[0])))
    return parts


def leads_in(note: Note, section: Section) -> bool:
    """A line or two above other sections seldom says anything without them."""
    return len(note.text_of(section)) < _LEAD_IN_CHARS and bool(_below(note, section))


def _below(note: Note, section: Section) -> list[Section]:
    later = note.sections[note.sections.index(section) + 1 :]
    inside = takewhile(lambda other: other.level > section.level, later)
    return [other for other in inside if other.paragraphs and not is_aside(other)]
