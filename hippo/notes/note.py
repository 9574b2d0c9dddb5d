"""One Markdown note: its frontmatter, title and sections."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from hippo.notes import frontmatter
from hippo.notes.scope import split_globs
from hippo.text.markdown import Section, sections

MAX_NOTE_BYTES = 2 << 20
NEVER_SERVED = ("candidate", "rejected", "disputed", "retired", "superseded")


@dataclass(eq=False)
class Note:
    path: str  # relative to the workspace, with forward slashes; absolute for a personal note
    title: str
    body: str
    sections: list[Section]  # kept, so that a note from the cache needs no Markdown parser
    id: str = ""
    scope: list[str] = field(default_factory=list)
    repo: str = ""
    status: str = ""
    teams: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    score: float = 0
    review_after: str = ""
    problem: str = ""  # what is wrong with its frontmatter
    terms: str = ""  # its keywords, each between bars, the frequent ones repeated
    digest: str = ""  # of all that its vectors depend on

    @property
    def servable(self) -> bool:
        return self.status not in (*NEVER_SERVED, "not adopted")

    @property
    def personal(self) -> bool:
        return self.path.startswith("/")

    def text_of(self, section: Section) -> str:
        return self.body[section.text_start : section.end].strip()

    def paragraphs_of(self, section: Section) -> list[str]:
        return [self.body[start:end].strip() for start, end in section.paragraphs]

    @property
    def opening(self) -> str:
        """The text before the first `## `."""
        end = next((section.start for section in self.sections if section.level == 2), len(self.body))
        return self.body[:end].strip()

    @property
    def content(self) -> str:
        """The body without a heading that only repeats the title."""
        first = next((section for section in self.sections if section.level or self.text_of(section)), None)
        repeats = first and first.level and first.heading.lower() == self.title.lower()
        return self.body[first.text_start if first and repeats else 0 :].strip()

    @property
    def first_paragraph(self) -> str:
        texts = (text for section in self.sections for text in self.paragraphs_of(section))
        found = next((text for text in texts if not text.startswith(("<!--", "![", "[![", "---"))), "")
        # A line that introduces a list or an example says nothing without it.
        return f"{found}\n{next(texts, '')}".strip() if found.endswith(":") else found


def parse_note(path: str, text: str) -> Note:
    head, body_start = frontmatter.split(text)
    note = Note(path, "", text[body_start:], sections(text[body_start:]))
    try:
        keys = frontmatter.parse(head) if head.strip() else {}
    except ValueError as error:
        note.problem = f"its frontmatter is not valid YAML: {error}"
        # Plain lines still count, so that a slip elsewhere does not bring a retired rule back.
        keys = {key.lower(): value.strip("\"'[] ") for key, value in re.findall(r"(?m)^(\w+):[ \t]*(.*)$", head[:9999])}
    heading = next((section.heading for section in note.sections if section.level == 1), "")
    note.title = " ".join((_text(keys, "title") or heading or os.path.splitext(os.path.basename(path))[0]).split())
    note.id, note.repo, note.review_after = _text(keys, "id"), _text(keys, "repo"), _text(keys, "review_after")
    note.scope = [glob for key in ("scope", "paths", "globs", "applyto") for glob in _list(keys, key)]
    if _text(keys, "alwaysapply").lower() == "true":  # Cursor's way to say `**`
        note.scope.append("**")
    note.status = _text(keys, "status").lower()
    if _text(keys, "kind").lower() == "decision" and _text(keys, "adopted").lower() in ("false", "no", "off"):
        note.status = "not adopted"
    note.teams, note.sources = _list(keys, "teams"), _list(keys, "sources")
    note.tags = _list(keys, "tags") + _list(keys, "description")
    if re.fullmatch(r"[-+]?[0-9]{1,15}([.,][0-9]+)?", score := _text(keys, "score")):
        note.score = float(score.replace(",", "."))
    return note


def _text(keys: dict[str, Any], key: str) -> str:
    value = keys.get(key)
    return value.strip() if isinstance(value, str) and value not in ("null", "~") else ""


def _list(keys: dict[str, Any], key: str) -> list[str]:
    value = keys.get(key)
    if not isinstance(value, list):
        return split_globs(_text(keys, key))
    items = (item.get("path") if isinstance(item, dict) else item for item in value)
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]
