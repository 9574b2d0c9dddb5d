"""The reads, searches and listings that the proposing model asks for, and their answers.

A look is untrusted. Its paths are only compared with those that git tracks, and never reach git or the disk. Its
regular expression runs in RE2, which takes linear time.
"""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from os.path import commonprefix
from typing import Any

from hippo.dream.code import Code, Line, first_that_fit, is_source
from hippo.llm.prompts import count_tokens
from hippo.llm.replies import text_of
from hippo.text.digests import digest
from hippo.text.globs import pathspec
from hippo.text.words import counted

READ = "read"
GREP = "grep"
LIST = "list"
MAX_CHARS = 1000  # of a path or a pattern
MAX_HITS = 200
MAX_AFTER = 200
HITS_ASIDE = 3  # shown from tests and prose, where the source has hits too
_OUTLINE = re.compile(r" {0,4}(?:[a-z]+ ){0,3}(?:func|def|fn|fun|function|class|type|interface|struct|enum|trait) ")


@dataclass(frozen=True)
class Look:
    kind: str
    target: str  # a path, or for a search its pattern
    within: str = ""  # the pathspecs of a search, one a line
    lines: tuple[int, int] | None = None
    after: int | None = None  # lines to show after each hit

    def __str__(self) -> str:
        fields = {self.kind: self.target, "in": self.within or None, "lines": self.lines, "after": self.after}
        return json.dumps({key: value for key, value in fields.items() if value is not None}, ensure_ascii=False)


@dataclass
class Answer:
    """All that a look finds, before any of it is cut to fit a prompt."""

    lines: list[Line] = field(default_factory=list)  # the most useful first
    names: list[str] = field(default_factory=list)  # those in a folder
    remark: str = ""
    key: str = "none"  # a hash that changes when what is found does, but not when lines only move


def read_look(fields: object) -> Look | None:
    """The look in a JSON value, or None if it is none."""
    if not isinstance(fields, dict):
        return None
    kind = next((kind for kind in (GREP, READ, LIST) if isinstance(fields.get(kind), str)), None)
    if kind is None:
        return None
    target = text_of(fields, kind)[:MAX_CHARS]
    match kind, fields.get("lines"):
        case "grep", _:
            within = fields.get("in")
            specs = [text_of({"in": spec}, "in") for spec in (within if isinstance(within, list) else [within])]
            after = fields.get("after")
            after = min(max(after, 0), MAX_AFTER) if isinstance(after, int) else None
            return Look(GREP, target, "\n".join(specs).strip()[:MAX_CHARS], after=after)
        case "read", [int(first), int(last)]:
            first, last = sorted(min(max(number, 1), 10**9) for number in (first, last))
            return Look(READ, target, lines=(first, last))
    return Look(kind, target)


