"""Whether a note already says what a new text says, or says the opposite.

Word overlap and embeddings both see "never deploy on Fridays" as "deploy on Fridays", and 20 minutes as 35. So they
only find the passage on the same subject, whose negations, numbers and opposites are then compared.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from hippo.models.local import Models
from hippo.notes.note import Note
from hippo.text.phrases import caseless
from hippo.text.values import numbers
from hippo.text.words import keywords, word_overlap

_MIN_OVERLAP = 0.8  # of two passages' keywords (Dice's coefficient), for them to be on the same matter
_MIN_COSINE = 0.86  # or else, of their vectors
_COMPARED_BY_MEANING = 24
NEGATION = re.compile(
    r"\b(?:not|no(?: longer)?|never|none|nor|nobody|nothing|cannot|without|\w+n['’]t|(?:do|does|ca|wo|is|should|must)nt"
    r"|avoid\w*|forbid\w*|prohibit\w*|disallow\w*|banned|instead of|rather than)\b"
    r"|\b(?:un|non-)(?=[a-z]{4})(?!der|til|i|less)"
)
_INSTEAD = re.compile(r"(?P<chosen>\S+?),? (?:instead of|rather than|(?<=, )not) (?P<dropped>\S+)")
_USING = re.compile(r"\b(?:us(?:e|es|ed|ing)|prefer\w*|always|with|we|project|repo\w*|now)\b")
_CLAUSE_END = re.compile(r"[,;:.!?](?:\s|$)|[\n()—]|\b(?:but|because|unless|until)\b")
_EMPHASIS = re.compile(r"\b(?:always|ever|must|may|allowed|anymore)\b")
_FIGURE = re.compile(r"\b(?:one|once)\b|\btwice\b")
# Each line lists alternatives that exclude each other. `/` joins synonyms.
_CHOICES = [
    [{word + plural for word in choice.split("/") for plural in ("", "s")} for choice in line.split()]
    for line in """enable/enabled/on/true disable/disabled/off/false
    before after
    required/mandatory optional
    allow/allowed deny/denied/denies
    include/included exclude/excluded
    min/minimum/least max/maximum/most
    am pm
    ms/millisecond sec/second min/minute hour day week month year
    kb/kib mb/mib gb/gib tb/tib
    hourly daily/nightly weekly monthly yearly
    monday tuesday wednesday thursday friday saturday sunday
    """.strip().splitlines()
]
_CHOSEN = {word for choices in _CHOICES for choice in choices for word in choice} - {"on"}


class SimilarNote(NamedTuple):
    note: Note
    passage: str
    contradicts: bool


def compare(text: str, notes: Iterable[Note], models: Models) -> list[SimilarNote]:
    """The notes that say what the text says, or its opposite, the closest first."""
    ours = _subject(text)
    terms = set(keywords(ours))
    plain = caseless(text)
    alike: list[tuple[float, str, Note]] = []
    for note in notes:
        if plain == caseless(note.content):
            return [SimilarNote(note, note.content, contradicts=False)]
        if not note.terms or any(f"|{term}|" in note.terms for term in terms):  # only a library's notes have terms
            for passage in _passages(note):
                alike.append((word_overlap(terms, set(keywords(_subject(passage)))), passage, note))
    alike = sorted(alike, key=lambda found: -found[0])[:_COMPARED_BY_MEANING]
    close = [found for found in alike if found[0] >= _MIN_OVERLAP]
    if alike and not close and (encoder := models.encoder):
        new, *old = encoder.encode_all([ours, *(_subject(passage) for _, passage, _ in alike)])
        scored = [(float(new.sentence @ it.sentence), *found[1:]) for it, found in zip(old, alike, strict=True)]
        close = sorted((found for found in scored if found[0] >= _MIN_COSINE), key=lambda found: -found[0])
    if not close:
        return list(
            {note: SimilarNote(note, it, contradicts=True) for _, it, note in alike if _displaces(text, it)}.values()
        )
    nearest = {note: passage for _, passage, note in reversed(close)}
    similar = []
    for note in dict.fromkeys(note for _, _, note in close):
        contradicts = disagree(text, nearest[note])
        if contradicts or numbers(text).keys() <= numbers(nearest[note]).keys():
            similar.append(SimilarNote(note, nearest[note], contradicts))
    return similar


def _displaces(new: str, old: str) -> bool:
    """Whether one text says "X instead of Y" while the other says to use Y."""
    for ours, theirs in ((new.casefold(), old.casefold()), (old.casefold(), new.casefold())):
        if (choice := _INSTEAD.search(ours)) and _USING.search(theirs) and not NEGATION.search(theirs):
            own, other = (set(keywords(_USING.sub("", text))) for text in (ours[: choice.start()], theirs))
            own |= set(keywords(ours[choice.end() :]))
            chosen = set(keywords(choice["chosen"]))
            dropped = set(keywords(choice["dropped"]))
            purpose = other - dropped
            if dropped and dropped <= other and not chosen & other and (own & purpose or not (own and purpose)):
                return True
    return False


def _passages(note: Note) -> list[str]:
    """Each sentence or list item, each paragraph, and the whole text."""
    blocks = [text for section in note.sections for text in note.paragraphs_of(section)]
    sentences = [part for text in blocks for part in re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n\s*[-*] ", text)]
    return list(dict.fromkeys([*sentences, *blocks, note.content]))


def _subject(text: str) -> str:
    """What a text is about, without the words that a contradiction would change."""

    def neutral(word: re.Match[str]) -> str:
        return "some" if word[0] in _CHOSEN or numbers(word[0]) else word[0]

    text = _EMPHASIS.sub("", NEGATION.sub("", _FIGURE.sub("0", text.casefold())))
    return re.sub(r"\d+(?:[.,:]\d+)*|[a-z]+", neutral, text)


def disagree(new: str, old: str) -> bool:
    """Whether two texts on the same matter differ in a negation, a figure or a choice."""
    new = new.casefold()
    old = old.casefold()
    if _other_figure(new, old):
        return True
    shared = keywords(new).keys() & keywords(old).keys()
    ours = _denied(new, shared)
    theirs = _denied(old, shared)
    denies = any(
        denial.isdisjoint(set().union(*others)) for own, others in ((ours, theirs), (theirs, ours)) for denial in own
    )
    return denies != _other_choice(new, old)  # "never disable it" agrees with "enable it"


def _other_figure(new: str, old: str) -> bool:
    """Whether each text has a number that the other lacks, or the same wording has its numbers in another order."""
    ours, theirs = (
        list(numbers(_FIGURE.sub(lambda word: "2" if word[0] == "twice" else "1", text))) for text in (new, old)
    )
    if set(ours) == set(theirs):
        return ours != theirs and list(keywords(_subject(new))) == list(keywords(_subject(old)))
    return bool(set(ours) - set(theirs) and set(theirs) - set(ours))


def _other_choice(new: str, old: str) -> bool:
    """Whether the texts pick different words from one row of `_CHOICES`."""
    ours, theirs = (set(re.findall("[a-z]+", text)) for text in (new, old))
    for choices in _CHOICES:
        picked = [
            {at for at, choice in enumerate(choices) if choice & words} for words in (ours - theirs, theirs - ours)
        ]
        if all(picked) and picked[0] != picked[1]:
            return True
    return False


def _denied(text: str, shared: set[str]) -> list[set[str]]:
    """For each clause with a negation, the shared words that it denies: those after it, else those before."""
    denials = []
    for clause in _CLAUSE_END.split(text):
        before, *after = NEGATION.split(clause)
        if len(after) % 2:
            denials.append(shared & keywords(" ".join(after)).keys() or shared & keywords(before).keys())
    return list(filter(None, denials))
