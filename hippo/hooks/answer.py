"""What a hook gives the agent at a session's start, on a prompt, and when a file is touched."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hippo.agents.agent import PROMPT_SUBMIT, SESSION_START, SUBAGENT_START, TOOL_EVENTS
from hippo.agents.tools import Action
from hippo.agents.wrappers import wrap
from hippo.context.audience import Audience, imported_by
from hippo.context.block import ContextBlock, Request, build_context
from hippo.context.opening import pack_opening, standing_rules
from hippo.context.packing import Packer, join
from hippo.context.ranked import ALREADY_SERVED, FLOORS, OVER_BUDGET, SERVED, Ranked, Unasked, pointer_mark
from hippo.context.relative_paths import relative_path
from hippo.context.rules import fits_of
from hippo.context.session_records import (
    FILES,
    PROMPT,
    START,
    Event,
    SessionRecord,
    is_kept_out,
    load_record,
    recordable,
)
from hippo.hooks.log import log_error
from hippo.hooks.moments import compacts, kind_of
from hippo.hooks.payload import MAX_PATHS, Payload
from hippo.hooks.settled import can_catch_up
from hippo.notes.library import Library, ParseLimit, open_library
from hippo.notes.note import Note
from hippo.notes.rule_folders import is_loaded_from
from hippo.notes.scope import is_standing
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.light import replace
from hippo.system.projects import is_within, nearest
from hippo.system.times import iso
from hippo.text.formats import is_page
from hippo.text.words import MAX_QUERY_CHARS, printable

if TYPE_CHECKING:
    from hippo.history.work.recap import Recap

_HEADING = "From this project's notes:"
_PARSING_SHARE = 0.3  # of the time that is left; indexing what was parsed takes nearly as long again
_VERSION = "//version "  # in no path
_GIT_SECONDS = 1.5
_LEAST_FOR_RECAP = 0.25  # of the budget; with less left, the recap waits for the next event
_RECAP_BESIDE_PROMPT = 0.7  # of what is left, so that the prompt's own section still fits


class Answer(NamedTuple):
    text: str
    event: Event
    ranking: Sequence[Ranked] = ()  # the notes that were ranked, each with why it was or was not served
    floor: float = FLOORS["normal"]  # the score that the best note needed for any to be served
    rules_wait: bool = False  # some standing rules are left for a later event
    recap: str | None = None  # the part of the text that it is, if any; None while it is not due, or has to wait


class Extras(NamedTuple):
    """What a live hook gives besides the notes that its event calls for."""

    notices: Sequence[str] = ()
    catches_up: bool = False  # it brings what the conversation missed at its start
    recap: "Recap | None" = None  # of the conversation before its compaction


_NO_EXTRAS = Extras()


class Served(NamedTuple):
    text: str
    watched: Iterable[str] | None  # if nothing is left for later, the paths in which a new rule would show


def serve(
    home: Home,
    workspace: Workspace,
    payload: Payload,
    now: int,
    deadline: float,
    edit_record: Callable[[Workspace], SessionRecord],
    fill_cache: Callable[[], None],
    recap: "Recap | None",
) -> Served:
    """The text to add to the agent's context, or nothing. What it holds goes into the session's record.

    `edit_record` gives that record, locked. `fill_cache` starts the work that there was no time for, in the background.
    """
    kind = kind_of(payload)
    notices = _notices(workspace) if payload.event == SESSION_START else []
    extras = Extras(notices, can_catch_up(payload) and not payload.is_visit, recap)
    if kind == START:
        payload = payload._replace(action=Action(read=tuple(_changed_files(workspace.checkout))))
    until = time.monotonic() + (deadline - time.monotonic()) * _PARSING_SHARE if kind else 0
    earlier = SessionRecord(payload.session)
    with suppress(HippoError, OSError):  # logged below, when writing fails too
        earlier = load_record(workspace, payload.session)
    limit = ParseLimit(until, _terms(payload.prompt if kind else ""), _rules_suffice(payload, workspace, earlier))
    with open_library(home, workspace, limit=limit) as library:
        answer = choose(home, library, payload, earlier, now, deadline, extras)
        if not library.whole or (kind == PROMPT and answer.ranking and _is_cold(home, library)):
            fill_cache()
        if not payload.session:
            return Served(answer.text, None)
        record = earlier
        if answer.event.kind or earlier.awaits_opening or answer.recap is not None:
            try:
                record = edit_record(workspace)
            except (HippoError, OSError) as error:
                log_error(home.path, now, f"the session was not recorded, so notes may be served again: {error}")
                if extras.catches_up:  # or every event would bring the same rules
                    answer = choose(home, library, payload, earlier, now, deadline)
                return Served(answer.text, None)
            # Ranking ran outside the lock, so a parallel hook may have served some of this meanwhile.
            if _state(record, payload) != _state(earlier, payload):
                answer = choose(home, library, payload, record, now, deadline, extras)
            record_answer(record, answer, payload, library)
            record.replied = record.replied if kind == START else now
        waits = answer.rules_wait or not library.whole or (record.awaits_recap and not payload.subagent)
        return Served(answer.text, None if waits else library.watched())


def choose(
    home: Home,
    library: Library,
    payload: Payload,
    record: SessionRecord,
    now: int,
    deadline: float | None = None,
    extras: Extras = _NO_EXTRAS,
) -> Answer:
    """What to serve for an event. It changes nothing, so eval can replay it.

    The conversation so far is known from `record` alone. Whatever is learned from the history in `home` must
    leave out `payload.session` and its subagents: in a replay, their later turns are archived already.
    """
    workspace = library.workspace
    agent = payload.agent
    event = Event(kind=kind_of(payload), time=iso(now), repo=workspace.repo, subagent=payload.subagent)
    event.paths = _inside(payload.files, workspace)
    is_called_for = bool(event.paths if event.kind == FILES else event.kind)
    if not (is_called_for or extras.catches_up):
        return Answer("", event)
    if event.kind == PROMPT and not is_kept_out(home, payload.session, str(payload.folder), *payload.roots):
        event.prompt = recordable(payload.prompt, home, payload.session, payload.folder)
    task, earlier = _task(payload, record) if is_called_for else (None, "")
    floor = FLOORS[workspace.prompt_hook]
    if floor > 1 and deadline is not None:  # the prompt hook is off; eval's replay (no deadline) still ranks
        task = "" if event.kind == PROMPT else None
    edited = _inside(payload.action.edited[:MAX_PATHS], workspace)
    can_stop = payload.can_stop and any(note.only_guards for note in library.notes) and payload.is_asked()
    audience = Audience.of_hook(home, library, None if payload.is_visit else agent, can_stop=can_stop)
    request = Request(
        task,
        event.paths,
        audience=audience,
        opening=False,
        skip=_still_true(_in_context(record, payload), library).union(_notes_opened(payload, library)),
        unasked=Unasked(floor, payload.session, earlier, edited, _reply(payload, record)),
        words=event.kind == FILES or (deadline is not None and time.monotonic() >= deadline),
        deadline=deadline,
    )
    owed = _owed(library, request, payload, record, extras)
    answer = _answer(library, request, owed, event, payload)
    if answer.text and not event.kind:
        answer.event.kind = PROMPT if payload.event == PROMPT_SUBMIT else FILES
    return answer._replace(floor=floor)


def record_answer(record: SessionRecord, answer: Answer, payload: Payload, library: Library) -> None:
    """Bring a session's record up to date, in memory."""
    event = answer.event
    if _takes_opening(payload) and (library.whole or library.entry):
        record.awaits_opening = False
    if answer.recap is not None:
        record.awaits_recap = False
    if not event.kind:
        return
    opened = _notes_opened(payload, library)
    given = {*opened, *event.served}
    rules = [note for note in library.notes if note.path in given and is_standing(note.scope)]
    earlier = tuple(rule.path + _VERSION for rule in rules)
    kept = {name for name in _in_context(record, payload) if not name.startswith(earlier)}
    record.in_context[payload.subagent] = sorted(
        kept.union(opened, map(pointer_mark, event.pointed), map(_version, rules))
    )
    record.touch(opened)
    record.tool = payload.agent.name
    record.started = record.started or event.time
    record.ended = event.time
    if event.kind == PROMPT and not payload.subagent:
        record.reply = ""  # a turn that is interrupted reports no reply, and must not be taken to have given this one
    seen = not event.paths or any(old.kind == FILES and old.paths == event.paths for old in record.events)
    if event.kind != FILES or event.served or not seen:
        record.add(event)


