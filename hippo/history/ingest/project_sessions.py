"""Finding the sessions that pi keeps for one project, in a folder that the project's own settings may name.

The project may be a stranger's checkout, which can name any folder and can bring sessions of its own making. So a file
is read only if it is named as pi names a session, says that it ran in this project, and is not tracked by git.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hippo.agents.table import IN_PROJECT, session_folder_in
from hippo.settings.home import Home
from hippo.system.files import is_plain_file
from hippo.system.projects import project_of

_SESSION_FILES = "????-??-??T*_*.jsonl"
_HEADER_BYTES = 1 << 14


def configured_roots(home: Home, worked_in: Iterable[str]) -> list[str]:
    """The roots in the settings, with those that lie in a project looked up here and wherever an agent has worked."""
    roots = [root for root in home.config.transcript_roots if not root.startswith(IN_PROJECT)]
    places = {root.removeprefix(IN_PROJECT) for root in home.config.transcript_roots if root.startswith(IN_PROJECT)}
    if not places:
        return roots
    projects = set(filter(os.path.isabs, worked_in))
    with suppress(OSError):
        projects |= {os.getcwd(), project_of(os.getcwd())}
    for project in sorted(projects):
        for place in sorted({*places, session_folder_in(f"{project}/.pi/settings.json")} - {""}):
            with suppress(OSError, ValueError):  # a name may be too long, or hold a NUL
                roots += _sessions_in(os.path.join(project, os.path.expanduser(place)), project)
    return roots


def _sessions_in(folder: str, project: str) -> Iterator[str]:
    """The files of a project's sessions in a folder, and those of their subagents, which lie below their names."""
    if not os.path.isdir(folder):
        return
    from hippo.checkout.git import git_text

    top = Path(os.path.realpath(folder))
    files = [
        file
        for session in top.glob(_SESSION_FILES)
        if _ran_in(session, project)
        for file in (session, *session.with_suffix("").rglob("*.jsonl"))
        if os.path.realpath(file) == str(file)
    ]
    tracked = git_text(top, "ls-files", "-z").split("\0") if files else []
    brought = {top / name.partition("/")[0] for name in tracked}
    yield from (str(file) for file in files if top / file.relative_to(top).parts[0] not in brought)


def _ran_in(session: Path, project: str) -> bool:
    """Whether a file opens with pi's header, and that names the project as its folder."""
    from hippo.agents.fields import as_record, string

    with suppress(OSError, ValueError):
        if is_plain_file(session):
            with session.open("rb") as file:
                header = as_record(file.readline(_HEADER_BYTES))
            folder = string(header.get("cwd"))
            is_header = header.get("type") == "session" and os.path.isabs(folder)
            return is_header and os.path.realpath(folder) == os.path.realpath(project)
    return False
