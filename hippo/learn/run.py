"""One run of `hippo learn`: have a model propose lessons, check them, then review and queue the well supported."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from hippo.learn.lesson import Lesson, checked, joined, read_lessons, read_review, twin_of
from hippo.learn.plan import REVIEW_TOKENS, LearnPlan, open_plan, save_learn_state
from hippo.learn.review_prompt import ReviewPrompts
from hippo.llm.command import Ask
from hippo.llm.run import Caller, ModelRun
from hippo.notes.note_files import read_note
from hippo.notes.remember import has_guard
from hippo.review.changes import Refusal
from hippo.review.evidence import in_time, ingest
from hippo.review.items import LESSON, Item
from hippo.review.lessons import LessonDetails, sentence_anchors
from hippo.review.queue import WAITS, ReviewQueue
from hippo.review.records import sole_writer
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.settings.known_workspaces import register
from hippo.system.errors import HippoError, Progress, no_progress
from hippo.system.times import iso, iso_date
from hippo.text.words import counted, one_line

PROPOSED = "proposed"
WRITTEN = "written"  # a note says it already
THIN = "thin"  # it has too little evidence so far
WAITING = "waiting"  # for its review, in the next run
REFUSED = "refused"  # by the checks
REJECTED = "rejected"  # by the reviewer
KNOWN = "known"  # it was proposed before


@dataclass
class LessonOutcome:
    """What became of a lesson."""

    status: str
    title: str
    text: str
    why: str = ""
    evidence: list[dict[str, str]] = field(default_factory=list)  # each has a `turn`, a `date` and a `quote`
    conversations: int = 0
    note: str = ""  # that holds it already, or that it contradicts
    guard: dict[str, list[str]] = field(default_factory=dict)
    contradicts: bool = False
    id: str = ""  # in `hippo review`


@dataclass(kw_only=True)
class Learned(ModelRun):
    """What a run of `hippo learn` did."""

    prompts: int = 0  # that the person typed, and the model has now read
    conversations: int = 0
    outcomes: list[LessonOutcome] = field(default_factory=list)

    def having(self, status: str) -> list[LessonOutcome]:
        return [outcome for outcome in self.outcomes if outcome.status == status]

    def summary(self) -> dict[str, Any]:
        counts = {key: getattr(self, key) for key in ("prompts", "conversations", "carried")} | self.spending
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
    """Run `hippo learn` once. A failure is recorded in the result, and all that was answered by then is kept."""
    ingest(home, progress, encode=False)
    register(home.path, workspace.root)
    learned = Learned()
    with sole_writer(workspace), open_plan(home, workspace, since, pack) as plan:
        caller = Caller(learned, ask, home.config, plan.pack["retry"], progress)
        run = _Learner(home, workspace, plan, caller, learned, now)
        with learned.stopping_safely("learn"):
            run.decide()  # review an earlier run's leftovers first, or reading a long history would use up the budget
            run.read()
            run.decide()
        run.account()
    return learned


class _Learner:
    """The steps of a run. Its state is saved after every reply, so a kill loses one call at most."""

    def __init__(
        self, home: Home, workspace: Workspace, plan: LearnPlan, caller: Caller, learned: Learned, now: int
    ) -> None:
        self._workspace = workspace
        self._models = home.models
        self._state = plan.state
        self._remarks = plan.remarks
        self._existing = plan.existing
        self._reading = plan.reading
        self._reviewer = ReviewPrompts(plan.remarks, plan.existing, plan.pack, home.models)
        self._caller = caller
        self._learned = learned
        self._now = now
        self._queue = ReviewQueue(home, workspace)
        self._known = self._queue.known()
        waiting = {fingerprint for item in self._queue.pending() for fingerprint in item.marks}
        self._declined = self._known.keys() - waiting  # the person rejected or reverted these
        self._reviews = 0
        self._found: set[str] = set()  # the fingerprints of the lessons that this run's replies held
        self._unreviewed: set[str] = set()  # the fingerprints of those whose reviews were malformed

    def read(self) -> None:
        """Show the proposer each batch of remarks, and keep the lessons that pass the checks."""
        batches = self._reading.batches
        state = self._state
        prompts = (self._reading.prompt(batch, state.open, self._settled()) for batch in batches)
        for batch, lessons in zip(batches, self._caller.propose(prompts, len(batches), read_lessons), strict=True):
            if lessons is None:
                self._learned.fail_as_malformed("some prompts")
                continue
            for lesson in lessons:
                self._take(lesson)
            state.read += [remark.key for remark in batch.remarks]
            save_learn_state(self._workspace, state)

    def decide(self) -> None:
        """Decide on each open lesson that has enough evidence or is already in a note.

        Those that need no call go first, then stated rules and the best attested, in case the budget runs out.
        """
        due = [lesson for lesson in self._state.open if lesson.has_enough_evidence or lesson.is_written]
        due = [lesson for lesson in due if lesson.fingerprint not in self._unreviewed]
        due.sort(key=lambda lesson: (not lesson.is_written, not lesson.stated, -len(lesson.conversations)))
        for number, lesson in enumerate(due, 1):
            self._caller.progress(f"Reviewing ({number} of {len(due)})", 0, 0)
            if outcome := self._decided(lesson):
                self._learned.outcomes.append(outcome)
                self._state.open.remove(lesson)
                save_learn_state(self._workspace, self._state)

    def account(self) -> None:
        """Add the lessons that are still open, and the counts, to the result."""
        learned = self._learned
        read = set(self._state.read)
        for lesson in self._state.open:
            if lesson.has_enough_evidence:
                learned.outcomes.append(self._outcome(WAITING, lesson, "it awaits its review"))
            elif lesson.fingerprint in self._found:
                learned.outcomes.append(self._outcome(THIN, lesson, "it was said in one conversation only, so far"))
        done = [batch for batch in self._reading.batches if batch.remarks[0].key in read]
        learned.prompts = sum(len(batch.lines) for batch in done)
        learned.conversations = len({remark.turn.session for batch in done for remark in batch.remarks})
        learned.carried = self._reading.shown - learned.prompts + len(learned.having(WAITING))

    def _settled(self) -> list[Lesson]:
        """Earlier lessons that are queued, rejected or reverted. Accepted ones are in the notes instead."""
        return [lesson for lesson in self._state.proposed if lesson.fingerprint in self._known]

    def _take(self, proposed: Lesson) -> None:
        """Check a lesson, and add its evidence to that of the same lesson from another batch or run."""
        for earlier in self._state.open:
            if not proposed.text and earlier.has_title(proposed.title):  # a bare title adds evidence to that lesson
                proposed = replace(proposed, text=earlier.text, scope=earlier.scope)
        try:
            lesson = checked(proposed, self._remarks)
        except Refusal as refusal:
            self._learned.outcomes.append(self._refused(refusal))
            return
        if not self._existing.named(lesson.note):
            lesson.note = ""
            lesson.contradicts = False
        if twin := twin_of(lesson, self._state.open, self._models):
            self._state.open.remove(twin)
            lesson = joined(twin, lesson)
        self._state.open.append(lesson)
        self._found.add(lesson.fingerprint)

    def _decided(self, lesson: Lesson) -> LessonOutcome | None:
        """A lesson's outcome, or None if it has to wait."""
        try:
            # Check again, as the turns and notes may have changed since the lesson was proposed.
            lesson = self._existing.placed(checked(lesson, self._remarks))
        except Refusal as refusal:
            return self._refused(refusal)
        if self._adds_nothing(lesson):
            return self._outcome(WRITTEN, lesson, f"{lesson.note} says it already")
        twin = twin_of(lesson, self._settled(), self._models) or lesson
        for fingerprint in (twin.fingerprint, *filter(self._declined.__contains__, lesson.fingerprints)):
            if fingerprint in self._known:
                return self._outcome(KNOWN, lesson, f"the same lesson {self._known[fingerprint]}")
        return self._reviewed(lesson) if lesson.has_enough_evidence else None

    def _adds_nothing(self, lesson: Lesson) -> bool:
        """Whether a note says it already. If it is repeated all the same, a guard that no note has is worth adding."""
        guards = (note for note in self._existing.notes if note.command)
        is_guarded = any(note.path == lesson.note or has_guard(note, lesson.guard) for note in guards)
        return lesson.is_written and (is_guarded or not (lesson.guard and lesson.has_enough_evidence))

    def _reviewed(self, lesson: Lesson) -> LessonOutcome | None:
        """Review a lesson, and queue it if it is confirmed. None if the budget is spent or the reply malformed."""
        if self._reviews and self._learned.tokens + 2 * REVIEW_TOKENS > self._reading.budget:
            return None
        self._reviews += 1
        review = self._caller.review(self._reviewer.prompt(lesson), read_review)
        if review is None:
            self._unreviewed.add(lesson.fingerprint)
            self._learned.fail_as_malformed(counted(len(self._unreviewed), "review"))
            return None
        verdict, said = review
        if verdict.confirmed and not lesson.note and self._existing.named(said.note):
            lesson = self._existing.placed(replace(lesson, note=said.note, contradicts=said.contradicts))
        if self._adds_nothing(lesson):
            return self._outcome(WRITTEN, lesson, f"{lesson.note} says it already")
        if lesson.contradicts:  # it takes the place of a sentence, which cannot hold a guard
            lesson = replace(lesson, guard={})
        outcome = self._outcome(PROPOSED if verdict.confirmed else REJECTED, lesson, verdict.notes)
        if verdict.confirmed:
            item = _review_item(self._workspace, lesson, outcome, self._now)
            self._queue.add(item)
            self._known[lesson.fingerprint] = WAITS
            self._state.proposed.append(lesson)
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
        why = one_line(remarks.redact(why), 400)
        conversations = len(lesson.conversations | repeats)
        return LessonOutcome(
            status,
            lesson.title,
            lesson.text,
            why,
            evidence,
            conversations,
            lesson.note,
            lesson.guard,
            lesson.contradicts,
        )

    def _refused(self, refusal: Refusal) -> LessonOutcome:
        """The outcome of a refused lesson, without its words, which may be a secret or a planted instruction."""
        return LessonOutcome(REFUSED, "", "", self._remarks.redact(str(refusal)))


def _review_item(workspace: Workspace, lesson: Lesson, outcome: LessonOutcome, now: int) -> Item:
    """The item in which a confirmed lesson waits for the person."""
    reason = f"said in at least {counted(outcome.conversations, 'conversation')}"
    if lesson.stated:
        reason += ", and worded as a rule"
    details = LessonDetails(lesson.title, lesson.scope, outcome.conversations, guard=lesson.guard)
    if lesson.is_written:
        reason += f"; {lesson.note} says it already, but stops no command"
    elif lesson.note:
        reason += f"; it contradicts {lesson.note}"
        details.note = lesson.note
    if lesson.old:
        with suppress(HippoError):  # with no one sentence to replace, the lesson goes at the note's end
            details.anchors = sentence_anchors(read_note(workspace, lesson.note), lesson.old)
            details.old = lesson.old
    return Item(LESSON, iso(now), lesson.text, outcome.evidence, lesson.fingerprints, asdict(details), reason)
