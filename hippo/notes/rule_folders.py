"""The folders in which agents keep their own rules and skills, and how a rule's folder affects its scope."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hippo.notes.scope import under

# Each folder, with the suffix of the files that its agent loads. `.agents/rules` is shared, and no agent loads it.
RULE_FOLDERS = {
    ".claude/rules": ".md",
    ".cursor/rules": ".mdc",
    ".github/instructions": ".instructions.md",
    ".agents/rules": "",
    # A skill's other files are part of it, and its agent opens them when the skill says so.
    **{f".{agent}/skills": "" for agent in "agents claude codex cursor gemini github opencode pi".split()},
}
_IN_RULE_FOLDER = re.compile(rf"(?:(.*)/)?({'|'.join(map(re.escape, RULE_FOLDERS))})/", re.IGNORECASE)
OTHER_PEOPLES_CODE = {"node_modules", "vendor", "third_party", "venv", "site-packages", "fixtures", "testdata"}
_MAX_DEPTH = 5


class RuleFolder(NamedTuple):
    package: str  # the folder whose files the rule is about; "" for the root
    name: str  # a key of `RULE_FOLDERS`


def holds_skills(folder: str) -> bool:
    return os.path.basename(folder).lower() == "skills"


def is_skill(path: str) -> bool:
    return os.path.basename(path) == "SKILL.md"


def rule_folder_of(path: str) -> RuleFolder | None:
    """The rule folder that a note lies in, if any.

    A knowledge base's rules are about the workspace that they are served in, so they have no package.
    """
    found = _IN_RULE_FOLDER.match(path)
    if not found:
        return None
    return RuleFolder("" if path.startswith(("/", "../")) else found[1] or "", found[2].lower())


def effective_globs(path: str, globs: list[str]) -> list[str]:
    """A rule's globs from the workspace's root, as its own agent would apply them.

    Claude Code always applies a rule that has no globs, and a package's rules keep to that package.
    """
    found = rule_folder_of(path)
    if found and found.name == ".claude/rules":
        globs = globs or ["**"]
    return [rooted for glob in globs for rooted in under(found.package, glob)] if found and found.package else globs


def is_loaded_from(folders: tuple[str, ...], path: str) -> bool:
    """Whether an agent that reads these folders of a project loads this file by itself."""
    found = rule_folder_of(path) if folders and not path.startswith(("/", "../")) else None
    return found is not None and f"{found.name}/" in folders and path.lower().endswith(RULE_FOLDERS[found.name])


def nested_rule_folders(root: Path) -> Iterator[str]:
    """The rule folders in a monorepo's packages. Hidden folders and other people's code are not searched."""
    for parent, folders, _ in os.walk(root):
        package = os.path.relpath(parent, root)
        if package != ".":
            present = (name for name in RULE_FOLDERS if name.partition("/")[0] in folders)
            yield from (f"{package}/{name}" for name in present if os.path.isdir(f"{parent}/{name}"))
        searched = (name for name in folders if name[0] != "." and name not in OTHER_PEOPLES_CODE)
        folders[:] = sorted(searched) if package.count("/") < _MAX_DEPTH else []
