"""What a hook gives the agent at a session's start, on a prompt, and when a file is touched."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hippo.agents.agent import PROMPT_SUBMIT, SESSION_START, SUBAGENT_START, TOOL_EVENTS
from hippo.agents.tools import Action
from hippo.agents.wrappers import wrap
from hippo.context.audience import Audience, imported_by
from hippo.context.block import Request, build_context
from hippo.context.ranked import ALREADY_SERVED, FLOORS, Ranked, Unasked, pointer_mark
from hippo.context.relative_paths import relative_path
from hippo.context.rules import fits_of
from hippo.context.session_records import (
    FILES,
    PROMPT,
    START,
    Event,
    SessionRecord,
    editing_record,
    is_kept_out,
    keeper_of,
    load_record,
    recordable,
)
from hippo.hooks.log import log_error
from hippo.hooks.payload import MAX_PATHS, Payload
from hippo.notes.library import Library, ParseLimit, open_library
from hippo.notes.note import Note
from hippo.notes.rule_folders import is_loaded_from
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.settings.known_workspaces import register
from hippo.system.errors import HippoError
from hippo.system.light import replace
from hippo.system.projects import is_within, nearest
from hippo.system.times import iso
from hippo.text.formats import is_page
from hippo.text.words import MAX_QUERY_CHARS, keywords, printable

_HEADING = "From this project's notes:"
_PARSING_SHARE = 0.3  # of the time that is left; indexing what was parsed takes nearly as long again
_GIT_SECONDS = 1.5
_CHATTER = frozenset(
    """ahead alright awesome bye carry cheers continue cool done fine go going good got great hello hey hi keep lgtm
    look looks lot makes morning much next nice no nope now ok okay perfect proceed right sense sounds stop sure thank
    thanks thx try wait work worked works y yeah yep yes""".split()
)


class Answer(NamedTuple):
    text: str
    event: Event
    ranking: Sequence[Ranked] = ()  # the notes that were ranked, each with why it was or was not served
    floor: float = FLOORS["normal"]  # the score that the best note needed for any to be served


def serve(
    home: Home, workspace: Workspace, payload: Payload, now: int, deadline: float, fill_cache: Callable[[], None]
) -> str:
    """The text to add to the agent's context, or nothing. What it holds goes into the session's record.

    `fill_cache` starts the work that there was no time for, in the background.
    """
    if not (kind := _kind(payload)):
        return ""
    notices = _notices(workspace) if payload.event == SESSION_START else []
    if kind == START:
        payload = payload._replace(action=Action(read=tuple(_changed_files(workspace.checkout))))
    until = time.monotonic() + (deadline - time.monotonic()) * _PARSING_SHARE
    earlier = SessionRecord(payload.session)
    with suppress(HippoError, OSError):  # logged below, when writing fails too
        earlier = load_record(workspace, payload.session)
    limit = ParseLimit(until, _terms(payload.prompt), _rules_suffice(payload, workspace, earlier))
    with open_library(home, workspace, limit=limit) as library:
        answer = choose(home, library, payload, earlier, now, deadline, notices)
        if not library.whole or (kind == PROMPT and answer.ranking and _is_cold(home, library)):
            fill_cache()
        if not payload.session:
            return answer.text
        try:
            register(home.path, keeper_of(workspace).root)  # so that `hippo forget` finds the record from anywhere
            with editing_record(workspace, payload.session) as record:
                # Ranking ran outside the lock, so a parallel hook may have served some of these meanwhile.
                if _in_context(record, payload) != _in_context(earlier, payload):
                    answer = choose(home, library, payload, record, now, deadline, notices)
                record_answer(record, answer, payload, library)
                record.replied = record.replied if kind == START else now
        except (HippoError, OSError) as error:
            log_error(home.path, now, f"the session was not recorded, so notes may be served again: {error}")
    return answer.text


def choose(
    home: Home,
    library: Library,
    payload: Payload,
    record: SessionRecord,
    now: int,
    deadline: float | None = None,
    notices: Sequence[str] = (),
) -> Answer:
    """What to serve for an event. It changes nothing, so eval can replay it.

    The conversation so far is known from `record` alone. Whatever is learned from the history in `home` must
    leave out `payload.session` and its subagents: in a replay, their later turns are archived already.
    """
    workspace = library.workspace
    agent = payload.agent
    event = Event(kind=_kind(payload), time=iso(now), repo=workspace.repo, subagent=payload.subagent)
    event.paths = _inside(payload.files, workspace)
    if not event.kind or (event.kind == FILES and not event.paths):
        return Answer("", event)
    if event.kind == PROMPT and not is_kept_out(home, payload.session, str(payload.folder), *payload.roots):
        event.prompt = recordable(payload.prompt, home, payload.session, payload.folder)
    task, earlier = _task(payload, record)
    floor = FLOORS[workspace.prompt_hook]
    if floor > 1 and deadline is not None:  # the prompt hook is off; eval's replay (no deadline) still ranks
        task = "" if event.kind == PROMPT else None
    edited = _inside(payload.action.edited[:MAX_PATHS], workspace)
    audience = Audience.of_hook(home, library, None if payload.is_visit else agent, can_stop=payload.can_stop)
    request = Request(
        task,
        event.paths,
        audience=audience,
        budget=min(workspace.budget_tokens, agent.max_tokens or workspace.budget_tokens),
        opening=event.kind == START,
        starting=event.kind == START,
        notices=notices,
        unasked=Unasked(floor, payload.session, earlier, edited, "" if payload.subagent else record.reply),
        words=event.kind == FILES or (deadline is not None and time.monotonic() >= deadline),
        deadline=deadline,
    )
    has = _in_context(record, payload).union(_notes_opened(payload, library))
    return _answer(library, request, event, has, payload)._replace(floor=floor)


def record_answer(record: SessionRecord, answer: Answer, payload: Payload, library: Library) -> None:
    """Bring a session's record up to date, in memory."""
    event = answer.event
    if not event.kind:
        return
    opened = _notes_opened(payload, library)
    record.in_context[payload.subagent] = sorted(
        _in_context(record, payload).union(opened, map(pointer_mark, event.pointed))
    )
    record.touch(opened)
    record.tool = payload.agent.name
    record.started = record.started or event.time
    record.ended = event.time
    if payload.event == SESSION_START:
        record.awaits_opening = False
    if event.kind == PROMPT and not payload.subagent:
        record.reply = ""  # a turn that is interrupted reports no reply, and must not be taken to have given this one
    seen = not event.paths or any(old.kind == FILES and old.paths == event.paths for old in record.events)
    if event.kind != FILES or event.served or not seen:
        record.add(event)


