"""Items that add a lesson: as a note of its own, to an agent's instructions, or in place of what a note says."""

import json
import os
import re
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from hippo.agents.turn import parent_of
from hippo.history import open_history
from hippo.notes.claims import claim_spans
from hippo.notes.guards import Guard
from hippo.notes.library import open_library
from hippo.notes.note import parse_note
from hippo.notes.note_files import NoteFile, may_edit, read_note, read_or_begin
from hippo.notes.remember import guard_globs, new_note, title_of
from hippo.notes.scope import is_standing, split_globs
from hippo.review.anchors import anchored, anchors_of, only_place
from hippo.review.changes import NoteChange, Refusal, Splice, appending
from hippo.review.items import DAMAGED, Choice, Draft, Item
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.times import parse_time
from hippo.text.formats import comment
from hippo.text.words import one_line, plain_lines, printable, well_formed

NOTE = "note"
PERSONAL = "personal"
PLACES = (NOTE, "AGENTS.md", "CLAUDE.md", PERSONAL)
_EXAMPLES = 3
_LIST_MARKER = re.compile(r"^(?:[-*+]|\d+[.)])\s+")


@dataclass
class LessonDetails:
    """A lesson item's `details`."""

    title: str
    scope: list[str]
    conversations: int
    note: str = ""  # that it contradicts
    old: str = ""  # the sentence that it replaces there
    anchors: list[str] = field(default_factory=list)  # of that sentence
    guard: dict[str, list[str]] = field(default_factory=dict)  # `command`, `unless` and `after`, as in frontmatter


def _details(item: Item) -> LessonDetails:
    try:
        details = msgspec.convert(item.details, LessonDetails)
    except (msgspec.ValidationError, UnicodeError):
        raise Refusal(DAMAGED) from None
    return replace(details, guard=guard_globs(details.guard))


def guard_history(home: Home, workspace: Workspace, item: Item) -> dict[str, Any] | None:
    """A lesson's guard, and how often it would have stopped a command in this project. None if it has no guard."""
    details = _details(item)
    if not details.guard.get("command"):
        return None
    keys = "".join(f"{key}: {json.dumps(globs)}\n" for key, globs in {**details.guard, "scope": details.scope}.items())
    guard = Guard.of(parse_note("", f"---\n{keys}---\n"))
    with open_history(home) as history:
        calls = history.replay_guards([guard], workspace)[guard.name]
    stops = [call for call in calls if call.stops]
    return {
        **details.guard,
        "commands": len(calls),
        "fired": len(stops),
        "conversations": len({parent_of(call.turn.session) for call in stops}),
        "examples": [call.example() for call in reversed(stops[-_EXAMPLES:])],
    }


def sentence_anchors(note: NoteFile, sentence: str) -> list[str]:
    """The anchors of a whole sentence of a note. Raises a Refusal unless the note has exactly one such."""
    sentence = plain_lines(sentence)
    spans = [span for block in note.blocks for span in claim_spans(note.text, block)]
    start = only_place(note, [start for start, end in spans if note.text[start:end] == sentence])
    return anchors_of(note, start, start + len(sentence))


def draft_lesson(home: Home, workspace: Workspace, item: Item, choice: Choice) -> Draft:
    """Work out the change that writes a lesson where the person chose, or else where it was proposed."""
    details = _details(item)
    guard = {} if choice.unguarded else details.guard
    text = item.text
    if choice.text is not None:
        text = home.redactor().redact(printable(well_formed(plain_lines(choice.text)))).strip()
        if text != item.text:  # the model's title may say what the person has just struck out
            details = replace(details, title=title_of(text))
    if not text:
        raise Refusal("the wording is empty; reject the lesson to drop it")
    if choice.scope:
        details = replace(details, scope=[glob for given in choice.scope for glob in split_globs(given)])
    sources = [one_line(cited["turn"], 300) for cited in item.evidence if "turn" in cited]
    place = _place(choice.to)
    editable = details.note.startswith(f"{home.personal_notes}/") or may_edit(workspace, details.note)
    if details.note and editable and not (place or choice.scope):
        return Draft([_in_place_of(workspace, details, text, sources)], details.old, text)
    if place in (None, NOTE, PERSONAL):
        with open_library(home, workspace) as library:
            path, content = new_note(
                library,
                details.title,
                text,
                parse_time(item.time) or 0,
                # A rule for all files is served at the start of each conversation, and a guard at its command.
                scope=details.scope or ([] if guard else ["**"]),
                guard=guard,
                evidence=sources,
                personal=place == PERSONAL,
            )
        return Draft([appending(read_or_begin(workspace, path), content)], "", text)
    if guard:
        raise Refusal(f"only a note can guard a command; accept it with --no-guard to put the lesson in {place}")
    if not may_edit(workspace, place):
        raise Refusal(f"{place} leads out of the workspace")
    return Draft(
        [appending(read_or_begin(workspace, place), _list_item(place, text, details.scope, sources))], "", text
    )


def _place(name: str | None) -> str | None:
    """The one of PLACES that a person's `--to` names."""
    if name is None:
        return None
    for place in PLACES:
        if name.lower() in (place.lower(), os.path.splitext(place)[0].lower()):
            return place
    raise Refusal(f"a lesson goes to one of {', '.join(PLACES)}, not {name!r}")


def _in_place_of(workspace: Workspace, details: LessonDetails, text: str, sources: list[str]) -> NoteChange:
    """The change that puts a lesson in the place of the sentence that it contradicts, or at the end of that note."""
    note = read_note(workspace, details.note)
    if not details.old:
        return appending(note, _list_item(note.path, text, details.scope, sources))
    old = plain_lines(details.old)
    try:
        start = anchored(note, old, details.anchors or sentence_anchors(note, old))
    except Refusal as refusal:
        raise Refusal(f"{refusal}; name a place with --to") from None
    end = start + len(old)
    start = end - len(_LIST_MARKER.sub("", old))
    return NoteChange(note, (Splice(start, end, _with_sources(note.path, " ".join(text.split()), sources)),))


def _list_item(path: str, text: str, scope: list[str], sources: list[str]) -> str:
    if scope and not is_standing(scope):
        text = f"For {', '.join(f'`{glob}`' for glob in scope)}: {text}"
    indented = re.sub(r"\n(?=.)", "\n  ", text)
    return _with_sources(path, f"- {indented}", sources)


def _with_sources(path: str, text: str, sources: list[str]) -> str:
    """A text followed by the addresses of its evidence, in a comment if the note's markup has such."""
    return f"{text} {comment(path, 'hippo show: ' + ' '.join(sources))}".rstrip()
