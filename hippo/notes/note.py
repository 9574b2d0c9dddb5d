"""One note: its frontmatter, title and sections."""

import json
import os
import re
from functools import cached_property
from typing import Any

from hippo.notes.rule_folders import effective_globs, is_skill
from hippo.notes.scope import split_globs, within_limits
from hippo.system.light import dataclass, field
from hippo.text.formats import as_markdown, markup_of
from hippo.text.markdown import Section, sections, without_anchors
from hippo.text.words import well_formed

MAX_NOTE_BYTES = 2 << 20
NEVER_SERVED = ("candidate", "rejected", "disputed", "retired", "superseded")
_SCOPE_KEYS = ("scope", "paths", "globs", "applyto", "apply_to")
# Decision records give their status near the top, on a line or under a heading of its own.
_SUPERSEDED = r"(?im)^[#*_ -]{0,8}status[*_:\s]{1,12}super[sc]eded\b"
_STATUS_WITHIN = 600
_RULE_CHARS = 600


@dataclass(eq=False, repr=False)
class Note:
    path: str  # relative to the workspace, with forward slashes; absolute for a personal note
    title: str
    body: str  # as Markdown, with each line where it is in the file
    outline: str  # its sections as JSON, so that a note from the cache needs no Markdown parser
    first_line: int = 1  # of the body, in its file
    id: str = ""
    shared_id: str = ""  # the id that its frontmatter gives, where another note's gives the same
    scope: list[str] = field(default_factory=list)
    command: list[str] = field(default_factory=list)  # this and the next two are globs of commands: see `guards.py`
    unless: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    only_guards: bool = False  # it gives a command and no scope, so it is a standing rule only where none is stopped
    repo: str = ""
    status: str = ""
    teams: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    score: float = 0
    review_after: str = ""
    problem: str = ""  # what is wrong with its frontmatter
    terms: str = ""  # its keywords, each between bars, the frequent ones repeated
    digest: str = ""  # its key in the cache: it changes with anything that its vectors depend on
    wording: str = ""  # a digest of its text alone, which copies of one rule share
    copies: list[str] = field(default_factory=list)  # the paths of the same rule, kept for other agents
    copy_of: str = ""  # the path of the note that is served in its place

    @cached_property
    def sections(self) -> list[Section]:
        return [
            Section(level, tuple(path), start, text_start, end, tuple((at, to) for at, to in paragraphs))
            for level, path, start, text_start, end, paragraphs in json.loads(self.outline)
        ]

    @property
    def servable(self) -> bool:
        return self.status not in (*NEVER_SERVED, "not adopted")

    @property
    def ids(self) -> tuple[str, ...]:
        """The ids by which a case or a link may name it."""
        return (self.id, self.shared_id) if self.shared_id else (self.id,)

    @property
    def personal(self) -> bool:
        return self.path.startswith("/")

    def text_of(self, section: Section) -> str:
        return self._between(section.text_start, section.end)

    def paragraphs_of(self, section: Section) -> list[str]:
        return [self.body[start:end].strip() for start, end in section.paragraphs]

    @property
    def opening(self) -> str:
        """The text before the first `## `."""
        end = next((section.start for section in self.sections if section.level == 2), len(self.body))
        return self._between(0, end)

    @property
    def content(self) -> str:
        """The body without a heading that only repeats the title."""
        first = next((section for section in self.sections if section.level or self.text_of(section)), None)
        repeats = first and first.level and first.heading.lower() == self.title.lower()
        return self._between(first.text_start if first and repeats else 0, len(self.body))

    @property
    def first_paragraph(self) -> str:
        texts = (text for section in self.sections for text in self.paragraphs_of(section))
        found = next((text for text in texts if not text.startswith(("<!--", "![", "[![", "---"))), "")
        # A line that introduces a list or an example says nothing without it.
        return f"{found}\n{next(texts, '')}".strip() if found.endswith(":") else found

    def _between(self, start: int, end: int) -> str:
        """A stretch of the body, without the empty lines that another markup's tags and directives have left."""
        text = self.body[start:end].strip()
        return re.sub("\n{3,}", "\n\n", text) if markup_of(self.path) else text


