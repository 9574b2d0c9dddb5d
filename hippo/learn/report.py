"""What a run of `hippo learn` did."""

from dataclasses import dataclass, field
from typing import Any

from hippo.llm.run import ModelRun

PROPOSED, WRITTEN, THIN, WAITING = "proposed", "written", "thin", "waiting"
REFUSED, REJECTED, KNOWN = "refused", "rejected", "known"  # by the checks, by the reviewer, and decided before


@dataclass
class Outcome:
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
    outcomes: list[Outcome] = field(default_factory=list)

    def having(self, status: str) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == status]

    def summary(self) -> dict[str, Any]:
        counts = {key: getattr(self, key) for key in ("prompts", "conversations", "calls", "tokens", "carried")}
        return {**counts, "lessons": [vars(outcome) for outcome in self.outcomes], "failure": self.failure or None}
