"""Looking up each of the notes' names, first in today's code and then, if it is not there, in the history."""

from dataclasses import dataclass
from typing import Any

from hippo.checkout.losses import Loss, Losses, NameLosses, long_ago
from hippo.checkout.tracked import Checkout
from hippo.notes.note_files import NoteFile
from hippo.stale.mentions import FLAG, LINK, PATH, TASK, WORD, Mention
from hippo.stale.paths import Paths
from hippo.stale.tasks import Tasks
from hippo.stale.words import Words, spellings


@dataclass(frozen=True)
class StaleName:
    """A finding at its place in a note."""

    note: str
    line: int  # from 1
    text: str  # the claim, on one line
    mention: Mention
    why: str
    loss: Loss | None  # none for a hint
    unmistakable: bool

    @property
    def name(self) -> str:
        return self.mention.name

    @property
    def subject(self) -> str:
        """What was lost: the name, or for a path the whole of it."""
        return self.loss.path if self.loss and self.mention.kind == PATH else self.name

    @property
    def written(self) -> str:
        """The name as the note spells it, which in a link may be with `%20`."""
        return self.mention.phrase if self.mention.setting == LINK else self.name

    @property
    def new_name(self) -> str:
        return self.loss.new_name if self.loss else ""

    def summary(self) -> dict[str, Any]:
        return {
            "note": self.note,
            "line": self.line,
            "text": self.text,
            "name": self.name,
            "why": self.why,
            "commit": (self.loss and self.loss.commit.hash) or None,
            "new_name": self.new_name or None,
        }


def findings(checkout: Checkout, losses: Losses, named: list[tuple[NoteFile, Mention]]) -> list[StaleName]:
    """The names that are stale or suspect, by note and line, one for each name in a line."""
    paths = Paths(checkout, losses, [pair for pair in named if pair[1].kind == PATH])
    tasks = Tasks(checkout, [pair for pair in named if pair[1].kind == TASK])
    named_words = [pair for pair in named if pair[1].kind in (WORD, FLAG)]
    holders = checkout.holders(paths.words.union(*(spellings(mention) for _, mention in named_words)))
    words = Words(checkout, named_words, holders)
    names = NameLosses(words.missing)
    if sought := names.words | tasks.words:
        for change in losses.changes(sought, _first_day(checkout, losses, named, sought)):
            names.read(change)
            tasks.read(change)
    names.drop_lost_successors(checkout)
    found: dict[tuple[str, int, str], StaleName] = {}
    for note, mention in named:
        if mention.kind == PATH:
            finding = paths.judge(note, mention, holders)
        elif mention.kind == TASK:
            finding = tasks.judge(note, mention)
        else:
            finding = words.judge(note, mention, names.found)
        if finding:
            line = note.text.count("\n", 0, mention.start) + 1
            text = " ".join(note.text[slice(*mention.claim)].split())
            new_name = finding.loss.new_name if finding.loss else ""
            if new_name and (new_name == note.path or new_name in text.replace(mention.name, "")):
                continue  # the claim tells of the change itself, or the file has become this page's sample
            stale = StaleName(note.path, line, text, mention, *finding)
            known = found.get((note.path, line, mention.name))
            if not known or (stale.loss and not known.loss) or (stale.loss and mention.kind == PATH):
                found[note.path, line, mention.name] = stale
    return [found[key] for key in sorted(found)]


def _first_day(checkout: Checkout, losses: Losses, named: list[tuple[NoteFile, Mention]], sought: set[str]) -> str:
    """The day before which no loss of a name can count, as it was long ago and its note has been edited since."""
    notes = {note.path for note, mention in named if mention.name.removeprefix("--") in sought}
    return min(long_ago(checkout), *map(losses.last_changed, notes))
