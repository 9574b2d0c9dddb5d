"""Deciding which of the notes' names are stale. A name that the history had is sure; one that it never had is not."""

import os
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from hippo.checkout.past import Commit, Move, Past, Removal, chief, successor
from hippo.checkout.source import defines_tasks, in_comment, is_deprecated, is_test, is_turned_away, line_around
from hippo.checkout.tracked import Checkout, Use
from hippo.notes.note_files import NoteFile
from hippo.stale.guesses import Guesses
from hippo.stale.mentions import (
    FENCE,
    FLAG,
    LABEL,
    PATH,
    PROSE,
    TASK,
    WORD,
    Mention,
    is_shaped,
    line_numbers,
    mentions_of,
)
from hippo.text.words import spell_out

# Their flags and subcommands are not the project's, even if one of its scripts once used them.
_OTHER_PROGRAMS = re.compile(
    r"[\s$]*(?:sudo )?(?:git|gh|npm|npx|pnpm|yarn|bun|node|deno|pip3?|uv|poetry|pytest|ruff|cargo|go|docker"
    r"|kubectl|helm|curl|wget|brew|apt|apt-get|grep|rg|find|ls|rm|cp|tar|ssh|psql|aws|gcloud|terraform|mvn|gradle) "
)
_ONLY_TASKS = ("npm run", "pnpm run", "mise run", "deno task")
_PACKAGE = "package.json"
_FOLDER = re.compile(r"`([\w./-]+/)`")
_OLD_ON_PURPOSE = re.compile(r"(?i)legacy|compat|alias|\bold")


