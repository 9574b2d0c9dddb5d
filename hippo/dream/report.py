"""The record of one run, as Markdown for people and as JSON for scripts."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hippo.dream.prompts import DreamPrompt
from hippo.dream.proposals import Proposal
from hippo.llm.prompts import fenced
from hippo.llm.run import ModelRun
from hippo.review.changes import NoteChange
from hippo.system.times import iso
from hippo.text.words import one_line, printable

REFUSED = "refused"
REJECTED = "rejected"
APPLIED = "applied"
WAITING = "waiting"  # not reviewed yet; the next run will review it
CONFIRMED = "confirmed"  # would have been applied, but this is a dry run
PENDING = "pending"  # left for a person in `hippo review`
MERGED = "merged"  # already covered by a rename in this run


@dataclass
class ProposalOutcome:
    """What became of a proposal."""

    proposal: Proposal
    status: str = WAITING
    why: str = ""  # the check that failed, or the reviewer's notes
    kind: str = ""
    notes: list[str] = field(default_factory=list)  # all that it changes
    diff: str = ""
    receipt: str = ""
    item: str = ""  # its id in `hippo review`
    unsettled: bool = False  # it failed a check or got no verdict, so another try may succeed

    def summary(self) -> dict[str, Any]:
        result = {"status": self.status, "why": self.why, "diff": self.diff, "receipt": self.receipt or None}
        return {**self.proposal.summary(), **result, "kind": self.kind or None, "item": self.item or None}


@dataclass
class Dream(ModelRun):
    """What a run of `hippo dream` did."""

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
    files_shown: set[str] = field(default_factory=set)
    unsettled: int = 0  # sections that the next run checks again
    given_up: list[str] = field(default_factory=list)  # notes that stay unsettled after several checks
    outcomes: list[ProposalOutcome] = field(default_factory=list)
    made: list[NoteChange] = field(default_factory=list)
    file: Path | None = None  # where the report was written

    @property
    def is_stuck(self) -> bool:
        """Whether another run would get no further: the model is unreachable, or a failure left all the work."""
        return self.unreachable or bool(self.failure and self.carried >= self.claims_with_evidence)

    @property
    def changes(self) -> list[ProposalOutcome]:
        return [outcome for outcome in self.outcomes if outcome.status in (APPLIED, CONFIRMED)]

    def saw(self, prompt: DreamPrompt) -> None:
        """Record the notes, turns and files that a prompt showed."""
        self.notes_shown.update(prompt.notes)
        self.turns_shown.update(excerpt.address for excerpt in prompt.excerpts)
        self.files_shown.update(file.path for file in prompt.code)

    def count(self, status: str) -> int:
        return sum(outcome.status == status for outcome in self.outcomes)

    @property
    def tally(self) -> str:
        """The counts, in one line."""
        changed = f"{'would change' if self.dry_run else 'changed'} {len(self.changes)}"
        if pending := self.count(PENDING):
            changed += f", left for review {pending}"
        fates = f"proposed {len(self.outcomes)}, refused {self.count(REFUSED)}, rejected {self.count(REJECTED)}"
        return f"{fates}, {changed}, carried {self.carried}; {self.spent}"

    def summary(self) -> dict[str, Any]:
        counts = ("notes", "claims", "claims_with_evidence", "malformed", "carried")
        return {
            "dry_run": self.dry_run,
            "failure": self.failure or None,
            "pack": self.pack,
            "window": {"since": iso(self.since) if self.since else None, "until": iso(self.now), "turns": self.turns},
            **{name: getattr(self, name) for name in counts},
            **self.spending,
            "proposals": [outcome.summary() for outcome in self.outcomes],
            "changes": [outcome.summary() for outcome in self.changes],
            "pending": [outcome.summary() for outcome in self.outcomes if outcome.status == PENDING],
            "report": str(self.file) if self.file else None,
        }

    @property
    def report(self) -> str:
        """The run's report, in Markdown."""
        lines = [f"# Dream of {iso(self.now)}{' (dry run)' if self.dry_run else ''}", ""]
        if self.failure:
            lines += [f"**Failed:** {_inline(self.failure, 1000)}", ""]
        lines += [f"Result: {self.tally}", ""]
        lines += _section("Would change" if self.dry_run else "Changed", [*map(_in_brief, self.changes)])
        if pending := [_in_brief(outcome) for outcome in self.outcomes if outcome.status == PENDING]:
            lines += _section("Left for `hippo review`", pending)
        described = (_described(number, outcome) for number, outcome in enumerate(self.outcomes, 1))
        lines += _section("Proposals", ["\n\n".join(described)] if self.outcomes else [])
        lines += _section("Inputs", self._inputs())
        return printable("\n".join(lines))

    def _inputs(self) -> list[str]:
        addresses = sorted(self.turns_shown, key=lambda name: (name.rpartition(":")[0], len(name), name))
        shown = {"Notes": sorted(self.notes_shown), "Files": sorted(self.files_shown), "Turns": addresses}
        return [
            f"- Window: {self.turns:,} new turns{f' since {iso(self.since)}' if self.since else ''}",
            f"- Covered: {self.notes:,} notes with {self.claims:,} claims, {self.claims_with_evidence:,} with evidence",
            f"- Malformed replies: {self.malformed}",
            f"- Pack: {self.pack or 'not loaded'} (report format 2)",
            *(f"- {kind} shown: {', '.join(map(_inline, names)) or 'none'}" for kind, names in shown.items()),
        ]


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"## {title}", "", *(lines or ["None."]), ""]


def _in_brief(outcome: ProposalOutcome) -> str:
    proposal = outcome.proposal
    words = f"{_inline(proposal.old, 120)} → {_inline(proposal.new, 120)}"
    return f"- {', '.join(map(_inline, outcome.notes))}: {words} {outcome.receipt or outcome.item}".rstrip()


def _inline(text: str, limit: int = 400) -> str:
    """The text as a code span, so that nothing in it becomes a link, an image or a heading."""
    line = one_line(text, limit).replace("`", "'")
    return f"`{line}`" if line else "(empty)"


def _described(number: int, outcome: ProposalOutcome) -> str:
    proposal = outcome.proposal
    lines = [f"### {number}. {_inline(proposal.note)}: {outcome.status}", ""]
    lines += [f"- Old: {_inline(proposal.old)}", f"- New: {_inline(proposal.new)}"]
    lines += [f"- Evidence: {_inline(cited.source)} {_inline(cited.quote)}" for cited in proposal.evidence[:12]]
    lines += [f"- Reason: {_inline(proposal.reason)}"]
    if outcome.status not in (WAITING, MERGED):
        label = {REFUSED: "Refusal:", REJECTED: "Verdict: reject,"}.get(outcome.status, "Verdict: confirm,")
        lines += [f"- {label} {_inline(outcome.why)}"]
    if outcome.receipt:
        lines += [f"- Receipt: {outcome.receipt} (undo with `hippo revert {outcome.receipt}`)"]
    if outcome.diff:
        lines += ["", fenced(outcome.diff, "diff")]
    return "\n".join(lines)
