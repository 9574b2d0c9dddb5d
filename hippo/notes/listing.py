"""Which files are a workspace's notes, and the user's consent to those that lie outside it.

Consent is kept in the home, for one workspace and one target, so that a cloned repository cannot give it.
"""

import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hippo.notes.rule_folders import RULE_FOLDERS
from hippo.notes.scope import specificity
from hippo.settings.boundary import Outside
from hippo.settings.config import Workspace, load_workspace
from hippo.system.errors import HippoError, Warn
from hippo.system.files import locked
from hippo.system.light import dataclass, field
from hippo.system.projects import WORKSPACE_FILE, is_worktree_of, main_checkout
from hippo.system.state import read_state, write_state
from hippo.text.formats import is_page

DEFAULT_ENTRY = "START HERE.md"
# The agents load these themselves.
AGENT_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md")
_FOLDER_STARTS = ("/", ".", "~")  # a token_encoding that starts with one of these is a folder's path
_TRUST_FILE = "trust.json"
_TRUST_LOCK = "trust.lock"


class ListedNote(NamedTuple):
    name: str  # its path in its notes folder
    repo: str = ""  # in a knowledge base, the repo that its top folder is named after


class Listing:
    """The note files of a workspace and of its knowledge base. Paths start at the workspace's root."""

    def __init__(self) -> None:
        self.notes: dict[str, ListedNote] = {}  # by path
        self.entries: list[str] = []  # the first of these paths that is a note is the entry note
        self.on_request: set[str] = set()  # the paths of those that the hooks never serve
        self.looked_at: list[str] = []  # the listing holds until one of these paths changes, or comes to exist
        self.repos: list[str] = []
        self.problems: list[str] = []
        self.outside: dict[str, Path] = {}  # targets that await consent, each with the path that leads there

    def admits(self, base: Workspace, path: str | Path) -> bool:
        """Whether the workspace may reach a path. If not, it is added to `outside` or to `problems`."""
        self.looked_at.append(str(path))
        try:
            base.resolve(path)
        except Outside as refusal:
            if not refusal.target:
                self.problems.append(str(refusal))
            elif not any(_covers(target, refusal.target) for target in self.outside):
                self.outside[refusal.target] = Path(path)
            return False
        return True


def list_notes(workspace: Workspace, warn: Warn) -> Listing:
    """Find the note files, without reading any."""
    found = Listing()
    _add_notes(found, workspace, workspace.root)
    if base := _knowledge_base(found, workspace, warn):
        _add_notes(found, base, workspace.root)
        if base.root != workspace.root:
            _mark_on_request(found, base, workspace.root)
    _mark_on_request(found, workspace, workspace.root)
    if workspace.token_encoding.startswith(_FOLDER_STARTS):
        found.admits(workspace, workspace.path_of(workspace.token_encoding))
    return found


def unserved_rules(workspace: Workspace, found: Listing) -> set[str]:
    """The agents' own rules and skills that are in no notes folder, read only to learn what an agent has already."""
    folders = (workspace.root / name for name in RULE_FOLDERS if name not in workspace.notes_dir)
    present = (folder for folder in folders if os.path.isdir(folder) and workspace.allows(folder))
    files = (file for folder in present for file in note_files(folder, workspace.allows))
    return {os.path.relpath(file, workspace.root) for file in files} - found.notes.keys()


def note_files(folder: Path, may_follow: Callable[[str], bool], walked: list[str] | None = None) -> Iterator[str]:
    """The notes at any depth, hidden folders aside. `may_follow` is asked about each link below the folder."""
    return files_named(is_note, folder, may_follow, walked)


def files_named(
    is_wanted: Callable[[str], bool], folder: Path, may_follow: Callable[[str], bool], walked: list[str] | None = None
) -> Iterator[str]:
    """Yield the files with a wanted name, from wherever in a folder a note could lie. `walked` gains each folder."""
    visited = set()
    pending = [(str(folder), os.path.realpath(folder))]
    while pending:
        parent, real = pending.pop()
        if real in visited:
            continue
        visited.add(real)
        if walked is not None:
            walked.append(parent)
        for entry in _entries(parent):
            linked = entry.is_symlink()
            if os.path.isdir(entry) if linked else entry.is_dir():
                if entry.name != "node_modules" and (not linked or may_follow(entry.path)):
                    pending.append((entry.path, os.path.realpath(entry) if linked else f"{real}/{entry.name}"))
            elif is_wanted(entry.name) and (not linked or may_follow(entry.path)):
                yield entry.path


def token_encoding(workspace: Workspace) -> str:
    """The workspace's token_encoding, or "" if that names a folder which it may not reach."""
    name = workspace.token_encoding
    return "" if name.startswith(_FOLDER_STARTS) and not workspace.allows(workspace.path_of(name)) else name


def same_name(path: str) -> str:
    """A path as systems that ignore case and Unicode form would compare it."""
    return unicodedata.normalize("NFC", path.replace("\\", "/")).casefold()


def _entries(folder: str) -> list[os.DirEntry[str]]:
    """What a folder holds, less hidden files. It is in reverse order, so that a stack gives it back sorted."""
    try:
        with os.scandir(folder) as entries:
            return sorted((entry for entry in entries if entry.name[0] != "."), key=lambda it: it.name, reverse=True)
    except OSError:
        return []


def is_note(name: str) -> bool:
    """Whether a file in a notes folder is a note. Word's lock files and the agents' own instructions are not."""
    return is_page(name) and not name.startswith("~$") and name not in AGENT_FILES


def _covers(folder: str, target: str) -> bool:
    """Whether consent to a folder includes a target."""
    return target == folder or (target.startswith(f"{folder}/") and is_page(target))


