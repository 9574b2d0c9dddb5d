"""One dream: gather, propose, check, review, apply."""

import os
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from hippo.agents.turn import Turn
from hippo.dream.asking.calls import Caller, CapReached
from hippo.dream.asking.pack import load_pack
from hippo.dream.asking.prompts import Prompt
from hippo.dream.asking.replies import Proposal, Verdict, read_proposal, read_proposals, read_verdict
from hippo.dream.asking.reviewer import review_prompt
from hippo.dream.checking.check import Checked, check
from hippo.dream.claims import Claim
from hippo.dream.editing.changes import Refusal
from hippo.dream.editing.receipts import NoteChanged
from hippo.dream.evidence.gather import Gatherer, ingest, open_gatherer
from hippo.dream.report import APPLIED, CONFIRMED, REFUSED, REJECTED, WAITING, Dream, Outcome
from hippo.dream.review.desk import Desk
from hippo.dream.review.items import Item
from hippo.dream.review.replacements import details_of
from hippo.dream.state import State, load_state, save_state, sole_writer
from hippo.errors import HippoError
from hippo.files import write_atomic
from hippo.home import Home
from hippo.known_workspaces import register
from hippo.models.command import PROPOSER, REVIEWER, Ask, ModelError
from hippo.progress import Progress, no_progress
from hippo.settings import Workspace
from hippo.text.words import one_line
from hippo.times import iso


def run_dream(
    home: Home,
    workspace: Workspace,
    *,
    now: int,
    ask: Ask,
    since: int | None = None,
    dry_run: bool = False,
    pack: Path | None = None,
    progress: Progress = no_progress,
) -> Dream:
    """A run that fails says so in its `failure`, and still has its report. Only a busy workspace raises.

    `since` stands for the last successful run, by turn time, where none is recorded: pass it again to go on
    with what is carried. `ask` is `hippo.models.command.command_asker`, or anything of its shape.
    """
    dream = Dream(now, dry_run)
    home.create()
    register(home.path, workspace.root)
    # Before the lock, since `hippo forget` may take it while it holds the archive's.
    try:
        ingest(home, progress)
    except (HippoError, OSError) as error:
        dream.failure = str(error)
    with sole_writer(workspace):
        dream.file = _report_file(workspace, now)
        state = None
        try:
            state = load_state(workspace)
            prompts = load_pack(workspace, pack)
            dream.pack = prompts.hash
            if not dream.failure:
                _take_up_dry_runs(Desk(home, workspace), dream)
                with open_gatherer(home, workspace, state, prompts, now, since) as gatherer:
                    caller = Caller(ask, home.config, prompts.retry, dream)
                    state = _Pass(home, workspace, gatherer, caller, dream, progress).run(state)
        except (HippoError, OSError) as error:
            dream.failure, dream.unreachable = str(error), isinstance(error, ModelError)
        except KeyboardInterrupt:
            dream.failure = "it was interrupted; run `hippo dream` again"
            raise
        finally:
            if state and not (dry_run and dream.failure):
                first_since = state.first_since or dream.since
                save_state(workspace, replace(state, failure=one_line(dream.failure, 500), first_since=first_since))
            write_atomic(dream.file, dream.report.encode(errors="replace"))
    return dream


def _take_up_dry_runs(desk: Desk, dream: Dream) -> None:
    """What a dry run found is paid for: a run makes those changes, and another dry run shows them again."""
    for item in desk.queue.pending():
        if not (item.due and item.kind in ("correction", "rename")):
            continue
        try:
            changes, old, new = desk.draft(item)
            receipt = "" if dream.dry_run else desk.accept(item, dream.now).id
        except HippoError:  # it stays in review, which says why
            continue
        fields = {"note": changes[0].before.path, "old": old, "new": new, "evidence": item.evidence}
        status, diff = CONFIRMED if dream.dry_run else APPLIED, "\n".join(change.diff for change in changes)
        dream.outcomes.append(Outcome(read_proposal(fields), status, "confirmed in a dry run", diff, receipt))


def _report_file(workspace: Workspace, now: int) -> Path:
    folder, stamp = workspace.private_folder("reports"), iso(now)[:19].replace(":", "")
    return next(file for number in count(1) if not os.path.lexists(file := folder / f"{stamp}Z-{number}.md"))


