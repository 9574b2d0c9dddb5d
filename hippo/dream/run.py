"""One dream: gather, propose, check, review, apply."""

import os
from contextlib import suppress
from dataclasses import replace
from itertools import count, zip_longest
from pathlib import Path

from hippo.dream.checks import Sources
from hippo.dream.decide import Decider
from hippo.dream.evidence.look_up import second_look
from hippo.dream.gather import Gatherer, SectionEvidence
from hippo.dream.plan import DreamPlan, DreamScope, open_plan
from hippo.dream.prompts import DreamPrompt, PromptPacker
from hippo.dream.proposals import CodeRequest, Proposal, read_proposal, read_reply
from hippo.dream.report import APPLIED, CONFIRMED, WAITING, Dream, ProposalOutcome
from hippo.dream.state import DreamState, keep_checked, load_state, save_checked, save_state
from hippo.llm.command import Ask
from hippo.llm.prompts import load_pack
from hippo.llm.run import Caller, CapReached
from hippo.review.evidence import ingest
from hippo.review.items import CORRECTION, RENAME
from hippo.review.queue import ReviewQueue
from hippo.review.records import sole_writer
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.settings.known_workspaces import register
from hippo.stale.survey import keep_names
from hippo.system.errors import HippoError, Progress, no_progress
from hippo.system.files import write_atomic
from hippo.system.times import iso
from hippo.text.words import one_line

SECOND_LOOK_SHARE = 0.55  # of the tokens left, for the code that was asked for; the rest is for replies and reviews


def run_dream(
    home: Home,
    workspace: Workspace,
    scope: DreamScope,
    *,
    ask: Ask,
    dry_run: bool = False,
    pack: Path | None = None,
    progress: Progress = no_progress,
) -> Dream:
    """Run one dream, and write its report. A failure is recorded in the result; only a busy workspace raises."""
    dream = Dream(scope.now, dry_run)
    queue = ReviewQueue(home, workspace)
    home.create()
    register(home.path, workspace.root)
    with dream.stopping_safely("dream"):
        ingest(home, progress, encode=True)
    with sole_writer(workspace):
        dream.file = _report_file(workspace, scope.now)
        state = None
        try:
            with dream.stopping_safely("dream"):
                state = load_state(workspace)
                texts = load_pack(workspace, pack)
                dream.pack = texts.hash
                if not dream.failure:
                    _take_up_dry_runs(home, workspace, queue, dream, scope)
                    with open_plan(home, workspace, scope, state, texts, progress) as plan:
                        caller = Caller(dream, ask, home.config, texts["retry"], progress)
                        decider = Decider(dream, _sources(plan.gatherer), caller, texts, queue, plan.notes)
                        state = _carry_out(home, workspace, plan, decider, state)
        finally:
            if state and not (dry_run and dream.failure):
                save_state(workspace, replace(state, failure=one_line(dream.failure, 500)))
            write_atomic(dream.file, dream.report.encode(errors="replace"))
    return dream


def _sources(gatherer: Gatherer) -> Sources:
    names = gatherer.code.names if gatherer.code else None
    gone = {stale.mention.name: stale.finding.why for stale in names.stale} if names else {}
    checkout = names.checkout if names else None
    return Sources(gatherer.notes, checkout, gatherer.turns, lambda: gatherer.turn_search, gatherer.redact, gone)


def _take(plan: DreamPlan, decider: Decider, proposals: list[Proposal], prompt: DreamPrompt) -> None:
    shown = {excerpt.turn.id for excerpt in prompt.excerpts}
    decider.take(proposals, prompt.notes, lambda turn: plan.gatherer.window.holds(turn) or turn.id in shown)


def _report_file(workspace: Workspace, now: int) -> Path:
    folder = workspace.private_folder("reports")
    stamp = iso(now)[:19].replace(":", "")
    files = (folder / f"{stamp}Z-{number}.md" for number in count(1))
    return next(file for file in files if not os.path.lexists(file))


def _take_up_dry_runs(home: Home, workspace: Workspace, queue: ReviewQueue, dream: Dream, scope: DreamScope) -> None:
    """Apply the changes that an earlier dry run queued. If this is a dry run too, only list them again."""
    for item in queue.pending():
        if not (item.due and item.kind in (CORRECTION, RENAME)):
            continue
        with suppress(HippoError):  # an item that fails stays queued, and `hippo review` shows why
            changes, old, new = queue.draft(item, unattended=True)
            notes = [change.before.path for change in changes]
            if not all(map(scope.covers, notes)):
                continue
            proposal = read_proposal({"note": notes[0], "old": old, "new": new, "evidence": item.evidence})
            outcome = ProposalOutcome(proposal, CONFIRMED, "confirmed in a dry run", item.kind, notes)
            outcome.diff = home.redactor().redact("\n".join(change.diff for change in changes))
            if dream.dry_run:
                outcome.item = item.id
            else:
                receipt, made = queue.accept(item, dream.now, unattended=True)
                keep_checked(home, workspace, made)
                outcome.status = APPLIED
                outcome.receipt = receipt.id
            dream.outcomes.append(outcome)


