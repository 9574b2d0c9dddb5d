"""One dream: gather, propose, check, review, apply."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from hippo.agents.turn import Turn
from hippo.dream.checks import Sources
from hippo.dream.decide import Decider
from hippo.dream.gather import MAX_TRIES, Gatherer
from hippo.dream.plan import DreamPlan, DreamScope, open_plan
from hippo.dream.proposals import Proposal, read_proposal, read_reply
from hippo.dream.report import APPLIED, CONFIRMED, WAITING, Dream, ProposalOutcome
from hippo.dream.rounds import Rounds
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
from hippo.stale.survey import keep_survey
from hippo.system.errors import HippoError, Progress, no_progress
from hippo.system.files import write_atomic
from hippo.system.times import iso
from hippo.text.words import one_line

PROMPT_SHARE = 0.75  # of the tokens that a run has left; the rest is for the reply and its reviews
KEPT_FINDINGS = 60  # the latest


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
            if state:
                failure = state.failure if dry_run and dream.failure else one_line(dream.failure, 500)
                save_state(workspace, replace(state, failure=failure))
            write_atomic(dream.file, dream.report.encode(errors="replace"))
    return dream


def _sources(gatherer: Gatherer) -> Sources:
    checkout = gatherer.code.checkout if gatherer.code else None
    gone = {stale.name: stale.why for stale in gatherer.survey.claims}
    return Sources(gatherer.notes, checkout, gatherer.turns, lambda: gatherer.turn_search, gatherer.redact, gone)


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
    dream.given_up = sorted(gatherer.given_up - {evidence.section.note for evidence in plan.gathered})
    if gatherer.code:
        keep_survey(home, workspace, list(gatherer.notes.values()), gatherer.survey)
    batches = plan.rounds()
    others = [fields for fields in state.waiting if not plan.scope.covers(read_proposal(fields).note)]
    earlier = decider.take([read_proposal(fields) for fields in state.waiting if fields not in others])
    try:
        with suppress(CapReached):
            if earlier:
                decider.review()
            _propose(plan, decider, batches, state.findings)
        with suppress(CapReached):
            decider.review()
    finally:  # keep the finished checks and their proposals even if a call fails, so that none is paid for twice
        waiting = [outcome.proposal.summary() for outcome in dream.outcomes if outcome.status == WAITING]
        state.waiting = waiting + others
        _save_checks(home, workspace, plan, batches, decider)
    answered = [each for rounds in batches for each in rounds.finished if each.section.note not in decider.conflicted]
    behind, carried = plan.left_after(answered)
    dream.carried = carried + len(waiting)
    archive = gatherer.turns.history.batch_of(window.through)
    findings = state.findings if carried else []  # once all is checked they would only go stale
    return replace(
        state, archive=archive, through=window.through, last_success=dream.now, behind=behind, findings=findings
    )


def _save_checks(home: Home, workspace: Workspace, plan: DreamPlan, batches: list[Rounds], decider: Decider) -> None:
    """Save what each section was checked against, and drop the sections that are gone."""
    checked = plan.gatherer.checked
    for rounds in batches:
        rounds.save()
    saved = (checked.sections.get(evidence.section.key) for rounds in batches for evidence in rounds.batch)
    decider.dream.unsettled = sum(check.unsettled and check.tries < MAX_TRIES for check in saved if check)
    checked.keep_only({section.key for section in plan.gatherer.sections if section.note not in decider.conflicted})
    checked.carry_over(decider.dream.made, home.config.dream_prompt_tokens)
    save_checked(workspace, checked)


def _propose(plan: DreamPlan, decider: Decider, batches: list[Rounds], findings: list[str]) -> None:
    """Take the batches through their rounds, adding to `findings`. One that the caps would cut short is left."""
    dream = decider.dream
    config = plan.config
    taken: set[Proposal] = set()
    unreadable = 0
    for number, rounds in enumerate(batches, 1):
        rounds.has_looked = plan.prompter.by_section and any(each.has_looked for each in batches)
        while rounds.open:
            left = config.dream_max_tokens - dream.tokens - decider.review_tokens
            if rounds.has_looked and not rounds.replies and rounds.likely_tokens > left:
                break
            prompt = rounds.prompt(findings, left * PROMPT_SHARE)
            calls = 2 if decider.review_tokens else 1
            if dream.calls and (prompt.tokens > left or dream.calls + calls > config.dream_max_calls):
                break
            again = ", with the code that it asked for" if rounds.replies else ""
            decider.caller.progress(f"Asking the model ({number} of {len(batches)}{again})", 0, 0)
            reply = decider.caller.propose_once(prompt, read_reply)
            dream.saw(prompt)
            if reply is None:
                unreadable += sum(len(evidence.claims) for evidence in rounds.open)
                break
            findings[:] = list(dict.fromkeys([*findings, *map(plan.gatherer.redact, reply.findings)]))[-KEPT_FINDINGS:]
            proposals = [proposal for proposal in reply.proposals if not (rounds.replies and proposal in taken)]
            taken.update(proposals)
            rounds.hear(reply, decider.take(proposals, rounds.notes, partial(_is_citable, plan, rounds)))
    if unreadable:
        dream.fail_as_malformed(f"{unreadable} of {dream.claims_with_evidence} claims")


def _is_citable(plan: DreamPlan, rounds: Rounds, turn: Turn) -> bool:
    shown = (excerpt.turn.id for evidence in rounds.batch for excerpt in (*evidence.excerpts, *evidence.telling))
    return plan.gatherer.window.holds(turn) or turn.id in shown
