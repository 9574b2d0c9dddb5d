"""Where Claude Code keeps its own memory of a project. hippo reads those files, and never writes them."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from hippo.agents.claude_names import project_slug
from hippo.agents.fields import Record, read_json, string
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.projects import is_within

_MOST_FOLDERS = 300  # searched for those that a glob in `exclude` matches


def memory_folders(home: Home, workspace: Workspace) -> list[Path]:
    """The project's memory, from each of Claude Code's folders whose history hippo reads. None if it is excluded."""
    in_project = _project_settings(workspace)
    found = []
    for claude in _claude_folders(home):
        settings = read_json(claude / "settings.json") | in_project
        if settings.get("autoMemoryEnabled") is False:
            continue
        if not (moved := _moved_to(settings)):
            # Beside a bare repository, the project is named after the git folder itself.
            roots = (workspace.project, f"{workspace.project}/.bare")
            found += [claude / "projects" / project_slug(root) / "memory" for root in roots]
        elif not _moved_to(in_project):
            # All projects share the folder that the user's settings name, so it may tell of an excluded one.
            found += [] if home.config.exclude else [moved]
        elif workspace.allows(moved):
            found.append(moved)
        else:
            home.warn(f"{workspace.root}: skipped Claude Code's memory in {moved}; if it is yours, run `hippo trust`")
    found = [folder for folder in found if os.path.isdir(folder)]
    return [] if found and home.config.exclude and _is_excluded(home, workspace, found) else found


def _is_excluded(home: Home, workspace: Workspace, memory: list[Path]) -> bool:
    """Whether `exclude` covers the project or its memory, or a folder in it, since work there shares that memory."""
    from hippo.history.exclude import keeps_out
    from hippo.settings.exclude_patterns import Patterns

    project = workspace.project
    if keeps_out(home, project, str(workspace.checkout), *map(str, memory)):
        return True
    return any(is_within(folder, project) for folder in islice(Patterns(home.config.exclude).folders(), _MOST_FOLDERS))


def folder_named_in(workspace: Workspace) -> Path | None:
    """The folder that the checkout's own settings move the memory to, which may need the user's consent."""
    return _moved_to(_project_settings(workspace))


def _project_settings(workspace: Workspace) -> Record:
    """Claude Code's settings in the checkout. A worktree shares the local ones of its main checkout."""
    shared = read_json(workspace.checkout / ".claude/settings.json")
    main, own = (read_json(Path(root, ".claude/settings.local.json")) for root in (workspace.project, workspace.root))
    return shared | main | own


def _moved_to(settings: Record) -> Path | None:
    named = os.path.expanduser(string(settings.get("autoMemoryDirectory")))
    return Path(os.path.normpath(named)) if os.path.isabs(named) and "\0" not in named else None


def _claude_folders(home: Home) -> Iterator[Path]:
    """The folders with `projects` in them that a transcript root names, or lies in."""
    for root in map(os.path.expanduser, home.config.transcript_roots):
        above = re.sub(r"(.*)/projects(?:/.*)?$", r"\1", root)
        for folder in [above] if os.path.exists(above) else glob.glob(above):
            if os.path.isdir(f"{folder}/projects"):
                yield Path(folder)
