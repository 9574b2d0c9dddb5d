"""What a hook gives the agent at a session's start, on a prompt, and when a file is touched."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hippo.agents.agent import PROMPT_SUBMIT, SESSION_START, TOOL_EVENTS, Agent
from hippo.agents.tools import Action
from hippo.context.audience import Audience
from hippo.context.block import Request, build_context, relative_path
from hippo.context.ranked import ALREADY_SERVED, Ranked
from hippo.context.session_records import FILES, PROMPT, START, Event, Record, editing_record, load_record, recordable
from hippo.context.tasks import LEAST_CHANCE
from hippo.dream.state import failure_notice
from hippo.errors import HippoError
from hippo.home import Home
from hippo.hooks.log import log_error
from hippo.hooks.payload import Payload
from hippo.hooks.quoting import wrap
from hippo.hooks.touched import changed_files
from hippo.known_workspaces import register
from hippo.notes.library import Library, open_library
from hippo.projects import is_excluded
from hippo.settings import Workspace
from hippo.text.words import MAX_QUERY_CHARS, keywords
from hippo.times import iso

_HEADING = "From this project's notes:"
_CHATTER = frozenset(
    """ahead alright awesome bye carry cheers continue cool done fine go going good got great hello hey hi keep lgtm
    look looks lot makes morning much next nice no nope now ok okay perfect proceed right sense sounds stop sure thank
    thanks thx try wait work worked works y yeah yep yes""".split()  # noqa: SIM905
)


@dataclass
class Answer:
    text: str
    event: Event
    ranking: Sequence[Ranked] = ()  # what was weighed, with each one's fate
    floor: float = LEAST_CHANCE  # the score that the best of them needed


def serve(home: Home, workspace: Workspace, payload: Payload, now: int, deadline: float) -> str:
    """The text to add to the agent's context, or nothing. What it holds goes into the session's record."""
    if not _kind(payload):
        return ""
    notices = []
    if payload.event == SESSION_START:
        payload = payload._replace(action=Action(edited=tuple(changed_files(workspace.checkout))))
        notices = list(filter(None, [failure_notice(workspace)]))
    with open_library(home, workspace) as library:
        earlier = Record(payload.session)
        with suppress(HippoError, OSError):  # logged below, when writing fails too
            earlier = load_record(workspace, payload.session)
        answer = choose(home, library, payload, earlier, now, deadline, notices)
        if not payload.session:
            return answer.text
        try:
            register(home.path, workspace.root)  # so that `hippo forget` finds the record from anywhere
            with editing_record(workspace, payload.session) as record:
                # Ranking ran outside the lock, so a parallel hook may have served some of these meanwhile.
                if _in_context(record, payload) != _in_context(earlier, payload):
                    answer = choose(home, library, payload, record, now, deadline, notices)
                remember(record, answer, payload, library)
        except (HippoError, OSError) as error:
            log_error(home.path, now, f"the session was not recorded, so notes may be served again: {error}")
    return answer.text


def choose(
    home: Home,
    library: Library,
    payload: Payload,
    record: Record,
    now: int,
    deadline: float | None = None,
    notices: Sequence[str] = (),
) -> Answer:
    """The hook's whole choice, which eval replays. It changes nothing.

    The conversation so far is known from `record` alone. Whatever is learned from the history in `home` must
    leave out `payload.session` and its subagents: in a replay, their later turns are archived already.
    """
    workspace, agent = library.workspace, payload.agent
    event = Event(kind=_kind(payload), time=iso(now), repo=workspace.repo, subagent=payload.subagent)
    event.paths = _inside(payload.files, workspace)
    if not event.kind or (event.kind == FILES and not event.paths):
        return Answer("", event)
    task = _task(payload.prompt) if event.kind == PROMPT else None
    if task and not is_excluded(home.config.exclude, str(payload.folder), workspace.project):
        event.prompt = recordable(task, home.config.redact)
    request = Request(
        task,
        event.paths,
        audience=Audience(workspace.repo, home.config.teams, agent.own_rules),
        budget=min(workspace.budget_tokens, agent.max_tokens or workspace.budget_tokens),
        opening=event.kind == START,
        notices=notices,
        words=event.kind == FILES or (deadline is not None and time.monotonic() >= deadline),
        deadline=deadline,
    )
    return _answer(library, request, event, _in_context(record, payload), agent)


def remember(record: Record, answer: Answer, payload: Payload, library: Library) -> None:
    """Bring a session's record up to date, in memory."""
    event = answer.event
    if not event.kind:
        return
    record.in_context[payload.subagent] = sorted(_in_context(record, payload))
    if event.kind == FILES:
        record.touch(_notes_among(payload.files, library))
    record.tool, record.started, record.ended = payload.agent.name, record.started or event.time, event.time
    seen = not event.paths or any(old.kind == FILES and old.paths == event.paths for old in record.events)
    if event.kind != FILES or event.served or not seen:
        record.add(event)


def _kind(payload: Payload) -> str:
    """The kind of event to record. Empty where there is nothing to answer."""
    if payload.event == SESSION_START:
        return START
    if payload.event == PROMPT_SUBMIT and _task(payload.prompt):
        return PROMPT
    return FILES if payload.event in TOOL_EVENTS and payload.files else ""


def _task(prompt: str) -> str:
    """What the user typed, unless it is only a word of assent or thanks."""
    task = prompt[:MAX_QUERY_CHARS]
    return "" if _CHATTER.issuperset(keywords(task[:1000]).values()) and len(task) < 1000 else task


def _inside(files: list[str], workspace: Workspace) -> list[str]:
    paths = (relative_path(file, workspace, workspace.checkout) for file in files)
    return [path for path in paths if not os.path.isabs(path)]


def _notes_among(files: list[str], library: Library) -> list[str]:
    markdown = [file for file in files if file.lower().endswith((".md", ".mdc"))]
    paths = {*_inside(markdown, library.workspace)}
    paths |= {
        os.path.relpath(os.path.realpath(file), library.workspace.root) for file in markdown
    }  # a knowledge base's
    return [note.path for note in library.notes if note.path in paths]


def _in_context(record: Record, payload: Payload) -> frozenset[str]:
    emptied = payload.event == SESSION_START and payload.source in ("compact", "clear")
    return frozenset() if emptied else record.has(payload.subagent)


def _answer(library: Library, request: Request, event: Event, has: frozenset[str], agent: Agent) -> Answer:
    entry = library.entry
    opens = request.opening and entry and entry.opening and entry.path not in has and not request.audience.bar(entry)
    request = replace(request, skip=has, opening=bool(opens), max_characters=agent.max_size - len(wrap(_HEADING)) - 2)
    while True:
        block = build_context(library, request)
        text = wrap(f"{_HEADING}\n\n{block.text}")
        size = agent.size(text)
        if size <= agent.max_size:
            break
        request = replace(request, max_characters=len(block.text) * agent.max_size // size - 100)
    served = [entry.path] if entry and opens else []
    served += [ranked.note.path for ranked in block.served]
    event = replace(
        event,
        served=served,
        already_served=[ranked.note.path for ranked in block.ranking if ranked.fate == ALREADY_SERVED],
        omitted=[ranked.note.path for ranked in block.omitted],
    )
    return Answer(text if block.text and (served or request.notices) else "", event, block.ranking)