class _Pass:
    def __init__(
        self, home: Home, workspace: Workspace, gatherer: Gatherer, caller: Caller, dream: Dream, progress: Progress
    ) -> None:
        self._workspace = workspace
        self._gatherer = gatherer
        self._caller = caller
        self._dream = dream
        self._progress = progress
        self._notes = dict(gatherer.notes)  # with this run's changes, also those that a dry run only pretends
        self._desk = Desk(home, workspace)
        self._known = self._desk.known()
        self._reviewed: set[tuple[str, ...]] = set()
        self._raced: set[str] = set()  # notes that someone else changed

    def run(self, state: State) -> State:
        """The state that the next run starts from."""
        dream, gatherer, window = self._dream, self._gatherer, self._gatherer.window
        dream.since = window.start.since or state.last_success
        dream.turns = gatherer.count_turns(window.start)
        dream.notes, dream.claims = len(gatherer.notes), len(gatherer.claims)
        found = gatherer.evidence(self._progress)
        claims = [claim for note in found for claim, _ in note]
        dream.claims_with_evidence = len(claims)
        answered, unreadable = set[Claim](), 0
        with suppress(CapReached):
            self._decide([read_proposal(fields) for fields in state.waiting], None)
            for prompt in gatherer.prompts(found):
                self._progress("Asking the model", len(answered), len(claims))
                proposals = self._caller.answer(PROPOSER, prompt, read_proposals)
                dream.saw(prompt)
                if proposals is None:
                    unreadable += len(prompt.claims)
                    continue
                answered.update(prompt.claims)
                self._decide(proposals, prompt)
        if unreadable:
            dream.failure = (
                f"the model's replies were malformed, which leaves {unreadable} of {len(claims)} claims "
                "for the next run; check model_command in config.toml"
            )
        left = [claim for claim in claims if claim not in answered or claim.note in self._raced]
        behind = {claim.key: window.start_of(claim) for claim in left}
        waiting = [outcome.proposal.summary() for outcome in dream.outcomes if outcome.status == WAITING]
        dream.carried = len(left) + len(waiting)
        archive = gatherer.turns.history.id
        return State(archive, window.through, dream.now, state.first_since, behind=behind, waiting=waiting)

    def _decide(self, proposals: list[Proposal], prompt: Prompt | None) -> None:
        """Without a prompt, these are an earlier run's, which passed the checks then."""
        outcomes = [Outcome(proposal) for proposal in proposals]
        self._dream.outcomes += outcomes
        # All are checked first, so that only sound ones wait if the cap is reached.
        for review in (False, True):
            for outcome in outcomes:
                try:
                    if outcome.status == WAITING:
                        checked = self._check(outcome.proposal, prompt)
                        if review:
                            self._review(outcome, checked)
                except Refusal as refusal:
                    outcome.status, outcome.why = REFUSED, str(refusal)
                    if isinstance(refusal, NoteChanged):
                        self._raced.add(outcome.proposal.note)

    def _check(self, proposal: Proposal, prompt: Prompt | None) -> Checked:
        if proposal.flaw:
            raise Refusal(proposal.flaw)
        if proposal.note not in (prompt.notes if prompt else self._notes):
            raise Refusal("the note was not in the prompt")
        gatherer = self._gatherer

        def citable(turn: Turn) -> bool:
            return not prompt or gatherer.window.holds(turn) or any(e.turn.id == turn.id for e in prompt.excerpts)

        checked = check(proposal, self._notes[proposal.note], gatherer.turns, citable, gatherer.redact)
        for mark in checked.edit.marks & self._known.keys():
            raise Refusal(f"the same change {self._known[mark]}")
        if _identity(checked) in self._reviewed:
            raise Refusal("the same change was already reviewed in this run")
        return checked

    def _review(self, outcome: Outcome, checked: Checked) -> None:
        dream, edit = self._dream, checked.edit
        prompt = review_prompt(checked, self._gatherer)
        verdict = self._caller.answer(REVIEWER, prompt, read_verdict)
        dream.saw(prompt)
        confirmed, outcome.why = verdict or Verdict(False, "the reviewer's replies were malformed")
        self._reviewed.add(_identity(checked))
        if not confirmed:
            outcome.status = REJECTED
            return
        redact = self._gatherer.redact
        evidence = outcome.proposal.summary()["evidence"]
        old, new = redact(edit.old_claim), redact(edit.new_claim)
        if dream.dry_run:
            text, details = f"{edit.before.path}: {one_line(new, 300)}", details_of([edit.as_quoted])
            self._desk.queue.add(
                Item("correction", iso(dream.now), text, evidence, sorted(edit.marks), details, due=True)
            )
        else:
            report = dream.file.name if dream.file else ""
            outcome.receipt = self._desk.receipts.write(
                [edit.change], old=old, new=new, evidence=evidence, marks=edit.marks, now=dream.now, report=report
            ).id
        outcome.status = CONFIRMED if dream.dry_run else APPLIED
        outcome.diff = self._gatherer.redact(edit.change.diff)
        self._notes[edit.before.path] = edit.after


def _identity(checked: Checked) -> tuple[str, ...]:
    return checked.edit.before.path, checked.edit.old_claim, checked.edit.new_claim
