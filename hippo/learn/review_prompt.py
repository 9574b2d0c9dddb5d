"""The reviewer's prompt: one lesson, the remarks that it cites, and the later ones likeliest to withdraw it."""

import json
import re
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING

from hippo.learn.existing_notes import ExistingNotes
from hippo.learn.lesson import Lesson
from hippo.learn.remarks import Remark, Remarks
from hippo.llm.prompts import ModelPrompt, Pack, count_tokens, fenced
from hippo.models.local import Models
from hippo.review.evidence import RETRACTION, in_time
from hippo.system.times import iso_date
from hippo.text.bm25 import BM25
from hippo.text.own_words import GAP, shortened
from hippo.text.phrases import loosely
from hippo.text.spans import sentences
from hippo.text.words import keywords, one_line

if TYPE_CHECKING:
    from hippo.models.encoder import Floats

SHOWN_CITATIONS = 3  # quotes that are shown with the words around them
BARE_QUOTES = 4  # further quotes, shown alone
QUOTE_CHARS = 90
CITED_CHARS = 190
LATER_CHARS = 160
LATER_TOKENS = 120
NOTE_TOKENS = 100
NEXT_REMARKS = 2  # a retraction this soon after the last citation is shown even if it shares no word with the lesson
RARE_REMARKS = 8  # a word used in at most this many remarks is enough to put a remark on the lesson's topic
CLOSE_REMARKS = 10  # the latest of this many best remarks on the topic is given priority
LEAST_COSINE = 0.3
_CHANGE_OF_MIND = re.compile(
    r"\b(no longer|any ?more|from now on|going forward|instead|stop\w*|switch\w*|actually|forget|ignore|disregard"
    r"|drop|skip|no need|don['’]?t|do not|never|fine to|ok(ay)? to|just (this|for)|only (this|for)|i take)\b",
    re.IGNORECASE,
)


