"""Rules that guard a command: when one is broken, and when it stops the command. Hooks and replays both decide here.

A hook runs this before every shell command, so it imports little.
"""

import os
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from hippo.agents.failures import tells_of_failure
from hippo.agents.shell import Command, files_of, readings, walk
from hippo.agents.tools import Action

if TYPE_CHECKING:
    from hippo.notes.note import Note

_QUOTED_TEXT = "\0"  # stands for an argument of several words, and is in no glob
_TEXT_TOOLS = frozenset(("echo", "printf", "grep", "egrep", "rg", "ag"))


class Guard(NamedTuple):
    """A rule's globs, with their braces expanded."""

    name: str  # changes with what the rule says, and is the same for its copies
    command: Sequence[str]
    unless: Sequence[str]
    after: Sequence[str]
    scope: Sequence[str]  # empty if it is about every file

    @classmethod
    def of(cls, note: "Note") -> "Guard":
        from hippo.notes.command_globs import patterns_of
        from hippo.notes.scope import is_standing

        given = (note.command, note.unless, note.after)
        globs = [[each for glob in key for each in patterns_of(glob)] for key in given]
        is_general = is_standing(note.scope) and not any(glob.startswith("!") for glob in note.scope)
        scope = [] if is_general else note.scope
        name = zlib.crc32(ascii((note.wording or note.title, globs, scope)).encode())
        return cls(f"{name:08x}", globs[0], globs[1], globs[2], scope)

    @property
    def cues(self) -> list[str]:
        """A script that holds none of these texts neither breaks the rule nor meets it."""
        runs = (re.split(r'\[.*\]|[\s*?"/]', glob) for glob in (*self.command, *self.after))
        return [max(plain, key=len) for plain in runs]


class Check(NamedTuple):
    """What a rule makes of a shell call with a command that it guards."""

    guard: Guard
    command: Command
    is_broken: bool
    stops: bool


class Watch:
    """One conversation under some guards. All that it remembers is in `marks`.

    A subagent (`who`) is stopped on its own account, as it never saw another's stop. Edits and `after` commands count
    for all of them, as they share the files. `name_of` gives a file's path in the checkout, or an absolute one outside.
    """

    def __init__(self, guards: Sequence[Guard], name_of: Callable[[str], str], marks: Iterable[str] = ()) -> None:
        self._guards = guards
        self._name_of = name_of
        self.marks = set(marks)

    def before(self, action: Action, who: str = "") -> list[Check]:
        """Check a shell call that is about to run. The rules that stop it are marked as having done so."""
        steps = _steps(action)
        checks = []
        for guard in self._guards:
            guarded = _guarded(guard, steps)
            if not guarded:
                continue
            # The call that follows a stop always passes, even if another agent has edited a file meanwhile.
            retry = f"{guard.name} retry {who}"
            stopped = f"{guard.name} stopped {who}"
            breaking = self._breaking(guard, guarded, steps)
            stops = bool(breaking) and self.marks.isdisjoint((retry, stopped))
            self.marks = self.marks | {retry, stopped} if stops else self.marks - {retry}
            checks.append(Check(guard, breaking or guarded[0].command, bool(breaking), stops))
        return checks

    def heeds(self, action: Action) -> bool:
        """Whether it matters how a call ended."""
        globs = [glob for guard in self._guards for glob in guard.after]
        return bool(action.edited) or any(step.matches(globs) for step in _steps(action))

    def after(self, action: Action, who: str = "", *, succeeded: bool, output: str = "") -> None:
        """Take note of a call's edits, and of the `after` commands that it ran."""
        steps = _steps(action)
        for guard in self._guards:
            for step in steps if guard.after or guard.scope else ():
                if self._is_about(guard, step.edited):
                    self._arm(guard)
                    if not _guarded(guard, steps):  # or this may be the stopped call, which some agents report as run
                        self.marks.discard(f"{guard.name} retry {who}")
                if succeeded and step.matches(guard.after) and _went_well(step.command, output):
                    self.marks.add(f"{guard.name} met")

    def _arm(self, guard: Guard) -> None:
        if guard.scope:
            self.marks.add(f"{guard.name} edited")
        if guard.after:
            self.marks.discard(f"{guard.name} met")
            self.marks = {mark for mark in self.marks if not mark.startswith(f"{guard.name} stopped ")}

    def _breaking(self, guard: Guard, guarded: list["_Step"], steps: list["_Step"]) -> Command | None:
        """The first of the guarded commands that the rule applies to, and that no `after` command has cleared."""
        is_met = f"{guard.name} met" in self.marks
        applies = not guard.scope or f"{guard.name} edited" in self.marks
        clearing = 0  # the call's own `after` commands since its last edit, as in `Command.given`
        for step in steps:
            is_open = step in guarded and not (is_met or step.command.given & clearing)
            if is_open and (applies or self._is_about(guard, [os.path.join(step.folder, "?")])):
                return step.command
            if self._is_about(guard, step.edited):
                is_met, applies, clearing = False, True, 0
            if step.matches(guard.after):
                clearing |= step.bit
        return None

    def _is_about(self, guard: Guard, files: Iterable[str]) -> bool:
        """Whether one of these files lies in the checkout, and in the rule's scope."""
        names = [name for name in map(self._name_of, files) if not (os.path.isabs(name) or name.startswith(".git/"))]
        if not (names and guard.scope):
            return bool(names)
        from hippo.notes.scope import specificity

        return any(specificity(guard.scope, name) is not None for name in names)


