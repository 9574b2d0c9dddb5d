"""Setting a note's line beside a loss in time: was it written of the thing that went, and is a branch to blame?"""

from collections import defaultdict

from hippo.checkout.declarations import tasks_in
from hippo.checkout.git import git_text
from hippo.checkout.losses import Change, Commit, NameLosses, lines_at, long_ago, texts_at
from hippo.checkout.tracked import Checkout
from hippo.notes.note_files import NoteFile
from hippo.stale.find import StaleName
from hippo.stale.mentions import LINK, PATH, TASK
from hippo.stale.tense import DENIAL, is_about_this_code


def written_of_it(checkout: Checkout, notes: dict[str, NoteFile], names: list[StaleName]) -> list[StaleName]:
    """The lost names whose notes said so by the time that they went.

    A line that was written or reworded later tells of the past, or of a namesake. So, most likely, does one that has
    outlived its name by years in a note that people keep editing. A line that is not committed is taken at its word.
    """
    commits = {name: name.loss.commit for name in names if name.loss and not name.loss.commit.repository}
    commits = {name: commit for name, commit in commits.items() if commit.hash and name.mention.setting != LINK}
    places = [(at, name.note) for name, commit in commits.items() for at in ("HEAD", commit.hash, f"{commit.hash}^")]
    texts = {place: _flat(text) for place, text in texts_at(checkout, places).items()}
    oldest = long_ago(checkout)
    doubted = set()
    moved = defaultdict(list)
    for name, commit in commits.items():
        head = texts.get(("HEAD", name.note), "")
        then = texts.get((commit.hash, name.note))
        before = texts.get((f"{commit.hash}^", name.note))
        words = _lasting_words(notes[name.note], name)
        if name.text not in head:
            continue
        if name.unmistakable:
            if before is not None and name.text not in before and DENIAL.search(name.text):
                doubted.add(name)
        elif then != head and commit.date < oldest:
            doubted.add(name)
        elif then is None:
            moved[commit.hash].append(name)
        elif words not in then or (before is not None and words not in before):
            doubted.add(name)
    for at, listed in moved.items():  # the note may have had another name
        lines = "\n".join(lines_at(checkout, at, (name.written for name in listed), prose=True).values())
        known = set(map(_flat, lines.split("\n")))
        doubted.update(name for name in listed if _flat(notes[name.note].text.split("\n")[name.line - 1]) not in known)
    return [name for name in names if name not in doubted]


def _lasting_words(note: NoteFile, name: StaleName) -> str:
    """What the note must have said already when the name went.

    A path or a command stays itself however its sentence is reworded, and so does any name in an agent's instructions.
    But a sentence that denies something may have been reworded to say that the name is gone.
    """
    if DENIAL.search(name.text):
        return name.text
    if name.mention.kind == TASK:
        return _flat(name.mention.phrase)
    return name.written if name.mention.kind == PATH or is_about_this_code(note) else name.text


def stale_since(checkout: Checkout, base: str, names: list[StaleName]) -> list[StaleName]:
    """The names that were not yet stale at a commit: the code still had them, or no note had their lines."""
    lost = {name: name.loss for name in names if name.loss}
    files = texts_at(checkout, [(base, loss.path) for loss in lost.values()])
    declared = NameLosses(name.name for name in names if name.mention.kind not in (PATH, TASK))
    for path, lines in lines_at(checkout, base, declared.words, prose=False).items():
        declared.read(Change(Commit(), path, lines, ""))
    said = lines_at(checkout, base, (name.written for name in names), prose=True)
    notes = texts_at(checkout, [(base, name.note) for name in names])
    found = []
    for name, loss in lost.items():
        if loss.commit.repository:
            folder = loss.commit.repository
            pinned = git_text(checkout.root, "rev-parse", f"{base}:./{folder.rstrip('/')}").strip()
            later = git_text(checkout.root / folder, "rev-list", f"{pinned}..HEAD")
            had = not loss.commit.hash or loss.commit.hash in later
        elif name.mention.kind == PATH:
            had = (base, loss.path) in files
        elif name.mention.kind == TASK:
            program = name.mention.owner.partition(" ")[0]
            had = name.name in tasks_in(program, files.get((base, loss.path), ""))
        else:
            had = name.name in declared.found and declared.found[name.name].declared
        if (base, name.note) in notes:
            was_said = name.written in notes[base, name.note]
        else:
            was_said = name.text in _flat("\n".join(said.values()))
        if had or not was_said:
            found.append(name)
    return found


def _flat(text: str) -> str:
    return " ".join(text.split())
