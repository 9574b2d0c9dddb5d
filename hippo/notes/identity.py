"""Which note is which: the id that each goes by, and which files are copies of one rule."""

import os
from collections import Counter, defaultdict
from collections.abc import Container

from hippo.notes.listing import ListedNote
from hippo.notes.note import Note
from hippo.notes.rule_folders import RULE_FOLDERS, RuleFolder, is_skill, rule_folder_of


def assign_ids(notes: list[Note], listed: dict[str, ListedNote]) -> None:
    """Give each note with no id the shortest of these that is unique: its name, path in its folder, or whole path.

    Notes that give the same id go by their paths too, as a docs site needs an id to be unique only within a folder.
    """
    given = Counter(note.id for note in notes if note.id and not note.copy_of)
    for note in notes:
        if given[note.id] > 1:
            note.shared_id = note.id
            note.id = ""
    for name_of in (_short_id, lambda note: listed[note.path].name.rpartition(".")[0]):
        names = {note: name_of(note) for note in notes if not (note.id or note.copy_of)}
        taken = Counter([*names.values(), *(note.id for note in notes)])
        for note, name in names.items():
            note.id = name if taken[name] == 1 else ""
    for note in notes:
        note.id = note.id or note.path


def _short_id(note: Note) -> str:
    return note.shared_id or own_name(note)


def own_name(note: Note) -> str:
    """A skill's name, or else the file's stem."""
    return note.title if is_skill(note.path) else os.path.basename(note.path).rpartition(".")[0]


def join_copies(notes: list[Note], unserved: Container[str]) -> None:
    """Mark the duplicates of a rule, where a team keeps one copy (a link or a generated file) for each agent.

    One copy is served for all, and takes on the others' scopes. A note in `unserved` is never preferred for that.
    """
    by_wording = defaultdict(list)
    for note in notes:
        if note.servable and note.wording:
            by_wording[note.wording, note.repo, *note.teams].append(note)
    for alike in by_wording.values():
        originals: list[Note] = []
        for note in sorted(alike, key=lambda note: (note.path in unserved, note.personal, _folder_rank(note))):
            if original := next((other for other in originals if _is_copy(note, other)), None):
                note.copy_of = original.path
                original.copies.append(note.path)
                if note.path not in unserved:
                    original.scope = list(dict.fromkeys([*original.scope, *note.scope]))
            else:
                originals.append(note)


def _folder_rank(note: Note) -> int:
    """A sort key that puts the likely original first: the copy in a folder that belongs to no agent."""
    folder = rule_folder_of(note.path)
    return list(RULE_FOLDERS).index(folder.name) if folder and RULE_FOLDERS[folder.name] else -1


def _is_copy(note: Note, other: Note) -> bool:
    """Whether two notes with the same text are one rule: in different agents' folders, and alike in name or scope."""
    ours, theirs = (rule_folder_of(it.path) or RuleFolder("", "") for it in (note, other))
    apart = ours.package and theirs.package and ours.package != theirs.package
    if apart or ours.name == theirs.name:
        return False
    return _stem(note) == _stem(other) or set(note.scope) == set(other.scope)


def _stem(note: Note) -> str:
    return own_name(note).partition(".")[0].lower()