class Looker:
    """Answers looks from the tracked files. Searches pass over `notes`, which are no evidence for each other."""

    def __init__(self, code: Code, notes: Container[str]) -> None:
        self._code = code
        self._checkout = code.checkout
        self._notes = notes
        self._answers: dict[Look, Answer] = {}

    def answers(self, looks: Iterable[Look]) -> dict[Look, Answer]:
        wanted = list(dict.fromkeys(looks))
        new = [look for look in wanted if look not in self._answers]
        self._answers |= {look: self._open(look) for look in new if look.kind != GREP}
        if searches := [_Search(look, self._checkout.files) for look in new if look.kind == GREP]:
            self._search(searches)
            self._answers |= {search.look: self._found(search) for search in searches}
        return {look: self._answers[look] for look in wanted}

    def show(self, looks: Sequence[Look], tokens: float, shown: set[Line]) -> list[str]:
        """Add as much of each answer to `shown` as fits, and return a line on each look that needs one.

        The shortest answers go first, so that the longer ones share what those leave.
        """
        answers = self.answers(looks)
        remarks = {}
        by_size = sorted(answers.items(), key=lambda pair: len(pair[1].lines) + len(pair[1].names))
        for done, (look, answer) in enumerate(by_size):
            share = tokens / (len(answers) - done) - count_tokens(str(look))
            tokens -= self._code.take(answer.lines, share, shown)
            names = first_that_fit(answer.names, share)
            words = [answer.remark, " ".join(names)]
            if len(names) < len(answer.names):
                words.append(f'Cut, {len(answer.names) - len(names)} names short: list a pattern, as in "src/a*".')
            if missing := [line for line in answer.lines if line not in shown]:
                rest = f'read "lines" from {min(missing).number} on' if look.kind == READ else "narrow the search"
                words.append(f"Cut, {counted(len(missing), 'line')} short: {rest}.")
            if remark := " ".join(filter(None, words)):
                asked = self._code.redact(str(look))
                if missing and len(asked) > 60:  # its lines show what was sought
                    asked = f"{asked[:25]}…{asked[-35:]}"
                remarks[look] = f"{asked}: {self._code.redact(remark)}"
                tokens -= count_tokens(remarks[look])
        return [remarks[look] for look in answers if look in remarks]

    def _open(self, look: Look) -> Answer:
        """Read a file or list a folder, whichever the path is. A path with wildcards lists the files that it fits."""
        checkout = self._checkout
        path = posixpath.normpath(look.target.strip() or ".").strip("/")
        path = "" if path == "." else path
        if path not in checkout.files and path not in checkout.children:
            if "*" in path:
                return _listing(sorted(filter(pathspec(path, checkout.files), checkout.files)))
            alike = checkout.ending_in(path) or checkout.ending_in(posixpath.basename(path))
            others = f" There is {', '.join(alike[:5])}." if alike else ""
            return Answer(remark=f"No such file or folder is tracked.{others}")
        if path in checkout.children:
            return _listing(self._code.names_in(path))
        texts = self._code.lines(path)
        if not texts:
            return Answer(remark="It exists, but is empty, binary, too large, a link, or kept for secrets.", key="shut")
        lines = self._code.stretch(path, *(look.lines or (1, len(texts))))
        # hippo's own edit to a note must not look like a change in the code.
        key = "note" if path in self._notes else self._key(lines)
        if not look.lines:  # if it is cut, what is left still maps the file
            lines.sort(key=lambda line: not _OUTLINE.match(texts[line.number - 1]))
        return Answer(lines, remark="" if lines else f"It has only {counted(len(texts), 'line')}.", key=key)

    def _search(self, searches: list["_Search"]) -> None:
        """Collect the hits of some searches, in one pass over the files."""
        either = _compiled("|".join(f"(?:{search.pattern.pattern.decode()})" for search in searches)) or _compiled("")
        for path in sorted(self._checkout.files, key=lambda path: (not is_source(path), path)):
            if path in self._notes or not any(search.wants(path) for search in searches):
                continue
            data = (self._checkout.text(path) or "").encode(errors="replace")
            if not either.search(data):
                continue
            for search in searches:
                if search.wants(path) and search.pattern.search(data):
                    lines = enumerate(zip(data.split(b"\n"), self._code.lines(path), strict=False), 1)
                    hits = (Line(path, number) for number, (line, redacted) in lines if search.hits_in(line, redacted))
                    search.hits += islice(hits, MAX_HITS - len(search.hits))

    def _found(self, search: "_Search") -> Answer:
        look = search.look
        hits = search.hits
        remarks = [search.flaw]
        if not hits:
            has_files = any(search.covers(path) and path not in self._notes for path in self._checkout.files)
            remarks.append("No line matches." if has_files else 'No tracked file fits "in", the notes aside.')
        if len(hits) == MAX_HITS:
            remarks.append(f"Cut at {MAX_HITS} hits: narrow the search.")
        in_source = sum(is_source(hit.path) for hit in hits)
        if in_source and (aside := hits[in_source + HITS_ASIDE :]):
            hits = hits[: in_source + HITS_ASIDE]
            remarks.append(f'Cut, {len(aside)} hits short in tests and prose, such as {aside[0].path}: use "in".')
        counts = Counter[str]()
        ranks = {}
        for hit in hits:  # one hit of each file goes first, so that a cut answer still names them all
            ranks[hit] = (not is_source(hit.path), counts[hit.path])
            counts[hit.path] += 1
        hits = sorted(hits, key=ranks.__getitem__)
        after = look.after or 0
        following = (line for path, number in hits for line in self._code.stretch(path, number + 1, number + after))
        lines = list(dict.fromkeys([*hits, *following]))
        return Answer(lines, remark=" ".join(filter(None, remarks)), key=self._key([*lines, *search.hits]))

    def _key(self, lines: list[Line]) -> str:
        return digest(*(f"{line.path} {self._code.lines(line.path)[line.number - 1]}" for line in lines))


class _Search:
    """A search that is under way. A pattern that RE2 refuses is sought as plain text."""

    def __init__(self, look: Look, files: Container[str]) -> None:
        self.look = look
        self.covers = pathspec(look.within, files)
        self.hits: list[Line] = []
        self.pattern = _compiled(look.target)
        self.flaw = ""
        if not self.pattern:
            self.pattern = _compiled("".join(f"\\x{{{ord(character):x}}}" for character in look.target))
            self.flaw = "RE2 cannot read this pattern, so it was sought as plain text."

    def hits_in(self, line: bytes, redacted: str) -> bool:
        """Whether a line matches, clear of what redaction changed: otherwise searches could spell a secret out."""
        shown = redacted.encode(errors="replace")
        if shown == line:
            return bool(self.pattern.search(line))
        start = len(commonprefix([line, shown]))
        end = len(shown) - len(commonprefix([line[::-1], shown[::-1]]))
        return any(found.end() < start or found.start() > end for found in self.pattern.finditer(shown))

    def wants(self, path: str) -> bool:
        return len(self.hits) < MAX_HITS and self.covers(path)


def _compiled(pattern: str) -> Any:
    """An RE2 pattern for bytes, in which `^` and `$` match at each line. None if it is invalid or too large."""
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        return re2.compile(f"(?m){pattern}".encode(), options)
    except re2.error:
        return None


def _listing(names: list[str]) -> Answer:
    return Answer(names=names, remark="" if names else "No tracked file fits.", key=digest(*names))