class _Step:
    """One simple command of a call."""

    def __init__(self, command: Command, folder: str, edited: Sequence[str], bit: int) -> None:
        self.command = command
        self.folder = folder
        self.edited = edited
        self.bit = bit  # its own in `Command.given`
        self._readings: list[list[str]] = []

    def matches(self, globs: Sequence[str], *, to_stop: bool = False) -> bool:
        """Whether a glob matches the command. One that only asks for help does nothing, and so matches none."""
        words = self.command.words
        if "--help" in words or (words[0] == "git" and words[2:] == ["-h"]):
            return False
        if globs and not self._readings and words != [""]:
            self._readings = [*readings(words), [*self.command.assigned, *words]]
        for glob in globs:
            glob = glob.removeprefix("./")
            start = glob[:1] if glob[:1].isalnum() else ""  # spares most globs their compiling
            lines = (_line(words, glob, to_stop) for words in self._readings)
            if any(line.startswith(start) and fnmatchcase(line, glob) for line in lines):
                return True
        return False


def _line(words: list[str], glob: str, to_stop: bool) -> str:
    """A command as a glob sees it. What a message or a search only mentions is hidden.

    Quoted text shows to a glob with a quotation mark, and to a `command` that names its program and seeks no option.
    """
    names_program = not glob.startswith(("*", "?"))
    seeks_option = glob.rstrip("* ").rpartition("*")[2].lstrip().startswith("-")
    is_mention = to_stop and not names_program and not _TEXT_TOOLS.isdisjoint(words[:2])

    def shown(word: str) -> str:
        if len(word.split(None, 1)) < 2:
            return _QUOTED_TEXT if is_mention and word.startswith("-") else word
        text = " ".join(word.replace("'", '"').split())
        if '"' in glob:
            return f'"{text}"'
        return text if to_stop and names_program and not seeks_option else _QUOTED_TEXT

    return " ".join(map(shown, words)).removeprefix("./")


def _steps(action: Action) -> list[_Step]:
    """A call's commands. Edits that none of them names, as those of a patch or an editing tool, come first."""
    steps = []
    for at, (command, folder) in enumerate(walk(action.command, action.folder)):
        written = [file for file, writes in files_of(command, folder) if writes] if action.edited else []
        steps.append(_Step(command, folder, [file for file in written if file in action.edited], 1 << at))
    others = set(action.edited).difference(*(step.edited for step in steps))
    return [_Step(Command([""], [], piped=False), action.folder, sorted(others), 0), *steps]


def _guarded(guard: Guard, steps: list[_Step]) -> list[_Step]:
    return [step for step in steps if step.matches(guard.command, to_stop=True) and not step.matches(guard.unless)]


def _went_well(command: Command, output: str) -> bool:
    """Whether a command of a script that succeeded did so too. In `lint | tail`, only the output can tell."""
    return command.decides or not (command.is_optional or tells_of_failure(output))
