"""Which files are a workspace's notes: its own and its knowledge base's, less those that it may not reach."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hippo.boundary import MARKDOWN, Outside
from hippo.errors import HippoError
from hippo.notes.rule_folders import RULE_FOLDERS
from hippo.notes.scope import specificity
from hippo.projects import WORKSPACE_FILE
from hippo.settings import Warn, Workspace, load_workspace

DEFAULT_ENTRY = "START HERE.md"
AGENT_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md")  # the agents load these themselves
_FOLDER_MARKS = ("/", ".", "~")


class Place(NamedTuple):
    name: str  # its path in its notes folder
    repo: str = ""  # which that path implies


@dataclass
class Survey:
    places: dict[str, Place] = field(default_factory=dict)  # by path from the workspace's root
    entries: list[str] = field(default_factory=list)  # the first of these that is a note opens each block
    repos: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    outside: dict[str, Path] = field(default_factory=dict)  # targets that await consent, each with what leads there

    def admits(self, base: Workspace, path: str | Path) -> bool:
        try:
            base.resolve(path)
        except Outside as refusal:
            if not refusal.target:
                self.problems.append(str(refusal))
            elif not any(_covers(target, refusal.target) for target in self.outside):
                self.outside[refusal.target] = Path(path)
            return False
        return True


def survey(workspace: Workspace, warn: Warn) -> Survey:
    """Lists folders, and reads no note."""
    found = Survey()
    _add_notes(found, workspace, workspace.root)
    if base := _knowledge_base(found, workspace, warn):
        _add_notes(found, base, workspace.root)
    if workspace.token_encoding.startswith(_FOLDER_MARKS):
        found.admits(workspace, workspace.path_of(workspace.token_encoding))
    return found


def unserved_rules(workspace: Workspace, found: Survey) -> set[str]:
    """The agents' own rules that are in no notes folder. They are read only to learn what an agent has already."""
    folders = (workspace.root / name for name in RULE_FOLDERS if name not in workspace.notes_dir)
    present = (folder for folder in folders if os.path.isdir(folder) and workspace.allows(folder))
    files = (file for folder in present for file in note_files(folder, workspace.allows))
    return {os.path.relpath(file, workspace.root) for file in files} - found.places.keys()


def note_files(folder: Path, may_follow: Callable[[str], bool]) -> Iterator[str]:
    """Markdown files at any depth, hidden folders aside. `may_follow` is asked about each link below the folder."""
    visited = set()
    pending = [(str(folder), os.path.realpath(folder))]
    while pending:
        parent, real = pending.pop()
        if real in visited:
            continue
        visited.add(real)
        for entry in _entries(parent):
            linked = entry.is_symlink()
            if os.path.isdir(entry) if linked else entry.is_dir():
                if entry.name != "node_modules" and (not linked or may_follow(entry.path)):
                    pending.append((entry.path, os.path.realpath(entry) if linked else f"{real}/{entry.name}"))
            elif _is_note(entry.name) and (not linked or may_follow(entry.path)):
                yield entry.path


def token_encoding(workspace: Workspace) -> str:
    """The workspace's own, unless that is a folder which it may not reach."""
    name = workspace.token_encoding
    return "" if name.startswith(_FOLDER_MARKS) and not workspace.allows(workspace.path_of(name)) else name


def same_name(path: str) -> str:
    """A path as systems that ignore case and Unicode form would compare it."""
    return unicodedata.normalize("NFC", path.replace("\\", "/")).casefold()


def _entries(folder: str) -> list[os.DirEntry[str]]:
    """Last name first, so that a stack gives them back in order."""
    try:
        with os.scandir(folder) as entries:
            return sorted((entry for entry in entries if entry.name[0] != "."), key=lambda it: it.name, reverse=True)
    except OSError:
        return []


def _is_note(name: str) -> bool:
    return name.lower().endswith(MARKDOWN) and not name.startswith("~$") and name not in AGENT_FILES


def _covers(folder: str, target: str) -> bool:
    return target == folder or (target.startswith(f"{folder}/") and target.lower().endswith(MARKDOWN))


def _knowledge_base(found: Survey, workspace: Workspace, warn: Warn) -> Workspace | None:
    if not workspace.knowledge_base:
        return None
    root = workspace.path_of(workspace.knowledge_base)
    if os.path.isfile(root / WORKSPACE_FILE) and Workspace(root, root).allows(WORKSPACE_FILE):
        base = load_workspace(root, warn)._replace(consents=workspace.consents)
        return base.trusting([*workspace.trusted, os.path.realpath(workspace.root)])
    if not os.path.isdir(root):
        raise HippoError(
            f"{workspace.root / WORKSPACE_FILE}: the knowledge_base {root} is not there; clone it or correct the path"
        )
    if not found.admits(workspace, root):
        return None
    folder = root / "notes" if os.path.isdir(root / "notes") else root
    return workspace._replace(notes_dir=(str(folder),), entry_note="", repos=())


def _add_notes(found: Survey, base: Workspace, root: Path) -> None:
    found.repos += base.repos
    repos = {repo.lower(): repo for repo in base.repos}
    folders = [base.path_of(name) for name in base.notes_dir]
    for folder in folders:
        if not found.admits(base, folder):
            continue
        if not os.path.isdir(folder) and base.notes_dir != Workspace._field_defaults["notes_dir"]:
            found.problems.append(f"{folder}: this notes_dir is not there; create it or correct hippo.toml")
        prefix = os.path.relpath(folder, root)
        for file in note_files(folder, lambda link: found.admits(base, link)):
            name = file[len(str(folder)) :].lstrip("/")
            if base.notes_exclude and _is_excluded(base, file):
                continue
            repo = repos.get(name.partition("/")[0].lower(), "") if "/" in name else ""
            found.places.setdefault(name if prefix == "." else f"{prefix}/{name}", Place(name, repo))
    if base.entry_note:
        _add_entry(found, base, root, folders)
    else:
        found.entries += [os.path.relpath(folder / DEFAULT_ENTRY, root) for folder in folders]


def _is_excluded(base: Workspace, file: str) -> bool:
    """An entry is a file or folder from the root, taken letter for letter, or a glob if it has a `*`."""
    path = file.removeprefix(f"{base.root}/")
    names = tuple(f"{name.removeprefix('./').strip('/')}/" for name in base.notes_exclude)
    globs = [name for name in base.notes_exclude if "*" in name]
    return f"{path}/".startswith(names) or (bool(globs) and specificity(globs, path) is not None)


def _add_entry(found: Survey, base: Workspace, root: Path, folders: list[Path]) -> None:
    """The entry note is named from the workspace's root or from a notes folder, in any letter case."""
    written = os.path.expanduser(base.entry_note.replace("\\", "/"))
    files = [os.path.normpath(folder / written) for folder in (base.root, *folders)]
    if file := next(filter(os.path.isfile, files), None):
        if found.admits(base, file):
            found.entries.append(os.path.relpath(file, root))
            found.places.setdefault(found.entries[-1], Place(os.path.basename(file)))
        return
    loose = {same_name(path): path for path in found.places}
    names = (same_name(os.path.relpath(file, root)) for file in files)
    if path := next((loose[name] for name in names if name in loose), None):
        found.entries.append(path)
    elif not found.outside:
        found.problems.append(f"{base.root / written}: the entry_note is not there; create it or correct hippo.toml")
