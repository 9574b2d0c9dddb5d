"""Reading what followed a failure, for a way past it that would work again: another command, or a step before it."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from hippo.agents.failures import hides_exit_code
from hippo.agents.shell import simple_commands
from hippo.history.work import steps
from hippo.history.work.calls import COSMETIC, Call, Step
from hippo.history.work.errors import Error
from hippo.history.work.harm import is_harmful
from hippo.text.digests import digest

MAX_LATER = 12  # commands and edits after a failure, among which its retry must be
MAX_BEFORE = 3  # with more calls that set things up, there is no telling which of them helped
MAX_CULPRITS = 10  # a longer script is not run again as it was
_VARIABLES = re.compile(r"""(?m)(?:^|[;&(]|\bexport|\benv) *((?:[A-Z_][A-Z0-9_]*=(?:"[^"]*"|'[^']*'|\S*) *)+)""")


class Attempt:
    """A shell call, as far as it matters to whether it fails."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.error = Error(
            call.result.text if call.result else "", is_certain=bool(call.result and call.result.is_error)
        )

    @cached_property
    def steps(self) -> list[Step]:
        """Its commands with their launchers, and without the options that only shape their output."""
        commands = (command.words for command in simple_commands(self.call.command) if command.words[0])
        return [
            (program, "--version")
            if rest == ["-v"] and not steps.purpose((program,))
            else (program, *(item for word in rest if not COSMETIC.fullmatch(word) for item in _items(word)))
            for program, *rest in commands
        ]

    @cached_property
    def culprits(self) -> list[Step]:
        """The commands that may have failed: those that the error names most, else those that do some work."""
        if any(map(self.error.rejects, self.moves)):
            return []  # the shell was not where the agent thought, which is another place each time
        named = {
            step: (sum(map(self.error.names, step[:20])), not steps.looks(step))
            for step in self.steps
            if step[0] not in ("cd", "echo")
        }
        best = max(named.values(), default=None)
        culprits = [step for step, rank in named.items() if rank == best]
        return culprits if len(culprits) <= MAX_CULPRITS else []

    @cached_property
    def variables(self) -> set[str]:
        return {word for found in _VARIABLES.findall(self.call.command) for word in found.split() if "=" in word}

    @cached_property
    def moves(self) -> list[str]:
        return [step[-1] for step in self.steps if step[0] == "cd"]

    @property
    def folder(self) -> str:
        return os.path.normpath(os.path.join(self.call.turn.cwd, *self.moves))

    def has_passed(self) -> bool:
        """Whether it surely succeeded. A pipe hides the exit code, and a filter may hide the error too."""
        if not self.call.succeeded:
            return False
        if not hides_exit_code(self.call.command):
            return True
        filters = {command.words[0] for command in simple_commands(self.call.command) if command.piped}
        return filters.isdisjoint(("grep", "rg", "wc")) and not self.error.ends_badly

    def quotes(self, word: str) -> bool:
        return any(f"{quote}{word}{quote}" in self.call.command for quote in "'\"")


class Cure(NamedTuple):
    """What got past a failure."""

    failure: Attempt
    before: list[Attempt]  # the calls that set things up
    retry: Attempt
    set_up: frozenset[Step]  # the steps that did so, in those calls or in the retry itself
    dropped: frozenset[str]  # the words of the failed command that the retry did without, or put in quotes
    added: frozenset[str]  # the words, variables and folder that it brought

    @property
    def commands(self) -> list[str]:
        return [attempt.call.command for attempt in (*self.before, self.retry)]

    @property
    def name(self) -> str:
        """Stands for its error in a session's record, and holds none of its words."""
        error = self.failure.error
        return f"error:{digest(*next(iter(error.lines))[0], *error.ports)[:12]}"

    @property
    def answers_the_error(self) -> bool:
        """Whether it does what the error itself asks for, so that edits on the way were not the cure."""
        error = self.failure.error
        if any(map(error.rejects, self.dropped)):
            return True
        is_advised = any(len(step) > 1 and " ".join(step) in error.output for step in self.set_up)
        return (is_advised and not error.is_in_code) or (
            error.lacks_something and any(map(steps.installs, self.set_up))
        )

    def fits(self, now: Attempt) -> bool:
        """Whether it has something to offer a command that has just ended in the same error."""
        words = {word for step in now.steps for word in step}
        is_alike = any(steps.shares_program(ours, theirs) for ours in now.culprits for theirs in self.failure.culprits)
        if (self.dropped or self.added) and not (is_alike or any(map(now.error.names, self.added))):
            return False
        if self.dropped:
            return not set(map(_unnumbered, words)).isdisjoint(map(_unnumbered, self.dropped))
        return not (self.added <= {*words, *now.variables, now.folder} and self.set_up <= set(now.steps))


class Sequel(NamedTuple):
    """What came of a failure. With neither, it was left alone, or nothing can be told."""

    cure: Cure | None = None
    was_mended: bool = False  # the command got past it once the code was changed


def sequel_of(failure: Attempt, later: Iterable[Call]) -> Sequel:
    """Follow a failure through the calls after it, up to the first retry that gets past its error."""
    error = failure.error
    before: list[Attempt] = []
    has_edited = False
    for call in islice((call for call in later if call.edited or (call.command and call.result)), MAX_LATER):
        attempt = Attempt(call)
        retried = _retried(failure, attempt)
        others = (step for step in attempt.steps if step not in retried.values())
        has_edited = has_edited or bool(call.edited) or any(map(steps.changes_code, others))
        if not retried:
            if _set_up_by(attempt, failure) and attempt.has_passed():
                before.append(attempt)
        elif error.is_in(attempt.error.output):
            before = []  # those did not help
        elif attempt.has_passed() or _got_further(failure, attempt, retried):
            cure = _cure(failure, before, attempt, retried)
            if has_edited and not (cure and cure.answers_the_error):
                return Sequel(was_mended=True)
            if cure or list(retried) == list(retried.values()):
                return Sequel(cure)
    return Sequel()


def _retried(failure: Attempt, attempt: Attempt) -> dict[Step, Step]:
    """For each command that may have failed, the one of a later call that tries it again. Empty if any has none."""
    retried = {}
    for step in failure.culprits:
        alike = [other for other in attempt.steps if steps.difference(step, other, failure.error.rejects)]
        if not alike:
            return {}
        retried[step] = step if step in alike else alike[-1]
    return retried


def _got_further(failure: Attempt, retry: Attempt, retried: dict[Step, Step]) -> bool:
    """Whether a program that could not start now got as far as a verdict on the code."""
    is_same = all(steps.shares_program(*pair) for pair in retried.items())
    return is_same and retry.call.failed and retry.error.is_in_code and not failure.error.is_in_code


def _cure(failure: Attempt, before: list[Attempt], retry: Attempt, retried: dict[Step, Step]) -> Cure | None:
    """What set a retry apart from the failure, if that can be told and is worth repeating."""
    error = failure.error
    if not all(_is_same_task(step, other, error) for step, other in retried.items()):
        return None
    old = {word for step in retried for word in step}
    new = {word for step in retried.values() for word in step}
    dropped = {
        word for word in old if word not in new or (error.names(word) and retry.quotes(word) > failure.quotes(word))
    }
    added = (new - old) | (retry.variables - failure.variables)
    if retry.moves and retry.folder != failure.folder:
        if error.is_in_code:
            return None
        added.add(retry.folder)
    if wrong := set(filter(error.rejects, dropped)):
        dropped = wrong
    elif error.lacks_something and added:
        dropped = set()  # what counts is what was brought
    set_up = _set_up_by(retry, failure, list(retried.values())) + [
        it for one in before for it in _set_up_by(one, failure)
    ]
    if len(before) > MAX_BEFORE or not (dropped or added or set_up):
        return None
    if all(map(steps.looks, retried)) and not wrong:
        return None  # it looked for something that was not there
    if any(is_harmful(attempt.call.command) for attempt in (*before, retry)):
        return None
    return Cure(failure, before, retry, frozenset(set_up), frozenset(dropped), frozenset(added))


def _is_same_task(step: Step, other: Step, error: Error) -> bool:
    """Whether a retry did all that the failed command was to do, and did not pass by doing less or something else."""
    found = steps.difference(step, other, error.rejects)
    if not found or steps.asks(tuple(found.added)) or steps.narrows(step, found.added):
        return False
    if error.is_in_code:  # under other flags, the test or the check may not have run
        return not (found.dropped or found.added) and steps.shares_program(step, other)
    if any(error.rejects(word) and not steps.is_path(word) for word in step if word not in other):
        return True
    if error.lacks_something and any(map(error.names, set(other) - set(step))):
        return True  # as in `uv run --with yaml`, whatever else has changed
    has_flag = any(word.startswith("-") or "=" in word for word in found.added)
    return all(word.startswith("-") for word in found.dropped) and (has_flag or not found.added)


def _set_up_by(attempt: Attempt, failure: Attempt, retried: Sequence[Step] = ()) -> list[Step]:
    """The steps of a call that may have set things right. In a retry, only those before the retried command can."""
    if len(attempt.steps) == len(attempt.moves) and attempt.folder != failure.folder and not failure.error.is_in_code:
        return attempt.steps
    is_test = any(steps.purpose(step) == "test" for step in failure.culprits)
    return [
        step
        for step in attempt.steps[: min(map(attempt.steps.index, retried), default=None)]
        if step not in failure.steps and steps.sets_up(step) and not (is_test and steps.formats(step))
    ]


def _items(word: str) -> list[str]:
    """The items of a list such as `--json state,title` has, any one of which may be wrong."""
    return word.split(",") if re.fullmatch(r"\w+(?:,\w+)+", word) else [word]


def _unnumbered(word: str) -> str:
    return re.sub(r"\d+", "0", word)
