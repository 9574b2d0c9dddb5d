"""Finding the files that agents take their orders from, and the README, whether or not they are in a notes folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from hippo.agents.fields import mapping, read_json
from hippo.checkout.git import run_git
from hippo.notes.listing import AGENT_FILES, is_excluded
from hippo.notes.rule_folders import OTHER_PEOPLES_CODE, RULE_FOLDERS, holds_skills, is_skill, rule_folder_of
from hippo.settings.config import Workspace
from hippo.text.formats import is_page

_NAMES = (*AGENT_FILES, ".cursorrules", ".windsurfrules", ".clinerules")
_COPILOT = "/.github/copilot-instructions.md"
_AT_THE_ROOT = {name.lower() for name in (*_NAMES, ".claude/CLAUDE.md")}
_AGENTS_FOLDERS = {name.partition("/")[0] for name in RULE_FOLDERS}
_NOT_OURS = re.compile(
    r"\.(?:git|hippo|venv)|_?vendor(?:ed)?|(?:third|3rd)[-_]?party|bower_components"
    r"|(?:.*[-_.])?(?:fixtures?|test[-_]?data)_*|__snapshots__",
    re.IGNORECASE,
)


def is_instruction_file(path: str) -> bool:
    """Whether an agent loads a file at this path by itself: as its instructions, as a rule or as a skill.

    Only at the root does letter case not count, as on macOS. Further down, `docs/agents.md` is a page like any other.
    """
    if path.lower() in _AT_THE_ROOT or os.path.basename(path) in _NAMES or f"/{path}".endswith(_COPILOT):
        return True
    folder = rule_folder_of(path)
    if not folder or is_skill(path) or holds_skills(folder.name):
        return is_skill(path)
    return is_page(path) and path.lower().endswith(RULE_FOLDERS[folder.name])


def is_always_checked(path: str) -> bool:
    """Whether a path from the root is the project's README, its CONTRIBUTING or an instruction file of its own."""
    *folders, name = path.split("/")
    if not folders and is_page(name) and name.lower().rpartition(".")[0] in ("readme", "contributing"):
        return True
    return is_instruction_file(path) and not any(map(_is_not_ours, folders))


def always_checked(workspace: Workspace) -> list[str]:
    """The paths that `is_always_checked` accepts, less what notes_exclude covers or git calls vendored."""
    root = workspace.root
    found = (path for path in _own_files(root) if is_always_checked(path) and os.path.isfile(root / path))
    paths = [path for path in found if not is_excluded(workspace, str(root / path))]
    asked = b"\0".join(map(os.fsencode, paths))
    answer = run_git(root, "check-attr", "-z", "--stdin", "linguist-vendored", stdin=asked) if paths else None
    fields = os.fsdecode(answer or b"").split("\0")
    vendored = {path for path, value in zip(fields[::3], fields[2::3], strict=False) if value in ("set", "true")}
    return sorted({*paths} - vendored, key=lambda path: (path.count("/"), path))


def installed_skills(workspace: Workspace) -> list[str]:
    """The folders, such as `/skills/pnpm/`, of other people's skills. Their installer lists them in a lock file."""
    return [f"/skills/{name}/" for name in mapping(read_json(workspace.root / "skills-lock.json").get("skills"))]


def _own_files(root: Path) -> Iterator[str]:
    """Yield the paths of the files that may be instructions, outside ignored folders and other repositories.

    A file or an agent's folder that git ignores still counts, as people keep their own instructions that way.
    """
    listed = run_git(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = set(os.fsdecode(listed or b"").split("\0"))
    for parent, folders, files in os.walk(root):
        above = f"{parent}/"[len(os.path.join(root, "")) :].lstrip("/")
        if above and (".git" in folders or ".git" in files or "pyvenv.cfg" in files):
            folders.clear()
            continue
        kept = (name for name in folders if name in _AGENTS_FOLDERS or f"{above}{name}/" not in ignored)
        folders[:] = [name for name in kept if not _is_not_ours(name)]
        yield from (above + name for name in files if name[0] == "." or is_page(name))


def _is_not_ours(folder: str) -> bool:
    return folder in OTHER_PEOPLES_CODE or folder == ".." or _NOT_OURS.fullmatch(folder) is not None
