"""Finding the docs that a project already has, for `hippo init`, and the pages among them that are no guidance."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hippo.errors import HippoError
from hippo.files import read_text
from hippo.notes.note import MAX_NOTE_BYTES
from hippo.notes.places import note_files
from hippo.notes.rule_folders import NOT_THE_PROJECTS, RULE_FOLDERS, nested_rule_folders, rule_home
from hippo.settings import Workspace

_AT_THE_ROOT = (
    *("notes", "docs", "doc", "documentation", "handbook", "wiki", "architecture", "runbooks", "rules"),
    *RULE_FOLDERS,
)
_AT_ANY_DEPTH = re.compile(r"\.?(?:docs|adrs?|(?:architecture[-_])?decisions?(?:[-_](?:records|log))?|learnings)", re.I)
_MAX_DEPTH = 3
_NOT_SEARCHED = {*NOT_THE_PROJECTS, ".git", ".hippo", ".venv", "worktrees", "examples", "test", "tests", "target"}
_UNWANTED_FOLDER = re.compile(
    r"[._]?(?:(?:(?:exec|execution|implementation)[-_])?plans?|planning|brainstorms?|todos?|roadmap"
    r"|change[-_]?logs?|release[-_ ]?notes|archived?|generated|dist)|_build|_site",
    re.IGNORECASE,
)
_UNWANTED_PAGE = re.compile(
    r"plan|todo|roadmap|(?:\d{4}-\d\d-\d\d.*|.*implementation)[-_ ]plan|change[-_]?log(?:[-_.]v?\d.*)?"
    r"|release[-_ ]?notes.*|.*\.generated|(?-i:CHANGES|HISTORY|NEWS)",
    re.IGNORECASE,
)
# A generator's mark is a comment, or a line of its own that is about the page itself.
_GENERATED = re.compile(
    r"<!--(?![^>]*(?:toc|contents)\b)[^>]*(?:generated\b|do not edit)|@generated|^generated: *true"
    r"|^\W*(?:this (?:file|page|document\w*) (?:is|was|has been) (?:auto\w*[- ]?)?generated"
    r"|auto[- ]?generated (?:by|from|file)|(?:code )?generated\b.*do not edit)",
    re.IGNORECASE | re.MULTILINE,
)
_MARK_WITHIN = 600


def find_folders(workspace: Workspace) -> list[str]:
    """The usual folders at the root, then docs, decision records and lessons further down."""
    root = workspace.root
    present = {name.lower(): name for name in sorted(os.listdir(root))}
    found: list[str] = []
    for name in (*(present.get(name, name) for name in _AT_THE_ROOT), *_nested(root), *nested_rule_folders(root)):
        if not any(_reaches(folder, name) for folder in found) and holds_notes(workspace, name):
            found.append(name)
    return found


def holds_notes(workspace: Workspace, name: str) -> bool:
    """A folder that leads out is not looked into. It is taken to hold notes, which await the user's consent."""
    folder = workspace.path_of(name)
    return not workspace.allows(folder) or any(note_files(folder, lambda link: True))


def pages_to_leave_out(workspace: Workspace, folders: list[str]) -> list[str]:
    """Plans, changelogs and generated pages, as folders where they can be. Rules are all meant for agents."""
    found: dict[str, None] = {}
    for name in folders:
        folder = workspace.path_of(name)
        if name.lower() == "rules" or rule_home(f"{name}/") or not workspace.allows(folder):
            continue
        for file in note_files(folder, workspace.allows):
            *above, page = Path(file).relative_to(folder).parts
            depth = next((at for at, part in enumerate(above, 1) if _UNWANTED_FOLDER.fullmatch(part)), 0)
            if depth:
                found["/".join([name, *above[:depth]])] = None
            elif _UNWANTED_PAGE.fullmatch(page.rpartition(".")[0]) or _is_generated(file):
                found["/".join([name, *above, page])] = None
    return sorted(found)


def _nested(root: Path) -> Iterator[str]:
    for parent, folders, _ in os.walk(root):
        above = Path(parent).relative_to(root)
        folders[:] = sorted(name for name in folders if name not in _NOT_SEARCHED)
        yield from ((above / name).as_posix() for name in folders if _AT_ANY_DEPTH.fullmatch(name))
        searched = (name for name in folders if name.lstrip(".") == "planning" or not _UNWANTED_FOLDER.fullmatch(name))
        folders[:] = searched if len(above.parts) + 1 < _MAX_DEPTH else []


def _reaches(folder: str, name: str) -> bool:
    """Whether the notes of one folder include those of another. Hidden folders below it are not read."""
    return name == folder or (name.startswith(f"{folder}/") and "/." not in name[len(folder) :])


def _is_generated(file: str) -> bool:
    with suppress(HippoError, OSError):
        text = read_text(Path(file), MAX_NOTE_BYTES)
        return _GENERATED.search(f"{text[:_MARK_WITHIN]}\n{text[-_MARK_WITHIN // 3 :]}") is not None
    return False