def _rules_suffice(
    payload: Payload, workspace: Workspace, record: SessionRecord
) -> Callable[[list[Note]], bool] | None:
    """A test of whether the rules alone answer an event. None for an event that other notes may bear on.

    Reading code brings only rules. The other notes' words help to order them, which takes two that are new.
    """
    if _kind(payload) != FILES or payload.action.edited or any(map(is_page, payload.files)):
        return None
    paths = _inside(payload.files, workspace)
    has = _in_context(record, payload)
    own = () if payload.is_visit else payload.agent.own_rules

    def is_new(rule: Note) -> bool:
        return rule.path not in has and not is_loaded_from(own, rule.path) and bool(fits_of(rule, paths))

    return lambda rules: sum(map(is_new, rules)) < 2


def _notices(workspace: Workspace) -> list[str]:
    """What a new session is told besides notes: that the last `hippo dream` failed, if it did."""
    from hippo.review.records import failure_notice

    return list(filter(None, [failure_notice(workspace)]))


def _kind(payload: Payload) -> str:
    """The kind of event to record. Empty where there is nothing to answer."""
    if payload.event in (SESSION_START, SUBAGENT_START):
        return START
    if payload.event == PROMPT_SUBMIT and not _is_chatter(payload.prompt):
        return PROMPT
    return FILES if payload.event in TOOL_EVENTS and payload.files else ""


def _is_chatter(prompt: str) -> bool:
    """Whether a prompt is only a word of assent or thanks, which is not worth a line in the record."""
    return len(prompt) < 1000 and _CHATTER.issuperset(keywords(prompt).values())


