"""The prompts that ask a model for lessons: the user's unread remarks in time order, split into batches that fit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hippo.learn.errors import EXPLANATION
from hippo.learn.existing_notes import ExistingNotes
from hippo.learn.lesson import Lesson
from hippo.learn.remarks import Remark, Remarks
from hippo.llm.prompts import ModelPrompt, Pack, count_tokens, fenced
from hippo.settings.config import Config
from hippo.system.times import iso_date
from hippo.text.own_words import shortened
from hippo.text.words import keywords, one_line

USUAL_TOKENS = 100_000  # a run's budget
MAX_PROMPT_TOKENS = 24_000  # the size at which lessons were measured; a dream needs more, for code
USUAL_CONVERSATIONS = 300  # with more of them, the budget grows in proportion
REMARKS_SHARE = 0.54  # of the budget; the rest is for instructions, notes, replies and reviews
# Shares of one prompt.
NOTES_SHARE = 0.11
LEAST_NOTES_SHARE = 0.06
LESSONS_SHARE = 0.08
LONE_NOTES_SHARE = 0.33  # replaces NOTES_SHARE when there is only one batch, as the notes are then sent only once
OTHER_ADDRESSES = 2  # shown beside a remark that was repeated
QUOTE_CHARS = 100
DATE_TOKENS = 3  # for a conversation's blank line, and its share of the lines with dates
AMPLE_CONVERSATIONS = 5  # once a lesson is cited from this many, the model is not asked for more evidence
_HEADINGS = ("What is written already, or the likeliest parts:", "Lessons so far:", "What the person typed:")


class _Format(NamedTuple):
    """How briefly remarks are shown. The first of FORMS in which they fit the budget is used."""

    characters: int  # of one remark
    short_addresses: bool


FORMS = (_Format(1500, False), _Format(600, False), *(_Format(size, True) for size in (600, 400, 300, 240, 200, 160)))


@dataclass
class RemarkBatch:
    """The remarks of one prompt."""

    lines: list[str]
    remarks: list[Remark]  # includes repeated and empty remarks, which get no line


class LearnPrompts:
    """Divides the unread remarks into `batches`, and writes the prompt for each."""

    def __init__(
        self, remarks: Remarks, unread: list[Remark], existing: ExistingNotes, pack: Pack, config: Config
    ) -> None:
        self._remarks = remarks
        self._existing = existing
        self._pack = pack
        self._on_errors = [EXPLANATION] if any(remark.is_error for remark in unread) else []
        self.limit = min(config.dream_prompt_tokens, MAX_PROMPT_TOKENS)
        began: dict[str, int] = {}
        for remark in unread:
            began.setdefault(remark.turn.session, len(began))
        self.conversations = len(began)
        self._unread = sorted(unread, key=lambda remark: began[remark.turn.session])
        firsts: dict[str, Remark] = {}
        for remark in self._unread:
            if remark.says_something:
                firsts.setdefault(remark.wording, remark)
        self._leads = {remark: remarks.lead(remark) for remark in firsts.values()}
        budget = USUAL_TOKENS * max(self.conversations, USUAL_CONVERSATIONS) // USUAL_CONVERSATIONS
        self.budget = min(budget, config.dream_max_tokens)
        for form in FORMS:
            self._form = form
            self._lines = {remark: self._line(remark) for remark in self._leads}
            sizes = list(map(count_tokens, self._lines.values()))
            if sum(sizes) <= budget * REMARKS_SHARE and max(sizes, default=0) <= self._room_for_remarks():
                break
        self.shown = len(self._lines)
        self.batches = list(self._divided())

    def prompt(self, batch: RemarkBatch, open_lessons: Sequence[Lesson], settled: Sequence[Lesson]) -> ModelPrompt:
        """The prompt for a batch, with the lessons so far and the passages of the notes that bear on it."""
        terms = [remark.terms for remark in batch.remarks if remark in self._lines]
        typed = fenced("".join(batch.lines).lstrip("\n"))
        lessons = self._lessons(open_lessons, settled, set().union(*terms))
        room = self._room() - count_tokens(typed) - count_tokens(lessons)
        share = NOTES_SHARE if len(self.batches) > 1 else LONE_NOTES_SHARE
        notes = self._existing.shown(terms, min(room, int(self.limit * share)))
        sections = [f"{head}\n{text}" for head, text in zip(_HEADINGS, (notes, lessons, typed), strict=True) if text]
        sections += [*self._on_errors, self._pack["learn-reply"]]
        return ModelPrompt(self._pack["learn"], "\n\n".join(sections) + "\n")

    def _room(self) -> int:
        fixed = [self._pack["learn"], self._pack["learn-reply"], *_HEADINGS, *self._on_errors, fenced("")]
        return self.limit - count_tokens("\n\n".join(fixed))

    def _room_for_remarks(self) -> int:
        return max(self._room() - int(self.limit * (LEAST_NOTES_SHARE + LESSONS_SHARE)), self.limit // 10, 1)

    def _divided(self) -> Iterator[RemarkBatch]:
        """Yield as few batches as fit, each of about the same size; none if no remark says anything."""
        room = self._room_for_remarks()
        total = sum(map(count_tokens, self._lines.values())) + self.conversations * DATE_TOKENS
        left = math.ceil(total / room) or 1
        even = total / left
        batch = RemarkBatch([], [])
        size = 0
        day = session = ""
        for remark in self._unread:
            if line := self._lines.get(remark):
                today = iso_date(remark.turn.time)
                has_its_share = left > 1 and size > even
                if batch.lines and (has_its_share or size + count_tokens(f"\n{today}\n{line}") > room):
                    yield batch
                    batch = RemarkBatch([], [])
                    size = 0
                    day = ""
                    left = left - 1
                if today != day:
                    line = f"\n{today}\n{line}"
                elif remark.turn.session != session:
                    line = f"\n{line}"
                day = today
                session = remark.turn.session
                batch.lines.append(line)
                size += count_tokens(line)
            batch.remarks.append(remark)
        if batch.lines:
            yield batch

    def _line(self, remark: Remark) -> str:
        line = self._address(remark.turn.address)
        if repeats := self._remarks.repeats(remark):
            others = [self._address(other.turn.address) for other in repeats[-OTHER_ADDRESSES:]]
            if len(repeats) > len(others):
                others.append(f"{len(repeats) - len(others)} more")
            line += f" (also {', '.join(others)})"
        line += f" {remark.words if remark.is_error else shortened(remark.words, self._form.characters)}\n"
        return f"(The agent: {self._leads[remark]})\n{line}" if self._leads[remark] else line

    def _address(self, address: str) -> str:
        return one_line(self._remarks.short_address(address) if self._form.short_addresses else address, 300)

    def _lessons(self, open_lessons: Sequence[Lesson], settled: Sequence[Lesson], terms: set[str]) -> str:
        """The list of the lessons so far. If not all fit, it has those whose words are most among `terms`."""
        lines = {f"(settled) {lesson.title}\n": lesson for lesson in settled}
        for lesson in open_lessons:
            if len(lesson.conversations) >= AMPLE_CONVERSATIONS:
                lines[f"(settled) {lesson.title}\n"] = lesson
            elif lesson.has_enough_evidence or not lesson.evidence:
                lines[f"{lesson.title}\n"] = lesson
            else:
                turn, quote = lesson.evidence[0]
                lines[f"{lesson.title}: once, in {self._address(turn)} {one_line(quote, QUOTE_CHARS)}\n"] = lesson

        def bearing(line: str) -> float:
            own = keywords(f"{lines[line].title} {lines[line].text}").keys()
            return len(own & terms) / (len(own) or 1)

        room = int(self.limit * LESSONS_SHARE)
        kept = []
        for line in sorted(lines, key=bearing, reverse=True):
            room -= count_tokens(line)
            if room >= 0:
                kept.append(line)
        return fenced(self._remarks.redact("".join(kept))) if kept else ""
