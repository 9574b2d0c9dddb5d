"""The core pack: the prompts, as plain files that a user may override one by one."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from hippo.errors import HippoError
from hippo.files import read_text
from hippo.settings import Workspace
from hippo.text.digests import digest

BUILT_IN = Path(__file__).with_name("core")
FILES = (
    "propose.md",
    "propose-reply.md",
    "review.md",
    "review-reply.md",
    "retry.md",
    "propose-code.md",
    "review-code.md",
)
LESSON_FILES = ("learn.md", "learn-reply.md", "learn-review.md", "learn-review-notes.md")


@dataclass(frozen=True)
class Pack:
    propose: str
    propose_reply: str
    review: str
    review_reply: str
    retry: str
    propose_code: str  # these two are for a workspace with a checkout
    review_code: str

    @property
    def has_own_review(self) -> bool:
        return self.review != read_text(BUILT_IN / "review.md").strip()

    @property
    def hash(self) -> str:
        return hash_of(astuple(self))


def hash_of(texts: Sequence[str]) -> str:
    return digest(*texts)[:12]


def load_pack(workspace: Workspace | None = None, folder: Path | None = None) -> Pack:
    return Pack(*read_pack(FILES, workspace, folder))


def read_pack(names: Sequence[str], workspace: Workspace | None, folder: Path | None) -> list[str]:
    """Each file comes from the first that has it: `folder`, the workspace's `.hippo/packs/core`, the package."""
    given = [folder, folder / "core"] if folder else []
    known = (*FILES, *LESSON_FILES)
    if folder and not any((place / name).exists() for place in given for name in known):
        raise HippoError(f"{folder} is no pack: it should be a folder with one or more of {', '.join(known)}")

    def text_of(name: str) -> str:
        own = [workspace.private("packs", "core", name)] if workspace else []
        files = [*(place / name for place in given), *own, BUILT_IN / name]
        return read_text(next(file for file in files if file.exists())).strip()

    return list(map(text_of, names))
