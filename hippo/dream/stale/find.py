"""Deciding which of the notes' names are stale. A name that the history had is sure; one that it never had is not."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from hippo.dream.checkout.past import Commit, Move, Past, Removal, chief, successor
from hippo.dream.checkout.source import defines_tasks, is_test
from hippo.dream.checkout.tracked import Checkout, Use
from hippo.dream.editing.note_files import NoteFile
from hippo.dream.stale.mentions import (
    FENCE,
    FLAG,
    PATH,
    PROSE,
    SPAN,
    TASK,
    WORD,
    Mention,
    is_shaped,
    line_numbers,
    mentions_of,
)
from hippo.text.markdown import Span
from hippo.text.words import spell_out

# Their flags and subcommands are not the project's, even if one of its scripts once used them.
_OTHER_PROGRAMS = re.compile(
    r"[\s$]*(?:sudo )?(?:git|gh|npm|npx|pnpm|yarn|bun|node|deno|pip3?|uv|poetry|pytest|ruff|cargo|go|docker"
    r"|kubectl|helm|curl|wget|brew|apt|apt-get|grep|rg|find|ls|rm|cp|tar|ssh|psql|aws|gcloud|terraform|mvn|gradle) "
)
_FOLDER = re.compile(r"`([\w./-]+/)`")
_TYPE = re.compile(r"\b(?:type|class|struct|interface|enum|trait) $")


@dataclass(frozen=True)
class Finding:
    why: str
    commit: Commit | None = None
    new_name: str = ""
    removal: Removal | None = None


@dataclass(frozen=True)
class StaleName:
    note: str
    line: int
    text: str
    mention: Mention
    finding: Finding

    def summary(self) -> dict[str, Any]:
        finding = self.finding
        return {
            "note": self.note,
            "line": self.line,
            "text": self.text,
            "name": self.mention.name,
            "why": finding.why,
            "commit": (finding.commit and finding.commit.hash) or None,
            "new_name": finding.new_name or None,
        }


class Names:
    """The notes' names, with their uses in today's code and their removals in its history."""

    def __init__(self, checkout: Checkout, notes: Iterable[NoteFile], *, all_removals: bool = False) -> None:
        """With `all_removals`, history is searched for names that the code still has, too, which takes longer."""
        self._all_removals = all_removals
        self.checkout = checkout
        self.past = Past(checkout)
        self.notes = list(notes)
        self.mentions = {note.path: mentions_of(note) for note in self.notes}
        self._all = [mention for listed in self.mentions.values() for mention in listed]
        self.runners = cache(self._find_runners)
        self._uses = checkout.uses({form for mention in self._all for form in _spellings(mention)})

    def uses(self, name: str) -> list[Use]:
        return self._uses.get(name, [])

    def live_uses(self, name: str) -> list[Use]:
        return [use for use in self.uses(name) if not use.comment]

    @cached_property
    def removals(self) -> dict[str, list[Removal]]:
        """A plain word that the code still has is left out, as every commit would count."""
        forms = {(form, mention.kind) for mention in self._all for form in _spellings(mention)}
        wanted = [
            form
            for form, kind in forms
            if kind == TASK or not self.live_uses(form) or (self._all_removals and is_shaped(form))
        ]
        return self.past.removals(wanted) if wanted else {}

    @cached_property
    def stale(self) -> list[StaleName]:
        """By note and line, one for each name in a line."""
        found: dict[tuple[str, int, str], StaleName] = {}
        for note in self.notes:
            mentions = [mention for mention in self.mentions[note.path] if not mention.past]
            lines = line_numbers(note.text, [mention.start for mention in mentions])
            for mention, line in zip(mentions, lines, strict=True):
                if finding := self._judge(note, mention):
                    text = " ".join(note.text[slice(*mention.claim)].split())
                    found.setdefault(
                        (note.path, line, mention.name), StaleName(note.path, line, text, mention, finding)
                    )
        return [found[key] for key in sorted(found)]

    def _judge(self, note: NoteFile, mention: Mention) -> Finding | None:
        if mention.kind == PATH:
            return self._judge_path(note, mention)
        if mention.kind == TASK:
            return self._judge_task(mention)
        if any(map(self.live_uses, _spellings(mention))) or mention.name in self._stems:
            return None
        if _OTHER_PROGRAMS.match(mention.phrase) and (mention.kind == FLAG or not is_shaped(mention.name)):
            return None
        return self._removed(mention) or self._never_there(note, mention)

    @cached_property
    def _stems(self) -> set[str]:
        return {part.partition(".")[0] for path in self.checkout.files for part in path.split("/")}

    def _removed(self, mention: Mention) -> Finding | None:
        for form in _spellings(mention):
            removals = self.removals.get(form, [])
            defined = any(removal.defined for removal in removals)
            in_product = any(not is_test(hunk.path) for removal in removals for hunk in removal.hunks)
            # `os.getcwd` is not stale because the project has stopped calling it.
            foreign = mention.kind == WORD and mention.owner and not self._is_own(mention.owner) and not defined
            if (in_product or (defined and is_shaped(form) and not mention.example)) and not foreign:
                return self._gone(form, removals)
        return None

    def _gone(self, name: str, removals: list[Removal]) -> Finding:
        removal = chief(removals)
        new = successor(name.strip("\"'"), removal)
        if not (new and any(new in text for text in self.checkout.code.values())):
            return Finding(f"removed from {removal.hunks[0].path} in {removal.commit}", removal.commit, "", removal)
        if name[0] in "\"'":  # a flag, as some libraries declare it
            new = f"--{new}"
        return Finding(f"renamed to {new} in {removal.commit}", removal.commit, new, removal)

    def _is_own(self, owner: str) -> bool:
        first = re.split(r"\W", owner)[0]
        return first in self._stems or any(use.definition for use in self.uses(first))

    def _never_there(self, note: NoteFile, mention: Mention) -> Finding | None:
        """Only where the note shows that it means this project: by a file that it names, or by real types beside it."""
        name = mention.name
        if mention.example or mention.owner or self.uses(name) or not is_shaped(name):
            return None
        if _is_declared(mention) and len(self._declared[note.path, mention.heading]) >= 2:
            return Finding("the code declares the names around it, but not this one")
        file = self._files_named.get((note.path, mention.claim))
        if file and mention.setting == SPAN and mention.phrase.partition("(")[0] == name:
            return Finding(f"it is not in {file}, nor anywhere else in the code")
        return None

    @cached_property
    def _declared(self) -> dict[tuple[str, str], set[str]]:
        """By note and heading, the names that the code declares."""
        declared = defaultdict(set)
        for path, mentions in self.mentions.items():
            for mention in mentions:
                if is_shaped(mention.name) and any(use.definition for use in self.uses(mention.name)):
                    declared[path, mention.heading].add(mention.name)
        return declared

    @cached_property
    def _files_named(self) -> dict[tuple[str, Span], str]:
        """By note and claim, a file of code that the claim names."""
        return {
            (path, mention.claim): mention.name
            for path, mentions in self.mentions.items()
            for mention in mentions
            if mention.kind == PATH and self.checkout.code.keys() & self.checkout.ending_in(mention.name)
        }

    def _find_runners(self, command: str) -> set[str]:
        return {path for path in self.checkout.files if defines_tasks(path, command)}

    def _judge_task(self, mention: Mention) -> Finding | None:
        name, command = mention.name, mention.owner
        runners = self.runners(command)
        as_file = any(f"/{name.replace(':', '/')}." in f"/{path}." for path in runners)
        if as_file or any(use.path in runners for use in self.live_uses(name)):
            return None
        removals = [
            removal
            for removal in self.removals.get(name, [])
            if any(defines_tasks(hunk.path, command) for hunk in removal.hunks)
        ]
        if removals:
            return self._gone(name, removals)
        if runners and not mention.example and not self.uses(name):
            return Finding(f"{min(sorted(runners), key=len)} has no such task")
        return None

    def _judge_path(self, note: NoteFile, mention: Mention) -> Finding | None:
        path = mention.path
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(note.path), path))
        places = (path, beside)
        if finding := self._left_its_folder(mention):
            return finding
        if any(self.checkout.ending_in(place) or os.path.lexists(self.checkout.root / place) for place in places):
            return None
        if move := self.past.move_of(beside) or self.past.move_of(path):
            if self.checkout.ignored([move.old, f"{move.old}/"]) or ("/" not in path and self.live_uses(path)):
                return None
            return _moved(move)
        if any(map(self.live_uses, _spellings(mention))):  # a file that the program itself reads or writes
            return None
        # A branch, a route, a package or a file made at run time is known by its text in the code.
        if finding := self._removed(mention):
            return None if self._is_nested_key(path) else finding
        return None if mention.example or mention.setting == PROSE else self._misnamed(path)

    def _left_its_folder(self, mention: Mention) -> Finding | None:
        """A file that is listed under a heading which names a folder. Other folders may still have one of that name."""
        folder = _FOLDER.search(mention.heading)
        if not folder or "/" in mention.path or self.checkout.ending_in(folder[1] + mention.path):
            return None
        move = self.past.move_of(folder[1] + mention.path)
        return _moved(move) if move else None

    def _is_nested_key(self, path: str) -> bool:
        """Code need not spell out a key such as `cache.disk.size`, so its last word is enough to keep it."""
        last = path.rpartition(".")[2]
        is_file = "/" in path or any(file.endswith(f".{last}") for file in self.checkout.files)
        return not is_file and last in self.checkout.uses([last])

    def _misnamed(self, path: str) -> Finding | None:
        """A path that never was, though its folder is there."""
        from rapidfuzz import fuzz, process

        folder, name = posixpath.split(path)
        folders = self.checkout.ending_in(folder) if folder else [""]
        siblings = sorted(child.rstrip("/") for known in folders for child in self.checkout.children.get(known, ()))
        near = process.extractOne(name, siblings, scorer=fuzz.ratio, processor=str.lower, score_cutoff=92)
        places = [posixpath.join(known, name + end) for known in folders for end in ("", "/")]
        is_placeholder = name.partition(".")[0].isupper()
        if not (near or ("/" in folder and siblings and not is_placeholder)) or self.checkout.ignored(places):
            return None
        if near:
            return Finding(f"there is no such file, but there is {posixpath.join(folder, near[0])}")
        return Finding(f"{folders[0]}/ has no {name}")


def _moved(move: Move) -> Finding:
    if move.new:
        return Finding(f"moved to {move.new} in {move.commit}", move.commit, move.new)
    return Finding(f"deleted in {move.commit}", move.commit)


def _is_declared(mention: Mention) -> bool:
    return mention.setting == FENCE and _TYPE.search(mention.phrase.partition(mention.name)[0]) is not None


def _spellings(mention: Mention) -> list[str]:
    """The ways in which code may write the name, the note's own first."""
    name = mention.name
    if mention.kind == FLAG:
        words = spell_out(name).split()
        camel = words[0] + "".join(word.title() for word in words[1:])
        return [name, f'"{name[2:]}"', f"'{name[2:]}'", *(["_".join(words), camel] if len(words) > 1 else [])]
    if mention.kind == PATH:
        last = posixpath.basename(name.rstrip("/"))
        return [name.removeprefix("./").rstrip("/"), *([last] if is_shaped(last) else [])]
    return [name]
