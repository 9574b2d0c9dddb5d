"""Following one conversation through its workspaces, its compactions and its forks."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from hippo.agents.agent import BEFORE_COMPACTION, END_EVENTS, SESSION_START, STOP, TOOL_EVENTS
from hippo.agents.wrappers import wrap
from hippo.context.session_records import (
    START,
    SessionRecord,
    editing_record,
    is_kept_out,
    keeper_of,
    list_records,
    load_record,
    mark_ended,
    recordable_end,
)
from hippo.hooks.log import log_error
from hippo.hooks.moments import compacts, kind_of
from hippo.hooks.payload import Payload
from hippo.hooks.settled import can_catch_up, mark_settled, may_be_behind, unsettle
from hippo.settings.config import DEFAULT_BUDGET, Workspace, find_workspace
from hippo.settings.home import Home
from hippo.settings.known_workspaces import known_roots, register
from hippo.system.errors import HippoError, ignore_warning
from hippo.system.projects import is_within, project_of

if TYPE_CHECKING:
    from hippo.history.work.recap import Recap
    from hippo.hooks.answer import Served

_LOCK_SECONDS = 1.5  # past this, an answer goes out unrecorded
_LEAST_ROOM = 600  # with less left, notes wait for a later event
_FORK_SLACK = 5000  # in milliseconds, for the time that hooks take to start


def respond(
    home: Home,
    payload: Payload,
    now: int,
    deadline: float,
    fill_cache: Callable[[Path], None],
    deliver: Callable[[str], None],
) -> None:
    """Hand `deliver` the text to add to the agent's context, if any, from each workspace that an event bears on.

    Only then is it recorded as given, so a hook that fails or is killed may repeat a note, but never loses one.
    `fill_cache` starts a workspace's work that there was no time for, in the background.
    """
    began = time.time_ns()
    errors: list[HippoError] = []
    workspaces = _workspaces(payload, errors.append)
    for error in errors:
        log_error(home.path, now, str(error))
    if payload.event in END_EVENTS:
        reply = _reply(home, payload) if workspaces and payload.session and payload.event == STOP else None
        for workspace in workspaces:
            if reply:
                home.create()
                register(home.path, keeper_of(workspace).root)  # so that `hippo forget` finds it
            mark_ended(workspace, payload.session, now, reply)
        return
    if payload.session and payload.event in (SESSION_START, BEFORE_COMPACTION):
        _begin(home, workspaces, payload, now)
    is_unheard = payload.event == SESSION_START and payload.source in payload.agent.unheard_starts
    if is_unheard or payload.event == BEFORE_COMPACTION:
        return
    text = _cure(home, workspaces, payload, now)
    watched = None
    with ExitStack() as saving:
        if kind_of(payload) or may_be_behind(home.path, payload):
            edit_record = _record_editor(saving, home, payload.session, deadline)
            text, watched = _serve_all(home, workspaces, payload, now, deadline, text, edit_record, fill_cache)
            if watched is None:
                unsettle(home.path, payload)
        if text:
            deliver(text)
    if watched is not None and not errors and (kind_of(payload) == START or can_catch_up(payload)):
        mark_settled(home.path, payload, began, watched)


def _serve_all(
    home: Home,
    workspaces: list[Workspace],
    payload: Payload,
    now: int,
    deadline: float,
    text: str,
    edit_record: Callable[[Workspace], SessionRecord],
    fill_cache: Callable[[Path], None],
) -> "Served":
    """The `text` so far, and after it each workspace's, while the agent has room."""
    from hippo.hooks.answer import Served, serve

    agent = payload.agent
    recap = _recap(home, workspaces, payload, now, deadline)
    if recap and not workspaces:
        text = _recap_alone(recap, payload)
    watched: Iterable[str] | None = [str(home.path / "config.toml")]
    for workspace in workspaces:
        room = agent.max_size - agent.size(f"{text}\n" if text else "")
        served = Served("", None)
        if room >= _LEAST_ROOM:
            each = payload._replace(room=room, is_visit=not _is_own(workspace, payload))
            fill = partial(fill_cache, workspace.checkout)
            try:
                served = serve(home, workspace, each, now, deadline, edit_record, fill, recap)
            except HippoError as error:  # one workspace's fault does not silence the others
                log_error(home.path, now, str(error))
        text = f"{text}\n{served.text}".strip()
        watched = None if watched is None or served.watched is None else chain(watched, served.watched)
        recap = None
    return Served(text, watched)


def _cure(home: Home, workspaces: list[Workspace], payload: Payload, now: int) -> str:
    if not (workspaces and payload.seems_failed):
        return ""
    from hippo.hooks.cure import cure

    return cure(home, workspaces[0], payload, now)


def _record_editor(
    saving: ExitStack, home: Home, session: str, deadline: float
) -> Callable[[Workspace], SessionRecord]:
    """A function that gives a workspace's record of the session, locked until `saving` ends and saves it."""

    @cache
    def edit(root: Path) -> SessionRecord:
        register(home.path, root)  # so that `hippo forget` finds the record from anywhere
        until = max(deadline, time.monotonic()) + _LOCK_SECONDS
        return saving.enter_context(editing_record(Workspace(root, root), session, until))

    return lambda workspace: edit(keeper_of(workspace).root)


