"""What a summary of a conversation loses: the person's own words, the files changed and the commands that worked."""

import math
from typing import NamedTuple

from hippo.history.store.archive import Archive
from hippo.history.work import steps
from hippo.history.work.calls import Call, Failure, Step
from hippo.history.work.digest import asked_in, calls_of, files_changed
from hippo.history.work.harm import is_harmful
from hippo.history.work.retries import Attempt
from hippo.text.own_words import GAP, own_words

_MAX_COMMAND_CHARS = 200  # a longer one was written for the occasion, and a part of one is of no use
# What these did is done, and there is nothing to learn from how they were run.
_CHORES = frozenset("git gh mkdir rmdir rm mv cp ln touch chmod kill pkill killall open ps lsof du df date".split())


class Asked(NamedTuple):
    words: str  # without what was pasted
    address: str


class Recap(NamedTuple):
    requests: list[Asked]  # in order
    files: list[str]  # the most edited first
    commands: list[str]  # the most used first
    is_current: bool = True  # False if the latest turns could not be read


def recap_of(archive: Archive, session: str, until: float = math.inf) -> Recap:
    """The recap of a session up to a time. The work of its subagents counts as its own."""
    calls = [call for call in calls_of(archive, session) if call.turn.time <= until]
    typed = (Asked(_typed(turn.text), turn.address) for turn in asked_in(archive, session) if turn.time <= until)
    requests = [asked for asked in typed if asked.words.replace(GAP, "").strip()]
    return Recap(requests, list(files_changed(archive, calls)), _commands_that_worked(calls))


def _typed(prompt: str) -> str:
    """What the person typed. A line that recurs between pastes, as a log's header does, was pasted too."""
    parts = [part.strip() for part in own_words(prompt).split(GAP)]
    last = len(parts) - 1
    return f" {GAP} ".join(it for at, it in enumerate(parts) if at in (0, last) or parts.count(it) == 1).strip()


def _commands_that_worked(calls: list[Call]) -> list[str]:
    """The latest form of each command that built, checked or ran something, unless it has failed since."""
    worked: dict[tuple[Step, ...], list[Call]] = {}
    for call in (call for call in calls if call.action.command and call.work):
        if call.failed:
            failure = Failure(call)
            worked = {work: runs for work, runs in worked.items() if not failure.is_repeated_by(runs[-1])}
        elif call.succeeded and _is_worth_repeating(call):
            work = tuple(call.work)
            worked[work] = [*worked.pop(work, []), call]
    return [runs[-1].command.strip() for runs in sorted(worked.values(), key=len)][::-1]


def _is_worth_repeating(call: Call) -> bool:
    command = call.command.strip()
    if len(command) > _MAX_COMMAND_CHARS or "\n" in command or call.action.edited or is_harmful(command):
        return False
    ran = Attempt(call).steps
    is_one_off = any(step[0] in _CHORES for step in call.work) or any(map(steps.changes_code, ran))
    return not is_one_off and not all(map(steps.reports, ran))
