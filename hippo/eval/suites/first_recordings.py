"""Scoring a recording of hippo 0.1 whose prompts are no longer today's.

No reply is given to another prompt. The recorded proposals go through today's checks as work that an earlier run left,
each with the verdict that was recorded for it. The report says so, since that measures nothing about today's prompts.
"""

import json
from collections.abc import Callable
from typing import Any

from hippo.dream.asking.replies import read_reply, read_verdict
from hippo.dream.report import APPLIED, MERGED, Dream
from hippo.errors import HippoError
from hippo.eval.recording import Call
from hippo.llm.command import PROPOSER

REMARK = (
    "The prompts have changed since an earlier hippo made this recording. Its proposals and verdicts were checked and "
    "applied again, so the scores are the recorded model's; they say nothing of today's prompts, and the calls "
    "and tokens are not the recorded run's."
)
Fields = dict[str, Any]


def confirming(role: str, system: str, user: str) -> str:
    """Stands in for the model while proposals that it has confirmed already are applied."""
    return json.dumps({"proposals": []} if role == PROPOSER else {"verdict": "confirm", "notes": "as recorded"})


def standing_proposals(calls: list[Call], try_out: Callable[[list[Fields]], list[Dream]]) -> list[Fields]:
    """All but those that the reviewer rejected. `try_out` dreams with the given proposals, and confirms each.

    A verdict does not name its proposal. They were asked for in order, for the proposals that passed the checks.
    """
    replies = (read_reply(call.reply) for call in calls if call.role == PROPOSER)
    proposals = [proposal for reply in replies if reply for proposal in reply.proposals if not proposal.flaw]
    outcomes = [outcome for dream in try_out([each.summary() for each in proposals]) for outcome in dream.outcomes]
    passed = {outcome.proposal for outcome in outcomes if outcome.status in (APPLIED, MERGED)}
    sound, verdicts = [each for each in dict.fromkeys(proposals) if each in passed], _verdicts(calls)
    # Where all verdicts agree it does not matter which is whose, so today's checks may be the stricter.
    if len(sound) > len(verdicts) or (len(sound) < len(verdicts) and len(set(verdicts)) > 1):
        raise HippoError(
            "the prompts have changed since this was recorded, and its verdicts cannot be matched with its proposals; "
            "use the same set, or record it again"
        )
    rejected = {proposal for proposal, confirmed in zip(sound, verdicts, strict=False) if not confirmed}
    return [proposal.summary() for proposal in proposals if proposal not in rejected]


def _verdicts(calls: list[Call]) -> list[bool]:
    """A malformed reply was asked for once more, and a second one counted as a rejection."""
    verdicts, is_retry = [], False
    for verdict in (read_verdict(call.reply) for call in calls if call.role != PROPOSER):
        if verdict or is_retry:
            verdicts.append(bool(verdict and verdict.confirmed))
        is_retry = not (verdict or is_retry)
    return verdicts