def _carry_out(home: Home, workspace: Workspace, plan: DreamPlan, decider: Decider, state: DreamState) -> DreamState:
    """Ask the model, decide on its proposals, and return the state that the next run starts from."""
    dream = decider.dream
    gatherer = plan.gatherer
    window = plan.gatherer.window
    dream.since = window.narrowed(window.start).since or state.last_success
    dream.turns = gatherer.count_turns(window.narrowed(window.start))
    dream.notes = len(plan.notes)
    dream.claims = sum(claim.note in plan.notes for claim in gatherer.claims)
    dream.claims_with_evidence = sum(len(evidence.claims) for evidence in plan.gathered)
    if gatherer.code:
        keep_names(home, workspace, gatherer.code.names)
    answered: list[SectionEvidence] = []
    try:
        _ask(plan, decider, state, answered)
    finally:  # save the finished checks even if a later call fails, so that they are not paid for twice
        answered = [evidence for evidence in answered if evidence.section.note not in decider.conflicted]
        _save_checks(workspace, plan, answered, dream)
    behind, carried = plan.left_after(answered)
    waiting = [outcome.proposal.summary() for outcome in dream.outcomes if outcome.status == WAITING]
    dream.carried = carried + len(waiting)
    waiting += [fields for fields in state.waiting if not plan.scope.covers(read_proposal(fields).note)]
    archive = gatherer.turns.history.batch_of(window.through)
    return DreamState(archive=archive, through=window.through, last_success=dream.now, behind=behind, waiting=waiting)


def _save_checks(workspace: Workspace, plan: DreamPlan, answered: list[SectionEvidence], dream: Dream) -> None:
    """Save the code that each answered section was checked against, and drop the sections that are gone."""
    checked = plan.gatherer.checked
    current = {section.key for section in plan.gatherer.sections}
    checked.parts = {key: check for key, check in checked.parts.items() if key in current}
    checked.parts |= {each.section.key: each.last_check for each in answered if each.last_check}
    checked.carry_over(dream.made, plan.prompter.limit)
    save_checked(workspace, checked)


def _ask(plan: DreamPlan, decider: Decider, state: DreamState, answered: list[SectionEvidence]) -> None:
    """Send each prompt and decide on its reply, until a cap is reached. What was checked is added to `answered`."""
    dream = decider.dream
    unreadable = 0
    requests: list[list[CodeRequest]] = []
    earlier = [proposal for proposal in map(read_proposal, state.waiting) if plan.scope.covers(proposal.note)]
    with suppress(CapReached):
        decider.take(earlier)
        decider.review()
        replies = decider.caller.propose(plan.prompts, len(plan.prompts), read_reply)
        for prompt, reply in zip(plan.prompts, replies, strict=True):
            dream.saw(prompt)
            if reply is None:
                unreadable += sum(len(evidence.claims) for evidence in prompt.gathered)
                continue
            _take(plan, decider, reply.proposals, prompt)
            answered += prompt.gathered
            requests.append([request for request in reply.requests if request.note in prompt.notes])
        # Interleave the replies' requests, as each reply lists its most urgent first and the budget may run out.
        _look_again(plan, decider, [each for row in zip_longest(*requests) for each in row if each])
    with suppress(CapReached):  # the proposals that still await their review are carried
        decider.review()
    if unreadable:
        dream.fail_as_malformed(f"{unreadable} of {dream.claims_with_evidence} claims")


def _look_again(plan: DreamPlan, decider: Decider, requests: list[CodeRequest]) -> None:
    """Show the proposer the code that it asked for, once, in a share of the tokens that the run has left."""
    if not (requests and plan.gatherer.code):
        return
    room = (decider.caller.config.dream_max_tokens - decider.dream.tokens) * SECOND_LOOK_SHARE
    gathered = second_look(requests, decider.notes, plan.gatherer.code, plan.prompter.limit, room)
    for prompt in PromptPacker(plan.prompter, decider.notes).prompts(gathered):
        decider.caller.progress("Showing the model the code that it asked for", 0, 0)
        reply = decider.caller.propose_once(prompt, read_reply)
        decider.dream.saw(prompt)
        _take(plan, decider, reply.proposals if reply else [], prompt)
