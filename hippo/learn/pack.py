"""The prompts that find and review lessons. They are files of the core pack, and are overridden like the others."""

from dataclasses import astuple, dataclass
from pathlib import Path

from hippo.llm.pack import LESSON_FILES, hash_of, read_pack
from hippo.settings import Workspace


@dataclass(frozen=True)
class LessonPack:
    propose: str
    propose_reply: str
    review: str
    review_notes: str  # follows the notes that a review shows
    review_reply: str
    retry: str

    @property
    def hash(self) -> str:
        return hash_of(astuple(self))


def load_lesson_pack(workspace: Workspace | None = None, folder: Path | None = None) -> LessonPack:
    return LessonPack(*read_pack((*LESSON_FILES, "review-reply.md", "retry.md"), workspace, folder))
