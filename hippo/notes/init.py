"""`hippo init`: finding the docs that a project has already, and writing its settings. Nothing is overwritten."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import tomli_w

from hippo.notes.listing import DEFAULT_ENTRY, Listing, files_named, is_excluded, note_files
from hippo.notes.note import MAX_NOTE_BYTES
from hippo.notes.rule_folders import OTHER_PEOPLES_CODE, RULE_FOLDERS, holds_skills, nested_rule_folders, rule_folder_of
from hippo.settings.config import DEFAULT_BUDGET, DEFAULT_MODEL_COMMAND, Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.files import read_text, write_atomic
from hippo.system.projects import WORKSPACE_FILE, nearest
from hippo.text.words import counted

_AT_THE_ROOT = (
    *("notes", "docs", "doc", "documentation", "handbook", "wiki", "architecture", "runbooks", "rules"),
    *RULE_FOLDERS,
    "skills",
)
_AT_ANY_DEPTH = re.compile(r"\.?(?:docs|adrs?|(?:architecture[-_])?decisions?(?:[-_](?:records|log))?|learnings)", re.I)
# Signs that a folder outside git is a project: docs, an agent's instructions, a manifest, or other version control.
_IN_A_PROJECT = re.compile(
    "|".join(map(re.escape, _AT_THE_ROOT))
    + r"|readme(?:\..*)?|(?:agents|claude|gemini)\.md|\.(?:hg|jj|svn)|makefile|gemfile|cmakelists\.txt|go\.mod|pom\.xml"
    r"|(?:package|composer|deno)\.json|(?:pyproject|cargo)\.toml|setup\.py|build\.gradle.*|.*\.(?:sln|csproj|xcodeproj)",
    re.IGNORECASE,
)
_MAX_DEPTH = 3
_NOT_SEARCHED = {*OTHER_PEOPLES_CODE, ".git", ".hippo", ".venv", "worktrees", "examples", "test", "tests", "target"}
_UNWANTED_FOLDER = re.compile(
    r"[._]?(?:(?:(?:exec|execution|implementation)[-_])?plans?|planning|brainstorms?|todos?|roadmap"
    r"|change[-_]?logs?|release[-_ ]?notes|what'?s[-_ ]?new|archived?|generated|dist)|_build|_site|_templates",
    re.IGNORECASE,
)
_UNWANTED_PAGE = re.compile(
    r"plan|todo|roadmap|(?:\d{4}-\d\d-\d\d.*|.*implementation)[-_ ]plan|change[-_]?log(?:[-_.]v?\d.*)?"
    r"|what'?s[-_ ]?new(?:[-_. \d].*)?|(?:release|changes|news)[-_ ]v?\d+\.\d.*"
    r"|release[-_ ]?notes.*|.*\.generated|(?-i:CHANGES|HISTORY|NEWS)",
    re.IGNORECASE,
)
# A generated page says so in a comment, or on a line that is about the page itself.
_GENERATED = re.compile(
    r"<!--(?![^>]*(?:toc|contents)\b)[^>]*(?:generated\b|do not edit)|@generated|^generated: *true"
    r"|^\W*(?:this (?:file|page|document\w*) (?:is|was|has been) (?:auto\w*[- ]?)?generated"
    r"|auto[- ]?generated (?:by|from|file)|(?:code )?generated\b.*do not edit)",
    re.IGNORECASE | re.MULTILINE,
)
_OTHER_MARKUP = re.compile(
    r"(?!(?:requirements|constraints|robots|license|cmakelists|llms|spelling)).*"
    r"\.(?:adoc|asciidoc|org|textile|tex|typ|txt|rest|html?|ipynb|[qr]md|mdoc|pod|rdoc|(?:media)?wiki|dita|docx|odt|pdf)",
    re.IGNORECASE,
)
_NOTICE_WITHIN = 600  # characters from the start of a page; a third as many from its end
_ENTRY_TEXT = """# Start here

Project notes live in this folder. `hippo search QUERY` finds one, and `hippo recall QUERY` searches past sessions.

## Editing this note

