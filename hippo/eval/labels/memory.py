"""What memory could have told an agent at some moment: the notes as they stood, and earlier conversations.

It is searched with hindsight, by the words of a correction, and so not by anything that hippo would have had to go on.
"""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from hippo.agents.turn import Turn
from hippo.checkout.git import git_text
from hippo.eval.labels.calls import Reply, grouped
from hippo.eval.labels.sample import Redact, sections_of
from hippo.notes.note import Note, parse_note
from hippo.text.bm25 import BM25
from hippo.text.words import keywords

Found = TypeVar("Found", "Passage", Note)
_PASSAGE_CHARS = 500
_MOST_PAGES = 12  # read as they stood
_MOST_TRIED = 60
_FROM_NOTES = 4
_FROM_PERSON = 4
_FROM_AGENT = 2
_COMMON_SHARE = 0.02
_COMMON_PASSAGES = 10


class Passage(NamedTuple):
    kind: str  # of the case that rests on it: note or history
    source: str  # NOTE#HEADING, or a turn's address
    text: str
    speaker: str = ""

    def as_shown(self) -> Reply:
        return {"from": self.speaker or self.source, "text": self.text}


class Memory:
    """Takes each conversation's spoken turns, with their redacted words."""

    def __init__(self, root: Path, notes: Sequence[Note], said: Iterable[tuple[Turn, str]], redact: Redact) -> None:
        self._root = root
        self._notes = notes
        self._redact = redact
        self._said = list(said)

    def before(self, request: Turn, commit: str, words: str) -> list[Passage]:
        """The passages most like some words, of those that were there at a request and its commit."""
        began = self._began[request.session]
        earlier = [
            passage
            for passage in _best_first(self._turn_index, words)
            if (turn := self._turns[passage]).time < request.time and self._began[turn.session] < began
        ]
        by_person = [passage for passage in earlier if self._turns[passage].role == "user"]
        by_agent = [passage for passage in earlier if self._turns[passage].role != "user"]
        return [*self._in_notes(commit, words), *by_person[:_FROM_PERSON], *by_agent[:_FROM_AGENT]]

    def is_common(self, term: str) -> bool:
        """Whether a term comes up all the time in the conversations, as "run" or "file" do."""
        return len(self._turn_index.holders(term)) > max(_COMMON_PASSAGES, _COMMON_SHARE * len(self._turns))

    def _in_notes(self, commit: str, words: str) -> list[Passage]:
        likeliest = _best_first(self._note_index, words)[:_MOST_TRIED]
        notes = islice(filter(None, (self._as_it_stood(note, commit) for note in likeliest)), _MOST_PAGES)
        passages = [
            Passage("note", shown.name, text)
            for note in notes
            for shown in sections_of(note, self._redact)
            for text in _pieces(shown.text)
        ]
        # Rarity is taken from all the notes: among these few, the very words that they were chosen for are common.
        weights = {term: self._note_index.rarity(term) for term in keywords(words)}
        scores = BM25.of({it: keywords(f"{it.source} {it.text}") for it in passages}).weighted_scores(weights)
        return sorted(scores, key=lambda passage: -scores[passage])[:_FROM_NOTES]

    def _as_it_stood(self, note: Note, commit: str) -> Note | None:
        then = parse_note(note.path, git_text(self._root, "cat-file", "blob", f"{commit}:./{note.path}"))
        return then if then.body.strip() and then.servable else None

    @cached_property
    def _began(self) -> dict[str, int]:
        """When each conversation began. A case hides its own, and all that began later."""
        began: dict[str, int] = {}
        for turn, _ in self._said:
            began[turn.session] = min(turn.time, began.get(turn.session, turn.time))
        return began

    @cached_property
    def _turns(self) -> dict[Passage, Turn]:
        firsts: dict[str, Turn] = {}  # a repeat would only take the place of another passage
        for turn, words in sorted(self._said, key=lambda pair: pair[0].time):
            for text in _pieces(words):
                firsts.setdefault(text, turn)
        speakers = {"user": "the person", "assistant": "an agent"}
        return {Passage("history", turn.address, text, speakers[turn.role]): turn for text, turn in firsts.items()}

    @cached_property
    def _turn_index(self) -> BM25[Passage]:
        return BM25.of({passage: keywords(passage.text) for passage in self._turns})

    @cached_property
    def _note_index(self) -> BM25[Note]:
        return BM25.of({note: keywords(f"{note.path} {note.body}") for note in self._notes})


def _best_first(index: BM25[Found], words: str) -> list[Found]:
    scores = index.scores(list(keywords(words)))
    return sorted(scores, key=lambda found: -scores[found])


def _pieces(text: str) -> Iterator[str]:
    """A text in runs of whole lines. A line that is longer than a passage is divided between words."""
    lines = (part for line in text.split("\n") for part in textwrap.wrap(line, _PASSAGE_CHARS))
    return map("\n".join, grouped(lines, len, _PASSAGE_CHARS))
