"""Planning `hippo learn`: the state saved by the last run, and the model prompts for the user's unread messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hippo.context.claude_memory import memory_folders
from hippo.history import open_history
from hippo.learn.errors import error_reports
from hippo.learn.existing_notes import ExistingNotes
from hippo.learn.lesson import Lesson
from hippo.learn.prompts import LESSONS_SHARE, LearnPrompts
from hippo.learn.remarks import Remarks
from hippo.llm.prompts import LEARN_FILES, ModelPrompt, Pack, load_pack
from hippo.notes.library import open_library
from hippo.review.evidence import ProjectTurns, ingest
from hippo.review.records import VERSION, save_record
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import Progress, no_progress
from hippo.system.state import read_state

FOLDER = "learn"
FILE = "state.json"
MAX_THIN = 500  # lessons with too little evidence; beyond this the oldest are dropped
REVIEW_TOKENS = 600  # about what one review costs, with its reply


@dataclass
class LearnState:
    """`.hippo/learn/state.json`: the remarks that were read, and the lessons so far."""

    read: list[str] = field(default_factory=list)  # the keys of remarks
    open: list[Lesson] = field(default_factory=list)  # they passed the checks, and await more evidence or the reviewer
    proposed: list[Lesson] = field(default_factory=list)  # kept to recognise a rejected lesson if it is reworded


def load_learn_state(workspace: Workspace) -> LearnState:
    return read_state(workspace.private(FOLDER, FILE), LearnState, VERSION) or LearnState()


def save_learn_state(workspace: Workspace, state: LearnState) -> None:
    oldest = [lesson for lesson in state.open if not lesson.has_enough_evidence][:-MAX_THIN]
    save_record(workspace, FOLDER, FILE, replace(state, open=[lesson for lesson in state.open if lesson not in oldest]))


@dataclass
class LearnPlan:
    """All that a run needs. Making it calls no model, and writes nothing in the workspace."""

    pack: Pack
    state: LearnState
    remarks: Remarks
    existing: ExistingNotes
    reading: LearnPrompts

    @cached_property
    def questions(self) -> list[ModelPrompt]:
        """The proposer's prompts, as they would be if the model found no lesson."""
        return [self.reading.prompt(batch, self.state.open, self.state.proposed) for batch in self.reading.batches]

    def summary(self) -> dict[str, Any]:
        """What `--plan` prints. It leaves out the replies and the reviews, which depend on the model."""
        reading = self.reading
        sizes = [prompt.tokens for prompt in self.questions]
        # Each later prompt will also list the lessons found by then.
        sizes[1:] = [min(size + int(reading.limit * LESSONS_SHARE), reading.limit) for size in sizes[1:]]
        return {
            "prompts": reading.shown,
            "conversations": reading.conversations if sizes else 0,
            "calls": len(sizes),
            "tokens": sum(sizes),
            "tokens_per_review": REVIEW_TOKENS,
            "budget": reading.budget,
            "waiting": sum(lesson.has_enough_evidence for lesson in self.state.open),
        }


@contextmanager
def open_plan(home: Home, workspace: Workspace, since: int, pack_folder: Path | None) -> Iterator[LearnPlan]:
    """Read the person's remarks and the notes. The history and the library stay open within the block."""
    pack = load_pack(workspace, pack_folder, LEARN_FILES)
    state = load_learn_state(workspace)
    redact = home.redactor().redact
    memory = memory_folders(home, workspace)
    with open_history(home, fresh=False) as history, open_library(home, workspace, memory=memory) as library:
        turns = ProjectTurns(history, home.project or workspace.project)
        remarks = Remarks(turns, redact, error_reports(turns))
        existing = ExistingNotes(library, redact)
        # Their quotes are sent again, so those from a folder that has since been excluded must go.
        state.open = [it for it in state.open if all(cited.turn in remarks.by_address for cited in it.evidence)]
        for lesson in (*state.open, *state.proposed):  # the redaction rules may have changed since they were saved
            lesson.title = redact(lesson.title)
            lesson.text = redact(lesson.text)
            lesson.evidence = [cited._replace(quote=redact(cited.quote)) for cited in lesson.evidence]
        read = set(state.read)
        unread = [remark for remark in remarks.all if remark.key not in read and remark.turn.time >= since]
        reading = LearnPrompts(remarks, unread, existing, pack, home.config)
        yield LearnPlan(pack, state, remarks, existing, reading)


def plan_learning(
    home: Home, workspace: Workspace, since: int = 0, pack: Path | None = None, progress: Progress = no_progress
) -> LearnPlan:
    """The plan of a run that would start now."""
    ingest(home, progress, encode=False)
    with open_plan(home, workspace, since, pack) as plan:
        return plan