Every session gets the text above the first `## ` heading, so keep it to what an agent always needs.
Put everything else in notes of its own, one topic a file.
"""
_IGNORE = """# Receipts, reports and session records quote private transcripts.
*
!.gitignore
!hippo.toml
!packs/
!packs/**
"""


def named_targets(root: Path, notes_dirs: Sequence[str], entry_note: str) -> list[str]:
    """The targets outside the workspace that `init`'s arguments lead to. Naming them counts as consent."""
    bare = Workspace(root, root)
    paths = [bare.path_of(name) for name in notes_dirs]
    if entry_note:
        paths.append(bare.path_of(entry_note))
    found = Listing()
    for path in paths:
        found.admits(bare, path)
    return list(found.outside)


class WorkspacePlan(NamedTuple):
    """What making a folder a workspace would write."""

    files: dict[Path, str]  # only those that are missing, each with its text
    notes_dirs: Sequence[str] = ()  # empty if the folder has its settings already
    first_folder: Path | None = None  # where new notes go, if hippo may make it

    def apply(self) -> list[Path]:
        """Write the files that are still missing, and return them."""
        made: list[Path] = []
        if self.first_folder:
            self.first_folder.mkdir(parents=True, exist_ok=True)
        for path, text in self.files.items():
            _create(path, text, made)
        return made


def project_root(folder: Path, user_home: Path) -> Path | None:
    """The top of the project that a folder lies in: its checkout, or else itself if it looks like a project.

    A home folder is never one, even if it is kept in git, as its notes would be served in every folder below it.
    """
    folder = folder.resolve()
    user_home = user_home.resolve()
    checkout = nearest(str(folder), ".git")
    if checkout and not user_home.is_relative_to(checkout):
        return Path(checkout)
    is_project = any(_IN_A_PROJECT.fullmatch(name) for name in os.listdir(folder))
    return folder if is_project and not user_home.is_relative_to(folder) else None


def init_workspace(root: Path, notes_dirs: Sequence[str] = (), entry_note: str = "") -> list[Path]:
    """Write the settings, and start a notes folder where none is found. Returns the files made."""
    return plan_workspace(root, notes_dirs, entry_note).apply()


def plan_workspace(root: Path, notes_dirs: Sequence[str] = (), entry_note: str = "") -> WorkspacePlan:
    """What `init_workspace` would write. Nothing is changed."""
    workspace = Workspace(root, root).trusting(named_targets(root, notes_dirs, entry_note))
    workspace.resolve(".hippo")
    ignore = root / ".hippo" / ".gitignore"
    files = {} if os.path.lexists(ignore) else {ignore: _IGNORE}
    if os.path.lexists(root / WORKSPACE_FILE):
        return WorkspacePlan(files)
    folders = [_relative(name, root) for name in notes_dirs] or _find_folders(workspace)
    if not notes_dirs and all(map(holds_skills, folders)):  # new notes have no place among skills
        folders.insert(0, "notes")
    first = workspace.path_of(folders[0])
    has_notes = any(_holds_notes(workspace, name) for name in folders if notes_dirs or not holds_skills(name))
    if os.path.lexists(first) and not first.is_dir():
        raise HippoError(f"{first} is not a folder; name one for the notes with `hippo init --notes-dir`")
    if entry_note:
        inside = [Path(name, entry_note) for name in folders if (root / name / entry_note).is_file()]
        entry_note = _relative(str(inside[0]) if inside and not (root / entry_note).exists() else entry_note, root)
    else:
        usual = [os.path.normpath(Path(name, DEFAULT_ENTRY)) for name in folders]
        entry_note = next((path for path in usual if (root / path).exists() or not has_notes), "")
    settings = {
        "notes_dir": folders[0] if len(folders) == 1 else folders,
        "notes_exclude": [] if notes_dirs else _pages_to_leave_out(workspace, folders),
        "entry_note": entry_note,
    }
    settings = {key: value for key, value in settings.items() if value}
    files = {root / WORKSPACE_FILE: tomli_w.dumps({**settings, "budget_tokens": DEFAULT_BUDGET}), **files}
    entry = workspace.path_of(entry_note)
    if entry_note and workspace.allows(entry) and not os.path.lexists(entry):
        files = {entry: _ENTRY_TEXT, **files}
    return WorkspacePlan(files, folders, first if workspace.allows(first) else None)


def init_config(home: Home, roots: Sequence[str]) -> list[Path]:
    """Write `config.toml` if it is missing. Without `roots`, hippo keeps using the agents' default folders."""
    home.create()
    made: list[Path] = []
    settings = {"transcript_roots": list(roots)} if roots else {}
    _create(home.path / "config.toml", tomli_w.dumps({**settings, "model_command": DEFAULT_MODEL_COMMAND}), made, 0o600)
    return made


def passed_over(workspace: Workspace) -> str:
    """How many pages of each markup that hippo cannot read lie in the notes folders and the usual ones, in words."""
    root = workspace.root
    usual = [name for name in os.listdir(root) if name.lower() in _AT_THE_ROOT]
    folders = [workspace.path_of(name) for name in (*workspace.notes_dir, *usual, *_nested(root))]
    pages = {str(file) for file in root.glob("[Rr][Ee][Aa][Dd][Mm][Ee].*") if _is_other_markup(file.name)}
    for folder in filter(workspace.allows, folders):
        for file in files_named(_is_other_markup, folder, workspace.allows):
            above = Path(file).relative_to(folder).parts[:-1]
            # A site's builder keeps its theme and its output in such folders, and a skill keeps its assets.
            is_page = not any(part.startswith("_") or _UNWANTED_FOLDER.fullmatch(part) for part in above)
            if is_page and not holds_skills(str(folder)) and not is_excluded(workspace, file):
                pages.add(file)
    kinds = Counter(os.path.splitext(page)[1].lower() for page in sorted(pages))
    listed = ", ".join(f"{count:,} {suffix}" for suffix, count in kinds.most_common())
    return f"{counted(len(pages), 'page')} in a markup that hippo does not read ({listed})" if pages else ""


def _is_other_markup(name: str) -> bool:
    return _OTHER_MARKUP.fullmatch(name) is not None


def _find_folders(workspace: Workspace) -> list[str]:
    """The usual folders at the root, then docs, decision records and lessons further down."""
    root = workspace.root
    present = {name.lower(): name for name in sorted(os.listdir(root))}
    found: list[str] = []
    for name in (*(present.get(name, name) for name in _AT_THE_ROOT), *_nested(root), *nested_rule_folders(root)):
        if name.lower() == "skills" and not any(root.glob(f"{name}/*/SKILL.md")):
            continue
        if not any(_reaches(folder, name) for folder in found) and _holds_notes(workspace, name):
            found.append(name)
    return found


