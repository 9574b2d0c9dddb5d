"""What one run leaves for the next: the remarks that were read, and the lessons so far."""

from dataclasses import dataclass, field, replace

from hippo.dream.state import VERSION, save
from hippo.learn.lesson import Lesson
from hippo.settings import Workspace
from hippo.state import read_state

FOLDER, FILE = "learn", "state.json"
MAX_THIN = 500  # lessons with too little evidence; beyond this the oldest are dropped


@dataclass
class Memory:
    read: list[str] = field(default_factory=list)  # the keys of remarks
    open: list[Lesson] = field(default_factory=list)  # they passed the checks, and await more evidence or the reviewer
    proposed: list[Lesson] = field(default_factory=list)  # kept to tell a rejected lesson in other words


def load_memory(workspace: Workspace) -> Memory:
    return read_state(workspace.private(FOLDER, FILE), Memory, VERSION) or Memory()


def save_memory(workspace: Workspace, memory: Memory) -> None:
    oldest = [lesson for lesson in memory.open if not lesson.has_enough_evidence][:-MAX_THIN]
    save(workspace, FOLDER, FILE, replace(memory, open=[lesson for lesson in memory.open if lesson not in oldest]))
