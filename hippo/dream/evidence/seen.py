"""What each part of the notes was last checked against, so that a later run pays only for what has changed."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hippo.dream.parts import parts_of
from hippo.dream.state import VERSION, save
from hippo.review.changes import Change
from hippo.settings import Workspace
from hippo.state import read_state

_FILE = "seen.json"


@dataclass
class Look:
    checkout: str  # a hash of all the code; the rest are snippets' keys, with spaces between
    shown: str = ""  # stretches of files, whose going or changing calls for another look
    offered: str = ""  # all that was weighed, so that something new can be told


@dataclass
class Seen:
    parts: dict[str, Look] = field(default_factory=dict)  # by the part's key

    def carry_over(self, changes: Iterable[Change], prompt_tokens: int) -> None:
        """A change that came from hippo is no reason to look at its part again."""
        for change in changes:
            before, after = (parts_of(note, prompt_tokens) for note in (change.before, change.after))
            looks = {part.headings: self.parts.get(part.key) for part in before}
            unseen = {part.headings for part in before if part.key not in self.parts}
            for part in after:
                if part.headings not in unseen and (look := looks.get(part.headings)):
                    self.parts.setdefault(part.key, look)


def load_seen(workspace: Workspace) -> Seen:
    return read_state(workspace.private("dream", _FILE), Seen, VERSION) or Seen()


def save_seen(workspace: Workspace, seen: Seen) -> None:
    if seen.parts:
        save(workspace, "dream", _FILE, seen)
