"""The folders in which agents keep their own rules, and what a rule means by lying in one."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hippo.notes.scope import under

# Each with the ending of the files that its agent loads. The last is shared, and no agent loads it.
RULE_FOLDERS = {
    ".claude/rules": ".md",
    ".cursor/rules": ".mdc",
    ".github/instructions": ".instructions.md",
    ".agents/rules": "",
}
_IN_RULE_FOLDER = re.compile(rf"(?:(.*)/)?({'|'.join(map(re.escape, RULE_FOLDERS))})/", re.IGNORECASE)
NOT_THE_PROJECTS = {"node_modules", "vendor", "third_party", "venv", "site-packages", "fixtures", "testdata"}
_MAX_DEPTH = 5


class RuleHome(NamedTuple):
    package: str  # the folder whose files the rule is about; "" for the root
    folder: str  # a key of `RULE_FOLDERS`


def rule_home(path: str) -> RuleHome | None:
    """A knowledge base's rules are about the workspace that they are served in, so they have no package."""
    found = _IN_RULE_FOLDER.match(path)
    if not found:
        return None
    return RuleHome("" if path.startswith(("/", "../")) else found[1] or "", found[2].lower())


def as_its_agent_means(path: str, globs: list[str]) -> list[str]:
    """Claude Code always applies a rule that has no globs, and a package's rules keep to that package."""
    home = rule_home(path)
    if home and home.folder == ".claude/rules":
        globs = globs or ["**"]
    return [rooted for glob in globs for rooted in under(home.package, glob)] if home and home.package else globs


def is_loaded_from(folders: tuple[str, ...], path: str) -> bool:
    """Whether an agent that reads these folders of a project loads this file by itself."""
    home = rule_home(path) if folders and not path.startswith(("/", "../")) else None
    return home is not None and f"{home.folder}/" in folders and path.lower().endswith(RULE_FOLDERS[home.folder])


def nested_rule_folders(root: Path) -> Iterator[str]:
    """Those of a monorepo's packages, by their paths. Hidden folders and other people's code are not searched."""
    for parent, folders, _ in os.walk(root):
        package = os.path.relpath(parent, root)
        if package != ".":
            present = (name for name in RULE_FOLDERS if name.partition("/")[0] in folders)
            yield from (f"{package}/{name}" for name in present if os.path.isdir(f"{parent}/{name}"))
        searched = (name for name in folders if name[0] != "." and name not in NOT_THE_PROJECTS)
        folders[:] = sorted(searched) if package.count("/") < _MAX_DEPTH else []
