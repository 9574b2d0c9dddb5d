"""Listing a workspace's stale names: for `hippo stale`, for `doctor`, and for the warning on a served section."""

from dataclasses import dataclass, field
from typing import Any

from hippo.checkout.git import git_text
from hippo.checkout.tracked import Checkout, open_checkout
from hippo.notes.note_files import NoteFile, notes_to_check
from hippo.notes.stale_names import StaleNames, line_key, load_stale_names, save_stale_names
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.stale.find import Names, StaleName

NO_CHECKOUT = "git tracks no file here, so there is no code to check the notes against"
SHALLOW = (
    "this is a shallow clone, so names removed before its first commit cannot be told from examples, and are mostly "
    "not listed; run `git fetch --unshallow`"
)
CUT_SHORT = "the history is very long and only its latest part was read, so names removed long ago may not be listed"


@dataclass
class StaleSurvey:
    claims: list[StaleName] = field(default_factory=list)
    hints: list[StaleName] = field(default_factory=list)
    limit: str = ""  # why the list may be incomplete, if it may

    def summary(self) -> dict[str, Any]:
        return {"claims": [claim.summary() for claim in self.claims], "limit": self.limit or None}


def survey(home: Home, workspace: Workspace, *, keep: bool = True) -> StaleSurvey:
    """Find the stale names. With `keep`, they are saved for the warnings on served sections."""
    checkout = open_checkout(workspace)
    if checkout is None:
        return StaleSurvey(limit=NO_CHECKOUT)
    notes = notes_to_check(home, workspace, cached=keep)
    found = examine(checkout, notes)
    found.claims += found.hints
    if keep:
        keep_survey(home, workspace, notes, found)
    return found


def examine(checkout: Checkout, notes: list[NoteFile]) -> StaleSurvey:
    """The stale names of some notes, and the names that are only suspect."""
    names = Names(checkout, notes)
    found = StaleSurvey([name for name in names.stale if name.finding.commit])
    found.hints = [name for name in names.stale if not name.finding.commit]
    if names.past.is_shallow:
        found.limit = SHALLOW
    elif names.past.cut_short:
        found.limit = CUT_SHORT
    return found


def keep_names(home: Home, workspace: Workspace, names: Names) -> None:
    keep_survey(home, workspace, names.notes, StaleSurvey(names.stale))


def keep_survey(home: Home, workspace: Workspace, notes: list[NoteFile], found: StaleSurvey) -> None:
    """Save the stale names, with the commit that they were found at."""
    kept = StaleNames(_head(workspace))
    redact = home.redactor().redact
    lines = {note.path: note.text.split("\n") for note in notes}
    for stale in found.claims:
        key = line_key(lines[stale.note][stale.line - 1])
        kept.lines.setdefault(stale.note, {}).setdefault(key, []).append(redact(stale.mention.name))
    save_stale_names(workspace, kept)


def survey_after_commit(home: Home, workspace: Workspace) -> None:
    """Find and save the stale names, unless the checked-out commit is the same as last time."""
    if _head(workspace) not in ("", load_stale_names(workspace).commit):
        survey(home, workspace)


def _head(workspace: Workspace) -> str:
    return git_text(workspace.root, "rev-parse", "HEAD").strip()