@dataclass(frozen=True)
class Staleness:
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
    finding: Staleness

    @property
    def name(self) -> str:
        return self.mention.name

    @property
    def why(self) -> str:
        return self.finding.why

    @property
    def new_name(self) -> str:
        return self.finding.new_name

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
        self._guesses = {path: Guesses(checkout, self._uses, listed) for path, listed in self.mentions.items()}

    def uses(self, name: str) -> list[Use]:
        return self._uses.get(name, [])

    def live_uses(self, name: str) -> list[Use]:
        return [use for use in self.uses(name) if not use.comment]

    def spelt_uses(self, mention: Mention) -> list[Use]:
        """In any of the ways in which code may write the name."""
        return [use for form in _spellings(mention) for use in self.live_uses(form)]

    def has(self, mention: Mention) -> bool:
        return mention.name in self._stems or bool(self.spelt_uses(mention))

    @cached_property
    def removals(self) -> dict[str, list[Removal]]:
        """A plain word that the code still has is left out, as every commit would count."""
        forms = {(form, mention.kind) for mention in self._all for form in _spellings(mention)}
        wanted = [
            form
            for form, kind in forms
            if kind == TASK
            or not self.live_uses(form)
            or (is_shaped(form) and (self._all_removals or self._only_left_over(form)))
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

    def _judge(self, note: NoteFile, mention: Mention) -> Staleness | None:
        if mention.kind == PATH:
            return self._judge_path(note, mention)
        if mention.kind == TASK:
            return self._judge_task(note, mention)
        if mention.kind == LABEL:
            finding = None if self.spelt_uses(mention) or f"# {mention.name}\n" in note.text else self._removed(mention)
            return finding if finding and not self._in_any_case(mention.name) else None
        if mention.name in self._stems:
            return None
        if self.spelt_uses(mention):
            return self._lingering(note, mention)
        command = _OTHER_PROGRAMS.match(mention.phrase)
        if command and (mention.kind == FLAG or not is_shaped(mention.name) or mention.name in command[0]):
            return None
        return self._removed(mention) or _guessed(self._guesses[note.path].word(mention))

    def _lingering(self, note: NoteFile, mention: Mention) -> Staleness | None:
        """A name that only tests still use, or that the code keeps only to refuse it, or as deprecated."""
        name = mention.name
        if mention.kind != WORD or not is_shaped(name) or _OLD_ON_PURPOSE.search(note.text[slice(*mention.claim)]):
            return None
        if self._only_left_over(name):
            removals = self.removals.get(name, [])
            declared = [removal for removal in removals if removal.defined and not is_test(removal.hunks[0].path)]
            return self._gone(name, declared) if declared else None
        definitions = [use for use in self.uses(name) if use.definition and not is_test(use.path)]
        marks = [is_deprecated(self.checkout.code[use.path], use.start) for use in definitions]
        if marks and all(marks):
            return Staleness(f"{definitions[0].path} keeps it only as deprecated")
        return None

    def _in_any_case(self, words: str) -> bool:
        """On whatever lines, outside comments."""
        pattern = re.compile(r"\s+".join(words.split()), re.IGNORECASE)
        places = ((text, found.start()) for text in self.checkout.code.values() for found in pattern.finditer(text))
        return any(not in_comment(line_around(text, at, at)[0]) for text, at in places)

    def _only_left_over(self, name: str) -> bool:
        code, uses = self.checkout.code, self.live_uses(name)
        return all(
            not use.definition if is_test(use.path) else is_turned_away(code[use.path], use.start) for use in uses
        )

    @cached_property
    def _stems(self) -> set[str]:
        return {part.partition(".")[0] for path in self.checkout.files for part in path.split("/")}

    def _removed(self, mention: Mention) -> Staleness | None:
        for form in _spellings(mention):
            removals = self.removals.get(form, [])
            defined = any(removal.defined for removal in removals)
            in_product = any(not is_test(hunk.path) for removal in removals for hunk in removal.hunks)
            # `os.getcwd` is not stale because the project has stopped calling it.
            foreign = mention.kind == WORD and mention.owner and not self._is_own(mention.owner) and not defined
            if (in_product or (defined and is_shaped(form) and not mention.example)) and not foreign:
                return self._gone(form, removals)
        return None

    def _gone(self, name: str, removals: list[Removal]) -> Staleness:
        removal = chief(removals)
        new = successor(name.strip("\"'"), removal)
        if not (new and any(new in text for text in self.checkout.code.values())):
            return Staleness(f"removed from {removal.hunks[0].path} in {removal.commit}", removal.commit, "", removal)
        if name[0] in "\"'":  # a flag, as some libraries declare it
            new = f"--{new}"
        return Staleness(f"renamed to {new} in {removal.commit}", removal.commit, new, removal)

    def _is_own(self, owner: str) -> bool:
        first = re.split(r"\W", owner)[0]
        return first in self._stems or any(use.definition for use in self.uses(first))

    def _find_runners(self, command: str) -> set[str]:
        return {path for path in self.checkout.files if defines_tasks(path, command)}

    def _judge_task(self, note: NoteFile, mention: Mention) -> Staleness | None:
        name, command = mention.name, mention.owner
        runners = self.runners(command)
        as_file = any(f"/{name.replace(':', '/')}." in f"/{path}." for path in runners)
        if as_file:
            return None
        if uses := [use for use in self.live_uses(name) if use.path in runners]:
            holders = {use.path for use in uses if use.definition}
            return _in_another_package(note, mention, holders) if _PACKAGE in runners else None
        removals = [
            removal
            for removal in self.removals.get(name, [])
            if any(defines_tasks(hunk.path, command) for hunk in removal.hunks)
        ]
        if removals:
            return self._gone(name, removals)
        # `make sure` may be English, and `bun run tsc` may start a program, so there any use of the word excuses it.
        is_surely_task = command in _ONLY_TASKS or ":" in name
        if runners and not mention.example and (is_surely_task or not self.uses(name)):
            return Staleness(f"{min(sorted(runners), key=len)} has no such task")
        return None

    def _judge_path(self, note: NoteFile, mention: Mention) -> Staleness | None:
        path = mention.path
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(note.path), path))
        places = (path, beside)
        if finding := self._left_its_folder(mention):
            return finding
        if any(self.checkout.ending_in(place) or os.path.lexists(self.checkout.root / place) for place in places):
            return None
        if move := self.past.move_of(beside) or self.past.move_of(path):
            is_kept = self.checkout.ignored([move.old, f"{move.old}/"]) or self._is_programs_own(path)
            return None if is_kept else _moved(move)
        guesses, may_guess = self._guesses[note.path], not mention.example and mention.setting != PROSE
        if self.spelt_uses(mention):  # a file that the program itself reads or writes
            return _guessed(guesses.elsewhere(path)) if may_guess and not self.live_uses(path) else None
        # A branch, a route, a package or a file made at run time is known by its text in the code.
        if finding := self._removed(mention):
            return None if self._is_nested_key(path) or self._is_put_together(path) else finding
        return _guessed(guesses.elsewhere(path) or guesses.path(path)) if may_guess else None

    def _left_its_folder(self, mention: Mention) -> Staleness | None:
        """A file that is listed under a heading which names a folder. Other folders may still have one of that name."""
        folder = _FOLDER.search(mention.heading)
        if not folder or "/" in mention.path or self.checkout.ending_in(folder[1] + mention.path):
            return None
        move = self.past.move_of(folder[1] + mention.path)
        return _moved(move) if move else None

    def _is_programs_own(self, path: str) -> bool:
        """A file that the program reads or writes, by its bare name or in a hidden folder that the code names."""
        first, *rest = path.split("/")
        if not rest:
            return bool(self.live_uses(path))
        quoted = {f'"{first}"', f'"{rest[-1]}"'} if first.startswith(".") else set()
        uses = self.checkout.uses(quoted) if quoted else {}
        return bool(quoted) and all(any(not is_test(use.path) for use in uses.get(name, ())) for name in quoted)

    def _is_put_together(self, path: str) -> bool:
        """Whether the code builds the path from its parts, as in `join(root, "cache", "pages")`."""
        parts = re.compile(r"""["']\s*[,/]\s*["']""".join(map(re.escape, path.split("/"))))
        return "/" in path and any(parts.search(text) for file, text in self.checkout.code.items() if not is_test(file))

    def _is_nested_key(self, path: str) -> bool:
        """Code need not spell out a key such as `cache.disk.size`, so its last word is enough to keep it."""
        last = path.rpartition(".")[2]
        is_file = "/" in path or any(file.endswith(f".{last}") for file in self.checkout.files)
        return not is_file and last in self.checkout.uses([last])


def _guessed(why: str) -> Staleness | None:
    return Staleness(why) if why else None


def _in_another_package(note: NoteFile, mention: Mention, holders: set[str]) -> Staleness | None:
    """A command to copy, whose script is defined only in folders that the note neither lies in nor has named."""
    folders, so_far = set(map(posixpath.dirname, holders)), note.text[: mention.claim[1]]
    is_reached = any(note.path.startswith(folder) or posixpath.basename(folder) in so_far for folder in folders)
    if mention.setting != FENCE or not holders or is_reached:
        return None
    return Staleness(f"{_PACKAGE} has no such task, though {min(holders)} has")


def _moved(move: Move) -> Staleness:
    if move.new:
        return Staleness(f"moved to {move.new} in {move.commit}", move.commit, move.new)
    return Staleness(f"deleted in {move.commit}", move.commit)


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
