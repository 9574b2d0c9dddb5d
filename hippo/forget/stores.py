"""Forgetting in the stores outside the archive. Add a new store to `WORKSPACE_STORES` or `CACHES`."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hippo.context.session_records import list_records, scrub_records
from hippo.forget.workspaces import redact_records, scrub_dreams
from hippo.history import History
from hippo.history.copying import remove_abandoned_copies
from hippo.history.forgetting import ForgetPlan
from hippo.history.redacting import Unredacted
from hippo.notes.kept_versions import blank_versions
from hippo.redact.forgotten import Forgotten
from hippo.redact.markers import Markers
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.settings.known_workspaces import known_roots, unregister
from hippo.system.errors import HippoError
from hippo.system.files import append_private, is_plain_file, read_bytes
from hippo.system.projects import WORKSPACE_FILE, nearest
from hippo.system.state import Damaged

# Each clears one workspace. It may raise HippoError or OSError: the other stores are cleared all the same.
WORKSPACE_STORES: tuple[Callable[[Home, Workspace, Forgotten], None], ...] = (
    scrub_records,
    scrub_dreams,
)
# Patterns of files in the home that are derived or only informative, and so are simply deleted.
CACHES = (
    "notes.cache*",
    "guards/*",
    "hooks.log",
    "settled/*",
    "repositories.json",
    "work-runs/*",  # an agent's work may retell any turn that it was served
    ".*.hippo-tmp",  # left by a kill
)
_OUTPUTS = (".html", ".htm", ".xml", ".json", ".jsonl", ".md", ".yaml", ".yml")
_OUTPUT_DEPTH = 3
_MAX_OUTPUT_BYTES = 256 << 20


def forget_everywhere(history: History, plan: ForgetPlan, here: Path | None) -> ForgetPlan:
    """Carry out a plan in every store, and return what was done.

    `here` is the current folder, whose workspace the home may not know.
    """
    workspaces = known_workspaces(history, here)
    # Clear twice: first, since a killed run leaves no record of the phrase, and again for what was written meanwhile.
    list(_clear(history.home, workspaces, plan))
    plan = history.forget(plan)
    if problems := list(_clear(history.home, workspaces, plan)):
        raise HippoError(f"the turns are gone, but a file may still quote them: {problems[0]}")
    with suppress(Damaged):  # `known_workspaces` has reported it
        unregister(history.home.path, plan.covers)
    folders = [workspace.root for workspace in workspaces] + ([here] if here else [])
    for path in outputs_quoting(folders, plan.forgotten()):
        history.home.warn(f"{path} still quotes what was forgotten; it is your own file, so edit or delete it")
    return plan


def adopt_markers(history: History, markers: Markers, here: Path | None) -> int:
    """Apply other machines' markers: forget what they forgot, lift what they lifted. Returns how many turns went."""
    known = history.markers()
    merged = history.markers()
    merged.update(markers)
    if merged == known:
        return 0
    return len(forget_everywhere(history, history.plan_forgetting(merged), here).turns)


def redact_everywhere(history: History, here: Path | None, *, dry_run: bool) -> tuple[Unredacted, int]:
    """Rewrite what today's redaction changes. Returns the archive's part, and how many files of workspaces change."""
    found = history.unredacted() if dry_run else history.redact()
    redact = history.home.redactor().redact
    files = sum(redact_records(workspace, redact, dry_run=dry_run) for workspace in known_workspaces(history, here))
    if not dry_run and (problems := list(_clear_caches(history.home))):
        raise problems[0]
    return found, files


def known_workspaces(history: History, here: Path | None) -> list[Workspace]:
    """The current workspace, each that a hook or a command has written in, and each that a session ran in."""
    folders = {*history.folders(), str(here or "")}
    try:
        folders.update(known_roots(history.home.path))
    except HippoError as error:
        history.home.warn(f"some workspaces may not be cleared: {error}")
    roots = {nearest(folder, WORKSPACE_FILE) for folder in folders if os.path.isabs(folder)}
    # Broken settings must not shield a workspace, so they are not read.
    return [Workspace(Path(root), Path(root)) for root in sorted({os.path.realpath(root) for root in roots if root})]


def recorded_sessions(workspaces: list[Workspace]) -> dict[str, str]:
    """Each session's agent, by id. A hook records a session even if its transcript is never archived."""
    sessions: dict[str, str] = {}
    for workspace in workspaces:
        with suppress(HippoError, OSError):
            sessions |= {record.id: record.tool for record in list_records(workspace)}
    return sessions


def _stop_recording(home: Home, sessions: Iterable[str]) -> None:
    """Keep the hooks from recording these sessions again, as a session is often forgotten while still running."""
    if new := [session for session in sessions if not home.has_forgotten(session)]:
        append_private(home.forgotten_sessions, "".join(f"{session}\n" for session in new))


def _clear(home: Home, workspaces: list[Workspace], plan: ForgetPlan) -> Iterator[Exception]:
    """Clear every store outside the history, and yield what went wrong."""
    gone = plan.forgotten()
    try:
        _stop_recording(home, plan.closed)
        blank_versions(home, plan.bans)
    except OSError as error:
        yield error
    for workspace in workspaces:
        gone_here = replace(gone, everything=plan.covers(str(workspace.root)))
        for scrub in WORKSPACE_STORES:
            try:
                scrub(home, workspace, gone_here)
            except (HippoError, OSError) as error:
                yield error
    yield from _clear_caches(home)


def _clear_caches(home: Home) -> Iterator[OSError]:
    remove_abandoned_copies()
    for path in (path for pattern in CACHES for path in home.path.glob(pattern)):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            yield error


def outputs_quoting(folders: Iterable[Path], gone: Forgotten) -> Iterator[Path]:
    """The reports, exports and cases in some folders that quote what is forgotten. They are the user's own files."""
    for path in sorted({path for folder in folders for path in _files(folder)}):
        with suppress(HippoError, OSError):
            with path.open("rb") as file:
                is_hippos = b"hippo" in file.read(2000).lower() or path.stem == "selection"
            text = read_bytes(path, _MAX_OUTPUT_BYTES).decode(errors="replace") if is_hippos else ""
            if gone.has_phrase(text) or gone.is_cited_in(text):
                yield path


def _files(top: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(top):
        deep = len(Path(folder).relative_to(top).parts) >= _OUTPUT_DEPTH
        below[:] = [name for name in below if not (deep or name.startswith(".") or name == "node_modules")]
        paths = (Path(folder, name) for name in names if name.lower().endswith(_OUTPUTS))
        yield from filter(is_plain_file, paths)