def _holds_notes(workspace: Workspace, name: str) -> bool:
    """Whether a folder has any notes. One outside the workspace is not looked into, and is taken to have some."""
    folder = workspace.path_of(name)
    return not workspace.allows(folder) or any(note_files(folder, lambda link: True))


def _pages_to_leave_out(workspace: Workspace, folders: list[str]) -> list[str]:
    """The plans, changelogs and generated pages, by their folder where possible. Rule folders are kept whole."""
    found: dict[str, None] = {}
    for name in folders:
        folder = workspace.path_of(name)
        if name.lower() in ("rules", "skills") or rule_folder_of(f"{name}/") or not workspace.allows(folder):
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
    """The folders of docs, decision records and lessons, down to `_MAX_DEPTH`."""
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
        return _GENERATED.search(f"{text[:_NOTICE_WITHIN]}\n{text[-_NOTICE_WITHIN // 3 :]}") is not None
    return False


def _relative(name: str, root: Path) -> str:
    """A path as the settings should give it: relative if it is inside the workspace, since they are committed."""
    path = Path(os.path.normpath(root / os.path.expanduser(name)))
    return str(path.relative_to(root)) if path.is_relative_to(root) else name


def _create(path: Path, text: str, made: list[Path], mode: int = 0o666) -> None:
    if not os.path.lexists(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, text.encode(), mode)
        made.append(path)