class _Owed(NamedTuple):
    """What a conversation lacks, whatever its event calls for."""

    entry: Note | None = None
    notices: Sequence[str] = ()
    rules: Sequence[Note] = ()
    recap: "Recap | None" = None


def _owed(library: Library, request: Request, payload: Payload, record: SessionRecord, extras: Extras) -> _Owed:
    is_start = kind_of(payload) == START
    if not (is_start or extras.catches_up):
        return _Owed()
    entry = library.entry if is_start or (record.awaits_opening and not payload.subagent) else None
    if entry and (not entry.opening or entry.path in request.skip or request.audience.why_barred(entry)):
        entry = None
    rules = [rule for rule in standing_rules(library, request.audience) if rule.path not in request.skip]
    return _Owed(entry, extras.notices, rules, extras.recap if compacts(payload) or record.awaits_recap else None)


def _takes_opening(payload: Payload) -> bool:
    """Whether an event brings the main conversation's opening, if that is awaited."""
    return not (payload.subagent or payload.is_visit) and (payload.event == SESSION_START or can_catch_up(payload))


def _state(record: SessionRecord, payload: Payload) -> object:
    """All that an answer depends on, and that a parallel hook may change."""
    return _in_context(record, payload), record.awaits_opening, record.awaits_recap


def _rules_suffice(
    payload: Payload, workspace: Workspace, record: SessionRecord
) -> Callable[[list[Note]], bool] | None:
    """A test of whether the rules alone answer an event. None for an event that other notes may bear on.

    Reading code brings only rules. The other notes' words help to order them, which takes two that are new.
    """
    if not kind_of(payload):
        return lambda rules: True
    if kind_of(payload) != FILES or payload.action.edited or any(map(is_page, payload.files)):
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


