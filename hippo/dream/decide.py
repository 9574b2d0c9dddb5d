"""Deciding on each proposed edit: check it, have a model review it, then apply it or queue it for a person."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from hippo.agents.turn import Turn
from hippo.dream.checks import CheckedEdit, check
from hippo.dream.edits import plan_edit
from hippo.dream.evidence.snippets import FACT
from hippo.dream.gather import Gatherer
from hippo.dream.prompts import DreamPrompt, Prompter
from hippo.dream.proposals import Proposal
from hippo.dream.report import APPLIED, CONFIRMED, MERGED, PENDING, REFUSED, REJECTED, Dream, ProposalOutcome
from hippo.dream.review_prompt import review_prompt
from hippo.dream.sections import DreamSection, section_at, sections_of
from hippo.llm.replies import Verdict, read_verdict
from hippo.llm.run import Caller
from hippo.review.changes import NoteChange, Refusal
from hippo.review.corrections import (
    awaited_texts,
    is_bare,
    rename_details,
    renamed,
    renaming,
    replacement_details,
    swaps,
)
from hippo.review.items import CORRECTION, RENAME, Item
from hippo.review.queue import WAITS, ReviewQueue
from hippo.review.receipts import EditConflict
from hippo.system.times import iso
from hippo.text.digests import digest
from hippo.text.words import counted, one_line

T = TypeVar("T")
Swap = tuple[str, str]  # a name, and the one that takes its place


@dataclass
class Decider:
    """Takes a run's proposals through the checks and the review, and records each outcome in the dream."""

    dream: Dream
    gatherer: Gatherer
    prompter: Prompter
    caller: Caller
    queue: ReviewQueue
    scope: list[str]  # the notes that this run may change
    conflicted: set[str] = field(default_factory=set)  # notes that someone else changed during the run

    def __post_init__(self) -> None:
        self.notes = {path: self.gatherer.notes[path] for path in self.scope}  # with this run's changes
        self._known = self.queue.known()
        self._awaited = awaited_texts(self.queue.pending())
        self._reviewed: set[tuple[str, ...]] = set()
        self._confirmed: dict[Proposal, Verdict] = {}
        self._renamed: list[Swap] = []
        self._proposed: Counter[Swap] = Counter()

    def decide(self, proposals: list[Proposal], prompt: DreamPrompt | None) -> None:
        """Decide on the proposals in one reply. With no prompt, they are those that an earlier run left unreviewed."""
        outcomes = [ProposalOutcome(proposal) for proposal in proposals]
        self.dream.outcomes += outcomes
        # Check all before any review, so that if a cap ends the run, only valid proposals are saved for the next.
        sound = [(outcome, checked) for outcome in outcomes if (checked := self._attempt(self._check, outcome, prompt))]
        distinct = {(each.proposal.note, each.proposal.old, each.proposal.new) for each, _ in sound}
        self._proposed = Counter(swap for _, old, new in distinct for swap in set(swaps(old, new)))
        self._review_together([(each.proposal, checked) for each, checked in sound if checked.kind != CORRECTION])
        for done, (outcome, _) in enumerate(sorted(sound, key=lambda pair: self._swap(pair[0].proposal) is None)):
            self.caller.progress("Reviewing its proposals", done, len(sound))
            self._attempt(self._settle, outcome, prompt)

    def _review_together(self, larger: list[tuple[Proposal, CheckedEdit]]) -> None:
        """Review each section's removals and rewrites in one call, as a person will see each of them anyway.

        If the reviewer rejects the group, each is later reviewed alone.
        """
        by_section: dict[DreamSection, dict[Proposal, CheckedEdit]] = defaultdict(dict)
        for proposal, checked in larger:
            by_section[section_at(checked.edit.before, checked.edit.start, self.prompter.limit)][proposal] = checked
        for group in by_section.values():
            if len(group) > 1 and (verdict := self._review(list(group.values()))).confirmed:
                self._confirmed |= dict.fromkeys(group, verdict)

    def _review(self, changes: list[CheckedEdit], renaming: Sequence[NoteChange] = ()) -> Verdict:
        prompt = review_prompt(changes, self.gatherer, self.prompter, renaming)
        verdict = self.caller.review(prompt, read_verdict)
        self.dream.saw(prompt)
        return verdict or Verdict(False, "the reviewer's replies were malformed")

    def _attempt(
        self,
        step: Callable[[ProposalOutcome, DreamPrompt | None], T],
        outcome: ProposalOutcome,
        prompt: DreamPrompt | None,
    ) -> T | None:
        """Run a step on a proposal. Returns None, and records why, if it is refused or a rename has covered it."""
        proposal = outcome.proposal
        if set(swaps(proposal.old, proposal.new)).intersection(self._renamed):
            outcome.status = MERGED
            outcome.why = "a rename in this run covers it"
            return None
        try:
            return step(outcome, prompt)
        except Refusal as refusal:
            outcome.status = REFUSED
            outcome.why = str(refusal)
            if isinstance(refusal, EditConflict):
                self.conflicted.add(proposal.note)
            return None

    def _swap(self, proposal: Proposal) -> Swap | None:
        """The old and the new name, if a proposal is a rename.

        A rename swaps a name that is gone from the code, is quoted bare and recurs, or several proposals swap.
        """
        code = self.gatherer.code
        note = self.notes.get(proposal.note)
        found = list(swaps(proposal.old, proposal.new))
        gone = [swap for swap in found if code and code.by_name.is_gone(proposal.note, swap[0])]
        alone = [swap for swap in found if note and is_bare(proposal.old, swap[0]) and note.text.count(swap[0]) > 1]
        return next(iter([*gone, *alone, *(swap for swap in found if self._proposed[swap] > 1)]), None)

    def _check(self, outcome: ProposalOutcome, prompt: DreamPrompt | None) -> CheckedEdit:
        """Locate a proposal in its note and check it. Raises a Refusal if it is invalid or was handled before."""
        proposal = outcome.proposal
        if proposal.flaw:
            raise Refusal(proposal.flaw)
        if proposal.note not in (prompt.notes if prompt else self.notes):
            raise Refusal("the note was not in the prompt")
        note = self.notes[proposal.note]
        for old, new in self._renamed:  # the prompt may show the note as it was before this run's renames
            if proposal.old not in note.text:
                proposal = replace(proposal, old=renamed(proposal.old, old, new), new=renamed(proposal.new, old, new))
        numbers = (
            {evidence.section.number for evidence in prompt.gathered if evidence.section.note == note.path}
            if prompt
            else set()
        )
        shown = [
            (section.start, section.end)
            for section in sections_of(note, self.prompter.limit)
            if section.number in numbers
        ]
        edit = plan_edit(note, proposal.old, proposal.new, shown, anywhere=self._swap(proposal) is not None)

        def citable(turn: Turn) -> bool:
            return not prompt or self.gatherer.window.holds(turn) or any(e.turn.id == turn.id for e in prompt.excerpts)

        checked = check(proposal, edit, self.gatherer, citable)
        swap = self._swap(proposal)
        for fingerprint in _fingerprints(checked, swap) & self._known.keys():
            # A match with a waiting item blocks only a rename: the same values may be stale in a second place too.
            if self._known[fingerprint] != WAITS or (swap and fingerprint == digest(RENAME, *swap)):
                raise Refusal(f"the same change {self._known[fingerprint]}")
        if (note.path, edit.old_claim, edit.new_claim) in self._reviewed:
            raise Refusal("the same change was already reviewed in this run")
        if not swap and edit.touches(self._awaited.get(note.path, [])):
            raise Refusal("another change to these words waits in `hippo review`")
        return checked

    def _settle(self, outcome: ProposalOutcome, prompt: DreamPrompt | None) -> None:
        """Review a proposal, then apply or queue it. It is checked again, as earlier ones may have changed its note."""
        checked = self._check(outcome, prompt)
        swap = self._swap(outcome.proposal)
        edit = checked.edit
        everywhere = renaming(self.notes.values(), *swap, self._awaited) if swap else []
        if checked.kind != CORRECTION or sum(len(change.splices) for change in everywhere) < 2:
            swap = None
            everywhere = []
        shared = self._confirmed.get(outcome.proposal) if checked.kind != CORRECTION else None
        confirmed, outcome.why = shared or self._review([checked], everywhere)
        self._reviewed.add((edit.before.path, edit.old_claim, edit.new_claim))
        outcome.kind = RENAME if swap else checked.kind
        if not confirmed:
            outcome.status = REJECTED
            if swap:
                self._known |= dict.fromkeys(_fingerprints(checked, swap), "was already reviewed in this run")
            return
        changes = everywhere or [edit.change]
        if outcome.kind in (CORRECTION, RENAME) and not self.dream.dry_run:
            self._make(outcome, checked, swap, changes)
        else:
            self._leave(outcome, checked, swap, changes)
        outcome.notes = [change.before.path for change in changes]
        outcome.diff = self.gatherer.redact("\n".join(change.diff for change in changes))
        if swap:
            self._renamed.append(swap)

    def _make(
        self, outcome: ProposalOutcome, checked: CheckedEdit, swap: Swap | None, changes: list[NoteChange]
    ) -> None:
        """Write the changes to the notes, with a receipt from which `hippo revert` can undo them."""
        dream = self.dream
        old, new = map(self.gatherer.redact, swap or (checked.edit.old_claim, checked.edit.new_claim))
        outcome.receipt = self.queue.receipts.write(
            changes,
            old=old,
            new=new,
            evidence=self._evidence(outcome, checked),
            fingerprints=_fingerprints(checked, swap),
            now=dream.now,
            report=dream.file.name if dream.file else "",
        ).id
        outcome.status = APPLIED
        self.notes |= {change.before.path: change.after for change in changes}
        dream.made += changes

    def _leave(
        self, outcome: ProposalOutcome, checked: CheckedEdit, swap: Swap | None, changes: list[NoteChange]
    ) -> None:
        """Put the changes in the review queue."""
        edit = checked.edit
        redact = self.gatherer.redact
        if swap:
            places = counted(sum(len(change.splices) for change in changes), "place")
            text = f"{swap[0]} → {swap[1]}, in {places}"
            details = rename_details(*swap, (change.before.path for change in changes))
        else:
            ((_, _, new),) = edit.as_quoted.splices
            old = edit.before.text[slice(*edit.quoted)]
            if redact(old) != old:
                raise Refusal("`old` holds a secret, which cannot wait in review")
            text = f"{edit.before.path}: {one_line(old, 200)} → {one_line(new, 200) or '(nothing)'}"
            details = replacement_details([edit.as_quoted])
            self._awaited.setdefault(edit.before.path, []).append(old)
        due = outcome.kind in (CORRECTION, RENAME)
        item = Item(
            kind=outcome.kind,
            time=iso(self.dream.now),
            text=text,
            evidence=self._evidence(outcome, checked),
            marks=sorted(_fingerprints(checked, swap)),
            details=details,
            reason=redact(outcome.proposal.reason),
            due=due,
        )
        self.queue.add(item)
        self._known |= dict.fromkeys(item.marks, WAITS)
        outcome.status = CONFIRMED if due else PENDING
        outcome.item = item.id

    def _evidence(self, outcome: ProposalOutcome, checked: CheckedEdit) -> list[dict[str, str]]:
        cited = [{**each._asdict(), "quote": self.gatherer.redact(each.quote)} for each in outcome.proposal.evidence]
        return cited + [{"search": "the checkout", "quote": each.text} for each in checked.gone if each.kind == FACT]


def _fingerprints(checked: CheckedEdit, swap: Swap | None) -> set[str]:
    """The hashes that identify a change if it is proposed again."""
    hashes = checked.edit.fingerprints
    if swap:
        hashes.add(digest(RENAME, *swap))
    if checked.kind != CORRECTION:  # the claim alone identifies it, as the model may word it otherwise next time
        hashes.add(digest(checked.edit.before.path, " ".join(checked.edit.old_claim.split())))
    return hashes
