"""Following one conversation through its workspaces, its compactions and its forks."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from hippo.agents.agent import BEFORE_COMPACTION, END_EVENTS, PROMPT_SUBMIT, SESSION_START, STOP, TOOL_EVENTS
from hippo.context.session_records import (
    editing_record,
    is_kept_out,
    keeper_of,
    list_records,
    load_record,
    mark_ended,
    recordable_end,
)
from hippo.hooks.log import log_error
from hippo.hooks.payload import Payload
from hippo.settings.config import Workspace, find_workspace
from hippo.settings.home import Home
from hippo.settings.known_workspaces import known_roots, register
from hippo.system.errors import HippoError, ignore_warning
from hippo.system.projects import is_within, project_of

_LEAST_ROOM = 600  # with less left, notes wait for a later event
_FORK_SLACK = 5000  # in milliseconds, for the time that hooks take to start


def respond(home: Home, payload: Payload, now: int, deadline: float, fill_cache: Callable[[Path], None]) -> str:
    """The text to add to the agent's context, from each workspace that an event bears on.

    `fill_cache` starts a workspace's work that there was no time for, in the background.
    """
    agent = payload.agent
    workspaces = _workspaces(payload, lambda error: log_error(home.path, now, str(error)))
    if payload.event in END_EVENTS:
        reply = _reply(home, payload) if workspaces and payload.event == STOP else None
        for workspace in workspaces:
            mark_ended(workspace, payload.session, now, reply)
        return ""
    is_start = payload.event == SESSION_START
    is_unheard = payload.event == BEFORE_COMPACTION or (is_start and payload.source in agent.unheard_starts)
    if payload.session and (payload.empties or (is_start and payload.source == "fork")):
        for workspace in _all_workspaces(home, workspaces):
            with suppress(HippoError, OSError):  # one that cannot be written has recorded nothing as served
                if payload.empties:
                    _empty(home, workspace, payload, awaits_opening=is_unheard and workspace in workspaces)
                else:
                    _inherit(workspace, payload, now)
    if is_unheard or not workspaces:
        return ""
    from hippo.hooks.answer import serve

    text = ""
    for workspace in workspaces:
        for each in _events(workspace, payload):
            room = agent.max_size - agent.size(text) - 1
            if room >= _LEAST_ROOM:
                fill = partial(fill_cache, workspace.checkout)
                text = f"{text}\n{serve(home, workspace, each._replace(room=room), now, deadline, fill)}".strip()
    return text


def _reply(home: Home, payload: Payload) -> str:
    """As much of the agent's last message as may be kept for the next prompt."""
    if not payload.last_reply or is_kept_out(home, payload.session, str(payload.folder), *payload.roots):
        return ""
    return recordable_end(payload.last_reply, home, payload.session, payload.folder)


def _workspaces(payload: Payload, on_error: Callable[[Exception], None]) -> list[Workspace]:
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
    if payload.event not in TOOL_EVENTS:
        return workspaces
    for file in payload.files:
        if not any(_holds(workspace, file) for workspace in workspaces) and (other := find(os.path.dirname(file))):
            workspaces.append(other)
    return [each for each in workspaces if each is workspaces[0] or any(_holds(each, file) for file in payload.files)]


def _holds(workspace: Workspace, file: str) -> bool:
    tops = (str(workspace.checkout), str(workspace.root))
    return any(is_within(path, top) for path in (file, os.path.realpath(file)) for top in tops)


def _all_workspaces(home: Home, own: list[Workspace]) -> list[Workspace]:
    """Every workspace that may have served the conversation."""
    roots = {Path(root) for root in known_roots(home.path)} - {keeper_of(workspace).root for workspace in own}
    others = (Workspace(root, root) for root in roots)
    return [*own, *(other for other in others if keeper_of(other) is other)]


def _events(workspace: Workspace, payload: Payload) -> Iterator[Payload]:
    """What to answer in a workspace: the event, and before a prompt, a start that could not be answered in its time."""
    if payload.event == PROMPT_SUBMIT and not payload.subagent:
        with suppress(HippoError, OSError):
            if load_record(workspace, payload.session).awaits_opening:
                yield payload._replace(event=SESSION_START, prompt="", source="")
    own = (str(payload.folder), *payload.roots)
    is_own = payload.event not in TOOL_EVENTS or any(project_of(folder) == workspace.project for folder in own)
    yield payload._replace(is_visit=not is_own)


def _empty(home: Home, workspace: Workspace, payload: Payload, *, awaits_opening: bool) -> None:
    """Record that the conversation has lost its notes."""
    if awaits_opening or load_record(workspace, payload.session).in_context:
        register(home.path, keeper_of(workspace).root)
        with editing_record(workspace, payload.session) as record:
            record.in_context.pop(payload.subagent, None)
            record.awaits_opening = awaits_opening and not payload.subagent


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
