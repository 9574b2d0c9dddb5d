"""Prompts and prompt packs. A pack is a set of instruction files, each of which a user may override."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from hippo.models.tokens import estimate
from hippo.settings.config import Workspace
from hippo.system.errors import HippoError
from hippo.system.files import read_text
from hippo.text import markdown
from hippo.text.digests import digest

BUILT_IN = Path(__file__).with_name("core")
# The files that each command reads, without `.md`. Reports carry a hash of their texts, in this order.
DREAM_FILES = (
    "propose",
    "propose-reply",
    "review",
    "review-changes",
    "retry",
    "propose-code",
    "propose-code-reply",
    "review-code",
)
LEARN_FILES = ("learn", "learn-reply", "learn-review", "learn-review-notes", "review-reply", "retry")

# An estimate, so that prompts are cut alike whether or not a real vocabulary has been downloaded.
count_tokens = lru_cache(20_000)(estimate)


@dataclass(frozen=True)
class ModelPrompt:
    """What one call sends to the model."""

    system: str
    user: str

    @property
    def tokens(self) -> int:
        return count_tokens(self.system) + count_tokens(self.user)


def fenced(text: str, language: str = "") -> str:
    """The text in a code fence that nothing in it can close."""
    return markdown.fenced(text.rstrip("\n"), language, shortest=4)


class Pack(dict[str, str]):
    """The text of each of a command's files, by name."""

    @property
    def hash(self) -> str:
        return digest(*self.values())[:12]

    def overrides(self, name: str) -> bool:
        """Whether this text differs from the one that comes with hippo."""
        return self[name] != read_text(BUILT_IN / f"{name}.md").strip()


def load_pack(
    workspace: Workspace | None = None, folder: Path | None = None, names: Sequence[str] = DREAM_FILES
) -> Pack:
    """Read each file from the first place that has it: `folder`, the workspace's `.hippo/packs/core`, the package."""
    given = [folder, folder / "core"] if folder else []
    known = [f"{name}.md" for name in dict.fromkeys((*DREAM_FILES, *LEARN_FILES))]
    if folder and not any((place / file).exists() for place in given for file in known):
        raise HippoError(f"{folder} is no pack: it should be a folder with one or more of {', '.join(known)}")

    def read(file: str) -> str:
        own = [workspace.private("packs", "core", file)] if workspace else []
        paths = [*(place / file for place in given), *own, BUILT_IN / file]
        return read_text(next(path for path in paths if path.exists())).strip()

    return Pack({name: read(f"{name}.md") for name in names})
