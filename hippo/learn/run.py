"""What a run of `hippo learn` did."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from hippo.home import Home
from hippo.known_workspaces import register
from hippo.learn.lesson import Lesson, checked, joined, read_lessons, read_review, twin_of
from hippo.learn.plan import REVIEW_TOKENS, LearnPlan, open_plan, save_learn_state
from hippo.learn.review_prompt import ReviewPrompts
from hippo.llm.command import Ask
from hippo.llm.run import Caller, ModelRun
from hippo.progress import Progress, no_progress
from hippo.review.changes import Refusal
from hippo.review.evidence import in_time, ingest
from hippo.review.items import LESSON, Item
from hippo.review.lessons import LessonDetails
from hippo.review.queue import ReviewQueue
from hippo.review.records import sole_writer
from hippo.settings import Workspace
from hippo.text.words import counted, one_line
from hippo.times import iso, iso_date

PROPOSED, WRITTEN, THIN, WAITING = "proposed", "written", "thin", "waiting"
REFUSED, REJECTED, KNOWN = "refused", "rejected", "known"  # by the checks, by the reviewer, and decided before


@dataclass
class LessonOutcome:
    status: str
    title: str
    text: str
    why: str = ""
    evidence: list[dict[str, str]] = field(default_factory=list)  # each has a `turn`, a `date` and a `quote`
    conversations: int = 0
    note: str = ""  # that holds it already, or that it contradicts
    id: str = ""  # in `hippo review`


@dataclass(kw_only=True)
class Learned(ModelRun):
    prompts: int = 0  # that the person typed, and the model has now read
    conversations: int = 0
    outcomes: list[LessonOutcome] = field(default_factory=list)

    def having(self, status: str) -> list[LessonOutcome]:
        return [outcome for outcome in self.outcomes if outcome.status == status]

    def summary(self) -> dict[str, Any]:
        counts = {key: getattr(self, key) for key in ("prompts", "conversations", "calls", "tokens", "carried")}
        return {**counts, "lessons": [vars(outcome) for outcome in self.outcomes], "failure": self.failure or None}


def run_learning(
    home: Home,
    workspace: Workspace,
    *,
    now: int,
    ask: Ask,
    since: int = 0,
    pack: Path | None = None,
    progress: Progress = no_progress,
) -> Learned:
    """A model that fails is told of in `failure`. All that it had answered by then is kept."""
    ingest(home, progress, encode=False)
    register(home.path, workspace.root)
    learned = Learned()
    with sole_writer(workspace), open_plan(home, workspace, since, pack) as plan:
        caller = Caller(learned, ask, home.config, plan.pack["retry"], progress)
        run = _Run(home, workspace, plan, caller, learned, now)
        with learned.stopping_safely("learn"):
            run.decide(progress)  # what an earlier run left goes first, or a long history would keep it waiting
            run.read()
            run.decide(progress)
        run.account()
    return learned


class _Run:
    """The memory is saved after every answer, so a kill costs one call at most."""

    def __init__(
        self, home: Home, workspace: Workspace, plan: LearnPlan, caller: Caller, learned: Learned, now: int
    ) -> None:
        self._workspace = workspace
        self._models = home.models
        self._memory, self._remarks = plan.memory, plan.remarks
        self._written, self._reading = plan.written, plan.reading
        self._reviewer = ReviewPrompts(plan.remarks, plan.written, plan.pack, home.models)
        self._caller = caller
        self._learned = learned
        self._now = now
        self._queue = ReviewQueue(home, workspace)
        self._known = self._queue.known()
        self._declined = self._known.keys() - {mark for item in self._queue.pending() for mark in item.marks}
        self._reviews = 0
        self._found: set[str] = set()  # the marks of the lessons that this run's replies held
        self._unreviewed: set[str] = set()  # and of those whose reviews were malformed

    def read(self) -> None:
        parts, memory = self._reading.parts, self._memory
        prompts = (self._reading.question(part, memory.open, self._settled()) for part in parts)
        for part, lessons in zip(parts, self._caller.propose(prompts, len(parts), read_lessons), strict=True):
            if lessons is None:
                self._learned.fail_as_malformed("some prompts")
                continue
            for lesson in lessons:
                self._take(lesson)
            memory.read += [remark.key for remark in part.remarks]
            save_learn_state(self._workspace, memory)

    def decide(self, progress: Progress) -> None:
        """Those that need no call first. Then stated rules and the best attested, in case the budget runs out."""
        due = [lesson for lesson in self._memory.open if lesson.has_enough_evidence or lesson.is_written]
        due = [lesson for lesson in due if lesson.mark not in self._unreviewed]
        due.sort(key=lambda lesson: (not lesson.is_written, not lesson.stated, -len(lesson.conversations)))
        for number, lesson in enumerate(due, 1):
            progress(f"Reviewing ({number} of {len(due)})", 0, 0)
            if outcome := self._decided(lesson):
                self._learned.outcomes.append(outcome)
                self._memory.open.remove(lesson)
                save_learn_state(self._workspace, self._memory)

    def account(self) -> None:
        learned, read = self._learned, set(self._memory.read)
        for lesson in self._memory.open:
            if lesson.has_enough_evidence:
                learned.outcomes.append(self._outcome(WAITING, lesson, "it awaits its review"))
            elif lesson.mark in self._found:
                learned.outcomes.append(self._outcome(THIN, lesson, "it was said in one conversation only, so far"))
        done = [part for part in self._reading.parts if part.remarks[0].key in read]
        learned.prompts = sum(len(part.lines) for part in done)
        learned.conversations = len({remark.turn.session for part in done for remark in part.remarks})
        learned.carried = self._reading.shown - learned.prompts + len(learned.having(WAITING))

    def _settled(self) -> list[Lesson]:
        """Those that wait for the person, or that they rejected or reverted. An accepted one is in the notes."""
        return [lesson for lesson in self._memory.proposed if lesson.mark in self._known]

    def _take(self, proposed: Lesson) -> None:
        """Check a lesson, and add its evidence to that of the same lesson from another part or run."""
        for earlier in self._memory.open:
            if not proposed.text and earlier.has_title(proposed.title):  # only more evidence
                proposed = replace(proposed, text=earlier.text, scope=earlier.scope)
        try:
            lesson = checked(proposed, self._remarks)
        except Refusal as refusal:
            self._learned.outcomes.append(self._refused(refusal))
            return
        if not self._written.named(lesson.note):
            lesson.note, lesson.contradicts = "", False
        if twin := twin_of(lesson, self._memory.open, self._models):
            self._memory.open.remove(twin)
            lesson = joined(twin, lesson)
        self._memory.open.append(lesson)
        self._found.add(lesson.mark)

    def _decided(self, lesson: Lesson) -> LessonOutcome | None:
        """None if it has to wait."""
        try:
            # Again, as turns and notes may have changed while it waited.
            lesson = self._written.placed(checked(lesson, self._remarks))
        except Refusal as refusal:
            return self._refused(refusal)
        if lesson.is_written:
            return self._outcome(WRITTEN, lesson, f"{lesson.note} says it already")
        twin = twin_of(lesson, self._settled(), self._models) or lesson
        for mark in (twin.mark, *filter(self._declined.__contains__, lesson.marks)):
            if mark in self._known:
                return self._outcome(KNOWN, lesson, f"the same lesson {self._known[mark]}")
        return self._reviewed(lesson) if lesson.has_enough_evidence else None

    def _reviewed(self, lesson: Lesson) -> LessonOutcome | None:
        if self._reviews and self._learned.tokens + 2 * REVIEW_TOKENS > self._reading.budget:
            return None
        self._reviews += 1
        review = self._caller.review(self._reviewer.question(lesson), read_review)
        if review is None:
            self._unreviewed.add(lesson.mark)
            self._learned.fail_as_malformed(counted(len(self._unreviewed), "review"))
            return None
        verdict, said = review
        if verdict.confirmed and not lesson.note and self._written.named(said.note):
            lesson = self._written.placed(replace(lesson, note=said.note, contradicts=said.contradicts))
        if lesson.is_written:
            return self._outcome(WRITTEN, lesson, f"{lesson.note} says it already")
        outcome = self._outcome(PROPOSED if verdict.confirmed else REJECTED, lesson, verdict.notes)
        if verdict.confirmed:
            item = _review_item(lesson, outcome.evidence, outcome.conversations, self._now)
            self._queue.add(item)
            self._known[lesson.mark] = "already waits in `hippo review`"
            self._memory.proposed.append(lesson)
            outcome.id = item.id
        return outcome

    def _outcome(self, status: str, lesson: Lesson, why: str) -> LessonOutcome:
        remarks = self._remarks
        quotes = {remarks.by_address[turn]: quote for turn, quote in lesson.evidence if turn in remarks.by_address}
        evidence = [
            {"turn": remark.turn.address, "date": iso_date(remark.turn.time), "quote": quotes[remark]}
            for remark in sorted(quotes, key=lambda remark: in_time(remark.turn))
        ]
        repeats = {other.turn.session for remark in quotes for other in remarks.repeats(remark)}
        why, conversations = one_line(remarks.redact(why), 400), len(lesson.conversations | repeats)
        return LessonOutcome(status, lesson.title, lesson.text, why, evidence, conversations, lesson.note)

    def _refused(self, refusal: Refusal) -> LessonOutcome:
        """Without its words, which may be a secret or a planted instruction."""
        return LessonOutcome(REFUSED, "", "", self._remarks.redact(str(refusal)))


def _review_item(lesson: Lesson, evidence: list[dict[str, str]], conversations: int, now: int) -> Item:
    reason = f"said in at least {counted(conversations, 'conversation')}"
    if lesson.stated:
        reason += ", and worded as a rule"
    if lesson.note:
        reason += f"; it contradicts {lesson.note}"
    details = LessonDetails(lesson.title, lesson.scope, conversations, lesson.note, lesson.old)
    return Item(LESSON, iso(now), lesson.text, evidence, lesson.marks, asdict(details), reason)
