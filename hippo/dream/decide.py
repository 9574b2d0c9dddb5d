"""Deciding on each proposed edit: check it, have a model review it, then apply it or queue it for a person."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from functools import partial

from hippo.agents.turn import Turn
from hippo.dream.checks import CheckedEdit, Sources, check
from hippo.dream.edits import plan_edit
from hippo.dream.proposals import Proposal
from hippo.dream.report import APPLIED, CONFIRMED, MERGED, PENDING, REFUSED, REJECTED, Dream, ProposalOutcome
from hippo.dream.review_prompt import Candidate, ReviewPrompt, ReviewPrompter
from hippo.llm.prompts import Pack
from hippo.llm.replies import Verdict, read_verdicts
from hippo.llm.run import Caller
from hippo.notes.note_files import NoteFile
from hippo.review.anchors import carried, collide, trimmed
from hippo.review.changes import NoteChange, Refusal, Splice
from hippo.review.corrections import awaited, is_bare, renaming, replacement_details, swaps
from hippo.review.evidence import AbsenceCitation
from hippo.review.items import CORRECTION, RENAME, Item
from hippo.review.markup import fitted, why_unfit
from hippo.review.queue import WAITS, ReviewQueue
from hippo.review.receipts import EditConflict
from hippo.review.support import why_it_waits
from hippo.system.times import iso
from hippo.text.digests import digest
from hippo.text.words import counted, one_line

Swap = tuple[str, str]  # a name, and the one that takes its place
VERDICT_TOKENS = 20  # about what the reviewer writes on one change
_NO_VERDICT = Verdict(False, "the reviewer's replies were malformed")


class _Repeat(Refusal):
    """A proposal that one already taken covers."""


class _Decided(Refusal):
    """A proposal that was decided on before, or whose words wait for a person."""


class Decider:
    """Takes a run's proposals through the checks and the review, and records each outcome in the dream.

    Proposals are always placed in the notes as the run found them, and carried over the changes made since.
    """

    def __init__(
        self, dream: Dream, sources: Sources, caller: Caller, pack: Pack, queue: ReviewQueue, scope: Iterable[str]
    ) -> None:
        self.dream = dream
        self.caller = caller
        self.notes = {path: sources.notes[path] for path in scope}  # those that may change, with this run's changes
        self.conflicted: set[str] = set()  # notes that someone else changed during the run
        self.rested_on: dict[str, set[str]] = defaultdict(set)  # by note, the files that its reviews showed
        self._sources = sources
        self._queue = queue
        self._prompter = ReviewPrompter(sources, pack, caller.config.dream_prompt_tokens)
        self._known = queue.known()
        self._waiting = queue.pending()
        self._taken: list[Candidate] = []
        self._unreviewed: list[Candidate] = []
        self._made: list[NoteChange] = []

    def take(
        self,
        proposals: Iterable[Proposal],
        shown: Container[str] | None = None,
        citable: Callable[[Turn], bool] | None = None,
    ) -> list[ProposalOutcome]:
        """Check some proposals, with no call, and keep the sound ones for `review`.

        `shown` holds the notes that the proposer saw, and `citable` says which turns it may cite; by default, all.
        """
        outcomes = [ProposalOutcome(proposal) for proposal in proposals]
        self.dream.outcomes += outcomes
        for outcome in outcomes:
            try:
                if shown is not None and not outcome.proposal.flaw and outcome.proposal.note not in shown:
                    raise Refusal("the note was not in the prompt")
                candidate = self._candidate(outcome, citable or (lambda turn: True))
            except Refusal as refusal:
                self._refuse(outcome, refusal)
            else:
                self._taken.append(candidate)
                self._unreviewed.append(candidate)
        self._keep_together()
        return outcomes

    def _keep_together(self) -> None:
        """Let a change wait if it belongs with one that does, so that no note is left half updated."""
        held = [each.revision for each in self._taken if each.waits and each.outcome.status not in (REJECTED, REFUSED)]
        for revision in held:  # the list grows, as each change that is held may hold others
            for candidate in self._unreviewed:
                if not (candidate.waits or candidate.swap) and candidate.revision.belongs_with(revision):
                    candidate.waits = "it belongs with another change, which waits"
                    held.append(candidate.revision)

    @property
    def review_tokens(self) -> int:
        """About what `review` would cost now."""
        prompts = self._prompter.prompts(self._unreviewed)
        return sum(prompt.tokens for prompt in prompts) + VERDICT_TOKENS * len(self._unreviewed)

    def review(self) -> None:
        """Have all that was taken reviewed, and apply or queue what is confirmed. A cap leaves the rest waiting."""
        total = len(self._unreviewed)
        # Renames come last, as they give way to any other change of the same words.
        self._unreviewed.sort(key=lambda candidate: candidate.swap is not None)
        for is_last_try in (False, True):  # the changes that a reply passes over are asked about once more
            for prompt in self._prompter.prompts(list(self._unreviewed)):
                self.caller.progress("Reviewing the proposals", total - len(self._unreviewed), total)
                verdicts = self.caller.review(prompt, partial(read_verdicts, ids=list(prompt.candidates)))
                self._record_shown(prompt)
                for name, candidate in prompt.candidates.items():
                    if verdicts is None or name in verdicts or is_last_try:
                        self._unreviewed.remove(candidate)
                        self._settle(candidate, (verdicts or {}).get(name, _NO_VERDICT))
                if verdicts is None:
                    self.dream.fail_as_malformed("some changes")

    def _refuse(self, outcome: ProposalOutcome, refusal: Refusal) -> None:
        outcome.status = MERGED if isinstance(refusal, _Repeat) else REFUSED
        outcome.why = self._sources.redact(str(refusal))
        outcome.unsettled = not isinstance(refusal, _Repeat | _Decided)
        if isinstance(refusal, EditConflict):
            self.conflicted.add(outcome.proposal.note)

    def _record_shown(self, prompt: ReviewPrompt) -> None:
        self.dream.turns_shown.update(excerpt.address for excerpt in prompt.turns)
        for candidate in prompt.candidates.values():
            files = {lines.path for lines in self._prompter.code_for(candidate) if not lines.path.endswith("/")}
            self.dream.notes_shown.add(candidate.outcome.proposal.note)
            self.dream.files_shown |= files
            self.rested_on[candidate.outcome.proposal.note] |= files

    def _candidate(self, outcome: ProposalOutcome, citable: Callable[[Turn], bool]) -> Candidate:
        """Place a proposal in its note and check it. Raises a Refusal if it is invalid, or was handled before."""
        proposal = outcome.proposal
        sources = self._sources
        if proposal.flaw:
            raise Refusal(proposal.flaw)
        if proposal.note not in self.notes:
            raise Refusal("the note was not in the prompt")
        note = sources.notes[proposal.note]
        swap, changes = self._rename(proposal, note)
        own = [splice for change in changes if change.before is note for splice in change.splices]
        if swap and own and is_bare(proposal.old, swap[0]):
            edit = plan_edit(note, *swap, at=own[0][:2])
        else:
            edit = plan_edit(note, proposal.old, proposal.new)
        checked = check(proposal, edit, sources, citable)
        is_covered = any(collide(note, edit.splice, splice) for splice in own)
        if not (is_covered and checked.kind == CORRECTION and sum(len(change.splices) for change in changes) > 1):
            swap = None
            changes = [NoteChange(note, (edit.splice,))]
        self._check_is_new(checked, swap)
        said = [excerpt.turn for excerpt in checked.turns]
        waits = checked.waits or why_it_waits(changes, checked.code, said, sources.code, sources.turns)
        waits = waits or why_unfit(changes)
        if swap and sources.code and not sources.code.lacks(swap[0]):
            waits = waits or f"the code still has {one_line(swap[0], 60)}"
        elif swap and sources.code:  # a rename rests on this, so it is checked again if the rename waits
            checked = replace(checked, absent=list(dict.fromkeys([*checked.absent, AbsenceCitation(swap[0])])))
        return Candidate(outcome, checked, changes, waits, swap)

    def _rename(self, proposal: Proposal, note: NoteFile) -> tuple[Swap | None, list[NoteChange]]:
        """The names that a proposal swaps and all their places, if it reaches beyond its own words.

        Only a name that none of the code has is renamed in other notes. Any other may still be true there.
        """
        code = self._sources.code
        for old, new in swaps(proposal.old, proposal.new):
            bare = is_bare(proposal.old, old)
            is_first = not any(each.swap and each.swap[0] == old and each.swap[1] != new for each in self._taken)
            if code and is_first and (bare or old in self._sources.gone) and code.lacks(old):
                return (old, new), renaming((self._sources.notes[path] for path in self.notes), old, new)
            if bare:
                return (old, new), renaming([note], old, new)
        return None, []

    def _check_is_new(self, checked: CheckedEdit, swap: Swap | None) -> None:
        """Raise a Refusal if a change was decided on before, or its words are another change's."""
        note = checked.edit.before
        splice = checked.edit.splice
        for fingerprint in _fingerprints(checked, swap) & self._known.keys():
            # A match with a waiting item blocks nothing by itself: the same values may be stale in a second place.
            if self._known[fingerprint] != WAITS:
                raise _Decided(f"the same change {self._known[fingerprint]}")
        result = checked.edit.after.text
        for other in awaited(self._waiting, note):
            if NoteChange(note, (other,)).after.text == result:
                raise _Decided(f"the same change {WAITS}")
            if not swap and collide(note, splice, other):
                raise _Decided("another change to these words waits in `hippo review`")
        for taken in self._taken:
            others = [other for change in taken.changes if change.before is note for other in change.splices]
            for other in (other for other in others if collide(note, splice, other)):
                if (swap and swap == taken.swap) or (not swap and NoteChange(note, (other,)).after.text == result):
                    raise _Repeat("another change in this run covers it")
                if not (swap or taken.swap) and taken.outcome.status not in (REJECTED, REFUSED):
                    raise Refusal("it overlaps another change in this run")

    def _settle(self, candidate: Candidate, verdict: Verdict) -> None:
        """Apply or queue a change that the reviewer has confirmed."""
        outcome = candidate.outcome
        outcome.why = verdict.notes
        outcome.kind = RENAME if candidate.swap else candidate.checked.kind
        if not verdict.confirmed:
            outcome.status = REJECTED
            outcome.unsettled = verdict is _NO_VERDICT
            return
        try:
            changes = self._as_of_now(candidate)
            if candidate.waits or self.dream.dry_run:
                self._leave(candidate, changes)
            else:
                self._make(candidate, changes)
        except Refusal as refusal:
            self._refuse(outcome, refusal)
            return
        outcome.notes = [change.before.path for change in changes]
        outcome.diff = self._sources.redact("\n".join(change.diff for change in changes))

    def _as_of_now(self, candidate: Candidate) -> list[NoteChange]:
        """A candidate's changes to the notes as they now are, less the places that other changes have taken."""
        changes = []
        for change in candidate.changes:
            note = self.notes[change.before.path]
            splices = list(change.splices)
            for made in (made for made in self._made if made.before.path == note.path):
                splices = [moved for splice in splices if (moved := carried(splice, made))]
            taken = awaited(self._waiting, note)
            if splices := [each for each in splices if not any(collide(note, each, other) for other in taken)]:
                changes.append(NoteChange(note, tuple(splices)))
        if not changes:
            raise _Repeat("another change to these words came first")
        return changes

    def _make(self, candidate: Candidate, changes: list[NoteChange]) -> None:
        """Write the changes to the notes, with a receipt from which `hippo revert` can undo them."""
        dream = self.dream
        edit = candidate.checked.edit
        changes = [fitted(NoteChange(each.before, _cores(each))) for each in changes]
        old, new = map(self._sources.redact, candidate.swap or (edit.old_claim, edit.new_claim))
        candidate.outcome.receipt = self._queue.receipts.write(
            changes,
            old=old,
            new=new,
            evidence=self._evidence(candidate),
            fingerprints=_fingerprints(candidate.checked, candidate.swap),
            now=dream.now,
            report=dream.file.name if dream.file else "",
        ).id
        candidate.outcome.status = APPLIED
        self._queue.follow(changes)
        self._waiting = self._queue.pending()
        self.notes |= {change.before.path: change.after for change in changes}
        self._made += changes
        dream.made += changes

    def _leave(self, candidate: Candidate, changes: list[NoteChange]) -> None:
        """Put the changes in the review queue."""
        outcome = candidate.outcome
        redact = self._sources.redact
        note = changes[0].before
        start, end, new = changes[0].splices[0]
        old = note.text[start:end]
        if any(first < end and start < last for first, last in self._sources.secrets(note.text)):
            raise Refusal("`old` holds a secret, which cannot wait in review")
        text = f"{note.path}: {one_line(old, 200)} → {one_line(new, 200) or '(nothing)'}"
        if candidate.swap:
            text = f"{old} → {new}, in {counted(sum(len(change.splices) for change in changes), 'place')}"
        item = Item(
            kind=outcome.kind,
            time=iso(self.dream.now),
            text=text,
            evidence=self._evidence(candidate),
            marks=sorted(_fingerprints(candidate.checked, candidate.swap)),
            details=replacement_details(changes, candidate.checked.code),
            reason=redact(outcome.proposal.reason),
            due=not candidate.waits,
            waits=redact(candidate.waits),
        )
        self._queue.add(item)
        self._waiting.append(item)
        outcome.status = CONFIRMED if item.due else PENDING
        outcome.item = item.id
        if item.waits:
            outcome.why = f"{outcome.why} (It waits, as {item.waits}.)".strip()

    def _evidence(self, candidate: Candidate) -> list[dict[str, str]]:
        sources = self._sources
        quotes = [each for each in candidate.outcome.proposal.evidence if not isinstance(each, AbsenceCitation)]
        searches = [
            {"search": "the checkout", "absent": each.absent, "in": each.under, "quote": sources.finding(each)}
            for each in candidate.checked.absent
        ]
        return [{**each._asdict(), "quote": sources.redact(each.quote)} for each in quotes] + searches


def _cores(change: NoteChange) -> tuple[Splice, ...]:
    return tuple(trimmed(change.before, splice) for splice in change.splices)


def _fingerprints(checked: CheckedEdit, swap: Swap | None) -> set[str]:
    """The hashes that identify a change if it is proposed again."""
    hashes = checked.edit.fingerprints
    if swap:
        hashes.add(digest(RENAME, *swap))
    if checked.kind != CORRECTION:  # the claim alone identifies it, as the model may word it otherwise next time
        hashes.add(digest(checked.edit.before.path, " ".join(checked.edit.old_claim.split())))
    return hashes