def parse_note(path: str, text: str) -> Note:
    """Parse a note from its file's text. Faulty frontmatter is read as far as possible, and reported in `problem`."""
    from hippo.notes import frontmatter  # imported late, as a hook with a warm cache never needs it

    body_start = frontmatter.split(text)[1]
    body = without_anchors(as_markdown(path, text[body_start:]))
    note = Note(
        path, title="", body=body, outline=json.dumps(sections(body)), first_line=text.count("\n", 0, body_start) + 1
    )
    keys, note.problem = frontmatter.parse(text)
    heading = next((section.heading for section in note.sections if section.level == 1), "")
    title = _text(keys, "title") or heading
    if is_skill(path):
        title = _text(keys, "name") or os.path.basename(os.path.dirname(path)) or title
    note.title = " ".join((title or os.path.splitext(os.path.basename(path))[0]).split())
    note.id = _text(keys, "id")
    note.repo = _text(keys, "repo")
    note.review_after = _text(keys, "review_after")
    note.status = _status(keys, note.body)
    note.teams = _list(keys, "teams")
    note.sources = _list(keys, "sources")
    note.aliases = _list(keys, "aliases") + _list(keys, "alias")
    note.tags = _list(keys, "tags") + _list(keys, "description") + _list(keys, "when_to_use") + note.aliases
    globs = [glob for key in _SCOPE_KEYS for item in _list(keys, key) for glob in split_globs(item)]
    if any(_text(keys, key).lower() in ("true", "yes") for key in ("alwaysapply", "always_apply")):
        globs.append("**")  # Cursor's way to say it
    globs = list(dict.fromkeys(effective_globs(path, globs)))
    note.scope = within_limits(globs)
    if len(note.scope) < len(globs):
        note.problem = "its scope has too many globs, or too long a one, and only some count; shorten it"
    _read_guard(keys, note)
    if re.fullmatch(r"[-+]?[0-9]{1,15}([.,][0-9]+)?", score := _text(keys, "score")):
        note.score = float(score.replace(",", "."))
    return note


def _read_guard(keys: dict[str, Any], note: Note) -> None:
    """Set a note's globs of commands. If one is faulty, the rule is served as if nothing could stop a command."""
    from hippo.notes.command_globs import GUARD_KEYS, fault_of, globs_in, key_meant

    values = {key: _list(keys, key) if isinstance(keys[key], list) else [_text(keys, key)] for key in keys}
    # Pages of documentation have keys such as `commands` too, but they are long, and give no glob.
    likely = (key for key in values if any(values[key]) and key not in GUARD_KEYS)
    missed = {key_meant(key): key for key in likely if len(note.body) < _RULE_CHARS or "*" in "".join(values[key])}
    if not (any(values.get("command", ())) or "command" in missed):
        return
    faults = [f"key `{key}` is not read; call it `{meant}`" for meant, key in missed.items() if meant]
    for key in GUARD_KEYS:
        globs = [glob for value in values.get(key, ()) for glob in globs_in(value)]
        if len(kept := within_limits(globs)) < len(globs):
            faults.append(f"{key} has too many globs, or too long a one, and only some count; shorten it")
        checked = {glob: fault_of(key, glob) for glob in kept}
        faults += filter(None, checked.values())
        setattr(note, key, [glob for glob, fault in checked.items() if not fault])
    note.problem = f"its {faults[0]}" if faults else note.problem
    note.only_guards = bool(note.command) and not (note.scope or faults)
    note.scope = note.scope or ["**"]


def _status(keys: dict[str, Any], body: str) -> str:
    if _text(keys, "kind").lower() == "decision" and _text(keys, "adopted").lower() in ("false", "no", "off"):
        return "not adopted"
    status = " ".join(_list(keys, "status")).lower().replace("superceded", "superseded")
    if _list(keys, "superseded_by") or (not status and re.search(_SUPERSEDED, body[:_STATUS_WITHIN])):
        return "superseded"
    first_word = re.search("[a-z]+", status)
    return first_word[0] if first_word and first_word[0] in (*NEVER_SERVED, "pending") else status


def _text(keys: dict[str, Any], key: str) -> str:
    value = keys.get(key)
    return well_formed(value).strip() if isinstance(value, str) and value not in ("null", "~") else ""


def _list(keys: dict[str, Any], key: str) -> list[str]:
    value = keys.get(key)
    if not isinstance(value, list):
        return split_globs(_text(keys, key))
    items = (item.get("path") if isinstance(item, dict) else item for item in value)
    return [well_formed(item).strip() for item in items if isinstance(item, str) and item.strip()]
