"""One rule that a team keeps several times, as a link or a generated copy for each agent."""

import os
from collections import defaultdict
from collections.abc import Container

from hippo.notes.note import Note
from hippo.notes.rule_folders import RULE_FOLDERS, RuleHome, rule_home


def join_copies(notes: list[Note], unserved: Container[str]) -> None:
    """Of each set of copies, one stands for all and takes their scopes. It is never one of `unserved`."""
    by_wording = defaultdict(list)
    for note in notes:
        if note.servable and note.wording:
            by_wording[note.wording, note.repo, *note.teams].append(note)
    for alike in by_wording.values():
        originals: list[Note] = []
        for note in sorted(alike, key=lambda note: (note.path in unserved, note.personal, _place(note))):
            if original := next((other for other in originals if _is_copy(note, other)), None):
                note.copy_of = original.path
                original.copies.append(note.path)
                if note.path not in unserved:
                    original.scope = list(dict.fromkeys([*original.scope, *note.scope]))
            else:
                originals.append(note)


def _place(note: Note) -> int:
    """The source is likeliest to lie in a folder that is no agent's own."""
    home = rule_home(note.path)
    return list(RULE_FOLDERS).index(home.folder) if home and RULE_FOLDERS[home.folder] else -1


def _is_copy(note: Note, other: Note) -> bool:
    ours, theirs = (rule_home(it.path) or RuleHome("", "") for it in (note, other))
    apart = ours.package and theirs.package and ours.package != theirs.package
    if apart or ours.folder == theirs.folder:
        return False
    return _name(note) == _name(other) or set(note.scope) == set(other.scope)


def _name(note: Note) -> str:
    return os.path.basename(note.path).partition(".")[0].lower()
