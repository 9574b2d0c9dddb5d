"""What a run will put before the proposer. No model is called, and nothing is written in the workspace."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hippo.dream.evidence.turns import Turns
from hippo.history import open_history
from hippo.home import Home
from hippo.learn.memory import Memory, load_memory
from hippo.learn.parts import LESSONS_SHARE, Reading
from hippo.learn.remarks import Remarks
from hippo.learn.written import Written
from hippo.llm.prompts import LEARN_FILES, ModelPrompt, Pack, load_pack
from hippo.notes.library import open_library
from hippo.progress import Progress, no_progress
from hippo.settings import Workspace

REVIEW_TOKENS = 600  # about what one review costs, with its reply


@dataclass
class Plan:
    pack: Pack
    memory: Memory
    remarks: Remarks
    written: Written
    reading: Reading

    @cached_property
    def questions(self) -> list[ModelPrompt]:
        """As they would be if the model found nothing."""
        return [self.reading.question(part, self.memory.open, self.memory.proposed) for part in self.reading.parts]

    def summary(self) -> dict[str, Any]:
        """Without the replies and the reviews, which depend on the model."""
        reading, sizes = self.reading, [question.tokens for question in self.questions]
        # Each later question will also list the lessons found by then.
        sizes[1:] = [min(size + int(reading.limit * LESSONS_SHARE), reading.limit) for size in sizes[1:]]
        return {
            "prompts": reading.shown,
            "conversations": reading.conversations if sizes else 0,
            "calls": len(sizes),
            "tokens": sum(sizes),
            "tokens_per_review": REVIEW_TOKENS,
            "budget": reading.budget,
            "waiting": sum(lesson.has_enough_evidence for lesson in self.memory.open),
        }


def ingest(home: Home, progress: Progress) -> None:
    """Words only: no vector of the history is used."""
    with open_history(home, fresh=False) as history:
        history.ingest(progress=progress)


@contextmanager
def open_plan(home: Home, workspace: Workspace, since: int, pack_folder: Path | None) -> Iterator[Plan]:
    pack = load_pack(workspace, pack_folder, LEARN_FILES)
    memory = load_memory(workspace)
    redact = home.redactor().redact
    with open_history(home, fresh=False) as history, open_library(home, workspace) as library:
        remarks, written = Remarks(Turns(history, home.project or workspace.project), redact), Written(library, redact)
        # Their quotes are sent again, so those from a folder that has since been excluded must go.
        memory.open = [it for it in memory.open if all(cited.turn in remarks.by_address for cited in it.evidence)]
        read = set(memory.read)
        unread = [remark for remark in remarks.all if remark.key not in read and remark.turn.time >= since]
        reading = Reading(remarks, unread, written, pack, home.config)
        yield Plan(pack, memory, remarks, written, reading)


def plan_learning(
    home: Home, workspace: Workspace, since: int = 0, pack: Path | None = None, progress: Progress = no_progress
) -> Plan:
    """The plan of a run that would start now."""
    ingest(home, progress)
    with open_plan(home, workspace, since, pack) as plan:
        return plan