def _task(payload: Payload, record: SessionRecord) -> tuple[str | None, str]:
    """The prompt to answer, and the one before. A subagent's start has none, so its parent's latest stands in."""
    asker = "" if payload.event == SUBAGENT_START else payload.subagent
    prompts = [event.prompt for event in record.events if event.prompt and event.subagent == asker]
    if payload.event == PROMPT_SUBMIT:
        prompts.append(payload.prompt)
    elif payload.event != SUBAGENT_START or not prompts:
        return None, ""
    return prompts[-1], "".join(prompts[-2:-1])


def _reply(payload: Payload, record: SessionRecord) -> str:
    """What the agent last said to the person."""
    if payload.subagent:
        return ""
    if record.reply or payload.event != PROMPT_SUBMIT:
        return record.reply
    from hippo.hooks.last_reply import written_reply

    return written_reply(payload.transcript)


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


def _version(rule: Note) -> str:
    """The mark in a record that tells which text of a standing rule the conversation has."""
    return f"{rule.path}{_VERSION}{rule.wording}"


def _still_true(has: frozenset[str], library: Library) -> frozenset[str]:
    """What a conversation has, without the standing rules that were edited since."""
    marked = {name.partition(_VERSION)[0] for name in has if _VERSION in name}
    return has - {note.path for note in library.notes if note.path in marked and _version(note) not in has}


def _answer(library: Library, request: Request, owed: _Owed, event: Event, payload: Payload) -> Answer:
    """What is owed and then what the request calls for, within the budget and small enough for the agent."""
    agent = payload.agent
    room = min(agent.max_size, payload.room)
    workspace = library.workspace
    budget = min(workspace.budget_tokens, agent.max_tokens or workspace.budget_tokens)
    is_here = is_within(os.path.realpath(payload.folder), str(workspace.checkout))
    # Notes are named by their paths from the workspace, so the agent is told of one that it is not in.
    heading = _HEADING if is_here else f"From the notes of {printable(str(workspace.checkout))}:"
    characters = room - len(wrap(heading)) - 2
    skip = request.skip.union(rule.path for rule in owed.rules)
    while True:
        packer = Packer(library, budget, characters, may_load=request.deadline is None)
        opening = pack_opening(packer, owed.entry, owed.notices, owed.rules, is_largest=room == agent.max_size)
        recap = None
        if owed.recap and not opening.is_unfinished and packer.tokens >= budget * _LEAST_FOR_RECAP:
            from hippo.hooks.recap import pack_recap

            recap = pack_recap(packer, owed.recap, 1 if request.task is None else _RECAP_BESIDE_PROMPT)
        block = ContextBlock("", 0, [])
        if request.paths or request.task is not None:
            rest = replace(request, skip=skip, budget=packer.tokens, max_characters=packer.characters)
            block = build_context(library, rest)
        notes = join([*opening.pieces, block.text if opening.pieces or block.served or block.pointers else ""])
        text = wrap(join([heading if notes else "", notes, recap or ""])) if notes or recap else ""
        if (size := agent.size(text)) <= room:
            break
        characters = min(characters, len(text)) * room // size - 100
    ranking = [*opening.ranking, *(ranked for ranked in block.ranking if ranked.note not in owed.rules)]
    served = [ranked for ranked in ranking if ranked.fate == SERVED]
    event = replace(
        event,
        served=[note.path for note in (owed.entry, *(ranked.note for ranked in served)) if note and notes],
        sections=[name for ranked in served for name in ranked.names if name != ranked.note.path],
        already_served=[ranked.note.path for ranked in ranking if ranked.fate == ALREADY_SERVED],
        omitted=[ranked.note.path for ranked in ranking if ranked.fate == OVER_BUDGET],
        pointed=[pointer.name for pointer in block.pointers],
    )
    return Answer(text, event, ranking, rules_wait=opening.is_unfinished, recap=recap)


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
