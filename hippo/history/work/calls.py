"""A tool call together with how it turned out, and what makes a later call a repeat of it."""

import math
import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

from hippo.agents.failures import hides_failure, tells_of_failure
from hippo.agents.shell import simple_commands, without_launchers
from hippo.agents.tools import Action, action_of, has_outcome
from hippo.agents.turn import Turn
from hippo.history.store import queries
from hippo.history.store.archive import Archive

Step = tuple[str, ...]  # the words of one simple command

_ONLY_LOOKS = frozenset(
    """[ awk cat cd cut diff echo export file find for grep head jq less ls nl printf pwd rg sed set sleep sort stat
    tail tee test tr tree true uniq wc which""".split()  # noqa: SIM905
)
_GIT_LOOKS = ("status", "log", "diff", "show", "blame", "grep", "rev-parse", "ls-files", "ls-tree", "cat-file")
_COMMENT = re.compile(r"^[ \t]*#.*\n", re.MULTILINE)
_EVERYWHERE = (".", "./...")
# Options that do not change which command it is, such as verbosity or a timeout.
COSMETIC = re.compile(r"-[vqxs]+|--(?:verbose|quiet|no-colou?r)|--?(?:reporter|tb|count|timeout|colou?r)=.*")
# With one of these, a command does less than it did without.
_LESS = re.compile(r"-h|--(?:help|version|dry-run|abort|list|co|collect-only|no-run)|.*=.*")


class Call:
    """A tool call, with its result and what it did, each worked out when it is asked for."""

    def __init__(self, archive: Archive, turn: Turn) -> None:
        self._archive = archive
        self.turn = turn

    @cached_property
    def action(self) -> Action:
        return action_of(self.turn)

    @property
    def command(self) -> str:
        """Its shell command without comment lines, or "" if it runs none."""
        return _COMMENT.sub("", self.action.command)

    @cached_property
    def _answer(self) -> Turn | None:
        """Its result, or for a slow command, the result of the last call that polls it."""
        answer = queries.result_of(self._archive, self.turn)
        if not self.action.command or (answer and answer.is_error):
            return answer
        later = queries.calls_after(self._archive, self.turn.session, self.turn.position)
        polls = list(takewhile(lambda turn: action_of(turn).polls, later))
        return queries.result_of(self._archive, polls[-1]) if polls else answer

    @cached_property
    def result(self) -> Turn | None:
        """The turn with its outcome, or None if the call was refused or never ended."""
        return self._answer if self._answer and has_outcome(self._answer) else None

    @cached_property
    def failed(self) -> bool:
        if self.result is None:
            return False
        if self.result.is_error:
            return True
        return hides_failure(self.action.command, self.result.text) and bool(self.work)

    @property
    def succeeded(self) -> bool:
        return self.result is not None and not self.failed

    @property
    def reached_its_files(self) -> bool:
        """Whether it read or edited the files that it names. A script that fails has often done so by then."""
        if self._answer is None:
            return True
        return self.result is not None and (not self.result.is_error or len(self.steps) > 1)

    @property
    def edited(self) -> tuple[str, ...]:
        return self.action.edited if self.action.edited and self.reached_its_files else ()

    @cached_property
    def steps(self) -> list[Step]:
        return [step for command in simple_commands(self.command) if (step := plain_step(command.words))]

    @cached_property
    def work(self) -> list[Step]:
        """The steps that do more than look around."""
        return [step for step in self.steps if not only_looks(step)]

    @cached_property
    def folders(self) -> list[Step]:
        return [step for step in self.steps if step[0] == "cd"]


class Failure:
    """A failed call. Pass each later call, in order, to `is_ended_by` to find the one that resolves it."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self._waiting = set(_to_blame(call))

    def is_repeated_by(self, later: Call) -> bool:
        if not self.call.action.command:
            return (later.turn.tool, later.action.files) == (self.call.turn.tool, self.call.action.files)
        if self.call.folders and later.folders and self.call.folders[-1] != later.folders[-1]:
            return False
        return bool(self._run_by(later))

    def is_ended_by(self, later: Call) -> bool:
        if not (self.is_repeated_by(later) and later.succeeded):
            return False
        self._waiting -= self._run_by(later)
        return not self._waiting

    def _run_by(self, later: Call) -> set[Step]:
        # Looking for the program's name, and for git's subcommand, spares most calls the parsing.
        text = later.turn.text
        named = (step for step in self._waiting if all(word in text for word in step[: 2 if step[0] == "git" else 1]))
        return {step for step in named if any(_covers(other, step) for other in later.steps)}


def looks_failed(result: Turn) -> bool:
    return result.is_error or tells_of_failure(result.text)


def calls_in(archive: Archive, session: str, after: float = -math.inf) -> Iterator[Call]:
    return (Call(archive, turn) for turn in queries.calls_after(archive, session, after))


def call_behind(archive: Archive, result: Turn) -> Call | None:
    """The call that gave a result. For a poll, that is the command that it waited for."""
    turn = queries.call_of(archive, result)
    if turn and action_of(turn).polls:
        turn = next((earlier for earlier in queries.calls_before(archive, turn) if action_of(earlier).command), None)
    return Call(archive, turn) if turn else None


def _to_blame(call: Call) -> list[Step]:
    """The steps that failed. Of `fmt && lint && test`, that is the last that the output names, or else all."""
    output = call.result.text if call.result else ""
    named = [step for step in call.work if re.search(rf"(?<!\w){re.escape(step[-1])}(?!\w)", output)]
    return named[-1:] or call.work or [step for step in call.steps if step[0] != "cd"] or call.steps


def _covers(later: Step, step: Step) -> bool:
    """Whether it is the same command, perhaps with a flag more, or runs all the tests of which `step` ran some."""
    general = tuple(word for word in later if word not in _EVERYWHERE)
    if general and general[-1].endswith("test") and step[: len(general)] == general:
        return True
    kept = [word for word in later if word in step or not word.startswith("-") or _LESS.fullmatch(word)]
    return len(kept) == len(step) and all(map(_is_same_word, kept, step))


def _is_same_word(one: str, other: str) -> bool:
    """Whether two arguments are equal, or name the same file from different folders."""
    short, long = sorted((one.removeprefix("./"), other.removeprefix("./")), key=len)
    return short == long or ("." in short and long.endswith(f"/{short}"))


def plain_step(words: list[str]) -> Step:
    """A command in a form for comparing: without launchers, its program's folder or cosmetic options."""
    words = without_launchers(words)
    if not words or not words[0]:
        return ()
    step = (os.path.basename(words[0]), *(word for word in words[1:] if not COSMETIC.fullmatch(word)))
    return step[:2] if step[:2] in (("git", "add"), ("git", "commit")) else step


def only_looks(step: Step) -> bool:
    return step[0] in _ONLY_LOOKS or (step[0] == "git" and any(word in _GIT_LOOKS for word in step[1:4]))