def _task(payload: Payload, record: SessionRecord) -> tuple[str | None, str]:
    """The prompt to answer, and the one before. A subagent's start has none, so its parent's latest stands in."""
    asker = "" if payload.event == SUBAGENT_START else payload.subagent
    prompts = [event.prompt for event in record.events if event.prompt and event.subagent == asker]
    if payload.event == PROMPT_SUBMIT:
        prompts.append(payload.prompt)
    elif payload.event != SUBAGENT_START or not prompts:
        return None, ""
    return prompts[-1], "".join(prompts[-2:-1])


def _terms(prompt: str) -> list[str]:
    if not prompt:
        return []  # early, so that tool hooks avoid the slow import below
    from hippo.context.question import read_question

    return list(read_question(prompt).terms)


def _is_cold(home: Home, library: Library) -> bool:
    """Whether the note cache lacks something that a background process could fill in."""
    from hippo.context.habits import has_learned
    from hippo.notes.vectors import unencoded

    notes = library.servable
    lacks_vectors = library.models.encoder_id and unencoded(library, notes)
    return bool(lacks_vectors) or (home.archive.exists() and not has_learned(library))


def _inside(files: Sequence[str], workspace: Workspace) -> list[str]:
    """The files that lie in the checkout, by their paths from its top."""
    paths = (relative_path(file, workspace, workspace.checkout) for file in files)
    return [path for path in paths if not os.path.isabs(path)]


def _notes_opened(payload: Payload, library: Library) -> list[str]:
    """The notes that this event puts before the agent whole: by a tool call, or by `@path` in a prompt."""
    files = [file for file in payload.files if file not in payload.unseen] if payload.event in TOOL_EVENTS else []
    if payload.agent.imports:
        files = [*files, *imported_by(payload.prompt[-MAX_QUERY_CHARS:], str(payload.folder))[:MAX_PATHS]]
    pages = [file for file in files if is_page(file)]
    paths = {*_inside(pages, library.workspace)}
    # A knowledge base's notes lie outside the checkout.
    paths |= {os.path.relpath(os.path.realpath(file), library.workspace.root) for file in pages}
    return [note.path for note in library.notes if note.path in paths]


def _in_context(record: SessionRecord, payload: Payload) -> frozenset[str]:
    """The notes and sections that the conversation has already."""
    return frozenset() if payload.empties else record.has(payload.subagent)


def _answer(library: Library, request: Request, event: Event, has: frozenset[str], payload: Payload) -> Answer:
    """The block for a request, without what the conversation `has`, and small enough for the agent."""
    agent = payload.agent
    room = min(agent.max_size, payload.room)
    workspace = library.workspace
    is_here = is_within(os.path.realpath(payload.folder), str(workspace.checkout))
    # Notes are named by their paths from the workspace, so the agent is told of one that it is not in.
    heading = _HEADING if is_here else f"From the notes of {printable(str(workspace.checkout))}:"
    entry = library.entry
    opens = (
        request.opening and entry and entry.opening and entry.path not in has and not request.audience.why_barred(entry)
    )
    request = replace(request, skip=has, opening=bool(opens), max_characters=room - len(wrap(heading)) - 2)
    while True:
        block = build_context(library, request)
        text = wrap(f"{heading}\n\n{block.text}")
        size = agent.size(text)
        if size <= room or not block.text:
            break
        request = replace(request, max_characters=len(block.text) * room // size - 100)
    served = [entry.path] if entry and opens else []
    served += [ranked.note.path for ranked in block.served]
    event = replace(
        event,
        served=served,
        sections=[name for ranked in block.served for name in ranked.names if name != ranked.note.path],
        already_served=[ranked.note.path for ranked in block.ranking if ranked.fate == ALREADY_SERVED],
        omitted=[ranked.note.path for ranked in block.omitted],
        pointed=[pointer.name for pointer in block.pointers],
    )
    return Answer(text if block.text and (served or block.pointers or request.notices) else "", event, block.ranking)


def _changed_files(folder: Path) -> list[str]:
    """The files that a new session is likely to work on: what `git status` lists under a folder, as absolute paths.

    Nothing is returned if git is missing or slow.
    """
    from hippo.checkout.git import git_text

    if not (top := nearest(str(folder), ".git")):
        return []
    status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules", "."]
    names = [entry[3:] for entry in git_text(folder, *status, seconds=_GIT_SECONDS).split("\0") if entry]
    return [os.path.join(top, name) for name in names if ".hippo" not in name.split("/")][:MAX_PATHS]