class ReviewPrompts:
    def __init__(self, remarks: Remarks, existing: ExistingNotes, pack: Pack, models: Models) -> None:
        self._remarks = remarks
        self._existing = existing
        self._pack = pack
        self._models = models

    def prompt(self, lesson: Lesson) -> ModelPrompt:
        quotes = {self._remarks.by_address[turn]: quote for turn, quote in lesson.evidence}
        cited = sorted(quotes, key=lambda remark: in_time(remark.turn))
        # The last citation of each conversation, so that one conversation does not crowd out the others.
        shown = cited if len(cited) <= SHOWN_CITATIONS else list({it.turn.session: it for it in cited}.values())
        shown = shown[-SHOWN_CITATIONS:]
        # Any of the others may be the only support for a part of the lesson.
        lines = [one_line(quotes[remark], QUOTE_CHARS) for remark in cited if remark not in shown][:BARE_QUOTES]
        for remark in shown:
            if lead := self._remarks.lead(remark):
                lines.append(f"(The agent: {lead})")
            lines.append(self._line(remark, _around(quotes[remark], remark.words)))
        scope = f"\nFor files: {', '.join(lesson.scope)}" if lesson.scope else ""
        scope += (
            f"\nShown before shell commands: {json.dumps(lesson.guard, ensure_ascii=False)}" if lesson.guard else ""
        )
        sections = [
            f"Lesson:\n{fenced(lesson.text + scope)}",
            f"Cited, from {len(lesson.conversations)} conversation(s):\n" + fenced("\n".join(lines)),
        ]
        if later := self._later(lesson, cited):
            sections.append(f"Later:\n{fenced(later)}")
        if not lesson.note and (notes := self._existing.nearest(lesson, NOTE_TOKENS)):
            sections += [notes, self._pack["learn-review-notes"]]
        return ModelPrompt(self._pack["learn-review"], "\n".join([*sections, self._pack["review-reply"], ""]))

    def _line(self, remark: Remark, words: str) -> str:
        address = one_line(self._remarks.short_address(remark.turn.address), 300)
        return f"{iso_date(remark.turn.time)} {address} {words}"

    def _later(self, lesson: Lesson, cited: list[Remark]) -> str:
        """The lines of those remarks after the first cited one that are likeliest to withdraw the lesson."""
        first, last = (in_time(remark.turn) for remark in (cited[0], cited[-1]))
        wordings = {remark.wording for remark in cited}
        later = [it for it in self._remarks.all if in_time(it.turn) > first and it.wording not in wordings]
        following = [it for it in later if it.turn.session == cited[-1].turn.session and in_time(it.turn) > last]
        terms = keywords(f"{lesson.title} {lesson.text}").keys()
        scores = self._index.scores(terms)
        rare = {term for term in terms if len(self._index.holders(term)) <= RARE_REMARKS}
        on_topic = [it for it in later if it.terms & rare or len(terms & it.terms) >= (1 if it in self._doubts else 2)]

        def weight(remark: Remark) -> float:
            """A remark's score. One before the last citation counts half, as that citation overrules it."""
            score = scores.get(remark, 0) * (2 if remark in self._doubts else 1)
            return 2 * score if in_time(remark.turn) > last else score

        on_topic.sort(key=weight, reverse=True)
        last_words = sorted(on_topic[:CLOSE_REMARKS], key=lambda remark: in_time(remark.turn))[-1:]
        rankings = (
            [*on_topic[:1], *last_words, *on_topic[1:]],
            [it for it in following[:NEXT_REMARKS] if it in self._doubts],
            self._by_meaning(lesson, [it for it in later if it in self._doubts and in_time(it.turn) > last]),
        )
        lines = {}
        room = LATER_TOKENS
        for remark in dict.fromkeys(it for places in zip_longest(*rankings) for it in places if it):
            if room <= 0:
                break
            lines[remark] = self._line(remark, _about(lesson, remark.words))
            room -= count_tokens(lines[remark])
        return "\n".join(lines[remark] for remark in sorted(lines, key=lambda remark: in_time(remark.turn)))

    def _by_meaning(self, lesson: Lesson, remarks: list[Remark]) -> list[Remark]:
        """The remarks close in meaning, closest first. Words alone miss "use spaces" against "indent with tabs"."""
        if not (remarks and (encoder := self._models.encoder)):
            return []
        vector = encoder.encode(lesson.text).sentence
        cosines = {remark: round(float(self._vectors[remark] @ vector), 2) for remark in remarks}
        return sorted((it for it in remarks if cosines[it] >= LEAST_COSINE), key=lambda it: -cosines[it])

    @cached_property
    def _doubts(self) -> set[Remark]:
        """The remarks that sound like a change of mind."""
        return {it for it in self._remarks.all if RETRACTION.search(it.words) or _CHANGE_OF_MIND.search(it.words)}

    @cached_property
    def _vectors(self) -> dict[Remark, "Floats"]:
        encoder = self._models.encoder
        doubts = list(self._doubts)
        encoded = encoder.encode_all([shortened(it.words, CITED_CHARS) for it in doubts]) if encoder else []
        return {remark: it.sentence for remark, it in zip(doubts, encoded, strict=True)}

    @cached_property
    def _index(self) -> BM25[Remark]:
        return BM25.of({remark: remark.terms for remark in self._remarks.all})


def _around(quote: str, words: str, size: int = CITED_CHARS) -> str:
    """The quote with its surrounding words, which may hold a qualifier such as "just this once"."""
    at = words.casefold().find(quote.casefold())
    if len(words) <= size:
        return words
    if at < 0:
        return _around(loosely(quote), loosely(words), size) if loosely(quote) != quote else one_line(quote, size)
    margin = max(size - len(quote), size // 3) // 2
    start = max(at - margin, 0)
    end = at + min(len(quote), size) + margin
    return " ".join(filter(None, [GAP if start else "", words[start:end], GAP if end < len(words) else ""]))


def _about(lesson: Lesson, words: str) -> str:
    """The sentence of a remark that bears most on a lesson."""
    terms = keywords(lesson.text).keys()
    parts = [words[start:end] for start, end in sentences(words, 0, len(words))]
    return _around(max(parts, key=lambda part: len(terms & keywords(part).keys()), default=""), words, LATER_CHARS)