def _recap(home: Home, workspaces: list[Workspace], payload: Payload, now: int, deadline: float) -> "Recap | None":
    """What to give back of a compacted conversation. It goes with the first workspace, whose record says if it is owed.

    One that lacks the latest turns is held back once, as the next event may find the archive free.
    """
    is_owed = compacts(payload)
    if workspaces and can_catch_up(payload) and not payload.subagent:
        with suppress(HippoError, OSError):
            is_owed = load_record(workspaces[0], payload.session).awaits_recap
    if not is_owed:
        return None
    from hippo.hooks.recap import read_recap

    recap = read_recap(home, payload, now, deadline)
    return recap if recap.is_current or not (workspaces and compacts(payload)) else None


def _recap_alone(recap: "Recap", payload: Payload) -> str:
    """The recap for a folder that has no workspace, and so no notes and no budget of its own."""
    from hippo.hooks.recap import recap_text
    from hippo.models.tokens import estimate

    agent = payload.agent
    text = recap_text(recap, lambda text: estimate(text) <= DEFAULT_BUDGET and agent.size(wrap(text)) <= agent.max_size)
    return wrap(text) if text else ""


def _reply(home: Home, payload: Payload) -> str:
    """As much of the agent's last message as may be kept for the next prompt."""
    if not payload.last_reply or is_kept_out(home, payload.session, str(payload.folder), *payload.roots):
        return ""
    return recordable_end(payload.last_reply, home, payload.session, payload.folder)


def _workspaces(payload: Payload, on_error: Callable[[HippoError], None]) -> list[Workspace]:
    """The workspace of the conversation's folder, those of its other roots, and those of files outside them all."""
    found: dict[Path, Workspace] = {}

    def find(folder: str) -> Workspace | None:
        try:
            return find_workspace(Path(folder), ignore_warning)
        except HippoError as error:  # one workspace's broken settings do not silence the others
            on_error(error)
            return None

    for folder in dict.fromkeys((str(payload.folder), *payload.roots)):
        if workspace := find(folder):
            found.setdefault(keeper_of(workspace).root, workspace)
    workspaces = list(found.values())
    for file in payload.files if payload.event in TOOL_EVENTS else ():
        if not any(_holds(workspace, file) for workspace in workspaces) and (other := find(os.path.dirname(file))):
            workspaces.append(other)
    return workspaces


def _holds(workspace: Workspace, file: str) -> bool:
    tops = (str(workspace.checkout), str(workspace.root))
    return any(is_within(path, top) for path in (file, os.path.realpath(file)) for top in tops)


def _all_workspaces(home: Home, own: list[Workspace]) -> list[Workspace]:
    """Every workspace that may have served the conversation."""
    roots = {Path(root) for root in known_roots(home.path)} - {keeper_of(workspace).root for workspace in own}
    others = (Workspace(root, root) for root in roots)
    return [*own, *(other for other in others if keeper_of(other) is other)]


def _is_own(workspace: Workspace, payload: Payload) -> bool:
    """Whether the agent was opened on a workspace, and has not just touched a file in it."""
    own = (str(payload.folder), *payload.roots)
    return payload.event not in TOOL_EVENTS or any(project_of(folder) == workspace.project for folder in own)


def _begin(home: Home, own: list[Workspace], payload: Payload, now: int) -> None:
    """Record what a new or emptied conversation lacks, ahead of the work of serving it, which may not end in time."""
    unsettle(home.path, payload)
    is_fork = payload.source == "fork"
    for workspace in _all_workspaces(home, own) if payload.empties or is_fork else own:
        with suppress(HippoError, OSError):  # one that cannot be written has recorded nothing as served
            if is_fork:
                _inherit(workspace, payload, now)
            if workspace in own or (payload.empties and load_record(workspace, payload.session).in_context):
                register(home.path, keeper_of(workspace).root)
                with editing_record(workspace, payload.session, time.monotonic() + _LOCK_SECONDS) as record:
                    if payload.empties:
                        record.in_context.pop(payload.subagent, None)
                    if not payload.subagent:
                        record.awaits_opening = workspace in own
                    if payload.empties and not payload.subagent:
                        record.awaits_recap = compacts(payload) and workspace in own[:1]
                        record.reply = record.reply if compacts(payload) else ""


def _inherit(workspace: Workspace, payload: Payload, now: int) -> None:
    """Record that a fork has its parent's notes.

    A fork does not name its parent, only how long ago that last replied. It is taken to have what all the sessions
    that fit have, so a doubt repeats a note and never withholds one.
    """
    replied = None if payload.idle_seconds is None else now - payload.idle_seconds * 1000
    parents = [
        record.has("")
        for record in list_records(workspace, since=replied - _FORK_SLACK if replied else 0)
        if record.tool == payload.agent.name and (not replied or abs(record.replied - replied) <= _FORK_SLACK)
    ]
    if parents:
        with editing_record(workspace, payload.session) as record:
            record.in_context[""] = sorted(frozenset.intersection(*parents))
