"""Listing a workspace's stale names: for `hippo stale`, `dream` and `doctor`, and the warning on a served section.

A name is stale only on proof: the repository had it while the note said so, and has lost it since. Anything less is a
hint, for a model to look into.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from hippo.checkout.git import GitFailed, git_lines_or_fail, git_text
from hippo.checkout.losses import Losses
from hippo.checkout.tracked import Checkout, open_checkout
from hippo.context.claude_memory import memory_folders
from hippo.notes.note_files import NoteFile, memory_to_check, notes_to_check
from hippo.notes.stale_names import StaleNames, line_key, load_stale_names, save_stale_names
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.stale.find import StaleName, findings
from hippo.stale.mentions import FLAG, PATH, WORD, mentions_of
from hippo.stale.subject import meant_here
from hippo.stale.tense import is_record
from hippo.stale.timing import stale_since, written_of_it
from hippo.system.errors import HippoError

NO_CHECKOUT = "git tracks no file here, so there is no code to check the notes against"
NO_NOTES = "there is no note to check; set notes_dir in .hippo/hippo.toml to the folder of your docs"
SHALLOW = "this is a shallow clone, so what the code has lost cannot be known; run `git fetch --unshallow`"
UNREADABLE = "git could not read the history ({}); in a partial clone, clone again without `--filter`"
INCOMPLETE = "{} is not checked out, and may have names that seem to be gone; check out the whole repository"
CUT_SHORT = "the history is very long and only its latest part was read, so names removed long ago may not be listed"


@dataclass
class StaleSurvey:
    claims: list[StaleName] = field(default_factory=list)
    hints: list[StaleName] = field(default_factory=list)  # only ever shown to a dream's model
    limit: str = ""  # why the list may be incomplete, if it may

    @property
    def is_answer(self) -> bool:
        """Whether an empty list would mean that the notes passed."""
        return self.limit in ("", CUT_SHORT)

    def summary(self) -> dict[str, Any]:
        return {"claims": [claim.summary() for claim in self.claims], "limit": self.limit or None}


def survey(home: Home, workspace: Workspace, *, keep: bool = True, base: str | None = None) -> StaleSurvey:
    """Find the stale names, or those since a `base`. With `keep`, all are saved for the warnings on served sections."""
    checkout = open_checkout(workspace)
    if checkout is None:
        return StaleSurvey(limit=_why_no_checkout(workspace))
    fork = "" if base is None else _fork_point(checkout, base)
    notes = notes_to_check(home, workspace, cached=keep)
    memory = list(memory_to_check(workspace, memory_folders(home, workspace)))
    notes += memory
    found = examine(checkout, notes)
    if keep:
        keep_survey(home, workspace, notes, found)
    if fork:
        unversioned = {note.path for note in memory}  # no branch is to blame for what these say
        found.claims = stale_since(checkout, fork, [claim for claim in found.claims if claim.note not in unversioned])
    return found


def examine(checkout: Checkout, notes: list[NoteFile]) -> StaleSurvey:
    """The stale names of some notes, and the names that are only suspect."""
    if not notes:
        return StaleSurvey(limit=NO_NOTES)
    losses = Losses(checkout)
    current = (note for note in notes if not is_record(note))
    named = [(note, mention) for note in current for mention in mentions_of(note) if not mention.past]
    found = findings(checkout, losses, named)
    lost = meant_here(checkout, losses, named, [name for name in found if name.loss])
    lost = written_of_it(checkout, {note.path: note for note in notes}, lost)
    words = [name for name in lost if name.mention.kind in (WORD, FLAG)]
    is_under_way = any(name.loss and not name.loss.commit.hash for name in words)
    elsewhere = checkout.held_outside({name.name for name in words}, untracked=is_under_way)
    out_of_sight = {name: place for name in lost if (place := _may_lie_in(checkout, name))}
    sure = {name for name in lost if name.name not in elsewhere and name not in out_of_sight}
    result = StaleSurvey([name for name in found if name in sure])
    result.hints = [replace(name, loss=None) for name in found if name not in sure]
    if _is_shallow(checkout):
        result.limit = SHALLOW
    elif losses.failure:
        result.limit = UNREADABLE.format(losses.failure)
    elif out_of_sight:
        result.limit = INCOMPLETE.format(min(out_of_sight.values()))
    elif losses.cut_short:
        result.limit = CUT_SHORT
    return result


def _may_lie_in(checkout: Checkout, name: StaleName) -> str:
    """A submodule or a file that is not checked out, and that the commit which took the name away also changed."""
    if not (checkout.absent and name.loss and name.loss.commit.hash):
        return ""
    commit = name.loss.commit.hash
    changed = git_text(checkout.root, "diff-tree", "-r", "-z", "--name-only", "--relative", f"{commit}^", commit)
    places = checkout.absent.intersection(changed.split("\0"))
    return "" if name.mention.kind == PATH and name.unmistakable else min(places, default="")


def _is_shallow(checkout: Checkout) -> bool:
    return git_text(checkout.root, "rev-parse", "--is-shallow-repository") == "true\n"


def _why_no_checkout(workspace: Workspace) -> str:
    try:
        list(git_lines_or_fail(workspace.root, "ls-files"))
    except GitFailed as error:
        return f"{NO_CHECKOUT} ({error})"
    return NO_CHECKOUT


def _fork_point(checkout: Checkout, base: str) -> str:
    """The last commit that this branch shares with another."""
    if commit := git_text(checkout.root, "merge-base", "--end-of-options", base, "HEAD").strip():
        return commit
    cause = SHALLOW if _is_shallow(checkout) else "git knows no such commit in this branch's history; fetch it first"
    raise HippoError(f"--base {base}: {cause}")


def keep_survey(home: Home, workspace: Workspace, notes: list[NoteFile], found: StaleSurvey) -> None:
    """Save the stale names, with the commit that they were found at."""
    kept = StaleNames(_head(workspace))
    redact = home.redactor().redact
    by_path = {note.path: note for note in notes}
    for stale in found.claims:
        # MDX and reStructuredText are served as Markdown, which has the same line numbers and other text.
        note = by_path[stale.note].parsed
        served = "".join(note.body.split("\n")[stale.line - note.first_line :][:1])
        if served.strip():
            kept.lines.setdefault(stale.note, {}).setdefault(line_key(served), []).append(redact(stale.name))
    save_stale_names(workspace, kept)


def survey_after_commit(home: Home, workspace: Workspace) -> None:
    """Find and save the stale names, unless the checked-out commit is the same as last time."""
    if _head(workspace) not in ("", load_stale_names(workspace).commit):
        survey(home, workspace)


def _head(workspace: Workspace) -> str:
    return git_text(workspace.root, "rev-parse", "HEAD").strip()
