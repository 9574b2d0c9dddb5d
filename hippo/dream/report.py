"""The record of one run, as Markdown for people and as JSON for scripts."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hippo.dream.asking.calls import Spending
from hippo.dream.asking.prompts import Prompt, fenced
from hippo.dream.asking.replies import Proposal
from hippo.dream.scrub import QUOTING_HEADING
from hippo.text.words import one_line, printable
from hippo.times import iso

REFUSED, REJECTED, WAITING, CONFIRMED, APPLIED = "refused", "rejected", "waiting", "confirmed", "applied"


@dataclass
class Outcome:
    """What became of a proposal. Only a dry run leaves one `confirmed`."""

    proposal: Proposal
    status: str = WAITING
    why: str = ""  # the check that failed, or the reviewer's notes
    diff: str = ""
    receipt: str = ""

    def summary(self) -> dict[str, Any]:
        result = {"status": self.status, "why": self.why, "diff": self.diff, "receipt": self.receipt or None}
        return {**self.proposal.summary(), **result}


@dataclass
class Dream(Spending):
    now: int
    dry_run: bool
    pack: str = ""
    since: int | None = None
    turns: int = 0
    notes: int = 0
    claims: int = 0
    claims_with_evidence: int = 0
    notes_shown: set[str] = field(default_factory=set)
    turns_shown: set[str] = field(default_factory=set)
    carried: int = 0  # claims and proposals that the next run takes up
    outcomes: list[Outcome] = field(default_factory=list)
    failure: str = ""
    unreachable: bool = False  # the failure was that the model's command gave no reply
    file: Path | None = None  # where the report was written

    @property
    def changes(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status in (APPLIED, CONFIRMED)]

    def saw(self, prompt: Prompt) -> None:
        self.notes_shown.update(prompt.notes)
        self.turns_shown.update(excerpt.address for excerpt in prompt.excerpts)

    def count(self, status: str) -> int:
        return sum(outcome.status == status for outcome in self.outcomes)

    @property
    def tally(self) -> str:
        changed = f"{'would change' if self.dry_run else 'changed'} {len(self.changes)}"
        fates = f"proposed {len(self.outcomes)}, refused {self.count(REFUSED)}, rejected {self.count(REJECTED)}"
        return f"{fates}, {changed}, carried {self.carried}; calls {self.calls}, tokens about {self.tokens:,}"

    def summary(self) -> dict[str, Any]:
        counts = ("notes", "claims", "claims_with_evidence", "calls", "tokens", "malformed", "carried")
        return {
            "dry_run": self.dry_run,
            "failure": self.failure or None,
            "pack": self.pack,
            "window": {"since": iso(self.since) if self.since else None, "until": iso(self.now), "turns": self.turns},
            **{name: getattr(self, name) for name in counts},
            "proposals": [outcome.summary() for outcome in self.outcomes],
            "changes": [outcome.summary() for outcome in self.changes],
            "report": str(self.file) if self.file else None,
        }

    @property
    def report(self) -> str:
        lines = [f"# Dream of {iso(self.now)}{' (dry run)' * self.dry_run}", ""]
        if self.failure:
            lines += [f"**Failed:** {_inline(self.failure, 1000)}", ""]
        lines += [
            f"- Window: {self.turns:,} new turns{f' since {iso(self.since)}' if self.since else ''}",
            f"- Inputs: {self.notes:,} notes with {self.claims:,} claims, {self.claims_with_evidence:,} with evidence",
            f"- Shown to the model: {len(self.notes_shown):,} notes and {len(self.turns_shown):,} turns",
            f"- Result: {self.tally}",
            f"- Malformed replies: {self.malformed}",
            f"- Pack: {self.pack or 'not loaded'} (report format 1)",
            QUOTING_HEADING,
        ]
        for number, outcome in enumerate(self.outcomes, 1):
            lines += [*_described(number, outcome), ""]
        lines += ["None.", ""] * (not self.outcomes)
        lines += ["## Inputs", "", f"Notes: {', '.join(map(_inline, sorted(self.notes_shown))) or 'none'}", ""]
        addresses = sorted(self.turns_shown, key=lambda name: (name.rpartition(":")[0], len(name), name))
        lines += [f"Turns: {', '.join(_inline(address, 300) for address in addresses) or 'none'}", ""]
        return printable("\n".join(lines))


def _inline(text: str, limit: int = 400) -> str:
    """As a code span, so that no one's text becomes a link, an image or a heading."""
    line = one_line(text, limit).replace("`", "'")
    return f"`{line}`" if line else "(empty)"


def _described(number: int, outcome: Outcome) -> list[str]:
    proposal = outcome.proposal
    lines = [f"### {number}. {_inline(proposal.note)}: {outcome.status}", ""]
    lines += [f"- Old: {_inline(proposal.old)}", f"- New: {_inline(proposal.new)}"]
    lines += [f"- Evidence: {_inline(cited.turn)} {_inline(cited.quote)}" for cited in proposal.evidence[:12]]
    lines += [f"- Reason: {_inline(proposal.reason)}"]
    if outcome.status != WAITING:
        label = {REFUSED: "Refusal:", REJECTED: "Verdict: reject,"}.get(outcome.status, "Verdict: confirm,")
        lines += [f"- {label} {_inline(outcome.why)}"]
    if outcome.receipt:
        lines += [f"- Receipt: {outcome.receipt} (undo with `hippo revert {outcome.receipt}`)"]
    return lines + (["", fenced(outcome.diff, "diff")] if outcome.diff else [])