def _knowledge_base(found: Listing, workspace: Workspace, warn: Warn) -> Workspace | None:
    """The knowledge base as a workspace, or None if there is none that may be read."""
    if not workspace.knowledge_base:
        return None
    root = workspace.path_of(workspace.knowledge_base)
    found.looked_at += [str(root / WORKSPACE_FILE), str(root / "notes")]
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


def _add_notes(found: Listing, base: Workspace, root: Path) -> None:
    found.repos += base.repos
    repos = {repo.lower(): repo for repo in base.repos}
    folders = [base.path_of(name) for name in base.notes_dir]
    for folder in folders:
        if not found.admits(base, folder):
            continue
        if not os.path.isdir(folder) and base.notes_dir != Workspace._field_defaults["notes_dir"]:
            found.problems.append(f"{folder}: this notes_dir is not there; create it or correct hippo.toml")
        prefix = os.path.relpath(folder, root)
        for file in note_files(folder, lambda link: found.admits(base, link), found.looked_at):
            name = file[len(str(folder)) :].lstrip("/")
            if base.notes_exclude and is_excluded(base, file):
                continue
            repo = repos.get(name.partition("/")[0].lower(), "") if "/" in name else ""
            found.notes.setdefault(name if prefix == "." else f"{prefix}/{name}", ListedNote(name, repo))
    if base.entry_note:
        _add_entry(found, base, root, folders)
    else:
        found.entries += [os.path.relpath(folder / DEFAULT_ENTRY, root) for folder in folders]


def is_excluded(base: Workspace, file: str) -> bool:
    """Whether notes_exclude covers a file."""
    return _is_named(base.notes_exclude, file.removeprefix(f"{base.root}/"))


def _is_named(entries: Sequence[str], path: str) -> bool:
    """Whether a setting covers a path. Each entry is a literal path from the root, or a glob if it has a `*`."""
    names = tuple(f"{name.removeprefix('./').strip('/')}/" for name in entries)
    globs = [name for name in entries if "*" in name]
    return f"{path}/".startswith(names) or (bool(globs) and specificity(globs, path) is not None)


def _mark_on_request(found: Listing, base: Workspace, root: Path) -> None:
    """Find the notes that on_request names, and report an entry that names none."""
    if not base.on_request:
        return
    paths = {path: path if base.root == root else os.path.relpath(root / path, base.root) for path in found.notes}
    entries = {written: _from_root(base, written) for written in base.on_request}
    every = [*entries.values()]
    named = {path: name for path, name in paths.items() if _is_named(every, name)}
    found.on_request.update(named)
    for written, entry in entries.items():
        if not (entry.startswith("!") or found.outside or any(_is_named([entry], name) for name in named.values())):
            found.problems.append(
                f"{base.root / WORKSPACE_FILE}: on_request has {written!r}, which names no note; "
                "give a file, a folder or a glob, from the workspace's root"
            )


def _from_root(base: Workspace, entry: str) -> str:
    """An entry as a path from the root, however it was spelt. A glob stays as it is."""
    if "*" in entry or not entry.strip():
        return entry
    path = os.path.relpath(base.path_of(entry), base.root)
    if entry.startswith("/") and not os.path.exists(entry):
        return entry  # as in .gitignore, the slash stands for the root
    return "**" if path == "." else path


def _add_entry(found: Listing, base: Workspace, root: Path, folders: list[Path]) -> None:
    """Find the entry_note, which may be named from the workspace's root or from a notes folder, in any case."""
    written = os.path.expanduser(base.entry_note.replace("\\", "/"))
    files = [os.path.normpath(folder / written) for folder in (base.root, *folders)]
    if file := next(filter(os.path.isfile, files), None):
        if found.admits(base, file):
            found.entries.append(os.path.relpath(file, root))
            found.notes.setdefault(found.entries[-1], ListedNote(os.path.basename(file)))
        return
    loose = {same_name(path): path for path in found.notes}
    names = (same_name(os.path.relpath(file, root)) for file in files)
    if path := next((loose[name] for name in names if name in loose), None):
        found.entries.append(path)
    elif not found.outside:
        found.problems.append(f"{base.root / written}: the entry_note is not there; create it or correct hippo.toml")


@dataclass
class _Consents:
    workspaces: dict[str, list[str]] = field(default_factory=dict)  # each root's targets, with links resolved


def with_consent(home: Path, workspace: Workspace, warn: Warn) -> Workspace:
    """The workspace plus the outside paths that the user lets it read. A worktree inherits its main checkout's."""
    try:
        consents = _load_consents(home)
    except HippoError as error:
        warn(f"{error} (until then, no path leaves a workspace)")
        consents = {}
    workspace = workspace._replace(consents=consents)
    root = os.path.realpath(workspace.root)
    if consents and is_worktree_of(root, main := main_checkout(root)):
        return workspace.trusting(consents.get(main, ()))
    return workspace


def give_consent(home: Path, workspace: Workspace, targets: Iterable[str]) -> None:
    """Let the workspace reach these targets from now on."""
    root = os.path.realpath(workspace.root)
    with locked(home / _TRUST_LOCK):
        consents = _load_consents(home)
        consents[root] = sorted({*consents.get(root, ()), *targets})
        write_state(home / _TRUST_FILE, _Consents(consents))


def withdraw_consent(home: Path, workspace: Workspace) -> None:
    """Take back all the consent that was given in the workspace."""
    with locked(home / _TRUST_LOCK):
        write_state(home / _TRUST_FILE, _Consents({**_load_consents(home), os.path.realpath(workspace.root): []}))


def _load_consents(home: Path) -> dict[str, list[str]]:
    saved = read_state(home / _TRUST_FILE, _Consents)
    return saved.workspaces if saved else {}
